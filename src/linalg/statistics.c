#include "linalg/statistics.h"

#include <math.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/ranking.h"
#include "linalg/rows.h"

/* The normal quantile for SF_CONFIDENCE. */
static const double Z = 1.959963984540054;

typedef struct moments {
    double mean;
    double variance;       /* of the mean; NaN for a single row */
    double effective_rows; /* Kish's */
} moments;

static steadfit_cluster *cluster_of(const sf_sample *sample) {
    return sample->x != NULL ? sf_cluster_of(sample->x) : NULL;
}

static double total_weight(const sf_sample *sample) {
    double total = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        total += sf_sample_weight(sample, i);
    }
    return sf_total(cluster_of(sample), total);
}

/* Exact when all values are equal, so that a constant has no variance at all. */
static double weighted_mean(const sf_sample *sample, const double *values, double total) {
    double origin = NAN;
    for (int64_t i = 0; i < sample->rows && isnan(origin); i++) {
        origin = sf_sample_weight(sample, i) > 0 ? values[i] : NAN;
    }
    origin = sf_first_known(cluster_of(sample), origin);
    double sum = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        const double weight = sf_sample_weight(sample, i);
        if (weight > 0) {
            sum += weight * (values[i] - origin);
        }
    }
    return origin + sf_total(cluster_of(sample), sum) / total;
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
    SF_SUM_EACH(cluster_of(sample), &concentration, &spread);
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
    happened = sf_total(cluster_of(sample), happened);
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
