#include "io/cache/cache.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/json_text.h"
#include "io/cache/format.h"
#include "platform/replace.h"

typedef struct section {
    const void *start;
    uint64_t size;
    const sf_buffer *spent; /* what to discard behind the writing, or NULL */
} section;

typedef struct writer {
    const sf_run *run;
    section sections[SF_SECTIONS];
    sf_cache_header header;
    FILE *stream;
    char *block;
    size_t filled;
    uint64_t *checksums;
    uint64_t blocks_done;
    steadfit_status status; /* of the monitor */
} writer;

static section array_of(const void *start, int64_t count, size_t item_size) {
    return (section){start, start == NULL ? 0 : (uint64_t)count * item_size, NULL};
}

static void list_sections(const steadfit_data *data, const char *description, section *list) {
    const sf_matrix *x = &data->x;
    const sf_storage *storage = &data->storage;
    const int64_t entries = sf_matrix_entries(x);
    const int64_t source_rows = sf_data_source_rows(data);
    list[SF_SECTION_DESCRIPTION] = array_of(description, (int64_t)strlen(description), 1);
    list[SF_SECTION_SPREADS] = array_of(data->fixed_spreads, x->columns, sizeof(double));
    list[SF_SECTION_OFFSETS] = array_of(x->offsets, x->rows + 1, sizeof(int64_t));
    list[SF_SECTION_INDICES] = array_of(x->indices, entries, sizeof(int32_t));
    list[SF_SECTION_INDICES].spent = &storage->indices;
    list[SF_SECTION_VALUES] =
        array_of(x->value_type == SF_ONES ? NULL : x->values, entries, sizeof(double));
    list[SF_SECTION_VALUES].spent = &storage->values;
    list[SF_SECTION_SQUARES] = array_of(data->row_squares, x->rows, sizeof(double));
    list[SF_SECTION_UNKNOWN_SQUARES] = array_of(data->unknown_squares, x->rows, sizeof(double));
    list[SF_SECTION_TARGETS] = array_of(data->targets, x->rows, sizeof(double));
    list[SF_SECTION_WEIGHTS] = array_of(data->weights, x->rows, sizeof(double));
    list[SF_SECTION_SCORE_OFFSETS] = array_of(data->offsets, x->rows, sizeof(double));
    list[SF_SECTION_GROUPS] = array_of(data->groups, x->rows, sizeof(int32_t));
    list[SF_SECTION_POSITIONS] = array_of(data->positions, x->rows, sizeof(int64_t));
    list[SF_SECTION_LINES] = array_of(storage->lines.start, source_rows, sizeof(int64_t));
    list[SF_SECTION_LINES].spent = &storage->lines;
    list[SF_SECTION_ID_STARTS] = array_of(storage->id_starts.start, source_rows, sizeof(int64_t));
    list[SF_SECTION_ID_STARTS].spent = &storage->id_starts;
    list[SF_SECTION_ID_TEXT] = array_of(storage->id_text.start, (int64_t)storage->id_text.size, 1);
    list[SF_SECTION_ID_TEXT].spent = &storage->id_text;
}

static bool is_going(const writer *out) {
    return out->status == STEADFIT_OK && !ferror(out->stream);
}

/* Lets the disk work while the rest is written, which shortens the final sync. */
static void start_syncing(const writer *out) {
#ifdef SYNC_FILE_RANGE_WRITE
    enum { BLOCKS = 32 };
    if (out->blocks_done % BLOCKS == 0) {
        (void)sync_file_range(fileno(out->stream),
                              (off_t)(out->blocks_done - BLOCKS) * SF_CACHE_BLOCK,
                              (off_t)BLOCKS * SF_CACHE_BLOCK, SYNC_FILE_RANGE_WRITE);
    }
#endif
}

static void finish_block(writer *out) {
    out->checksums[out->blocks_done] = sf_checksum(out->block, out->filled, out->blocks_done);
    (void)fwrite(out->block, 1, out->filled, out->stream);
    out->filled = 0;
    out->blocks_done++;
    start_syncing(out);
    out->status = sf_run_poll(out->run, "writing",
                              (double)out->blocks_done / (double)sf_cache_blocks(&out->header));
}

static void put(writer *out, section part) {
    for (size_t done = 0; done < part.size && is_going(out);) {
        const size_t room = SF_CACHE_BLOCK - out->filled;
        const size_t bytes = part.size - done < room ? part.size - done : room;
        memcpy(out->block + out->filled, (const char *)part.start + done, bytes);
        if (part.spent != NULL) {
            sf_buffer_discard(part.spent, done, done + bytes);
        }
        done += bytes;
        out->filled += bytes;
        if (out->filled == SF_CACHE_BLOCK) {
            finish_block(out);
        }
    }
}

static void put_aligned(writer *out, section part) {
    static const char ZEROS[SF_CACHE_ALIGNMENT];
    put(out, part);
    put(out, (section){ZEROS, sf_cache_aligned(part.size) - part.size, NULL});
}

static bool write_all(FILE *stream, const void *context) {
    writer *out = *(writer *const *)context;
    out->stream = stream;
    put_aligned(out, (section){&out->header, sf_header_size(&out->header), NULL});
    for (const section *part = out->sections; part < out->sections + SF_SECTIONS; part++) {
        put_aligned(out, *part);
    }
    if (out->filled > 0 && is_going(out)) {
        finish_block(out);
    }
    (void)fwrite(out->checksums, sizeof *out->checksums, out->blocks_done, stream);
    return out->status == STEADFIT_OK;
}

static steadfit_status write_sections(writer *out, const char *path, steadfit_draft **draft) {
    SF_SCOPED_ARENA(memory);
    for (sf_section_id k = 0; k < SF_SECTIONS; k++) {
        out->header.sizes[k] = out->sections[k].size;
    }
    out->block = SF_NEW(&memory, char, SF_CACHE_BLOCK);
    out->checksums = SF_NEW(&memory, uint64_t, (int64_t)sf_cache_blocks(&out->header));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(out->run->error);
    }
    steadfit_error fault;
    const steadfit_status status =
        sf_draft_write(path, SF_ONLY_BY_RENAMING, write_all, (const void *)&out, draft, &fault);
    SF_TRY(out->status);
    return status == STEADFIT_OK ? status : SF_FAIL(out->run->error, status, "%s", fault.message);
}

steadfit_status sf_cache_write(const sf_run *run, steadfit_data *data, const json_t *description,
                               const char *path, steadfit_draft **draft, uint64_t *bytes) {
    char *text = sf_json_dump(description, JSON_COMPACT);
    if (text == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    /* The oldest version that holds the data, so that older releases read what they can. */
    const uint64_t version = data->offsets != NULL ? SF_CACHE_VERSION : 1;
    writer out = {.run = run, .header = {SF_CACHE_MAGIC, version, {0}}};
    list_sections(data, text, out.sections);
    const steadfit_status status = write_sections(&out, path, draft);
    *bytes = sf_cache_size(&out.header);
    free(text);
    return status;
}
