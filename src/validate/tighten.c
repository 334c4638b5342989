/* A bracket that knows nothing of a row's direction must allow that its step moves every other
 * score as far as any could go. Real steps move them tens of times less, and their cross-leverages
 * show it.
 *
 * Lengths are in the Hessian K without the row. Its Newton step d has length v, and moves the other
 * scores by a_j. The true step d + e moves them by t_j, and solves the same equation with each
 * curvature c_j times its mean m_j along the way. As |loss'''| <= loss'', m_j lies between
 * (1 - e^-|t_j|) / |t_j| and (e^|t_j| - 1) / |t_j|. Let <> be the mean with weights c_j a_j^2 /
 * v^2, the penalty taking the rest with m = 1. By Cauchy and Schwarz, the true move of the row's
 * own score is between 1 / <m> and <1 / m> times Newton's.
 *
 * It remains to bound |t_j| <= |a_j| + k_j |e|, where k_j^2 = q_j / (1 - h). The gradient after the
 * step has a length of at most R = sqrt(sum of c_j (e^|a_j| - 1 - |a_j|)^2), plus what the solver
 * left. With b = e^(max |a|) R max k < 1, |e| <= -log(1 - b) / max k.
 *
 * The rows that are not watched hold what is left of v^2, and have |a_j| <= k_j v. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "validate/brackets.h"
#include "validate/cross_leverages.h"

enum { SMALLEST_BATCH = 32, BATCH = 256 };

/* Once the other units leave only this share of the loss uncertain, it is the tightened ones that
 * keep the bracket wide. */
static const double LEAST_SHARE = 0.004;

/* Finishing a unit costs about as much as tightening so many. */
static const double WORTH_FINISHING = 10;

/* Of v^2: what is left of it comes from a subtraction, and a well-conditioned factor's forms keep
 * five digits. */
static const double ROUNDING = 1e-5;

/* How far m, and 1 / m, can exceed 1, for each unit of the move. Both rise with the move. */
static double stiffening(double move) {
    return move < 1e-3 ? 0.5 + move : (expm1(move) / move - 1) / move;
}

static double softening(double move) {
    return move < 1e-3 ? 0.5 + move : (move / -expm1(-move) - 1) / move;
}

/* Newton's step for one row: d = pull H^-1 z. */
typedef struct newton_step {
    double pull;
    double form;
    double rest;    /* 1 - h */
    double residue; /* the length of the gradient that the solver left */
} newton_step;

/* The ends of the true move, as multiples of Newton's, and 1 / min m. */
typedef struct stretch {
    double least;
    double most;
    double softest;
} stretch;

typedef struct tightening {
    sf_error_bounds *bounds;
    sf_watched watched;
    int64_t count;
    int64_t done;
} tightening;

/* NaN where nothing can be proven. */
static stretch stretch_of(const tightening *work, newton_step step,
                          const sf_cross_leverages *sums) {
    const double reach = sqrt(work->bounds->brackets.largest_form / step.rest);
    const double unseen_reach = sqrt(work->watched.unwatched_form / step.rest);
    const double squares = step.form * step.rest; /* v^2 / pull^2 */
    const double length = step.pull * sqrt(squares);
    const double unseen_share = sf_max(1 - (sums->squares + sums->penalty) / squares, 0) + ROUNDING;
    const double seen = step.pull * sums->largest;
    const double unseen = unseen_reach * length;
    const double gradient =
        step.residue + hypot(step.pull * step.pull * sqrt(sums->fourths) * stiffening(seen),
                             sqrt(unseen_share) * length * unseen * stiffening(unseen));
    const double b = exp(sf_max(seen, unseen)) * gradient * reach;
    if (!(b < 1)) {
        return (stretch){NAN, NAN, NAN};
    }
    const double error = -log1p(-b) / reach;
    const double seen_most = seen + reach * error;
    const double unseen_most = unseen + unseen_reach * error;
    const double seen_mean =
        (step.pull * sums->cubes + error * sums->rooted / sqrt(step.rest)) / squares;
    const double unseen_mean = unseen_share * unseen_most;
    const double most = sf_max(seen_most, unseen_most);
    return (stretch){
        1 / (1 + seen_mean * stiffening(seen_most) + unseen_mean * stiffening(unseen_most)),
        1 + seen_mean * softening(seen_most) + unseen_mean * softening(unseen_most),
        1 + most * softening(most)};
}

