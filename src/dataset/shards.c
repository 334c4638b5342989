#include "dataset/dataset.h"

#include <string.h>

#include "base/error.h"
#include "dataset/schema.h"

/* Whichever process writes a table of the rows needs them all. */
static bool gather_ids(steadfit_data *data) {
    SF_SCOPED_BUFFER(own);
    for (int64_t at = 0; at < sf_data_source_rows(data); at++) {
        const char *id = sf_data_id_at(data, at);
        if (!sf_buffer_append(&own, id, strlen(id) + 1)) {
            return false;
        }
    }
    const char *text =
        sf_gather_across(data->cluster, own.start, (int64_t)own.size, 1, &data->memory, NULL);
    const char **ids = SF_NEW(&data->memory, const char *, data->positions_in_file.total);
    for (int64_t at = 0; at < data->positions_in_file.total && !data->memory.failed; at++) {
        ids[at] = text;
        text += strlen(text) + 1;
    }
    data->all_ids = ids;
    return !data->memory.failed;
}

steadfit_status sf_data_join(steadfit_data *data, steadfit_error *error) {
    data->positions_in_file = sf_place_of(data->cluster, sf_data_source_rows(data));
    sf_join_shards(data->cluster, &data->x, &data->memory);
    const bool joined = !data->memory.failed && (data->schema->id == NULL || gather_ids(data));
    return joined ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}

double *sf_gather_by_row(const sf_matrix *x, const double *values, int64_t per_row,
                         sf_arena *memory) {
    return values == NULL || memory->failed
               ? NULL
               : sf_rows_gather(x, values, x->rows * per_row, sizeof *values, memory, NULL);
}

static const int64_t *gather_positions(const steadfit_data *shard, sf_arena *memory) {
    int64_t *own = SF_NEW(memory, int64_t, shard->x.rows);
    if (memory->failed) {
        return NULL;
    }
    for (int64_t row = 0; row < shard->x.rows; row++) {
        own[row] = shard->positions_in_file.first + sf_data_position(shard, row);
    }
    return sf_gather_across(shard->cluster, own, shard->x.rows, sizeof *own, memory, NULL);
}

steadfit_data sf_data_outline(const steadfit_data *shard, sf_arena *memory) {
    const sf_matrix *x = &shard->x;
    steadfit_data global = *shard;
    global.cluster = NULL;
    global.x = (sf_matrix){.rows = sf_global_rows(x), .columns = x->columns};
    global.positions_in_file.first = 0;
    global.rows_left_out = shard->positions_in_file.total - global.x.rows;
    global.row_squares = NULL;
    global.targets = sf_gather_by_row(x, shard->targets, 1, memory);
    global.weights = sf_gather_by_row(x, shard->weights, 1, memory);
    global.offsets = sf_gather_by_row(x, shard->offsets, 1, memory);
    global.positions = global.rows_left_out > 0 ? gather_positions(shard, memory) : NULL;
    global.storage = (sf_storage){0};
    if (!memory->failed) {
        global.storage.lines.size = (size_t)shard->positions_in_file.total * sizeof(int64_t);
        global.storage.lines.start =
            sf_gather_across(shard->cluster, shard->storage.lines.start, sf_data_source_rows(shard),
                             sizeof(int64_t), memory, NULL);
    }
    return global;
}

uint64_t sf_data_global_checksum(const steadfit_data *data) {
    const uint64_t own = sf_data_checksum(data);
    uint64_t checksum = 0;
    for (int32_t rank = 0; rank < sf_ranks_in(data->cluster); rank++) {
        uint64_t part = own;
        sf_broadcast(data->cluster, rank, &part, sizeof part);
        checksum = 31 * checksum + part;
    }
    return checksum;
}
