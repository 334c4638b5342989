/* A few sweeps of backfitting on a sample, from the fit's own scores. A curve is a broken line, and
 * a pair a grid of constants. A term enters only if a score test finds it, and is then charged for
 * the noise that it fits. Both go by each row's own residual, so the noise may be uneven. */
#include "fit/bends.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "dataset/schema.h"
#include "fit/row_sample.h"
#include "fit/validation.h"

enum { FEWEST_ROWS = 100, SMALLEST_SAMPLE = 600, LARGEST_SAMPLE = 5000, SAMPLE_IS_ONE_IN = 5 };
enum { MOST_COLUMNS = 100, MOST_OUTPUTS = 10, MOST_LEVELS = 32, KNOTS = 16 };
enum { PAIRED_COLUMNS = 12, MOST_PAIRS = 5, SHORT_SIDE = 6, USUAL_CELLS = 64, MOST_NODES = 128 };

/* Normal deviates. Pairs are many more. */
static const double SIGNIFICANT_CURVE = 2.7;
static const double SIGNIFICANT_PAIR = 3.3;

/* Penalties on a node's value and on its step to the next, in rows of mean curvature. */
static const double SHRINKAGE = 0.3;
static const double SMOOTHING = 1;

/* A cut is much from here. A fit that is all but perfect has a tiny loss to cut, so the gain must
 * also be a share of what a constant guess loses. */
static const double MUCH = 0.1;
static const double LEAST_GAIN_FOR_CLASSES = 0.03;
static const double LEAST_GAIN_FOR_AMOUNTS = 0.002;

/* A function of one column or two: its values at some nodes, and where each row lies among them. */
typedef struct term {
    int64_t columns[2];
    bool is_pair, is_ordered;
    int nodes;
    uint8_t *places;
    double *fractions; /* of the way to the next node; NULL if rows lie on theirs */
    double strength;   /* its largest linear coefficient */
    bool has_entered;
    double gain, noise;
} term;

typedef struct search {
    const sf_loss *loss;
    sf_row_sample sample;
    int64_t rows;
    double rows_per_unit;
    double *scores, *values, *slopes, *curvatures; /* the last two are weighted */
    double total_loss, mean_curvature;
    term terms[MOST_COLUMNS + MOST_PAIRS];
    int count;
    sf_arena *memory;
} search;

static void evaluate(search *work) {
    const int32_t outputs = work->loss->outputs;
    const sf_output_structure structure = work->loss->kind->structure;
    const double *weights = work->sample.weights;
    work->loss->kind->evaluate(work->loss, work->rows, work->scores, work->sample.targets,
                               work->values, work->slopes, work->curvatures);
    for (int32_t k = 0; k < outputs; k++) {
        for (int64_t i = 0, at = k; i < work->rows; i++, at += outputs) {
            work->slopes[at] *= weights[i];
            work->curvatures[at] =
                weights[i] * sf_hessian_diagonal(structure, work->curvatures[at]);
        }
    }
    work->total_loss = work->loss->kernels->dot(work->rows, weights, work->values);
}

/* ---- One term -------------------------------------------------------------------------- */

/* A node's line of the tridiagonal Newton system, and of the gradient's variance. */
typedef struct node {
    double slope, curvature, variance;
    double curvature_to_next, variance_to_next;
} node;

static void sum_nodes(const search *work, const term *own, int32_t output, node *nodes) {
    memset(nodes, 0, (size_t)(own->nodes + 1) * sizeof *nodes);
    for (int64_t i = 0, at = output; i < work->rows; i++, at += work->loss->outputs) {
        const double g = work->slopes[at];
        const double h = work->curvatures[at];
        node *near = &nodes[own->places[i]];
        if (own->fractions == NULL) {
            near->slope += g;
            near->curvature += h;
            near->variance += g * g;
            continue;
        }
        const double b = own->fractions[i];
        const double a = 1 - b;
        near[0].slope += a * g;
        near[0].curvature += a * a * h;
        near[0].variance += a * g * a * g;
        near[0].curvature_to_next += a * b * h;
        near[0].variance_to_next += a * g * b * g;
        near[1].slope += b * g;
        near[1].curvature += b * b * h;
        near[1].variance += b * g * b * g;
    }
}

