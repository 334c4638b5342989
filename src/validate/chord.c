/* The chord method: Newton's iteration with a matrix that stays fixed.
 *
 * Each row's refit keeps the Hessian of the full fit, less that row, as its matrix. The refits
 * then differ only in their gradients, and one pass with many outputs gives them all.
 *
 * For logistic, |loss'''| <= loss''. A change d of the coefficients, of length |d| in that matrix,
 * moves no score by more than u = k |d|, with k^2 = max q / (1 - h), so the Hessian keeps e^-u of
 * its size. With a gradient of length v there, and a = e^u v k < 1, the optimum is within
 * -log(1 - a) / k. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "platform/blas.h"
#include "validate/validator.h"

enum { SLOTS = 48, MOST_STEPS = 40 };

/* A step this much shorter than the row's first is as near as rounding lets it come. */
static const double ROUNDING = 1e-9;
static const double SLOWEST_RATE = 0.85;

/* What all processes must know of a row. */
typedef struct row_facts {
    double score;
    double cut;
    double form;
    double curvature; /* what leaves with it */
    double slope;     /* likewise */
} row_facts;

enum { FACT_COUNT = sizeof(row_facts) / sizeof(double) };

typedef struct slot {
    int64_t item; /* in the request's list */
    int64_t row;  /* -1 if another process has it */
    row_facts facts;
    int steps;
    double length; /* a bound on |d| */
    double last_step;
    double *change; /* d */
    double *packed; /* z, and room for the facts */
    double *pulled; /* H^-1 z */
} slot;

typedef struct iteration {
    sf_validator *validator;
    const sf_chord_request *request;
    sf_packer packer;
    sf_passes passes;
    slot slots[SLOTS];
    int busy;
    int64_t admitted;
    double *coefficients, *gradients, *steps; /* width x busy */
} iteration;

static sf_totals slopes_of_block(const void *context, const sf_block *block) {
    const iteration *work = context;
    const sf_problem *problem = &work->validator->problem;
    const sf_range rows = block->rows;
    sf_problem_slopes_side_by_side(problem, rows, work->busy, block->scores, block->scratch,
                                   block->multipliers);
    sf_problem_weigh(problem, rows, work->busy, block->multipliers);
    for (int s = 0; s < work->busy; s++) {
        const int64_t row = work->slots[s].row;
        if (row >= rows.first && row < rows.first + rows.count) {
            block->multipliers[(row - rows.first) * work->busy + s] *=
                1 - work->validator->units.leaving[row] / sf_problem_share(problem, row);
        }
    }
    return (sf_totals){{0}};
}

static void fetch_row(const iteration *work, int64_t unit, slot *own) {
    const sf_validator *validator = work->validator;
    const int64_t width = sf_problem_size(&validator->problem);
    const int64_t row = own->row = sf_unit_first_row(&validator->units, unit);
    memset(own->packed, 0, (size_t)(width + FACT_COUNT) * sizeof(double));
    if (row >= 0) {
        const double leaving = validator->units.leaving[row];
        const row_facts facts = {validator->point.scores[row], sf_row_cut(validator, row),
                                 validator->forms[row], leaving * validator->point.curvatures[row],
                                 leaving * validator->slopes[row]};
        sf_pack_row(&work->packer, row, 1, false, own->packed);
        memcpy(own->packed + width, &facts, sizeof facts);
    }
    sf_rows_sum_array(validator->problem.design->x, width + FACT_COUNT, own->packed);
    memcpy(&own->facts, own->packed + width, sizeof own->facts);
}

static void start_from_newton_step(int64_t width, slot *own) {
    const double rest = 1 - own->facts.curvature * own->facts.form;
    const double pull = own->facts.slope / rest;
    for (int64_t j = 0; j < width; j++) {
        own->change[j] = pull * own->pulled[j];
    }
    own->steps = 0;
    own->length = fabs(pull) * sqrt(own->facts.form * rest);
    own->last_step = INFINITY;
}

/* Fills the free slots with the next rows. */
static void admit(iteration *work) {
    const int width = (int)sf_problem_size(&work->validator->problem);
    const int count = (int)sf_min_count(SLOTS - work->busy, work->request->count - work->admitted);
    slot *fresh = work->slots + work->busy;
    if (count == 0) {
        return;
    }
    for (int s = 0; s < count; s++) {
        fresh[s].item = work->admitted++;
        fetch_row(work, work->request->units[fresh[s].item], &fresh[s]);
        SF_BLAS(cblas_dcopy(width, fresh[s].packed, 1, work->steps + s, count));
    }
    sf_factor_solve(&work->validator->hessian, count, work->steps);
    for (int s = 0; s < count; s++) {
        SF_BLAS(cblas_dcopy(width, work->steps + s, count, fresh[s].pulled, 1));
        start_from_newton_step(width, &fresh[s]);
    }
    work->busy += count;
}

