/* A data set: checked rows, and whatever is known about each of them. */
#ifndef SF_DATASET_DATASET_H
#define SF_DATASET_DATASET_H

#include <jansson.h>

#include "base/run.h"
#include "dataset/storage.h"
#include "kernels/matrix.h"
#include "linalg/rows.h"
#include "platform/cluster.h"
#include "steadfit.h"

enum { SF_MAX_FILE_COLUMNS = 1 << 27, SF_MAX_CLASSES = 100000 };

typedef enum sf_origin { SF_FROM_ARRAYS, SF_FROM_LIBSVM, SF_FROM_TABLE } sf_origin;

struct steadfit_data {
    sf_arena memory;
    sf_storage storage;
    sf_buffer mapping; /* the cache that the arrays lie in, if they do */
    sf_origin origin;
    const char *name; /* the file, for messages; "the data" for arrays */

    sf_matrix x;                   /* finite, with indices in range and increasing */
    const double *row_squares;     /* |x_i|^2 */
    const double *unknown_squares; /* the same for features that a model lacks; NULL for none */

    /* In a view without empty columns (empty_columns.h); otherwise NULL. */
    const steadfit_data *wider;
    const int64_t *source_columns;

    /* What standardising divides each column by, or 0 for its standard deviation; may be NULL. */
    const double *fixed_spreads;

    const double *targets;          /* NULL if absent; with text classes, positions in the names */
    const char *const *class_names; /* NULL if the targets are numbers */
    int32_t class_name_count;
    sf_buffer several; /* of sf_target (several.h); empty for one target */
    /* What the fits of several targets share; otherwise NULL. */
    struct sf_shared_ridge *shared_ridge;
    uint64_t (*row_hashes)[2];  /* as in patterns.h, without the offset; 0 until they are found */
    const char *why_no_targets; /* a message for whoever needs the absent targets, or NULL */

    const double *weights; /* NULL for all 1; otherwise finite, >= 0 and not all 0 */
    bool weights_are_counts;
    bool counts_may_be_copies; /* as repeated rows may: dataset/copies.h */
    const int64_t *originals;  /* NULL unless copies were merged; as in sf_copies */

    const double *offsets; /* added to the scores: finite, and NULL for none */

    const int32_t *groups; /* from 0, in order of appearance; NULL without groups */
    int32_t group_count;
    const int32_t *clusters; /* for standard errors: by position in the source, or NULL */
    int32_t cluster_count;

    /* The share of each row that a table's reader learned nothing from, for --hold-back; or NULL.
     */
    const double *unstudied;

    /* A source's rows without a target are no rows of `x`. Read these with the functions below. */
    const int64_t *positions; /* NULL if no row was left out */
    int64_t rows_left_out;
    int64_t rows_without_target; /* the same, but read with a model they stay, with weight 0 */

    /* Where several processes have read a file, the rest describes this one's shard of it. */
    steadfit_cluster *cluster; /* NULL for one process */
    sf_place positions_in_file;
    const char *const *all_ids; /* by position in the file; NULL without ids */

    struct sf_schema *schema; /* how the file's columns became features; NULL for arrays */
    json_t *notes;            /* sentences on how the file was read; NULL for none */
    json_t
        *redactions; /* for each note that quotes a cell, by its text, one that does not; or NULL */
    json_t *settings; /* the options that a cache was converted with; NULL for none */
    double read_seconds;
};

/* An empty data set that steadfit_data_free accepts at any stage, or NULL. */
steadfit_data *sf_data_create(const char *name);

/* Checks `x`, which has sound offsets, and makes it the data's matrix. */
steadfit_status sf_data_adopt(const sf_run *run, sf_matrix x, steadfit_data *data);

/* For a matrix that needs no check, whose maker has measured its rows. */
void sf_data_adopt_sound(sf_matrix x, const double *row_squares, bool only_ones,
                         steadfit_data *data);

/* Checks one weight for each row, and borrows them. */
steadfit_status sf_data_adopt_weights(steadfit_data *data, const double *weights, bool are_counts,
                                      steadfit_error *error);

/* Adds a sentence to the notes. */
steadfit_status sf_data_note(steadfit_data *data, steadfit_error *error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The last note quotes a cell, which may be a rare level. A saved model has this in its place. */
steadfit_status sf_data_redact_note(steadfit_data *data, steadfit_error *error, const char *format,
                                    ...) __attribute__((format(printf, 3, 4)));

/* Why the number cannot be a row's weight, or NULL if it can. */
const char *sf_weight_fault(double weight, bool is_count);

/* The data rows of the file or table, with those that were left out. */
static inline int64_t sf_data_source_rows(const steadfit_data *data) {
    return data->x.rows + data->rows_left_out;
}

/* Where a row of `x` stands among them, from 0. It increases with the row. */
static inline int64_t sf_data_position(const steadfit_data *data, int64_t row) {
    return data->positions != NULL ? data->positions[row] : row;
}

/* The line on which the row at this position starts, from 1; 0 if the data came from no file. */
int64_t sf_data_line_at(const steadfit_data *data, int64_t position);

/* Its cell in the `id` column, or NULL without one. */
const char *sf_data_id_at(const steadfit_data *data, int64_t position);

/* What messages call a row: files count them from 1, and arrays from 0. */
static inline long long sf_data_row_number(const steadfit_data *data, int64_t row) {
    return data->positions_in_file.first + sf_data_position(data, row) +
           (data->storage.lines.size > 0);
}

typedef struct sf_row_name {
    char text[32];
} sf_row_name;

/* "line 12" in a file, and otherwise "row 10". */
sf_row_name sf_data_name_row(const steadfit_data *data, int64_t row);

/* ---- Telling one data set from another ------------------------------------------------- */

/* Of all that a fit reads: the rows as they are stored, the targets, classes, weights, offsets and
 * groups. It takes one pass. */
uint64_t sf_data_checksum(const steadfit_data *data);

/* ---- shards.c: data sets that are the shards of one file ------------------------------- */

/* The last step of reading a shard. Its matrix must not change afterwards. */
steadfit_status sf_data_join(steadfit_data *data, steadfit_error *error);

/* All processes' numbers for their rows of `x`, `per_row` of each. NULL stays NULL. Check `memory`.
 */
double *sf_gather_by_row(const sf_matrix *x, const double *values, int64_t per_row,
                         sf_arena *memory);

/* All that is known of each row of the whole, but for its features: the matrix has only a shape.
 * The result borrows from the shard. Check `memory`. */
steadfit_data sf_data_outline(const steadfit_data *shard, sf_arena *memory);

/* Of all shards' sf_data_checksum, so it depends on the number of processes. */
uint64_t sf_data_global_checksum(const steadfit_data *data);

#endif
