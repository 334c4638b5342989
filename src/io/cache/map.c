#include "io/cache/cache.h"

#include "base/error.h"
#include "base/json_text.h"
#include "dataset/schema.h"
#include "io/cache/file.h"
#include "linalg/rows.h"
#include "platform/limits.h"
#include "platform/mapping.h"

static steadfit_status read_description(const sf_cache_file *file, steadfit_data *data,
                                        json_t **description, steadfit_error *error) {
    const char *text = sf_cache_section(file, SF_SECTION_DESCRIPTION);
    const uint64_t size = file->header->sizes[SF_SECTION_DESCRIPTION];
    SF_TRY(sf_cache_check(file, text, 1, 0, (int64_t)size, error));
    *description = sf_json_load(text, size);
    const steadfit_status status = sf_cache_take_description(*description, data);
    if (status == STEADFIT_NO_MEMORY) {
        return SF_OUT_OF_MEMORY(error);
    }
    return status == STEADFIT_OK ? status : sf_cache_invalid(file, "description", error);
}

static bool has_sizes_of(const steadfit_data *data, const sf_cache_header *header) {
    const uint64_t *sizes = header->sizes;
    const bool has_offsets = data->schema->offset != NULL || data->schema->exposure != NULL;
    const uint64_t rows = (uint64_t)data->x.rows;
    const uint64_t source_rows = (uint64_t)sf_data_source_rows(data);
    const bool is_sparse = sizes[SF_SECTION_OFFSETS] > 0;
    uint64_t entries = sizes[SF_SECTION_INDICES] / sizeof(int32_t);
    if (!is_sparse && (__builtin_mul_overflow(rows, data->x.columns, &entries) ||
                       entries > sizes[SF_SECTION_VALUES])) {
        return false;
    }
    const struct {
        uint64_t size;
        bool is_optional;
    } expected[SF_SECTIONS] = {
        [SF_SECTION_DESCRIPTION] = {sizes[SF_SECTION_DESCRIPTION], false},
        [SF_SECTION_SPREADS] = {data->x.columns * sizeof(double), true},
        [SF_SECTION_OFFSETS] = {(rows + 1) * sizeof(int64_t), true},
        [SF_SECTION_INDICES] = {is_sparse ? entries * sizeof(int32_t) : 0, false},
        [SF_SECTION_VALUES] = {entries * sizeof(double), is_sparse},
        [SF_SECTION_SQUARES] = {rows * sizeof(double), false},
        [SF_SECTION_UNKNOWN_SQUARES] = {rows * sizeof(double), true},
        [SF_SECTION_TARGETS] = {rows * sizeof(double),
                                data->why_no_targets != NULL || data->class_name_count == 0},
        [SF_SECTION_WEIGHTS] = {rows * sizeof(double), true},
        [SF_SECTION_GROUPS] = {data->group_count > 0 ? rows * sizeof(int32_t) : 0, false},
        [SF_SECTION_POSITIONS] = {rows * sizeof(int64_t), data->rows_left_out == 0},
        [SF_SECTION_LINES] = {source_rows * sizeof(int64_t), false},
        [SF_SECTION_ID_STARTS] = {sizes[SF_SECTION_ID_TEXT] > 0 ? source_rows * sizeof(int64_t) : 0,
                                  false},
        [SF_SECTION_ID_TEXT] = {sizes[SF_SECTION_ID_TEXT], false},
        [SF_SECTION_SCORE_OFFSETS] = {has_offsets ? rows * sizeof(double) : 0, false}};
    bool agree = true;
    for (sf_section_id k = 0; k < SF_SECTIONS; k++) {
        const uint64_t size = sf_section_size(header, k);
        agree &= size == expected[k].size || (size == 0 && expected[k].is_optional);
    }
    return agree;
}

static sf_buffer view_of(const void *start, size_t size) {
    return (sf_buffer){
        .start = (void *)start, .size = size, .capacity = size, .home = SF_IN_BORROWED_FILE};
}

static sf_buffer view_of_section(const sf_cache_file *file, sf_section_id section) {
    return view_of(sf_cache_section(file, section), file->header->sizes[section]);
}