static void tighten_row(const tightening *work, int64_t row, sf_cross_leverages sums) {
    const sf_validator *validator = work->bounds->validator;
    sf_brackets *brackets = &work->bounds->brackets;
    const double leaving = validator->units.leaving[row];
    const double rest = 1 - validator->result.leverages[row];
    const newton_step step = {fabs(leaving * validator->slopes[row]) / rest, validator->forms[row],
                              rest, sqrt(brackets->leftover / rest)};
    const double staying = sf_problem_share(&validator->problem, row) - leaving;
    if (staying > 0) { /* a counted row's other copies */
        sf_cross_leverages_add(staying * validator->point.curvatures[row], sqrt(step.form),
                               step.form, 0, &sums);
    }
    const stretch ends = stretch_of(work, step, &sums);
    const double move = step.pull * step.form;
    const double widening = step.residue * sqrt(step.form / rest) * ends.softest;
    const double outwards = validator->slopes[row] < 0 ? -1 : 1;
    const double nearest = validator->point.scores[row] + outwards * (move * ends.least - widening);
    const double farthest = validator->point.scores[row] + outwards * (move * ends.most + widening);
    if (outwards * nearest > outwards * brackets->nearest[row]) {
        brackets->nearest[row] = nearest;
    }
    if (outwards * farthest < outwards * brackets->farthest[row]) {
        brackets->farthest[row] = farthest;
    }
}

static steadfit_status tighten_batch(tightening *work, const int64_t *listed, int64_t batch) {
    const sf_validator *validator = work->bounds->validator;
    const int64_t *units = listed + work->done;
    const int size = (int)sf_min_count(batch, work->count - work->done);
    sf_cross_leverages sums[BATCH];
    SF_TRY(sf_find_cross_leverages(validator, &work->watched, size, units, sums));
    for (int s = 0; s < size; s++) {
        const int64_t row = sf_unit_first_row(&validator->units, units[s]);
        if (row >= 0 && !isnan(validator->result.scores[row])) {
            tighten_row(work, row, sums[s]);
        }
    }
    work->done += size;
    return STEADFIT_OK;
}

/* The open units aside, and the widest, which are better finished. */
static bool is_tight(const tightening *work) {
    sf_error_bounds *bounds = work->bounds;
    sf_update_error_bounds(bounds);
    const double allowed = SF_UNFINISHED_SHARE * bounds->least_loss;
    const double widest = WORTH_FINISHING * allowed / (double)work->done;
    double left = 0;
    for (int64_t unit = 0; unit < bounds->validator->units.count; unit++) {
        const sf_error_bound own = bounds->own[unit];
        left += own.open || own.width > widest ? 0 : own.width;
    }
    return sf_rows_sum(bounds->validator->problem.design->x, left) <= allowed;
}

steadfit_status sf_tighten_widest(sf_error_bounds *bounds) {
    const sf_run *run = bounds->validator->problem.design->run;
    const sf_bound_ranking list = sf_rank_error_bounds(bounds, false);
    const int64_t fewest = sf_count_to_resolve(bounds, &list, SF_UNFINISHED_SHARE);
    tightening work = {bounds, sf_watch_rows(bounds->validator, bounds->memory),
                       sf_count_to_resolve(bounds, &list, LEAST_SHARE), 0};
    if (bounds->memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    if (fewest == 0 ||
        (double)work.count >
            sf_policy_affords(&bounds->validator->shape, SF_CROSS_LEVERAGES, SF_FOR_TIGHTENING)) {
        return STEADFIT_OK;
    }
    const int64_t batch = (int64_t)sf_clamp((double)fewest, SMALLEST_BATCH, BATCH);
    while (work.done < work.count && (work.done < fewest || !is_tight(&work))) {
        SF_TRY(tighten_batch(&work, list.units, batch));
        SF_TRY(sf_run_poll(run, "tightening brackets", (double)work.done / (double)work.count));
    }
    return STEADFIT_OK;
}
