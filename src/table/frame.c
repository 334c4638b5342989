#include "table/frame.h"

static void point_at(sf_frame_column *column, const sf_buffer *array, int32_t place,
                     int64_t stride) {
    if (column != NULL) {
        column->cells = (double *)array->start + place;
        column->file = array->spill != NULL ? array : NULL;
        column->stride = stride;
    }
}

void sf_frame_locate_cells(sf_frame *frame) {
    const sf_storage *storage = &frame->data->storage;
    for (int32_t j = 0; j < frame->feature_count; j++) {
        point_at(frame->features[j], &storage->values, j, frame->feature_count);
    }
    point_at(frame->target, &storage->targets, 0, 1);
    point_at(frame->weight, &storage->weights, 0, 1);
    point_at(frame->group, &storage->groups, 0, 1);
}

void sf_frame_release(sf_frame *frame) {
    for (int32_t j = 0; j < frame->width; j++) {
        sf_names_release(&frame->columns[j].words);
        sf_arena_release(&frame->columns[j].memory);
    }
    sf_names_release(&frame->missing_words);
    sf_names_release(&frame->missing_numbers);
    sf_arena_release(&frame->memory);
}
