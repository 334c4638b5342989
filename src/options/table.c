#include "options/table.h"

#include <pthread.h>
#include <string.h>

#include "base/report.h"

const char *const sf_command_names[] = {"fit",  "predict", "eval",   "plan", "audit",
                                        "path", "convert", "export", NULL};

/* In the order of the help. */
static const sf_option_group *const GROUPS[] = {
    &sf_reading_group,    &sf_objective_group,
    &sf_losses_group,     &sf_lasso_group,
    &sf_solving_group,    &sf_gradient_group,
    &sf_guarantees_group, &sf_planning_group,
    &sf_audit_group,      &sf_predictions_group,
    &sf_export_group,     &sf_checkpoint_group,
    &sf_machine_group,    NULL,
};

static pthread_once_t groups_filled = PTHREAD_ONCE_INIT;

static void fill_groups(void) {
    for (const sf_option_group *const *group = GROUPS; *group != NULL; group++) {
        if ((*group)->fill != NULL) {
            (*group)->fill();
        }
    }
}

bool sf_option_next(sf_option_cursor *cursor) {
    if (cursor->option != NULL && cursor->option[1].name != NULL) {
        cursor->option++;
        return true;
    }
    (void)pthread_once(&groups_filled, fill_groups);
    cursor->group = GROUPS[cursor->groups_entered];
    if (cursor->group == NULL) {
        return false;
    }
    cursor->groups_entered++;
    cursor->option = cursor->group->options;
    return true;
}

const sf_option *sf_option_find(const char *name) {
    for (sf_option_cursor at = {0}; sf_option_next(&at);) {
        if (strcmp(at.option->name, name) == 0) {
            return at.option;
        }
    }
    return NULL;
}

/* ---- For front ends -------------------------------------------------------------------- */

static json_t *words_of(const sf_option *option) {
    if (option->kind->word == NULL) {
        return json_null();
    }
    json_t *words = json_array();
    for (int i = 0; option->kind->word(option, i) != NULL; i++) {
        sf_json_append(&words, json_string(option->kind->word(option, i)));
    }
    return words;
}

static json_t *range_of(const sf_option_range *range) {
    if (range == NULL) {
        return json_null();
    }
    return json_pack("{s:o, s:o, s:b, s:s}", "low", sf_json_number(range->low), "high",
                     sf_json_number(range->high), "open", range->open, "words", range->words);
}

static json_t *commands_of(const sf_option *option) {
    json_t *commands = json_array();
    for (unsigned i = 0; sf_command_names[i] != NULL; i++) {
        if ((option->commands >> i) & 1U) {
            sf_json_append(&commands, json_string(sf_command_names[i]));
        }
    }
    return commands;
}

static json_t *describe(const sf_option_group *group, const sf_option *option) {
    json_t *entry =
        json_pack("{s:s, s:s, s:s, s:s?, s:s?, s:s?, s:s}", "name", option->name, "group",
                  group->title, "kind", option->kind->name, "placeholder", option->placeholder,
                  "default", option->initial, "otherwise", option->otherwise, "help", option->help);
    sf_json_set(&entry, "range", range_of(option->range));
    sf_json_set(&entry, "choices", words_of(option));
    sf_json_set(&entry, "commands", commands_of(option));
    return entry;
}

steadfit_status steadfit_options_describe(steadfit_report **report, steadfit_error *error) {
    json_t *options = json_array();
    for (sf_option_cursor at = {0}; sf_option_next(&at);) {
        sf_json_append(&options, describe(at.group, at.option));
    }
    return sf_report_create(json_pack("{s:o}", "options", options), report, error);
}
