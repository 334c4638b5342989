/* Cross-leverages z_j' H^-1 z: how far one row's Newton step moves the other rows' scores. */
#ifndef SF_VALIDATE_CROSS_LEVERAGES_H
#define SF_VALIDATE_CROSS_LEVERAGES_H

#include "base/scalar.h"
#include "validate/validator.h"

/* For the direction d = H^-1 z of one row. With a_j = z_j' d, c_j a row's part of the curvature and
 * q_j its form, these are taken over the watched rows other than that one. The first is a lower
 * bound, and the next four are upper bounds. */
typedef struct sf_cross_leverages {
    double squares; /* sum of c a^2 */
    double rooted;  /* sum of c a^2 sqrt(q) */
    double cubes;   /* sum of c |a|^3 */
    double fourths; /* sum of c a^4 */
    double largest; /* max |a| */
    double penalty; /* the penalty's part of d' H d */
} sf_cross_leverages;

/* For a row whose |a| is within `slack` of `size`. */
static inline void sf_cross_leverages_add(double curvature, double form_root, double size,
                                          double slack, sf_cross_leverages *sums) {
    const double least = sf_max(size - slack, 0);
    const double most = size + slack;
    const double square = curvature * most * most;
    sums->squares += curvature * least * least;
    sums->rooted += square * form_root;
    sums->cubes += square * most;
    sums->fourths += square * most * most;
    sums->largest = sf_max(sums->largest, most);
}

/* Most of the curvature lies with a minority of the rows. Those are watched, and so are the rows
 * that a step could move furthest. */
typedef struct sf_watched {
    int64_t *rows; /* this process's */
    int64_t count;
    double unwatched_form; /* the largest among all others */
} sf_watched;

/* Check `memory` afterwards. */
sf_watched sf_watch_rows(const sf_validator *validator, sf_arena *memory);

/* One product with the watched rows serves all of the listed units, each of one row. */
steadfit_status sf_find_cross_leverages(const sf_validator *validator, const sf_watched *watched,
                                        int count, const int64_t *units,
                                        sf_cross_leverages *totals);

#endif
