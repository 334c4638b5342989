/* Summing up a cloud of rows, each by its weight. */
#ifndef SF_REPORT_HTML_TREND_H
#define SF_REPORT_HTML_TREND_H

#include "base/statistics.h"
#include "report/html/document.h"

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
