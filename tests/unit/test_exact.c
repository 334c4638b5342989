/* The exact solver through the public API. The objective is recomputed here from the model, and
 * tests/test_exact.py checks the optima themselves against other solvers. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/random.h"
#include "check.h"
#include "generated.h"

static const char *const LOSSES[] = {"logistic",      "softmax", "hinge",
                                     "squared-hinge", "squared", "huber"};
static const char *const METHODS[] = {"newton", "newton-cg", "dual-ascent", "row-space", "qr"};

enum { LOSS_COUNT = 6, METHOD_COUNT = 5, MOST_KEPT = 64 };

static const double HUBER_K = 0.5;

typedef struct outcome {
    steadfit_status status;
    bool converged;
    double objective; /* recomputed */
    double gap;
    double weights[MOST_KEPT];
} outcome;

static double plain_loss(const char *loss, const double *scores, double y) {
    const double shortfall = fmax(0, 1 - y * scores[0]);
    const double residual = fabs(scores[0] - y);
    if (strcmp(loss, "softmax") == 0) {
        return log(exp(scores[0]) + exp(scores[1]) + exp(scores[2])) - scores[(int)y];
    }
    if (strcmp(loss, "logistic") == 0) {
        return log1p(exp(-y * scores[0]));
    }
    if (strstr(loss, "hinge") != NULL) {
        return strcmp(loss, "hinge") == 0 ? shortfall : shortfall * shortfall;
    }
    const bool linear = strcmp(loss, "huber") == 0 && residual > HUBER_K;
    return linear ? HUBER_K * (residual - HUBER_K / 2) : residual * residual / 2;
}

static double plain_objective(const generated *problem, const double *row_weights, const char *loss,
                              double lambda, const steadfit_model *model) {
    const double *w = steadfit_model_weights(model);
    const int32_t outputs = steadfit_model_outputs(model);
    double sum = 0;
    double total = 0;
    for (int64_t i = 0; i < problem->rows; i++) {
        double scores[3] = {0};
        for (int32_t k = 0; k < outputs && k < 3; k++) {
            scores[k] = steadfit_model_intercepts(model)[k];
            for (int64_t j = 0; j < problem->columns; j++) {
                scores[k] += problem->x[i * problem->columns + j] * w[k * problem->columns + j];
            }
        }
        const double weight = row_weights != NULL ? row_weights[i] : 1;
        sum += weight * plain_loss(loss, scores, problem->y[i]);
        total += weight;
    }
    double squares = 0;
    for (int64_t j = 0; j < outputs * problem->columns; j++) {
        squares += w[j] * w[j];
    }
    return sum / total + lambda / 2 * squares;
}

static outcome fit(generated *problem, int storage, const double *row_weights, const char *loss,
                   double lambda, const char *more) {
    steadfit_data *data = generated_data(problem, storage);
    steadfit_options *options =
        options_like("loss=%s lambda=%g %s%s", loss, lambda,
                     strcmp(loss, "huber") == 0 ? "huber-k=0.5 " : "", more);
    steadfit_error error;
    if (row_weights != NULL) {
        assert_ok(steadfit_data_set_weights(data, row_weights, false, &error), &error);
    }
    steadfit_model *model = NULL;
    steadfit_report *report = NULL;
    outcome result = {.status = steadfit_fit(data, options, &model, &report, &error)};
    if (result.status == STEADFIT_OK) {
        result.converged = steadfit_report_number(report, "converged") == 1;
        result.gap = steadfit_report_number(report, "optimality_gap");
        result.objective = plain_objective(problem, row_weights, loss, lambda, model);
        assert_close(steadfit_report_number(report, "objective"), result.objective, 1e-9);
        memcpy(result.weights, steadfit_model_weights(model),
               sizeof(double) * (problem->columns < MOST_KEPT ? problem->columns : MOST_KEPT));
    }
    steadfit_report_free(report);
    steadfit_model_free(model);
    steadfit_options_free(options);
    steadfit_data_free(data);
    return result;
}

/* The reported gap must cover the distance to the best objective known. */
static void assert_gap_is_true(outcome result, outcome best) {
    assert_int_equal(result.status, STEADFIT_OK);
    assert_true(best.converged);
    assert_true(result.objective - best.objective <= (result.gap + 1e-12) * result.objective);
}

static void assert_optimal(outcome result, outcome best) {
    assert_gap_is_true(result, best);
    assert_true(result.converged);
    assert_close(result.objective / best.objective, 1, 1e-4);
}

