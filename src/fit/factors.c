#include "fit/factors.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "scan/csv.h"

static steadfit_status read_factor(sf_cell cell, double *factor, steadfit_error *error) {
    cell = sf_cell_trim(cell);
    if (!sf_parse_number(cell.text, cell.length, factor) || !isfinite(*factor) || *factor < 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--penalty-factors: a factor must be a number from 0 up, not '%s'",
                       sf_excerpt_of(cell.text, cell.length).text);
    }
    return STEADFIT_OK;
}

static steadfit_status read_in_order(sf_list list, int64_t features, double *factors,
                                     steadfit_error *error) {
    for (int64_t k = 0; k < list.count; k++) {
        double surplus = 0;
        SF_TRY(read_factor(list.items[k], k < features ? &factors[k] : &surplus, error));
    }
    if (list.count != features) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--penalty-factors lists %lld numbers, but there are %lld features; to set "
                       "only some, write NAME=X",
                       (long long)list.count, (long long)features);
    }
    return STEADFIT_OK;
}

/* Fills `given` with each name's factor. A name runs on over commas until an item has its "=". */
static steadfit_status read_named(sf_list list, json_t *given, steadfit_error *error) {
    for (int64_t k = 0; k < list.count; k++) {
        const sf_cell first = list.items[k];
        const char *equals = NULL;
        while ((equals = memrchr(list.items[k].text, '=', list.items[k].length)) == NULL) {
            if (++k == list.count) {
                return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                               "--penalty-factors: '%s' is not of the form NAME=X",
                               sf_excerpt_of(first.text, first.length).text);
            }
        }
        const char *end = list.items[k].text + list.items[k].length;
        const sf_cell name = sf_cell_trim((sf_cell){first.text, (size_t)(equals - first.text)});
        double factor = 0;
        SF_TRY(read_factor((sf_cell){equals + 1, (size_t)(end - equals) - 1}, &factor, error));
        if (json_object_getn(given, name.text, name.length) != NULL) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--penalty-factors names '%s' twice",
                           sf_excerpt_of(name.text, name.length).text);
        }
        if (json_object_setn_new_nocheck(given, name.text, name.length, json_real(factor)) != 0) {
            return SF_OUT_OF_MEMORY(error);
        }
    }
    return STEADFIT_OK;
}

static void assign(const json_t *given, json_t *unused, const char *name, int64_t count,
                   double *factors) {
    const json_t *factor = json_object_get(given, name);
    for (int64_t j = 0; j < count && factor != NULL; j++) {
        factors[j] = json_real_value(factor);
    }
    (void)json_object_del(unused, name);
}

static steadfit_status refuse_name(const char *name, const steadfit_data *data,
                                   steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const int64_t count = data->schema != NULL ? data->schema->column_count : 0;
    const char **columns = SF_NEW(&memory, const char *, count);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int64_t c = 0; c < count; c++) {
        columns[c] = data->schema->columns[c].name;
    }
    return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                   "--penalty-factors: %s has no feature named '%s'%s", data->name,
                   sf_excerpt_of_string(name).text, sf_suggest(name, columns, count).text);
}

static steadfit_status assign_named(sf_list list, const steadfit_data *data, double *factors,
                                    steadfit_error *error) {
    json_auto_t *given = json_object();
    SF_TRY(read_named(list, given, error));
    json_auto_t *unused = json_copy(given);
    json_auto_t *names = sf_schema_feature_names(data->schema, data->x.columns);
    if (unused == NULL || names == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    double *next = factors;
    for (int64_t c = 0; data->schema != NULL && c < data->schema->column_count; c++) {
        const sf_column *column = &data->schema->columns[c];
        assign(given, unused, column->name, sf_column_features(column), next);
        next += sf_column_features(column);
    }
    for (int64_t j = 0; j < data->x.columns; j++) {
        assign(given, unused, json_string_value(json_array_get(names, (size_t)j)), 1, factors + j);
    }
    const char *unknown = json_object_iter_key(json_object_iter(unused));
    return unknown == NULL ? STEADFIT_OK : refuse_name(unknown, data, error);
}

steadfit_status sf_read_factors(const char *list, const steadfit_data *data, sf_arena *memory,
                                const double **factors, steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    sf_list items;
    SF_TRY(sf_list_read("penalty-factors", list, &scratch, &items, error));
    double *read = SF_NEW(memory, double, data->x.columns + 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int64_t j = 0; j <= data->x.columns; j++) {
        read[j] = 1;
    }
    *factors = read;
    return strchr(list, '=') != NULL ? assign_named(items, data, read, error)
                                     : read_in_order(items, data->x.columns, read, error);
}
