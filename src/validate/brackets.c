#include "validate/brackets.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include <stdlib.h>

static steadfit_status leftover_squares(const sf_validator *validator, double *squares) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const int64_t size = sf_problem_size(problem);
    double *step = SF_NEW(&memory, double, size);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    memcpy(step, validator->point.gradient, (size_t)size * sizeof *step);
    sf_hessian_solve(&validator->hessian, step);
    *squares = sf_max(problem->loss.kernels->dot(size, step, validator->point.gradient), 0);
    return STEADFIT_OK;
}

/* If a = (|g| + v) sqrt(max q / (1 - h)) < 1, no score moves by more than u = -log(1 - a), so the
 * curvature stays within e^+-u of itself, and the true move lies between s u / (e^u - 1) and
 * s u / (1 - e^-u). Here |g| is the length of the gradient that leaves, and v of what the solver
 * left, which widens both ends. */
static void prove_row(const sf_validator *validator, int64_t row, sf_brackets *brackets) {
    const double score = validator->point.scores[row];
    const double move = validator->result.scores[row] - score;
    const double rest = 1 - validator->result.leverages[row];
    const double root = sqrt(validator->forms[row] / rest);
    const double pull = fabs(validator->units.leaving[row] * validator->slopes[row]) * root;
    const double residue = sqrt(brackets->leftover / rest);
    const double a = (pull + residue) * sqrt(brackets->largest_form / rest);
    const double outwards = validator->slopes[row] < 0 ? -1 : 1;
    if (root == 0) {
        brackets->nearest[row] = brackets->farthest[row] = score;
    } else if (a < 1) {
        const double longest = a > 0 ? -log1p(-a) / a : 1;
        const double widening = outwards * residue * root * longest;
        brackets->nearest[row] = score + move * longest * (1 - a) - widening;
        brackets->farthest[row] = score + move * longest + widening;
    } else { /* leaving never helps a row, which leaves one end */
        brackets->nearest[row] = score - outwards * 2 * residue * root;
        brackets->farthest[row] = outwards * INFINITY;
    }
}

static void guess_row(const sf_validator *validator, int64_t row, sf_brackets *brackets) {
    const int32_t outputs = validator->problem.loss.outputs;
    const double stretch =
        validator->problem.loss.kind->quadratic ? 1 : 1.1 + 2 * validator->result.leverages[row];
    for (int64_t at = row * outputs; at < (row + 1) * outputs; at++) {
        const double move = validator->result.scores[at] - validator->point.scores[at];
        brackets->nearest[at] = validator->point.scores[at] + move / stretch;
        brackets->farthest[at] = validator->point.scores[at] + move * stretch;
    }
}

steadfit_status sf_bracket(const sf_validator *validator, sf_brackets *brackets) {
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    brackets->proven = problem->loss.kind->self_concordant && sf_has_scalar_units(validator) &&
                       validator->well_conditioned;
    if (brackets->proven) {
        SF_TRY(leftover_squares(validator, &brackets->leftover));
    }
    for (int64_t i = 0; i < sf_problem_rows(problem) && brackets->proven; i++) {
        brackets->largest_form = sf_max(brackets->largest_form, validator->forms[i]);
    }
    brackets->largest_form = sf_rows_max(problem->design->x, brackets->largest_form);
    for (int64_t k = 0; k < units->starts[units->count]; k++) {
        const int64_t row = units->rows[k];
        if (brackets->proven && !isnan(validator->result.scores[row])) {
            prove_row(validator, row, brackets);
        } else {
            guess_row(validator, row, brackets);
        }
    }
    return STEADFIT_OK;
}

static int32_t predicted(const sf_validator *validator, int64_t row, const double *scores) {
    const int32_t outputs = validator->problem.loss.outputs;
    int32_t best = outputs == 1 && scores[0] > sf_row_cut(validator, row);
    for (int32_t k = 1; k < outputs; k++) {
        best = scores[k] > scores[best] ? k : best;
    }
    return best;
}

/* Whether the row's predicted class differs between the two ends. */
static bool class_is_open(const sf_validator *validator, const sf_brackets *brackets, int64_t row) {
    const int64_t at = row * validator->problem.loss.outputs;
    return validator->problem.loss.kind->task != SF_REGRESSION &&
           predicted(validator, row, brackets->nearest + at) !=
               predicted(validator, row, brackets->farthest + at);
}

/* Of the mean loss: units that could not leave more uncertain all together need no sorting. */
static const double UNLISTED_SHARE = 0.003;

