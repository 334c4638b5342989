#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <archive.h>
#include <zlib.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "scan/lines.h"

enum { BLOCK_BYTES = 64 << 10, MAGIC_BYTES = 10, WAIT_MILLISECONDS = 100 };

/* Real data shrinks by a factor of 3 to 100. A stream that repeats itself may never end. */
enum { MOST_INFLATION = 200, INFLATION_ALLOWANCE = 256 << 20 };

struct sf_source {
    const sf_run *run;
    const char *name;
    int descriptor;
    bool owns_descriptor;
    bool may_wait;
    bool ended;
    bool is_narrowed; /* the next two are then of the part */
    int64_t file_bytes;
    int64_t bytes_read;

    const char *compression; /* NULL for plain text */
    struct archive *archive;
    /* libarchive does not verify gzip's checksum, so gzip goes to zlib. */
    z_stream gzip;
    bool is_gzip;
    bool inside_member;

    int64_t bytes_unpacked;

    const char *encoding; /* NULL for UTF-8 */
    bool is_presumed;
    iconv_t decoder;
    sf_buffer undecoded;

    sf_buffer ready; /* decoded or put back; it is read before anything else */
    size_t ready_start;

    steadfit_error file_error; /* why the last read of the descriptor failed */
    size_t unread_start;       /* bytes in `block` that were read to recognise the format */
    size_t unread_end;
    char block[BLOCK_BYTES];
};

const char *sf_source_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* ---- The descriptor -------------------------------------------------------------------- */

static steadfit_status wait_for_bytes(sf_source *source) {
    sf_run run = *source->run;
    run.error = &source->file_error;
    struct pollfd watch = {.fd = source->descriptor, .events = POLLIN};
    for (;;) {
        const int ready = poll(&watch, 1, WAIT_MILLISECONDS);
        if (ready > 0 || (ready < 0 && errno != EINTR)) {
            return STEADFIT_OK;
        }
        SF_TRY(sf_run_poll(&run, "reading", NAN));
    }
}

/* One read, of 0 bytes only at the end. A failure is kept in `file_error`. */
static steadfit_status read_descriptor(sf_source *source, char *bytes, size_t wanted, size_t *got) {
    *got = 0;
    if (source->is_narrowed && (int64_t)wanted > source->file_bytes - source->bytes_read) {
        wanted = (size_t)(source->file_bytes - source->bytes_read);
    }
    while (!source->ended) {
        if (source->may_wait) {
            SF_TRY(wait_for_bytes(source));
        }
        const ssize_t count = read(source->descriptor, bytes, wanted);
        if (count > 0) {
            source->bytes_read += count;
            *got = (size_t)count;
            break;
        }
        if (count < 0 && errno != EINTR && errno != EAGAIN) {
            return SF_FAIL(&source->file_error, STEADFIT_IO_FAILED, "cannot read %s: %s",
                           source->name, strerror(errno));
        }
        source->ended = count == 0;
    }
    return STEADFIT_OK;
}

/* Fills `block` from its start. */
static steadfit_status read_block(sf_source *source, size_t *got) {
    if (source->unread_end > 0) {
        *got = source->unread_end;
        source->unread_end = 0;
        return STEADFIT_OK;
    }
    return read_descriptor(source, source->block, BLOCK_BYTES, got);
}

static steadfit_status pass_on_file_error(const sf_source *source, steadfit_error *error) {
    const steadfit_status status = source->file_error.status;
    return SF_FAIL(error, status, "%s", source->file_error.message);
}

static steadfit_status read_plain(sf_source *source, char *bytes, size_t wanted, size_t *got,
                                  steadfit_error *error) {
    const size_t unread = source->unread_end - source->unread_start;
    if (unread > 0) {
        *got = unread < wanted ? unread : wanted;
        memcpy(bytes, source->block + source->unread_start, *got);
        source->unread_start += *got;
    } else if (read_descriptor(source, bytes, wanted, got) != STEADFIT_OK) {
        return pass_on_file_error(source, error);
    }
    return STEADFIT_OK;
}

/* ---- Decompression --------------------------------------------------------------------- */

static steadfit_status fail_to_decompress(const sf_source *source, const char *cause,
                                          steadfit_error *error) {
    if (source->file_error.status != STEADFIT_OK) {
        return pass_on_file_error(source, error);
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA, "%s: the %s stream is truncated or damaged (%s)",
                   source->name, source->compression, cause == NULL ? "no details" : cause);
}

