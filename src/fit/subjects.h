/* Rows of one patient, shop or site resemble one another, so a model may predict a known subject
 * well and a new one badly. This finds the column that names them, and measures both. */
#ifndef SF_FIT_SUBJECTS_H
#define SF_FIT_SUBJECTS_H

#include "fit/frequent_levels.h"
#include "fit/stricter.h"

typedef struct sf_subjects {
    const char *column; /* NULL if none matters */
    bool has_levels;    /* it is a category */
    bool carries_skill; /* new subjects lose most of it, or are far worse off */

    const sf_stricter_figures *new_groups; /* NULL unless they were measured */
    /* Where the model lacks the column's levels: known subjects, by a model that has them. */
    const sf_stricter_figures *with_levels;

    /* Rows that were made from the same originals are a subject that no column names. */
    int32_t interpolated_class; /* or -1 */
    bool has_near_copies;       /* which matter, and which `new_groups` holds out together */
} sf_subjects;

/* For a solved fit, whose memory the result uses. A fit that holds no rows out gets no figures, and
 * neither does one that several processes share. */
steadfit_status sf_assess_subjects(const sf_fit *fit, const steadfit_options *options,
                                   sf_command command, const sf_frequent_levels *levels,
                                   sf_subjects *subjects);

#endif
