#include "audit/replace.h"

#include <string.h>

#include "audit/budget.h"
#include "audit/pairs.h"
#include "audit/retrain.h"
#include "base/error.h"
#include "base/scalar.h"
#include "bounds/recurrence.h"
#include "fit/fit.h"
#include "fit/guarantees.h"
#include "fit/validation.h"
#include "linalg/submatrix.h"
#include "resample/refit.h"
#include "solvers/solver.h"
#include "solvers/stochastic/linear.h"

/* One row moves F by about 1 / n^2, of which the solver may leave this share. */
static const double SHARE_OF_MOVE = 1e-4;
static const double LOOSEST_TOLERANCE = 1e-10;
static const double KINKED_TOLERANCE = 1e-8;

typedef struct neighbours {
    const sf_fit *fit;
    sf_units units;
    double *start;
    sf_hessian hessian;
} neighbours;

/* A problem of one side's own, which points into itself. */
typedef struct variant {
    sf_matrix x;
    sf_design design;
    sf_problem problem;
} variant;

/* The bound on a gradient method needs the other row in the very same place, hence a copy. */
static void swap_in_place(const sf_side *side, sf_arena *memory, variant *own) {
    const int64_t count = side->config->rows;
    int64_t *rows = SF_NEW(memory, int64_t, count);
    double *targets = SF_NEW(memory, double, count);
    double *squares = SF_NEW(memory, double, count);
    if (memory->failed) {
        return;
    }
    own->design = *own->problem.design;
    own->problem.design = &own->design;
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

static steadfit_status solve_exactly(const neighbours *work, const sf_refit *refit,
                                     sf_solution *solution) {
    const sf_problem *problem = refit->problem;
    const double units = (double)work->units.draws;
    const double tolerance = problem->loss.kind->kinked
                                 ? KINKED_TOLERANCE
                                 : sf_min(SHARE_OF_MOVE / units / units, LOOSEST_TOLERANCE);
    sf_stopping stopping =
        sf_stopping_for(problem, sf_min(tolerance, work->fit->stopping.tolerance));
    stopping.seed = work->fit->stopping.seed;
    stopping.estimate_suffices = true;
    solution->preconditioner = work->hessian.factor != NULL ? &work->hessian : NULL;
    return sf_refit_solve(refit, &stopping, solution);
}

/* The unit's weighted loss, in units of the mean weight. `scores` has room for two rows. */
static double loss_of_unit(const neighbours *work, int64_t draw, const double *raw,
                           double *scores) {
    const sf_problem *problem = &work->fit->problem;
    const sf_design *design = problem->design;
    const int32_t outputs = problem->loss.outputs;
    const sf_units *units = &work->units;
    const sf_range members = sf_unit_members(units, sf_unit_of_draw(units, draw));
    double sum = 0;
    for (int64_t k = members.first; k < members.first + members.count; k++) {
        const int64_t row = units->rows[k];
        problem->loss.kernels->scores(design->x, (sf_range){row, 1}, outputs, raw, scores);
        if (design->intercept) {
            problem->loss.kernels->add(outputs, 1, raw + design->x->columns * outputs, scores);
        }
        double loss = 0;
        problem->loss.kind->evaluate(&problem->loss, 1, scores, problem->targets + row, &loss,
                                     scores + outputs, NULL);
        sum += units->leaving[row] * loss;
    }
    return sum * (double)units->draws;
}

static bool has_plain_rows(const neighbours *work) {
    return work->fit->problem.weights == NULL && work->units.kind != SF_GROUP_UNITS;
}

static steadfit_status descend(const neighbours *work, const sf_side *side, const sf_refit *refit,
                               double *coefficients) {
    SF_SCOPED_ARENA(memory);
    variant own;
    if (has_plain_rows(work)) {
        own.problem = sf_problem_bind(refit->problem, refit->run, &memory);
        swap_in_place(side, &memory, &own);
    } else {
        SF_TRY(sf_refit_pose(refit, NULL, &memory, &own.problem));
    }
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(refit->run->error);
    }
    sf_sgd_config config = *side->config;
    config.rows = sf_problem_rows(&own.problem);
    config.batch = sf_min_count(work->fit->gradient.config.batch, config.rows);
    sf_step_view view;
    SF_TRY(sf_step_view_create(&own.problem, &config, &memory, &view));
    return sf_descend(&view, &config, side->observer, coefficients);
}

