/* Categories whose levels are compared with one of them, the reference.
 *
 * The indicators of a category sum to the intercept's 1, so without a penalty nothing settles a
 * shift of all their weights. The view then leaves the reference out. */
#ifndef SF_OBJECTIVE_CATEGORIES_H
#define SF_OBJECTIVE_CATEGORIES_H

#include "objective/problem.h"

typedef struct sf_category {
    int64_t column;    /* in the table's schema */
    sf_range features; /* its indicators, of which a row has at most one */
    int64_t reference; /* one of those, or -1 where there is no intercept to take it up */
    bool is_free;      /* of any penalty or bound; otherwise the reference changes no score */
} sf_category;

typedef struct sf_categories {
    int64_t count;
    const sf_category *list;
} sf_categories;

/* The one that has this feature, or NULL. `categories` may be NULL too. */
const sf_category *sf_category_of(const sf_categories *categories, int64_t feature);

/* Each takes the categories from the problem's penalty, and does nothing if it has none. */

bool sf_has_free_category(const sf_problem *problem);

/* For each of the design's columns, its weighted mean: for an indicator, its share of the rows.
 * The variances follow. */
steadfit_status sf_level_shares(const sf_problem *problem, sf_arena *memory, double **shares);

/* Gives the free categories' references a scale of 0 in the problem's own design. */
steadfit_status sf_leave_out_references(const sf_problem *problem, sf_arena *memory,
                                        sf_design *design);

/* Marks the rows that lack a level of some free category, where those that `lost` marks count as
 * none. `lost` may be NULL, and `lacks` is NULL if there is no such category. */
steadfit_status sf_find_rows_without_level(const sf_problem *problem, const bool *lost,
                                           sf_arena *memory, bool **lacks);

/* The weight of a free category's average level, for one output of raw coefficients. */
double sf_average_level(const sf_category *category, const double *shares, int32_t outputs,
                        const double *raw);

/* A free level whose rows all have weight 0 has no weight of its own. This gives it the average
 * level's, as a model would that had never seen it, and brings the scores up to date. A row of
 * weight 0 that has no level is scored likewise. */
steadfit_status sf_average_absent_levels(const sf_problem *problem, double *coefficients,
                                         double *scores);

/* Shifts raw coefficients, or a change in them, so that each reference has a weight of 0. */
void sf_measure_from_references(const sf_problem *problem, double *raw);

#endif
