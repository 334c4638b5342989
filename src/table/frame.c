#include "table/frame.h"
#include "base/error.h"

sf_frame_column *sf_column_of_role(const sf_frame *frame, sf_role role) {
    sf_frame_column *const columns[] = {
        [SF_ROLE_TARGET] = frame->target,   [SF_ROLE_WEIGHT] = frame->weight,
        [SF_ROLE_OFFSET] = frame->offset,   [SF_ROLE_EXPOSURE] = frame->exposure,
        [SF_ROLE_CLUSTER] = frame->cluster, [SF_ROLE_GROUP] = frame->group};
    return role == SF_ROLE_CLUSTER && frame->cluster != NULL && frame->cluster->role != role
               ? NULL
               : columns[role];
}

sf_buffer *sf_cells_of_role(sf_storage *storage, sf_role role) {
    sf_buffer *const arrays[] = {
        [SF_ROLE_FEATURE] = &storage->values,     [SF_ROLE_TARGET] = &storage->targets,
        [SF_ROLE_WEIGHT] = &storage->weights,     [SF_ROLE_OFFSET] = &storage->score_offsets,
        [SF_ROLE_EXPOSURE] = &storage->exposures, [SF_ROLE_CLUSTER] = &storage->clusters,
        [SF_ROLE_GROUP] = &storage->groups};
    return arrays[role];
}

bool sf_frame_extend_cells(const sf_frame *frame, int64_t rows, sf_storage *storage) {
    const size_t bytes = (size_t)rows * sizeof(double);
    const size_t feature_bytes = frame->has_floats ? (size_t)rows * sizeof(float) : bytes;
    bool made =
        sf_buffer_extend(&storage->values, feature_bytes * (size_t)frame->feature_count) != NULL;
    for (sf_role role = SF_ROLE_TARGET; role <= SF_ROLE_GROUP && made; role++) {
        made = sf_column_of_role(frame, role) == NULL ||
               sf_buffer_extend(sf_cells_of_role(storage, role), bytes) != NULL;
    }
    return made;
}

static void point_at(sf_frame_column *column, const sf_buffer *array, int32_t place,
                     int64_t stride) {
    if (column != NULL) {
        column->cells = (double *)array->start + place;
        column->file = array->spill != NULL ? array : NULL;
        column->stride = stride;
    }
}

void sf_frame_locate_cells(sf_frame *frame) {
    sf_storage *storage = &frame->data->storage;
    for (int32_t j = 0; j < frame->feature_count; j++) {
        point_at(frame->features[j], &storage->values, j, frame->feature_count);
        frame->features[j]->floats = frame->has_floats ? (float *)storage->values.start + j : NULL;
    }
    for (sf_role role = SF_ROLE_TARGET; role <= SF_ROLE_GROUP; role++) {
        point_at(sf_column_of_role(frame, role), sf_cells_of_role(storage, role), 0, 1);
    }
}

void sf_frame_release(sf_frame *frame) {
    for (int32_t j = 0; j < frame->width; j++) {
        sf_names_release(&frame->columns[j].words);
        sf_buffer_release(&frame->columns[j].bags.entries);
        sf_arena_release(&frame->columns[j].memory);
    }
    sf_names_release(&frame->missing_words);
    sf_names_release(&frame->missing_numbers);
    sf_arena_release(&frame->memory);
}

steadfit_status sf_join_words(const sf_frame *frame, sf_frame_column *column, int32_t first,
                              steadfit_error *error) {
    const int32_t shift = sf_join_names(frame->data->cluster, &column->words, first);
    for (int64_t row = 0; row < frame->rows && shift > 0; row++) {
        double *cell = &column->cells[row * column->stride];
        if (isnan(*cell) && sf_cell_word(*cell) >= first) {
            *cell = sf_word_cell(sf_cell_word(*cell) + shift);
        }
    }
    return shift >= 0 ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

steadfit_status sf_join_columns(const sf_frame *frame) {
    if (frame->data->cluster == NULL) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    double *words = SF_NEW(&memory, double, frame->width);
    if (words == NULL) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    for (int32_t j = 0; j < frame->width; j++) {
        words[j] = frame->columns[j].words.count;
    }
    sf_sum_across(frame->data->cluster, frame->width, words);
    for (int32_t j = 0; j < frame->width; j++) {
        if (words[j] > 0) {
            SF_TRY(sf_join_words(frame, &frame->columns[j], 0, frame->run->error));
        }
    }
    return STEADFIT_OK;
}

typedef struct column_sums {
    double numbers, empty, weight, sum;
} column_sums;

typedef struct column_maxima {
    double negated_lowest, highest, has_empty_cells;
} column_maxima;

steadfit_status sf_sum_counts(const sf_frame *frame, sf_frame_column *const *columns, int32_t count,
                              steadfit_error *error) {
    steadfit_cluster *cluster = frame->data->cluster;
    if (cluster == NULL) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    column_sums *sums = SF_NEW(&memory, column_sums, count);
    column_maxima *maxima = SF_NEW(&memory, column_maxima, count);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t j = 0; j < count; j++) {
        const sf_contents *own = &columns[j]->contents;
        sums[j] = (column_sums){own->plain_numbers, own->of_meaning[SF_MEANS_MISSING], own->weight,
                                own->sum};
        maxima[j] = (column_maxima){-own->lowest, own->highest, own->has_empty_cells};
        sf_sum_across(cluster, columns[j]->words.count, own->copies);
        if (own->weights != own->copies) {
            sf_sum_across(cluster, columns[j]->words.count, own->weights);
        }
    }
    sf_sum_across(cluster, count * (int64_t)(sizeof *sums / sizeof(double)), (double *)sums);
    sf_max_across(cluster, count * (int64_t)(sizeof *maxima / sizeof(double)), (double *)maxima);
    for (int32_t j = 0; j < count; j++) {
        sf_contents *all = &columns[j]->contents;
        all->plain_numbers = all->of_meaning[SF_MEANS_NUMBER] = sums[j].numbers;
        all->of_meaning[SF_MEANS_MISSING] = sums[j].empty;
        all->weight = sums[j].weight;
        all->sum = sums[j].sum;
        all->lowest = -maxima[j].negated_lowest;
        all->highest = maxima[j].highest;
        all->has_empty_cells = maxima[j].has_empty_cells > 0;
    }
    return STEADFIT_OK;
}