/* Twice the gain that a Newton step promises, and what chance alone would promise. */
typedef struct promise {
    double gain, noise, noise_squares;
} promise;

/* Solves by L D L'. The noise is tr(H^-1 V), which needs only three diagonals of the inverse. */
static void solve_nodes(const search *work, const term *own, node *nodes, double *steps,
                        promise *sum) {
    const double tie = own->fractions != NULL ? SMOOTHING * work->mean_curvature : 0;
    double inverses[MOST_NODES];
    double multipliers[MOST_NODES];
    for (int k = 0; k < own->nodes; k++) {
        const double ties = tie * ((k > 0) + (k + 1 < own->nodes));
        const double to_next = nodes[k].curvature_to_next - tie;
        inverses[k] = 1 / (nodes[k].curvature + ties + SHRINKAGE * work->mean_curvature);
        multipliers[k] = to_next * inverses[k];
        nodes[k + 1].curvature -= multipliers[k] * to_next;
        nodes[k + 1].slope -= multipliers[k] * nodes[k].slope;
        sum->gain += nodes[k].slope * nodes[k].slope * inverses[k];
    }
    steps[own->nodes] = 0;
    double diagonal = 0;
    for (int k = own->nodes - 1; k >= 0; k--) {
        steps[k] = -nodes[k].slope * inverses[k] - multipliers[k] * steps[k + 1];
        const double to_next = -multipliers[k] * diagonal;
        diagonal = inverses[k] - multipliers[k] * to_next;
        const double noise = work->rows_per_unit * (diagonal * nodes[k].variance +
                                                    2 * to_next * nodes[k].variance_to_next);
        sum->noise += noise;
        sum->noise_squares += noise * noise;
    }
}

typedef double term_steps[MOST_OUTPUTS][MOST_NODES + 1];

static promise propose(const search *work, const term *own, term_steps steps) {
    promise sum = {0};
    for (int32_t output = 0; output < work->loss->outputs; output++) {
        node nodes[MOST_NODES + 1];
        sum_nodes(work, own, output, nodes);
        solve_nodes(work, own, nodes, steps[output], &sum);
    }
    return sum;
}

/* By chance the gain is a scaled chi-squared, with Satterthwaite's degrees of freedom. The deviate
 * is Wilson and Hilferty's. */
static bool is_significant(const term *own, promise sum) {
    const double variance = 2 * sum.noise_squares / (9 * sum.noise * sum.noise);
    const double deviate = (cbrt(sum.gain / sum.noise) - 1 + variance) / sqrt(variance);
    return deviate > (own->is_pair ? SIGNIFICANT_PAIR : SIGNIFICANT_CURVE);
}

static void move(search *work, const term *own, term_steps steps, double length) {
    const int32_t outputs = work->loss->outputs;
    for (int32_t output = 0; output < outputs; output++) {
        for (int64_t i = 0; i < work->rows; i++) {
            const double *near = &steps[output][own->places[i]];
            const double fraction = own->fractions != NULL ? own->fractions[i] : 0;
            work->scores[i * outputs + output] +=
                length * (near[0] + fraction * (near[1] - near[0]));
        }
    }
    evaluate(work);
}

/* Returns whether any term has entered. */
static bool sweep(search *work, int first) {
    bool any = false;
    for (term *own = work->terms + first; own < work->terms + work->count; own++) {
        term_steps steps;
        const promise sum = propose(work, own, steps);
        own->has_entered |= is_significant(own, sum);
        if (!own->has_entered) {
            continue;
        }
        const double before = work->total_loss;
        move(work, own, steps, 1);
        for (int halvings = 1; halvings <= 8 && !(work->total_loss <= before); halvings++) {
            move(work, own, steps, -ldexp(1, -halvings));
        }
        own->gain += before - work->total_loss;
        own->noise = sum.noise;
        any = true;
    }
    return any;
}

/* ---- Columns --------------------------------------------------------------------------- */

/* Quantiles of a few of the values, with one more knot in each tail, out to the ends of them all.
 */
