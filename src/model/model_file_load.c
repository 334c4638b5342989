/* Every size that a file claims is checked against what it holds before anything is allocated. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/json_text.h"
#include "base/number.h"
#include "base/scalar.h"
#include "base/text.h"
#include "base/tree.h"
#include "dataset/schema.h"
#include "model/model_file.h"

/* ---- The members. Their messages lack the file's name. --------------------------------- */

static bool is_list_of(const json_t *list, int64_t count) {
    return json_is_array(list) && (int64_t)json_array_size(list) == count;
}

static steadfit_status refuse_list(const char *key, int64_t count, steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_BAD_DATA, "\"%s\" must list %lld numbers", key,
                   (long long)count);
}

static bool copy_numbers(const json_t *list, double *numbers) {
    for (size_t k = 0; k < json_array_size(list); k++) {
        const json_t *number = json_array_get(list, k);
        if (!json_is_number(number)) {
            return false;
        }
        numbers[k] = json_number_value(number);
    }
    return true;
}

static steadfit_status load_list(const json_t *root, const char *key, int64_t count,
                                 sf_arena *memory, double **numbers, steadfit_error *error) {
    const json_t *list = json_object_get(root, key);
    if (!is_list_of(list, count)) {
        return refuse_list(key, count, error);
    }
    *numbers = SF_NEW(memory, double, count);
    if (*numbers == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    return copy_numbers(list, *numbers) ? STEADFIT_OK : refuse_list(key, count, error);
}

static steadfit_status load_weights(const json_t *lists, steadfit_model *model,
                                    steadfit_error *error) {
    const int32_t outputs = sf_task_outputs(&model->task);
    bool valid = is_list_of(lists, outputs);
    for (int32_t k = 0; valid && k < outputs; k++) {
        valid = is_list_of(json_array_get(lists, k), model->columns);
    }
    if (valid) {
        model->weights = SF_NEW(&model->memory, double, (int64_t)outputs * model->columns);
        if (model->weights == NULL) {
            return SF_OUT_OF_MEMORY(error);
        }
    }
    for (int32_t k = 0; valid && k < outputs; k++) {
        valid = copy_numbers(json_array_get(lists, k), model->weights + k * model->columns);
    }
    return valid
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_DATA, "\"weights\" must be %d list%s of %lld numbers",
                         outputs, outputs == 1 ? "" : "s", (long long)model->columns);
}

static steadfit_status load_class_names(const json_t *list, bool are_numbers, sf_arena *memory,
                                        sf_classes *classes, steadfit_error *error) {
    const int32_t count = (int32_t)json_array_size(list);
    const char **names = SF_NEW(memory, const char *, count);
    double *values = are_numbers ? SF_NEW(memory, double, count) : NULL;
    for (int32_t k = 0; !memory->failed && k < count; k++) {
        const char *name = json_string_value(json_array_get(list, k));
        bool valid = name != NULL;
        if (valid && are_numbers) {
            valid = sf_parse_number(name, strlen(name), &values[k]) && isfinite(values[k]) &&
                    (k == 0 || values[k - 1] < values[k]);
        } else if (valid && k > 0) {
            valid = strcmp(names[k - 1], name) < 0;
        }
        if (!valid) {
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "class %d is out of order, or is not a valid name", k + 1);
        }
        names[k] = sf_arena_copy_text(memory, name);
    }
    *classes = (sf_classes){count, names, values, 1};
    return memory->failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

static steadfit_status load_classes(json_t *json, steadfit_model *model, steadfit_error *error) {
    const sf_loss_kind *loss = model->task.loss;
    if (loss->task == SF_REGRESSION && json_is_null(json)) {
        return STEADFIT_OK;
    }
    json_t *names = NULL;
    int are_numbers = 0;
    const char *positive = NULL;
    const size_t most = loss->task == SF_TWO_CLASSES ? 2 : SF_MAX_CLASSES;
    if (loss->task == SF_REGRESSION ||
        json_unpack(json, "{s:o, s:b, s?s}", "names", &names, "are_numbers", &are_numbers,
                    "positive", &positive) != 0 ||
        json_array_size(names) < 2 || json_array_size(names) > most) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "\"classes\" does not suit the %s loss",
                       loss->name);
    }
    sf_classes *classes = &model->task.classes;
    SF_TRY(load_class_names(names, are_numbers != 0, &model->memory, classes, error));
    if (classes->count == 2) {
        classes->positive = positive == NULL || strcmp(positive, classes->names[0]) != 0;
        if (positive == NULL || strcmp(positive, classes->names[classes->positive]) != 0) {
            return SF_FAIL(error, STEADFIT_BAD_DATA, "\"positive\" must be one of the two classes");
        }
    }
    return STEADFIT_OK;
}

