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
    const sf_training *training = audit->share;
    SF_TRY(sf_validator_measure(validator, &training->solution));
    const sf_held_out *held_out = sf_validator_result(validator);
    sf_held_out_figures figures;
    SF_TRY(sf_held_out_sum_up(training, held_out, &figures));
    sf_json_set(&audit->findings->sections, "loo", sf_held_out_json(training, &figures));

    SF_SCOPED_ARENA(memory);
    const sf_held_out whole = gather_rows(&training->problem, *held_out, &memory);
    const sf_verdicts unseen =
        sf_verdicts_of(audit->training, audit->threshold, whole.scores, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(training->run.error);
    }
    SF_TRY(sf_tabulate_held_out(audit, &whole, &unseen));
    return sf_name_culprits(audit, validator, &whole, &unseen);
}

static steadfit_status hold_out_rows(sf_audit *audit) {
    const sf_held_out_request request = sf_training_request(audit->share);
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
    if (sf_resamples_to_fit(audit->share) == 0 &&
        !sf_options_given(audit->training->options, "bootstrap")) {
        sf_json_set(&audit->findings->sections, "bootstrap_too_slow", json_true());
    }
    if (!sf_training_is_exact(audit->training)) {
        SF_TRY(sf_trace_learning(audit));
    }
    return sf_sweep_penalty(audit);
}

static steadfit_status run_experiments(sf_audit *audit) {
    const sf_training *training = audit->share;
    SF_TRY(sf_tabulate_coefficients(audit));
    SF_TRY(sf_tabulate_rows(audit));
    SF_TRY(hold_out_rows(audit));
    if (sf_resamples_to_fit(training) > 0) {
        SF_TRY(sf_bootstrap(audit));
    }
    if (sf_pairs_to_run(training) > 0) {
        json_t *section = NULL;
        SF_TRY(sf_replace_rows(training, &section));
        sf_json_set(&audit->findings->sections, "replace", section);
    }
    if (training->options->audit.full) {
        SF_TRY(complete(audit));
    }
    sf_json_set(&audit->findings->sections, "seed",
                json_integer((json_int_t)training->options->solving.seed));
    sf_json_set(&audit->findings->sections, "coefficients", sf_leading_coefficients(audit));
    return audit->findings->sections != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(training->run.error);
}

steadfit_status sf_audit_training(const sf_training *training, double threshold,
                                  sf_findings *findings) {
    SF_SCOPED_ARENA(memory);
    const double start = sf_seconds();
    const steadfit_data *data = training->data;
    if (data->groups != NULL && data->group_count < 2) {
        return SF_FAIL(training->run.error, STEADFIT_BAD_DATA,
                       "%s: an audit holds out a group at a time, so it needs at least two groups",
                       data->name);
    }
    json_t *names = sf_schema_feature_names(data->schema, data->x.columns);
    findings->sections = json_object();
    const sf_training *whole = sf_training_outline(training, &memory);
    sf_audit audit = {.training = whole,
                      .share = training,
                      .threshold = threshold,
                      .findings = findings,
                      .memory = &memory,
                      .verdicts = sf_verdicts_of(whole, threshold, whole->solution.scores, &memory),
                      .feature_names = names};
    const steadfit_status status = names == NULL || memory.failed
                                       ? SF_OUT_OF_MEMORY(training->run.error)
                                       : run_experiments(&audit);
    json_decref(names);
    findings->seconds = sf_seconds() - start;
    return status;
}

void sf_findings_release(sf_findings *findings) {
    json_decref(findings->sections);
    sf_arena_release(&findings->tables.memory);
}
