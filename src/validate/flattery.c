/* Choices that were made from the targets, such as many penalties, stay as they are when a unit is
 * held out, and so keep some of it. Their degrees of freedom are spread over the rows as leverage.
 */
#include <math.h>

#include "base/error.h"
#include "validate/validator.h"

steadfit_status sf_allow_for_flattery(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    const int32_t outputs = problem->loss.outputs;
    sf_held_out *result = &validator->result;
    double *slopes = SF_NEW(&memory, double, (sf_problem_rows(problem) * outputs));
    double *curvatures = SF_NEW(&memory, double, (sf_problem_rows(problem) * outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t at = 0; at < sf_problem_rows(problem) * outputs; at++) {
        result->scores[at] += validator->request.shifts[at];
    }
    sf_problem_all_losses(problem, result->scores, NULL, slopes, curvatures);
    double curvature = 0;
    double scored = 0;
    for (int64_t at = 0; at < sf_problem_rows(problem) * outputs; at++) {
        if (isfinite(result->scores[at])) {
            const double share = sf_problem_share(problem, at / outputs);
            curvature += share * sf_hessian_diagonal(problem->loss.kind->structure, curvatures[at]);
            scored += share / outputs;
        }
    }
    const double form = curvature > 0 ? validator->request.flattery * scored / curvature : 0;
    for (int64_t unit = 0; unit < units->count; unit++) {
        for (int32_t k = 0; k < outputs; k++) {
            double pull = 0;
            for (int64_t at = units->starts[unit]; at < units->starts[unit + 1]; at++) {
                const int64_t row = units->rows[at];
                const bool counts = isfinite(result->scores[row * outputs]);
                pull += counts ? units->leaving[row] * slopes[row * outputs + k] : 0;
            }
            for (int64_t at = units->starts[unit]; at < units->starts[unit + 1]; at++) {
                result->scores[units->rows[at] * outputs + k] += form * pull;
            }
        }
    }
    if (result->method != SF_HELD_OUT_K_FOLD) {
        result->method = SF_HELD_OUT_APPROXIMATE;
        result->how = "with an allowance for choosing the terms and their penalties";
        result->loss_low = result->loss_high = NAN;
    }
    return STEADFIT_OK;
}
