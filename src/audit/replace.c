#include "audit/replace.h"

#include <string.h>

#include "audit/budget.h"
#include "audit/pairs.h"
#include "audit/retrain.h"
#include "base/error.h"
#include "base/scalar.h"
#include "bounds/recurrence.h"
#include "fit/gradient.h"
#include "fit/guarantees.h"
#include "linalg/submatrix.h"
#include "resample/pool.h"
#include "solvers/proximal/lasso.h"
#include "solvers/solver.h"
#include "solvers/stochastic/linear.h"

/* One row moves F by about 1 / n^2, of which the solver may leave this share. */
static const double SHARE_OF_MOVE = 1e-4;
static const double LOOSEST_TOLERANCE = 1e-10;
static const double KINKED_TOLERANCE = 1e-8;

typedef struct neighbours {
    const sf_training *training;
    sf_pool pool;
    double *start;
    sf_hessian hessian;
} neighbours;

/* A problem of one side's own, which points into itself. */
typedef struct variant {
    sf_matrix x;
    sf_design design;
    sf_problem problem;
} variant;

/* What the row weighs within the holder's unit; 0 if it is not part of it. */
static double weight_within(const sf_pool *pool, int64_t holder, int64_t row) {
    const sf_training *training = pool->training;
    if (sf_row_holder(pool, row) != holder) {
        return 0;
    }
    const double weight = sf_problem_weight(&training->problem, row);
    return pool->kind == SF_COPY_UNITS ? weight / training->data->weights[row] : weight;
}

static void leave_by_weight(const sf_pool *pool, int64_t unit, sf_arena *memory,
                            sf_problem *problem) {
    const int64_t rows = sf_problem_rows(problem);
    const int64_t holder = sf_pool_holder(pool, unit);
    double *weights = SF_NEW(memory, double, rows);
    problem->total_weight = 0;
    for (int64_t i = 0; i < rows && weights != NULL; i++) {
        weights[i] = sf_problem_weight(problem, i) - weight_within(pool, holder, i);
        problem->total_weight += weights[i];
    }
    problem->weights = weights;
}

/* The bound on a gradient method needs the other row in the very same place, hence a copy. */
static void swap_in_place(const sf_side *side, sf_arena *memory, variant *own) {
    const int64_t count = side->recipe->rows;
    int64_t *rows = SF_NEW(memory, int64_t, count);
    double *targets = SF_NEW(memory, double, count);
    double *squares = SF_NEW(memory, double, count);
    if (memory->failed) {
        return;
    }
    for (int64_t place = 0; place < count; place++) {
        rows[place] = sf_side_row(side, place);
        targets[place] = own->problem.targets[rows[place]];
        squares[place] = own->design.row_squares[rows[place]];
    }
    own->x = sf_gather_rows(own->design.x, count, rows, memory);
    own->design.x = &own->x;
    own->design.row_squares = squares;
    own->problem.targets = targets;
    own->problem.total_weight = (double)count;
}

static steadfit_status solve_exactly(const neighbours *work, const sf_problem *problem,
                                     sf_solution *solution) {
    const double units = (double)work->pool.count;
    const double tolerance = problem->loss.kind->kinked
                                 ? KINKED_TOLERANCE
                                 : sf_min(SHARE_OF_MOVE / units / units, LOOSEST_TOLERANCE);
    sf_stopping goal = sf_stopping_for(problem, sf_min(tolerance, work->training->goal.tolerance));
    goal.seed = work->training->goal.seed;
    goal.estimate_suffices = true;
    solution->preconditioner = work->hessian.factor != NULL ? &work->hessian : NULL;
    return sf_solve_penalised(problem, &goal, work->training->options->solving.method, solution);
}

/* The unit's weighted loss, in units of the mean weight. `scores` has room for two rows. */
static double loss_of_unit(const sf_pool *pool, int64_t unit, const double *raw, double *scores) {
    const sf_problem *problem = &pool->training->problem;
    const sf_design *design = problem->design;
    const int32_t outputs = problem->loss.outputs;
    const int64_t holder = sf_pool_holder(pool, unit);
    double sum = 0;
    for (int64_t row = 0; row < design->x->rows; row++) {
        const double weight = weight_within(pool, holder, row);
        if (weight > 0) {
            problem->loss.kernels->scores(design->x, (sf_range){row, 1}, outputs, raw, scores);
            if (design->intercept) {
                problem->loss.kernels->add(outputs, 1, raw + design->x->columns * outputs, scores);
            }
            double loss = 0;
            problem->loss.kind->evaluate(&problem->loss, 1, scores, problem->targets + row, &loss,
                                         scores + outputs, NULL);
            sum += weight * loss;
        }
    }
    return sum * (double)pool->count / problem->total_weight;
}

