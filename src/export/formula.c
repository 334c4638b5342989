#include "export/formula.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/report.h"
#include "base/scalar.h"
#include "model/predict.h"

/* A function that returns an expression takes over those that it is given, and returns NULL when
 * memory runs out, which then spreads to the whole formula. */

typedef struct builder {
    const steadfit_options *options;
    steadfit_error *error;
    sf_arena memory;
    int64_t width;
    json_t *numbers, *texts, *inputs, *steps, *results, *missing;
    json_t *positions; /* of what those lists hold, by its text, so that nothing is there twice */

    /* Of the target in hand. */
    const steadfit_model *model;
    sf_scoring scoring;
    int64_t
        *input_at; /* for each feature: its input, a category's at the first of its own, or -1 */
} builder;

static json_t *apply(const char *function, json_t *a) {
    return json_pack("[so]", function, a);
}

static json_t *combine(json_t *a, const char *operation, json_t *b) {
    return json_pack("[soo]", operation, a, b);
}

static json_t *clamp(json_t *a, double low, double high) {
    return json_pack("[soff]", "clamp", a, low, high);
}

static json_t *rank(json_t *a, const double *numbers, int64_t count) {
    return combine(a, "rank", sf_json_numbers(numbers, count));
}

static json_t *table(json_t *k, const double *numbers, int64_t count, int64_t stride) {
    json_t *list = json_array();
    for (int64_t at = 0; at < count; at++) {
        sf_json_append(&list, json_real(numbers[at * stride]));
    }
    return combine(k, "table", list);
}

static json_t *input(int64_t number) {
    return json_pack("[sI]", "input", (json_int_t)number);
}

/* Returns the entry's position, which is new only if the entry is. */
static int64_t enter(builder *work, json_t **list, json_t *entry) {
    json_auto_t *with_list = json_pack("[bO]", list == &work->texts, entry);
    char *key = json_dumps(with_list, JSON_COMPACT);
    const json_t *known = key != NULL ? json_object_get(work->positions, key) : NULL;
    const int64_t position =
        known != NULL ? json_integer_value(known) : (int64_t)json_array_size(*list);
    if (known == NULL) {
        sf_json_set(&work->positions, key, json_integer(position));
        sf_json_append(list, json_incref(entry));
    }
    json_decref(entry);
    free(key);
    return position;
}

static json_t *step(builder *work, json_t *expression) {
    return json_pack("[sI]", "step", (json_int_t)enter(work, &work->steps, expression));
}

/* ---- Inputs ---------------------------------------------------------------------------- */

static int64_t add_input(builder *work, json_t *entry, const char *name, int64_t place) {
    sf_json_set(&entry, "name", json_string(name));
    sf_json_set(&entry, "place", json_integer(place));
    return enter(work, &work->inputs, entry);
}

static int64_t add_number(builder *work, json_t *entry, const char *name) {
    return add_input(work, entry, name,
                     work->width + enter(work, &work->numbers, json_string(name)));
}

static steadfit_status add_column(builder *work, const sf_column *column, int64_t *input_at) {
    if (column->kind == SF_COLUMN_TEXT) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                       "the column '%s' is free text, whose words no export can count; predict "
                       "with steadfit, or fit without it",
                       sf_excerpt_of_string(column->name).text);
    }
    if (column->kind == SF_COLUMN_CATEGORY) {
        json_t *entry = NULL;
        SF_TRY(sf_level_input(work->model, column, json_object_get(work->missing, "texts"), &entry,
                              work->error));
        *input_at = add_input(work, entry, column->name,
                              enter(work, &work->texts, json_string(column->name)));
        return STEADFIT_OK;
    }
    const bool is_date = column->kind == SF_COLUMN_DATE;
    *input_at = add_number(
        work, json_pack("{ss sb sf}", "kind", "number", "is_date", is_date, "fill", column->fill),
        column->name);
    if (column->marks_missing) {
        input_at[1] =
            add_number(work, json_pack("{ss sb}", "kind", "gap", "is_date", is_date), column->name);
    }
    return STEADFIT_OK;
}

