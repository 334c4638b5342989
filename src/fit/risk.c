/* Scores that come from different fits cannot simply be ranked together: a positive row lowers the
 * intercept as it leaves, so on noise it lands below every negative one, and the AUC reads 0. Each
 * score is therefore taken less the move of a constant that was held out with it.
 *
 * The scores are tallied in narrow bins, which needs no sort and adds up over processes. */
#include "fit/risk.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "dataset/dataset.h"
#include "model/predict.h"

/* ---- Rows ------------------------------------------------------------------------------ */

typedef struct held_rows {
    const sf_fit *fit;
    const sf_held_out *result;
    const double *guesses;
    double typical_guess;
} held_rows;

/* Without a call for each row, where there is one output. */
static inline double leaning_of(const sf_fit *fit, const double *scores, int64_t row) {
    return fit->problem.loss.outputs == 1 ? scores[row]
                                          : sf_positive_score(&fit->spec->task, scores + 2 * row);
}

static inline double held_out_score(const sf_fit *fit, const sf_held_out *result, int64_t row) {
    return leaning_of(fit, result->scores, row) + sf_problem_offset(&fit->problem, row);
}

static inline bool is_positive(const sf_fit *fit, int64_t row) {
    return sf_row_class(fit, row) == fit->spec->task.classes.positive;
}

/* 0 for a row without a held-out score. */
static inline double weight_of(const sf_fit *fit, const sf_held_out *result, int64_t row) {
    const double weight = fit->draw.weights != NULL ? fit->draw.weights[row] : 1;
    return isnan(result->losses[row]) ? 0 : weight;
}

/* A constant with a kink in its loss jumps, and tells nothing of how an intercept moves. */
static inline double common_move(const held_rows *held, int64_t row) {
    const sf_fit *fit = held->fit;
    const bool moves = fit->spec->intercept && !fit->problem.loss.kind->kinked;
    const double move = moves ? leaning_of(fit, held->guesses, row) - held->typical_guess : 0;
    return isfinite(move) ? move : 0;
}

/* ---- Bins ------------------------------------------------------------------------------ */

enum { FINE_BITS = 7, PER_OCTAVE = 1 << FINE_BITS, PILOT_ROWS = 127 };

/* A bin next to the center is `finest` wide. Further out, widths grow as floats' do: each is under
 * 1% of its distance. */
typedef struct bins {
    double center;
    double per_finest;
    int64_t reach; /* on either side */
} bins;

static const double FINEST_LIMITS[2] = {1e-6, 0.1};
static const double FARTHEST = 1e4;

static inline int64_t bins_within(const bins *grid, double distance) {
    const float place = (float)(sf_min(FARTHEST, distance) * grid->per_finest + (PER_OCTAVE + 0.5));
    uint32_t bits = 0;
    memcpy(&bits, &place, sizeof bits);
    return (int64_t)(bits >> (23 - FINE_BITS)) - (127 + FINE_BITS) * PER_OCTAVE;
}

static inline int64_t bin_of(const bins *grid, double score) {
    const int64_t away = sf_min_count(bins_within(grid, fabs(score - grid->center)), grid->reach);
    return grid->reach + (score < grid->center ? -away : away);
}

/* The median score of rows spread over the data. Check `memory` afterwards. */
static double pilot_median(const held_rows *held, sf_arena *memory) {
    const sf_matrix *x = held->fit->problem.design->x;
    double found[2 * PILOT_ROWS] = {0};
    for (int64_t k = 0; k < PILOT_ROWS; k++) {
        const int64_t row = sf_local_row(x, k * sf_global_rows(x) / PILOT_ROWS);
        if (row >= 0 && weight_of(held->fit, held->result, row) > 0) {
            found[k] = held_out_score(held->fit, held->result, row) - common_move(held, row);
            found[PILOT_ROWS + k] = 1;
        }
    }
    sf_rows_sum_array(x, (int64_t)2 * PILOT_ROWS, found);
    int64_t count = 0;
    for (int k = 0; k < PILOT_ROWS; k++) {
        found[count] = found[k];
        count += found[PILOT_ROWS + k] > 0 && isfinite(found[k]);
    }
    const sf_ranked *order = sf_rank(count, found, memory);
    return count > 0 && order != NULL ? order[count / 2].value : 0;
}

