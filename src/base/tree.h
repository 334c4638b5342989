/* Reading a parsed report. A missing entry is never an error, since a model file can hold any. */
#ifndef SF_BASE_TREE_H
#define SF_BASE_TREE_H

#include <jansson.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

static inline const char *text_of(const json_t *value) {
    return json_is_string(value) ? json_string_value(value) : "";
}

static inline double number_of(const json_t *value) {
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static inline const char *text_at(const json_t *object, const char *key) {
    return text_of(json_object_get(object, key));
}

static inline double number_at(const json_t *object, const char *key) {
    return number_of(json_object_get(object, key));
}

static inline bool true_at(const json_t *object, const char *key) {
    return json_is_true(json_object_get(object, key));
}

static inline bool has(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return value != NULL && !json_is_null(value);
}

static inline bool lists(const json_t *array, const char *text) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (strcmp(text_of(json_array_get(array, i)), text) == 0) {
            return true;
        }
    }
    return false;
}

#endif
