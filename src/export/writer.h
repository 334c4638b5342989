/* Writes a formula (formula.h) in a language with infix arithmetic. */
#ifndef SF_EXPORT_WRITER_H
#define SF_EXPORT_WRITER_H

#include <jansson.h>
#include <stdio.h>

#include "base/tree.h"
#include "steadfit.h"

typedef struct sf_writer sf_writer;

/* How a language spells an operation that is neither arithmetic nor a plain function. */
typedef struct sf_operation {
    const char *name; /* NULL ends a list */
    void (*write)(sf_writer *writer, const json_t *expression);
} sf_operation;

struct sf_writer {
    FILE *out;
    const sf_operation *operations;
    const char *whole_ending; /* makes a floating-point number of 1 */
    const char *plain_ending; /* and of 0.5 */
    FILE *constants;          /* what must stand before the code, if the language has such */
    int64_t constant_count;
    bool has_failed; /* memory ran out */
};

/* In the format, @ takes an expression, and # a double; all else is written as it is. */
void sf_write(sf_writer *writer, const char *format, ...);

/* The expression's arguments from `first` on, joined by an operator. */
void sf_write_chain(sf_writer *writer, const json_t *expression, size_t first, const char *symbol);

static inline const json_t *sf_at(const json_t *list, size_t position) {
    return json_array_get(list, position);
}

static inline long long sf_integer_of(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

steadfit_status sf_write_sql(FILE *out, const json_t *formula, const steadfit_options *options,
                             steadfit_error *error);
steadfit_status sf_write_c(FILE *out, const json_t *formula, const steadfit_options *options,
                           steadfit_error *error);

#endif
