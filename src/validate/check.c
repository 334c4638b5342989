/* Holds an estimate to real refits of a few units, drawn at random. */
#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "validate/state.h"

enum { FEWEST = 6, MOST = 32 };

steadfit_status sf_check_sample(sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &validator->problem;
    const sf_loss *loss = &problem->loss;
    const sf_units *units = &validator->units;
    sf_held_out *result = &validator->result;
    int64_t *order = SF_NEW(&memory, int64_t, units->place.total);
    double *slopes = SF_NEW(&memory, double, loss->outputs);
    const double affordable =
        sf_clamp(SF_REFIT_BUDGET / 5 / sf_refit_cost(validator), FEWEST, MOST);
    sf_refitting refitting = {
        .count = sf_min_count(units->place.total, (int64_t)affordable),
        .units = order,
        .tolerance = sf_check_tolerance(validator),
        .scores = SF_NEW(&memory, double, (sf_problem_rows(problem) * loss->outputs))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    for (int64_t unit = 0; unit < units->place.total; unit++) {
        order[unit] = unit;
    }
    sf_shuffle(sf_random(validator->request.seed, 3), units->place.total, order);
    SF_TRY(sf_refit_units(validator, &refitting));
    double squares = 0;
    double excess = 0;
    double rows = 0;
    for (int64_t item = 0; item < refitting.count; item++) {
        const sf_range members = sf_unit_members(units, order[item]);
        for (int64_t k = members.first; k < members.first + members.count; k++) {
            const int64_t at = units->rows[k] * loss->outputs;
            const double *target = problem->targets + units->rows[k];
            double values[2];
            loss->kind->evaluate(loss, 1, result->scores + at, target, &values[0], slopes, NULL);
            loss->kind->evaluate(loss, 1, refitting.scores + at, target, &values[1], slopes, NULL);
            for (int32_t output = 0; output < loss->outputs; output++) {
                squares += pow(result->scores[at + output] - refitting.scores[at + output], 2);
            }
            excess += values[0] - values[1];
            rows++;
        }
    }
    SF_SUM_EACH(sf_problem_cluster(problem), &squares, &excess, &rows);
    result->checked = refitting.count;
    result->check_score_rms = sqrt(squares / (rows * loss->outputs));
    result->check_loss_error = excess / rows;
    return STEADFIT_OK;
}
