#include "linalg/statistics.h"

#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/random.h"
#include "linalg/rows.h"

/* The normal quantile for SF_CONFIDENCE. */
static const double Z = 1.959963984540054;

static steadfit_cluster *cluster_of(const sf_sample *sample) {
    return sample->x != NULL ? sf_cluster_of(sample->x) : NULL;
}

void sf_sample_group(sf_sample *sample, const int32_t *groups, int32_t count, sf_arena *memory) {
    sample->groups = groups;
    sample->group_count = count;
    sample->group_sums = groups != NULL ? SF_NEW(memory, double, 2 * (int64_t)count) : NULL;
}

/* ---- Moments ---------------------------------------------------------------------------- */

static bool counts(const sf_sample *sample, const double *values, int64_t row) {
    return sf_sample_weight(sample, row) > 0 && !isnan(values[row]);
}

/* Exact when all values are equal, so that a constant has no variance at all. */
static double weighted_mean(const sf_sample *sample, const double *values, double *total) {
    double origin = NAN;
    for (int64_t i = 0; i < sample->rows && isnan(origin); i++) {
        origin = counts(sample, values, i) ? values[i] : NAN;
    }
    origin = sf_first_known(cluster_of(sample), origin);
    double sum = 0;
    double weight = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        if (counts(sample, values, i)) {
            sum += sf_sample_weight(sample, i) * (values[i] - origin);
            weight += sf_sample_weight(sample, i);
        }
    }
    SF_SUM_EACH(cluster_of(sample), &sum, &weight);
    *total = weight;
    return origin + sum / weight;
}

/* Over the units: their squared shares of the weight, and powers of their pulls on the mean. */
typedef struct power_sums {
    double concentration;
    double squares;
    double cubes;
    double fourths;
} power_sums;

static void add_units(power_sums *sums, double copies, double share, double pull) {
    const double squares = copies * pull * pull;
    sums->concentration += copies * share * share;
    sums->squares += squares;
    sums->cubes += squares * pull;
    sums->fourths += squares * pull * pull;
}

static power_sums sum_over_rows(const sf_sample *sample, const double *values, double mean,
                                double per_weight, double per_value) {
    power_sums sums = {0};
    for (int64_t i = 0; i < sample->rows; i++) {
        if (counts(sample, values, i)) {
            const double copies = sample->counts != NULL ? sample->counts[i] : 1;
            const double whole = sf_sample_weight(sample, i) * per_weight;
            const double share = sample->counts != NULL ? whole / copies : whole;
            add_units(&sums, copies, share, share * (values[i] - mean) * per_value);
        }
    }
    return sums;
}

static power_sums sum_over_groups(const sf_sample *sample, const double *values, double mean,
                                  double per_weight, double per_value) {
    double *shares = sample->group_sums;
    double *pulls = shares + sample->group_count;
    memset(shares, 0, 2 * (size_t)sample->group_count * sizeof *shares);
    for (int64_t i = 0; i < sample->rows; i++) {
        if (counts(sample, values, i)) {
            const double share = sf_sample_weight(sample, i) * per_weight;
            shares[sample->groups[i]] += share;
            pulls[sample->groups[i]] += share * (values[i] - mean) * per_value;
        }
    }
    power_sums sums = {0};
    for (int32_t group = 0; group < sample->group_count; group++) {
        add_units(&sums, 1, shares[group], pulls[group]);
    }
    return sums;
}

