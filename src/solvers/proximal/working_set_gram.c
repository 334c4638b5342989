#include "solvers/proximal/working_set_gram.h"

#include <string.h>

#include "base/error.h"
#include "linalg/gram.h"
#include "linalg/rows.h"
#include "platform/parallel.h"
#include "solvers/smooth/hessian.h"

/* Former members keep their lines, up to SLOTS_PER_MEMBER lines for each present one. */
enum { MOST_COLUMNS = 4096, SLOTS_PER_MEMBER = 2, FLOAT_ROWS = 2 };

/* A matrix has no more entries than the data, or than this. */
static const double SMALL_MATRIX = 1e6;

/* Squares that single precision misses by this share have left its range. */
static const double OUT_OF_RANGE = 1e-3;

static const sf_problem *problem_of(const sf_set_gram *hessian) {
    return &hessian->model->lasso->smooth;
}

static int64_t member_count(const sf_set_gram *hessian) {
    return hessian->model->quadratic.penalty.count;
}

void sf_set_gram_start(sf_set_gram *hessian, sf_column_model *model) {
    sf_arena *memory = &model->lasso->memory;
    const int64_t width = sf_design_width(model->lasso->smooth.design);
    const int64_t most = sf_min_count(width, MOST_COLUMNS);
    *hessian = (sf_set_gram){
        .model = model,
        .built_at = SF_NEW(memory, double, sf_curvature_mark_count(&model->lasso->smooth)),
        .weights = SF_NEW(memory, double, model->rows),
        .columns = SF_NEW(memory, int64_t, most),
        .slots = SF_NEW(memory, int32_t, width),
        .sums = SF_NEW(memory, double, most)};
}

void sf_set_gram_release(sf_set_gram *hessian) {
    sf_arena_release(&hessian->set_memory);
    sf_arena_release(&hessian->triangle.memory);
    sf_arena_release(&hessian->square.memory);
}

static bool fits(const sf_set_gram *hessian) {
    const sf_design *design = problem_of(hessian)->design;
    const double count = (double)member_count(hessian);
    return count <= MOST_COLUMNS &&
           count * count <= sf_max((double)sf_global_entries(design->x), SMALL_MATRIX) &&
           sf_has_room_for_squares(design->run, design->x, SLOTS_PER_MEMBER * count);
}

static bool could_repay(const sf_set_gram *hessian) {
    const sf_column_model *model = hessian->model;
    const int64_t count = member_count(hessian);
    /* In a cluster, each visit to a column is also a round of exchange. */
    const bool faster = sf_is_sharded(model->x) ||
                        sf_matrix_model_visit_cost(count) < 2 * model->quadratic.visit_cost;
    return problem_of(hessian)->loss.outputs == 1 && count > 0 && faster;
}

static void forget_products(sf_set_gram *hessian) {
    for (int64_t a = 0; a < hessian->count; a++) {
        hessian->slots[hessian->columns[a]] = 0;
    }
    hessian->count = 0;
}

static void empty(sf_reserve *reserve) {
    sf_arena_release(&reserve->memory);
    *reserve = (sf_reserve){0};
}

/* With few rows for each member the matrix is all but singular, and single precision blurs that. */
static bool may_use_float(const sf_set_gram *hessian) {
    return !hessian->needs_digits &&
           sf_problem_global_rows(problem_of(hessian)) >= FLOAT_ROWS * member_count(hessian);
}

steadfit_status sf_set_gram_review(sf_set_gram *hessian) {
    const sf_design *design = problem_of(hessian)->design;
    const sf_member *members = hessian->model->members;
    const int64_t count = member_count(hessian);
    sf_arena *memory = &hessian->set_memory;
    sf_arena_release(memory);
    hessian->held = (sf_matrix_model){0};
    hessian->cost = INFINITY;
    hessian->step_cost = sf_column_model_step_cost(hessian->model);
    if (!fits(hessian)) {
        forget_products(hessian);
        empty(&hessian->triangle);
        empty(&hessian->square);
        return STEADFIT_OK;
    }
    if (!could_repay(hessian)) {
        return STEADFIT_OK;
    }
    double *emptiness = SF_NEW(memory, double, count);
    sf_column_copy *copies = SF_NEW(memory, sf_column_copy, count);
    for (int64_t j = 0; j < count && !memory->failed; j++) {
        emptiness[j] = -(double)members[j].column.global_count;
    }
    hessian->fullest = memory->failed ? NULL : sf_rank(count, emptiness, memory);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t k = 0; k < count; k++) {
        copies[k] = members[hessian->fullest[k].position].column;
    }
    hessian->cost = sf_column_gram_plan(design, copies, 0, count, may_use_float(hessian)).cost;
    return STEADFIT_OK;
}

