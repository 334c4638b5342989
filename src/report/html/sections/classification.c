/* Calibration and ROC, from the scores of rows that the model has not seen. */
#include "base/ranking.h"
#include "base/scalar.h"
#include "model/metrics.h"
#include "report/html/document.h"
#include "report/text/sections.h"

enum { BINS = 10, MOST_CURVES = 20, CURVE_STEPS = 500, CURVE_POINTS = 4 * CURVE_STEPS + 4 };

static const double VISIBLY_LOWER = 0.02; /* in AUC */

static const char CALIBRATION[] = "Calibration";
static const char ROC[] = "Telling the classes apart (ROC)";
static const char NO_ROWS[] = "too few rows have a held-out score";

static const char *class_name(const sf_document *document, int64_t position) {
    return text_of(json_array_get(sf_part(document, "classes"), (size_t)position));
}

static int32_t positive_class(const sf_document *document) {
    return strcmp(class_name(document, 0), text_at(document->tree, "positive")) != 0;
}

static bool is_softmax(const sf_document *document) {
    return strcmp(text_at(document->tree, sf_is_evaluation(document) ? "loss_name" : "loss"),
                  "softmax") == 0;
}

/* NULL for a model of one score. Their columns follow the row's own score, in the classes' order.
 */
static const double **class_scores(const sf_document *document) {
    const steadfit_report *report = document->report;
    if (!is_softmax(document) && sf_class_count(document) == 2) {
        return NULL;
    }
    int32_t first = 1;
    while (strcmp(steadfit_report_column_name(report, "rows", first - 1),
                  sf_unseen_column(document, "score").text) != 0) {
        first++;
    }
    const double **scores = SF_NEW(document->memory, const double *, sf_class_count(document));
    for (int32_t k = 0; scores != NULL && k < sf_class_count(document); k++) {
        scores[k] = steadfit_report_column(report, "rows",
                                           steadfit_report_column_name(report, "rows", first + k));
    }
    return scores;
}

/* What the held-out fits said of each row. */
typedef struct verdicts {
    const double *targets;
    const double **scores; /* by class, or NULL */
    double *tops;          /* with softmax: the largest score, */
    double *confidences;   /* and its probability */
    sf_sample sample;
} verdicts;

static void find_confidences(const sf_document *document, verdicts *seen) {
    const int64_t rows = document->rows;
    seen->tops = SF_NEW(document->memory, double, rows);
    seen->confidences = SF_NEW(document->memory, double, rows);
    for (int64_t i = 0; i < rows && !document->memory->failed; i++) {
        double top = seen->scores[0][i];
        double sum = 0;
        for (int32_t k = 1; k < sf_class_count(document); k++) {
            top = sf_max(top, seen->scores[k][i]);
        }
        for (int32_t k = 0, count = sf_class_count(document); k < count; k++) {
            sum += exp(seen->scores[k][i] - top);
        }
        seen->tops[i] = top;
        seen->confidences[i] = 1 / sum;
    }
}

/* ---- Calibration ----------------------------------------------------------------------- */

typedef struct bins {
    double said[BINS];
    double seen[BINS];
    double low[BINS];
    double high[BINS];
    int filled;
    int missed;      /* their interval leaves out what was said */
    int worst;       /* of those, the one that accounts for most of the gap */
    double mean_gap; /* over the rows */
} bins;

static bins fill_bins(const sf_document *document, const sf_sample *all,
                      const double *probabilities, const double *events) {
    bins found = {.worst = -1};
    double *weights = SF_NEW(document->memory, double, all->rows);
    const sf_sample sample = {.rows = all->rows, .weights = weights, .counts = all->counts};
    double total = 0;
    double largest = 0;
    for (int bin = 0; bin < BINS && weights != NULL; bin++) {
        double weight = 0;
        for (int64_t i = 0; i < all->rows; i++) {
            const bool inside = sf_min(floor(probabilities[i] * BINS), BINS - 1) == bin;
            weights[i] = inside ? all->weights[i] : 0;
            weight += weights[i];
        }
        const sf_estimate rate = sf_rate(&sample, events);
        const double said = found.said[bin] = sf_mean(&sample, probabilities).value;
        found.seen[bin] = rate.value;
        found.low[bin] = rate.low;
        found.high[bin] = rate.high;
        const double gap = weight > 0 ? weight * fabs(rate.value - said) : 0;
        if (weight > 0 && (said < rate.low || said > rate.high)) {
            found.missed++;
            found.worst = gap >= largest ? bin : found.worst;
            largest = sf_max(largest, gap);
        }
        found.filled += weight > 0;
        found.mean_gap += gap;
        total += weight;
    }
    found.mean_gap /= total;
    return found;
}

static sf_phrase judge_calibration(const bins *found) {
    sf_phrase finding =
        sf_phrase_of("Predicted and observed shares differ by %.1f percentage points on average",
                     100 * found->mean_gap);
    if (found->missed == 0) {
        sf_extend(&finding, ", and in no bin by more than chance explains.");
    } else {
        sf_extend(&finding,
                  ", and in %d of %d bins by more than the interval allows: where the model says "
                  "%s, the share is %s.",
                  found->missed, found->filled, sf_percent(found->said[found->worst]).text,
                  sf_percent(found->seen[found->worst]).text);
    }
    return finding;
}