/* The bins' sums of scores become their means, and empty bins go. */
static void close_ranks(sf_tally *tally, int64_t *places) {
    int64_t kept = 0;
    for (int64_t bin = 0; bin < tally->steps; bin++) {
        const double weight = tally->weights[0][bin] + tally->weights[1][bin];
        places[bin] = weight > 0 ? kept : 0;
        if (weight > 0) {
            tally->scores[kept] = tally->scores[bin] / weight;
            for (int side = 0; side < 2; side++) {
                tally->totals[side] += tally->weights[side][kept] = tally->weights[side][bin];
                tally->squares[side][kept] = tally->squares[side][bin];
            }
            kept++;
        }
    }
    tally->steps = kept;
    for (int64_t i = 0; i < tally->sample.rows; i++) {
        tally->cells[i] = 2 * places[tally->cells[i] / 2] + tally->cells[i] % 2;
    }
}

/* Check `memory` afterwards. */
static sf_tally tally_in_bins(const held_rows *held, const bins *grid, sf_arena *memory) {
    const sf_fit *fit = held->fit;
    const steadfit_data *data = fit->data;
    const int64_t listed = data->groups != NULL ? data->x.rows : 0;
    sf_tally tally = sf_tally_create(2 * grid->reach + 1, memory);
    int64_t *places = SF_NEW(memory, int64_t, tally.steps);
    double *weights = SF_NEW(memory, double, listed);
    tally.cells = SF_NEW(memory, int64_t, listed);
    tally.sample = (sf_sample){.rows = listed, .weights = weights};
    sf_sample_group(&tally.sample, data->groups, data->group_count, memory);
    if (memory->failed) {
        return tally;
    }
    for (int64_t i = 0; i < data->x.rows; i++) {
        const double weight = weight_of(fit, held->result, i);
        if (weight > 0) {
            const double score = held_out_score(fit, held->result, i) - common_move(held, i);
            const int64_t bin = bin_of(grid, score);
            const int side = is_positive(fit, i);
            tally.scores[bin] += weight * score;
            tally.weights[side][bin] += weight;
            tally.squares[side][bin] += fit->draw.are_counts ? weight : weight * weight;
            if (listed > 0) {
                tally.cells[i] = 2 * bin + side;
                weights[i] = weight;
            }
        }
    }
    double *const arrays[] = {tally.scores, tally.weights[0], tally.weights[1], tally.squares[0],
                              tally.squares[1]};
    for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++) {
        sf_rows_sum_array(fit->problem.design->x, tally.steps, arrays[k]);
    }
    close_ranks(&tally, places);
    return tally;
}

/* ---- The figures ----------------------------------------------------------------------- */

/* Weighted sums over the rows. */
enum { TOTAL, POSITIVE, CALLED, FOUND, RISK, BRIER, MOVE, POSITIVE_MOVE, SUMS };

static void add_block(const held_rows *held, const sf_loss *logistic, sf_range rows, double *sums,
                      double *largest) {
    const sf_fit *fit = held->fit;
    const sf_kernels *kernels = logistic->kernels;
    const double cut = sf_score_cut(&fit->spec->task, fit->spec->threshold);
    double scores[SF_BLOCK_ROWS];
    double weights[SF_BLOCK_ROWS];
    double terms[SUMS][SF_BLOCK_ROWS];
    for (int64_t i = 0; i < rows.count; i++) {
        weights[i] = weight_of(fit, held->result, rows.first + i);
        scores[i] = weights[i] > 0 ? held_out_score(fit, held->result, rows.first + i) : 0;
        terms[POSITIVE][i] = is_positive(fit, rows.first + i);
        terms[MOVE][i] = common_move(held, rows.first + i);
    }
    logistic->kind->link->probabilities(logistic, rows.count, scores, terms[RISK]);
#pragma omp simd
    for (int64_t i = 0; i < rows.count; i++) {
        terms[TOTAL][i] = 1;
        terms[CALLED][i] = scores[i] > cut ? 1 : 0;
        terms[FOUND][i] = terms[CALLED][i] * terms[POSITIVE][i];
        terms[BRIER][i] = sf_brier_term(terms[RISK][i], terms[POSITIVE][i]);
        terms[POSITIVE_MOVE][i] = terms[MOVE][i] * terms[POSITIVE][i];
    }
    for (int k = 0; k < SUMS; k++) {
        sums[k] += kernels->dot(rows.count, weights, terms[k]);
    }
    *largest = sf_max(*largest, kernels->largest_size(rows.count, scores));
}