static bool bears_on_scores(const steadfit_model *model, int64_t feature) {
    bool bears = model->row_limit.norm > 0;
    for (int32_t k = 0; k < sf_task_outputs(&model->task) && !bears; k++) {
        bears = model->weights[k * model->columns + feature] != 0;
    }
    for (int64_t t = 0; t < model->terms.count; t++) {
        const sf_term *term = &model->terms.list[t];
        bears |=
            term->axes[0].feature == feature || term->axes[term->axis_count - 1].feature == feature;
    }
    return bears;
}

static steadfit_status add_inputs(builder *work) {
    const steadfit_model *model = work->model;
    const sf_schema *schema = model->schema;
    json_auto_t *names = work->width > 0 ? sf_schema_feature_names(schema, model->columns) : NULL;
    for (int64_t j = 0; j < model->columns; j++) {
        work->input_at[j] = work->width > 0 && bears_on_scores(model, j)
                                ? add_input(work, json_pack("{ss}", "kind", "number"),
                                            json_string_value(json_array_get(names, (size_t)j)), j)
                                : -1;
    }
    for (int64_t c = 0, first = 0; work->width == 0 && c < schema->column_count; c++) {
        if (sf_column_features(&schema->columns[c]) > 0) {
            SF_TRY(add_column(work, &schema->columns[c], work->input_at + first));
        }
        first += sf_column_features(&schema->columns[c]);
    }
    return STEADFIT_OK;
}

/* A category's features, or 0 for any other input. */
static int64_t level_count(const builder *work, int64_t feature) {
    const json_t *entry = json_array_get(work->inputs, (size_t)work->input_at[feature]);
    if (json_object_get(entry, "spellings") == NULL) {
        return 0;
    }
    int64_t end = feature + 1;
    while (end < work->model->columns && work->input_at[end] < 0) {
        end++;
    }
    return end - feature;
}

/* A number for each of a category's features, and then `otherwise`. */
static json_t *by_level(const builder *work, int64_t feature, const double *numbers, int64_t stride,
                        double otherwise) {
    json_t *lookup =
        table(input(work->input_at[feature]), numbers, level_count(work, feature), stride);
    if (json_array_append_new(json_array_get(lookup, 2), json_real(otherwise)) != 0) {
        json_decref(lookup);
        return NULL;
    }
    return lookup;
}

/* ---- Curves and pairs, as in model/terms.c --------------------------------------------- */

static json_t *cycle(json_t *value, double period) {
    json_t *turns = apply("floor", combine(json_incref(value), "/", json_real(period)));
    return combine(value, "-", combine(json_real(period), "*", turns));
}

static json_t *reading_of(const builder *work, const sf_term_axis *axis) {
    json_t *value = input(work->input_at[axis->feature]);
    switch (axis->kind) {
    case SF_AXIS_WEEKDAY:
        return cycle(combine(apply("floor", value), "+", json_real(3)), 7);
    case SF_AXIS_HOUR:
        value = combine(combine(cycle(value, 1), "*", json_real(86400)), "+", json_real(0.5));
        return combine(apply("floor", value), "/", json_real(3600));
    case SF_AXIS_SEASON:
        return cycle(value, SF_DAYS_IN_YEAR);
    default:
        return value;
    }
}

/* Where a row lies on an axis: at one knot, or between two. */
typedef struct location {
    json_t *knot;
    int count;
    json_t *shares[2];
} location;

static location locate_level(builder *work, const sf_term_axis *axis) {
    const int64_t count = level_count(work, axis->feature);
    double *knots = SF_NEW(&work->memory, double, count + 1);
    double *shares = SF_NEW(&work->memory, double, count + 1);
    if (work->memory.failed) {
        return (location){.count = 1};
    }
    for (int64_t k = 0; k <= count; k++) {
        const double place = sf_axis_locate(axis, k < count ? (double)(axis->feature + k) : -1);
        knots[k] = fmax(place, 0);
        shares[k] = place >= 0;
    }
    return (location){step(work, by_level(work, axis->feature, knots, 1, knots[count])),
                      1,
                      {step(work, by_level(work, axis->feature, shares, 1, shares[count]))}};
}

