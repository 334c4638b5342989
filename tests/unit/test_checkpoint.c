/* Each run is stopped as soon as its checkpoint has changed, and started again, until it gets to
 * the end. So it resumes from nearly every mark, and ends only if each keeps its progress. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/checksum.h"
#include "files.h"
#include "generated.h"
#include "io/checkpoint_file.h"

enum { MOST_RUNS = 2000 };

typedef enum command { FIT, VALIDATED_FIT, AUDIT, PATH } command;

typedef struct scenario {
    command command;
    const char *loss;
    int64_t rows, columns;
    const char *settings;
} scenario;

typedef struct watcher {
    bool stops;
    uint64_t found; /* the checkpoint's checksum when the run began */
    int64_t polls;
} watcher;

static uint64_t checkpoint_now(void) {
    uint64_t checksum = 0;
    FILE *file = fopen("progress", "rb");
    if (file != NULL) {
        assert_int_equal(fseek(file, -(long)sizeof checksum, SEEK_END), 0);
        assert_int_equal(fread(&checksum, sizeof checksum, 1, file), 1);
        (void)fclose(file);
    }
    return checksum;
}

static bool until_progress(void *context, const char *stage, double done) {
    (void)stage;
    (void)done;
    watcher *watch = context;
    watch->polls++;
    return !watch->stops || checkpoint_now() == watch->found;
}

typedef struct outcome {
    json_t *report; /* without its timings */
    uint64_t tables;
    double weights[512];
    int64_t polls; /* of the last run */
    int runs;
} outcome;

static uint64_t checksum_of_tables(const steadfit_report *report) {
    static const char *const TABLES[] = {"rows", "coefficients", "resamples"};
    uint64_t sum = 0;
    for (size_t t = 0; t < sizeof TABLES / sizeof *TABLES; t++) {
        const size_t bytes = steadfit_report_table_length(report, TABLES[t]) * sizeof(double);
        const char *name = NULL;
        for (int32_t k = 0; (name = steadfit_report_column_name(report, TABLES[t], k)); k++) {
            sum = sf_checksum(steadfit_report_column(report, TABLES[t], name), bytes, sum);
        }
    }
    return sum;
}

static steadfit_status attempt(command kind, const steadfit_data *data,
                               const steadfit_options *options, outcome *result,
                               steadfit_error *error) {
    steadfit_model *model = NULL;
    steadfit_report *report = NULL;
    const steadfit_status status = kind == PATH ? steadfit_path(data, options, &report, error)
                                                : (kind == AUDIT ? steadfit_audit : steadfit_fit)(
                                                      data, options, &model, &report, error);
    if (status == STEADFIT_OK) {
        result->report = json_loads(steadfit_report_json(report), 0, NULL);
        (void)json_object_del(result->report, "seconds");
        (void)json_object_del(result->report, "checkpoint");
        result->tables = checksum_of_tables(report);
    }
    if (model != NULL) {
        const size_t bytes = steadfit_model_outputs(model) * model->columns * sizeof(double);
        assert_true(bytes <= sizeof result->weights);
        memcpy(result->weights, model->weights, bytes);
    }
    steadfit_model_free(model);
    steadfit_report_free(report);
    return status;
}

static outcome run_to_the_end(const scenario *plan, int storage, int threads, bool stops) {
    generated rows = generate(plan->loss, plan->rows, plan->columns, 0.6, 1);
    generated others = generate(plan->loss, 40, plan->columns, 0.6, 2);
    steadfit_data *data = generated_data(&rows, storage);
    steadfit_data *validation = generated_data(&others, storage);
    steadfit_options *options =
        options_like("loss=%s threads=%d %s %s", plan->loss, threads, plan->settings,
                     stops ? "checkpoint=progress checkpoint-every=0" : "");
    watcher watch;
    steadfit_options_set_monitor(options, until_progress, &watch);
    steadfit_options_set_validation(options, plan->command == VALIDATED_FIT ? validation : NULL);
    outcome result = {0};
    steadfit_error error;
    steadfit_status status = STEADFIT_CANCELLED;
    for (; status == STEADFIT_CANCELLED && result.runs < MOST_RUNS; result.runs++) {
        watch = (watcher){stops, checkpoint_now(), 0};
        status = attempt(plan->command, data, options, &result, &error);
    }
    assert_ok(status, &error);
    assert_int_not_equal(access("progress", F_OK), 0);
    result.polls = watch.polls;
    steadfit_options_free(options);
    steadfit_data_free(data);
    steadfit_data_free(validation);
    sf_arena_release(&rows.memory);
    sf_arena_release(&others.memory);
    return result;
}

