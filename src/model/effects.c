#include "model/effects.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/ranking.h"
#include "dataset/rare_levels.h"
#include "linalg/moments.h"
#include "linalg/pass.h"
#include "linalg/rows.h"
#include "linalg/sampling.h"
#include "linalg/submatrix.h"

/* A level that accounts for less of its category's variance than this does not speak for it. */
static const double TELLING_SHARE = 0.25;

typedef struct spread {
    const steadfit_model *model;
    const steadfit_data *data; /* with the model's levels */
    int32_t outputs;
    int64_t width;            /* the features that are measured */
    const int64_t *positions; /* theirs in the model, or NULL if they are all */
    const double *weights;    /* outputs x width */
    double *means;
    double *variances;
    double *text_variances; /* of the parts of a table's texts, by column */
    double *bends;          /* for each input, the variance of what terms add; NULL without them */
} spread;

/* A column's features: perhaps a number or words, and then indicators of which at most one is set.
 */
typedef struct span {
    const sf_column *column; /* NULL unless the data is a table */
    int64_t first;
    int64_t indicators;
    int64_t end;
} span;

static bool is_text(const sf_column *column) {
    return column != NULL && column->kind == SF_COLUMN_TEXT;
}

static span span_of(const sf_column *column, int64_t first) {
    if (column == NULL) {
        return (span){NULL, first, first + 1, first + 1};
    }
    const int64_t numbers = is_text(column) ? column->level_count : sf_column_is_numeric(column);
    return (span){column, first, first + numbers, first + sf_column_features(column)};
}

static double mean_of_indicators(const spread *of, span at, const double *weights) {
    double mean = 0;
    for (int64_t j = at.indicators; j < at.end; j++) {
        mean += of->means[j] * weights[j];
    }
    return mean;
}

static double variance_of_part(const spread *of, span at, const double *weights) {
    const double mean = mean_of_indicators(of, at, weights);
    double variance = -mean * mean;
    for (int64_t j = at.indicators; j < at.end; j++) {
        variance += of->means[j] * weights[j] * weights[j];
    }
    if (at.indicators > at.first) {
        /* Where the indicator of a missing cell is set, the number is the column's fill. */
        const double offset = at.column != NULL ? at.column->fill - of->means[at.first] : 0;
        const double weight = weights[at.first];
        variance += weight * (weight * of->variances[at.first] + 2 * offset * mean);
    }
    return variance;
}

static int64_t input_of(const spread *of, span at) {
    return at.column != NULL ? at.column - of->model->schema->columns : at.first;
}

/* Terms hold nothing that a column's features could, so their variances add. */
static double effect_of(const spread *of, span at) {
    if (is_text(at.column)) {
        return sqrt(of->text_variances[at.column - of->model->schema->columns]);
    }
    double variance = of->bends != NULL ? of->bends[input_of(of, at)] : 0;
    for (int32_t k = 0; k < of->outputs; k++) {
        variance += variance_of_part(of, at, of->weights + k * of->width);
    }
    return variance > 0 ? sqrt(variance) : 0;
}

/* The feature and output that account for most of the effect. */
typedef struct driver {
    int64_t feature;
    int32_t output;
    double push; /* on the score, when the feature is a standard deviation higher */
    bool is_one_of_many;
} driver;

static driver driver_of(const spread *of, span at) {
    driver best = {.feature = at.first};
    const bool is_category = at.indicators == at.first;
    for (int32_t k = 0; k < of->outputs; k++) {
        const double *weights = of->weights + k * of->width;
        const double mean = is_category ? mean_of_indicators(of, at, weights) : 0;
        for (int64_t j = at.first; j < at.end; j++) {
            /* A level is set against the mean of the other levels. */
            const double others = is_category ? 1 - of->means[j] : 1;
            const double push =
                others > 0 ? (weights[j] - mean) / others * sqrt(of->variances[j]) : 0;
            /* Of two levels that mirror each other, the one that raises the score is named. */
            const double size = fabs(push) * (push > 0 ? 1 + 1e-9 : 1);
            if (size > fabs(best.push) * (best.push > 0 ? 1 + 1e-9 : 1)) {
                best = (driver){j, k, push, false};
            }
        }
    }
    best.is_one_of_many =
        is_category &&
        best.push * best.push <
            TELLING_SHARE * variance_of_part(of, at, of->weights + best.output * of->width);
    return best;
}

