#include "model/watch.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "kernels/specialise.h"
#include "linalg/submatrix.h"
#include "model/predict.h"
#include "platform/parallel.h"

enum { MOST_WATCHED = 2000 };

steadfit_status sf_watch(const sf_run *run, const steadfit_model *model, const steadfit_data *data,
                         sf_arena *memory, sf_watched *seen) {
    SF_TRY(sf_model_rows(run, model, data, memory, &data));
    *seen = (sf_watched){.x = data->x};
    if (data->x.columns <= MOST_WATCHED && !sf_schema_has_text(model->schema)) {
        return STEADFIT_OK;
    }
    const bool is_table = sf_model_has_table(model);
    int64_t *features = SF_NEW(memory, int64_t, is_table ? MOST_WATCHED : 1);
    double *lengths = SF_NEW(memory, double, is_table ? 0 : data->x.rows);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    seen->features = features;
    if (!is_table) {
        for (int64_t i = 0; i < data->x.rows; i++) {
            lengths[i] = sqrt(data->row_squares[i] +
                              (data->unknown_squares != NULL ? data->unknown_squares[i] : 0));
        }
        features[0] = -1;
        seen->are_lengths = true;
        seen->x = (sf_matrix){.rows = data->x.rows, .columns = 1, .values = lengths};
        sf_rows_derive(&data->x, &seen->x, memory);
        return memory->failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
    }
    int64_t count = 0;
    for (int64_t c = 0, first = 0; c < model->schema->column_count && count < MOST_WATCHED; c++) {
        features[count] = first;
        count += sf_column_is_numeric(&model->schema->columns[c]);
        first += sf_column_features(&model->schema->columns[c]);
    }
    sf_design numbers;
    SF_TRY(sf_design_subset(&(sf_design){.run = run, .x = &data->x}, count, features, memory,
                            &numbers));
    seen->x = *numbers.x;
    return STEADFIT_OK;
}

/* ---- Two passes ------------------------------------------------------------------------ */

/* The largest of x, and then of -x, for each column; then its entries, if the rows are sparse. */
SF_INLINE void dense_extend(const sf_matrix *x, int64_t row, double *restrict ends) {
    const int64_t d = x->columns;
#pragma omp simd
    for (int64_t j = 0; j < d; j++) {
        const double value = sf_matrix_value(x, row * d + j);
        ends[j] = sf_max(ends[j], value);
        ends[d + j] = sf_max(ends[d + j], -value);
    }
}

SF_INLINE void sparse_extend(const sf_matrix *x, int64_t row, double *restrict ends) {
    const int64_t d = x->columns;
    for (int64_t k = sf_matrix_start(x, row), end = sf_matrix_start(x, row + 1); k < end; k++) {
        const int64_t j = sf_matrix_index(x, k);
        ends[j] = sf_max(ends[j], sf_matrix_value(x, k));
        ends[d + j] = sf_max(ends[d + j], -sf_matrix_value(x, k));
        ends[2 * d + j]++;
    }
}

typedef struct ends_job {
    const sf_matrix *x;
    const int64_t *rows; /* NULL for all */
    int64_t count;
    int parts;
    double **ends;
} ends_job;

static void find_ends_of_part(const void *context, int64_t part) {
    const ends_job *job = context;
    const sf_matrix *x = job->x;
    const sf_range places = sf_even_part(job->count, (int)part, job->parts);
    double *ends = job->ends[part];
    for (int64_t j = 0; j < 2 * x->columns; j++) {
        ends[j] = -INFINITY;
    }
    if (job->rows != NULL) {
        SF_FOR_EACH_LISTED (place, x, job->rows, places) {
            SF_SPECIALISE(extend, x, job->rows[place], ends);
        }
    } else {
        SF_FOR_EACH_ROW (row, x, places) {
            SF_SPECIALISE(extend, x, row, ends);
        }
    }
    for (int64_t j = 0; j < 2 * x->columns && sf_matrix_is_sparse(x); j++) {
        const bool has_zeros = ends[2 * x->columns + j % x->columns] < (double)places.count;
        ends[j] = has_zeros ? sf_max(ends[j], 0) : ends[j];
    }
}

const double *sf_find_ends(const sf_run *run, const sf_matrix *x, const int64_t *rows,
                           int64_t count, sf_arena *memory) {
    const int parts =
        sf_run_threads_for(run, sf_product_work(x) * (double)count / (double)(x->rows + 1));
    double **ends = SF_NEW(memory, double *, parts);
    for (int part = 0; part < parts && ends != NULL; part++) {
        ends[part] = SF_NEW(memory, double, 3 * x->columns);
    }
    if (memory->failed) {
        return NULL;
    }
    sf_for_each_part(parts, find_ends_of_part, &(ends_job){x, rows, count, parts, ends});
    for (int part = 1; part < parts; part++) {
        for (int64_t j = 0; j < 2 * x->columns; j++) {
            ends[0][j] = sf_max(ends[0][j], ends[part][j]);
        }
    }
    sf_rows_max_array(x, 2 * x->columns, ends[0]);
    return ends[0];
}

/* Reading a table takes far longer than these checks, but scoring an array does not. */
double sf_watched_sample_size(const steadfit_model *model, const sf_matrix *x) {
    return sf_model_has_table(model) ? 1000 : sf_clamp((double)sf_global_rows(x) / 64, 250, 1000);
}

double sf_cut_of(const sf_ranges *ranges, int cut, int64_t j) {
    double *const *lists = ranges->lists;
    return cut == 0             ? nextafter(lists[SF_LOWS][j], -INFINITY)
           : cut == SF_CUTS - 1 ? lists[SF_HIGHS][j]
                                : lists[SF_CENTERS][j] + (cut - 2) * lists[SF_SPREADS][j];
}

double *sf_count_above(const sf_run *run, const sf_ranges *ranges, const sf_matrix *x,
                       const int64_t *rows, int64_t count, sf_arena *memory) {
    const int64_t d = x->columns;
    double *above = SF_NEW(memory, double, (SF_CUTS * d));
    double *cuts = SF_NEW(memory, double, (SF_CUTS * d));
    double *row = SF_NEW(memory, double, d);
    if (memory->failed) {
        return NULL;
    }
    for (int64_t k = 0; k < SF_CUTS * d; k++) {
        cuts[k] = sf_cut_of(ranges, (int)(k / d), k % d);
    }
    SF_FOR_EACH_LISTED (place, x, rows, ((sf_range){0, count})) {
        run->kernels->row_add(x, rows[place], 1, row);
#pragma omp simd
        for (int64_t j = 0; j < d; j++) {
#pragma GCC unroll 5
            for (int cut = 0; cut < SF_CUTS; cut++) {
                above[cut * d + j] += row[j] > cuts[cut * d + j] ? 1.0 : 0.0;
            }
            row[j] = 0;
        }
    }
    sf_rows_sum_array(x, SF_CUTS * d, above);
    return above;
}
