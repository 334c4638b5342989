#include <math.h>

#include "base/scalar.h"
#include "solvers/smooth/hessian.h"

/* A sample of m rows cuts the gap by about width / m in each step. */
static const double SAMPLE_PER_COLUMN = 6;
static const double AMPLE_PER_COLUMN = 1000;

/* What a Hessian may cost, in passes: a subsampled one, the exact one, and one that couples the
 * outputs. */
static const double AFFORDABLE_PASSES = 2;
static const double AFFORDABLE_EXACT = 1.5;
static const double AFFORDABLE_COUPLED = 12;

/* The share of the curvature that may move before the Hessian is out of date. */
static const double TOLERATED_DRIFT = 0.4;

enum { MARKED_ROWS = 4096 };

sf_hessian_plan sf_first_hessian_plan(const sf_problem *problem, sf_hessian_use use) {
    const int32_t outputs = problem->loss.outputs;
    const bool quadratic = problem->loss.kind->quadratic;
    const double pass_cost = sf_pass_cost(problem->design, outputs);
    /* A quadratic needs only one Hessian, and with the exact one only one step. */
    const sf_hessian_plan exact = {.sample = INFINITY, .unfactored = use.unfactored};
    const double exact_passes = quadratic ? use.passes * (double)use.solves : AFFORDABLE_EXACT;
    if (sf_hessian_cost(problem, exact) <= exact_passes * pass_cost) {
        return exact;
    }
    const double least =
        SAMPLE_PER_COLUMN * (quadratic ? 2 : 1) * (double)sf_design_width(problem->design);
    const double affordable =
        sqrt((double)use.solves) *
        sf_min(AFFORDABLE_PASSES * pass_cost / sf_gram_row_cost(problem->design, true),
               AMPLE_PER_COLUMN * (double)sf_problem_size(problem));
    const double pairs = sf_loss_is_simplex(&problem->loss) ? outputs * (outputs - 1) / 2.0 : 1;
    const sf_hessian_plan coupled = {.sample = sf_max(least, affordable / pairs),
                                     .in_float = true,
                                     .unfactored = use.unfactored};
    const sf_hessian_plan parted = {
        .sample = sf_max(least, affordable / outputs), .in_float = true, .by_output = true};
    const double allowed =
        sf_max(AFFORDABLE_COUPLED * pass_cost, 2 * sf_hessian_cost(problem, parted));
    return use.unfactored || sf_hessian_cost(problem, coupled) <= allowed ? coupled : parted;
}

sf_hessian_plan sf_better_hessian_plan(const sf_problem *problem, sf_hessian_plan plan) {
    sf_hessian_plan coupled = plan;
    coupled.by_output = false;
    if (plan.by_output && isfinite(sf_hessian_cost(problem, coupled))) {
        return coupled;
    }
    plan.sample *= 4;
    plan.by_leverage = true;
    plan.in_float = plan.in_float && plan.sample < 2 * (double)sf_problem_global_rows(problem);
    return plan;
}

/* Odd, since tables often repeat a pattern in pairs of rows. */
static int64_t marking_stride(const sf_problem *problem) {
    return sf_problem_global_rows(problem) / MARKED_ROWS | 1;
}

static int64_t first_marked_row(const sf_problem *problem) {
    const int64_t stride = marking_stride(problem);
    return (stride - sf_first_row(problem->design->x) % stride) % stride;
}

int64_t sf_curvature_mark_count(const sf_problem *problem) {
    const int64_t stride = marking_stride(problem);
    const int64_t rows =
        (sf_problem_rows(problem) - first_marked_row(problem) + stride - 1) / stride;
    return problem->loss.kind->quadratic ? 0 : rows * problem->loss.outputs;
}

void sf_mark_curvatures(const sf_problem *problem, const double *curvatures, double *marks) {
    const int32_t outputs = problem->loss.outputs;
    const int64_t rows = sf_curvature_mark_count(problem) / outputs;
    const int64_t step = marking_stride(problem) * outputs;
    const sf_output_structure structure = problem->loss.kind->structure;
    for (int32_t k = 0; k < outputs; k++) {
        const int64_t first = first_marked_row(problem) * outputs + k;
        for (int64_t i = 0; i < rows; i++) {
            marks[k * rows + i] = sf_hessian_diagonal(structure, curvatures[first + i * step]);
        }
    }
}

double sf_curvature_drift(const sf_problem *problem, const double *marks,
                          const double *curvatures) {
    const int32_t outputs = problem->loss.outputs;
    const int64_t rows = sf_curvature_mark_count(problem) / outputs;
    const int64_t step = marking_stride(problem) * outputs;
    const sf_output_structure structure = problem->loss.kind->structure;
    double moved = 0;
    double total = 0;
    for (int32_t k = 0; k < outputs; k++) {
        const int64_t first = first_marked_row(problem) * outputs + k;
#pragma omp simd simdlen(4) reduction(+ : moved, total)
        for (int64_t i = 0; i < rows; i++) {
            const double now = sf_hessian_diagonal(structure, curvatures[first + i * step]);
            moved += fabs(now - marks[k * rows + i]);
            total += now;
        }
    }
    SF_ROWS_SUM_EACH(problem->design->x, &moved, &total);
    return moved == 0 ? 0 : moved / total;
}

/* An exact Hessian converges quadratically, so it is worth keeping fresher. */
bool sf_hessian_is_stale(double drift, double age, double passes, bool exact) {
    return drift * age > (exact ? TOLERATED_DRIFT / 20 : TOLERATED_DRIFT) * sf_max(passes, 1);
}
