#include "objective/problem.h"

#include <math.h>
#include <string.h>

void sf_problem_weigh(const sf_problem *problem, sf_range rows, int32_t per_row, double *values) {
    const double per_weight = 1 / problem->total_weight;
    if (problem->weights == NULL) {
        for (int64_t i = 0; i < rows.count * per_row; i++) {
            values[i] *= per_weight;
        }
        return;
    }
    const double *weights = problem->weights + rows.first;
    for (int64_t i = 0; i < rows.count && per_row == 1; i++) {
        values[i] *= weights[i] * per_weight;
    }
    for (int64_t i = 0; i < rows.count && per_row > 1; i++) {
        const double share = weights[i] * per_weight;
        for (int32_t k = 0; k < per_row; k++) {
            values[i * per_row + k] *= share;
        }
    }
}

double sf_problem_mean(const sf_problem *problem, sf_range rows, const double *values) {
    const sf_kernels *kernels = problem->loss.kernels;
    const double sum = problem->weights != NULL
                           ? kernels->dot(rows.count, problem->weights + rows.first, values)
                           : kernels->sum(rows.count, values);
    return sum / problem->total_weight;
}

double sf_problem_local_weight(const sf_problem *problem) {
    const int64_t rows = sf_problem_rows(problem);
    return problem->weights != NULL ? problem->loss.kernels->sum(rows, problem->weights)
                                    : (double)rows;
}

double sf_problem_kink_width(const sf_problem *problem) {
    if (problem->loss.kind->task != SF_REGRESSION) {
        return 1;
    }
    const sf_range all = {0, sf_problem_rows(problem)};
    const double weight = sf_problem_local_weight(problem);
    const double kept = weight / problem->total_weight; /* below 1 in a refit without some rows */
    const double offset =
        problem->offsets != NULL ? sf_problem_mean(problem, all, problem->offsets) : 0;
    const double mean = (sf_problem_mean(problem, all, problem->targets) - offset) / kept;
    double distance = 0;
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        double distances[SF_BLOCK_ROWS];
        for (int64_t i = 0; i < rows.count; i++) {
            distances[i] = fabs(sf_problem_net_target(problem, done + i) - mean);
        }
        distance += sf_problem_mean(problem, rows, distances);
    }
    /* Constant targets have only their own size to go by. */
    const double width = fmax(distance / kept, 1e-6 * fabs(mean));
    return width > 0 ? width : 1;
}

double sf_problem_curvature(const sf_problem *problem) {
    const sf_loss *loss = &problem->loss;
    if (sf_has_log_link(loss->kind)) {
        const double mean = sf_problem_global_mean(problem, problem->targets);
        return mean > 0 ? pow(mean, 2 - sf_variance_power(loss)) : 1;
    }
    return loss->kind->kinked ? 1 / sf_problem_kink_width(problem)
                              : loss->kind->constants(loss, (sf_loss_domain){1, 1}).curvature;
}

double sf_problem_condition(const sf_problem *problem) {
    const double curvature = sf_problem_curvature(problem);
    const double row_square = sf_problem_global_mean(problem, problem->design->row_squares);
    return row_square / (problem->penalty.lambda * problem->total_weight) *
           (problem->loss.kind->kinked ? curvature / 2 : sf_min(curvature, 0.5));
}

/* A problem, and its rows' curvatures. */
typedef struct curved_problem {
    const sf_problem *problem;
    double *written;
    const double *read;
} curved_problem;

const double *sf_problem_full_scores(const sf_problem *problem, sf_range rows, const double *scores,
                                     double *room) {
    if (problem->offsets == NULL) {
        return scores;
    }
    for (int64_t i = 0; i < rows.count; i++) {
        room[i] = scores[i] + problem->offsets[rows.first + i];
    }
    return room;
}

void sf_problem_losses(const sf_problem *problem, sf_range rows, const double *scores,
                       double *values, double *slopes, double *curvatures) {
    const sf_loss *loss = &problem->loss;
    const double *targets = problem->targets + rows.first;
    if (problem->offsets == NULL) {
        loss->kind->evaluate(loss, rows.count, scores, targets, values, slopes, curvatures);
        return;
    }
    for (int64_t done = 0; done < rows.count; done += SF_BLOCK_ROWS) {
        const sf_range block = sf_block_at(rows, done, SF_BLOCK_ROWS);
        double room[SF_BLOCK_ROWS];
        const double *shifted = sf_problem_full_scores(problem, block, scores + done, room);
        loss->kind->evaluate(loss, block.count, shifted, targets + done,
                             values != NULL ? values + done : NULL, slopes + done,
                             curvatures != NULL ? curvatures + done : NULL);
    }
}

