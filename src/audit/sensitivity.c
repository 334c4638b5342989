#include "audit/sensitivity.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/cholesky.h"
#include "linalg/quadratic_forms.h"
#include "objective/categories.h"
#include "platform/blas.h"

static const sf_hessian_plan EXACT = {.sample = INFINITY};
static const double TOLERANCE = 1e-13;

/* Shares of a column's square that the earlier ones leave. Below the first its pivot may be only
 * rounding, and below the second it does depend on them. */
static const double SUSPECT = 1e-11;
static const double DEPENDENT = 1e-19;

/* Added to I - U'U, so that it has a factor even if it is singular. */
static const double RIDGE = 1e-8;

/* At an optimum Newton's step is next to nothing. Where classes separate it moves scores by 1. */
static const double RUNS_OFF = 0.01;

enum { PANEL_LINES = 256 };

/* ---- The start --------------------------------------------------------------------------- */

/* Copies of a row may lie in different clusters, so each gets its part of the merged weight back.
 */
static void take_weights(sf_sensitivity *self, double *copies) {
    const sf_fit *fit = self->audit->fit;
    const int64_t *originals = fit->spec->audit.cluster_by != NULL ? fit->data->originals : NULL;
    const int64_t rows = sf_problem_rows(&fit->problem);
    for (int64_t i = 0; i < rows && originals != NULL; i++) {
        copies[originals[i]]++;
    }
    for (int64_t i = 0; i < rows; i++) {
        self->weights[i] = originals != NULL ? sf_problem_weight(&fit->problem, originals[i]) /
                                                   copies[originals[i]]
                                             : sf_problem_weight(&fit->problem, i);
    }
    self->problem.weights = self->weights;
}

static void list_units(sf_sensitivity *self) {
    const steadfit_data *data = self->audit->fit->data;
    sf_sampling sampling = sf_fit_sampling(self->audit->fit);
    self->clusters = self->units = sf_units_create(&self->problem, &sampling, &self->memory);
    if (self->audit->fit->spec->audit.cluster_by != NULL) {
        int32_t *clusters = SF_NEW(&self->memory, int32_t, data->x.rows);
        for (int64_t i = 0; i < data->x.rows && clusters != NULL; i++) {
            clusters[i] = data->clusters[sf_data_position(data, i)];
        }
        sampling = (sf_sampling){.groups = clusters, .group_count = data->cluster_count};
        self->clusters = sf_units_create(&self->problem, &sampling, &self->memory);
    }
}

static void hold_resting_columns(sf_sensitivity *self, double *scales) {
    const sf_problem *problem = &self->problem;
    const sf_design *design = problem->design;
    for (int64_t j = 0; j < design->x->columns; j++) {
        const double value = self->point.coefficients[j];
        const bool rests =
            !sf_penalty_is_smooth(problem) &&
            (sf_penalty_binds(problem, j, value) ||
             (value == 0 && problem->penalty.l1 * sf_penalty_factor(problem, j) > 0));
        scales[j] = rests ? 0 : sf_design_scale(design, j);
    }
    self->view = sf_design_viewed(*design, design->centers, scales);
    self->view.levels = (sf_range){0, 0}; /* the factor is to be a plain one */
}

steadfit_status sf_sensitivity_start(const sf_audit *audit, sf_sensitivity *self) {
    const sf_fit *fit = audit->fit;
    const int64_t rows = sf_problem_rows(&fit->problem);
    const int64_t scores = rows * fit->problem.loss.outputs;
    const int64_t size = sf_problem_size(&fit->problem);
    sf_arena *memory = &self->memory;
    *self = (sf_sensitivity){.audit = audit, .run = *sf_fit_run(fit), .size = (int)size};
    self->run.stages = NULL;
    self->problem = sf_problem_bind(&fit->problem, &self->run, memory);
    self->weights = SF_NEW(memory, double, rows);
    self->point = (sf_point){SF_NEW(memory, double, size), SF_NEW(memory, double, scores),
                             SF_NEW(memory, double, size), SF_NEW(memory, double, scores), 0};
    self->slopes = SF_NEW(memory, double, scores);
    self->leverages = SF_NEW(memory, double, rows);
    self->unsettled = SF_NEW(memory, double, size);
    self->pull = SF_NEW(memory, double, size);
    for (int k = 0; k < 3; k++) {
        self->scratch[k] = SF_NEW(memory, double, size);
    }
    double *scales = SF_NEW(memory, double, size);
    if (!memory->failed) {
        memcpy(self->point.coefficients, fit->solution.coefficients, (size_t)size * sizeof(double));
        take_weights(self, self->leverages);
        list_units(self);
        hold_resting_columns(self, scales);
        self->moving = sf_problem_on(self->problem, &self->view);
        self->hessian.problem = &self->moving;
        self->passes = sf_passes_create(self->problem.design, fit->problem.loss.outputs, memory);
        self->packer = sf_packer_create(&self->view, memory);
    }
    return memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}