static int find_knots(int64_t count, const double *values, double *knots, sf_arena *memory) {
    enum { FEW = 80, QUANTILES = KNOTS - 2 };
    double few[FEW];
    for (int k = 0; k < FEW; k++) {
        few[k] = values[k * count / FEW];
    }
    const sf_ranked *order = sf_rank(FEW, few, memory);
    double least = values[0];
    double most = values[0];
    for (int64_t i = 1; i < count; i++) {
        least = sf_min(least, values[i]);
        most = sf_max(most, values[i]);
    }
    int found = 1;
    knots[0] = least;
    for (int k = 0; k <= QUANTILES && order != NULL; k++) {
        const int rank = (int)sf_clamp(k * FEW / (QUANTILES - 1.0), 1, FEW - 2);
        const double knot = k < QUANTILES ? order[rank].value : most;
        if (knot > knots[found - 1]) {
            knots[found++] = knot;
        }
    }
    return found;
}

static void place_numbers(const search *work, int64_t feature, term *own) {
    double *values = SF_NEW(work->memory, double, work->rows);
    if (values == NULL) {
        return;
    }
    sf_read_column(&work->sample.x, feature, values);
    double knots[KNOTS + 1];
    own->nodes = find_knots(work->rows, values, knots, work->memory);
    double slopes[KNOTS];
    for (int k = 0; k < KNOTS; k++) {
        slopes[k] = k + 1 < own->nodes ? 1 / (knots[k + 1] - knots[k]) : 0;
        knots[k] = k < own->nodes ? knots[k] : INFINITY;
    }
    for (int64_t i = 0; i < work->rows; i++) {
        int k = 0;
        for (int half = KNOTS / 2; half > 0; half /= 2) {
            k += half * (values[i] >= knots[k + half]);
        }
        own->places[i] = (uint8_t)k;
        values[i] = (values[i] - knots[k]) * slopes[k];
    }
    own->fractions = own->nodes > 2 ? values : NULL;
}

static void add_column(search *work, const sf_fit *fit, int64_t column, sf_range features,
                       bool is_number) {
    term own = {.columns = {column},
                .is_ordered = is_number,
                .nodes = (int)features.count + 1,
                .places = SF_NEW(work->memory, uint8_t, work->rows)};
    if (work->memory->failed || features.count > MOST_LEVELS) {
        return;
    }
    if (is_number) {
        place_numbers(work, features.first, &own);
    }
    for (int64_t i = 0; i < work->rows && !is_number; i++) {
        own.places[i] = (uint8_t)sf_level_of_row(&work->sample.x, i, features);
    }
    const int32_t outputs = work->loss->outputs;
    const double *coefficients = fit->solution.coefficients + features.first * outputs;
    for (int64_t k = 0; k < features.count * outputs; k++) {
        own.strength = sf_max(own.strength, fabs(coefficients[k]));
    }
    work->terms[work->count] = own;
    work->count += own.nodes > 1;
}

/* A curve in the time would say nothing of later rows. */
static void add_columns(search *work, const sf_fit *fit, const sf_drift *drift) {
    const sf_schema *schema = fit->data->origin == SF_FROM_TABLE ? fit->data->schema : NULL;
    for (int64_t j = 0, first = 0; first < work->sample.x.columns; j++) {
        const sf_column *column = schema != NULL ? &schema->columns[j] : NULL;
        const int64_t count = column != NULL ? sf_column_features(column) : 1;
        const bool is_number = column == NULL || sf_column_is_numeric(column);
        const bool is_time = drift->found && drift->feature == first;
        if (count > 0 && (is_number || column->kind == SF_COLUMN_CATEGORY) && !is_time) {
            add_column(work, fit, j, (sf_range){first, is_number ? 1 : count}, is_number);
        }
        first += count;
    }
}

/* ---- Pairs ----------------------------------------------------------------------------- */

