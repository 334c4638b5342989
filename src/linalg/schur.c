#include "linalg/schur.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/cholesky.h"
#include "linalg/panels.h"
#include "linalg/rows.h"
#include "platform/blas.h"
#include "platform/jobs.h"

enum { FEWEST_COLUMNS = 256 };

/* For each pair of neighbours in a row, a run that holds the first must end before the second.
 * Runs start at `spare` at the latest. `tails` gets how many columns must follow one that holds a
 * given column, and the scan ends once that is too many for any. */
static void find_tails(const sf_matrix *x, int64_t spare, double *tails) {
    for (int64_t done = 0; done < x->rows && tails[spare] <= (double)spare; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at((sf_range){0, x->rows}, done, SF_BLOCK_ROWS);
        for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
            const int64_t end = sf_matrix_start(x, row + 1);
            for (int64_t entry = sf_matrix_start(x, row) + 1; entry < end; entry++) {
                double *tail = &tails[sf_min_count(sf_matrix_index(x, entry - 1), spare)];
                *tail = sf_max(*tail, (double)(x->columns - sf_matrix_index(x, entry)));
            }
            if (tails[spare] > (double)spare) {
                break;
            }
        }
        sf_rows_passed(x, rows);
    }
}

sf_range sf_find_one_hot_block(const sf_matrix *x) {
    sf_range longest = {0, 0};
    if (!sf_matrix_is_sparse(x) || x->columns < FEWEST_COLUMNS) {
        return longest;
    }
    const int64_t spare = sf_min_count(x->columns / 3, SF_MOST_BESIDE_ONE_HOT);
    double tails[SF_MOST_BESIDE_ONE_HOT + 1] = {0};
    find_tails(x, spare, tails);
    sf_rows_max_array(x, spare + 1, tails);
    double tail = 0;
    for (int64_t first = spare; first >= 0; first--) {
        tail = sf_max(tail, tails[first]);
        const int64_t count = x->columns - first - (int64_t)tail;
        if (count > longest.count && x->columns - count <= spare) {
            longest = (sf_range){first, count};
        }
    }
    return longest;
}

/* Numbers on the stack, so that threads can share a factor: the others' part of a few columns. */
enum { SOLVE_ROOM = 4 * (SF_MOST_BESIDE_ONE_HOT + 1) };

static int64_t count_others(const sf_design *design) {
    return sf_design_width(design) - design->levels.count;
}

static double schur_row_cost(const sf_design *design) {
    const double others = (double)count_others(design);
    return 60 + others * (4 + others / 12);
}

double sf_schur_cost(const sf_design *design) {
    const double lines = (double)(sf_global_rows(design->x) + design->levels.count);
    return lines * schur_row_cost(design) + sf_cholesky_cost(count_others(design));
}

double sf_schur_solve_cost(const sf_design *design) {
    const double others = (double)count_others(design);
    return (double)design->levels.count * (8 + 2 * others) + others * others;
}

/* The column of the design at this place among the others. */
static int64_t column_of(const sf_schur *schur, int64_t other) {
    return other < schur->levels.first ? other : other + schur->levels.count;
}

sf_schur *sf_schur_create(const sf_design *design, sf_arena *memory) {
    const int64_t levels = design->levels.count;
    const int64_t others = count_others(design);
    sf_schur *kept = SF_NEW(memory, sf_schur, 1);
    sf_schur schur = {.levels = design->levels,
                      .others = (int)others,
                      .packer = sf_packer_create(design, memory),
                      .empty_row = SF_NEW(memory, double, others),
                      .panel = SF_NEW(memory, double, (SF_BLOCK_ROWS * others)),
                      .row_weights = SF_NEW(memory, double, design->x->rows),
                      .size =
                          2 * others * others + levels * (others + 2) + sf_design_width(design)};
    schur.factor = SF_NEW(memory, double, schur.size);
    if (memory->failed) {
        return NULL;
    }
    schur.corner = schur.factor + others * others;
    schur.diagonal = schur.corner + others * others;
    schur.border = schur.diagonal + levels;
    schur.inverse = schur.border + levels * others;
    schur.ridge = schur.inverse + levels;
    for (int64_t k = 0; k < others; k++) {
        const int64_t j = column_of(&schur, k);
        schur.empty_row[k] =
            j < design->x->columns ? -schur.packer.centers[j] * schur.packer.scales[j] : 1;
    }
    *kept = schur;
    return kept;
}

static sf_schur_entry split_row(const sf_schur *schur, int64_t row, double *others) {
    const sf_matrix *x = schur->packer.design->x;
    const int64_t end = sf_matrix_start(x, row + 1);
    sf_schur_entry own = {0, 0};
    memcpy(others, schur->empty_row, (size_t)schur->others * sizeof *others);
    for (int64_t entry = sf_matrix_start(x, row); entry < end; entry++) {
        const int64_t j = sf_matrix_index(x, entry);
        const int64_t level = j - schur->levels.first;
        const double value = sf_matrix_value(x, entry);
        if (level >= 0 && level < schur->levels.count) {
            own = (sf_schur_entry){level, value * schur->packer.scales[j]};
        } else {
            others[level < 0 ? j : j - schur->levels.count] =
                (value - schur->packer.centers[j]) * schur->packer.scales[j];
        }
    }
    return own;
}