static steadfit_status load_numbers(const json_t *root, steadfit_model *model,
                                    steadfit_error *error) {
    sf_arena *memory = &model->memory;
    SF_TRY(load_weights(json_object_get(root, "weights"), model, error));
    SF_TRY(load_list(root, "intercepts", sf_task_outputs(&model->task), memory, &model->intercepts,
                     error));
    if (json_object_get(root, "centers") != NULL || json_object_get(root, "spreads") != NULL) {
        SF_TRY(load_list(root, "centers", model->columns, memory, &model->centers, error));
        SF_TRY(load_list(root, "spreads", model->columns, memory, &model->spreads, error));
    }
    return STEADFIT_OK;
}

static steadfit_status load_conformal(const json_t *root, steadfit_model *model,
                                      steadfit_error *error) {
    json_t *head = json_object_get(root, "conformal");
    sf_conformal *own = &model->conformal;
    const int32_t classes = model->task.classes.count;
    int has_intercept = 0;
    if (head == NULL) {
        return STEADFIT_OK;
    }
    if (json_unpack(head, "{s:i, s:i, s:b, s:F, s:F, s:F}", "lists", &own->lists, "knots",
                    &own->knot_count, "has_intercept", &has_intercept, "zero_up_to",
                    &own->zero_up_to, "per_square", &own->per_square, "usual_distance",
                    &own->usual_distance) != 0 ||
        own->lists != (classes > 0 ? classes : (own->knot_count > 0 ? 1 : SF_RIDGE_STEPS)) ||
        (has(root, "conformal_factor") && model->columns >= SF_WIDEST_LEVERAGE)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "\"conformal\" does not suit the model");
    }
    own->has_intercept = has_intercept != 0;
    for (int k = 0; k < SF_CONFORMAL_ARRAYS; k++) {
        const sf_named_array array = sf_conformal_array(own, model->columns, k);
        if (has(root, array.key) || k == 0 || (k == 1 && own->knot_count != 0)) {
            SF_TRY(load_list(root, array.key, array.count, &model->memory, array.numbers, error));
        }
    }
    return STEADFIT_OK;
}

static steadfit_status verify(json_t *root, const char *checksum, const steadfit_model *model,
                              steadfit_error *error) {
    static const char *const APART[] = {"checksum", "centers", "spreads", "intercepts", "weights"};
    json_auto_t *head = json_copy(root);
    if (json_object_size(head) != json_object_size(root)) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (size_t k = 0; k < sizeof APART / sizeof *APART; k++) {
        (void)json_object_del(head, APART[k]);
    }
    for (int k = 0; k < SF_CONFORMAL_ARRAYS && model->conformal.lists > 0; k++) {
        (void)json_object_del(head, sf_conformal_array(&(sf_conformal){0}, 0, k).key);
    }
    char actual[SF_CHECKSUM_BYTES];
    sf_model_checksum(model, head, actual);
    return strcmp(actual, checksum) == 0
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_DATA,
                         "it does not match its checksum, so it has changed since it was saved");
}

static steadfit_status load_row_limit(json_t *json, sf_row_limit *limit, steadfit_error *error) {
    int counts_intercept = 0;
    if (json != NULL && (json_unpack(json, "{s:F, s:b}", "norm", &limit->norm, "counts_intercept",
                                     &counts_intercept) != 0 ||
                         limit->norm <= 0)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "\"row_limit\" needs a positive \"norm\", and \"counts_intercept\"");
    }
    limit->counts_intercept = counts_intercept != 0;
    return STEADFIT_OK;
}

