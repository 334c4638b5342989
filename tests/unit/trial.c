#include "trial.h"

#include <stdio.h>
#include <string.h>

#include "files.h"

steadfit_options *trial_options(const char *words) {
    char settings[512];
    (void)snprintf(settings, sizeof settings, "threads 1 %s", words);
    return options_from(settings);
}

steadfit_data *trial_data(const trial_rows *rows, trial_scratch *scratch) {
    int32_t entries = 0;
    scratch->offsets[0] = 0;
    for (int64_t i = 0; i < rows->count; i++) {
        for (int32_t j = 0; j < TRIAL_COLUMNS; j++) {
            scratch->indices[entries] = j;
            scratch->values[entries] = rows->x[i][j];
            entries += rows->x[i][j] != 0;
        }
        scratch->offsets[i + 1] = entries;
    }
    steadfit_options *serial = trial_options("");
    steadfit_data *data = NULL;
    steadfit_error error;
    assert_ok(rows->sparse
                  ? steadfit_data_from_csr(rows->count, TRIAL_COLUMNS, STEADFIT_INT32,
                                           scratch->offsets, STEADFIT_INT32, scratch->indices,
                                           STEADFIT_FLOAT64, scratch->values, serial, &data, &error)
                  : steadfit_data_from_dense(rows->count, TRIAL_COLUMNS, STEADFIT_FLOAT64, rows->x,
                                             serial, &data, &error),
              &error);
    assert_ok(steadfit_data_set_targets(data, rows->y, &error), &error);
    steadfit_options_free(serial);
    return data;
}

typedef struct path {
    char text[64];
} path;

static path path_of(const steadfit_report *report, const char *name, const char *key) {
    path result;
    for (int k = 0;; k++) {
        (void)snprintf(result.text, sizeof result.text, "guarantees.%d.name", k);
        const char *found = steadfit_report_text(report, result.text);
        assert_non_null(found);
        if (found == NULL || strcmp(found, name) == 0) {
            (void)snprintf(result.text, sizeof result.text, "guarantees.%d.%s", k, key);
            return result;
        }
    }
}

double guarantee_number(const steadfit_report *report, const char *name, const char *key) {
    return steadfit_report_number(report, path_of(report, name, key).text);
}

const char *guarantee_status(const steadfit_report *report, const char *name) {
    return steadfit_report_text(report, path_of(report, name, "status").text);
}
