/* On a distribution of eight rows, whose true risk is a sum: over many samples, do the bounds
 * hold as often as they say? */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "trial.h"

enum { KINDS = 8, SAMPLES = 200, ROWS = 300 };

static const double DELTA = 0.2;

/* x, y and probability. The rows have norm 1. */
static const double SUPPORT[KINDS][5] = {
    {1, 0, 0, 1, 0.22},  {-1, 0, 0, -1, 0.22},   {0.8, 0.6, 0, 1, 0.2},   {-0.8, 0, 0.6, -1, 0.2},
    {0, 1, 0, -1, 0.05}, {0, 0.6, 0.8, 1, 0.05}, {0.6, 0, 0.8, -1, 0.03}, {-0.6, -0.8, 0, 1, 0.03},
};

static void draw_sample(uint64_t seed, trial_rows *rows) {
    dice from = dice_of(seed);
    rows->count = ROWS;
    for (int i = 0; i < ROWS; i++) {
        int kind = 0;
        for (double left = draw_unit(&from); kind < KINDS - 1 && left >= SUPPORT[kind][4]; kind++) {
            left -= SUPPORT[kind][4];
        }
        memcpy(rows->x[i], SUPPORT[kind], sizeof rows->x[i]);
        rows->y[i] = SUPPORT[kind][3];
    }
}

static double margin_of(const double *w, int kind) {
    const double *row = SUPPORT[kind];
    return row[3] * (w[0] * row[0] + w[1] * row[1] + w[2] * row[2]);
}

static double true_loss(const double *w) {
    double sum = 0;
    for (int kind = 0; kind < KINDS; kind++) {
        sum += SUPPORT[kind][4] * log1p(exp(-margin_of(w, kind)));
    }
    return sum;
}

static double true_error(const double *w) {
    double sum = 0;
    for (int kind = 0; kind < KINDS; kind++) {
        sum += SUPPORT[kind][4] * (margin_of(w, kind) <= 0);
    }
    return sum;
}

/* The least true loss plus penalty within a ball, by projected descent. */
static double best_risk(double lambda, double radius) {
    double w[3] = {0};
    double square = 0;
    for (int step = 0; step < 3000; step++) {
        double next[3];
        for (int j = 0; j < 3; j++) {
            double slope = lambda * w[j];
            for (int kind = 0; kind < KINDS; kind++) {
                const double *row = SUPPORT[kind];
                slope -= row[4] * row[3] * row[j] / (1 + exp(margin_of(w, kind)));
            }
            next[j] = w[j] - slope / (0.25 + lambda);
        }
        const double shrink = fmin(1, radius / hypot(next[0], hypot(next[1], next[2])));
        square = 0;
        for (int j = 0; j < 3; j++) {
            w[j] = shrink * next[j];
            square += w[j] * w[j];
        }
    }
    return true_loss(w) + lambda / 2 * square;
}

typedef struct truth {
    double loss;
    double gap;
    double error;
} truth;

typedef struct study {
    truth truths[SAMPLES];
    steadfit_report *reports[SAMPLES];
    truth mean;
} study;

static void conduct(const char *words, study *result) {
    static trial_rows rows;
    trial_scratch scratch;
    char all[300];
    result->mean = (truth){0};
    for (int k = 0; k < SAMPLES; k++) {
        (void)snprintf(all, sizeof all, "certify 1 no-intercept true delta %g seed %d %s", DELTA, k,
                       words);
        steadfit_options *options = trial_options(all);
        draw_sample((uint64_t)k, &rows);
        steadfit_data *data = trial_data(&rows, &scratch);
        steadfit_model *model = NULL;
        steadfit_error error;
        assert_ok(steadfit_fit(data, options, &model, &result->reports[k], &error), &error);
        const double *w = steadfit_model_weights(model);
        const double gap = true_loss(w) - steadfit_report_number(result->reports[k], "train.loss");
        result->truths[k] = (truth){true_loss(w), gap, true_error(w)};
        result->mean.loss += true_loss(w) / SAMPLES;
        result->mean.gap += gap / SAMPLES;
        steadfit_model_free(model);
        steadfit_data_free(data);
        steadfit_options_free(options);
    }
}

