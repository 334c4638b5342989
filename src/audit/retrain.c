#include "audit/retrain.h"

#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "fit/prepare.h"
#include "fit/solving.h"
#include "linalg/paging.h"
#include "linalg/sampling.h"
#include "platform/jobs.h"
#include "solvers/solver.h"
#include "solvers/subsample.h"

static const double FITS_PER_TUNING = 5;

/* A lent factor pays if a solve with it costs at most this many passes. */
static const double DEAREST_SOLVE = 2;

/* Entries of data that each thread may copy. */
static const double LARGEST_COPY = 1 << 22;

static const sf_hessian_plan EXACT = {.sample = INFINITY};

double sf_training_cost(const sf_training *training) {
    const sf_problem *problem = &training->problem;
    return sf_training_is_exact(training)
               ? sf_exact_cost(problem)
               : (double)(training->recipe.epochs + 2) *
                     sf_pass_cost(problem->design, problem->loss.outputs);
}

double sf_training_job_cost(const sf_training *training) {
    const bool serial = !sf_training_is_exact(training) && !sf_must_stream(training->design.x);
    return sf_min(sf_training_cost(training), serial ? SF_SERIAL_JOB : INFINITY);
}

/* Without a penalty the minimiser may not be unique, and a refit would lean towards its start. */
bool sf_refits_start_warm(const sf_training *training) {
    return sf_training_is_exact(training) && training->problem.penalty.lambda > 0;
}

static bool is_worth_lending(const sf_training *training, int64_t refits) {
    const sf_problem *problem = &training->problem;
    const double size = (double)sf_problem_size(problem);
    return sf_refits_start_warm(training) && sf_penalty_is_ridge(problem) &&
           !problem->loss.kind->kinked && size < (double)sf_problem_global_rows(problem) / 4 &&
           sf_hessian_solve_cost(problem) <=
               DEAREST_SOLVE * sf_pass_cost(problem->design, problem->loss.outputs) &&
           sf_hessian_cost(problem, EXACT) <= (double)refits * sf_exact_cost(problem) / 4;
}

steadfit_status sf_hessian_to_lend(const sf_training *original, int64_t refits,
                                   sf_hessian *hessian) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &original->problem;
    *hessian = (sf_hessian){.problem = problem};
    if (!is_worth_lending(original, refits)) {
        return STEADFIT_OK;
    }
    sf_passes passes = sf_passes_create(problem->design, problem->loss.outputs, &memory);
    sf_point point = {
        .coefficients = original->solution.coefficients,
        .scores = original->solution.scores,
        .curvatures = SF_NEW(&memory, double, (sf_problem_rows(problem) * problem->loss.outputs))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(original->run.error);
    }
    sf_problem_evaluate_scored(problem, &passes, &point);
    return sf_hessian_update(hessian, EXACT, point.curvatures);
}

steadfit_status sf_retrainer_start(sf_retrainer *refitter, int64_t refits) {
    const sf_training *original = refitter->original;
    const bool tunes = original->peeks.lambda && !refitter->keeps_lambda;
    refitter->cost = sf_training_job_cost(original) * (tunes ? FITS_PER_TUNING : 1);
    return tunes ? STEADFIT_OK : sf_hessian_to_lend(original, refits, &refitter->hessian);
}

static void start_warm(const sf_retrainer *refitter, sf_training *training) {
    const sf_design *design = &training->design;
    const int32_t outputs = training->problem.loss.outputs;
    double *coefficients = training->solution.coefficients;
    memcpy(coefficients, refitter->start,
           (size_t)sf_problem_size(&training->problem) * sizeof *coefficients);
    /* A rare column may have lost all its rows, and only the penalty would move its weight. */
    for (int64_t j = 0; j < design->x->columns && design->centers != NULL; j++) {
        if (design->centers[j] == 0) {
            memset(coefficients + j * outputs, 0, (size_t)outputs * sizeof *coefficients);
        }
    }
    sf_design_from_raw(design, outputs, coefficients);
    if (refitter->hessian.factor != NULL) {
        training->solution.preconditioner = &refitter->hessian;
    }
}

