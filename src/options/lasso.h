/* The options of penalty factors, and of a path over l1. */
#ifndef SF_OPTIONS_LASSO_H
#define SF_OPTIONS_LASSO_H

#include <stdint.h>

typedef enum sf_path_check {
    SF_CHECK_BY_SHAPE,
    SF_CHECK_ON_SUPPORT,
    SF_CHECK_BY_FOLDS,
    SF_CHECK_NONE
} sf_path_check;

typedef struct sf_lasso_options {
    const char *factors; /* separated by commas */
    int64_t points;      /* 0: by the command */
    double ratio;
    sf_path_check check;
    int64_t folds;
} sf_lasso_options;

#endif
