#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/json_text.h"
#include "base/number.h"
#include "base/report.h"
#include "dataset/schema.h"
#include "model/model_file.h"
#include "platform/replace.h"

/* Jansson's printf takes several times as long on a long list, and gives 17 digits where fewer
 * say the same. */
static void write_numbers(FILE *stream, const double *numbers, int64_t count, const char *indent) {
    enum { PER_LINE = 4, BLOCK_BYTES = 32 << 10, SPARE_BYTES = 4 * SF_NUMBER_BYTES };
    char block[BLOCK_BYTES + SPARE_BYTES];
    char *at = stpcpy(block, "[");
    for (int64_t k = 0; k < count; k++) {
        if (k > 0) {
            *at++ = ',';
        }
        if (count > PER_LINE && k % PER_LINE == 0) {
            at = stpcpy(stpcpy(at, "\n  "), indent);
        } else if (k > 0) {
            *at++ = ' ';
        }
        const char *start = at;
        at += sf_format_number(numbers[k], at);
        /* Read as an integer, -0 would lose its sign and a large number would overflow. */
        if (numbers[k] == trunc(numbers[k]) && strpbrk(start, ".e") == NULL) {
            at = stpcpy(at, ".0");
        }
        if (at - block >= BLOCK_BYTES) {
            (void)fwrite(block, 1, (size_t)(at - block), stream);
            at = block;
        }
    }
    (void)fwrite(block, 1, (size_t)(at - block), stream);
    (void)fprintf(stream, "%s%s]", count > PER_LINE ? "\n" : "", count > PER_LINE ? indent : "");
}

static void write_member(FILE *stream, const char *key, const double *numbers, int64_t count) {
    if (numbers != NULL) {
        (void)fprintf(stream, ",\n  \"%s\": ", key);
        write_numbers(stream, numbers, count, "  ");
    }
}

static json_t *classes_to_json(const sf_classes *classes) {
    json_t *names = json_array();
    for (int32_t k = 0; k < classes->count; k++) {
        if (json_array_append_new(names, json_string(classes->names[k])) != 0) {
            json_decref(names);
            return NULL;
        }
    }
    return json_pack("{s:o, s:b, s:s*}", "names", names, "are_numbers", classes->values != NULL,
                     "positive", classes->count == 2 ? classes->names[classes->positive] : NULL);
}

static json_t *shared(json_t *json) {
    return json == NULL ? json_object() : json_incref(json);
}

/* Everything but the long lists. */
static json_t *head_to_json(const steadfit_model *model) {
    const sf_classes *classes = &model->task.classes;
    json_t *head = json_pack(
        "{s:s, s:i, s:s, s:s, s:f, s:o, s:f, s:I, s:o, s:o, s:o}", "format", SF_MODEL_FORMAT,
        "version", SF_MODEL_VERSION, "written_by", "steadfit " STEADFIT_VERSION, "loss",
        model->task.loss->name, "loss_parameter", model->loss_parameter, "classes",
        classes->count == 0 ? json_null() : classes_to_json(classes), "threshold", model->threshold,
        "features", (json_int_t)model->columns, "schema",
        model->schema == NULL ? json_null() : sf_schema_to_json(model->schema), "settings",
        shared(model->settings), "training", shared(model->training));
    if (model->needs_offsets) {
        sf_json_set(&head, "needs_offsets", json_true());
    }
    if (model->row_limit.norm > 0) {
        sf_json_set(&head, "row_limit",
                    json_pack("{sf sb}", "norm", model->row_limit.norm, "counts_intercept",
                              model->row_limit.counts_intercept));
    }
    if (model->unseen != NULL && model->schema != NULL) {
        const int64_t count = model->schema->column_count * sf_task_outputs(&model->task);
        sf_json_set(&head, "unseen", sf_json_numbers(model->unseen, count));
    }
    if (model->terms.count > 0) {
        sf_json_set(&head, "terms", sf_terms_to_json(model));
    }
    if (model->ranges.count > 0) {
        sf_json_set(&head, "ranges", sf_ranges_to_json(&model->ranges));
    }
    const sf_conformal *conformal = &model->conformal;
    if (conformal->lists > 0) {
        sf_json_set(&head, "conformal",
                    json_pack("{si si sb sf sf sf}", "lists", conformal->lists, "knots",
                              conformal->knot_count, "has_intercept", conformal->has_intercept,
                              "zero_up_to", conformal->zero_up_to, "per_square",
                              conformal->per_square, "usual_distance", conformal->usual_distance));
    }
    char checksum[SF_CHECKSUM_BYTES];
    sf_model_checksum(model, head, checksum);
    sf_json_set(&head, "checksum", json_string(checksum));
    return head;
}

