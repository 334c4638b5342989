#include "model/chance.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "model/predict.h"
#include "objective/problem.h"
#include "platform/parallel.h"

/* The variables are the parts, then these two, and then the targets: one for each output named. */
enum { REST, CONSTANT, FIRST_TARGET, MOST_VARIABLES = 2 * SF_MOST_PARTS + FIRST_TARGET };

/* Most leading columns of many rows are settled by a sample of them. The others take all the
 * rows, and to save time only a few rivals, beside the rest of the score. */
enum { BLOCK = 64, SAMPLE_STRIDE = 16, FEWEST_TO_SAMPLE = 8192, RIVALS = 2 };
static const double SETTLED_BY_SAMPLE = 1e-3;

/* The three tests of a column are worth about two independent ones. */
static const double TESTS_OF_A_COLUMN = 2;

/* A variable with less than this share of its variance left depends on the others. */
static const double DEPENDENT = 1e-10;

/* With more than this share, it can be told from them. */
static const double DISTINCT = 0.1;

typedef double products[MOST_VARIABLES][MOST_VARIABLES];

/* Doubles only, so that they add up as an array. */
typedef struct sums {
    products gram;
    double scatter[SF_MOST_PARTS]; /* of part x target, over the independent units */
    double squared_weights;
    double groups;
} sums;

typedef struct study {
    const sf_run *run;
    const steadfit_model *model;
    const steadfit_data *data;
    const sf_chance_test *test;
    const double *weights; /* as the model scores rows */
    const double *targets;
    const double *precisions; /* of the targets, with a mean of 1; NULL if they are alike */
    int count;                /* of the parts that are studied */
    int variables;
    int target_of[SF_MOST_PARTS];
    int32_t outputs[MOST_VARIABLES]; /* by target */
    double means[MOST_VARIABLES];
    bool has_rest;
    uint8_t *part_of; /* for sparse rows, by feature: 1 + its part, or 0 */
    int64_t stride;
    int threads;
    sums *found;        /* by thread */
    double *group_sums; /* for each group: part x target, and then its weight */
} study;

/* ---- The sums -------------------------------------------------------------------------- */

static double target_at(const study *self, int variable, int64_t row) {
    const bool is_one_of_many = self->model->task.loss->task == SF_MANY_CLASSES;
    return is_one_of_many ? self->targets[row] == self->outputs[variable] : self->targets[row];
}

/* A feature of no part goes to the rest, which is cheaper than passing it over. */
static void fill_sparse_parts(const study *self, sf_range rows, double values[][BLOCK]) {
    const sf_matrix x = self->data->x;
    const int count = self->count;
    double *lines[SF_MOST_PARTS + 1] = {values[count + REST]};
    const double *weights[SF_MOST_PARTS + 1] = {self->weights};
    for (int k = 0; k < count; k++) {
        lines[k + 1] = values[k];
        weights[k + 1] = self->weights + self->test->parts[k].output * x.columns;
    }
    for (int64_t i = 0; i < rows.count; i++) {
        const int64_t end = sf_matrix_start(&x, rows.first + i + 1);
        for (int64_t entry = sf_matrix_start(&x, rows.first + i); entry < end; entry++) {
            const int64_t j = sf_matrix_index(&x, entry);
            lines[self->part_of[j]][i] += sf_matrix_value(&x, entry) * weights[self->part_of[j]][j];
        }
    }
    if (!self->has_rest) {
        memset(lines[0], 0, sizeof *values);
    }
}

static void add_dense_column(const sf_matrix *x, sf_range rows, int64_t column, double weight,
                             double *restrict line) {
    const int64_t stride = x->columns;
    const int64_t first = rows.first * stride + column;
    if (x->value_type == SF_DOUBLES) {
        const double *cells = (const double *)x->values + first;
        for (int64_t i = 0; i < rows.count; i++) {
            line[i] += weight * cells[i * stride];
        }
    } else {
        const float *cells = (const float *)x->values + first;
        for (int64_t i = 0; i < rows.count; i++) {
            line[i] += weight * cells[i * stride];
        }
    }
}

static void fill_dense_parts(const study *self, sf_range rows, double values[][BLOCK]) {
    const sf_matrix *x = &self->data->x;
    double *rest = values[self->count + REST];
    if (self->has_rest) {
        self->run->kernels->scores(x, rows, 1, self->weights, rest);
    }
    for (int k = 0; k < self->count; k++) {
        const sf_score_part *part = &self->test->parts[k];
        for (int64_t j = part->features.first; j < part->features.first + part->features.count;
             j++) {
            add_dense_column(x, rows, j, self->weights[part->output * x->columns + j], values[k]);
        }
        if (self->has_rest) {
            self->run->kernels->add(rows.count, -1, values[k], rest);
        }
    }
}

