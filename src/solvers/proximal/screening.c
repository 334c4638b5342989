#include "solvers/proximal/screening.h"

#include <string.h>

#include "base/error.h"
#include "base/ranking.h"

/* No trend is trusted to keep a coefficient out for good: l1 is taken to gain on its gradient by
 * at least this share of its own fall. */
static const double SLOWEST_APPROACH = 0.2;

sf_screening sf_screening_create(sf_lasso *lasso) {
    const int64_t size = lasso->penalty.count;
    return (sf_screening){.candidates = SF_NEW(&lasso->memory, int64_t, size),
                          .entries = SF_NEW(&lasso->memory, double, size),
                          .gradient_l1 = NAN,
                          .earlier_l1 = NAN,
                          .earlier =
                              lasso->solves > 1 ? SF_NEW(&lasso->memory, double, size) : NULL};
}

/* Where the line through the last two gradients meets l1. */
static double entry_of(const sf_screening *screening, const sf_lasso *lasso, int64_t j) {
    const double gradient = lasso->now.gradient[j];
    const double factor = lasso->penalty.factors[j];
    const double size = fabs(gradient) / factor;
    const double l1 = screening->gradient_l1;
    if (!(screening->earlier_l1 > l1) || size >= l1) {
        return size;
    }
    const double earlier = screening->earlier[j] / copysign(factor, gradient);
    const double trend = (earlier - size) / (screening->earlier_l1 - l1);
    return l1 - (l1 - size) / sf_max(1 - trend, SLOWEST_APPROACH);
}

/* Lists the working coefficients, and the others that could enter above the level. The test spares
 * most of them a division. */
static void list_candidates(sf_screening *screening, const sf_lasso *lasso, int64_t count,
                            double level) {
    const double *gradient = lasso->now.gradient;
    const double *factors = lasso->penalty.factors;
    const double l1 = screening->gradient_l1;
    const bool has_trend = screening->earlier_l1 > l1;
    const double *earlier = has_trend ? screening->earlier : gradient;
    const double stretch = has_trend ? (l1 - level) / (screening->earlier_l1 - l1) : 0;
    const double slack = has_trend ? (1 - SLOWEST_APPROACH) * (l1 - level) : 0;
    int64_t listed = 0;
    for (int64_t k = 0, j = 0; j < count; k++, j++) {
        const int64_t end =
            k < lasso->working_count ? sf_min_count(lasso->working[k], count) : count;
        for (; j < end; j++) {
            const double size = fabs(gradient[j]);
            const double foreseen = fabs(gradient[j] + stretch * (gradient[j] - earlier[j]));
            if (sf_max(foreseen, size - slack * factors[j]) > level * factors[j]) {
                screening->candidates[listed++] = j;
            }
        }
        if (j < count) {
            screening->candidates[listed++] = j;
        }
    }
    screening->count = listed;
}

void sf_screening_renew(sf_screening *screening, const sf_lasso *lasso, int64_t count,
                        double level) {
    list_candidates(screening, lasso, count, level);
    int64_t kept = 0;
    screening->support = 0;
    for (int64_t k = 0; k < screening->count; k++) {
        const int64_t j = screening->candidates[k];
        const bool in = lasso->now.coefficients[j] != 0 || lasso->penalty.factors[j] == 0;
        screening->candidates[kept] = j;
        screening->entries[kept] = in ? INFINITY : entry_of(screening, lasso, j);
        screening->support += in;
        kept += screening->entries[kept] > level;
    }
    screening->count = kept;
    if (screening->earlier != NULL && screening->gradient_l1 != lasso->penalty.l1) {
        memcpy(screening->earlier, lasso->now.gradient, (size_t)count * sizeof(double));
        screening->earlier_l1 = screening->gradient_l1;
    }
    screening->gradient_l1 = lasso->penalty.l1;
}

steadfit_status sf_screening_crowding(const sf_screening *screening, const sf_lasso *lasso,
                                      int64_t allowed, double *level) {
    SF_SCOPED_ARENA(memory);
    const int64_t waiting = screening->count - screening->support;
    *level = 0;
    if (waiting <= allowed || lasso->penalty.l1 == 0) {
        return STEADFIT_OK;
    }
    double *entries = SF_NEW(&memory, double, waiting + 1);
    int64_t count = 0;
    for (int64_t k = 0; k < screening->count && entries != NULL && count < waiting; k++) {
        entries[count] = screening->entries[k];
        count += isfinite(entries[count]) != 0;
    }
    const sf_ranked *ranked = entries != NULL ? sf_rank(waiting, entries, &memory) : NULL;
    if (ranked == NULL) {
        return SF_OUT_OF_MEMORY(lasso->smooth.design->run->error);
    }
    /* Just under the last one allowed, so that ties cannot shut everything out. */
    *level = ranked[waiting - allowed].value * (1 - 1e-12);
    return STEADFIT_OK;
}

void sf_screening_keep(sf_state *state, const sf_lasso *lasso, sf_screening *screening) {
    SF_KEEP(state, screening->gradient_l1);
    SF_KEEP(state, screening->earlier_l1);
    SF_KEEP_ARRAY(state, screening->earlier, lasso->penalty.count);
}