static void show_calibration(const sf_document *document, const verdicts *seen) {
    const bool many = sf_class_count(document) > 2;
    const double *probabilities =
        many ? seen->confidences
             : sf_row_values(document, sf_unseen_column(document, "probability").text);
    double *events = sf_row_values(document, sf_unseen_column(document, "prediction").text);
    if (probabilities == NULL || events == NULL) {
        sf_chart_absent(document->out, "calibration", CALIBRATION,
                        "this loss gives scores and no probabilities (logistic loss gives both)");
        return;
    }
    const int32_t positive = positive_class(document);
    for (int64_t i = 0; i < document->rows; i++) {
        events[i] = seen->targets[i] == (many ? events[i] : positive);
    }
    const bins found = fill_bins(document, &seen->sample, probabilities, events);
    if (found.filled == 0) {
        sf_chart_absent(document->out, "calibration", CALIBRATION, NO_ROWS);
        return;
    }
    const sf_phrase name = sf_shortened(class_name(document, positive));
    const sf_phrase across =
        many ? sf_phrase_of("%sprobability of the predicted class", sf_unseen_word(document))
             : sf_phrase_of("%sprobability of “%s”", sf_unseen_word(document), name.text);
    sf_chart chart = {.id = "calibration",
                      .title = CALIBRATION,
                      .x = sf_share_axis(across.text),
                      .y = sf_share_axis(many ? "share predicted rightly" : "observed share")};
    sf_chart_open(&chart, document->out, judge_calibration(&found).text);
    sf_draw_diagonal(&chart, (sf_pen){"guide", "perfect calibration"});
    sf_draw_ranges(&chart, (sf_pen){"pen-1 thin", "95% interval"},
                   (sf_series){BINS, found.said, found.low}, found.high);
    sf_draw_dots(&chart, (sf_pen){"dots pen-1", "a bin of rows"},
                 (sf_series){BINS, found.said, found.seen});
    sf_chart_close(&chart, "Rows are binned by tenths of probability. The intervals take rows as "
                           "independent, and about one in twenty misses by chance.");
}

/* ---- ROC ------------------------------------------------------------------------------- */

typedef struct curve {
    int64_t position; /* of its class */
    double auc;
    int64_t count;
    double x[CURVE_POINTS];
    double y[CURVE_POINTS];
} curve;

static void add_point(curve *line, double x, double y) {
    line->x[line->count] = x;
    line->y[line->count++] = y;
}

/* Tied scores make one step. A step is kept, with its start, if it passes one of the marks that
 * divide x + y evenly, so the line never strays by more than their distance. */
static void trace_curve(const sf_tally *tally, curve *line) {
    const double *totals = tally->totals;
    double passed[2] = {0, 0};
    add_point(line, 0, 0);
    for (int64_t step = tally->steps - 1; step >= 0 && totals[0] > 0 && totals[1] > 0; step--) {
        const double start[2] = {passed[0] / totals[0], passed[1] / totals[1]};
        passed[0] += tally->weights[0][step];
        passed[1] += tally->weights[1][step];
        const double x = passed[0] / totals[0];
        const double y = passed[1] / totals[1];
        if (floor((x + y) * CURVE_STEPS) > floor((start[0] + start[1]) * CURVE_STEPS)) {
            add_point(line, start[0], start[1]);
            add_point(line, x, y);
        }
    }
    add_point(line, 1, 1);
}

/* What orders the rows for one class: in a softmax of more than two, the logarithm of its
 * probability. */
static double leaning(const sf_document *document, const verdicts *seen, const double *own,
                      int64_t position, int64_t row) {
    if (seen->scores == NULL) {
        return own[row];
    }
    const double score = seen->scores[position][row];
    if (seen->tops == NULL) {
        return score;
    }
    return sf_class_count(document) == 2 ? score - seen->scores[1 - position][row]
                                         : score - seen->tops[row] + log(seen->confidences[row]);
}

static void measure_curve(const sf_document *document, const verdicts *seen, curve *line) {
    SF_SCOPED_ARENA(memory);
    const double *own =
        steadfit_report_column(document->report, "rows", sf_unseen_column(document, "score").text);
    double *scores = SF_NEW(&memory, double, document->rows);
    double *labels = SF_NEW(&memory, double, document->rows);
    for (int64_t i = 0; i < document->rows && !memory.failed; i++) {
        const double score = leaning(document, seen, own, line->position, i);
        scores[i] = isnan(score) ? 0 : score;
        labels[i] = seen->targets[i] == (double)line->position;
    }
    const sf_tally tally =
        memory.failed ? (sf_tally){0} : sf_tally_of(&seen->sample, scores, labels, &memory);
    if (memory.failed) {
        document->memory->failed = true;
        return;
    }
    line->auc = sf_area_under_roc(&tally);
    trace_curve(&tally, line);
}

