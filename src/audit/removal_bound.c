/* A proof that no few rows flip a coefficient of least squares or ridge.
 *
 * Take whitened rows v, residuals e and the whitened contrast c, with Z = v . c, all signed so that
 * the coefficient falls by c' (I - B)^-1 r when some rows leave. B sums their v v', and r their
 * v e. That is at most
 *
 *   sum of Z e + |B c| |r| / (1 - |B|),
 *
 * and each of the four has a largest value over all sets of k rows (Rubinstein and Hopkins 2024).
 *
 * Under fixed effects |B| reaches 1 with the smallest level. So v is measured from its level's
 * mean. If a rows of a level's n leave, with sums s of v and t of e, the mean moves too, which adds
 * s s' / (n - a) to B and s t / (n - a) to r. A knapsack shares the k rows out among the levels. */
#include <math.h>
#include <string.h>

#include "audit/sensitivity.h"
#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "objective/categories.h"
#include "platform/blas.h"

/* The products of all pairs of rows are made a panel at a time, and only if they take no more
 * multiply-adds than this. A row keeps its largest few. */
static const double FOR_PAIRS = 1e10;
static const double PER_PAIR = 100;
static const double FOR_KNAPSACK = 1e8;
enum { PANEL = 64, KEPT = 48, MOST_COPIES = 1 << 22 };

/* The last three are the norms of sums: of v Z, of v e, and of v v'. */
enum { FIRST_ORDER, RESPONSE, RESIDUAL, SPREAD, TERMS };

typedef struct proof {
    sf_arena memory;
    sf_sensitivity *fit;
    int64_t most;    /* rows that leave */
    sf_units levels; /* none without fixed effects */

    int64_t count; /* of the rows, with a line for each copy, by level if there are levels */
    int64_t *rows;
    double *roots; /* of their shares */
    double *responses;
    double *residuals;
    double *lengths;       /* |v| */
    double *level_spreads; /* for each level, at least |B| if all of it left */
    double *values;

    double *bounds[TERMS]; /* for each k up to `most` */
} proof;

/* sums[k] = the sum of the k largest values, for k up to `most`. */
static void sum_largest(proof *work, int64_t count, const double *values, int64_t most,
                        double *sums) {
    SF_SCOPED_ARENA(memory);
    const sf_ranked *order = sf_rank(count, values, &memory);
    work->memory.failed |= order == NULL;
    sums[0] = 0;
    for (int64_t k = 1; k <= most && order != NULL; k++) {
        sums[k] = sums[k - 1] + (k <= count ? order[count - k].value : 0);
    }
}

/* ---- The rows ---------------------------------------------------------------------------- */

/* Takes the unpenalised category with the most levels, if the rows that leave can deplete one. */
static steadfit_status find_levels(proof *work) {
    const sf_fit *fit = work->fit->audit->fit;
    const sf_categories *categories = fit->problem.penalty.categories;
    const sf_category *own = sf_category_of(categories, fit->spec->audit.focus);
    const sf_matrix *x = fit->problem.design->x;
    sf_range features = {0, 0};
    for (int64_t c = 0; categories != NULL && c < categories->count; c++) {
        const sf_category *at = &categories->list[c];
        features = at->is_free && at != own && at->features.count > features.count ? at->features
                                                                                   : features;
    }
    if (features.count == 0 || fit->absorbed.weights != NULL || !fit->spec->intercept) {
        return STEADFIT_OK;
    }
    double *numbers = SF_NEW(&work->memory, double, x->columns);
    double *scores = SF_NEW(&work->memory, double, x->rows);
    int32_t *levels = SF_NEW(&work->memory, int32_t, x->rows);
    if (work->memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int64_t j = 0; j < features.count; j++) {
        numbers[features.first + j] = (double)(j + 1);
    }
    SF_TRY(sf_raw_scores(&work->fit->run, x, 1, numbers, &(double){0}, scores));
    for (int64_t i = 0; i < x->rows; i++) {
        levels[i] = (int32_t)scores[i];
    }
    const sf_sampling sampling = {.groups = levels, .group_count = (int32_t)features.count + 1};
    const sf_units found = sf_units_create(&work->fit->problem, &sampling, &work->memory);
    const int64_t most = sf_min_count(work->most, (int64_t)(FOR_KNAPSACK / (double)x->rows));
    for (int64_t level = 0; level < found.count && !work->memory.failed; level++) {
        if (found.starts[level + 1] - found.starts[level] <= 4 * most) {
            work->levels = found;
            work->most = most;
        }
    }
    return STEADFIT_OK;
}

