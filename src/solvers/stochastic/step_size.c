#include "base/error.h"
#include "base/scalar.h"
#include "linalg/design.h"
#include "solvers/stochastic/linear.h"

enum { POWER_ITERATIONS = 6 };

/* The step, in inverse curvatures of the mean row. Measured to suit the LIBSVM sets. */
static const double BOLDNESS = 1.5;

/* Once step * lambda * T reaches this, the start is forgotten, and more step only adds noise. */
static const double FORGETTING = 12;

/* A free intercept forgets its start by the loss's curvature alone, however large lambda is. */
static const double INTERCEPT_CURVATURE = 3e-3;

sf_sizes sf_sizes_of_bound(const sf_loss *loss, const sf_sgd_config *config, double norm,
                           double target_bound) {
    const sf_loss_constants on_ball =
        loss->kind->constants(loss, (sf_loss_domain){norm * config->radius, target_bound});
    const sf_loss_constants anywhere =
        loss->kind->constants(loss, (sf_loss_domain){INFINITY, INFINITY});
    const bool kinked = loss->kind->kinked;
    /* Steps feel a kink as a curvature that is spread over the targets' size. */
    const double size = loss->kind->task == SF_REGRESSION && target_bound > 0 ? target_bound : 1;
    /* A log link's curvature has no bound, but is at most this at a score of 0 or a perfect fit. */
    const double usual = sf_has_log_link(loss->kind) ? sf_max(size, 1) : anywhere.curvature;
    const double curvature = (kinked ? 1 / size : usual) * norm * norm;
    return (sf_sizes){.lipschitz = on_ball.slope * norm,
                      .bounded = isfinite(anywhere.slope),
                      .exponential = sf_has_log_link(loss->kind),
                      .kinked = kinked,
                      .largest = curvature,
                      .mean = curvature,
                      .whole = curvature};
}

/* Under a log link each row has a curvature of its own: the larger of those at the start and at a
 * perfect fit. It bounds the slope too, so no step moves its row's score by more than 1. */
static void find_row_curvatures(const sf_problem *problem, double *curvatures) {
    const double b = sf_variance_power(&problem->loss) - 1;
    const double typical = sf_problem_typical_score(problem);
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        const double target = problem->targets[i];
        const double mean = sf_log_link.prediction((problem->penalty.free_intercept ? typical : 0) +
                                                   sf_problem_offset(problem, i));
        curvatures[i] = sf_max(sf_max(mean, target) * pow(mean, -b), pow(target, 1 - b));
    }
}

typedef struct curved_rows {
    const sf_problem *problem;
    const double *curvatures; /* NULL for all 1 */
} curved_rows;

static sf_totals weigh_scores(const void *context, const sf_block *block) {
    const curved_rows *rows = context;
    for (int64_t i = 0; i < block->rows.count; i++) {
        block->multipliers[i] =
            block->scores[i] *
            (rows->curvatures != NULL ? rows->curvatures[block->rows.first + i] : 1);
    }
    sf_problem_weigh(rows->problem, block->rows, 1, block->multipliers);
    return (sf_totals){{0}};
}

/* The largest eigenvalue of mean z z', from below. Steps are stable up to twice its inverse. */
static steadfit_status top_eigenvalue(const sf_step_view *view, const double *curvatures,
                                      double *eigenvalue) {
    const curved_rows rows = {view->problem, curvatures};
    SF_SCOPED_ARENA(memory);
    const sf_run *run = view->design.run;
    const int64_t width = sf_design_width(&view->design);
    sf_passes passes = sf_passes_create(&view->design, 1, &memory);
    double *vector = SF_NEW(&memory, double, width);
    double *product = SF_NEW(&memory, double, width);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int64_t j = 0; j < width; j++) {
        product[j] = sf_random_unit(0, (uint64_t)j) - 0.25;
    }
    *eigenvalue = sqrt(run->kernels->dot(width, product, product));
    double before = 0;
    for (int round = 0;
         *eigenvalue > 0 && (round < POWER_ITERATIONS || *eigenvalue > 1.02 * before); round++) {
        for (int64_t j = 0; j < width; j++) {
            vector[j] = product[j] / *eigenvalue;
        }
        const sf_pass pass = {
            .coefficients = vector, .map = weigh_scores, .context = &rows, .sum = product};
        sf_passes_run(&passes, pass);
        before = *eigenvalue;
        *eigenvalue = sqrt(run->kernels->dot(width, product, product));
    }
    return STEADFIT_OK;
}

