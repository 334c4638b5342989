#include "fit/search.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/gram.h"

enum { DECADE = 4, HALF_DECADE = 2, WIDEST_RANGE = 40 * DECADE, FARTHEST = 250 * DECADE };

double sf_lambda_at(int place) {
    return pow(10, (double)place / DECADE);
}

/* A whole number of decades, so that all walks share their points. */
static int place_of(double lambda) {
    return DECADE * (int)round(sf_clamp(log10(lambda), -(double)FARTHEST / DECADE,
                                        (double)FARTHEST / DECADE));
}

steadfit_status sf_search_range_of(const sf_problem *problem, double rows, sf_search_range *range) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = problem->design;
    double *factors = SF_NEW(&memory, double, design->x->rows);
    double *diagonal = SF_NEW(&memory, double, sf_design_width(design));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    const double curvature = sf_problem_curvature(problem);
    for (int64_t i = 0; i < design->x->rows; i++) {
        factors[i] = sf_problem_share(problem, i) * curvature;
    }
    SF_TRY(sf_gram_diagonal(design, factors, diagonal));
    double trace = 0;
    double least = INFINITY;
    double logs = 0;
    double varying = 0;
    for (int64_t j = 0; j < design->x->columns; j++) {
        if (diagonal[j] > 0) {
            trace += diagonal[j];
            least = sf_min(least, diagonal[j]);
            logs += log(diagonal[j]);
            varying++;
        }
    }
    if (varying == 0) {
        *range = (sf_search_range){0};
        return STEADFIT_OK;
    }
    /* With more columns than rows, the rows' own lengths set the smallest curvatures. */
    const double weakest = sf_max(least / rows / 100, varying > rows ? trace / rows / 1e5 : 0);
    *range = (sf_search_range){.top = place_of(100 * trace),
                               .start = place_of(sf_min(30 / rows, 1) * trace),
                               .slack = place_of(exp(logs / varying)),
                               .free = place_of(least / 100),
                               .bottom = place_of(weakest)};
    range->bottom =
        range->bottom < range->top - WIDEST_RANGE ? range->top - WIDEST_RANGE : range->bottom;
    range->start = range->start < range->bottom ? range->bottom : range->start;
    return STEADFIT_OK;
}

int sf_search_best(const sf_search *search) {
    int best = -1;
    for (int k = 0; k < search->count; k++) {
        const double loss = search->points[k].loss;
        best = isfinite(loss) && (best < 0 || loss < search->points[best].loss) ? k : best;
    }
    return best;
}

int sf_search_within_one_se(const sf_search *search) {
    const int best = sf_search_best(search);
    for (int k = 0; k < best; k++) {
        if (search->points[k].loss <=
            search->points[best].loss + search->points[best].standard_error) {
            return k;
        }
    }
    return best;
}

static steadfit_status visit(sf_search *search, int place) {
    sf_search_point point = {.place = place};
    SF_TRY(search->measure(search->context, &point));
    int at = search->count++;
    for (; at > 0 && search->points[at - 1].place < place; at--) {
        search->points[at] = search->points[at - 1];
    }
    search->points[at] = point;
    return STEADFIT_OK;
}

/* Where the parabola through a point and its two neighbours is lowest; NaN if it has no bottom. */
static double vertex(const sf_search_point *middle) {
    const double above = middle[-1].place - middle->place;
    const double below = middle[1].place - middle->place;
    const double slope_above = (middle[-1].loss - middle->loss) / above;
    const double slope_below = (middle[1].loss - middle->loss) / below;
    const double bend = (slope_above - slope_below) / (above - below);
    return bend > 0 ? middle->place + (above - slope_above / bend) / 2 : NAN;
}

/* Whether weaker penalties than the last are unlikely to do better. On unscaled data the loss can
 * fall again as each smaller column comes in, so a slight rise ends the walk only below those. */
static bool has_bottomed_out(const sf_search *search) {
    const int best = sf_search_best(search);
    const sf_search_point *last = &search->points[search->count - 1];
    if (best < 0 || search->count < 2) {
        return false;
    }
    const double noise = search->points[best].standard_error;
    const double rise = last->loss - search->points[best].loss;
    if (last->place <= search->range.free && fabs(last->loss - last[-1].loss) <= noise / 1e4) {
        return true;
    }
    const int beyond = search->count - 1 - best;
    if (last->place > search->range.slack) {
        return false;
    }
    return search->frugal ? beyond >= 1 : beyond >= 3 && !(rise <= 2 * noise);
}

/* Weak penalties are the slowest to fit. So once the bottom seems to be passed, a frugal walk looks
 * there before it goes on, and when the bottom seems near, it shortens its step. */
static steadfit_status walk_down(sf_search *search) {
    const sf_search_range *range = &search->range;
    for (int place = search->frugal ? range->start : range->top; place >= range->bottom;) {
        SF_TRY(visit(search, place));
        const bool foresees = search->frugal && search->count >= 3 && place <= range->slack;
        const double bottom =
            foresees ? nearbyint(vertex(&search->points[search->count - 2])) : NAN;
        if (bottom > place + 1 && bottom < search->points[search->count - 2].place) {
            SF_TRY(visit(search, (int)bottom));
        }
        if (has_bottomed_out(search)) {
            break;
        }
        place -= !search->frugal || bottom > place - HALF_DECADE ? HALF_DECADE : DECADE;
    }
    return STEADFIT_OK;
}

/* Until the strongest point is clearly worse than the best. */
static steadfit_status walk_up(sf_search *search) {
    while (search->points[0].place < search->range.top && sf_search_within_one_se(search) <= 0) {
        SF_TRY(visit(search, search->points[0].place + DECADE));
    }
    return STEADFIT_OK;
}

static steadfit_status refine(sf_search *search) {
    for (int round = 0; round < (search->frugal ? 1 : 2); round++) {
        const int best = sf_search_best(search);
        if (best <= 0 || best == search->count - 1) {
            break;
        }
        const sf_search_point *middle = &search->points[best];
        const double place = nearbyint(vertex(middle));
        const bool close_enough = search->frugal && middle[-1].place - middle[1].place <= DECADE;
        if (!close_enough && place > middle[1].place && place < middle[-1].place &&
            place != middle->place) {
            SF_TRY(visit(search, (int)place));
        }
    }
    for (int within = sf_search_within_one_se(search); search->by_one_se && within > 0;
         within = sf_search_within_one_se(search)) {
        const int gap = search->points[within - 1].place - search->points[within].place;
        if (gap < 2) {
            break;
        }
        SF_TRY(visit(search, search->points[within].place + gap / 2));
    }
    return STEADFIT_OK;
}

steadfit_status sf_search_run(sf_search *search) {
    search->count = 0;
    SF_TRY(walk_down(search));
    SF_TRY(walk_up(search));
    return refine(search);
}
