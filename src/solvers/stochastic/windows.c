#include "solvers/stochastic/windows.h"

#include "base/scalar.h"
#include "linalg/paging.h"

/* On those of the rows from `first` up to `end` that this process has. */
static void page_own_rows(const sf_matrix *x, int64_t first, int64_t end, sf_paging *act) {
    first = first > sf_first_row(x) ? first - sf_first_row(x) : 0;
    end = sf_min_count(end - sf_first_row(x), x->rows);
    if (first < end) {
        sf_page_rows(x, (sf_range){first, end - first}, act);
    }
}

static void page_window(const sf_matrix *x, const sf_recipe *recipe, sf_row_blocks blocks,
                        const int64_t *rows, int64_t start, sf_paging *act) {
    const int64_t count = recipe->rows;
    for (int64_t at = start; at >= 0 && at < sf_min_count(start + blocks.window, count); at++) {
        if ((rows[at] - blocks.origin + count) % count % blocks.size == 0) {
            page_own_rows(x, rows[at], rows[at] + blocks.size, act);
        }
    }
}

void sf_turn_windows(const sf_matrix *x, const sf_recipe *recipe, int64_t epoch,
                     const int64_t *rows, sf_range places) {
    const int64_t end = sf_min_count(places.first + places.count, recipe->rows);
    if (recipe->order == SF_ORDER_FILE) {
        page_own_rows(x, places.first, end, sf_buffer_passed);
    }
    if (recipe->order != SF_ORDER_BLOCKS) {
        return;
    }
    const sf_row_blocks blocks = sf_recipe_blocks(recipe, epoch);
    const int64_t window = blocks.window;
    for (int64_t start = (places.first + window - 1) / window * window; start < end;
         start += window) {
        page_window(x, recipe, blocks, rows, start - window, sf_buffer_drop);
        if (start == 0) {
            page_window(x, recipe, blocks, rows, start, sf_buffer_fetch);
        }
        page_window(x, recipe, blocks, rows, start + window, sf_buffer_fetch);
    }
}
