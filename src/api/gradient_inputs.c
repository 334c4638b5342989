/* What the gradient methods take beside their data: a model to resume, and rows to validate on. */
#include "base/error.h"
#include "dataset/rare_levels.h"
#include "model/model.h"
#include "options/options.h"

void steadfit_options_set_start(steadfit_options *options, const steadfit_model *model) {
    if (options != NULL) {
        options->gradient.start = model;
    }
}

void steadfit_options_set_validation(steadfit_options *options, const steadfit_data *data) {
    if (options != NULL) {
        options->gradient.validation = data;
    }
}

steadfit_status steadfit_data_read_like(const char *path, const steadfit_options *options,
                                        const steadfit_data *training, steadfit_data **data,
                                        steadfit_error *error) {
    if (training == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`training` or `data` is NULL");
    }
    *data = NULL;
    SF_SCOPED_ARENA(memory);
    const sf_objective_options *objective = &sf_options_or_defaults(options)->objective;
    /* As much of the future model as a reader looks at. */
    steadfit_model outline = {.columns = training->x.columns,
                              .schema = training->schema,
                              .settings = sf_options_or_defaults(options)->given};
    SF_TRY(sf_task_choose(training, objective->loss, objective->positive, &memory, &outline.task,
                          error));
    const sf_run run = sf_options_run(options, error);
    sf_schema *frequent = NULL;
    SF_TRY(sf_schema_without_rare_levels(&run, training, objective->min_level_rows, &frequent));
    if (frequent != NULL) {
        outline.schema = frequent;
        outline.columns = sf_schema_features(frequent);
    }
    const steadfit_status status = steadfit_data_read(path, options, &outline, data, error);
    sf_schema_free(frequent);
    return status;
}
