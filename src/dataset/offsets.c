/* Which offsets a task can take. */
#include <math.h>

#include "base/error.h"
#include "base/number.h"
#include "dataset/schema.h"
#include "dataset/task.h"

/* With a log link. It leaves the rest of the score room below the largest exponent. */
static const double LARGEST_OFFSET = 100;

static steadfit_status check_sizes(const steadfit_data *data, steadfit_error *error) {
    for (int64_t row = 0; row < data->x.rows; row++) {
        if (fabs(data->offsets[row]) > LARGEST_OFFSET) {
            char number[SF_NUMBER_BYTES];
            sf_format_number(data->offsets[row], number);
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "%s, %s: the offset %s is beyond 100 either way, and would multiply the "
                           "prediction by e to that power; --exposure takes the factor itself",
                           data->name, sf_data_name_row(data, row).text, number);
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_task_check_offsets(const sf_task *task, const steadfit_data *data,
                                      steadfit_error *error) {
    if (data->offsets == NULL) {
        return STEADFIT_OK;
    }
    if (sf_has_log_link(task->loss)) {
        return sf_agree(data->cluster, check_sizes(data, error), error);
    }
    if (data->schema != NULL && data->schema->exposure != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--exposure needs --loss poisson, gamma or tweedie, but the loss is %s",
                       task->loss->name);
    }
    return sf_task_outputs(task) == 1
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                         "--offset needs a model with one score, and this has one for each class");
}
