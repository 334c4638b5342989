#include "platform/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

void sf_spill_beside(sf_spill *spill, const char *path) {
    char own[PATH_MAX];
    if (realpath(path, own) == NULL) {
        (void)snprintf(own, sizeof own, "%s", path);
    }
    const char *folder = dirname(own);
    if (faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) != 0) {
        const char *chosen = secure_getenv("TMPDIR");
        folder = chosen != NULL && chosen[0] != '\0' ? chosen : "/var/tmp";
    }
    (void)snprintf(spill->folder, sizeof spill->folder, "%s", folder);
}

/* Not O_TMPFILE, which network file systems lack. */
int sf_spill_open(sf_spill *spill) {
    static const char NAME[] = "/.steadfit-XXXXXX";
    char path[sizeof spill->folder + sizeof NAME];
    (void)snprintf(path, sizeof path, "%s%s", spill->folder, NAME);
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
