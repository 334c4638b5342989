#include "data/design.h"

#include <math.h>

#include "base/error.h"
#include "data/moments.h"

/* Beyond this ratio of squared mean to variance, raw squares keep too few digits of the spread. */
static const double FAR_CENTER = 1e6;

/* A constant column adds nothing to a free intercept. Without one it is the user's own. */
static double scale_of(double mean, double variance, bool centered, bool standardise) {
    if (variance > 0) {
        return standardise ? 1 / sqrt(variance) : 1;
    }
    if (mean == 0) {
        return 1;
    }
    if (centered) {
        return 0;
    }
    return standardise ? 1 / fabs(mean) : 1;
}

steadfit_status sf_design_adapt(sf_design *design, const double *weights, bool center,
                                bool standardise, sf_arena *memory) {
    if (!center && !standardise) {
        return STEADFIT_OK;
    }
    const int64_t columns = design->x->columns;
    double *means = SF_NEW(memory, double, columns);
    double *scales = SF_NEW(memory, double, columns);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    double *variances = scales;
    /* Scales change the fit, but any centres near the means will do. */
    SF_TRY((standardise ? sf_column_moments : sf_rough_moments)(design->run, design->x, weights,
                                                                means, variances));
    bool rescaled = false;
    for (int64_t j = 0; j < columns; j++) {
        design->far_centers |=
            center && variances[j] > 0 && means[j] * means[j] > FAR_CENTER * variances[j];
        scales[j] = scale_of(means[j], variances[j], center, standardise);
        if (standardise && scales[j] != 0 && design->fixed_spreads != NULL &&
            design->fixed_spreads[j] > 0) {
            scales[j] = 1 / design->fixed_spreads[j];
        }
        rescaled |= scales[j] != 1;
    }
    design->centers = center ? means : NULL;
    design->scales = rescaled ? scales : NULL;
    return STEADFIT_OK;
}

static void scale_columns(const sf_design *design, int32_t outputs, double *values) {
    for (int32_t k = 0; k < outputs && design->scales != NULL; k++) {
        for (int64_t j = 0; j < design->x->columns; j++) {
            values[j * outputs + k] *= design->scales[j];
        }
    }
}

/* intercepts += sign * centers . weights */
static void shift_intercepts(const sf_design *design, int32_t outputs, double sign, double *raw) {
    const int64_t columns = design->x->columns;
    for (int32_t k = 0; k < outputs && design->centers != NULL; k++) {
        double shift = 0;
#pragma omp simd reduction(+ : shift)
        for (int64_t j = 0; j < columns; j++) {
            shift += design->centers[j] * raw[j * outputs + k];
        }
        raw[columns * outputs + k] += sign * shift;
    }
}

void sf_design_to_raw(const sf_design *design, int32_t outputs, double *coefficients) {
    scale_columns(design, outputs, coefficients);
    shift_intercepts(design, outputs, -1, coefficients);
}

void sf_design_from_raw(const sf_design *design, int32_t outputs, double *coefficients) {
    shift_intercepts(design, outputs, 1, coefficients);
    for (int64_t j = 0; j < design->x->columns && design->scales != NULL; j++) {
        for (int32_t k = 0; k < outputs; k++) {
            double *coefficient = &coefficients[j * outputs + k];
            *coefficient = design->scales[j] != 0 ? *coefficient / design->scales[j] : 0;
        }
    }
}

void sf_design_view_sum(const sf_design *design, int32_t outputs, double *sum) {
    const int64_t columns = design->x->columns;
    for (int32_t k = 0; k < outputs && design->centers != NULL; k++) {
        const double total = sum[columns * outputs + k];
        for (int64_t j = 0; j < columns; j++) {
            sum[j * outputs + k] -= design->centers[j] * total;
        }
    }
    scale_columns(design, outputs, sum);
}

sf_packer sf_packer_create(const sf_design *design, sf_arena *memory) {
    const int64_t columns = design->x->columns;
    double *centers = SF_NEW(memory, double, columns);
    double *scales = SF_NEW(memory, double, columns);
    for (int64_t j = 0; j < columns && !memory->failed; j++) {
        centers[j] = sf_design_center(design, j);
        scales[j] = sf_design_scale(design, j);
    }
    return (sf_packer){design, centers, scales};
}

void sf_pack_row(const sf_packer *packer, int64_t row, double factor, bool to_floats, void *out) {
    const sf_design *design = packer->design;
    design->run->kernels->row_pack(design->x, row, packer->centers, packer->scales, factor,
                                   to_floats, out);
    if (design->intercept && to_floats) {
        ((float *)out)[design->x->columns] = (float)factor;
    } else if (design->intercept) {
        ((double *)out)[design->x->columns] = factor;
    }
}
