#include "io/chunks.h"

#include <string.h>

#include "base/error.h"
#include "io/shard.h"
#include "platform/limits.h"
#include "platform/parallel.h"
#include "scan/digits.h"

/* Chunks that each thread parses between two polls of the monitor. */
enum { TURNS = 16 };

/* One thread's chunk, and the memory that it reuses for the next. */
typedef struct slot {
    sf_chunk chunk;
    sf_buffer text;
    bool is_loaded;
    bool is_unreadable; /* `chunk.fault` is about the file, and is a whole message */
} slot;

steadfit_status sf_chunk_add_row(sf_chunk *chunk) {
    chunk->rows++;
    return sf_buffer_append(&chunk->parsed.lines, &chunk->line, sizeof chunk->line)
               ? STEADFIT_OK
               : SF_OUT_OF_MEMORY(&chunk->fault);
}

static steadfit_status top_up(sf_reader *reader, sf_buffer *text, size_t bytes,
                              steadfit_error *error) {
    if (!sf_buffer_reserve(text, (bytes > text->size ? bytes : text->size) + 1 + SF_TEXT_PADDING)) {
        return SF_OUT_OF_MEMORY(error);
    }
    char *start = text->start;
    if (!reader->ended && text->size < bytes) {
        size_t got = 0;
        SF_TRY(sf_source_read(reader->source, start + text->size, bytes - text->size, &got, error));
        text->size += got;
        reader->ended = text->size < bytes;
    }
    start[text->size] = '\n';
    return STEADFIT_OK;
}

steadfit_status sf_reader_look_ahead(sf_reader *reader, size_t bytes) {
    return top_up(reader, &reader->ahead, bytes, reader->run->error);
}

void sf_reader_skip(sf_reader *reader, size_t bytes, int64_t lines) {
    char *start = reader->ahead.start;
    reader->ahead.size -= bytes;
    memmove(start, start + bytes, reader->ahead.size + 1);
    reader->line += lines;
}

steadfit_status sf_reader_put_back(sf_reader *reader) {
    if (!sf_source_put_back(reader->source, reader->ahead.start, reader->ahead.size)) {
        return SF_OUT_OF_MEMORY(reader->run->error);
    }
    reader->ended &= reader->ahead.size == 0;
    reader->ahead.size = 0;
    return STEADFIT_OK;
}

/* ---- Loading a chunk ------------------------------------------------------------------- */

static steadfit_status load_text(sf_reader *reader, const sf_parser *parser, slot *own) {
    steadfit_error *error = &own->chunk.fault;
    sf_buffer *text = &own->text;
    text->size = 0;
    if (!sf_buffer_append(text, reader->ahead.start, reader->ahead.size)) {
        return SF_OUT_OF_MEMORY(error);
    }
    size_t whole = 0;
    for (size_t bytes = reader->chunk_bytes; whole == 0; bytes = 2 * text->size) {
        SF_TRY(top_up(reader, text, bytes < SF_MAX_LINE_BYTES ? bytes : SF_MAX_LINE_BYTES, error));
        if (reader->ended) {
            whole = text->size;
            break;
        }
        whole = parser->cut(parser->context, text->start, text->size);
        if (whole == 0 && text->size >= SF_MAX_LINE_BYTES) {
            own->is_unreadable = false;
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           ": the line, or a quote that it opens, runs past the limit of %d MiB",
                           SF_MAX_LINE_BYTES >> 20);
        }
    }
    own->chunk.text = text->start;
    own->chunk.end = own->chunk.text + whole;
    reader->ahead.size = 0;
    if (!sf_buffer_append(&reader->ahead, own->chunk.end, text->size - whole)) {
        return SF_OUT_OF_MEMORY(error);
    }
    *own->chunk.end = '\n';
    own->is_unreadable = false;
    return STEADFIT_OK;
}

/* A failure stays in the slot until the chunks before it are merged: they may fail first. */
static void load(sf_reader *reader, const sf_parser *parser, slot *own) {
    if (reader->scans && sf_shard_owner(reader) > sf_rank_in(reader->data->cluster)) {
        reader->ended = true;
        reader->ahead.size = 0;
    }
    own->is_loaded = !reader->ended || reader->ahead.size > 0;
    if (!own->is_loaded) {
        return;
    }
    sf_chunk *chunk = &own->chunk;
    sf_storage_clear(&chunk->parsed);
    chunk->labels.size = 0;
    chunk->rows = 0;
    chunk->line = 0;
    chunk->word_bytes = 0;
    chunk->span = (sf_span){INT64_MAX, -1};
    own->is_unreadable = true;
    if (load_text(reader, parser, own) != STEADFIT_OK) {
        reader->ended = true;
        reader->ahead.size = 0;
    }
}

