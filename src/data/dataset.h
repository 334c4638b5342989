/* A data set: checked rows, and whatever is known about each of them. */
#ifndef SF_DATA_DATASET_H
#define SF_DATA_DATASET_H

#include "base/arena.h"
#include "kernels/matrix.h"
#include "steadfit.h"

typedef enum sf_origin { SF_FROM_ARRAYS, SF_FROM_LIBSVM, SF_FROM_TABLE } sf_origin;

struct steadfit_data {
    sf_arena memory;
    sf_origin origin;
    const char *name; /* the file, for messages; "the data" for arrays */

    sf_matrix x;               /* finite, with indices in range and increasing */
    const double *row_squares; /* |x_i|^2 */

    const double *targets;          /* NULL if absent; with text classes, positions in the names */
    const char *const *class_names; /* NULL if the targets are numbers */
    int32_t class_name_count;

    const double *weights; /* NULL for all 1; otherwise finite, >= 0 and not all 0 */
    bool weights_are_counts;

    struct sf_schema *schema; /* how the file's columns became features; NULL for arrays */
    double read_seconds;
};

#endif
