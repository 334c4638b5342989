#include "base/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

sf_spill *sf_spill_beside(const char *path, sf_arena *memory) {
    char own[PATH_MAX];
    if (realpath(path, own) == NULL) {
        (void)snprintf(own, sizeof own, "%s", path);
    }
    const char *folder = dirname(own);
    if (faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) != 0) {
        const char *chosen = secure_getenv("TMPDIR");
        folder = chosen != NULL && chosen[0] != '\0' ? chosen : "/var/tmp";
    }
    sf_spill *spill = SF_NEW(memory, sf_spill, 1);
    if (spill != NULL) {
        spill->folder = sf_arena_copy_text(memory, folder);
    }
    return memory->failed ? NULL : spill;
}

/* Not O_TMPFILE, which network file systems lack. */
int sf_spill_open(sf_spill *spill) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/.steadfit-XXXXXX", spill->folder);
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        spill->failure = errno;
    } else {
        (void)unlink(path);
    }
    return descriptor;
}

steadfit_status sf_spill_explain(sf_spill *spill, steadfit_status status, steadfit_error *error) {
    if (status != STEADFIT_NO_MEMORY || spill == NULL || spill->failure == 0) {
        return status;
    }
    return SF_FAIL(error, STEADFIT_IO_FAILED, "cannot keep scratch files in %s: %s", spill->folder,
                   strerror(spill->failure));
}
