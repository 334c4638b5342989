#include "linalg/blocks.h"

#include "linalg/whole.h"

enum { ROW_OVERHEAD = 16, BLOCK_ENTRIES = 24 * 1024, FEWEST_BLOCK_ROWS = 4 };

static int64_t work_before(const sf_matrix *x, int64_t row) {
    return sf_matrix_start(x, row) - sf_matrix_start(x, 0) + ROW_OVERHEAD * row;
}

double sf_product_work(const sf_matrix *x) {
    return (double)work_before(x, x->rows);
}

double sf_whole_product_work(const sf_matrix *x) {
    return (double)(sf_whole_entries(x) + ROW_OVERHEAD * sf_whole_rows(x));
}

static int64_t share_start(const sf_matrix *x, int part, int parts) {
    if (part == parts) {
        return x->rows;
    }
    const int64_t wanted = work_before(x, x->rows) / parts * part;
    int64_t low = 0;
    int64_t high = x->rows;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (work_before(x, middle) < wanted) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

sf_range sf_share_of_rows(const sf_matrix *x, int part, int parts) {
    const int64_t first = share_start(x, part, parts);
    return (sf_range){first, share_start(x, part + 1, parts) - first};
}

sf_matrix sf_matrix_rows(const sf_matrix *x, sf_range rows) {
    sf_matrix part = *x;
    part.rows = rows.count;
    part.whole = NULL;
    if (sf_matrix_is_sparse(x)) {
        part.offsets = (const char *)x->offsets +
                       rows.first * (x->wide_offsets ? sizeof(int64_t) : sizeof(int32_t));
    } else {
        const size_t value_size = x->value_type == SF_FLOATS ? sizeof(float) : sizeof(double);
        part.values = (const char *)x->values + rows.first * x->columns * value_size;
    }
    return part;
}

int64_t sf_rows_per_block(const sf_matrix *x) {
    const int64_t row_entries = x->rows > 0 ? sf_matrix_entries(x) / x->rows : 0;
    const int64_t rows =
        FEWEST_BLOCK_ROWS * (1 + BLOCK_ENTRIES / FEWEST_BLOCK_ROWS / (row_entries + 1));
    return rows < SF_BLOCK_ROWS ? rows : SF_BLOCK_ROWS;
}
