/* cmocka, and comparisons in double precision (its own are in float). */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "steadfit.h"

void check_close(double actual, double expected, double tolerance, const char *file, int line);
void check_ok(steadfit_status status, const steadfit_error *error, const char *file, int line);

/* |actual - expected| <= tolerance * max(1, |expected|) */
#define assert_close(actual, expected, tolerance)                                                  \
    check_close((actual), (expected), (tolerance), __FILE__, __LINE__)

#define assert_ok(call, error) check_ok((call), (error), __FILE__, __LINE__)

#endif