static steadfit_status read_gzip(sf_source *source, char *bytes, size_t wanted, size_t *got,
                                 steadfit_error *error) {
    z_stream *gzip = &source->gzip;
    const uInt room = wanted < INT32_MAX ? (uInt)wanted : INT32_MAX;
    gzip->next_out = (Bytef *)bytes;
    gzip->avail_out = room;
    while (gzip->avail_out == room) {
        size_t count = gzip->avail_in;
        if (count == 0) {
            if (read_block(source, &count) != STEADFIT_OK) {
                return pass_on_file_error(source, error);
            }
            gzip->next_in = (Bytef *)source->block;
            gzip->avail_in = (uInt)count;
        }
        if (count == 0 && !source->inside_member) {
            break;
        }
        const int outcome = inflate(gzip, Z_NO_FLUSH);
        source->inside_member = outcome != Z_STREAM_END;
        if (outcome == Z_STREAM_END) {
            (void)inflateReset(gzip); /* files joined by cat have several members */
        } else if (outcome != Z_OK) {
            return fail_to_decompress(source, count == 0 ? "it ends early" : gzip->msg, error);
        }
    }
    *got = room - gzip->avail_out;
    return STEADFIT_OK;
}

static la_ssize_t feed_archive(struct archive *archive, void *context, const void **bytes) {
    (void)archive;
    sf_source *source = context;
    size_t got = 0;
    *bytes = source->block;
    return read_block(source, &got) == STEADFIT_OK ? (la_ssize_t)got : ARCHIVE_FATAL;
}

static steadfit_status read_archive(sf_source *source, char *bytes, size_t wanted, size_t *got,
                                    steadfit_error *error) {
    const la_ssize_t count = archive_read_data(source->archive, bytes, wanted);
    if (count < 0) {
        return fail_to_decompress(source, archive_error_string(source->archive), error);
    }
    /* The bzip2 filter takes whatever follows a stream, even a damaged one, for the end. */
    if (count == 0 && archive_filter_bytes(source->archive, -1) < source->bytes_read) {
        return fail_to_decompress(source, "other bytes follow it", error);
    }
    *got = (size_t)count;
    return STEADFIT_OK;
}

static steadfit_status open_archive(sf_source *source, const char *compression,
                                    int (*support)(struct archive *), steadfit_error *error) {
    source->compression = compression;
    struct archive *archive = source->archive = archive_read_new();
    if (archive == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    /* With a warning here, libarchive would start an outside program. */
    if (support(archive) != ARCHIVE_OK || archive_read_support_format_raw(archive) != ARCHIVE_OK ||
        archive_read_support_format_empty(archive) != ARCHIVE_OK) {
        return SF_FAIL(error, STEADFIT_IO_FAILED, "%s: this system's libarchive cannot read %s",
                       source->name, compression);
    }
    struct archive_entry *entry = NULL;
    int outcome = archive_read_open(archive, source, NULL, feed_archive, NULL);
    if (outcome == ARCHIVE_OK) {
        outcome = archive_read_next_header(archive, &entry);
    }
    if (outcome == ARCHIVE_EOF) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s is empty", source->name);
    }
    if (outcome != ARCHIVE_OK || archive_filter_count(archive) < 2) {
        return fail_to_decompress(source, archive_error_string(archive), error);
    }
    return STEADFIT_OK;
}

static bool has_magic(const sf_source *source, size_t offset, const char *magic) {
    return source->unread_end >= offset + strlen(magic) &&
           memcmp(source->block + offset, magic, strlen(magic)) == 0;
}

static steadfit_status recognise(sf_source *source, steadfit_error *error) {
    while (source->unread_end < MAGIC_BYTES && !source->ended) {
        size_t got = 0;
        if (read_descriptor(source, source->block + source->unread_end,
                            BLOCK_BYTES - source->unread_end, &got) != STEADFIT_OK) {
            return pass_on_file_error(source, error);
        }
        source->unread_end += got;
    }
    if (has_magic(source, 0, "\x1f\x8b")) {
        enum { EXPECT_GZIP_HEADER = 16 };
        source->compression = "gzip";
        source->is_gzip = inflateInit2(&source->gzip, MAX_WBITS + EXPECT_GZIP_HEADER) == Z_OK;
        return source->is_gzip ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
    }
    if (has_magic(source, 0, "\3757zXZ")) {
        return open_archive(source, "xz", archive_read_support_filter_xz, error);
    }
    if (has_magic(source, 0, "BZh") && has_magic(source, 4, "1AY&SY")) {
        return open_archive(source, "bzip2", archive_read_support_filter_bzip2, error);
    }
    /* pzstd starts with a skippable frame. */
    if (has_magic(source, 0, "\x28\xb5\x2f\xfd") || has_magic(source, 0, "\x50\x2a\x4d\x18")) {
        return open_archive(source, "zstd", archive_read_support_filter_zstd, error);
    }
    return STEADFIT_OK;
}