static void storage_kernels_and_threads_change_nothing(void **state) {
    (void)state;
    const char *const kernels[] = {"portable", steadfit_kernels()};
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        generated problem = generate(LOSSES[loss], 2500, 41, 0.3, loss);
        const outcome best = fit(&problem, 0, NULL, LOSSES[loss], 1e-3, "tol=1e-10");
        for (int storage = 0; storage < GENERATED_STORAGES; storage++) {
            char more[64];
            (void)snprintf(more, sizeof more, "kernels=%s threads=%d",
                           kernels[(storage / 2 + loss) % 2], 1 + storage % 3);
            assert_optimal(fit(&problem, storage, NULL, LOSSES[loss], 1e-3, more), best);
        }
        sf_arena_release(&problem.memory);
    }
}

static int check_methods(generated *problem, const double *weights, const char *loss, int variant) {
    const char *intercept = variant % 2 == 0 ? "" : "no-intercept=true";
    char more[96];
    (void)snprintf(more, sizeof more, "tol=1e-10 %s", intercept);
    const outcome best = fit(problem, 0, weights, loss, 0.02, more);
    int taken = 0;
    for (int method = 0; method < METHOD_COUNT; method++) {
        (void)snprintf(more, sizeof more, "method=%s %s", METHODS[method], intercept);
        const outcome result =
            fit(problem, (variant + method) % GENERATED_STORAGES, weights, loss, 0.02, more);
        if (result.status != STEADFIT_BAD_ARGUMENT) {
            taken++;
            assert_optimal(result, best);
            (void)snprintf(more, sizeof more, "method=%s max-passes=3 %s", METHODS[method],
                           intercept);
            assert_gap_is_true(fit(problem, 2, weights, loss, 0.02, more), best);
        }
    }
    return taken;
}

static void methods_agree_and_their_gaps_are_true(void **state) {
    (void)state;
    double weights[90];
    for (int i = 0; i < 90; i++) {
        weights[i] = i % 7 == 0 ? 0 : 3 * sf_random_unit(1, i);
    }
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        for (int variant = 0; variant < 8; variant++) {
            const bool wide = variant >= 4;
            generated problem = generate(LOSSES[loss], wide ? 30 : 90, wide ? 50 : 7, 0.6, variant);
            assert_true(check_methods(&problem, variant % 4 >= 2 ? weights : NULL, LOSSES[loss],
                                      variant) >= 2);
            sf_arena_release(&problem.memory);
        }
    }
}

static void weight_k_equals_k_copies(void **state) {
    (void)state;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        generated problem = generate(LOSSES[loss], 60, 5, 0.8, 9);
        generated copies = generate(LOSSES[loss], 90, 5, 0.8, 9);
        double counts[60];
        int64_t next = 0;
        for (int64_t i = 0; i < 60; i++) {
            counts[i] = (double)(i % 4);
            for (int64_t copy = 0; copy < i % 4; copy++, next++) {
                memcpy(copies.x + next * 5, problem.x + i * 5, 5 * sizeof(double));
                copies.y[next] = problem.y[i];
            }
        }
        const outcome counted = fit(&problem, 2, counts, LOSSES[loss], 0.1, "tol=1e-12");
        const outcome copied = fit(&copies, 0, NULL, LOSSES[loss], 0.1, "tol=1e-12");
        for (int j = 0; j < 5; j++) {
            assert_close(counted.weights[j], copied.weights[j], 1e-5);
        }
        sf_arena_release(&problem.memory);
        sf_arena_release(&copies.memory);
    }
}

