/* Each coefficient's jackknife standard error: HC3 for rows, and CR3 for clusters. */
#include <math.h>
#include <string.h>

#include "audit/experiments.h"
#include "audit/sensitivity.h"
#include "base/error.h"
#include "linalg/cholesky.h"
#include "platform/blas.h"

/* Processor cycles that a penalised fit's variability may take unasked. */
static const double UNASKED = 1e9;

const char *sf_sensitivity_obstacle(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    if (!sf_fit_is_exact(fit)) {
        return "the exact solver";
    }
    if (fit->spec->bounds.certifies) {
        return "a fit without --certify";
    }
    if (problem->loss.kind->kinked) {
        return "a loss without a kink";
    }
    if (problem->loss.outputs > 1 &&
        !(sf_loss_is_simplex(&problem->loss) && sf_penalty_is_smooth(problem))) {
        return "two classes, or softmax without l1";
    }
    return sf_problem_size(problem) == 0 || sf_problem_size(problem) > SF_MOST_SENSITIVE
               ? "from 1 to 4,096 coefficients"
               : NULL;
}

static const char *find_obstacle(const sf_sensitivity *self, bool penalised) {
    const sf_audit_spec *asked = &self->audit->fit->spec->audit;
    bool alone = false;
    for (int64_t i = 0; i < sf_problem_rows(&self->problem); i++) {
        alone |= self->clusters.alone[i];
    }
    if (sf_rows_any(self->view.x, alone)) {
        return "two independent rows or clusters, of each class if there are classes";
    }
    const double cost = sf_sensitivity_cost(self, &self->clusters);
    if (isinf(cost)) {
        return "more memory";
    }
    return cost > UNASKED && penalised && !asked->full && asked->cluster_by == NULL
               ? "--full, on data of this size"
               : NULL;
}

/* The moves' squares sum to the sandwich H^-1 (sum of z z' (slope / (1 - leverage))^2) H^-1. */
static steadfit_status sum_over_rows(sf_sensitivity *self, double *squares) {
    SF_SCOPED_ARENA(memory);
    const sf_units *units = &self->clusters;
    const int64_t size = self->size;
    const sf_gram_work work = sf_gram_work_create(&self->view, &memory);
    sf_weighted_rows sample = {units->count, units->rows, SF_NEW(&memory, double, units->count)};
    double *bread = SF_NEW(&memory, double, (size * size));
    double *meat = SF_NEW(&memory, double, (size * size));
    double *product = SF_NEW(&memory, double, (size * size));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(self->run.error);
    }
    SF_TRY(sf_find_leverages(self, units));
    for (int64_t unit = 0; unit < units->count; unit++) {
        const int64_t row = units->rows[unit];
        const double pull = sf_leaving(self, units, row) * self->slopes[row];
        if (self->leverages[row] < SF_FULL_LEVERAGE) {
            sample.weights[unit] =
                sf_times_present(self, units, unit) * pow(pull / (1 - self->leverages[row]), 2);
        } else {
            sf_pack_row(&self->packer, row, 1, false, product);
            sf_cholesky_solve(size, self->factor, product, 1);
            sf_unsettle(self, product);
        }
    }
    SF_TRY(sf_gram(&work, &sample, false, meat));
    sf_cholesky_invert(&self->run, size, self->factor, bread);
    for (int64_t j = 0; j < size; j++) {
        sf_sensitivity_to_raw(self, bread + j * size);
    }
    SF_BLAS(cblas_dsymm(CblasRowMajor, CblasLeft, CblasLower, self->size, self->size, 1, meat,
                        self->size, bread, self->size, 0, product, self->size));
    for (int64_t at = 0; at < size * size; at++) {
        squares[at % size] += bread[at] * product[at];
    }
    return STEADFIT_OK;
}

static steadfit_status sum_over_blocks(sf_sensitivity *self, double *squares) {
    const sf_units *units = &self->clusters;
    for (int64_t unit = 0; unit < units->count; unit++) {
        SF_TRY(sf_take_unit(self, units, unit));
        sf_unsettle_without_unit(self);
        double *move = self->pull;
        sf_solve_without_unit(self, move);
        sf_unwhiten(self, move);
        sf_sensitivity_to_raw(self, move);
        const double times = sf_times_present(self, units, unit);
        for (int at = 0; at < self->size; at++) {
            squares[at] += times * move[at] * move[at];
        }
        if (!sf_is_sharded(self->view.x)) {
            SF_TRY(sf_run_poll(&self->run, "standard errors", NAN));
        }
    }
    sf_rows_sum_array(self->view.x, self->size, squares);
    return STEADFIT_OK;
}

steadfit_status sf_find_standard_errors(sf_audit *audit, const sf_validator *validator) {
    const sf_fit *fit = audit->fit;
    sf_standard_errors *found = &audit->standard_errors;
    *found = (sf_standard_errors){.obstacle = sf_sensitivity_obstacle(fit),
                                  .penalised = fit->problem.penalty.lambda > 0 ||
                                               fit->problem.penalty.l1 > 0};
    SF_SCOPED_SENSITIVITY(self);
    if (found->obstacle == NULL) {
        SF_TRY(sf_sensitivity_start(audit, &self));
        found->obstacle = find_obstacle(&self, found->penalised);
    }
    if (found->obstacle != NULL) {
        return fit->spec->audit.cluster_by == NULL
                   ? STEADFIT_OK
                   : SF_FAIL(sf_fit_error(fit), STEADFIT_BAD_ARGUMENT,
                             "--cluster is for standard errors, which need %s", found->obstacle);
    }
    double *errors = SF_NEW(fit->memory, double, self.size);
    if (errors == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(sf_sensitivity_refit(&self, sf_validator_optimum(validator, self.point.coefficients)));
    SF_TRY((sf_are_scalar(&self, &self.clusters) ? sum_over_rows : sum_over_blocks)(&self, errors));
    sf_rows_max_array(self.view.x, self.size, self.unsettled);
    const sf_jackknife jackknife = sf_jackknife_of(&self);
    for (int at = 0; at < self.size; at++) {
        errors[at] =
            errors[at] > 0 && self.unsettled[at] == 0 ? sqrt(jackknife.scale * errors[at]) : NAN;
    }
    found->values = errors;
    found->freedom = jackknife.freedom;
    found->clusters = self.clusters.kind == SF_GROUP_UNITS ? (int64_t)jackknife.units : 0;
    return STEADFIT_OK;
}