static void find_gradients(iteration *work) {
    const sf_validator *validator = work->validator;
    const sf_problem *problem = &validator->problem;
    const int width = (int)sf_problem_size(problem);
    const int busy = work->busy;
    for (int64_t j = 0; j < width; j++) {
        for (int s = 0; s < busy; s++) {
            work->coefficients[j * busy + s] =
                validator->point.coefficients[j] + work->slots[s].change[j];
        }
    }
    work->passes.outputs = busy;
    sf_passes_run(&work->passes,
                  (sf_pass){work->coefficients, NULL, slopes_of_block, work, work->gradients});
    sf_penalty_add_product(problem, busy, problem->penalty.lambda, work->coefficients,
                           work->gradients);
    memcpy(work->steps, work->gradients, (size_t)width * busy * sizeof(double));
    sf_factor_solve(&validator->hessian, busy, work->steps);
}

/* A bound on the distance to the optimum after the step for a gradient of this length. Where the
 * Hessian is within e^+-u of the matrix, the step leaves e^u - 1 of the distance before it. */
static double distance_left(const iteration *work, const slot *own, double rest, double gradient) {
    if (!work->validator->problem.loss.kind->self_concordant) {
        return gradient * SLOWEST_RATE / (1 - SLOWEST_RATE);
    }
    const double reach = sqrt(work->request->largest_form / rest);
    const double a = exp(reach * own->length) * gradient * reach;
    const double before = a < 1 && reach > 0 ? -log1p(-a) / reach : INFINITY;
    return sf_min(before + gradient, expm1(reach * (own->length + before)) * before);
}

/* Takes the slot's step, by Sherman and Morrison. Returns true if the slot is done with. */
static bool advance(const iteration *work, int s, slot *own) {
    sf_validator *validator = work->validator;
    const sf_kernels *kernels = validator->problem.loss.kernels;
    const int width = (int)sf_problem_size(&validator->problem);
    const double curvature = own->facts.curvature;
    const double rest = 1 - curvature * own->facts.form;
    const double along = SF_BLAS(cblas_ddot(width, own->packed, 1, work->steps + s, work->busy));
    const double plain =
        SF_BLAS(cblas_ddot(width, work->gradients + s, work->busy, work->steps + s, work->busy));
    const double step = sqrt(sf_max(plain, 0) + curvature * along * along / rest);
    const bool rounded = step <= ROUNDING * own->length ||
                         (step < 1e3 * ROUNDING * own->length && step > own->last_step);
    const double distance = rounded ? 0 : distance_left(work, own, rest, step);
    const double error = sqrt(own->facts.form / rest) * distance;
    if (!rounded && !(step <= SLOWEST_RATE * own->last_step && ++own->steps < MOST_STEPS)) {
        work->request->errors[own->item] = INFINITY;
        return true;
    }
    SF_BLAS(cblas_daxpy(width, -1, work->steps + s, work->busy, own->change, 1));
    kernels->add(width, -curvature * along / rest, own->pulled, own->change);
    own->length += step;
    own->last_step = step;

    const double score = own->facts.score + kernels->dot(width, own->packed, own->change);
    const bool classes = validator->problem.loss.kind->task != SF_REGRESSION;
    const bool undecided = classes && error > 0 && fabs(score - own->facts.cut) <= error;
    if (undecided || !(error <= work->request->allowed[own->item])) {
        return false;
    }
    if (own->row >= 0) {
        validator->result.scores[own->row] = score;
    }
    work->request->errors[own->item] = error;
    return true;
}

static void advance_all(iteration *work) {
    bool done[SLOTS];
    const int busy = work->busy;
    for (int s = 0; s < busy; s++) {
        done[s] = advance(work, s, &work->slots[s]);
    }
    work->busy = 0;
    for (int s = 0; s < busy; s++) {
        if (!done[s]) {
            const slot freed = work->slots[work->busy];
            work->slots[work->busy++] = work->slots[s];
            work->slots[s] = freed;
        }
    }
}

steadfit_status sf_chord_iterate(sf_validator *validator, const sf_chord_request *request) {
    SF_SCOPED_ARENA(memory);
    const sf_design *design = validator->problem.design;
    const int64_t width = sf_design_width(design);
    iteration work = {.validator = validator,
                      .request = request,
                      .packer = sf_packer_create(design, &memory),
                      .passes = sf_passes_create(design, SLOTS, &memory),
                      .coefficients = SF_NEW(&memory, double, (width * SLOTS)),
                      .gradients = SF_NEW(&memory, double, (width * SLOTS)),
                      .steps = SF_NEW(&memory, double, (width * SLOTS))};
    for (int s = 0; s < SLOTS; s++) {
        work.slots[s] = (slot){.change = SF_NEW(&memory, double, width),
                               .packed = SF_NEW(&memory, double, width + FACT_COUNT),
                               .pulled = SF_NEW(&memory, double, width)};
    }
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    while (work.admitted < request->count || work.busy > 0) {
        admit(&work);
        find_gradients(&work);
        advance_all(&work);
        SF_TRY(sf_run_poll(design->run, "finishing rows",
                           (double)(work.admitted - work.busy) / (double)request->count));
    }
    return STEADFIT_OK;
}