sf_error_bounds sf_error_bounds_create(sf_validator *validator, sf_arena *memory) {
    const int64_t rows = sf_problem_rows(&validator->problem);
    const int64_t scores = rows * validator->problem.loss.outputs;
    return (sf_error_bounds){.validator = validator,
                             .memory = memory,
                             .brackets = {.nearest = SF_NEW(memory, double, scores),
                                          .farthest = SF_NEW(memory, double, scores)},
                             .near_losses = SF_NEW(memory, double, rows),
                             .far_losses = SF_NEW(memory, double, rows),
                             .near_slopes = SF_NEW(memory, double, scores),
                             .far_slopes = SF_NEW(memory, double, scores),
                             .own = SF_NEW(memory, sf_error_bound, validator->units.count)};
}

static int widest_first(const void *left, const void *right) {
    const sf_error_bound *a = left;
    const sf_error_bound *b = right;
    if (a->open != b->open) {
        return b->open - a->open;
    }
    if (a->width != b->width) {
        return a->width < b->width ? 1 : -1;
    }
    return (a->unit > b->unit) - (a->unit < b->unit);
}

/* A regression's bracket may hold the perfect fit. */
static double least_loss_of(const sf_error_bounds *bounds, int64_t row) {
    const bool turns =
        bounds->brackets.proven && bounds->near_slopes[row] * bounds->far_slopes[row] < 0;
    return turns ? 0 : sf_min(bounds->near_losses[row], bounds->far_losses[row]);
}

void sf_update_error_bounds(sf_error_bounds *bounds) {
    sf_validator *validator = bounds->validator;
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    const sf_loss *loss = &problem->loss;
    sf_problem_all_losses(problem, bounds->brackets.nearest, bounds->near_losses,
                          bounds->near_slopes, NULL);
    sf_problem_all_losses(problem, bounds->brackets.farthest, bounds->far_losses,
                          bounds->far_slopes, NULL);
    double total = 0;
    double widths = 0;
    bounds->least_loss = 0;
    for (int64_t unit = 0; unit < units->count; unit++) {
        sf_error_bound *own = &bounds->own[unit];
        *own = (sf_error_bound){.unit = units->place.first + unit};
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            const int64_t row = units->rows[k];
            const double share = sf_problem_share(problem, row);
            const bool stepless = isnan(validator->result.scores[row * loss->outputs]);
            own->open |= stepless || class_is_open(validator, &bounds->brackets, row);
            const double least = stepless ? 0 : least_loss_of(bounds, row);
            const double most = sf_max(bounds->near_losses[row], bounds->far_losses[row]);
            own->width += stepless ? INFINITY : share * (most - least);
            bounds->least_loss += share * least;
            total += share;
        }
        widths += own->width;
    }
    SF_ROWS_SUM_EACH(problem->design->x, &total, &widths, &bounds->least_loss);
    validator->result.loss_low = bounds->least_loss / total;
    validator->result.loss_high = (bounds->least_loss + widths) / total;
}

sf_bound_ranking sf_rank_error_bounds(sf_error_bounds *bounds, bool all) {
    sf_update_error_bounds(bounds);
    const sf_units *all_units = &bounds->validator->units;
    const double slight = UNLISTED_SHARE * bounds->least_loss / (double)all_units->place.total;
    double unlisted = 0;
    int64_t kept = 0;
    for (int64_t unit = 0; unit < all_units->count; unit++) {
        const sf_error_bound own = bounds->own[kept] = bounds->own[unit];
        const bool listed = all || own.open || !(own.width <= slight);
        kept += listed;
        unlisted += listed ? 0 : own.width;
    }
    sf_place place;
    sf_error_bound *sorted = sf_rows_gather(bounds->validator->problem.design->x, bounds->own, kept,
                                            sizeof *sorted, bounds->memory, &place);
    int64_t *units = SF_NEW(bounds->memory, int64_t, place.total);
    if (bounds->memory->failed) {
        return (sf_bound_ranking){0};
    }
    qsort(sorted, (size_t)place.total, sizeof *sorted, widest_first);
    for (int64_t k = 0; k < place.total; k++) {
        units[k] = sorted[k].unit;
    }
    return (sf_bound_ranking){place.total, sorted, units,
                              sf_rows_sum(bounds->validator->problem.design->x, unlisted)};
}

int64_t sf_count_to_resolve(const sf_error_bounds *bounds, const sf_bound_ranking *list,
                            double share) {
    int64_t count = list->count;
    for (double left = share * bounds->least_loss - list->unlisted;
         count > 0 && !list->bounds[count - 1].open; count--) {
        left -= list->bounds[count - 1].width;
        if (left < 0) {
            break;
        }
    }
    return count;
}
