#include "dataset/schema.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cell.h"
#include "base/error.h"
#include "base/number.h"
#include "base/report.h"
#include "base/tree.h"

static const char *const KIND_NAMES[SF_COLUMN_KINDS] = {
    "number",   "date",    "category",  "text",         "empty",
    "constant", "counter", "free text", "unclear date", "names"};

const char *sf_column_kind_name(sf_column_kind kind) {
    return KIND_NAMES[kind];
}

static int compare_level(const void *text, const void *level) {
    return strcmp(text, *(const char *const *)level);
}

int32_t sf_find_level(const sf_column *column, const char *text) {
    const char **found =
        (const char **)bsearch(text, (const void *)column->levels, (size_t)column->level_count,
                               sizeof *found, compare_level);
    return found != NULL ? (int32_t)(found - column->levels) : -1;
}

void sf_level_index_free(sf_level_index *index) {
    if (index == NULL) {
        return;
    }
    sf_lookup *const lookups[] = {&index->by_spelling, &index->by_looks, &index->by_value};
    for (int k = 0; k < 3; k++) {
        sf_names_release(&lookups[k]->keys);
        sf_buffer_release(&lookups[k]->positions);
    }
    free(index);
}

struct sf_holding {
    sf_schema schema;
    atomic_llong borrowers;
};

sf_schema *sf_schema_create(sf_origin origin) {
    struct sf_holding *holding = calloc(1, sizeof *holding);
    if (holding != NULL) {
        holding->schema = (sf_schema){.origin = origin, .holding = holding};
    }
    return (sf_schema *)holding;
}

void sf_schema_borrow(sf_schema *schema, const sf_schema *lender) {
    lender->holding->borrowers++;
    schema->lender = &lender->holding->schema;
}

void sf_schema_free(sf_schema *schema) {
    while (schema != NULL && schema->holding->borrowers-- == 0) {
        sf_schema *lender = schema->lender;
        for (int64_t j = 0; j < schema->column_count && schema->columns != NULL; j++) {
            for (int k = 0;
                 k < SF_KINDS_OF_LOOKS && lender == NULL && schema->columns[j].indexes != NULL;
                 k++) {
                sf_level_index_free(schema->columns[j].indexes[k]);
            }
        }
        sf_arena_release(&schema->memory);
        free(schema);
        schema = lender;
    }
}

/* By way of JSON, so that the fields are listed in one pair of functions. */
sf_schema *sf_schema_copy(const sf_schema *schema) {
    json_t *json = schema == NULL ? NULL : sf_schema_to_json(schema);
    sf_schema *copy = NULL;
    if (json != NULL) {
        (void)sf_schema_from_json(json, sf_schema_features(schema), &copy, NULL);
        json_decref(json);
    }
    return copy;
}

const char *sf_schema_keep(sf_schema *schema, const char *text) {
    return text == NULL ? NULL : sf_arena_copy_text(&schema->memory, text);
}

bool sf_schema_is_learned(const sf_schema *schema) {
    for (int64_t j = 0; schema != NULL && j < schema->column_count; j++) {
        if (!sf_column_is_numeric(&schema->columns[j]) || schema->columns[j].marks_missing) {
            return true;
        }
    }
    return false;
}

bool sf_schema_has_text(const sf_schema *schema) {
    for (int64_t j = 0; schema != NULL && j < schema->column_count; j++) {
        if (schema->columns[j].kind == SF_COLUMN_TEXT) {
            return true;
        }
    }
    return false;
}

int64_t sf_schema_features(const sf_schema *schema) {
    int64_t features = 0;
    for (int64_t j = 0; j < schema->column_count; j++) {
        features += sf_column_features(&schema->columns[j]);
    }
    return features;
}

/* An even indicator's standard deviation. Its own would magnify a rare level, and leave it nearly
 * unpenalised, which raised the squared error by 2% over twelve public tables. */
static const double INDICATOR_SPREAD = 0.5;

const double *sf_schema_spreads(const sf_schema *schema, sf_arena *memory) {
    double *spreads = SF_NEW(memory, double, sf_schema_features(schema));
    for (int64_t j = 0, first = 0; j < schema->column_count && spreads != NULL; j++) {
        const sf_column *column = &schema->columns[j];
        for (int64_t k = sf_column_is_numeric(column); k < sf_column_features(column); k++) {
            spreads[first + k] = INDICATOR_SPREAD;
        }
        first += sf_column_features(column);
    }
    return spreads;
}

