/* A table on its way to becoming data, whether it comes from a file or from a caller's columns.
 * The source names the columns (roles.h), fills in their cells, and leaves the rest to finish.h.
 * Only a whole column shows its type, so a cell holds a number or a word, whichever it was. */
#ifndef SF_TABLE_FRAME_H
#define SF_TABLE_FRAME_H

#include "base/names.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "options/options.h"
#include "table/spelling.h"

enum { SF_MAX_TABLE_COLUMNS = 1 << 22 };

/* ---- Cells ----------------------------------------------------------------------------- */

/* A cell is a double, so a table of numbers is its own matrix. Any other text is put in
 * its column's list of words, and the cell is a NaN with that word's index in its low bits. An
 * empty cell has the index -1. */
enum { SF_NO_WORD = -1 };

static inline double sf_word_cell(int32_t word) {
    const uint64_t bits = 0x7ff8000000000000U | (uint32_t)(word + 1);
    double cell = 0;
    memcpy(&cell, &bits, sizeof cell);
    return cell;
}

static inline int32_t sf_cell_word(double cell) {
    uint64_t bits = 0;
    memcpy(&bits, &cell, sizeof bits);
    return (int32_t)((uint32_t)bits - 1);
}

/* A longer number may be a code, which a double would round. It stays a word until its column
 * proves to be numeric. */
static inline bool sf_is_short_number(double number) {
    return fabs(number) < 1e15;
}

/* ---- Columns --------------------------------------------------------------------------- */

typedef enum sf_role {
    SF_ROLE_FEATURE,
    SF_ROLE_TARGET,
    SF_ROLE_WEIGHT, /* or count */
    SF_ROLE_OFFSET,
    SF_ROLE_EXPOSURE,
    SF_ROLE_CLUSTER,
    SF_ROLE_GROUP,
    SF_ROLE_ID,
    SF_ROLE_IGNORED
} sf_role;

static inline bool sf_role_groups_rows(sf_role role) {
    return role == SF_ROLE_CLUSTER || role == SF_ROLE_GROUP;
}

static inline bool sf_role_needs_numbers(sf_role role) {
    return role >= SF_ROLE_WEIGHT && role <= SF_ROLE_EXPOSURE;
}

typedef enum sf_demand { SF_DEMAND_NOTHING, SF_DEMAND_NUMBERS, SF_DEMAND_LEVELS } sf_demand;

/* The numbers of a column that stay words, as their spelling may matter. 007 always does. */
typedef enum sf_spellings {
    SF_KEEP_NONE,
    SF_KEEP_DOUBTFUL, /* 1.234 */
    SF_KEEP_WHOLE,    /* 850, where the first rows are all like 1.234 */
    SF_KEEP_DECIMALS, /* 2.10 */
    SF_KEEP_ALL
} sf_spellings;

/* What a column holds, in the rows that count. Amounts are in copies of rows. */
typedef struct sf_contents {
    double of_meaning[SF_MEANINGS];
    double plain_numbers;   /* cells that are no words */
    double weight, sum;     /* of those, with the rows' weights */
    double lowest, highest; /* and their range */
    bool has_empty_cells;   /* in any row */
    bool has_accounting_negatives;
    bool has_leading_zeros;

    /* For each word. */
    double *copies, *weights, *values;
    uint8_t *meanings;

    char mark;
    bool shows_mark; /* some word has one */
    sf_date_order date_order;
    const char *unit; /* the one that SF_MEANS_AMOUNT stands for; any other makes text */
} sf_contents;

typedef struct sf_oddity {
    double texts, cells;
    sf_excerpt example;
    char first[sizeof(sf_excerpt)]; /* the start of its text, which sorts before the others */
} sf_oddity;

/* The texts of a category that are none of its levels. */
typedef struct sf_oddities {
    sf_oddity others;
    sf_oddity respelled; /* taken for a level that looks the same */
} sf_oddities;

enum { SF_MISSING_LEVEL = -1, SF_OTHER_LEVEL = -2 };

typedef struct sf_bag_entry {
    int32_t feature; /* among its column's */
    double value;
} sf_bag_entry;

/* The features of each text in a column of free text: bags.h. */
typedef struct sf_bags {
    int64_t *starts; /* for each of the column's words, which are whole texts, and for the end */
    sf_buffer entries;
    int64_t longest;
} sf_bags;

