#include "base/error.h"

#include "base/format.h"

void sf_error_set(steadfit_error *error, steadfit_status status, const char *format, ...) {
    if (error == NULL) {
        return;
    }
    error->status = status;
    va_list arguments;
    va_start(arguments, format);
    sf_vformat(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}