static void name_features(const sf_column *column, json_t **names) {
    if (sf_column_is_numeric(column)) {
        sf_json_append(
            names, json_sprintf(column->kind == SF_COLUMN_DATE ? "%s (days)" : "%s", column->name));
    }
    for (int32_t k = 0; k < column->level_count; k++) {
        sf_json_append(names, json_sprintf("%s=%s", column->name, column->levels[k]));
    }
    if (column->marks_others) {
        sf_json_append(names, json_sprintf("%s (other)", column->name));
    }
    if (column->marks_missing) {
        sf_json_append(names, json_sprintf("%s (missing)", column->name));
    }
}

json_t *sf_schema_feature_names(const sf_schema *schema, int64_t features) {
    json_t *names = json_array();
    if (schema != NULL && schema->origin == SF_FROM_TABLE) {
        for (int64_t j = 0; j < schema->column_count; j++) {
            name_features(&schema->columns[j], &names);
        }
        return names;
    }
    for (int64_t j = 0; j < features && names != NULL; j++) {
        char index[SF_NUMBER_BYTES];
        sf_format_number((double)(j + (schema == NULL ? 0 : schema->first_index)), index);
        sf_json_append(&names, json_string(index));
    }
    return names;
}

void sf_list_column_name(sf_column_list *list, const char *name, const char *remark) {
    const size_t room = sizeof list->text - (size_t)list->used;
    if (list->used > (list->is_brief ? SF_BRIEF_LIST : SF_LONGEST_LIST)) {
        (void)snprintf(list->text + list->used, room, " and %d more", ++list->unlisted);
    } else {
        list->used += snprintf(list->text + list->used, room, "%s'%s'%s",
                               list->used > 0 ? ", " : "", sf_excerpt_of_string(name).text, remark);
    }
}

sf_levels_note sf_note_levels(const sf_schema *schema, sf_column_kind kind) {
    const bool is_text = kind == SF_COLUMN_TEXT;
    sf_column_list list = {.is_brief = true};
    for (int64_t j = 0; j < schema->column_count; j++) {
        const sf_column *column = &schema->columns[j];
        if (column->kind != kind) {
            continue;
        }
        char pooled[40] = "";
        char remark[SF_LONGEST_REMARK];
        if (column->pooled_levels > 0) {
            (void)snprintf(pooled, sizeof pooled, ", and %d rare pooled", column->pooled_levels);
        }
        (void)snprintf(remark, sizeof remark, " (%d %s%s%s)", column->level_count,
                       is_text ? "word" : "level", column->level_count == 1 ? "" : "s", pooled);
        sf_list_column_name(&list, column->name, remark);
    }
    sf_levels_note note = {""};
    if (list.used > 0) {
        (void)snprintf(note.text, sizeof note.text, "read as %s: %s",
                       is_text ? "free text" : "categories", list.text);
    }
    return note;
}

/* ---- JSON ------------------------------------------------------------------------------ */

/* A flag that is false has no key. */
static void set_flag(json_t **json, const char *key, bool holds) {
    if (holds) {
        sf_json_set(json, key, json_true());
    }
}

static json_t *column_to_json(const sf_column *column) {
    json_t *json = json_pack("{s:s, s:s, s:s*}", "name", column->name, "kind",
                             KIND_NAMES[column->kind], "unit", column->unit);
    if (sf_column_is_numeric(column)) {
        sf_json_set(&json, "fill", json_real(column->fill));
    }
    if (column->kind == SF_COLUMN_TEXT) {
        sf_json_set(&json, "idfs", sf_json_numbers(column->idfs, column->level_count));
    }
    if (column->kind == SF_COLUMN_CATEGORY || column->kind == SF_COLUMN_TEXT) {
        json_t *levels = json_array();
        for (int32_t k = 0; k < column->level_count; k++) {
            sf_json_append(&levels, json_string(column->levels[k]));
        }
        sf_json_set(&json, "levels", levels);
    }
    if (column->date_order != SF_ORDER_UNKNOWN) {
        sf_json_set(&json, "day_first", json_boolean(column->date_order == SF_DAY_FIRST));
    }
    if (column->largest_fraction > 0) {
        sf_json_set(&json, "largest_fraction", json_real(column->largest_fraction));
    }
    if (column->pooled_levels > 0) {
        sf_json_set(&json, "pooled_levels", json_integer(column->pooled_levels));
    }
    set_flag(&json, "marks_others", column->marks_others);
    set_flag(&json, "marks_missing", column->marks_missing);
    set_flag(&json, "verbatim", column->is_verbatim);
    set_flag(&json, "declared", column->is_declared);
    set_flag(&json, "all_levels", column->keeps_all_levels);
    set_flag(&json, "matches_truths", column->matches_truths);
    set_flag(&json, "may_be_measured", column->may_be_measured);
    return json;
}

