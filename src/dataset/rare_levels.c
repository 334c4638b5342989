#include "dataset/rare_levels.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "linalg/pass.h"
#include "linalg/submatrix.h"

bool sf_schema_has_levels(const sf_schema *schema) {
    for (int64_t j = 0; schema != NULL && j < schema->column_count; j++) {
        if (schema->columns[j].level_count > 0) {
            return true;
        }
    }
    return false;
}

/* ---- Counting -------------------------------------------------------------------------- */

typedef struct counting {
    const steadfit_data *data;
    const double *staying;
} counting;

static sf_totals count_block(const void *context, const sf_block *block) {
    const counting *work = context;
    for (int64_t i = 0; i < block->rows.count; i++) {
        const int64_t row = block->rows.first + i;
        const double rows = sf_rows_in(work->data, row);
        const double share = work->staying != NULL ? work->staying[row] : 1;
        const bool counts_once =
            work->data->weights_are_counts && !sf_levels_follow_counts(work->data);
        block->multipliers[i] = counts_once ? rows * (share > 0) : round(rows * share);
    }
    return (sf_totals){{0}};
}

steadfit_status sf_count_level_rows(const sf_run *run, const steadfit_data *data,
                                    const double *staying, double *level_rows) {
    SF_SCOPED_ARENA(memory);
    sf_matrix x = data->x; /* a word counts once in a row, whatever its value */
    x.value_type = sf_matrix_is_sparse(&x) ? SF_ONES : x.value_type;
    const sf_design raw = {.run = run, .x = &x, .row_squares = data->row_squares};
    sf_passes passes = sf_passes_create(&raw, 1, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const counting work = {data, staying};
    sf_passes_run(&passes, (sf_pass){.map = count_block, .context = &work, .sum = level_rows});
    for (int64_t j = 0; j < data->schema->column_count; j++) {
        const sf_column *column = &data->schema->columns[j];
        for (int64_t k = column->keeps_all_levels ? 0 : column->level_count;
             k < sf_column_features(column); k++) {
            level_rows[k] = INFINITY;
        }
        level_rows += sf_column_features(column);
    }
    return STEADFIT_OK;
}

/* ---- The schema ------------------------------------------------------------------------ */

/* A level that leaves is unseen from then on, so the levels that were pooled lose their indicator
 * too, and all of them are one again. */
void sf_column_keep_levels(sf_column *column, int32_t kept, sf_column_kind emptied) {
    if (kept == column->level_count) {
        return;
    }
    column->level_count = kept;
    column->pooled_levels = 0;
    column->marks_others = false;
    if (sf_column_features(column) == 0) {
        *column = (sf_column){.name = column->name, .kind = emptied, .position = column->position};
    }
}

static void keep_frequent(const double *level_rows, double least_rows, sf_column *column) {
    int32_t kept = 0;
    for (int32_t k = 0; k < column->level_count; k++) {
        column->levels[kept] = column->levels[k];
        if (column->idfs != NULL) {
            column->idfs[kept] = column->idfs[k];
        }
        kept += level_rows[k] >= least_rows;
    }
    sf_column_keep_levels(column, kept, SF_COLUMN_FREE_TEXT);
}

steadfit_status sf_schema_without_rare_levels(const sf_run *run, const steadfit_data *data,
                                              const double *staying, int64_t least_rows,
                                              sf_schema **schema) {
    SF_SCOPED_ARENA(memory);
    *schema = NULL;
    if (least_rows <= 1 || !sf_schema_has_levels(data->schema)) {
        return STEADFIT_OK;
    }
    double *level_rows = SF_NEW(&memory, double, data->x.columns);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    SF_TRY(sf_count_level_rows(run, data, staying, level_rows));
    bool any = false;
    for (int64_t j = 0; j < data->x.columns; j++) {
        any |= level_rows[j] < (double)least_rows;
    }
    if (!any) {
        return STEADFIT_OK;
    }
    *schema = sf_schema_copy(data->schema);
    if (*schema == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int64_t j = 0; j < data->schema->column_count; j++) {
        keep_frequent(level_rows, (double)least_rows, &(*schema)->columns[j]);
        level_rows += sf_column_features(&data->schema->columns[j]);
    }
    return STEADFIT_OK;
}

/* ---- The rows -------------------------------------------------------------------------- */

/* Lists the features of a column, which start at `first`, that the narrower one has. Returns how
 * many, or -1 if that is not the same column less some levels. */
static int64_t list_kept(const sf_column *own, const sf_column *narrower, int64_t first,
                         int64_t *features) {
    int64_t count = 0;
    if (sf_column_is_numeric(own)) {
        features[count++] = first;
    }
    for (int32_t k = 0; k < own->level_count && count < narrower->level_count; k++) {
        features[count] = first + k;
        count += strcmp(own->levels[k], narrower->levels[count]) == 0;
    }
    if (own->marks_others && narrower->marks_others && own->level_count == count) {
        features[count++] = first + own->level_count;
    }
    if (own->marks_missing) {
        features[count++] = first + sf_column_features(own) - 1;
    }
    const bool same = strcmp(own->name, narrower->name) == 0 &&
                      (own->kind == narrower->kind || (own->level_count > 0 && count == 0)) &&
                      own->marks_missing == narrower->marks_missing;
    return same && count == sf_column_features(narrower) ? count : -1;
}

/* The same for all columns. */
static int64_t list_all_kept(const sf_schema *own, const sf_schema *narrower, int64_t *features) {
    int64_t count = own->column_count == narrower->column_count ? 0 : -1;
    for (int64_t j = 0, first = 0; j < own->column_count && count >= 0; j++) {
        const int64_t kept =
            list_kept(&own->columns[j], &narrower->columns[j], first, features + count);
        count = kept < 0 ? -1 : count + kept;
        first += sf_column_features(&own->columns[j]);
    }
    return count;
}

steadfit_status sf_data_with_levels_of(const sf_run *run, const steadfit_data *data,
                                       sf_schema *schema, sf_arena *memory,
                                       const steadfit_data **view) {
    *view = data;
    if (schema == NULL || schema->origin != SF_FROM_TABLE || !sf_schema_has_levels(data->schema) ||
        sf_schema_features(schema) >= data->x.columns) {
        return STEADFIT_OK;
    }
    int64_t *features = SF_NEW(memory, int64_t, data->x.columns);
    steadfit_data *narrow = SF_NEW(memory, steadfit_data, 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    const int64_t count = list_all_kept(data->schema, schema, features);
    if (count < 0) {
        return STEADFIT_OK;
    }
    sf_design kept;
    SF_TRY(
        sf_design_subset(&(sf_design){.run = run, .x = &data->x}, count, features, memory, &kept));
    *narrow = *data;
    narrow->x = *kept.x;
    narrow->row_squares = kept.row_squares;
    narrow->fixed_spreads = sf_pick(data->fixed_spreads, count, features, memory);
    narrow->schema = schema;
    *view = narrow;
    return memory->failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
}
