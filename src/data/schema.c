#include "data/schema.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"

sf_schema *sf_schema_create(sf_origin origin) {
    sf_schema *schema = calloc(1, sizeof *schema);
    if (schema != NULL) {
        schema->origin = origin;
    }
    return schema;
}

void sf_schema_free(sf_schema *schema) {
    if (schema != NULL) {
        sf_arena_release(&schema->memory);
        free(schema);
    }
}

/* By way of JSON, so that the fields are listed in one pair of functions. */
sf_schema *sf_schema_copy(const sf_schema *schema) {
    json_t *json = schema == NULL ? NULL : sf_schema_to_json(schema);
    sf_schema *copy = NULL;
    if (json != NULL) {
        (void)sf_schema_from_json(json, schema->column_count, &copy, NULL);
        json_decref(json);
    }
    return copy;
}

json_t *sf_schema_feature_names(const sf_schema *schema, int64_t features) {
    json_t *names = json_array();
    for (int64_t j = 0; j < features; j++) {
        char index[SF_NUMBER_BYTES];
        const char *name = index;
        if (schema != NULL && schema->origin == SF_FROM_TABLE) {
            name = schema->columns[j].name;
        } else {
            sf_format_number((double)(j + (schema == NULL ? 0 : schema->first_index)), index);
        }
        if (json_array_append_new(names, json_string(name)) != 0) {
            json_decref(names);
            return NULL;
        }
    }
    return names;
}

json_t *sf_schema_to_json(const sf_schema *schema) {
    if (schema->origin == SF_FROM_LIBSVM) {
        return json_pack("{s:s, s:i}", "format", "libsvm", "first_index", schema->first_index);
    }
    json_t *columns = json_array();
    for (int64_t j = 0; j < schema->column_count; j++) {
        json_t *column = json_pack("{s:s, s:s}", "name", schema->columns[j].name, "kind", "number");
        if (json_array_append_new(columns, column) != 0) {
            json_decref(columns);
            return NULL;
        }
    }
    return json_pack("{s:s, s:s*, s:s*, s:s*, s:s*, s:o}", "format", "table", "target",
                     schema->target, "id", schema->id, "weight", schema->weight, "count",
                     schema->count, "columns", columns);
}

static steadfit_status libsvm_from_json(json_t *json, sf_schema *schema, steadfit_error *error) {
    const json_t *first = json_object_get(json, "first_index");
    if (!json_is_integer(first) || json_integer_value(first) < 0 || json_integer_value(first) > 1) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "\"first_index\" must be 0 or 1");
    }
    schema->first_index = (int32_t)json_integer_value(first);
    return STEADFIT_OK;
}

static const char *keep_name(sf_schema *schema, const char *name) {
    return name == NULL ? NULL : sf_arena_copy_text(&schema->memory, name);
}

static steadfit_status table_from_json(json_t *json, int64_t features, sf_schema *schema,
                                       steadfit_error *error) {
    json_t *columns = NULL;
    json_error_t fault;
    if (json_unpack_ex(json, &fault, 0, "{s?s, s?s, s?s, s?s, s:o}", "target", &schema->target,
                       "id", &schema->id, "weight", &schema->weight, "count", &schema->count,
                       "columns", &columns) != 0) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "\"schema\": %s", fault.text);
    }
    if (!json_is_array(columns) || (int64_t)json_array_size(columns) != features) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "\"schema\" must list %lld columns",
                       (long long)features);
    }
    schema->target = keep_name(schema, schema->target);
    schema->id = keep_name(schema, schema->id);
    schema->weight = keep_name(schema, schema->weight);
    schema->count = keep_name(schema, schema->count);
    schema->columns = SF_NEW(&schema->memory, sf_column, features);
    schema->column_count = features;
    for (int64_t j = 0; schema->columns != NULL && j < features; j++) {
        const char *name = NULL;
        const char *kind = NULL;
        if (json_unpack(json_array_get(columns, j), "{s:s, s:s}", "name", &name, "kind", &kind) !=
                0 ||
            strcmp(kind, "number") != 0) {
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "column %lld of \"schema\" lacks a name or a known kind", j + 1LL);
        }
        schema->columns[j].name = keep_name(schema, name);
    }
    return schema->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

steadfit_status sf_schema_from_json(json_t *json, int64_t features, sf_schema **schema,
                                    steadfit_error *error) {
    const char *format = json_string_value(json_object_get(json, "format"));
    const bool is_table = format != NULL && strcmp(format, "table") == 0;
    if (!is_table && (format == NULL || strcmp(format, "libsvm") != 0)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "\"schema\" has no known \"format\"");
    }
    sf_schema *created = sf_schema_create(is_table ? SF_FROM_TABLE : SF_FROM_LIBSVM);
    if (created == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    const steadfit_status status = is_table ? table_from_json(json, features, created, error)
                                            : libsvm_from_json(json, created, error);
    if (status != STEADFIT_OK) {
        sf_schema_free(created);
        return status;
    }
    *schema = created;
    return STEADFIT_OK;
}
