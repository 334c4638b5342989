/* How a file's columns became features, so that another file can be read the same way. */
#ifndef SF_DATASET_SCHEMA_H
#define SF_DATASET_SCHEMA_H

#include <jansson.h>

#include "base/names.h"
#include "base/text.h"
#include "dataset/dataset.h"

#define SF_SEPARATORS ",;\t |:^~#!&*/"

enum { SF_MOST_SKIPPED_ROWS = 1000, SF_LARGEST_IDF = 100 };

typedef enum sf_column_kind {
    SF_COLUMN_NUMBER,
    SF_COLUMN_DATE,
    SF_COLUMN_CATEGORY,
    SF_COLUMN_TEXT, /* its levels are words, several to a row and not 0 or 1: table/bags.h */
    /* The rest give no features. */
    SF_COLUMN_EMPTY,
    SF_COLUMN_CONSTANT,
    SF_COLUMN_COUNTER,
    SF_COLUMN_FREE_TEXT,
    SF_COLUMN_UNCLEAR_DATE,
    SF_COLUMN_NAMES, /* of subjects, within which the target hardly varies */
    SF_COLUMN_KINDS
} sf_column_kind;

/* In a date such as 01/02/2024. */
typedef enum sf_date_order { SF_ORDER_UNKNOWN, SF_DAY_FIRST, SF_MONTH_FIRST } sf_date_order;

/* A category's levels under one kind of key. */
typedef struct sf_lookup {
    sf_names keys;
    sf_buffer positions; /* an int32_t for each key, -1 where several levels share it */
    bool has_shared;
} sf_lookup;

/* What table/texts.c finds levels by. */
typedef struct sf_level_index {
    sf_lookup by_spelling, by_looks, by_value;
    bool has_exact_numbers; /* some long number is no double, as a caller's once became */
} sf_level_index;

void sf_level_index_free(sf_level_index *index);

enum { SF_KINDS_OF_LOOKS = 2 };

/* A table's column without another role. Its features are, in this order: the number, or an
 * indicator for each level; one for all other levels; one for missing cells. */
typedef struct sf_column {
    const char *name;
    sf_column_kind kind;
    int64_t position; /* among the source's columns; saved only if the schema is reordered */
    double fill;      /* stands in for a missing number or date */
    const char *unit; /* what its numbers were written with, or NULL */
    double
        largest_fraction; /* among percentages, the most that a bare number can be; 0 if unknown */
    sf_date_order date_order;
    const char **levels;              /* in the order of strcmp */
    double *idfs;                     /* of a text's words */
    sf_level_index *_Atomic *indexes; /* a model's, made on first use, by the kind of looks */
    int32_t level_count;
    int32_t pooled_levels; /* the texts that the indicator of other levels stood for in training */
    bool marks_others;
    bool marks_missing;
    bool is_verbatim;      /* its levels match only as they are spelled */
    bool is_declared;      /* by --categorical, so its levels stay even as a list of names */
    bool keeps_all_levels; /* however few rows they have */
    bool matches_truths;   /* 1 is TRUE and 0 is FALSE; not so in version 1 of the model */
    bool may_be_measured;  /* a counter whose name does not say that it is one */
} sf_column;

static inline bool sf_column_is_used(const sf_column *column) {
    return column->kind <= SF_COLUMN_TEXT;
}

static inline bool sf_column_is_numeric(const sf_column *column) {
    return column->kind <= SF_COLUMN_DATE;
}

static inline int64_t sf_column_features(const sf_column *column) {
    return (int64_t)sf_column_is_numeric(column) + column->level_count + column->marks_others +
           column->marks_missing;
}

/* The position of the level that is spelled just so, or -1. */
int32_t sf_find_level(const sf_column *column, const char *text);

typedef struct sf_schema {
    sf_arena memory;
    sf_origin origin;

    /* Rows that are read with a model share its levels and spreads, so that one row costs the same
     * whatever their number. Each holds the schema until it is freed. */
    struct sf_holding *holding;
    struct sf_schema *lender;
    const double *spreads; /* sf_schema_spreads, in a copy or a model's */

    int32_t first_index; /* LIBSVM: the index of the first feature, 0 or 1 */

    sf_column *columns;
    int64_t column_count;
    const char *target, *id, *weight, *count; /* a table's other columns; NULL where it has none */
    const char *offset, *exposure;
    const char *missing;    /* --missing, or NULL */
    int32_t headless_width; /* the columns of a table without a header, or 0 */
    bool has_verbatim_target;
    bool is_reordered; /* sparse columns come last, wherever they stood */

    /* How the file was saved, and so how the next one is likely to be. Each is 0 if unknown. */
    const char *encoding;
    char separator, mark;
    bool is_aligned; /* a run of blanks is one separator */
    bool is_mark_given;
    bool skips_rows; /* perhaps none, which vouches for the header */
    int32_t skipped_rows;
    uint32_t skipped_checksum; /* of their cells */
} sf_schema;

const char *sf_column_kind_name(sf_column_kind kind);

/* NULL when memory runs out. */
sf_schema *sf_schema_create(sf_origin origin);

/* NULL for NULL, and when memory runs out. */
sf_schema *sf_schema_copy(const sf_schema *schema);

void sf_schema_free(sf_schema *schema);

/* Keeps the lender's arrays alive for as long as the schema. */
void sf_schema_borrow(sf_schema *schema, const sf_schema *lender);

/* A table's `fixed_spreads` (dataset.h). NULL when memory runs out. */
const double *sf_schema_spreads(const sf_schema *schema, sf_arena *memory);

/* A copy that lives as long as the schema; NULL for NULL. Check `memory.failed`. */
const char *sf_schema_keep(sf_schema *schema, const char *text);

/* True if a row's features depend on the other rows: through levels, a value for missing cells,
 * or a column that was left out. Accepts NULL. */
bool sf_schema_is_learned(const sf_schema *schema);

/* Accepts NULL. */
bool sf_schema_has_text(const sf_schema *schema);

/* How many features a table's columns give. */
int64_t sf_schema_features(const sf_schema *schema);

/* A new list of `features` strings: a table's names, a LIBSVM file's indices, or for arrays
 * (no schema) positions from 0. NULL when memory runs out. */
json_t *sf_schema_feature_names(const sf_schema *schema, int64_t features);

enum { SF_BRIEF_LIST = 90, SF_LONGEST_LIST = 600, SF_LONGEST_REMARK = 200 };

/* Columns, as a note lists them: "'a' (2), 'b' (5) and 3 more". Start from zeros. */
typedef struct sf_column_list {
    char text[SF_LONGEST_LIST + sizeof(sf_excerpt) + SF_LONGEST_REMARK + 64];
    int used, unlisted;
    bool is_brief; /* for what is routine, lest a wide table's notes fill the screen */
} sf_column_list;

void sf_list_column_name(sf_column_list *list, const char *name, const char *remark);

/* A note on the categories or on the texts, with their numbers of levels; empty for none. */
typedef struct sf_levels_note {
    char text[sizeof(sf_column_list) + 32];
} sf_levels_note;

sf_levels_note sf_note_levels(const sf_schema *schema, sf_column_kind kind);

/* The schema as a model file keeps it. NULL when memory runs out. */
json_t *sf_schema_to_json(const sf_schema *schema);

/* The reverse, checked against the number of features. The message does not name the file. */
steadfit_status sf_schema_from_json(json_t *json, int64_t features, sf_schema **schema,
                                    steadfit_error *error);

#endif
