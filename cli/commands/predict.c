#include <math.h>
#include <stdlib.h>

#include "contributions.h"
#include "intervals.h"
#include "monitor.h"
#include "session.h"
#include "shortest.h"
#include "tree.h"

typedef struct prediction_table {
    const steadfit_model *model;
    const steadfit_data *data;
    int64_t rows;
    int32_t targets; /* 0 unless there are several, which have one of each number */
    int32_t classes;
    int32_t score_count;       /* for each row */
    int32_t probability_count; /* for each row */
    const char *id_column;     /* NULL without one */
    double *predictions;
    double *scores;
    double *probabilities;
    interval_table intervals;
    contributions *parts;
    json_t *cautions;
} prediction_table;

static const char *predicted_class(const prediction_table *table, int64_t row) {
    return steadfit_model_class_name(table->model, (int32_t)table->predictions[row]);
}

static void write_header(csv_writer *csv, const prediction_table *table) {
    if (table->id_column != NULL) {
        csv_text(csv, "", table->id_column);
    }
    csv_text(csv, "prediction", "");
    if (table->score_count == 1) {
        csv_text(csv, "score", "");
    } else {
        for (int32_t k = 0; k < table->score_count; k++) {
            csv_text(csv, "score_", steadfit_model_class_name(table->model, k));
        }
    }
    for (int32_t k = 0; k < table->probability_count; k++) {
        csv_text(csv, "probability_", steadfit_model_class_name(table->model, k));
    }
    write_interval_headings(csv, &table->intervals, 0);
    contributions_header(table->parts, csv);
    csv_end_line(csv);
}

/* NULL for a target of numbers. */
static const char *class_of_target(const prediction_table *table, int64_t row, int32_t target) {
    const steadfit_model *own = steadfit_model_target(table->model, target);
    return steadfit_model_class_count(own) == 0
               ? NULL
               : steadfit_model_class_name(
                     own, (int32_t)table->predictions[row * table->targets + target]);
}

static bool has_probability(const prediction_table *table, int32_t target) {
    return steadfit_model_has_probabilities(steadfit_model_target(table->model, target));
}

static void print_csv_of_targets(const prediction_table *table) {
    csv_writer csv = csv_start(stdout);
    if (table->id_column != NULL) {
        csv_text(&csv, "", table->id_column);
    }
    for (int32_t k = 0; k < table->targets; k++) {
        const char *name = steadfit_model_target_name(table->model, k);
        csv_text(&csv, "prediction_", name);
        csv_text(&csv, "score_", name);
        if (has_probability(table, k)) {
            csv_text(&csv, "probability_", name);
        }
        write_interval_headings(&csv, &table->intervals, k);
    }
    contributions_header(table->parts, &csv);
    csv_end_line(&csv);
    for (int64_t i = 0; i < table->rows && !ferror(stdout); i++) {
        if (table->id_column != NULL) {
            csv_text(&csv, "", steadfit_data_row_id(table->data, i));
        }
        for (int32_t k = 0; k < table->targets; k++) {
            const int64_t at = i * table->targets + k;
            if (class_of_target(table, i, k) != NULL) {
                csv_text(&csv, "", class_of_target(table, i, k));
            } else {
                csv_numbers(&csv, table->predictions + at, 1);
            }
            csv_numbers(&csv, table->scores + at, 1);
            csv_numbers(&csv, table->probabilities + at, has_probability(table, k));
            write_interval(&csv, &table->intervals, i, k);
        }
        contributions_line(table->parts, &csv, i);
        csv_end_line(&csv);
    }
}

