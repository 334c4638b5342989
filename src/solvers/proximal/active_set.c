/* While no sign changes, the model is a plain quadratic, which one linear system minimises. A
 * singular system gives a long step along its null space, which ends where a value reaches 0
 * or a bound. */
#include <string.h>

#include "base/error.h"
#include "linalg/cholesky.h"
#include "solvers/proximal/subproblem.h"

enum { LARGEST_ACTIVE_SET = 4096 };

static const double JITTER = 1e-12;

typedef struct active_set {
    int64_t size;
    int64_t *members;
    double *factor;
    double *values;
    double *downhill; /* minus the model's slopes */
    double *step;
    double *cosines;
    double *sines;
} active_set;

double sf_active_set_cost(const sf_subproblem *model, int64_t count) {
    const double size = (double)count;
    const double line = model->move_cost + (double)model->whole_state_size / 4;
    return count > LARGEST_ACTIVE_SET
               ? INFINITY
               : 5000 + size * (2 * line + size / 2 * model->visit_cost) + sf_cholesky_cost(count);
}

/* Reads H off the states of unit moves, made on a blank copy of the model. */
static steadfit_status fill_system(const sf_subproblem *model, double *blank,
                                   const active_set *system) {
    const sf_elastic_net *penalty = &model->penalty;
    sf_subproblem probe = *model;
    probe.state = blank;
    for (int64_t a = 0; a < system->size; a++) {
        const int64_t j = system->members[a];
        double *line = system->factor + a * system->size;
        memset(blank, 0, (size_t)model->state_size * sizeof *blank);
        probe.move(&probe, j, 1);
        for (int64_t b = 0; b < a; b++) {
            line[b] = probe.product_entry(&probe, system->members[b]);
        }
        line[a] = model->diagonal[j] + penalty->factors[j] * penalty->l2;
        system->values[a] = model->values[j];
        system->downhill[a] = -(model->gradient[j] + model->product_entry(model, j) +
                                sf_elastic_net_slope(penalty, j, model->values[j]));
        if (a % 64 == 63) {
            SF_TRY(sf_run_poll(model->run, "fitting", NAN));
        }
    }
    return STEADFIT_OK;
}

/* Turns a member's line and column into the identity's. Rotations fold its column of the factor
 * into the later ones. */
static void drop_member(const active_set *system, int64_t dropped) {
    const int64_t size = system->size;
    memset(system->factor + dropped * size, 0, (size_t)dropped * sizeof(double));
    system->factor[dropped * (size + 1)] = 1;
    system->downhill[dropped] = 0;
    for (int64_t a = dropped + 1; a < size; a++) {
        double *line = system->factor + a * size;
        double carried = line[dropped];
        line[dropped] = 0;
        for (int64_t b = dropped + 1; b < a; b++) {
            const double entry = line[b];
            line[b] = system->cosines[b] * entry + system->sines[b] * carried;
            carried = system->cosines[b] * carried - system->sines[b] * entry;
        }
        const double length = sqrt(line[a] * line[a] + carried * carried);
        system->cosines[a] = line[a] / length;
        system->sines[a] = carried / length;
        line[a] = length;
    }
}

/* The range around a value over which its penalty stays one quadratic. */
static sf_limits piece_of(const sf_elastic_net *penalty, int64_t j, double value) {
    sf_limits piece =
        penalty->limits != NULL ? penalty->limits[j] : (sf_limits){-INFINITY, INFINITY};
    if (penalty->factors[j] * penalty->l1 > 0) {
        piece.low = value > 0 ? sf_max(piece.low, 0) : piece.low;
        piece.high = value < 0 ? sf_min(piece.high, 0) : piece.high;
    }
    return piece;
}

/* Steps towards the minimum. Returns the member that reached the end of its piece first, or -1. */
static int64_t step_to_boundary(const sf_elastic_net *penalty, const active_set *system) {
    memcpy(system->step, system->downhill, (size_t)system->size * sizeof(double));
    sf_cholesky_solve(system->size, system->factor, system->step, 1);
    double length = 1;
    int64_t blocking = -1;
    double reached = 0;
    for (int64_t a = 0; a < system->size; a++) {
        const double value = system->values[a];
        const sf_limits piece = piece_of(penalty, system->members[a], value);
        const double end = system->step[a] > 0 ? piece.high : piece.low;
        if (fabs(length * system->step[a]) > fabs(end - value)) {
            length = (end - value) / system->step[a];
            blocking = a;
            reached = end;
        }
    }
    for (int64_t a = 0; a < system->size; a++) {
        const double value = a == blocking ? reached : system->values[a] + length * system->step[a];
        system->values[a] = sf_elastic_net_confine(penalty, system->members[a], value);
        system->downhill[a] *= 1 - length;
    }
    return blocking;
}

/* Exchanges the model's values for the active set's. */
static void exchange(const sf_subproblem *model, const active_set *system) {
    for (int64_t a = 0; a < system->size; a++) {
        const int64_t j = system->members[a];
        const double old = model->values[j];
        model->values[j] = system->values[a];
        model->move(model, j, system->values[a] - old);
        system->values[a] = old;
    }
}

steadfit_status sf_active_set_step(sf_subproblem *model) {
    SF_SCOPED_ARENA(memory);
    active_set system = {.members = SF_NEW(&memory, int64_t, model->penalty.count)};
    for (int64_t j = 0; j < model->penalty.count && !memory.failed; j++) {
        system.members[system.size] = j;
        system.size += !sf_elastic_net_rests(&model->penalty, j, model->values[j]);
    }
    const int64_t size = system.size;
    system.factor = SF_NEW(&memory, double, size *size);
    system.values = SF_NEW(&memory, double, size);
    system.downhill = SF_NEW(&memory, double, size);
    system.step = SF_NEW(&memory, double, size);
    system.cosines = SF_NEW(&memory, double, size);
    system.sines = SF_NEW(&memory, double, size);
    double *blank = SF_NEW(&memory, double, model->state_size);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(model->run->error);
    }
    model->spent += sf_active_set_cost(model, size);
    SF_TRY(fill_system(model, blank, &system));
    double jitter = JITTER;
    SF_TRY(sf_cholesky_jittered(model->run, size, system.factor, system.step, &jitter));
    if (isinf(jitter)) {
        return STEADFIT_OK;
    }
    for (int64_t blocking = 0; (blocking = step_to_boundary(&model->penalty, &system)) >= 0;) {
        drop_member(&system, blocking);
    }
    /* Rounding in a nearly singular system can make the step a bad one. */
    const double before = sf_subproblem_change(model);
    memcpy(blank, model->state, (size_t)model->state_size * sizeof *blank);
    exchange(model, &system);
    if (!(sf_subproblem_change(model) <= before)) {
        exchange(model, &system);
        memcpy(model->state, blank, (size_t)model->state_size * sizeof *blank);
    }
    return STEADFIT_OK;
}
