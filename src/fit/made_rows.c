#include "fit/made_rows.h"

#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "fit/sketch.h"

/* More classes are searched as one, as a regression is. */
enum { MOST_CLASSES = 16 };

/* Wider data is searched only if it is dense, and only for clumps. */
enum { MOST_COLUMNS = 4096 };

/* So many rows are searched for each coefficient. What they do not show has too many originals to
 * flatter a model much. A line takes three rows to show, and a clump two. */
enum { ROWS_FOR_LINES = 800, ROWS_FOR_CLUMPS = 30, MOST_ROWS = 1 << 16 };

/* Rows are probed in rounds of so many for each class, and of one more without classes. A first
 * round that finds nothing is the last. */
enum { PROBES = 2, ROUNDS = 8 };

/* In fewer columns, rows lie in line or close together by chance. */
enum { FEWEST_COLUMNS = 4 };

enum { NEIGHBOURS = 20 };

typedef struct stratum {
    sf_range places; /* in the list of rows */
    int in_line, in_clumps;
    double clumped; /* the probes' near copies, summed */
} stratum;

typedef struct search {
    const sf_fit *fit;
    int32_t classes;
    stratum strata[MOST_CLASSES];
    int64_t *rows; /* class by class */
    sf_sketch_view view;
    sf_sketch sketch;
    double *nearness; /* for each row of a class */
    double *steps;    /* from a probe to each of its neighbours */
    bool seeks_lines;
    int reach_count;
    double reaches[MOST_CLASSES * ROUNDS * PROBES]; /* squared, of the clumps that were met */
} search;

/* Takes one row of every `stride`, at random, since a file may repeat with any period. */
static void take_rows(search *work, double stride, sf_arena *memory) {
    const sf_fit *fit = work->fit;
    const int64_t count = (int64_t)((double)fit->data->x.rows / stride);
    int64_t *drawn = SF_NEW(memory, int64_t, count);
    int8_t *classes = SF_NEW(memory, int8_t, count);
    work->rows = SF_NEW(memory, int64_t, count);
    work->nearness = SF_NEW(memory, double, count);
    int64_t taken = 0;
    for (int64_t k = 0; k < count && !memory->failed; k++) {
        const int64_t first = (int64_t)((double)k * stride);
        const int64_t end = sf_min_count((int64_t)((double)(k + 1) * stride), fit->data->x.rows);
        drawn[k] = first + sf_random_below(3, (uint64_t)k, end - first);
        classes[k] = (int8_t)(sf_problem_weight(&fit->problem, drawn[k]) <= 0 ? -1
                              : work->classes > 1 ? sf_row_class(fit, drawn[k])
                                                  : 0);
    }
    for (int32_t own = 0; own < work->classes && !memory->failed; own++) {
        const int64_t first = taken;
        for (int64_t k = 0; k < count && taken < count; k++) {
            work->rows[taken] = drawn[k];
            taken += classes[k] == own;
        }
        work->strata[own].places = (sf_range){first, taken - first};
    }
    work->sketch = sf_sketch_rows(fit, work->view.factors, taken, work->rows, memory);
}

static const double *step_between(const search *work, int64_t from, int64_t to, double *step) {
    sf_step_between(work->fit, work->rows[from], work->rows[to], step);
    return step;
}

/* ---- Lines ----------------------------------------------------------------------------- */

/* Three rows are in line if their steps are in one ratio in nearly all columns, which allows for
 * rounding. Long rows are given up once so many more disagree. */
enum { NEIGHBOURS_IN_LINE = 11, HOPELESS = 64 };
static const double TOLERANCE = 0.03;
static const double NEARLY_ALL = 0.75;

/* Two neighbours at one place are in line with anything. */
static const double LEAST_APART = 0.1;

