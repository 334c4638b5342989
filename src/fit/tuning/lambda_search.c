#include "fit/tuning/lambda_search.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "fit/tuning/lambda_spectrum.h"
#include "linalg/gram.h"

enum { DECADE = 8, HALF_DECADE = 4, QUARTER_DECADE = 2 };
enum { WIDEST_RANGE = 40 * DECADE, FARTHEST = 250 * DECADE };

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

static steadfit_status find_squares(const sf_problem *problem, double *squares) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = problem->design;
    double *shares = SF_NEW(&memory, double, design->x->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t i = 0; i < design->x->rows; i++) {
        shares[i] = sf_problem_share(problem, i);
    }
    return sf_gram_diagonal(design, shares, squares);
}

/* For each column, the lambda whose penalty has the same curvature as the loss. It is 0 for a
 * column that is constant or has no penalty, on which lambda does not act. */
static void find_balances(const sf_problem *problem, const double *squares, double *balances) {
    const double curvature = sf_problem_curvature(problem);
    sf_problem at_one = *problem;
    at_one.penalty.lambda = 1;
    for (int64_t j = 0; j < problem->design->x->columns; j++) {
        const double penalised = sf_penalty_diagonal(&at_one, j);
        balances[j] = penalised > 0 ? curvature * squares[j] / penalised : 0;
    }
}

/* The trace without the columns that outweigh half a row's share of it, each of which gives an
 * eigenvalue of its own. With more columns than rows, the rest set the smallest. */
static double trace_of_bulk(int64_t columns, const double *balances, double trace, double rows) {
    double outliers = 0;
    for (double before = -1; outliers > before;) {
        const double share = trace / rows / 2;
        double rest = 0;
        before = outliers;
        outliers = 0;
        for (int64_t j = 0; j < columns; j++) {
            outliers += balances[j] > share;
            rest += balances[j] > share ? 0 : balances[j];
        }
        if (outliers >= rows || rest > trace / 2) {
            break;
        }
        trace = rest;
    }
    return trace;
}

static sf_lambda_search range_of(int64_t columns, const double *balances, double rows,
                                 bool coarse) {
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
    const double bulk =
        coarse && varying > rows ? trace_of_bulk(columns, balances, trace, rows) : 0;
    sf_lambda_search range = {.top = decade_of(100 * trace),
                              .start = decade_of(sf_min(30 / rows, 1) * trace),
                              .slack = decade_of(exp(logs / varying)),
                              .free = decade_of(least / 100),
                              .bottom = decade_of(sf_max(least / 100, bulk / 1e5) / rows)};
    range.bottom = (int)sf_max(range.bottom, range.top - WIDEST_RANGE);
    range.start = (int)sf_max(range.start, range.bottom);
    return range;
}

/* Near to meeting the rows exactly, the loss may peak and then fall again, which nothing foresees.
 * A fine search goes on there until every direction has come in. */
static bool crosses_peak(const sf_lambda_search *search) {
    return !search->coarse && 2 * (double)search->fit->problem.design->x->columns > search->rows;
}

/* On classes that are separated, held out too, the loss falls for ever. But n rows are no evidence
 * for a chance of error far below 1 / n, so a weaker penalty would only add false confidence. Where
 * one class has most of the weight, a constant is nearly that sure, so the limit is lower. */
static double least_credible_risk(const sf_fit *fit, double rows, double *class_shares) {
    const sf_problem *problem = &fit->problem;
    const int32_t classes = fit->spec->task.classes.count;
    if (classes == 0 || !problem->loss.kind->never_zero) {
        return 0;
    }
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        class_shares[sf_row_class(fit, i)] += sf_problem_share(problem, i);
    }
    sf_rows_sum_array(problem->design->x, classes, class_shares);
    return 0.1 / rows * sf_min(1, 2 * (1 - problem->loss.kernels->largest(classes, class_shares)));
}

