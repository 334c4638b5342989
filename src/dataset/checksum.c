#include "dataset/checksum.h"

#include <string.h>

#include "base/checksum.h"
#include "linalg/paging.h"
#include "linalg/rows.h"

/* An absent array counts as an empty one. */
static uint64_t add_part(uint64_t sum, const void *array, int64_t first, int64_t count,
                         size_t size) {
    return array != NULL ? sf_checksum((const char *)array + first * size, count * size, sum)
                         : sf_checksum("", 0, sum);
}

static uint64_t add_rows(uint64_t sum, const sf_matrix *x, sf_range rows) {
    const int64_t first = sf_matrix_start(x, rows.first);
    const int64_t entries = sf_matrix_start(x, rows.first + rows.count) - first;
    sum = add_part(sum, x->offsets, rows.first, rows.count + 1, x->wide_offsets ? 8 : 4);
    sum = add_part(sum, x->indices, first, entries, x->wide_indices ? 8 : 4);
    return add_part(sum, x->value_type != SF_ONES ? x->values : NULL, first, entries,
                    x->value_type == SF_FLOATS ? sizeof(float) : sizeof(double));
}

uint64_t sf_data_checksum(const steadfit_data *data) {
    const int64_t rows = data->x.rows;
    const int64_t shape[] = {rows, data->x.columns, data->origin, data->weights_are_counts};
    uint64_t sum = sf_checksum(shape, sizeof shape, 0);
    for (int64_t done = 0; done < rows; done += SF_BLOCK_ROWS) {
        const sf_range block = sf_block_at((sf_range){0, rows}, done, SF_BLOCK_ROWS);
        sum = add_rows(sum, &data->x, block);
        sf_rows_passed(&data->x, block);
    }
    sum = add_part(sum, data->targets, 0, rows, sizeof *data->targets);
    sum = add_part(sum, data->weights, 0, rows, sizeof *data->weights);
    sum = add_part(sum, data->groups, 0, rows, sizeof *data->groups);
    sum = add_part(sum, data->fixed_spreads, 0, data->x.columns, sizeof *data->fixed_spreads);
    for (int32_t k = 0; k < data->class_name_count; k++) {
        sum = sf_checksum(data->class_names[k], strlen(data->class_names[k]), sum);
    }
    return sum;
}
