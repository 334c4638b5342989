/* Writing a file so that it is either whole and new, or untouched.
 *
 * A draft is a synced temporary file beside the target, which takes its place by renaming. A
 * symbolic link keeps pointing at the file, which keeps its permissions. */
#ifndef SF_PLATFORM_REPLACE_H
#define SF_PLATFORM_REPLACE_H

#include "steadfit.h"

typedef enum sf_replacing {
    /* Where renaming is impossible, or would change who may use the file, the draft is copied over
     * it. A device, a pipe, or the file behind standard output or standard error is written
     * directly, and has no draft. */
    SF_ANY_WAY,
    /* Those cases are refused: the file may be mapped, or must outlast a kill at any moment. */
    SF_ONLY_BY_RENAMING
} sf_replacing;

steadfit_status sf_draft_write(const char *path, sf_replacing how, steadfit_writer write,
                               const void *context, steadfit_draft **draft, steadfit_error *error);

/* Writes a draft and commits it. */
steadfit_status sf_replace_file(const char *path, sf_replacing how, steadfit_writer write,
                                const void *context, steadfit_error *error);

/* Fails as those would for any cause but the content, and changes nothing. */
steadfit_status sf_check_replaceable(const char *path, sf_replacing how, steadfit_error *error);

/* A process that is killed while it writes leaves its temporary file. This removes those beside
 * the path that `is_own` claims. */
void sf_remove_temporary_files(const char *path,
                               bool (*is_own)(const char *temporary, const void *context),
                               const void *context);

#endif
