#include "check.h"

#include <math.h>

void check_close(double actual, double expected, double tolerance, const char *file, int line) {
    if (!(fabs(actual - expected) <= tolerance * fmax(1, fabs(expected)))) {
        print_error("%.17g is not within %g of %.17g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

void check_ok(steadfit_status status, const steadfit_error *error, const char *file, int line) {
    if (status != STEADFIT_OK) {
        print_error("status %d: %s\n", status, error->message);
        _fail(file, line);
    }
}
