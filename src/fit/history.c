#include "fit/history.h"

#include <math.h>

#include "base/report.h"

sf_history sf_history_create(bool wanted, int64_t epochs, sf_arena *memory) {
    return (sf_history){.lines = wanted ? SF_NEW(memory, sf_trace_line, epochs) : NULL,
                        .capacity = wanted ? epochs : 0,
                        .validation_loss = NAN};
}

void sf_history_note(sf_history *history, int64_t epoch, sf_trace_line line) {
    history->epochs = epoch;
    if (epoch <= history->capacity) {
        history->lines[epoch - 1] = line;
    }
}

static json_t *describe_line(int64_t epoch, sf_trace_line line) {
    json_t *entry =
        json_pack("{sI so so}", "epoch", (json_int_t)epoch, "step", sf_json_number(line.step),
                  "objective", sf_json_number(line.objective));
    if (!isnan(line.gap)) {
        sf_json_set(&entry, "optimality_gap", sf_json_number(line.gap));
    }
    if (!isnan(line.validation_loss)) {
        sf_json_set(&entry, "validation_loss", sf_json_number(line.validation_loss));
    }
    return entry;
}

void sf_describe_history(const sf_history *history, const sf_sgd_config *recipe, json_t **report) {
    if (!isnan(history->validation_loss)) {
        sf_json_set(report, "validation",
                    json_pack("{so sI sI}", "loss", sf_json_number(history->validation_loss),
                              "epoch", (json_int_t)recipe->earlier_epochs + recipe->epochs,
                              "last_epoch", (json_int_t)recipe->earlier_epochs + history->epochs));
    }
    if (history->lines != NULL) {
        json_t *trace = json_array();
        for (int64_t k = 0; k < history->epochs && k < history->capacity; k++) {
            sf_json_append(&trace,
                           describe_line(recipe->earlier_epochs + k + 1, history->lines[k]));
        }
        sf_json_set(report, "trace", trace);
    }
}
