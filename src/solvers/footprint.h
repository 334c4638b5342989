/* Refusing a fit that memory cannot hold. The system grants more than it has, and would end the
 * process without a word once the arrays were written. */
#ifndef SF_SOLVERS_FOOTPRINT_H
#define SF_SOLVERS_FOOTPRINT_H

#include "linalg/design.h"

/* How many arrays of each kind are about to be written. Each count is a lower bound, so nothing
 * that would fit is refused; and the two need not be reached together. */
typedef struct sf_footprint {
    int scores;       /* a number for each row and output */
    int coefficients; /* one for each column and output */
} sf_footprint;

/* Fails, with the size and its cause, if they cannot fit beside what the process holds now. */
steadfit_status sf_require_footprint(const sf_design *design, int32_t outputs, sf_footprint least);

/* Under `ulimit -d` or `-v`, arrays count before they are written, so a fit that passed may still
 * fail to get them. This gives that bare failure its sizes, and leaves any other as it is. */
steadfit_status sf_explain_footprint(const sf_design *design, int32_t outputs,
                                     steadfit_status status);

#endif
