#include "audit/audit.h"

#include <math.h>
#include <string.h>

#include "audit/experiments.h"
#include "base/error.h"
#include "base/ranking.h"
#include "fit/rescaling.h"
#include "fit/shards.h"
#include "fit/terms/terms.h"
#include "fit/validation.h"
#include "linalg/moments.h"

/* Without an intercept a constant column matters by its size. A feature in a curve or a pair has no
 * coefficient to speak of, and NaN keeps it out of every list. */
static steadfit_status measure_columns(const sf_fit *fit, double *sds) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &fit->data->x;
    double *means = SF_NEW(&memory, double, x->columns);
    if (means == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(sf_column_moments(sf_fit_run(fit), x, fit->data->weights, means, sds));
    for (int64_t j = 0; j < x->columns; j++) {
        sds[j] = sds[j] > 0 || fit->spec->intercept ? sqrt(sds[j]) : fabs(means[j]);
        sds[j] = sf_is_in_terms(fit->basis, j) ? NAN : sds[j];
    }
    return STEADFIT_OK;
}

static steadfit_status weigh_coefficients(const sf_fit *fit, sf_coefficients *result) {
    const int32_t outputs = fit->problem.loss.outputs;
    const int64_t size = sf_problem_size(&fit->problem);
    const int64_t weights = fit->data->x.columns * outputs;
    double *values = SF_NEW(fit->memory, double, size);
    double *sizes = SF_NEW(fit->memory, double, size);
    double *sds = SF_NEW(fit->memory, double, fit->data->x.columns);
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(measure_columns(fit, sds));
    memcpy(values, fit->solution.coefficients, (size_t)size * sizeof *values);
    sf_penalty_to_raw(&fit->problem, values);
    for (int64_t at = 0; at < weights; at++) {
        sizes[at] = fabs(values[at] * sds[at / outputs]);
    }
    sf_ranked leading[SF_LEADING_COEFFICIENTS];
    *result = (sf_coefficients){
        .values = values,
        .sizes = sizes,
        .column_sds = sds,
        .leading_count = sf_largest(weights, sizes, -1, SF_LEADING_COEFFICIENTS, leading)};
    for (int k = 0; k < result->leading_count; k++) {
        result->leading[k] = leading[k].position;
    }
    return STEADFIT_OK;
}

/* All processes' items for their rows, in a copy that outlives the validator. A row that was held
 * out as part of its original gets that one's. */
static void *keep_rows(const sf_fit *fit, const void *items, size_t row_bytes) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = fit->problem.design->x;
    const int64_t bytes = sf_global_rows(x) * (int64_t)row_bytes;
    const void *all = sf_rows_gather(x, items, x->rows, row_bytes, &memory, NULL);
    char *kept = SF_NEW(fit->memory, char, bytes);
    fit->memory->failed |= memory.failed;
    if (fit->memory->failed) {
        return NULL;
    }
    memcpy(kept, all, (size_t)bytes);
    const int64_t *originals = fit->data->originals;
    for (int64_t row = 0; originals != NULL && row < sf_global_rows(x); row++) {
        memmove(kept + row * row_bytes, kept + originals[row] * row_bytes, row_bytes);
    }
    return kept;
}

static steadfit_status read_validator(sf_audit *audit, sf_validator *validator) {
    const sf_fit *fit = audit->fit;
    SF_TRY(sf_validator_measure(validator, &fit->solution));
    sf_held_out rescaled = *sf_validator_result(validator);
    const sf_held_out *local = &rescaled;
    SF_TRY(sf_rescale_held_out(fit, &rescaled));
    SF_TRY(sf_held_out_sum_up(fit, local, &audit->figures));
    audit->generalisation = sf_assess_held_out(fit, &audit->figures);
    audit->held_out.scores =
        keep_rows(fit, local->scores, (size_t)fit->problem.loss.outputs * sizeof(double));
    audit->held_out.losses = keep_rows(fit, local->losses, sizeof(double));
    audit->held_out.leverages = keep_rows(fit, local->leverages, sizeof(double));
    audit->held_out.influences = keep_rows(fit, local->influences, sizeof(double));
    audit->unseen = sf_predictions_of(audit->global, audit->held_out.scores, fit->memory);
    SF_TRY(fit->memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit))
                               : sf_find_rows_to_check(audit, validator));
    return sf_find_standard_errors(audit, validator);
}

static steadfit_status hold_out_rows(sf_audit *audit) {
    const sf_held_out_request request = sf_fit_request(audit->fit, SF_FOR_REFIT);
    sf_validator *validator = NULL;
    steadfit_status status = sf_validator_create(&request, SF_AUDIT, &validator);
    if (status == STEADFIT_OK) {
        status = read_validator(audit, validator);
    }
    sf_validator_free(validator);
    return status;
}

steadfit_status sf_audit_fit(const sf_fit *fit, sf_audit *audit) {
    const sf_fit *global = sf_fit_gather(fit, fit->memory);
    *audit =
        (sf_audit){.fit = fit,
                   .global = global,
                   .predicted = sf_predictions_of(global, global->solution.scores, fit->memory)};
    SF_TRY(weigh_coefficients(fit, &audit->coefficients));
    SF_TRY(hold_out_rows(audit));
    if (fit->spec->audit.focus >= 0) {
        SF_TRY(sf_study_focus(audit));
    }
    const int64_t resamples = sf_resamples_to_fit(fit);
    if (resamples > 0) {
        SF_TRY(sf_run_bootstrap(audit, resamples));
    }
    const int64_t pairs = sf_pairs_to_run(fit);
    if (pairs > 0) {
        SF_TRY(sf_run_replace_one(audit, pairs));
    }
    if (!fit->spec->audit.full) {
        return STEADFIT_OK;
    }
    audit->checksum = sf_data_global_checksum(fit->data);
    if (!sf_fit_is_exact(fit)) {
        SF_TRY(sf_trace_learning(audit));
    }
    return sf_sweep_penalty(audit);
}