static bool are_parallel(const sf_kernels *kernels, int64_t columns, const double *a,
                         const double *b) {
    const double ratio = kernels->dot(columns, a, b) / kernels->dot(columns, b, b);
    if (fabs(ratio - 1) < LEAST_APART) {
        return false;
    }
    int64_t moving = 0;
    int64_t agreeing = 0;
    for (int64_t j = 0; j < columns && moving - 4 * agreeing < HOPELESS; j++) {
        moving += a[j] != 0 || b[j] != 0;
        agreeing += fabs(a[j] - ratio * b[j]) < TOLERANCE * fabs(a[j]);
    }
    return agreeing >= FEWEST_COLUMNS && (double)agreeing >= NEARLY_ALL * (double)moving;
}

static bool is_in_line(const search *work, const stratum *own, int64_t probe, int count,
                       const sf_ranked *nearest) {
    const int64_t columns = work->fit->data->x.columns;
    for (int k = 0; k < count && k < NEIGHBOURS_IN_LINE; k++) {
        const double *step = step_between(work, probe, own->places.first + nearest[k].position,
                                          work->steps + k * columns);
        for (int nearer = 0; nearer < k; nearer++) {
            if (are_parallel(work->sketch.kernels, columns, work->steps + nearer * columns, step)) {
                return true;
            }
        }
    }
    return false;
}

/* ---- Clumps ---------------------------------------------------------------------------- */

/* A probe's clump has at most the first share of its class. One with the second is a kind of row,
 * which new rows will be of too. */
enum { CLUMP_IS_ONE_IN = 10, KIND_IS_ONE_IN = 4 };
/* So are clumps that are larger than this on average, as in a mixture, unless their reach for each
 * column is so small that only copying explains it. */
enum { MOST_COPIES = 30 };
static const double TIGHTEST_KIND = 0.03;

enum { LARGEST_CLUMP = 14, THINNING = 7 };

/* Of squared distances: the least that floats tell from 0, and the least ratio across a gap. */
static const double TOUCHING = 1e-10;
static const double LEAST_GAP = 1.5;

/* A gap is so many times the mean of the spacings beyond it. */
static const double BEYOND_CHANCE = 8;

/* The mean square of a near copy's standardised steps, each counted up to 2. Unrelated rows have 1.
 */
static const double LARGEST_NOISE = 0.45;

static double distance_of(sf_ranked neighbour) {
    return sf_max(-neighbour.value, TOUCHING);
}

/* How many neighbours lie before a gap that chance would not leave. Among independent rows of any
 * density and dimension, k log(distance k + 1 / distance k) has one exponential law for all k. */
static int count_before_gap(int count, const sf_ranked *nearest, int64_t rows) {
    int inside = 0;
    double widest = LEAST_GAP;
    for (int k = 1; k <= LARGEST_CLUMP && k <= rows / CLUMP_IS_ONE_IN && k < count; k++) {
        const double ratio = distance_of(nearest[k]) / distance_of(nearest[k - 1]);
        inside = ratio > widest ? k : inside;
        widest = sf_max(widest, ratio);
    }
    double beyond = 0;
    for (int k = inside + 1; k < count && inside > 0; k++) {
        beyond += k * log(distance_of(nearest[k]) / distance_of(nearest[k - 1]));
    }
    return inside * log(widest) * (count - inside - 1) > BEYOND_CHANCE * beyond ? inside : 0;
}

/* Rows that share their categories are apart from the rest too, but differ as much as ever in their
 * other columns. Exact repeats are for dataset/copies.h to judge. */
static bool is_noise(const search *work, const double *step) {
    int64_t moving = 0;
    double squares = 0;
    for (int64_t j = 0; j < work->fit->data->x.columns; j++) {
        const double move = step[j] * work->view.scales[j];
        moving += move != 0;
        squares += sf_min(move * move, 2);
    }
    return moving >= FEWEST_COLUMNS && squares <= LARGEST_NOISE * (double)moving;
}