static bool write_head(FILE *stream, const json_t *head) {
    char *text = sf_json_dump(head, JSON_INDENT(2));
    if (text == NULL) {
        return false;
    }
    /* The object stays open for the lists. */
    (void)fwrite(text, 1, strlen(text) - strlen("\n}"), stream);
    free(text);
    return true;
}

static bool write_one(FILE *stream, const steadfit_model *model) {
    json_auto_t *head = head_to_json(model);
    const int32_t outputs = sf_task_outputs(&model->task);
    if (!write_head(stream, head)) {
        return false;
    }
    write_member(stream, "centers", model->centers, model->columns);
    write_member(stream, "spreads", model->spreads, model->columns);
    sf_conformal conformal = model->conformal;
    for (int k = 0; k < SF_CONFORMAL_ARRAYS; k++) {
        const sf_named_array array = sf_conformal_array(&conformal, model->columns, k);
        write_member(stream, array.key, *array.numbers, array.count);
    }
    write_member(stream, "intercepts", model->intercepts, outputs);
    (void)fputs(",\n  \"weights\": [", stream);
    for (int32_t k = 0; k < outputs; k++) {
        (void)fputs(k == 0 ? "\n    " : ",\n    ", stream);
        write_numbers(stream, model->weights + k * model->columns, model->columns, "    ");
    }
    (void)fputs("\n  ]\n}\n", stream);
    return true;
}

static bool write_several(FILE *stream, const steadfit_model *model) {
    json_t *names = json_array();
    for (int32_t k = 0; k < model->target_count; k++) {
        sf_json_append(&names, json_string(steadfit_model_target_name(model, k)));
    }
    json_auto_t *head = json_pack("{s:s, s:i, s:o}", "format", SF_MODEL_FORMAT, "version",
                                  SF_MODEL_VERSION, "targets", names);
    bool written = write_head(stream, head);
    for (int32_t k = 0; k < model->target_count && written; k++) {
        (void)fputs(k == 0 ? ",\n  \"models\": [\n" : ",\n", stream);
        written = write_one(stream, model->targets[k]);
    }
    (void)fputs("]}\n", stream);
    return written;
}

static bool write_model(FILE *stream, const void *context) {
    const steadfit_model *model = context;
    return model->target_count > 0 ? write_several(stream, model) : write_one(stream, model);
}

static bool all_finite(const double *numbers, int64_t count) {
    bool finite = true;
    for (int64_t k = 0; numbers != NULL && k < count; k++) {
        finite &= isfinite(numbers[k]) != 0;
    }
    return finite;
}

static steadfit_status check_one(const steadfit_model *model, const char *name,
                                 steadfit_error *error) {
    const int64_t outputs = sf_task_outputs(&model->task);
    if (!all_finite(model->weights, outputs * model->columns) ||
        !all_finite(model->intercepts, outputs) || !all_finite(model->centers, model->columns) ||
        !all_finite(model->spreads, model->columns) || !isfinite(model->loss_parameter) ||
        !isfinite(model->threshold)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "cannot write %s: the model holds a number that is not finite", name);
    }
    return STEADFIT_OK;
}

static steadfit_status check_finite(const steadfit_model *model, const char *name,
                                    steadfit_error *error) {
    for (int32_t k = 0; k < model->target_count; k++) {
        SF_TRY(check_one(model->targets[k], name, error));
    }
    return model->target_count > 0 ? STEADFIT_OK : check_one(model, name, error);
}

