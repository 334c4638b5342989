/* The state is the change of the scores, output by output, and then the change of their mean: one
 * number over the rows if the intercept follows, and for softmax one for each row, over its
 * classes. */
#include "solvers/proximal/column_model.h"

#include <string.h>

#include "base/error.h"
#include "platform/parallel.h"

enum { GROUP = 4 };

static void add(const sf_run *run, const sf_column_copy *column, double factor, double *vector) {
    sf_column_add(run, column, (sf_range){0, column->count}, factor, vector);
}

static double weighted_dot(const sf_column_copy *column, const double *weights,
                           const double *vector) {
    const double *values = column->values;
    const int32_t *rows = column->rows;
    double sums[GROUP] = {0};
    int64_t k = 0;
    for (; rows == NULL && k + GROUP <= column->count; k += GROUP) {
        for (int g = 0; g < GROUP; g++) {
            sums[g] += values[k + g] * weights[k + g] * vector[k + g];
        }
    }
    for (; rows != NULL && k + GROUP <= column->count; k += GROUP) {
        for (int g = 0; g < GROUP; g++) {
            sums[g] += values[k + g] * weights[rows[k + g]] * vector[rows[k + g]];
        }
    }
    for (; k < column->count; k++) {
        const int64_t i = rows != NULL ? rows[k] : k;
        sums[0] += values[k] * weights[i] * vector[i];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static double product_entry(const sf_subproblem *quadratic, int64_t j) {
    const sf_column_model *model = quadratic->source;
    const sf_member *member = &model->members[j];
    const double *state = quadratic->state;
    const double product =
        model->uniform
            ? model->curvatures[0] * sf_column_dot(quadratic->run, &member->column, state)
            : weighted_dot(&member->column, model->curvatures, state);
    return sf_rows_sum(model->x, product) -
           model->curvature_sum * member->mean * state[model->rows];
}

static void move(const sf_subproblem *quadratic, int64_t j, double change) {
    const sf_column_model *model = quadratic->source;
    add(quadratic->run, &model->members[j].column, change, quadratic->state);
    quadratic->state[model->rows] += change * model->members[j].mean;
}

static double energy(const sf_subproblem *quadratic) {
    const sf_column_model *model = quadratic->source;
    const sf_column_copy changes = {.count = model->rows, .values = quadratic->state};
    const double mean = quadratic->state[model->rows];
    return sf_rows_sum(model->x, weighted_dot(&changes, model->curvatures, quadratic->state)) -
           model->curvature_sum * mean * mean;
}

static double *row_means(const sf_subproblem *quadratic) {
    return quadratic->state + quadratic->state_size -
           ((const sf_column_model *)quadratic->source)->rows;
}

static double softmax_product_entry(const sf_subproblem *quadratic, int64_t j) {
    const sf_column_model *model = quadratic->source;
    const sf_member *member = &model->members[j];
    const int64_t first = member->output * model->rows;
    const double *curvatures = model->curvatures + first;
    return sf_rows_sum(model->x,
                       weighted_dot(&member->column, curvatures, quadratic->state + first) -
                           weighted_dot(&member->column, curvatures, row_means(quadratic)));
}

static void softmax_move(const sf_subproblem *quadratic, int64_t j, double change) {
    const sf_column_model *model = quadratic->source;
    const sf_column_copy *column = &model->members[j].column;
    const int64_t first = model->members[j].output * model->rows;
    const double *probabilities = model->probabilities + first;
    double *means = row_means(quadratic);
    add(quadratic->run, column, change, quadratic->state + first);
    for (int64_t k = 0; k < column->count; k++) {
        const int64_t i = sf_column_row(column, k);
        means[i] += change * column->values[k] * probabilities[i];
    }
}

static double softmax_energy(const sf_subproblem *quadratic) {
    const sf_column_model *model = quadratic->source;
    const double *means = row_means(quadratic);
    double sum = 0;
    for (int64_t first = 0; first < quadratic->state_size - model->rows; first += model->rows) {
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < model->rows; i++) {
            const double deviation = quadratic->state[first + i] - means[i];
            sum += model->curvatures[first + i] * deviation * deviation;
        }
    }
    return sf_rows_sum(model->x, sum);
}

void sf_column_model_start(sf_column_model *model, sf_lasso *lasso, const sf_column_store *store) {
    const sf_problem *problem = &lasso->smooth;
    sf_arena *memory = &lasso->memory;
    const bool single = !sf_loss_is_simplex(&problem->loss);
    const int64_t rows = sf_problem_rows(problem);
    const int64_t scores = rows * problem->loss.outputs;
    const int64_t state_size = scores + (single ? 1 : rows);
    const int64_t whole_rows = sf_problem_global_rows(problem);
    *model = (sf_column_model){
        .lasso = lasso,
        .store = store,
        .quadratic = {.run = problem->design->run,
                      .state = SF_NEW(memory, double, state_size),
                      .state_size = state_size,
                      .whole_state_size =
                          single ? whole_rows + 1 : whole_rows * (problem->loss.outputs + 1),
                      .source = model,
                      .product_entry = single ? product_entry : softmax_product_entry,
                      .move = single ? move : softmax_move,
                      .energy = single ? energy : softmax_energy},
        .x = problem->design->x,
        .intercept_follows = single && problem->penalty.free_intercept,
        .uniform = problem->loss.kind->quadratic && problem->weights == NULL && rows > 0,
        .rows = rows,
        .slopes = SF_NEW(memory, double, scores),
        .curvatures = SF_NEW(memory, double, scores),
        .probabilities = single ? NULL : SF_NEW(memory, double, scores)};
}

steadfit_status sf_column_model_select(sf_column_model *model, int64_t count,
                                       const int64_t *coefficients) {
    sf_lasso *lasso = model->lasso;
    const int32_t outputs = lasso->smooth.loss.outputs;
    sf_subproblem *quadratic = &model->quadratic;
    const sf_column_store *store = model->store;
    sf_arena *memory = &model->set_memory;
    sf_arena_release(memory);
    double *factors = SF_NEW(memory, double, count);
    sf_limits *limits = lasso->penalty.limits != NULL ? SF_NEW(memory, sf_limits, count) : NULL;
    model->members = SF_NEW(memory, sf_member, count);
    quadratic->start = model->start = SF_NEW(memory, double, count);
    quadratic->gradient = model->gradient = SF_NEW(memory, double, count);
    quadratic->diagonal = model->diagonal = SF_NEW(memory, double, count);
    quadratic->values = SF_NEW(memory, double, count);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(quadratic->run->error);
    }
    model->entries = 0;
    for (int64_t j = 0; j < count; j++) {
        model->members[j] = (sf_member){.coefficient = coefficients[j],
                                        .output = (int32_t)(coefficients[j] % outputs),
                                        .column = *store->copies[coefficients[j] / outputs]};
        factors[j] = lasso->penalty.factors[coefficients[j]];
        if (limits != NULL) {
            limits[j] = lasso->penalty.limits[coefficients[j]];
        }
        model->entries += (double)model->members[j].column.global_count;
        lasso->working[j] = coefficients[j];
    }
    lasso->working_count = count;
    if (model->intercept_follows) {
        lasso->working[lasso->working_count++] = lasso->penalty.count - 1;
    }
    quadratic->penalty =
        (sf_elastic_net){lasso->penalty.l1, lasso->penalty.l2, count, factors, limits};
    const double per_entry =
        (sf_matrix_is_sparse(store->design->x) ? 1.6 : 0.5) * (outputs == 1 ? 1 : 2);
    quadratic->visit_cost = quadratic->move_cost =
        30 + per_entry * model->entries / sf_max((double)count, 1);
    return STEADFIT_OK;
}

