#include "solvers/exact/excerpt.h"

#include "base/arrays.h"
#include "linalg/gather.h"

void sf_excerpt_rows(const sf_problem *problem, int64_t count, const int64_t *rows,
                     sf_arena *memory, sf_excerpt *excerpt) {
    const sf_design *design = problem->design;
    *excerpt = (sf_excerpt){sf_gather_rows(design->x, count, rows, memory), *design, *problem};
    excerpt->design.x = &excerpt->x;
    excerpt->design.row_squares = sf_pick(design->row_squares, count, rows, memory);
    excerpt->problem.design = &excerpt->design;
    excerpt->problem.targets = sf_pick(problem->targets, count, rows, memory);
    excerpt->problem.weights = sf_pick(problem->weights, count, rows, memory);
    if (!memory->failed) {
        sf_join_shares(sf_problem_cluster(problem), &excerpt->x, memory);
    }
}
