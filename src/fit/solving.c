#include "fit/solving.h"

#include <math.h>

#include "base/error.h"
#include "fit/goal.h"
#include "fit/gradient.h"
#include "fit/l1_path.h"
#include "fit/loss_setting.h"
#include "fit/resume.h"
#include "fit/tuning.h"
#include "solvers/footprint.h"
#include "solvers/solver.h"

static bool wins_own_class(const sf_problem *problem, int64_t row, const double *scores) {
    const int32_t outputs = problem->loss.outputs;
    const double target = problem->targets[row];
    bool wins = outputs > 1 || target * scores[row] > 0;
    for (int32_t k = 0; k < outputs && outputs > 1; k++) {
        const double *own = scores + row * outputs;
        wins &= k == (int32_t)target || own[(int32_t)target] > own[k];
    }
    return wins;
}

/* Scaling up a model that gets every row right lowers such a loss for ever. */
static steadfit_status refuse_separable(const sf_training *training) {
    const sf_problem *problem = &training->problem;
    if (problem->penalty.lambda > 0 || problem->penalty.l1 > 0 || !problem->loss.kind->never_zero) {
        return STEADFIT_OK;
    }
    bool errs = false;
    for (int64_t i = 0; i < sf_problem_rows(problem) && !errs; i++) {
        errs = sf_problem_share(problem, i) > 0 &&
               !wins_own_class(problem, i, training->solution.scores);
    }
    if (sf_any(sf_problem_cluster(problem), errs)) {
        return STEADFIT_OK;
    }
    return SF_FAIL(training->run.error, STEADFIT_FIT_FAILED,
                   "%s: the classes are separable, so with lambda = 0 the weights grow without "
                   "limit; give a positive --lambda",
                   training->data->name);
}

static void keep_solution(sf_state *state, void *context) {
    sf_training *training = context;
    sf_solution_keep(state, &training->problem, &training->solution);
}

static steadfit_status solve(sf_training *training) {
    const sf_solving_options *solving = &training->options->solving;
    sf_problem *problem = &training->problem;
    if (solving->solver != SF_SOLVER_EXACT) {
        return sf_train_by_gradients(training);
    }
    if (isnan(problem->loss.parameter)) {
        SF_TRY(sf_learn_setting(problem, &training->solution));
    }
    sf_training_set_goal(training);
    sf_stopping goal = training->goal;
    goal.stages = training->run.stages;
    sf_stage stage;
    SF_TRY(sf_stage_enter(&stage, goal.stages, "exact fit", keep_solution, training));
    if (!stage.finished) {
        SF_TRY(sf_solve(problem, &goal, solving->method, &training->solution));
        SF_TRY(sf_stage_finish(&stage));
    }
    return refuse_separable(training);
}

static void take_guess(sf_training *training) {
    const steadfit_options *options = training->options;
    const steadfit_model *guess = options->solving.guess;
    if (guess != NULL && options->solving.solver == SF_SOLVER_EXACT && !sf_certifies(options) &&
        guess->columns == training->data->x.columns &&
        sf_task_outputs(&guess->task) == training->problem.loss.outputs) {
        sf_resume_coefficients(guess, &training->design, training->solution.coefficients);
        sf_remove_common_shift(&training->problem, training->solution.coefficients);
    }
}

steadfit_status sf_training_solve(sf_training *training) {
    take_guess(training);
    const bool tunes = sf_lambda_is_open(training->options) && !sf_certifies(training->options);
    const steadfit_status status = sf_l1_is_open(training->options) ? sf_choose_l1(training, solve)
                                   : tunes                          ? sf_tune(training, solve)
                                                                    : solve(training);
    return sf_explain_footprint(&training->design, training->problem.loss.outputs, status);
}
