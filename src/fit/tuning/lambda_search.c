#include "fit/tuning/lambda_search.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/gram.h"

enum { DECADE = 4, HALF_DECADE = 2, WIDEST_RANGE = 40 * DECADE, FARTHEST = 250 * DECADE };

static double lambda_at(int place) {
    return pow(10, (double)place / DECADE);
}

static int place_of(const sf_candidate *point) {
    return (int)round(DECADE * log10(point->lambda));
}

/* The place of the nearest power of ten, so that all walks share their points. */
static int decade_of(double lambda) {
    return DECADE * (int)round(sf_clamp(log10(lambda), -(double)FARTHEST / DECADE,
                                        (double)FARTHEST / DECADE));
}

/* ---- The range and the spacing ---------------------------------------------------------- */

/* The largest rows x outputs x (coefficients + 15) that gets a fine search, and how much smaller
 * it must be where each lambda takes five fits, or five slow ones at a kink. */
static const double FINE_SIZE = 1.5e5;
static const double SMALLER_WITH_L1 = 3;
static const double SMALLER_WITH_KINK = 18;

/* The spacing shows in the choice, so it goes by the problem's shape and by no model of a machine.
 * A gradient method takes millions of steps however few the rows are, and so does a whole path. */
static bool is_coarse(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    const double size = (double)sf_problem_global_rows(problem) * problem->loss.outputs *
                        (double)(sf_problem_size(problem) + 15) *
                        (problem->penalty.l1 > 0 ? SMALLER_WITH_L1 : 1) *
                        (problem->loss.kind->kinked ? SMALLER_WITH_KINK : 1);
    return size > FINE_SIZE || !sf_fit_is_exact(fit) || fit->spec->tunes == SF_TUNE_L1;
}

/* Copies count as rows; other weights only share out the mean. */
static double independent_rows(const sf_fit *fit) {
    const sf_matrix *x = &fit->data->x;
    const double *weights = fit->draw.weights;
    double rows = weights == NULL ? (double)x->rows : 0;
    for (int64_t i = 0; i < x->rows && weights != NULL; i++) {
        rows += fit->draw.are_counts ? weights[i] : weights[i] > 0;
    }
    return sf_rows_sum(x, rows);
}

/* For each column, the lambda whose penalty has the same curvature as the loss. It is 0 for a
 * column that is constant or has no penalty, on which lambda does not act. */
static steadfit_status find_balances(const sf_problem *problem, double *balances) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = problem->design;
    double *curvatures = SF_NEW(&memory, double, design->x->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    const double curvature = sf_problem_curvature(problem);
    for (int64_t i = 0; i < design->x->rows; i++) {
        curvatures[i] = sf_problem_share(problem, i) * curvature;
    }
    SF_TRY(sf_gram_diagonal(design, curvatures, balances));
    sf_problem at_one = *problem;
    at_one.penalty.lambda = 1;
    for (int64_t j = 0; j < design->x->columns; j++) {
        const double penalised = sf_penalty_diagonal(&at_one, j);
        balances[j] = penalised > 0 ? balances[j] / penalised : 0;
    }
    return STEADFIT_OK;
}

static sf_lambda_search range_of(int64_t columns, const double *balances, double rows) {
    double trace = 0;
    double least = INFINITY;
    double logs = 0;
    double varying = 0;
    for (int64_t j = 0; j < columns; j++) {
        if (balances[j] > 0) {
            trace += balances[j];
            least = sf_min(least, balances[j]);
            logs += log(balances[j]);
            varying++;
        }
    }
    if (varying == 0) {
        return (sf_lambda_search){0};
    }
    /* With more columns than rows, the rows' own lengths set the smallest curvatures. */
    const double weakest = sf_max(least / rows / 100, varying > rows ? trace / rows / 1e5 : 0);
    sf_lambda_search range = {.top = decade_of(100 * trace),
                              .start = decade_of(sf_min(30 / rows, 1) * trace),
                              .slack = decade_of(exp(logs / varying)),
                              .free = decade_of(least / 100),
                              .bottom = decade_of(weakest)};
    range.bottom = (int)sf_max(range.bottom, range.top - WIDEST_RANGE);
    range.start = (int)sf_max(range.start, range.bottom);
    return range;
}

steadfit_status sf_lambda_search_plan(const sf_fit *fit, sf_lambda_search *search) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = fit->problem.design;
    double *balances = SF_NEW(&memory, double, sf_design_width(design));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(find_balances(&fit->problem, balances));
    const double rows = independent_rows(fit);
    *search = range_of(design->x->columns, balances, rows);
    search->coarse = is_coarse(fit);
    search->pilot = lambda_at(search->slack) * (double)(1 + design->x->columns) / rows;
    search->fallback = lambda_at(search->start);
    return STEADFIT_OK;
}

