#include <float.h>
#include <glob.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "dataset/schema.h"
#include "files.h"

static steadfit_error error;

/* The fixture must load in every later version: never rewrite it. */
static const char *fixture_path(void) {
    static char path[4096];
    (void)snprintf(path, sizeof path, "%.*s/../fixtures/version-1.model",
                   (int)(strrchr(__FILE__, '/') - __FILE__), __FILE__);
    return path;
}

static steadfit_model *load(const char *path) {
    steadfit_model *model = NULL;
    assert_ok(steadfit_model_load(path, &model, &error), &error);
    return model;
}

static void expect_refused(const char *message) {
    steadfit_model *model = NULL;
    assert_int_equal(steadfit_model_load("bad", &model, &error), STEADFIT_BAD_DATA);
    assert_null(model);
    expect_part(error.message, message);
}

static void version_1_loads(void **state) {
    (void)state;
    steadfit_model *model = load(fixture_path());
    assert_string_equal(model->task.loss->name, "logistic");
    assert_string_equal(steadfit_model_class_name(model, 1), "yes");
    assert_int_equal(model->task.classes.positive, 0);
    assert_int_equal(steadfit_model_columns(model), 2);
    assert_string_equal(model->schema->columns[1].name, "größe");
    assert_string_equal(model->schema->target, "y");
    assert_memory_equal(steadfit_model_weights(model), ((double[]){0.1, -2.5e-7}), 16);
    assert_true(steadfit_model_intercepts(model)[0] == 3 && model->threshold == 0.25);
    assert_true(model->centers[0] == 1.5 && model->spreads[1] == 4);
    assert_true(json_number_value(json_object_get(model->settings, "lambda")) == 0.01);
    steadfit_model_free(model);
}

static void fill_with_any_bits(uint64_t *seed, double *numbers, int64_t count) {
    static const double EDGES[] = {0, -0.0, DBL_MAX, DBL_TRUE_MIN, 1e22, -0x1p63, 0x1p70, 100000};
    for (int64_t k = 0; k < count; k++) {
        const uint64_t bits = next_bits(seed);
        memcpy(&numbers[k], &bits, sizeof bits);
        if (!isfinite(numbers[k]) || bits % 8 == 0) {
            numbers[k] = EDGES[next_below(seed, sizeof EDGES / sizeof *EDGES)];
        }
    }
}

static void round_trip(const char *text, const char *settings, const char *loss) {
    uint64_t seed = strlen(text);
    steadfit_data *data = read_text(text, settings, NULL);
    steadfit_model *model = untrained_model(data, loss);
    const int64_t outputs = steadfit_model_outputs(model);
    fill_with_any_bits(&seed, model->weights, outputs * model->columns);
    fill_with_any_bits(&seed, model->intercepts, outputs);
    model->centers = model->spreads = model->weights;
    model->loss_parameter = 1.0 / 3;
    model->training = json_pack("{s:f}", "objective", 0.1 + 0.2);
    assert_ok(steadfit_model_save(model, "first", &error), &error);

    steadfit_model *loaded = load("first");
    assert_memory_equal(loaded->weights, model->weights, outputs * model->columns * sizeof(double));
    assert_memory_equal(loaded->spreads, model->spreads, model->columns * sizeof(double));
    assert_memory_equal(loaded->intercepts, model->intercepts, outputs * sizeof(double));
    assert_true(loaded->loss_parameter == model->loss_parameter);
    assert_true(json_equal(loaded->training, model->training));
    assert_int_equal(loaded->schema->first_index, data->schema->first_index);
    assert_int_equal(loaded->task.classes.values == NULL, model->task.classes.values == NULL);
    assert_ok(steadfit_model_save(loaded, "second", &error), &error);
    char *first = read_bytes("first", NULL);
    char *second = read_bytes("second", NULL);
    assert_string_equal(first, second);
    free(first);
    free(second);
    steadfit_model_free(loaded);
    steadfit_model_free(model);
    steadfit_data_free(data);
}

static void every_bit_round_trips(void **state) {
    (void)state;
    round_trip("1 0:1\n2.5 3000:1\n-3 1:1\n", "", "softmax");
    round_trip("1 5:1\n", "", "huber");
    round_trip("1\n-1\n", "", "hinge");
    round_trip("\"a\"\"\\\",k,w,y\n1.5,p,1,é\n2,q,2,\"\n}\"\n", "target=y id=k count=w",
               "logistic");
}

/* Few machines have the locale installed, so it is compiled into the scratch directory. */
static bool enter_german_locale(void) {
    char *arguments[] = {"localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./comma", NULL};
    char directory[4096];
    pid_t child = 0;
    return posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0 &&
           waitpid(child, NULL, 0) == child && getcwd(directory, sizeof directory) != NULL &&
           setenv("LOCPATH", directory, 1) == 0 && setlocale(LC_ALL, "comma") != NULL;
}

static void a_decimal_comma_locale_changes_nothing(void **state) {
    if (!enter_german_locale()) {
        skip();
    }
    assert_string_equal(localeconv()->decimal_point, ",");
    every_bit_round_trips(state);
    version_1_loads(state);
    steadfit_data *data = read_text("1 1:0.5 2:1.25e1\n", "", NULL);
    assert_non_null(setlocale(LC_ALL, "C"));
    expect_matrix(data, 1, 2, (double[]){0.5, 12.5});
    steadfit_data_free(data);
}

