#include "linalg/schur.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "linalg/cholesky.h"
#include "linalg/levels.h"
#include "linalg/paging.h"
#include "platform/blas.h"
#include "platform/jobs.h"

/* Numbers on the stack, so that threads can share an arrow: the others' part of a few columns. */
enum { SOLVE_ROOM = 4 * (SF_MOST_BESIDE_LEVELS + 1) };

static int64_t count_others(const sf_design *design) {
    return sf_design_width(design) - design->levels.count;
}

double sf_arrow_form_cost(const sf_problem *problem) {
    const double others = (double)count_others(problem->design);
    return 60 + others * (4 + others / 12);
}

double sf_arrow_cost(const sf_problem *problem) {
    const sf_design *design = problem->design;
    if (design->levels.count == 0 || problem->loss.outputs > 1 || !(problem->lambda > 0) ||
        (design->centers != NULL && !problem->free_intercept)) {
        return INFINITY;
    }
    const double lines = (double)(sf_problem_whole_rows(problem) + design->levels.count);
    return lines * sf_arrow_form_cost(problem) + sf_cholesky_cost(count_others(design));
}

double sf_arrow_solve_cost(const sf_problem *problem) {
    const double others = (double)count_others(problem->design);
    return (double)problem->design->levels.count * (8 + 2 * others) + others * others;
}

/* The column of the design at this place among the others. */
static int64_t column_of(const sf_arrow *arrow, int64_t other) {
    return other < arrow->levels.first ? other : other + arrow->levels.count;
}

sf_arrow *sf_arrow_create(const sf_problem *problem, sf_arena *memory) {
    const sf_design *design = problem->design;
    const int64_t levels = design->levels.count;
    const int64_t others = count_others(design);
    sf_arrow *kept = SF_NEW(memory, sf_arrow, 1);
    sf_arrow arrow = {.problem = problem,
                      .levels = design->levels,
                      .others = (int)others,
                      .packer = sf_packer_create(design, memory),
                      .empty_row = SF_NEW(memory, double, others),
                      .panel = SF_NEW(memory, double, (SF_BLOCK_ROWS * others)),
                      .row_factors = SF_NEW(memory, double, design->x->rows),
                      .size = 2 * others * others + levels * (others + 2)};
    arrow.factor = SF_NEW(memory, double, arrow.size);
    if (memory->failed) {
        return NULL;
    }
    arrow.corner = arrow.factor + others * others;
    arrow.diagonal = arrow.corner + others * others;
    arrow.border = arrow.diagonal + levels;
    arrow.inverse = arrow.border + levels * others;
    for (int64_t k = 0; k < others; k++) {
        const int64_t j = column_of(&arrow, k);
        arrow.empty_row[k] =
            j < design->x->columns ? -arrow.packer.centers[j] * arrow.packer.scales[j] : 1;
    }
    *kept = arrow;
    return kept;
}

static sf_arrow_entry split_row(const sf_arrow *arrow, int64_t row, double *others) {
    const sf_matrix *x = arrow->packer.design->x;
    const int64_t end = sf_matrix_start(x, row + 1);
    sf_arrow_entry own = {0, 0};
    memcpy(others, arrow->empty_row, (size_t)arrow->others * sizeof *others);
    for (int64_t entry = sf_matrix_start(x, row); entry < end; entry++) {
        const int64_t j = sf_matrix_index(x, entry);
        const int64_t level = j - arrow->levels.first;
        const double value = sf_matrix_value(x, entry);
        if (level >= 0 && level < arrow->levels.count) {
            own = (sf_arrow_entry){level, value * arrow->packer.scales[j]};
        } else {
            others[level < 0 ? j : j - arrow->levels.count] =
                (value - arrow->packer.centers[j]) * arrow->packer.scales[j];
        }
    }
    return own;
}

static void scale_line(int count, double factor, const double *line, double *scaled) {
    for (int k = 0; k < count; k++) {
        scaled[k] = factor * line[k];
    }
}

static void add_panel(const sf_arrow *arrow, int64_t lines, double sign, double *triangle) {
    if (arrow->others > 0) {
        SF_BLAS(cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, arrow->others, (int)lines, sign,
                            arrow->panel, arrow->others, 1, triangle, arrow->others));
    }
}

