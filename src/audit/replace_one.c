/* The paired runs of audit/pairs.h, for a linear model and for a caller's objective. The penalties,
 * the scaling, the loss's parameter, the step sizes and the number of epochs stay those of the run
 * on all rows, as the bounds assume. */
#include <string.h>

#include "audit/experiments.h"
#include "base/error.h"
#include "base/scalar.h"
#include "bounds/recurrence.h"
#include "bounds/sgd.h"
#include "fit/guarantees.h"
#include "fit/validation.h"
#include "resample/refit.h"
#include "solvers/solver.h"
#include "solvers/stochastic/linear.h"
#include "solvers/stochastic/loop.h"
#include "solvers/subsample.h"

/* ---- A linear model -------------------------------------------------------------------- */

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

/* The bound on a gradient method needs the other row in the very same place, hence a copy. */
static steadfit_status swap_in_place(const sf_side *side, const sf_refit *refit, sf_arena *memory,
                                     sf_problem *problem) {
    const int64_t count = side->config->rows;
    int64_t *rows = SF_NEW(memory, int64_t, count);
    sf_row_subset *copy = SF_NEW(memory, sf_row_subset, 1);
    const sf_problem bound = sf_problem_bind(refit->problem, refit->run, memory);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(refit->run->error);
    }
    for (int64_t place = 0; place < count; place++) {
        rows[place] = sf_side_row(side, place);
    }
    sf_row_subset_copy(&bound, count, rows, memory, copy);
    *problem = copy->problem;
    problem->total_weight = (double)count;
    return memory->failed ? SF_OUT_OF_MEMORY(refit->run->error) : STEADFIT_OK;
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
        sf_problem_losses(problem, (sf_range){row, 1}, scores, &loss, scores + outputs, NULL);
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
    sf_problem problem;
    SF_TRY(has_plain_rows(work) ? swap_in_place(side, refit, &memory, &problem)
                                : sf_refit_pose(refit, NULL, &memory, &problem));
    sf_sgd_config config = *side->config;
    config.rows = sf_problem_rows(&problem);
    config.batch = sf_min_count(work->fit->gradient.config.batch, config.rows);
    sf_step_view view;
    SF_TRY(sf_step_view_create(&problem, &config, &memory, &view));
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

static steadfit_status run_pairs(neighbours *work, int64_t pairs, sf_paired_runs *result) {
    const sf_fit *fit = work->fit;
    const bool exact = sf_fit_is_exact(fit);
    sf_pairing pairing = {.pairs = pairs,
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
        SF_TRY(sf_shared_preconditioner(fit, 2 * pairing.pairs, &work->hessian));
    }
    return sf_run_pairs(&pairing, sf_fit_run(fit), result);
}

steadfit_status sf_run_replace_one(sf_audit *audit, int64_t pairs) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = audit->fit;
    sf_paired_runs *result = SF_NEW(fit->memory, sf_paired_runs, 1);
    neighbours work = {.fit = fit,
                       .start = SF_NEW(&memory, double, sf_problem_size(&fit->problem))};
    if (result == NULL || memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    const sf_sampling sampling = sf_fit_sampling(fit);
    SF_TRY(sf_units_to_draw(&fit->problem, &sampling, fit->data->name, &memory, &work.units));
    audit->pairs = result;
    const steadfit_status status = run_pairs(&work, pairs, result);
    sf_arena_release(&work.hessian.memory);
    return status;
}

/* ---- A caller's objective -------------------------------------------------------------- */

typedef struct placed_objective {
    const steadfit_objective *objective;
    const double *start;
    const sf_side *side;
} placed_objective;

static double loss_in_place(void *context, int64_t place, const double *parameters,
                            double *gradient) {
    const placed_objective *self = context;
    return self->objective->loss(self->objective->context, sf_side_row(self->side, place),
                                 parameters, gradient);
}

static void project(void *context, double step, double *parameters) {
    const steadfit_objective *objective = ((const placed_objective *)context)->objective;
    objective->project(objective->context, step, parameters);
}

static steadfit_status fit_objective_side(const void *context, const sf_side *side,
                                          const sf_run *run, double *parameters, double losses[2]) {
    placed_objective self = *(const placed_objective *)context;
    self.side = side;
    const steadfit_objective *whole = self.objective;
    steadfit_objective part = *whole;
    part.rows--;
    part.context = &self;
    part.loss = loss_in_place;
    part.project = whole->project != NULL ? project : NULL;
    memcpy(parameters, self.start, (size_t)whole->size * sizeof *parameters);
    SF_TRY(sf_descend_objective(run, &part, side->config, side->observer, parameters));
    for (int k = 0; k < 2; k++) {
        losses[k] = whole->loss(whole->context, side->units[k], parameters, NULL);
    }
    return STEADFIT_OK;
}

steadfit_status sf_run_objective_pairs(const steadfit_objective *objective, const sf_spec *spec,
                                       const sf_sgd_config *config, const double *start,
                                       const sf_run *run, sf_paired_runs *result) {
    if (objective->rows < 2) {
        return SF_FAIL(run->error, STEADFIT_BAD_ARGUMENT, "--replace needs at least two rows");
    }
    sf_hypotheses hypotheses = sf_objective_hypotheses(objective, spec->bounds.delta);
    hypotheses.rows--;
    const placed_objective context = {.objective = objective, .start = start};
    const sf_pairing pairing = {.pairs = spec->audit.pairs.count,
                                .units = objective->rows,
                                .unit_name = "rows",
                                .size = objective->size,
                                .seed = spec->seed,
                                .fit = fit_objective_side,
                                .context = &context,
                                .config = config,
                                .obstacle = sf_recurrence_obstacle(&hypotheses, config),
                                .hypotheses = &hypotheses};
    /* The caller's functions are promised the caller's thread. */
    sf_run alone = *run;
    alone.threads = 1;
    return sf_run_pairs(&pairing, &alone, result);
}
