#include "bounds/margin.h"

#include <math.h>
#include <string.h>

#include "base/scalar.h"
#include "bounds/guarantee.h"
#include "bounds/holdout.h"

/* A size's bin is its exponent and first bits. Each sign has its own bins, the first from 0. */
enum {
    BITS = 6,
    OCTAVES = 20,
    BINS_OF_A_SIGN = (OCTAVES << BITS) + 1,
    BINS = 2 * BINS_OF_A_SIGN,
    DROPPED_BITS = 52 - BITS,
    FIRST_KEY = (1023 - OCTAVES) << BITS,
    SEARCH_WIDTH = 8, /* the search for the scale merges this many bins */
};

typedef struct sf_margin_bin {
    double count;
    double sum; /* of the sizes */
} sf_margin_bin;

/* Rows whose cosines all lie between two numbers of one sign. */
typedef struct band {
    double share;
    double mean;
    double low;
    double high;
} band;

sf_margins sf_margins_create(int parts, sf_arena *memory) {
    return (sf_margins){parts, SF_NEW(memory, sf_margin_bin, (int64_t)parts * BINS)};
}

void sf_margins_add(const sf_margins *margins, int part, int64_t count, const double *cosines) {
    sf_margin_bin *bins = margins->bins + (int64_t)part * BINS;
    for (int64_t i = 0; i < count; i++) {
        const double size = sf_min(sf_max(0, fabs(cosines[i])), 1);
        int64_t bits = 0;
        memcpy(&bits, &size, sizeof bits);
        const int64_t key = (bits >> DROPPED_BITS) - FIRST_KEY;
        sf_margin_bin *bin = bins + (key > 0 ? key : 0) + (cosines[i] < 0) * BINS_OF_A_SIGN;
        bin->count++;
        bin->sum += size;
    }
}

void sf_margins_sum_over_rows(const sf_matrix *x, sf_margins *margins) {
    for (int64_t at = BINS; at < (int64_t)margins->parts * BINS; at++) {
        margins->bins[at % BINS].count += margins->bins[at].count;
        margins->bins[at % BINS].sum += margins->bins[at].sum;
    }
    sf_rows_sum_array(x, BINS * (int64_t)(sizeof(sf_margin_bin) / sizeof(double)),
                      (double *)margins->bins);
}

static double lower_edge(int bin) {
    const int64_t bits = bin == 0 ? 0 : (int64_t)(FIRST_KEY + bin) << DROPPED_BITS;
    double edge = 0;
    memcpy(&edge, &bits, sizeof edge);
    return edge;
}

/* Merges `width` bins at a time, and returns the number of bands. A negative band is its mean. */
static int form_bands(const sf_margins *margins, int width, double rows, band *bands) {
    int count = 0;
    for (int negative = 0; negative < 2; negative++) {
        const sf_margin_bin *bins = margins->bins + negative * BINS_OF_A_SIGN;
        for (int first = 0; first < BINS_OF_A_SIGN; first += width) {
            sf_margin_bin merged = {0};
            for (int k = first; k < first + width && k < BINS_OF_A_SIGN; k++) {
                merged.count += bins[k].count;
                merged.sum += bins[k].sum;
            }
            if (merged.count > 0) {
                const double mean = merged.sum / merged.count;
                bands[count++] = (band){merged.count / rows, negative ? -mean : mean,
                                        lower_edge(first), lower_edge(first + width)};
            }
        }
    }
    return count;
}

static double normal_tail(double value) {
    return erfc(value * M_SQRT1_2) / 2;
}

/* An upper bound on Q, the mean tail. Below 0 the tail is concave, so its value at the mean will
 * do; above 0 it is convex, so the chord will. */
static double gibbs_error(int count, const band *bands, double scale) {
    double total = 0;
    for (const band *at = bands; at < bands + count; at++) {
        if (at->mean <= 0) {
            total += at->share * normal_tail(scale * at->mean);
        } else {
            const double along = (at->mean - at->low) / (at->high - at->low);
            total += at->share * ((1 - along) * normal_tail(scale * at->low) +
                                  along * normal_tail(scale * at->high));
        }
    }
    return total;
}

static double bound_at(const sf_hypotheses *hypotheses, int count, const band *bands,
                       double scale) {
    const double rows = hypotheses->rows;
    const double budget = (scale * scale / 2 + log(2 * sqrt(rows)) - log(hypotheses->delta)) / rows;
    return 2 * sf_inverse_kl(gibbs_error(count, bands, scale), budget);
}

/* Every scale gives a true bound, so the search need not be exact. Beyond sqrt(2 n) all exceed 1.
 */
static double best_scale(const sf_hypotheses *hypotheses, int count, const band *bands) {
    double best = 0;
    double least = INFINITY;
    for (int octave = -2; ldexp(0.5, octave) < sqrt(2 * hypotheses->rows); octave++) {
        const double bound = bound_at(hypotheses, count, bands, ldexp(1, octave));
        if (bound < least) {
            least = bound;
            best = octave;
        }
    }
    static const double REACHES[] = {0.4, 0.05};
    for (int round = 0; round < 2; round++) { /* to the lowest point of a parabola */
        const double reach = REACHES[round];
        const double below = bound_at(hypotheses, count, bands, exp2(best - reach));
        const double above = bound_at(hypotheses, count, bands, exp2(best + reach));
        const double bend = sf_max(below + above - 2 * least, 1e-300);
        const double octave = best + sf_clamp(reach * (below - above) / (2 * bend), -0.5, 0.5);
        const double bound = bound_at(hypotheses, count, bands, exp2(octave));
        if (bound < least) {
            least = bound;
            best = octave;
        }
    }
    return exp2(best);
}

bool sf_add_margin_guarantee(sf_guarantees *all, const sf_hypotheses *hypotheses,
                             const sf_margins *margins) {
    if (sf_rule_out(all, SF_MARGIN_BOUND, sf_rows_obstacle(hypotheses))) {
        return true;
    }
    SF_SCOPED_ARENA(memory);
    band *bands = SF_NEW(&memory, band, BINS);
    if (bands == NULL) {
        return false;
    }
    const double scale =
        best_scale(hypotheses, form_bands(margins, SEARCH_WIDTH, hypotheses->rows, bands), bands);
    const double value =
        bound_at(hypotheses, form_bands(margins, 1, hypotheses->rows, bands), bands, scale);

    /* How w was found does not matter; what x is does. A kind of row that training lacked, such as
     * one with a gap, can be counted as an error. */
    sf_guarantee *added = sf_add_likely_guarantee(all, SF_MARGIN_BOUND, value, 1, hypotheses);
    added->detail = scale;
    added->hypotheses.from_table = false;
    added->hypotheses.dependent = (sf_data_dependence){.encoding = hypotheses->dependent.encoding,
                                                       .groups = hypotheses->dependent.groups};
    return true;
}
