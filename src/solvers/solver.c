#include "solvers/solver.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "solvers/unpenalised.h"

static const sf_method *const METHODS[] = {
    &sf_newton, &sf_newton_cg,     &sf_dual_ascent,      &sf_row_space,
    &sf_qr,     &sf_proximal_gram, &sf_proximal_columns, &sf_stochastic,
};

enum { METHOD_COUNT = sizeof METHODS / sizeof METHODS[0] };

static const double DEFAULT_TOLERANCE = 1e-6;
static const double KINKED_TOLERANCE = 1e-4;
static const double DEFAULT_MAX_PASSES = 50000;

/* QR is worth this many processor cycles for its accuracy at lambda = 0. */
static const double AFFORDABLE_QR = 3e11;

typedef struct candidate {
    const sf_method *method;
    double cost;
} candidate;

/* The mean loss of a constant score: 0 for classes, or else the mean target. That holds without
 * an intercept too, since a column may do its work. */
static double baseline_loss(const sf_problem *problem) {
    const sf_loss *loss = &problem->loss;
    if (loss->kind->task != SF_REGRESSION) {
        return loss->kind->constants(loss, (sf_loss_domain){0, 1}).at_zero;
    }
    const sf_range all = {0, sf_problem_rows(problem)};
    const double mean = sf_problem_typical_score(problem);
    double scores[SF_BLOCK_ROWS];
    double values[SF_BLOCK_ROWS];
    double slopes[SF_BLOCK_ROWS];
    for (int i = 0; i < SF_BLOCK_ROWS; i++) {
        scores[i] = mean;
    }
    double total = 0;
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        sf_problem_losses(problem, rows, scores, values, slopes, NULL);
        total += sf_problem_mean(problem, rows, values);
    }
    /* Even a constant target is met only to the rounding of its own size. */
    return sf_rows_sum(problem->design->x, total) + 1e4 * DBL_EPSILON * mean * mean;
}

/* A row at a kink passes its score's rounding on to F in full. */
double sf_rounding_floor(const sf_loss *loss) {
    return (loss->kind->kinked ? 4096 : 16) * DBL_EPSILON;
}

double sf_default_tolerance(const sf_loss *loss) {
    return loss->kind->kinked ? KINKED_TOLERANCE : DEFAULT_TOLERANCE;
}

sf_stopping sf_stopping_for(const sf_problem *problem, double tolerance) {
    return (sf_stopping){.tolerance = tolerance,
                         .floor = sf_rounding_floor(&problem->loss) * baseline_loss(problem),
                         .max_passes = DEFAULT_MAX_PASSES};
}

/* ---- What the methods need --------------------------------------------------------------- */

static const struct {
    unsigned need;
    const char *words;
} NEEDS[] = {
    {SF_NEEDS_ONE_TARGET, "each takes one target at a time, and offsets only for one output"},
    {SF_NEEDS_SMOOTH_PENALTY, "it cannot take an L1 penalty or bounds"},
    {SF_NEEDS_ONE_PROCESS, "it takes one row at a time, which several processes cannot share"},
    {SF_NEEDS_SMOOTH_LOSS, "it needs a smooth loss"},
    {SF_NEEDS_SQUARED_LOSS, "it needs squared loss"},
    {SF_NEEDS_DUAL_STEP, "it cannot take a log link"},
    {SF_NEEDS_IDENTITY_PENALTY, "it needs the same penalty on every column"},
    {SF_NEEDS_SEPARABLE_PENALTY, "it needs a penalty that does not couple columns"},
    {SF_NEEDS_SOME_PENALTY, "it needs a penalty"},
    {SF_NEEDS_CONVEXITY, "it needs lambda > 0"},
    {SF_NEEDS_CONVEXITY_AT_KINKS, "a loss with a kink needs lambda > 0 on every column, or its "
                                  "minimiser is not unique and no gap can be proven"},
};