/* Neighbouring knots share a cell, and levels never do. False if that makes too many. */
static bool cross(const search *work, const term *a, const term *b, uint8_t *places, term *pair) {
    if (a->is_ordered != b->is_ordered ? a->is_ordered : a->nodes > b->nodes) {
        const term *held = a;
        a = b;
        b = held;
    }
    const int down = a->is_ordered ? (int)sf_min_count(a->nodes, SHORT_SIDE) : a->nodes;
    const int across =
        b->is_ordered ? (int)sf_clamp(1.0 * USUAL_CELLS / down, 2, b->nodes) : b->nodes;
    if (down * across > MOST_NODES || a->places == NULL || b->places == NULL) {
        return false;
    }
    uint8_t of_a[MOST_LEVELS + 1] = {0};
    uint8_t of_b[MOST_LEVELS + 1] = {0};
    for (int k = 0; k < a->nodes || k < b->nodes; k++) {
        of_a[k] = (uint8_t)(k * down / a->nodes * across);
        of_b[k] = (uint8_t)(k * across / b->nodes);
    }
    const uint8_t *in_a = a->places;
    const uint8_t *in_b = b->places;
    for (int64_t i = 0, rows = work->rows; i < rows; i++) {
        places[i] = (uint8_t)(of_a[in_a[i]] + of_b[in_b[i]]);
    }
    *pair = (term){{a->columns[0], b->columns[0]}, true, .nodes = down * across, .places = places};
    return true;
}

/* The most promising, among the columns that bend or are strongest. */
static void add_pairs(search *work) {
    double merits[MOST_COLUMNS];
    for (int k = 0; k < work->count; k++) {
        merits[k] = work->terms[k].has_entered ? INFINITY : work->terms[k].strength;
    }
    sf_ranked leading[PAIRED_COLUMNS];
    const int count = sf_largest(work->count, merits, -1, PAIRED_COLUMNS, leading);
    uint8_t *places = SF_NEW(work->memory, uint8_t, (MOST_PAIRS * work->rows));
    double gains[PAIRED_COLUMNS * PAIRED_COLUMNS] = {0};
    for (int a = 0; a < count && places != NULL; a++) {
        for (int b = 0; b < a; b++) {
            term pair;
            term_steps steps;
            if (cross(work, &work->terms[leading[a].position], &work->terms[leading[b].position],
                      places, &pair)) {
                const promise sum = propose(work, &pair, steps);
                gains[a * count + b] = is_significant(&pair, sum) ? sum.gain - sum.noise : 0;
            }
        }
    }
    sf_ranked best[MOST_PAIRS];
    const int found = sf_largest((int64_t)count * count, gains, 0, MOST_PAIRS, best);
    for (int k = 0; k < found; k++) {
        const term *a = &work->terms[leading[best[k].position / count].position];
        const term *b = &work->terms[leading[best[k].position % count].position];
        work->count += cross(work, a, b, places + k * work->rows, &work->terms[work->count]);
    }
}

/* ---- The estimate ---------------------------------------------------------------------- */

/* A curve may gain only by undoing a slope that stood in for another term. So it counts for no more
 * than it promises from the linear scores, to which `work` goes back. */
static void name_terms(search *work, sf_bends *bends) {
    work->scores = work->sample.scores;
    evaluate(work);
    double gains[2][MOST_COLUMNS + MOST_PAIRS] = {0};
    double most = 0;
    for (int k = 0; k < work->count; k++) {
        const term *own = &work->terms[k];
        term_steps steps;
        if (own->has_entered && own->fractions != NULL) {
            const promise sum = propose(work, own, steps);
            gains[0][k] = is_significant(own, sum) ? sf_min(own->gain, sum.gain / 2) : 0;
        }
        gains[1][k] = own->is_pair ? own->gain : 0;
        most = sf_max(most, gains[own->is_pair][k]);
    }
    sf_ranked leading[SF_BENDS_NAMED];
    bends->curve_count = sf_largest(work->count, gains[0], most / 10, SF_BENDS_NAMED, leading);
    for (int k = 0; k < bends->curve_count; k++) {
        bends->curves[k] = work->terms[leading[k].position].columns[0];
    }
    bends->has_pair = sf_largest(work->count, gains[1], most / 10, 1, leading) > 0;
    if (bends->has_pair) {
        memcpy(bends->pair, work->terms[leading[0].position].columns, sizeof bends->pair);
    }
}

