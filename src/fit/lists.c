/* The options whose values are lists: --classes, --penalty-factors and --bounds. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/scalar.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "fit/spec.h"
#include "objective/categories.h"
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

/* ---- A value for each feature ---------------------------------------------------------- */

typedef struct feature_list {
    const char *option;
    const char *form;   /* of a value */
    const char *plural; /* of values */
    size_t size;
    /* The value holds the default on entry. */
    steadfit_status (*read)(sf_cell cell, void *value, steadfit_error *error);
    bool has_units; /* so a number's value is not for the mark of its being missing */
    bool one_for_all;
    const steadfit_data *data;
    char *values;
    steadfit_error *error;
} feature_list;

static steadfit_status read_range(const feature_list *list, sf_cell cell, sf_range features) {
    for (int64_t j = features.first; j < features.first + features.count; j++) {
        SF_TRY(list->read(sf_cell_trim(cell), list->values + (size_t)j * list->size, list->error));
    }
    return STEADFIT_OK;
}

static steadfit_status read_in_order(const feature_list *list, sf_list items) {
    const int64_t features = list->data->x.columns;
    if (items.count == 1 && list->one_for_all) {
        return read_range(list, items.items[0], (sf_range){0, features});
    }
    for (int64_t k = 0; k < items.count; k++) {
        SF_TRY(read_range(list, items.items[k], (sf_range){sf_min_count(k, features), 1}));
    }
    if (items.count != features) {
        return SF_FAIL(list->error, STEADFIT_BAD_ARGUMENT,
                       "--%s lists %lld %s, but there are %lld features; to set only some, write "
                       "NAME=%s",
                       list->option, (long long)items.count, list->plural, (long long)features,
                       list->form);
    }
    return STEADFIT_OK;
}