/* A clump that holds all the neighbours shows among fewer rows. */
static void seek_clump(search *work, stratum *own, int64_t probe, int count, sf_ranked *nearest) {
    for (int64_t rows = own->places.count, stride = 1; rows >= NEIGHBOURS; stride *= THINNING) {
        const int inside = count_before_gap(count, nearest, rows);
        const int64_t edge = own->places.first + stride * nearest[inside - (inside > 0)].position;
        if (inside > 0 && is_noise(work, step_between(work, probe, edge, work->steps))) {
            own->in_clumps++;
            own->clumped += (double)(stride * inside);
            work->reaches[work->reach_count++] =
                sqrt(distance_of(nearest[inside - 1]) * distance_of(nearest[inside]));
            return;
        }
        rows /= THINNING;
        for (int64_t i = 0; i < rows; i++) {
            work->nearness[i] = work->nearness[i * THINNING];
        }
        count = sf_largest(rows, work->nearness, -INFINITY, NEIGHBOURS, nearest);
    }
}

/* Each row that is in no clump yet starts one, with all such rows within reach. This takes a pass
 * for each clump, so the rows that remain after `most` stay single. Returns the largest's size. */
static int64_t join_clumps(const search *work, const stratum *own, double reach, double most,
                           sf_made_rows *found) {
    const int64_t end = own->places.first + own->places.count;
    int64_t largest = 0;
    for (int64_t first = own->places.first, started = 0; first < end && (double)started < most;
         first++) {
        if (found->clumps[work->rows[first]] >= 0) {
            continue;
        }
        sf_sketch_nearness(&work->sketch, first, (sf_range){first, end - first}, work->nearness);
        int64_t size = 0;
        for (int64_t i = first; i < end; i++) {
            if (-work->nearness[i - first] <= reach && found->clumps[work->rows[i]] < 0) {
                found->clumps[work->rows[i]] = found->clump_count;
                size++;
            }
        }
        found->clump_count += size > 0;
        largest = size > largest ? size : largest;
        started++;
    }
    return largest;
}

/* Check `memory` and `scratch` afterwards. */
static void list_clumps(search *work, double most, sf_arena *scratch, sf_arena *memory,
                        sf_made_rows *found) {
    const int64_t rows = work->fit->data->x.rows;
    const sf_ranked *reaches = sf_rank(work->reach_count, work->reaches, scratch);
    found->clumps = SF_NEW(memory, int32_t, rows);
    take_rows(work, 1, scratch);
    if (memory->failed || scratch->failed) {
        return;
    }
    for (int64_t i = 0; i < rows; i++) {
        found->clumps[i] = -1;
    }
    const double reach = reaches[work->reach_count / 2].value;
    for (int32_t k = 0; k < work->classes; k++) {
        const stratum *own = &work->strata[k];
        if (own->in_clumps > 1 &&
            KIND_IS_ONE_IN * join_clumps(work, own, reach, most, found) > own->places.count) {
            found->clumps = NULL;
            return;
        }
    }
    for (int64_t i = 0; i < rows; i++) {
        found->clumps[i] = found->clumps[i] < 0 ? found->clump_count++ : found->clumps[i];
    }
    if (rows > (int64_t)MOST_COPIES * found->clump_count &&
        reach > TIGHTEST_KIND * (double)work->fit->data->x.columns) {
        found->clumps = NULL;
    }
}

/* ---- The search ------------------------------------------------------------------------ */

/* Whether some rows have enough values besides 0 and 1 to have been made. Only fractions can have
 * been interpolated. */
static bool has_measurements(search *work) {
    const sf_matrix *x = &work->fit->data->x;
    bool found = false;
    for (uint64_t k = 0; k < ROUNDS && !work->seeks_lines; k++) {
        const int64_t row = sf_random_below(4, k, x->rows);
        int64_t measurements = 0;
        int64_t fractions = 0;
        for (int64_t at = sf_matrix_start(x, row); at < sf_matrix_start(x, row + 1); at++) {
            const double value = sf_matrix_value(x, at);
            measurements += value != 0 && value != 1;
            fractions += value != trunc(value);
        }
        found |= measurements >= FEWEST_COLUMNS;
        work->seeks_lines =
            work->classes > 1 && x->columns <= MOST_COLUMNS && fractions >= FEWEST_COLUMNS;
    }
    return found;
}