static bool suits_setting(const sf_loss_setting *setting, double value) {
    return setting == NULL ? value >= 0 : sf_setting_allows(setting, value);
}

static int64_t count_at(const json_t *solver, const char *name) {
    return (int64_t)sf_clamp(json_number_value(json_object_get(solver, name)), 0, 0x1p53);
}

/* The file has these only in its record of the training. */
static sf_trained load_trained(const json_t *training) {
    const json_t *solver = json_object_get(training, "solver");
    return (sf_trained){.rows = count_at(training, "rows"),
                        .lambda = json_number_value(json_object_get(training, "lambda")),
                        .l1 = json_number_value(json_object_get(training, "l1")),
                        .epochs = count_at(solver, "earlier_epochs") + count_at(solver, "epochs"),
                        .steps = count_at(solver, "earlier_steps") + count_at(solver, "steps")};
}

static steadfit_status load_unseen(const json_t *root, steadfit_model *model,
                                   steadfit_error *error) {
    if (json_object_get(root, "unseen") == NULL || model->schema->origin != SF_FROM_TABLE) {
        return STEADFIT_OK;
    }
    return load_list(root, "unseen", model->schema->column_count * sf_task_outputs(&model->task),
                     &model->memory, &model->unseen, error);
}

static steadfit_status load_members(json_t *root, steadfit_model *model, steadfit_error *error) {
    const char *loss = NULL;
    const char *checksum = NULL;
    json_t *classes = NULL;
    json_t *schema = NULL;
    json_int_t features = 0;
    json_error_t fault;
    if (json_unpack_ex(root, &fault, 0, "{s:s, s:F, s:o, s:F, s:I, s:o, s:{}, s:{}, s:s}", "loss",
                       &loss, "loss_parameter", &model->loss_parameter, "classes", &classes,
                       "threshold", &model->threshold, "features", &features, "schema", &schema,
                       "settings", "training", "checksum", &checksum) != 0) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s", fault.text);
    }
    model->settings = json_incref(json_object_get(root, "settings"));
    model->training = json_incref(json_object_get(root, "training"));
    model->trained = load_trained(model->training);
    model->columns = features;
    model->needs_offsets = true_at(root, "needs_offsets");
    model->task.loss = sf_loss_find(loss);
    if (model->task.loss == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "the loss '%s' is unknown",
                       sf_excerpt_of_string(loss).text);
    }
    if (!suits_setting(model->task.loss->setting, model->loss_parameter) || model->threshold < 0 ||
        model->threshold > 1) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "\"loss_parameter\" or \"threshold\" is out of range");
    }
    model->task.loss = sf_loss_for_classes(
        model->task.loss, (int64_t)json_array_size(json_object_get(classes, "names")));
    SF_TRY(load_classes(classes, model, error));
    SF_TRY(load_row_limit(json_object_get(root, "row_limit"), &model->row_limit, error));
    SF_TRY(load_numbers(root, model, error));
    SF_TRY(load_conformal(root, model, error));
    SF_TRY(verify(root, checksum, model, error));
    SF_TRY(sf_ranges_from_json(json_object_get(root, "ranges"), model, error));
    if (!json_is_null(schema)) {
        SF_TRY(sf_schema_from_json(schema, features, &model->schema, error));
        SF_TRY(load_unseen(root, model, error));
    }
    return sf_terms_from_json(json_object_get(root, "terms"), model, error);
}

/* Each model's checksum covers its target's name. */
static steadfit_status load_targets(const json_t *root, steadfit_model *model,
                                    steadfit_error *error) {
    const json_t *names = json_object_get(root, "targets");
    const json_t *models = json_object_get(root, "models");
    const size_t count = json_array_size(models);
    if (count == 0 || count > INT32_MAX || json_array_size(names) != count) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "\"models\" must list one for each of \"targets\"");
    }
    SF_TRY(sf_model_make_targets(model, (int32_t)count, error));
    for (size_t k = 0; k < count; k++) {
        steadfit_model *own = model->targets[k] = sf_model_create();
        SF_TRY(own != NULL ? load_members(json_array_get(models, k), own, error)
                           : SF_OUT_OF_MEMORY(error));
        const json_t *name = json_array_get(names, k);
        if (sf_task_outputs(&own->task) > 1 || !json_is_string(name) ||
            !json_equal(name, json_object_get(own->training, "target"))) {
            return SF_FAIL(error, STEADFIT_BAD_DATA, "model %zu is not that of target %zu", k + 1,
                           k + 1);
        }
    }
    return STEADFIT_OK;
}

