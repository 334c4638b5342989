/* Gram matrices of the design, as row-major lower triangles. */
#ifndef SF_LINALG_GRAM_H
#define SF_LINALG_GRAM_H

#include "linalg/design.h"
#include "linalg/thin.h"

/* The memory that repeated Gram matrices of one design need. */
typedef struct sf_gram_work {
    sf_packer packer;
    int parts;
    struct sf_gram_share *shares;
} sf_gram_work;

sf_gram_work sf_gram_work_create(const sf_design *design, sf_arena *memory);

/* gram (width x width) = the sample's sum of factor z z', for factors >= 0. `rough` allows single
 * precision, which serves a preconditioner. */
steadfit_status sf_gram(const sf_gram_work *work, const sf_row_sample *sample, bool rough,
                        double *gram);

/* Estimated processor cycles for each row that has a factor. */
double sf_gram_row_cost(const sf_design *design, bool rough);

/* The same for each of its two ways: dense panels, and sparse rows entry by entry. */
double sf_panel_row_cost(const sf_design *design, bool rough);
double sf_outer_row_cost(const sf_design *design);

/* The diagonal alone. */
steadfit_status sf_gram_diagonal(const sf_design *design, const double *factors, double *diagonal);

#endif