static int64_t copies_to_list(const proof *work, int64_t unit) {
    return (int64_t)sf_min(sf_times_present(work->fit, &work->fit->units, unit),
                           (double)work->most);
}

static void list_row(proof *work, int64_t row, double response, double level_leverage) {
    const sf_sensitivity *fit = work->fit;
    const double root = sqrt(sf_leaving(fit, &fit->units, row));
    work->rows[work->count] = row;
    work->roots[work->count] = root;
    work->responses[work->count] = root * response;
    work->residuals[work->count] = -root * fit->slopes[row];
    work->lengths[work->count++] = sqrt(sf_max(fit->leverages[row] - level_leverage, 0));
}

static void list_rows(proof *work, const double *responses, double sign) {
    const sf_units *levels = &work->levels;
    const sf_units *units = &work->fit->units;
    for (int64_t level = 0; level < levels->count; level++) {
        const int64_t first = work->count;
        const int64_t size = levels->starts[level + 1] - first;
        while (work->count < first + size) {
            const int64_t row = levels->rows[work->count];
            list_row(work, row, sign * responses[row], 1 / (double)size);
            work->level_spreads[level] += pow(work->lengths[work->count - 1], 2);
        }
    }
    for (int64_t unit = 0; unit < units->count && levels->count == 0; unit++) {
        for (int64_t copy = copies_to_list(work, unit); copy > 0; copy--) {
            list_row(work, units->rows[unit], sign * responses[units->rows[unit]], 0);
        }
    }
}

/* What multiplies v in a term's sum. For v v', the products of two rows are squared instead. */
static const double *multipliers_of(const proof *work, int term) {
    return term == RESPONSE ? work->responses : term == RESIDUAL ? work->residuals : work->lengths;
}

/* ---- The norm of a sum of k vectors ------------------------------------------------------ */

static void bound_by_lengths(proof *work, int term) {
    for (int64_t i = 0; i < work->count; i++) {
        work->values[i] = term == FIRST_ORDER
                              ? work->responses[i] * work->residuals[i]
                              : work->lengths[i] * fabs(multipliers_of(work, term)[i]);
    }
    sum_largest(work, work->count, work->values, work->most, work->bounds[term]);
}

static void whiten_rows(const proof *work, double *lines) {
    const sf_sensitivity *fit = work->fit;
    const int64_t size = fit->size;
    (void)sf_pack_panel(&fit->packer, work->rows, (sf_range){0, work->count}, work->roots, false,
                        lines);
    for (int64_t level = 0; level < work->levels.count; level++) {
        const sf_range members = sf_unit_members(&work->levels, level);
        double *mean = memset(fit->scratch[0], 0, (size_t)size * sizeof(double));
        for (int64_t i = members.first; i < members.first + members.count; i++) {
            fit->run.kernels->add(size, 1 / (double)members.count, lines + i * size, mean);
        }
        for (int64_t i = members.first; i < members.first + members.count; i++) {
            fit->run.kernels->add(size, -1, mean, lines + i * size);
        }
    }
    sf_whiten(fit, (int)work->count, lines);
}