sf_moments sf_moments_of(const sf_sample *sample, const double *values) {
    double total = 0;
    const double mean = weighted_mean(sample, values, &total);
    /* Fourth powers of very large or small losses would leave the range of a double. */
    const double size = fabs(mean) > 1e30 || (mean > 1e-300 && mean < 1e-30) ? fabs(mean) : 1;
    power_sums sums = (sample->groups != NULL ? sum_over_groups : sum_over_rows)(
        sample, values, mean, 1 / total, 1 / size);
    SF_SUM_EACH(cluster_of(sample), &sums.concentration, &sums.squares, &sums.cubes, &sums.fourths);
    const bool several = total > 0 && sums.concentration < 1 - 1e-9;
    const double variance = sums.squares / (1 - sums.concentration) * size * size;
    const bool varies = sums.fourths > 0 && isfinite(sums.fourths);
    return (sf_moments){.mean = mean,
                        .variance = several ? variance * (1 + sample->dependence) : NAN,
                        .skewness = varies ? sums.cubes / pow(sums.squares, 1.5) : 0,
                        .units = 1 / sums.concentration,
                        .carriers = varies ? sums.squares * sums.squares / sums.fourths
                                           : 1 / sums.concentration};
}

double sf_weighted_mean(const sf_sample *sample, const double *values) {
    double total = 0;
    return weighted_mean(sample, values, &total);
}

/* Squares of normal values have a variance of twice their squared mean, and those of Laplace's 5
 * times. More rows can bear more. */
static double heavy_spread(double rows) {
    return 5 * pow(fmax(rows / 200, 1), 0.2);
}

static const double FEW_CARRIERS = 30;
static const double MATERIAL_SHARE = 0.01;

sf_extremes sf_extremes_of(const sf_sample *sample, const double *values) {
    const sf_sample by_row = {
        .rows = sample->rows, .weights = sample->weights, .counts = sample->counts, .x = sample->x};
    const sf_moments moments = sf_moments_of(&by_row, values);
    sf_extremes found = {.mean = moments.mean, .rows = moments.units};
    const double spread = moments.variance * moments.units / (moments.mean * moments.mean);
    if (!(spread > heavy_spread(moments.units) && moments.carriers < FEW_CARRIERS)) {
        return found;
    }
    double most[2] = {0, 0};
    double sum = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        if (counts(sample, values, i)) {
            const double part = sf_sample_weight(sample, i) * values[i];
            most[0] = fmax(most[0], values[i]);
            most[1] = fmax(most[1], sample->counts != NULL ? part / sample->counts[i] : part);
            sum += part;
        }
    }
    sf_max_across(cluster_of(sample), 2, most);
    found.largest = most[0];
    found.largest_share = most[1] / sf_total(cluster_of(sample), sum);
    /* Several large values of one size are a rare event's, and no tail. */
    const bool is_level =
        moments.carriers > 2.5 && found.largest < 1.15 * (1 + spread) * found.mean;
    found.is_heavy = found.largest_share > MATERIAL_SHARE && !is_level;
    return found;
}

/* ---- Means, rates and medians ----------------------------------------------------------- */

/* Fisher's expansion (Abramowitz and Stegun, 26.7.5), with two more terms, of which the last
 * makes it right for one degree of freedom. */
double sf_student_quantile(double units) {
    static const double TERMS[] = {2.372271, 2.822499, 2.555850, 1.589534, 0.732898, 0.673189};
    const double freedom = fmax(units - 1, 1);
    double excess = 0;
    for (int k = sizeof TERMS / sizeof *TERMS - 1; k >= 0; k--) {
        excess = (excess + TERMS[k]) / freedom;
    }
    return Z + excess;
}

/* The incomplete beta function, by its continued fraction (DLMF 8.17.22), which converges quickly
 * for x below the mean. */
static double incomplete_beta(double x, double rest, double a, double b) {
    double fraction = 1;
    for (int m = 200; m >= 0; m--) {
        fraction = 1 + (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)) / fraction;
        fraction = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / fraction;
    }
    int sign = 0;
    const double log_beta = lgamma_r(a, &sign) + lgamma_r(b, &sign) - lgamma_r(a + b, &sign);
    return exp(a * log(x) + b * log(rest) - log_beta) / (a * fraction);
}

