#include "base/statistics.h"

#include <math.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/scalar.h"
#include "platform/cluster.h"
#include <stdlib.h>

/* The normal quantile for SF_CONFIDENCE. */
static const double Z = 1.959963984540054;

typedef struct moments {
    double mean;
    double variance;       /* of the mean; NaN for a single row */
    double effective_rows; /* Kish's */
} moments;

static double total_weight(const sf_sample *sample) {
    double total = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        total += sf_sample_weight(sample, i);
    }
    return sf_total(sample->cluster, total);
}

/* Exact when all values are equal, so that a constant has no variance at all. */
static double weighted_mean(const sf_sample *sample, const double *values, double total) {
    double origin = NAN;
    for (int64_t i = 0; i < sample->rows && isnan(origin); i++) {
        origin = sf_sample_weight(sample, i) > 0 ? values[i] : NAN;
    }
    origin = sf_first_known(sample->cluster, origin);
    double sum = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        const double weight = sf_sample_weight(sample, i);
        if (weight > 0) {
            sum += weight * (values[i] - origin);
        }
    }
    return origin + sf_total(sample->cluster, sum) / total;
}

static moments moments_of(const sf_sample *sample, const double *values) {
    const double total = total_weight(sample);
    const double mean = weighted_mean(sample, values, total);
    double concentration = 0;
    double spread = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        const double share = sf_sample_weight(sample, i) / total;
        if (share > 0) {
            const double squared_shares =
                share * share / (sample->counts != NULL ? sample->counts[i] : 1);
            concentration += squared_shares;
            spread += squared_shares * (values[i] - mean) * (values[i] - mean);
        }
    }
    SF_SUM_EACH(sample->cluster, &concentration, &spread);
    const double variance = concentration < 1 ? spread / (1 - concentration) : NAN;
    return (moments){mean, variance, 1 / concentration};
}

sf_estimate sf_mean(const sf_sample *sample, const double *values) {
    const moments found = moments_of(sample, values);
    const double margin = Z * sqrt(found.variance);
    return (sf_estimate){found.mean, found.mean - margin, found.mean + margin};
}

sf_estimate sf_mean_loss(const sf_sample *sample, const double *losses) {
    sf_estimate loss = sf_mean(sample, losses);
    loss.low = loss.low < 0 ? 0 : loss.low;
    return loss;
}

double sf_standard_error(sf_estimate mean) {
    return (mean.high - mean.value) / Z;
}

sf_estimate sf_rate(const sf_sample *sample, const double *events) {
    double happened = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        happened += sf_sample_weight(sample, i) * events[i];
    }
    happened = sf_total(sample->cluster, happened);
    const double rate = happened / total_weight(sample);
    const double pull = Z * Z / moments_of(sample, events).effective_rows;
    const double center = (rate + pull / 2) / (1 + pull);
    const double margin = sqrt(pull * rate * (1 - rate) + pull * pull / 4) / (1 + pull);
    return (sf_estimate){rate, rate == 0 ? 0 : center - margin, rate == 1 ? 1 : center + margin};
}

/* A row's placement is the share of the other class that it outscores. */
static void place_rows(const sf_sample classes[2], const sf_ranked *order, const double *labels,
                       double *placements) {
    const int64_t rows = classes[0].rows;
    double below[2] = {0, 0};
    for (int64_t first = 0, end = 0; first < rows; first = end) {
        double tied[2] = {0, 0};
        do {
            tied[0] += classes[0].weights[order[end].position];
            tied[1] += classes[1].weights[order[end].position];
        } while (++end < rows && order[end].value == order[first].value);
        for (int64_t i = first; i < end; i++) {
            const int other = labels[order[i].position] <= 0;
            placements[order[i].position] = below[other] + tied[other] / 2;
        }
        below[0] += tied[0];
        below[1] += tied[1];
    }
    for (int64_t i = 0; i < rows; i++) {
        placements[i] /= below[labels[i] <= 0];
    }
}

steadfit_status sf_auc(const sf_sample *sample, const double *scores, const double *labels,
                       sf_estimate *auc, steadfit_error *error) {
    const int64_t rows = sample->rows;
    SF_SCOPED_ARENA(memory);
    const sf_ranked *order = sf_rank(rows, scores, &memory);
    double *placements = SF_NEW(&memory, double, rows);
    double *weights[2] = {SF_NEW(&memory, double, rows), SF_NEW(&memory, double, rows)};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int64_t i = 0; i < rows; i++) {
        weights[labels[i] > 0][i] = sf_sample_weight(sample, i);
    }
    const sf_sample classes[2] = {{rows, weights[0], .counts = sample->counts},
                                  {rows, weights[1], .counts = sample->counts}};
    place_rows(classes, order, labels, placements);

    const moments positives = moments_of(&classes[1], placements);
    const double variance = positives.variance + moments_of(&classes[0], placements).variance;
    const double area = positives.mean;
    *auc = (sf_estimate){area, NAN, NAN};
    /* Perfect separation shows no variance, which is no evidence that there is none. */
    if (variance > 0 && area > 0 && area < 1) {
        const double factor = exp(Z * sqrt(variance) / (area * (1 - area)));
        auc->low = area / (area + (1 - area) * factor);
        auc->high = area / (area + (1 - area) / factor);
    }
    return STEADFIT_OK;
}

