#include "model/amounts.h"

#include <math.h>

#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "linalg/rows.h"

/* Overdispersion is named from this size, and this many standard errors above 1. Pearson's terms
 * are skewed where counts are rare, so the usual two would name it too often. */
static const double MATERIAL_DISPERSION = 1.25;
static const double CLEAR_ERRORS = 4;

static void sum_over_processes(const sf_sample *sample, int64_t count, double *sums) {
    if (sample->x != NULL) {
        sf_rows_sum_array(sample->x, count, sums);
    }
}

/* Each row's prediction to a power, and its weight, which is 0 without a score. */
static void predict_block(const sf_scored_amounts *rows, sf_range block, double power,
                          double *weights, double *means) {
    for (int64_t k = 0, i = block.first; k < block.count; k++, i++) {
        const double score = rows->scores[i] + (rows->offsets != NULL ? rows->offsets[i] : 0);
        weights[k] = isnan(score) ? 0 : sf_sample_weight(rows->sample, i);
        means[k] = weights[k] > 0 ? power * sf_clamp(score, -300, 300) : 0;
    }
    rows->loss->kernels->exp(block.count, means);
}

sf_amounts sf_total_amounts(const sf_scored_amounts *rows) {
    const sf_range all = {0, rows->sample->rows};
    double sums[2] = {0};
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        const sf_range block = sf_block_at(all, done, SF_BLOCK_ROWS);
        double weights[SF_BLOCK_ROWS];
        double means[SF_BLOCK_ROWS];
        predict_block(rows, block, 1, weights, means);
        sums[0] += rows->loss->kernels->dot(block.count, weights, rows->targets + done);
        sums[1] += rows->loss->kernels->dot(block.count, weights, means);
    }
    sum_over_processes(rows->sample, 2, sums);
    return (sf_amounts){sums[0], sums[1]};
}

/* ---- Dispersion ------------------------------------------------------------------------- */

typedef struct pearson_sums {
    double terms, weight, rows;
    double count_variance, rate_variance;  /* of `terms`, if Poisson's law holds */
    double fractions, fractional_products; /* targets that are not whole, and times their weight */
    double repeats;                        /* counts above 1 */
} pearson_sums;

static bool is_whole(double value) {
    return value >= 0x1p52 || fabs(value - (double)(int64_t)(value + 0.5)) <= 1e-4 * value;
}

static void add_pearson_terms(const sf_scored_amounts *rows, sf_range block, pearson_sums *sums) {
    const double power = sf_variance_power(rows->loss);
    double weights[SF_BLOCK_ROWS];
    double means[SF_BLOCK_ROWS];
    double precisions[SF_BLOCK_ROWS];
    predict_block(rows, block, 1, weights, means);
    predict_block(rows, block, -power, weights, precisions);
    for (int64_t k = 0, i = block.first; k < block.count; k++, i++) {
        const double weight = weights[k];
        const double target = rows->targets[i];
        if (weight > 0) {
            const double copies = rows->sample->counts != NULL ? rows->sample->counts[i] : 1;
            sums->terms += weight * (target - means[k]) * (target - means[k]) * precisions[k];
            sums->weight += weight;
            sums->rows++;
            sums->count_variance += weight * weight / copies * (2 + precisions[k]);
            sums->rate_variance += 2 + precisions[k] / weight;
            sums->fractions += !is_whole(target);
            sums->fractional_products += !is_whole(target * weight);
            sums->repeats += (is_whole(target) ? target : target * weight) > 1.5;
        }
    }
}

/* Counts may also come as rates, each weighted by its exposure. Their variance is the mean over the
 * weight. An event that happens at most once, as a death does, cannot vary more than a count. */
sf_dispersion sf_dispersion_of(const sf_scored_amounts *rows) {
    const sf_range all = {0, rows->sample->rows};
    pearson_sums sums = {0};
    for (int64_t done = 0; done < all.count; done += SF_BLOCK_ROWS) {
        add_pearson_terms(rows, sf_block_at(all, done, SF_BLOCK_ROWS), &sums);
    }
    sum_over_processes(rows->sample, sizeof sums / sizeof(double), (double *)&sums);
    const bool is_poisson = sf_variance_power(rows->loss) == 1;
    const bool are_rates = is_poisson && sums.fractions > 0 && sums.fractional_products == 0;
    const double size = are_rates ? sums.rows : sums.weight;
    const double value = sums.terms / size;
    const double error = sqrt(are_rates ? sums.rate_variance : sums.count_variance) / size;
    return (sf_dispersion){value,
                           is_poisson && (are_rates || sums.fractions == 0) && sums.repeats > 0 &&
                               value > sf_max(MATERIAL_DISPERSION, 1 + CLEAR_ERRORS * error)};
}

/* ---- New rows --------------------------------------------------------------------------- */

static double exposure_of(const double *offsets, int64_t row) {
    return offsets != NULL ? exp(offsets[row]) : 1;
}

/* The best constant has the closed form sum(y e^((1 - p) o)) / sum(e^((2 - p) o)). */
static double constant_loss(const sf_scored_amounts *rows, const double *offsets, double *scores,
                            double *losses, double *slopes) {
    const sf_sample *sample = rows->sample;
    const double power = sf_variance_power(rows->loss);
    double target = 0;
    double exposure = 0;
    for (int64_t i = 0; i < sample->rows; i++) {
        const double offset = offsets != NULL ? offsets[i] : 0;
        const double weight = sf_sample_weight(sample, i) * exp((1 - power) * offset);
        target += weight * rows->targets[i];
        exposure += weight * exposure_of(offsets, i);
    }
    const double score = sf_log_link.score(target / exposure);
    for (int64_t i = 0; i < sample->rows; i++) {
        scores[i] = score + (offsets != NULL ? offsets[i] : 0);
    }
    rows->loss->kind->evaluate(rows->loss, sample->rows, scores, rows->targets, losses, slopes,
                               NULL);
    return target > 0 ? sf_moments_of(sample, losses).mean : NAN;
}

