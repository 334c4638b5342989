#include "report/html/document.h"

#include "base/scalar.h"

static const double *column_of(const sf_document *document, const char *name) {
    return steadfit_report_column(document->report, "rows", name);
}

static const double *weights_of(const sf_document *document) {
    const double *counts = column_of(document, "count");
    return counts != NULL ? counts : column_of(document, "weight");
}

sf_phrase sf_unseen_column(const sf_document *document, const char *name) {
    return sf_phrase_of("%s%s", sf_is_evaluation(document) ? "" : "loo_", name);
}

double *sf_row_values(const sf_document *document, const char *name) {
    const double *column = column_of(document, name);
    const double *weights = weights_of(document);
    double *values = column != NULL ? SF_NEW(document->memory, double, document->rows) : NULL;
    for (int64_t i = 0; values != NULL && i < document->rows; i++) {
        values[i] = weights == NULL || weights[i] > 0 ? column[i] : NAN;
    }
    return values;
}

sf_sample sf_sample_where(const sf_document *document, const double *values) {
    const double *given = weights_of(document);
    double *weights = SF_NEW(document->memory, double, document->rows);
    for (int64_t i = 0; weights != NULL && i < document->rows; i++) {
        const double weight = given != NULL ? given[i] : 1;
        weights[i] = isnan(values[i]) || isnan(weight) ? 0 : weight;
    }
    return (sf_sample){.rows = weights != NULL ? document->rows : 0,
                       .weights = weights,
                       .counts = column_of(document, "count")};
}

double *sf_list_values(const sf_document *document, const json_t *list, const char *key) {
    double *values = SF_NEW(document->memory, double, (int64_t)json_array_size(list));
    for (size_t k = 0; values != NULL && k < json_array_size(list); k++) {
        const json_t *item = json_array_get(list, k);
        values[k] = key != NULL ? number_at(item, key) : number_of(item);
    }
    return values;
}

int64_t sf_least_of(int64_t count, const double *values) {
    int64_t least = -1;
    for (int64_t k = 0; k < count; k++) {
        least = !isnan(values[k]) && (least < 0 || values[k] < values[least]) ? k : least;
    }
    return least;
}

sf_phrase sf_coefficient_name(const json_t *coefficient) {
    const char *feature = text_at(coefficient, "feature");
    const bool is_number = feature[strspn(feature, "0123456789")] == '\0';
    sf_phrase name = sf_phrase_of("%s%s", is_number ? "column " : "", sf_shortened(feature).text);
    if (has(coefficient, "class")) {
        sf_extend(&name, " (class %s)", sf_shortened(text_at(coefficient, "class")).text);
    }
    return name;
}

sf_phrase sf_loss_title(const sf_document *document, const char *prefix) {
    return sf_phrase_of("%s %s loss", prefix, text_at(document->tree, "loss"));
}

const char *sf_why_no_resamples(const sf_document *document) {
    if (has(document->tree, "bootstrap")) {
        return "no resample could be fitted";
    }
    if (has(document->tree, "bootstrap_too_slow")) {
        return "a bootstrap of this fit would take long, so it runs only on request "
               "(--bootstrap 40)";
    }
    return "no bootstrap was run (--bootstrap 200 adds one)";
}

const char *sf_range_name(double resamples) {
    enum { FEWEST_FOR_95_PERCENT = 39 };
    return resamples < FEWEST_FOR_95_PERCENT ? "whole range" : "middle 95%";
}

/* ---- Trends ---------------------------------------------------------------------------- */

enum { MOST_RUNS = 20, ROWS_PER_RUN = 30 };

sf_lineup sf_line_up(const sf_document *document, const double *values) {
    double *keys = SF_NEW(document->memory, double, document->rows);
    sf_lineup lineup = {.sample = sf_sample_where(document, values)};
    for (int64_t i = 0; i < lineup.sample.rows && keys != NULL; i++) {
        keys[i] = isnan(values[i]) ? 0 : values[i];
        lineup.total += lineup.sample.weights[i];
    }
    lineup.order = keys != NULL ? sf_rank(document->rows, keys, document->memory) : NULL;
    return document->memory->failed ? (sf_lineup){0} : lineup;
}

double sf_lineup_quantile(const sf_lineup *lineup, double share) {
    double value = NAN;
    double passed = 0;
    for (int64_t k = 0; k < lineup->sample.rows && (isnan(value) || passed < share * lineup->total);
         k++) {
        const double weight = lineup->sample.weights[lineup->order[k].position];
        value = weight > 0 ? lineup->order[k].value : value;
        passed += weight;
    }
    return value;
}

sf_series sf_trend_of(const sf_document *document, const sf_lineup *lineup, const double *values) {
    const int64_t runs = sf_min_count(MOST_RUNS, 1 + lineup->sample.rows / ROWS_PER_RUN);
    double *x = SF_NEW(document->memory, double, runs);
    double *y = SF_NEW(document->memory, double, runs);
    if (document->memory->failed) {
        return (sf_series){0};
    }
    int64_t count = 0;
    double passed = 0;
    double held = 0;
    double last = NAN;
    for (int64_t k = 0; k < lineup->sample.rows; k++) {
        const sf_ranked row = lineup->order[k];
        const double weight = lineup->sample.weights[row.position];
        if (weight == 0) {
            continue;
        }
        /* Ties stay together, or the order of the file would show as a trend. */
        const bool is_due = passed >= lineup->total * (double)count / (double)runs;
        if (is_due && row.value != last && count < runs) {
            count++;
            held = 0;
        }
        held += weight;
        passed += weight;
        last = row.value;
        x[count - 1] += weight / held * (row.value - x[count - 1]);
        y[count - 1] += weight / held * (values[row.position] - y[count - 1]);
    }
    return (sf_series){count, x, y};
}
