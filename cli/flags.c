#include "flags.h"

#include <stddef.h>

#include "tree.h"

enum { VERBOSE, EXPLAIN, JSON, HELP, SWITCH_COUNT };

static const cli_switch SWITCHES[SWITCH_COUNT] = {
    [VERBOSE] = {"verbose", "-v", "add the details: objective, method, solver and times",
                 offsetof(cli_session, wants_details)},
    [EXPLAIN] = {"explain", NULL, "list every guarantee, with its assumptions",
                 offsetof(cli_session, wants_explanation)},
    [JSON] = {"json", NULL, "print the result as one JSON object",
              offsetof(cli_session, wants_json)},
    [HELP] = {"help", "-h", "print this help", offsetof(cli_session, wants_help)}};

const cli_switch *switch_of(const cli_command *command, int position) {
    for (int i = 0; i < SWITCH_COUNT; i++) {
        const bool lacks =
            (i == VERBOSE && !command->has_details) || (i == EXPLAIN && !command->explains);
        if (!lacks && position-- == 0) {
            return &SWITCHES[i];
        }
    }
    return NULL;
}

static int add_files(json_t *flags, const cli_file_option *files, int most) {
    int failed = 0;
    for (int i = 0; i < most && files[i].name != NULL; i++) {
        failed |= json_array_append_new(flags, json_pack("{ss ss* ss ss sb}", "name", files[i].name,
                                                         "short", files[i].short_flag,
                                                         "placeholder", files[i].placeholder,
                                                         "help", files[i].help, "is_file", true));
    }
    return failed;
}

json_t *list_flags(const cli_command *command, const json_t *known) {
    json_auto_t *flags = json_array();
    int failed = 0;
    for (size_t i = 0; i < json_array_size(known); i++) {
        json_t *option = json_array_get(known, i);
        if (lists(json_object_get(option, "commands"), command->name)) {
            failed |= json_array_append(flags, option);
        }
    }
    failed |= add_files(flags, command->sources, MOST_SOURCES);
    failed |= add_files(flags, command->outputs, MOST_OUTPUTS);
    const cli_switch *own = NULL;
    for (int i = 0; (own = switch_of(command, i)) != NULL; i++) {
        failed |= json_array_append_new(flags, json_pack("{ss ss* ss ss}", "name", own->name,
                                                         "short", own->short_flag, "help",
                                                         own->help, "kind", "switch"));
    }
    return failed ? NULL : json_incref(flags);
}
