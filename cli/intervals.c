#include "intervals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "shortest.h"
#include "tree.h"

static int32_t target_count(const interval_table *table) {
    const int32_t count = steadfit_model_target_count(table->model);
    return count > 0 ? count : 1;
}

static const steadfit_model *model_of(const interval_table *table, int32_t target) {
    const steadfit_model *own = steadfit_model_target(table->model, target);
    return own != NULL ? own : table->model;
}

static const double *numbers_of(const interval_table *table, int64_t row, int32_t target) {
    return table->numbers + row * table->width + 2LL * target;
}

steadfit_status find_intervals(cli_session *session, interval_table *table) {
    if (!has(session->given, "interval")) {
        return STEADFIT_OK;
    }
    table->model = session->model;
    table->rows = steadfit_data_rows(session->data);
    const int32_t classes = steadfit_model_class_count(table->model);
    table->width = classes > 0 ? classes : 2 * target_count(table);
    size_t bytes = 1;
    for (int32_t target = 0; target < target_count(table); target++) {
        for (int32_t k = 0; k < steadfit_model_class_count(model_of(table, target)); k++) {
            bytes += strlen(steadfit_model_class_name(model_of(table, target), k)) + 1;
        }
    }
    table->text = malloc(bytes);
    table->numbers = calloc((size_t)table->rows, (size_t)table->width * sizeof(double));
    if (table->text == NULL || table->numbers == NULL) {
        return OUT_OF_MEMORY(session);
    }
    steadfit_report *report = NULL;
    TRY(steadfit_predict_interval(table->model, session->data, session->options, table->numbers,
                                  &report, &session->error));
    table->basis = parse_report(report);
    steadfit_report_free(report);
    return table->basis != NULL ? STEADFIT_OK : OUT_OF_MEMORY(session);
}

void release_intervals(interval_table *table) {
    free(table->numbers);
    free(table->text);
    json_decref(table->basis);
}

void write_interval_headings(csv_writer *csv, const interval_table *table, int32_t target) {
    if (table->numbers == NULL) {
        return;
    }
    const char *name = steadfit_model_target_name(table->model, target);
    const bool several = name != NULL;
    if (steadfit_model_class_count(model_of(table, target)) > 0) {
        csv_text(csv, several ? "set_" : "set", several ? name : "");
    } else {
        csv_text(csv, several ? "low_" : "low", several ? name : "");
        csv_text(csv, several ? "high_" : "high", several ? name : "");
    }
}

void write_interval(csv_writer *csv, const interval_table *table, int64_t row, int32_t target) {
    if (table->numbers == NULL) {
        return;
    }
    const steadfit_model *model = model_of(table, target);
    const double *numbers = numbers_of(table, row, target);
    if (steadfit_model_class_count(model) == 0) {
        csv_numbers(csv, numbers, 2);
        return;
    }
    char *end = table->text;
    for (int32_t k = 0; k < steadfit_model_class_count(model); k++) {
        if (numbers[k] != 0) {
            end = stpcpy(stpcpy(end, "|"), steadfit_model_class_name(model, k));
        }
    }
    csv_text(csv, "", table->text + 1); /* no set is empty */
}

void note_intervals(const interval_table *table) {
    const json_t *several = json_object_get(table->basis, "targets");
    for (int32_t target = 0; table->basis != NULL && target < target_count(table); target++) {
        const json_t *basis = several != NULL ? json_array_get(several, target) : table->basis;
        const char *name = steadfit_model_target_name(table->model, target);
        const json_t *remedy = json_array_get(json_object_get(basis, "remedies"), 0);
        char line[1024];
        (void)snprintf(line, sizeof line, "%s%s%s (%s%s%s)", name != NULL ? name : "",
                       name != NULL ? ": " : "", text_at(basis, "statement"),
                       text_at(basis, "status"), remedy != NULL ? "; for a proof, " : "",
                       text_of(remedy));
        print_message("note: ", line, "");
    }
    const json_t *cautions = json_object_get(table->basis, "cautions");
    for (size_t k = 0; k < json_array_size(cautions); k++) {
        print_message("caution: ", text_at(json_array_get(cautions, k), "text"), "");
    }
}

enum { LOWS, HIGHS, SETS };

static bool print_cell(const steadfit_model *model, const double *numbers, int kind) {
    const int32_t classes = steadfit_model_class_count(model);
    if (kind != SETS || classes == 0) {
        const bool exists = kind != SETS && classes == 0 && isfinite(numbers[kind]);
        fputs(exists ? shortest(numbers[kind]).text : "null", stdout);
        return true;
    }
    json_t *set = json_array();
    bool whole = true;
    for (int32_t k = 0; k < classes; k++) {
        whole &= numbers[k] == 0 ||
                 json_array_append_new(set, json_string(steadfit_model_class_name(model, k))) == 0;
    }
    (void)json_dumpf(set, stdout, 0);
    json_decref(set);
    return whole;
}

static bool print_list(const interval_table *table, const char *key, int kind) {
    const int32_t count = target_count(table);
    bool is_wanted = false;
    for (int32_t k = 0; k < count; k++) {
        is_wanted |= (steadfit_model_class_count(model_of(table, k)) > 0) == (kind == SETS);
    }
    if (!is_wanted) {
        return true;
    }
    const bool several = steadfit_model_target_count(table->model) > 0;
    bool printed = true;
    printf(",\n  \"%s\": [", key);
    for (int64_t i = 0; i < table->rows; i++) {
        printf("%s%s", i > 0 ? ", " : "", several ? "[" : "");
        for (int32_t k = 0; k < count; k++) {
            fputs(k > 0 ? ", " : "", stdout);
            printed &= print_cell(model_of(table, k), numbers_of(table, i, k), kind);
        }
        fputs(several ? "]" : "", stdout);
    }
    putchar(']');
    return printed;
}

bool print_json_intervals(const interval_table *table) {
    if (table->numbers == NULL) {
        return true;
    }
    fputs(",\n  \"interval\": ", stdout);
    (void)json_dumpf(table->basis, stdout, JSON_REAL_PRECISION(15));
    return print_list(table, "lows", LOWS) && print_list(table, "highs", HIGHS) &&
           print_list(table, "sets", SETS);
}
