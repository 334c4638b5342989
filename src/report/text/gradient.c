/* What a gradient method adds to a fit's report. */
#include "report/text/sections.h"

void sf_say_steps(sf_page *page, const json_t *report) {
    const json_t *solver = json_object_get(report, "solver");
    if (!has(solver, "schedule")) {
        return;
    }
    sf_phrase text = {""};
    sf_extend(&text, "%s schedule, step %s", text_at(solver, "schedule"),
              sf_digits(number_at(solver, "step"), 4).text);
    if (strcmp(text_at(solver, "name"), "sgd") == 0) {
        sf_extend(&text, ", batch %s, order %s", sf_grouped(number_at(solver, "batch")).text,
                  text_at(solver, "order"));
    }
    if (strcmp(text_at(solver, "average"), "none") != 0) {
        sf_extend(&text, ", %s average", text_at(solver, "average"));
    }
    if (true_at(solver, "preconditioned")) {
        sf_extend(&text, ", preconditioned");
    }
    if (number_at(solver, "earlier_epochs") > 0) {
        sf_extend(&text, ", resumed after epoch %s",
                  sf_grouped(number_at(solver, "earlier_epochs")).text);
    }
    SF_SAY(page, "Steps", "%s", text.text);

    const json_t *validation = json_object_get(report, "validation");
    if (validation != NULL) {
        SF_SAY(page, "Validation", "loss %s at epoch %s of %s",
               sf_digits(number_at(validation, "loss"), 4).text,
               sf_grouped(number_at(validation, "epoch")).text,
               sf_grouped(number_at(validation, "last_epoch")).text);
    }
}

static sf_phrase objective_cell(const json_t *epoch, const char *key) {
    return sf_phrase_of("%s", sf_digits(number_at(epoch, key), 8).text);
}

void sf_say_trace(sf_page *page, const json_t *report) {
    const json_t *trace = json_object_get(report, "trace");
    const sf_list_column columns[] = {{"epoch", "epoch", sf_count_cell, true},
                                      {"step", "step", sf_plain_cell, true},
                                      {"objective", "objective", objective_cell, true},
                                      {"gap", "optimality_gap", sf_plain_cell, true},
                                      {"validation", "validation_loss", sf_plain_cell, true},
                                      {0}};
    if (json_array_size(trace) > 0) {
        SF_SAY(page, "Trace", "%s", "");
        sf_add_list(page, trace, json_array_size(trace), columns);
    }
}
