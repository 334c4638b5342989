/* Any easy table has two columns that predict well. So only their plain sum or difference counts,
 * and only if the target is defined by it, without noise. */
#include "fit/leak_pairs.h"

#include <math.h>

#include "base/scalar.h"
#include "fit/validation.h"

enum { LEADING_COLUMNS = 3, FEWEST_BESIDE_A_CUT = 60, ROW_PAIRS = 8 };

/* Up to a constant and rounding, in nine rows of ten, since some cells may have been missing. */
static bool is_the_target(const sf_leak_search *work, const double *values) {
    const double *targets = work->sample.targets;
    int64_t moving = 0;
    int64_t agreeing = 0;
    for (int64_t i = 0, other = work->rows / 2; other < work->rows; i++, other++) {
        const double step = targets[i] - targets[other];
        moving += step != 0;
        agreeing += fabs(values[i] - values[other] - step) < 0.02 * fabs(step);
    }
    return 2 * moving >= SF_LEAK_FEWEST_ROWS && 10 * agreeing >= 9 * moving;
}

/* Classes that merely lie far apart thin out towards the cut. Those that it made crowd against it.
 */
static bool is_cut_into_classes(const sf_leak_search *work, const double *values,
                                sf_arena *memory) {
    const sf_ranked *order = sf_rank(work->rows, values, memory);
    int64_t cut = 0;
    int64_t changes = 0;
    for (int64_t k = 1; k < work->rows && order != NULL; k++) {
        if (work->classes[order[k].position] != work->classes[order[k - 1].position]) {
            cut = k;
            changes++;
        }
    }
    const int64_t few = sf_min_count(cut, work->rows - cut);
    if (changes != 1 || few < FEWEST_BESIDE_A_CUT || order[cut].value == order[cut - 1].value) {
        return false;
    }
    const sf_ranked *edge = order + (few == cut ? cut - 1 : cut);
    const int64_t quarter = few == cut ? -(few / 4) : few / 4;
    return fabs(edge[quarter].value - edge->value) <=
           0.4 * fabs(edge[3 * quarter].value - edge->value);
}

/* A model that has such a pair is nearly perfect, which spares most fits the search. */
static bool is_nearly_perfect(const sf_fit *fit) {
    const sf_held_out_figures *known = fit->held_out;
    return known != NULL && fit->problem.loss.outputs == 1 && fit->basis == NULL &&
           (fit->spec->task.classes.count > 0 ? known->error.value < 0.3 * known->constant_error
                                              : known->loss.value < 0.1 * known->constant_loss);
}

/* The model's weights tell which columns to try, and their signs. */
bool sf_try_leaking_pairs(const sf_leak_search *work, const sf_fit *fit, const int64_t *columns) {
    if (!is_nearly_perfect(fit)) {
        return true;
    }
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &work->sample.x;
    const double *weights = fit->solution.coefficients;
    double *effects = SF_NEW(&memory, double, x->columns);
    double *values = SF_NEW(&memory, double, work->rows);
    double *steps = SF_NEW(&memory, double, x->columns);
    for (int pair = 0; pair < ROW_PAIRS && !memory.failed; pair++) {
        sf_fit_run(fit)->kernels->row_add(x, sf_pick_leak_row(work, pair, true), 1, steps);
        sf_fit_run(fit)->kernels->row_add(x, sf_pick_leak_row(work, pair, false), -1, steps);
        for (int64_t j = 0; j < x->columns; j++) {
            effects[j] += fabs(steps[j] * weights[j] * sf_design_scale(fit->problem.design, j));
            steps[j] = 0;
        }
    }
    sf_ranked top[LEADING_COLUMNS];
    const int count = memory.failed ? 0 : sf_largest(x->columns, effects, 0, LEADING_COLUMNS, top);
    for (int k = 0; k < count * (count - 1) / 2 && work->found->count == 0; k++) {
        int64_t a = top[k / 2].position;
        int64_t b = top[k == 0 ? 1 : 2].position;
        if (weights[a] < 0) {
            a = b;
            b = top[k / 2].position;
        }
        for (int64_t i = 0; i < work->rows; i++) {
            values[i] = copysign(1, weights[a]) * sf_matrix_at(x, i, a) +
                        copysign(1, weights[b]) * sf_matrix_at(x, i, b);
        }
        if (work->ranks != NULL ? is_the_target(work, values)
                                : is_cut_into_classes(work, values, &memory)) {
            sf_note_leak(work, (sf_leak){.column = columns != NULL ? columns[a] : a});
            sf_note_leak(work, (sf_leak){.column = columns != NULL ? columns[b] : b});
            work->found->joined_by = weights[a] * weights[b] < 0 ? '-' : '+';
        }
    }
    return !memory.failed;
}