static double proven(const study *of, int sample, const char *name) {
    assert_string_equal(guarantee_status(of->reports[sample], name), "proven");
    return guarantee_number(of->reports[sample], name, "value");
}

static void require_likely_bounds(const study *of) {
    int mcdiarmid = 0;
    int moments = 0;
    int margin = 0;
    for (int k = 0; k < SAMPLES; k++) {
        mcdiarmid += !(of->truths[k].gap <= proven(of, k, "gap-mcdiarmid"));
        moments += !(of->truths[k].gap <= proven(of, k, "gap-moments"));
        margin += !(of->truths[k].error <= proven(of, k, "margin-bound"));
        assert_true(proven(of, k, "margin-bound") < 1);
    }
    assert_true(fmax(fmax(mcdiarmid, moments), margin) <= DELTA * SAMPLES);
}

static void release(study *of) {
    for (int k = 0; k < SAMPLES; k++) {
        steadfit_report_free(of->reports[k]);
    }
}

static void the_exact_solvers_bounds_hold(void **state) {
    (void)state;
    static study found;
    conduct("lambda 0.5", &found);
    require_likely_bounds(&found);
    const double rival_norm = guarantee_number(found.reports[0], "rlm-smooth-oracle", "rival_norm");
    assert_true(fabs(found.mean.gap) <= proven(&found, 0, "expected-gap"));
    assert_true(found.mean.gap <= proven(&found, 0, "rlm-smooth"));
    assert_true(found.mean.loss <= best_risk(0.5, INFINITY) + proven(&found, 0, "rlm-oracle"));
    assert_true(found.mean.loss <=
                best_risk(0, rival_norm) + proven(&found, 0, "rlm-smooth-oracle"));
    release(&found);
}

static void the_bounds_survive_a_choice_by_bound(void **state) {
    (void)state;
    static study found;
    conduct("", &found);
    require_likely_bounds(&found);
    release(&found);
    conduct("solver sgd lambda 0 step 0.002 epochs 4 stop-by-bound true", &found);
    require_likely_bounds(&found);
    release(&found);
}

static void the_bounds_of_one_pass_hold(void **state) {
    (void)state;
    static study found;
    conduct("solver sgd lambda 0 epochs 1 radius 1 schedule constant step 0.115 average visited",
            &found);
    require_likely_bounds(&found);
    const double best = best_risk(0, 1);
    int failures = 0;
    for (int k = 0; k < SAMPLES; k++) {
        failures += !(found.truths[k].loss <= best + proven(&found, k, "sgd-one-pass"));
    }
    assert_true(failures <= DELTA * SAMPLES);
    assert_true(found.mean.loss <= best + proven(&found, 0, "sgd-one-pass-mean"));
    assert_true(fabs(found.mean.gap) <= proven(&found, 0, "expected-gap"));
    release(&found);
}

/* ---- A caller's objective -------------------------------------------------------------- */

static double coin(void *context, int64_t row, const double *parameters, double *gradient) {
    (void)parameters;
    (void)gradient;
    return (double)sf_random_below(*(const uint64_t *)context, (uint64_t)row, 2);
}

/* A learner that ignores its data has gamma = 0, and still has a gap. A bound without M would
 * fail half of the time; this one is Hoeffding's, and half of it is too little. */
static void a_constant_predictor_needs_the_range(void **state) {
    (void)state;
    steadfit_options *options = trial_options("epochs 1 step 1 delta 0.05");
    int failures = 0;
    int failures_of_half = 0;
    for (uint64_t seed = 0; seed < 1000; seed++) {
        uint64_t key = sf_random(seed, 0);
        const steadfit_objective objective = {.rows = 101,
                                              .size = 1,
                                              .context = &key,
                                              .loss = coin,
                                              .lipschitz = 1e-9,
                                              .smoothness = 1e-9,
                                              .loss_range = 1,
                                              .convex = true};
        double parameter = 0;
        steadfit_report *report = NULL;
        steadfit_error error;
        assert_ok(steadfit_minimise(&objective, options, &parameter, &report, &error), &error);
        const double gap = 0.5 - steadfit_report_number(report, "train.loss");
        const double bound = guarantee_number(report, "gap-mcdiarmid", "value");
        failures += !(gap <= bound);
        failures_of_half += gap > bound / 2;
        steadfit_report_free(report);
    }
    assert_true(failures <= 50 && failures_of_half > 50);
    steadfit_options_free(options);
}

