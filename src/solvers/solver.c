#include "solvers/solver.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "solvers/smooth/augmented_lagrangian.h"

void sf_solution_keep(sf_state *state, const sf_problem *problem, sf_solution *solution) {
    SF_KEEP_ARRAY(state, solution->coefficients, sf_problem_size(problem));
    SF_KEEP_ARRAY(state, solution->scores, sf_problem_rows(problem) * problem->loss.outputs);
    SF_KEEP(state, solution->objective);
    SF_KEEP(state, solution->gap);
    solution->gap_proven = sf_keep_flag(state, solution->gap_proven);
    solution->converged = sf_keep_flag(state, solution->converged);
    solution->method = sf_keep_name(state, solution->method);
    SF_KEEP_TALLY(state, solution->iterations);
    SF_KEEP_TALLY(state, solution->passes);
}

static const sf_method *const METHODS[] = {
    &sf_newton, &sf_newton_cg, &sf_dual_ascent, &sf_row_space, &sf_qr,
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
    const double mean = sf_problem_global_mean(problem, problem->targets);
    double scores[SF_BLOCK_ROWS];
    double values[SF_BLOCK_ROWS];
    double slopes[SF_BLOCK_ROWS];
    for (int i = 0; i < SF_BLOCK_ROWS; i++) {
        scores[i] = mean;
    }
    double total = 0;
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        loss->kind->evaluate(loss, rows.count, scores, problem->targets + done, values, slopes,
                             NULL);
        total += sf_problem_mean(problem, rows, values);
    }
    /* Even a constant target is met only to the rounding of its own size. */
    return sf_total(sf_problem_cluster(problem), total) + 1e4 * DBL_EPSILON * mean * mean;
}

/* A row at a kink passes its score's rounding on to F in full. */
double sf_rounding_floor(const sf_loss *loss) {
    return (loss->kind->kinked ? 4096 : 16) * DBL_EPSILON;
}

sf_stopping sf_stopping_for(const sf_problem *problem, double tolerance) {
    const bool kinked = problem->loss.kind->kinked;
    if (isnan(tolerance)) {
        tolerance = kinked ? KINKED_TOLERANCE : DEFAULT_TOLERANCE;
    }
    return (sf_stopping){.tolerance = tolerance,
                         .floor = sf_rounding_floor(&problem->loss) * baseline_loss(problem),
                         .max_passes = DEFAULT_MAX_PASSES};
}

static bool goes_by_envelope(const sf_method *method, const sf_problem *problem) {
    return method->needs_smoothness && problem->loss.kind->kinked;
}

static const char *refusal_of(const sf_method *method, const sf_problem *problem, bool alone) {
    if (!alone && !method->shares_rows) {
        return "it takes one row at a time, which several processes cannot share";
    }
    return method->refusal != NULL ? method->refusal(problem) : NULL;
}

static steadfit_status run_method(const sf_method *method, const sf_problem *problem,
                                  const sf_stopping *stopping, sf_solution *solution) {
    solution->method = method->name;
    return goes_by_envelope(method, problem)
               ? sf_augmented_lagrangian(method->solve, problem, stopping, solution)
               : method->solve(problem, stopping, solution);
}

static double cost_of(const sf_method *method, const sf_problem *problem) {
    const double cost = method->cost(problem);
    if (problem->lambda == 0) {
        /* Only a factor gives a decrement that can be trusted, and only QR every digit. */
        const bool wide = sf_problem_size(problem) > sf_problem_global_rows(problem);
        if (method == &sf_qr && cost < (wide ? AFFORDABLE_QR / 1e3 : AFFORDABLE_QR)) {
            return 0;
        }
        return method->direct ? cost : 100 * cost;
    }
    /* The envelope's Hessians are ill-conditioned, which only a factor shrugs off. */
    const double rounds = method->direct ? SF_ENVELOPE_COST : 10 * SF_ENVELOPE_COST;
    return goes_by_envelope(method, problem) ? rounds * cost : cost;
}

/* The methods that take the problem, cheapest first. */
static int rank_methods(const sf_problem *problem, bool alone, candidate ranked[METHOD_COUNT]) {
    int count = 0;
    for (int k = 0; k < METHOD_COUNT; k++) {
        if (refusal_of(METHODS[k], problem, alone) == NULL) {
            const candidate next = {METHODS[k], cost_of(METHODS[k], problem)};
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
double sf_exact_cost(const sf_problem *problem) {
    candidate ranked[METHOD_COUNT];
    const candidate *best = &ranked[0];
    return rank_methods(problem, true, ranked) > 0 ? sf_max(best->cost, best->method->cost(problem))
                                                   : INFINITY;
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

static steadfit_status solve_by_cost(const sf_problem *problem, const sf_stopping *stopping,
                                     sf_solution *solution) {
    candidate ranked[METHOD_COUNT];
    const int count = rank_methods(problem, sf_problem_cluster(problem) == NULL, ranked);
    const double pass_cost = sf_pass_cost(problem->design, problem->loss.outputs);
    const double last_pass = solution->passes + stopping->max_passes;
    double spent = 0;
    solution->converged = false;
    for (int place = 0; place < count && !solution->converged && solution->passes < last_pass;
         place++) {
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

static steadfit_status solve_by_name(const sf_problem *problem, const sf_stopping *stopping,
                                     const char *name, sf_solution *solution) {
    steadfit_error *error = problem->design->run->error;
    char names[128] = "";
    for (int k = 0; k < METHOD_COUNT; k++) {
        if (strcmp(METHODS[k]->name, name) == 0) {
            const char *reason =
                refusal_of(METHODS[k], problem, sf_problem_cluster(problem) == NULL);
            if (reason != NULL) {
                return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                               "--method %s cannot fit this problem: %s; %s can", name, reason,
                               sf_newton_cg.name);
            }
            return run_method(METHODS[k], problem, stopping, solution);
        }
        const size_t used = strlen(names);
        (void)snprintf(names + used, sizeof names - used, "%s%s", k > 0 ? ", " : "",
                       METHODS[k]->name);
    }
    return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--method must be one of %s, not \"%s\"", names,
                   name);
}

steadfit_status sf_solve_exactly(const sf_problem *problem, const sf_stopping *stopping,
                                 const char *method, sf_solution *solution) {
    if (problem->loss.kind->kinked && problem->lambda == 0) {
        return SF_FAIL(problem->design->run->error, STEADFIT_BAD_ARGUMENT,
                       "%s loss needs lambda > 0: without a penalty its minimiser is not unique, "
                       "and no gap can be proven",
                       problem->loss.kind->name);
    }
    if (method == NULL && solution->preconditioner != NULL) {
        return run_method(&sf_newton, problem, stopping, solution);
    }
    return method != NULL ? solve_by_name(problem, stopping, method, solution)
                          : solve_by_cost(problem, stopping, solution);
}
