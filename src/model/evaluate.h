/* A model's metrics on labelled rows. */
#ifndef SF_MODEL_EVALUATE_H
#define SF_MODEL_EVALUATE_H

#include "model/amounts.h"
#include "model/loss_figures.h"
#include "model/metrics.h"
#include "model/model.h"

typedef struct sf_evaluation {
    sf_estimate loss;
    sf_tail tail;
    sf_estimate rmse, r2;      /* of a regression */
    sf_amount_metrics amounts; /* with a log link */
    sf_estimate error, brier;  /* of a classifier; the second if it has probabilities */
    sf_discrimination ranking; /* with more than two classes, only the mean AUC */
    double *confusion;         /* the weight of each actual class, by predicted class */

    /* Of two classes. */
    sf_estimate precision, recall;
    double f1, threshold, positive_share;
    double mean_probability; /* NaN for a loss without any */

    /* For each row. A class goes by its position. */
    const double *targets, *predictions;
    const double *scores, *probabilities; /* for each output; the second may be NULL */
} sf_evaluation;

steadfit_status sf_evaluate(const sf_run *run, const steadfit_model *model,
                            const steadfit_data *data, double threshold, sf_arena *memory,
                            sf_evaluation *result);

/* After that, for a model that has quantiles. */
steadfit_status sf_measure_coverage(const sf_run *run, const steadfit_model *model,
                                    const steadfit_data *data, const sf_evaluation *evaluation,
                                    double level, sf_arena *memory, sf_coverage *coverage);

#endif
