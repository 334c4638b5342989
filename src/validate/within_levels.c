/* Where a category has few rows to a level, every row's step is long, and a pass over the data to
 * finish each would take quadratic time. But a row moves little besides its own level, so its refit
 * is solved on that level's rows, with the others' losses as quadratics, and the rest is bounded.
 *
 * In the roots of H (inverse_hessian.h), a row is (v, u): v for its level, u for the other columns.
 * A change (t, w) moves a row of the level by v t + u'w, and any other by a = u'w, which is at most
 * A = |w| max |u|. As |loss'''| <= loss'' and the sum of c a^2 is at most |w|^2, their quadratics
 * misstate the gradient by at most |w| ((e^A - 1) / A - 1). The bound of chord.c does the rest. */
#include <math.h>

#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "platform/jobs.h"
#include "validate/brackets.h"

/* A row of a larger level moves it little, and is solved alone. */
enum { MOST_MEMBERS = 64, MOST_STEPS = 30, MOST_OTHERS = 128, LEVELS_PER_JOB = 256 };

static const double MOST_NUMBERS = 3e7; /* that are held for all rows */
static const double ROUNDING = 1e-9;

typedef struct member {
    double level, v;
    double score; /* with its offset */
    double target, share, slope, curvature;
} member;

typedef struct solving {
    sf_validator *validator;
    sf_brackets *brackets;
    int others;
    const member *members; /* all processes' rows */
    const double *lines;   /* their u */
    sf_place own;
    double longest_line;
    const sf_ranked *by_level;
    const int64_t *starts; /* of each level there */
    int64_t levels;
} solving;

typedef struct change {
    double t;
    double w[MOST_OTHERS];
} change;

typedef struct residual {
    change gradient;
    double curvature; /* along t */
    double own_move, largest_move;
} residual;

static double length_of(const solving *work, double t, const double *w) {
    return sqrt(t * t + work->validator->problem.loss.kernels->dot(work->others, w, w));
}

/* Of the objective without the row, in which only the listed rows have their true losses. */
static void find_residual(const solving *work, const sf_ranked *listed, int64_t count, int64_t row,
                          const change *at, residual *left) {
    const sf_loss *loss = &work->validator->problem.loss;
    double moves[MOST_MEMBERS];
    double scores[MOST_MEMBERS];
    double targets[MOST_MEMBERS];
    double slopes[MOST_MEMBERS];
    double curvatures[MOST_MEMBERS];
    for (int64_t k = 0; k < count; k++) {
        const int64_t j = listed[k].position;
        moves[k] = work->members[j].v * at->t +
                   loss->kernels->dot(work->others, work->lines + j * work->others, at->w);
        scores[k] = work->members[j].score + moves[k];
        targets[k] = work->members[j].target;
    }
    loss->kind->evaluate(loss, count, scores, targets, NULL, slopes, curvatures);
    *left = (residual){.gradient = *at, .curvature = 1};
    for (int64_t k = 0; k < count; k++) {
        const int64_t j = listed[k].position;
        const member *own = &work->members[j];
        const bool leaves = j == work->own.first + row;
        const double staying = own->share - (leaves ? work->validator->units.leaving[row] : 0);
        const double excess =
            staying * slopes[k] - own->share * (own->slope + own->curvature * moves[k]);
        left->gradient.t += excess * own->v;
        loss->kernels->add(work->others, excess, work->lines + j * work->others, left->gradient.w);
        left->curvature +=
            (staying * curvatures[k] - own->share * own->curvature) * own->v * own->v;
        left->own_move = leaves ? moves[k] : left->own_move;
        left->largest_move = sf_max(left->largest_move, fabs(moves[k]));
    }
}

/* `largest_v` is that of the level, whose rows may not all be listed. */
static void solve_row(const solving *work, const sf_ranked *listed, int64_t count, bool is_whole,
                      double largest_v, int64_t row) {
    sf_validator *validator = work->validator;
    sf_brackets *brackets = work->brackets;
    const sf_kernels *kernels = validator->problem.loss.kernels;
    const double rest = 1 - validator->result.leverages[row];
    const double pull = validator->units.leaving[row] * validator->slopes[row] / rest;
    change at = {.t = pull * work->members[work->own.first + row].v};
    kernels->add(work->others, pull, work->lines + (work->own.first + row) * work->others, at.w);
    residual left;
    double gradient = 0;
    double far_move = 0;
    for (int step = 0; step < MOST_STEPS; step++) {
        find_residual(work, listed, count, row, &at, &left);
        const double unseen_t = is_whole ? 0 : fabs(at.t);
        far_move = work->longest_line * length_of(work, 0, at.w) + largest_v * unseen_t;
        const double beyond =
            length_of(work, unseen_t, at.w) * (far_move > 0 ? expm1(far_move) / far_move - 1 : 0) +
            sqrt(brackets->leftover) + ROUNDING * length_of(work, at.t, at.w);
        const double within = length_of(work, left.gradient.t, left.gradient.w);
        gradient = (within + beyond) / sqrt(rest);
        if (!(within > beyond / 8)) {
            break;
        }
        /* A step that moves no score by more than 1 cannot overshoot far. */
        at.t -= sf_clamp(left.gradient.t / left.curvature, -1 / largest_v, 1 / largest_v);
        kernels->add(work->others, -1, left.gradient.w, at.w);
    }
    const double reach = sqrt(brackets->largest_form / rest);
    const double a = exp(sf_max(left.largest_move, far_move)) * gradient * reach;
    const double error = sqrt(validator->forms[row] / rest) * -log1p(-a) / reach;
    if (a < 1 && 2 * error < fabs(brackets->farthest[row] - brackets->nearest[row])) {
        const double score = validator->point.scores[row] + left.own_move;
        const double outwards = validator->slopes[row] < 0 ? -error : error;
        validator->result.scores[row] = score;
        brackets->nearest[row] = score - outwards;
        brackets->farthest[row] = score + outwards;
    }
}

