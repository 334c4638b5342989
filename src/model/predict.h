/* From a model and rows to scores, and from scores to classes. */
#ifndef SF_MODEL_PREDICT_H
#define SF_MODEL_PREDICT_H

#include "model/model.h"
#include "options/options.h"

sf_loss sf_model_loss(const steadfit_model *model, const sf_run *run);

/* The threshold that the options give, or else the model's own. */
steadfit_status sf_model_threshold(const steadfit_model *model, const steadfit_options *options,
                                   double *threshold, steadfit_error *error);

/* Fails if the rows lack offsets that the model was fitted with, or have some that it cannot take.
 */
steadfit_status sf_model_check_offsets(const steadfit_model *model, const steadfit_data *data,
                                       steadfit_error *error);

/* The data with the model's features, or a refusal. The view borrows from all three. */
steadfit_status sf_model_rows(const sf_run *run, const steadfit_model *model,
                              const steadfit_data *data, sf_arena *memory,
                              const steadfit_data **view);

/* What a certified model multiplies the row's score by; otherwise 1. */
double sf_model_row_shrink(const steadfit_model *model, const steadfit_data *data, int64_t row);

/* Checks that the data suits the model, and writes rows x outputs finite scores, with any offsets.
 */
steadfit_status sf_model_scores(const steadfit_model *model, const steadfit_data *data,
                                const sf_run *run, double *scores);

/* With two classes: how strongly one row's scores speak for the positive one. */
double sf_positive_score(const sf_task *task, const double *scores);

/* The score above which that class is predicted. */
double sf_score_cut(const sf_task *task, double threshold);

/* Each row's prediction: its score, or the position of its class. */
void sf_decide(const sf_task *task, double threshold, int64_t rows, const double *scores,
               double *predictions);

/* several.c: the rows as one of several targets' models reads them. */
steadfit_status sf_rows_to_predict(const steadfit_data *data, int32_t target, steadfit_data *view,
                                   steadfit_error *error);

/* several.c: steadfit_predict, for a model of several targets. */
steadfit_status sf_predict_targets(const steadfit_model *model, const steadfit_data *data,
                                   const steadfit_options *options, double *predictions,
                                   double *scores, double *probabilities, steadfit_error *error);

#endif
