/* For many columns: a pass over the rows picks a working set, and Newton steps on copies of its
 * columns solve the problem there (Johnson and Guestrin 2015; Friedman, Hastie and Tibshirani
 * 2010). The next pass proves the gap, or finds the columns that were missing. */
#include "base/error.h"
#include "base/ranking.h"
#include "solvers/proximal/working_set.h"

/* Shares of l1. A coefficient whose gradient is above this one joins the working set: a strong rule
 * (Tibshirani and others 2012), which the next pass checks. */
static const double NEAR = 0.9;
/* When the rows must be scanned or a matrix extended anyway, those above this are taken too. */
static const double SOON = 0.7;

/* With a KKT residual above this share of l1, the working set is likely to change again. */
static const double UNSETTLED = 0.5;

typedef struct workspace {
    sf_working_set set;
    int64_t candidate_count;
    int64_t *candidates; /* in increasing order */
    double *entries;     /* the l1 at which each would enter; infinite if it is in, or free */
    int64_t support;     /* how many are infinite */
    double last_l1;      /* 0 at the start */
    int64_t *listed;
} workspace;

/* Finds the candidates that would enter above the level. */
static void screen(const sf_lasso *lasso, workspace *work, double level) {
    const int64_t count = lasso->penalty.count - work->set.model.intercept_follows;
    const double *factors = lasso->penalty.factors;
    const sf_point *now = &lasso->now;
    int64_t found = 0;
    work->support = 0;
    for (int64_t j = 0; j < count; j++) {
        const bool in = now->coefficients[j] != 0 || factors[j] == 0;
        if (in ||
            sf_elastic_net_pull(&lasso->penalty, j, 0, now->gradient[j]) > level * factors[j]) {
            work->candidates[found] = j;
            work->entries[found++] = in ? INFINITY : fabs(now->gradient[j]) / factors[j];
            work->support += in;
        }
    }
    work->candidate_count = found;
}

/* The level above which lie only so many of the candidates that are not in yet, and their ties. */
static steadfit_status level_for(const sf_lasso *lasso, const workspace *work, double most,
                                 double *level) {
    SF_SCOPED_ARENA(memory);
    const int64_t waiting = work->candidate_count - work->support;
    const int64_t allowed = (int64_t)sf_max((double)work->support, most);
    *level = 0;
    if (waiting <= allowed || lasso->penalty.l1 == 0) {
        return STEADFIT_OK;
    }
    const sf_ranked *ranked = sf_rank(work->candidate_count, work->entries, &memory);
    if (ranked == NULL) {
        return SF_OUT_OF_MEMORY(lasso->smooth.design->run->error);
    }
    /* Just under the last one allowed, so that ties cannot shut everything out. */
    *level = ranked[waiting - allowed].value * (1 - 1e-12);
    return STEADFIT_OK;
}

/* Lists the coefficients that should enter above the level. */
static int64_t list_above(const workspace *work, double level) {
    int64_t count = 0;
    for (int64_t k = 0; k < work->candidate_count; k++) {
        work->listed[count] = work->candidates[k];
        count += work->entries[k] > level;
    }
    return count;
}

/* Lists their columns that the store lacks. */
static int64_t list_missing(const sf_lasso *lasso, const workspace *work, double level) {
    const int64_t count = list_above(work, level);
    int64_t missing = 0;
    for (int64_t k = 0; k < count; k++) {
        const int64_t column = work->listed[k] / lasso->smooth.loss.outputs;
        if (work->set.store.copies[column] == NULL &&
            (missing == 0 || work->listed[missing - 1] != column)) {
            work->listed[missing++] = column;
        }
    }
    return missing;
}

static bool are_members(const workspace *work, double level) {
    const sf_column_model *model = &work->set.model;
    const int64_t count = list_above(work, level);
    int64_t found = 0;
    for (int64_t j = 0; j < model->quadratic.penalty.count && found < count; j++) {
        found += model->members[j].coefficient == work->listed[found];
    }
    return found == count;
}

/* The levels that keep the newcomers to as many as the support has, or a first allowance. That of
 * the working set leaves room for a matrix of it, unless so many want to enter that it would soon
 * be outgrown. */
static steadfit_status find_crowding(const sf_lasso *lasso, const workspace *work, double *to_copy,
                                     double *to_join) {
    const sf_matrix *x = lasso->smooth.design->x;
    const double first =
        100 + sf_min((double)sf_global_rows(x) / 5, (double)lasso->penalty.count / 10);
    const double joining = sf_min(first, 100 + 0.5 * sqrt((double)sf_global_entries(x)));
    SF_TRY(level_for(lasso, work, first, to_copy));
    if (*to_copy > lasso->penalty.l1) {
        *to_join = *to_copy;
        return STEADFIT_OK;
    }
    return level_for(lasso, work, joining, to_join);
}