typedef struct all_losses {
    const sf_problem *problem;
    const double *scores;
    double *values, *slopes, *curvatures;
} all_losses;

static sf_totals find_losses(const void *context, sf_range rows) {
    const all_losses *all = context;
    const int64_t at = rows.first * all->problem->loss.outputs;
    sf_problem_losses(all->problem, rows, all->scores + at,
                      all->values != NULL ? all->values + rows.first : NULL, all->slopes + at,
                      all->curvatures != NULL ? all->curvatures + at : NULL);
    return (sf_totals){{0}};
}

void sf_problem_all_losses(const sf_problem *problem, const double *scores, double *values,
                           double *slopes, double *curvatures) {
    sf_map_rows(problem->design->run, sf_problem_rows(problem), find_losses,
                &(all_losses){problem, scores, values, slopes, curvatures});
}

void sf_problem_slopes_side_by_side(const sf_problem *problem, sf_range rows, int32_t count,
                                    const double *scores, double *const scratch[2],
                                    double *slopes) {
    double *targets = scratch[0];
    double *shifted = scratch[1];
    for (int64_t i = 0; i < rows.count; i++) {
        const double target = problem->targets[rows.first + i];
        const double offset = sf_problem_offset(problem, rows.first + i);
        for (int64_t at = i * count; at < (i + 1) * count; at++) {
            targets[at] = target;
            shifted[at] = scores[at] + offset;
        }
    }
    problem->loss.kind->evaluate(&problem->loss, rows.count * count, shifted, targets, NULL, slopes,
                                 NULL);
}

void sf_problem_conjugates(const sf_problem *problem, sf_range rows, const double *duals,
                           double *values) {
    problem->loss.kind->conjugate(&problem->loss, rows.count, duals, problem->targets + rows.first,
                                  values);
    for (int64_t i = 0; i < rows.count && problem->offsets != NULL; i++) {
        values[i] += duals[i] * problem->offsets[rows.first + i];
    }
}

/* The mean target for each unit of exposure. */
static double mean_rate(const sf_problem *problem) {
    const sf_range all = sf_problem_all(problem);
    double target = sf_problem_mean(problem, all, problem->targets);
    double exposure =
        problem->offsets == NULL ? sf_problem_local_weight(problem) / problem->total_weight : 0;
    for (int64_t done = 0; done < all.count && problem->offsets != NULL; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(all, done, SF_BLOCK_ROWS);
        double exposures[SF_BLOCK_ROWS];
        memcpy(exposures, problem->offsets + done, (size_t)rows.count * sizeof *exposures);
        problem->loss.kernels->exp(rows.count, exposures);
        exposure += sf_problem_mean(problem, rows, exposures);
    }
    SF_ROWS_SUM_EACH(problem->design->x, &target, &exposure);
    return target / exposure;
}

double sf_problem_typical_score(const sf_problem *problem) {
    const sf_loss_kind *loss = problem->loss.kind;
    if (sf_has_log_link(loss)) {
        return loss->link->score(mean_rate(problem));
    }
    const double score = loss->task == SF_REGRESSION
                             ? loss->link->score(sf_problem_global_mean(problem, problem->targets))
                             : 0;
    return problem->offsets != NULL ? score - sf_problem_global_mean(problem, problem->offsets)
                                    : score;
}

static sf_totals evaluate_block(const void *context, const sf_block *block) {
    const sf_problem *problem = ((const curved_problem *)context)->problem;
    double *curvatures = ((const curved_problem *)context)->written;
    const sf_loss *loss = &problem->loss;
    const sf_range rows = block->rows;
    double *values = block->scratch[0];
    sf_problem_losses(problem, rows, block->scores, values, block->multipliers,
                      curvatures != NULL ? curvatures + rows.first * loss->outputs : NULL);
    sf_problem_weigh(problem, rows, loss->outputs, block->multipliers);
    return (sf_totals){{sf_problem_mean(problem, rows, values)}};
}