double sf_student_tails(double t, double freedom) {
    const double a = fmin(freedom, 1e8) / 2;
    const double x = a / (a + t * t / 2);
    const double rest = 1 / (1 + 2 * a / (t * t));
    return x < (a + 1) / (a + 2.5) ? incomplete_beta(x, rest, a, 0.5)
                                   : 1 - incomplete_beta(rest, x, 0.5, a);
}

sf_estimate sf_normal_mean(const sf_sample *sample, const double *values) {
    const sf_moments found = sf_moments_of(sample, values);
    const double margin = Z * sqrt(found.variance);
    return (sf_estimate){found.mean, found.mean - margin, found.mean + margin};
}

sf_estimate sf_mean(const sf_sample *sample, const double *values) {
    const sf_moments found = sf_moments_of(sample, values);
    const double margin = sf_student_quantile(found.units) * sqrt(found.variance);
    return (sf_estimate){found.mean, found.mean - margin, found.mean + margin};
}

double sf_fewness(double units) {
    return 1 / (1 + pow(units / 280, 6));
}

/* The lower end is that of the mean's logarithm. The upper has the Cornish-Fisher term of a
 * studentised mean (Johnson, 1978), for a skewness of at least a gamma distribution's. Few units
 * show only a part of their skewness, so theirs counts three times. */
sf_estimate sf_loss_interval(const sf_moments *losses, double dependence) {
    const double mean = losses->mean;
    const double error = sqrt(losses->variance);
    if (!(mean > 0 && error > 0)) {
        return (sf_estimate){mean, mean - error, mean + error};
    }
    const double margin = sf_student_quantile(losses->units) * error * sqrt(1 + dependence);
    const double skewness = fmin(fmax(losses->skewness, 2 * error / mean), 1);
    const double lean = skewness * (2 * Z * Z + 1) / 6 * (1 + 2 * sf_fewness(losses->units));
    return (sf_estimate){mean, mean * exp(-margin / mean), mean + margin + lean * error};
}

sf_estimate sf_rate_interval(double rate, double rows) {
    const double pull = Z * Z / rows;
    const double center = (rate + pull / 2) / (1 + pull);
    const double margin = sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull);
    return (sf_estimate){rate, rate == 0 ? 0 : center - margin, rate == 1 ? 1 : center + margin};
}

double sf_rate_rows(const sf_sample *sample, const double *events, double *rate) {
    double happened = 0;
    double total = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        if (counts(sample, events, i)) {
            happened += sf_sample_weight(sample, i) * events[i];
            total += sf_sample_weight(sample, i);
        }
    }
    SF_SUM_EACH(cluster_of(sample), &happened, &total);
    *rate = happened / total;
    const double concentration = sum_over_rows(sample, events, *rate, 1 / total, 1).concentration;
    const double rows = 1 / sf_total(cluster_of(sample), concentration) / (1 + sample->dependence);
    if (sample->groups == NULL) {
        return rows;
    }
    /* At worst a group's rows all agree. With no event, or one group, nothing says otherwise. */
    const sf_moments by_group = sf_moments_of(sample, events);
    const double fewest = by_group.units / (1 + sample->dependence);
    const double spread = *rate * (1 - *rate);
    if (!(spread > 0) || isnan(by_group.variance)) {
        return fewest;
    }
    const double doubt = Z / sf_student_quantile(by_group.units);
    return fmax(fewest, fmin(rows, spread / by_group.variance) * doubt * doubt);
}

typedef struct weighted_value {
    double value;
    double weight;
} weighted_value;

/* Moves the values that are below the pivot, or with `or_equal` not above it, to the front.
 * Returns their number, and adds their weight to `weight`. */
static int64_t partition(weighted_value *items, int64_t count, double pivot, bool or_equal,
                         double *weight) {
    int64_t front = 0;
    double sum = 0;
    for (int64_t k = 0; k < count; k++) {
        const weighted_value item = items[k];
        const bool moves = or_equal ? item.value <= pivot : item.value < pivot;
        items[k] = items[front];
        items[front] = item;
        sum += moves * item.weight;
        front += moves;
    }
    *weight += sum;
    return front;
}

