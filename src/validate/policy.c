/* Sizes are counted in operations, of which a pass takes one for each entry of the data. A billion
 * take a fraction of a second. Changing a number here changes reported figures, and the manual. */
#include "validate/policy.h"

#include <math.h>
#include <stddef.h>

/* A sparse row counts as a dense one of four times its non-zeros, and any row as 36 columns longer
 * than it is. A matrix product does 12 multiply-adds in one operation, or 24 in a survey, which may
 * use single precision. */
static const double PER_NONZERO = 4;
static const double PER_ROW = 36;
static const double PRODUCT = 12;
static const double SURVEY_PRODUCT = 24;

/* ALO is more accurate than folds, so it may always take this much, and for squared loss, where it
 * is exact, more. Beyond that it may take as many passes as twice the folds would. */
static const double ALO_FOR_SURVEY = 3e8;
static const double ALO_FOR_AUDIT = 3e10;
static const double ALO_FOR_EXACTNESS = 3e11;
static const double ALO_FOR_CLASSES = 1e9; /* whose factor grows with their cube */
static const double SURVEY_PASSES = 150;
static const double AUDIT_PASSES = 750;

/* A search shares the kernel form, and the Gram matrix of squared loss, among its surveys. */
static const double SURVEYS = 8;

/* One Newton step does not span the loss of so large a part of the rows. */
static const double FEW_GROUPS = 10;

static const double MOST_UNIT_SCORES = 2048;

/* With fewer, a lasso's support can be a large part of the rows. */
static const double ROWS_PER_COLUMN_FOR_SUPPORT = 5;

/* A survey samples rows where the Hessian or the leverages would take more than this. */
static const double SAMPLED_BEYOND = 3e7;
static const double TINY_HESSIAN = 5e5;

/* Leverages from a Hessian of m rows are too large by about columns / m. */
static const double HESSIAN_ROWS_PER_COLUMN = 24;

/* The mean of this many leverages is known to a few percent. */
static const double FEWEST_LEVERAGES = 3000;

/* What a refit takes, to the tolerance at which it counts as exact. */
static const double PRECONDITIONED_PASSES = 10;
static const double REFIT_PASSES = 20;
static const double KINKED_REFIT_PASSES = 200;
static const double SLOWER_FOR_CLASSES = 8; /* whose steps see one class at a time */

static const double SURVEY_FOLDS = 5;

/* A fifth of fewer is too noisy to choose by. */
static const double UNITS_FOR_ONE_SPLIT = 2000;

/* From these passes, softmax's fits are too dear to repeat for a check on a few rows, and then for
 * a slightly better figure. */
static const double UNCHECKED_PASS = 1e6;
static const double DEAR_PASS = 2e7;

static const double BUDGETS[] = {
    [SF_FOR_NEGLIGIBLE] = 1e7,    [SF_FOR_INFLUENCE] = 3e7,   [SF_FOR_SMALL_PROBLEM] = 6e8,
    [SF_FOR_HIGH_LEVERAGE] = 1e9, [SF_FOR_CHECK] = 4e9,       [SF_FOR_BETTER_ESTIMATE] = 1e10,
    [SF_FOR_EXACTNESS] = 2e10,    [SF_FOR_TIGHTENING] = 1e11, [SF_FOR_PROOF] = 4e11,
    [SF_UNLIMITED] = INFINITY};

static double row_length(const sf_dimensions *shape) {
    const double columns = shape->columns - shape->one_hot;
    return PER_ROW + fmin(columns, PER_NONZERO * shape->nonzeros / shape->rows);
}

static double row_square(const sf_dimensions *shape) {
    return row_length(shape) * row_length(shape);
}

static double pass(const sf_dimensions *shape) {
    return shape->rows * row_length(shape) * (1 + shape->outputs) / 2;
}

double sf_factor_side(const sf_dimensions *shape) {
    return (shape->columns - shape->one_hot) * shape->outputs;
}

static double cholesky(const sf_dimensions *shape) {
    return pow(sf_factor_side(shape), 3) / 3 / PRODUCT;
}

static double solve(const sf_dimensions *shape) {
    return (sf_factor_side(shape) + 4) * (sf_factor_side(shape) + 2 * shape->one_hot);
}

/* Softmax has a Gram matrix for each pair of classes. */
static double hessian(const sf_dimensions *shape, double sampled_rows) {
    const double pairs = fmax(1, shape->outputs * (shape->outputs - 1) / 2);
    const double product = isfinite(sampled_rows) ? SURVEY_PRODUCT : PRODUCT;
    return pairs * fmin(sampled_rows, shape->rows) * row_square(shape) / product + cholesky(shape);
}

static double unit_scores(const sf_dimensions *shape) {
    return (shape->unit_rows + shape->unit_levels) * shape->outputs;
}

/* All units' Newton steps. A survey may leave out the inverse while the factor itself is cheap. */
static double steps(const sf_dimensions *shape, sf_effort effort) {
    if (shape->outputs > 1 || shape->unit_rows > 1) {
        return unit_scores(shape) > MOST_UNIT_SCORES
                   ? INFINITY
                   : shape->rows * sf_unit_operations(shape, SF_BLOCK_STEP) + 3 * cholesky(shape);
    }
    const double dropping = shape->dropping * sf_unit_operations(shape, SF_HALF_SOLVE);
    if (effort == SF_SURVEY) {
        const double rows = fmin(shape->rows, sf_policy_leverage_rows(shape));
        const double inverse =
            !shape->quadratic && cholesky(shape) > ALO_FOR_SURVEY ? 2 * cholesky(shape) : 0;
        return dropping + inverse + rows * row_square(shape) / SURVEY_PRODUCT + 100 * shape->rows;
    }
    return dropping + shape->rows * row_square(shape) / PRODUCT + 2 * cholesky(shape);
}

