/* From terms to the design and the penalty of a problem. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "dataset/schema.h"
#include "fit/terms/terms.h"
#include "linalg/submatrix.h"

/* ---- The penalty ------------------------------------------------------------------------- */

/* With an axis's knots spread evenly over [0, 1], the penalty is the integral of f'^2 + HEIGHT f^2,
 * whatever their number. Levels have no order, so only their heights count. */
static const double HEIGHT = 5;

/* A constant along an axis costs so many times that, which leaves a pair's margins to its curves.
 */
static const double LEVELNESS = 100;

double sf_axis_penalty(const sf_term_axis *axis, int32_t i, int32_t j) {
    if (axis->kind == SF_AXIS_LEVELS) {
        return i == j ? HEIGHT : 0;
    }
    const int32_t last = axis->count - 1;
    return i == j ? last * ((i > 0) + (i < last)) + HEIGHT / axis->count
                  : -last * (i == j + 1 || j == i + 1);
}

static double eigenvalue(const sf_term_axis *axis, int32_t k) {
    const int32_t count = axis->count;
    return axis->kind == SF_AXIS_LEVELS
               ? HEIGHT
               : (count - 1) * (2 - 2 * cos(M_PI * k / count)) + HEIGHT / count;
}

/* One axis's part of a block. The eigenvectors are those of the cosine transform. */
typedef struct side {
    int32_t count;
    double values[SF_AXIS_KNOTS];
    double vectors[SF_AXIS_KNOTS][SF_AXIS_KNOTS];
    double matrix[SF_AXIS_KNOTS][SF_AXIS_KNOTS];
} side;

static void describe_side(const sf_term_axis *axis, side *own) {
    own->count = axis != NULL ? axis->count : 1;
    own->values[0] = own->vectors[0][0] = own->matrix[0][0] = 1;
    for (int32_t k = 0; axis != NULL && k < axis->count; k++) {
        own->values[k] = eigenvalue(axis, k) * (k == 0 ? LEVELNESS : 1);
        for (int32_t i = 0; i < axis->count; i++) {
            own->vectors[k][i] =
                sqrt((k > 0 ? 2.0 : 1.0) / axis->count) * cos(M_PI * k * (i + 0.5) / axis->count);
            own->matrix[k][i] =
                sf_axis_penalty(axis, k, i) + (LEVELNESS - 1) * eigenvalue(axis, 0) / axis->count;
        }
    }
}

void sf_basis_add(sf_basis *basis, const sf_term_axis *first, const sf_term_axis *second,
                  double factor, sf_arena *memory) {
    sf_term *term = &basis->terms.list[basis->terms.count++];
    *term = (sf_term){.axis_count = second != NULL ? 2 : 1,
                      .axes = {*first, second != NULL ? *second : (sf_term_axis){0}}};
    const int64_t size = sf_term_size(term);
    double *matrix = SF_NEW(memory, double, (size * size));
    sf_penalty_block *block = &basis->blocks.blocks[basis->blocks.count++];
    *block = (sf_penalty_block){size, factor, matrix, SF_NEW(memory, double, size),
                                SF_NEW(memory, double, (size * size))};
    side a = {0};
    side b = {0};
    describe_side(first, &a);
    describe_side(second, &b);
    for (int64_t line = 0, at = 0; line < size && !memory->failed; line++) {
        const int64_t k = line / b.count;
        const int64_t l = line % b.count;
        block->eigenvalues[line] = a.values[k] * b.values[l];
        for (int32_t i = 0; i < a.count; i++) {
            for (int32_t j = 0; j < b.count; j++, at++) {
                matrix[at] = a.matrix[k][i] * b.matrix[l][j];
                block->eigenvectors[at] = a.vectors[k][i] * b.vectors[l][j];
            }
        }
    }
}

steadfit_status sf_basis_start(const sf_fit *fit, int64_t most_terms, double factor,
                               sf_basis *basis) {
    const steadfit_data *data = fit->data;
    sf_penalty_block *blocks = SF_NEW(fit->memory, sf_penalty_block, data->x.columns + most_terms);
    *basis = (sf_basis){.plain = fit->problem,
                        .terms.list = SF_NEW(fit->memory, sf_term, most_terms),
                        .blocks.blocks = blocks};
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    /* A number has a factor of its own, and its column's other features share one. */
    const bool is_table = data->origin == SF_FROM_TABLE;
    for (int64_t c = 0; c < (is_table ? data->schema->column_count : data->x.columns); c++) {
        const int64_t own = is_table ? sf_column_is_numeric(&data->schema->columns[c]) : 1;
        const int64_t sizes[] = {own, is_table ? sf_column_features(&data->schema->columns[c]) - own
                                               : 0};
        for (int k = 0; k < 2; k++) {
            if (sizes[k] > 0) {
                blocks[basis->feature_blocks++] =
                    (sf_penalty_block){.size = sizes[k], .factor = factor};
            }
        }
    }
    basis->blocks.count = basis->feature_blocks;
    return STEADFIT_OK;
}

sf_range sf_cells_of(const sf_basis *basis, const sf_term *term) {
    sf_range cells = {0, sf_term_size(term)};
    for (const sf_penalty_block *at = basis->blocks.blocks; at < sf_block_of_term(basis, term);
         at++) {
        cells.first += at->size;
    }
    return cells;
}

