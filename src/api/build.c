/* What this build is, and what it chose on this CPU. */
#include "kernels/kernels.h"
#include "steadfit.h"

const char *steadfit_version(void) {
    return STEADFIT_VERSION;
}

const char *steadfit_kernels(void) {
    return sf_kernels_best()->name;
}
