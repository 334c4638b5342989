/* A model's metrics on labelled rows. */
#ifndef SF_MODEL_EVALUATE_H
#define SF_MODEL_EVALUATE_H

#include "linalg/statistics.h"
#include "model/model.h"

typedef struct sf_evaluation {
    sf_estimate loss;
    sf_estimate rmse, r2;   /* of a regression */
    sf_estimate error, auc; /* of a classifier */
    double *confusion;      /* the weight of each actual class, by predicted class */
} sf_evaluation;

steadfit_status sf_evaluate(const sf_run *run, const steadfit_model *model,
                            const steadfit_data *data, double threshold, sf_arena *memory,
                            sf_evaluation *result);

#endif