typedef struct sf_frame_column {
    const char *name;
    bool is_unnamed;
    sf_role role;
    sf_demand demand;
    bool is_declared; /* its type, by an option */
    bool is_verbatim;
    bool keeps_all_levels;
    bool is_categorical; /* that option names it */
    bool is_text;        /* --text does */
    sf_spellings kept;   /* in a file */
    int32_t place;       /* a feature column's, in a row of cells */

    sf_names words; /* the same text may stand under several numbers */
    double *cells;
    float *floats; /* in their place, if the frame has floats */
    int64_t stride;
    const sf_buffer *file; /* the array that holds the cells, if that may lie in a scratch file */

    sf_arena memory; /* its own, since columns are studied in parallel */
    sf_contents contents;
    sf_column encoding;
    bool is_mixed;    /* of words and numbers */
    bool is_callers;  /* and no file's, so that its long whole numbers arrive as words */
    bool has_days;    /* its numbers are a caller's dates, in days since 1970 */
    bool had_numbers; /* which a caller gave as such, and which are words now */

    /* In a category. */
    int32_t *level_of_word;
    sf_oddities *oddities;

    sf_bags bags;
} sf_frame_column;

/* Whether an option or the model says that its cells are texts, even if they look like numbers. */
static inline bool sf_is_read_as_text(const sf_frame_column *column) {
    return column->demand == SF_DEMAND_LEVELS || column->encoding.kind == SF_COLUMN_CATEGORY ||
           column->encoding.kind == SF_COLUMN_TEXT;
}

/* A scan of the column has left these rows behind; see sf_buffer_passed. */
static inline void sf_cells_passed(const sf_frame_column *column, int64_t from, int64_t to) {
    const size_t row_bytes = (size_t)column->stride * sizeof(double);
    if (column->file != NULL) {
        sf_buffer_passed(column->file, from * row_bytes, to * row_bytes);
    }
}

static inline double sf_frame_cell(const sf_frame_column *column, int64_t row) {
    sf_cells_passed(column, row, row + 1);
    return column->floats != NULL ? column->floats[row * column->stride]
                                  : column->cells[row * column->stride];
}

/* ---- The table ------------------------------------------------------------------------- */

/* The cells lie in the data's storage: the feature columns' in `values`, row by row, and the
 * others' in an array for each role. The source writes the ids there too. */
typedef struct sf_frame {
    const sf_run *run;
    const steadfit_options *options;
    const steadfit_model *model; /* or NULL */
    steadfit_data *data;
    sf_arena memory;

    int32_t width;
    sf_frame_column *columns; /* in the source's order */
    int32_t feature_count;
    sf_frame_column **features; /* by place */
    sf_frame_column *target, *weight, *offset, *exposure, *group, *id;
    sf_frame_column *grouping_feature; /* in the place of `group`: a category that is both */
    sf_frame_column *cluster;          /* in that role, or else a feature or the group */

    bool is_file;             /* a caller may give the targets of its columns later */
    bool more_columns_follow; /* sparse ones, which never become cells */
    bool has_floats;          /* all features are finite float32 numbers, and are kept as such */
    int64_t rows;
    bool has_row_names; /* in a first column that the header does not mention */

    char mark;        /* the decimal mark that was given or shown, or 0 */
    char usual_mark;  /* the one that such a file is likely to have, or 0 */
    bool trusts_mark; /* the user or the model has said which it is */

    sf_names missing_words, missing_numbers; /* --missing; a number by its bits */
    const double *row_weights; /* 0 for a row that nothing is learned from; NULL for all 1 */
} sf_frame;

/* These two are for a role up to SF_ROLE_GROUP. The column is NULL for features, or for none. */
sf_frame_column *sf_column_of_role(const sf_frame *frame, sf_role role);
sf_buffer *sf_cells_of_role(sf_storage *storage, sf_role role);

/* Makes room for the cells of more rows. False when memory runs out. */
bool sf_frame_extend_cells(const sf_frame *frame, int64_t rows, sf_storage *storage);

/* Points the columns at their cells, once the storage has its size. */
void sf_frame_locate_cells(sf_frame *frame);

void sf_frame_release(sf_frame *frame);

/* ---- Several processes ----------------------------------------------------------------- */

/* A table of which each process has some rows. All of them get every word and the counts of the
 * whole, so each types the columns as one process would. Without a cluster, nothing happens here.
 */

/* Joins each column's words. */
steadfit_status sf_join_columns(const sf_frame *frame);

/* Joins the column's words from number `first` on, and renumbers its cells. */
steadfit_status sf_join_words(const sf_frame *frame, sf_frame_column *column, int32_t first,
                              steadfit_error *error);

/* After counting the cells. */
steadfit_status sf_sum_counts(const sf_frame *frame, sf_frame_column *const *columns, int32_t count,
                              steadfit_error *error);

#endif
