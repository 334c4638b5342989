#include "contributions.h"

#include <stdlib.h>

#include "shortest.h"
#include "tree.h"

enum { BLOCK_NUMBERS = 1 << 20 };

static const double *parts_of(contributions *self, int64_t row) {
    cli_session *session = self->session;
    if (self->status == STEADFIT_OK && (row < self->first || row >= self->first + self->count)) {
        const int64_t most = BLOCK_NUMBERS / self->per_row + 1;
        const int64_t left = steadfit_data_rows(session->data) - row;
        self->first = row;
        self->count = left < most ? left : most;
        self->status = steadfit_contributions(session->model, session->data, session->options, row,
                                              self->count, self->block, &session->error);
    }
    return self->block + (self->status == STEADFIT_OK ? (row - self->first) * self->per_row : 0);
}

steadfit_status contributions_start(cli_session *session, contributions *self) {
    *self = (contributions){.session = session, .outputs = steadfit_model_outputs(session->model)};
    if (strcmp(text_at(session->given, "contributions"), "true") != 0) {
        return STEADFIT_OK;
    }
    const steadfit_model *first = steadfit_model_target(session->model, 0);
    steadfit_report *report = NULL;
    TRY(steadfit_model_describe(first != NULL ? first : session->model, &report, &session->error));
    json_auto_t *model = parse_report(report);
    steadfit_report_free(report);
    self->names = json_incref(json_object_get(model, has(model, "inputs") ? "inputs" : "features"));
    self->per_row = (steadfit_model_input_count(session->model) + 1) * self->outputs;
    self->block = calloc((size_t)(BLOCK_NUMBERS + self->per_row), sizeof *self->block);
    if (self->names == NULL || self->block == NULL) {
        return OUT_OF_MEMORY(session);
    }
    (void)parts_of(self, 0);
    return self->status;
}

void contributions_end(contributions *self) {
    json_decref(self->names);
    free(self->block);
}

void contributions_header(const contributions *self, csv_writer *csv) {
    const steadfit_model *model = self->session->model;
    for (int64_t at = 0; at < self->per_row; at++) {
        const int32_t k = (int32_t)(at % self->outputs);
        const char *input = json_string_value(json_array_get(self->names, at / self->outputs));
        const char *output = steadfit_model_target_count(model) > 0
                                 ? steadfit_model_target_name(model, k)
                                 : (self->outputs > 1 ? steadfit_model_class_name(model, k) : NULL);
        json_auto_t *name = json_sprintf("%s%s%s", input != NULL ? input : "",
                                         output != NULL ? "_" : "", output != NULL ? output : "");
        csv_text(csv, input != NULL ? "contribution_" : "baseline", text_of(name));
    }
}

void contributions_line(contributions *self, csv_writer *csv, int64_t row) {
    if (self->names != NULL) {
        csv_numbers(csv, parts_of(self, row), (int)self->per_row);
    }
}

static void print_outputs(const contributions *self, const char *lead, const double *parts) {
    fputs(lead, stdout);
    for (int32_t k = 0; k < self->outputs; k++) {
        printf("%s%s", k > 0 ? ", " : (self->outputs > 1 ? "[" : ""), shortest(parts[k]).text);
    }
    fputs(self->outputs > 1 ? "]" : "", stdout);
}

void contributions_json(contributions *self) {
    if (self->names == NULL) {
        return;
    }
    const int64_t rows = steadfit_data_rows(self->session->data);
    const int64_t baseline = self->per_row - self->outputs;
    fputs(",\n  \"inputs\": ", stdout);
    (void)json_dumpf(self->names, stdout, 0);
    fputs(",\n  \"contributions\": [", stdout);
    for (int64_t i = 0; i < rows && !ferror(stdout); i++) {
        fputs(i > 0 ? ", [" : "[", stdout);
        for (int64_t at = 0; at < baseline; at += self->outputs) {
            print_outputs(self, at > 0 ? ", " : "", parts_of(self, i) + at);
        }
        putchar(']');
    }
    fputs("],\n  \"baselines\": [", stdout);
    for (int64_t i = 0; i < rows; i++) {
        print_outputs(self, i > 0 ? ", " : "", parts_of(self, i) + baseline);
    }
    putchar(']');
}