void sf_sensitivity_release(sf_sensitivity *self) {
    sf_arena_release(&self->hessian.memory);
    sf_arena_release(&self->memory);
}

double sf_sensitivity_cost(const sf_sensitivity *self, const sf_units *units) {
    const double rows = (double)sf_problem_global_rows(&self->problem);
    const double size = self->size;
    const double factor = sf_hessian_cost(&self->moving, EXACT);
    return sf_are_scalar(self, units)
               ? 3 * factor + 150 * rows
               : factor + rows * self->problem.loss.outputs * (100 + size * size / 12) +
                     (double)units->place.total * (5e3 + size * size);
}

double sf_times_present(const sf_sensitivity *self, const sf_units *units, int64_t unit) {
    for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
        const int64_t row = units->rows[k];
        if (self->weights[row] > 0) {
            return round(sf_problem_share(&self->problem, row) / sf_leaving(self, units, row));
        }
    }
    return 0;
}

/* ---- The factor -------------------------------------------------------------------------- */

void sf_whiten(const sf_sensitivity *self, int count, double *lines) {
    SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, count,
                        self->size, 1, self->factor, self->size, lines, self->size));
}

void sf_unwhiten(const sf_sensitivity *self, double *vector) {
    SF_BLAS(cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, self->size,
                        self->factor, self->size, vector, 1));
}

void sf_sensitivity_to_raw(const sf_sensitivity *self, double *change) {
    sf_design_to_raw(&self->view, self->problem.loss.outputs, change);
    sf_measure_from_references(&self->moving, change);
}

/* How far a change in a raw coefficient moves the scores. */
static double part_of(const sf_sensitivity *self, const double *raw, int at) {
    const int64_t column = at / self->problem.loss.outputs;
    const double sd =
        column < self->view.x->columns ? self->audit->coefficients.column_sds[column] : 0;
    return fabs(raw[at]) * (sd > 0 ? sd : 1);
}

/* Turns a change into the data's units, and gives its largest part. */
static double measure_parts(const sf_sensitivity *self, double *change) {
    sf_design_to_raw(&self->view, self->problem.loss.outputs, change);
    double largest = 0;
    for (int at = 0; at < self->size; at++) {
        largest = sf_max(largest, part_of(self, change, at));
    }
    return largest;
}

void sf_unsettle(sf_sensitivity *self, double *change) {
    const double rounding = 1e-6 * measure_parts(self, change);
    sf_measure_from_references(&self->moving, change);
    for (int at = 0; at < self->size; at++) {
        self->unsettled[at] = part_of(self, change, at) > rounding ? 1 : self->unsettled[at];
    }
}

/* A suspect column stays if the rows themselves bear its pivot out, as for the cube of a year. */
static void drop_dependent_columns(sf_sensitivity *self, double *factor) {
    const bool can_measure =
        self->problem.loss.outputs == 1 && sf_penalty_is_smooth(&self->problem);
    double *direction = self->scratch[0];
    self->is_blurred = false;
    for (int64_t j = 0; j < self->size; j++) {
        if (sf_cholesky_pivot_share(self->size, factor, j) >= SUSPECT) {
            continue;
        }
        sf_cholesky_residual_direction(self->size, factor, j, direction);
        const double square = self->hessian.unpenalised[j];
        const double left = can_measure && square > 0
                                ? sf_hessian_along(&self->problem, &self->passes, direction,
                                                   self->point.curvatures, self->slopes)
                                : 0;
        self->is_blurred |= left > DEPENDENT * square;
        if (!(fabs(left / pow(factor[j * (self->size + 1)], 2) - 1) < 0.25)) {
            sf_cholesky_drop_column(self->size, factor, j);
            sf_unsettle(self, direction);
        }
    }
}