static const sf_term *leading_term(const spread *of, span at, double effect) {
    const sf_terms *terms = &of->model->terms;
    const int64_t input = input_of(of, at);
    const sf_term *best = NULL;
    double most = terms->count > 0 ? sqrt(fmax(effect * effect - of->bends[input], 0)) : 0;
    for (int64_t t = 0; t < terms->count; t++) {
        const sf_term *term = &terms->list[t];
        if ((term->axes[0].input == input || term->axes[term->axis_count - 1].input == input) &&
            term->spread / term->axis_count > most) {
            best = term;
            most = term->spread / term->axis_count;
        }
    }
    return best;
}

static sf_leading_column describe(const spread *of, span at, double effect) {
    const driver by = driver_of(of, at);
    const bool is_indicator =
        at.column != NULL && (by.feature >= at.indicators || is_text(at.column));
    return (sf_leading_column){
        .column = at.column,
        .term = leading_term(of, at, effect),
        .effect = effect,
        .step = by.push != 0 ? fabs(by.push) / sqrt(of->variances[by.feature]) : 0,
        .chance = NAN,
        .feature = of->positions != NULL ? of->positions[by.feature] : by.feature,
        .output = by.output,
        .indicator = is_indicator ? by.feature - at.first - sf_column_is_numeric(at.column) : -1,
        .is_missing = is_indicator && at.column->marks_missing && by.feature == at.end - 1,
        .raises = by.push > 0,
        .is_one_of_many = by.is_one_of_many || (is_text(at.column) && by.feature < at.indicators)};
}

static steadfit_status measure(const sf_run *run, const steadfit_data *data, bool may_narrow,
                               sf_arena *memory, spread *of) {
    const bool narrows =
        may_narrow && of->model->terms.count == 0 && sf_is_worth_narrowing(&data->x);
    const sf_matrix x = narrows ? sf_narrow(&data->x, memory, &of->positions) : data->x;
    double *weights = SF_NEW(memory, double, narrows ? of->outputs *x.columns : 0);
    of->width = x.columns;
    of->weights = narrows ? weights : sf_model_scoring(of->model, memory).weights;
    of->means = SF_NEW(memory, double, x.columns);
    of->variances = SF_NEW(memory, double, x.columns);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int32_t k = 0; k < of->outputs && of->positions != NULL; k++) {
        for (int64_t j = 0; j < x.columns; j++) {
            weights[k * x.columns + j] =
                of->model->weights[k * of->model->columns + of->positions[j]];
        }
    }
    return sf_column_moments(run, &x, data->weights, of->means, of->variances);
}

/* The weight of a level that one row has only remembers that row, and tells nothing of another.
 * Left in, such weights would make any category of many levels look important. */
static steadfit_status forget_lone_levels(const sf_run *run, const steadfit_data *data,
                                          sf_arena *memory, spread *of) {
    double *weights = SF_NEW(memory, double, (of->outputs * of->width));
    double *unweighted = SF_NEW(memory, double, 2 * of->width);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const double *shares = of->means;
    if (data->weights != NULL) {
        SF_TRY(sf_column_moments(run, &data->x, NULL, unweighted, unweighted + of->width));
        shares = unweighted;
    }
    memcpy(weights, of->weights, (size_t)(of->outputs * of->width) * sizeof *weights);
    const double rows = (double)sf_global_rows(&data->x);
    const sf_schema *schema = of->model->schema;
    span at = {0};
    for (int64_t column = 0; column < schema->column_count; column++) {
        at = span_of(&schema->columns[column], at.end);
        for (int64_t j = at.indicators; j < at.end && at.indicators == at.first; j++) {
            for (int32_t k = 0; k < of->outputs && shares[j] * rows < 1.5; k++) {
                weights[k * of->width + j] = 0;
            }
        }
    }
    of->weights = weights;
    return STEADFIT_OK;
}