/* Returns how many there are: one for the positive class, or those of the commonest classes. */
static int measure_curves(const sf_document *document, const verdicts *seen, curve *lines) {
    sf_ranked chosen[MOST_CURVES] = {{.position = positive_class(document)}};
    int count = 1;
    double *sizes = SF_NEW(document->memory, double, sf_class_count(document));
    if (sf_class_count(document) > 2 && sizes != NULL) {
        for (int64_t i = 0; i < document->rows; i++) {
            if (seen->sample.weights[i] > 0) {
                sizes[(int64_t)seen->targets[i]] += seen->sample.weights[i];
            }
        }
        count = sf_largest(sf_class_count(document), sizes, 0, MOST_CURVES, chosen);
    }
    for (int k = 0; k < count; k++) {
        lines[k].position = chosen[k].position;
        measure_curve(document, seen, &lines[k]);
    }
    return count;
}

static sf_phrase judge_curves(const sf_document *document, const curve *worst, const curve *best) {
    const sf_phrase name = sf_shortened(class_name(document, worst->position));
    if (sf_class_count(document) > 2) {
        return sf_phrase_of("Class “%s” is the hardest to tell from the rest (AUC %.3f), and “%s” "
                            "the easiest (%.3f).",
                            name.text, worst->auc,
                            sf_shortened(class_name(document, best->position)).text, best->auc);
    }
    const json_t *figures = sf_unseen_figures(document);
    const double area = number_at(figures, "auc");
    return sf_phrase_of(
        "A new row of class “%s” outscores one of the other in %s of pairs: the AUC is %s.%s",
        name.text, sf_percent(area).text, sf_estimate_phrase(figures, "auc", "", sf_share).text,
        area - worst->auc > VISIBLY_LOWER ? " The line lies lower, since each row tips the "
                                            "intercept against itself as it is held out."
                                          : "");
}

static void show_roc(const sf_document *document, const verdicts *seen) {
    curve *lines = SF_NEW(document->memory, curve, MOST_CURVES);
    const int count = lines != NULL ? measure_curves(document, seen, lines) : 0;
    const curve *worst = NULL;
    const curve *best = NULL;
    for (const curve *line = lines; count > 0 && line < lines + count; line++) {
        if (!isnan(line->auc)) {
            worst = worst == NULL || line->auc < worst->auc ? line : worst;
            best = best == NULL || line->auc >= best->auc ? line : best;
        }
    }
    if (worst == NULL || best == NULL) {
        sf_chart_absent(document->out, "roc", ROC, NO_ROWS);
        return;
    }
    sf_chart chart = {.id = "roc",
                      .title = ROC,
                      .x = sf_share_axis("false positive rate"),
                      .y = sf_share_axis("true positive rate")};
    sf_chart_open(&chart, document->out, judge_curves(document, worst, best).text);
    sf_draw_diagonal(&chart, (sf_pen){"guide", "guessing"});
    const char *others = "each other class";
    for (const curve *line = lines; line < lines + count; line++) {
        if (line != worst) {
            sf_draw_line(&chart, (sf_pen){"faint", others},
                         (sf_series){line->count, line->x, line->y});
            others = NULL;
        }
    }
    const sf_phrase name = sf_shortened(class_name(document, worst->position));
    sf_draw_line(&chart, (sf_pen){"pen-1", sf_phrase_of("class “%s”", name.text).text},
                 (sf_series){worst->count, worst->x, worst->y});
    sf_phrase note = sf_phrase_of("Each point of a line is a threshold on the score. The "
                                  "nearer it comes to the top left corner, the better.");
    if (sf_class_count(document) > MOST_CURVES) {
        sf_extend(&note, " Only the %d commonest of the %d classes are compared.", count,
                  sf_class_count(document));
    }
    sf_chart_close(&chart, note.text);
}

static void show_decisions(const sf_document *document, const verdicts *seen) {
    double *probabilities = sf_row_values(document, sf_unseen_column(document, "probability").text);
    double *labels = SF_NEW(document->memory, double, document->rows);
    if (sf_class_count(document) > 2 || probabilities == NULL || labels == NULL) {
        return;
    }
    const int32_t positive = positive_class(document);
    for (int64_t i = 0; i < document->rows; i++) {
        probabilities[i] = isnan(probabilities[i]) ? 0 : probabilities[i];
        labels[i] = seen->targets[i] == positive;
    }
    sf_show_decision_curve(document, &seen->sample, probabilities, labels);
}

void sf_show_classification(const sf_document *document) {
    const double *losses =
        sf_row_values(document, sf_is_evaluation(document) ? "score" : "loo_loss");
    verdicts seen = {.targets = sf_row_values(document, "target"),
                     .scores = class_scores(document)};
    if (losses == NULL || seen.targets == NULL) {
        return;
    }
    seen.sample = sf_sample_where(document, losses);
    if (seen.scores != NULL && is_softmax(document)) {
        find_confidences(document, &seen);
    }
    if (document->memory->failed) {
        return;
    }
    sf_markup(document->out, "<div class='charts'>");
    show_calibration(document, &seen);
    show_roc(document, &seen);
    sf_markup(document->out, "</div>");
    show_decisions(document, &seen);
}
