#include "model/metrics.h"

#include <math.h>
#include <string.h>

#include "base/ranking.h"
#include "base/scalar.h"
#include "linalg/rows.h"
#include "model/calibration.h"

/* ---- Tallies --------------------------------------------------------------------------- */

sf_tally sf_tally_create(int64_t steps, sf_arena *memory) {
    return (sf_tally){.steps = steps,
                      .scores = SF_NEW(memory, double, steps),
                      .weights = {SF_NEW(memory, double, steps), SF_NEW(memory, double, steps)},
                      .squares = {SF_NEW(memory, double, steps), SF_NEW(memory, double, steps)}};
}

sf_tally sf_tally_of(const sf_sample *sample, const double *scores, const double *labels,
                     sf_arena *memory) {
    SF_SCOPED_ARENA(scratch);
    const sf_ranked *order = sf_rank(sample->rows, scores, &scratch);
    sf_tally tally = sf_tally_create(sample->rows, memory);
    tally.cells = SF_NEW(memory, int64_t, sample->rows);
    tally.steps = 0;
    memory->failed |= scratch.failed;
    if (memory->failed) {
        return tally;
    }
    for (int64_t k = 0; k < sample->rows; k++) {
        tally.steps += k == 0 || order[k].value != order[k - 1].value;
        tally.scores[tally.steps - 1] = order[k].value;
        tally.cells[order[k].position] = 2 * (tally.steps - 1) + (labels[order[k].position] > 0);
    }
    sf_tally_weigh(&tally, sample);
    return tally;
}

void sf_tally_weigh(sf_tally *tally, const sf_sample *sample) {
    for (int side = 0; side < 2; side++) {
        memset(tally->weights[side], 0, (size_t)tally->steps * sizeof(double));
        memset(tally->squares[side], 0, (size_t)tally->steps * sizeof(double));
        tally->totals[side] = 0;
    }
    tally->sample = *sample;
    for (int64_t i = 0; i < sample->rows; i++) {
        const double weight = sf_sample_weight(sample, i);
        const int64_t cell = tally->cells[i];
        if (weight > 0) {
            tally->weights[cell % 2][cell / 2] += weight;
            tally->squares[cell % 2][cell / 2] +=
                sample->counts != NULL ? weight * (weight / sample->counts[i]) : weight * weight;
            tally->totals[cell % 2] += weight;
        }
    }
}

/* ---- Ranking --------------------------------------------------------------------------- */

/* A figure's influences say how it changes with each unit of weight that is added to a cell. Its
 * interval follows from them. */

double sf_area_under_roc(const sf_tally *tally) {
    double wins = 0;
    double below = 0;
    for (int64_t step = 0; step < tally->steps; step++) {
        wins += tally->weights[1][step] * (below + tally->weights[0][step] / 2);
        below += tally->weights[0][step];
    }
    return sf_min(wins / tally->totals[1] / below, 1);
}

/* By the share of the other class that a row is ranked rightly against (DeLong). */
static void influences_on_area(const sf_tally *tally, double area, double *influences) {
    const double *totals = tally->totals;
    double below[2] = {0, 0};
    for (int64_t step = 0; step < tally->steps; step++) {
        const double tied[2] = {tally->weights[0][step], tally->weights[1][step]};
        influences[2 * step] = (1 - (below[1] + tied[1] / 2) / totals[1] - area) / totals[0];
        influences[2 * step + 1] = ((below[0] + tied[0] / 2) / totals[0] - area) / totals[1];
        below[0] += tied[0];
        below[1] += tied[1];
    }
}

static double average_precision(const sf_tally *tally, double *influences) {
    const double positives = tally->totals[1];
    double sum = 0;
    double found = 0;
    double called = 0;
    for (int64_t step = tally->steps - 1; step >= 0; step--) {
        found += tally->weights[1][step];
        called += tally->weights[0][step] + tally->weights[1][step];
        const double precision = called > 0 ? found / called : 0;
        sum += tally->weights[1][step] * precision;
        influences[2 * step] = called;
        influences[2 * step + 1] = precision;
    }
    const double mean = sum / positives;
    /* A row also changes the precision at every positive row below it. */
    double changes[2] = {0, 0};
    for (int64_t step = 0; step < tally->steps; step++) {
        const double precision = influences[2 * step + 1];
        if (tally->weights[1][step] > 0) {
            changes[0] -= tally->weights[1][step] * precision / influences[2 * step];
            changes[1] += tally->weights[1][step] * (1 - precision) / influences[2 * step];
        }
        influences[2 * step] = changes[0] / positives;
        influences[2 * step + 1] = (changes[1] + precision - mean) / positives;
    }
    return mean;
}

/* ---- Calibration ----------------------------------------------------------------------- */

/* Each cell that has weight stands for a row. Check `memory` afterwards. */
static sf_calibration calibrate(const sf_kernels *kernels, const sf_tally *tally,
                                double *influences, sf_arena *memory) {
    const sf_loss logistic = {.kind = sf_loss_find("logistic"), .outputs = 1, .kernels = kernels};
    double *scores = SF_NEW(memory, double, 2 * tally->steps);
    double *signs = SF_NEW(memory, double, 2 * tally->steps);
    double *weights = SF_NEW(memory, double, 2 * tally->steps);
    int64_t count = 0;
    for (int64_t cell = 0; cell < 2 * tally->steps && !memory->failed; cell++) {
        scores[count] = tally->scores[cell / 2];
        signs[count] = cell % 2 == 1 ? 1 : -1;
        weights[count] = tally->weights[cell % 2][cell / 2];
        count += weights[count] > 0;
    }
    const sf_calibration fit =
        sf_calibrate(&logistic, &(sf_scored_rows){count, scores, signs, weights});
    for (int64_t step = 0; step < tally->steps; step++) {
        const double offset = tally->scores[step] - fit.center;
        const double risk = sf_logistic_function(fit.level + fit.slope * offset);
        influences[2 * step] = -risk * (offset - fit.mean) / fit.information;
        influences[2 * step + 1] = (1 - risk) * (offset - fit.mean) / fit.information;
    }
    return fit;
}

