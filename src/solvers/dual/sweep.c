/* On sparse data threads share a sweep without racing. Each takes its own rows for a
 * short round, on its own copy of w, which it moves T times as far, as if the other T - 1 did
 * likewise; then the copies are averaged (after CoCoA+: Ma, Smith, Jaggi, Jordan, Richtarik and
 * Takac 2015). That method also damps each step T times, to be safe however alike the rows are.
 * Here steps are damped far less, and the sweeps turn serial if progress stops falling. */
#include "solvers/dual/sweep.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "platform/parallel.h"

/* With eight parts the sweeps are two to three times as many as with two, which undoes the gain. */
enum { MOST_PARTS = 4, MOST_STALLS = 3, SERIAL_ROUND = 1 << 14 };

enum { CACHED_ENTRIES = 1 << 20, STREAK_ENTRIES = 256, LONGEST_STREAK = 16 };

/* Longer steps suit a smooth loss. Up to 2, each still gains. */
static const double OVERRELAXATION = 1.3;

/* For each part past the second. Without it, four take up to three times the sweeps of two. */
static const double DAMPING = 0.5;

/* Distances from a kink, in units of how far the last sweep's steps shifted their scores. A row
 * that is near may soon cross, and one that is far need not be seen twice. */
static const double NEAR_SHIFTS = 0.3;
static const double FAR_SHIFTS = 1.2;

/* Fewer columns leave rows too much in common, unless the loss is smooth and they hinder little. */
static const double SLIGHT_CONDITION = 0.75;
enum { FEWEST_SHARED_COLUMNS = 16384, FEWEST_SHARED_ROUNDS = 3 };

/* A thread's entries in a round, for each column that it must then average. */
static const double ROUND_ENTRIES_PER_COLUMN = 4;
static const double LEAST_ROUND_ENTRIES = 16000;

/* Rows go to threads in runs: long enough to own their cache lines, and short enough that each
 * thread sees all parts of a sorted file. */
enum { RUN_ROWS = 64 };

struct sf_sweep_part {
    double *w; /* the first share's is the sweeper's own */
    int64_t *active;
    int64_t count;
    sf_dual_tally tally;
};

static int64_t shared_round_rows(const sf_matrix *x) {
    const double row_entries = 1 + (double)sf_global_entries(x) / (double)sf_global_rows(x);
    return 1 +
           (int64_t)(sf_max(ROUND_ENTRIES_PER_COLUMN * (double)x->columns, LEAST_ROUND_ENTRIES) /
                     row_entries);
}

static int useful_parts(const sf_problem *problem) {
    const sf_matrix *x = problem->design->x;
    if (!sf_matrix_is_sparse(x)) {
        return 1;
    }
    if (x->columns < FEWEST_SHARED_COLUMNS &&
        (problem->loss.kind->kinked || sf_problem_condition(problem) > SLIGHT_CONDITION)) {
        return 1;
    }
    const int64_t parts = sf_global_rows(x) / (FEWEST_SHARED_ROUNDS * shared_round_rows(x));
    return parts < 1 ? 1 : (int)sf_min_count(parts, MOST_PARTS);
}

double sf_dual_sweep_cost(const sf_problem *problem) {
    const sf_matrix *x = problem->design->x;
    const double per_entry = sf_matrix_is_sparse(x) ? 4.5 : 2.4;
    /* Sharing a narrow sweep gains too little to reckon on. */
    const bool shared = x->columns >= FEWEST_SHARED_COLUMNS && useful_parts(problem) > 1;
    const double idle_threads = shared ? 1 : 2;
    return idle_threads *
           (per_entry * (double)sf_global_entries(x) + 120 * (double)sf_global_rows(x));
}

sf_dual_sweeper sf_dual_sweeper_create(const sf_problem *problem, double *w, sf_arena *memory) {
    const int64_t rows = sf_problem_rows(problem);
    const int parts = (int)sf_min_count(useful_parts(problem), problem->design->run->threads);
    const sf_dual_sweeper sweeper = {.problem = problem,
                                     .w = w,
                                     .duals = SF_NEW(memory, double, rows),
                                     .idle_visits = SF_NEW(memory, uint8_t, rows),
                                     .intercept_square = problem->design->intercept,
                                     .parts = parts,
                                     .shares = SF_NEW(memory, struct sf_sweep_part, parts),
                                     .least_progress = INFINITY};
    for (int part = 0; part < parts && !memory->failed; part++) {
        sweeper.shares[part].w = part == 0 ? w : SF_NEW(memory, double, sf_problem_size(problem));
        sweeper.shares[part].active = SF_NEW(
            memory, int64_t, (part == 0 ? rows : rows / parts + RUN_ROWS) + 1 + SF_LOOKAHEAD);
    }
    return sweeper;
}