double sf_column_model_step_cost(const sf_column_model *model) {
    const double rows = (double)sf_problem_global_rows(&model->lasso->smooth);
    return 2 * model->quadratic.visit_cost * (double)model->quadratic.penalty.count + 50 * rows;
}

static sf_totals weigh_block(const void *context, const sf_block *block) {
    const sf_column_model *model = context;
    const sf_lasso *lasso = model->lasso;
    const sf_problem *problem = &lasso->smooth;
    const int32_t outputs = problem->loss.outputs;
    const sf_range rows = block->rows;
    const size_t bytes = (size_t)rows.count * sizeof(double);
    sf_lasso_damp(lasso, rows);
    for (int32_t k = 0; k < outputs; k++) {
        const int64_t first = k * model->rows + rows.first;
        if (!sf_loss_is_simplex(&problem->loss)) {
            memcpy(model->slopes + first, lasso->slopes + first, bytes);
            memcpy(model->curvatures + first, lasso->now.curvatures + first, bytes);
        } else {
            for (int64_t i = 0; i < rows.count; i++) {
                const int64_t score = (rows.first + i) * outputs + k;
                model->slopes[first + i] = lasso->slopes[score];
                model->curvatures[first + i] = lasso->now.curvatures[score];
            }
            memcpy(model->probabilities + first, model->curvatures + first, bytes);
        }
        sf_problem_weigh(problem, rows, 1, model->slopes + first);
        sf_problem_weigh(problem, rows, 1, model->curvatures + first);
    }
    if (!model->intercept_follows) {
        return (sf_totals){{0}};
    }
    return (sf_totals){{sf_problem_mean(problem, rows, lasso->slopes + rows.first),
                        sf_problem_mean(problem, rows, lasso->now.curvatures + rows.first)}};
}