steadfit_status sf_lambda_search_plan(const sf_fit *fit, sf_lambda_search *search) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = fit->problem.design;
    double *squares = SF_NEW(fit->memory, double, sf_design_width(design));
    double *balances = SF_NEW(&memory, double, design->x->columns);
    double *class_shares = SF_NEW(&memory, double, fit->spec->task.classes.count);
    if (squares == NULL || memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    const sf_memo memo = {sf_fit_shared_ridge(fit), &fit->problem, SF_COLUMN_SQUARES, 0, squares,
                          sf_design_width(design)};
    if (!sf_memo_read(&memo)) {
        SF_TRY(find_squares(&fit->problem, squares));
        sf_memo_write(&memo);
    }
    find_balances(&fit->problem, squares, balances);
    const double rows = independent_rows(fit);
    *search = range_of(design->x->columns, balances, rows, is_coarse(fit));
    search->fit = fit;
    search->squares = squares;
    search->rows = rows;
    search->least_risk = least_credible_risk(fit, rows, class_shares);
    search->coarse = is_coarse(fit);
    search->pilot = lambda_at(search->slack) * (double)(1 + design->x->columns) / rows;
    search->fallback = lambda_at(search->start);
    if (crosses_peak(search)) {
        search->slack = (int)sf_min(search->slack, search->free + DECADE);
    }
    return STEADFIT_OK;
}

/* ---- The walk --------------------------------------------------------------------------- */

static const sf_candidate *weakest_of(const sf_curve *curve) {
    return &curve->points[curve->count - 1];
}

static bool is_surer_than_rows_allow(const sf_lambda_search *search, const sf_curve *curve) {
    return weakest_of(curve)->risk < search->least_risk;
}

/* Whether weaker penalties than the last are unlikely to do better. On unscaled data the loss can
 * fall again as each smaller column comes in, so a slight rise ends the walk only below those. */