/* Forgets all products, and takes the present curvatures for the next. */
static void clear(sf_set_gram *hessian) {
    const sf_column_model *model = hessian->model;
    forget_products(hessian);
    hessian->wasted = 0;
    hessian->damping = model->lasso->damping;
    hessian->in_float = false;
    hessian->weight_sum = model->curvature_sum;
    sf_mark_curvatures(&model->lasso->smooth, model->lasso->now.curvatures, hessian->built_at);
    memcpy(hessian->weights, model->curvatures, (size_t)model->rows * sizeof(double));
}

static int64_t count_newcomers(const sf_set_gram *hessian) {
    int64_t newcomers = 0;
    for (int64_t j = 0; j < member_count(hessian); j++) {
        newcomers += hessian->slots[hessian->model->members[j].coefficient] == 0;
    }
    return newcomers;
}

/* Keeps the first values. Pages beyond those that are needed stay untouched. */
static bool make_room(sf_reserve *reserve, int64_t needed, int64_t kept) {
    if (needed > reserve->capacity) {
        sf_reserve larger = {.capacity =
                                 sf_min_count(4 * needed, (int64_t)MOST_COLUMNS * MOST_COLUMNS)};
        larger.values = SF_NEW(&larger.memory, double, larger.capacity);
        if (larger.values != NULL && kept > 0) {
            memcpy(larger.values, reserve->values, (size_t)kept * sizeof(double));
        }
        sf_arena_release(&reserve->memory);
        *reserve = larger;
    }
    return !reserve->memory.failed;
}

typedef struct summing {
    const sf_set_gram *hessian;
    const sf_gram_plan *plan;
    double *squares;
} summing;

static void sum_column(const void *context, int64_t item, int thread) {
    (void)thread;
    const summing *job = context;
    const int64_t a = job->plan->first + item;
    const sf_column_copy *column = &job->plan->columns[a];
    const double *weights = job->hessian->weights;
    double sum = 0;
    double square = 0;
#pragma omp simd reduction(+ : sum, square)
    for (int64_t k = 0; k < column->count; k++) {
        const double weighted = weights[sf_column_row(column, k)] * column->values[k];
        sum += weighted;
        square += weighted * column->values[k];
    }
    job->hessian->sums[a] = sum;
    job->squares[a] = square;
}

/* The weighted sums and squares of the plan's new columns, in double precision. */
static void sum_columns(const sf_set_gram *hessian, sf_gram_plan plan, double *squares) {
    const int threads = sf_run_threads_for(plan.design->run, hessian->model->entries);
    sf_for_each_dynamic(threads, plan.count - plan.first, sum_column,
                        &(summing){hessian, &plan, squares});
    sf_rows_sum_array(hessian->model->x, plan.count - plan.first, hessian->sums + plan.first);
    sf_rows_sum_array(hessian->model->x, plan.count - plan.first, squares + plan.first);
}

