/* Fits and re-estimates in turn, starting from the spread of the targets, which outliers cannot
 * inflate as they would the residuals of least squares. */
#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "fit/fit.h"
#include "solvers/solver.h"

enum { MOST_ROUNDS = 20 };

static const double SETTLED = 0.02;

/* When most rows are met exactly, the median would take the setting to 0. */
static const double SMALLEST_SHARE = 1e-3;

/* Tight, and the setting keeps three digits, so that storage and threads seldom show in it. */
static const double TOLERANCE = 1e-9;

typedef struct weighted {
    double value;
    double weight;
} weighted;

static void swap(weighted *a, weighted *b) {
    const weighted held = *a;
    *a = *b;
    *b = held;
}

/* The least value with `wanted` of the weight at or below it, by three-way quickselect. */
static double select_by_weight(const sf_matrix *x, int64_t count, weighted *items, double wanted) {
    for (uint64_t round = 0;; round++) {
        const sf_place place = sf_rows_place(x, count);
        const int64_t drawn = sf_random_below(0, round, place.total) - place.first;
        const double pivot = sf_rows_sum(x, drawn >= 0 && drawn < count ? items[drawn].value : 0);
        int64_t below = 0;
        int64_t above = count;
        double weight_below = 0;
        double weight_at = 0;
        for (int64_t i = 0; i < above;) {
            if (items[i].value < pivot) {
                weight_below += items[i].weight;
                swap(&items[i++], &items[below++]);
            } else if (items[i].value > pivot) {
                swap(&items[i], &items[--above]);
            } else {
                weight_at += items[i++].weight;
            }
        }
        double lower = (double)below;
        double higher = (double)(count - above);
        SF_ROWS_SUM_EACH(x, &weight_below, &weight_at, &lower, &higher);
        if (weight_below >= wanted && lower > 0) {
            count = below;
        } else if (weight_below + weight_at >= wanted || higher == 0) {
            return pivot;
        } else {
            wanted -= weight_below + weight_at;
            items += above;
            count -= above;
        }
    }
}

/* The median of |target - center - score|, or with `signed_values` of the difference itself. */
static double median_residual(const sf_problem *problem, double center, const double *scores,
                              bool signed_values, weighted *items) {
    const int64_t rows = sf_problem_rows(problem);
    for (int64_t i = 0; i < rows; i++) {
        const double residual =
            sf_problem_net_target(problem, i) - center - (scores != NULL ? scores[i] : 0);
        items[i] =
            (weighted){signed_values ? residual : fabs(residual), sf_problem_weight(problem, i)};
    }
    return select_by_weight(problem->design->x, rows, items, problem->total_weight / 2);
}

static double spread_of_targets(const sf_problem *problem, weighted *items) {
    const double center = median_residual(problem, 0, NULL, true, items);
    const double median = median_residual(problem, center, NULL, false, items);
    double mean = 0;
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        mean += sf_problem_share(problem, i) * fabs(sf_problem_net_target(problem, i) - center);
    }
    mean = sf_rows_sum(problem->design->x, mean);
    if (median > 0) {
        return median;
    }
    return mean > 0 ? mean : 1;
}

static double to_three_digits(double value) {
    const double exponent = 2 - floor(log10(value));
    const double power = pow(10, fabs(exponent));
    return exponent >= 0 ? round(value * power) / power : round(value / power) * power;
}

typedef struct learning {
    sf_problem *problem;
    sf_solution *solution;
    int64_t round;
} learning;

static void serialise_learning(sf_state *state, void *context) {
    learning *work = context;
    work->round = sf_serialise_count(state, work->round, MOST_ROUNDS);
    SF_SERIALISE(state, work->problem->loss.parameter);
    sf_solution_serialise(state, work->problem, work->solution);
}

steadfit_status sf_learn_loss_parameter(sf_problem *problem, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    weighted *items = SF_NEW(&memory, weighted, sf_problem_rows(problem));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    const double per_median = problem->loss.kind->setting->per_median_residual;
    const double spread = spread_of_targets(problem, items);
    problem->loss.parameter = to_three_digits(per_median * spread);
    learning work = {problem, solution, 0};
    sf_stage stage;
    SF_TRY(
        sf_stage_enter(&stage, problem->design->run->stages, "setting", serialise_learning, &work));
    for (; work.round < MOST_ROUNDS && !stage.finished; work.round++) {
        SF_TRY(sf_stage_offer(&stage));
        const sf_stopping stopping = sf_stopping_for(problem, TOLERANCE);
        SF_TRY(sf_solve(problem, &stopping, NULL, solution));
        const double median = median_residual(problem, 0, solution->scores, false, items);
        const double before = problem->loss.parameter;
        problem->loss.parameter =
            to_three_digits(per_median * sf_max(median, SMALLEST_SHARE * spread));
        if (fabs(problem->loss.parameter - before) <= SETTLED * before) {
            break;
        }
    }
    return sf_stage_finish(&stage);
}