steadfit_status sf_sizes_of_rows(const sf_step_view *view, const sf_sgd_config *config,
                                 sf_sizes *sizes) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = view->problem;
    const int64_t rows = sf_problem_rows(problem);
    double *squares = SF_NEW(&memory, double, rows);
    double *curvatures = sf_has_log_link(problem->loss.kind) ? SF_NEW(&memory, double, rows) : NULL;
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(view->design.run->error);
    }
    SF_TRY(sf_design_row_squares(&view->design, squares));
    if (curvatures != NULL) {
        find_row_curvatures(problem, curvatures);
    }
    double largest = 0;
    double stiffest = 0;
    double heaviest = 0;
    double target_bound = 0;
    double mean_target = 0;
    for (int64_t i = 0; i < rows; i++) {
        const double weight =
            (double)sf_problem_global_rows(problem) * sf_problem_share(problem, i);
        largest = sf_max(largest, weight * squares[i]);
        squares[i] *= curvatures != NULL ? curvatures[i] : 1;
        stiffest = sf_max(stiffest, weight * squares[i]);
        heaviest = sf_max(heaviest, weight);
        target_bound = sf_max(target_bound, fabs(problem->targets[i]));
        mean_target += sf_problem_share(problem, i) * fabs(problem->targets[i]);
    }
    const sf_matrix *x = problem->design->x;
    largest = sf_rows_max(x, largest);
    heaviest = sf_rows_max(x, heaviest);
    target_bound = sf_rows_max(x, target_bound);
    mean_target = sf_rows_sum(x, mean_target);
    const double mean = sf_problem_global_mean(problem, squares);
    double whole = mean;
    if (config->batch > 1) {
        SF_TRY(top_eigenvalue(view, curvatures, &whole));
    }
    /* A kink's slopes do not depend on the targets, so an outlier need not set its steps. */
    *sizes = sf_sizes_of_bound(&problem->loss, config, sqrt(largest),
                               problem->loss.kind->kinked ? mean_target : target_bound);
    sizes->free_intercept = problem->penalty.free_intercept;
    sizes->lipschitz *= sqrt(heaviest);
    if (curvatures != NULL) {
        sizes->largest = sf_rows_max(x, stiffest);
        sizes->mean = mean;
        sizes->whole = whole;
        return STEADFIT_OK;
    }
    sizes->mean *= largest > 0 ? mean / largest : 0;
    sizes->whole *= largest > 0 ? whole / largest : 0;
    return STEADFIT_OK;
}

double sf_default_step(const sf_sgd_config *config, const sf_sizes *sizes) {
    const double rows = (double)config->rows;
    const double batch = (double)config->batch;
    /* A batch's curvature lies between a row's and the whole's; this is the row's share. */
    const double alone = config->order == SF_ORDER_REPLACEMENT ? 1 / batch
                         : batch < rows ? (rows - batch) / (batch * (rows - 1))
                                        : 0;
    /* A bounded gradient cannot run away, so the longest rows need not hold the others back. */
    const double row = sizes->bounded ? sizes->mean / BOLDNESS : sizes->largest;
    const double gain = 1 / ((1 - config->dropout) * (1 - config->gradient_dropout));
    const double decay = config->preconditioned ? 0 : config->lambda;
    double inverse = gain * gain * alone * row + gain * (1 - alone) * sizes->whole + decay;
    if (alone > 0 || sizes->kinked) {
        const double pull = sizes->free_intercept ? sf_min(decay, INTERCEPT_CURVATURE) : decay;
        inverse += pull * (double)(config->earlier_steps + sf_sgd_steps(config)) / FORGETTING;
    }
    return inverse > 0 ? 1 / inverse : 1;
}
