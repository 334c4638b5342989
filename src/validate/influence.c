/* How the coefficients change when a unit leaves. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "validate/validator.h"

/* By its number in a list; -1 if the row is in none of this process's. */
static int64_t unit_of_row(const sf_units *units, int64_t row) {
    for (int64_t unit = 0; unit < units->count; unit++) {
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            if (units->rows[k] == row) {
                return units->place.first + unit;
            }
        }
    }
    return -1;
}

/* The Newton step is H^-1 Z' (g + D s), for the slopes g and curvatures D that leave, and the
 * scores' move s. */
static steadfit_status move_by_factor(sf_validator *validator, int64_t unit, sf_arena *memory,
                                      double *change) {
    const sf_problem *problem = &validator->problem;
    const int32_t outputs = problem->loss.outputs;
    const int64_t width = sf_design_width(problem->design);
    const sf_packer packer = sf_packer_create(problem->design, memory);
    double *packed = SF_NEW(memory, double, width);
    double *slopes = SF_NEW(memory, double, outputs);
    double *moves = SF_NEW(memory, double, outputs);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    const sf_matrix line = {1, width, SF_DOUBLES, .values = packed};
    const sf_range members = sf_unit_members(&validator->units, unit);
    for (int64_t k = members.first; k < members.first + members.count; k++) {
        const int64_t row = validator->units.rows[k];
        for (int32_t output = 0; output < outputs; output++) {
            const int64_t at = row * outputs + output;
            moves[output] = validator->result.scores[at] - validator->point.scores[at];
        }
        sf_loss_hessian_product(&validator->problem.loss, 1,
                                validator->point.curvatures + row * outputs, moves, slopes);
        problem->loss.kernels->add(outputs, 1, validator->slopes + row * outputs, slopes);
        sf_pack_row(&packer, row, validator->units.leaving[row], false, packed);
        problem->loss.kernels->accumulate(&line, (sf_range){0, 1}, outputs, slopes, change);
    }
    sf_rows_sum_array(problem->design->x, sf_problem_size(problem), change);
    sf_hessian_solve(&validator->hessian, change);
    return STEADFIT_OK;
}

/* Without a factor, a refit needs a gap well below what its unit's leaving gains. The rows in
 * question gain far more than a typical one, which spares softmax half of its passes. */
static double tolerance_for(const sf_validator *validator, int count, const int64_t *units) {
    const sf_problem *problem = &validator->problem;
    if (validator->well_conditioned) {
        return sf_refit_tolerance(problem);
    }
    double least = sf_loss_is_simplex(&problem->loss) ? INFINITY : 0;
    for (int k = 0; k < count; k++) {
        const sf_range members = sf_unit_members(&validator->units, units[k]);
        if (members.count > 0) {
            least = fmin(least, validator->result.influences[validator->units.rows[members.first]]);
        }
    }
    const double gain = -sf_rows_max(problem->design->x, -least) / problem->total_weight;
    return fmax(sf_check_tolerance(validator),
                gain > 0 ? fmin(1e-4 * gain / validator->point.objective, 1e-7) : 0);
}

static steadfit_status move_units(sf_validator *validator, int count, const int64_t *units,
                                  sf_arena *memory, double *changes) {
    const sf_problem *problem = &validator->problem;
    const int64_t size = sf_problem_size(problem);
    /* At high leverage a refit is much truer than a step. */
    const bool cheap_refit =
        !problem->loss.kind->quadratic && sf_affordable_refits(validator, SF_FOR_INFLUENCE) >= 1;
    bool drops_levels = false;
    for (int k = 0; k < count; k++) {
        drops_levels |= sf_unit_drops_level(validator, units[k]);
    }
    if (validator->well_conditioned && !cheap_refit &&
        !sf_rows_any(problem->design->x, drops_levels)) {
        for (int k = 0; k < count; k++) {
            SF_TRY(move_by_factor(validator, units[k], memory, changes + k * size));
        }
        return STEADFIT_OK;
    }
    sf_refitting refitting = {.count = count,
                              .units = units,
                              .tolerance = tolerance_for(validator, count, units),
                              .coefficients = changes};
    SF_TRY(sf_refit_units(validator, &refitting));
    for (int k = 0; k < count; k++) {
        problem->loss.kernels->add(size, -1, validator->point.coefficients, changes + k * size);
    }
    return STEADFIT_OK;
}

const sf_hessian *sf_validator_optimum(const sf_validator *validator, double *coefficients) {
    const sf_hessian *hessian = &validator->hessian;
    if (!validator->well_conditioned || validator->kernel_form || hessian->factor == NULL ||
        hessian->schur != NULL || !sf_hessian_plan_is_exact(&validator->problem, hessian->plan)) {
        return NULL;
    }
    memcpy(coefficients, validator->point.coefficients,
           (size_t)sf_problem_size(&validator->problem) * sizeof *coefficients);
    return hessian;
}

steadfit_status sf_validator_coefficient_changes(sf_validator *validator, int count,
                                                 const int64_t *rows, double *changes) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = validator->problem.design->x;
    const int64_t size = sf_problem_size(&validator->problem);
    const int64_t whole_size = sf_problem_size(validator->request.problem);
    int64_t *units = SF_NEW(&memory, int64_t, count);
    double *own = validator->kernel_form ? SF_NEW(&memory, double, (count * size)) : changes;
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(validator->problem.design->run->error);
    }
    for (int k = 0; k < count; k++) {
        const int64_t own_unit = unit_of_row(&validator->units, sf_local_row(x, rows[k]));
        units[k] = (int64_t)sf_rows_max(x, (double)own_unit);
    }
    memset(changes, 0, (size_t)(count * whole_size) * sizeof *changes);
    SF_TRY(move_units(validator, count, units, &memory, own));
    for (int k = 0; k < count && validator->kernel_form; k++) {
        SF_TRY(sf_expand_kernel_form(validator, own + k * size, changes + k * whole_size));
    }
    return STEADFIT_OK;
}