static void add_penalty_gradient(const sf_problem *problem, const double *vector, double *sum) {
    sf_penalty_add_product(problem, problem->loss.outputs, problem->penalty.lambda, vector, sum);
}

static void evaluate(const sf_problem *problem, sf_passes *passes, sf_point *point, bool scored) {
    const curved_problem context = {.problem = problem, .written = point->curvatures};
    const sf_pass pass = {.coefficients = scored ? NULL : point->coefficients,
                          .scores = point->scores,
                          .map = evaluate_block,
                          .context = &context,
                          .sum = point->gradient};
    point->objective =
        sf_passes_run(passes, pass).of[0] + sf_penalty_quadratic(problem, point->coefficients);
    if (point->gradient != NULL) {
        add_penalty_gradient(problem, point->coefficients, point->gradient);
    }
}

void sf_problem_evaluate(const sf_problem *problem, sf_passes *passes, sf_point *point) {
    evaluate(problem, passes, point, false);
}

void sf_problem_evaluate_scored(const sf_problem *problem, sf_passes *passes, sf_point *point) {
    evaluate(problem, passes, point, true);
}

static sf_totals curve_block(const void *context, const sf_block *block) {
    const curved_problem *curved = context;
    const int32_t outputs = curved->problem->loss.outputs;
    if (curved->problem->loss.kind->quadratic) {
        memcpy(block->multipliers, block->scores, (size_t)block->rows.count * sizeof(double));
    } else {
        sf_loss_hessian_product(&curved->problem->loss, block->rows.count,
                                curved->read + block->rows.first * outputs, block->scores,
                                block->multipliers);
    }
    sf_problem_weigh(curved->problem, block->rows, outputs, block->multipliers);
    return (sf_totals){{0}};
}

void sf_problem_hessian_product(const sf_problem *problem, sf_passes *passes,
                                const double *curvatures, const double *vector, double *product) {
    const curved_problem context = {.problem = problem, .read = curvatures};
    sf_passes_run(
        passes,
        (sf_pass){.coefficients = vector, .map = curve_block, .context = &context, .sum = product});
    add_penalty_gradient(problem, vector, product);
}

typedef struct weighing {
    const sf_problem *problem;
    const double *curvatures;
    sf_range outputs;
    double *result;
} weighing;

static sf_totals weigh_curvatures(const void *context, sf_range rows) {
    const weighing work = *(const weighing *)context;
    const sf_loss_kind *kind = work.problem->loss.kind;
    const sf_output_structure structure = kind->structure;
    const int32_t outputs = work.problem->loss.outputs;
    const double share = 1 / (double)work.outputs.count;
    double *result = work.result + rows.first;
    for (int64_t i = 0; i < rows.count; i++) {
        result[i] = kind->quadratic;
    }
    for (int64_t k = 0; k < work.outputs.count && !kind->quadratic; k++) {
        const double *own = work.curvatures + rows.first * outputs + work.outputs.first + k;
        for (int64_t i = 0; i < rows.count; i++) {
            result[i] += share * sf_hessian_diagonal(structure, own[i * outputs]);
        }
    }
    sf_problem_weigh(work.problem, rows, 1, result);
    return (sf_totals){{0}};
}

void sf_problem_output_curvatures(const sf_problem *problem, const double *curvatures,
                                  int32_t output, double *result) {
    sf_map_rows(problem->design->run, sf_problem_rows(problem), weigh_curvatures,
                &(weighing){problem, curvatures, {output, 1}, result});
}

void sf_problem_row_curvatures(const sf_problem *problem, const double *curvatures,
                               double *result) {
    sf_map_rows(problem->design->run, sf_problem_rows(problem), weigh_curvatures,
                &(weighing){problem, curvatures, {0, problem->loss.outputs}, result});
}

void sf_remove_common_shift(const sf_problem *problem, double *vector) {
    const int32_t outputs = problem->loss.outputs;
    for (int64_t first = 0; sf_loss_is_simplex(&problem->loss) && first < sf_problem_size(problem);
         first += outputs) {
        double sum = 0;
        for (int32_t k = 0; k < outputs; k++) {
            sum += vector[first + k];
        }
        for (int32_t k = 0; k < outputs; k++) {
            vector[first + k] -= sum / outputs;
        }
    }
}
