/* Results, as a JSON tree. */
#ifndef SF_BASE_REPORT_H
#define SF_BASE_REPORT_H

#include <jansson.h>

#include "base/arena.h"
#include "steadfit.h"

/* Named columns of numbers that are too long for JSON. */

typedef struct sf_table_column {
    struct sf_table_column *next;
    const char *name;
    double *values;
} sf_table_column;

typedef struct sf_table {
    struct sf_table *next;
    const char *name;
    int64_t length;
    sf_table_column *columns;
} sf_table;

typedef struct sf_tables {
    sf_arena memory;
    sf_table *first;
} sf_tables;

/* These two give NULL and set `memory.failed` when memory runs out, so one check serves many. */
sf_table *sf_tables_add(sf_tables *tables, const char *name, int64_t length);

/* A column of NaN, named by `name` and `suffix` together. */
double *sf_tables_add_column(sf_tables *tables, sf_table *table, const char *name,
                             const char *suffix);

/* These two give NULL for an unknown name. */
sf_table *sf_tables_find(const sf_tables *tables, const char *name);
double *sf_table_values(const sf_table *table, const char *name);

/* Wraps the tree and takes it over. A NULL tree is reported as lack of memory. */
steadfit_status sf_report_create(json_t *root, steadfit_report **report, steadfit_error *error);

/* Borrowed; NULL for NULL. */
json_t *sf_report_tree(const steadfit_report *report);

/* Moves the tables into the report, and leaves none behind. */
void sf_report_take_tables(steadfit_report *report, sf_tables *tables);

/* JSON has no NaN or infinity: they become null. */
json_t *sf_json_number(double value);

/* These take `value` over. If memory runs out, or either argument is NULL already, the container
 * is freed and becomes NULL, so a tree needs checking only once, when it is finished. */
void sf_json_set(json_t **object, const char *key, json_t *value);
void sf_json_append(json_t **array, json_t *value);

json_t *sf_json_numbers(const double *values, int64_t count);

#endif