static bool has_bottomed_out(const sf_lambda_search *search, const sf_curve *curve) {
    const int best = sf_curve_best(curve);
    const sf_candidate *last = weakest_of(curve);
    if (best < 0 || curve->count < 2) {
        return false;
    }
    if (is_surer_than_rows_allow(search, curve)) {
        return true;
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

static int step_of(const sf_lambda_search *search) {
    return search->coarse ? DECADE : HALF_DECADE;
}

/* The refinements, and a lambda that was given, must still find room on the curve. */
static bool has_room(const sf_curve *curve) {
    enum { RESERVED = 36 };
    return curve->count < SF_SEARCH_POINTS - RESERVED;
}

/* The quarter decade nearest to the bottom of the parabola through a point and its two neighbours;
 * NaN if it has no bottom. */
static double vertex(const sf_candidate *middle) {
    const double above = place_of(middle - 1) - place_of(middle);
    const double below = place_of(middle + 1) - place_of(middle);
    const double slope_above = (middle[-1].risk - middle->risk) / above;
    const double slope_below = (middle[1].risk - middle->risk) / below;
    const double bend = (slope_above - slope_below) / (above - below);
    const double place = place_of(middle) + (above - slope_above / bend) / 2;
    return bend > 0 ? QUARTER_DECADE * nearbyint(place / QUARTER_DECADE) : NAN;
}

/* Weak penalties are the slowest to fit. So once the bottom seems to be passed, a coarse walk looks
 * there before it goes on, and when the bottom seems near, it shortens its step. */
static steadfit_status walk_down(const sf_lambda_search *search, int place, sf_tuner *tuner) {
    const sf_curve *curve = tuner->curve;
    while (place >= search->bottom && has_room(curve)) {
        SF_TRY(visit(tuner, place));
        const bool foresees = search->coarse && curve->count >= 3 && place <= search->slack;
        const double bottom = foresees ? vertex(&curve->points[curve->count - 2]) : NAN;
        if (bottom > place + QUARTER_DECADE &&
            bottom < place_of(&curve->points[curve->count - 2])) {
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

/* ---- Below the end of the walk ----------------------------------------------------------- */

/* The share of the loss that is worth walking on for. */
static const double MATERIAL = 0.003;

/* A direction of pure noise gains 1 / rows of the loss, and costs twice that. A fine search charges
 * less, since on few rows chance may well make a weaker penalty the best, and trying it is cheap.
 */
static const double COARSE_PRICE = 2;
static const double FINE_PRICE = 0.5;

/* Whether even the model that is shrunk to nothing is not clearly worse than the best. */
static bool lacks_skill(const sf_lambda_search *search, const sf_curve *curve) {
    const sf_candidate *best = &curve->points[sf_curve_best(curve)];
    return place_of(curve->points) >= search->top &&
           curve->points->risk <= best->risk + 2 * best->standard_error;
}

/* The rows to find the whole spectrum from, or 0 if it would add much to the search. It is worth
 * more where the search has found nothing. Like the spacing, this goes by the shape alone. */
static double rows_for_spectrum(const sf_lambda_search *search, bool is_desperate) {
    enum { ROWS_PER_COLUMN = 3, FEWEST_ROWS = 500, SMALL_WIDTH = 150, MOST_WIDTH = 2048 };
    const sf_design *design = search->fit->problem.design;
    const double rows = (double)sf_global_rows(design->x);
    const double width = (double)sf_design_width(design);
    const double length = sf_min(width, 4 * (double)sf_global_entries(design->x) / rows) + 36;
    const double sample = FEWEST_ROWS + ROWS_PER_COLUMN * width;
    const double work = sample * length * length + width * width * width;
    const bool is_cheap = work <= rows * length * length / 2;
    const bool fits = width < rows && width <= MOST_WIDTH &&
                      sf_has_room_for_squares(design->run, design->x, width);
    return width <= SMALL_WIDTH || (fits && (is_cheap || is_desperate)) ? sample : 0;
}

static steadfit_status find_lead(sf_lambda_search *search, const sf_curve *curve) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = search->fit;
    sf_spectrum spectrum;
    SF_TRY(sf_spectrum_find(&fit->problem, sf_fit_shared_ridge(fit), fit->solution.coefficients,
                            search->squares, rows_for_spectrum(search, lacks_skill(search, curve)),
                            &memory, &spectrum));
    const sf_candidate *last = weakest_of(curve);
    double least = INFINITY;
    for (int64_t k = 0; k < spectrum.count; k++) {
        least = sf_min(least, spectrum.eigenvalues[k]);
    }
    const double limit = spectrum.is_whole ? search->top - WIDEST_RANGE : search->bottom;
    const int lowest = (int)sf_max(decade_of(least / 1e3), limit);
    search->lead = (sf_lambda_lead){.is_known = true,
                                    .promising = place_of(last),
                                    .unpenalised = (int)sf_max(decade_of(least / 100), limit)};
    const double price = (search->coarse ? COARSE_PRICE : FINE_PRICE) / search->rows;
    double best = curve->points[sf_curve_best(curve)].risk;
    const double from = isfinite(last->risk) ? last->risk : best;
    for (int place = place_of(last) - DECADE; place >= lowest; place -= DECADE) {
        const double risk =
            from * sf_spectrum_foresee(&spectrum, last->lambda, lambda_at(place), price);
        if (risk < (1 - MATERIAL) * best) {
            best = risk;
            search->lead.promising = place;
        }
    }
    if (crosses_peak(search)) {
        search->lead.promising =
            (int)sf_min(search->lead.promising, search->lead.unpenalised + DECADE);
    }
    return STEADFIT_OK;
}

void sf_lambda_lead_serialise(sf_state *state, sf_lambda_lead *lead) {
    lead->is_known = sf_serialise_flag(state, lead->is_known);
    SF_SERIALISE(state, lead->promising);
    SF_SERIALISE(state, lead->unpenalised);
}

/* Goes on across a plateau, if the spectrum promises a lower loss beyond it. And no search ends
 * without skill before it has tried a fit that is all but unpenalised. */
static steadfit_status look_below(sf_lambda_search *search, sf_tuner *tuner) {
    const sf_curve *curve = tuner->curve;
    if (sf_curve_best(curve) < 0 || is_surer_than_rows_allow(search, curve)) {
        return STEADFIT_OK;
    }
    if (!search->lead.is_known) {
        SF_TRY(find_lead(search, curve));
    }
    const sf_lambda_lead lead = search->lead;
    const int last = place_of(weakest_of(curve));
    if (lead.promising < last) {
        search->slack = lead.promising;
        search->free = (int)sf_min(search->free, lead.promising);
        search->bottom = (int)sf_min(search->bottom, lead.promising - 2.0 * DECADE);
        SF_TRY(walk_down(search, last - step_of(search), tuner));
    }
    const bool is_untried = lead.unpenalised < place_of(weakest_of(curve));
    return is_untried && lacks_skill(search, curve) ? visit(tuner, lead.unpenalised) : STEADFIT_OK;
}

/* The range may end while the loss still falls: on close columns, or with so little noise that the
 * slightest bias shows. Classes that are all but separated would gain for ever. */
static steadfit_status follow_fall(const sf_lambda_search *search, sf_tuner *tuner) {
    enum { MOST_STEPS = 8 };
    const sf_curve *curve = tuner->curve;
    const double fall = search->coarse ? 10 * MATERIAL : MATERIAL;
    const double separated = search->fit->spec->task.classes.count > 0 ? 0.02 : 0;
    for (int k = 0; k < MOST_STEPS && curve->count > 1; k++) {
        const sf_candidate *last = weakest_of(curve);
        if (sf_curve_best(curve) < curve->count - 1 || last->train_loss < separated ||
            !(last->risk < (1 - fall) * last[-1].risk)) {
            break;
        }
        SF_TRY(visit(tuner, place_of(last) - step_of(search)));
    }
    return STEADFIT_OK;
}

/* ---- The choice --------------------------------------------------------------------------- */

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

/* A parabola does not do for a narrow valley, as few rows can give. While the neighbours of the
 * best are well above it, the wider gap is halved. */
static steadfit_status narrow_valley(const sf_lambda_search *search, sf_tuner *tuner) {
    enum { MOST_ROUNDS = 6 };
    const sf_curve *curve = tuner->curve;
    const double rise = search->coarse ? 0.15 : 0.015;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        const int best = sf_curve_best(curve);
        if (best <= 0 || best == curve->count - 1) {
            break;
        }
        const sf_candidate *middle = &curve->points[best];
        const int above = place_of(middle - 1) - place_of(middle);
        const int below = place_of(middle + 1) - place_of(middle);
        const bool goes_up = above != -below ? above > -below : middle[-1].risk < middle[1].risk;
        const int step = (goes_up ? above : below) / 2;
        if (step == 0 || !((middle[-1].risk + middle[1].risk) / 2 > (1 + rise) * middle->risk)) {
            break;
        }
        SF_TRY(visit(tuner, place_of(middle) + step));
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
        if (gap < HALF_DECADE) {
            break;
        }
        SF_TRY(visit(tuner, place + gap / HALF_DECADE * QUARTER_DECADE));
    }
    return STEADFIT_OK;
}

steadfit_status sf_lambda_search_run(sf_lambda_search *search, sf_tuner *tuner) {
    SF_TRY(walk_down(search, search->coarse ? search->start : search->top, tuner));
    SF_TRY(walk_up(search, tuner));
    SF_TRY(look_below(search, tuner));
    SF_TRY(follow_fall(search, tuner));
    SF_TRY(refine_best(search, tuner));
    SF_TRY(narrow_valley(search, tuner));
    return tuner->curve->one_se ? refine_one_se(tuner) : STEADFIT_OK;
}
