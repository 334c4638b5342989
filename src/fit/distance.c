/* The leverage is that of least squares, whatever the loss. It only widens intervals, so a sample
 * of the rows will do. */
#include "fit/distance.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "dataset/subset.h"
#include "fit/terms/terms.h"
#include "linalg/cholesky.h"
#include "linalg/gram.h"
#include "linalg/moments.h"
#include "linalg/quadratic_forms.h"
#include "model/model.h"

/* Each of several targets would need a factor of its own. */
enum { WIDEST_FOR_SEVERAL = 32, ROWS_FOR_NORMS = 128, MOST_ROUNDS = 4 };

/* A row that has a direction nearly to itself can be read back from a Gram matrix. */
static const double TELLING_LEVERAGE = 0.9;

/* Where columns depend on each other, as levels do, a row may still take a direction that none
 * took. That is given so many rows' worth of variance. */
static const double LEAST_ROWS = 0.25;

typedef struct sketch {
    const sf_fit *fit;
    steadfit_data rows;
    double *weights;
    sf_design design;
    double *centers, *scales; /* the design's */
    double *gram, *factor, *forms;
    sf_weighted_rows sample;
} sketch;

static steadfit_data sample_rows(const steadfit_data *data, double wanted, sf_arena *memory) {
    const int64_t stride = (int64_t)ceil((double)sf_global_rows(&data->x) / wanted);
    int64_t *listed = stride > 1 ? SF_NEW(memory, int64_t, data->x.rows / stride + 3) : NULL;
    return listed == NULL
               ? *data
               : sf_data_of_rows(data, sf_list_evenly(&data->x, stride, listed), listed, memory);
}

/* The weights come to sum to 1. Columns that are constant here, or that a lasso does not use, are
 * left out. */
static steadfit_status find_gram(sketch *self, const steadfit_model *model, bool is_exact) {
    const sf_matrix *x = &self->rows.x;
    const sf_run *run = self->design.run;
    const sf_problem *problem = &self->fit->problem;
    const double total = sf_rows_sum(x, run->kernels->sum(x->rows, self->weights));
    self->sample.count = sf_list_positive(x->rows, self->weights, self->sample.rows);
    for (int64_t k = 0; k < self->sample.count; k++) {
        self->sample.weights[k] = self->weights[self->sample.rows[k]] /= total;
    }
    SF_TRY(sf_column_moments(run, x, self->weights, self->centers, self->scales));
    for (int64_t j = 0; j < x->columns; j++) {
        const bool is_used =
            self->scales[j] > 0 && (problem->penalty.l1 == 0 || model->weights[j] != 0);
        self->scales[j] = is_used || is_exact ? sf_design_scale(problem->design, j) : 0;
        self->centers[j] *= self->design.intercept;
    }
    SF_SCOPED_ARENA(memory);
    const sf_gram_work work = sf_gram_work_create(&self->design, &memory);
    return memory.failed ? SF_OUT_OF_MEMORY(run->error)
                         : sf_gram(&work, &self->sample, false, self->gram);
}

/* Of the Gram matrix with a penalty, and with its diagonal raised by a share of itself. */
static steadfit_status factor_gram(sketch *self, double lambda, double share, bool *positive) {
    const int64_t width = sf_design_width(&self->design);
    memcpy(self->factor, self->gram, (size_t)(width * width) * sizeof *self->gram);
    for (int64_t j = 0; j < width; j++) {
        double *diagonal = self->factor + j * width + j;
        const bool is_left_out = j < self->rows.x.columns && self->scales[j] == 0;
        *diagonal = is_left_out || (*diagonal == 0 && share > 0) ? 1 : *diagonal * (1 + share);
    }
    sf_penalty_add_to_matrix(&self->fit->problem, 1, lambda, self->factor);
    return sf_cholesky(self->design.run, width, self->factor, positive);
}

/* Others go with them, or the model's centres and spreads would tell what was left out. */
static steadfit_status drop_telling_rows(sketch *self, int round, bool *any) {
    const sf_matrix *x = &self->rows.x;
    bool positive = false;
    SF_TRY(factor_gram(self, 0, 1e-10, &positive));
    if (positive) {
        SF_TRY(sf_inverse_quadratic_forms(&self->design, self->factor, self->weights, true,
                                          self->forms));
    }
    *any = !positive;
    for (int64_t i = 0; i < x->rows && positive; i++) {
        if (self->weights[i] * self->forms[i] > TELLING_LEVERAGE) {
            self->weights[i] = 0;
            *any = true;
        }
    }
    *any = sf_rows_any(x, *any);
    for (int64_t i = 0; i < x->rows && *any && round == 0; i++) {
        self->weights[i] *= (sf_first_row(x) + i) % 5 > 0;
    }
    return STEADFIT_OK;
}

static double *kept(const double *numbers, int64_t count, steadfit_model *model) {
    double *copy = SF_NEW(&model->memory, double, count);
    return copy != NULL ? memcpy(copy, numbers, (size_t)count * sizeof *copy) : NULL;
}

static void keep_factor(const sketch *self, double rows, steadfit_model *model) {
    sf_conformal *conformal = &model->conformal;
    const int64_t width = sf_design_width(&self->design);
    conformal->centers = kept(self->centers, model->columns, model);
    conformal->scales = kept(self->scales, model->columns, model);
    conformal->factor = SF_NEW(&model->memory, double, sf_packed_start(width));
    for (int64_t j = 0; j < width && !model->memory.failed; j++) {
        for (int64_t k = 0; k <= j; k++) {
            conformal->factor[sf_packed_start(j) + k] = sqrt(rows) * self->factor[j * width + k];
        }
    }
    conformal->has_intercept = self->design.intercept;
    conformal->usual_distance = (double)width / (rows - (double)width);
}