static void probe_class(search *work, stratum *own, uint64_t key, bool for_lines) {
    if (own->places.count == 0) {
        return;
    }
    const int64_t probe = own->places.first + sf_random_below(key, 0, own->places.count);
    sf_sketch_nearness(&work->sketch, probe, own->places, work->nearness);
    work->nearness[probe - own->places.first] = -INFINITY;
    sf_ranked nearest[NEIGHBOURS];
    const int count = sf_largest(own->places.count, work->nearness, -INFINITY, NEIGHBOURS, nearest);
    own->in_line += for_lines && is_in_line(work, own, probe, count, nearest);
    seek_clump(work, own, probe, count, nearest);
}

/* Returns the probes of each class. */
static int probe_classes(search *work, int32_t *interpolated) {
    const int probes = work->classes > 1 ? PROBES : PROBES + 1;
    const stratum *most = work->strata;
    const stratum *least = work->strata;
    bool lines = work->seeks_lines;
    bool clumps = true;
    for (int round = 0; round < ROUNDS && (lines || clumps); round++) {
        for (int k = 0; k < probes * work->classes; k++) {
            probe_class(work, &work->strata[k / probes], sf_random((uint64_t)round, (uint64_t)k),
                        lines);
        }
        clumps = false;
        for (const stratum *own = work->strata; own < work->strata + work->classes; own++) {
            most = own->in_line > most->in_line ? own : most;
            least = own->in_line < least->in_line ? own : least;
            clumps |= 4 * own->in_clumps >= (round + 1) * probes;
        }
        lines &= 2 * most->in_line > round && least->in_line == 0;
    }
    if (3 * most->in_line >= ROUNDS * PROBES && least->in_line == 0) {
        *interpolated = (int32_t)(most - work->strata);
    }
    return ROUNDS * probes;
}

steadfit_status sf_find_made_rows(const sf_fit *fit, double most_originals, sf_arena *memory,
                                  sf_made_rows *found) {
    SF_SCOPED_ARENA(scratch);
    const sf_matrix *x = &fit->data->x;
    const int32_t classes = fit->spec->task.classes.count;
    search work = {.fit = fit, .classes = classes > 0 && classes <= MOST_CLASSES ? classes : 1};
    *found = (sf_made_rows){.interpolated_class = -1};
    if (sf_is_sharded(x) || (sf_matrix_is_sparse(x) && x->columns > MOST_COLUMNS) ||
        !has_measurements(&work) || (!work.seeks_lines && most_originals == 0)) {
        return STEADFIT_OK;
    }
    const double wanted = (work.seeks_lines ? ROWS_FOR_LINES : ROWS_FOR_CLUMPS * work.classes) *
                          (double)(x->columns + 1);
    work.view = sf_learn_sketch_view(fit, &scratch);
    work.steps = SF_NEW(&scratch, double, (work.seeks_lines ? NEIGHBOURS_IN_LINE : 1) * x->columns);
    take_rows(&work, sf_max(1, (double)x->rows / sf_min(wanted, MOST_ROWS)), &scratch);
    const int probes = scratch.failed ? 0 : probe_classes(&work, &found->interpolated_class);
    bool has_clumps = false;
    for (const stratum *own = work.strata; own < work.strata + work.classes; own++) {
        has_clumps |=
            4 * own->in_clumps > probes && (double)own->places.count * own->in_clumps <=
                                               most_originals * (own->clumped + own->in_clumps);
    }
    if (has_clumps && found->interpolated_class < 0 && x->rows < INT32_MAX) {
        list_clumps(&work, 2 * most_originals, &scratch, memory, found);
    }
    return scratch.failed || memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}
