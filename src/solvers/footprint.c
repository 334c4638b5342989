#include "solvers/footprint.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "platform/limits.h"

/* Asking the system takes longer than some fits do. */
static const double NEGLIGIBLE_BYTES = 16 << 20;

/* If this many of the largest array would fit, a shortage has some other cause. */
enum { MOST_ARRAYS = 32 };

typedef struct size_text {
    char text[32];
} size_text;

static size_text in_words(double bytes) {
    size_text size;
    const bool large = bytes >= 0x1p30;
    (void)snprintf(size.text, sizeof size.text, large ? "%.1f GiB" : "%.0f MiB",
                   bytes / (large ? 0x1p30 : 0x1p20));
    return size;
}

static steadfit_status refuse(const sf_design *design, int32_t outputs, bool by_rows,
                              const char *need) {
    const char *unit = by_rows ? "rows" : "features";
    char classes[64] = "";
    if (outputs > 1) {
        (void)snprintf(classes, sizeof classes, "%d classes times ", outputs);
    }
    const sf_run *run = design->run;
    return SF_FAIL(run->error, STEADFIT_NO_MEMORY,
                   SF_NO_MEMORY_TEXT ": %s%lld %s need %s, and %s may use %s; fit fewer %s%s",
                   classes, (long long)(by_rows ? design->x->rows : design->x->columns), unit, need,
                   run->cluster != NULL ? "this rank" : "this process",
                   in_words(sf_memory_with_swap(run)).text, outputs > 1 ? "classes or " : "", unit);
}

steadfit_status sf_require_footprint(const sf_design *design, int32_t outputs, sf_footprint least) {
    const double by_rows = (double)design->x->rows * least.scores;
    const double by_columns = (double)design->x->columns * least.coefficients;
    const double arrays = sf_max(by_rows, by_columns) * outputs * sizeof(double);
    if (arrays < NEGLIGIBLE_BYTES) {
        return STEADFIT_OK;
    }
    const double held = sf_held_memory();
    if (held + arrays <= sf_memory_with_swap(design->run)) {
        return STEADFIT_OK;
    }
    char need[128];
    (void)snprintf(need, sizeof need, "at least %s beside the %s in use", in_words(arrays).text,
                   in_words(held).text);
    return refuse(design, outputs, by_rows >= by_columns, need);
}

steadfit_status sf_explain_footprint(const sf_design *design, int32_t outputs,
                                     steadfit_status status) {
    const steadfit_error *error = design->run->error;
    const sf_matrix *x = design->x;
    const double array = sf_max((double)x->rows, (double)x->columns) * outputs * sizeof(double);
    if (status != STEADFIT_NO_MEMORY || error == NULL ||
        strcmp(error->message, SF_NO_MEMORY_TEXT) != 0 ||
        array * MOST_ARRAYS < sf_usable_memory(design->run)) {
        return status;
    }
    char need[128];
    (void)snprintf(need, sizeof need, "many arrays of %s each", in_words(array).text);
    return refuse(design, outputs, x->rows >= x->columns, need);
}