/* `left_out` gets a bound on the KKT residuals outside the set. */
static steadfit_status choose_set(sf_lasso *lasso, workspace *work, double *left_out) {
    const double l1 = lasso->penalty.l1;
    const bool by_matrix = sf_set_gram_in_use(&work->set.hessian);
    screen(lasso, work, SOON * l1);
    *left_out = 0;
    work->set.model.quadratic.penalty.l1 = l1;
    if (by_matrix && are_members(work, SF_URGENT * l1)) {
        return STEADFIT_OK;
    }
    double to_copy = 0;
    double to_join = 0;
    SF_TRY(find_crowding(lasso, work, &to_copy, &to_join));
    const double level = sf_max(to_join, (by_matrix && lasso->solves > 1 ? SOON : NEAR) * l1);
    if (list_missing(lasso, work, level) > 0) {
        const int64_t missing = list_missing(lasso, work, to_copy);
        SF_TRY(sf_column_store_add(&work->set.store, missing, work->listed));
        lasso->solution->passes++;
    }
    *left_out = level - l1;
    SF_TRY(sf_column_model_select(&work->set.model, list_above(work, level), work->listed));
    return sf_set_gram_review(&work->set.hessian);
}

static steadfit_status advance(sf_lasso *lasso, double kkt_residual, double target) {
    workspace *work = lasso->workspace;
    const double l1 = lasso->penalty.l1;
    double left_out = 0;
    const bool new_l1 = work->last_l1 != l1;
    work->last_l1 = l1;
    SF_TRY(choose_set(lasso, work, &left_out));
    double accuracy = sf_max(target, left_out / 10);
    if (kkt_residual > UNSETTLED * l1) {
        accuracy = sf_max(accuracy, l1 / 20);
    }
    SF_TRY(sf_working_set_solve(&work->set, kkt_residual, accuracy, target, new_l1));
    lasso->crowding =
        work->set.model.entries / sf_max((double)sf_global_entries(lasso->smooth.design->x), 1);
    return sf_lasso_find_duals(lasso);
}

/* The gradient is left as it was, which suits the choice of the next working set. */
static void extrapolate(sf_lasso *lasso, const double *guess) {
    workspace *work = lasso->workspace;
    sf_column_model *model = &work->set.model;
    if (model->members != NULL && !sf_set_gram_in_use(&work->set.hessian)) {
        sf_column_model_guess(model, guess);
        sf_lasso_mark(lasso);
        sf_column_model_apply(model);
        sf_lasso_evaluate(lasso, 0);
        (void)sf_lasso_line_search(lasso, 0);
    }
}

static steadfit_status start(sf_lasso *lasso) {
    const sf_design *design = lasso->smooth.design;
    sf_arena *memory = &lasso->memory;
    workspace *work = lasso->workspace = SF_NEW(memory, workspace, 1);
    if (work != NULL) {
        sf_column_model_start(&work->set.model, lasso, &work->set.store);
        sf_set_gram_start(&work->set.hessian, &work->set.model);
        work->candidates = SF_NEW(memory, int64_t, lasso->penalty.count);
        work->entries = SF_NEW(memory, double, lasso->penalty.count);
        work->listed = SF_NEW(memory, int64_t, lasso->penalty.count);
    }
    if (work == NULL || memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    SF_TRY(sf_column_store_start(&work->set.store, design));
    /* The duals' gradient serves for both choosing and proving, which saves a pass. */
    lasso->now.gradient = lasso->dual_gradient;
    sf_lasso_evaluate(lasso, 0);
    return sf_lasso_find_duals(lasso);
}

/* The copies are made again, from a list of their columns. */
static void serialise_store(sf_state *state, workspace *work) {
    const int64_t columns = work->set.store.design->x->columns;
    int64_t count = 0;
    for (int64_t j = 0; j < columns; j++) {
        if (work->set.store.copies[j] != NULL) {
            work->listed[count++] = j;
        }
    }
    count = sf_serialise_count(state, count, columns);
    sf_serialise_positions(state, work->listed, count, columns);
    if (sf_is_restoring(state)) {
        (void)sf_state_check(state, sf_column_store_add(&work->set.store, count, work->listed));
    }
}

static void serialise(sf_state *state, sf_lasso *lasso) {
    workspace *work = lasso->workspace;
    sf_column_model *model = &work->set.model;
    if (!sf_serialise_flag(state, model->members != NULL)) {
        return;
    }
    serialise_store(state, work);
    const int64_t size = lasso->penalty.count;
    const int64_t count = sf_serialise_count(state, model->quadratic.penalty.count, size);
    for (int64_t j = 0; j < count && model->members != NULL; j++) {
        work->listed[j] = model->members[j].coefficient;
    }
    sf_serialise_positions(state, work->listed, count, size);
    if (sf_is_restoring(state)) {
        (void)sf_state_check(state, sf_column_model_select(model, count, work->listed));
    }
    SF_SERIALISE(state, model->curvature_sum);
    SF_SERIALISE(state, model->quadratic.spent);
    SF_SERIALISE(state, work->set.swept);
    SF_SERIALISE(state, work->last_l1);
    sf_set_gram_serialise(state, &work->set.hessian);
}

static void release(sf_lasso *lasso) {
    workspace *work = lasso->workspace;
    sf_arena_release(&work->set.store.memory);
    sf_arena_release(&work->set.model.set_memory);
    sf_set_gram_release(&work->set.hessian);
}

const sf_lasso_method sf_lasso_by_columns = {.entry = &sf_proximal_columns,
                                             .start = start,
                                             .advance = advance,
                                             .extrapolate = extrapolate,
                                             .serialise = serialise,
                                             .release = release};