/* Deals each group of runs out anew for every key. With fixed shares, as a cluster has, one part's
 * duals are so slow to trade weight with another's that the sweeps grow twentyfold. */
static void list_share(const sf_dual_sweeper *sweeper, int part, uint64_t key) {
    const double *weights = sweeper->problem->weights;
    const int64_t rows = sf_problem_rows(sweeper->problem);
    const int64_t parts = sweeper->parts;
    int64_t *active = sweeper->shares[part].active;
    int64_t count = 0;
    for (int64_t group = 0; group < rows; group += parts * RUN_ROWS) {
        const int64_t run =
            group + (part + sf_random_below(key, (uint64_t)group, parts)) % parts * RUN_ROWS;
        for (int64_t row = run; row < sf_min_count(run + RUN_ROWS, rows); row++) {
            active[count] = row;
            count += (sweeper->idle_visits[row] < SF_IDLE_VISITS_TO_SHRINK) &
                     (weights == NULL || weights[row] > 0);
        }
    }
    sweeper->shares[part].count = count;
}

void sf_dual_sweeper_recall(sf_dual_sweeper *sweeper) {
    sweeper->active_count = 0;
    for (int part = 0; part < sweeper->parts; part++) {
        list_share(sweeper, part, 0);
        sweeper->active_count += sweeper->shares[part].count;
    }
}

static void shrink_active_rows(const uint8_t *idle_visits, struct sf_sweep_part *share) {
    const int64_t before = share->count;
    int64_t count = 0;
    for (int64_t position = 0; position < before; position++) {
        const int64_t row = share->active[position];
        share->active[count] = row;
        count += idle_visits[row] < SF_IDLE_VISITS_TO_SHRINK;
    }
    share->count = count;
}

static void visit_rows(const sf_dual_sweeper *sweeper, struct sf_sweep_part *share,
                       sf_range positions) {
    const sf_problem *problem = sweeper->problem;
    const sf_design *design = problem->design;
    const sf_loss *loss = &problem->loss;
    double no_intercept = 0;
    const sf_dual_steps steps = {
        .rows = share->active + positions.first,
        .count = positions.count,
        .step = loss->kind->dual_step,
        .parameter = loss->parameter,
        .targets = problem->targets,
        .offsets = problem->offsets,
        .weights = problem->weights,
        .row_squares = design->row_squares,
        .intercept_square = sweeper->intercept_square,
        .reach = 1 / (problem->penalty.lambda * problem->total_weight),
        .give =
            loss->kind->kinked ? 1 : (1 + DAMPING * sf_max(sweeper->parts - 2, 0)) / OVERRELAXATION,
        .gearing = sweeper->parts,
        .near = sweeper->near,
        .far = sweeper->near > 0 ? FAR_SHIFTS / NEAR_SHIFTS * sweeper->near : INFINITY,
        .duals = sweeper->duals,
        .idle_visits = sweeper->idle_visits,
        .w = share->w,
        .intercept = design->intercept ? share->w + design->x->columns : &no_intercept};
    loss->kernels->steps->dual_steps(design->x, &steps, &share->tally);
}

/* Sets this thread's slice of every copy to the copies' mean. */
static void average_slice(const void *context, int64_t part) {
    const sf_dual_sweeper *sweeper = context;
    const int parts = sweeper->parts;
    const sf_range slice = sf_even_part(sf_problem_size(sweeper->problem), (int)part, parts);
    for (int64_t done = 0; done < slice.count; done += SF_BLOCK_ROWS) {
        const sf_range block = sf_block_at(slice, done, SF_BLOCK_ROWS);
        double mean[SF_BLOCK_ROWS] = {0};
        for (int k = 0; k < parts; k++) {
            sweeper->problem->loss.kernels->add(block.count, 1.0 / parts,
                                                sweeper->shares[k].w + block.first, mean);
        }
        for (int k = 0; k < parts; k++) {
            memcpy(sweeper->shares[k].w + block.first, mean, (size_t)block.count * sizeof *mean);
        }
    }
}

/* While the active rows overflow the cache, neighbours are visited in short streaks. One wait for
 * memory then serves several rows, and the order is still random enough. */