/* The least value at or below which lies this share of the weight, by quickselect. */
static double quantile_of(weighted_value *items, int64_t count, double share) {
    double wanted = 0;
    for (int64_t k = 0; k < count; k++) {
        wanted += share * (1 - 1e-12) * items[k].weight;
    }
    for (uint64_t round = 0;; round++) {
        const double pivot = items[sf_random_below(0, round, count)].value;
        double passed = 0;
        int64_t front = partition(items, count, pivot, false, &passed);
        if (front > 0 && passed >= wanted) {
            count = front;
            continue;
        }
        front += partition(items + front, count - front, pivot, true, &passed);
        if (passed >= wanted || front == count) {
            return pivot;
        }
        items += front;
        count -= front;
        wanted -= passed;
    }
}

steadfit_status sf_median(const sf_sample *sample, const double *values, sf_estimate *median,
                          steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    weighted_value *own = SF_NEW(&memory, weighted_value, sample->rows);
    double *below = SF_NEW(&memory, double, sample->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    int64_t count = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        if (counts(sample, values, i)) {
            own[count++] = (weighted_value){values[i], sf_sample_weight(sample, i)};
        }
    }
    sf_place place;
    weighted_value *all =
        sf_gather_across(cluster_of(sample), own, count, sizeof *own, &memory, &place);
    if (all == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    *median = (sf_estimate){NAN, NAN, NAN};
    if (place.total == 0) {
        return STEADFIT_OK;
    }
    median->value = quantile_of(all, place.total, 0.5);
    for (int64_t i = 0; i < sample->rows; i++) {
        below[i] = isnan(values[i]) ? NAN : (double)(values[i] <= median->value);
    }
    double rate = 0;
    const double rows = sf_rate_rows(sample, below, &rate);
    const double margin = Z / 2 / sqrt(rows) + 0.5 / rows;
    if (margin < 0.5) {
        median->low = quantile_of(all, place.total, 0.5 - margin);
        median->high = quantile_of(all, place.total, 0.5 + margin);
    }
    return STEADFIT_OK;
}

/* ---- Residuals -------------------------------------------------------------------------- */

steadfit_status sf_rmse_and_r2(const sf_sample *sample, bool is_heavy, const double *predictions,
                               const double *targets, sf_estimate *rmse, sf_estimate *r2,
                               steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    double *misses = SF_NEW(&memory, double, sample->rows);
    double *deviations = SF_NEW(&memory, double, sample->rows);
    double *influences = SF_NEW(&memory, double, sample->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    double total = 0;
    const double center = weighted_mean(sample, targets, &total);
    for (int64_t i = 0; i < sample->rows; i++) {
        misses[i] = (predictions[i] - targets[i]) * (predictions[i] - targets[i]);
        deviations[i] = (targets[i] - center) * (targets[i] - center);
    }
    const sf_estimate miss = sf_mean_loss(sample, misses);
    *rmse = (sf_estimate){sqrt(miss.value), sqrt(miss.low), sqrt(miss.high)};

    const double deviation = weighted_mean(sample, deviations, &total);
    for (int64_t i = 0; i < sample->rows; i++) {
        influences[i] = misses[i] / miss.value - deviations[i] / deviation;
    }
    const double unexplained = deviation > 0 ? miss.value / deviation : NAN;
    const sf_moments pulls = sf_moments_of(sample, influences);
    const double factor = exp(sf_student_quantile(pulls.units) * sqrt(pulls.variance));
    *r2 = (sf_estimate){1 - unexplained, 1 - unexplained * factor, 1 - unexplained / factor};
    if (is_heavy || sf_extremes_of(sample, misses).is_heavy) {
        rmse->high = INFINITY;
        r2->low = -INFINITY;
    }
    return STEADFIT_OK;
}
