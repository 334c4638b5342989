/* For many columns: a pass over the rows picks a working set, and Newton steps on copies of its
 * columns solve the problem there (Johnson and Guestrin 2015; Friedman, Hastie and Tibshirani
 * 2010). The next pass proves the gap, or finds the columns that were missing. */
#include <stdlib.h>

#include "base/error.h"
#include "lasso/column_model.h"
#include "lasso/coordinates.h"

enum { MOST_STEPS = 30 };

/* Shares of l1. A coefficient this steep joins the working set, since it may soon enter. */
static const double NEAR = 0.9;
/* When the rows must be scanned anyway, columns this steep are copied too. */
static const double WORTH_COPYING = 0.7;

/* With a violation above this share of l1, the working set is likely to change again. */
static const double UNSETTLED = 0.5;

typedef struct workspace {
    sf_column_store store;
    sf_column_model model;
    int64_t *chosen;
    int64_t *missing;
    double *steepness;
} workspace;

static int descending(const void *a, const void *b) {
    const double left = *(const double *)a;
    const double right = *(const double *)b;
    return (left < right) - (left > right);
}

static bool is_held(const sf_lasso *lasso, int64_t j) {
    return lasso->now.coefficients[j] != 0 || lasso->penalty.factors[j] == 0;
}

static bool is_steeper(const sf_lasso *lasso, int64_t j, double level) {
    return fabs(lasso->now.gradient[j]) > level * lasso->penalty.factors[j];
}

/* The steepness that keeps the newcomers to as many as the support has, or a first allowance. */
static double crowding_level(const sf_lasso *lasso, const workspace *work) {
    const sf_penalty *penalty = &lasso->penalty;
    const double level = WORTH_COPYING * penalty->l1;
    int64_t support = 0;
    int64_t count = 0;
    for (int64_t j = 0; j < penalty->count && penalty->l1 > 0; j++) {
        if (is_held(lasso, j)) {
            support++;
        } else if (is_steeper(lasso, j, level)) {
            work->steepness[count++] = fabs(lasso->now.gradient[j]) / penalty->factors[j];
        }
    }
    const int64_t first =
        100 + sf_min_count(sf_problem_whole_rows(&lasso->smooth) / 5, penalty->count / 10);
    const int64_t allowed = support > first ? support : first;
    if (count <= allowed) {
        return 0;
    }
    qsort(work->steepness, (size_t)count, sizeof(double), descending);
    /* Just under the last one allowed, so that ties cannot shut everything out. */
    return work->steepness[allowed - 1] * (1 - 1e-12);
}

/* Lists the columns above the level that the store lacks. */
static int64_t list_missing(const sf_lasso *lasso, const workspace *work, double level) {
    const int32_t outputs = lasso->smooth.loss.outputs;
    int64_t count = 0;
    for (int64_t j = 0; j < lasso->penalty.count; j++) {
        if ((is_held(lasso, j) || is_steeper(lasso, j, level)) &&
            work->store.copies[j / outputs] == NULL &&
            (count == 0 || work->missing[count - 1] != j / outputs)) {
            work->missing[count++] = j / outputs;
        }
    }
    return count;
}

/* `left_out` gets a bound on the violations outside the set. */
static steadfit_status choose_set(sf_lasso *lasso, workspace *work, double *left_out) {
    const double l1 = lasso->penalty.l1;
    const double crowding = crowding_level(lasso, work);
    const double level = sf_max(crowding, NEAR * l1);
    const int64_t candidates = lasso->penalty.count - work->model.intercept_follows;
    const int32_t outputs = lasso->smooth.loss.outputs;
    int64_t count = 0;
    bool lacking = false;
    for (int64_t j = 0; j < candidates; j++) {
        if (is_held(lasso, j) || is_steeper(lasso, j, level)) {
            work->chosen[count++] = j;
            lacking |= work->store.copies[j / outputs] == NULL;
        }
    }
    if (lacking) {
        const int64_t missing = list_missing(lasso, work, sf_max(crowding, WORTH_COPYING * l1));
        SF_TRY(sf_column_store_add(&work->store, missing, work->missing));
        lasso->solution->passes++;
    }
    *left_out = level - l1;
    return sf_column_model_select(&work->model, &work->store, count, work->chosen);
}

