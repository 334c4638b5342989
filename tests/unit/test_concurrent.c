/* Calls from several threads at once, on shared handles, give the bits that they give alone. */
#include <pthread.h>
#include <string.h>

#include "check.h"
#include "generated.h"

enum { CALLERS = 4, ROWS = 1000, COLUMNS = 24, MOST_OUTPUTS = 3, SPARSE_STORAGE = 2 };

typedef struct recipe {
    const char *loss;
    const char *settings;
    int storage;
    bool audit;
} recipe;

static const recipe RECIPES[] = {
    {"logistic", "lambda=0.01", 0, false},
    {"logistic", "lambda=auto", SPARSE_STORAGE, false},
    {"squared", "lambda=auto", 0, false},
    {"softmax", "lambda=auto", 0, false},
    {"hinge", "lambda=0.01", SPARSE_STORAGE, false},
    {"huber", "lambda=0.01 method=newton-cg", 0, false},
    {"squared", "l1=0.05", 0, false},
    {"logistic", "solver=sgd epochs=5 lambda=auto", SPARSE_STORAGE, false},
    {"logistic", "lambda=0.01 bootstrap=8", 0, true},
};
enum { JOBS = sizeof RECIPES / sizeof *RECIPES };

typedef struct outcome {
    steadfit_status status;
    double objective;
    double scores[ROWS * MOST_OUTPUTS];
} outcome;

typedef struct job {
    generated problem;
    steadfit_data *data;
    steadfit_options *options;
    bool audit;
} job;

typedef struct caller {
    pthread_t thread;
    pthread_barrier_t *start;
    const job *jobs;
    int first;
    outcome outcomes[JOBS];
} caller;

/* cmocka's assertions are for the main thread, so this only records. */
static void run_job(const job *work, outcome *result) {
    steadfit_model *model = NULL;
    steadfit_report *report = NULL;
    result->status = (work->audit ? steadfit_audit : steadfit_fit)(work->data, work->options,
                                                                   &model, &report, NULL);
    if (result->status == STEADFIT_OK) {
        result->objective = steadfit_report_number(report, "objective");
        result->status =
            steadfit_predict(model, work->data, work->options, NULL, result->scores, NULL, NULL);
    }
    steadfit_report_free(report);
    steadfit_model_free(model);
}

static void *run_jobs(void *context) {
    caller *self = context;
    pthread_barrier_wait(self->start);
    for (int i = 0; i < JOBS; i++) {
        const int index = (self->first + i) % JOBS;
        run_job(&self->jobs[index], &self->outcomes[index]);
    }
    return NULL;
}

static void run_callers(const job *jobs, caller *callers) {
    pthread_barrier_t start;
    assert_int_equal(pthread_barrier_init(&start, NULL, CALLERS), 0);
    for (int i = 0; i < CALLERS; i++) {
        /* In pairs, so that the same job overlaps itself as well as the others. */
        callers[i] = (caller){.start = &start, .jobs = jobs, .first = i / 2 * (JOBS / 2)};
        assert_int_equal(pthread_create(&callers[i].thread, NULL, run_jobs, &callers[i]), 0);
    }
    for (int i = 0; i < CALLERS; i++) {
        assert_int_equal(pthread_join(callers[i].thread, NULL), 0);
        callers[i].start = NULL;
    }
    pthread_barrier_destroy(&start);
}

static void concurrent_calls_match_lone_ones(void **state) {
    (void)state;
    job jobs[JOBS];
    for (int i = 0; i < JOBS; i++) {
        const recipe *from = &RECIPES[i];
        jobs[i].problem = generate(from->loss, ROWS, COLUMNS, 0.5, i);
        jobs[i].data = generated_data(&jobs[i].problem, from->storage);
        jobs[i].options = options_like("threads=2 loss=%s %s", from->loss, from->settings);
        jobs[i].audit = from->audit;
    }

    /* The threads go first, so that they also race through whatever the first call sets up. */
    static caller callers[CALLERS];
    run_callers(jobs, callers);

    for (int i = 0; i < JOBS; i++) {
        outcome alone = {0};
        run_job(&jobs[i], &alone);
        assert_int_equal(alone.status, STEADFIT_OK);
        for (int c = 0; c < CALLERS; c++) {
            const outcome *together = &callers[c].outcomes[i];
            assert_int_equal(together->status, STEADFIT_OK);
            assert_true(together->objective == alone.objective);
            assert_memory_equal(together->scores, alone.scores, sizeof alone.scores);
        }
        steadfit_options_free(jobs[i].options);
        steadfit_data_free(jobs[i].data);
        sf_arena_release(&jobs[i].problem.memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(concurrent_calls_match_lone_ones)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