static void start_sketch(sketch *self, sf_arena *memory) {
    const sf_fit *fit = self->fit;
    const sf_matrix *x = &self->rows.x;
    self->centers = SF_NEW(memory, double, x->columns);
    self->scales = SF_NEW(memory, double, x->columns);
    self->design = (sf_design){.run = sf_fit_run(fit),
                               .x = x,
                               .row_squares = self->rows.row_squares,
                               .centers = fit->spec->intercept ? self->centers : NULL,
                               .scales = self->scales,
                               .intercept = fit->spec->intercept,
                               .far_centers = fit->problem.design->far_centers};
    const int64_t width = sf_design_width(&self->design);
    self->gram = SF_NEW(memory, double, (width * width));
    self->factor = SF_NEW(memory, double, (width * width));
    self->forms = SF_NEW(memory, double, x->rows);
    self->weights = SF_NEW(memory, double, x->rows);
    self->sample = (sf_weighted_rows){.rows = SF_NEW(memory, int64_t, x->rows + 1),
                                      .weights = SF_NEW(memory, double, x->rows)};
    for (int64_t i = 0; i < x->rows && !memory->failed; i++) {
        self->weights[i] = self->rows.weights != NULL ? self->rows.weights[i] : 1;
    }
}

/* Leaves the model without a factor if none would be both sound and discreet. */
static steadfit_status learn_leverage(const sf_fit *fit, double rows, steadfit_model *model,
                                      bool *is_exact) {
    SF_SCOPED_ARENA(memory);
    const double width = (double)model->columns + 1;
    const double wanted = *is_exact ? rows : 256 + 5 * width + sf_min(rows / 128, 4096);
    sketch self = {.fit = fit, .rows = sample_rows(fit->data, wanted, &memory)};
    start_sketch(&self, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    bool tells = true;
    double sampled = 0;
    for (int round = 0; round < MOST_ROUNDS && tells; round++) {
        const int64_t count = sf_list_positive(self.rows.x.rows, self.weights, self.sample.rows);
        sampled = (double)sf_rows_count(&self.rows.x, count);
        if (sampled < 1.5 * width + 4) {
            return STEADFIT_OK;
        }
        SF_TRY(find_gram(&self, model, *is_exact));
        SF_TRY(drop_telling_rows(&self, round, &tells));
        *is_exact &= !tells;
    }
    const double lambda = fit->problem.penalty.lambda / sf_problem_curvature(&fit->problem);
    const bool is_singular =
        !tells && sf_factor_condition(sf_design_width(&self.design), self.factor) > 1e8;
    bool positive = false;
    if (*is_exact) {
        SF_TRY(factor_gram(&self, lambda, 0, &positive));
        *is_exact =
            positive && sf_factor_condition(sf_design_width(&self.design), self.factor) < 1e9;
    }
    if (!tells && !*is_exact) {
        SF_TRY(factor_gram(&self, lambda, is_singular ? LEAST_ROWS / sampled : 1e-10, &positive));
    }
    if (positive) {
        keep_factor(&self, rows, model);
        /* A sample's leverages are too large by as much. */
        model->conformal.usual_distance *= (1 - width / rows) / (1 - width / sampled);
    }
    return STEADFIT_OK;
}

/* The squared length stands in for the leverage, with the same mean. Lengths vary more, so only
 * those that are two standard deviations beyond it count as far. */
static steadfit_status learn_length(const sf_fit *fit, double rows, steadfit_model *model) {
    SF_SCOPED_ARENA(memory);
    sf_conformal *conformal = &model->conformal;
    const double *centers = fit->problem.design->centers;
    if (model->spreads == NULL && centers != NULL && !sf_matrix_is_sparse(&fit->data->x)) {
        conformal->centers = kept(centers, model->columns, model);
    }
    const steadfit_data sample = sample_rows(fit->data, ROWS_FOR_NORMS, &memory);
    double *squares = SF_NEW(&memory, double, sample.x.rows);
    conformal->per_square = 1;
    SF_TRY(memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit))
                         : sf_row_distances(sf_fit_run(fit), model, &sample, squares));
    const sf_kernels *kernels = sf_fit_run(fit)->kernels;
    const double count = (double)sf_global_rows(&sample.x);
    const double mean = sf_rows_sum(&sample.x, kernels->sum(sample.x.rows, squares)) / count;
    const double second = sf_rows_sum(&sample.x, kernels->dot(sample.x.rows, squares, squares));
    const double per_square = sf_min(1, (double)model->columns / rows) / mean;
    const double usual = per_square * (mean + 2 * sqrt(sf_max(0, second / count - mean * mean)));
    conformal->per_square = isfinite(usual) ? per_square : 0;
    conformal->usual_distance = isfinite(usual) ? usual : 0;
    return STEADFIT_OK;
}

steadfit_status sf_learn_distance(const sf_fit *fit, steadfit_model *model, bool *is_exact) {
    sf_fit straight = *fit; /* a curve is flat where a row lies far out, but no surer */
    straight.problem = fit->basis != NULL ? fit->basis->plain : fit->problem;
    fit = &straight;
    const double rows = fit->draw.are_counts ? fit->problem.total_weight
                                             : (double)sf_problem_global_rows(&fit->problem);
    const int64_t widest =
        fit->data->shared_ridge != NULL && !*is_exact ? WIDEST_FOR_SEVERAL : SF_WIDEST_LEVERAGE;
    if (model->columns > 0 && model->columns < widest) {
        SF_TRY(learn_leverage(fit, rows, model, is_exact));
    }
    if (model->conformal.factor == NULL) {
        *is_exact = false;
        SF_TRY(learn_length(fit, rows, model));
    }
    return model->memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}
