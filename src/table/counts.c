#include "table/contents.h"

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "platform/parallel.h"
#include "table/frame.h"

enum { BLOCK_ROWS = 32, TILE_COLUMNS = 4 };

static bool start_counts(const sf_frame *frame, sf_frame_column *column) {
    sf_contents *contents = &column->contents;
    const int32_t words = column->words.count;
    *contents = (sf_contents){.lowest = INFINITY, .highest = -INFINITY};
    if (words > 0) {
        contents->copies = SF_NEW(&column->memory, double, words);
        contents->weights =
            frame->row_weights == NULL ? contents->copies : SF_NEW(&column->memory, double, words);
        contents->values = SF_NEW(&column->memory, double, words);
        contents->meanings = SF_NEW(&column->memory, uint8_t, words);
    }
    return !column->memory.failed;
}

static void add_numbers(sf_contents *contents, double copies, double weight, double sum,
                        double lowest, double highest) {
    contents->plain_numbers += copies;
    contents->of_meaning[SF_MEANS_NUMBER] += copies;
    contents->weight += weight;
    contents->sum += sum;
    contents->lowest = sf_min(contents->lowest, lowest);
    contents->highest = sf_max(contents->highest, highest);
}

static inline void count_block(sf_frame_column *column, int64_t first, int64_t end,
                               const double *row_weights, bool are_counts) {
    sf_contents *contents = &column->contents;
    double *const word_copies = contents->copies;
    double numbers = 0;
    double total = 0;
    double sum = 0;
    double empty = 0;
    double lowest = INFINITY;
    double highest = -INFINITY;
    for (int64_t row = first; row < end; row++) {
        const int64_t at = row * column->stride;
        const double cell = column->floats != NULL ? column->floats[at] : column->cells[at];
        const double weight = row_weights == NULL ? 1 : row_weights[row];
        const double copies = are_counts ? weight : 1;
        if (weight == 0) {
            contents->has_empty_cells |= isnan(cell) && sf_cell_word(cell) == SF_NO_WORD;
            continue;
        }
        if (!isnan(cell)) {
            numbers += copies;
            total += weight;
            sum += weight * cell;
            lowest = sf_min(lowest, cell);
            highest = sf_max(highest, cell);
        } else if (sf_cell_word(cell) == SF_NO_WORD) {
            empty += copies;
        } else {
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a column with words has counts
            word_copies[sf_cell_word(cell)] += copies;
            if (row_weights != NULL) {
                contents->weights[sf_cell_word(cell)] += weight;
            }
        }
    }
    contents->has_empty_cells |= empty > 0;
    contents->of_meaning[SF_MEANS_MISSING] += empty;
    add_numbers(contents, numbers, total, sum, lowest, highest);
}

/* A full block of a few columns without weights, across the columns so that it vectorises. A sum
 * that is no number shows that its column needs a closer look. */
static void count_tile(sf_frame_column *const *columns, int64_t first) {
    const int64_t stride = columns[0]->stride;
    const double *cells = columns[0]->cells + first * stride;
    double sum[TILE_COLUMNS];
    double lowest[TILE_COLUMNS];
    double highest[TILE_COLUMNS];
    for (int j = 0; j < TILE_COLUMNS; j++) {
        sum[j] = 0;
        lowest[j] = INFINITY;
        highest[j] = -INFINITY;
    }
    for (int row = 0; row < BLOCK_ROWS; row++, cells += stride) {
#pragma omp simd
        for (int j = 0; j < TILE_COLUMNS; j++) {
            sum[j] += cells[j];
            lowest[j] = sf_min(cells[j], lowest[j]);
            highest[j] = sf_max(cells[j], highest[j]);
        }
    }
    for (int j = 0; j < TILE_COLUMNS; j++) {
        if (isnan(sum[j])) {
            count_block(columns[j], first, first + BLOCK_ROWS, NULL, false);
        } else {
            add_numbers(&columns[j]->contents, BLOCK_ROWS, BLOCK_ROWS, sum[j], lowest[j],
                        highest[j]);
        }
    }
}

/* The processor does not foresee a walk down the columns of a block. */
static void fetch_block(const sf_frame_column *column, int64_t first, int64_t end) {
    for (int64_t row = first; row < end; row++) {
        __builtin_prefetch(&column->cells[row * column->stride]);
    }
}

static void count_columns(const sf_frame *frame, sf_frame_column *const *columns, int64_t count) {
    const bool are_counts = frame->data->schema->count != NULL;
    for (int64_t first = 0; first < frame->rows && count > 0; first += BLOCK_ROWS) {
        const int64_t end = sf_min_count(first + BLOCK_ROWS, frame->rows);
        for (int64_t j = 0, fetched = 0; j < count;) {
            if (j >= fetched && !frame->has_floats) {
                fetch_block(columns[j], end, sf_min_count(end + BLOCK_ROWS, frame->rows));
                fetched = j + TILE_COLUMNS;
            }
            if (frame->row_weights != NULL) {
                count_block(columns[j++], first, end, frame->row_weights, are_counts);
            } else if (end - first < BLOCK_ROWS || j + TILE_COLUMNS > count ||
                       columns[j]->words.count > 0 || frame->has_floats) {
                count_block(columns[j++], first, end, NULL, false);
            } else {
                count_tile(columns + j, first);
                j += TILE_COLUMNS;
            }
        }
        sf_cells_passed(columns[0], first, end);
    }
}

typedef struct counting {
    const sf_frame *frame;
    sf_frame_column *const *columns;
    int32_t count;
    int parts;
} counting;

static void count_part(const void *context, int64_t part) {
    const counting *job = context;
    const sf_range own = sf_even_part(job->count, (int)part, job->parts);
    count_columns(job->frame, job->columns + own.first, own.count);
}

/* Threads share out the columns, not the rows, so the sums do not depend on their number. */
steadfit_status sf_count_cells(const sf_frame *frame, sf_frame_column *const *columns,
                               int32_t count, steadfit_error *error) {
    for (int32_t j = 0; j < count; j++) {
        if (!start_counts(frame, columns[j])) {
            return SF_OUT_OF_MEMORY(error);
        }
    }
    const int parts = count < 2 ? 1 : sf_run_threads_for(frame->run, (double)frame->rows * count);
    sf_for_each_part(parts, count_part, &(counting){frame, columns, count, parts});
    return sf_sum_counts(frame, columns, count, error);
}
