#include "fit/cosines.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "model/predict.h"

/* The norm of the raw weights, with the intercept less the cut as one more. */
static steadfit_status measure_weights(const sf_training *training, double cut, double *norm) {
    const sf_design *design = &training->design;
    const int32_t outputs = training->problem.loss.outputs;
    const int64_t size = sf_problem_size(&training->problem);
    const double *raw = training->solution.coefficients;
    SF_SCOPED_ARENA(memory);
    if (design->centers != NULL || design->scales != NULL) {
        double *folded = SF_NEW(&memory, double, size);
        if (folded == NULL) {
            return SF_OUT_OF_MEMORY(training->run.error);
        }
        memcpy(folded, raw, (size_t)size * sizeof *raw);
        sf_design_to_raw(design, outputs, folded);
        raw = folded;
    }
    const int64_t columns = design->x->columns;
    double square = outputs == 1 ? training->run.kernels->dot(columns, raw, raw) : 0;
    for (int64_t j = 0; j < columns && outputs > 1; j++) {
        square += pow(sf_positive_score(&training->task, raw + j * outputs), 2);
    }
    const double intercept =
        design->intercept ? sf_positive_score(&training->task, raw + columns * outputs) : 0;
    *norm = sqrt(square + pow(intercept - cut, 2));
    return STEADFIT_OK;
}

steadfit_status sf_gather_cosines(const sf_training *training, double threshold,
                                  sf_margins *margins) {
    const sf_problem *problem = &training->problem;
    const double cut = sf_score_cut(&training->task, threshold);
    const double constant = training->design.intercept || cut != 0;
    double norm = 0;
    SF_TRY(measure_weights(training, cut, &norm));

    const sf_range all = {0, sf_problem_rows(problem)};
    const double *scores = training->solution.scores;
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const int64_t count = sf_block_at(all, done, SF_BLOCK_ROWS).count;
        const double *targets = problem->targets + done;
        double cosines[SF_BLOCK_ROWS];
        if (problem->loss.outputs == 1) {
            for (int64_t i = 0; i < count; i++) {
                cosines[i] = targets[i] * (scores[done + i] - cut);
            }
        } else {
            for (int64_t i = 0; i < count; i++) {
                const double margin = sf_positive_score(&training->task, scores + 2 * (done + i));
                cosines[i] =
                    targets[i] == training->task.classes.positive ? margin - cut : cut - margin;
            }
        }
        for (int64_t i = 0; i < count; i++) {
            const double lengths = norm * sqrt(training->design.row_squares[done + i] + constant);
            cosines[i] = lengths > 0 ? cosines[i] / lengths : 0;
        }
        sf_margins_add(margins, count, cosines);
    }
    sf_margins_sum_across(sf_problem_cluster(problem), margins);
    return STEADFIT_OK;
}