/* ---- Intervals ------------------------------------------------------------------------- */

/* How many rows of equal weight a class is worth (Kish). */
static double effective_rows(const sf_tally *tally, int side) {
    double squares = 0;
    for (int64_t step = 0; step < tally->steps; step++) {
        squares += tally->squares[side][step];
    }
    return tally->totals[side] * tally->totals[side] / squares;
}

/* Half the width of a figure's interval, by Student's t: a variance from few groups, or from few
 * rows of a class, is itself uncertain. */
static double margin_of(const sf_tally *tally, const double *influences) {
    const sf_sample *sample = &tally->sample;
    double variance = 0;
    double units = sf_min(effective_rows(tally, 0), effective_rows(tally, 1));
    if (sample->groups == NULL) {
        for (int64_t cell = 0; cell < 2 * tally->steps; cell++) {
            variance += tally->squares[cell % 2][cell / 2] * influences[cell] * influences[cell];
        }
    } else {
        double *sums = memset(sample->group_sums, 0, (size_t)sample->group_count * sizeof *sums);
        for (int64_t i = 0; i < sample->rows; i++) {
            sums[sample->groups[i]] += sf_sample_weight(sample, i) * influences[tally->cells[i]];
        }
        for (int32_t group = 0; group < sample->group_count; group++) {
            variance += sums[group] * sums[group];
        }
        units = sf_min(units, sample->group_count);
    }
    variance *= (1 + sample->dependence) * units / (units - 1);
    return units >= 2 && variance > 0 ? sf_student_quantile(units) * sqrt(variance) : NAN;
}

/* On the logit scale. A perfect figure shows no variance, which is no evidence of none. */
static sf_estimate share_within(double share, double margin) {
    if (!(share > 0 && share < 1)) {
        return (sf_estimate){share, NAN, NAN};
    }
    const double factor = exp(margin / (share * (1 - share)));
    return (sf_estimate){share, share / (share + (1 - share) * factor),
                         share / (share + (1 - share) / factor)};
}

sf_estimate sf_auc(const sf_tally *tally, sf_arena *memory) {
    double *influences = SF_NEW(memory, double, 2 * tally->steps);
    if (memory->failed) {
        return (sf_estimate){NAN, NAN, NAN};
    }
    const double area = sf_area_under_roc(tally);
    influences_on_area(tally, area, influences);
    return share_within(area, margin_of(tally, influences));
}

sf_discrimination sf_discriminate(const sf_kernels *kernels, const sf_tally *tally,
                                  sf_arena *memory) {
    const sf_estimate none = {NAN, NAN, NAN};
    sf_discrimination found = {sf_auc(tally, memory), none, none, NAN};
    double *influences = SF_NEW(memory, double, 2 * tally->steps);
    if (memory->failed) {
        return found;
    }
    const double precision = average_precision(tally, influences);
    found.average_precision = share_within(precision, margin_of(tally, influences));
    if (kernels != NULL && tally->totals[0] > 0 && tally->totals[1] > 0) {
        const sf_calibration fit = calibrate(kernels, tally, influences, memory);
        const double margin = margin_of(tally, influences);
        found.slope = (sf_estimate){fit.slope, fit.slope - margin, fit.slope + margin};
        found.intercept = fit.level - fit.slope * fit.center;
    }
    return found;
}

/* ---- Thresholds ------------------------------------------------------------------------ */

static void call_positive(const sf_tally *tally, int64_t step, sf_answers *answers) {
    answers->found += tally->weights[1][step];
    answers->missed = sf_max(tally->totals[1] - answers->found, 0);
    answers->false_alarms += tally->weights[0][step];
}

sf_answers sf_answers_at(const sf_tally *tally, double cut) {
    sf_answers answers = {.missed = tally->totals[1]};
    for (int64_t step = tally->steps - 1; step >= 0 && tally->scores[step] > cut; step--) {
        call_positive(tally, step, &answers);
    }
    return answers;
}

static double merit(sf_answers answers, double cost_of_miss) {
    return cost_of_miss > 0 ? -(cost_of_miss * answers.missed + answers.false_alarms)
                            : sf_f1(answers);
}

double sf_best_cut(const sf_tally *tally, double cost_of_miss) {
    sf_answers answers = {.missed = tally->totals[1]};
    double best = merit(answers, cost_of_miss);
    double above = INFINITY;
    double below = -INFINITY;
    for (int64_t step = tally->steps - 1; step >= 0; step--) {
        if (tally->weights[0][step] + tally->weights[1][step] > 0) {
            call_positive(tally, step, &answers);
            if (merit(answers, cost_of_miss) > best) {
                best = merit(answers, cost_of_miss);
                above = tally->scores[step];
                below = -INFINITY;
            } else {
                below = sf_max(below, tally->scores[step]);
            }
        }
    }
    return isinf(above) ? above : above / 2 + below / 2;
}
