/* Choosing pairs, one at a time. A candidate is fitted alone to what the others leave, and gains
 * what that adds to the log marginal likelihood. With g and G the gradient and Hessian on its
 * cells:
 *
 *   gain = g' (G + factor S)^-1 g / (2 phi) - log det(I + G S^-1 / factor) / 2
 *
 * less the same for the pair's margins, which single columns can hold. Both matrices are banded.
 * Each cell has a price, so knots are finer only where that pays. Gains mostly fall as pairs join,
 * so only the leader's is brought up to date. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/ranking.h"
#include "fit/terms/terms.h"
#include "platform/blas.h"
#include "platform/jobs.h"

static const int32_t KNOTS[] = {3, 5, 9, 17, SF_AXIS_KNOTS};

/* Candidates start on 5 knots, or with so many rows on 9. */
static const double ROWS_FOR_FINE = 2000;

/* A pair must gain its cells' price, and this many times the log of the candidates. The whole
 * budget costs a share of the largest gains. */
static const double BAR = 0.5;
static const double LEAST_PRICE = 0.02;
static const double PRICE_SHARE = 0.05;

/* How far luck carries a gain, and the degrees of freedom that a lucky gain takes. Both were set by
 * simulation; bench/suites/truth measures what they give. */
static const double LUCK = 4;
static const double JUMP = 2.2;

enum {
    GRADES = sizeof KNOTS / sizeof *KNOTS,
    MOST_CHOSEN = 60,
    MOST_AXES = 64, /* that are tried in pairs */
    MOST_CELLS = 600,
    ROOM = (SF_AXIS_KNOTS + 1) * (SF_AXIS_KNOTS + 1), /* cells, with a spare knot on each axis */
    BAND = SF_AXIS_KNOTS + 2
};

/* An axis at one grade of fineness. */
typedef struct grid {
    sf_term_axis axis;
    float *places; /* of the rows; NULL until they are needed */
} grid;

typedef struct candidate {
    int64_t axes[2];
    int grades[2];
    double gain;
    double factor;
    double noise; /* phi, when it was measured, */
    int64_t age;  /* with so many pairs chosen */
    bool is_refined;
    bool is_chosen;
} candidate;

/* A quadratic model of the objective. Its matrices are LAPACK's lower bands. */
typedef struct quadratic {
    int size;
    int line; /* entries for each column */
    double penalty[MOST_CELLS * BAND];
    double gram[MOST_CELLS * BAND];
    double gradient[MOST_CELLS];
} quadratic;

/* A worker's own. */
typedef struct workspace {
    double sums[ROOM][16];
    quadratic whole;
    quadratic margins;
    double band[MOST_CELLS * BAND];
    double step[ROOM];
} workspace;

typedef struct search {
    const sf_fit *fit;
    const sf_axes *axes;
    sf_residuals *residuals;
    sf_arena *memory;
    grid (*grids)[GRADES];
    workspace *spaces;
    candidate *list;
    int64_t count;
    int64_t chosen;
    double noise;
    double price;  /* of a cell */
    double budget; /* cells */
} search;

/* ---- One candidate ----------------------------------------------------------------------- */

static const grid *grid_of(const search *work, const candidate *pair, int side) {
    return &work->grids[pair->axes[side]][pair->grades[side]];
}

static int cells_of(const search *work, const candidate *pair) {
    return grid_of(work, pair, 0)->axis.count * grid_of(work, pair, 1)->axis.count;
}

static steadfit_status place_rows(const search *work, const candidate *pair) {
    const sf_matrix *x = &work->fit->data->x;
    for (int side = 0; side < 2; side++) {
        grid *own = &work->grids[pair->axes[side]][pair->grades[side]];
        if (own->places != NULL) {
            continue;
        }
        own->places = SF_NEW(work->memory, float, x->rows);
        if (own->places == NULL) {
            return SF_OUT_OF_MEMORY(sf_fit_error(work->fit));
        }
        SF_FOR_EACH_ROW (row, x, sf_all_rows(x)) { /* only rows without weight lack a cell */
            own->places[row] =
                (float)sf_max(sf_axis_locate(&own->axis, sf_axis_read(&own->axis, x, row)), 0);
        }
    }
    return STEADFIT_OK;
}

/* For the rows beyond each cell: curvature u^i v^j, and then slope u^i v^j, where (u, v) is how far
 * beyond. */
