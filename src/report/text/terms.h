/* A report's "terms", read for a picture in text or on the page. */
#ifndef SF_REPORT_TEXT_TERMS_H
#define SF_REPORT_TEXT_TERMS_H

#include "report/text/summary.h"

enum { SF_MOST_NODES = 64 };

/* One column of a term. Its nodes are knots or levels. */
typedef struct sf_side {
    const json_t *json;
    int count;
    bool has_levels;
    bool is_to_scale; /* otherwise its nodes lie at 0, 1, 2 and so on */
    double places[SF_MOST_NODES];
    double edges[SF_MOST_NODES + 1]; /* halfway between those */
    double heights[SF_MOST_NODES];   /* of the rows' histogram; the highest is 1 */
} sf_side;

sf_side sf_side_of(const json_t *term, size_t position);

sf_phrase sf_node_label(const sf_side *side, int node);

typedef struct sf_drawn_curve {
    sf_side side;
    double values[SF_MOST_NODES];
    double lows[SF_MOST_NODES], highs[SF_MOST_NODES]; /* NaN without a band */
    double least, most;                               /* what a picture spans, with 0 */
} sf_drawn_curve;

sf_drawn_curve sf_curve_in(const json_t *term);

/* The size at which a pair's shades are full, and a cell's shade in so many steps either way. */
double sf_full_shade(const json_t *term);
int sf_pair_shade(const json_t *term, int cell, int steps);

static inline bool sf_is_pair(const json_t *term) {
    return json_array_size(json_object_get(term, "axes")) > 1;
}

sf_phrase sf_side_name(const sf_side *side);

/* For numbers that are spaced by their knots: " (not to scale)". */
const char *sf_scale_note(const sf_side *side);

/* "age", "hour with weekday", or "column 3, for class b". */
sf_phrase sf_term_name(const json_t *term);

/* "effect 0.31, with 4.2 degrees of freedom" */
sf_phrase sf_term_figures(const json_t *term);

void sf_say_terms(sf_summary *summary, const json_t *terms);

#endif