static steadfit_status fit_side(const void *context, const sf_side *side, const sf_run *run,
                                double *coefficients, double losses[2]) {
    SF_SCOPED_ARENA(memory);
    const neighbours *work = context;
    const sf_problem *problem = &work->fit->problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t size = sf_problem_size(problem);
    double *weights = SF_NEW(&memory, double, sf_problem_rows(problem));
    double *scores = SF_NEW(&memory, double, (sf_problem_rows(problem) + 1) * outputs);
    double *raw = SF_NEW(&memory, double, size);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const int64_t leaving = sf_unit_of_draw(&work->units, side->units[1 - side->kept]);
    sf_weigh_without(problem, &work->units, leaving, weights);
    const sf_refit refit = {.run = run,
                            .problem = problem,
                            .weights = weights,
                            .renormalises = true,
                            .method = work->fit->spec->method};
    memcpy(coefficients, work->start, (size_t)size * sizeof *coefficients);
    sf_solution solution = {.coefficients = coefficients, .scores = scores};
    SF_TRY(side->config == NULL ? solve_exactly(work, &refit, &solution)
                                : descend(work, side, &refit, coefficients));
    memcpy(raw, coefficients, (size_t)size * sizeof *raw);
    sf_design_to_raw(problem->design, outputs, raw);
    for (int k = 0; k < 2; k++) {
        losses[k] = loss_of_unit(work, side->units[k], raw, scores);
    }
    return STEADFIT_OK;
}

static steadfit_status find_bound(const neighbours *work, sf_hypotheses *hypotheses,
                                  sf_pairing *pairing) {
    SF_TRY(sf_fit_hypotheses(work->fit, hypotheses));
    hypotheses->rows--;
    pairing->hypotheses = hypotheses;
    if (work->units.kind == SF_GROUP_UNITS) {
        pairing->obstacle = "the theorems replace one row, not a group";
    } else if (pairing->config != NULL) {
        pairing->obstacle = sf_recurrence_obstacle(hypotheses, pairing->config);
    } else {
        sf_stability stability;
        SF_TRY(sf_fit_stability(work->fit, hypotheses, &stability));
        pairing->obstacle = stability.obstacle;
        pairing->bound = stability.distance;
    }
    return STEADFIT_OK;
}

static steadfit_status run_pairs(neighbours *work, json_t **section) {
    const sf_fit *fit = work->fit;
    const bool exact = sf_fit_is_exact(fit);
    sf_pairing pairing = {.pairs = sf_pairs_to_run(fit),
                          .units = work->units.draws,
                          .unit_name = sf_units_name(&work->units),
                          .size = sf_problem_size(&fit->problem),
                          .seed = fit->draw.seed,
                          .cost = sf_fit_job_cost(fit),
                          .fit = fit_side,
                          .context = work,
                          .config = exact ? NULL : &fit->gradient.config};
    sf_hypotheses hypotheses;
    SF_TRY(find_bound(work, &hypotheses, &pairing));
    if (!exact) {
        (void)sf_gradient_start(fit->spec, &fit->problem, work->start);
    } else if (sf_refits_start_warm(fit)) {
        memcpy(work->start, fit->solution.coefficients, (size_t)pairing.size * sizeof(double));
        SF_TRY(sf_hessian_to_lend(fit, 2 * pairing.pairs, &work->hessian));
    }
    return sf_run_pairs(&pairing, sf_fit_run(fit), section);
}

steadfit_status sf_replace_rows(const sf_fit *fit, json_t **section) {
    SF_SCOPED_ARENA(memory);
    neighbours work = {.fit = fit,
                       .start = SF_NEW(&memory, double, sf_problem_size(&fit->problem))};
    const sf_sampling sampling = sf_fit_sampling(fit);
    SF_TRY(sf_units_to_draw(&fit->problem, &sampling, fit->data->name, &memory, &work.units));
    const steadfit_status status = run_pairs(&work, section);
    sf_arena_release(&work.hessian.memory);
    return status;
}