static void sum_moments(const search *work, const candidate *pair, int32_t output,
                        workspace *space) {
    const grid *a = grid_of(work, pair, 0);
    const grid *b = grid_of(work, pair, 1);
    const int64_t rows = work->fit->data->x.rows;
    const double *slopes = work->residuals->slopes + output * rows;
    const double *curvatures = work->residuals->curvatures + output * rows;
    memset(space->sums, 0, (size_t)cells_of(work, pair) * sizeof *space->sums);
    for (int64_t i = 0; i < rows; i++) {
        const int k = (int)a->places[i];
        const int l = (int)b->places[i];
        const double u = a->places[i] - (float)k;
        const double v = b->places[i] - (float)l;
        const double by_u[] = {curvatures[i], curvatures[i] * u, curvatures[i] * u * u, slopes[i],
                               slopes[i] * u};
        double *sums = space->sums[k * b->axis.count + l];
        for (int m = 0; m < 4; m++) {
            sums[m] += by_u[m];
            sums[4 + m] += by_u[m] * v;
            sums[8 + m] += by_u[m] * (v * v);
        }
        sums[12] += by_u[4];
        sums[13] += by_u[4] * v;
    }
}

static void clear(quadratic *model, int size, int line) {
    model->size = size;
    model->line = line;
    memset(model->gram, 0, (size_t)size * line * sizeof(double));
    memset(model->penalty, 0, (size_t)size * line * sizeof(double));
    memset(model->gradient, 0, (size_t)size * sizeof(double));
}

/* From moments of 1, u and u^2 to those of the products of an interval's hats, 1 - u and u. */
static void to_hat_products(double *moments, int64_t stride) {
    moments[stride] -= moments[2 * stride];
    moments[0] -= 2 * moments[stride] + moments[2 * stride];
}

static void fill_whole(const sf_term_axis *a, const sf_term_axis *b, workspace *space) {
    quadratic *whole = &space->whole;
    clear(whole, a->count * b->count, b->count + 2);
    for (int cell = 0; cell < whole->size; cell++) {
        const int k = cell / b->count;
        const int l = cell % b->count;
        double *sums = space->sums[cell];
        for (int64_t m = 0; m < 6; m++) {
            to_hat_products(m < 3 ? sums + 4 * m : sums + m - 3, m < 3 ? 1 : 4);
        }
        const double slopes[] = {sums[3] - sums[7] - sums[12] + sums[13], sums[7] - sums[13],
                                 sums[12] - sums[13], sums[13]};
        for (int corner = 0; corner < 4; corner++) {
            const int i = corner / 2;
            const int j = corner % 2;
            const int own = cell + i * b->count + j;
            if (k + i == a->count || l + j == b->count) {
                continue;
            }
            whole->gradient[own] += slopes[corner];
            for (int other = 0; other <= corner; other++) {
                const int low = cell + other / 2 * b->count + other % 2;
                const int at = low * whole->line + own - low;
                if (l + other % 2 < b->count) {
                    whole->gram[at] += sums[i + other / 2 + 4 * (j + other % 2)];
                    whole->penalty[at] = sf_axis_penalty(a, k + i, k + other / 2) *
                                         sf_axis_penalty(b, l + j, l + other % 2);
                }
            }
        }
    }
}

/* The same model, confined to sums of a function of each axis. The second's last knot stays 0. */
static void fill_margins(int rows, int columns, workspace *space) {
    const quadratic *whole = &space->whole;
    quadratic *margins = &space->margins;
    const int size = rows + columns - 1;
    clear(margins, size, size);
    for (int cell = 0; cell < whole->size; cell++) {
        const int own[] = {cell / columns, rows + cell % columns};
        margins->gradient[own[0]] += whole->gradient[cell];
        margins->gradient[own[1]] += whole->gradient[cell];
        for (int apart = 0, at = cell * whole->line; apart < whole->line; apart++, at++) {
            if (whole->gram[at] == 0 && whole->penalty[at] == 0) {
                continue;
            }
            const int other[] = {(cell + apart) / columns, rows + (cell + apart) % columns};
            for (int k = 0; k < 4; k++) {
                const int low = (int)sf_min_count(own[k / 2], other[k % 2]);
                const int high = own[k / 2] + other[k % 2] - low;
                const double times = (high < size) * (1 + (low == high)) / (apart > 0 ? 1.0 : 2.0);
                margins->gram[low * (size - 1) + high] += times * whole->gram[at];
                margins->penalty[low * (size - 1) + high] += times * whole->penalty[at];
            }
        }
    }
}

