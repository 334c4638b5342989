/* steadfit_summarise: a report as sentences. The terminal, the web page and Python only lay them
 * out. */
#include "base/error.h"
#include "base/format.h"
#include "base/report.h"
#include "dataset/copies.h"
#include "fit/hold_back.h"
#include "options/options.h"
#include "report/json/json.h"
#include "report/text/several.h"

static sf_section *section_for(const json_t *report) {
    if (has(report, "targets") && has(report, "notes")) {
        return sf_say_several;
    }
    if (has(report, "train")) {
        return sf_say_fit;
    }
    if (has(report, "path")) {
        return sf_say_path;
    }
    if (has(report, "cache_bytes")) {
        return sf_say_conversion;
    }
    if (has(report, "loss_name")) {
        return sf_say_evaluation;
    }
    return has(report, "lipschitz") || has(report, "row_norm") ? sf_say_plan : NULL;
}

/* From the report or, without one, from the model. */
static json_t *entries_of(const json_t *report, const steadfit_model *model, bool with_notes) {
    SF_SCOPED_C_LOCALE(locale);
    sf_summary summary = {.entries = json_array(), .level = "summary", .with_notes = with_notes};
    if (report == NULL) {
        sf_say_model(&summary, model);
    } else if (section_for(report) != NULL) {
        section_for(report)(&summary, report);
    }
    if (summary.failed) {
        json_decref(summary.entries);
        return NULL;
    }
    return summary.entries;
}

json_t *sf_summary_entries(const json_t *report) {
    return report != NULL ? entries_of(report, NULL, false) : NULL;
}

/* As the fit saw the rows, since copies would pass for evidence that a column is real, and a row
 * that was held back may be of a class that the model lacks. */
static steadfit_status rank_columns(const sf_run *run, const json_t *report,
                                    const steadfit_model *model, const steadfit_data *data,
                                    sf_leading_columns *leading) {
    SF_SCOPED_ARENA(memory);
    sf_copies copies = {0};
    if (number_at(report, "copies") > 0) {
        SF_TRY(sf_find_copies(run, data, &memory, &copies));
    }
    if (copies.count > 0) {
        SF_TRY(sf_merge_copies(data, &copies, &memory, &data, run->error));
    }
    steadfit_options drawn = *sf_options_or_defaults(NULL);
    if (has(model->settings, "hold-back") &&
        number_at(report, "rows") < (double)sf_global_rows(&data->x)) {
        drawn.risk.hold_back = number_at(model->settings, "hold-back");
        drawn.solving.seed = (uint64_t)json_integer_value(json_object_get(model->settings, "seed"));
    }
    sf_held_back held;
    SF_TRY(sf_hold_back(data, &drawn, &memory, &held, run->error));
    return sf_rank_columns(run, model, held.rest, SF_COLUMNS_IN_A_SUMMARY, leading);
}

steadfit_status steadfit_summarise(const steadfit_report *report, const steadfit_model *model,
                                   const steadfit_data *data, const steadfit_options *options,
                                   steadfit_report **summary, steadfit_error *error) {
    json_t *tree = sf_report_tree(report);
    if (tree == NULL ? model == NULL : section_for(tree) == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "a summary needs a model, or the report of a fit, an audit, a path, an "
                       "evaluation, a plan or a conversion");
    }
    json_auto_t *ranked = NULL;
    if (has(tree, "train") && !has(tree, "leading_columns") && model != NULL && data != NULL) {
        const sf_run run = sf_options_run(options, error);
        sf_leading_columns leading;
        SF_TRY(rank_columns(&run, tree, model, data, &leading));
        ranked = json_deep_copy(tree);
        sf_json_set(&ranked, "leading_columns", sf_leading_columns_json(model, &leading, NULL));
        if (ranked == NULL) {
            return SF_OUT_OF_MEMORY(error);
        }
    }
    json_t *entries = entries_of(ranked != NULL ? ranked : tree, model, true);
    return sf_report_create(json_pack("{so}", "entries", entries), summary, error);
}