static steadfit_status solve_set(sf_lasso *lasso, sf_column_model *model, double accuracy) {
    const bool quadratic = lasso->smooth.loss.kind->quadratic;
    const double pass_cost = sf_pass_cost(lasso->smooth.design, lasso->smooth.loss.outputs);
    double last_violation = INFINITY;
    for (int steps = 0; steps < (quadratic ? 1 : MOST_STEPS); steps++) {
        const double violation = sf_column_model_pose(model);
        if (steps > 0 && violation <= accuracy) {
            break;
        }
        /* A Newton step's own error is about the square of the violation, both as shares. */
        const double share = sf_clamp(violation / last_violation / 2, 0.02, 0.1);
        const double forcing = quadratic ? 1e-10 : share;
        SF_TRY(sf_quadratic_minimise(&model->quadratic, sf_max(accuracy, forcing * violation)));
        const double change = sf_quadratic_change(&model->quadratic);
        sf_lasso_mark(lasso);
        sf_column_model_apply(model);
        sf_lasso_evaluate(lasso, 0);
        (void)sf_lasso_backtrack(lasso, change);
        lasso->solution->iterations++;
        lasso->solution->passes += model->quadratic.spent / pass_cost;
        model->quadratic.spent = 0;
        last_violation = violation;
        SF_TRY(sf_run_poll(lasso->smooth.design->run, "fitting", NAN));
        SF_TRY(sf_stage_offer(&lasso->stage));
    }
    return STEADFIT_OK;
}

static steadfit_status advance(sf_lasso *lasso, double violation, double target) {
    workspace *work = lasso->workspace;
    const double l1 = lasso->penalty.l1;
    double left_out = 0;
    SF_TRY(choose_set(lasso, work, &left_out));
    double accuracy = sf_max(target, left_out / 10);
    if (violation > UNSETTLED * l1) {
        accuracy = sf_max(accuracy, l1 / 20);
    }
    SF_TRY(solve_set(lasso, &work->model, accuracy));
    return sf_lasso_find_duals(lasso);
}

/* The gradient is left as it was, which suits the choice of the next working set. */
static void leap(sf_lasso *lasso, const double *guess) {
    sf_column_model *model = &((workspace *)lasso->workspace)->model;
    if (model->members != NULL) {
        sf_column_model_guess(model, guess);
        sf_lasso_mark(lasso);
        sf_column_model_apply(model);
        sf_lasso_evaluate(lasso, 0);
        (void)sf_lasso_backtrack(lasso, 0);
    }
}

static steadfit_status start(sf_lasso *lasso) {
    const sf_design *design = lasso->smooth.design;
    sf_arena *memory = &lasso->memory;
    workspace *work = lasso->workspace = SF_NEW(memory, workspace, 1);
    if (work != NULL) {
        sf_column_model_start(&work->model, lasso);
        work->chosen = SF_NEW(memory, int64_t, lasso->penalty.count);
        work->missing = SF_NEW(memory, int64_t, design->x->columns);
        work->steepness = SF_NEW(memory, double, lasso->penalty.count);
    }
    if (work == NULL || memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    SF_TRY(sf_column_store_start(&work->store, design));
    /* The duals' gradient serves for both choosing and proving, which saves a pass. */
    lasso->now.gradient = lasso->dual_gradient;
    sf_lasso_evaluate(lasso, 0);
    return sf_lasso_find_duals(lasso);
}

/* The copies are made again, from a list of their columns. */
static void keep_store(sf_state *state, workspace *work) {
    const int64_t columns = work->store.design->x->columns;
    int64_t count = 0;
    for (int64_t j = 0; j < columns; j++) {
        if (work->store.copies[j] != NULL) {
            work->missing[count++] = j;
        }
    }
    count = sf_keep_count(state, count, columns);
    sf_keep_positions(state, work->missing, count, columns);
    if (sf_is_restoring(state)) {
        (void)sf_state_check(state, sf_column_store_add(&work->store, count, work->missing));
    }
}

static void keep(sf_state *state, sf_lasso *lasso) {
    workspace *work = lasso->workspace;
    sf_column_model *model = &work->model;
    if (!sf_keep_flag(state, model->members != NULL)) {
        return;
    }
    keep_store(state, work);
    const int64_t size = lasso->penalty.count;
    const int64_t count = sf_keep_count(state, model->quadratic.penalty.count, size);
    sf_keep_positions(state, work->chosen, count, size);
    if (sf_is_restoring(state)) {
        (void)sf_state_check(state,
                             sf_column_model_select(model, &work->store, count, work->chosen));
    }
    SF_KEEP(state, model->curvature_sum);
    SF_KEEP(state, model->quadratic.spent);
}

static void release(sf_lasso *lasso) {
    workspace *work = lasso->workspace;
    sf_arena_release(&work->store.memory);
    sf_arena_release(&work->model.set_memory);
}

const sf_lasso_method sf_lasso_by_columns = {.name = "columns",
                                             .start = start,
                                             .advance = advance,
                                             .leap = leap,
                                             .keep = keep,
                                             .release = release};