/* The log marginal likelihood, up to a constant. The coefficients are left in `step`, negated. */
static double evidence(const search *work, const quadratic *model, double factor,
                       workspace *space) {
    const int reach = model->line - 1;
    for (int at = 0; at < model->size * model->line; at++) {
        space->band[at] = model->gram[at] * (1 / factor) + model->penalty[at];
    }
    int info = 0;
    SF_BLAS(LAPACK_dpbtrf("L", &model->size, &reach, space->band, &model->line, &info));
    double sum = 0;
    for (int64_t k = 0; k < model->size; k++) {
        space->step[k] = info == 0 ? model->gradient[k] / factor : 0;
        sum -= log(space->band[k * model->line]);
    }
    if (info != 0) {
        return NAN;
    }
    SF_BLAS(LAPACK_dpbtrs("L", &model->size, &reach, &(int){1}, space->band, &model->line,
                          space->step, &model->size, &info));
    const sf_kernels *kernels = work->fit->problem.loss.kernels;
    return sum + kernels->dot(model->size, space->step, model->gradient) / work->noise / 2;
}

static double beyond_margins(const search *work, double factor, workspace *space) {
    return evidence(work, &space->whole, factor, space) -
           evidence(work, &space->margins, factor, space);
}

/* Walks from its last factor to the best. Several outputs share the mean of their own. */
static void measure(const search *work, candidate *pair, workspace *space) {
    const double STEP = 3;
    const sf_term_axis *a = &grid_of(work, pair, 0)->axis;
    const sf_term_axis *b = &grid_of(work, pair, 1)->axis;
    const int32_t outputs = work->fit->problem.loss.outputs;
    const double start = pair->factor;
    double variance = 0;
    pair->gain = 0;
    for (int32_t output = 0; output < outputs; output++) {
        sum_moments(work, pair, output, space);
        fill_whole(a, b, space);
        fill_margins(a->count, b->count, space);
        const double without = beyond_margins(work, INFINITY, space);
        double factor = start;
        double best = beyond_margins(work, factor, space);
        for (int steps = 0, way = best > without ? -1 : 1; steps < 8; steps++) {
            const double next = beyond_margins(work, factor * pow(STEP, way), space);
            if (next > best + 0.05) {
                best = next;
                factor *= pow(STEP, way);
            } else if (steps == 0 && way < 0) {
                way = 1;
            } else {
                break;
            }
        }
        pair->gain += best > without ? best - without : 0;
        variance += 1 / factor / outputs;
    }
    pair->factor = 1 / variance;
    pair->noise = work->noise;
    pair->age = work->chosen;
}

static steadfit_status measure_first(void *context, int64_t job, int worker, const sf_run *run) {
    (void)run;
    const search *work = context;
    measure(work, &work->list[job], &work->spaces[worker]);
    return STEADFIT_OK;
}

/* ---- The choice -------------------------------------------------------------------------- */

static double worth(const search *work, const candidate *pair) {
    const double risen = pair->noise == work->noise ? 1 : pair->noise / work->noise;
    return pair->gain * risen - work->price * cells_of(work, pair);
}

/* Makes an axis finer or coarser while that pays. */
static steadfit_status refine(const search *work, candidate *pair) {
    bool tried[GRADES][GRADES] = {{false}};
    tried[pair->grades[0]][pair->grades[1]] = true;
    for (bool moved = true; moved;) {
        const candidate from = *pair;
        moved = false;
        for (int move = 0; move < 4; move++) {
            candidate next = from;
            const int side = move % 2;
            const int32_t count = grid_of(work, &from, side)->axis.count;
            int *grade = &next.grades[side];
            do {
                *grade += move < 2 ? 1 : -1;
            } while (*grade >= 0 && *grade < GRADES &&
                     grid_of(work, &next, side)->axis.count == count);
            if (*grade < 0 || *grade == GRADES || tried[next.grades[0]][next.grades[1]] ||
                (move < 2 && cells_of(work, &next) > sf_min(MOST_CELLS, work->budget))) {
                continue;
            }
            tried[next.grades[0]][next.grades[1]] = true;
            SF_TRY(place_rows(work, &next));
            measure(work, &next, work->spaces);
            if (worth(work, &next) > worth(work, pair)) {
                *pair = next;
                moved = true;
            }
        }
    }
    pair->is_refined = true;
    return STEADFIT_OK;
}