/* Fills `given` with each name's text. A name runs on over commas until an item has its "=". */
static steadfit_status read_named(const feature_list *list, sf_list items, json_t *given) {
    for (int64_t k = 0; k < items.count; k++) {
        const sf_cell first = items.items[k];
        const char *equals = NULL;
        while ((equals = memrchr(items.items[k].text, '=', items.items[k].length)) == NULL) {
            if (++k == items.count) {
                return SF_FAIL(list->error, STEADFIT_BAD_ARGUMENT,
                               "--%s: '%s' is not of the form NAME=%s", list->option,
                               sf_excerpt_of(first.text, first.length).text, list->form);
            }
        }
        const char *end = items.items[k].text + items.items[k].length;
        const sf_cell name = sf_cell_trim((sf_cell){first.text, (size_t)(equals - first.text)});
        if (json_object_getn(given, name.text, name.length) != NULL) {
            return SF_FAIL(list->error, STEADFIT_BAD_ARGUMENT, "--%s names '%s' twice",
                           list->option, sf_excerpt_of(name.text, name.length).text);
        }
        json_t *value = json_stringn_nocheck(equals + 1, (size_t)(end - equals) - 1);
        if (json_object_setn_new_nocheck(given, name.text, name.length, value) != 0) {
            return SF_OUT_OF_MEMORY(list->error);
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_read_pairs(const char *option, const char *form, const char *text, json_t *pairs,
                              steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    sf_list items;
    SF_TRY(sf_list_read(option, text, &scratch, &items, error));
    return read_named(&(feature_list){.option = option, .form = form, .error = error}, items,
                      pairs);
}

static steadfit_status assign(const feature_list *list, const json_t *given, json_t *unused,
                              const char *name, sf_range features) {
    const json_t *text = json_object_get(given, name);
    if (text == NULL) {
        return STEADFIT_OK;
    }
    (void)json_object_del(unused, name);
    return read_range(list, (sf_cell){json_string_value(text), json_string_length(text)}, features);
}

static steadfit_status refuse_name(const feature_list *list, const char *name) {
    SF_SCOPED_ARENA(memory);
    const steadfit_data *data = list->data;
    const int64_t count = data->schema != NULL ? data->schema->column_count : 0;
    const char **columns = SF_NEW(&memory, const char *, count);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(list->error);
    }
    for (int64_t c = 0; c < count; c++) {
        columns[c] = data->schema->columns[c].name;
    }
    return SF_FAIL(list->error, STEADFIT_BAD_ARGUMENT, "--%s: %s has no feature named '%s'%s",
                   list->option, data->name, sf_excerpt_of_string(name).text,
                   sf_suggest(name, columns, count).text);
}

static steadfit_status assign_named(const feature_list *list, sf_list items) {
    const steadfit_data *data = list->data;
    json_auto_t *given = json_object();
    SF_TRY(read_named(list, items, given));
    json_auto_t *unused = json_copy(given);
    json_auto_t *names = sf_schema_feature_names(data->schema, data->x.columns);
    if (unused == NULL || names == NULL) {
        return SF_OUT_OF_MEMORY(list->error);
    }
    for (int64_t c = 0, first = 0; data->schema != NULL && c < data->schema->column_count; c++) {
        const sf_column *column = &data->schema->columns[c];
        const sf_range features = {first, sf_column_features(column)};
        const bool names_a_feature =
            features.count > 0 &&
            strcmp(column->name, json_string_value(json_array_get(names, (size_t)first))) == 0;
        if (!(list->has_units && names_a_feature)) {
            SF_TRY(assign(list, given, unused, column->name, features));
        }
        first += features.count;
    }
    for (int64_t j = 0; j < data->x.columns; j++) {
        SF_TRY(assign(list, given, unused, json_string_value(json_array_get(names, (size_t)j)),
                      (sf_range){j, 1}));
    }
    const char *unknown = json_object_iter_key(json_object_iter(unused));
    return unknown == NULL ? STEADFIT_OK : refuse_name(list, unknown);
}

static steadfit_status read_features(const feature_list *list, const char *text) {
    SF_SCOPED_ARENA(scratch);
    sf_list items;
    SF_TRY(sf_list_read(list->option, text, &scratch, &items, list->error));
    return strchr(text, '=') != NULL ? assign_named(list, items) : read_in_order(list, items);
}

/* ---- The focus ------------------------------------------------------------------------- */

steadfit_status sf_read_focus(const char *name, const steadfit_data *data, const sf_spec *spec,
                              int64_t *feature, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    json_auto_t *list = sf_schema_feature_names(data->schema, data->x.columns);
    const char **names = SF_NEW(&memory, const char *, data->x.columns);
    if (list == NULL || memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    const size_t length = strlen(name);
    int64_t own = 0; /* features of a column of that name, such as its levels */
    for (int64_t j = 0; j < data->x.columns; j++) {
        names[j] = json_string_value(json_array_get(list, (size_t)j));
        if (strcmp(names[j], name) == 0) {
            const sf_category *category = sf_category_of(spec->penalty.categories, j);
            *feature = j;
            return category == NULL || category->reference != j
                       ? STEADFIT_OK
                       : SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                                 "--focus: '%s' is the level that the others are compared with; "
                                 "name another as the --reference",
                                 sf_excerpt_of_string(name).text);
        }
        if (strncmp(names[j], name, length) == 0 && strchr("= ", names[j][length]) != NULL) {
            const char *earlier = names[own];
            names[own++] = names[j];
            names[j] = earlier;
        }
    }
    const int64_t count = own > 0 ? own : data->x.columns;
    return SF_FAIL(
        error, STEADFIT_BAD_ARGUMENT, "--focus: the model has no feature '%s'%s; choose among %s",
        sf_excerpt_of_string(name).text, own > 0 ? "" : sf_suggest(name, names, count).text,
        sf_listing_of(names, count).text);
}

/* ---- Penalty factors ------------------------------------------------------------------- */

static steadfit_status read_factor(sf_cell cell, void *value, steadfit_error *error) {
    double *factor = value;
    if (!sf_parse_number(cell.text, cell.length, factor) || !isfinite(*factor) || *factor < 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--penalty-factors: a factor must be a number from 0 up, not '%s'",
                       sf_excerpt_of(cell.text, cell.length).text);
    }
    return STEADFIT_OK;
}

steadfit_status sf_read_factors(const char *list, const steadfit_data *data, sf_arena *memory,
                                const double **factors, steadfit_error *error) {
    double *read = SF_NEW(memory, double, data->x.columns + 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int64_t j = 0; j <= data->x.columns; j++) {
        read[j] = 1;
    }
    *factors = read;
    return read_features(&(feature_list){.option = "penalty-factors",
                                         .form = "X",
                                         .plural = "numbers",
                                         .size = sizeof *read,
                                         .read = read_factor,
                                         .data = data,
                                         .values = (char *)read,
                                         .error = error},
                         list);
}

/* ---- Bounds ---------------------------------------------------------------------------- */

static bool read_end(const char *from, const char *to, double *end) {
    const sf_cell cell = sf_cell_trim((sf_cell){from, (size_t)(to - from)});
    return cell.length == 0 || (sf_parse_number(cell.text, cell.length, end) && !isnan(*end));
}

static steadfit_status read_limits(sf_cell cell, void *value, steadfit_error *error) {
    sf_limits *limits = value;
    const char *colon = memchr(cell.text, ':', cell.length);
    if (colon == NULL || !read_end(cell.text, colon, &limits->low) ||
        !read_end(colon + 1, cell.text + cell.length, &limits->high)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--bounds: '%s' is not of the form LOW:HIGH, as 0:1, 0: and :2.5 are",
                       sf_excerpt_of(cell.text, cell.length).text);
    }
    if (limits->low > limits->high || limits->low == INFINITY || limits->high == -INFINITY) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--bounds: '%s' leaves no number, from %g up to %g",
                       sf_excerpt_of(cell.text, cell.length).text, limits->low, limits->high);
    }
    return STEADFIT_OK;
}

steadfit_status sf_read_bounds(const char *list, bool non_negative, const steadfit_data *data,
                               sf_arena *memory, const sf_limits **bounds, steadfit_error *error) {
    *bounds = NULL;
    if (list == NULL && !non_negative) {
        return STEADFIT_OK;
    }
    const int64_t features = data->x.columns;
    sf_limits *read = SF_NEW(memory, sf_limits, features + 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int64_t j = 0; j <= features; j++) {
        read[j] = (sf_limits){non_negative && j < features ? 0 : -INFINITY, INFINITY};
    }
    const feature_list reader = {.option = "bounds",
                                 .form = "LOW:HIGH",
                                 .plural = "ranges",
                                 .size = sizeof *read,
                                 .read = read_limits,
                                 .has_units = true,
                                 .one_for_all = true,
                                 .data = data,
                                 .values = (char *)read,
                                 .error = error};
    SF_TRY(list != NULL ? read_features(&reader, list) : STEADFIT_OK);
    for (int64_t j = 0; j < features; j++) {
        *bounds = isfinite(read[j].low) || isfinite(read[j].high) ? read : *bounds;
    }
    return STEADFIT_OK;
}

bool sf_bounds_exclude_zero(const sf_spec *spec, const steadfit_data *data) {
    const sf_limits *bounds = spec->penalty.bounds;
    bool excludes = false;
    for (int64_t j = 0; j < data->x.columns && bounds != NULL; j++) {
        excludes |= bounds[j].low > 0 || bounds[j].high < 0;
    }
    return excludes;
}
