/* How large an audit's experiments are. What "full" adds is sized by a model of its cost, never by
 * a clock, so that the same command gives the same report. */
#include "audit/experiments.h"
#include "base/error.h"
#include "base/scalar.h"
#include "fit/tuning/tuning.h"
#include "linalg/rows.h"
#include "platform/jobs.h"

/* In the cost model's processor cycles: about two seconds of one core, and ten. An experiment
 * grows only within the first. The second is for work without which a chart would say less. */
static const double AIM = 4e9;
static const double BUDGET = 2e10;

/* Measured beyond that model: the delay of a step that waits for the one before, what a resample
 * spends on each weight, the runs behind each point of a search, and a path over l1 with its
 * held-out losses. */
static const double CYCLES_PER_STEP = 200;
static const double CYCLES_PER_WEIGHT = 400;
static const double FITS_PER_SURVEY = 2.5;
static const double FITS_PER_PATH = 30;

/* Fewer resamples would give no 95% interval, so these may cost several budgets. */
enum { USUAL_RESAMPLES = 200, FEWEST_RESAMPLES = 40, BUDGETS_FOR_FEWEST = 4 };

enum { USUAL_PAIRS = 20, FEWEST_PAIRS = 3 };

/* A shared factor pays if a solve with it costs at most this many passes. */
static const double DEAREST_SOLVE = 2;

static const sf_hessian_plan EXACT = {.sample = INFINITY};

static double solver_cost(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    return sf_fit_is_exact(fit) ? sf_exact_cost(problem)
                                : (double)(fit->gradient.config.epochs + 2) *
                                      sf_pass_cost(problem->design, problem->loss.outputs);
}

/* A gradient method's steps follow one another. */
double sf_fit_job_cost(const sf_fit *fit) {
    const bool serial = !sf_fit_is_exact(fit) && !sf_must_stream(fit->problem.design->x);
    return sf_min(solver_cost(fit), serial ? SF_SERIAL_JOB : INFINITY);
}

static double fit_cost(const sf_fit *fit) {
    const double steps = sf_fit_is_exact(fit) ? 0 : (double)sf_sgd_steps(&fit->gradient.config);
    return solver_cost(fit) + CYCLES_PER_STEP * steps;
}

static double resample_cost(const sf_fit *fit) {
    const double fits = 1 + (fit->l1_path != NULL ? FITS_PER_PATH : 0);
    return fits * fit_cost(fit) + CYCLES_PER_WEIGHT * (double)sf_problem_size(&fit->problem);
}

static double lambda_search_cost(const sf_fit *fit) {
    const double per_lambda = fit->l1_path != NULL ? FITS_PER_PATH : FITS_PER_SURVEY;
    return fit->tuning != NULL ? fit->tuning->count * per_lambda * fit_cost(fit) : 0;
}

bool sf_can_afford(const sf_fit *fit, double fits) {
    return fits * fit_cost(fit) <= BUDGET;
}

static int64_t resamples_at(double cost) {
    for (int64_t count = USUAL_RESAMPLES; count > FEWEST_RESAMPLES; count /= 2) {
        if ((double)count * cost <= AIM) {
            return count;
        }
    }
    return FEWEST_RESAMPLES * cost <= BUDGETS_FOR_FEWEST * BUDGET ? FEWEST_RESAMPLES : 0;
}

bool sf_resamples_keep_lambda(const sf_fit *fit) {
    return fit->spec->audit.resamples.by_budget && fit->tuning != NULL &&
           FEWEST_RESAMPLES * (resample_cost(fit) + lambda_search_cost(fit)) > AIM;
}

int64_t sf_resamples_to_fit(const sf_fit *fit) {
    if (!fit->spec->audit.resamples.by_budget) {
        return fit->spec->audit.resamples.count;
    }
    return resamples_at(resample_cost(fit) +
                        (sf_resamples_keep_lambda(fit) ? 0 : lambda_search_cost(fit)));
}

int64_t sf_pairs_to_run(const sf_fit *fit) {
    if (!fit->spec->audit.pairs.by_budget || sf_fit_is_exact(fit) || sf_is_sharded(&fit->data->x)) {
        return fit->spec->audit.pairs.count;
    }
    int64_t pairs = USUAL_PAIRS;
    while (pairs > FEWEST_PAIRS && 2 * (double)pairs * fit_cost(fit) > AIM) {
        pairs--;
    }
    return pairs;
}

/* ---- What refits share ----------------------------------------------------------------- */

/* Without a penalty the minimiser may not be unique, and a refit would lean towards its start. */
bool sf_refits_start_warm(const sf_fit *fit) {
    return sf_fit_is_exact(fit) && fit->problem.penalty.lambda > 0;
}

static bool is_worth_sharing(const sf_fit *fit, int64_t refits) {
    const sf_problem *problem = &fit->problem;
    const double size = (double)sf_problem_size(problem);
    return sf_refits_start_warm(fit) && (sf_penalty_is_ridge(problem) || fit->basis != NULL) &&
           !problem->loss.kind->kinked && problem->loss.kind->each_class == NULL &&
           size < (double)sf_problem_global_rows(problem) / 4 &&
           sf_hessian_solve_cost(problem) <=
               DEAREST_SOLVE * sf_pass_cost(problem->design, problem->loss.outputs) &&
           sf_hessian_cost(problem, EXACT) <= (double)refits * sf_exact_cost(problem) / 4;
}

steadfit_status sf_shared_preconditioner(const sf_fit *original, int64_t refits,
                                         sf_hessian *hessian) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &original->problem;
    *hessian = (sf_hessian){.problem = problem};
    if (!is_worth_sharing(original, refits)) {
        return STEADFIT_OK;
    }
    sf_passes passes = sf_passes_create(problem->design, problem->loss.outputs, &memory);
    sf_point point = {
        .coefficients = original->solution.coefficients,
        .scores = original->solution.scores,
        .curvatures = SF_NEW(&memory, double, (sf_problem_rows(problem) * problem->loss.outputs))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(original));
    }
    sf_problem_evaluate_scored(problem, &passes, &point);
    return sf_hessian_update(hessian, EXACT, point.curvatures);
}