static location locate(builder *work, const sf_term *term, int number) {
    const sf_term_axis *axis = &term->axes[number];
    if (number < term->axis_count && axis->kind == SF_AXIS_LEVELS) {
        return locate_level(work, axis);
    }
    if (number == term->axis_count || axis->count == 1) {
        return (location){json_real(0), 1, {json_real(1)}};
    }
    const int32_t last = axis->count - 1;
    double widths[SF_AXIS_KNOTS];
    for (int32_t k = 0; k < last; k++) {
        widths[k] = axis->knots[k + 1] - axis->knots[k];
    }
    json_auto_t *value =
        step(work, clamp(reading_of(work, axis), axis->knots[0], axis->knots[last]));
    json_t *knot = step(work, rank(json_incref(value), axis->knots + 1, last - 1));
    json_t *beyond =
        combine(json_incref(value), "-", table(json_incref(knot), axis->knots, last, 1));
    json_t *share = step(work, combine(beyond, "/", table(json_incref(knot), widths, last, 1)));
    return (location){knot, 2, {combine(json_real(1), "-", json_incref(share)), share}};
}

/* Appends the term's parts to each output's sum. */
static void add_term(builder *work, const sf_term *term, json_t **sums) {
    const int32_t outputs = sf_task_outputs(&work->model->task);
    const bool is_pair = term->axis_count > 1;
    const int32_t line = is_pair ? term->axes[1].count : 1;
    const location a = locate(work, term, 0);
    const location b = locate(work, term, 1);
    json_auto_t *cell = json_incref(a.knot);
    if (is_pair) {
        cell = step(work, combine(combine(cell, "*", json_real(line)), "+", json_incref(b.knot)));
    }
    const int32_t cells = sf_term_size(term) - (a.count - 1) * line - (b.count - 1);
    for (int corner = 0; corner < a.count * b.count; corner++) {
        const int i = corner / b.count;
        const int j = corner % b.count;
        json_auto_t *share = is_pair
                                 ? combine(json_incref(a.shares[i]), "*", json_incref(b.shares[j]))
                                 : json_incref(a.shares[i]);
        for (int32_t k = 0; k < outputs; k++) {
            const double *values = term->values + (int64_t)(i * line + j) * outputs + k;
            sf_json_append(&sums[k], combine(json_incref(share), "*",
                                             table(json_incref(cell), values, cells, outputs)));
        }
    }
    json_t *const used[] = {a.knot, a.shares[0], a.shares[1], b.knot, b.shares[0], b.shares[1]};
    for (size_t k = 0; k < sizeof used / sizeof(json_t *); k++) {
        json_decref(used[k]);
    }
}

/* ---- Scores, as in model/predict.c ----------------------------------------------------- */

static json_t *linear_part(const builder *work, int32_t output) {
    const double *weights = work->scoring.weights + output * work->model->columns;
    json_t *sum = json_pack("[sf]", "+", work->scoring.intercepts[output]);
    json_t *inputs = json_array();
    json_t *slopes = json_array();
    for (int64_t j = 0; j < work->model->columns; j++) {
        if (work->input_at[j] >= 0 && level_count(work, j) > 0) {
            sf_json_append(&sum, by_level(work, j, weights + j, 1, 0));
        } else if (work->input_at[j] >= 0) {
            sf_json_append(&inputs, json_integer(work->input_at[j]));
            sf_json_append(&slopes, json_real(weights[j]));
        }
    }
    sf_json_append(&sum, combine(inputs, "dot", slopes));
    return sum;
}

static json_t *row_shrink(builder *work) {
    const sf_row_limit limit = work->model->row_limit;
    json_t *square = json_pack("[sf]", "+", (double)limit.counts_intercept);
    for (int64_t j = 0; j < work->model->columns; j++) {
        const int64_t own = work->input_at[j];
        if (own >= 0) {
            sf_json_append(&square, level_count(work, j) > 0
                                        ? by_level(work, j, &(double){1}, 0, 0)
                                        : combine(input(own), "*", input(own)));
        }
    }
    json_t *norm = step(work, apply("sqrt", square));
    return step(work,
                combine(json_real(limit.norm), "/", combine(norm, "max", json_real(limit.norm))));
}