/* ---- The walk --------------------------------------------------------------------------- */

/* Whether weaker penalties than the last are unlikely to do better. On unscaled data the loss can
 * fall again as each smaller column comes in, so a slight rise ends the walk only below those. */
static bool has_bottomed_out(const sf_lambda_search *search, const sf_curve *curve) {
    const int best = sf_curve_best(curve);
    const sf_candidate *last = &curve->points[curve->count - 1];
    if (best < 0 || curve->count < 2) {
        return false;
    }
    const double noise = curve->points[best].standard_error;
    const double rise = last->risk - curve->points[best].risk;
    if (place_of(last) <= search->free && fabs(last->risk - last[-1].risk) <= noise / 1e4) {
        return true;
    }
    const int beyond = curve->count - 1 - best;
    if (place_of(last) > search->slack) {
        return false;
    }
    return search->coarse ? beyond >= 1 : beyond >= 3 && !(rise <= 2 * noise);
}

static steadfit_status visit(sf_tuner *tuner, int place) {
    return sf_tuner_try(tuner, (sf_candidate){.lambda = lambda_at(place)});
}

/* The place nearest to the bottom of the parabola through a point and its two neighbours; NaN if
 * it has no bottom. */
static double vertex(const sf_candidate *middle) {
    const double above = place_of(middle - 1) - place_of(middle);
    const double below = place_of(middle + 1) - place_of(middle);
    const double slope_above = (middle[-1].risk - middle->risk) / above;
    const double slope_below = (middle[1].risk - middle->risk) / below;
    const double bend = (slope_above - slope_below) / (above - below);
    return bend > 0 ? nearbyint(place_of(middle) + (above - slope_above / bend) / 2) : NAN;
}

/* Weak penalties are the slowest to fit. So once the bottom seems to be passed, a coarse walk looks
 * there before it goes on, and when the bottom seems near, it shortens its step. */
static steadfit_status walk_down(const sf_lambda_search *search, sf_tuner *tuner) {
    const sf_curve *curve = tuner->curve;
    for (int place = search->coarse ? search->start : search->top; place >= search->bottom;) {
        SF_TRY(visit(tuner, place));
        const bool foresees = search->coarse && curve->count >= 3 && place <= search->slack;
        const double bottom = foresees ? vertex(&curve->points[curve->count - 2]) : NAN;
        if (bottom > place + 1 && bottom < place_of(&curve->points[curve->count - 2])) {
            SF_TRY(visit(tuner, (int)bottom));
        }
        if (has_bottomed_out(search, curve)) {
            break;
        }
        place -= !search->coarse || bottom > place - HALF_DECADE ? HALF_DECADE : DECADE;
    }
    return STEADFIT_OK;
}

/* Until the strongest point is clearly worse than the best. */
static steadfit_status walk_up(const sf_lambda_search *search, sf_tuner *tuner) {
    const sf_curve *curve = tuner->curve;
    while (place_of(curve->points) < search->top && sf_curve_within_one_se(curve) <= 0) {
        SF_TRY(visit(tuner, place_of(curve->points) + DECADE));
    }
    return STEADFIT_OK;
}

static steadfit_status refine_best(const sf_lambda_search *search, sf_tuner *tuner) {
    const sf_curve *curve = tuner->curve;
    for (int round = 0; round < (search->coarse ? 1 : 2); round++) {
        const int best = sf_curve_best(curve);
        if (best <= 0 || best == curve->count - 1) {
            break;
        }
        const sf_candidate *middle = &curve->points[best];
        const int above = place_of(middle - 1);
        const int below = place_of(middle + 1);
        const double place = vertex(middle);
        const bool close_enough = search->coarse && above - below <= DECADE;
        if (!close_enough && place > below && place < above && place != place_of(middle)) {
            SF_TRY(visit(tuner, (int)place));
        }
    }
    return STEADFIT_OK;
}

/* Bisects between the one-standard-error point and its stronger neighbour. */
static steadfit_status refine_one_se(sf_tuner *tuner) {
    const sf_curve *curve = tuner->curve;
    for (int within = sf_curve_within_one_se(curve); within > 0;
         within = sf_curve_within_one_se(curve)) {
        const int place = place_of(&curve->points[within]);
        const int gap = place_of(&curve->points[within - 1]) - place;
        if (gap < 2) {
            break;
        }
        SF_TRY(visit(tuner, place + gap / 2));
    }
    return STEADFIT_OK;
}

steadfit_status sf_lambda_search_run(const sf_lambda_search *search, sf_tuner *tuner) {
    SF_TRY(walk_down(search, tuner));
    SF_TRY(walk_up(search, tuner));
    SF_TRY(refine_best(search, tuner));
    return tuner->curve->one_se ? refine_one_se(tuner) : STEADFIT_OK;
}