bool sf_is_in_terms(const sf_basis *basis, int64_t feature) {
    bool found = false;
    for (int64_t t = 0; basis != NULL && t < basis->terms.count; t++) {
        const sf_term *term = &basis->terms.list[t];
        for (const sf_term_axis *axis = term->axes; axis < term->axes + term->axis_count; axis++) {
            found |= axis->kind == SF_AXIS_VALUE && axis->feature == feature;
            for (int32_t k = 0; axis->kind == SF_AXIS_LEVELS && k < axis->count; k++) {
                found |= axis->knots[k] == (double)feature;
            }
        }
    }
    return found;
}

/* ---- The rows ---------------------------------------------------------------------------- */

typedef struct expansion {
    const sf_matrix *from;
    const sf_terms *terms;
    const sf_term_axis **held; /* for each feature, the axis of its curve, or NULL */
    int64_t count;
    int32_t *indices;
    double *values;
} expansion;

static void append(expansion *work, int64_t column, double value) {
    work->indices[work->count] = (int32_t)column;
    work->values[work->count] = value;
    work->count += value != 0;
}

static void expand_row(expansion *work, int64_t row) {
    const sf_matrix *x = work->from;
    for (int64_t entry = sf_matrix_start(x, row); entry < sf_matrix_start(x, row + 1); entry++) {
        const int64_t feature = sf_entry_column(x, row, entry);
        const sf_term_axis *axis = work->held[feature];
        const double value = sf_matrix_value(x, entry);
        append(work, feature, axis != NULL ? sf_straight_part(axis, value) : value);
    }
    int64_t first = x->columns;
    for (int64_t t = 0; t < work->terms->count; t++) {
        int32_t cells[4];
        double shares[4];
        const int count = sf_term_cells(&work->terms->list[t], x, row, cells, shares);
        for (int k = 0; k < count; k++) {
            append(work, first + cells[k], shares[k]);
        }
        first += sf_term_size(&work->terms->list[t]);
    }
}

static steadfit_status expand(const sf_fit *fit, sf_arena *memory, sf_matrix *x) {
    SF_SCOPED_ARENA(scratch);
    const sf_matrix *from = &fit->data->x;
    const sf_terms *terms = &fit->basis->terms;
    expansion work = {from, terms, SF_NEW(&scratch, const sf_term_axis *, from->columns),
                      0,    NULL,  NULL};
    int64_t columns = from->columns;
    int64_t most = sf_matrix_entries(from) + 1;
    for (const sf_term *term = terms->list; term < terms->list + terms->count && !scratch.failed;
         term++) {
        columns += sf_term_size(term);
        most += from->rows << term->axis_count;
        if (term->axis_count == 1 && term->axes[0].kind == SF_AXIS_VALUE) {
            work.held[term->axes[0].feature] = &term->axes[0];
        }
    }
    int64_t *offsets = SF_NEW(memory, int64_t, from->rows + 1);
    work.indices = SF_NEW(memory, int32_t, most);
    work.values = SF_NEW(memory, double, most);
    if (memory->failed || scratch.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_FOR_EACH_ROW (row, from, sf_all_rows(from)) {
        expand_row(&work, row);
        offsets[row + 1] = work.count;
    }
    *x = (sf_matrix){.rows = from->rows,
                     .columns = columns,
                     .values = work.values,
                     .offsets = offsets,
                     .indices = work.indices,
                     .wide_offsets = true};
    return STEADFIT_OK;
}

steadfit_status sf_pose_basis(sf_fit *fit, sf_arena *memory) {
    const steadfit_data *data = fit->data;
    sf_problem *problem = &fit->problem;
    sf_matrix *x = SF_NEW(fit->memory, sf_matrix, 1);
    SF_TRY(x != NULL ? expand(fit, memory, x) : SF_OUT_OF_MEMORY(sf_fit_error(fit)));
    const int32_t outputs = problem->loss.outputs;
    sf_design *design = SF_NEW(fit->memory, sf_design, 1);
    double *squares = SF_NEW(memory, double, x->rows);
    double *spreads = SF_NEW(memory, double, x->columns);
    double *coefficients = SF_NEW(fit->memory, double, (x->columns + 1) * outputs);
    if (memory->failed || fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    sf_fit_run(fit)->kernels->row_squares(x, sf_all_rows(x), squares);
    for (int64_t j = 0; j < x->columns; j++) {
        spreads[j] = j >= data->x.columns ? 1 : data->fixed_spreads ? data->fixed_spreads[j] : 0;
    }
    *design = (sf_design){.run = sf_fit_run(fit),
                          .x = x,
                          .row_squares = squares,
                          .fixed_spreads = spreads,
                          .intercept = true};
    const size_t line = (size_t)outputs * sizeof(double);
    const int64_t known = problem->design->x->columns;
    memcpy(coefficients, fit->solution.coefficients, (size_t)known * line);
    memcpy(coefficients + x->columns * outputs, fit->solution.coefficients + known * outputs, line);
    fit->solution.coefficients = coefficients;
    problem->design = design;
    problem->penalty.blocks = &fit->basis->blocks;
    problem->penalty.lambda = 1;
    return sf_design_adapt(design, problem->weights, true, true, memory);
}

steadfit_status sf_take_basis(const sf_fit *original, sf_fit *fit) {
    fit->basis = original->basis;
    fit->problem.penalty = original->problem.penalty;
    fit->solution.coefficients = SF_NEW(fit->memory, double, sf_problem_size(&original->problem));
    const sf_run *run = sf_fit_run(fit);
    const sf_design *design = sf_design_bind(original->problem.design, run, fit->memory);
    fit->problem.design = design != NULL ? design : fit->problem.design;
    return fit->memory->failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
}