static json_t *with_offsets(builder *work, json_t *score) {
    const sf_schema *schema = work->model->schema;
    const char *exposure = schema != NULL ? schema->exposure : NULL;
    const char *offset = schema != NULL ? schema->offset : NULL;
    if (offset != NULL || (exposure == NULL && work->model->needs_offsets)) {
        const char *name = offset != NULL ? offset : "offset";
        score =
            combine(score, "+", input(add_number(work, json_pack("{ss}", "kind", "number"), name)));
    }
    if (exposure != NULL) {
        json_t *amount = input(add_number(work, json_pack("{ss}", "kind", "number"), exposure));
        score = combine(score, "+", apply("ln", amount));
    }
    return score;
}

static json_t *scores_of(builder *work) {
    const steadfit_model *model = work->model;
    const int32_t outputs = sf_task_outputs(&model->task);
    json_t **sums = SF_NEW(&work->memory, json_t *, outputs);
    if (sums == NULL) {
        return NULL;
    }
    for (int32_t k = 0; k < outputs; k++) {
        sums[k] = linear_part(work, k);
    }
    for (int64_t t = 0; t < model->terms.count; t++) {
        add_term(work, &model->terms.list[t], sums);
    }
    json_auto_t *shrink = model->row_limit.norm > 0 ? row_shrink(work) : NULL;
    json_t *scores = json_array();
    for (int32_t k = 0; k < outputs; k++) {
        json_t *score =
            model->row_limit.norm > 0 ? combine(sums[k], "*", json_incref(shrink)) : sums[k];
        sf_json_append(&scores, step(work, with_offsets(work, score)));
    }
    return scores;
}

/* ---- Results --------------------------------------------------------------------------- */

static json_t *item(const json_t *list, int64_t position) {
    return json_incref(json_array_get(list, (size_t)position));
}

/* A database may take an exponential that vanishes or overflows for an error. */
static json_t *exponential(json_t *a) {
    return apply("exp", clamp(a, -700, 700));
}

/* In rounds, since SQL compares every two of a round's. */
static json_t *largest(builder *work, const json_t *scores) {
    enum { AT_ONCE = 12 };
    json_auto_t *left = json_copy((json_t *)scores);
    while (json_array_size(left) > 1) {
        json_t *winners = json_array();
        for (size_t first = 0; first < json_array_size(left); first += AT_ONCE) {
            json_t *round = json_pack("[s]", "max");
            for (size_t k = first; k < first + AT_ONCE && k < json_array_size(left); k++) {
                sf_json_append(&round, item(left, (int64_t)k));
            }
            sf_json_append(&winners, step(work, round));
        }
        json_decref(left);
        left = winners;
    }
    return item(left, 0);
}

static json_t *prediction_of(builder *work, const json_t *scores, double threshold) {
    const sf_task *task = &work->model->task;
    const int32_t positive = task->classes.positive;
    if (task->classes.count == 0) {
        return task->loss->link == &sf_log_link
                   ? apply("exp",
                           clamp(item(scores, 0), -SF_LARGEST_LOG_SCORE, SF_LARGEST_LOG_SCORE))
                   : item(scores, 0);
    }
    if (task->classes.count == 2) {
        json_t *score = json_array_size(scores) == 1
                            ? item(scores, 0)
                            : combine(item(scores, positive), "-", item(scores, 1 - positive));
        /* A threshold of 0 or 1 has an infinite cut, which no export can write. */
        const double cut = sf_clamp(sf_score_cut(task, threshold), -1e300, 1e300);
        json_t *is_positive = rank(score, &cut, 1);
        return positive == 1 ? is_positive : combine(json_real(1), "-", is_positive);
    }
    json_t *search = apply("find", largest(work, scores));
    for (int32_t k = 0; k < task->classes.count; k++) {
        sf_json_append(&search, item(scores, k));
    }
    return search;
}

static json_t *probabilities_of(builder *work, const json_t *scores) {
    const sf_classes *classes = &work->model->task.classes;
    json_t *probabilities = json_array();
    if (json_array_size(scores) == 1) {
        for (int32_t k = 0; k < 2; k++) {
            json_t *against =
                combine(json_real(k == classes->positive ? -1 : 1), "*", item(scores, 0));
            sf_json_append(
                &probabilities,
                combine(json_real(1), "/", combine(json_real(1), "+", exponential(against))));
        }
        return probabilities;
    }
    json_auto_t *top = largest(work, scores);
    json_auto_t *sum = json_pack("[s]", "+");
    for (int32_t k = 0; k < classes->count; k++) {
        sf_json_append(&sum, exponential(combine(item(scores, k), "-", json_incref(top))));
    }
    json_auto_t *total = step(work, json_incref(sum));
    for (int32_t k = 0; k < classes->count; k++) {
        sf_json_append(&probabilities, combine(item(sum, k + 1), "/", json_incref(total)));
    }
    return probabilities;
}

