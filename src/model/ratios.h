/* Coefficients as the factors by which they multiply a rate, or the odds. */
#ifndef SF_MODEL_RATIOS_H
#define SF_MODEL_RATIOS_H

#include "model/model.h"

typedef enum sf_ratio_kind { SF_NO_RATIOS, SF_RATE_RATIOS, SF_ODDS_RATIOS } sf_ratio_kind;

sf_ratio_kind sf_ratio_kind_of(const sf_task *task);

typedef struct sf_ratio {
    double value; /* for one unit more of a number, or for a level against its column's base */
    bool is_base;
} sf_ratio;

/* One for each feature. NULL if the model has none, or when memory runs out. */
sf_ratio *sf_model_ratios(const steadfit_model *model, sf_arena *memory);

#endif
