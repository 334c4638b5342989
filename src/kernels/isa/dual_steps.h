/* The loop body for a stretch of dual coordinate ascent. */
#ifndef SF_KERNELS_ISA_DUAL_STEPS_H
#define SF_KERNELS_ISA_DUAL_STEPS_H

#include "kernels/isa/advance.h"

SF_INLINE void ask_for_record(const sf_dual_steps *steps, int64_t row) {
    __builtin_prefetch(steps->duals + row);
    __builtin_prefetch(steps->idle_visits + row);
    __builtin_prefetch(steps->targets + row);
    __builtin_prefetch(steps->row_squares + row);
}

SF_INLINE sf_dual_tally take_dual_steps(const sf_matrix *x, row_kind kind, sf_dual_steps steps,
                                        sf_dual_tally tally) {
    double intercept = *steps.intercept;
    double product = first_product(x, kind, steps.rows[0], steps.w);
    for (int64_t k = 0; k < steps.count; k++) {
        const int64_t row = steps.rows[k];
        const double reach = steps.weights != NULL ? steps.weights[row] * steps.reach : steps.reach;
        const double row_curvature = reach * (steps.row_squares[row] + steps.intercept_square);
        const double score =
            product + (steps.offsets != NULL ? intercept + steps.offsets[row] : intercept);
        const double dual = steps.step(steps.parameter, steps.targets[row], steps.duals[row], score,
                                       row_curvature * steps.give);
        ask_for_record(&steps, steps.rows[k + SF_LOOKAHEAD / 2]);
        const double change = dual - steps.duals[row];
        const double move = steps.gearing * reach * change;
        steps.duals[row] = dual;
        const double distance = fabs(score - steps.targets[row]);
        const bool idle = (change == 0) & (distance >= steps.near);
        steps.idle_visits[row] =
            (uint8_t)((steps.idle_visits[row] + 1 + (distance > steps.far)) * idle);
        product = advance(x, kind, steps.rows + k, move, steps.w);
        intercept += move * steps.intercept_square;
        const double shift = row_curvature * change;
        tally.count += change != 0;
        tally.lengths += reach * change * shift;
        tally.shifts += shift * shift;
    }
    *steps.intercept = intercept;
    return tally;
}

static void dual_steps(const sf_matrix *x, const sf_dual_steps *steps, sf_dual_tally *tally) {
    *tally = FOR_KIND_OF_ROW(take_dual_steps, x, *steps, *tally);
}

#endif
