/* What a checkpoint keeps of a validator. */
#include "validate/state.h"

void sf_held_out_keep(sf_state *state, const sf_problem *problem, sf_held_out *result) {
    const int64_t rows = sf_problem_rows(problem);
    result->method = (sf_held_out_method)sf_keep_count(state, result->method, SF_HELD_OUT_K_FOLD);
    result->how = sf_keep_name(state, result->how);
    SF_KEEP_ARRAY(state, result->scores, rows * problem->loss.outputs);
    SF_KEEP_ARRAY(state, result->losses, rows);
    SF_KEEP(state, result->loss_low);
    SF_KEEP(state, result->loss_high);
    SF_KEEP(state, result->refitted);
    SF_KEEP(state, result->folds);
    SF_KEEP(state, result->checked);
    SF_KEEP(state, result->check_score_rms);
    SF_KEEP(state, result->check_loss_error);
}

static void keep_starts(sf_state *state, sf_validator *validator) {
    const int64_t size = sf_problem_size(&validator->problem);
    SF_KEEP(state, validator->problem.lambda);
    SF_KEEP_ARRAY(state, validator->point.coefficients, size);
    SF_KEEP_ARRAY(state, validator->point.gradient, size);
    SF_KEEP(state, validator->point.objective);
    sf_hessian_keep(state, &validator->hessian);
    SF_KEEP(state, validator->condition);
    validator->trusts_factor = sf_keep_flag(state, validator->trusts_factor);
    const int64_t folds = sf_keep_count(state, validator->folds.count, SF_MOST_FOLDS);
    if (folds > 0 && sf_is_restoring(state)) {
        (void)sf_state_check(state, sf_start_folds(validator, (int32_t)folds));
    }
    SF_KEEP_ARRAY(state, validator->fold_starts, folds * size);
}

void sf_validator_keep(sf_state *state, sf_validator *validator, sf_solution *solution) {
    keep_starts(state, validator);
    SF_KEEP_ARRAY(state, solution->coefficients, sf_problem_size(validator->request.problem));
    const bool lent = sf_keep_flag(state, solution->preconditioner != NULL);
    solution->preconditioner = lent ? &validator->hessian : NULL;
}

void sf_keep_measured(sf_state *state, void *context) {
    sf_validator *validator = context;
    const int64_t rows = sf_problem_rows(&validator->problem);
    const int64_t scores = rows * validator->problem.loss.outputs;
    keep_starts(state, validator);
    sf_held_out_keep(state, &validator->problem, &validator->result);
    SF_KEEP_ARRAY(state, validator->result.leverages, rows);
    SF_KEEP_ARRAY(state, validator->result.influences, rows);
    SF_KEEP_ARRAY(state, validator->point.scores, scores);
    SF_KEEP_ARRAY(state, validator->point.curvatures, scores);
    SF_KEEP_ARRAY(state, validator->slopes, scores);
}