static double precision_at(const study *self, int64_t row) {
    return self->precisions != NULL ? self->precisions[row] : 1;
}

/* Each variable less its mean, and times the root of the row's weight and precision. */
static void fill_block(const study *self, sf_range rows, double values[][BLOCK]) {
    const int count = self->count;
    const double *weights = self->data->weights;
    for (int v = 0; v < self->variables; v++) {
        const double start = v == count + CONSTANT ? 1 : -self->means[v];
#pragma omp simd
        for (int i = 0; i < BLOCK; i++) {
            values[v][i] = start;
        }
    }
    (sf_matrix_is_sparse(&self->data->x) ? fill_sparse_parts : fill_dense_parts)(self, rows,
                                                                                 values);
    for (int v = count + FIRST_TARGET; v < self->variables; v++) {
        for (int64_t i = 0; i < rows.count; i++) {
            const bool counts = weights == NULL || weights[rows.first + i] > 0;
            values[v][i] += counts ? target_at(self, v, rows.first + i) : 0;
        }
    }
    for (int64_t i = 0; i < rows.count && (weights != NULL || self->precisions != NULL); i++) {
        const double weight = weights != NULL ? weights[rows.first + i] : 1;
        const double root = sqrt(weight * precision_at(self, rows.first + i));
        for (int v = 0; v < self->variables; v++) {
            values[v][i] *= root;
        }
    }
}

static void add_block(const study *self, sf_range rows, double values[][BLOCK], sums *found) {
    const steadfit_data *data = self->data;
    const sf_kernels *kernels = self->run->kernels;
    const int count = self->count;
    double per_copy[BLOCK];
    fill_block(self, rows, values);
    for (int v = 0; v < self->variables; v++) {
        for (int other = 0; other <= v; other++) {
            found->gram[v][other] += kernels->dot(rows.count, values[v], values[other]);
        }
    }
    for (int64_t i = 0; i < rows.count; i++) {
        const double weight = data->weights != NULL ? data->weights[rows.first + i] : 1;
        per_copy[i] = data->weights_are_counts && weight > 0 ? 1 / weight : 1;
        found->squared_weights += weight * weight * per_copy[i];
        if (data->groups != NULL) {
            double *group = self->group_sums + (int64_t)data->groups[rows.first + i] * (count + 1);
            for (int k = 0; k < count; k++) {
                group[k] += values[k][i] * values[self->target_of[k]][i];
            }
            group[count] += weight * precision_at(self, rows.first + i);
        }
    }
    for (int k = 0; k < count; k++) {
        const double *targets = values[self->target_of[k]];
        double scatter = 0;
#pragma omp simd reduction(+ : scatter)
        for (int64_t i = 0; i < rows.count; i++) {
            scatter += per_copy[i] * (values[k][i] * targets[i]) * (values[k][i] * targets[i]);
        }
        found->scatter[k] += scatter;
    }
}

static void add_rows(const void *context, int64_t thread) {
    double values[MOST_VARIABLES][BLOCK] = {{0}};
    const study *self = context;
    const sf_matrix *x = &self->data->x;
    const sf_range own = sf_part_of_rows(x, (int)thread, self->threads);
    SF_FOR_EACH_BLOCK (block, x, own, BLOCK) {
        if ((sf_first_row(x) + block.first) / BLOCK % self->stride == 0) {
            add_block(self, block, values, &self->found[thread]);
        }
    }
}

/* About each group's share of the total, which a real effect would otherwise add to. */
static void scatter_by_group(const study *self, sums *found) {
    const int count = self->count;
    const double total = found->gram[count + CONSTANT][count + CONSTANT];
    const double *end = self->group_sums + (int64_t)self->data->group_count * (count + 1);
    double scatter[SF_MOST_PARTS] = {0};
    for (const double *group = self->group_sums; group < end; group += count + 1) {
        found->groups += group[count] > 0;
        for (int k = 0; k < count; k++) {
            const double off = group[k] - group[count] / total * found->gram[self->target_of[k]][k];
            scatter[k] += off * off;
        }
    }
    for (int k = 0; k < count; k++) {
        const int y = self->target_of[k];
        scatter[k] /= 1 + pow(found->gram[y][k], 2) / (found->gram[k][k] * found->gram[y][y]);
        found->scatter[k] =
            sf_max(found->scatter[k], scatter[k] * found->groups / sf_max(found->groups - 1, 1));
    }
}