static void dialect_to_json(const sf_schema *schema, json_t **json) {
    if (schema->headless_width > 0) {
        sf_json_set(json, "headless_width", json_integer(schema->headless_width));
    }
    if (schema->separator != 0) {
        sf_json_set(json, "separator", json_stringn(&schema->separator, 1));
    }
    set_flag(json, "aligned", schema->is_aligned);
    set_flag(json, "decimal_comma", schema->mark == ',');
    set_flag(json, "decimal_point", schema->mark == '.');
    set_flag(json, "decimal_given", schema->is_mark_given);
    if (schema->skips_rows) {
        sf_json_set(json, "skipped",
                    json_pack("{s:i, s:I}", "rows", schema->skipped_rows, "checksum",
                              (json_int_t)schema->skipped_checksum));
    }
}

json_t *sf_schema_to_json(const sf_schema *schema) {
    if (schema->origin == SF_FROM_LIBSVM) {
        return json_pack("{s:s, s:i, s:s*}", "format", "libsvm", "first_index", schema->first_index,
                         "encoding", schema->encoding);
    }
    json_t *json =
        json_pack("{s:s, s:s*, s:s*, s:s*, s:s*, s:s*, s:s*, s:s*, s:s*}", "format", "table",
                  "target", schema->target, "id", schema->id, "weight", schema->weight, "count",
                  schema->count, "offset", schema->offset, "exposure", schema->exposure, "missing",
                  schema->missing, "encoding", schema->encoding);
    set_flag(&json, "verbatim_target", schema->has_verbatim_target);
    dialect_to_json(schema, &json);
    json_t *columns = json_array();
    for (int64_t j = 0; j < schema->column_count; j++) {
        json_t *column = column_to_json(&schema->columns[j]);
        if (schema->is_reordered) {
            sf_json_set(&column, "position", json_integer(schema->columns[j].position));
        }
        sf_json_append(&columns, column);
    }
    sf_json_set(&json, "columns", columns);
    return json;
}

static steadfit_status libsvm_from_json(json_t *json, sf_schema *schema, steadfit_error *error) {
    const json_t *first = json_object_get(json, "first_index");
    if (!json_is_integer(first) || json_integer_value(first) < 0 || json_integer_value(first) > 1) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "\"first_index\" must be 0 or 1");
    }
    schema->first_index = (int32_t)json_integer_value(first);
    return STEADFIT_OK;
}

static bool levels_from_json(const json_t *levels, sf_schema *schema, sf_column *column) {
    if (!json_is_array(levels) || json_array_size(levels) > SF_MAX_FILE_COLUMNS) {
        return false;
    }
    column->level_count = (int32_t)json_array_size(levels);
    column->levels = SF_NEW(&schema->memory, const char *, column->level_count);
    column->indexes = SF_NEW(&schema->memory, sf_level_index * _Atomic, SF_KINDS_OF_LOOKS);
    for (int32_t k = 0; column->levels != NULL && k < column->level_count; k++) {
        column->levels[k] = sf_schema_keep(schema, json_string_value(json_array_get(levels, k)));
        if (column->levels[k] == NULL ||
            (k > 0 && strcmp(column->levels[k - 1], column->levels[k]) >= 0)) {
            return false;
        }
    }
    return true;
}

static bool idfs_from_json(const json_t *idfs, sf_schema *schema, sf_column *column) {
    column->idfs = SF_NEW(&schema->memory, double, column->level_count);
    bool valid = column->idfs != NULL && json_array_size(idfs) == (size_t)column->level_count;
    for (int32_t k = 0; valid && k < column->level_count; k++) {
        column->idfs[k] = json_number_value(json_array_get(idfs, k));
        valid = column->idfs[k] > 0 && column->idfs[k] <= SF_LARGEST_IDF;
    }
    return valid;
}

static bool column_from_json(json_t *json, sf_schema *schema, sf_column *column) {
    const char *kind = NULL;
    int marks_others = 0;
    int marks_missing = 0;
    column->fill = NAN;
    if (json_unpack(json, "{s:s, s:s, s?s, s?F, s?b, s?b}", "name", &column->name, "kind", &kind,
                    "unit", &column->unit, "fill", &column->fill, "marks_others", &marks_others,
                    "marks_missing", &marks_missing) != 0) {
        return false;
    }
    column->name = sf_schema_keep(schema, column->name);
    column->unit = sf_schema_keep(schema, column->unit);
    const json_t *day_first = json_object_get(json, "day_first");
    if (json_is_boolean(day_first)) {
        column->date_order = json_is_true(day_first) ? SF_DAY_FIRST : SF_MONTH_FIRST;
    }
    column->marks_others = marks_others != 0;
    column->marks_missing = marks_missing != 0;
    column->is_verbatim = true_at(json, "verbatim");
    column->pooled_levels = (int32_t)json_integer_value(json_object_get(json, "pooled_levels"));
    column->is_declared = true_at(json, "declared");
    column->keeps_all_levels = true_at(json, "all_levels");
    column->position = json_integer_value(json_object_get(json, "position"));
    schema->is_reordered |= column->position != 0;
    column->matches_truths = true_at(json, "matches_truths");
    column->may_be_measured = true_at(json, "may_be_measured");
    column->largest_fraction = json_number_value(json_object_get(json, "largest_fraction"));
    while (column->kind < SF_COLUMN_KINDS && strcmp(kind, KIND_NAMES[column->kind]) != 0) {
        column->kind++;
    }
    if (column->kind == SF_COLUMN_CATEGORY) {
        return levels_from_json(json_object_get(json, "levels"), schema, column);
    }
    if (column->kind == SF_COLUMN_TEXT) {
        return levels_from_json(json_object_get(json, "levels"), schema, column) &&
               idfs_from_json(json_object_get(json, "idfs"), schema, column) &&
               !column->marks_others;
    }
    if (sf_column_is_numeric(column)) {
        return sf_is_usable(column->fill) && !column->marks_others;
    }
    return column->kind < SF_COLUMN_KINDS && sf_column_features(column) == 0;
}

