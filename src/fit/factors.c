#include "fit/factors.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/nearest.h"
#include "base/number.h"
#include "base/text.h"
#include "data/schema.h"

static steadfit_status read_factor(char *text, double *factor, steadfit_error *error) {
    text = sf_trim_spaces(text);
    if (!sf_parse_number(text, strlen(text), factor) || !isfinite(*factor) || *factor < 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--penalty-factors: a factor must be a number from 0 up, not '%s'",
                       sf_excerpt_of_string(text).text);
    }
    return STEADFIT_OK;
}

static steadfit_status read_in_order(char *list, int64_t features, double *factors,
                                     steadfit_error *error) {
    int64_t count = 0;
    for (; list != NULL; count++) {
        double surplus = 0;
        SF_TRY(
            read_factor(strsep(&list, ","), count < features ? &factors[count] : &surplus, error));
    }
    if (count != features) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--penalty-factors lists %lld numbers, but there are %lld features; to set "
                       "only some, write NAME=X",
                       (long long)count, (long long)features);
    }
    return STEADFIT_OK;
}

/* Fills `given` with each name's factor. A name may hold commas, since an item needs its "=". */
static steadfit_status read_named(char *list, json_t *given, steadfit_error *error) {
    while (list != NULL) {
        char *item = list;
        list = strchr(list, '=');
        if (list == NULL) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "--penalty-factors: '%s' is not of the form NAME=X",
                           sf_excerpt_of_string(item).text);
        }
        char *equals = strrchr(strsep(&list, ","), '=');
        *equals = '\0';
        const char *name = sf_trim_spaces(item);
        double factor = 0;
        SF_TRY(read_factor(equals + 1, &factor, error));
        if (json_object_get(given, name) != NULL) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--penalty-factors names '%s' twice",
                           sf_excerpt_of_string(name).text);
        }
        if (json_object_set_new(given, name, json_real(factor)) != 0) {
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

static steadfit_status assign_named(char *list, const steadfit_data *data, double *factors,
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
    char *copy = sf_arena_copy_text(memory, list);
    double *read = SF_NEW(memory, double, data->x.columns + 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int64_t j = 0; j <= data->x.columns; j++) {
        read[j] = 1;
    }
    *factors = read;
    return strchr(copy, '=') != NULL ? assign_named(copy, data, read, error)
                                     : read_in_order(copy, data->x.columns, read, error);
}
