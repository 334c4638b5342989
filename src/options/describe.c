/* The table of options as a report, from which front ends build their flags and help. */
#include "base/report.h"
#include "options/table.h"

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