steadfit_status steadfit_model_save(const steadfit_model *model, const char *path,
                                    steadfit_error *error) {
    if (model == NULL || path == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`model` or `path` is NULL");
    }
    SF_TRY(check_finite(model, path, error));
    return sf_replace_file(path, SF_ANY_WAY, write_model, model, error);
}

steadfit_status steadfit_model_write(const steadfit_model *model, FILE *stream,
                                     steadfit_error *error) {
    if (model == NULL || stream == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`model` or `stream` is NULL");
    }
    SF_TRY(check_finite(model, "the file", error));
    return write_model(stream, model) ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

steadfit_status steadfit_model_to_text(const steadfit_model *model, char **text,
                                       steadfit_error *error) {
    if (model == NULL || text == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`model` or `text` is NULL");
    }
    *text = NULL;
    SF_TRY(check_finite(model, "the text", error));
    size_t size = 0;
    FILE *stream = open_memstream(text, &size);
    if (stream == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    const bool written = write_model(stream, model) && !ferror(stream);
    if (fclose(stream) != 0 || !written) {
        free(*text);
        *text = NULL;
        return SF_OUT_OF_MEMORY(error);
    }
    return STEADFIT_OK;
}

/* ---- The checksum ------------------------------------------------------------------------- */

/* The checksum is of values, not of text, since a JSON tool may reorder keys and respell numbers.
 * Released files depend on every step here. */

static uint64_t mix(uint64_t hash, uint64_t bits) {
    hash = (hash ^ bits) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

static uint64_t mix_numbers(uint64_t hash, const double *numbers, int64_t count) {
    for (int64_t k = 0; numbers != NULL && k < count; k++) {
        const double number = numbers[k] + 0.0; /* JSON tools may rewrite -0.0 as 0 */
        uint64_t bits = 0;
        memcpy(&bits, &number, sizeof bits);
        hash = mix(hash, bits);
    }
    return hash;
}

/* NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth */
static uint64_t hash_of(json_t *json) {
    if (json_is_number(json)) {
        return mix_numbers('0', &(double){json_number_value(json)}, 1);
    }
    if (json_is_string(json)) {
        return sf_checksum(json_string_value(json), json_string_length(json), '"');
    }
    if (json_is_array(json)) {
        uint64_t hash = mix('[', json_array_size(json));
        for (size_t k = 0; k < json_array_size(json); k++) {
            hash = mix(hash, hash_of(json_array_get(json, k)));
        }
        return hash;
    }
    if (json_is_object(json)) {
        uint64_t sum = 0; /* the same in any order */
        const char *key = NULL;
        json_t *value = NULL;
        json_object_foreach(json, key, value) {
            sum += sf_checksum(key, strlen(key), hash_of(value));
        }
        return mix('{', sum);
    }
    return json_is_null(json) ? mix('n', 0) : mix('b', json_is_true(json));
}

void sf_model_checksum(const steadfit_model *model, json_t *head, char text[SF_CHECKSUM_BYTES]) {
    const int64_t outputs = sf_task_outputs(&model->task);
    uint64_t hash = mix_numbers(1, model->intercepts, outputs);
    hash = mix_numbers(hash, model->centers, model->columns);
    hash = mix_numbers(hash, model->spreads, model->columns);
    hash = mix_numbers(hash, model->weights, outputs * model->columns);
    sf_conformal conformal = model->conformal;
    for (int k = 0; k < SF_CONFORMAL_ARRAYS; k++) {
        const sf_named_array array = sf_conformal_array(&conformal, model->columns, k);
        hash = mix_numbers(hash, *array.numbers, array.count);
    }
    if (json_integer_value(json_object_get(head, "version")) > 1) {
        hash = mix(hash, hash_of(head));
    } else if (model->row_limit.norm > 0) {
        const double limit[] = {model->row_limit.norm, model->row_limit.counts_intercept};
        hash = mix_numbers(hash, limit, 2);
    }
    (void)snprintf(text, SF_CHECKSUM_BYTES, "%016" PRIx64, hash);
}
