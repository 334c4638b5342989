/* How well scores tell two classes apart, and how true their probabilities are.
 *
 * Each figure is read from a tally: the weight of either class at each score. */
#ifndef SF_MODEL_METRICS_H
#define SF_MODEL_METRICS_H

#include "base/arena.h"
#include "kernels/kernels.h"
#include "linalg/statistics.h"

/* Arrays by class have the negative one first. */
typedef struct sf_tally {
    int64_t steps;
    double *scores; /* rising */
    double *weights[2];
    double *squares[2]; /* of the weights of independent rows, summed */
    double totals[2];

    /* The rows, and 2 step + class for each. Only groups and sf_tally_weigh need the cells. */
    sf_sample sample;
    int64_t *cells;
} sf_tally;

/* With nothing in it. Check `memory` after this and the next. */
sf_tally sf_tally_create(int64_t steps, sf_arena *memory);

/* A step for each distinct score. Rows with a label above 0 are positive. */
sf_tally sf_tally_of(const sf_sample *sample, const double *scores, const double *labels,
                     sf_arena *memory);

/* Counts the same rows again, with the sample's weights. */
void sf_tally_weigh(sf_tally *tally, const sf_sample *sample);

/* ---- Figures --------------------------------------------------------------------------- */

/* The area under the ROC curve; ties count half. */
double sf_area_under_roc(const sf_tally *tally);

/* The same, with DeLong's interval on the logit scale. Check `memory` afterwards. */
sf_estimate sf_auc(const sf_tally *tally, sf_arena *memory);

typedef struct sf_discrimination {
    sf_estimate auc;
    /* The mean, over the positive rows, of the precision among the rows that score as high. */
    sf_estimate average_precision;
    /* The true log odds are intercept + slope score. NaN unless the scores are log odds. */
    sf_estimate slope;
    double intercept;
} sf_discrimination;

/* `kernels` is NULL unless the scores are log odds. Check `memory` afterwards. */
sf_discrimination sf_discriminate(const sf_kernels *kernels, const sf_tally *tally,
                                  sf_arena *memory);

/* A row's part of the Brier score, from the positive class's probability or from each class's. */
static inline double sf_brier_term(double probability, double outcome) {
    return (probability - outcome) * (probability - outcome);
}

static inline double sf_brier_term_of_many(int32_t classes, const double *probabilities,
                                           int32_t own) {
    double sum = 0;
    for (int32_t k = 0; k < classes; k++) {
        sum += sf_brier_term(probabilities[k], k == own);
    }
    return sum;
}

/* ---- Answers at one threshold ---------------------------------------------------------- */

typedef struct sf_answers {
    double found; /* the weight of the positive rows that are called so */
    double missed;
    double false_alarms;
} sf_answers;

static inline double sf_precision(sf_answers answers) {
    return answers.found / (answers.found + answers.false_alarms);
}

static inline double sf_recall(sf_answers answers) {
    return answers.found / (answers.found + answers.missed);
}

static inline double sf_f1(sf_answers answers) {
    return 2 * answers.found / (2 * answers.found + answers.missed + answers.false_alarms);
}

/* Those of calling every row positive whose score is above the cut. */
sf_answers sf_answers_at(const sf_tally *tally, double cut);

/* The cut, midway between two scores, of the best F1 or, if a miss has a cost above 0, of the
 * least cost, where a false alarm costs 1. It is infinite if all rows get the same answer. */
double sf_best_cut(const sf_tally *tally, double cost_of_miss);

#endif
