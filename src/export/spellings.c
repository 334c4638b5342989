/* The texts that an export takes for each level. The library's own reader says which level each is,
 * so the two agree on all that are listed. */
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "base/error.h"
#include "base/number.h"
#include "base/report.h"
#include "export/formula.h"
#include "linalg/submatrix.h"
#include "scan/csv.h"

steadfit_status sf_missing_cells(const sf_schema *schema, json_t **missing, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    sf_list declared = {0};
    SF_TRY(sf_list_read("missing", schema != NULL ? schema->missing : NULL, &memory, &declared,
                        error));
    json_t *texts = json_array();
    json_t *numbers = json_array();
    for (const char *const *text = sf_missing_texts; *text != NULL; text++) {
        sf_json_append(&texts, json_string(*text));
    }
    for (int64_t k = 0; k < declared.count; k++) {
        const sf_cell *cell = &declared.items[k];
        double number = 0;
        if (sf_parse_number(cell->text, cell->length, &number) && isfinite(number)) {
            sf_json_append(&numbers, json_real(number));
        }
        sf_json_append(&texts, json_stringn(cell->text, cell->length));
    }
    *missing = json_pack("{so so}", "texts", texts, "numbers", numbers);
    return *missing != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

static bool add(sf_names *texts, const char *text) {
    return sf_names_add(texts, text, strlen(text)) >= 0;
}

/* Some runtimes change the case of ASCII's letters alone. */
static bool add_in_case(sf_names *texts, const char *text, int32_t (*change)(int32_t),
                        sf_buffer *room) {
    bool added = true;
    room->size = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at != 0 && added;) {
        int32_t letter = 0;
        uint8_t bytes[4];
        const ptrdiff_t length = utf8proc_iterate(at, -1, &letter);
        added = length > 0 &&
                sf_buffer_append(room, bytes, (size_t)utf8proc_encode_char(change(letter), bytes));
        at += length;
    }
    return added && sf_buffer_append(room, "", 1) && add(texts, room->start);
}

enum { MOST_DECIMALS = 18, FEW_LEVELS = 100 };

/* How a database writes a number or a truth as text. */
static bool add_as_typed(sf_names *texts, const char *level, int decimals) {
    char text[SF_NUMBER_BYTES + MOST_DECIMALS];
    double number = 0;
    if (!sf_parse_number(level, strlen(level), &number) || !(fabs(number) < 1e15)) {
        return true;
    }
    size_t length = sf_format_number(number, text);
    bool added = add(texts, text);
    if (strpbrk(text, ".e") == NULL) {
        text[length++] = '.';
    }
    for (const char *point = strchr(text, '.');
         point != NULL && strchr(text, 'e') == NULL && text + length - point <= decimals;) {
        memcpy(text + length++, "0", 2);
        added &= add(texts, text);
    }
    return added;
}

static bool list_candidates(const sf_column *column, const json_t *missing_texts, sf_names *texts) {
    static const char *const TRUTHS[] = {"true", "false", "1", "0", "1.0", "0.0",
                                         "yes",  "no",    "y", "n", "t",   "f"};
    SF_SCOPED_BUFFER(room);
    const int decimals = column->level_count <= FEW_LEVELS ? MOST_DECIMALS : 2;
    bool added = true;
    for (int32_t k = 0; k < column->level_count && added; k++) {
        const char *level = column->levels[k];
        added = add(texts, level) && add_as_typed(texts, level, decimals) &&
                add_in_case(texts, level, utf8proc_tolower, &room) &&
                add_in_case(texts, level, utf8proc_toupper, &room);
    }
    for (size_t k = 0; k < sizeof TRUTHS / sizeof *TRUTHS; k++) {
        added &= add(texts, TRUTHS[k]);
    }
    for (size_t k = 0; k < json_array_size(missing_texts); k++) {
        const char *text = json_string_value(json_array_get(missing_texts, k));
        added &= add(texts, text) && add_as_typed(texts, text, decimals) &&
                 add_in_case(texts, text, utf8proc_toupper, &room);
    }
    return added;
}

