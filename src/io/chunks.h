/* Reading text in parallel. The file is cut into chunks of whole records that fit a core's cache.
 * Threads parse them at once, and take turns, in the file's order, to append their rows to the
 * data and to read their next chunk. So the file is never held, decompression overlaps parsing,
 * and the first bad line is the one reported, whatever the number of threads. */
#ifndef SF_IO_CHUNKS_H
#define SF_IO_CHUNKS_H

#include "io/labels.h"
#include "io/source.h"

enum { SF_CHUNK_BYTES = 192 << 10, SF_MAX_LINE_BYTES = 128 << 20 };

/* The lowest and the highest of a sparse file's indices. */
typedef struct sf_span {
    int64_t lowest, highest;
} sf_span;

typedef struct sf_chunk {
    int thread; /* a number below run->threads that no other chunk in progress has */
    char *text; /* whole records, which the parser may overwrite */
    char *end;  /* *end is a line feed, so scans need no other bound; SF_TEXT_PADDING follows */

    /* The parser's results. `offsets` holds where each row ends; it, `lines` and `id_starts`
     * count from the chunk's start. */
    sf_storage parsed;
    sf_buffer labels; /* sf_label */
    int64_t rows;
    int64_t line; /* lines that are done */
    sf_span span;
    size_t word_bytes; /* what merging it keeps outside the data's storage */

    sf_buffer scratch;    /* the parser's own */
    steadfit_error fault; /* the parser's: the text that follows "FILE, line N" */
} sf_chunk;

/* Counts a row that starts on the chunk's current line. */
steadfit_status sf_chunk_add_row(sf_chunk *chunk);

typedef struct sf_parser {
    const void *context;
    /* How many bytes, from the start of a record, are sure to be whole records. */
    size_t (*cut)(const void *context, const char *text, size_t length);
    steadfit_status (*parse)(const void *context, sf_chunk *chunk);
    /* Optional. Called in the file's order, before the rows are appended. False without memory. */
    bool (*merge)(const void *context, sf_chunk *chunk);
} sf_parser;

/* One file on its way to becoming data. */
typedef struct sf_reader {
    const sf_run *run;
    const struct sf_reading_options *options;
    const steadfit_model *model; /* or NULL */
    steadfit_data *data;
    sf_source *source;
    size_t chunk_bytes;

    sf_buffer ahead; /* read, but in no chunk yet */
    bool ended;      /* nothing follows `ahead` */
    int64_t line;    /* of the first byte that is not in the data yet, from 1 */

    sf_labels labels;
    int64_t rows;
    sf_span span;
    size_t bytes_without_row;
    size_t word_bytes;

    /* See io/shard.h. */
    bool scans, needs_scan;
    int64_t bytes_skipped, bytes_kept;
} sf_reader;

/* Reads until `ahead` holds this many bytes, or all that remain. A line feed follows them. */
steadfit_status sf_reader_look_ahead(sf_reader *reader, size_t bytes);

/* Drops the start of `ahead`. */
void sf_reader_skip(sf_reader *reader, size_t bytes, int64_t lines);

/* Returns `ahead` to the source, to be read again in chunks. */
steadfit_status sf_reader_put_back(sf_reader *reader);

/* Parses the rest of the file, or this process's shard of it, into the data's storage. A file
 * without rows is an error. */
steadfit_status sf_reader_parse(sf_reader *reader, const sf_parser *parser);

#endif