static void scale_line(int count, double factor, const double *line, double *scaled) {
    for (int k = 0; k < count; k++) {
        scaled[k] = factor * line[k];
    }
}

static void add_panel(const sf_schur *schur, int64_t lines, double sign, double *triangle) {
    const sf_matrix panel = {.rows = lines, .columns = schur->others, .values = schur->panel};
    sf_add_outer_products(&panel, sign, triangle);
}

static void add_rows(const void *context, sf_range rows, int part) {
    (void)part;
    const sf_schur *schur = context;
    const sf_design *design = schur->packer.design;
    const int others = schur->others;
    int64_t lines = 0;
    SF_FOR_EACH_ROW (row, design->x, rows) {
        const double weight = schur->row_weights[row];
        if (weight > 0) {
            double *line = schur->panel + others * lines++;
            const sf_schur_entry own = split_row(schur, row, line);
            schur->diagonal[own.level] += weight * own.value * own.value;
            design->run->kernels->add(others, weight * own.value, line,
                                      schur->border + own.level * others);
            scale_line(others, sqrt(weight), line, line);
        }
    }
    add_panel(schur, lines, 1, schur->corner);
}

/* On one thread, since any row may add to any level's line. */
steadfit_status sf_schur_build(const sf_schur *schur) {
    const sf_design *design = schur->packer.design;
    const int64_t rows = design->x->rows;
    const int64_t sums = schur->inverse - schur->corner;
    const sf_blocking blocking = {rows, SF_BLOCK_ROWS, 1, (double)rows * schur_row_cost(design)};
    memset(schur->corner, 0, (size_t)sums * sizeof(double));
    SF_TRY(sf_for_each_block(design->run, blocking, add_rows, schur));
    sf_rows_sum_array(design->x, sums, schur->corner);
    return STEADFIT_OK;
}

static double penalised_corner(const sf_schur *schur, int k) {
    return schur->corner[(int64_t)k * (schur->others + 1)] + schur->ridge[column_of(schur, k)];
}

steadfit_status sf_schur_factor(const sf_schur *schur, double *jitter) {
    const int others = schur->others;
    const sf_range levels = {0, schur->levels.count};
    memcpy(schur->factor, schur->corner, (size_t)others * others * sizeof(double));
    for (int k = 0; k < others; k++) {
        schur->factor[(int64_t)k * (others + 1)] = penalised_corner(schur, k);
    }
    bool finite = true;
    for (int64_t done = 0; done < levels.count; done += SF_BLOCK_ROWS) {
        const sf_range part = sf_block_at(levels, done, SF_BLOCK_ROWS);
        for (int64_t level = done; level < done + part.count; level++) {
            finite &= isfinite(schur->diagonal[level]) != 0;
            schur->inverse[level] =
                1 / (schur->diagonal[level] + schur->ridge[schur->levels.first + level]);
            scale_line(others, sqrt(schur->inverse[level]), schur->border + level * others,
                       schur->panel + (level - done) * others);
        }
        add_panel(schur, part.count, -1, schur->factor);
    }
    /* What the subtraction rounded away must show in the condition, not pass for an empty line. */
    for (int k = 0; k < others; k++) {
        double *entry = &schur->factor[(int64_t)k * (others + 1)];
        *entry = sf_max(*entry, 64 * DBL_EPSILON * penalised_corner(schur, k));
    }
    *jitter = finite ? 0 : INFINITY;
    return sf_cholesky_jittered(schur->packer.design->run, others, schur->factor, schur->panel,
                                jitter);
}

double sf_schur_condition(const sf_schur *schur) {
    double largest = 1;
    for (int k = 0; k < schur->others; k++) {
        const double pivot = schur->factor[(int64_t)k * (schur->others + 1)];
        largest = sf_max(largest, penalised_corner(schur, k) / (pivot * pivot));
    }
    return largest;
}

/* With one right-hand side, BLAS would spend its time copying the border. */
static void multiply_border(const sf_schur *schur, bool transposed, int count, const double *in,
                            int in_stride, double *out, int out_stride) {
    const int levels = (int)schur->levels.count;
    const int others = schur->others;
    const enum CBLAS_TRANSPOSE side = transposed ? CblasTrans : CblasNoTrans;
    if (count == 1) {
        SF_BLAS(cblas_dgemv(CblasRowMajor, side, levels, others, -1, schur->border, others, in,
                            in_stride, 1, out, out_stride));
    } else {
        SF_BLAS(cblas_dgemm(CblasRowMajor, side, CblasNoTrans, transposed ? others : levels, count,
                            transposed ? levels : others, -1, schur->border, others, in, in_stride,
                            1, out, out_stride));
    }
}