static void point_at_sections(const sf_cache_file *file, steadfit_data *data) {
    sf_storage *storage = &data->storage;
    sf_matrix *x = &data->x;
    storage->values = view_of_section(file, SF_SECTION_VALUES);
    storage->indices = view_of_section(file, SF_SECTION_INDICES);
    storage->lines = view_of_section(file, SF_SECTION_LINES);
    storage->id_starts = view_of_section(file, SF_SECTION_ID_STARTS);
    storage->id_text = view_of_section(file, SF_SECTION_ID_TEXT);
    x->offsets = sf_cache_section(file, SF_SECTION_OFFSETS);
    x->wide_offsets = sf_matrix_is_sparse(x);
    x->value_type = sf_matrix_is_sparse(x) && storage->values.size == 0 ? SF_ONES : SF_DOUBLES;
    /* Even an array without entries has an address. */
    x->indices = sf_matrix_is_sparse(x)
                     ? file->start + sf_section_start(file->header, SF_SECTION_INDICES)
                     : NULL;
    x->values = x->value_type == SF_ONES
                    ? NULL
                    : file->start + sf_section_start(file->header, SF_SECTION_VALUES);
    data->fixed_spreads = sf_cache_section(file, SF_SECTION_SPREADS);
    data->row_squares = sf_cache_section(file, SF_SECTION_SQUARES);
    data->unknown_squares = sf_cache_section(file, SF_SECTION_UNKNOWN_SQUARES);
    data->targets = sf_cache_section(file, SF_SECTION_TARGETS);
    data->weights = sf_cache_section(file, SF_SECTION_WEIGHTS);
    data->offsets = sf_cache_section(file, SF_SECTION_SCORE_OFFSETS);
    data->groups = sf_cache_section(file, SF_SECTION_GROUPS);
    data->positions = sf_cache_section(file, SF_SECTION_POSITIONS);
}

#define SKIP(array, count) ((array) = (array) == NULL ? NULL : (array) + (count))

static sf_buffer part_of(const sf_buffer *array, sf_range items) {
    const int64_t *start = array->start;
    return start == NULL ? *array
                         : view_of(start + items.first, (size_t)items.count * sizeof *start);
}

static bool keep_only(sf_range rows, sf_range positions, steadfit_data *data) {
    sf_storage *storage = &data->storage;
    data->x = sf_matrix_rows(&data->x, rows);
    if (!sf_matrix_is_sparse(&data->x)) {
        storage->values =
            view_of(data->x.values, (size_t)sf_matrix_entries(&data->x) * sizeof(double));
    }
    storage->lines = part_of(&storage->lines, positions);
    storage->id_starts = part_of(&storage->id_starts, positions);
    SKIP(data->row_squares, rows.first);
    SKIP(data->unknown_squares, rows.first);
    SKIP(data->targets, rows.first);
    SKIP(data->weights, rows.first);
    SKIP(data->offsets, rows.first);
    SKIP(data->groups, rows.first);
    data->rows_left_out = positions.count - rows.count;
    if (data->positions != NULL) {
        int64_t *own = SF_NEW(&data->memory, int64_t, rows.count);
        for (int64_t i = 0; own != NULL && i < rows.count; i++) {
            own[i] = data->positions[rows.first + i] - positions.first;
        }
        data->positions = own;
    }
    return !data->memory.failed;
}

static bool is_large(const sf_run *run, const sf_matrix *x) {
    const size_t entry_bytes =
        (x->values != NULL ? sizeof(double) : 0) + (x->indices != NULL ? sizeof(int32_t) : 0);
    return (double)sf_matrix_entries(x) * (double)entry_bytes > sf_memory_for_rows(run);
}

steadfit_status sf_cache_page(const char *path, steadfit_data *data, steadfit_error *error) {
    data->storage.spill = SF_NEW(&data->memory, sf_spill, 1);
    data->x.paged = sf_storage_files(&data->storage);
    if (data->storage.spill == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    sf_spill_beside(data->storage.spill, path);
    return STEADFIT_OK;
}

steadfit_status sf_cache_map(const sf_run *run, const char *path, sf_cache_shard shard,
                             steadfit_data *data, json_t **description) {
    SF_SCOPED_ARENA(scratch);
    const sf_run alone = sf_run_alone(run);
    sf_cache_file file;
    SF_TRY(sf_cache_open(path, data, &scratch, &file, run->error));
    SF_TRY(read_description(&file, data, description, run->error));
    if (!has_sizes_of(data, file.header)) {
        return sf_cache_invalid(&file, "header", run->error);
    }
    point_at_sections(&file, data);
    const sf_range rows = sf_even_part(data->x.rows, shard.part, shard.parts);
    sf_range positions;
    SF_TRY(sf_verify_rows(&alone, &file, data, rows, &positions));
    if (shard.parts > 1 && !keep_only(rows, positions, data)) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    if (is_large(run, &data->x)) {
        SF_TRY(sf_cache_page(path, data, run->error));
    }
    return sf_verify_entries(&alone, &file, data);
}
