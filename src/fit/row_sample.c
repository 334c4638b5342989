#include "fit/row_sample.h"

#include "base/random.h"
#include "base/scalar.h"
#include "linalg/sampling.h"
#include "linalg/submatrix.h"
#include "resample/units.h"

enum { SAMPLE_STREAM = 13, COUNTED_ROWS = 8192, FREE_ENTRIES = 100000, ENTRIES_ARE_ONE_IN = 50 };

/* The sample is a copy, so very long rows must be fewer. With under 128, drift is mostly missed. */
enum { USUAL_ROWS = 256, FEWEST_ROWS = 128, USUAL_ENTRIES = 1 << 20 };

void sf_read_column(const sf_matrix *x, int64_t column, double *values) {
    SF_FOR_EACH_ROW (row, x, sf_all_rows(x)) {
        values[row] = sf_matrix_at(x, row, column);
    }
}

int64_t sf_level_of_row(const sf_matrix *x, int64_t row, sf_range features) {
    const int64_t end = sf_matrix_start(x, row + 1);
    int64_t entry = sf_entry_from(x, row, features.first);
    while (entry < end && sf_matrix_value(x, entry) == 0) {
        entry++;
    }
    const int64_t level = entry < end ? sf_entry_column(x, row, entry) - features.first : INT64_MAX;
    return sf_min_count(level, features.count);
}

void sf_compare_rows(const sf_matrix *x, int64_t from, int64_t to, double *zeros, sf_moves *moves) {
    const int64_t rows[] = {from, to};
    for (int side = 0; side < 2; side++) {
        const int64_t row = rows[side];
        for (int64_t k = sf_matrix_start(x, row); k < sf_matrix_start(x, row + 1); k++) {
            zeros[sf_entry_column(x, row, k)] += (2 * side - 1) * sf_matrix_value(x, k);
        }
    }
    for (int side = 0; side < 2; side++) {
        const int64_t row = rows[side];
        for (int64_t k = sf_matrix_start(x, row); k < sf_matrix_start(x, row + 1); k++) {
            const int64_t j = sf_entry_column(x, row, k);
            moves[j].up += zeros[j] > 0;
            moves[j].down += zeros[j] < 0;
            zeros[j] = 0;
        }
    }
}

/* The chance that a row of each stratum is taken. */
static double *chances_of(const sf_fit *fit, int64_t most, bool by_class, sf_arena *memory) {
    const sf_problem *problem = &fit->problem;
    const sf_matrix *x = &fit->data->x;
    const int32_t strata = problem->loss.outputs + 1;
    double *chances = SF_NEW(memory, double, strata);
    if (chances == NULL) {
        return NULL;
    }
    const double rows = (double)sf_global_rows(x);
    const double entries = (double)sf_global_entries(x) + 1;
    const double affordable = rows * sf_max(FREE_ENTRIES / entries, 1.0 / ENTRIES_ARE_ONE_IN);
    const double least = sf_clamp(rows * USUAL_ENTRIES / entries, FEWEST_ROWS, USUAL_ROWS);
    const double wanted = sf_min((double)most, sf_max(least, affordable));
    const int32_t classes = by_class && wanted < rows ? fit->spec->task.classes.count : 0;
    /* The sample is weighted by its chances, so a rough count of the classes will do. */
    const int64_t stride = 1 + sf_global_rows(x) / COUNTED_ROWS;
    int64_t *counted = SF_NEW(memory, int64_t, x->rows / stride + 3);
    const int64_t count = classes > 0 && counted != NULL ? sf_list_evenly(x, stride, counted) : 0;
    for (int64_t k = 0; k < count; k++) {
        chances[sf_stratum_of(problem, counted[k])] +=
            sf_problem_weight(problem, counted[k]) > 0 ? (double)stride : 0;
    }
    sf_rows_sum_array(x, strata, chances);
    for (int32_t k = 0; k < strata; k++) {
        chances[k] = sf_min(1, classes > 0 ? wanted / classes / chances[k] : wanted / rows);
    }
    return chances;
}

typedef struct drawing {
    const sf_fit *fit;
    const double *chances;
    int64_t *rows;
} drawing;

static int64_t draw_rows(const void *context, sf_range rows) {
    const drawing work = *(const drawing *)context;
    const sf_problem *problem = &work.fit->problem;
    const uint64_t key = sf_random(work.fit->draw.seed, SAMPLE_STREAM);
    const int64_t first = sf_first_row(&work.fit->data->x);
    const double highest = problem->loss.kernels->largest(problem->loss.outputs + 1, work.chances);
    int64_t count = 0;
    for (int64_t i = rows.first; i < rows.first + rows.count; i++) {
        const double draw = sf_random_unit(key, (uint64_t)(first + i));
        if (draw < highest && draw < work.chances[sf_stratum_of(problem, i)] &&
            sf_problem_weight(problem, i) > 0) {
            work.rows[rows.first + count++] = i;
        }
    }
    return count;
}

sf_row_sample sf_take_row_sample(const sf_fit *fit, int64_t most, bool by_class, sf_arena *memory) {
    const sf_problem *problem = &fit->problem;
    const sf_matrix *x = &fit->data->x;
    const int32_t outputs = problem->loss.outputs;
    const double *chances = chances_of(fit, most, by_class, memory);
    int64_t *rows = SF_NEW(memory, int64_t, x->rows);
    const int64_t count = memory->failed ? 0
                                         : sf_sift(sf_fit_run(fit), x->rows, draw_rows,
                                                   &(drawing){fit, chances, rows}, rows, NULL);
    sf_matrix local = sf_gather_rows(sf_fit_run(fit)->threads, x, count, rows, memory);
    const double *targets = sf_pick(problem->targets, count, rows, memory);
    int32_t *strata = SF_NEW(memory, int32_t, count);
    double *copies = SF_NEW(memory, double, count);
    double *weights = SF_NEW(memory, double, count);
    double *scores = SF_NEW(memory, double, (count * outputs));
    double *slopes = SF_NEW(memory, double, (by_class ? 0 : count * outputs));
    if (memory->failed) {
        return (sf_row_sample){0};
    }
    for (int64_t i = 0; i < count; i++) {
        strata[i] = sf_stratum_of(problem, rows[i]);
        copies[i] = (fit->draw.are_counts ? fit->draw.weights[rows[i]] : 1) / chances[strata[i]];
        weights[i] = sf_problem_weight(problem, rows[i]) / chances[strata[i]];
        for (int32_t k = 0; k < outputs; k++) {
            scores[i * outputs + k] =
                fit->solution.scores[rows[i] * outputs + k] + sf_problem_offset(problem, rows[i]);
        }
        if (!by_class) {
            sf_problem_losses(problem, (sf_range){rows[i], 1},
                              fit->solution.scores + rows[i] * outputs, NULL, slopes + i * outputs,
                              NULL);
        }
    }
    sf_rows_derive(x, &local, memory);
    sf_row_sample sample = {.x = sf_gather_global(&local, memory)};
    /* Not in the initialiser, whose order is open: every process must gather in the same one. */
    sample.targets = sf_gather_by_row(&local, targets, 1, memory);
    sample.strata = sf_rows_gather(&local, strata, count, sizeof *strata, memory, NULL);
    sample.copies = sf_gather_by_row(&local, copies, 1, memory);
    sample.weights = sf_gather_by_row(&local, weights, 1, memory);
    sample.scores = sf_gather_by_row(&local, scores, outputs, memory);
    sample.slopes = sf_gather_by_row(&local, by_class ? NULL : slopes, outputs, memory);
    return sample;
}
