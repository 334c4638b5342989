/* Newton's method on the slope, kept inside a bracket. */
#include "solvers/line_search.h"

#include <math.h>

#include "base/scalar.h"

enum { MOST_TRIALS = 60, SLOPE = 0, CURVATURE = 1 };

static const double VANISHED = 0.05;

/* Where the loss flattens out, as on separable data, a longer step gains little and overshoots. */
static const double LONGEST_STRETCH = 4;

typedef struct trial {
    const sf_problem *problem;
    const sf_line *line;
    double step;
} trial;

static sf_totals derivatives_of_block(const void *context, const sf_block *block) {
    const trial *at = context;
    const sf_problem *problem = at->problem;
    const sf_loss *loss = &problem->loss;
    const sf_range rows = block->rows;
    const int64_t count = rows.count * loss->outputs;
    const double *start = at->line->scores + rows.first * loss->outputs;
    const double *along = at->line->score_direction + rows.first * loss->outputs;
    const double step = at->step;
    double *scores = block->scratch[0];
    double *slopes = block->scratch[1];
    double *curvatures = block->scratch[2];
    for (int64_t i = 0; i < count; i++) {
        scores[i] = start[i] + step * along[i];
    }
    sf_problem_losses(problem, rows, scores, NULL, slopes, curvatures);
    double *curved = block->multipliers;
    sf_loss_hessian_product(loss, rows.count, curvatures, along, curved);
    sf_problem_weigh(problem, rows, loss->outputs, slopes);
    sf_problem_weigh(problem, rows, loss->outputs, curved);
    return (sf_totals){{[SLOPE] = loss->kernels->dot(count, slopes, along),
                        [CURVATURE] = loss->kernels->dot(count, curved, along)}};
}

double sf_line_minimum(const sf_problem *problem, sf_passes *passes, const sf_line *line) {
    if (!(line->slope < 0)) {
        return 0;
    }
    double low = 0;
    double high = INFINITY;
    trial at = {problem, line, 1};
    for (int count = 0; count < MOST_TRIALS; count++) {
        const sf_totals sums =
            sf_passes_run(passes, (sf_pass){.map = derivatives_of_block, .context = &at});
        const sf_line_derivatives penalty = line->penalty(line->context, at.step);
        const double slope = sums.of[SLOPE] + penalty.slope;
        const double curvature = sums.of[CURVATURE] + penalty.curvature;
        /* A slope that is slight but positive can lie far past the minimum, where F is flat. */
        if (fabs(slope) <= -VANISHED * line->slope && slope <= VANISHED * curvature * at.step) {
            return at.step;
        }
        *(slope < 0 ? &low : &high) = at.step;
        if (sf_min(high, line->longest) <= low * (1 + line->resolution)) {
            break;
        }
        const double newton = sf_min(at.step - slope / curvature, LONGEST_STRETCH * at.step);
        /* Down the wall of an exponential, Newton's steps move a score by only 1 each. */
        const bool crawls =
            sf_has_log_link(problem->loss.kind) && slope > 0 && newton > (low + 3 * high) / 4;
        if (newton > low && newton < high && !(crawls && slope > -line->slope)) {
            at.step = newton;
        } else {
            at.step = low > 0 ? sqrt(low * sf_min(high, 16 * low)) : high / 8;
        }
        at.step = sf_min(at.step, line->longest);
    }
    return low;
}