steadfit_status sf_arrow_build(const sf_arrow *arrow, const double *curvatures) {
    const sf_design *design = arrow->packer.design;
    const int others = arrow->others;
    const int64_t sums = arrow->inverse - arrow->corner;
    const int64_t blocks_per_poll = 1 + (int64_t)(1e5 / sf_arrow_form_cost(arrow->problem));
    const double *factors = arrow->row_factors;
    sf_problem_row_curvatures(arrow->problem, curvatures, arrow->row_factors);
    memset(arrow->corner, 0, (size_t)sums * sizeof(double));
    for (int64_t done = 0; done < design->x->rows; done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at((sf_range){0, design->x->rows}, done, SF_BLOCK_ROWS);
        int64_t lines = 0;
        for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
            if (factors[row] > 0) {
                double *line = arrow->panel + others * lines++;
                const sf_arrow_entry own = split_row(arrow, row, line);
                arrow->diagonal[own.level] += factors[row] * own.value * own.value;
                design->run->kernels->add(others, factors[row] * own.value, line,
                                          arrow->border + own.level * others);
                scale_line(others, sqrt(factors[row]), line, line);
            }
        }
        add_panel(arrow, lines, 1, arrow->corner);
        sf_rows_passed(design->x, rows);
        if (done / SF_BLOCK_ROWS % blocks_per_poll == 0) {
            SF_TRY(sf_run_poll(design->run, "fitting", NAN));
        }
    }
    sf_sum_across(sf_cluster_of(design->x), sums, arrow->corner);
    return STEADFIT_OK;
}

static double penalised_corner(const sf_arrow *arrow, int k) {
    const bool is_free = arrow->problem->free_intercept && k == arrow->others - 1;
    return arrow->corner[(int64_t)k * (arrow->others + 1)] + (is_free ? 0 : arrow->problem->lambda);
}

steadfit_status sf_arrow_factor(const sf_arrow *arrow, double *jitter) {
    const int others = arrow->others;
    const sf_range levels = {0, arrow->levels.count};
    memcpy(arrow->factor, arrow->corner, (size_t)others * others * sizeof(double));
    for (int k = 0; k < others; k++) {
        arrow->factor[(int64_t)k * (others + 1)] = penalised_corner(arrow, k);
    }
    bool finite = true;
    for (int64_t done = 0; done < levels.count; done += SF_BLOCK_ROWS) {
        const sf_range part = sf_block_at(levels, done, SF_BLOCK_ROWS);
        for (int64_t level = done; level < done + part.count; level++) {
            finite &= isfinite(arrow->diagonal[level]) != 0;
            arrow->inverse[level] = 1 / (arrow->diagonal[level] + arrow->problem->lambda);
            scale_line(others, sqrt(arrow->inverse[level]), arrow->border + level * others,
                       arrow->panel + (level - done) * others);
        }
        add_panel(arrow, part.count, -1, arrow->factor);
    }
    /* What the subtraction rounded away must show in the condition, not pass for an empty line. */
    for (int k = 0; k < others; k++) {
        double *entry = &arrow->factor[(int64_t)k * (others + 1)];
        *entry = sf_max(*entry, 64 * DBL_EPSILON * penalised_corner(arrow, k));
    }
    *jitter = finite ? 0 : INFINITY;
    return sf_cholesky_jittered(arrow->packer.design->run, others, arrow->factor, arrow->panel,
                                jitter);
}

double sf_arrow_condition(const sf_arrow *arrow) {
    double largest = 1;
    for (int k = 0; k < arrow->others; k++) {
        const double pivot = arrow->factor[(int64_t)k * (arrow->others + 1)];
        largest = sf_max(largest, penalised_corner(arrow, k) / (pivot * pivot));
    }
    return largest;
}

/* With one right-hand side, BLAS would spend its time copying the border. */
static void multiply_border(const sf_arrow *arrow, bool transposed, int count, const double *in,
                            int in_stride, double *out, int out_stride) {
    const int levels = (int)arrow->levels.count;
    const int others = arrow->others;
    const enum CBLAS_TRANSPOSE side = transposed ? CblasTrans : CblasNoTrans;
    if (count == 1) {
        SF_BLAS(cblas_dgemv(CblasRowMajor, side, levels, others, -1, arrow->border, others, in,
                            in_stride, 1, out, out_stride));
    } else {
        SF_BLAS(cblas_dgemm(CblasRowMajor, side, CblasNoTrans, transposed ? others : levels, count,
                            transposed ? levels : others, -1, arrow->border, others, in, in_stride,
                            1, out, out_stride));
    }
}

/* Given D^-1 of the levels' part, solves for the others, and leaves D times the levels' answer. */
static void solve_others(const sf_arrow *arrow, int count, double *columns, int stride) {
    const int others = arrow->others;
    const size_t bytes = (size_t)count * sizeof(double);
    double *levels = columns + arrow->levels.first * stride;
    double room[SOLVE_ROOM];
    for (int64_t k = 0; k < others; k++) {
        memcpy(room + k * count, columns + column_of(arrow, k) * stride, bytes);
    }
    multiply_border(arrow, true, count, levels, stride, room, count);
    sf_cholesky_solve_many(others, arrow->factor, count, room, count);
    for (int64_t k = 0; k < others; k++) {
        memcpy(columns + column_of(arrow, k) * stride, room + k * count, bytes);
    }
    for (int64_t level = 0; level < arrow->levels.count; level++) {
        double *line = levels + level * stride;
        scale_line(count, 1 / arrow->inverse[level], line, line);
    }
    multiply_border(arrow, false, count, room, count, levels, stride);
}