static steadfit_status solve_levels(void *context, int64_t job, int worker, const sf_run *run) {
    (void)worker;
    (void)run;
    const solving *work = context;
    const sf_validator *validator = work->validator;
    const sf_range levels =
        sf_block_at((sf_range){0, work->levels}, job * LEVELS_PER_JOB, LEVELS_PER_JOB);
    for (int64_t level = levels.first; level < levels.first + levels.count; level++) {
        const sf_ranked *listed = work->by_level + work->starts[level];
        const int64_t count = work->starts[level + 1] - work->starts[level];
        const bool is_whole = count <= MOST_MEMBERS;
        double largest_v = 0;
        for (int64_t k = 0; k < count; k++) {
            largest_v = sf_max(largest_v, fabs(work->members[listed[k].position].v));
        }
        for (int64_t k = 0; k < count; k++) {
            const int64_t row = listed[k].position - work->own.first;
            if (row >= 0 && row < sf_problem_rows(&validator->problem) &&
                validator->units.leaving[row] > 0 && !isnan(validator->result.scores[row]) &&
                !sf_drops_level(&validator->drops, row)) {
                solve_row(work, is_whole ? listed : listed + k, is_whole ? count : 1, is_whole,
                          largest_v, row);
            }
        }
    }
    return STEADFIT_OK;
}

static bool gather_rows(solving *work, sf_arena *memory) {
    const sf_validator *validator = work->validator;
    const sf_problem *problem = &validator->problem;
    const sf_matrix *x = problem->design->x;
    member *members = SF_NEW(memory, member, x->rows);
    double *lines = SF_NEW(memory, double, (x->rows * work->others));
    if (memory->failed) {
        return false;
    }
    SF_FOR_EACH_BLOCK (block, x, sf_all_rows(x), SF_BLOCK_ROWS) {
        const int64_t done = block.first;
        int64_t rows[SF_BLOCK_ROWS];
        sf_root roots[SF_BLOCK_ROWS];
        for (int64_t k = 0; k < block.count; k++) {
            rows[k] = done + k;
        }
        sf_factor_row_roots(&validator->hessian, NULL, block.count, rows,
                            lines + done * work->others, roots);
        for (int64_t k = 0, i = done; k < block.count; k++, i++) {
            members[i] = (member){roots[k].entry.value != 0 ? (double)roots[k].entry.level : -1,
                                  roots[k].entry.value,
                                  validator->point.scores[i] + sf_problem_offset(problem, i),
                                  problem->targets[i],
                                  sf_problem_share(problem, i),
                                  validator->slopes[i],
                                  validator->point.curvatures[i]};
            if (members[i].share > 0) {
                work->longest_line = sf_max(work->longest_line, length_of(work, 0, roots[k].line));
            }
        }
    }
    if (memory->failed) {
        return false;
    }
    work->longest_line = sf_rows_max(x, work->longest_line);
    work->members = sf_rows_gather(x, members, x->rows, sizeof *members, memory, &work->own);
    work->lines = sf_rows_gather(x, lines, x->rows * work->others, sizeof *lines, memory, NULL);
    return !memory->failed;
}

static bool sort_by_level(solving *work, sf_arena *memory) {
    const int64_t rows = work->own.total;
    double *levels = SF_NEW(memory, double, rows);
    int64_t *starts = SF_NEW(memory, int64_t, rows + 1);
    for (int64_t j = 0; j < rows && levels != NULL; j++) {
        levels[j] = work->members[j].level;
    }
    work->by_level = memory->failed ? NULL : sf_rank(rows, levels, memory);
    for (int64_t k = 1; k <= rows && work->by_level != NULL; k++) {
        if (k == rows || work->by_level[k].value != work->by_level[k - 1].value) {
            starts[++work->levels] = k;
        }
    }
    work->starts = starts;
    return work->by_level != NULL;
}

steadfit_status sf_solve_within_levels(sf_error_bounds *bounds) {
    SF_SCOPED_ARENA(memory);
    sf_validator *validator = bounds->validator;
    const sf_schur *schur = validator->hessian.schur;
    const sf_run alone = sf_run_alone(validator->problem.design->run);
    if (schur == NULL || schur->others > MOST_OTHERS ||
        validator->shape.rows * (schur->others + 12) > MOST_NUMBERS) {
        return STEADFIT_OK;
    }
    solving work = {validator, &bounds->brackets, .others = schur->others};
    if (!gather_rows(&work, &memory) || !sort_by_level(&work, &memory)) {
        return SF_OUT_OF_MEMORY(alone.error);
    }
    return sf_run_jobs(&alone, "holding out rows",
                       (work.levels + LEVELS_PER_JOB - 1) / LEVELS_PER_JOB, SF_SERIAL_JOB,
                       solve_levels, &work);
}
