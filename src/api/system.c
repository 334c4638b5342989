/* What this build is, and files whose content a caller writes. */
#include "base/error.h"
#include "kernels/kernels.h"
#include "platform/replace.h"
#include "steadfit.h"

const char *steadfit_version(void) {
    return STEADFIT_VERSION;
}

const char *steadfit_kernels(void) {
    return sf_kernels_best()->name;
}

steadfit_status steadfit_check_output(const char *path, steadfit_error *error) {
    if (path == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "path must not be NULL");
    }
    return sf_check_replaceable(path, SF_ANY_WAY, error);
}

steadfit_status steadfit_replace_file(const char *path, steadfit_writer write, const void *context,
                                      steadfit_error *error) {
    if (path == NULL || write == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "path and write must not be NULL");
    }
    return sf_replace_file(path, SF_ANY_WAY, write, context, error);
}

steadfit_status steadfit_draft_write(const char *path, steadfit_writer write, const void *context,
                                     steadfit_draft **draft, steadfit_error *error) {
    if (path == NULL || write == NULL || draft == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "path, write and draft must not be NULL");
    }
    return sf_draft_write(path, SF_ANY_WAY, write, context, draft, error);
}