static json_t *result(const char *heading, const char *suffix, json_t *value) {
    return json_pack("{s:s++ so}", "name", heading, suffix != NULL ? "_" : "",
                     suffix != NULL ? suffix : "", "value", value);
}

/* `target` is NULL unless there are several. */
static void add_results(builder *work, const char *target, double threshold) {
    const sf_classes *classes = &work->model->task.classes;
    json_auto_t *scores = scores_of(work);
    json_t *prediction = result("prediction", target, prediction_of(work, scores, threshold));
    if (classes->count > 0) {
        json_t *names = json_array();
        for (int32_t k = 0; k < classes->count; k++) {
            sf_json_append(&names, json_string(classes->names[k]));
        }
        sf_json_set(&prediction, "classes", names);
    }
    sf_json_append(&work->results, prediction);
    const int32_t outputs = sf_task_outputs(&work->model->task);
    for (int32_t k = 0; k < outputs; k++) {
        sf_json_append(&work->results,
                       result("score", outputs > 1 ? classes->names[k] : target, item(scores, k)));
    }
    const bool are_probable = steadfit_model_has_probabilities(work->model);
    json_auto_t *probabilities = are_probable ? probabilities_of(work, scores) : NULL;
    for (int32_t k = 0; are_probable && k < classes->count; k++) {
        if (target == NULL || k == classes->positive) {
            sf_json_append(&work->results,
                           result("probability", target != NULL ? target : classes->names[k],
                                  item(probabilities, k)));
        }
    }
}

static steadfit_status add_target(builder *work, const steadfit_model *model, const char *name) {
    const sf_loss_kind *loss = model->task.loss;
    if (loss->task == SF_REGRESSION && loss->link != &sf_identity_link &&
        loss->link != &sf_log_link) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT, "no export has the link of the %s loss",
                       loss->name);
    }
    double threshold = 0;
    SF_TRY(sf_model_threshold(model, work->options, &threshold, work->error));
    work->model = model;
    work->scoring = sf_model_scoring(model, &work->memory);
    work->input_at = SF_NEW(&work->memory, int64_t, model->columns);
    if (work->memory.failed) {
        return SF_OUT_OF_MEMORY(work->error);
    }
    SF_TRY(add_inputs(work));
    add_results(work, name, threshold);
    return STEADFIT_OK;
}

steadfit_status sf_formula_of(const steadfit_model *model, const steadfit_options *options,
                              json_t **formula, steadfit_error *error) {
    const bool has_several = model->target_count > 0;
    const steadfit_model *first = has_several ? model->targets[0] : model;
    builder work = {.options = options,
                    .error = error,
                    .width = sf_model_has_table(first) ? 0 : first->columns,
                    .numbers = json_array(),
                    .texts = json_array(),
                    .inputs = json_array(),
                    .steps = json_array(),
                    .results = json_array(),
                    .positions = json_object()};
    steadfit_status status = sf_missing_cells(first->schema, &work.missing, error);
    for (int32_t k = 0; k < (has_several ? model->target_count : 1) && status == STEADFIT_OK; k++) {
        status = add_target(&work, has_several ? model->targets[k] : model,
                            steadfit_model_target_name(model, k));
    }
    *formula = json_pack("{sI so so ss* so so so so}", "width", (json_int_t)work.width, "numbers",
                         work.numbers, "texts", work.texts, "id",
                         first->schema != NULL ? first->schema->id : NULL, "missing", work.missing,
                         "inputs", work.inputs, "steps", work.steps, "results", work.results);
    if (status == STEADFIT_OK &&
        (*formula == NULL || work.positions == NULL || work.memory.failed)) {
        status = SF_OUT_OF_MEMORY(error);
    }
    json_decref(work.positions);
    sf_arena_release(&work.memory);
    return status;
}