static bool has_plain_rows(const neighbours *work) {
    return work->training->problem.weights == NULL && work->pool.kind != SF_GROUP_UNITS;
}

static steadfit_status fit_side(const void *context, const sf_side *side, const sf_run *run,
                                double *coefficients, double losses[2]) {
    SF_SCOPED_ARENA(memory);
    const neighbours *work = context;
    variant own = {.design = work->training->design, .problem = work->training->problem};
    own.design.run = run;
    own.problem.design = &own.design;
    const int32_t outputs = own.problem.loss.outputs;
    const int64_t size = sf_problem_size(&own.problem);
    double *scores = SF_NEW(&memory, double, (sf_problem_rows(&own.problem) + 1) * outputs);
    double *raw = SF_NEW(&memory, double, size);
    if (side->recipe != NULL && has_plain_rows(work)) {
        swap_in_place(side, &memory, &own);
    } else {
        leave_by_weight(&work->pool, side->units[1 - side->kept], &memory, &own.problem);
    }
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    memcpy(coefficients, work->start, (size_t)size * sizeof *coefficients);
    if (side->recipe == NULL) {
        sf_solution solution = {.coefficients = coefficients, .scores = scores};
        SF_TRY(solve_exactly(work, &own.problem, &solution));
    } else {
        sf_sgd_config recipe = *side->recipe;
        recipe.rows = sf_problem_rows(&own.problem);
        recipe.batch = sf_min_count(work->training->recipe.batch, recipe.rows);
        sf_step_view view;
        SF_TRY(sf_step_view_create(&own.problem, &recipe, &memory, &view));
        SF_TRY(sf_descend(&view, &recipe, side->observer, coefficients));
    }
    memcpy(raw, coefficients, (size_t)size * sizeof *raw);
    sf_design_to_raw(&own.design, outputs, raw);
    for (int k = 0; k < 2; k++) {
        losses[k] = loss_of_unit(&work->pool, side->units[k], raw, scores);
    }
    return STEADFIT_OK;
}

static steadfit_status find_bound(const neighbours *work, sf_premises *premises,
                                  sf_pairing *pairing) {
    SF_TRY(sf_training_premises(work->training, premises));
    premises->rows--;
    pairing->premises = premises;
    if (work->pool.kind == SF_GROUP_UNITS) {
        pairing->obstacle = "the theorems replace one row, not a group";
    } else if (pairing->recipe != NULL) {
        pairing->obstacle = sf_recurrence_obstacle(premises, pairing->recipe);
    } else {
        sf_stability stability;
        SF_TRY(sf_training_stability(work->training, premises, &stability));
        pairing->obstacle = stability.obstacle;
        pairing->bound = stability.distance;
    }
    return STEADFIT_OK;
}

static steadfit_status run_pairs(neighbours *work, json_t **section) {
    const sf_training *training = work->training;
    const bool exact = sf_training_is_exact(training);
    sf_pairing pairing = {.pairs = sf_pairs_to_run(training),
                          .units = work->pool.count,
                          .unit_name = sf_pool_unit_name(&work->pool),
                          .size = sf_problem_size(&training->problem),
                          .seed = training->options->solving.seed,
                          .cost = sf_training_job_cost(training),
                          .fit = fit_side,
                          .context = work,
                          .recipe = exact ? NULL : &training->recipe};
    sf_premises premises;
    SF_TRY(find_bound(work, &premises, &pairing));
    if (!exact) {
        (void)sf_gradient_start(training, work->start);
    } else if (sf_refits_start_warm(training)) {
        memcpy(work->start, training->solution.coefficients, (size_t)pairing.size * sizeof(double));
        SF_TRY(sf_hessian_to_lend(training, 2 * pairing.pairs, &work->hessian));
    }
    return sf_run_pairs(&pairing, &training->run, section);
}

steadfit_status sf_replace_rows(const sf_training *training, json_t **section) {
    SF_SCOPED_ARENA(memory);
    neighbours work = {.training = training,
                       .start = SF_NEW(&memory, double, sf_problem_size(&training->problem))};
    SF_TRY(sf_pool_create(training, &memory, &work.pool));
    const steadfit_status status = run_pairs(&work, section);
    sf_arena_release(&work.hessian.memory);
    return status;
}
