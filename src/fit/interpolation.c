#include "fit/interpolation.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/ranking.h"

enum { MOST_CLASSES = 16, MOST_COLUMNS = 4096, NEIGHBOURS = 12 };

/* Rows are probed in rounds of so many for each class. A first round that finds nothing is the
 * last, and costs one pass. */
enum { PROBES = 2, ROUNDS = 8 };

/* Three rows are in line if their steps are in one ratio in nearly all columns, which allows for
 * rounding. In fewer columns that happens by chance. */
enum { FEWEST_COLUMNS = 4 };
static const double TOLERANCE = 0.03;
static const double NEARLY_ALL = 0.75;

/* Two neighbours at one place are in line with anything. */
static const double LEAST_APART = 0.1;

typedef struct search {
    const sf_fit *fit;
    int32_t classes;
    int in_line[MOST_CLASSES];
    double *probes;   /* probes x columns */
    double *products; /* rows x probes */
    double *nearness; /* for each row */
    double *steps;    /* from a probe to each of its neighbours */
} search;

static void unpack(const sf_matrix *x, int64_t row, double *line) {
    const int64_t start = sf_matrix_start(x, row);
    memset(line, 0, (size_t)x->columns * sizeof *line);
    for (int64_t entry = start; entry < sf_matrix_start(x, row + 1); entry++) {
        line[sf_matrix_is_sparse(x) ? sf_matrix_index(x, entry) : entry - start] =
            sf_matrix_value(x, entry);
    }
}

static bool are_parallel(const sf_kernels *kernels, int64_t columns, const double *a,
                         const double *b) {
    const double ratio = kernels->dot(columns, a, b) / kernels->dot(columns, b, b);
    if (fabs(ratio - 1) < LEAST_APART) {
        return false;
    }
    int64_t moving = 0;
    int64_t agreeing = 0;
    for (int64_t j = 0; j < columns; j++) {
        moving += a[j] != 0 || b[j] != 0;
        agreeing += fabs(a[j] - ratio * b[j]) < TOLERANCE * fabs(a[j]);
    }
    return agreeing >= FEWEST_COLUMNS && (double)agreeing >= NEARLY_ALL * (double)moving;
}

static bool takes_part(const sf_fit *fit, int64_t row, int32_t class_number) {
    return sf_problem_weight(&fit->problem, row) > 0 && sf_row_class(fit, row) == class_number;
}

static bool is_in_line(const search *work, int32_t probe) {
    const steadfit_data *data = work->fit->data;
    const sf_kernels *kernels = sf_fit_run(work->fit)->kernels;
    const int64_t columns = data->x.columns;
    for (int64_t i = 0; i < data->x.rows; i++) {
        const double product = work->products[i * work->classes * PROBES + probe];
        work->nearness[i] = takes_part(work->fit, i, probe / PROBES)
                                ? 2 * product - data->row_squares[i]
                                : -INFINITY;
    }
    sf_ranked nearest[NEIGHBOURS];
    const int count = sf_largest(data->x.rows, work->nearness, -INFINITY, NEIGHBOURS, nearest);
    for (int k = 0; k < count; k++) {
        double *step = work->steps + k * columns;
        unpack(&data->x, nearest[k].position, step);
        kernels->add(columns, -1, work->probes + probe * columns, step);
        for (int nearer = 0; nearer < k; nearer++) {
            if (are_parallel(kernels, columns, work->steps + nearer * columns, step)) {
                return true;
            }
        }
    }
    return false;
}

/* Returns whether any has enough fractions to have been interpolated. */
static bool draw_probes(const search *work, int round) {
    const sf_matrix *x = &work->fit->data->x;
    bool has_fractions = false;
    for (int32_t probe = 0; probe < work->classes * PROBES; probe++) {
        const uint64_t key = sf_random((uint64_t)round, (uint64_t)probe);
        int64_t row = 0;
        uint64_t draw = 0;
        do {
            row = sf_random_below(key, draw++, x->rows);
        } while (!takes_part(work->fit, row, probe / PROBES) && draw < (uint64_t)x->rows);
        double *line = work->probes + probe * x->columns;
        unpack(x, row, line);
        int64_t fractions = 0;
        for (int64_t j = 0; j < x->columns; j++) {
            fractions += line[j] != trunc(line[j]);
        }
        has_fractions |= fractions >= FEWEST_COLUMNS;
    }
    return has_fractions;
}

steadfit_status sf_find_interpolated_class(const sf_fit *fit, int32_t *found) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &fit->data->x;
    search work = {.fit = fit, .classes = fit->spec->task.classes.count};
    *found = -1;
    if (work.classes < 2 || work.classes > MOST_CLASSES || x->columns > MOST_COLUMNS ||
        sf_is_sharded(x)) {
        return STEADFIT_OK;
    }
    const int32_t probes = work.classes * PROBES;
    work.probes = SF_NEW(&memory, double, (probes * x->columns));
    work.steps = SF_NEW(&memory, double, (NEIGHBOURS * x->columns));
    if (memory.failed || !draw_probes(&work, 0)) {
        return memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
    }
    work.products = SF_NEW(&memory, double, (x->rows * probes));
    work.nearness = SF_NEW(&memory, double, x->rows);
    const double *no_intercepts = SF_NEW(&memory, double, probes);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    int32_t most = 0;
    int32_t least = 0;
    for (int round = 0;
         round < ROUNDS && 2 * work.in_line[most] >= round && work.in_line[least] == 0; round++) {
        (void)draw_probes(&work, round);
        SF_TRY(
            sf_raw_scores(sf_fit_run(fit), x, probes, work.probes, no_intercepts, work.products));
        for (int32_t probe = 0; probe < probes; probe++) {
            work.in_line[probe / PROBES] += is_in_line(&work, probe);
        }
        for (int32_t k = 0; k < work.classes; k++) {
            most = work.in_line[k] > work.in_line[most] ? k : most;
            least = work.in_line[k] < work.in_line[least] ? k : least;
        }
    }
    if (3 * work.in_line[most] >= ROUNDS * PROBES && work.in_line[least] == 0) {
        *found = most;
    }
    return STEADFIT_OK;
}
