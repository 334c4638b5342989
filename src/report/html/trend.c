#include "report/html/trend.h"

#include "base/scalar.h"

enum { MOST_RUNS = 20, ROWS_PER_RUN = 30 };

sf_lineup sf_line_up(const sf_document *document, const double *values) {
    double *keys = SF_NEW(document->memory, double, document->rows);
    sf_lineup lineup = {.sample = sf_sample_where(document, values)};
    for (int64_t i = 0; i < document->rows && !document->memory->failed; i++) {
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
