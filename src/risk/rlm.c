#include "risk/rlm.h"

#include <math.h>

#include "base/error.h"
#include "base/format.h"
#include "base/report.h"
#include "base/scalar.h"
#include "data/norms.h"

static const char NAME[] = "rlm-stability";

static const char *obstacle(const sf_problem *problem, const sf_solution *solution) {
    if (problem->weights != NULL) {
        return "the rows have weights";
    }
    if (problem->lambda == 0) {
        return "it needs lambda > 0";
    }
    if (problem->free_intercept) {
        return "the intercept is not penalised";
    }
    return solution->converged && solution->gap_proven ? NULL : "no duality gap met the tolerance";
}

static double largest_size(int64_t count, const double *values) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++) {
        largest = sf_max(largest, fabs(values[i]));
    }
    return largest;
}

/* gamma = 2 rho^2 / (lambda n) + 2 rho e, for a solver that stops within e of the minimiser. */
static double stability(const sf_problem *problem, const sf_goal *goal, double radius,
                        double target_bound, double *range) {
    const sf_loss *loss = &problem->loss;
    const double lambda = problem->lambda;
    const sf_loss_constants anywhere =
        loss->kind->constants(loss, (sf_loss_domain){INFINITY, target_bound});
    const double weight_bound =
        sf_min(sqrt(anywhere.at_zero / lambda), anywhere.slope * radius / lambda);
    /* F - F* <= tolerance F + floor, and F* is at most the loss at 0. */
    const double largest_gap = sf_goal_gap(goal, anywhere.at_zero) / (1 - goal->tolerance);
    const double slack = sqrt(2 * largest_gap / lambda);
    const sf_loss_constants within = loss->kind->constants(
        loss, (sf_loss_domain){radius * (weight_bound + slack), target_bound});
    const double rho = within.slope * radius;
    *range = within.range;
    return 2 * rho * rho / (lambda * (double)sf_problem_rows(problem)) + 2 * rho * slack;
}

static json_t *assumptions(const sf_problem *problem, sf_peeks peeks, double radius,
                           double target_bound) {
    json_t *list = json_pack("[s]", "rows are independent draws from one distribution");
    sf_json_append(
        &list,
        sf_json_format("no row is longer than R = %.4g, which was read off the data", radius));
    if (problem->loss.kind->task == SF_REGRESSION) {
        sf_json_append(
            &list, sf_json_format("no target is larger than Y = %.4g, which was read off the data",
                                  target_bound));
    }
    if (peeks.scaling) {
        sf_json_append(
            &list,
            json_string("the columns' scales are fixed, though they were learned from the data"));
    }
    if (peeks.loss_parameter) {
        sf_json_append(&list,
                       json_string("Huber's k is fixed, though it was learned from the data"));
    }
    return list;
}

steadfit_status sf_rlm_stability(const sf_problem *problem, const sf_goal *goal,
                                 const sf_solution *solution, sf_peeks peeks, json_t **entry) {
    const char *reason = obstacle(problem, solution);
    if (reason != NULL) {
        *entry = json_pack("{ss ss sb sn s[] ss}", "name", NAME, "status", "none", "vacuous", false,
                           "value", "assumptions", "reason", reason);
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_problem_rows(problem);
    double *squares = SF_NEW(&memory, double, rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    SF_TRY(sf_design_row_squares(problem->design, squares));
    const double radius = sqrt(largest_size(rows, squares));
    const double target_bound = largest_size(rows, problem->targets);
    double range = 0;
    const double gamma = stability(problem, goal, radius, target_bound, &range);
    *entry = json_pack("{ss ss sb so so}", "name", NAME, "status", "conditional", "vacuous",
                       !(gamma < range), "value", sf_json_number(gamma), "assumptions",
                       assumptions(problem, peeks, radius, target_bound));
    return STEADFIT_OK;
}
