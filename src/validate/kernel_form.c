/* The n x n form of a validator's problem (solvers/smooth/kernel_form.h). The span has no columns
 * of its own, so the levels that may fall stay out of it, and follow it as they are. */
#include <string.h>

#include "base/error.h"
#include "dataset/dataset.h"
#include "validate/validator.h"

/* A loss with a kink is judged by folds. */
static int64_t count_beside(const sf_validator *validator) {
    return validator->request.problem->loss.kind->kinked ? validator->drops.listed
                                                         : validator->drops.falling;
}

void sf_sketch_kernel_form(sf_validator *validator) {
    sf_kernel_form_sketch(validator->request.problem, &validator->span);
    validator->span.x.columns += count_beside(validator);
}

static steadfit_status span_the_rest(sf_validator *validator) {
    const sf_design *whole = validator->request.problem->design;
    sf_design *rest = SF_NEW(&validator->memory, sf_design, 1);
    double *scales = SF_NEW(&validator->memory, double, whole->x->columns);
    if (validator->memory.failed) {
        return SF_OUT_OF_MEMORY(whole->run->error);
    }
    for (int64_t j = 0; j < whole->x->columns; j++) {
        scales[j] = sf_design_scale(whole, j);
    }
    for (int64_t k = 0; k < count_beside(validator); k++) {
        scales[validator->beside[k]] = 0;
    }
    *rest = *whole;
    rest->scales = count_beside(validator) > 0 ? scales : whole->scales;
    sf_problem problem = *validator->request.problem;
    problem.design = rest;
    return sf_kernel_form_find(&problem, &validator->memory, &validator->span);
}

static steadfit_status append_levels(sf_validator *validator) {
    SF_SCOPED_ARENA(scratch);
    sf_arena *memory = &validator->memory;
    const sf_design *whole = validator->request.problem->design;
    const sf_matrix *span = &validator->span.x;
    const int64_t width = span->columns + count_beside(validator);
    const sf_packer packer = sf_packer_create(whole, &scratch);
    double *packed = SF_NEW(&scratch, double, sf_design_width(whole));
    double *values = SF_NEW(memory, double, (span->rows * width));
    double *squares = SF_NEW(memory, double, span->rows);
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
    *x = (sf_matrix){.rows = span->rows, .columns = width, .values = values};
    whole->run->kernels->row_squares(x, (sf_range){0, x->rows}, squares);
    sf_join_shards(sf_cluster_of(span), x, memory);
    *design = validator->span.design;
    design->x = x;
    design->row_squares = squares;
    validator->problem.design = design;
    return memory->failed ? SF_OUT_OF_MEMORY(whole->run->error) : STEADFIT_OK;
}

steadfit_status sf_pose_kernel_form(sf_validator *validator) {
    sf_level_rule *rule = &validator->request.sampling.levels;
    const int64_t count = count_beside(validator);
    const int64_t features = count > 0 ? rule->data->x.columns : 0;
    int64_t *columns = SF_NEW(&validator->memory, int64_t, features);
    validator->beside = SF_NEW(&validator->memory, int64_t, count);
    if (validator->memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    for (int64_t k = 0; k < count; k++) {
        validator->beside[k] = sf_level_column(rule, validator->drops.features[k]);
    }
    SF_TRY(span_the_rest(validator));
    validator->kernel_form = true;
    validator->problem = validator->span.problem;
    if (count == 0) {
        rule->data = NULL;
        return STEADFIT_OK;
    }
    for (int64_t j = 0; j < features; j++) {
        columns[j] = -1;
    }
    for (int64_t k = 0; k < count; k++) {
        columns[validator->drops.features[k]] = validator->span.x.columns + k;
    }
    rule->columns = columns;
    return append_levels(validator);
}

steadfit_status sf_expand_kernel_form(const sf_validator *validator, double *reduced,
                                      double *coefficients) {
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = validator->problem.loss.outputs;
    const size_t line_bytes = (size_t)outputs * sizeof(double);
    const int64_t count = count_beside(validator);
    double *beside = reduced + validator->span.x.columns * outputs;
    double *levels = SF_NEW(&memory, double, (count * outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    memcpy(levels, beside, (size_t)count * line_bytes);
    memmove(beside, beside + count * outputs, validator->problem.design->intercept * line_bytes);
    SF_TRY(sf_kernel_form_expand(&validator->span, reduced, coefficients));
    for (int64_t k = 0; k < count; k++) {
        memcpy(coefficients + validator->beside[k] * outputs, levels + k * outputs, line_bytes);
    }
    return STEADFIT_OK;
}
