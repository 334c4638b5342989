#include "linalg/whole.h"

enum { SAMPLED_ROWS = 512 };

static double sample_pairs(const sf_matrix *x) {
    const int64_t step = 1 + sf_whole_rows(x) / SAMPLED_ROWS;
    double pairs = 0;
    double sampled = 0;
    for (int64_t i = (step - sf_first_row(x) % step) % step; i < x->rows; i += step) {
        const double length = (double)(sf_matrix_start(x, i + 1) - sf_matrix_start(x, i));
        pairs += length * (length + 8) / 2;
        sampled++;
    }
    SF_SUM_EACH(sf_cluster_of(x), &pairs, &sampled);
    return pairs / sampled;
}

double sf_row_pairs(const sf_matrix *x) {
    return x->whole != NULL ? x->whole->row_pairs : sample_pairs(x);
}

void sf_join_shares(steadfit_cluster *cluster, sf_matrix *x, sf_arena *memory) {
    sf_whole *whole = cluster != NULL ? SF_NEW(memory, sf_whole, 1) : NULL;
    x->whole = whole;
    if (whole != NULL) {
        const sf_place place = sf_place_of(cluster, x->rows);
        *whole = (sf_whole){.cluster = cluster,
                            .first_row = place.first,
                            .rows = place.total,
                            .entries = sf_total_count(cluster, sf_matrix_entries(x))};
        whole->row_pairs = sf_matrix_is_sparse(x) ? sample_pairs(x) : 0;
    }
}

static const void *gather_entries(const sf_matrix *x, const char *array, size_t size,
                                  sf_arena *memory) {
    const int64_t count = sf_matrix_entries(x);
    const char *own = count > 0 ? array + (size_t)sf_matrix_start(x, 0) * size : NULL;
    return memory->failed ? NULL
                          : sf_gather_across(sf_cluster_of(x), own, count, size, memory, NULL);
}

static const int64_t *gather_offsets(const sf_matrix *x, sf_arena *memory) {
    const bool leads = sf_rank_in(sf_cluster_of(x)) == 0;
    int64_t *own = SF_NEW(memory, int64_t, x->rows + 1);
    if (memory->failed) {
        return NULL;
    }
    const int64_t before = sf_place_of(sf_cluster_of(x), sf_matrix_entries(x)).first;
    for (int64_t i = 0; i <= x->rows; i++) {
        own[i] = before + sf_matrix_start(x, i) - sf_matrix_start(x, 0);
    }
    return sf_gather_across(sf_cluster_of(x), own + !leads, x->rows + leads, sizeof *own, memory,
                            NULL);
}

sf_matrix sf_gather_whole(const sf_matrix *x, sf_arena *memory) {
    sf_matrix whole = *x;
    if (x->whole == NULL) {
        return whole;
    }
    whole.whole = NULL;
    whole.rows = x->whole->rows;
    if (x->value_type != SF_ONES) {
        const size_t size = x->value_type == SF_FLOATS ? sizeof(float) : sizeof(double);
        whole.values = gather_entries(x, x->values, size, memory);
    }
    if (sf_matrix_is_sparse(x)) {
        const size_t size = x->wide_indices ? sizeof(int64_t) : sizeof(int32_t);
        whole.indices = gather_entries(x, x->indices, size, memory);
        whole.offsets = gather_offsets(x, memory);
        whole.wide_offsets = true;
    }
    return whole;
}
