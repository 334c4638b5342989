/* The coordinates that a linear model's steps are taken in, and single rows in them.
 *
 * They are the problem's own, except in two ways that leave its minimum alone. Wide sparse rows
 * are centred only in their mostly filled columns, so that they stay sparse. And a preconditioned
 * run centres the columns and gives them all about the same spread. */
#ifndef SF_SOLVERS_STOCHASTIC_VIEW_H
#define SF_SOLVERS_STOCHASTIC_VIEW_H

#include "objective/problem.h"
#include "solvers/stochastic/row.h"

typedef struct sf_step_view {
    const sf_problem *problem;
    sf_design design;
    sf_shape shape;
    const double *penalty_factors; /* this design's scales over the problem's; NULL if equal */
} sf_step_view;

/* Whether a sample of the rows has entries so far from 1 that plain steps would crawl. */
bool sf_needs_preconditioning(const sf_design *design);

steadfit_status sf_step_view_create(const sf_problem *problem, const sf_sgd_config *config,
                                    sf_arena *memory, sf_step_view *view);

/* Between a design's layout of coefficients and the loop's of parameters. */
void sf_to_loop_layout(sf_shape shape, const double *coefficients, double *parameters);
void sf_from_loop_layout(sf_shape shape, const double *parameters, double *coefficients);

/* From the loop's parameters to the problem's coefficients. */
void sf_step_view_leave(const sf_step_view *view, const double *parameters, double *coefficients);

/* The reverse, which spoils the coefficients. */
void sf_step_view_enter(const sf_step_view *view, double *coefficients, double *parameters);

/* Writes rows of a view that centres or scales. It points into itself. */
typedef struct sf_view_reader {
    sf_packer packer;
    sf_row_buffer buffer;
    /* For rows that stay sparse: the centred columns come first, each in a place of its own. */
    int32_t *indices;
    int32_t *places; /* for each column; -1 for none */
    double *empty;   /* what an empty row has in those places */
    int32_t place_count;
} sf_view_reader;

void sf_view_reader_start(const sf_step_view *view, sf_arena *memory, sf_view_reader *reader);

/* The row, without the intercept's 1. It lasts until the next call. */
sf_row sf_view_read(sf_view_reader *reader, int64_t row);

#endif