static int64_t streak_of(const sf_dual_sweeper *sweeper) {
    const sf_matrix *x = sweeper->problem->design->x;
    const int64_t row_entries = 1 + sf_matrix_entries(x) / x->rows;
    const bool crowded =
        sweeper->active_count > x->rows / 8 && sweeper->active_count * row_entries > CACHED_ENTRIES;
    return crowded
               ? (int64_t)sf_clamp((double)STREAK_ENTRIES / (double)row_entries, 1, LONGEST_STREAK)
               : 1;
}

static void order_share(const sf_dual_sweeper *sweeper, int part, uint64_t key) {
    struct sf_sweep_part *share = &sweeper->shares[part];
    const int64_t streak = streak_of(sweeper);
    if (sweeper->parts > 1 || streak > 1) {
        list_share(sweeper, part, ~key);
    }
    const int64_t skipped = sf_min_count(sf_random_below(~key, UINT64_MAX, streak), share->count);
    sf_shuffle_streaks(sf_random(key, (uint64_t)part), (share->count - skipped) / streak, streak,
                       share->active + skipped);
}

typedef struct sweep_round {
    const sf_dual_sweeper *sweeper;
    uint64_t key;
    int round;
    int rounds;
} sweep_round;

static void visit_share(const void *context, int64_t part) {
    const sweep_round *now = context;
    const sf_dual_sweeper *sweeper = now->sweeper;
    struct sf_sweep_part *share = &sweeper->shares[part];
    if (now->round == 0) {
        share->tally = (sf_dual_tally){0};
        order_share(sweeper, (int)part, now->key);
    }
    visit_rows(sweeper, share, sf_even_part(share->count, now->round, now->rounds));
    if (now->round == now->rounds - 1) {
        shrink_active_rows(sweeper->idle_visits, share);
    }
}

static void run_round(const sf_dual_sweeper *sweeper, uint64_t key, int round, int rounds) {
    sf_for_each_part(sweeper->parts, visit_share, &(sweep_round){sweeper, key, round, rounds});
    if (sweeper->parts > 1) {
        sf_for_each_part(sweeper->parts, average_slice, sweeper);
    }
}

/* With a smooth loss, a row set aside too soon costs more sweeps than a few such rows save. */
static void unshrink_if_few(sf_dual_sweeper *sweeper) {
    const int64_t rows = sf_problem_rows(sweeper->problem);
    if (sweeper->problem->loss.kind->kinked || sweeper->active_count == rows ||
        sweeper->active_count <= rows / 2) {
        return;
    }
    for (int64_t i = 0; i < rows; i++) {
        sweeper->idle_visits[i] = sweeper->idle_visits[i] > 0;
    }
    sf_dual_sweeper_recall(sweeper);
}

/* Returns about what the dual gained. */
static double take_stock(sf_dual_sweeper *sweeper) {
    sf_dual_tally all = {0};
    sweeper->active_count = 0;
    for (const struct sf_sweep_part *share = sweeper->shares;
         share < sweeper->shares + sweeper->parts; share++) {
        all.count += share->tally.count;
        all.lengths += share->tally.lengths;
        all.shifts += share->tally.shifts;
        sweeper->active_count += share->count;
    }
    if (sweeper->problem->loss.kind->kinked) {
        sweeper->near = NEAR_SHIFTS * sqrt(all.shifts / (1 + all.count));
    }
    return all.lengths * sweeper->problem->penalty.lambda / 2;
}

steadfit_status sf_dual_sweep(sf_dual_sweeper *sweeper, uint64_t key, double *progress) {
    const sf_design *design = sweeper->problem->design;
    const int parts = sweeper->parts;
    for (int part = 1; part < parts && design->intercept; part++) { /* the caller may move it */
        sweeper->shares[part].w[design->x->columns] = sweeper->w[design->x->columns];
    }
    const int64_t round_rows = parts > 1 ? parts * shared_round_rows(design->x) : SERIAL_ROUND;
    const int rounds = (int)(sweeper->active_count / round_rows) + 1;
    for (int round = 0; round < rounds; round++) {
        run_round(sweeper, key, round, rounds);
        SF_TRY(sf_run_poll(design->run, "fitting", NAN));
    }
    *progress = take_stock(sweeper);
    unshrink_if_few(sweeper);
    /* Threads that overshoot each other make ever larger changes. */
    sweeper->stalls = *progress < 0.9 * sweeper->least_progress ? 0 : sweeper->stalls + 1;
    sweeper->least_progress = sf_min(sweeper->least_progress, *progress);
    if (parts > 1 && sweeper->stalls >= MOST_STALLS) {
        sweeper->parts = 1;
        sf_dual_sweeper_recall(sweeper);
    }
    return STEADFIT_OK;
}