static void print_csv(const prediction_table *table) {
    csv_writer csv = csv_start(stdout);
    write_header(&csv, table);
    for (int64_t i = 0; i < table->rows && !ferror(stdout); i++) {
        if (table->id_column != NULL) {
            csv_text(&csv, "", steadfit_data_row_id(table->data, i));
        }
        if (table->classes > 0) {
            csv_text(&csv, "", predicted_class(table, i));
        } else {
            csv_numbers(&csv, table->predictions + i, 1);
        }
        csv_numbers(&csv, table->scores + i * table->score_count, table->score_count);
        csv_numbers(&csv, table->probabilities + i * table->probability_count,
                    table->probability_count);
        write_interval(&csv, &table->intervals, i, 0);
        contributions_line(table->parts, &csv, i);
        csv_end_line(&csv);
    }
}

static bool print_json_text(const char *text) {
    json_auto_t *string = json_string(text);
    (void)json_dumpf(string, stdout, JSON_ENCODE_ANY);
    return string != NULL;
}

/* JSON is streamed, since a tree of a million rows would take many times the data's memory. */
static bool print_json_texts(const char *key, const prediction_table *table, int64_t count,
                             const char *(*text)(const prediction_table *table, int64_t at)) {
    printf(",\n  \"%s\": [", key);
    for (int64_t i = 0; i < count; i++) {
        fputs(i == 0 ? "" : ", ", stdout);
        if (!print_json_text(text(table, i))) {
            return false;
        }
    }
    putchar(']');
    return true;
}

static void print_json_numbers(const char *key, const double *values, int64_t rows, int32_t width) {
    printf(",\n  \"%s\": [", key);
    for (int64_t i = 0; i < rows * width; i++) {
        const bool opens = width > 1 && i % width == 0;
        const bool closes = width > 1 && i % width == width - 1;
        printf("%s%s%s%s", i == 0 ? "" : ", ", opens ? "[" : "",
               isnan(values[i]) ? "null" : shortest(values[i]).text, closes ? "]" : "");
    }
    putchar(']');
}

static const char *row_id(const prediction_table *table, int64_t row) {
    return steadfit_data_row_id(table->data, row);
}

static const char *class_name(const prediction_table *table, int64_t position) {
    return steadfit_model_class_name(table->model, (int32_t)position);
}

static const char *note(const prediction_table *table, int64_t index) {
    return steadfit_data_note(table->data, (int32_t)index);
}

static const char *target_name(const prediction_table *table, int64_t position) {
    return steadfit_model_target_name(table->model, (int32_t)position);
}

static bool print_json_of_targets(const prediction_table *table) {
    bool printed = print_json_texts("targets", table, table->targets, target_name);
    fputs(",\n  \"predictions\": [", stdout);
    for (int64_t i = 0; i < table->rows && printed; i++) {
        for (int32_t k = 0; k < table->targets; k++) {
            fputs(k > 0 ? ", " : (i > 0 ? ", [" : "["), stdout);
            if (class_of_target(table, i, k) != NULL) {
                printed &= print_json_text(class_of_target(table, i, k));
            } else {
                fputs(shortest(table->predictions[i * table->targets + k]).text, stdout);
            }
        }
        putchar(']');
    }
    putchar(']');
    return printed;
}

static bool print_json(const prediction_table *table) {
    printf("{\n  \"rows\": %lld", (long long)table->rows);
    if (table->id_column != NULL && !print_json_texts("ids", table, table->rows, row_id)) {
        return false;
    }
    if (table->targets > 0) {
        if (!print_json_of_targets(table)) {
            return false;
        }
    } else if (table->classes == 0) {
        print_json_numbers("predictions", table->predictions, table->rows, 1);
    } else if (!print_json_texts("classes", table, table->classes, class_name) ||
               !print_json_texts("predictions", table, table->rows, predicted_class)) {
        return false;
    }
    print_json_numbers("scores", table->scores, table->rows, table->score_count);
    if (table->probability_count > 0) {
        print_json_numbers("probabilities", table->probabilities, table->rows,
                           table->probability_count);
    }
    if (!print_json_intervals(&table->intervals)) {
        return false;
    }
    contributions_json(table->parts);
    fputs(",\n  \"cautions\": ", stdout);
    (void)json_dumpf(table->cautions, stdout, 0);
    int32_t notes = 0;
    while (note(table, notes) != NULL) {
        notes++;
    }
    const bool printed = print_json_texts("notes", table, notes, note);
    printf("\n}\n");
    return printed;
}

