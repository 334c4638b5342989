#include "fit/classes.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/scalar.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "scan/csv.h"

/* The list as a data set with one row of each class, so that they are named and sorted as a
 * file's would be. */
static steadfit_status one_of_each(const char *list, bool are_text, sf_arena *memory,
                                   steadfit_data *data, steadfit_error *error) {
    sf_list given;
    SF_TRY(sf_list_read("classes", list, memory, &given, error));
    const int32_t count = (int32_t)sf_min_count(given.count, SF_MAX_CLASSES + 1);
    const char **names = SF_NEW(memory, const char *, count);
    double *numbers = SF_NEW(memory, double, count);
    double *positions = SF_NEW(memory, double, count);
    bool numeric = !are_text;
    for (int32_t k = 0; k < count; k++) {
        const sf_cell item = given.items[k];
        char *name = SF_NEW(memory, char, (int64_t)item.length + 1);
        if (memory->failed) {
            return SF_OUT_OF_MEMORY(error);
        }
        if (item.length == 0) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--classes '%s' has an empty name",
                           sf_excerpt_of_string(list).text);
        }
        names[k] = memcpy(name, item.text, item.length);
        /* A code such as 01 keeps its spelling, and still matches a target of that value. */
        const bool is_code = name[0] == '0' && sf_is_digit(name[1]);
        numeric &=
            !is_code && sf_parse_number(name, item.length, &numbers[k]) && isfinite(numbers[k]);
        positions[k] = k;
    }
    *data = (steadfit_data){.name = "--classes",
                            .x.rows = count,
                            .targets = numeric ? numbers : positions,
                            .class_names = numeric ? NULL : names,
                            .class_name_count = numeric ? 0 : count};
    return STEADFIT_OK;
}

steadfit_status sf_task_declare(const char *list, bool are_text, const sf_loss_kind *loss,
                                const char *positive, sf_arena *memory, sf_task *task,
                                steadfit_error *error) {
    if (loss != NULL && loss->task == SF_REGRESSION) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--classes does not suit the %s loss",
                       loss->name);
    }
    SF_SCOPED_ARENA(scratch);
    steadfit_data declared;
    SF_TRY(one_of_each(list, are_text, &scratch, &declared, error));
    if (loss == NULL) {
        loss = sf_loss_find(declared.x.rows > 2 ? "softmax" : "logistic");
    }
    const steadfit_status status = sf_task_choose(&declared, loss, positive, memory, task, error);
    if (status != STEADFIT_BAD_DATA) {
        return status;
    }
    if (error != NULL) {
        error->status = STEADFIT_BAD_ARGUMENT;
    }
    return STEADFIT_BAD_ARGUMENT;
}

steadfit_status sf_task_from_options(const steadfit_data *data, const steadfit_options *options,
                                     sf_arena *memory, sf_task *task, steadfit_error *error) {
    const sf_objective_options *objective = &options->objective;
    if (options->risk.classes == NULL) {
        return sf_task_choose(data, objective->loss, objective->positive, memory, task, error);
    }
    /* Names that a caller gave are text, whatever they spell. */
    const bool are_text =
        data->class_names != NULL && (data->schema == NULL || data->schema->target == NULL);
    return sf_task_declare(options->risk.classes, are_text, objective->loss, objective->positive,
                           memory, task, error);
}
