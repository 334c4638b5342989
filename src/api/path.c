/* steadfit_path: the lasso's or elastic net's solutions from the empty model down. */
#include "base/error.h"
#include "base/report.h"
#include "fit/across.h"
#include "fit/checkpoint.h"
#include "fit/classes.h"
#include "fit/frequent_levels.h"
#include "fit/l1_path.h"
#include "fit/prepare.h"
#include "fit/summary.h"
#include "platform/mapping.h"

static steadfit_status trace(const steadfit_data *data, steadfit_options *options, json_t **root,
                             steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    if (!isnan(options->objective.l1)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "a path sets l1 itself; --path-ratio says where it ends");
    }
    SF_TRY(steadfit_options_set(options, "l1", "auto", error));
    SF_SCOPED_CHECKPOINT(checkpoint);
    SF_TRY(sf_checkpoint_open(&checkpoint, "path", data, options, error));
    SF_SCOPED_FREQUENT_LEVELS(kept);
    SF_TRY(sf_keep_frequent_levels(data, options, &kept, error));
    sf_task task;
    sf_training training;
    SF_TRY(sf_task_from_options(data, options, &memory, &task, error));
    SF_TRY(sf_training_prepare(&training, kept.data, &task, options, &memory, error));
    training.run.stages = sf_checkpoint_stages(&checkpoint);
    SF_TRY(sf_trace_l1_path(&training, false));
    *root = sf_summarise_path(&training);
    sf_describe_checkpoint(&checkpoint, root);
    if (*root != NULL) {
        sf_checkpoint_finish(&checkpoint);
    }
    return STEADFIT_OK;
}

steadfit_status steadfit_path(const steadfit_data *data, const steadfit_options *options,
                              steadfit_report **report, steadfit_error *error) {
    const double start = sf_seconds();
    if (data == NULL || report == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "steadfit_path needs `data` and `report`");
    }
    *report = NULL;
    steadfit_options *own = sf_options_copy(sf_options_or_defaults(options));
    if (own == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    json_t *root = NULL;
    const steadfit_status status = trace(data, own, &root, error);
    steadfit_options_free(own);
    SF_TRY(sf_spill_explain(data->storage.spill, status, error));
    sf_describe_cluster(data->cluster, &root);
    sf_json_set(&root, "seconds",
                json_pack("{sf sf}", "read", data->read_seconds, "fit", sf_seconds() - start));
    return sf_report_create(root, report, error);
}
