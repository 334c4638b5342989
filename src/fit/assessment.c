#include "fit/assessment.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "fit/guarantees.h"
#include "model/predict.h"

/* Shares of the gain over a constant guess that is lost on new rows. */
static const double MODERATE_OVERFIT = 0.15;
static const double LARGE_OVERFIT = 0.4;

/* A model that gains less than this share of the constant's loss has fitted next to nothing. */
static const double NEGLIGIBLE_GAIN = 0.02;

static sf_totals share_wrong(const void *context, sf_range rows) {
    const sf_fit *fit = context;
    const sf_problem *problem = &fit->problem;
    const bool signs = problem->loss.outputs == 1;
    const double positive = fit->spec->task.classes.positive;
    double wrong[SF_BLOCK_ROWS];
    sf_fit_decide(fit, fit->spec->threshold, rows,
                  fit->solution.scores + rows.first * problem->loss.outputs, wrong);
    for (int64_t i = 0; i < rows.count; i++) {
        const double target = problem->targets[rows.first + i];
        wrong[i] = signs ? (wrong[i] == positive) != (target > 0) : wrong[i] != target;
    }
    return (sf_totals){{sf_problem_mean(problem, rows, wrong)}};
}

static double training_error(const sf_fit *fit) {
    return sf_rows_sum(
        fit->problem.design->x,
        sf_map_rows(sf_fit_run(fit), sf_problem_rows(&fit->problem), share_wrong, fit).of[0]);
}

static sf_overfit grade_of(double share_lost) {
    if (share_lost < MODERATE_OVERFIT) {
        return share_lost <= 0 ? SF_OVERFIT_NONE : SF_OVERFIT_SLIGHT;
    }
    return share_lost < LARGE_OVERFIT ? SF_OVERFIT_MODERATE : SF_OVERFIT_LARGE;
}

sf_generalisation sf_assess_held_out(const sf_fit *fit, const sf_held_out_figures *held_out) {
    const double training_loss = sf_fit_loss(fit);
    const double gain = held_out->constant_training_loss - training_loss;
    const double lost = (held_out->loss.value - training_loss) / gain;
    const bool is_graded = gain > NEGLIGIBLE_GAIN * held_out->constant_loss && isfinite(lost);
    return (sf_generalisation){.overfit = is_graded ? grade_of(lost) : SF_OVERFIT_UNGRADED,
                               .share_lost = lost,
                               .has_r2 = fit->spec->task.loss->quadratic,
                               .r2 = 1 - held_out->loss.value / held_out->constant_loss};
}

static int64_t count_shrunk_rows(const sf_fit *fit) {
    const sf_row_limit limit = sf_fit_row_limit(fit);
    int64_t shrunk = 0;
    for (int64_t i = 0; i < fit->data->x.rows; i++) {
        shrunk += sf_row_shrink(limit, fit->data->row_squares[i]) < 1;
    }
    return shrunk;
}

static steadfit_status assess_amounts(const sf_fit *fit, sf_assessment *assessment) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    if (problem->loss.kind->quadratic) {
        assessment->amount_kind = sf_amount_kind_of(problem);
    }
    if (!sf_has_log_link(problem->loss.kind)) {
        return STEADFIT_OK;
    }
    const sf_sample sample = sf_fit_sample(fit, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    const sf_scored_amounts rows = {&problem->loss, &sample, problem->targets, fit->solution.scores,
                                    problem->offsets};
    assessment->amounts = sf_total_amounts(&rows);
    assessment->dispersion = sf_dispersion_of(&rows);
    return STEADFIT_OK;
}

steadfit_status sf_assess_fit(const sf_fit *fit, sf_assessment *assessment) {
    const sf_spec *spec = fit->spec;
    const sf_solution *solution = &fit->solution;
    const double start = fit->gradient.history.start_objective;
    *assessment = (sf_assessment){
        .training_loss = sf_fit_loss(fit),
        /* No loss is negative, so F - F* is at most F. */
        .relative_gap = solution->gap == 0 ? 0 : sf_min(1, solution->gap / solution->objective),
        .objective_rose = !sf_fit_is_exact(fit) &&
                          solution->objective > start + sf_allowed_gap(&fit->stopping, start),
        .shrunk_rows = spec->bounds.certifies ? count_shrunk_rows(fit) : 0};
    if (spec->task.classes.count > 0) {
        assessment->training_error = training_error(fit);
    }
    SF_TRY(assess_amounts(fit, assessment));
    if (fit->held_out != NULL) {
        assessment->generalisation = sf_assess_held_out(fit, fit->held_out);
    }
    SF_TRY(sf_find_separation(fit, &assessment->separation));
    return spec->bounds.reported ? sf_fit_guarantees(fit, &assessment->guarantees) : STEADFIT_OK;
}
