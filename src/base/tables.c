#include "base/tables.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

sf_table *sf_tables_add(sf_tables *tables, const char *name, int64_t length) {
    sf_table *table = SF_NEW(&tables->memory, sf_table, 1);
    if (table != NULL) {
        *table = (sf_table){.next = tables->first, .name = name, .length = length};
        tables->first = table;
    }
    return table;
}

double *sf_tables_add_column(sf_tables *tables, sf_table *table, const char *name,
                             const char *suffix) {
    if (tables->memory.failed) {
        return NULL;
    }
    const size_t bytes = strlen(name) + strlen(suffix) + 1;
    char *whole_name = SF_NEW(&tables->memory, char, (int64_t)bytes);
    double *values = SF_NEW(&tables->memory, double, table->length);
    sf_table_column *column = SF_NEW(&tables->memory, sf_table_column, 1);
    if (tables->memory.failed) {
        return NULL;
    }
    (void)snprintf(whole_name, bytes, "%s%s", name, suffix);
    for (int64_t i = 0; i < table->length; i++) {
        values[i] = NAN;
    }
    *column = (sf_table_column){.name = whole_name, .values = values};
    sf_table_column **end = &table->columns;
    while (*end != NULL) {
        end = &(*end)->next;
    }
    *end = column;
    return values;
}

sf_table *sf_tables_find(const sf_tables *tables, const char *name) {
    sf_table *table = name != NULL ? tables->first : NULL;
    while (table != NULL && strcmp(table->name, name) != 0) {
        table = table->next;
    }
    return table;
}

double *sf_table_values(const sf_table *table, const char *name) {
    const sf_table_column *column = table != NULL && name != NULL ? table->columns : NULL;
    while (column != NULL && strcmp(column->name, name) != 0) {
        column = column->next;
    }
    return column != NULL ? column->values : NULL;
}
