/* A second held-out figure, for rows that are newer than the headline's: those of a subject that
 * was never seen, or those that come later. */
#ifndef SF_FIT_STRICTER_H
#define SF_FIT_STRICTER_H

#include "fit/validation.h"

typedef struct sf_stricter_figures {
    const char *column; /* what the rows were held out by; NULL for the file's order */
    sf_held_out_figures figures;
} sf_stricter_figures;

#endif