/* The needs that a problem does not meet. */
static unsigned unmet_by(const sf_problem *problem) {
    const sf_loss_kind *loss = problem->loss.kind;
    const sf_penalty *penalty = &problem->penalty;
    const bool convex = sf_penalty_convexity(problem) > 0;
    const bool smooth = sf_penalty_is_smooth(problem);
    const bool one_target =
        problem->loss.outputs == 1 || (loss->task == SF_MANY_CLASSES && problem->offsets == NULL);
    return (one_target ? 0 : SF_NEEDS_ONE_TARGET) | (loss->kinked ? SF_NEEDS_SMOOTH_LOSS : 0) |
           (loss->quadratic ? 0 : SF_NEEDS_SQUARED_LOSS) |
           (loss->dual_step != NULL || sf_loss_is_simplex(&problem->loss) ? 0
                                                                          : SF_NEEDS_DUAL_STEP) |
           (smooth ? 0 : SF_NEEDS_SMOOTH_PENALTY) |
           (sf_penalty_is_identity(problem) ? 0 : SF_NEEDS_IDENTITY_PENALTY) |
           (sf_penalty_is_separable(problem) ? 0 : SF_NEEDS_SEPARABLE_PENALTY) |
           (!smooth || penalty->lambda > 0 ? 0 : SF_NEEDS_SOME_PENALTY) |
           (convex ? 0 : SF_NEEDS_CONVEXITY) |
           (convex || !loss->kinked ? 0 : SF_NEEDS_CONVEXITY_AT_KINKS) |
           (!sf_is_sharded(problem->design->x) ? 0 : SF_NEEDS_ONE_PROCESS);
}

static const char *refusal_of(const sf_method *method, const sf_problem *problem, unsigned unmet) {
    for (size_t k = 0; k < sizeof NEEDS / sizeof *NEEDS; k++) {
        if ((method->needs | SF_NEEDS_ONE_TARGET) & unmet & NEEDS[k].need) {
            return NEEDS[k].words;
        }
    }
    return method->refusal != NULL ? method->refusal(problem) : NULL;
}

static bool can_solve(const sf_method *method, const sf_problem *problem, unsigned unmet) {
    return method->solve != NULL && refusal_of(method, problem, unmet) == NULL;
}

typedef struct method_names {
    char text[160];
} method_names;

/* Those that can solve the problem, as "a or b". */
static method_names able_methods(const sf_problem *problem, unsigned unmet) {
    method_names names = {""};
    for (int k = 0; k < METHOD_COUNT; k++) {
        const size_t used = strlen(names.text);
        if (can_solve(METHODS[k], problem, unmet)) {
            (void)snprintf(names.text + used, sizeof names.text - used, "%s%s",
                           used > 0 ? " or " : "", METHODS[k]->name);
        }
    }
    return names;
}

static bool any_can_solve(const sf_problem *problem, unsigned unmet) {
    for (int k = 0; k < METHOD_COUNT; k++) {
        if (can_solve(METHODS[k], problem, unmet)) {
            return true;
        }
    }
    return false;
}

bool sf_can_solve(const sf_problem *problem) {
    return any_can_solve(problem, unmet_by(problem));
}

/* The reason is that of the most general method for such a penalty. */
static steadfit_status refuse_problem(const sf_problem *problem, unsigned unmet) {
    const sf_loss_kind *loss = problem->loss.kind;
    if (unmet & SF_NEEDS_ONE_TARGET) {
        return SF_FAIL(problem->design->run->error, STEADFIT_BAD_ARGUMENT,
                       "no solver can fit this problem: %s", NEEDS[0].words);
    }
    const sf_method *nearest =
        unmet & SF_NEEDS_SMOOTH_PENALTY ? &sf_proximal_columns : &sf_newton_cg;
    const bool by_sgd = refusal_of(&sf_stochastic, problem, unmet) == NULL;
    const char *smooth = loss->task == SF_REGRESSION ? "--loss huber" : "--loss squared-hinge";
    return SF_FAIL(problem->design->run->error, STEADFIT_BAD_ARGUMENT,
                   "the exact solver cannot fit %s loss with this penalty: %s; try %s%s",
                   loss->name, refusal_of(nearest, problem, unmet),
                   by_sgd ? "--solver sgd, or " : "", loss->kinked ? smooth : "no --l1");
}

