#include "fit/constant_guess.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "fit/validation.h"

/* A loss with a kink has no Newton step. With more units than this, one hardly moves the guess. */
enum { MOST_KINKED_REFITS = 100 };

/* ---- Classes with probabilities: the guess is their shares ------------------------------- */

static bool goes_by_shares(const sf_problem *problem) {
    return problem->loss.kind->link->probabilities != NULL && problem->offsets == NULL;
}

/* Writes a number for each class, in the order of sf_stratum_of. */
static void weigh_classes(const sf_problem *problem, double *shares) {
    for (int64_t i = 0; i < sf_problem_rows(problem); i++) {
        shares[sf_stratum_of(problem, i)] += sf_problem_share(problem, i);
    }
    sf_rows_sum_array(problem->design->x, problem->loss.outputs + 1, shares);
}

static double log_share(double share) {
    return log(fmax(share, 1e-300));
}

static void score_shares(const sf_loss *loss, const double *shares, double *score) {
    if (!sf_loss_is_simplex(loss)) {
        score[0] = log_share(shares[1]) - log_share(shares[0]);
        return;
    }
    for (int32_t k = 0; k < loss->outputs; k++) {
        score[k] = log_share(shares[k]);
    }
}

static steadfit_status subtract_shares(const sf_problem *problem, const sf_units *units,
                                       double *guesses) {
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = problem->loss.outputs;
    const size_t bytes = (size_t)(outputs + 1) * sizeof(double);
    double *shares = SF_NEW(&memory, double, outputs + 1);
    double *staying = SF_NEW(&memory, double, outputs + 1);
    int64_t *last_single = SF_NEW(&memory, int64_t, outputs + 1); /* row + 1, by class */
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    weigh_classes(problem, shares);
    for (int64_t unit = 0; unit < units->count; unit++) {
        const int64_t *rows = units->rows + units->starts[unit];
        const int64_t size = units->starts[unit + 1] - units->starts[unit];
        /* Single rows of one class and weight have one guess, which saves its logarithms. */
        int64_t *like = &last_single[sf_stratum_of(problem, rows[0])];
        int64_t source = *like - 1;
        if (size > 1 || source < 0 || units->leaving[source] != units->leaving[rows[0]]) {
            memcpy(staying, shares, bytes);
            for (int64_t k = 0; k < size; k++) {
                staying[sf_stratum_of(problem, rows[k])] -= units->leaving[rows[k]];
            }
            source = rows[0];
            score_shares(&problem->loss, staying, guesses + source * outputs);
            *like = size > 1 ? *like : source + 1;
        }
        for (int64_t k = 0; k < size; k++) {
            for (int32_t output = 0; output < outputs; output++) {
                guesses[rows[k] * outputs + output] = guesses[source * outputs + output];
            }
        }
    }
    return STEADFIT_OK;
}

/* ---- Any other loss --------------------------------------------------------------------- */

/* Hinge loss against the rest is least at -1 for every class without a majority. The shares break
 * that tie, so that the guess is the commonest class. */
static void score_margins(const sf_loss *loss, const double *shares, double *score) {
    for (int32_t k = 0; k < loss->outputs; k++) {
        score[k] = (shares[k] > 0.5 ? 1 : -1) + 1e-10 * shares[k];
    }
}

steadfit_status sf_best_constant(const sf_problem *problem, double *score) {
    SF_SCOPED_ARENA(memory);
    const sf_run *run = problem->design->run;
    const bool has_ties = problem->loss.kind->each_class != NULL && problem->loss.kind->kinked;
    if (goes_by_shares(problem) || has_ties) {
        double *shares = SF_NEW(&memory, double, problem->loss.outputs + 1);
        if (shares == NULL) {
            return SF_OUT_OF_MEMORY(run->error);
        }
        weigh_classes(problem, shares);
        (has_ties ? score_margins : score_shares)(&problem->loss, shares, score);
        return STEADFIT_OK;
    }
    const int64_t rows = sf_problem_rows(problem);
    double *zeros = SF_NEW(&memory, double, rows);
    sf_matrix no_columns = {.rows = rows, .values = zeros};
    sf_rows_derive(problem->design->x, &no_columns, &memory);
    const sf_design design = {
        .run = run, .x = &no_columns, .row_squares = zeros, .intercept = true};
    sf_problem constant = *problem;
    constant.design = &design;
    constant.penalty = (sf_penalty){.lambda = 1, .free_intercept = true};
    sf_solution solution = {.coefficients = score,
                            .scores = SF_NEW(&memory, double, (rows * problem->loss.outputs))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    memset(score, 0, (size_t)problem->loss.outputs * sizeof *score);
    sf_stopping stopping = sf_stopping_for(&constant, sf_default_tolerance(&constant.loss));
    stopping.estimate_suffices = true;
    return sf_solve(&constant, &stopping, sf_newton.name, &solution);
}

/* One Newton step for each unit, from the guess of all rows. For squared loss it is exact. The
 * outputs do not bear on each other. */
static steadfit_status step_units(const sf_problem *problem, const sf_units *units,
                                  double *guesses) {
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_problem_rows(problem);
    const int32_t outputs = problem->loss.outputs;
    double *slopes = SF_NEW(&memory, double, (rows * outputs));
    double *curvatures = SF_NEW(&memory, double, (rows * outputs));
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    sf_problem_all_losses(problem, guesses, NULL, slopes, curvatures);
    for (int32_t output = 0; output < outputs; output++) {
        double curvature = 0;
        for (int64_t i = 0; i < rows; i++) {
            curvature += sf_problem_share(problem, i) * curvatures[i * outputs + output];
        }
        curvature = sf_rows_sum(problem->design->x, curvature);
        for (int64_t unit = 0; unit < units->count; unit++) {
            double pull = 0;
            double staying = curvature;
            for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
                const int64_t row = units->rows[k];
                pull += units->leaving[row] * slopes[row * outputs + output];
                staying -= units->leaving[row] * curvatures[row * outputs + output];
            }
            const double move = staying > 1e-8 * curvature ? pull / staying : 0;
            for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
                guesses[units->rows[k] * outputs + output] += move;
            }
        }
    }
    return STEADFIT_OK;
}

