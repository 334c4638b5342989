/* Failing with a message. */
#ifndef SF_BASE_ERROR_H
#define SF_BASE_ERROR_H

#include "steadfit.h"

/* Records the failure, if the caller asked for a message. */
void sf_error_set(steadfit_error *error, steadfit_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Records the failure and yields its status. A macro, so that analysers see the value. */
#define SF_FAIL(error, status, ...) (sf_error_set((error), (status), __VA_ARGS__), (status))

#define SF_NO_MEMORY_TEXT "out of memory"
#define SF_OUT_OF_MEMORY(error) SF_FAIL((error), STEADFIT_NO_MEMORY, SF_NO_MEMORY_TEXT)

/* Passes a failure on. For functions that own nothing, or keep it all in an arena. */
#define SF_TRY(call)                                                                               \
    do {                                                                                           \
        const steadfit_status sf_try_status = (call);                                              \
        if (sf_try_status != STEADFIT_OK) {                                                        \
            return sf_try_status;                                                                  \
        }                                                                                          \
    } while (0)

#endif