/* reach[k * count] = the most that row i's products with itself and k others can sum to. */
static void reach_of_row(proof *work, int term, int64_t i, const double *products, double *reach) {
    const double *multipliers = term == SPREAD ? products : multipliers_of(work, term);
    const double own = term == SPREAD ? 1 : multipliers[i];
#pragma omp simd
    for (int64_t j = 0; j < work->count; j++) {
        work->values[j] = own * multipliers[j] * products[j];
    }
    reach[0] = work->values[i];
    work->values[i] = 0;
    sf_ranked largest[KEPT];
    const int found = sf_largest(work->count, work->values, 0, KEPT - 1, largest);
    for (int k = 1; k < KEPT; k++) {
        reach[k * work->count] =
            reach[(k - 1) * work->count] + (k <= found ? largest[k - 1].value : 0);
    }
}

/* A sum's square is the sum of all its pairs' products, and so at most that of k rows' reaches.
 * Gershgorin's circles bound each level's spread on the way. */
static steadfit_status bound_by_pairs(proof *work) {
    const int64_t count = work->count;
    const int size = work->fit->size;
    double *lines = SF_NEW(&work->memory, double, (count * size));
    double *products = SF_NEW(&work->memory, double, (count * PANEL));
    double *reaches = SF_NEW(&work->memory, double, (count * KEPT * (TERMS - RESPONSE)));
    double *circles = SF_NEW(&work->memory, double, work->levels.count);
    if (work->memory.failed) {
        return SF_OUT_OF_MEMORY(work->fit->run.error);
    }
    whiten_rows(work, lines);
    for (int64_t i = 0, level = 0; i < count; i++) {
        if (i % PANEL == 0) {
            SF_BLAS(cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans,
                                (int)sf_min_count(PANEL, count - i), (int)count, size, 1,
                                lines + i * size, size, lines, size, 0, products, (int)count));
        }
        const double *own = products + i % PANEL * count;
        for (int term = RESPONSE; term < TERMS; term++) {
            reach_of_row(work, term, i, own, reaches + (term - RESPONSE) * count * KEPT + i);
        }
        if (work->levels.count > 0) {
            level += i == work->levels.starts[level + 1];
            const sf_range members = sf_unit_members(&work->levels, level);
            double radius = 0;
            for (int64_t j = members.first; j < members.first + members.count; j++) {
                radius += fabs(own[j]);
            }
            circles[level] = sf_max(circles[level], radius);
        }
    }
    for (int64_t level = 0; level < work->levels.count; level++) {
        work->level_spreads[level] = sf_min(work->level_spreads[level], circles[level]);
    }
    for (int term = RESPONSE; term < TERMS; term++) {
        double *bound = work->bounds[term];
        for (int64_t k = 1; k <= sf_min_count(work->most, KEPT); k++) {
            double sums[KEPT + 1];
            sum_largest(work, count, reaches + ((term - RESPONSE) * KEPT + k - 1) * count, k, sums);
            bound[k] = work->memory.failed ? bound[k] : sf_min(bound[k], sqrt(sums[k]));
        }
        for (int64_t k = KEPT + 1; k <= work->most; k++) {
            bound[k] = sf_min(bound[k], bound[KEPT] + bound[k - KEPT]);
        }
    }
    return STEADFIT_OK;
}

/* ---- The levels' means ------------------------------------------------------------------- */

/* parts[term][a] = the most that a level adds to a term when `a` of its rows leave. The first order
 * is taken whole. `sums` has room for four more such arrays. */
static void bound_level(proof *work, int64_t level, int64_t most, double *const *parts,
                        double *const *sums) {
    const sf_range members = sf_unit_members(&work->levels, level);
    const double *responses = work->responses + members.first;
    const double *residuals = work->residuals + members.first;
    for (int which = 0; which <= 4; which++) {
        for (int64_t i = 0; i < members.count; i++) {
            const double value = which < 2 ? responses[i] : residuals[i];
            work->values[i] = which == 4 ? responses[i] * value : which % 2 ? -value : value;
        }
        sum_largest(work, members.count, work->values, most,
                    which == 4 ? parts[FIRST_ORDER] : sums[which]);
    }
    for (int64_t a = 1; a <= most; a++) {
        const double staying = (double)(members.count - a);
        const double share = staying > 0 ? 1 / staying : 0;
        const double length =
            sqrt(work->level_spreads[level] * (double)a * staying / (double)members.count);
        parts[FIRST_ORDER][a] += share * sf_max(sums[0][a] * sums[2][a], sums[1][a] * sums[3][a]);
        parts[RESPONSE][a] = share * length * sf_max(sums[0][a], sums[1][a]);
        parts[RESIDUAL][a] = share * length * sf_max(sums[2][a], sums[3][a]);
        parts[SPREAD][a] = share * length * length;
    }
}