static steadfit_status check_method(const sf_method *method, const sf_problem *problem,
                                    unsigned unmet) {
    const char *reason = refusal_of(method, problem, unmet);
    if (reason == NULL) {
        return STEADFIT_OK;
    }
    if (!any_can_solve(problem, unmet)) {
        return refuse_problem(problem, unmet);
    }
    return SF_FAIL(problem->design->run->error, STEADFIT_BAD_ARGUMENT,
                   "%s %s cannot fit this problem: %s; --method %s can",
                   method->solve != NULL ? "--method" : "--solver", method->name, reason,
                   able_methods(problem, unmet).text);
}

steadfit_status sf_method_check(const sf_method *method, const sf_problem *problem) {
    return check_method(method, problem, unmet_by(problem));
}

/* Sets `method` to NULL if there is no name. */
static steadfit_status find_method(const sf_problem *problem, unsigned unmet, const char *name,
                                   const sf_method **method) {
    *method = NULL;
    if (!any_can_solve(problem, unmet)) {
        return refuse_problem(problem, unmet);
    }
    if (name == NULL) {
        return STEADFIT_OK;
    }
    for (int k = 0; k < METHOD_COUNT; k++) {
        if (METHODS[k]->solve != NULL && strcmp(METHODS[k]->name, name) == 0) {
            *method = METHODS[k];
            return check_method(*method, problem, unmet);
        }
    }
    return SF_FAIL(problem->design->run->error, STEADFIT_BAD_ARGUMENT,
                   "for this problem --method must be %s, not \"%s\"",
                   able_methods(problem, unmet).text, name);
}

steadfit_status sf_method_for_path(const sf_problem *problem, const char *name,
                                   const sf_method **method) {
    if (problem->loss.kind->each_class != NULL) {
        return SF_FAIL(problem->design->run->error, STEADFIT_BAD_ARGUMENT,
                       "a path over l1 cannot take %s loss on more than two classes; give --l1 a "
                       "number, or try --loss softmax",
                       problem->loss.kind->name);
    }
    const unsigned unmet = (unmet_by(problem) | SF_NEEDS_SMOOTH_PENALTY) & ~SF_NEEDS_SOME_PENALTY;
    return find_method(problem, unmet, name, method);
}

/* ---- Saving the iterate ------------------------------------------------------------------ */

void sf_solution_serialise(sf_state *state, const sf_problem *problem, sf_solution *solution) {
    SF_SERIALISE_ARRAY(state, solution->coefficients, sf_problem_size(problem));
    SF_SERIALISE_ARRAY(state, solution->scores, sf_problem_rows(problem) * problem->loss.outputs);
    SF_SERIALISE(state, solution->objective);
    SF_SERIALISE(state, solution->gap);
    solution->gap_proven = sf_serialise_flag(state, solution->gap_proven);
    solution->converged = sf_serialise_flag(state, solution->converged);
    solution->method = sf_serialise_name(state, solution->method);
    SF_SERIALISE_TALLY(state, solution->iterations);
    SF_SERIALISE_TALLY(state, solution->passes);
}

typedef struct sf_saved_iterate {
    const sf_problem *problem;
    sf_solution *solution;
    sf_stage stage;
    bool over;
    const char *resumed_method; /* NULL unless an earlier run left off in one */
    sf_arena *memory;
    double *coefficients; /* the method's own, as it last offered them */
    double *duals;        /* NULL for none */
    double passes;
} saved_iterate;

static void serialise_iterate(sf_state *state, void *context) {
    saved_iterate *saved = context;
    sf_solution *solution = saved->solution;
    saved->over = sf_serialise_flag(state, saved->over);
    if (saved->over) {
        sf_solution_serialise(state, saved->problem, solution);
        return;
    }
    solution->method = sf_serialise_name(state, solution->method);
    SF_SERIALISE_TALLY(state, solution->iterations);
    SF_SERIALISE_TALLY(state, saved->passes);
    SF_SERIALISE_ARRAY(state, saved->coefficients, sf_problem_size(saved->problem));
    if (sf_serialise_flag(state, saved->duals != NULL)) {
        const int64_t count = sf_problem_rows(saved->problem) * saved->problem->loss.outputs;
        if (sf_is_restoring(state)) {
            saved->duals = SF_NEW(saved->memory, double, count);
            sf_state_check_memory(state, saved->memory);
        }
        SF_SERIALISE_ARRAY(state, saved->duals, count);
    }
    if (sf_is_restoring(state)) {
        solution->passes = saved->passes;
        saved->resumed_method = solution->method;
    }
}