static double number_in(const outcome *result, const char *key) {
    return json_number_value(json_object_get(result->report, key));
}

static void expect_same(const scenario *plan, const outcome *whole, const outcome *resumed,
                        const char *key) {
    if (!json_equal(json_object_get(whole->report, key), json_object_get(resumed->report, key))) {
        fail_msg("%s %s: \"%s\" differs after resuming", plan->loss, plan->settings, key);
    }
}

/* An exact solve that was stopped takes other steps, and all that follows from it may differ. */
static void compare(const scenario *plan, const outcome *whole, const outcome *resumed,
                    bool to_the_bit) {
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach(whole->report, key, value) {
        if (to_the_bit || strcmp(key, "tuning") == 0 || strcmp(key, "path") == 0 ||
            strcmp(key, "lambda") == 0 || strcmp(key, "converged") == 0) {
            expect_same(plan, whole, resumed, key);
        }
    }
    if (to_the_bit) {
        assert_memory_equal(whole->weights, resumed->weights, sizeof whole->weights);
        assert_true(whole->tables == resumed->tables);
    } else {
        assert_close(number_in(resumed, "objective") / number_in(whole, "objective"), 1,
                     number_in(whole, "tolerance"));
    }
}

static void check_all(const scenario *plans, size_t count, bool to_the_bit) {
    for (size_t k = 0; k < count; k++) {
        const int storage = (int)(k % GENERATED_STORAGES);
        const int threads = 2 - (int)(k % 2);
        const outcome whole = run_to_the_end(&plans[k], storage, threads, false);
        const outcome resumed = run_to_the_end(&plans[k], storage, threads, true);
        /* Only the first thread polls, and how many jobs fall to it is up to the scheduler. */
        assert_true(threads > 1 || (resumed.runs > 2 && resumed.polls < whole.polls));
        compare(&plans[k], &whole, &resumed, to_the_bit);
        json_decref(whole.report);
        json_decref(resumed.report);
    }
}

#define CHECK_ALL(plans, to_the_bit)                                                               \
    check_all((plans), sizeof(plans) / sizeof *(plans), (to_the_bit))

static void gradient_methods_resume_to_the_bit(void **state) {
    (void)state;
    static const scenario PLANS[] = {
        {FIT, "logistic", 700, 8, "solver=sgd lambda=0.01 epochs=4"},
        {FIT, "hinge", 700, 8, "solver=sgd lambda=0.01 epochs=4 average=tail order=shuffle-once"},
        {FIT, "softmax", 700, 8, "solver=sgd l1=0.01 epochs=3 batch=7 dropout=0.2"},
        {FIT, "squared", 700, 8, "solver=sgd lambda=0.01 epochs=3 radius=0.5 order=replacement"},
        {FIT, "logistic", 700, 8, "solver=sgd lambda=0.01 l1=0.001 epochs=3 precondition=on"},
        {VALIDATED_FIT, "logistic", 300, 8,
         "solver=sgd lambda=0.001 epochs=30 patience=3 trace=true"},
        {FIT, "huber", 100, 8, "solver=gd lambda=0.01 epochs=12"},
        {FIT, "logistic", 100, 4, "solver=sgd epochs=3"},
        {FIT, "logistic", 30, 4, "solver=sgd epochs=2 certify=3"},
        {AUDIT, "logistic", 300, 4, "solver=sgd lambda=0.01 epochs=20 bootstrap=6 replace=4"},
    };
    CHECK_ALL(PLANS, true);
}

static void paths_resume_to_the_bit(void **state) {
    (void)state;
    static const scenario PLANS[] = {
        {PATH, "logistic", 200, 12, "path-points=12 method=gram"},
        {PATH, "squared", 200, 12, "path-points=12 method=gram path-check=none"},
        {PATH, "logistic", 60, 150, "path-points=12 path-folds=4 method=columns"},
        {PATH, "squared", 60, 150, "path-points=12 lambda=0.01 method=columns"},
        {PATH, "logistic", 300, 40, "path-points=10 path-ratio=0.01 path-check=none"},
        {PATH, "softmax", 90, 20, "path-points=8 path-folds=3 method=columns"},
        {PATH, "softmax", 90, 6, "path-points=8 path-folds=3 method=gram"},
        {PATH, "huber", 200, 6, "path-points=8 penalty-factors=1=0"},
    };
    CHECK_ALL(PLANS, true);
}

