#include "dataset/survey.h"

#include <math.h>

#include "kernels/specialise.h"
#include "linalg/paging.h"
#include "linalg/rows.h"
#include "platform/parallel.h"
#include <stdlib.h>

/* Counts over the all block, in loops without row boundaries, which vectorise. */
SF_INLINE void survey_indices(const sf_matrix *x, sf_range rows, sf_survey *survey) {
    const int64_t start = sf_matrix_start(x, rows.first);
    const int64_t end = sf_matrix_start(x, rows.first + rows.count);
    int64_t descents = 0;
    for (int64_t entry = start + 1; entry < end; entry++) {
        descents += sf_matrix_index(x, entry) <= sf_matrix_index(x, entry - 1);
    }
    for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
        const int64_t first = sf_matrix_start(x, row);
        if (first > start && first < sf_matrix_start(x, row + 1)) {
            descents -= sf_matrix_index(x, first) <= sf_matrix_index(x, first - 1);
        }
    }
    survey->unordered |= descents > 0;

    /* In an ordered row only the ends can lie outside. */
    for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
        const int64_t first = sf_matrix_start(x, row);
        const int64_t last = sf_matrix_start(x, row + 1) - 1;
        const int64_t step = descents == 0 && last > first ? last - first : 1;
        for (int64_t entry = first; entry <= last; entry += step) {
            if ((uint64_t)sf_matrix_index(x, entry) >= (uint64_t)x->columns &&
                survey->first_outside_row < 0) {
                survey->first_outside_row = row;
            }
        }
    }
    if (survey->only_ones) {
        double distance = 0;
#pragma omp simd simdlen(8) reduction(+ : distance)
        for (int64_t entry = start; entry < end; entry++) {
            distance += fabs(sf_matrix_value(x, entry) - 1);
        }
        survey->only_ones = distance == 0;
    }
}

sf_survey sf_survey_rows(const sf_run *run, const sf_matrix *x, sf_range rows,
                         double *row_squares) {
    sf_survey survey = {-1, -1, false, sf_matrix_is_sparse(x)};
    SF_FOR_EACH_BLOCK (block, x, rows, SF_BLOCK_ROWS) {
        run->kernels->row_squares(x, block, row_squares + block.first);
        for (int64_t row = block.first; row < block.first + block.count; row++) {
            if (!isfinite(row_squares[row]) && survey.first_nonfinite_row < 0) {
                survey.first_nonfinite_row = row;
            }
        }
        if (sf_matrix_is_sparse(x)) {
            SF_SPECIALISE_SPARSE(survey_indices, x, block, &survey);
        }
    }
    return survey;
}

static int64_t earlier_row(int64_t row, int64_t later_row) {
    return row >= 0 ? row : later_row;
}

typedef struct survey_job {
    const sf_run *run;
    const sf_matrix *x;
    double *row_squares;
    int parts;
    sf_survey *surveys;
} survey_job;

static void survey_part(const void *context, int64_t part) {
    const survey_job *job = context;
    job->surveys[part] = sf_survey_rows(
        job->run, job->x, sf_part_of_rows(job->x, (int)part, job->parts), job->row_squares);
}

sf_survey sf_survey_matrix(const sf_run *run, const sf_matrix *x, double *row_squares) {
    const int parts = sf_run_threads_for(run, sf_product_work(x));
    sf_survey surveys[parts];
    sf_for_each_part(parts, survey_part, &(survey_job){run, x, row_squares, parts, surveys});
    sf_survey all = {-1, -1, false, sf_matrix_is_sparse(x)};
    for (const sf_survey *each = surveys; each < surveys + parts; each++) {
        all.first_nonfinite_row = earlier_row(all.first_nonfinite_row, each->first_nonfinite_row);
        all.first_outside_row = earlier_row(all.first_outside_row, each->first_outside_row);
        all.unordered |= each->unordered;
        all.only_ones &= each->only_ones;
    }
    return all;
}

/* ---- Entries in any order -------------------------------------------------------------- */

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