steadfit_status sf_offer_iterate(const sf_stopping *stopping, double *coefficients, double *duals,
                                 double passes) {
    saved_iterate *saved = stopping->saved;
    if (saved == NULL) {
        return STEADFIT_OK;
    }
    saved->coefficients = coefficients;
    saved->duals = duals;
    saved->passes = saved->solution->passes + passes;
    return sf_stage_offer(&saved->stage);
}

bool sf_restore_duals(const sf_stopping *stopping, double *duals) {
    const saved_iterate *saved = stopping->saved;
    if (saved == NULL || saved->duals == NULL) {
        return false;
    }
    const int64_t count = sf_problem_rows(saved->problem) * saved->problem->loss.outputs;
    memcpy(duals, saved->duals, (size_t)count * sizeof *duals);
    return true;
}

/* ---- Choosing among them ----------------------------------------------------------------- */

static bool rounds_kinks(const sf_method *method, const sf_problem *problem) {
    return method->rounds_kinks && problem->loss.kind->kinked;
}

static steadfit_status run_method(const sf_method *method, const sf_problem *problem,
                                  const sf_stopping *stopping, sf_solution *solution) {
    solution->method = method->name;
    const steadfit_status status =
        rounds_kinks(method, problem)
            ? sf_augmented_lagrangian(method->solve, problem, stopping, solution)
            : method->solve(problem, stopping, solution);
    if (stopping->saved != NULL) {
        stopping->saved->duals = NULL;
    }
    return status;
}

static double cost_of(const sf_method *method, const sf_problem *problem) {
    if (method->cost == NULL) {
        return INFINITY;
    }
    const double cost = method->cost(problem);
    if (problem->penalty.lambda == 0) {
        /* Only a factor gives a decrement that can be trusted, and only QR every digit. */
        const bool wide = sf_problem_size(problem) > sf_problem_global_rows(problem);
        if (method == &sf_qr && cost < (wide ? AFFORDABLE_QR / 1e3 : AFFORDABLE_QR)) {
            return 0;
        }
        return method->direct ? cost : 100 * cost;
    }
    /* A rounded kink's Hessians are ill-conditioned, which only a factor shrugs off. */
    const double rounds = method->direct ? SF_LAGRANGIAN_COST : 10 * SF_LAGRANGIAN_COST;
    return rounds_kinks(method, problem) ? rounds * cost : cost;
}

/* The methods that take the problem, cheapest first. */
static int rank_methods(const sf_problem *problem, unsigned unmet, candidate ranked[METHOD_COUNT]) {
    int count = 0;
    for (int k = 0; k < METHOD_COUNT; k++) {
        const sf_method *method = METHODS[k];
        if (can_solve(method, problem, unmet) &&
            (method->suits == NULL || method->suits(problem))) {
            const candidate next = {method, cost_of(method, problem)};
            int place = count++;
            for (; place > 0 && ranked[place - 1].cost > next.cost; place--) {
                ranked[place] = ranked[place - 1];
            }
            ranked[place] = next;
        }
    }
    return count;
}

/* It is one process's cost, so that what is chosen by it is the same for any number. */
static double cost_of_best(const sf_problem *problem) {
    candidate ranked[METHOD_COUNT];
    const unsigned unmet = unmet_by(problem) & ~(SF_NEEDS_SMOOTH_PENALTY | SF_NEEDS_ONE_PROCESS);
    if (rank_methods(problem, unmet, ranked) == 0 || isinf(ranked[0].cost)) {
        return INFINITY;
    }
    return sf_max(ranked[0].cost, ranked[0].method->cost(problem));
}

double sf_exact_cost(const sf_problem *problem) {
    if (problem->loss.kind->each_class == NULL) {
        return cost_of_best(problem);
    }
    sf_problem two = *problem;
    two.loss = sf_loss_of_each_class(&problem->loss);
    return problem->loss.outputs * cost_of_best(&two);
}