static void take_from_residuals(const search *work, const candidate *pair) {
    workspace *space = work->spaces;
    const grid *a = grid_of(work, pair, 0);
    const grid *b = grid_of(work, pair, 1);
    const int64_t rows = work->fit->data->x.rows;
    for (int32_t output = 0; output < work->fit->problem.loss.outputs; output++) {
        sum_moments(work, pair, output, space);
        fill_whole(&a->axis, &b->axis, space);
        (void)evidence(work, &space->whole, pair->factor, space);
        for (int64_t i = 0; i < rows; i++) {
            const int k = (int)a->places[i];
            const int l = (int)b->places[i];
            const double u = a->places[i] - (float)k;
            const double v = b->places[i] - (float)l;
            const double *near = space->step + (int64_t)k * b->axis.count + l;
            const double *far = near + b->axis.count;
            const double step = (1 - u) * (near[0] + v * (near[1] - near[0])) +
                                u * (far[0] + v * (far[1] - far[0]));
            work->residuals->slopes[output * rows + i] -=
                work->residuals->curvatures[output * rows + i] * step;
        }
    }
}

/* A pair that only just passed might as well have failed, and the jump between the two is freedom
 * too (Tibshirani 2015). `margin` is what it passed by. */
static steadfit_status take(search *work, candidate *pair, double margin) {
    sf_basis *basis = work->fit->basis;
    for (int side = 0; side < 2; side++) {
        const sf_term_axis *axis = &work->axes->list[pair->axes[side]];
        if (axis->kind != SF_AXIS_LEVELS &&
            !sf_curve_of(&basis->terms, axis->feature, axis->kind)) {
            sf_basis_add(basis, axis, NULL, sf_problem_curvature(&work->fit->problem),
                         work->fit->memory);
        }
    }
    sf_basis_add(basis, &grid_of(work, pair, 0)->axis, &grid_of(work, pair, 1)->axis, pair->factor,
                 work->fit->memory);
    take_from_residuals(work, pair);
    basis->flattery += JUMP * pair->gain * exp(-sf_max(margin, 0) / LUCK);
    pair->is_chosen = true;
    work->chosen++;
    work->budget -= cells_of(work, pair);
    work->noise = sf_residual_noise(work->fit, work->residuals);
    return work->fit->memory->failed ? SF_OUT_OF_MEMORY(sf_fit_error(work->fit)) : STEADFIT_OK;
}

static steadfit_status choose(search *work) {
    const sf_terms_spec *spec = &work->fit->spec->terms;
    const bool must_pay = spec->pair_count == 0;
    const int64_t most = must_pay              ? MOST_CHOSEN
                         : spec->chooses_pairs ? spec->pair_count
                                               : INT64_MAX;
    const double bar = BAR * log((double)work->count);
    while (work->chosen < sf_min_count(most, work->count)) {
        candidate *best = NULL;
        for (candidate *pair = work->list; pair < work->list + work->count; pair++) {
            best = !pair->is_chosen && (best == NULL || worth(work, pair) > worth(work, best))
                       ? pair
                       : best;
        }
        SF_TRY(sf_run_poll(sf_fit_run(work->fit), "choosing pairs", 0));
        if (best == NULL || (must_pay && (work->budget <= 0 || !(worth(work, best) > bar)))) {
            break;
        }
        if (best->age < work->chosen) {
            measure(work, best, work->spaces);
        } else if (!best->is_refined) {
            SF_TRY(refine(work, best));
        } else {
            SF_TRY(take(work, best, spec->chooses_pairs ? worth(work, best) - bar : INFINITY));
        }
    }
    return STEADFIT_OK;
}

/* ---- The candidates ---------------------------------------------------------------------- */

int64_t sf_most_pairs(const sf_terms_spec *spec) {
    return spec->chooses_pairs ? sf_max_count(spec->pair_count, MOST_CHOSEN)
                               : spec->pair_count * SF_AXIS_LEVELS * SF_AXIS_LEVELS;
}

static bool is_named(const sf_terms_spec *spec, int64_t a, int64_t b) {
    bool found = false;
    for (const int64_t *at = spec->named; at < spec->named + 2 * spec->pair_count; at += 2) {
        found |= (at[0] == a && at[1] == b) || (at[0] == b && at[1] == a);
    }
    return found;
}

