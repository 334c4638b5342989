/* The input is read as a checkpoint. Hardly any has the right checksum, so it also serves as a list
 * of changes to a real checkpoint's records, which are then sealed and resumed from. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/random.h"
#include "harness.h"
#include "io/checkpoint_file.h"

enum { ROWS = 12, COLUMNS = 3, MOST_POLLS = 200 };

static const char *const RUNS[][9] = {
    {"solver", "sgd", "lambda", "0.1", "epochs", "3", "trace", "true"},
    {"lambda", "auto", "max-passes", "50"},
    {"l1", "auto", "path-points", "4", "path-folds", "2", "method", "columns"},
    {"l1", "auto", "path-points", "4", "method", "gram"},
};

enum { RUN_COUNT = sizeof RUNS / sizeof *RUNS };

static char path[64];

static void remove_file(void) {
    (void)unlink(path);
}

/* Changed numbers may keep a solver busy for long. */
static bool is_patient(void *polls, const char *stage, double done) {
    (void)stage;
    (void)done;
    return ++*(int *)polls < MOST_POLLS;
}

static void fit(const char *const *settings, const char *interval) {
    double x[ROWS * COLUMNS];
    double y[ROWS];
    for (int k = 0; k < ROWS * COLUMNS; k++) {
        x[k] = sf_random_unit(1, k);
        y[k / COLUMNS] = k / COLUMNS % 2;
    }
    steadfit_options *options = steadfit_options_create();
    const char *const common[] = {
        "checkpoint", path, "checkpoint-every", interval, "keep-checkpoint", "true", "threads",
        "1",          NULL};
    for (const char *const *list = settings; list != NULL; list = list == common ? NULL : common) {
        for (int k = 0; list[k] != NULL; k += 2) {
            require(steadfit_options_set(options, list[k], list[k + 1], NULL) == STEADFIT_OK);
        }
    }
    int polls = 0;
    steadfit_options_set_monitor(options, is_patient, &polls);
    steadfit_data *data = NULL;
    steadfit_model *model = NULL;
    require(steadfit_data_from_dense(ROWS, COLUMNS, STEADFIT_FLOAT64, x, NULL, &data, NULL) ==
            STEADFIT_OK);
    require(steadfit_data_set_targets(data, y, NULL) == STEADFIT_OK);
    (void)steadfit_fit(data, options, &model, NULL, NULL);
    steadfit_model_free(model);
    steadfit_data_free(data);
    steadfit_options_free(options);
}

/* After a byte that picks the run, each three are a position and the bits to flip there. */
static void resume_changed(const uint8_t *bytes, size_t size) {
    static json_t *identities[RUN_COUNT];
    static sf_buffer originals[RUN_COUNT];
    const int run = bytes[0] % RUN_COUNT;
    remove_file();
    if (identities[run] == NULL) {
        fit(RUNS[run], "0");
        require(sf_checkpoint_file_read(path, &identities[run], &originals[run], NULL) ==
                    STEADFIT_OK &&
                identities[run] != NULL);
    }
    SF_SCOPED_BUFFER(records);
    require(sf_buffer_append(&records, originals[run].start, originals[run].size));
    for (size_t at = 1; at + 2 < size; at += 3) {
        ((uint8_t *)records.start)[(bytes[at] << 8 | bytes[at + 1]) % records.size] ^=
            bytes[at + 2];
    }
    require(sf_checkpoint_file_write(path, identities[run], &records, NULL) == STEADFIT_OK);
    fit(RUNS[run], "1000");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (path[0] == '\0') {
        (void)snprintf(path, sizeof path, "/dev/shm/steadfit-fuzz-%ld", (long)getpid());
        (void)atexit(remove_file);
    }
    json_auto_t *identity = NULL;
    SF_SCOPED_BUFFER(records);
    const steadfit_status status =
        sf_checkpoint_file_read(file_of(bytes, size), &identity, &records, NULL);
    require((status == STEADFIT_OK) == (identity != NULL));
    if (size > 0) {
        resume_changed(bytes, size);
    }
    return 0;
}
