/* Curves first; then pairs, chosen by what the curves leave; then the factors of them all. */
#include <math.h>

#include "base/error.h"
#include "fit/terms/terms.h"
#include "fit/tuning/tuning.h"

/* Further updates make the held-out loss no better. */
static const int CURVE_UPDATES = 6;
static const int PAIR_UPDATES = 2;

/* Every factor starts as strong as so many rows. */
static const double START_ROWS = 30;

/* The likelihood knows little of groups, and nothing of time. So all factors then move together,
 * from those that independent rows would have upwards, to the least held-out loss. */
static steadfit_status rescale_factors(sf_fit *fit, double design_effect) {
    enum { STEP = 3, MOST_STEPS = 10 };
    SF_SCOPED_VALIDATOR(validator);
    const sf_held_out_request request = sf_fit_request(fit, SF_FOR_SEARCH);
    SF_TRY(sf_validator_create(&request, SF_SURVEY, &validator));
    sf_candidate best = {.lambda = 1, .risk = INFINITY};
    for (int step = 0; step < MOST_STEPS; step++) {
        sf_candidate next = {.lambda = pow(STEP, step) / design_effect};
        SF_TRY(sf_validator_survey(validator, next.lambda, &next.train_loss));
        SF_TRY(sf_score_candidate(fit, sf_validator_result(validator), &next));
        if (next.risk > best.risk && next.lambda > 1) {
            break;
        }
        best = next.risk < best.risk ? next : best;
    }
    for (int64_t b = 0; b < fit->basis->blocks.count; b++) {
        fit->basis->blocks.blocks[b].factor *= best.lambda;
    }
    return STEADFIT_OK;
}

static steadfit_status hold_out(sf_fit *fit) {
    SF_SCOPED_VALIDATOR(validator);
    const sf_held_out_request request = sf_fit_request(fit, SF_FOR_REFIT);
    SF_TRY(sf_validator_create(&request, SF_SURVEY, &validator));
    SF_TRY(sf_validator_survey_at(validator, &fit->solution));
    return sf_fit_keep_held_out(fit, sf_validator_result(validator));
}

static steadfit_status fit_terms(sf_fit *fit) {
    SF_SCOPED_ARENA(memory);
    SF_SCOPED_ARENA(first_rows);
    const sf_terms_spec *spec = &fit->spec->terms;
    sf_axes axes;
    sf_residuals residuals;
    SF_TRY(sf_find_axes(fit, &memory, &axes));
    SF_TRY(sf_residuals_start(fit, &memory, &residuals));
    const double factor = START_ROWS * sf_problem_curvature(&fit->problem) / residuals.rows;
    fit->basis = SF_NEW(fit->memory, sf_basis, 1);
    SF_TRY(fit->basis != NULL
               ? sf_basis_start(fit, axes.count + sf_most_pairs(spec), factor, fit->basis)
               : SF_OUT_OF_MEMORY(sf_fit_error(fit)));
    for (const sf_term_axis *axis = axes.list; axis < axes.list + axes.count; axis++) {
        const bool bends =
            axis->count > 2 || axis->kind != SF_AXIS_VALUE || spec->curved[axis->input];
        if (axis->kind != SF_AXIS_LEVELS && bends) {
            sf_basis_add(fit->basis, axis, NULL, factor, fit->memory);
        }
    }
    const bool has_pairs = sf_most_pairs(spec) > 0;
    SF_TRY(fit->memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit))
                               : sf_pose_basis(fit, has_pairs ? &first_rows : fit->memory));
    if (fit->data->groups != NULL) { /* before the curves can learn them by heart */
        SF_TRY(sf_smooth(fit, 0, false, &residuals));
        sf_measure_design_effect(fit, &residuals);
    }
    int updates = CURVE_UPDATES;
    if (has_pairs) {
        SF_TRY(sf_smooth(fit, updates, false, &residuals));
        SF_TRY(sf_choose_pairs(fit, &axes, &residuals));
        sf_arena_release(&first_rows);
        SF_TRY(sf_pose_basis(fit, fit->memory));
        updates = PAIR_UPDATES;
    }
    if (fit->data->groups != NULL || fit->spec->time.values != NULL) {
        SF_TRY(sf_smooth(fit, updates, false, &residuals));
        SF_TRY(rescale_factors(fit, residuals.design_effect));
        updates = 0;
    }
    SF_TRY(sf_smooth(fit, updates, true, &residuals));
    SF_TRY(sf_flatten_ends(fit, &residuals.units));
    return hold_out(fit);
}

static bool names_terms(const sf_terms_spec *spec) {
    return !spec->curves_all || spec->pair_count > 0;
}

/* A parameter of the loss is the plain fit's, so that the two can be compared. From the residuals
 * of many terms it would shrink, and let them fit still more. */
steadfit_status sf_tune_terms(sf_fit *fit, sf_purpose purpose) {
    (void)purpose; /* refits keep their terms, so only a report asks */
    sf_spec *plain_spec = SF_NEW(fit->memory, sf_spec, 1);
    sf_fit plain = *fit;
    SF_TRY(sf_fit_start_solution(&plain));
    *plain_spec = *fit->spec;
    plain_spec->tunes = SF_TUNE_LAMBDA;
    plain.spec = plain_spec;
    const bool may_win = !names_terms(&fit->spec->terms);
    if (may_win || fit->learns_loss_parameter) {
        SF_TRY(sf_tune_lambda(&plain, SF_FOR_REPORT));
        fit->problem.loss.parameter = plain.problem.loss.parameter;
    }
    SF_TRY(fit_terms(fit));
    if (may_win && plain.held_out != NULL && fit->held_out != NULL &&
        plain.held_out->loss.value <= fit->held_out->loss.value) {
        plain.beaten_terms_loss = fit->held_out->loss.value;
        *fit = plain;
    }
    return STEADFIT_OK;
}