void sf_arrow_solve(const sf_arrow *arrow, int count, double *columns, int stride) {
    const sf_design *design = arrow->packer.design;
    const double *centers = arrow->packer.centers + arrow->levels.first;
    const double *scales = arrow->packer.scales + arrow->levels.first;
    double *levels = columns + arrow->levels.first * stride;
    double *intercepts = columns + design->x->columns * stride;
    for (int64_t level = 0; level < arrow->levels.count; level++) {
        double *line = levels + level * stride;
        for (int s = 0; s < count && design->centers != NULL; s++) {
            line[s] += centers[level] * scales[level] * intercepts[s];
        }
        scale_line(count, arrow->inverse[level], line, line);
    }
    if (arrow->others == 0) {
        return;
    }
    const int most = SOLVE_ROOM / arrow->others;
    for (int done = 0; done < count; done += most) {
        solve_others(arrow, (int)sf_min_count(most, count - done), columns + done, stride);
    }
    for (int64_t level = 0; level < arrow->levels.count; level++) {
        double *line = levels + level * stride;
        scale_line(count, arrow->inverse[level], line, line);
        for (int s = 0; s < count && design->centers != NULL; s++) {
            intercepts[s] += centers[level] * scales[level] * line[s];
        }
    }
}

static sf_arrow_entry eliminate(const sf_arrow *arrow, sf_arrow_entry own, double *others) {
    arrow->packer.design->run->kernels->add(arrow->others, -own.value * arrow->inverse[own.level],
                                            arrow->border + own.level * arrow->others, others);
    return (sf_arrow_entry){own.level, own.value * sqrt(arrow->inverse[own.level])};
}

sf_arrow_entry sf_arrow_eliminate_row(const sf_arrow *arrow, int64_t row, double *others) {
    return eliminate(arrow, split_row(arrow, row, others), others);
}

sf_arrow_entry sf_arrow_eliminate_column(const sf_arrow *arrow, int64_t column, double *others) {
    const int64_t level = column - arrow->levels.first;
    if (level >= 0 && level < arrow->levels.count) {
        return eliminate(arrow, (sf_arrow_entry){level, 1}, others);
    }
    others[level < 0 ? column : column - arrow->levels.count] = 1;
    return (sf_arrow_entry){0, 0};
}

typedef struct form_work {
    const sf_arrow *arrow;
    const double *wanted;
    double *panels; /* one for each worker */
    double *forms;
} form_work;

/* For a row with v in its level and r elsewhere, the form is v^2 / D + |L^-1 (r - B' v / D)|^2,
 * where S = L L'. */
static steadfit_status form_block(void *context, int64_t job, int worker, const sf_run *run) {
    const form_work *work = context;
    const sf_arrow *arrow = work->arrow;
    const sf_matrix *x = arrow->packer.design->x;
    const int others = arrow->others;
    const sf_range rows = sf_block_at((sf_range){0, x->rows}, job * SF_BLOCK_ROWS, SF_BLOCK_ROWS);
    double *panel = work->panels + (int64_t)worker * SF_BLOCK_ROWS * others;
    int64_t listed[SF_BLOCK_ROWS];
    int64_t count = 0;
    for (int64_t row = rows.first; row < rows.first + rows.count; row++) {
        if (work->wanted[row] > 0) {
            const sf_arrow_entry own = sf_arrow_eliminate_row(arrow, row, panel + count * others);
            work->forms[row] = own.value * own.value;
            listed[count++] = row;
        }
    }
    sf_rows_passed(x, rows);
    if (others > 0) {
        SF_BLAS(cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit,
                            (int)count, others, 1, arrow->factor, others, panel, others));
    }
    for (int64_t k = 0; k < count; k++) {
        work->forms[listed[k]] += run->kernels->dot(others, panel + k * others, panel + k * others);
    }
    return STEADFIT_OK;
}

steadfit_status sf_arrow_forms(const sf_arrow *arrow, const double *wanted, double *forms) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = arrow->packer.design;
    const int64_t panel_size = (int64_t)SF_BLOCK_ROWS * arrow->others;
    form_work work = {arrow, wanted, SF_NEW(&memory, double, (panel_size * design->run->threads)),
                      forms};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    const sf_run alone = sf_run_alone(design->run);
    return sf_run_jobs(&alone, "holding out rows",
                       (design->x->rows + SF_BLOCK_ROWS - 1) / SF_BLOCK_ROWS,
                       SF_BLOCK_ROWS * sf_arrow_form_cost(arrow->problem), form_block, &work);
}
