#include "base/report.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/json_text.h"

struct steadfit_report {
    json_t *root;
    char *text; /* written on first request */
    sf_tables tables;
};

steadfit_status sf_report_create(json_t *root, steadfit_report **report, steadfit_error *error) {
    if (report == NULL) {
        json_decref(root);
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "report must not be NULL");
    }
    *report = root == NULL ? NULL : calloc(1, sizeof **report);
    if (*report == NULL) {
        json_decref(root);
        return SF_OUT_OF_MEMORY(error);
    }
    (*report)->root = root;
    return STEADFIT_OK;
}

json_t *sf_report_tree(const steadfit_report *report) {
    return report != NULL ? report->root : NULL;
}

void sf_report_take_tables(steadfit_report *report, sf_tables *tables) {
    report->tables = *tables;
    *tables = (sf_tables){0};
}

json_t *sf_json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

void sf_json_set(json_t **object, const char *key, json_t *value) {
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

void sf_json_append(json_t **array, json_t *value) {
    if (json_array_append_new(*array, value) != 0) {
        json_decref(*array);
        *array = NULL;
    }
}

json_t *sf_json_numbers(const double *values, int64_t count) {
    json_t *array = json_array();
    for (int64_t i = 0; i < count && array != NULL; i++) {
        sf_json_append(&array, sf_json_number(values[i]));
    }
    return array;
}

const char *steadfit_report_json(steadfit_report *report) {
    if (report == NULL) {
        return NULL;
    }
    if (report->text == NULL) {
        report->text = sf_json_dump(report->root, JSON_INDENT(2));
    }
    return report->text;
}

static const json_t *child(const json_t *node, const char *key, size_t length) {
    if (!json_is_array(node)) {
        return json_object_getn(node, key, length);
    }
    const bool is_position = length > 0 && strspn(key, "0123456789") == length;
    return is_position ? json_array_get(node, strtoull(key, NULL, 10)) : NULL;
}

static const json_t *find(const steadfit_report *report, const char *path) {
    if (report == NULL || path == NULL) {
        return NULL;
    }
    const json_t *node = report->root;
    for (;;) {
        const size_t length = strcspn(path, ".");
        node = child(node, path, length);
        if (path[length] == '\0') {
            return node;
        }
        path += length + 1;
    }
}

double steadfit_report_number(const steadfit_report *report, const char *path) {
    const json_t *node = find(report, path);
    if (json_is_boolean(node)) {
        return json_is_true(node);
    }
    return json_is_number(node) ? json_number_value(node) : NAN;
}

const char *steadfit_report_text(const steadfit_report *report, const char *path) {
    return json_string_value(find(report, path));
}

static const sf_table *table_named(const steadfit_report *report, const char *name) {
    return report != NULL ? sf_tables_find(&report->tables, name) : NULL;
}

int64_t steadfit_report_table_length(const steadfit_report *report, const char *table) {
    const sf_table *found = table_named(report, table);
    return found != NULL ? found->length : 0;
}

const char *steadfit_report_column_name(const steadfit_report *report, const char *table,
                                        int32_t position) {
    const sf_table *found = table_named(report, table);
    const sf_table_column *column = found != NULL && position >= 0 ? found->columns : NULL;
    for (; column != NULL && position > 0; position--) {
        column = column->next;
    }
    return column != NULL ? column->name : NULL;
}

const double *steadfit_report_column(const steadfit_report *report, const char *table,
                                     const char *name) {
    return sf_table_values(table_named(report, table), name);
}

void steadfit_report_free(steadfit_report *report) {
    if (report != NULL) {
        json_decref(report->root);
        free(report->text);
        sf_arena_release(&report->tables.memory);
        free(report);
    }
}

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
