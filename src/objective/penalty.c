#include "objective/penalty.h"

static double column_factor(const sf_problem *problem, int64_t column) {
    if (column == problem->design->x->columns) {
        return problem->free_intercept ? 0 : 1;
    }
    return problem->factors != NULL ? problem->factors[column] : 1;
}

static double unit_value(double l1, double l2, double value) {
    return fabs(value) * (l1 + l2 / 2 * fabs(value));
}

sf_penalty sf_penalty_of(const sf_problem *problem, sf_arena *memory) {
    const int32_t outputs = problem->loss.outputs;
    double *factors = SF_NEW(memory, double, sf_problem_size(problem));
    for (int32_t k = 0; k < outputs && factors != NULL; k++) {
        for (int64_t j = 0; j < sf_design_width(problem->design); j++) {
            factors[j * outputs + k] = column_factor(problem, j);
        }
    }
    return (sf_penalty){problem->l1, problem->lambda, sf_problem_size(problem), factors};
}

double sf_penalty_value(const sf_penalty *penalty, int64_t count, const int64_t *listed,
                        const double *coefficients) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++) {
        const int64_t j = listed[k];
        sum += penalty->factors[j] * unit_value(penalty->l1, penalty->l2, coefficients[j]);
    }
    return sum;
}

double sf_lasso_penalty(const sf_problem *problem, const double *coefficients) {
    if (problem->l1 == 0 && problem->factors == NULL) {
        return sf_problem_penalty(problem, coefficients);
    }
    double sum = 0;
    for (int64_t j = 0; j < sf_problem_size(problem); j++) {
        if (coefficients[j] != 0) {
            sum += column_factor(problem, j / problem->loss.outputs) *
                   unit_value(problem->l1, problem->lambda, coefficients[j]);
        }
    }
    return sum;
}

double sf_penalty_steepest(const sf_penalty *penalty, sf_range among, const double *gradient,
                           double steepest) {
    for (int64_t j = among.first; j < among.first + among.count; j++) {
        if (fabs(gradient[j]) > steepest * penalty->factors[j] && penalty->factors[j] > 0) {
            steepest = fabs(gradient[j]) / penalty->factors[j];
        }
    }
    return steepest;
}

double sf_penalty_conjugate(const sf_penalty *penalty, const double *vector) {
    double sum = 0;
    for (int64_t j = 0; j < penalty->count; j++) {
        const double excess = fabs(vector[j]) - penalty->factors[j] * penalty->l1;
        if (excess > 0 && penalty->factors[j] > 0) {
            sum += excess * excess / penalty->factors[j];
        }
    }
    return sum / (2 * penalty->l2);
}
