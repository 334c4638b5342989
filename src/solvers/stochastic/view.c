#include "solvers/stochastic/view.h"

#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/moments.h"
#include "linalg/rows.h"
#include "solvers/solver.h"

enum { SAMPLED_ROWS = 128 };

/* Entries up to about 1, or standardised ones, suit the intercept's 1 and ordinary penalties. */
static const double LARGE_ENTRY = 10;
static const double SMALL_ENTRY = 0.05;

/* Rows that fill this share of the columns cost little more when written out in full. */
static const double NEARLY_DENSE = 1.0 / 8;

static bool stays_sparse(const sf_matrix *x) {
    return (double)sf_global_entries(x) <
           NEARLY_DENSE * (double)sf_global_rows(x) * (double)x->columns;
}

bool sf_needs_preconditioning(const sf_design *design) {
    if (design->scales != NULL) {
        return false;
    }
    const sf_matrix *x = design->x;
    int64_t longest = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        longest = design->row_squares[i] > design->row_squares[longest] ? i : longest;
    }
    if (!sf_rows_hold_max(x, x->rows > 0 ? design->row_squares[longest] : -1)) {
        longest = -1;
    }
    int64_t rows[SAMPLED_ROWS + 1];
    sf_range listed = {0, 0};
    for (int64_t k = 0; k <= SAMPLED_ROWS; k++) {
        rows[listed.count] =
            k < SAMPLED_ROWS ? sf_local_row(x, k * sf_global_rows(x) / SAMPLED_ROWS) : longest;
        listed.count += rows[listed.count] >= 0;
    }
    double largest = 0;
    SF_FOR_EACH_LISTED (k, x, rows, listed) {
        const int64_t row = rows[k];
        const int64_t end = sf_matrix_start(x, row + 1);
        for (int64_t entry = sf_matrix_start(x, row); entry < end; entry++) {
            largest = sf_max(largest, fabs(sf_matrix_value(x, entry)));
        }
    }
    largest = sf_rows_max(x, largest);
    return largest > LARGE_ENTRY || (largest > 0 && largest < SMALL_ENTRY);
}

/* The share of the rows that store each column, or NULL if the rows will be written in full. */
static double *filled_shares(const sf_matrix *x, sf_arena *memory) {
    double *shares = stays_sparse(x) ? SF_NEW(memory, double, x->columns) : NULL;
    if (shares == NULL) {
        return NULL;
    }
    SF_FOR_EACH_ROW (row, x, sf_all_rows(x)) {
        const int64_t end = sf_matrix_start(x, row + 1);
        for (int64_t entry = sf_matrix_start(x, row); entry < end; entry++) {
            shares[sf_matrix_index(x, entry)]++;
        }
    }
    sf_rows_sum_array(x, x->columns, shares);
    for (int64_t j = 0; j < x->columns; j++) {
        shares[j] /= (double)sf_global_rows(x);
    }
    return shares;
}

/* Each factor evens out a column's curvature, the penalty's part included. A rare column counts
 * by the size of the entries that it has, or its steps would be wild. */
static steadfit_status precondition(sf_step_view *view, bool centres, const double *filled,
                                    sf_arena *memory) {
    const sf_problem *problem = view->problem;
    const sf_design *own = problem->design;
    const int64_t columns = own->x->columns;
    double *means = SF_NEW(memory, double, columns);
    double *scales = SF_NEW(memory, double, columns);
    double *factors = SF_NEW(memory, double, columns);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(own->run->error);
    }
    double *variances = factors;
    SF_TRY(sf_column_moments(own->run, own->x, problem->weights, means, variances));
    for (int64_t j = 0; j < columns; j++) {
        const bool rare = filled != NULL && filled[j] < 0.5;
        const bool centred = centres && !rare;
        double spread = variances[j] + (centred ? 0 : means[j] * means[j]);
        spread /= rare && filled[j] > 0 ? filled[j] : 1;
        const double scale = sf_design_scale(own, j);
        const double curvature = spread * scale * scale + problem->penalty.lambda;
        factors[j] = curvature > 0 ? 1 / sqrt(curvature) : 1;
        scales[j] = scale * factors[j];
    }
    view->design.centers = centres ? means : NULL;
    view->design.scales = scales;
    view->penalty_factors = factors;
    return STEADFIT_OK;
}

