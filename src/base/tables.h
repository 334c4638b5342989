/* Named columns of numbers that are too long for JSON. */
#ifndef SF_BASE_TABLES_H
#define SF_BASE_TABLES_H

#include "base/arena.h"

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

#endif