static const sums *sum_rows(const study *self) {
    const steadfit_data *data = self->data;
    const int64_t size = sizeof(sums) / sizeof(double);
    sums *all = self->found;
    memset(all, 0, (size_t)self->threads * sizeof *all);
    memset(self->group_sums, 0,
           (size_t)data->group_count * (size_t)(self->count + 1) * sizeof(double));
    sf_for_each_part(self->threads, add_rows, self);
    for (int thread = 1; thread < self->threads; thread++) {
        self->run->kernels->add(size, 1, (const double *)&all[thread], (double *)all);
    }
    sf_rows_sum_array(&data->x, size, (double *)all);
    for (int v = 0; v < self->variables; v++) {
        for (int other = 0; other < v; other++) {
            all->gram[other][v] = all->gram[v][other];
        }
    }
    if (data->groups != NULL) {
        scatter_by_group(self, all);
    }
    return all;
}

/* ---- The tests ------------------------------------------------------------------------- */

typedef struct regression {
    const study *of;
    const sums *found;
    products swept; /* by the sweep operator (Goodnight 1979), for the variables that are in */
    bool is_in[MOST_VARIABLES];
    double freedom;   /* left to the residuals */
    double inflation; /* of variances */
    int size;         /* the variables that are in */
} regression;

static bool is_independent(const regression *fit, int v) {
    return fit->swept[v][v] > DEPENDENT * fit->found->gram[v][v];
}

static void bring_in(regression *fit, int v) {
    if (fit->is_in[v] || !is_independent(fit, v)) {
        return;
    }
    const double pivot = fit->swept[v][v];
    for (int a = 0; a < fit->of->variables; a++) {
        const double factor = fit->swept[a][v] / pivot;
        for (int b = 0; b < fit->of->variables && a != v; b++) {
            fit->swept[a][b] -= b != v ? factor * fit->swept[v][b] : 0;
        }
    }
    for (int a = 0; a < fit->of->variables; a++) {
        fit->swept[a][v] = fit->swept[v][a] = fit->swept[a][v] / pivot;
    }
    fit->swept[v][v] = -1 / pivot;
    fit->is_in[v] = true;
    fit->size++;
    fit->freedom -= v < fit->of->count ? fit->of->test->parts[v].freedom : 1;
}

/* Beyond one degree of freedom, by Wilson and Hilferty's cube root. */
static double chi_squared_tail(double value, double freedom) {
    const double variance = 2 / (9 * freedom);
    return freedom <= 1 ? erfc(sqrt(value / 2))
                        : erfc((cbrt(value / freedom) - 1 + variance) / sqrt(2 * variance)) / 2;
}

/* The F test of one part beside those that are in. Its variance is the larger of the usual one and
 * the one that rows or groups show, which allows for rare values and uneven noise. */
static double chance_of(const regression *fit, int k) {
    const sums *found = fit->found;
    const int y = fit->of->target_of[k];
    const int constant = fit->of->count + CONSTANT;
    const double own = fit->of->test->parts[k].freedom;
    const double freedom = fit->freedom - (fit->is_in[k] ? 0 : own);
    if (!(fit->swept[k][y] > 0 && freedom >= 1 && (fit->is_in[k] || is_independent(fit, k)))) {
        return 1;
    }
    const double gain = fit->swept[k][y] * fit->swept[k][y] / fabs(fit->swept[k][k]);
    const double left =
        sf_max(fit->swept[y][y] - (fit->is_in[k] ? 0 : gain), DEPENDENT * found->gram[y][y]);
    const double total = found->gram[constant][constant];
    const double usual = found->squared_weights / total;
    const double shown = found->scatter[k] * total / (found->gram[k][k] * found->gram[y][y]);
    double statistic = gain / (left / freedom) / fit->inflation / sf_max(shown / usual, 1);
    double units = freedom;
    if (found->groups > 0) {
        /* Each variable may use a group up, and products of two are worth half their number. */
        const double spare = sf_max(found->groups - fit->size, 1);
        statistic *= spare / found->groups;
        units = sf_clamp(spare / 2, 1, freedom);
    }
    return chi_squared_tail((units + own / 2 - 1) * log1p(statistic / units), own);
}

static void test_part(const regression *fit, int k, double *chances) {
    const int32_t outputs = sf_task_outputs(&fit->of->model->task);
    const double tests = TESTS_OF_A_COLUMN * fit->of->test->columns * (outputs > 2 ? outputs : 1);
    chances[k] = sf_min(chances[k], tests * chance_of(fit, k));
}