static steadfit_status dialect_from_json(json_t *json, sf_schema *schema, steadfit_error *error) {
    const char *separator = "";
    json_int_t checksum = 0;
    if (json_unpack(json, "{s?i, s?s, s?{s:i, s:I}}", "headless_width", &schema->headless_width,
                    "separator", &separator, "skipped", "rows", &schema->skipped_rows, "checksum",
                    &checksum) != 0 ||
        strlen(separator) > 1 || strspn(separator, SF_SEPARATORS) < strlen(separator) ||
        schema->skipped_rows < 0 || schema->skipped_rows > SF_MOST_SKIPPED_ROWS) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "\"schema\" has a faulty \"headless_width\", \"separator\" or \"skipped\"");
    }
    schema->separator = separator[0];
    schema->is_aligned = schema->separator == ' ' && true_at(json, "aligned");
    schema->mark = true_at(json, "decimal_point") ? '.' : 0;
    schema->mark = (char)(true_at(json, "decimal_comma") ? ',' : schema->mark);
    schema->is_mark_given = true_at(json, "decimal_given");
    schema->skips_rows = json_object_get(json, "skipped") != NULL;
    schema->skipped_checksum = (uint32_t)checksum;
    return STEADFIT_OK;
}

static steadfit_status table_from_json(json_t *json, int64_t features, sf_schema *schema,
                                       steadfit_error *error) {
    json_t *columns = NULL;
    json_error_t fault;
    if (json_unpack_ex(json, &fault, 0, "{s?s, s?s, s?s, s?s, s?s, s?s, s?s, s:o}", "target",
                       &schema->target, "id", &schema->id, "weight", &schema->weight, "count",
                       &schema->count, "offset", &schema->offset, "exposure", &schema->exposure,
                       "missing", &schema->missing, "columns", &columns) != 0) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "\"schema\": %s", fault.text);
    }
    schema->target = sf_schema_keep(schema, schema->target);
    schema->id = sf_schema_keep(schema, schema->id);
    schema->weight = sf_schema_keep(schema, schema->weight);
    schema->count = sf_schema_keep(schema, schema->count);
    schema->offset = sf_schema_keep(schema, schema->offset);
    schema->exposure = sf_schema_keep(schema, schema->exposure);
    schema->missing = sf_schema_keep(schema, schema->missing);
    schema->has_verbatim_target = true_at(json, "verbatim_target");
    SF_TRY(dialect_from_json(json, schema, error));
    schema->column_count = (int64_t)json_array_size(columns);
    schema->columns = SF_NEW(&schema->memory, sf_column, schema->column_count);
    for (int64_t j = 0; !schema->memory.failed && j < schema->column_count; j++) {
        if (!column_from_json(json_array_get(columns, j), schema, &schema->columns[j]) &&
            !schema->memory.failed) {
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "column %lld of \"schema\" lacks a name, a known kind, or what its kind "
                           "needs",
                           j + 1LL);
        }
    }
    if (schema->memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (sf_schema_features(schema) != features) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "the columns of \"schema\" must give %lld features", (long long)features);
    }
    schema->spreads = sf_schema_spreads(schema, &schema->memory);
    return STEADFIT_OK;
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
    created->encoding =
        sf_schema_keep(created, json_string_value(json_object_get(json, "encoding")));
    steadfit_status status = is_table ? table_from_json(json, features, created, error)
                                      : libsvm_from_json(json, created, error);
    status = created->memory.failed ? SF_OUT_OF_MEMORY(error) : status;
    if (status != STEADFIT_OK) {
        sf_schema_free(created);
        return status;
    }
    *schema = created;
    return STEADFIT_OK;
}