static steadfit_status refit_fold(void *guesses, const sf_fold *fold) {
    SF_SCOPED_ARENA(memory);
    const int32_t outputs = fold->refit.problem->loss.outputs;
    const int64_t size = sf_problem_rows(fold->refit.problem) * outputs;
    double *scores = SF_NEW(&memory, double, size + outputs);
    sf_problem problem;
    SF_TRY(sf_refit_pose(&fold->refit, NULL, &memory, &problem));
    SF_TRY(sf_best_constant(&problem, scores));
    for (int64_t at = outputs; at < size; at++) {
        scores[at] = scores[at - outputs];
    }
    sf_fold_copy_rows(fold, outputs, scores, guesses);
    return STEADFIT_OK;
}

/* The same seed deals the same folds as the model had. */
static steadfit_status refit_folds(const sf_problem *problem, const sf_units *units, int32_t dealt,
                                   int32_t fitted, double *guesses) {
    SF_SCOPED_ARENA(memory);
    const sf_folds folds = sf_deal_folds(problem, units, dealt, &memory);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    return sf_cross_validate(
        &(sf_cross_validation){.refit = {.problem = problem, .renormalises = true},
                               .folds = &folds,
                               .used = fitted,
                               .job_cost = 100 * (double)sf_problem_global_rows(problem),
                               .fit = refit_fold,
                               .context = guesses});
}

static steadfit_status mean_loss(const sf_problem *problem, const double *scores, double *mean) {
    SF_SCOPED_ARENA(memory);
    double *slopes = SF_NEW(&memory, double, (SF_BLOCK_ROWS * (int64_t)problem->loss.outputs));
    if (slopes == NULL) {
        return SF_OUT_OF_MEMORY(problem->design->run->error);
    }
    double sum = 0;
    for (int64_t done = 0; done < sf_problem_rows(problem); done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(sf_problem_all(problem), done, SF_BLOCK_ROWS);
        double losses[SF_BLOCK_ROWS];
        sf_problem_losses(problem, rows, scores + done * problem->loss.outputs, losses, slopes,
                          NULL);
        sum += sf_problem_mean(problem, rows, losses);
    }
    *mean = sf_rows_sum(problem->design->x, sum);
    return STEADFIT_OK;
}

steadfit_status sf_hold_out_constant(const sf_fit *fit, const sf_held_out *result, double *guesses,
                                     double *training_loss) {
    SF_SCOPED_ARENA(memory);
    const sf_problem *problem = &fit->problem;
    const int32_t outputs = problem->loss.outputs;
    const sf_sampling sampling = sf_fit_sampling(fit);
    const sf_units units = sf_units_create(problem, &sampling, &memory);
    double *score = SF_NEW(&memory, double, outputs);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(sf_best_constant(problem, score));
    for (int64_t at = 0; at < sf_problem_rows(problem) * outputs; at++) {
        guesses[at] = at < outputs ? score[at] : guesses[at - outputs];
    }
    if (training_loss != NULL) {
        SF_TRY(mean_loss(problem, guesses, training_loss));
    }
    const int64_t count = units.place.total;
    if (result->method == SF_HELD_OUT_K_FOLD && count >= 2) {
        return refit_folds(problem, &units, result->folds, result->folds_fitted, guesses);
    }
    if (!problem->loss.kind->kinked) {
        return (goes_by_shares(problem) ? subtract_shares : step_units)(problem, &units, guesses);
    }
    return count >= 2 && count <= MOST_KINKED_REFITS && units.kind != SF_COPY_UNITS
               ? refit_folds(problem, &units, (int32_t)count, (int32_t)count, guesses)
               : STEADFIT_OK;
}