steadfit_status sf_rmse_and_r2(const sf_sample *sample, const double *predictions,
                               const double *targets, sf_estimate *rmse, sf_estimate *r2,
                               steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    double *misses = SF_NEW(&memory, double, sample->rows);
    double *deviations = SF_NEW(&memory, double, sample->rows);
    double *influences = SF_NEW(&memory, double, sample->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    const double total = total_weight(sample);
    const double center = weighted_mean(sample, targets, total);
    for (int64_t i = 0; i < sample->rows; i++) {
        misses[i] = (predictions[i] - targets[i]) * (predictions[i] - targets[i]);
        deviations[i] = (targets[i] - center) * (targets[i] - center);
    }
    const sf_estimate miss = sf_mean_loss(sample, misses);
    *rmse = (sf_estimate){sqrt(miss.value), sqrt(miss.low), sqrt(miss.high)};

    const double deviation = weighted_mean(sample, deviations, total);
    for (int64_t i = 0; i < sample->rows; i++) {
        influences[i] = misses[i] / miss.value - deviations[i] / deviation;
    }
    const double unexplained = deviation > 0 ? miss.value / deviation : NAN;
    const double factor = exp(Z * sqrt(moments_of(sample, influences).variance));
    *r2 = (sf_estimate){1 - unexplained, 1 - unexplained * factor, 1 - unexplained / factor};
    return STEADFIT_OK;
}

/* A bucket sort, about ten times as fast as qsort on a model's scores. */

enum { LONGEST_INSERTION = 48 };

static int by_value(const void *left, const void *right) {
    const sf_ranked *a = left;
    const sf_ranked *b = right;
    if (a->value != b->value) {
        return a->value < b->value ? -1 : 1;
    }
    return (a->position > b->position) - (a->position < b->position);
}

static void sort_by_insertion(int64_t count, sf_ranked *items) {
    for (int64_t i = 1; i < count; i++) {
        const sf_ranked held = items[i];
        int64_t place = i;
        for (; place > 0 && items[place - 1].value > held.value; place--) {
            items[place] = items[place - 1];
        }
        items[place] = held;
    }
}

sf_ranked *sf_rank(int64_t count, const double *values, sf_arena *memory) {
    SF_SCOPED_ARENA(scratch);
    sf_ranked *ranked = SF_NEW(memory, sf_ranked, count);
    int64_t *ends = SF_NEW(&scratch, int64_t, count + 2);
    if (ranked == NULL || ends == NULL) {
        memory->failed = true;
        return NULL;
    }
    double least = INFINITY;
    double most = -INFINITY;
#pragma omp simd reduction(min : least) reduction(max : most)
    for (int64_t i = 0; i < count; i++) {
        least = sf_min(least, values[i]);
        most = sf_max(most, values[i]);
    }
    /* A range of 0 or infinity gives NaN below, which sf_min turns into the last bucket. */
    const double last = (double)count;
    const double density = last / (most - least);
    for (int64_t i = 0; i < count; i++) {
        ends[(int64_t)sf_min(last, (values[i] - least) * density) + 1]++;
    }
    for (int64_t bucket = 0; bucket <= count; bucket++) {
        ends[bucket + 1] += ends[bucket];
    }
    for (int64_t i = 0; i < count; i++) {
        ranked[ends[(int64_t)sf_min(last, (values[i] - least) * density)]++] =
            (sf_ranked){values[i], i};
    }
    if (!isfinite(density) || density == 0) {
        qsort(ranked, (size_t)count, sizeof *ranked, by_value);
        return ranked;
    }
    for (int64_t bucket = 0, first = 0; bucket <= count; first = ends[bucket++]) {
        if (ends[bucket] - first > LONGEST_INSERTION) {
            qsort(ranked + first, (size_t)(ends[bucket] - first), sizeof *ranked, by_value);
        }
    }
    sort_by_insertion(count, ranked);
    return ranked;
}

int sf_largest(int64_t count, const double *values, double floor, int wanted, sf_ranked *largest) {
    int found = 0;
    for (int64_t i = 0; i < count; i++) {
        if (values[i] > (found == wanted ? largest[found - 1].value : floor)) {
            found += found < wanted;
            int place = found - 1;
            for (; place > 0 && largest[place - 1].value < values[i]; place--) {
                largest[place] = largest[place - 1];
            }
            largest[place] = (sf_ranked){values[i], i};
        }
    }
    return found;
}