static steadfit_status read_unpacked(sf_source *source, char *bytes, size_t wanted, size_t *got,
                                     steadfit_error *error) {
    if (source->compression == NULL) {
        return read_plain(source, bytes, wanted, got, error);
    }
    SF_TRY((source->is_gzip ? read_gzip : read_archive)(source, bytes, wanted, got, error));
    source->bytes_unpacked += (int64_t)*got;
    if (source->bytes_unpacked > INFLATION_ALLOWANCE &&
        source->bytes_unpacked / MOST_INFLATION > source->bytes_read) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s: the %s stream unpacks to more than the limit of %d times its size; if "
                       "that is right, unpack it first",
                       source->name, source->compression, MOST_INFLATION);
    }
    return STEADFIT_OK;
}

/* ---- Decoding -------------------------------------------------------------------------- */

static steadfit_status open_decoder(sf_source *source, const char *encoding,
                                    steadfit_error *error) {
    source->decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)source->decoder == -1) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--encoding '%s' is unknown; `iconv -l` lists the names, such as latin1, "
                       "windows-1252 and utf-16",
                       sf_excerpt_of_string(encoding).text);
    }
    source->encoding = encoding;
    return STEADFIT_OK;
}

/* Whether the bytes that were just decoded were UTF-8 already, and are now something else. */
static bool spoils_utf8(const sf_source *source, size_t used) {
    const char *raw = source->undecoded.start;
    const size_t length = source->ended ? used : sf_whole_lines(raw, used);
    const size_t common = length < source->ready.size ? length : source->ready.size;
    return memcmp(raw, source->ready.start, common) != 0 && sf_is_utf8(raw, length);
}

/* Refills `ready`, which stays empty only at the end. */
static steadfit_status decode_block(sf_source *source, steadfit_error *error) {
    enum { MOST_GROWTH = 8 };
    sf_buffer *raw = &source->undecoded;
    source->ready.size = source->ready_start = 0;
    for (size_t got = 1; got > 0 && source->ready.size == 0;) {
        if (!sf_buffer_reserve(raw, raw->size + BLOCK_BYTES) ||
            !sf_buffer_reserve(&source->ready, MOST_GROWTH * (raw->size + BLOCK_BYTES))) {
            return SF_OUT_OF_MEMORY(error);
        }
        char *from = raw->start;
        SF_TRY(read_unpacked(source, from + raw->size, BLOCK_BYTES, &got, error));
        raw->size += got;
        char *to = source->ready.start;
        size_t room = source->ready.capacity;
        const bool stopped = iconv(source->decoder, &from, &raw->size, &to, &room) == (size_t)-1;
        if (stopped && (errno != EINVAL || got == 0)) {
            return SF_FAIL(error, STEADFIT_BAD_DATA, "%s is not valid in --encoding %s, at '%s'",
                           source->name, sf_excerpt_of_string(source->encoding).text,
                           sf_excerpt_of(from, raw->size).text);
        }
        if (got == 0) {
            /* Some encodings hold a letter back, in case an accent follows. */
            (void)iconv(source->decoder, NULL, NULL, &to, &room);
        }
        source->ready.size = source->ready.capacity - room;
        if (source->is_presumed && spoils_utf8(source, (size_t)(from - (char *)raw->start))) {
            return SF_FAIL(
                error, STEADFIT_BAD_DATA,
                "%s looks like UTF-8, and the model's file was in %s; give its --encoding",
                source->name, sf_excerpt_of_string(source->encoding).text);
        }
        memmove(raw->start, from, raw->size);
    }
    return STEADFIT_OK;
}

static steadfit_status read_some(sf_source *source, char *bytes, size_t wanted, size_t *got,
                                 steadfit_error *error) {
    if (source->ready_start == source->ready.size) {
        if (source->encoding == NULL) {
            return read_unpacked(source, bytes, wanted, got, error);
        }
        SF_TRY(decode_block(source, error));
    }
    const size_t ready = source->ready.size - source->ready_start;
    *got = ready < wanted ? ready : wanted;
    memcpy(bytes, (char *)source->ready.start + source->ready_start, *got);
    source->ready_start += *got;
    return STEADFIT_OK;
}