static void add_levels(proof *work) {
    double *best[TERMS];
    double *parts[TERMS];
    double *sums[TERMS];
    for (int term = 0; term < TERMS; term++) {
        best[term] = SF_NEW(&work->memory, double, work->most + 1);
        parts[term] = SF_NEW(&work->memory, double, work->most + 1);
        sums[term] = SF_NEW(&work->memory, double, work->most + 1);
    }
    for (int64_t level = 0; level < work->levels.count && !work->memory.failed; level++) {
        const int64_t most = sf_min_count(work->most, sf_unit_members(&work->levels, level).count);
        bound_level(work, level, most, parts, sums);
        for (int term = 0; term < TERMS; term++) {
            for (int64_t k = work->most; k > 0; k--) {
                for (int64_t a = 1; a <= sf_min_count(k, most); a++) {
                    best[term][k] = sf_max(best[term][k], best[term][k - a] + parts[term][a]);
                }
            }
        }
    }
    for (int term = 0; term < TERMS && !work->memory.failed; term++) {
        for (int64_t k = 1; k <= work->most; k++) {
            work->bounds[term][k] =
                best[term][k] + (term == FIRST_ORDER ? 0 : work->bounds[term][k]);
        }
    }
}

/* ---- Together ---------------------------------------------------------------------------- */

static steadfit_status prove(proof *work, const double *responses, double value, double *at_least) {
    sf_arena *memory = &work->memory;
    SF_TRY(find_levels(work));
    int64_t count = 0;
    for (int64_t unit = 0; unit < work->fit->units.count; unit++) {
        count += copies_to_list(work, unit);
    }
    if (work->most == 0 || count > work->fit->units.count + MOST_COPIES) {
        return STEADFIT_OK;
    }
    work->rows = SF_NEW(memory, int64_t, count);
    work->roots = SF_NEW(memory, double, count);
    work->responses = SF_NEW(memory, double, count);
    work->residuals = SF_NEW(memory, double, count);
    work->lengths = SF_NEW(memory, double, count);
    work->values = SF_NEW(memory, double, count);
    work->level_spreads = SF_NEW(memory, double, work->levels.count);
    for (int term = 0; term < TERMS; term++) {
        work->bounds[term] = SF_NEW(memory, double, work->most + 1);
    }
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(work->fit->run.error);
    }
    list_rows(work, responses, copysign(1, value));
    for (int term = 0; term < TERMS; term++) {
        bound_by_lengths(work, term);
    }
    if ((double)count * (double)count * (PER_PAIR + work->fit->size) <= FOR_PAIRS) {
        SF_TRY(bound_by_pairs(work));
    }
    if (work->levels.count > 0) {
        add_levels(work);
    }
    double *const *bounds = work->bounds;
    int64_t k = 1;
    while (k <= work->most && bounds[SPREAD][k] < 1 - 1e-6 &&
           bounds[FIRST_ORDER][k] +
                   bounds[RESPONSE][k] * bounds[RESIDUAL][k] / (1 - bounds[SPREAD][k]) <
               (1 - 1e-6) * fabs(value)) {
        k++;
    }
    *at_least = (double)k;
    return memory->failed ? SF_OUT_OF_MEMORY(work->fit->run.error) : STEADFIT_OK;
}

steadfit_status sf_bound_removal(sf_sensitivity *fit, const double *responses, double value,
                                 double most, double *at_least) {
    proof work = {.fit = fit, .most = (int64_t)sf_min(most, MOST_COPIES)};
    const steadfit_status status = prove(&work, responses, value, at_least);
    sf_arena_release(&work.memory);
    return status;
}