sf_dimensions sf_kernel_form_dimensions(const sf_dimensions *shape, double beside) {
    sf_dimensions kernel = *shape;
    kernel.columns = shape->rows + beside;
    kernel.nonzeros = shape->rows * kernel.columns;
    kernel.one_hot = 0;
    return kernel;
}

double sf_alo_operations(const sf_dimensions *shape, const sf_dimensions *kernel,
                         sf_effort effort) {
    const double sharing = effort == SF_SURVEY ? SURVEYS : 1;
    const sf_dimensions *posed = kernel != NULL ? kernel : shape;
    const double posing =
        kernel != NULL ? pow(shape->rows, 2) * (row_length(shape) + shape->rows) / PRODUCT : 0;
    const double rows = effort == SF_SURVEY ? sf_policy_hessian_rows(posed) : INFINITY;
    return posing / sharing + hessian(posed, rows) / (shape->quadratic ? sharing : 1) +
           steps(posed, effort);
}

bool sf_policy_takes_alo(const sf_dimensions *shape, double operations, sf_effort effort) {
    if (effort == SF_AUDIT) {
        const double always = shape->quadratic     ? ALO_FOR_EXACTNESS
                              : shape->outputs > 1 ? ALO_FOR_CLASSES
                                                   : ALO_FOR_AUDIT;
        return operations <= fmax(always, AUDIT_PASSES * pass(shape));
    }
    const bool few_groups = shape->unit_rows > 1 && shape->units <= FEW_GROUPS;
    return (shape->quadratic || !few_groups) &&
           operations <= fmax(ALO_FOR_SURVEY, SURVEY_PASSES * pass(shape));
}

bool sf_policy_takes_support(double rows, double columns) {
    return rows >= ROWS_PER_COLUMN_FOR_SUPPORT * columns;
}

static double sampled_rows(const sf_dimensions *shape) {
    return SAMPLED_BEYOND * SURVEY_PRODUCT / row_square(shape);
}

double sf_policy_hessian_rows(const sf_dimensions *shape) {
    return shape->quadratic || hessian(shape, INFINITY) <= SAMPLED_BEYOND
               ? INFINITY
               : fmax(HESSIAN_ROWS_PER_COLUMN * shape->columns, sampled_rows(shape));
}

double sf_policy_leverage_rows(const sf_dimensions *shape) {
    const double affordable = shape->outputs > 1
                                  ? ALO_FOR_SURVEY / sf_unit_operations(shape, SF_BLOCK_STEP)
                                  : sampled_rows(shape);
    const double rows = fmax(FEWEST_LEVERAGES, affordable);
    return rows < shape->rows ? rows : INFINITY;
}

bool sf_policy_is_tiny(const sf_dimensions *shape) {
    return hessian(shape, INFINITY) <= TINY_HESSIAN;
}

sf_fold_counts sf_policy_folds(const sf_dimensions *shape, sf_effort effort, bool gradient_method) {
    const bool survey = effort == SF_SURVEY;
    const bool dear = shape->outputs > 1 && pass(shape) >= DEAR_PASS;
    const double most = survey || (dear && !gradient_method) ? SURVEY_FOLDS : SF_MOST_FOLDS;
    const int dealt = (int)fmax(2, fmin(shape->units, most));
    const bool one_split =
        survey && (gradient_method || dear) && shape->units >= UNITS_FOR_ONE_SPLIT;
    return (sf_fold_counts){dealt, one_split ? 1 : dealt,
                            shape->outputs == 1 || pass(shape) < UNCHECKED_PASS};
}

double sf_unit_operations(const sf_dimensions *shape, sf_unit_work work) {
    const double setting_up = 1e5;
    const double chord_step = shape->nonzeros / 2 + 20 * shape->rows + solve(shape);
    const double refit_pass = pass(shape) * (shape->outputs > 1 ? SLOWER_FOR_CLASSES : 1);
    switch (work) {
    case SF_REFIT_WITHOUT_FACTOR:
        return setting_up + (shape->kinked ? KINKED_REFIT_PASSES : REFIT_PASSES) * refit_pass;
    case SF_FOLD_FIT:
        return (shape->kinked ? KINKED_REFIT_PASSES / 8 : REFIT_PASSES / 4) * pass(shape);
    case SF_REFIT_FROM_ZERO:
        return setting_up + REFIT_PASSES * pass(shape) + hessian(shape, INFINITY);
    case SF_REFIT_FROM_FACTOR:
        return setting_up + PRECONDITIONED_PASSES * (refit_pass + 2 * solve(shape));
    case SF_CHORD_TO_OPTIMUM:
        return 8 * chord_step;
    case SF_CHORD_TO_DECIDE:
        return 2 * chord_step;
    case SF_CROSS_LEVERAGES:
        return pass(shape) / PRODUCT + solve(shape) / 4;
    case SF_BLOCK_STEP:
        return 2 * pow(PER_ROW + shape->columns * shape->outputs + unit_scores(shape), 2) / PRODUCT;
    case SF_HALF_SOLVE:
        return pow(PER_ROW + sf_factor_side(shape), 2) / PRODUCT;
    }
    return INFINITY;
}

double sf_policy_affords(const sf_dimensions *shape, sf_unit_work work, sf_budget budget) {
    return BUDGETS[budget] / sf_unit_operations(shape, work);
}
