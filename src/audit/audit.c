#include "audit/audit.h"

#include "audit/bootstrap.h"
#include "audit/budget.h"
#include "audit/coefficients.h"
#include "audit/culprits.h"
#include "audit/learning.h"
#include "audit/replace.h"
#include "audit/rows.h"
#include "audit/sweep.h"
#include "base/error.h"
#include "base/report.h"
#include "dataset/dataset.h"
#include "dataset/schema.h"
#include "fit/across.h"
#include "fit/validation.h"

/* The result for every process's rows. */
static sf_held_out gather_rows(const sf_problem *problem, sf_held_out result, sf_arena *memory) {
    const sf_matrix *x = problem->design->x;
    result.scores = sf_gather_by_row(x, result.scores, problem->loss.outputs, memory);
    result.losses = sf_gather_by_row(x, result.losses, 1, memory);
    result.leverages = sf_gather_by_row(x, result.leverages, 1, memory);
    result.influences = sf_gather_by_row(x, result.influences, 1, memory);
    result.alone = memory->failed ? NULL
                                  : sf_gather_across(sf_cluster_of(x), result.alone, x->rows,
                                                     sizeof *result.alone, memory, NULL);
    return result;
}

static steadfit_status read_validator(sf_audit *audit, sf_validator *validator) {
    const sf_fit *fit = audit->share;
    SF_TRY(sf_validator_measure(validator, &fit->solution));
    const sf_held_out *held_out = sf_validator_result(validator);
    sf_held_out_figures figures;
    SF_TRY(sf_held_out_sum_up(fit, held_out, &figures));
    sf_json_set(&audit->findings->sections, "loo", sf_held_out_json(fit, &figures));

    SF_SCOPED_ARENA(memory);
    const sf_held_out whole = gather_rows(&fit->problem, *held_out, &memory);
    const sf_verdicts unseen = sf_verdicts_of(audit->fit, audit->threshold, whole.scores, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(sf_tabulate_held_out(audit, &whole, &unseen));
    return sf_name_culprits(audit, validator, &whole, &unseen);
}

static steadfit_status hold_out_rows(sf_audit *audit) {
    const sf_held_out_request request = sf_fit_request(audit->share, SF_FOR_REFIT);
    sf_validator *validator = NULL;
    steadfit_status status = sf_validator_create(&request, SF_AUDIT, &validator);
    if (status == STEADFIT_OK) {
        status = read_validator(audit, validator);
    }
    sf_validator_free(validator);
    return status;
}

static steadfit_status complete(const sf_audit *audit) {
    const steadfit_data *data = audit->share->data;
    const uint64_t own = sf_data_checksum(data);
    unsigned long long checksum = 0;
    for (int32_t rank = 0; rank < sf_ranks_in(data->cluster); rank++) {
        uint64_t part = own;
        sf_broadcast(data->cluster, rank, &part, sizeof part);
        checksum = 31 * checksum + part;
    }
    sf_json_set(&audit->findings->sections, "checksum", json_sprintf("%016llx", checksum));
    if (sf_resamples_to_fit(audit->share) == 0 && audit->fit->spec->audit.resamples.by_budget) {
        sf_json_set(&audit->findings->sections, "bootstrap_too_slow", json_true());
    }
    if (!sf_fit_is_exact(audit->fit)) {
        SF_TRY(sf_trace_learning(audit));
    }
    return sf_sweep_penalty(audit);
}

static steadfit_status run_experiments(sf_audit *audit) {
    const sf_fit *fit = audit->share;
    SF_TRY(sf_tabulate_coefficients(audit));
    SF_TRY(sf_tabulate_rows(audit));
    SF_TRY(hold_out_rows(audit));
    if (sf_resamples_to_fit(fit) > 0) {
        SF_TRY(sf_bootstrap(audit));
    }
    if (sf_pairs_to_run(fit) > 0) {
        json_t *section = NULL;
        SF_TRY(sf_replace_rows(fit, &section));
        sf_json_set(&audit->findings->sections, "replace", section);
    }
    if (fit->spec->audit.full) {
        SF_TRY(complete(audit));
    }
    sf_json_set(&audit->findings->sections, "seed", json_integer((json_int_t)fit->draw.seed));
    sf_json_set(&audit->findings->sections, "coefficients", sf_leading_coefficients(audit));
    return audit->findings->sections != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(sf_fit_error(fit));
}

steadfit_status sf_audit_fit(const sf_fit *fit, sf_findings *findings) {
    SF_SCOPED_ARENA(memory);
    const double start = sf_seconds();
    const steadfit_data *data = fit->data;

    json_t *names = sf_schema_feature_names(data->schema, data->x.columns);
    findings->sections = json_object();
    const sf_fit *whole = sf_fit_outline(fit, &memory);
    sf_audit audit = {
        .fit = whole,
        .share = fit,
        .threshold = fit->spec->threshold,
        .findings = findings,
        .memory = &memory,
        .verdicts = sf_verdicts_of(whole, fit->spec->threshold, whole->solution.scores, &memory),
        .feature_names = names};
    const steadfit_status status = names == NULL || memory.failed
                                       ? SF_OUT_OF_MEMORY(sf_fit_error(fit))
                                       : run_experiments(&audit);
    json_decref(names);
    findings->seconds = sf_seconds() - start;
    return status;
}

void sf_findings_release(sf_findings *findings) {
    json_decref(findings->sections);
    sf_arena_release(&findings->tables.memory);
}