/* Gives each member a line. */
static steadfit_status cover_members(sf_set_gram *hessian) {
    SF_SCOPED_ARENA(scratch);
    sf_column_model *model = hessian->model;
    const sf_design *design = problem_of(hessian)->design;
    const int64_t first = hessian->count;
    for (int64_t k = 0; k < member_count(hessian); k++) {
        const int64_t column = model->members[hessian->fullest[k].position].coefficient;
        if (hessian->slots[column] == 0) {
            hessian->columns[hessian->count++] = column;
            hessian->slots[column] = (int32_t)hessian->count;
        }
    }
    const int64_t count = hessian->count;
    if (count == first) {
        return STEADFIT_OK;
    }
    sf_column_copy *copies = SF_NEW(&scratch, sf_column_copy, count);
    double *squares = SF_NEW(&scratch, double, count);
    if (scratch.failed ||
        !make_room(&hessian->triangle, sf_packed_start(count), sf_packed_start(first))) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t a = 0; a < count; a++) {
        copies[a] = *model->store->copies[hessian->columns[a]];
    }
    const sf_gram_plan plan =
        sf_column_gram_plan(design, copies, first, count, may_use_float(hessian));
    model->quadratic.spent += plan.cost;
    hessian->in_float |= plan.single;
    SF_TRY(sf_column_gram(plan, hessian->weights, hessian->triangle.values));
    sum_columns(hessian, plan, squares);
    for (int64_t a = first; a < count && plan.single; a++) {
        double *entry = hessian->triangle.values + sf_packed_start(a) + a;
        const double error = fabs(*entry - squares[a]);
        hessian->needs_digits |= !(error <= OUT_OF_RANGE * squares[a]);
        /* Products with a like column err alike, which must not make the matrix indefinite. */
        *entry = squares[a] * (1 + SF_FLOAT_JITTER) + 2 * error;
    }
    return STEADFIT_OK;
}

static bool hold_matrix(sf_set_gram *hessian) {
    const int64_t size = member_count(hessian);
    if (!sf_set_gram_in_use(hessian) && make_room(&hessian->square, size * size, 0)) {
        hessian->held = sf_matrix_model_create(size, &hessian->set_memory);
        hessian->held.matrix = hessian->square.values;
    }
    return sf_set_gram_in_use(hessian) && !hessian->set_memory.failed;
}

typedef struct unpacking {
    const sf_set_gram *hessian;
    int32_t *slots;   /* of the members */
    int32_t *members; /* in the slots, from 1 */
} unpacking;

/* Neighbouring slots share the triangle's cache lines, so the lines are made in their order. Where
 * the intercept follows each move, the columns are centred. */
static void unpack_line(const void *context, int64_t a) {
    const unpacking *job = context;
    const sf_set_gram *hessian = job->hessian;
    const int64_t j = job->members[a] - 1;
    if (j < 0) {
        return;
    }
    const double *triangle = hessian->triangle.values;
    const double *sums = hessian->sums;
    const double mean = hessian->model->intercept_follows ? sums[a] / hessian->weight_sum : 0;
    double by_slot[MOST_COLUMNS];
    memcpy(by_slot, triangle + sf_packed_start(a), (size_t)a * sizeof(double));
    for (int64_t b = a, place = sf_packed_start(a) + a; b < hessian->count; place += ++b) {
        by_slot[b] = triangle[place];
    }
    double *line = hessian->held.matrix + j * hessian->held.size;
    for (int64_t k = 0; k < hessian->held.size; k++) {
        line[k] = by_slot[job->slots[k]] - mean * sums[job->slots[k]];
    }
    line[j] = sf_centred_squares(by_slot[a], mean, sums[a]);
    hessian->model->members[j].mean = mean;
}

static steadfit_status unpack(sf_set_gram *hessian) {
    SF_SCOPED_ARENA(memory);
    const sf_run *run = problem_of(hessian)->design->run;
    const int64_t size = member_count(hessian);
    const unpacking job = {hessian, SF_NEW(&memory, int32_t, size),
                           SF_NEW(&memory, int32_t, hessian->count)};
    if (memory.failed || !hold_matrix(hessian)) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int32_t j = 0; j < size; j++) {
        job.slots[j] = hessian->slots[hessian->model->members[j].coefficient] - 1;
        job.members[job.slots[j]] = j + 1;
    }
    sf_for_each(sf_run_threads_for(run, (double)(size * size)), hessian->count, 32, unpack_line,
                &job);
    return STEADFIT_OK;
}

/* Leaves no matrix in use. The next one will be in double precision, if that repays. */
static steadfit_status give_up(sf_set_gram *hessian) {
    hessian->needs_digits = true;
    clear(hessian);
    return sf_set_gram_review(hessian);
}

static steadfit_status build(sf_set_gram *hessian) {
    SF_TRY(cover_members(hessian));
    return hessian->in_float && hessian->needs_digits ? give_up(hessian) : unpack(hessian);
}