/* Reads the texts, and then a missing cell, as a table of this one column. */
static steadfit_status read_positions(const steadfit_model *model, const sf_column *column,
                                      const sf_names *texts, int64_t *positions,
                                      steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    int32_t *codes = SF_NEW(&memory, int32_t, texts->count + 1LL);
    const char **levels = SF_NEW(&memory, const char *, texts->count);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t k = 0; k < texts->count; k++) {
        codes[k] = k;
        levels[k] = sf_names_get(texts, k);
    }
    codes[texts->count] = -1;
    sf_schema schema = *model->schema;
    schema.columns = (sf_column *)column;
    schema.column_count = 1;
    schema.target = schema.id = schema.weight = schema.count = schema.offset = schema.exposure =
        NULL;
    steadfit_model narrow = *model;
    narrow.schema = &schema;
    narrow.columns = sf_column_features(column);
    const steadfit_column cells = {column->name, NULL, codes, levels, texts->count};
    steadfit_data *data = NULL;
    SF_TRY(steadfit_data_from_columns(texts->count + 1LL, 1, &cells, NULL, &narrow, &data, error));
    const sf_matrix *x = &data->x;
    for (int64_t row = 0; row < x->rows; row++) {
        positions[row] = narrow.columns;
        for (int64_t e = sf_matrix_start(x, row); e < sf_matrix_start(x, row + 1); e++) {
            positions[row] =
                sf_matrix_value(x, e) != 0 ? sf_entry_column(x, row, e) : positions[row];
        }
    }
    steadfit_data_free(data);
    return STEADFIT_OK;
}

static size_t loosen(sf_cell text, char *key) {
    size_t length = 0;
    for (size_t k = 0; k < text.length; k++) {
        key[length] = sf_lower(text.text[k]);
        length += strchr(" \t_", text.text[k]) == NULL;
    }
    while (length > 0 && key[length - 1] == '.') {
        length--;
    }
    return length;
}

/* NULL if two positions would share a spelling, or memory runs out. */
static json_t *spellings_of(const sf_names *texts, const int64_t *positions, int64_t other,
                            bool is_loose) {
    SF_SCOPED_BUFFER(room);
    json_auto_t *spellings = json_object();
    for (int32_t k = 0; k < texts->count; k++) {
        sf_cell key = sf_names_cell(texts, k);
        if (!sf_buffer_reserve(&room, key.length + 1)) {
            return NULL;
        }
        key = is_loose ? (sf_cell){room.start, loosen(key, room.start)} : key;
        const json_t *known = json_object_getn(spellings, key.text, key.length);
        if (positions[k] != other &&
            ((known != NULL && json_integer_value(known) != positions[k]) ||
             json_object_setn_new(spellings, key.text, key.length, json_integer(positions[k])) !=
                 0)) {
            return NULL;
        }
    }
    return json_incref(spellings);
}

static json_t *beyond_ascii(const sf_column *column) {
    json_t *levels = json_object();
    for (int32_t k = 0; k < column->level_count; k++) {
        const char *at = column->levels[k];
        while (*at != '\0' && (unsigned char)*at < 0x80) {
            at++;
        }
        if (*at != '\0') {
            sf_json_set(&levels, column->levels[k], json_integer(k));
        }
    }
    return levels;
}

steadfit_status sf_level_input(const steadfit_model *model, const sf_column *column,
                               const json_t *missing_texts, json_t **input, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    SF_SCOPED_NAMES(texts);
    int64_t *positions = list_candidates(column, missing_texts, &texts)
                             ? SF_NEW(&memory, int64_t, texts.count + 1LL)
                             : NULL;
    if (positions == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    SF_TRY(read_positions(model, column, &texts, positions, error));
    const int64_t other = column->marks_others ? column->level_count : sf_column_features(column);
    /* A file cannot tell an empty text from a missing one, and neither can ONNX. */
    int64_t *of_empty = &positions[sf_names_find(&texts, "", 0)];
    *of_empty = *of_empty == other ? positions[texts.count] : *of_empty;
    json_t *loose = column->is_verbatim ? NULL : spellings_of(&texts, positions, other, true);
    *input = json_pack("{ss sb so sI sI}", "kind", "level", "is_loose", loose != NULL, "spellings",
                       loose != NULL ? loose : spellings_of(&texts, positions, other, false),
                       "other", (json_int_t)other, "missing", (json_int_t)positions[texts.count]);
    sf_json_set(input, "exact", loose != NULL ? beyond_ascii(column) : json_object());
    return *input != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}
