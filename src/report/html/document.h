/* An audit's or an evaluation's page under way, and what its sections read the report with. */
#ifndef SF_REPORT_HTML_DOCUMENT_H
#define SF_REPORT_HTML_DOCUMENT_H

#include "base/ranking.h"
#include "linalg/statistics.h"
#include "report/html/chart.h"

typedef struct sf_document {
    FILE *out;
    const steadfit_report *report;
    const json_t *tree;
    const json_t *entries; /* of the summary */
    const char *command;   /* or NULL */
    int64_t rows;          /* the length of the table of rows */
    sf_arena *memory;      /* a section's own; once it has failed, the page is dropped */
} sf_document;

/* Why an experiment is missing from an audit that was not asked for all. */
#define SF_NOT_FULL "it needs a full audit (--full, or full=True in Python)"

typedef void sf_html_section(const sf_document *document);

/* In sections/. */
sf_html_section sf_show_summary, sf_show_reading, sf_show_classification, sf_show_residuals,
    sf_show_penalty, sf_show_gradient_run, sf_show_coefficients, sf_show_terms, sf_show_focus,
    sf_show_rows, sf_show_instability, sf_show_guarantees, sf_show_provenance;

static inline const json_t *sf_part(const sf_document *document, const char *key) {
    return json_object_get(document->tree, key);
}

static inline int32_t sf_class_count(const sf_document *document) {
    return (int32_t)json_array_size(sf_part(document, "classes"));
}

static inline bool sf_is_evaluation(const sf_document *document) {
    return has(document->tree, "loss_name");
}

/* The figures on rows that the model did not learn from. */
static inline const json_t *sf_unseen_figures(const sf_document *document) {
    return sf_is_evaluation(document) ? document->tree : sf_part(document, "loo");
}

/* The name of their "score", "prediction" or "probability" in the table of rows. */
sf_phrase sf_unseen_column(const sf_document *document, const char *name);

/* What a chart calls them: "held-out ", or nothing. */
static inline const char *sf_unseen_word(const sf_document *document) {
    return sf_is_evaluation(document) ? "" : "held-out ";
}

/* Only a full audit has a checksum. */
static inline bool sf_is_full(const sf_document *document) {
    return has(document->tree, "checksum");
}

/* A column of the table of rows, with NaN where a row has no weight. NULL if there is no such
 * column, and when memory runs out. */
double *sf_row_values(const sf_document *document, const char *name);

/* The rows' weights or counts, with 0 wherever `values` is NaN. */
sf_sample sf_sample_where(const sf_document *document, const double *values);

/* One key's value from each of a list's objects or, with a NULL key, the list's own numbers. */
double *sf_list_values(const sf_document *document, const json_t *list, const char *key);

/* The position of the least value; -1 if all are NaN. */
int64_t sf_least_of(int64_t count, const double *values);

/* "Age", "column 7" where columns have only numbers, or "Age, for class 3". */
sf_phrase sf_coefficient_name(const json_t *coefficient);

/* "held-out logistic loss" and the like. */
sf_phrase sf_loss_title(const sf_document *document, const char *prefix);

/* Why there is no bootstrap. */
const char *sf_why_no_resamples(const sf_document *document);

/* What a percentile interval from so many resamples spans. */
const char *sf_range_name(double resamples);

/* For two classes with probabilities. A label is 1 for the positive class, and otherwise 0. */
void sf_show_decision_curve(const sf_document *document, const sf_sample *sample,
                            const double *probabilities, const double *labels);

/* Summing up a cloud of rows, each by its weight. */

/* The rows in order of one value. Those where it is NaN have no weight. */
typedef struct sf_lineup {
    const sf_ranked *order;
    sf_sample sample; /* it has no rows if memory ran out */
    double total;
} sf_lineup;

sf_lineup sf_line_up(const sf_document *document, const double *values);

/* The least value at or below which this share of the weight lies; NaN without any. */
double sf_lineup_quantile(const sf_lineup *lineup, double share);

/* Cuts the lineup into runs of equal weight, and gives each one's mean of its own value and of
 * `values`. */
sf_series sf_trend_of(const sf_document *document, const sf_lineup *lineup, const double *values);

#endif