bool sf_source_put_back(sf_source *source, const char *bytes, size_t size) {
    sf_buffer joined = {0};
    const size_t ready = source->ready.size - source->ready_start;
    const bool copied =
        sf_buffer_append(&joined, bytes, size) &&
        (ready == 0 ||
         sf_buffer_append(&joined, (char *)source->ready.start + source->ready_start, ready));
    sf_buffer_release(&source->ready);
    source->ready = joined;
    source->ready_start = 0;
    return copied;
}

/* ---- A part of a file ------------------------------------------------------------------ */

bool sf_source_can_narrow(const sf_source *source) {
    return !source->may_wait && source->compression == NULL && source->encoding == NULL;
}

/* The first offset after this one at which a line starts, or the end. Negative if a read fails. */
static int64_t next_line(sf_source *source, int64_t offset) {
    char last = 0;
    for (;;) {
        const ssize_t count = pread(source->descriptor, source->block, BLOCK_BYTES, offset);
        if (count <= 0) {
            return count < 0 ? -1 : offset;
        }
        for (const char *at = source->block; at < source->block + count; last = *at++, offset++) {
            if (last == '\n' || (last == '\r' && *at != '\n')) {
                return offset;
            }
        }
    }
}

steadfit_status sf_source_narrow(sf_source *source, size_t unused, int part, int parts,
                                 steadfit_error *error) {
    unused += source->unread_end - source->unread_start + source->ready.size - source->ready_start;
    const int64_t start = source->bytes_read - (int64_t)unused;
    const int64_t each = (source->file_bytes - start) / parts;
    const int64_t first = part == 0 ? start : next_line(source, start + each * part);
    const int64_t end =
        part + 1 == parts ? source->file_bytes : next_line(source, start + each * (part + 1));
    if (first < 0 || end < 0 || lseek(source->descriptor, first, SEEK_SET) < 0) {
        return SF_FAIL(error, STEADFIT_IO_FAILED, "cannot read %s: %s", source->name,
                       strerror(errno));
    }
    source->unread_start = source->unread_end = source->ready.size = source->ready_start = 0;
    source->is_narrowed = true;
    source->ended = false;
    source->file_bytes = end > first ? end - first : 0;
    source->bytes_read = 0;
    return STEADFIT_OK;
}

/* ---- The source ------------------------------------------------------------------------ */

static steadfit_status open_descriptor(sf_source *source, const char *path, steadfit_error *error) {
    const bool is_standard_input = strcmp(path, "-") == 0;
    source->descriptor = is_standard_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    source->owns_descriptor = !is_standard_input && source->descriptor >= 0;
    struct stat facts;
    if (source->descriptor < 0 || fstat(source->descriptor, &facts) != 0) {
        return SF_FAIL(error, STEADFIT_IO_FAILED, "cannot open %s: %s", source->name,
                       strerror(errno));
    }
    source->may_wait = !S_ISREG(facts.st_mode);
    source->file_bytes = source->may_wait ? 0 : facts.st_size;
    return recognise(source, error);
}

steadfit_status sf_source_open(const sf_run *run, const char *path, const char *encoding,
                               bool is_presumed, sf_source **source) {
    sf_source *opened = calloc(1, sizeof *opened);
    if (opened == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    opened->run = run;
    opened->is_presumed = is_presumed;
    opened->name = sf_source_name(path);
    steadfit_status status =
        encoding == NULL ? STEADFIT_OK : open_decoder(opened, encoding, run->error);
    status = status == STEADFIT_OK ? open_descriptor(opened, path, run->error) : status;
    if (status != STEADFIT_OK) {
        sf_source_close(opened);
        return status;
    }
    *source = opened;
    return STEADFIT_OK;
}

steadfit_status sf_source_read(sf_source *source, char *bytes, size_t wanted, size_t *got,
                               steadfit_error *error) {
    *got = 0;
    for (size_t count = 1; count > 0 && *got < wanted; *got += count) {
        SF_TRY(read_some(source, bytes + *got, wanted - *got, &count, error));
    }
    return STEADFIT_OK;
}

bool sf_source_may_wait(const sf_source *source) {
    return source->may_wait;
}

double sf_source_progress(const sf_source *source) {
    return source->file_bytes > 0 ? fmin(1, (double)source->bytes_read / (double)source->file_bytes)
                                  : NAN;
}

void sf_source_close(sf_source *source) {
    if (source == NULL) {
        return;
    }
    if (source->is_gzip) {
        (void)inflateEnd(&source->gzip);
    }
    (void)archive_read_free(source->archive);
    if (source->encoding != NULL) {
        (void)iconv_close(source->decoder);
    }
    sf_buffer_release(&source->undecoded);
    sf_buffer_release(&source->ready);
    if (source->owns_descriptor) {
        (void)close(source->descriptor);
    }
    free(source);
}