static steadfit_status measure_terms(const sf_run *run, sf_arena *memory, spread *of) {
    enum { ENOUGH_ROWS = 4096 };
    const sf_matrix *x = &of->data->x;
    const int64_t inputs = steadfit_model_input_count(of->model);
    const int64_t size = inputs * of->outputs;
    const int64_t stride = 1 + x->rows / ENOUGH_ROWS;
    int64_t *rows = SF_NEW(memory, int64_t, x->rows / stride + 3);
    double *parts = SF_NEW(memory, double, size);
    double *means = SF_NEW(memory, double, size);
    of->bends = SF_NEW(memory, double, inputs);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const sf_range places = {0, sf_list_evenly(x, stride, rows)};
    double total = 0;
    SF_FOR_EACH_LISTED (k, x, rows, places) {
        const double weight = of->data->weights != NULL ? of->data->weights[rows[k]] : 1;
        total += weight;
        memset(parts, 0, (size_t)size * sizeof *parts);
        sf_terms_add(&of->model->terms, x, rows[k], of->outputs, of->outputs, parts);
        for (int64_t at = 0; at < size && weight > 0; at++) {
            const double offset = parts[at] - means[at];
            means[at] += offset * weight / total;
            of->bends[at / of->outputs] += weight * offset * (parts[at] - means[at]);
        }
    }
    for (int64_t input = 0; input < inputs && total > 0; input++) {
        of->bends[input] /= total;
    }
    return STEADFIT_OK;
}

/* Words come together in a row, so their own variances do not give that of their sum. */
static steadfit_status measure_text(const sf_run *run, const spread *of, span at,
                                    double *variance) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &of->data->x;
    double *weights = SF_NEW(&memory, double, of->width);
    double *part = SF_NEW(&memory, double, x->rows);
    sf_matrix parts = {.rows = x->rows, .columns = 1, .values = part};
    sf_rows_derive(x, &parts, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int32_t k = 0; k < of->outputs; k++) {
        memcpy(weights + at.first, of->weights + k * of->width + at.first,
               (size_t)(at.end - at.first) * sizeof *weights);
        double own = 0;
        SF_TRY(sf_raw_scores(run, x, 1, weights, &(double){0}, part));
        SF_TRY(sf_column_moments(run, &parts, of->data->weights, &(double){0}, &own));
        *variance += own;
    }
    return STEADFIT_OK;
}

static steadfit_status measure_texts(const sf_run *run, sf_arena *memory, spread *of) {
    const sf_schema *schema = of->model->schema;
    of->text_variances = SF_NEW(memory, double, schema->column_count);
    span at = {0};
    for (int64_t j = 0; j < schema->column_count && !memory->failed; j++) {
        at = span_of(&schema->columns[j], at.end);
        SF_TRY(is_text(at.column) ? measure_text(run, of, at, &of->text_variances[j])
                                  : STEADFIT_OK);
    }
    return memory->failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
}

static steadfit_status spread_of(const sf_run *run, const steadfit_model *model,
                                 const steadfit_data *data, bool may_narrow, sf_arena *memory,
                                 spread *of) {
    SF_TRY(sf_data_with_levels_of(run, data, model->schema, memory, &data));
    if (data->x.columns != model->columns) {
        return SF_FAIL(run->error, STEADFIT_BAD_ARGUMENT, "the model was not fitted on this data");
    }
    *of = (spread){.model = model, .data = data, .outputs = sf_task_outputs(&model->task)};
    SF_TRY(measure(run, data, may_narrow, memory, of));
    if (model->terms.count > 0) {
        SF_TRY(measure_terms(run, memory, of));
    }
    /* A counted row stands for many. */
    if (sf_model_has_table(model) && !(data->weights != NULL && data->weights_are_counts)) {
        SF_TRY(forget_lone_levels(run, data, memory, of));
    }
    return sf_schema_has_text(model->schema) ? measure_texts(run, memory, of) : STEADFIT_OK;
}