static void test_parts(const regression *fit, double *chances) {
    for (int k = 0; k < fit->of->count; k++) {
        test_part(fit, k, chances);
    }
}

/* Noise that is correlated with a real column passes alone. So it must also add something to the
 * stronger ones that have passed, unless it is too like them for that to be told. */
static void test_alone(regression *fit, double *chances) {
    double variances[SF_MOST_PARTS] = {0};
    for (int k = 0; k < fit->of->count; k++) {
        chances[k] = 1;
        variances[k] = fit->swept[k][k];
    }
    test_parts(fit, chances);
    for (int k = 0; k < fit->of->count; k++) {
        if (chances[k] <= SF_CHANCE_LEVEL && fit->swept[k][k] > DISTINCT * variances[k]) {
            chances[k] = sf_clamp(fit->of->count * chance_of(fit, k), chances[k], 1);
        }
        if (chances[k] <= SF_CHANCE_LEVEL) {
            bring_in(fit, k);
        }
    }
}

/* The rest of the score was fitted to these targets, so it is trusted only with rows to spare. */
static void run_tests(const study *self, const sums *found, double *chances) {
    const int count = self->count;
    const double total = found->gram[count + CONSTANT][count + CONSTANT];
    const double rows = total * total / found->squared_weights;
    regression fit = {.of = self, .found = found, .freedom = rows, .inflation = 1};
    memcpy(fit.swept, found->gram, sizeof fit.swept);
    bring_in(&fit, count + CONSTANT);
    test_alone(&fit, chances);
    for (double before = INFINITY; fit.freedom < before;) {
        before = fit.freedom;
        for (int k = 0; k < count; k++) {
            test_part(&fit, k, chances);
            if (chances[k] <= SF_CHANCE_LEVEL) {
                bring_in(&fit, k);
            }
        }
    }
    const double spare = 1 - self->test->features / (rows * (double)self->stride);
    if (spare > 0.5 || self->test->columns <= count) {
        fit.inflation = self->test->columns > count ? 1 / (spare * spare) : 1;
        for (int v = 0; v <= count + REST; v++) {
            bring_in(&fit, v);
        }
        test_parts(&fit, chances);
    }
}

/* ---- Together -------------------------------------------------------------------------- */

static double mean_target(const study *self, int variable) {
    const steadfit_data *data = self->data;
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < data->x.rows; i++) {
        const double weight = data->weights != NULL ? data->weights[i] : 1;
        sum += weight > 0 ? weight * target_at(self, variable, i) : 0;
        total += weight;
    }
    SF_ROWS_SUM_EACH(&data->x, &sum, &total);
    return sum / total;
}

static void list_variables(study *self) {
    const sf_chance_test *test = self->test;
    self->variables = self->count + FIRST_TARGET;
    memset(self->means, 0, sizeof self->means);
    for (int k = 0; k < self->count; k++) {
        const sf_score_part *part = &test->parts[k];
        int v = self->count + FIRST_TARGET;
        while (v < self->variables && self->outputs[v] != part->output) {
            v++;
        }
        if (v == self->variables) {
            self->outputs[self->variables++] = part->output;
            self->means[v] = mean_target(self, v);
        }
        self->target_of[k] = v;
        self->means[k] = part->mean;
    }
    for (int k = 0; k < test->count && sf_matrix_is_sparse(&self->data->x); k++) {
        const sf_range features = test->parts[k].features;
        memset(self->part_of + features.first, k < self->count ? k + 1 : 0, (size_t)features.count);
    }
}

/* Under a log link, a column moves each slope in proportion to the row's Fisher information, which
 * is also that slope's variance. The floor keeps an event in a tiny exposure from swamping all. */
static void weigh_by_exposure(study *self, const sf_problem *problem, double *slopes,
                              double *precisions) {
    const double floor_share = 0.25;
    const int64_t rows = sf_problem_rows(problem);
    const double power = 2 - sf_variance_power(&problem->loss);
    for (int64_t i = 0; i < rows; i++) {
        precisions[i] = power * problem->offsets[i];
    }
    self->run->kernels->exp(rows, precisions);
    const double mean = sf_problem_global_mean(problem, precisions);
    for (int64_t i = 0; i < rows; i++) {
        precisions[i] = (precisions[i] / mean + floor_share) / (1 + floor_share);
        slopes[i] /= precisions[i];
    }
    self->precisions = precisions;
}

