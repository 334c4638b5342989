#include "solvers/proximal/subproblem.h"

#include <float.h>
#include <string.h>

#include "base/error.h"
#include "linalg/cholesky.h"

/* Each coefficient's terms are combined first: near the minimum they all but cancel. */
double sf_subproblem_change(const sf_subproblem *model) {
    const sf_elastic_net *penalty = &model->penalty;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < penalty->count; j++) {
        const double from = model->start[j];
        const double to = model->values[j];
        const double growth = fabs(to) - fabs(from);
        sum += model->gradient[j] * (to - from) +
               penalty->factors[j] * growth *
                   (penalty->l1 + penalty->l2 / 2 * (fabs(to) + fabs(from)));
    }
    return sum + model->energy(model) / 2;
}

/* Cyclic coordinate descent with Anderson extrapolation (Bertrand and Massias 2021). Where that
 * crawls, a factor of the Hessian on the support finishes the job. */

enum { DEPTH = 5, MOST_SWEEPS = 1000, SWEEPS_BETWEEN_ZEROS = 8, SWEEPS_TO_JUDGE = 3 };

/* A factor is tried only after sweeps have cost this share of it. */
static const double PATIENCE = 0.1;

/* Values on a bound count as zeros. */
typedef enum visit { NON_ZEROS = 1, ZEROS = 2, ALL = 3 } visit;

typedef struct sweep_result {
    double kkt_residual; /* the worst, each measured before its own update */
    int64_t support;
} sweep_result;

/* The last sweeps' outcomes, in a ring. An outcome is the values, then the state. */
typedef struct history {
    int held;
    int next;
    double *outcomes[DEPTH];
    double *moves[DEPTH]; /* scaled by the root of the diagonal */
    double products[DEPTH][DEPTH];
} history;

static double best_value(const sf_subproblem *model, int64_t j) {
    const double pull =
        model->diagonal[j] * model->values[j] - model->gradient[j] - model->product_entry(model, j);
    return sf_elastic_net_prox(&model->penalty, j, pull, model->diagonal[j], model->values[j]);
}

/* Records each value's scaled move in `moves`. */
static sweep_result sweep(sf_subproblem *model, visit which, double *moves) {
    const sf_elastic_net *penalty = &model->penalty;
    sweep_result result = {0, 0};
    for (int64_t j = 0; j < penalty->count; j++) {
        const double old = model->values[j];
        moves[j] = 0;
        if (which & (sf_elastic_net_rests(penalty, j, old) ? ZEROS : NON_ZEROS)) {
            const double value = best_value(model, j);
            const double change = value - old;
            model->spent += model->visit_cost;
            if (fabs(change) > 4 * DBL_EPSILON * fabs(old) ||
                (change != 0 && sf_elastic_net_binds(penalty, j, value))) {
                const double curvature = model->diagonal[j] + penalty->factors[j] * penalty->l2;
                model->values[j] = value;
                model->move(model, j, change);
                model->spent += model->move_cost;
                moves[j] = change * sqrt(curvature);
                result.kkt_residual =
                    sf_max(result.kkt_residual,
                           sf_elastic_net_relative(penalty, j, fabs(change) * curvature));
            }
        }
        result.support += !sf_elastic_net_rests(penalty, j, model->values[j]);
    }
    return result;
}

static void restore(const sf_subproblem *model, const double *outcome) {
    memcpy(model->values, outcome, (size_t)model->penalty.count * sizeof(double));
    memcpy(model->state, outcome + model->penalty.count,
           (size_t)model->state_size * sizeof(double));
}

/* Returns the slot that the sweep went into. */
static int remember(const sf_subproblem *model, history *past) {
    const int64_t count = model->penalty.count;
    const int slot = past->next;
    memcpy(past->outcomes[slot], model->values, (size_t)count * sizeof(double));
    memcpy(past->outcomes[slot] + count, model->state, (size_t)model->state_size * sizeof(double));
    past->next = (slot + 1) % DEPTH;
    past->held += past->held < DEPTH;
    for (int other = 0; other < past->held; other++) {
        past->products[slot][other] = past->products[other][slot] =
            model->run->kernels->dot(count, past->moves[slot], past->moves[other]);
    }
    return slot;
}

/* The shares, which sum to 1, whose mix of the moves is shortest. False if there are none. */
static bool mixing_shares(const sf_run *run, const history *past, double shares[DEPTH]) {
    const int held = past->held;
    double system[DEPTH * DEPTH];
    for (int a = 0; a < held; a++) {
        for (int b = 0; b <= a; b++) {
            system[a * held + b] = past->products[a][b] * (a == b ? 1 + 1e-10 : 1);
        }
        shares[a] = 1;
    }
    bool positive = false;
    if (sf_cholesky(run, held, system, &positive) != STEADFIT_OK || !positive) {
        return false;
    }
    sf_cholesky_solve(held, system, shares, 1);
    double sum = 0;
    for (int a = 0; a < held; a++) {
        sum += shares[a];
    }
    for (int a = 0; a < held; a++) {
        shares[a] /= sum;
    }
    return sum > 0;
}

