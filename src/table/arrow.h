/* The values of Arrow's arrays, as numbers and as text. */
#ifndef SF_TABLE_ARROW_H
#define SF_TABLE_ARROW_H

#include "base/cell.h"
#include "steadfit.h"

typedef enum sf_arrow_kind {
    SF_ARROW_UNREADABLE,
    SF_ARROW_NULL,
    SF_ARROW_BOOLEAN,
    SF_ARROW_SIGNED,
    SF_ARROW_UNSIGNED,
    SF_ARROW_FLOAT,
    SF_ARROW_DECIMAL,
    SF_ARROW_DATE,
    SF_ARROW_TIMESTAMP,
    SF_ARROW_TIME,
    SF_ARROW_DURATION,
    SF_ARROW_C_STRING,
    SF_ARROW_TEXT,
    SF_ARROW_TEXT_VIEW
} sf_arrow_kind;

typedef struct sf_arrow_type {
    sf_arrow_kind kind;
    int bytes;       /* of a value, an offset or a view */
    int64_t stride;  /* from one to the next */
    int scale;       /* a decimal's */
    int64_t per_day; /* units of time */
    bool has_zone;   /* so its instants count from midnight UTC */
} sf_arrow_type;

/* A stride of 0 is for packed values. */
sf_arrow_type sf_arrow_type_of(const char *format, int64_t stride);

/* Whether it has the buffers that the type needs. The interface does not give their sizes. */
bool sf_arrow_is_sound(const sf_arrow_type *type, const struct ArrowArray *array);

static inline bool sf_arrow_bit(const void *bits, int64_t at) {
    return (((const uint8_t *)bits)[at / 8] >> at % 8 & 1) != 0;
}

static inline bool sf_arrow_is_null(const sf_arrow_type *type, const struct ArrowArray *array,
                                    int64_t k) {
    return type->kind == SF_ARROW_NULL || (array->null_count != 0 && array->buffers[0] != NULL &&
                                           !sf_arrow_bit(array->buffers[0], array->offset + k));
}

static inline const char *sf_arrow_value(const sf_arrow_type *type, const struct ArrowArray *array,
                                         int64_t k) {
    return (const char *)array->buffers[1] + (array->offset + k) * type->stride;
}

/* An unsigned one from 2^63 on wraps. */
int64_t sf_arrow_integer(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k);

/* False for what a file's cell would keep as a word: text, and a whole number that is long or any
 * that is not usable. Dates and durations are in days. NaN is a missing value. */
bool sf_arrow_number(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k,
                     double *number);

enum { SF_ARROW_TEXT_BYTES = 96 };

/* The text lies in the array or in `room`. It is NULL for a date outside the years 1 to 9999, and
 * for offsets that make no sense. */
sf_cell sf_arrow_text(const sf_arrow_type *type, const struct ArrowArray *array, int64_t k,
                      char room[SF_ARROW_TEXT_BYTES]);

#endif
