/* The numbers here were set by simulation; bench/suites/truth measures what they give. */
#include "model/loss_figures.h"

#include <math.h>

#include "base/error.h"
#include "base/scalar.h"

/* A sample can lack any kind of row that is rarer than a few in its size. A classifier's interval
 * reaches, either way, at least as far as one row with such a loss would move the mean. */
static const double UNSEEN_LOSS = 1.5;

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

/* A confident error costs about as much as its score is large: the typical score, or the largest
 * where extreme columns give the scores a heavy tail. */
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
    return fmax(UNSEEN_LOSS, sqrt(found.is_heavy ? found.largest : found.mean));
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
    *tail = (sf_tail){.typical_error = {NAN, NAN, NAN}};
    if (isnan(mean->high)) {
        return STEADFIT_OK;
    }
    sf_extremes found = sf_extremes_of(sample, scored->losses);
    if (kind->task != SF_REGRESSION) {
        mean->low = fmax(mean->low - UNSEEN_LOSS / found.rows, 0);
        mean->high += confident_error(scored, values) / found.rows;
    }
    const bool is_plain = is_plain_regression(scored->loss);
    if (found.is_heavy && (is_plain || found.largest > log(found.rows) + SURPRISE)) {
        tail->kind = SF_HEAVY_LOSSES;
    } else if (kind->quadratic) {
        /* The model may follow the extreme rows that it has seen, and miss the next. */
        for (int64_t i = 0; i < sample->rows; i++) {
            values[i] = isnan(scored->losses[i]) ? NAN : scored->targets[i];
        }
        square_about_mean(sample, values);
        found = sf_extremes_of(sample, values);
        tail->kind = found.is_heavy ? SF_HEAVY_TARGETS : SF_LIGHT_TAILS;
    }
    if (tail->kind == SF_LIGHT_TAILS) {
        return STEADFIT_OK;
    }
    mean->high = INFINITY;
    tail->largest_share = found.largest_share;
    if (kind->task != SF_REGRESSION) {
        return STEADFIT_OK;
    }
    for (int64_t i = 0; i < sample->rows; i++) {
        const double miss = kind->link->prediction(scored->scores[i]) - scored->targets[i];
        values[i] = isnan(scored->losses[i]) ? NAN : fabs(miss);
    }
    return sf_median(sample, values, &tail->typical_error, error);
}
