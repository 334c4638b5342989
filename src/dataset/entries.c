#include "dataset/entries.h"

#include <stdlib.h>

static int compare_entries(const void *left, const void *right) {
    const sf_entry *a = left;
    const sf_entry *b = right;
    if (a->index != b->index) {
        return a->index < b->index ? -1 : 1;
    }
    return (a->value > b->value) - (a->value < b->value);
}

void sf_entries_sort(sf_entry *entries, int64_t count) {
    /* On a row of the usual length, insertion beats qsort's calls through a pointer. */
    enum { SHORT_ROW = 64 };
    if (count > SHORT_ROW) {
        qsort(entries, (size_t)count, sizeof *entries, compare_entries);
        return;
    }
    for (int64_t next = 1; next < count; next++) {
        const sf_entry entry = entries[next];
        int64_t place = next;
        for (; place > 0 && compare_entries(&entries[place - 1], &entry) > 0; place--) {
            entries[place] = entries[place - 1];
        }
        entries[place] = entry;
    }
}

static int64_t longest_row(const sf_matrix *x) {
    int64_t longest = 0;
    for (int64_t row = 0; row < x->rows; row++) {
        const int64_t count = sf_matrix_start(x, row + 1) - sf_matrix_start(x, row);
        longest = count > longest ? count : longest;
    }
    return longest;
}

bool sf_entries_put_in_order(sf_matrix *x, sf_arena *memory) {
    SF_SCOPED_ARENA(scratch);
    const bool wide = x->columns > INT32_MAX;
    sf_entry *entries = SF_NEW(&scratch, sf_entry, longest_row(x));
    int64_t *offsets = SF_NEW(memory, int64_t, x->rows + 1);
    double *values = SF_NEW(memory, double, sf_matrix_entries(x));
    void *indices =
        sf_arena_take(memory, sf_matrix_entries(x), wide ? sizeof(int64_t) : sizeof(int32_t));
    if (scratch.failed || memory->failed) {
        return false;
    }
    int64_t kept = 0;
    for (int64_t row = 0; row < x->rows; row++) {
        const int64_t start = sf_matrix_start(x, row);
        const int64_t count = sf_matrix_start(x, row + 1) - start;
        for (int64_t k = 0; k < count; k++) {
            entries[k] = (sf_entry){sf_matrix_index(x, start + k), sf_matrix_value(x, start + k)};
        }
        sf_entries_sort(entries, count);
        for (int64_t k = 0; k < count; k++) {
            if (k > 0 && entries[k].index == entries[k - 1].index) {
                values[kept - 1] += entries[k].value;
                continue;
            }
            if (wide) {
                ((int64_t *)indices)[kept] = entries[k].index;
            } else {
                ((int32_t *)indices)[kept] = (int32_t)entries[k].index;
            }
            values[kept++] = entries[k].value;
        }
        offsets[row + 1] = kept;
    }
    *x = (sf_matrix){x->rows, x->columns, SF_DOUBLES, values,
                     offsets, indices,    true,       .wide_indices = wide};
    return true;
}
