/* A gradient method's learning curve: its run again, with a fifth of the rows held out. */
#include <math.h>
#include <string.h>

#include "audit/experiments.h"
#include "base/error.h"
#include "base/scalar.h"
#include "fit/validation.h"
#include "resample/folds.h"
#include "solvers/stochastic/linear.h"

enum { FOLDS = 5 };

/* Sums over a fold's rows, by weight. */
typedef struct tally {
    double weight;
    double losses[SF_LEARNING_POINTS];
} tally;

typedef struct experiment {
    const sf_fit *fit;
    sf_units units;
    sf_folds folds;
    int marks;
    int64_t epochs[SF_LEARNING_POINTS]; /* from 0, which is the start */
    tally kept[FOLDS];
    tally held[FOLDS];
} experiment;

typedef struct rerun {
    experiment *work;
    int64_t fold;
    int mark;
    sf_problem kept; /* these two have no penalty */
    sf_problem held;
    sf_solution seen;
} rerun;

/* Evenly on a log scale, which with few epochs is every one. */
static void place_marks(experiment *work) {
    const int64_t last = work->fit->gradient.config.epochs;
    for (work->marks = 1; work->epochs[work->marks - 1] < last; work->marks++) {
        const double share = (double)work->marks / (SF_LEARNING_POINTS - 1);
        const int64_t spaced = llround(pow((double)last, share));
        const int64_t next = work->epochs[work->marks - 1] + 1;
        work->epochs[work->marks] = work->marks == 1 || spaced < next ? next : spaced;
    }
}

static steadfit_status measure(rerun *self, const sf_problem *rows, tally *sums) {
    SF_TRY(sf_objective_at(rows, &self->seen));
    sums->weight = rows->total_weight;
    sums->losses[self->mark] = rows->total_weight * self->seen.objective;
    return STEADFIT_OK;
}

static steadfit_status see_epoch(void *context, const sf_epoch *epoch, bool *stop) {
    rerun *self = context;
    experiment *work = self->work;
    *stop = false;
    if (epoch->number == work->epochs[self->mark]) {
        memcpy(self->seen.coefficients, epoch->output,
               (size_t)sf_problem_size(&self->kept) * sizeof(double));
        SF_TRY(measure(self, &self->kept, &work->kept[self->fold]));
        SF_TRY(measure(self, &self->held, &work->held[self->fold]));
        self->mark++;
    }
    return STEADFIT_OK;
}

static steadfit_status run_fold(void *context, const sf_fold *fold) {
    SF_SCOPED_ARENA(memory);
    rerun self = {.work = context, .fold = fold->number};
    const sf_fit *fit = self.work->fit;
    const sf_problem *whole = &fit->problem;
    const int64_t rows = sf_problem_rows(whole);
    double *coefficients = SF_NEW(&memory, double, sf_problem_size(whole));
    self.seen = (sf_solution){.coefficients = SF_NEW(&memory, double, sf_problem_size(whole)),
                              .scores = SF_NEW(&memory, double, (rows * whole->loss.outputs))};
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(fold->refit.run->error);
    }
    sf_problem problem;
    SF_TRY(sf_refit_pose(&fold->refit, NULL, &memory, &problem));
    self.kept = sf_problem_unpenalised(&problem);
    self.held = self.kept;
    self.held.weights = fold->held;
    self.held.total_weight = fold->held_weight;

    sf_sgd_config config = fit->gradient.config;
    sf_step_view view;
    bool stop = false;
    (void)sf_gradient_start(fit->spec, &fit->problem, coefficients);
    SF_TRY(see_epoch(&self, &(sf_epoch){.output = coefficients}, &stop));
    SF_TRY(sf_step_view_create(&problem, &config, &memory, &view));
    return sf_descend(&view, &config, (sf_observer){.see = see_epoch, .context = &self},
                      coefficients);
}

static double mean_loss(const tally *folds, int runs, int mark) {
    double loss = 0;
    double weight = 0;
    for (int fold = 0; fold < runs; fold++) {
        loss += folds[fold].losses[mark];
        weight += folds[fold].weight;
    }
    return loss / weight;
}

static steadfit_status sum_up(const experiment *work, int runs, sf_audit *audit) {
    sf_learning_curve *curve = SF_NEW(work->fit->memory, sf_learning_curve, 1);
    if (curve == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(work->fit));
    }
    *curve = (sf_learning_curve){.folds = work->folds.count, .runs = runs, .count = work->marks};
    for (int mark = 0; mark < work->marks; mark++) {
        curve->points[mark] =
            (sf_learning_point){work->epochs[mark], mean_loss(work->kept, runs, mark),
                                mean_loss(work->held, runs, mark)};
    }
    audit->learning = curve;
    return STEADFIT_OK;
}

steadfit_status sf_trace_learning(sf_audit *audit) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = audit->fit;
    const sf_sampling sampling = sf_fit_sampling(fit);
    experiment work = {.fit = fit, .units = sf_units_create(&fit->problem, &sampling, &memory)};
    const int32_t folds = (int32_t)sf_min_count(FOLDS, work.units.place.total);
    if (!memory.failed && folds >= 2) {
        work.folds = sf_deal_folds(&fit->problem, &work.units, folds, &memory);
    }
    if (memory.failed || folds < 2) {
        return memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
    }
    place_marks(&work);
    const int runs = sf_can_afford(fit, folds) ? work.folds.count : 1;
    const steadfit_status status = sf_cross_validate(&(sf_cross_validation){
        .refit = {.problem = &fit->problem, .renormalises = true, .levels = &sampling.levels},
        .folds = &work.folds,
        .used = runs,
        .job_cost = sf_fit_job_cost(fit),
        .fit = run_fold,
        .context = &work,
        .stage = "tracing the learning curve"});
    if (status == STEADFIT_OK) {
        return sum_up(&work, runs, audit);
    }
    return status == STEADFIT_FIT_FAILED ? STEADFIT_OK : status;
}