/* A column earns nothing for what the offsets foretell. So the targets give way to the loss's
 * slopes at the offsets and the best constant, which a few guarded Newton steps find. */
static steadfit_status discount_offsets(study *self, sf_arena *memory) {
    enum { STEPS = 8 };
    const steadfit_data *data = self->data;
    const sf_design design = {.run = self->run, .x = &data->x};
    sf_problem problem = {.design = &design,
                          .loss = sf_model_loss(self->model, self->run),
                          .targets = self->targets,
                          .weights = data->weights,
                          .offsets = data->offsets};
    problem.total_weight = sf_rows_sum(&data->x, sf_problem_local_weight(&problem));
    double *scores = SF_NEW(memory, double, data->x.rows);
    double *slopes = SF_NEW(memory, double, data->x.rows);
    double *curvatures = SF_NEW(memory, double, data->x.rows);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(self->run->error);
    }
    double constant = sf_problem_typical_score(&problem);
    double move = INFINITY;
    for (int step = 0; step < STEPS && fabs(move) > 1e-3; step++) {
        for (int64_t i = 0; i < data->x.rows; i++) {
            scores[i] = constant;
        }
        sf_problem_all_losses(&problem, scores, NULL, slopes, curvatures);
        const double slope = sf_problem_global_mean(&problem, slopes);
        const double curvature = sf_problem_global_mean(&problem, curvatures);
        move = curvature > 0 ? sf_clamp(slope / curvature, -2, 2) : 0;
        constant -= move;
    }
    for (int64_t i = 0; i < data->x.rows; i++) {
        slopes[i] = -slopes[i];
    }
    self->targets = slopes;
    if (sf_has_log_link(problem.loss.kind)) {
        weigh_by_exposure(self, &problem, slopes, curvatures);
    }
    return STEADFIT_OK;
}

/* Tests the first `count` parts, on one block of rows in every `stride`. */
static void study_parts(study *self, int count, int64_t stride, double *chances) {
    self->count = count;
    self->stride = stride;
    self->has_rest = self->test->columns > count && sf_task_outputs(&self->model->task) == 1;
    list_variables(self);
    if (self->precisions != NULL) { /* the means took no account of them */
        const double *sums_of = sum_rows(self)->gram[count + CONSTANT];
        for (int v = 0; v < self->variables; v++) {
            self->means[v] += sums_of[v] / sums_of[count + CONSTANT];
        }
    }
    run_tests(self, sum_rows(self), chances);
}

/* The first parts get the same answers, however many are wanted. */
static void study_many_rows(study *self, double *chances) {
    const sf_chance_test *test = self->test;
    const int first = (int)sf_min_count(test->count, SF_COLUMNS_IN_A_SUMMARY);
    double of_first[SF_MOST_PARTS];
    study_parts(self, test->count, SAMPLE_STRIDE, of_first);
    bool settled = true;
    for (int k = 0; k < first; k++) {
        settled &= of_first[k] < SETTLED_BY_SAMPLE;
    }
    if (!settled) {
        study_parts(self, (int)sf_min_count(test->count, first + RIVALS), 1, of_first);
    }
    if (test->wanted > first && test->count > first) {
        study_parts(self, test->count, 1, chances);
    }
    memcpy(chances, of_first, (size_t)first * sizeof *chances);
}

steadfit_status sf_test_for_chance(const sf_run *run, const steadfit_model *model,
                                   const steadfit_data *data, const sf_chance_test *test,
                                   double *chances) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &data->x;
    const double work = sf_product_work(x) + (double)x->rows * test->count * test->count;
    study self = {.run = run,
                  .model = model,
                  .data = data,
                  .test = test,
                  .weights = sf_model_scoring(model, &memory).weights,
                  .part_of = SF_NEW(&memory, uint8_t, sf_matrix_is_sparse(x) ? x->columns : 0),
                  .threads = data->groups != NULL ? 1 : sf_run_threads_for(run, work),
                  .group_sums =
                      SF_NEW(&memory, double, (int64_t)data->group_count *(test->count + 1))};
    self.found = SF_NEW(&memory, sums, self.threads);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    SF_TRY(sf_task_encode(&model->task, data, &memory, &self.targets, run->error));
    if (data->offsets != NULL) {
        SF_TRY(discount_offsets(&self, &memory));
    }
    if (sf_global_rows(x) >= FEWEST_TO_SAMPLE) {
        study_many_rows(&self, chances);
    } else {
        study_parts(&self, test->count, 1, chances);
    }
    return STEADFIT_OK;
}
