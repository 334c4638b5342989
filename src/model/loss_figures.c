/* The numbers here were set by simulation; bench/suites/truth measures what they give. */
#include "model/loss_figures.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"

/* A sample can lack any kind of row that is rarer than a few in its size. A classifier's interval
 * has room, either way, for one row with about such a loss. */
static const double UNSEEN_LOSS = 0.75;

/* A loss of classes or counts is a log-likelihood, or like one. Rare events give large ones, but
 * among n rows hardly any exceeds log n by this much. */
static const double SURPRISE = 5;

static bool is_plain_regression(const sf_loss *loss) {
    return loss->kind->task == SF_REGRESSION && loss->kind->link == &sf_identity_link;
}

/* Replaces the values by their squared distances from their mean. */
static void square_about_mean(const sf_sample *sample, double *values) {
    const double mean = sf_weighted_mean(sample, values);
    for (int64_t i = 0; i < sample->rows; i++) {
        values[i] = (values[i] - mean) * (values[i] - mean);
    }
}

/* A confident error costs about as much as its score is large: half the typical score, or the
 * largest where extreme columns give the scores a heavy tail. */
static double confident_error(const sf_scored_sample *scored, double *squares) {
    const int32_t outputs = scored->loss->outputs;
    for (int64_t i = 0; i < scored->sample->rows; i++) {
        const double *scores = scored->scores + i * outputs;
        double least = scores[0];
        double most = scores[0];
        for (int32_t k = 1; k < outputs; k++) {
            least = sf_min(least, scores[k]);
            most = sf_max(most, scores[k]);
        }
        squares[i] = isnan(scored->losses[i]) ? NAN : outputs > 1 ? most - least : scores[0];
    }
    square_about_mean(scored->sample, squares);
    const sf_extremes found = sf_extremes_of(scored->sample, squares);
    const double beyond = fmax(sqrt(found.mean) / 2, UNSEEN_LOSS);
    return found.is_heavy ? fmax(sqrt(found.largest), 2 * UNSEEN_LOSS)
                          : UNSEEN_LOSS + sf_fewness(found.rows) * beyond;
}

static sf_extremes extremes_about_mean(const sf_scored_sample *scored, const double *values,
                                       double *squares) {
    for (int64_t i = 0; i < scored->sample->rows; i++) {
        squares[i] = isnan(scored->losses[i]) ? NAN : values[i];
    }
    square_about_mean(scored->sample, squares);
    return sf_extremes_of(scored->sample, squares);
}

/* Squared loss may follow the extreme rows that it has seen, and miss the next. An extreme
 * prediction counts if being wrong by as much would move the mean by half its interval's `width`.
 */
static sf_tail find_hidden_tail(const sf_scored_sample *scored, double width, double *squares) {
    const sf_extremes targets = extremes_about_mean(scored, scored->targets, squares);
    if (targets.is_heavy) {
        return (sf_tail){.kind = SF_HEAVY_TARGETS, .largest_share = targets.largest_share};
    }
    const sf_extremes scores = extremes_about_mean(scored, scored->scores, squares);
    const bool is_heavy = scores.is_heavy && scores.largest / scores.rows > width;
    return (sf_tail){.kind = is_heavy ? SF_HEAVY_PREDICTIONS : SF_LIGHT_TAILS,
                     .largest_share = scores.largest_share};
}

steadfit_status sf_allow_for_tail(const sf_scored_sample *scored, sf_estimate *mean, sf_tail *tail,
                                  steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    const sf_sample *sample = scored->sample;
    const sf_loss_kind *kind = scored->loss->kind;
    double *values = SF_NEW(&memory, double, sample->rows);
    if (values == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    *tail = (sf_tail){.kind = SF_LIGHT_TAILS};
    if (isnan(mean->high)) {
        return STEADFIT_OK;
    }
    const sf_extremes losses = sf_extremes_of(sample, scored->losses);
    if (kind->task != SF_REGRESSION) {
        const double room = UNSEEN_LOSS * (1 + sf_fewness(losses.rows) / 2);
        mean->low = fmax(mean->low - room / losses.rows, 0);
        mean->high += confident_error(scored, values) / losses.rows;
    }
    const bool is_plain = is_plain_regression(scored->loss);
    if (losses.is_heavy && (is_plain || losses.largest > log(losses.rows) + SURPRISE)) {
        *tail = (sf_tail){.kind = SF_HEAVY_LOSSES, .largest_share = losses.largest_share};
        /* The row that has most of the loss may be far rarer than one in the sample. */
        mean->low *= 1 - losses.largest_share;
    } else if (kind->quadratic) {
        *tail = find_hidden_tail(scored, mean->high - mean->low, values);
    }
    tail->typical_error = (sf_estimate){NAN, NAN, NAN};
    if (tail->kind == SF_LIGHT_TAILS) {
        return STEADFIT_OK;
    }
    mean->high = INFINITY;
    if (kind->task != SF_REGRESSION) {
        return STEADFIT_OK;
    }
    for (int64_t i = 0; i < sample->rows; i++) {
        const double miss = kind->link->prediction(scored->scores[i]) - scored->targets[i];
        values[i] = isnan(scored->losses[i]) ? NAN : fabs(miss);
    }
    return sf_median(sample, values, &tail->typical_error, error);
}
