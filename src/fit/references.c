#include "fit/references.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "dataset/rare_levels.h"
#include "linalg/moments.h"
#include "model/model.h"

typedef struct choosing {
    const steadfit_data *data;
    const sf_spec *spec;
    sf_run run;
    sf_arena *scratch;
    double *shares; /* of the features; NULL until they are needed */
} choosing;

static bool is_bounded(const sf_spec *spec, sf_range features) {
    const sf_limits *bounds = spec->penalty.bounds;
    bool bounded = false;
    for (int64_t j = features.first; j < features.first + features.count && bounds != NULL; j++) {
        bounded |= isfinite(bounds[j].low) || isfinite(bounds[j].high);
    }
    return bounded;
}

/* A certified model must score new rows just as the run that was analysed does. */
static bool is_free(const sf_spec *spec, sf_range features) {
    const sf_penalty_spec *penalty = &spec->penalty;
    bool is_exempt = penalty->factors != NULL;
    for (int64_t j = features.first; j < features.first + features.count && is_exempt; j++) {
        is_exempt = penalty->factors[j] == 0;
    }
    const bool has_no_penalty = spec->tunes == SF_TUNE_NOTHING && penalty->l1 == 0 &&
                                penalty->lambda_source == SF_LAMBDA_GIVEN && penalty->lambda == 0;
    return (is_exempt || has_no_penalty) && !is_bounded(spec, features) && !spec->bounds.certifies;
}

/* A resumed model keeps the one that it has. Of equally frequent levels, it is the first. */
static steadfit_status choose_usual(choosing *work, const sf_column *column,
                                    sf_category *category) {
    const steadfit_data *data = work->data;
    if (work->shares == NULL) {
        work->shares = SF_NEW(work->scratch, double, 2 * data->x.columns);
        SF_TRY(work->shares == NULL
                   ? SF_OUT_OF_MEMORY(work->run.error)
                   : sf_column_moments(&work->run, &data->x, data->weights, work->shares,
                                       work->shares + data->x.columns));
    }
    const steadfit_model *start = work->spec->resumed;
    const int64_t first = category->features.first;
    category->reference = first;
    for (int64_t j = first; j < first + column->level_count; j++) {
        if (start != NULL && start->unseen != NULL && start->weights[j] == 0) {
            category->reference = j;
            break;
        }
        if (work->shares[j] > work->shares[category->reference] * (1 + 1e-9)) {
            category->reference = j;
        }
    }
    return STEADFIT_OK;
}

/* By its spelling, or else by its value, so that 1.0 finds the level 1. -1 if there is none. */
static int32_t find_level(const sf_column *column, const char *name) {
    double wanted = 0;
    const bool is_number = sf_parse_number(name, strlen(name), &wanted);
    int32_t found = -1;
    for (int32_t k = column->level_count - 1; k >= 0; k--) {
        const char *level = column->levels[k];
        double value = 0;
        if (strcmp(level, name) == 0) {
            return k;
        }
        found = is_number && sf_parse_number(level, strlen(level), &value) && value == wanted
                    ? k
                    : found;
    }
    return found;
}

static steadfit_status choose_named(const choosing *work, const sf_column *column, const char *name,
                                    sf_category *category) {
    const sf_excerpt shown = sf_excerpt_of_string(column->name);
    const int32_t level = find_level(column, name);
    if (level < 0) {
        return SF_FAIL(work->run.error, STEADFIT_BAD_ARGUMENT,
                       "--reference: the model has no level '%s' of '%s'%s; its levels are %s",
                       sf_excerpt_of_string(name).text, shown.text,
                       sf_suggest(name, column->levels, column->level_count).text,
                       sf_listing_of(column->levels, column->level_count).text);
    }
    if (!work->spec->intercept || is_bounded(work->spec, category->features)) {
        return SF_FAIL(work->run.error, STEADFIT_BAD_ARGUMENT,
                       "--reference moves a level's weight from '%s' into the intercept, so it "
                       "does not go with %s",
                       shown.text, work->spec->intercept ? "bounds on them" : "--no-intercept");
    }
    category->reference = category->features.first + level;
    return STEADFIT_OK;
}

static steadfit_status refuse_column(const steadfit_data *data, const char *name,
                                     steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                   "--reference: the model of %s has no category '%s'; a table's column of numbers "
                   "becomes one by --categorical",
                   data->name, sf_excerpt_of_string(name).text);
}

steadfit_status sf_choose_references(const steadfit_options *options, const steadfit_data *data,
                                     const sf_spec *spec, sf_arena *memory,
                                     const sf_categories **categories, steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    const sf_schema *schema = data->schema;
    const int64_t columns = sf_schema_has_levels(schema) ? schema->column_count : 0;
    choosing work = {data, spec, sf_options_run(options, error), &scratch, NULL};
    sf_categories *found = SF_NEW(memory, sf_categories, 1);
    sf_category *list = SF_NEW(memory, sf_category, columns);
    json_auto_t *named = json_object();
    if (memory->failed || named == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_TRY(sf_read_pairs("reference", "LEVEL", options->objective.reference, named, error));
    for (int64_t c = 0, first = 0; c < columns;
         first += sf_column_features(&schema->columns[c++])) {
        const sf_column *column = &schema->columns[c];
        const sf_range features = {first, sf_column_features(column)};
        const char *level = json_string_value(json_object_get(named, column->name));
        if (column->kind == SF_COLUMN_TEXT || column->level_count == 0 ||
            (level == NULL && !is_free(spec, features))) {
            continue;
        }
        sf_category *category = &list[found->count++];
        *category = (sf_category){
            .column = c, .features = features, .reference = -1, .is_free = is_free(spec, features)};
        if (level != NULL) {
            SF_TRY(choose_named(&work, column, level, category));
            (void)json_object_del(named, column->name);
        } else if (spec->intercept) {
            SF_TRY(choose_usual(&work, column, category));
        }
    }
    const char *unknown = json_object_iter_key(json_object_iter(named));
    found->list = list;
    *categories = found->count > 0 ? found : NULL;
    return unknown == NULL ? STEADFIT_OK : refuse_column(data, unknown, error);
}

/* A penalty holds the weight of a level that has no rows at 0, before the shift. */
steadfit_status sf_weigh_unseen_levels(const sf_fit *fit, steadfit_model *model) {
    SF_SCOPED_ARENA(scratch);
    const sf_problem *problem = &fit->problem;
    const sf_categories *categories = problem->penalty.categories;
    const int32_t outputs = problem->loss.outputs;
    if (categories == NULL) {
        return STEADFIT_OK;
    }
    double *shares = NULL;
    SF_TRY(sf_level_shares(problem, &scratch, &shares));
    double *raw = SF_NEW(&scratch, double, sf_problem_size(problem));
    model->unseen = SF_NEW(&model->memory, double, (fit->data->schema->column_count * outputs));
    if (raw == NULL || model->unseen == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    memcpy(raw, fit->solution.coefficients, (size_t)sf_problem_size(problem) * sizeof *raw);
    sf_design_to_raw(problem->design, outputs, raw);
    for (const sf_category *at = categories->list; at < categories->list + categories->count;
         at++) {
        for (int32_t k = 0; k < outputs; k++) {
            model->unseen[at->column * outputs + k] =
                (at->is_free ? sf_average_level(at, shares, outputs, raw + k) : 0) -
                (at->reference >= 0 ? raw[at->reference * outputs + k] : 0);
        }
    }
    return STEADFIT_OK;
}