static void every_truncation_is_refused(void **state) {
    (void)state;
    size_t size = 0;
    char *text = read_bytes(fixture_path(), &size);
    for (size_t kept = 0; kept + 1 < size; kept++) {
        write_bytes("bad", text, kept);
        expect_refused(kept == 0 ? "empty" : "truncated");
    }
    free(text);
}

static void damage_is_refused(void **state) {
    (void)state;
    static const char *const EDITS[][3] = {
        {"\"version\": 1", "\"version\": 3", "needs a newer steadfit"},
        {"\"version\": 1", "\"version\": 2", "checksum"},
        {"steadfit model", "other", "not a steadfit model"},
        {"\"logistic\"", "logistic", "bad, line 5: the model is damaged"},
        {"\"logistic\"", "\"probit\"", "the loss 'probit' is unknown"},
        {"\"logistic\"", "\"squared\"", "does not suit the squared loss"},
        {"\"features\": 2", "\"features\": 1000000000000", "1 list of 1000000000000 numbers"},
        {"\"features\": 2", "\"features\": -1", "\"weights\" must be"},
        {"[0.1,", "[0.2,", "checksum"},
        {"[0.1,", "[null,", "\"weights\" must be"},
        {"[0.1,", "[1e999,", "damaged"},
        {"\"yes\"", "\"a\"", "out of order"},
        {"\"positive\": \"no\"", "\"positive\": \"maybe\"", "\"positive\" must be"},
        {"\"threshold\": 0.25", "\"threshold\": 7", "out of range"},
        {"\"centers\"", "\"other\"", "\"centers\" must list 2 numbers"},
        {"\"training\"", "\"settings\"", "duplicate"},
        {"\"number\"", "\"other\"", "known kind"},
    };
    char *text = read_bytes(fixture_path(), NULL);
    for (size_t k = 0; k < sizeof EDITS / sizeof *EDITS; k++) {
        const char *found = strstr(text, EDITS[k][0]);
        assert_non_null(found);
        char edited[4096];
        (void)snprintf(edited, sizeof edited, "%.*s%s%s", (int)(found - text), text, EDITS[k][1],
                       found + strlen(EDITS[k][0]));
        write_text("bad", edited);
        expect_refused(EDITS[k][2]);
    }
    free(text);
    write_text("bad", "1 1:1\n-1 2:1\n");
    expect_refused("not a steadfit model");
}

static void a_failed_save_leaves_the_old_file_alone(void **state) {
    (void)state;
    steadfit_model *model = load(fixture_path());
    write_text("kept", "old");
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
    (void)signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, limit.rlim_max}), 0);
    const steadfit_status status = steadfit_model_save(model, "kept", &error);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    assert_int_equal(status, STEADFIT_IO_FAILED);
    expect_part(error.message, "cannot write kept: ");
    assert_int_equal(steadfit_model_save(model, "absent/model", &error), STEADFIT_IO_FAILED);
    assert_int_equal(steadfit_model_save(model, ".", &error), STEADFIT_IO_FAILED);
    model->weights[0] = NAN;
    assert_int_equal(steadfit_model_save(model, "kept", &error), STEADFIT_BAD_DATA);

    char *text = read_bytes("kept", NULL);
    assert_string_equal(text, "old");
    glob_t leftovers;
    assert_int_equal(glob(".steadfit*", 0, NULL, &leftovers), GLOB_NOMATCH);
    free(text);
    steadfit_model_free(model);
}

static void links_and_permissions_survive(void **state) {
    (void)state;
    steadfit_model *model = load(fixture_path());
    assert_int_equal(mkdir("folder", 0700), 0);
    assert_int_equal(symlink("real", "folder/link"), 0);
    struct stat facts;
    for (int round = 0; round < 2; round++) {
        (void)umask(022);
        assert_ok(steadfit_model_save(model, "folder/link", &error), &error);
        assert_true(lstat("folder/link", &facts) == 0 && S_ISLNK(facts.st_mode));
        assert_int_equal(stat("folder/real", &facts), 0);
        assert_int_equal(facts.st_mode & 0777, round == 0 ? 0644 : 0640);
        assert_int_equal(chmod("folder/real", 0640), 0);
    }
    steadfit_model_free(model);
}

static void a_pipe_is_written_directly(void **state) {
    (void)state;
    steadfit_model *model = load(fixture_path());
    int ends[2];
    char path[32];
    assert_int_equal(pipe(ends), 0);
    (void)snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    assert_ok(steadfit_model_save(model, path, &error), &error);
    assert_int_equal(close(ends[1]), 0);
    (void)snprintf(path, sizeof path, "/dev/fd/%d", ends[0]);
    steadfit_model_free(load(path));
    steadfit_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_1_loads),
        cmocka_unit_test(every_bit_round_trips),
        cmocka_unit_test(a_decimal_comma_locale_changes_nothing),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(damage_is_refused),
        cmocka_unit_test(a_failed_save_leaves_the_old_file_alone),
        cmocka_unit_test(links_and_permissions_survive),
        cmocka_unit_test(a_pipe_is_written_directly),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
