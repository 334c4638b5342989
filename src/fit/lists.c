/* The options whose values are lists: --classes and --penalty-factors. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/scalar.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "fit/spec.h"
#include "scan/csv.h"

/* ---- Classes --------------------------------------------------------------------------- */

/* The list as a data set with one row of each class, so that they are named and sorted as a
 * file's would be. */
static steadfit_status one_of_each(const char *list, bool are_text, sf_arena *memory,
                                   steadfit_data *data, steadfit_error *error) {
    sf_list given;
    SF_TRY(sf_list_read("classes", list, memory, &given, error));
    const int32_t count = (int32_t)sf_min_count(given.count, SF_MAX_CLASSES + 1);
    const char **names = SF_NEW(memory, const char *, count);
    double *numbers = SF_NEW(memory, double, count);
    double *positions = SF_NEW(memory, double, count);
    bool numeric = !are_text;
    for (int32_t k = 0; k < count; k++) {
        const sf_cell item = given.items[k];
        char *name = SF_NEW(memory, char, (int64_t)item.length + 1);
        if (memory->failed) {
            return SF_OUT_OF_MEMORY(error);
        }
        if (item.length == 0) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--classes '%s' has an empty name",
                           sf_excerpt_of_string(list).text);
        }
        names[k] = memcpy(name, item.text, item.length);
        /* A code such as 01 keeps its spelling, and still matches a target of that value. */
        const bool is_code = name[0] == '0' && sf_is_digit(name[1]);
        numeric &=
            !is_code && sf_parse_number(name, item.length, &numbers[k]) && isfinite(numbers[k]);
        positions[k] = k;
    }
    *data = (steadfit_data){.name = "--classes",
                            .x.rows = count,
                            .targets = numeric ? numbers : positions,
                            .class_names = numeric ? NULL : names,
                            .class_name_count = numeric ? 0 : count};
    return STEADFIT_OK;
}

steadfit_status sf_task_declare(const char *list, bool are_text, const sf_loss_kind *loss,
                                const char *positive, sf_arena *memory, sf_task *task,
                                steadfit_error *error) {
    if (loss != NULL && loss->task == SF_REGRESSION) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--classes does not suit the %s loss",
                       loss->name);
    }
    SF_SCOPED_ARENA(scratch);
    steadfit_data declared;
    SF_TRY(one_of_each(list, are_text, &scratch, &declared, error));
    if (loss == NULL) {
        loss = sf_loss_find(declared.x.rows > 2 ? "softmax" : "logistic");
    }
    const steadfit_status status = sf_task_choose(&declared, loss, positive, memory, task, error);
    if (status != STEADFIT_BAD_DATA) {
        return status;
    }
    if (error != NULL) {
        error->status = STEADFIT_BAD_ARGUMENT;
    }
    return STEADFIT_BAD_ARGUMENT;
}

/* ---- Penalty factors ------------------------------------------------------------------- */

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