static void exact_fits_resume_within_the_tolerance(void **state) {
    (void)state;
    static const scenario PLANS[] = {
        {FIT, "logistic", 400, 20, "lambda=1e-4 method=newton"},
        {FIT, "softmax", 400, 20, "lambda=1e-3 method=newton-cg"},
        {FIT, "logistic", 40, 200, "lambda=1e-3 method=row-space"},
        {FIT, "hinge", 300, 20, "lambda=0.1 method=dual-ascent"},
        {FIT, "softmax", 100, 20, "lambda=0.1 method=dual-ascent"},
        {FIT, "hinge", 300, 20, "lambda=0.01 method=newton"},
        {FIT, "logistic", 300, 20, "l1=1e-3 method=gram"},
        {FIT, "logistic", 60, 200, "l1=0.01 method=columns"},
        {FIT, "logistic", 300, 10, ""},
        {FIT, "squared", 300, 10, "one-se=true"},
        {FIT, "softmax", 40, 150, ""},
        {FIT, "hinge", 200, 6, ""},
        {FIT, "huber", 200, 6, ""},
        {FIT, "logistic", 80, 40, "l1=auto path-points=8 path-folds=3"},
        {FIT, "logistic", 80, 10, "l1=auto lambda=auto path-points=4"},
        {FIT, "squared", 30, 20, "l1=auto lambda=auto path-points=3 path-folds=2"},
        {FIT, "logistic", 60, 4, "certify=3"},
    };
    CHECK_ALL(PLANS, false);
}

/* None of these fits is stopped at an iterate: QR has none, and tuning leaves the others solved. */
static void experiments_resume_to_the_bit(void **state) {
    (void)state;
    static const scenario PLANS[] = {
        {AUDIT, "squared", 300, 10, "lambda=0 bootstrap=110 replace=10"},
        {AUDIT, "squared", 100, 5, "bootstrap=8"},
        {AUDIT, "logistic", 200, 10, "bootstrap=4"},
        {AUDIT, "logistic", 1200, 30, ""},
        {AUDIT, "softmax", 30, 4, "replace=3"},
    };
    CHECK_ALL(PLANS, true);
}

static void another_version_is_neither_used_nor_overwritten(void **state) {
    (void)state;
    generated rows = generate("logistic", 50, 3, 1, 1);
    steadfit_data *data = generated_data(&rows, 0);
    steadfit_options *options =
        options_from("checkpoint=old checkpoint-every=0 keep-checkpoint=true");
    outcome result = {0};
    steadfit_error error;
    assert_ok(attempt(FIT, data, options, &result, &error), &error);

    json_auto_t *identity = NULL;
    SF_SCOPED_BUFFER(records);
    assert_ok(sf_checkpoint_file_read("old", &identity, &records, &error), &error);
    assert_int_equal(json_object_set_new(identity, "version", json_string("0.0.1/1")), 0);
    assert_int_equal(sf_checkpoint_file_write("old", identity, &records, &error),
                     STEADFIT_BAD_DATA);
    expect_part(error.message, "another run has written");
    assert_ok(steadfit_checkpoint_remove("old", &error), &error);
    assert_ok(sf_checkpoint_file_write("old", identity, &records, &error), &error);
    assert_int_equal(attempt(FIT, data, options, &result, &error), STEADFIT_BAD_DATA);
    expect_part(error.message, "another version");

    json_decref(result.report);
    steadfit_options_free(options);
    steadfit_data_free(data);
    sf_arena_release(&rows.memory);
}

int main(void) {
    (void)setenv("TMPDIR", "/dev/shm", 1); /* thousands of writes are synced */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradient_methods_resume_to_the_bit),
        cmocka_unit_test(paths_resume_to_the_bit),
        cmocka_unit_test(exact_fits_resume_within_the_tolerance),
        cmocka_unit_test(experiments_resume_to_the_bit),
        cmocka_unit_test(another_version_is_neither_used_nor_overwritten),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