/* By differences, so that large shares of opposite signs lose no digits. */
static void mix_in(int64_t count, double share, const double *other, const double *latest,
                   double *mix) {
    for (int64_t i = 0; i < count; i++) {
        mix[i] += share * (other[i] - latest[i]);
    }
}

/* Brings a mix back within the bounds. */
static void confine(sf_subproblem *model) {
    for (int64_t j = 0; j < model->penalty.count && model->penalty.limits != NULL; j++) {
        const double value = sf_elastic_net_confine(&model->penalty, j, model->values[j]);
        if (value != model->values[j]) {
            model->move(model, j, value - model->values[j]);
            model->values[j] = value;
            model->spent += model->move_cost;
        }
    }
}

static void extrapolate(sf_subproblem *model, history *past) {
    const int64_t count = model->penalty.count;
    const int slot = remember(model, past);
    double shares[DEPTH];
    if (past->held < 2 || !mixing_shares(model->run, past, shares)) {
        return;
    }
    const double *latest = past->outcomes[slot];
    const double plain = sf_subproblem_change(model);
    for (int other = 0; other < past->held; other++) {
        if (other != slot) {
            const double *outcome = past->outcomes[other];
            mix_in(count, shares[other], outcome, latest, model->values);
            mix_in(model->state_size, shares[other], outcome + count, latest + count, model->state);
        }
    }
    confine(model);
    if (!(sf_subproblem_change(model) < plain)) {
        restore(model, latest);
    }
    model->spent += 2000 + 6 * (double)(count + model->whole_state_size);
}

/* The sweeps since the start, or since the last factor. */
typedef struct stretch {
    int sweeps;
    double spent_before;
    double kkt_residuals[SWEEPS_TO_JUDGE];
} stretch;

/* Whether, at their present rate, sweeps would cost more than a factor. */
static bool factor_repays(const sf_subproblem *model, stretch *recent, sweep_result last,
                          double accuracy) {
    double *earlier = &recent->kkt_residuals[recent->sweeps % SWEEPS_TO_JUDGE];
    const double gain = log(*earlier / last.kkt_residual) / SWEEPS_TO_JUDGE;
    *earlier = last.kkt_residual;
    if (++recent->sweeps <= SWEEPS_TO_JUDGE) {
        return false;
    }
    const double spent = model->spent - recent->spent_before;
    const double cost = sf_active_set_cost(model, last.support);
    const double to_come = spent / recent->sweeps * log(last.kkt_residual / accuracy);
    return spent > cost || (spent > PATIENCE * cost && gain > 0 && to_come > gain * cost);
}

steadfit_status sf_subproblem_minimise(sf_subproblem *model, double accuracy, double limit) {
    SF_SCOPED_ARENA(memory);
    const int64_t count = model->penalty.count;
    const int64_t slot_size = 2 * count + model->state_size;
    double *slots = SF_NEW(&memory, double, (DEPTH * slot_size));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(model->run->error);
    }
    history past = {0};
    for (int slot = 0; slot < DEPTH; slot++) {
        past.moves[slot] = slots + slot * slot_size;
        past.outcomes[slot] = past.moves[slot] + count;
    }
    memcpy(model->values, model->start, (size_t)count * sizeof(double));
    memset(model->state, 0, (size_t)model->state_size * sizeof(double));
    stretch recent = {.spent_before = model->spent};
    for (int sweeps = 0; sweeps < MOST_SWEEPS; sweeps++) {
        const visit which = recent.sweeps % SWEEPS_BETWEEN_ZEROS == 0 ? ALL : NON_ZEROS;
        sweep_result last = sweep(model, which, past.moves[past.next]);
        if (last.kkt_residual <= accuracy && which != ALL) {
            last = sweep(model, ZEROS, past.moves[past.next]);
            past.held = past.next = 0;
        } else if (last.kkt_residual > accuracy && factor_repays(model, &recent, last, accuracy)) {
            if (model->spent + sf_active_set_cost(model, last.support) > limit) {
                model->cut_short = true;
                break;
            }
            SF_TRY(sf_active_set_step(model));
            recent = (stretch){.spent_before = model->spent};
            past.held = past.next = 0;
        } else if (last.kkt_residual > accuracy && sweeps + 1 < MOST_SWEEPS) {
            extrapolate(model, &past);
        }
        model->cut_short = last.kkt_residual > accuracy && model->spent > limit;
        if (last.kkt_residual <= accuracy || model->cut_short) {
            break;
        }
        if (sweeps % SWEEPS_BETWEEN_ZEROS == SWEEPS_BETWEEN_ZEROS - 1) {
            SF_TRY(sf_run_poll(model->run, "fitting", NAN));
        }
    }
    return STEADFIT_OK;
}