/* ---- Merging it ------------------------------------------------------------------------ */

static bool append_all(sf_buffer *whole, const sf_buffer *part) {
    return part->size == 0 || sf_buffer_append(whole, part->start, part->size);
}

static bool append_positions(sf_buffer *whole, sf_buffer *part, size_t shift) {
    int64_t *positions = part->start;
    for (size_t k = 0; k < part->size / sizeof *positions; k++) {
        positions[k] += (int64_t)shift;
    }
    return append_all(whole, part);
}

static bool append_rows(sf_storage *whole, sf_storage *part, int64_t first_line) {
    return append_positions(&whole->lines, &part->lines, (size_t)first_line) &&
           append_positions(&whole->offsets, &part->offsets, whole->values.size / sizeof(double)) &&
           append_positions(&whole->id_starts, &part->id_starts, whole->id_text.size) &&
           append_all(&whole->values, &part->values) &&
           append_all(&whole->indices, &part->indices) &&
           append_all(&whole->targets, &part->targets) &&
           append_all(&whole->weights, &part->weights) &&
           append_all(&whole->score_offsets, &part->score_offsets) &&
           append_all(&whole->exposures, &part->exposures) &&
           append_all(&whole->clusters, &part->clusters) &&
           append_all(&whole->groups, &part->groups) && append_all(&whole->id_text, &part->id_text);
}

/* The system grants more than it has, and would end the process without a word. */
static steadfit_status require_room(const sf_reader *reader) {
    const sf_storage *kept = &reader->data->storage;
    const size_t bytes = kept->values.size + kept->indices.size + kept->offsets.size +
                         kept->targets.size + kept->weights.size + kept->score_offsets.size +
                         kept->exposures.size + kept->clusters.size + kept->groups.size +
                         kept->lines.size + kept->id_starts.size + kept->id_text.size +
                         reader->word_bytes;
    if (kept->spill != NULL || (double)bytes <= sf_memory_for_rows(reader->run)) {
        return STEADFIT_OK;
    }
    return SF_FAIL(reader->run->error, STEADFIT_NO_MEMORY,
                   "%s, line %lld: the rows so far pass the limit of three quarters of the memory, "
                   "which is %.0f MiB; `steadfit convert` makes a cache, which may be larger",
                   reader->data->name, (long long)reader->line,
                   sf_usable_memory(reader->run) / (1 << 20));
}

static steadfit_status merge(sf_reader *reader, const sf_parser *parser, slot *own) {
    steadfit_error *error = reader->run->error;
    const char *name = reader->data->name;
    sf_chunk *chunk = &own->chunk;
    if (chunk->labels.size > 0) {
        SF_TRY(sf_labels_add(&reader->labels, chunk->labels.start,
                             chunk->labels.size / sizeof(sf_label), reader->line, error));
    }
    reader->line += chunk->line;
    const steadfit_status fault = chunk->fault.status;
    if (fault != STEADFIT_OK) {
        return own->is_unreadable || fault != STEADFIT_BAD_DATA
                   ? SF_FAIL(error, fault, "%s", chunk->fault.message)
                   : SF_FAIL(error, fault, "%s, line %lld%s", name, (long long)reader->line,
                             chunk->fault.message);
    }
    if ((parser->merge != NULL && !parser->merge(parser->context, chunk)) ||
        !append_rows(&reader->data->storage, &chunk->parsed, reader->line - chunk->line)) {
        return SF_FAIL(error, STEADFIT_NO_MEMORY, "%s, line %lld: out of memory", name,
                       (long long)reader->line);
    }
    reader->word_bytes += chunk->word_bytes;
    SF_TRY(require_room(reader));
    reader->rows += chunk->rows;
    sf_span *span = &reader->span;
    span->lowest = chunk->span.lowest < span->lowest ? chunk->span.lowest : span->lowest;
    span->highest = chunk->span.highest > span->highest ? chunk->span.highest : span->highest;

    reader->bytes_kept += chunk->end - chunk->text;

    /* An endless stream of blank lines would never run into another limit. */
    reader->bytes_without_row += (size_t)(chunk->end - chunk->text);
    reader->bytes_without_row = chunk->rows > 0 ? 0 : reader->bytes_without_row;
    if (reader->bytes_without_row > SF_MAX_LINE_BYTES) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s, line %lld: no row in the last %d MiB", name,
                       (long long)reader->line, SF_MAX_LINE_BYTES >> 20);
    }
    return STEADFIT_OK;
}