/* A method whose cost is a guess may spend what the next direct one would, so a wrong guess at
 * most doubles the time. Where that is far off, the next guess gets its turn sooner. */
static double allowance(const candidate *ranked, int count, int place) {
    double cost = INFINITY;
    for (int later = count - 1; later > place && !ranked[place].method->direct; later--) {
        cost = sf_min(cost, ranked[later].cost * (ranked[later].method->direct ? 1 : 4));
    }
    return cost;
}

/* A resumed run passes over the methods that have had their turn. */
static int first_place(const candidate *ranked, int count, const sf_stopping *stopping) {
    const char *resumed = stopping->saved != NULL ? stopping->saved->resumed_method : NULL;
    for (int place = 0; place < count && resumed != NULL; place++) {
        if (strcmp(ranked[place].method->name, resumed) == 0) {
            return place;
        }
    }
    return 0;
}

static steadfit_status solve_by_cost(const sf_problem *problem, const sf_stopping *stopping,
                                     sf_solution *solution) {
    candidate ranked[METHOD_COUNT];
    const int count = rank_methods(problem, unmet_by(problem), ranked);
    const double pass_cost = sf_pass_cost(problem->design, problem->loss.outputs);
    const double last_pass = solution->passes + stopping->max_passes;
    double spent = 0;
    solution->converged = false;
    for (int place = first_place(ranked, count, stopping);
         place < count && !solution->converged && solution->passes < last_pass; place++) {
        const sf_method *method = ranked[place].method;
        const double allowed = allowance(ranked, count, place) - spent;
        /* After a factor has failed, only QR can do better. */
        const bool hopeless = isinf(spent) && method != &sf_qr;
        if (hopeless || allowed < ranked[place].cost / 2) {
            continue;
        }
        sf_stopping limited = *stopping;
        limited.max_passes = sf_min(last_pass - solution->passes, allowed / pass_cost);
        const double passes_before = solution->passes;
        SF_TRY(run_method(method, problem, &limited, solution));
        spent += method->direct ? INFINITY : (solution->passes - passes_before) * pass_cost;
    }
    return STEADFIT_OK;
}

/* Unpenalised columns are fitted first, which is a good start, and finds a problem that has no
 * minimum. */
static steadfit_status start_unpenalised(const sf_problem *problem, sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    if (sf_penalty_is_identity(problem) ||
        !sf_all_zero(sf_problem_size(problem), solution->coefficients)) {
        return STEADFIT_OK;
    }
    sf_unpenalised part;
    SF_TRY(sf_unpenalised_find(&part, problem, &memory));
    return part.count > 0 ? sf_unpenalised_fit(&part, problem, solution) : STEADFIT_OK;
}

static steadfit_status choose_and_solve(const sf_problem *problem, const sf_stopping *stopping,
                                        const char *method, sf_solution *solution) {
    const unsigned unmet = unmet_by(problem);
    if (problem->loss.kind->each_class != NULL && !(unmet & SF_NEEDS_ONE_TARGET)) {
        return sf_solve_against_rest(problem, stopping, method, solution);
    }
    const sf_method *chosen = NULL;
    SF_TRY(find_method(problem, unmet, method, &chosen));
    SF_TRY(start_unpenalised(problem, solution));
    if (chosen == NULL && solution->preconditioner != NULL && (sf_newton.needs & unmet) == 0) {
        chosen = &sf_newton;
    }
    return chosen != NULL ? run_method(chosen, problem, stopping, solution)
                          : solve_by_cost(problem, stopping, solution);
}

steadfit_status sf_solve(const sf_problem *problem, const sf_stopping *stopping, const char *method,
                         sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    saved_iterate saved = {.problem = problem,
                           .solution = solution,
                           .memory = &memory,
                           .coefficients = solution->coefficients};
    SF_TRY(sf_stage_enter(&saved.stage, stopping->stages, "exact fit", serialise_iterate, &saved));
    if (saved.over) {
        return STEADFIT_OK;
    }
    sf_stopping saving = *stopping;
    saving.stages = NULL;
    saving.saved = stopping->stages != NULL ? &saved : NULL;
    SF_TRY(choose_and_solve(problem, &saving, method, solution));
    saved.over = true;
    return sf_stage_finish(&saved.stage);
}
