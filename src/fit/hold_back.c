#include "fit/hold_back.h"

#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "base/scalar.h"
#include "bounds/holdout.h"
#include "dataset/schema.h"
#include "dataset/subset.h"
#include "model/predict.h"

enum { WITNESS_STREAM = 12 };

/* ---- The split ------------------------------------------------------------------------- */

static double copies_of(const steadfit_data *data, int64_t row) {
    if (data->weights == NULL) {
        return 1;
    }
    return data->weights_are_counts ? data->weights[row] : data->weights[row] > 0;
}

/* Leaves one of each group's copies, each as likely as the next. */
static void keep_one_of_each_group(const steadfit_data *data, uint64_t key, double *copies,
                                   sf_arena *scratch) {
    double *seen = SF_NEW(scratch, double, data->group_count);
    int64_t *chosen = SF_NEW(scratch, int64_t, data->group_count);
    for (int64_t i = 0; i < data->x.rows && !scratch->failed; i++) {
        const int32_t group = data->groups[i];
        seen[group] += copies[i];
        if (sf_random_unit(key, (uint64_t)i) * seen[group] < copies[i]) {
            chosen[group] = i;
        }
    }
    for (int64_t i = 0; i < data->x.rows && !scratch->failed; i++) {
        copies[i] = copies[i] > 0 && chosen[data->groups[i]] == i;
    }
}

/* The rows with a positive amount. If `counted`, the amounts become their counts. NULL if no
 * process has any, or when memory runs out. */
static const steadfit_data *rows_with(const steadfit_data *data, const double *amounts,
                                      bool counted, sf_arena *memory) {
    steadfit_data *part = SF_NEW(memory, steadfit_data, 1);
    int64_t *rows = SF_NEW(memory, int64_t, data->x.rows);
    int64_t count = 0;
    for (int64_t i = 0; i < data->x.rows && !memory->failed; i++) {
        rows[count] = i;
        count += amounts[i] > 0;
    }
    if (memory->failed || !sf_rows_any(&data->x, count > 0)) {
        return NULL;
    }
    *part = sf_data_of_rows(data, count, rows, memory);
    if (counted) {
        part->weights = sf_pick(amounts, count, rows, memory);
        part->weights_are_counts = true;
    }
    return part;
}

steadfit_status sf_hold_back(const steadfit_data *data, const steadfit_options *options,
                             sf_arena *memory, sf_held_back *held, steadfit_error *error) {
    *held = (sf_held_back){.rest = data};
    if (options->risk.hold_back == 0) {
        return STEADFIT_OK;
    }
    SF_SCOPED_ARENA(scratch);
    const sf_pool pool = sf_pool_of(data);
    const uint64_t seed = options->solving.seed;
    const double *shares = sf_draw_held_back(&pool, options->risk.hold_back, seed, &scratch);
    double *leaving = SF_NEW(&scratch, double, data->x.rows);
    double *staying = SF_NEW(&scratch, double, data->x.rows);
    bool was_studied = false;
    for (int64_t i = 0; i < data->x.rows && !scratch.failed; i++) {
        leaving[i] = round(shares[i] * copies_of(data, i));
        staying[i] = copies_of(data, i) - leaving[i];
        was_studied |= shares[i] != (data->unstudied != NULL ? data->unstudied[i] : 0);
    }
    if (data->groups != NULL) {
        keep_one_of_each_group(data, sf_random(seed, WITNESS_STREAM), leaving, &scratch);
    }
    if (scratch.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    held->shaped_encoding = sf_rows_any(&data->x, was_studied) && options->gradient.start == NULL &&
                            sf_schema_is_learned(data->schema);
    held->rest = rows_with(data, staying, pool.counts != NULL, memory);
    held->rows = rows_with(data, leaving, true, memory);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (held->rest == NULL || held->rows == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has too few %s: --hold-back leaves none to %s",
                       data->name, data->groups != NULL ? "groups" : "rows",
                       held->rest == NULL ? "learn from" : "test on");
    }
    return STEADFIT_OK;
}

/* ---- The test -------------------------------------------------------------------------- */

/* A class that only held-back rows have is one that the model gets wrong. */
static void mark_errors(const steadfit_model *model, const steadfit_data *data,
                        const double *scores, double *wrong) {
    sf_decide(&model->task, model->threshold, data->x.rows, scores, wrong);
    for (int64_t i = 0; i < data->x.rows; i++) {
        wrong[i] = wrong[i] != sf_task_find_class(&model->task, data, i);
    }
}