/* Solves a quadratic, and polishes any other optimum. */
static void take_newton_step(sf_sensitivity *self) {
    const size_t bytes = (size_t)self->size * sizeof(double);
    double *step = self->point.gradient;
    sf_cholesky_solve(self->size, self->factor, step, 1);
    if (!self->problem.loss.kind->quadratic &&
        measure_parts(self, memcpy(self->scratch[0], step, bytes)) > RUNS_OFF) {
        sf_unsettle(self, step);
        return;
    }
    self->run.kernels->add(self->size, -1, step, self->point.coefficients);
    sf_problem_evaluate(&self->problem, &self->passes, &self->point);
}

steadfit_status sf_sensitivity_refit(sf_sensitivity *self, const sf_hessian *known) {
    const sf_problem *problem = &self->problem;
    sf_point *point = &self->point;
    const bool smooth = sf_penalty_is_smooth(problem);
    if (smooth && known == NULL && !problem->loss.kind->quadratic) {
        sf_stopping stopping = sf_stopping_for(problem, TOLERANCE);
        stopping.estimate_suffices = true;
        SF_TRY(
            sf_solve(problem, &stopping, NULL,
                     &(sf_solution){.coefficients = point->coefficients, .scores = point->scores}));
    }
    sf_problem_evaluate(problem, &self->passes, point);
    memset(self->unsettled, 0, (size_t)self->size * sizeof *self->unsettled);
    if (known != NULL) {
        self->factor = known->factor;
    } else {
        self->moving.penalty = problem->penalty;
        SF_TRY(sf_hessian_update(&self->hessian, EXACT, point->curvatures));
        self->factor = self->hessian.factor;
        drop_dependent_columns(self, self->hessian.factor);
    }
    if (smooth) {
        take_newton_step(self);
    }
    sf_problem_all_losses(problem, point->scores, NULL, self->slopes, point->curvatures);
    return STEADFIT_OK;
}

steadfit_status sf_find_leverages(sf_sensitivity *self, const sf_units *units) {
    SF_TRY(sf_inverse_quadratic_forms(&self->view, self->factor, self->weights, false,
                                      self->leverages));
    for (int64_t i = 0; i < sf_problem_rows(&self->problem); i++) {
        self->leverages[i] *= sf_leaving(self, units, i) * self->point.curvatures[i];
    }
    return STEADFIT_OK;
}

/* ---- Units of several scores ------------------------------------------------------------- */

/* Writes a line for each of the row's outputs, whose squares sum to the curvature that leaves. That
 * of a simplex is the sum of p_k (e_k - p)(e_k - p)'. */
static void pack_row(sf_sensitivity *self, int64_t row, double leaving, double *lines) {
    const int32_t outputs = self->problem.loss.outputs;
    const int64_t width = sf_design_width(&self->view);
    const double *curvatures = self->point.curvatures + row * outputs;
    double *z = self->scratch[0];
    sf_pack_row(&self->packer, row, 1, false, z);
    for (int32_t k = 0; k < outputs; k++) {
        const double root = sqrt(leaving * curvatures[k]);
        const double slope = leaving * self->slopes[row * outputs + k];
        for (int32_t l = 0; l < outputs; l++) {
            const double part = outputs > 1 ? root * ((k == l) - curvatures[l]) : root;
            for (int64_t j = 0; j < width; j++) {
                lines[(k * width + j) * outputs + l] = part * z[j];
            }
        }
        for (int64_t j = 0; j < width; j++) {
            self->pull[j * outputs + k] += slope * z[j];
        }
    }
}

static int system_side(const sf_sensitivity *self) {
    return (int)sf_min_count(self->line_count, self->size);
}

