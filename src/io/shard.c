#include "io/shard.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/scalar.h"
#include "options/options.h"
#include "platform/cluster.h"
#include "scan/csv.h"

/* ---- The file -------------------------------------------------------------------------- */

/* The size and both ends: enough to tell a stale or a wrong copy on one machine. */
static steadfit_status fingerprint(const char *path, uint64_t *print, steadfit_error *error) {
    enum { END_BYTES = 1 << 14 };
    const bool is_input = strcmp(path, "-") == 0;
    const int descriptor = is_input ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0 && !is_input) {
        return SF_FAIL(error, STEADFIT_IO_FAILED, "cannot open %s: %s", path, strerror(errno));
    }
    struct stat facts;
    const bool is_file = !is_input && fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode);
    *print = is_file ? (uint64_t)facts.st_size : 0;
    for (int end = 0; end < 2 && is_file; end++) {
        char bytes[END_BYTES];
        const off_t at = end == 0 || facts.st_size < END_BYTES ? 0 : facts.st_size - END_BYTES;
        const ssize_t count = pread(descriptor, bytes, sizeof bytes, at);
        *print = 31 * *print + sf_hash(bytes, count > 0 ? (size_t)count : 0);
    }
    if (!is_input) {
        (void)close(descriptor);
    }
    return is_file ? STEADFIT_OK
                   : SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                             "%s is not a file, so several processes cannot share it",
                             sf_source_name(path));
}

steadfit_status sf_shard_check_file(const sf_run *run, const char *path) {
    steadfit_cluster *cluster = run->cluster;
    uint64_t own = 0;
    steadfit_error fault = {0};
    steadfit_status status = fingerprint(path, &own, &fault);
    const bool opens_elsewhere = sf_any(cluster, status == STEADFIT_OK);
    if (status != STEADFIT_OK && opens_elsewhere) {
        sf_error_set(run->error, status, "rank %d: %s; every rank needs the file, at the same path",
                     cluster->rank, fault.message);
    } else if (status != STEADFIT_OK) {
        sf_error_set(run->error, status, "%s", fault.message);
    }
    SF_TRY(sf_agree(cluster, status, run->error));
    const int32_t other = sf_first_to_differ(cluster, own);
    return other < 0 ? STEADFIT_OK
                     : SF_FAIL(run->error, STEADFIT_BAD_DATA,
                               "ranks 0 and %d have different files; give all of them the whole of "
                               "the same one, and each will read its share",
                               other);
}

/* ---- The shard ------------------------------------------------------------------------- */

steadfit_status sf_shard_enter(sf_reader *reader) {
    const steadfit_cluster *cluster = reader->data->cluster;
    reader->scans |= !sf_source_can_narrow(reader->source);
    if (reader->scans) {
        return STEADFIT_OK;
    }
    const size_t unused = reader->ahead.size;
    reader->ahead.size = 0;
    reader->ended = false;
    return sf_source_narrow(reader->source, unused, cluster->rank, cluster->size,
                            reader->run->error);
}

/* All processes make the same reads, so they see the same progress. */
int32_t sf_shard_owner(const sf_reader *reader) {
    const int32_t size = reader->data->cluster->size;
    return (int32_t)sf_min(size - 1, size * sf_source_progress(reader->source));
}

/* A process learns how many lines precede its shard only once the others have read theirs. */
static void move_line_in(steadfit_error *error, const char *name, int64_t lines) {
    static const char BEFORE_NUMBER[] = ", line ";
    const steadfit_error old = *error;
    const size_t length = strlen(name);
    if (strncmp(old.message, name, length) == 0 &&
        strncmp(old.message + length, BEFORE_NUMBER, strlen(BEFORE_NUMBER)) == 0) {
        char *rest = NULL;
        const long long line = strtoll(old.message + length + strlen(BEFORE_NUMBER), &rest, 10);
        sf_error_set(error, old.status, "%s%s%lld%s", name, BEFORE_NUMBER, line + lines, rest);
    }
}

/* A cut within quotes leaves them open at the end of the shard before it. Up to there the cuts were
 * sound, so that is the first fault. */
static bool is_cut_in_quotes(const sf_reader *reader, const steadfit_error *fault) {
    return !reader->scans && strstr(fault->message, SF_OPEN_QUOTE) != NULL;
}

static steadfit_status agree_on_fault(sf_reader *reader, int64_t lines_before,
                                      steadfit_status status) {
    steadfit_error *error = reader->run->error;
    steadfit_error fault = {0};
    if (status != STEADFIT_OK && error != NULL) {
        fault = *error;
        move_line_in(&fault, reader->data->name, lines_before);
    }
    status = sf_agree(reader->data->cluster, status, &fault);
    reader->needs_scan = is_cut_in_quotes(reader, &fault);
    return status == STEADFIT_OK ? status : SF_FAIL(error, status, "%s", fault.message);
}

steadfit_status sf_shard_leave(sf_reader *reader, int64_t first_line, steadfit_status status) {
    steadfit_cluster *cluster = reader->data->cluster;
    sf_storage *storage = &reader->data->storage;
    /* Even a shard without rows has these arrays. */
    if (status == STEADFIT_OK &&
        !(sf_buffer_reserve(&storage->targets, 0) && sf_buffer_reserve(&storage->weights, 0))) {
        status = SF_OUT_OF_MEMORY(reader->run->error);
    }
    const int64_t before = sf_place_of(cluster, reader->line - first_line).first;
    SF_TRY(agree_on_fault(reader, before, status));
    if (reader->scans &&
        sf_any(cluster, sf_place_of(cluster, reader->bytes_kept).first != reader->bytes_skipped)) {
        return SF_FAIL(reader->run->error, STEADFIT_IO_FAILED,
                       "%s: the ranks unpack it in different steps; unpack or convert it first",
                       reader->data->name);
    }
    int64_t *lines = storage->lines.start;
    for (int64_t row = 0; row < reader->rows; row++) {
        lines[row] += before;
    }
    reader->labels.first_word_line += before;
    double ends[] = {-(double)sf_min_count(reader->span.lowest, INT32_MAX),
                     (double)reader->span.highest};
    sf_max_across(cluster, 2, ends);
    reader->span = (sf_span){(int64_t)-ends[0], (int64_t)ends[1]};
    return STEADFIT_OK;
}
