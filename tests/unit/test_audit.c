#include <math.h>
#include <string.h>

#include "audit/spread.h"
#include "base/random.h"
#include "base/ranking.h"
#include "check.h"
#include "generated.h"
#include "options/options.h"

static void ranking_sorts_any_spread_of_values(void **state) {
    (void)state;
    enum { COUNT = 3000 };
    static double values[COUNT];
    for (int shape = 0; shape < 6; shape++) {
        SF_SCOPED_ARENA(memory);
        for (int i = 0; i < COUNT; i++) {
            const double z = generated_normal((uint64_t)shape, (uint64_t)i);
            const double shapes[] = {z, round(z), exp(40 * z), 7, z * 1e308, z * 1e-320};
            values[i] = shapes[shape];
        }
        const sf_ranked *ranked = sf_rank(COUNT, values, &memory);
        for (int i = 1; i < COUNT; i++) {
            assert_true(ranked[i].value == values[ranked[i].position]);
            assert_true(ranked[i - 1].value < ranked[i].value ||
                        (ranked[i - 1].value == ranked[i].value &&
                         ranked[i - 1].position < ranked[i].position));
        }
        sf_ranked largest[3];
        assert_int_equal(sf_largest(COUNT, values, -1, 3, largest), 3);
        assert_true(largest[2].value == ranked[COUNT - 3].value);
    }
}

static void tails_give_the_percentiles_of_all_samples(void **state) {
    (void)state;
    enum { SAMPLES = 999 };
    SF_SCOPED_ARENA(memory);
    const sf_run run = sf_options_run(NULL, NULL);
    int64_t order[SAMPLES];
    for (int k = 0; k < SAMPLES; k++) {
        order[k] = k + 1;
    }
    sf_shuffle(1, SAMPLES, order);
    const double original = 500;
    sf_spread spread = sf_spread_create(1, &original, SAMPLES, &memory);
    for (int k = 0; k < SAMPLES; k++) {
        const double *sample = &(double){(double)order[k]};
        sf_spread_add(&run, &spread, 1, &sample);
    }
    assert_close(sf_spread_at(&spread, 0).low, 25, 1e-12);
    assert_close(sf_spread_at(&spread, 0).high, 975, 1e-12);
    assert_close(sf_spread_at(&spread, 0).sd, sqrt(999 * 1000 / 12.0), 1e-12);
}

static steadfit_report *audit_of(generated *problem, int storage, steadfit_options *options) {
    steadfit_data *data = generated_data(problem, storage);
    steadfit_model *model = NULL;
    steadfit_report *report = NULL;
    steadfit_error error;
    assert_ok(steadfit_audit(data, options, &model, &report, &error), &error);
    steadfit_model_free(model);
    steadfit_data_free(data);
    return report;
}

static void tables_outlive_the_data_and_agree_in_every_storage(void **state) {
    (void)state;
    generated problem = generate("logistic", 70, 5, 0.6, 3);
    steadfit_options *options = options_like("lambda=0.05 solver=sgd bootstrap=6 replace=4");
    steadfit_report *first = audit_of(&problem, 0, options);
    assert_int_equal(steadfit_report_table_length(first, "rows"), 70);
    assert_int_equal(steadfit_report_table_length(first, "coefficients"), 6);
    assert_int_equal(steadfit_report_table_length(first, "resamples"), 6);
    assert_int_equal(steadfit_report_table_length(first, "other"), 0);
    assert_string_equal(steadfit_report_column_name(first, "rows", 0), "row");
    assert_null(steadfit_report_column_name(first, "rows", -1));
    assert_null(steadfit_report_column_name(first, "rows", 99));
    assert_null(steadfit_report_column(first, "rows", "line"));
    assert_close(steadfit_report_column(first, "rows", "row")[69], 69, 0);
    for (int storage = 1; storage < GENERATED_STORAGES; storage++) {
        steadfit_report *other = audit_of(&problem, storage, options);
        assert_close(steadfit_report_column(other, "rows", "bootstrap_change")[9],
                     steadfit_report_column(first, "rows", "bootstrap_change")[9], 1e-6);
        assert_close(steadfit_report_number(other, "replace.distance.mean"),
                     steadfit_report_number(first, "replace.distance.mean"), 1e-6);
        steadfit_report_free(other);
    }
    steadfit_report_free(first);
    steadfit_options_free(options);
    sf_arena_release(&problem.memory);
}

static bool until_halfway(void *context, const char *stage, double done) {
    return !(strcmp(stage, context) == 0 && done >= 0.5);
}

static void each_experiment_can_be_cancelled(void **state) {
    (void)state;
    generated problem = generate("logistic", 70, 5, 1, 3);
    steadfit_data *data = generated_data(&problem, 0);
    steadfit_options *options = options_like("lambda=0.05 threads=1 bootstrap=80 replace=8");
    char stages[][16] = {"bootstrapping", "running pairs"};
    for (int k = 0; k < 2; k++) {
        steadfit_model *model = NULL;
        steadfit_report *report = NULL;
        steadfit_options_set_monitor(options, until_halfway, stages[k]);
        assert_int_equal(steadfit_audit(data, options, &model, &report, NULL), STEADFIT_CANCELLED);
        assert_null(model);
        assert_null(report);
    }
    steadfit_options_free(options);
    steadfit_data_free(data);
    sf_arena_release(&problem.memory);
}

/* The loss of row i is w (-1)^i. */
static double tilted(void *context, int64_t row, const double *parameters, double *gradient) {
    (void)context;
    const double sign = row % 2 == 0 ? 1 : -1;
    if (gradient != NULL) {
        gradient[0] += sign;
    }
    return sign * parameters[0];
}

/* A pair of unlike rows parts by 2 steps in each epoch, which is the bound itself. */
static void a_callers_pairs_reach_a_tight_bound(void **state) {
    (void)state;
    const steadfit_objective objective = {
        .rows = 2, .size = 1, .loss = tilted, .lipschitz = 1, .smoothness = 1e-9, .convex = true};
    steadfit_options *options =
        options_like("step=0.25 schedule=constant average=none epochs=3 batch=1 replace=5");
    double parameter = 10;
    steadfit_report *report = NULL;
    steadfit_error error;
    assert_ok(steadfit_minimise(&objective, options, &parameter, &report, &error), &error);
    assert_close(steadfit_report_number(report, "replace.epochs.0.mean"), 0.5, 1e-12);
    assert_close(steadfit_report_number(report, "replace.distance.max"), 1.5, 1e-12);
    assert_close(steadfit_report_number(report, "replace.distance.share_of_bound"), 1, 1e-9);
    assert_close(steadfit_report_number(report, "replace.gap.value"), 1.5, 1e-12);
    steadfit_report_free(report);
    steadfit_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranking_sorts_any_spread_of_values),
        cmocka_unit_test(tails_give_the_percentiles_of_all_samples),
        cmocka_unit_test(tables_outlive_the_data_and_agree_in_every_storage),
        cmocka_unit_test(each_experiment_can_be_cancelled),
        cmocka_unit_test(a_callers_pairs_reach_a_tight_bound),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