/* Fitted noise lowers the sample's loss by half the terms' `noise`, and raises that of new rows by
 * as much again, or by less where the real fit has more rows. */
static void sum_up(search *work, const sf_fit *fit, double linear_loss, sf_bends *bends) {
    const double sampled = (double)work->rows / (double)sf_problem_global_rows(&fit->problem);
    double loss = work->total_loss;
    for (int k = 0; k < work->count; k++) {
        loss += work->terms[k].noise * (1 + sampled) / 2;
    }
    const double left = sf_min(1, loss / linear_loss);
    const double gain = (1 - left) * sf_fit_loss(fit) / fit->held_out->constant_loss;
    const bool has_classes = fit->spec->task.classes.count > 0;
    bends->is_estimated = true;
    if (gain >= (has_classes ? LEAST_GAIN_FOR_CLASSES : LEAST_GAIN_FOR_AMOUNTS)) {
        bends->cut = 1 - (work->loss->kind->quadratic ? sqrt(left) : left);
    }
    if (bends->cut >= MUCH) {
        name_terms(work, bends);
    }
}

/* With --time, the figure is for later rows, of which a sample of all rows says nothing. */
static bool is_plain(const sf_fit *fit) {
    const steadfit_data *data = fit->data;
    const sf_problem *problem = &fit->problem;
    int64_t columns = data->origin == SF_FROM_TABLE ? 0 : data->x.columns;
    for (int64_t j = 0; data->origin == SF_FROM_TABLE && j < data->schema->column_count; j++) {
        columns += sf_column_features(&data->schema->columns[j]) > 0;
    }
    return fit->spec->tunes == SF_TUNE_LAMBDA && fit->held_out != NULL && !fit->spec->one_se &&
           fit->beaten_terms_loss == 0 && fit->spec->time.values == NULL && sf_fit_is_exact(fit) &&
           fit->spec->intercept && sf_penalty_is_smooth(problem) && !problem->loss.kind->kinked &&
           problem->loss.outputs <= MOST_OUTPUTS && columns <= MOST_COLUMNS;
}

steadfit_status sf_find_bends(const sf_fit *fit, const sf_drift *drift, sf_bends *bends) {
    SF_SCOPED_ARENA(memory);
    *bends = (sf_bends){0};
    if (!is_plain(fit)) {
        return STEADFIT_OK;
    }
    const double all = (double)sf_problem_global_rows(&fit->problem);
    /* A fit that iterates takes longer, and so affords more. */
    const int smallest = SMALLEST_SAMPLE * (fit->problem.loss.kind->quadratic ? 1 : 3);
    const double wanted = sf_clamp(all / SAMPLE_IS_ONE_IN, smallest, LARGEST_SAMPLE);
    search work = {.loss = &fit->problem.loss,
                   .sample = sf_take_row_sample(fit, (int64_t)wanted, true, &memory),
                   .memory = &memory};
    work.rows = work.sample.x.rows;
    const int64_t size = work.rows * work.loss->outputs;
    work.scores = SF_NEW(&memory, double, size);
    work.values = SF_NEW(&memory, double, work.rows);
    work.slopes = SF_NEW(&memory, double, size);
    work.curvatures = SF_NEW(&memory, double, size);
    if (memory.failed || work.rows < FEWEST_ROWS) {
        return memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
    }
    /* At worst a group's rows share one residual. */
    const double group_rows = fit->data->groups != NULL ? all / fit->data->group_count : 1;
    work.rows_per_unit = 1 + (group_rows - 1) * (double)work.rows / all;
    memcpy(work.scores, work.sample.scores, (size_t)size * sizeof *work.scores);
    evaluate(&work);
    work.mean_curvature = work.loss->kernels->sum(size, work.curvatures) / (double)size;
    const double linear_loss = work.total_loss;

    add_columns(&work, fit, drift);
    const int singles = work.count;
    const bool bends_alone = sweep(&work, 0);
    if (bends_alone) {
        (void)sweep(&work, 0);
    }
    add_pairs(&work);
    if (sweep(&work, singles) || bends_alone) {
        (void)sweep(&work, 0);
    }
    sum_up(&work, fit, linear_loss, bends);
    return memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}