/* Wide enough for threads to share dual sweeps. Copies of few rows make them overshoot. */
static void shared_sweeps_converge_and_repeat(void **state) {
    (void)state;
    enum { ROWS = 6000, COLUMNS = 16384, LENGTH = 100 };
    SF_SCOPED_ARENA(memory);
    int32_t *offsets = SF_NEW(&memory, int32_t, ROWS + 1);
    int32_t *indices = SF_NEW(&memory, int32_t, ROWS * LENGTH);
    float *values = SF_NEW(&memory, float, ROWS *LENGTH);
    double *y = SF_NEW(&memory, double, ROWS);
    for (int32_t distinct = 20; distinct <= ROWS; distinct *= 300) {
        for (int32_t entry = 0; entry < ROWS * LENGTH; entry++) {
            const int32_t draw = entry % (distinct * LENGTH);
            indices[entry] = entry % LENGTH * 160 + (int32_t)sf_random_below(1, draw, 160);
            values[entry] = (float)(0.2 * sf_random_unit(2, draw));
            offsets[entry / LENGTH + 1] = entry + 1;
            y[entry / LENGTH] = sf_random_unit(3, entry) < 0.3 + values[entry] ? 1 : -1;
        }
        steadfit_data *data = NULL;
        steadfit_error error;
        assert_ok(steadfit_data_from_csr(ROWS, COLUMNS, STEADFIT_INT32, offsets, STEADFIT_INT32,
                                         indices, STEADFIT_FLOAT32, values, NULL, &data, &error),
                  &error);
        assert_ok(steadfit_data_set_targets(data, y, &error), &error);
        double objectives[3];
        for (int run = 0; run < 3; run++) {
            steadfit_options *options = options_like("lambda=3e-4 method=%s threads=2",
                                                     run == 0 ? "newton-cg" : "dual-ascent");
            steadfit_model *model = NULL;
            steadfit_report *report = NULL;
            assert_ok(steadfit_fit(data, options, &model, &report, &error), &error);
            assert_true(steadfit_report_number(report, "converged") == 1);
            objectives[run] = steadfit_report_number(report, "objective");
            steadfit_report_free(report);
            steadfit_model_free(model);
            steadfit_options_free(options);
        }
        assert_close(objectives[1], objectives[0], 1e-6);
        assert_true(objectives[1] == objectives[2]);
        steadfit_data_free(data);
    }
}

static void a_strong_penalty_does_not_hold_the_intercept_back(void **state) {
    (void)state;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        generated problem = generate(LOSSES[loss], 2000, 20, 0.2, 3);
        for (int64_t i = 0; i < problem.rows; i += 3) {
            problem.y[i] = 1;
        }
        const outcome best = fit(&problem, 0, NULL, LOSSES[loss], 1000, "method=newton");
        assert_optimal(
            fit(&problem, 2, NULL, LOSSES[loss], 1000, "method=dual-ascent max-passes=100"), best);
        sf_arena_release(&problem.memory);
    }
}

static void wild_scales_reach_the_same_unpenalised_optimum(void **state) {
    (void)state;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        generated problem = generate(LOSSES[loss], 400, 4, 1, 5);
        const bool hinge = strcmp(LOSSES[loss], "hinge") == 0;
        const outcome plain = fit(&problem, 0, NULL, LOSSES[loss], hinge ? 1e-12 : 0, "");
        for (int64_t i = 0; i < problem.rows; i++) {
            problem.x[i * 4] += 1e6;
            problem.x[i * 4 + 1] *= hinge ? 1e-2 : 1e-6;
            problem.x[i * 4 + 2] *= hinge ? 1e2 : 1e6;
        }
        for (int storage = 0; storage <= 2; storage += 2) {
            const outcome wild = fit(&problem, storage, NULL, LOSSES[loss], hinge ? 1e-12 : 0, "");
            assert_true(plain.converged && wild.converged);
            assert_close(wild.objective, plain.objective, hinge ? 1e-4 : 1e-6);
        }
        sf_arena_release(&problem.memory);
    }
}

static bool cancel_at_third_call(void *calls, const char *stage, double done) {
    (void)stage;
    (void)done;
    return ++*(int *)calls < 3;
}

static void every_method_can_be_cancelled(void **state) {
    (void)state;
    for (int method = 0; method < METHOD_COUNT; method++) {
        const bool wide = strcmp(METHODS[method], "row-space") == 0;
        generated problem = generate("squared", wide ? 20 : 2000, wide ? 900 : 10, 1, 0);
        steadfit_data *data = generated_data(&problem, 0);
        steadfit_options *options =
            options_like("lambda=1e-3 threads=1 method=%s", METHODS[method]);
        int calls = 0;
        steadfit_options_set_monitor(options, cancel_at_third_call, &calls);
        steadfit_model *model = NULL;
        assert_int_equal(steadfit_fit(data, options, &model, NULL, NULL), STEADFIT_CANCELLED);
        assert_null(model);
        assert_int_equal(calls, 3);
        steadfit_options_free(options);
        steadfit_data_free(data);
        sf_arena_release(&problem.memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(storage_kernels_and_threads_change_nothing),
        cmocka_unit_test(methods_agree_and_their_gaps_are_true),
        cmocka_unit_test(weight_k_equals_k_copies),
        cmocka_unit_test(shared_sweeps_converge_and_repeat),
        cmocka_unit_test(a_strong_penalty_does_not_hold_the_intercept_back),
        cmocka_unit_test(wild_scales_reach_the_same_unpenalised_optimum),
        cmocka_unit_test(every_method_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