steadfit_status sf_step_view_create(const sf_problem *problem, const sf_sgd_config *config,
                                    sf_arena *memory, sf_step_view *view) {
    const sf_matrix *x = problem->design->x;
    const int32_t outputs = problem->loss.outputs;
    *view = (sf_step_view){.problem = problem,
                           .design = *problem->design,
                           .shape = {x->columns, outputs, problem->design->intercept ? outputs : 0,
                                     problem->penalty.free_intercept,
                                     problem->design->holds_intercept}};
    SF_TRY(sf_method_check(&sf_stochastic, problem));
    if (!config->preconditioned && view->design.centers == NULL) {
        return STEADFIT_OK;
    }
    const double *filled = filled_shares(x, memory);
    if (config->preconditioned) {
        /* Centring would turn a dropped feature into its mean. */
        const bool centres = problem->penalty.free_intercept &&
                             (config->dropout == 0 || view->design.centers != NULL);
        SF_TRY(precondition(view, centres, filled, memory));
    }
    if (filled != NULL && view->design.centers != NULL) {
        double *centers = SF_NEW(memory, double, x->columns);
        for (int64_t j = 0; j < x->columns && centers != NULL; j++) {
            centers[j] = filled[j] < 0.5 ? 0 : view->design.centers[j];
        }
        view->design.centers = centers;
    }
    return memory->failed ? SF_OUT_OF_MEMORY(view->design.run->error) : STEADFIT_OK;
}

static void transpose(sf_shape shape, int64_t lines, int64_t length, const double *from,
                      double *to) {
    const int64_t moved = shape.outputs > 1 ? sf_shape_weights(shape) : 0;
    for (int64_t line = 0; line < lines && moved > 0; line++) {
        for (int64_t at = 0; at < length; at++) {
            to[at * lines + line] = from[line * length + at];
        }
    }
    memcpy(to + moved, from + moved, (size_t)(sf_shape_size(shape) - moved) * sizeof *to);
}

void sf_to_loop_layout(sf_shape shape, const double *coefficients, double *parameters) {
    transpose(shape, shape.columns, shape.outputs, coefficients, parameters);
}

void sf_from_loop_layout(sf_shape shape, const double *parameters, double *coefficients) {
    transpose(shape, shape.outputs, shape.columns, parameters, coefficients);
}

static void change_design(const sf_design *from, const sf_design *to, int32_t outputs,
                          double *coefficients) {
    if (from->centers != to->centers || from->scales != to->scales) {
        sf_design_to_raw(from, outputs, coefficients);
        sf_design_from_raw(to, outputs, coefficients);
    }
}

void sf_step_view_leave(const sf_step_view *view, const double *parameters, double *coefficients) {
    sf_from_loop_layout(view->shape, parameters, coefficients);
    change_design(&view->design, view->problem->design, view->shape.outputs, coefficients);
}

void sf_step_view_enter(const sf_step_view *view, double *coefficients, double *parameters) {
    change_design(view->problem->design, &view->design, view->shape.outputs, coefficients);
    sf_to_loop_layout(view->shape, coefficients, parameters);
}

void sf_view_reader_start(const sf_step_view *view, sf_arena *memory, sf_view_reader *reader) {
    const int64_t columns = view->shape.columns;
    double *values = SF_NEW(memory, double, columns + 1);
    *reader = (sf_view_reader){
        .packer = sf_packer_create(&view->design, memory),
        .buffer = {.x = {.rows = 1, .columns = columns, .values = values}, .values = values}};
    if (!stays_sparse(view->design.x)) {
        return;
    }
    reader->buffer.x.indices = reader->indices = SF_NEW(memory, int32_t, columns + 1);
    reader->buffer.x.offsets = reader->buffer.offsets;
    reader->buffer.x.wide_offsets = true;
    reader->places = SF_NEW(memory, int32_t, columns);
    reader->empty = SF_NEW(memory, double, columns);
    for (int32_t j = 0; j < columns && !memory->failed; j++) {
        const double empty = -reader->packer.centers[j] * reader->packer.scales[j];
        reader->places[j] = empty != 0 ? reader->place_count : -1;
        if (empty != 0) {
            reader->indices[reader->place_count] = j;
            reader->empty[reader->place_count++] = empty;
        }
    }
}

sf_row sf_view_read(sf_view_reader *reader, int64_t row) {
    const sf_packer *packer = &reader->packer;
    double *values = reader->buffer.values;
    if (reader->places == NULL) {
        sf_pack_row(packer, row, 1, false, values);
        return (sf_row){&reader->buffer.x, 0};
    }
    const sf_matrix x = *packer->design->x;
    int64_t count = reader->place_count;
    memcpy(values, reader->empty, (size_t)count * sizeof *values);
    const int64_t end = sf_matrix_start(&x, row + 1);
    for (int64_t entry = sf_matrix_start(&x, row); entry < end; entry++) {
        const int64_t j = sf_matrix_index(&x, entry);
        const int64_t place = reader->places[j];
        const int64_t at = place < 0 ? count : place;
        values[at] = (sf_matrix_value(&x, entry) - packer->centers[j]) * packer->scales[j];
        reader->indices[at] = (int32_t)j;
        count += place < 0;
    }
    reader->buffer.offsets[1] = count;
    return (sf_row){&reader->buffer.x, 0};
}