/* ---- The file -------------------------------------------------------------------------- */

static steadfit_status explain_syntax(const char *path, const sf_json_fault *found,
                                      steadfit_error *error) {
    const json_error_t *fault = &found->syntax;
    if (fault->text[0] == '\0' || json_error_code(fault) == json_error_out_of_memory) {
        return SF_OUT_OF_MEMORY(error);
    }
    const char *verdict = "the model is damaged";
    if (found->is_truncated) {
        verdict = fault->position == 0 ? "the model file is empty" : "the model is truncated";
    } else if (fault->line == 1) {
        verdict = "this is not a steadfit model, or it is damaged";
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA, "%s, line %d: %s (%s)", path, fault->line, verdict,
                   sf_excerpt_of_string(fault->text).text);
}

/* Closes the stream, which is NULL if opening failed. */
static steadfit_status parse_file(const char *path, FILE *stream, json_t **root,
                                  steadfit_error *error) {
    if (stream == NULL) {
        return SF_FAIL(error, STEADFIT_IO_FAILED, "cannot open %s: %s", path, strerror(errno));
    }
    sf_json_fault fault;
    *root = sf_json_read(stream, &fault);
    steadfit_status status = STEADFIT_OK;
    if (*root == NULL && ferror(stream)) {
        status = SF_FAIL(error, STEADFIT_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
    } else if (*root == NULL) {
        status = explain_syntax(path, &fault, error);
    }
    (void)fclose(stream);
    return status;
}

static steadfit_status load_tree(const char *path, json_t *root, steadfit_model *model,
                                 steadfit_error *error) {
    const char *format = json_string_value(json_object_get(root, "format"));
    const json_int_t version = json_integer_value(json_object_get(root, "version"));
    if (format == NULL || strcmp(format, SF_MODEL_FORMAT) != 0 || version < 1) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s is not a steadfit model", path);
    }
    if (version > SF_MODEL_VERSION) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s is a model of version %lld, which needs a newer steadfit; this one "
                       "reads up to version %d",
                       path, (long long)version, SF_MODEL_VERSION);
    }
    steadfit_error cause;
    const steadfit_status status = json_object_get(root, "models") != NULL
                                       ? load_targets(root, model, &cause)
                                       : load_members(root, model, &cause);
    if (status == STEADFIT_BAD_DATA) {
        return SF_FAIL(error, status, "%s: the model is damaged: %s", path, cause.message);
    }
    return status == STEADFIT_OK ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

static steadfit_status load_stream(const char *path, FILE *stream, steadfit_model **model,
                                   steadfit_error *error) {
    *model = NULL;
    json_t *root = NULL;
    SF_TRY(parse_file(path, stream, &root, error));
    steadfit_model *loaded = sf_model_create();
    const steadfit_status status =
        loaded == NULL ? SF_OUT_OF_MEMORY(error) : load_tree(path, root, loaded, error);
    json_decref(root);
    if (status != STEADFIT_OK) {
        steadfit_model_free(loaded);
        return status;
    }
    *model = loaded;
    return STEADFIT_OK;
}

steadfit_status steadfit_model_load(const char *path, steadfit_model **model,
                                    steadfit_error *error) {
    if (path == NULL || model == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`path` or `model` is NULL");
    }
    return load_stream(path, fopen(path, "re"), model, error);
}

steadfit_status steadfit_model_from_text(const char *text, steadfit_model **model,
                                         steadfit_error *error) {
    if (text == NULL || model == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`text` or `model` is NULL");
    }
    return load_stream("the text", fmemopen((void *)text, strlen(text), "r"), model, error);
}