/* The drift of the curvatures at which a new matrix repays its cost, which is given in steps. */
static double drift_limit(double cost, int64_t solves) {
    return sf_min(0.2 * sqrt(cost / sqrt((double)solves)), 0.6);
}

/* The damping is no part of the curvatures' sum, yet it alone bounds a step where they are flat. */
static bool has_drifted(const sf_set_gram *hessian) {
    const sf_lasso *lasso = hessian->model->lasso;
    if (lasso->smooth.loss.kind->quadratic) {
        return false;
    }
    return lasso->damping != hessian->damping ||
           sf_curvature_drift(&lasso->smooth, hessian->built_at, lasso->now.curvatures) >
               drift_limit(hessian->cost / hessian->step_cost, lasso->solves);
}

steadfit_status sf_set_gram_prepare(sf_set_gram *hessian) {
    const int64_t most = sf_min_count(SLOTS_PER_MEMBER * member_count(hessian), MOST_COLUMNS);
    const bool in_use = sf_set_gram_in_use(hessian);
    if (hessian->count == 0 || has_drifted(hessian) ||
        (!in_use && hessian->count + count_newcomers(hessian) > most)) {
        hessian->was_slow = false;
        clear(hessian);
    } else if (hessian->wasted > hessian->cost) {
        if (hessian->was_slow && hessian->in_float) {
            return give_up(hessian);
        }
        hessian->was_slow = true;
        clear(hessian);
    } else if (in_use) {
        return STEADFIT_OK;
    }
    return build(hessian);
}

static void serialise_products(sf_state *state, sf_set_gram *hessian) {
    sf_column_model *model = hessian->model;
    const int64_t width = sf_design_width(problem_of(hessian)->design);
    hessian->count = sf_serialise_count(state, hessian->count, sf_min_count(width, MOST_COLUMNS));
    if (hessian->count == 0) {
        return;
    }
    sf_serialise_positions(state, hessian->columns, hessian->count, width);
    if (sf_is_restoring(state)) {
        (void)make_room(&hessian->triangle, sf_packed_start(hessian->count), 0);
        sf_state_check_memory(state, &hessian->triangle.memory);
        for (int64_t a = 0; a < hessian->count; a++) {
            hessian->slots[hessian->columns[a]] = (int32_t)(a + 1);
        }
    }
    SF_SERIALISE_ARRAY(state, hessian->triangle.values, sf_packed_start(hessian->count));
    SF_SERIALISE_ARRAY(state, hessian->sums, hessian->count);
    SF_SERIALISE_ARRAY(state, hessian->built_at, sf_curvature_mark_count(&model->lasso->smooth));
    SF_SERIALISE_ARRAY(state, hessian->weights, model->rows);
    SF_SERIALISE(state, hessian->weight_sum);
    SF_SERIALISE(state, hessian->wasted);
    SF_SERIALISE(state, hessian->damping);
    hessian->in_float = sf_serialise_flag(state, hessian->in_float);
    hessian->was_slow = sf_serialise_flag(state, hessian->was_slow);
    if (sf_serialise_flag(state, sf_set_gram_in_use(hessian))) {
        (void)hold_matrix(hessian);
        sf_state_check_memory(state, &hessian->square.memory);
        sf_state_check_memory(state, &hessian->set_memory);
        SF_SERIALISE_ARRAY(state, hessian->held.matrix, hessian->held.size * hessian->held.size);
        for (int64_t j = 0; j < hessian->held.size; j++) {
            SF_SERIALISE(state, model->members[j].mean);
        }
    }
}

void sf_set_gram_serialise(sf_state *state, sf_set_gram *hessian) {
    hessian->needs_digits = sf_serialise_flag(state, hessian->needs_digits);
    if (sf_is_restoring(state)) {
        (void)sf_state_check(state, sf_set_gram_review(hessian));
    }
    SF_SERIALISE(state, hessian->step_cost);
    serialise_products(state, hessian);
    /* This run may have less memory than the one that saved. */
    if (sf_is_restoring(state) && !fits(hessian)) {
        (void)sf_state_check(state, sf_set_gram_review(hessian));
    }
}