/* The most that one row's loss counts for. It must not depend on the held-back rows, so it is the
 * range that --target-bound gives, or else the worst loss in training of the model or a constant.
 * That is rounded up to one digit, since the model's file keeps it. */
static double loss_cap(const sf_fit *fit) {
    const sf_problem *problem = &fit->problem;
    const double bound = fit->spec->bounds.target_bound;
    if (!isnan(bound)) {
        const sf_loss_domain domain = {fabs(problem->loss.kind->link->score(bound)), bound};
        const double range = problem->loss.kind->constants(&problem->loss, domain).range;
        if (isfinite(range)) {
            return range;
        }
    }
    double constant[SF_BLOCK_ROWS];
    double losses[SF_BLOCK_ROWS];
    double slopes[SF_BLOCK_ROWS];
    constant[0] = sf_problem_typical_score(problem);
    for (int i = 1; i < SF_BLOCK_ROWS; i++) {
        constant[i] = constant[0];
    }
    double worst = 0;
    for (int64_t done = 0; done < sf_problem_rows(problem); done += SF_BLOCK_ROWS) {
        const sf_range rows = sf_block_at(sf_problem_all(problem), done, SF_BLOCK_ROWS);
        for (int k = 0; k < 2; k++) {
            sf_problem_losses(problem, rows, k == 0 ? constant : fit->solution.scores + done,
                              losses, slopes, NULL);
            worst = sf_max(worst, problem->loss.kernels->largest_size(rows.count, losses));
        }
    }
    worst = sf_rows_max(problem->design->x, worst);
    const double unit = pow(10, floor(log10(worst)));
    return isnormal(unit) ? ceil(worst / unit) * unit : 1;
}

static void cap_losses(const sf_fit *fit, const steadfit_data *data, const double *scores,
                       double cap, double *losses) {
    const sf_loss *loss = &fit->problem.loss;
    const double declared = fit->spec->bounds.target_bound;
    const double bound = isnan(declared) ? INFINITY : declared;
    for (int64_t i = 0; i < data->x.rows; i++) {
        const double target = sf_clamp(data->targets[i], -bound, bound);
        double slope = 0;
        loss->kind->evaluate(loss, 1, scores + i, &target, losses + i, &slope, NULL);
        losses[i] = fmin(losses[i], cap);
    }
}

static sf_hypotheses hypotheses_of(const sf_fit *fit, const sf_held_back *held, bool drifts,
                                   double rows) {
    const sf_spec *spec = fit->spec;
    return (sf_hypotheses){.loss = &fit->problem.loss,
                           .rows = rows,
                           .target_bound = spec->bounds.target_bound,
                           .weighted = sf_fit_is_weighted(fit),
                           .grouped = held->rows->groups != NULL,
                           .has_layout = held->rows->origin != SF_FROM_ARRAYS,
                           .delta = spec->bounds.delta,
                           .choices = 1,
                           .dependent = {.held_back = held->shaped_encoding,
                                         .start = spec->resumed != NULL || spec->warm_start != NULL,
                                         .drift = drifts}};
}

steadfit_status sf_test_held_back(const sf_fit *fit, const sf_held_back *held,
                                  const steadfit_model *model, bool drifts, sf_holdout *holdout) {
    const steadfit_data *data = held->rows;
    double *scores = SF_NEW(fit->memory, double, (data->x.rows * fit->problem.loss.outputs));
    double *values = SF_NEW(fit->memory, double, data->x.rows);
    if (fit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(sf_model_scores(model, data, sf_fit_run(fit), scores));
    const bool has_classes = model->task.classes.count > 0;
    const double cap = has_classes ? 1 : loss_cap(fit);
    if (has_classes) {
        mark_errors(model, data, scores, values);
    } else {
        cap_losses(fit, data, scores, cap, values);
    }
    const sf_kernels *kernels = sf_fit_run(fit)->kernels;
    const double rows = sf_rows_sum(&data->x, kernels->sum(data->x.rows, data->weights));
    const double total = sf_rows_sum(&data->x, kernels->dot(data->x.rows, data->weights, values));
    const double delta = fit->spec->bounds.delta;
    *holdout = (sf_holdout){
        .scores = scores,
        .rows = rows,
        .total = total,
        .guarantee = {.bound = SF_HOLDOUT_BOUND,
                      .value = has_classes
                                   ? sf_binomial_bound(total, rows, delta)
                                   : cap * sf_hoeffding_bound(total / rows / cap, rows, delta),
                      .trivial = cap,
                      .is_likely = true,
                      .hypotheses = hypotheses_of(fit, held, drifts, rows)}};
    return STEADFIT_OK;
}
