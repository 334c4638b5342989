#include "objective/penalties/elastic_net.h"

static double unit_value(double l1, double l2, double value) {
    return fabs(value) * (l1 + l2 / 2 * fabs(value));
}

sf_elastic_net sf_elastic_net_of(const sf_problem *problem, sf_arena *memory) {
    const int32_t outputs = problem->loss.outputs;
    double *factors = SF_NEW(memory, double, sf_problem_size(problem));
    for (int32_t k = 0; k < outputs && factors != NULL; k++) {
        for (int64_t j = 0; j < sf_design_width(problem->design); j++) {
            factors[j * outputs + k] = sf_penalty_factor(problem, j);
        }
    }
    sf_limits *limits = problem->penalty.bounds != NULL
                            ? SF_NEW(memory, sf_limits, sf_problem_size(problem))
                            : NULL;
    for (int64_t j = 0; j < sf_problem_size(problem) && limits != NULL; j++) {
        limits[j] = sf_penalty_limits(problem, j / outputs);
    }
    return (sf_elastic_net){problem->penalty.l1, problem->penalty.lambda, sf_problem_size(problem),
                            factors, limits};
}

double sf_elastic_net_value(const sf_elastic_net *penalty, int64_t count, const int64_t *listed,
                            const double *coefficients) {
    double sum = 0;
    for (int64_t k = 0; k < count; k++) {
        const int64_t j = listed[k];
        sum += penalty->factors[j] * unit_value(penalty->l1, penalty->l2, coefficients[j]);
    }
    return sum;
}

double sf_elastic_net_steepest(const sf_elastic_net *penalty, sf_range among, const double *values,
                               const double *gradient, double steepest) {
    for (int64_t j = among.first; j < among.first + among.count; j++) {
        if (fabs(gradient[j]) > steepest * penalty->factors[j] && penalty->factors[j] > 0) {
            const double pull = sf_elastic_net_pull(penalty, j, values[j], gradient[j]);
            steepest = sf_max(steepest, pull / penalty->factors[j]);
        }
    }
    return steepest;
}

double sf_elastic_net_conjugate(const sf_elastic_net *penalty, int64_t j, double pull) {
    const double best = sf_elastic_net_prox(penalty, j, pull, 0, copysign(INFINITY, pull));
    return isinf(best)
               ? INFINITY
               : pull * best - penalty->factors[j] * unit_value(penalty->l1, penalty->l2, best);
}