void sf_column_model_weigh(sf_column_model *model) {
    const sf_totals sums =
        sf_passes_run(&model->lasso->passes, (sf_pass){.map = weigh_block, .context = model});
    model->slope_sum = sums.of[0];
    model->curvature_sum = sums.of[1];
}

/* Threads take members by whole cache lines of results, if there are enough to share evenly. */
static int64_t chunk_of(const sf_column_model *model) {
    return model->quadratic.penalty.count >= 128 ? 8 : 1;
}

/* Leaves its three sums in the arrays that pose_member fills. */
static void sum_member(const void *context, int64_t j) {
    const sf_column_model *model = context;
    const sf_member *member = &model->members[j];
    const sf_column_copy *column = &member->column;
    const int64_t first = member->output * model->rows;
    double slope = 0;
    double sum = 0;
    double squares = 0;
    for (int64_t k = 0; k < column->count; k++) {
        const int64_t i = first + sf_column_row(column, k);
        const double value = column->values[k];
        const double rest = model->probabilities != NULL ? 1 - model->probabilities[i] : 1;
        const double curved = value * model->curvatures[i] * rest;
        slope += value * model->slopes[i];
        sum += curved;
        squares += curved * value;
    }
    model->gradient[j] = slope;
    model->start[j] = sum;
    model->diagonal[j] = squares;
}

static void pose_member(const sf_column_model *model, int64_t j) {
    sf_member *member = &model->members[j];
    const double sum = model->start[j];
    const double squares = model->diagonal[j];
    member->mean = model->intercept_follows ? sum / model->curvature_sum : 0;
    model->gradient[j] -= member->mean * model->slope_sum;
    model->diagonal[j] = sf_centred_squares(squares, member->mean, sum);
}

/* Taking the slopes' sum away moves a column's gradient by about that sum times its spread. */
static double intercept_kkt_residual(const sf_column_model *model, const double *diagonal) {
    double largest = 0;
    for (int64_t j = 0; j < model->quadratic.penalty.count; j++) {
        largest = sf_max(largest, diagonal[j]);
    }
    const bool known = model->intercept_follows && largest > 0;
    return fabs(model->slope_sum) * (known ? sqrt(largest / model->curvature_sum) : 1);
}

/* Sets the start, and returns the members' KKT residual there. */
static double finish_posing(sf_column_model *model) {
    const sf_elastic_net *penalty = &model->quadratic.penalty;
    double worst = 0;
    for (int64_t j = 0; j < penalty->count; j++) {
        model->start[j] = model->lasso->now.coefficients[model->members[j].coefficient];
        worst = sf_max(worst, sf_kkt_residual(penalty, j, model->start[j], model->gradient[j]));
    }
    return worst;
}

double sf_column_model_pose(sf_column_model *model) {
    const sf_elastic_net *penalty = &model->quadratic.penalty;
    const int threads = sf_run_threads_for(model->quadratic.run, model->entries);
    sf_for_each(threads, penalty->count, chunk_of(model), sum_member, model);
    sf_rows_sum_array(model->x, penalty->count, model->gradient);
    sf_rows_sum_array(model->x, penalty->count, model->start);
    sf_rows_sum_array(model->x, penalty->count, model->diagonal);
    for (int64_t j = 0; j < penalty->count; j++) {
        pose_member(model, j);
    }
    model->quadratic.spent += model->quadratic.visit_cost * (double)penalty->count;
    return sf_max(finish_posing(model), intercept_kkt_residual(model, model->diagonal));
}

double sf_column_model_borrow_gradient(sf_column_model *model) {
    for (int64_t j = 0; j < model->quadratic.penalty.count; j++) {
        model->gradient[j] = model->lasso->now.gradient[model->members[j].coefficient];
    }
    return finish_posing(model);
}

typedef struct measuring {
    const sf_column_model *model;
    double level;
} measuring;

static bool is_measured(const measuring *job, int64_t j) {
    const sf_column_model *model = job->model;
    return model->lasso->now.coefficients[model->members[j].coefficient] != 0 ||
           fabs(model->gradient[j]) >= job->level * model->quadratic.penalty.factors[j];
}

