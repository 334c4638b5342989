/* What a run took from the data, or on trust, though the theorems need it fixed beforehand.
 * Each makes a guarantee conditional. */
#ifndef SF_BOUNDS_PEEKS_H
#define SF_BOUNDS_PEEKS_H

#include <stdbool.h>

typedef struct sf_peeks {
    bool row_norm;     /* R is the longest row's norm */
    bool target_bound; /* Y is the largest target's size */
    bool classes;      /* softmax has the classes that occur */
    bool scaling;
    bool encoding; /* a table's imputed values, levels or dropped columns */
    bool loss_parameter;
    bool lambda; /* either penalty was tuned */
    bool step;
    bool centers;
    bool start;
    bool stop;
    bool selection; /* among runs, by their bounds; only bounds that share out delta survive it */
    bool groups;    /* the user says that rows belong together */
    bool declared;  /* the constants of a caller's objective */
} sf_peeks;

#endif