steadfit_status sf_take_unit(sf_sensitivity *self, const sf_units *units, int64_t unit) {
    const int32_t outputs = self->problem.loss.outputs;
    const int64_t size = self->size;
    const int64_t room = size + PANEL_LINES;
    if (self->lines == NULL) {
        self->lines = SF_NEW(&self->memory, double, ((room + 1) * size));
        self->system = SF_NEW(&self->memory, double, (size * size));
    }
    if (self->memory.failed) {
        return SF_OUT_OF_MEMORY(self->run.error);
    }
    const int64_t end = units->starts[unit + 1];
    self->line_count = (int)sf_min_count((end - units->starts[unit]) * outputs, size + 1);
    const int side = system_side(self);
    const bool tall = self->line_count > size;
    memset(self->system, 0, (size_t)side * (size_t)side * sizeof(double));
    memset(self->pull, 0, (size_t)size * sizeof(double));
    for (int64_t k = units->starts[unit]; k < end;) {
        int count = 0;
        const sf_range panel = {k, sf_min_count(end - k, room / outputs)};
        SF_FOR_EACH_LISTED (place, self->view.x, units->rows, panel) {
            const int64_t row = units->rows[place];
            pack_row(self, row, sf_leaving(self, units, row), self->lines + count * size);
            count += outputs;
        }
        k += panel.count;
        double *pull = memcpy(self->lines + count * size, self->pull, (size_t)size * sizeof *pull);
        sf_whiten(self, count + 1, self->lines);
        if (k == end) {
            memcpy(self->pull, pull, (size_t)size * sizeof *pull);
        }
        SF_BLAS(cblas_dsyrk(CblasRowMajor, CblasLower, tall ? CblasTrans : CblasNoTrans, side,
                            tall ? count : self->size, -1, self->lines, self->size, 1, self->system,
                            side));
    }
    for (int64_t at = 0; at < side; at++) {
        self->system[at * (side + 1)] += 1 + RIDGE;
    }
    return sf_cholesky_jittered(&self->run, side, self->system, self->scratch[0], &(double){0});
}

/* With the ridge; for few lines, by Woodbury's identity. */
static void solve_ridged(sf_sensitivity *self, double *vector) {
    const sf_kernels *kernels = self->run.kernels;
    if (self->line_count > self->size) {
        sf_cholesky_solve(self->size, self->system, vector, 1);
        return;
    }
    const sf_matrix lines = {self->line_count, self->size, SF_DOUBLES, .values = self->lines};
    kernels->scores(&lines, sf_all_rows(&lines), 1, vector, self->scratch[0]);
    sf_cholesky_solve(self->line_count, self->system, self->scratch[0], 1);
    kernels->accumulate(&lines, sf_all_rows(&lines), 1, self->scratch[0], vector);
    for (int at = 0; at < self->size; at++) {
        vector[at] /= 1 + RIDGE;
    }
}

/* A second solve takes out the ridge's bias. */
void sf_solve_without_unit(sf_sensitivity *self, double *vector) {
    solve_ridged(self, vector);
    solve_ridged(self, memcpy(self->scratch[1], vector, (size_t)self->size * sizeof *vector));
    self->run.kernels->add(self->size, RIDGE, self->scratch[1], vector);
}

/* Inverse iteration leaves of any vector only what lies along the singular directions. */
void sf_unsettle_without_unit(sf_sensitivity *self) {
    const int64_t side = system_side(self);
    bool suspect = false;
    for (int64_t at = 0; at < side; at++) {
        suspect |= self->system[at * (side + 1)] < 0.1;
    }
    double *probe = self->scratch[1];
    for (int at = 0; at < self->size && suspect; at++) {
        probe[at] = RIDGE * RIDGE * RIDGE * sin((1.0 + at) * (1.0 + at));
    }
    for (int count = 0; count < 3 && suspect; count++) {
        solve_ridged(self, probe);
    }
    if (suspect && self->run.kernels->largest_size(self->size, probe) > 1e-6) {
        sf_unwhiten(self, probe);
        sf_unsettle(self, probe);
    }
}

sf_jackknife sf_jackknife_of(const sf_sensitivity *self) {
    const sf_units *units = &self->clusters;
    const bool grouped = units->kind == SF_GROUP_UNITS;
    const bool has_leverages = !grouped && sf_are_scalar(self, units);
    double count = 0;
    double fitted = 0;
    for (int64_t unit = 0; unit < units->count; unit++) {
        const double times = sf_times_present(self, units, unit);
        count += times;
        fitted += has_leverages ? times * self->leverages[units->rows[unit]] : 0;
    }
    SF_ROWS_SUM_EACH(self->view.x, &count, &fitted);
    return (sf_jackknife){count, sf_max(round(count - (has_leverages ? fitted : 1)), 1),
                          grouped ? (count - 1) / count : 1};
}
