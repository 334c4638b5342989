/* Not getopt_long: it accepts abbreviations, so each new option could break a user's script. */
#include "arguments.h"

#include <stddef.h>
#include <stdlib.h>

#include "session.h"
#include "tree.h"

/* --name, --name=value or -o */
typedef struct flag {
    char text[64];
    const char *attached; /* what follows the "=", or NULL */
} flag;

bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static flag split_flag(const char *word) {
    const size_t length = strcspn(word, "=");
    flag result = {.attached = word[length] == '=' ? word + length + 1 : NULL};
    (void)snprintf(result.text, sizeof result.text, "%.*s", (int)length, word);
    return result;
}

static bool is_named(const flag *given, const char *name) {
    return strncmp(given->text, "--", 2) == 0 && strcmp(given->text + 2, name) == 0;
}

static bool is_spelled(const flag *given, const char *name, const char *short_flag) {
    return is_named(given, name) || (short_flag != NULL && strcmp(given->text, short_flag) == 0);
}

static steadfit_status take_value(cli_session *session, const flag *given, char ***rest,
                                  const char **value) {
    if (given->attached != NULL) {
        *value = given->attached;
        return STEADFIT_OK;
    }
    if (**rest == NULL || strncmp(**rest, "--", 2) == 0) {
        return FAIL(session, STEADFIT_BAD_ARGUMENT, "%s needs a value", given->text);
    }
    *value = *(*rest)++;
    return STEADFIT_OK;
}

static steadfit_status set_option(cli_session *session, const json_t *option, const flag *given,
                                  char ***rest) {
    const char *name = text_at(option, "name");
    const char *kind = text_at(option, "kind");
    if (!lists(json_object_get(option, "commands"), session->command->name)) {
        return FAIL(session, STEADFIT_BAD_ARGUMENT, "--%s is not an option of %s", name,
                    session->command->name);
    }
    const char *value = "true";
    if (strcmp(kind, "switch") != 0 || given->attached != NULL) {
        TRY(take_value(session, given, rest, &value));
    }
    TRY(steadfit_options_set(session->options, name, value, &session->error));

    /* A repeated list grows: a column that the user ignored must not slip back in. */
    const bool grows = strcmp(kind, "list") == 0 && has(session->given, name);
    json_t *text =
        grows ? json_sprintf("%s,%s", text_at(session->given, name), value) : json_string(value);
    if (json_object_set_new(session->given, name, text) != 0) {
        return OUT_OF_MEMORY(session);
    }
    return grows ? steadfit_options_set(session->options, name, text_of(text), &session->error)
                 : STEADFIT_OK;
}

static steadfit_status refuse_flag(cli_session *session, const json_t *known, const flag *given) {
    json_auto_t *flags = list_flags(session->command, known);
    const size_t count = json_array_size(flags);
    const char **names = flags != NULL ? (const char **)calloc(count, sizeof *names) : NULL;
    if (names == NULL) {
        return OUT_OF_MEMORY(session);
    }
    for (size_t i = 0; i < count; i++) {
        names[i] = text_at(json_array_get(flags, i), "name");
    }
    const char *nearest =
        steadfit_nearest(given->text + strspn(given->text, "-"), names, (int64_t)count);
    free((void *)names);
    return nearest == NULL ? FAIL(session, STEADFIT_BAD_ARGUMENT, "unknown option %s", given->text)
                           : FAIL(session, STEADFIT_BAD_ARGUMENT,
                                  "unknown option %s (did you mean --%s?)", given->text, nearest);
}

static steadfit_status take_flag(cli_session *session, const json_t *known, const char *word,
                                 char ***rest) {
    const flag given = split_flag(word);
    const cli_switch *own = NULL;
    for (int i = 0; (own = switch_of(session->command, i)) != NULL; i++) {
        if (is_spelled(&given, own->name, own->short_flag)) {
            *(bool *)((char *)session + own->field) = true;
            return given.attached == NULL
                       ? STEADFIT_OK
                       : FAIL(session, STEADFIT_BAD_ARGUMENT, "%s takes no value", given.text);
        }
    }
    const cli_file_option *outputs = session->command->outputs;
    for (int i = 0; i < MOST_OUTPUTS && outputs[i].name != NULL; i++) {
        if (is_spelled(&given, outputs[i].name, outputs[i].short_flag)) {
            return take_value(session, &given, rest, &session->outputs[i]);
        }
    }
    const cli_file_option *sources = session->command->sources;
    for (int i = 0; i < MOST_SOURCES && sources[i].name != NULL; i++) {
        if (is_named(&given, sources[i].name)) {
            return take_value(session, &given, rest, &session->sources[i]);
        }
    }
    for (size_t i = 0; i < json_array_size(known); i++) {
        const json_t *option = json_array_get(known, i);
        if (is_named(&given, text_at(option, "name"))) {
            return set_option(session, option, &given, rest);
        }
    }
    return refuse_flag(session, known, &given);
}

/* The position of the first input that the command still lacks, or -1. */
static int missing_input(const cli_session *session) {
    for (int i = 0; i < MOST_INPUTS && session->command->inputs[i] != NULL; i++) {
        if (session->inputs[i] == NULL) {
            return i;
        }
    }
    return -1;
}

steadfit_status parse_arguments(cli_session *session, const json_t *known, char **arguments) {
    for (char **word = arguments; *word != NULL && strcmp(*word, "--") != 0; word++) {
        if (asks_for_help(*word)) {
            session->wants_help = true;
            return STEADFIT_OK;
        }
    }
    bool flags_ended = false;
    while (*arguments != NULL) {
        const char *word = *arguments++;
        if (!flags_ended && strcmp(word, "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && word[0] == '-' && word[1] != '\0') {
            TRY(take_flag(session, known, word, &arguments));
        } else if (missing_input(session) < 0) {
            return FAIL(session, STEADFIT_BAD_ARGUMENT, "unexpected argument '%s'", word);
        } else {
            session->inputs[missing_input(session)] = word;
        }
    }
    if (missing_input(session) >= 0) {
        return FAIL(session, STEADFIT_BAD_ARGUMENT, "%s needs a %s file", session->command->name,
                    session->command->inputs[missing_input(session)]);
    }
    return STEADFIT_OK;
}

/* ---- The flags of a command ------------------------------------------------------------ */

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