/* The delta method, on the logarithm. */
static sf_estimate ratio_of(const sf_scored_amounts *rows, sf_amounts total, double *values) {
    const double ratio = total.observed / total.expected;
    double weight = 0;
    for (int64_t i = 0; i < rows->sample->rows; i++) {
        values[i] = rows->targets[i] - ratio * sf_log_link.prediction(rows->scores[i]);
        weight += sf_sample_weight(rows->sample, i);
    }
    const sf_estimate residual = sf_mean(rows->sample, values);
    const double reach = exp((residual.high - residual.low) / 2 * weight / total.observed);
    return (sf_estimate){ratio, ratio / reach, ratio * reach};
}

static void fill_bands(const sf_scored_amounts *rows, const double *offsets, const sf_ranked *order,
                       sf_amount_metrics *metrics) {
    static const double SAME_RATE = 1e-9; /* beyond the rounding of adding an offset */
    double total = 0;
    for (int64_t i = 0; i < rows->sample->rows; i++) {
        total += sf_sample_weight(rows->sample, i) * exposure_of(offsets, i);
    }
    double below = 0;
    double band_end = 0;
    double last_rate = -INFINITY;
    for (int64_t k = 0; k < rows->sample->rows; k++) {
        const int64_t i = order[k].position;
        const double weight = sf_sample_weight(rows->sample, i);
        if (weight == 0) {
            continue;
        }
        const double fifths = below / total * SF_MOST_BANDS + 1e-9;
        if (fifths >= band_end && order[k].value > last_rate + SAME_RATE &&
            metrics->band_count < SF_MOST_BANDS) {
            metrics->band_count++;
            band_end = floor(fifths) + 1;
        }
        sf_amounts *band = &metrics->bands[metrics->band_count - 1];
        band->observed += weight * rows->targets[i];
        band->expected += weight * sf_log_link.prediction(rows->scores[i]);
        below += weight * exposure_of(offsets, i);
        last_rate = order[k].value;
    }
}

steadfit_status sf_measure_amounts(const sf_loss *loss, const sf_sample *sample,
                                   const double *targets, const double *scores,
                                   const double *offsets, double mean_loss,
                                   sf_amount_metrics *metrics, steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const sf_scored_amounts rows = {loss, sample, targets, scores, NULL};
    double *values = SF_NEW(&memory, double, sample->rows);
    double *losses = SF_NEW(&memory, double, sample->rows);
    double *slopes = SF_NEW(&memory, double, sample->rows);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    *metrics = (sf_amount_metrics){.total = sf_total_amounts(&rows),
                                   .dispersion = sf_dispersion_of(&rows)};
    metrics->ratio = ratio_of(&rows, metrics->total, values);
    metrics->deviance_explained =
        1 - mean_loss / constant_loss(&rows, offsets, values, losses, slopes);
    for (int64_t i = 0; i < sample->rows; i++) {
        values[i] = scores[i] - (offsets != NULL ? offsets[i] : 0);
    }
    const sf_ranked *order = sf_rank(sample->rows, values, &memory);
    if (order == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    fill_bands(&rows, offsets, order, metrics);
    return STEADFIT_OK;
}

/* ---- Targets that call for a log link --------------------------------------------------- */

sf_amount_kind sf_amount_kind_of(const sf_problem *problem) {
    const sf_matrix *x = problem->design->x;
    double least = INFINITY;
    double most = 0;
    double mean = 0;
    double zeros = 0;
    double fractions = 0;
    for (int64_t done = 0; done < sf_problem_rows(problem) && least >= 0; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(sf_problem_all(problem), done, SF_BLOCK_ROWS);
        double shares[SF_BLOCK_ROWS];
        for (int64_t i = 0; i < rows.count; i++) {
            shares[i] = 1;
        }
        sf_problem_weigh(problem, rows, 1, shares);
#pragma omp simd reduction(min : least) reduction(max : most) reduction(+ : mean, zeros, fractions)
        for (int64_t i = 0; i < rows.count; i++) {
            const double target = problem->targets[done + i];
            const double counted = shares[i] > 0 ? target : 0;
            least = sf_min(least, shares[i] > 0 ? target : INFINITY);
            most = sf_max(most, counted);
            mean += shares[i] * counted;
            zeros += target == 0 ? shares[i] : 0;
            /* Adding 2^52 rounds to a whole number, without a call. */
            fractions += counted < 0x1p52 && (counted + 0x1p52) - 0x1p52 != counted ? 1.0 : 0.0;
        }
    }
    SF_ROWS_SUM_EACH(x, &mean, &zeros, &fractions);
    least = -sf_rows_max(x, -least);
    most = sf_rows_max(x, most);
    /* Ratings are whole too, but they lie in the middle of their scale. */
    if (least < 0 || !(mean < 0.45 * most)) {
        return SF_ANY_AMOUNTS;
    }
    if (fractions == 0 && most > 1 && least <= sf_min(mean / 4, 10)) {
        return SF_COUNTS;
    }
    return fractions > 0 && zeros >= 0.5 ? SF_MOSTLY_ZEROS : SF_ANY_AMOUNTS;
}