steadfit_status sf_column_effects(const sf_run *run, const steadfit_model *model,
                                  const steadfit_data *data, double *effects) {
    SF_SCOPED_ARENA(memory);
    spread of = {0};
    SF_TRY(spread_of(run, model, data, false, &memory, &of));
    span at = {0};
    for (int64_t j = 0; j < steadfit_model_input_count(model); j++) {
        at = span_of(sf_model_has_table(model) ? &model->schema->columns[j] : NULL, at.end);
        effects[j] = effect_of(&of, at);
    }
    return STEADFIT_OK;
}

/* The levels of a category that cover all rows have one weight fewer to choose. */
static double freedom_of(const spread *of, span at) {
    double varying = 0;
    double covered = 0;
    for (int64_t j = at.first; j < at.end; j++) {
        varying += of->variances[j] > 0;
        covered += j >= at.indicators ? of->means[j] : 0;
    }
    return varying > 1 && covered > 1 - 1e-9 ? varying - 1 : varying;
}

static sf_score_part part_of(const spread *of, span at, int32_t output) {
    sf_score_part part = {
        .features = {of->positions != NULL ? of->positions[at.first] : at.first, at.end - at.first},
        .output = output,
        .freedom = freedom_of(of, at)};
    for (int64_t j = at.first; j < at.end; j++) {
        part.mean += of->means[j] * of->weights[output * of->width + j];
    }
    return part;
}

steadfit_status sf_rank_columns(const sf_run *run, const steadfit_model *model,
                                const steadfit_data *data, int wanted,
                                sf_leading_columns *leading) {
    SF_SCOPED_ARENA(memory);
    const sf_schema *schema = model->schema;
    const bool is_table = sf_model_has_table(model);
    spread of = {0};
    SF_TRY(spread_of(run, model, data, !is_table, &memory, &of));
    const int64_t count = is_table ? schema->column_count : of.width;
    double *effects = SF_NEW(&memory, double, count);
    int64_t *firsts = SF_NEW(&memory, int64_t, is_table ? count : 0);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    sf_chance_test test = {.wanted = wanted};
    for (int64_t j = 0, first = 0; j < count; j++) {
        const span at = span_of(is_table ? &schema->columns[j] : NULL, first);
        effects[j] = effect_of(&of, at);
        test.columns += freedom_of(&of, at) > 0;
        test.features += freedom_of(&of, at);
        if (is_table) {
            firsts[j] = first;
        }
        first = at.end;
    }
    sf_ranked ranked[SF_MOST_LEADING_COLUMNS];
    test.count = sf_largest(count, effects, 0, SF_MOST_LEADING_COLUMNS, ranked);
    leading->count = test.count < wanted ? test.count : wanted;
    for (int k = 0; k < test.count; k++) {
        const int64_t j = ranked[k].position;
        const span at = is_table ? span_of(&schema->columns[j], firsts[j]) : span_of(NULL, j);
        leading->columns[k] = describe(&of, at, ranked[k].value);
        test.parts[k] = part_of(&of, at, leading->columns[k].output);
    }
    if (test.count == 0 || of.data->targets == NULL || model->terms.count > 0) {
        return STEADFIT_OK;
    }
    double chances[SF_MOST_PARTS];
    SF_TRY(sf_test_for_chance(run, model, of.data, &test, chances));
    for (int k = 0; k < leading->count; k++) {
        /* The test charges for every word as if it had no penalty, so failing it says nothing. */
        const bool is_open = is_text(leading->columns[k].column) && chances[k] > SF_CHANCE_LEVEL;
        leading->columns[k].chance = is_open ? NAN : chances[k];
    }
    return STEADFIT_OK;
}