/* Given D^-1 of the levels' part, solves for the others, and leaves D times the levels' answer. */
static void solve_others(const sf_schur *schur, int count, double *columns, int stride) {
    const int others = schur->others;
    const size_t bytes = (size_t)count * sizeof(double);
    double *levels = columns + schur->levels.first * stride;
    double room[SOLVE_ROOM];
    for (int64_t k = 0; k < others; k++) {
        memcpy(room + k * count, columns + column_of(schur, k) * stride, bytes);
    }
    multiply_border(schur, true, count, levels, stride, room, count);
    sf_cholesky_solve_many(others, schur->factor, count, room, count);
    for (int64_t k = 0; k < others; k++) {
        memcpy(columns + column_of(schur, k) * stride, room + k * count, bytes);
    }
    for (int64_t level = 0; level < schur->levels.count; level++) {
        double *line = levels + level * stride;
        scale_line(count, 1 / schur->inverse[level], line, line);
    }
    multiply_border(schur, false, count, room, count, levels, stride);
}

void sf_schur_solve(const sf_schur *schur, int count, double *columns, int stride) {
    const sf_design *design = schur->packer.design;
    const double *centers = schur->packer.centers + schur->levels.first;
    const double *scales = schur->packer.scales + schur->levels.first;
    double *levels = columns + schur->levels.first * stride;
    double *intercepts = columns + design->x->columns * stride;
    for (int64_t level = 0; level < schur->levels.count; level++) {
        double *line = levels + level * stride;
        for (int s = 0; s < count && design->centers != NULL; s++) {
            line[s] += centers[level] * scales[level] * intercepts[s];
        }
        scale_line(count, schur->inverse[level], line, line);
    }
    if (schur->others == 0) {
        return;
    }
    const int most = SOLVE_ROOM / schur->others;
    for (int done = 0; done < count; done += most) {
        solve_others(schur, (int)sf_min_count(most, count - done), columns + done, stride);
    }
    for (int64_t level = 0; level < schur->levels.count; level++) {
        double *line = levels + level * stride;
        scale_line(count, schur->inverse[level], line, line);
        for (int s = 0; s < count && design->centers != NULL; s++) {
            intercepts[s] += centers[level] * scales[level] * line[s];
        }
    }
}

static sf_schur_entry eliminate(const sf_schur *schur, sf_schur_entry own, double *others) {
    schur->packer.design->run->kernels->add(schur->others, -own.value * schur->inverse[own.level],
                                            schur->border + own.level * schur->others, others);
    return (sf_schur_entry){own.level, own.value * sqrt(schur->inverse[own.level])};
}

sf_schur_entry sf_schur_eliminate_row(const sf_schur *schur, int64_t row, double *others) {
    return eliminate(schur, split_row(schur, row, others), others);
}

sf_schur_entry sf_schur_eliminate_column(const sf_schur *schur, int64_t column, double *others) {
    const int64_t level = column - schur->levels.first;
    if (level >= 0 && level < schur->levels.count) {
        return eliminate(schur, (sf_schur_entry){level, 1}, others);
    }
    others[level < 0 ? column : column - schur->levels.count] = 1;
    return (sf_schur_entry){0, 0};
}

typedef struct form_work {
    const sf_schur *schur;
    const double *wanted;
    double *panels; /* one for each worker */
    double *forms;
} form_work;

/* For a row with v in its level and r elsewhere, the form is v^2 / D + |L^-1 (r - B' v / D)|^2,
 * where S = L L'. */
static steadfit_status form_block(void *context, int64_t job, int worker, const sf_run *run) {
    const form_work *work = context;
    const sf_schur *schur = work->schur;
    const sf_matrix *x = schur->packer.design->x;
    const int others = schur->others;
    const sf_range rows = sf_block_at((sf_range){0, x->rows}, job * SF_BLOCK_ROWS, SF_BLOCK_ROWS);
    double *panel = work->panels + (int64_t)worker * SF_BLOCK_ROWS * others;
    int64_t listed[SF_BLOCK_ROWS];
    int64_t count = 0;
    SF_FOR_EACH_ROW (row, x, rows) {
        if (work->wanted[row] > 0) {
            const sf_schur_entry own = sf_schur_eliminate_row(schur, row, panel + count * others);
            work->forms[row] = own.value * own.value;
            listed[count++] = row;
        }
    }
    if (others > 0) {
        SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit,
                            (int)count, others, 1, schur->factor, others, panel, others));
    }
    for (int64_t k = 0; k < count; k++) {
        work->forms[listed[k]] += run->kernels->dot(others, panel + k * others, panel + k * others);
    }
    return STEADFIT_OK;
}

steadfit_status sf_schur_quadratic_forms(const sf_schur *schur, const double *wanted,
                                         double *forms) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = schur->packer.design;
    const int64_t panel_size = (int64_t)SF_BLOCK_ROWS * schur->others;
    form_work work = {schur, wanted, SF_NEW(&memory, double, (panel_size * design->run->threads)),
                      forms};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    const sf_run alone = sf_run_alone(design->run);
    return sf_run_jobs(&alone, "holding out rows",
                       (design->x->rows + SF_BLOCK_ROWS - 1) / SF_BLOCK_ROWS,
                       SF_BLOCK_ROWS * schur_row_cost(design), form_block, &work);
}
