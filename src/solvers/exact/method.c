#include "solvers/exact/method.h"

void sf_solution_keep(sf_state *state, const sf_problem *problem, sf_solution *solution) {
    SF_KEEP_ARRAY(state, solution->coefficients, sf_problem_size(problem));
    SF_KEEP_ARRAY(state, solution->scores, sf_problem_rows(problem) * problem->loss.outputs);
    SF_KEEP(state, solution->objective);
    SF_KEEP(state, solution->gap);
    solution->gap_proven = sf_keep_flag(state, solution->gap_proven);
    solution->converged = sf_keep_flag(state, solution->converged);
    solution->method = sf_keep_name(state, solution->method);
    SF_KEEP_TALLY(state, solution->iterations);
    SF_KEEP_TALLY(state, solution->passes);
}
