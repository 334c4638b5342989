/* The products of the rows with each other: the n x n form of a wide design. */
#ifndef SF_LINALG_ROW_PRODUCTS_H
#define SF_LINALG_ROW_PRODUCTS_H

#include "linalg/design.h"

/* The row-major lower triangle of Z Z', without the intercept's column. */
steadfit_status sf_row_products(const sf_design *design, double *products);

/* Estimated processor cycles. */
double sf_row_products_cost(const sf_design *design);

#endif
