/* Curves and pairs. A term adds to the score a function of one or two axes, which is given by its
 * values at the knots: linear between them, and flat beyond. */
#ifndef SF_MODEL_TERMS_H
#define SF_MODEL_TERMS_H

#include <jansson.h>

#include "base/arena.h"
#include "kernels/matrix.h"
#include "steadfit.h"

/* What an axis reads from a row. A date is a number of days since 1970. */
typedef enum sf_reading {
    SF_AXIS_VALUE,
    SF_AXIS_WEEKDAY, /* from 0 for Monday */
    SF_AXIS_HOUR,
    SF_AXIS_SEASON, /* days into the year */
    SF_AXIS_LEVELS, /* which of a category's features is set */
    SF_AXIS_KINDS
} sf_reading;

extern const char *const sf_axis_names[SF_AXIS_KINDS];

enum { SF_AXIS_KNOTS = 33 };

#define SF_DAYS_IN_YEAR 365.2425

typedef struct sf_term_axis {
    int64_t input;   /* a table's column, or else a feature */
    int64_t feature; /* the input's first */
    sf_reading kind;
    int32_t count;
    /* Rising. For levels they are features, and a last one of -1 stands for all others; without
     * that, the term is 0 for those. */
    double knots[SF_AXIS_KNOTS];
    double density[SF_AXIS_KNOTS]; /* the training rows' share at each */
} sf_term_axis;

typedef struct sf_term {
    int32_t axis_count;
    sf_term_axis axes[2];
    double *values; /* cells x outputs; the first axis is the slowest */
    double *errors; /* standard errors of a curve's values; NULL for a pair */
    double edf;     /* effective degrees of freedom, of all outputs */
    double spread;  /* its root mean square on the training rows, of all outputs */
} sf_term;

typedef struct sf_terms {
    int64_t count;
    sf_term *list;
} sf_terms;

static inline int32_t sf_term_size(const sf_term *term) {
    return term->axes[0].count * (term->axis_count > 1 ? term->axes[1].count : 1);
}

/* For levels, the feature that is set, or -1 if none of the knots is. */
double sf_axis_read(const sf_term_axis *axis, const sf_matrix *x, int64_t row);

/* Where a value lies, counted in knots from the first. Negative for a level without a cell. */
double sf_axis_locate(const sf_term_axis *axis, double value);

/* The cells that a row lies between, rising, with their shares. Returns how many. */
int sf_term_cells(const sf_term *term, const sf_matrix *x, int64_t row, int32_t cells[4],
                  double shares[4]);

/* Adds each term to its input's line of `parts`, which lie `width` apart. A pair's two get half
 * each. With a width of 0 that adds them all to the row's scores. */
void sf_terms_add(const sf_terms *terms, const sf_matrix *x, int64_t row, int32_t outputs,
                  int64_t width, double *parts);

/* NULL if there is none. That of a feature's value stands for its slope. */
const sf_term *sf_curve_of(const sf_terms *terms, int64_t feature, sf_reading kind);

/* As a model file keeps them. NULL when memory runs out. */
json_t *sf_terms_to_json(const steadfit_model *model);

/* The reverse, for a model that has its schema. `json` may be NULL. */
steadfit_status sf_terms_from_json(json_t *json, steadfit_model *model, steadfit_error *error);

#endif
