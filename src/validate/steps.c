/* With q = z' H^-1 z, m the share that leaves and leverage h = m loss'' q, one Newton step moves
 * the row's score by m loss' r, where r = q / (1 - h). For squared loss that is exact. */
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/cholesky.h"
#include "linalg/thin.h"
#include "validate/factor.h"
#include "validate/state.h"

/* The mean of this many rows' r is known to a few percent. */
static const double LEAST_SAMPLE = 3000;

/* Sampling starts where all rows would cost more processor cycles than this. */
static const double AFFORDABLE = 3e7;

static double sample_size(const sf_problem *problem) {
    return sf_max(LEAST_SAMPLE, AFFORDABLE / sf_factor_form_cost(problem, true));
}

double sf_step_rows_cost(const sf_problem *problem, bool sampled) {
    const double rows = (double)sf_problem_whole_rows(problem);
    const double count = sampled ? sf_min(rows, sample_size(problem)) : rows;
    /* Short rows make the forms cheap, and then the whole inverse is most of an audit. */
    const double inverting = sampled || sf_hessian_is_arrow(problem)
                                 ? 0
                                 : 2 * sf_cholesky_cost(sf_problem_size(problem));
    return inverting + count * sf_factor_form_cost(problem, sampled) + 100 * rows;
}

void sf_step_row(sf_validator *validator, int64_t row, double held_out_form) {
    const double leaving = validator->units.leaving[row];
    const double odds =
        leaving * validator->point.curvatures[row] * held_out_form; /* h / (1 - h) */
    const double move = leaving * validator->slopes[row] * held_out_form;
    validator->result.scores[row] = validator->point.scores[row] + move;
    validator->result.leverages[row] = isnan(odds) ? 1 : odds / (1 + odds);
    validator->result.influences[row] =
        validator->problem.total_weight * leaving * validator->slopes[row] * move * (1 + odds) / 2;
}

static double held_out_form(const sf_validator *validator, int64_t row) {
    const double form = validator->forms[row];
    const double leverage = validator->units.leaving[row] * validator->point.curvatures[row] * form;
    return leverage < SF_LEVERAGE_LIMIT ? form / (1 - leverage) : NAN;
}

/* What a row adds to the held-out loss goes with this, times its r. One that makes a level fall
 * gets a step of its own. */
static double importance(const sf_validator *validator, int64_t row) {
    const double slope = sf_makes_fall(&validator->falls, row) ? 0 : validator->slopes[row];
    return sf_problem_share(&validator->problem, row) * validator->units.leaving[row] * slope *
           slope;
}

/* The r that gives the rows outside the sample their due share of the loss, on average. */
static double typical_form(const sf_validator *validator, const double *factors) {
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < sf_problem_rows(&validator->problem); i++) {
        const double stood_for = factors[i] - importance(validator, i);
        if (stood_for > 0) {
            sum += stood_for * held_out_form(validator, i);
            total += stood_for;
        }
    }
    SF_SUM_EACH(sf_problem_cluster(&validator->problem), &sum, &total);
    return total > 0 ? sum / total : 0;
}

steadfit_status sf_step_rows(sf_validator *validator, bool sampled) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const int64_t rows = sf_problem_rows(problem);
    sampled = sampled && sample_size(problem) < (double)sf_problem_whole_rows(problem);
    double *wanted = SF_NEW(&memory, double, rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t i = 0; i < rows; i++) {
        wanted[i] = sampled ? importance(validator, i) : sf_problem_share(problem, i);
    }
    if (sampled) {
        sf_thin_rows(problem->design->x, sample_size(problem), UINT64_MAX, wanted);
        validator->result.method = SF_HELD_OUT_APPROXIMATE;
        validator->result.how = "one Newton step for each row, with sampled leverages";
    }
    SF_TRY(sf_factor_forms(&validator->hessian, wanted, sampled, validator->forms));
    const double typical = sampled ? typical_form(validator, wanted) : 0;
    for (int64_t i = 0; i < rows; i++) {
        if (validator->units.leaving[i] > 0) {
            sf_step_row(validator, i, wanted[i] > 0 ? held_out_form(validator, i) : typical);
        }
    }
    return sf_step_falls(validator);
}