/* (1 + sin(w + phase)) / 2 lies in [0, 1], with rho = beta = 1/2. */
static double wave(void *context, int64_t row, const double *parameters, double *gradient) {
    const double angle = parameters[0] + ((const double *)context)[row];
    if (gradient != NULL) {
        gradient[0] += cos(angle) / 2;
    }
    return (1 + sin(angle)) / 2;
}

static steadfit_report *ride(steadfit_objective objective, const char *words, double *result) {
    steadfit_options *options = trial_options(words);
    steadfit_report *report = NULL;
    steadfit_error error;
    *result = 0;
    assert_ok(steadfit_minimise(&objective, options, result, &report, &error), &error);
    steadfit_options_free(options);
    return report;
}

static steadfit_objective waves(int64_t rows, double *phases) {
    return (steadfit_objective){.rows = rows,
                                .size = 1,
                                .context = phases,
                                .loss = wave,
                                .lipschitz = 0.5,
                                .smoothness = 0.5,
                                .loss_range = 1};
}

/* The other rows sit on a peak, so they push the two runs apart: further than convexity allows. */
static void a_non_convex_run_stays_within_its_bound(void **state) {
    (void)state;
    static const char RUN[] = "epochs 1 step 0.1 schedule constant order file";
    double phases[40];
    for (int i = 0; i < 40; i++) {
        phases[i] = i == 0 ? 0 : M_PI / 2;
    }
    double first = 0;
    double second = 0;
    steadfit_report *report = ride(waves(40, phases), RUN, &first);
    phases[0] = M_PI;
    steadfit_report_free(ride(waves(40, phases), RUN, &second));
    const double bound = guarantee_number(report, "sgd-stability", "distance");
    assert_string_equal(guarantee_status(report, "sgd-stability"), "conditional");
    assert_close(bound, 2 * 0.1 * 0.5 * pow(1.05, 39), 1e-12);
    assert_true(fabs(first - second) <= bound && fabs(first - second) > 0.9 * bound);
    steadfit_report_free(report);
}

static void random_orders_give_the_non_convex_formula(void **state) {
    (void)state;
    static double phases[200];
    double result = 0;
    steadfit_report *report = ride(waves(200, phases), "epochs 5 step 6 schedule inverse", &result);
    const double growth = 0.5 * 6;
    const double formula = (1 + 1 / growth) / 199 * pow(2 * 6 * 0.25, 1 / (growth + 1)) *
                           pow(1000, growth / (growth + 1));
    assert_close(guarantee_number(report, "expected-gap", "value"), formula, 1e-12);
    /* It is a mean over orders, so the bounds for this run must not use it. */
    assert_true(guarantee_number(report, "gap-mcdiarmid", "value") > 100 * formula);
    steadfit_report_free(report);

    report = ride(waves(200, phases), "epochs 5 step 6 schedule inverse order file", &result);
    assert_true(guarantee_number(report, "expected-gap", "value") > 2 * formula);
    steadfit_report_free(report);
}

static void undeclared_constants_give_no_bound(void **state) {
    (void)state;
    static double phases[10];
    const char *const lost[] = {"sgd-stability", "sgd-stability", "gap-mcdiarmid"};
    for (int k = 0; k < 3; k++) {
        steadfit_objective objective = waves(10, phases);
        *(double *[]){&objective.lipschitz, &objective.smoothness, &objective.loss_range}[k] = 0;
        double result = 0;
        steadfit_report *report = ride(objective, "epochs 1 step 0.1", &result);
        assert_string_equal(guarantee_status(report, lost[k]), "none");
        steadfit_report_free(report);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_exact_solvers_bounds_hold),
        cmocka_unit_test(the_bounds_survive_a_choice_by_bound),
        cmocka_unit_test(the_bounds_of_one_pass_hold),
        cmocka_unit_test(a_constant_predictor_needs_the_range),
        cmocka_unit_test(a_non_convex_run_stays_within_its_bound),
        cmocka_unit_test(random_orders_give_the_non_convex_formula),
        cmocka_unit_test(undeclared_constants_give_no_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