/* An estimator that takes one Newton step misses the constant's move by about half its square, and
 * always against the row. Scores that are closer than a few times that count as tied. */
static bins bins_for(const held_rows *held, const double *sums, double largest, sf_arena *memory) {
    const double apart = sums[POSITIVE_MOVE] / sums[POSITIVE] -
                         (sums[MOVE] - sums[POSITIVE_MOVE]) / (sums[TOTAL] - sums[POSITIVE]);
    const double finest = sf_min(FINEST_LIMITS[1], sf_max(FINEST_LIMITS[0], 3 * apart * apart));
    bins grid = {.center = pilot_median(held, memory), .per_finest = 1 / finest};
    grid.reach = bins_within(&grid, largest + fabs(grid.center) + 1);
    return grid;
}

steadfit_status sf_measure_risk(const sf_fit *fit, const sf_held_out *result, const double *guesses,
                                double dependence, sf_risk_figures *figures) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = fit->problem.design->x;
    const sf_kernels *kernels = sf_fit_run(fit)->kernels;
    const sf_loss logistic = {.kind = sf_loss_find("logistic"), .outputs = 1, .kernels = kernels};
    const bool has_probabilities = fit->problem.loss.kind->link->probabilities != NULL;
    held_rows held = {fit, result, guesses, 0};
    double sums[SUMS] = {0};
    double largest = 0;
    for (int64_t done = 0; done < x->rows; done += SF_BLOCK_ROWS) {
        add_block(&held, &logistic, sf_block_at(sf_all_rows(x), done, SF_BLOCK_ROWS), sums,
                  &largest);
    }
    sf_rows_sum_array(x, SUMS, sums);
    held.typical_guess = sums[MOVE] / sums[TOTAL];
    const bins grid = bins_for(&held, sums, sf_rows_max(x, largest), &memory);
    sf_tally tally = tally_in_bins(&held, &grid, &memory);
    tally.sample.dependence = dependence;
    *figures = (sf_risk_figures){
        .ranking = sf_discriminate(has_probabilities ? kernels : NULL, &tally, &memory),
        .positive_share = sums[POSITIVE] / sums[TOTAL],
        .mean_probability = has_probabilities ? sums[RISK] / sums[TOTAL] : NAN,
        .brier = has_probabilities ? sums[BRIER] / sums[TOTAL] : NAN,
        .answers = {sums[FOUND], sums[POSITIVE] - sums[FOUND], sums[CALLED] - sums[FOUND]}};
    return memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}

/* ---- The threshold --------------------------------------------------------------------- */

/* A threshold must lie between 0 and 1, even where every row gets the same answer. */
static const double LARGEST_CUT = 30;

steadfit_status sf_settle_threshold(sf_fit *fit, const sf_held_out *result) {
    if (fit->spec->threshold_rule.kind == SF_THRESHOLD_GIVEN) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = fit->problem.design->x;
    double *columns[3] = {SF_NEW(&memory, double, x->rows), SF_NEW(&memory, double, x->rows),
                          SF_NEW(&memory, double, x->rows)};
    for (int64_t i = 0; i < x->rows && !memory.failed; i++) {
        columns[0][i] = weight_of(fit, result, i);
        columns[1][i] = columns[0][i] > 0 ? held_out_score(fit, result, i) : 0;
        columns[2][i] = is_positive(fit, i);
    }
    for (int k = 0; k < 3 && !memory.failed; k++) {
        columns[k] = sf_gather_by_row(x, columns[k], 1, &memory);
    }
    const sf_sample sample = {.rows = sf_global_rows(x), .weights = columns[0]};
    const sf_tally tally =
        memory.failed ? (sf_tally){0} : sf_tally_of(&sample, columns[1], columns[2], &memory);
    sf_spec *settled = SF_NEW(fit->memory, sf_spec, 1);
    if (memory.failed || settled == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    if (!(tally.totals[0] > 0 && tally.totals[1] > 0)) {
        return SF_FAIL(sf_fit_error(fit), STEADFIT_BAD_DATA,
                       "%s: too few rows of each class can be held out to choose a threshold; give "
                       "--threshold a number",
                       fit->data->name);
    }
    const double cut = sf_best_cut(&tally, fit->spec->threshold_rule.cost_of_miss);
    *settled = *fit->spec;
    settled->threshold = sf_logistic_function(sf_clamp(cut, -LARGEST_CUT, LARGEST_CUT));
    fit->spec = settled;
    return STEADFIT_OK;
}
