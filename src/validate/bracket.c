#include "validate/bracket.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"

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
    brackets->proven = problem->loss.kind->self_concordant && sf_steps_singly(validator) &&
                       validator->trusts_factor;
    if (brackets->proven) {
        SF_TRY(leftover_squares(validator, &brackets->leftover));
    }
    for (int64_t i = 0; i < sf_problem_rows(problem) && brackets->proven; i++) {
        brackets->largest_form = sf_max(brackets->largest_form, validator->forms[i]);
    }
    brackets->largest_form = sf_most(sf_problem_cluster(problem), brackets->largest_form);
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

static int32_t predicted(const sf_validator *validator, const double *scores) {
    const int32_t outputs = validator->problem.loss.outputs;
    int32_t best = outputs == 1 && scores[0] > validator->request.cut;
    for (int32_t k = 1; k < outputs; k++) {
        best = scores[k] > scores[best] ? k : best;
    }
    return best;
}

bool sf_class_is_open(const sf_validator *validator, const sf_brackets *brackets, int64_t row) {
    const int64_t at = row * validator->problem.loss.outputs;
    return validator->problem.loss.kind->task != SF_REGRESSION &&
           predicted(validator, brackets->nearest + at) !=
               predicted(validator, brackets->farthest + at);
}
