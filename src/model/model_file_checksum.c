/* The checksum is of values, not of text, since a JSON tool may reorder keys and respell numbers.
 * Released files depend on every step here. */
#include <inttypes.h>
#include <string.h>

#include "base/checksum.h"
#include "model/model_file.h"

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
    if (json_integer_value(json_object_get(head, "version")) > 1) {
        hash = mix(hash, hash_of(head));
    } else if (model->row_limit.norm > 0) {
        const double limit[] = {model->row_limit.norm, model->row_limit.counts_intercept};
        hash = mix_numbers(hash, limit, 2);
    }
    (void)snprintf(text, SF_CHECKSUM_BYTES, "%016" PRIx64, hash);
}