/* A certified run learns nothing but its coefficients, so its shrunk rows serve again. Its choice
 * by the bound stands too, since no bound holds for weighted rows. */
static steadfit_status reweigh(const sf_training *original, const sf_run *run, sf_arena *memory,
                               sf_retrained *refit) {
    sf_training *training = &refit->training;
    *training = *original;
    training->data = &refit->data;
    training->options = &refit->options;
    training->memory = memory;
    training->run = *run;
    training->design.run = &training->run;
    training->history = (sf_history){0};
    sf_problem *problem = &training->problem;
    problem->design = &training->design;
    problem->weights = refit->data.weights;
    problem->total_weight = 0;
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        problem->total_weight += problem->weights[i];
    }
    training->solution = (sf_solution){
        .coefficients = SF_NEW(memory, double, sf_problem_size(problem)),
        .scores = SF_NEW(memory, double, (sf_problem_rows(problem) * problem->loss.outputs))};
    return memory->failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
}

/* Tuning and gradient methods go by the rows' numbers, and a ridge takes too few passes. */
static bool is_worth_copying(const sf_training *training) {
    const sf_matrix *x = training->design.x;
    return sf_training_is_exact(training) && !sf_lambda_is_open(training->options) &&
           !sf_l1_is_open(training->options) && training->problem.weights != NULL &&
           !training->problem.loss.kind->quadratic && !sf_must_stream(x) &&
           (double)sf_global_entries(x) <= LARGEST_COPY;
}

/* A resample lacks over a third of the rows, which every pass would read in vain. */
static steadfit_status solve_drawn_rows(sf_training *training) {
    SF_SCOPED_ARENA(memory);
    const sf_problem whole = training->problem;
    int64_t *rows = SF_NEW(&memory, int64_t, sf_problem_rows(&whole) + 1);
    const int64_t count =
        rows != NULL ? sf_list_positive(sf_problem_rows(&whole), whole.weights, rows) : 0;
    sf_passes passes = sf_passes_create(whole.design, whole.loss.outputs, &memory);
    sf_row_subset drawn;
    sf_row_subset_copy(&whole, count, rows, &memory, &drawn);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    training->problem = drawn.problem;
    const steadfit_status status = sf_training_solve(training);
    const sf_loss learned = training->problem.loss;
    training->problem = whole;
    training->problem.loss = learned;
    SF_TRY(status);
    sf_passes_run(&passes, (sf_pass){.coefficients = training->solution.coefficients,
                                     .scores = training->solution.scores});
    return STEADFIT_OK;
}

steadfit_status sf_retrain(const sf_retrainer *refitter, const double *weights, bool are_counts,
                           uint64_t seed, const sf_run *run, sf_arena *memory,
                           sf_retrained *refit) {
    const sf_training *original = refitter->original;
    refit->data = *original->data;
    refit->data.weights = weights;
    refit->data.weights_are_counts = are_counts;
    refit->options = *original->options;
    refit->options.threads = run->threads;
    refit->options.monitor = run->monitor;
    refit->options.monitor_context = run->monitor_context;
    refit->options.solving.seed = seed;
    refit->options.gradient.trace = false;
    if (refitter->keeps_lambda) {
        refit->options.objective.lambda = original->problem.penalty.lambda;
        refit->options.objective.one_se = false;
    }

    sf_training *training = &refit->training;
    SF_TRY(sf_certifies(original->options)
               ? reweigh(original, run, memory, refit)
               : sf_training_prepare(training, &refit->data, &original->task, &refit->options,
                                     memory, run->error));
    training->unreported = true;
    if (sf_refits_start_warm(original)) {
        start_warm(refitter, training);
    }
    return is_worth_copying(training) ? solve_drawn_rows(training) : sf_training_solve(training);
}
