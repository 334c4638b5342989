#include "resample/refit.h"

#include <string.h>

#include "base/error.h"
#include "dataset/rare_levels.h"
#include "objective/categories.h"
#include "solvers/solver.h"

steadfit_status sf_absorb_rare_levels(const sf_problem *problem, const sf_level_rule *rule,
                                      double *staying, double *level_rows) {
    const sf_design *design = problem->design;
    for (bool any = true; any;) {
        SF_SCOPED_ARENA(memory);
        SF_TRY(sf_count_level_rows(design->run, rule->data, staying, level_rows));
        bool *lost = SF_NEW(&memory, bool, design->x->columns);
        if (memory.failed) {
            return SF_OUT_OF_MEMORY(design->run->error);
        }
        for (int64_t j = 0; j < rule->data->x.columns; j++) {
            if (sf_level_column(rule, j) >= 0) {
                lost[sf_level_column(rule, j)] = level_rows[j] < rule->least_rows;
            }
        }
        bool *lacks = NULL;
        SF_TRY(sf_find_rows_without_level(problem, lost, &memory, &lacks));
        any = false;
        for (int64_t i = 0; i < sf_problem_rows(problem) && lacks != NULL; i++) {
            any |= lacks[i] && staying[i] > 0;
            staying[i] *= !lacks[i];
        }
        any = lacks != NULL && sf_rows_any(design->x, any);
    }
    return STEADFIT_OK;
}

/* Where no row would stay, the levels do. */
static void keep_staying(const double *staying, sf_arena *memory, sf_problem *posed) {
    double *weights = SF_NEW(memory, double, sf_problem_rows(posed));
    bool any = false;
    for (int64_t i = 0; i < sf_problem_rows(posed) && !memory->failed; i++) {
        weights[i] = staying[i] > 0 ? posed->weights[i] : 0;
        any |= weights[i] > 0;
    }
    posed->weights = sf_rows_any(posed->design->x, any) ? weights : posed->weights;
}

/* A scale of 0 takes a column out of the view. */
static steadfit_status drop_depleted_levels(const sf_refit *refit, sf_arena *memory,
                                            sf_problem *posed, double *start) {
    SF_SCOPED_ARENA(scratch);
    const sf_level_rule *rule = refit->levels;
    const sf_problem *original = refit->problem;
    double *staying = SF_NEW(&scratch, double, sf_problem_rows(original));
    double *level_rows = SF_NEW(&scratch, double, rule->data->x.columns);
    sf_design *design = SF_NEW(memory, sf_design, 1);
    double *scales = SF_NEW(memory, double, original->design->x->columns);
    if (scratch.failed || memory->failed) {
        return SF_OUT_OF_MEMORY(refit->run->error);
    }
    for (int64_t i = 0; i < sf_problem_rows(original); i++) {
        staying[i] = refit->weights[i] > 0 ? refit->weights[i] / sf_problem_weight(original, i) : 0;
    }
    SF_TRY(sf_absorb_rare_levels(posed, rule, staying, level_rows));
    if (sf_has_free_category(posed)) {
        keep_staying(staying, memory, posed);
    }
    for (int64_t j = 0; j < posed->design->x->columns; j++) {
        scales[j] = sf_design_scale(posed->design, j);
    }
    const int32_t outputs = original->loss.outputs;
    for (int64_t j = 0; j < rule->data->x.columns; j++) {
        const int64_t column = sf_level_column(rule, j);
        if (level_rows[j] > 0 && level_rows[j] < rule->least_rows && column >= 0) {
            scales[column] = 0;
            *design = sf_design_viewed(*posed->design, posed->design->centers, scales);
            posed->design = design;
            if (start != NULL) {
                memset(start + column * outputs, 0, (size_t)outputs * sizeof *start);
            }
        }
    }
    return memory->failed ? SF_OUT_OF_MEMORY(refit->run->error) : STEADFIT_OK;
}

steadfit_status sf_refit_pose(const sf_refit *refit, double *start, sf_arena *memory,
                              sf_problem *posed) {
    *posed = sf_problem_bind(refit->problem, refit->run, memory);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(refit->run->error);
    }
    posed->weights = refit->weights;
    if (refit->levels != NULL && refit->levels->data != NULL) {
        SF_TRY(drop_depleted_levels(refit, memory, posed, start));
    }
    if (refit->renormalises) {
        posed->total_weight = sf_rows_sum(posed->design->x, sf_problem_local_weight(posed));
    }
    return STEADFIT_OK;
}

steadfit_status sf_refit_solve(const sf_refit *refit, const sf_stopping *stopping,
                               sf_solution *solution) {
    SF_SCOPED_ARENA(memory);
    sf_problem posed;
    SF_TRY(sf_refit_pose(refit, solution->coefficients, &memory, &posed));
    SF_TRY(refit->learner != NULL ? refit->learner(refit->learner_context, &posed, solution)
                                  : sf_solve(&posed, stopping, refit->method, solution));
    return sf_average_absent_levels(&posed, solution->coefficients, solution->scores);
}
