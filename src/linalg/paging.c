#include "linalg/paging.h"

#include "platform/limits.h"

bool sf_has_room_for_squares(const sf_run *run, const sf_matrix *x, double size) {
    return !sf_must_stream(x) ||
           (run->threads + 2) * size * size * sizeof(double) <= sf_usable_memory(run) / 2;
}

/* A copy of a matrix still names the original's files, but its arrays lie elsewhere. */
static void page_array(const sf_buffer *file, const void *array, size_t from, size_t to,
                       sf_paging *act) {
    if (array != NULL && array == file->start) {
        act(file, from, to);
    }
}

void sf_page_rows(const sf_matrix *x, sf_range rows, sf_paging *act) {
    const size_t from = (size_t)sf_matrix_start(x, rows.first);
    const size_t to = (size_t)sf_matrix_start(x, rows.first + rows.count);
    page_array(x->paged->values, x->values, from * sizeof(double), to * sizeof(double), act);
    page_array(x->paged->indices, x->indices, from * sizeof(int32_t), to * sizeof(int32_t), act);
}

void sf_page_out_passed(const sf_matrix *x, sf_range rows) {
    sf_page_rows(x, rows, sf_buffer_passed);
}
