/* The rows as solvers see them: z = ((x - centers) * scales, 1). It is only a view, so sparse
 * data stays sparse. Solvers reach it through linalg/pass.h, linalg/gram.h and single rows.
 *
 * Coefficients are width x outputs, a column's outputs side by side, the intercepts last. */
#ifndef SF_LINALG_DESIGN_H
#define SF_LINALG_DESIGN_H

#include "base/arena.h"
#include "base/run.h"
#include "kernels/kernels.h"
#include "linalg/rows.h"

typedef struct sf_design {
    const sf_run *run;
    const sf_matrix *x;
    const double *row_squares;   /* of the raw rows */
    const double *centers;       /* NULL for none; centring needs the intercept */
    const double *scales;        /* NULL for none; 0 leaves a column out */
    const double *fixed_spreads; /* as in steadfit_data */
    sf_range levels;             /* empty, or a one-hot block; see linalg/schur.h */
    bool intercept;
    bool holds_intercept; /* instead, the last column of `x` stands for it; see dataset/shrink.h */
    bool far_centers; /* some column lies so far from 0 that squaring it first loses its spread */
} sf_design;

/* The same rows, for a job that has its own threads, monitor and error. Check `memory`. */
const sf_design *sf_design_bind(const sf_design *design, const sf_run *run, sf_arena *memory);

/* The same rows in another view. A design owns nothing, so it is a value. */
static inline sf_design sf_design_viewed(sf_design design, const double *centers,
                                         const double *scales) {
    design.centers = centers;
    design.scales = scales;
    return design;
}

/* The same view of other rows. */
static inline sf_design sf_design_of_rows(sf_design design, const sf_matrix *x) {
    design.x = x;
    return design;
}

static inline int64_t sf_design_width(const sf_design *design) {
    return design->x->columns + design->intercept;
}

static inline double sf_design_center(const sf_design *design, int64_t column) {
    return design->centers != NULL ? design->centers[column] : 0;
}

static inline double sf_design_scale(const sf_design *design, int64_t column) {
    return design->scales != NULL ? design->scales[column] : 1;
}

/* Sets the centers and scales from the columns' weighted means and standard deviations.
 * Centring changes no fit whose intercept is free, and makes it far better conditioned. */
steadfit_status sf_design_adapt(sf_design *design, const double *weights, bool center,
                                bool standardise, sf_arena *memory);

/* Turns coefficients of the view into those of the raw rows (x, 1), in place. */
void sf_design_to_raw(const sf_design *design, int32_t outputs, double *coefficients);

/* The reverse. Columns that the view leaves out get 0. */
void sf_design_from_raw(const sf_design *design, int32_t outputs, double *coefficients);

/* Turns a sum of raw rows (x, 1) into the same sum of the view's rows, in place. */
void sf_design_view_sum(const sf_design *design, int32_t outputs, double *sum);

/* Writes single rows of the view as dense vectors. */
typedef struct sf_packer {
    const sf_design *design;
    const double *centers; /* never NULL */
    const double *scales;
} sf_packer;

sf_packer sf_packer_create(const sf_design *design, sf_arena *memory);

/* Line k of `out` = multipliers[k] * z_rows[k] */
void sf_pack_rows(const sf_packer *packer, int64_t count, const int64_t *rows,
                  const double *multipliers, bool single, void *out);

/* The same for a range of a list, as a walk, and with the result as a matrix. `multipliers` start
 * at that range, or are NULL for all 1. */
sf_matrix sf_pack_panel(const sf_packer *packer, const int64_t *rows, sf_range places,
                        const double *multipliers, bool single, void *out);

static inline void sf_pack_row(const sf_packer *packer, int64_t row, double multiplier, bool single,
                               void *out) {
    sf_pack_rows(packer, 1, &row, &multiplier, single, out);
}

/* Some columns of one row, without the intercept's. */
void sf_pack_columns(const sf_packer *packer, int64_t row, sf_range columns, bool single,
                     void *out);

/* |z_i|^2 for each row, the intercept's 1 included. It reads the rows only if the view centres
 * or scales them. */
steadfit_status sf_design_row_squares(const sf_design *design, double *squares);

/* The largest |z|, over all processes' rows. */
steadfit_status sf_design_longest_row(const sf_design *design, double *length);

#endif
