#include "linalg/one_hot.h"

#include "base/scalar.h"
#include "linalg/rows.h"

enum { FEWEST_COLUMNS = 256 };

/* For each pair of neighbours in a row, a run that holds the first must end before the second.
 * Runs start at `spare` at the latest. `tails` gets how many columns must follow one that holds a
 * given column, and the scan ends once that is too many for any. */
static void find_tails(const sf_matrix *x, int64_t spare, double *tails) {
    for (int64_t done = 0; done < x->rows && tails[spare] <= (double)spare; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at((sf_range){0, x->rows}, done, SF_BLOCK_ROWS);
        for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
            const int64_t end = sf_matrix_start(x, row + 1);
            for (int64_t entry = sf_matrix_start(x, row) + 1; entry < end; entry++) {
                double *tail = &tails[sf_min_count(sf_matrix_index(x, entry - 1), spare)];
                *tail = sf_max(*tail, (double)(x->columns - sf_matrix_index(x, entry)));
            }
            if (tails[spare] > (double)spare) {
                break;
            }
        }
        sf_rows_passed(x, rows);
    }
}

sf_range sf_find_one_hot_block(const sf_matrix *x) {
    sf_range longest = {0, 0};
    if (!sf_matrix_is_sparse(x) || x->columns < FEWEST_COLUMNS) {
        return longest;
    }
    const int64_t spare = sf_min_count(x->columns / 3, SF_MOST_BESIDE_ONE_HOT);
    double tails[SF_MOST_BESIDE_ONE_HOT + 1] = {0};
    find_tails(x, spare, tails);
    sf_max_across(sf_cluster_of(x), spare + 1, tails);
    double tail = 0;
    for (int64_t first = spare; first >= 0; first--) {
        tail = sf_max(tail, tails[first]);
        const int64_t count = x->columns - first - (int64_t)tail;
        if (count > longest.count && x->columns - count <= spare) {
            longest = (sf_range){first, count};
        }
    }
    return longest;
}
