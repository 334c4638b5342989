/* A validator's problem in the kernel form (solvers/smooth/kernel_form.h), which has no columns of
 * its own and one penalty for all. So penalty factors become scales, and the columns that must stay
 * themselves are put beside it: levels that may be dropped, and columns with no penalty. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "dataset/dataset.h"
#include "validate/validator.h"

/* A loss with a kink may be judged by folds, which drop more. */
static int64_t count_levels(const sf_validator *validator) {
    return validator->request.problem->loss.kind->kinked ? validator->drops.listed
                                                         : validator->drops.by_units;
}

int64_t sf_count_beside_kernel(const sf_validator *validator) {
    const sf_problem *problem = validator->request.problem;
    int64_t count = count_levels(validator);
    for (int64_t j = 0; problem->penalty.factors != NULL && j < problem->design->x->columns; j++) {
        count += problem->penalty.factors[j] == 0;
    }
    return count;
}

/* What multiplies a column within the kernel form, and its coefficient on the way back. */
static double stretch(const sf_problem *problem, int64_t column) {
    const double factor = sf_penalty_factor(problem, column);
    return factor > 0 ? 1 / sqrt(factor) : 0;
}

/* The levels come first. `scales` gets those of the rest, and 0 for the columns that are listed. */
static void list_beside(sf_validator *validator, double *scales) {
    const sf_problem *problem = validator->request.problem;
    const int64_t columns = problem->design->x->columns;
    for (int64_t j = 0; j < columns; j++) {
        scales[j] = 1;
    }
    for (int64_t k = 0; k < count_levels(validator); k++) {
        validator->beside[validator->beside_count++] = sf_dropped_column(validator, k);
        scales[validator->beside[k]] = 0;
    }
    for (int64_t j = 0; j < columns; j++) {
        if (scales[j] != 0 && stretch(problem, j) == 0) {
            validator->beside[validator->beside_count++] = j;
        }
        scales[j] *= sf_design_scale(problem->design, j) * stretch(problem, j);
    }
}

static steadfit_status find_kernel_form(sf_validator *validator) {
    const sf_design *whole = validator->request.problem->design;
    sf_design *rest = SF_NEW(&validator->memory, sf_design, 1);
    double *scales = SF_NEW(&validator->memory, double, whole->x->columns);
    if (validator->memory.failed) {
        return SF_OUT_OF_MEMORY(whole->run->error);
    }
    list_beside(validator, scales);
    const sf_problem *posed = validator->request.problem;
    const bool is_stretched = validator->beside_count > 0 || !sf_penalty_is_identity(posed);
    *rest = sf_design_viewed(*whole, whole->centers, is_stretched ? scales : whole->scales);
    const sf_problem problem = sf_problem_on(*posed, rest);
    return sf_kernel_form_find(&problem, &validator->memory, &validator->span);
}

static steadfit_status append_beside(sf_validator *validator) {
    SF_SCOPED_ARENA(scratch);
    sf_arena *memory = &validator->memory;
    const sf_design *whole = validator->request.problem->design;
    const sf_matrix *span = &validator->span.x;
    const int64_t width = span->columns + validator->beside_count;
    const sf_packer packer = sf_packer_create(whole, &scratch);
    double *packed = SF_NEW(&scratch, double, sf_design_width(whole));
    double *values = SF_NEW(memory, double, (span->rows * width));
    double *squares = SF_NEW(memory, double, span->rows);
    double *factors = SF_NEW(memory, double, width);
    sf_matrix *x = SF_NEW(memory, sf_matrix, 1);
    sf_design *design = SF_NEW(memory, sf_design, 1);
    if (scratch.failed || memory->failed) {
        return SF_OUT_OF_MEMORY(whole->run->error);
    }
    for (int64_t i = 0; i < span->rows; i++) {
        memcpy(values + i * width, (const double *)span->values + i * span->columns,
               (size_t)span->columns * sizeof *values);
        sf_pack_row(&packer, i, 1, false, packed);
        for (int64_t j = span->columns; j < width; j++) {
            values[i * width + j] = packed[validator->beside[j - span->columns]];
        }
    }
    for (int64_t j = 0; j < width; j++) {
        factors[j] = j < span->columns ? 1
                                       : sf_penalty_factor(validator->request.problem,
                                                           validator->beside[j - span->columns]);
    }
    validator->problem.penalty.factors =
        sf_penalty_is_identity(validator->request.problem) ? NULL : factors;
    *x = (sf_matrix){.rows = span->rows, .columns = width, .values = values};
    whole->run->kernels->row_squares(x, (sf_range){0, x->rows}, squares);
    sf_rows_derive(span, x, memory);
    *design = validator->span.design;
    design->x = x;
    design->row_squares = squares;
    validator->problem.design = design;
    return memory->failed ? SF_OUT_OF_MEMORY(whole->run->error) : STEADFIT_OK;
}

steadfit_status sf_pose_kernel_form(sf_validator *validator) {
    sf_level_rule *rule = &validator->request.sampling.levels;
    const int64_t count = count_levels(validator);
    const int64_t features = count > 0 ? rule->data->x.columns : 0;
    int64_t *columns = SF_NEW(&validator->memory, int64_t, features);
    validator->beside = SF_NEW(&validator->memory, int64_t, sf_count_beside_kernel(validator));
    if (validator->memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    SF_TRY(find_kernel_form(validator));
    validator->kernel_form = true;
    validator->problem = validator->span.problem;
    for (int64_t j = 0; j < features; j++) {
        columns[j] = -1;
    }
    for (int64_t k = 0; k < count; k++) {
        columns[validator->drops.features[k]] = validator->span.x.columns + k;
    }
    rule->columns = columns;
    rule->data = count > 0 ? rule->data : NULL;
    return validator->beside_count > 0 ? append_beside(validator) : STEADFIT_OK;
}

steadfit_status sf_expand_kernel_form(const sf_validator *validator, double *reduced,
                                      double *coefficients) {
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = validator->problem.loss.outputs;
    const size_t line_bytes = (size_t)outputs * sizeof(double);
    const int64_t count = validator->beside_count;
    double *beside = reduced + validator->span.x.columns * outputs;
    double *saved = SF_NEW(&memory, double, (count * outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    memcpy(saved, beside, (size_t)count * line_bytes);
    memmove(beside, beside + count * outputs, validator->problem.design->intercept * line_bytes);
    SF_TRY(sf_kernel_form_expand(&validator->span, reduced, coefficients));
    const sf_problem *problem = validator->request.problem;
    for (int64_t at = 0;
         problem->penalty.factors != NULL && at < problem->design->x->columns * outputs; at++) {
        coefficients[at] *= stretch(problem, at / outputs);
    }
    for (int64_t k = 0; k < count; k++) {
        memcpy(coefficients + validator->beside[k] * outputs, saved + k * outputs, line_bytes);
    }
    return STEADFIT_OK;
}
