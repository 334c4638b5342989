/* A trained model. */
#ifndef SF_MODEL_MODEL_H
#define SF_MODEL_MODEL_H

#include <jansson.h>

#include "dataset/shrink.h"
#include "dataset/task.h"
#include "model/conformal.h"
#include "model/ranges.h"
#include "model/terms.h"

/* What a run that resumes a model needs to know of the runs before. */
typedef struct sf_trained {
    int64_t rows; /* of the last */
    double lambda;
    double l1;
    int64_t epochs; /* of a gradient method, over all of those runs */
    int64_t steps;
} sf_trained;

struct steadfit_model {
    sf_arena memory;
    /* A model of several targets has one for each, and nothing else. */
    int32_t target_count;
    steadfit_model **targets;

    sf_task task;
    double loss_parameter; /* the value of the loss's setting; 0 without one */
    double threshold;      /* the probability above which the positive class is predicted */

    int64_t columns;
    double *weights;    /* outputs x columns, in the data's own units */
    double *intercepts; /* one for each output; zeros without an intercept */

    bool needs_offsets; /* it was fitted with them */

    /* For each of a table's columns and each output, the weight of a level that has no indicator;
     * NULL for all 0. Score rows by `sf_model_scoring`, which takes these in. */
    double *unseen;

    sf_row_limit row_limit; /* longer rows are scaled down, and their scores with them */

    /* The penalty was on the weights of (x - centers) / spreads. Both NULL if unscaled. */
    double *centers;
    double *spreads;

    sf_conformal conformal;

    sf_terms terms; /* they add to the scores; a feature with a curve has a weight of 0 */
    sf_ranges ranges;
    sf_trained trained;
    struct sf_schema *schema; /* NULL if trained on arrays */
    json_t *settings;         /* the options of the fit, by name */
    json_t *training;         /* its report, without the timings */
};

/* An empty model that steadfit_model_free accepts at any stage, or NULL. */
steadfit_model *sf_model_create(void);

static inline bool sf_model_has_table(const steadfit_model *model) {
    return model->schema != NULL && model->schema->origin == SF_FROM_TABLE;
}

typedef struct sf_scoring {
    const double *weights;
    const double *intercepts;
} sf_scoring;

/* The model's coefficients, shifted so that an unseen level has a weight of 0. Check `memory`. */
sf_scoring sf_model_scoring(const steadfit_model *model, sf_arena *memory);

/* The same for sparse rows that store few of the columns. They become a matrix with a column for
 * each of its entries, so nothing is done for the others. */
sf_scoring sf_model_scoring_by_entry(const steadfit_model *model, sf_matrix *x, sf_arena *memory);

/* The --min-level-rows in its settings, or else that option's default. */
int64_t sf_model_min_level_rows(const steadfit_model *model);

/* ---- several.c ------------------------------------------------------------------------- */

/* Ends each refusal. */
#define SF_TAKES_ONE_TARGET "does not go with several targets; give one at a time"

/* Room for so many, which the model frees. */
steadfit_status sf_model_make_targets(steadfit_model *model, int32_t count, steadfit_error *error);

/* Refuses a model of several for `what`, such as "an audit". Accepts NULL. */
steadfit_status sf_require_one_target(const steadfit_model *model, const char *what,
                                      steadfit_error *error);

/* Refuses data that lists other targets than the model has. */
steadfit_status sf_check_target_count(const steadfit_model *model, const steadfit_data *data,
                                      steadfit_error *error);

#endif