/* Leaves the product where the start will be. */
static void measure_member(const void *context, int64_t j) {
    const sf_column_model *model = ((const measuring *)context)->model;
    model->start[j] =
        is_measured(context, j)
            ? sf_column_dot(model->quadratic.run, &model->members[j].column, model->slopes)
            : 0;
}

double sf_column_model_measure(sf_column_model *model, const double *diagonal, double level) {
    const sf_run *run = model->quadratic.run;
    const int64_t count = model->quadratic.penalty.count;
    double *products = model->start;
    const measuring job = {model, level};
    sf_for_each(sf_run_threads_for(run, model->entries), count, chunk_of(model), measure_member,
                &job);
    sf_rows_sum_array(model->x, count, products);
    for (int64_t j = 0; j < count; j++) {
        if (is_measured(&job, j)) {
            model->gradient[j] = products[j] - model->members[j].mean * model->slope_sum;
        }
    }
    model->quadratic.spent += model->quadratic.visit_cost * (double)count / 2;
    return sf_max(finish_posing(model), intercept_kkt_residual(model, diagonal));
}

static void follow_in_part(const void *context, int64_t part) {
    const sf_column_model *model = context;
    const sf_column_store *store = model->store;
    const sf_subproblem *quadratic = &model->quadratic;
    const sf_range rows = store->ranges[part];
    memset(quadratic->state + rows.first, 0, (size_t)rows.count * sizeof(double));
    for (int64_t j = 0; j < quadratic->penalty.count; j++) {
        const sf_member *member = &model->members[j];
        const double change = quadratic->values[j] - model->start[j];
        if (change != 0) {
            sf_column_add(quadratic->run, &member->column,
                          sf_column_store_part(store, member->coefficient, (int)part), change,
                          quadratic->state);
        }
    }
}

void sf_column_model_follow(sf_column_model *model) {
    sf_subproblem *quadratic = &model->quadratic;
    const int parts = model->store->parts;
    const int threads = sf_run_threads_for(quadratic->run, model->entries);
    sf_for_each(threads < parts ? threads : parts, parts, 1, follow_in_part, model);
    if (model->intercept_follows) {
        const double sum =
            quadratic->run->kernels->dot(model->rows, model->curvatures, quadratic->state);
        quadratic->state[model->rows] = sf_rows_sum(model->x, sum) / model->curvature_sum;
    }
    quadratic->spent += quadratic->move_cost * (double)quadratic->penalty.count / 2;
}

void sf_column_model_guess(sf_column_model *model, const double *guess) {
    const sf_subproblem *quadratic = &model->quadratic;
    const sf_lasso *lasso = model->lasso;
    memset(quadratic->state, 0, (size_t)quadratic->state_size * sizeof(double));
    double shift = 0;
    for (int64_t j = 0; j < quadratic->penalty.count; j++) {
        const sf_member *member = &model->members[j];
        model->start[j] = lasso->now.coefficients[member->coefficient];
        quadratic->values[j] = guess[member->coefficient];
        const double change = quadratic->values[j] - model->start[j];
        if (change != 0) {
            quadratic->move(quadratic, j, change);
            shift += change * member->column.offset;
        }
    }
    if (model->intercept_follows) {
        const int64_t intercept = lasso->penalty.count - 1;
        model->slope_sum = 0;
        quadratic->state[model->rows] =
            shift - (guess[intercept] - lasso->now.coefficients[intercept]);
    }
}

void sf_column_model_apply(const sf_column_model *model) {
    const sf_subproblem *quadratic = &model->quadratic;
    const sf_problem *problem = &model->lasso->smooth;
    const int32_t outputs = problem->loss.outputs;
    const sf_point *now = &model->lasso->now;
    double *intercepts = now->coefficients + problem->design->x->columns * outputs;
    for (int64_t j = 0; j < quadratic->penalty.count; j++) {
        now->coefficients[model->members[j].coefficient] = quadratic->values[j];
    }
    /* The copies keep their offsets, which in the design's terms move the intercept. */
    for (int64_t j = 0; j < quadratic->penalty.count && problem->penalty.free_intercept; j++) {
        const sf_member *member = &model->members[j];
        intercepts[member->output] +=
            (quadratic->values[j] - model->start[j]) * member->column.offset;
    }
    double shift = 0;
    if (model->intercept_follows) {
        shift = -model->slope_sum / model->curvature_sum - quadratic->state[model->rows];
        *intercepts += shift;
    }
    for (int32_t k = 0; k < outputs; k++) {
        const double *changes = quadratic->state + k * model->rows;
        for (int64_t i = 0; i < model->rows; i++) {
            now->scores[i * outputs + k] += changes[i] + shift;
        }
    }
}