/* ---- The pipeline ---------------------------------------------------------------------- */

typedef struct pipeline {
    sf_reader *reader;
    const sf_parser *parser;
    slot *slots;
    int count;
    int steps;
    steadfit_status *status;
} pipeline;

static void parse_step(const void *context, int64_t step, int thread) {
    (void)thread;
    const pipeline *line = context;
    slot *own = &line->slots[step % line->count];
    if (own->is_loaded && own->chunk.fault.status == STEADFIT_OK) {
        (void)line->parser->parse(line->parser->context, &own->chunk);
    }
}

static void merge_step(const void *context, int64_t step, int thread) {
    (void)thread;
    const pipeline *line = context;
    slot *own = &line->slots[step % line->count];
    if (own->is_loaded && *line->status == STEADFIT_OK) {
        *line->status = merge(line->reader, line->parser, own);
    }
    own->is_loaded = false;
    if (*line->status == STEADFIT_OK && step + line->count < line->steps) {
        load(line->reader, line->parser, own);
    }
}

/* Parses `turns` chunks in each loaded slot, and leaves the slots empty. */
static steadfit_status take_turns(sf_reader *reader, const sf_parser *parser, slot *slots,
                                  int count, int turns) {
    steadfit_status status = STEADFIT_OK;
    const int steps = count * turns;
    sf_for_each_ordered(count, steps, parse_step, merge_step,
                        &(pipeline){reader, parser, slots, count, steps, &status});
    return status;
}

static steadfit_status go_to_shard(sf_reader *reader, const sf_parser *parser, slot *own) {
    SF_TRY(sf_shard_enter(reader));
    while (reader->scans && sf_shard_owner(reader) < reader->data->cluster->rank &&
           (!reader->ended || reader->ahead.size > 0)) {
        SF_TRY(sf_run_poll(reader->run, "reading", sf_source_progress(reader->source)));
        load(reader, parser, own);
        const steadfit_error *fault = &own->chunk.fault;
        if (fault->status != STEADFIT_OK) {
            return SF_FAIL(reader->run->error, fault->status, "%s", fault->message);
        }
        reader->bytes_skipped += own->chunk.end - own->chunk.text;
    }
    return STEADFIT_OK;
}

static steadfit_status parse_all(sf_reader *reader, const sf_parser *parser, slot *slots) {
    if (reader->data->cluster != NULL) {
        SF_TRY(go_to_shard(reader, parser, slots));
    }
    const int turns = sf_source_may_wait(reader->source) ? 1 : TURNS;
    while (!reader->ended || reader->ahead.size > 0) {
        SF_TRY(sf_run_poll(reader->run, "reading", sf_source_progress(reader->source)));
        int count = 0;
        while (count < reader->run->threads && (!reader->ended || reader->ahead.size > 0)) {
            load(reader, parser, &slots[count++]);
        }
        SF_TRY(take_turns(reader, parser, slots, count, turns));
    }
    return STEADFIT_OK;
}

steadfit_status sf_reader_parse(sf_reader *reader, const sf_parser *parser) {
    SF_SCOPED_ARENA(scratch);
    steadfit_error *error = reader->run->error;
    slot *slots = SF_NEW(&scratch, slot, reader->run->threads);
    if (slots == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int k = 0; k < reader->run->threads; k++) {
        slots[k].chunk.thread = k;
    }
    reader->span = (sf_span){INT64_MAX, -1};
    const int64_t first_line = reader->line;
    const steadfit_status status = parse_all(reader, parser, slots);
    for (int k = 0; k < reader->run->threads; k++) {
        sf_storage_release(&slots[k].chunk.parsed);
        sf_buffer_release(&slots[k].chunk.labels);
        sf_buffer_release(&slots[k].chunk.scratch);
        sf_buffer_release(&slots[k].text);
    }
    steadfit_cluster *cluster = reader->data->cluster;
    SF_TRY(cluster != NULL ? sf_shard_leave(reader, first_line, status) : status);
    if (!sf_any(cluster, reader->rows > 0)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has no rows", reader->data->name);
    }
    sf_storage_trim(&reader->data->storage);
    return STEADFIT_OK;
}
