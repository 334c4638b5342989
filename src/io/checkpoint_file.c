#include "io/checkpoint_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/json_text.h"
#include "platform/replace.h"

static const char KIND[] = "steadfit checkpoint\n";

static void close_file(FILE **file) {
    if (*file != NULL) {
        (void)fclose(*file);
    }
}

#define CLOSED_AT_END __attribute__((cleanup(close_file)))

static bool goes_on_with(FILE *file, const char *text) {
    while (*text != '\0' && getc(file) == (unsigned char)*text) {
        text++;
    }
    return *text == '\0';
}

static steadfit_status unreadable(const char *path, steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_IO_FAILED, "cannot open the checkpoint %s: %s", path,
                   strerror(errno));
}

/* Leaves `file` after its first line, or NULL if there is no file. */
static steadfit_status open_checkpoint(const char *path, FILE **file, steadfit_error *error) {
    struct stat status;
    if (path == NULL || path[0] == '\0' || strcmp(path, "-") == 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--checkpoint needs the name of a file");
    }
    if (stat(path, &status) != 0) {
        return errno == ENOENT ? STEADFIT_OK : unreadable(path, error);
    }
    if (S_ISREG(status.st_mode) && (*file = fopen(path, "rbe")) == NULL) {
        return unreadable(path, error);
    }
    if (*file == NULL || !goes_on_with(*file, KIND)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s exists and is not a checkpoint, so it was left alone; give --checkpoint "
                       "another name",
                       path);
    }
    return STEADFIT_OK;
}

static uint64_t checksum_of(const char *line, size_t length, const void *records, size_t size) {
    return sf_checksum(records, size, sf_checksum(line, length, 0));
}

/* `content` is all that follows the first line. Only the records are left in it. */
static bool take_apart(sf_buffer *content, json_t **identity) {
    uint64_t checksum = 0;
    char *line = content->start;
    const size_t size = content->size - sizeof checksum;
    const char *end = content->size > sizeof checksum ? memchr(line, '\n', size) : NULL;
    if (end == NULL) {
        return false;
    }
    const size_t length = (size_t)(end - line);
    content->size = size - length - 1;
    memcpy(&checksum, line + size, sizeof checksum);
    if (checksum != checksum_of(line, length, end + 1, content->size)) {
        return false;
    }
    *identity = sf_json_load(line, length);
    memmove(line, end + 1, content->size);
    return *identity != NULL;
}

steadfit_status sf_checkpoint_file_read(const char *path, json_t **identity, sf_buffer *records,
                                        steadfit_error *error) {
    FILE *file CLOSED_AT_END = NULL;
    struct stat status;
    *identity = NULL;
    SF_TRY(open_checkpoint(path, &file, error));
    if (file == NULL) {
        return STEADFIT_OK;
    }
    if (fstat(fileno(file), &status) != 0) {
        return unreadable(path, error);
    }
    if (!sf_buffer_reserve(records, (size_t)status.st_size)) {
        return SF_OUT_OF_MEMORY(error);
    }
    records->size = fread(records->start, 1, (size_t)status.st_size, file);
    if (ferror(file)) {
        return unreadable(path, error);
    }
    if (!take_apart(records, identity)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "the checkpoint %s is damaged or cut short; remove it to start anew", path);
    }
    return STEADFIT_OK;
}

typedef struct content {
    char *line;
    const sf_buffer *records;
} content;

static char *line_of(const json_t *identity) {
    return sf_json_dump(identity, JSON_COMPACT | JSON_SORT_KEYS);
}

static bool write_content(FILE *stream, const void *context) {
    const content *what = context;
    const sf_buffer *records = what->records;
    const uint64_t checksum =
        checksum_of(what->line, strlen(what->line), records->start, records->size);
    fprintf(stream, "%s%s\n", KIND, what->line);
    fwrite(records->start, 1, records->size, stream);
    fwrite(&checksum, sizeof checksum, 1, stream);
    return true;
}

static steadfit_status check_owner(const char *path, const char *line, steadfit_error *error) {
    FILE *file CLOSED_AT_END = NULL;
    SF_TRY(open_checkpoint(path, &file, error));
    if (file != NULL && !goes_on_with(file, line)) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "another run has written the checkpoint %s; give each run a file of its own",
                       path);
    }
    return STEADFIT_OK;
}

steadfit_status sf_checkpoint_file_write(const char *path, const json_t *identity,
                                         const sf_buffer *records, steadfit_error *error) {
    const content what = {line_of(identity), records};
    steadfit_status status =
        what.line != NULL ? check_owner(path, what.line, error) : SF_OUT_OF_MEMORY(error);
    if (status == STEADFIT_OK) {
        status = sf_replace_file(path, SF_ONLY_BY_RENAMING, write_content, &what, error);
    }
    free(what.line);
    return status;
}

static bool is_leftover(const char *path, const void *line) {
    return check_owner(path, line, NULL) == STEADFIT_OK;
}

void sf_checkpoint_file_sweep(const char *path, const json_t *identity) {
    char *line = line_of(identity);
    if (line != NULL) {
        sf_remove_temporary_files(path, is_leftover, line);
    }
    free(line);
}

steadfit_status steadfit_checkpoint_check(const char *path, bool *exists, steadfit_error *error) {
    FILE *file CLOSED_AT_END = NULL;
    SF_TRY(open_checkpoint(path, &file, error));
    if (exists != NULL) {
        *exists = file != NULL;
    }
    return sf_check_replaceable(path, SF_ONLY_BY_RENAMING, error);
}

steadfit_status steadfit_checkpoint_remove(const char *path, steadfit_error *error) {
    FILE *file CLOSED_AT_END = NULL;
    SF_TRY(open_checkpoint(path, &file, error));
    if (file == NULL) {
        return STEADFIT_OK;
    }
    char *target = realpath(path, NULL); /* a link stays, as it does when the file is replaced */
    const int failure = target != NULL && unlink(target) == 0 ? 0 : errno;
    free(target);
    return failure == 0 || failure == ENOENT
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_IO_FAILED, "cannot remove the checkpoint %s: %s", path,
                         strerror(failure));
}