/* Of very many axes, those are tried that move the scores most. */
static void mark_strongest(const search *work, double *strengths, bool *is_tried) {
    const sf_fit *fit = work->fit;
    const int32_t outputs = fit->problem.loss.outputs;
    const sf_design *design = fit->problem.design;
    for (int64_t k = 0; k < work->axes->count; k++) {
        const sf_term_axis *axis = &work->axes->list[k];
        const sf_term *curve = sf_curve_of(&fit->basis->terms, axis->feature, axis->kind);
        const int64_t first = curve != NULL ? sf_cells_of(fit->basis, curve).first : 0;
        const bool has_levels = axis->kind == SF_AXIS_LEVELS;
        for (int32_t c = -!has_levels; c < (curve != NULL || has_levels ? axis->count : 0); c++) {
            const int64_t j = c < 0        ? axis->feature
                              : has_levels ? (int64_t)axis->knots[c]
                                           : first + c;
            for (int32_t o = 0; o < outputs && j >= 0; o++) {
                strengths[k] += pow(fit->solution.coefficients[j * outputs + o], 2) *
                                (c < 0 ? 1 : sf_design_center(design, j));
            }
        }
    }
    sf_ranked strongest[MOST_AXES];
    const int count = sf_largest(work->axes->count, strengths, -1, MOST_AXES, strongest);
    for (int k = 0; k < count; k++) {
        is_tried[strongest[k].position] = true;
    }
}

static steadfit_status check_named(const search *work) {
    const sf_terms_spec *spec = &work->fit->spec->terms;
    for (int64_t k = 0; k < spec->pair_count && !spec->chooses_pairs; k++) {
        const sf_terms_spec own = {.named = spec->named + 2 * k, .pair_count = 1};
        bool is_listed = false;
        for (const candidate *pair = work->list; pair < work->list + work->count; pair++) {
            is_listed |= is_named(&own, work->axes->list[pair->axes[0]].input,
                                  work->axes->list[pair->axes[1]].input);
        }
        if (!is_listed) {
            return SF_FAIL(sf_fit_error(work->fit), STEADFIT_BAD_ARGUMENT,
                           "--pairs: pair %lld has too little to tell apart; a number must vary, "
                           "and a category needs a level of %d rows or more",
                           (long long)k + 1, SF_FEWEST_PAIRED_ROWS);
        }
    }
    return STEADFIT_OK;
}

static steadfit_status list_candidates(search *work) {
    const sf_terms_spec *spec = &work->fit->spec->terms;
    const sf_axes *axes = work->axes;
    work->grids = sf_arena_take(work->memory, axes->count, sizeof *work->grids);
    work->list = SF_NEW(work->memory, candidate, MOST_AXES * MOST_AXES + sf_most_pairs(spec));
    double *strengths = SF_NEW(work->memory, double, axes->count);
    bool *is_tried = SF_NEW(work->memory, bool, axes->count);
    if (work->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(work->fit));
    }
    mark_strongest(work, strengths, is_tried);
    const int grade = work->residuals->rows < ROWS_FOR_FINE ? 1 : 2;
    const double factor = sf_problem_curvature(&work->fit->problem) / 2000;
    for (int64_t b = 0; b < axes->count; b++) {
        for (int g = 0; g < GRADES; g++) {
            const bool nearly_all = 4 * KNOTS[g] >= 3 * axes->list[b].count;
            work->grids[b][g].axis =
                sf_coarsen(&axes->list[b], nearly_all ? SF_AXIS_KNOTS : KNOTS[g]);
        }
        for (int64_t a = 0; a < b; a++) {
            if (spec->chooses_pairs ? is_tried[a] && is_tried[b]
                                    : is_named(spec, axes->list[a].input, axes->list[b].input)) {
                work->list[work->count] =
                    (candidate){.axes = {a, b}, .grades = {grade, grade}, .factor = factor};
                SF_TRY(place_rows(work, &work->list[work->count++]));
            }
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_choose_pairs(const sf_fit *fit, const sf_axes *axes, sf_residuals *residuals) {
    SF_SCOPED_ARENA(memory);
    const sf_run run = sf_run_alone(sf_fit_run(fit));
    const int32_t outputs = fit->problem.loss.outputs;
    const double budget = SF_TERM_BUDGET / sqrt(outputs);
    search work = {.fit = fit,
                   .axes = axes,
                   .residuals = residuals,
                   .memory = &memory,
                   .spaces = SF_NEW(&memory, workspace, run.threads),
                   .noise = sf_residual_noise(fit, residuals),
                   .budget = sf_max(budget - (double)fit->problem.design->x->columns, budget / 3)};
    SF_TRY(list_candidates(&work));
    SF_TRY(check_named(&work));
    SF_TRY(sf_run_jobs(&run, "choosing pairs", work.count,
                       outputs * (1e5 + 20 * (double)fit->data->x.rows), measure_first, &work));
    double top = 0;
    for (int64_t k = 0; k < work.count; k++) {
        top += pow(sf_max(work.list[k].gain, 0), 2);
    }
    work.price = LEAST_PRICE + PRICE_SHARE * sqrt(top) / work.budget;
    return choose(&work);
}