/* The name given now, or else the one given to convert or to fit. */
static steadfit_status find_id_column(cli_session *session, const char **name) {
    if (steadfit_data_row_id(session->data, 0) == NULL) {
        *name = NULL;
    } else if (has(session->given, "id")) {
        *name = text_at(session->given, "id");
    } else if (steadfit_data_setting(session->data, "id") != NULL) {
        *name = steadfit_data_setting(session->data, "id");
    } else {
        const steadfit_model *first = steadfit_model_target(session->model, 0);
        TRY(steadfit_model_describe(first != NULL ? first : session->model, &session->report,
                                    &session->error));
        const char *kept = steadfit_report_text(session->report, "settings.id");
        *name = kept != NULL ? kept : "id";
    }
    return STEADFIT_OK;
}

static steadfit_status check_rows(cli_session *session, json_t **cautions) {
    steadfit_report *report = NULL;
    TRY(steadfit_check_rows(session->model, session->data, session->options, NULL, &report,
                            &session->error));
    json_auto_t *tree = parse_report(report);
    steadfit_report_free(report);
    *cautions = json_incref(json_object_get(tree, "cautions"));
    return *cautions != NULL ? STEADFIT_OK : OUT_OF_MEMORY(session);
}

static steadfit_status predict_and_print(cli_session *session, prediction_table *table) {
    TRY(find_id_column(session, &table->id_column));
    TRY(steadfit_predict(table->model, table->data, session->options, table->predictions,
                         table->scores, table->probability_count > 0 ? table->probabilities : NULL,
                         &session->error));
    TRY(find_intervals(session, &table->intervals));
    TRY(check_rows(session, &table->cautions));
    TRY(contributions_start(session, table->parts));
    erase_progress();
    if (!session->wants_json) {
        (table->targets > 0 ? print_csv_of_targets : print_csv)(table);
        for (int32_t k = 0; note(table, k) != NULL; k++) {
            print_message("note: ", note(table, k), "");
        }
        note_intervals(&table->intervals);
        for (size_t k = 0; k < json_array_size(table->cautions); k++) {
            print_message("caution: ", text_at(json_array_get(table->cautions, k), "text"), "");
        }
    } else if (!print_json(table)) {
        return OUT_OF_MEMORY(session);
    }
    TRY(table->parts->status);
    return flush_output(session);
}

static steadfit_status run(cli_session *session) {
    TRY(load_model_and_data(session));
    const int32_t classes = steadfit_model_class_count(session->model);
    const int32_t targets = steadfit_model_target_count(session->model);
    const int32_t predicted = targets > 0 ? targets : 1;
    prediction_table table = {
        .model = session->model,
        .data = session->data,
        .rows = steadfit_data_rows(session->data),
        .parts = &(contributions){0},
        .targets = targets,
        .classes = classes,
        .score_count = steadfit_model_outputs(session->model),
        .probability_count =
            steadfit_model_has_probabilities(session->model) ? classes + targets : 0,
    };
    const size_t numbers_per_row = (size_t)predicted + table.score_count + table.probability_count;
    double *numbers = calloc((size_t)table.rows, numbers_per_row * sizeof *numbers);
    if (numbers == NULL) {
        return OUT_OF_MEMORY(session);
    }
    table.predictions = numbers;
    table.scores = numbers + table.rows * predicted;
    table.probabilities = table.scores + table.rows * table.score_count;
    const steadfit_status status = predict_and_print(session, &table);
    release_intervals(&table.intervals);
    contributions_end(table.parts);
    json_decref(table.cautions);
    free(numbers);
    return status;
}

const cli_command predict_command = {
    .name = "predict",
    .summary = "Print CSV with a prediction for each row.",
    .example = "steadfit predict outcome.model new.csv > predictions.csv",
    .inputs = {"MODEL", "DATA"},
    .run = run,
};
