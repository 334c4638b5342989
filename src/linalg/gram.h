/* Gram matrices of the design, as row-major lower triangles. */
#ifndef SF_LINALG_GRAM_H
#define SF_LINALG_GRAM_H

#include "linalg/design.h"
#include "linalg/sampling.h"

/* The memory that repeated Gram matrices of one design need. */
typedef struct sf_gram_work {
    sf_packer packer;
    int parts;
    struct sf_gram_part *states;
} sf_gram_work;

sf_gram_work sf_gram_work_create(const sf_design *design, sf_arena *memory);

/* gram (width x width) = the sample's sum of factor z z', for factors >= 0. `single` allows single
 * precision, which serves a preconditioner. */
steadfit_status sf_gram(const sf_gram_work *work, const sf_row_sample *sample, bool single,
                        double *gram);

/* Estimated processor cycles for each row that has a factor. */
double sf_gram_row_cost(const sf_design *design, bool single);

/* The same for each of its two ways: dense panels, and sparse rows entry by entry. */
double sf_panel_row_cost(const sf_design *design, bool single);
double sf_outer_row_cost(const sf_design *design);

/* The diagonal alone. */
steadfit_status sf_gram_diagonal(const sf_design *design, const double *factors, double *diagonal);

/* The products of the rows with each other: the n x n form of a wide design. */

/* The row-major lower triangle of Z Z', without the intercept's column. */
steadfit_status sf_kernel_matrix(const sf_design *design, double *products);

/* Estimated processor cycles. */
double sf_kernel_matrix_cost(const sf_design *design);

#endif
