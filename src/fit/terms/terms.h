/* Fitting curves and pairs (model/terms.h).
 *
 * The problem's design has the data's features, and then a hat function for each cell of each term.
 * A feature with a curve is held within the curve's knots, and is the curve's straight part. Each
 * column and each term is a block of the penalty, with a factor of its own, so a curve can shrink
 * to a line, or to nothing. Solvers and validators see a problem like any other. */
#ifndef SF_FIT_TERMS_TERMS_H
#define SF_FIT_TERMS_TERMS_H

#include "base/scalar.h"
#include "fit/fit.h"
#include "model/terms.h"
#include "objective/penalties/blocks.h"
#include "resample/units.h"

/* About how many coefficients the terms may have. The work grows with its cube. */
static const double SF_TERM_BUDGET = 1600;

/* A level of fewer rows counts among the rest in a pair. */
enum { SF_FEWEST_PAIRED_ROWS = 10 };

typedef struct sf_basis {
    sf_problem plain;         /* the fit's own, before it had terms */
    sf_terms terms;           /* without values */
    sf_penalty_blocks blocks; /* the features', and then one for each term */
    int64_t feature_blocks;
    double freedom;           /* the effective degrees of freedom of the whole model, */
    double flattery;          /* and those that went into choosing its terms and factors */
    const double *end_shifts; /* of the held-out scores: ends.c */
} sf_basis;

/* ---- tune.c ------------------------------------------------------------------------------ */

/* A tuner, as in tuning/tuning.h. It sets the fit's `basis`, and poses its problem on that. If no
 * term was named and the plain model does as well on held-out rows, the fit becomes that one. */
steadfit_status sf_tune_terms(sf_fit *fit, sf_purpose purpose);

/* ---- axes.c ------------------------------------------------------------------------------ */

/* --curves and --pairs, either of which may be NULL. */
steadfit_status sf_read_terms(const char *curves, const char *pairs, const steadfit_data *data,
                              sf_arena *memory, sf_terms_spec *spec, steadfit_error *error);

typedef struct sf_axes {
    int64_t count;
    sf_term_axis *list; /* in the order of their inputs */
} sf_axes;

/* All that terms may have, at their finest, from the rows alone. */
steadfit_status sf_find_axes(const sf_fit *fit, sf_arena *memory, sf_axes *axes);

/* The same with at most so many of its knots, or of its most frequent levels. */
sf_term_axis sf_coarsen(const sf_term_axis *axis, int32_t count);

/* ---- basis.c ----------------------------------------------------------------------------- */

/* Along an axis the penalty is tridiagonal, and a pair's is the Kronecker product of two. */
double sf_axis_penalty(const sf_term_axis *axis, int32_t i, int32_t j);

/* The features' blocks, all with this factor, and room for so many terms. */
steadfit_status sf_basis_start(const sf_fit *fit, int64_t most_terms, double factor,
                               sf_basis *basis);

/* `second` is NULL for a curve. Check `memory`. */
void sf_basis_add(sf_basis *basis, const sf_term_axis *first, const sf_term_axis *second,
                  double factor, sf_arena *memory);

static inline sf_penalty_block *sf_block_of_term(const sf_basis *basis, const sf_term *term) {
    return &basis->blocks.blocks[basis->feature_blocks + (term - basis->terms.list)];
}

/* What the design has for a feature with a curve. It is 0 for 0, so sparse rows stay sparse. */
static inline double sf_straight_part(const sf_term_axis *axis, double value) {
    const double low = axis->knots[0];
    const double high = axis->knots[axis->count - 1];
    return (sf_clamp(value, low, high) - sf_clamp(0, low, high)) / (high - low);
}

/* The design's columns of a term's cells. */
sf_range sf_cells_of(const sf_basis *basis, const sf_term *term);

/* Poses the fit's problem on its basis, with the rows in `memory`. The solution keeps the
 * coefficients that it has. */
steadfit_status sf_pose_basis(sf_fit *fit, sf_arena *memory);

/* For a refit of the same rows: the original's terms, view and penalty, as they are. */
steadfit_status sf_take_basis(const sf_fit *original, sf_fit *fit);

/* Whether the feature's own coefficient is only a part of what the model does with it. */
bool sf_is_in_terms(const sf_basis *basis, int64_t feature);

/* ---- smoothing.c ------------------------------------------------------------------------- */

/* The loss around the solution. Each row's numbers are multiplied by its share. */
typedef struct sf_residuals {
    double *slopes;     /* outputs x rows */
    double *curvatures; /* the same */
    sf_units units;
    double design_effect; /* by which groups raise the noise */
    double rows;          /* as many equal ones would tell as much */
    double freedom;       /* that the fit has used */
} sf_residuals;

steadfit_status sf_residuals_start(const sf_fit *fit, sf_arena *memory, sf_residuals *residuals);

/* Sets the design effect from the slopes as they are. */
void sf_measure_design_effect(const sf_fit *fit, sf_residuals *residuals);

/* phi, where the gradient's covariance is phi times the Hessian. */
double sf_residual_noise(const sf_fit *fit, const sf_residuals *residuals);

/* Solves, with so many updates of the factors, and leaves the residuals there. The last call
 * `concludes`: it measures the terms and their flattery, and solves to the fit's tolerance. */
steadfit_status sf_smooth(sf_fit *fit, int updates, bool concludes, sf_residuals *residuals);

/* ---- pairs.c ----------------------------------------------------------------------------- */

/* Adds to the basis those that are named, or that best explain the residuals, which it uses up. */
steadfit_status sf_choose_pairs(const sf_fit *fit, const sf_axes *axes, sf_residuals *residuals);

int64_t sf_most_pairs(const sf_terms_spec *spec);

/* ---- ends.c ------------------------------------------------------------------------------ */

/* Sets the basis's `end_shifts`, for a solved fit. */
steadfit_status sf_flatten_ends(const sf_fit *fit, const sf_units *units);

/* ---- centring.c -------------------------------------------------------------------------- */

/* Rearranges `count` raw coefficient vectors, side by side, and changes no score. Pairs hand what
 * single columns can hold to those, slopes join their curves, and every term gets a mean of 0. */
steadfit_status sf_centre_terms(const sf_fit *fit, int32_t count, double *raw);

/* Centres the solution's raw coefficients, and gives the model its terms. */
steadfit_status sf_keep_terms(const sf_fit *fit, double *raw, steadfit_model *model);

#endif
