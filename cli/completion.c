#include "arguments.h"
#include "help.h"
#include "session.h"
#include "tree.h"

#define PROGRAM_FLAGS "--help --version --man --completion"

static bool takes_value(const json_t *flag) {
    return strcmp(text_at(flag, "kind"), "switch") != 0;
}

static bool takes_file(const json_t *flag) {
    return true_at(flag, "is_file") || strcmp(text_at(flag, "placeholder"), "FILE") == 0;
}

/* Nothing if the value is free. */
static void print_choices(const json_t *flag) {
    const json_t *choices = json_object_get(flag, "choices");
    for (size_t i = 0; i < json_array_size(choices); i++) {
        printf("%s%s", i == 0 ? "" : " ", text_of(json_array_get(choices, i)));
    }
    if (strcmp(text_at(flag, "kind"), "number or auto") == 0) {
        printf("auto");
    }
}

/* For a place within single quotes. Each letter in `special` gets a backslash. */
static void print_quoted(const char *text, const char *special) {
    for (; *text != '\0'; text++) {
        if (*text == '\'') {
            printf("'\\''");
        } else {
            printf("%s%c", strchr(special, *text) != NULL ? "\\" : "", *text);
        }
    }
}

/* ---- bash ------------------------------------------------------------------------------ */

static void begin_bash(const cli_command *const *commands) {
    printf("_steadfit() {\n"
           "    local word=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD-1]} words=\n"
           "    # bash splits --loss=hinge at the sign.\n"
           "    if [[ $word == = ]]; then word=\n"
           "    elif [[ $flag == = ]]; then flag=${COMP_WORDS[COMP_CWORD-2]}; fi\n"
           "    COMPREPLY=()\n"
           "    case $COMP_CWORD:${COMP_WORDS[1]} in\n"
           "    2:--completion) words='bash zsh fish' ;;\n"
           "    1:*) words='");
    for (; *commands != NULL; commands++) {
        printf("%s ", (*commands)->name);
    }
    printf(PROGRAM_FLAGS "' ;;\n");
}

static void add_to_bash(const cli_command *command, const json_t *flags) {
    printf("    *:%s)\n        case $flag in\n", command->name);
    for (size_t i = 0; i < json_array_size(flags); i++) {
        const json_t *flag = json_array_get(flags, i);
        if (takes_value(flag) && !takes_file(flag)) {
            printf("        --%s) words='", text_at(flag, "name"));
            print_choices(flag);
            printf("' ;;\n");
        }
    }
    printf("        *) [[ $word == -* ]] || return 0\n            words='");
    for (size_t i = 0; i < json_array_size(flags); i++) {
        printf("%s--%s", i == 0 ? "" : " ", text_at(json_array_get(flags, i), "name"));
    }
    printf("' ;;\n        esac ;;\n");
}

static const char BASH_END[] = "    esac\n"
                               "    compopt +o default 2>/dev/null\n"
                               "    COMPREPLY=($(compgen -W \"$words\" -- \"$word\"))\n"
                               "}\n"
                               "complete -o default -F _steadfit steadfit\n";

/* ---- zsh ------------------------------------------------------------------------------- */

static void begin_zsh(const cli_command *const *commands) {
    printf("#compdef steadfit\n"
           "if (( CURRENT == 2 )); then\n"
           "    local -a names=(" PROGRAM_FLAGS);
    for (; *commands != NULL; commands++) {
        printf("\n        '%s:", (*commands)->name);
        print_quoted((*commands)->summary, "");
        putchar('\'');
    }
    printf(")\n"
           "    _describe command names\n"
           "    return\n"
           "fi\n"
           "shift words\n"
           "(( CURRENT-- ))\n"
           "case $words[1] in\n"
           "--completion) compadd bash zsh fish ;;\n");
}

static void print_zsh_flag(const json_t *flag, const char *dashes, const char *key) {
    printf("    '*%s%s%s[", dashes, text_at(flag, key),
           takes_value(flag) && dashes[0] != '\0' ? "=" : "");
    print_quoted(text_at(flag, "help"), "[]:\\");
    putchar(']');
    if (takes_file(flag)) {
        printf(":file:_files");
    } else if (takes_value(flag)) {
        printf(":value:(");
        print_choices(flag);
        putchar(')');
    }
    printf("' \\\n");
}

static void add_to_zsh(const cli_command *command, const json_t *flags) {
    printf("%s) _arguments \\\n", command->name);
    for (size_t i = 0; i < json_array_size(flags); i++) {
        const json_t *flag = json_array_get(flags, i);
        print_zsh_flag(flag, "--", "name");
        if (has(flag, "short")) {
            print_zsh_flag(flag, "", "short");
        }
    }
    printf("    %s;;\n", command->inputs[0] != NULL ? "'*:file:_files' " : "");
}

/* ---- fish ------------------------------------------------------------------------------ */

static void begin_fish(const cli_command *const *commands) {
    printf("complete -c steadfit -n __fish_use_subcommand -l help -l version -l man\n"
           "complete -c steadfit -n __fish_use_subcommand -l completion -x -a 'bash zsh fish'\n");
    for (; *commands != NULL; commands++) {
        printf("complete -c steadfit -n __fish_use_subcommand -f -a %s -d '", (*commands)->name);
        print_quoted((*commands)->summary, "\\");
        printf("'\n");
    }
}

static void add_to_fish(const cli_command *command, const json_t *flags) {
    for (size_t i = 0; i < json_array_size(flags); i++) {
        const json_t *flag = json_array_get(flags, i);
        printf("complete -c steadfit -n '__fish_seen_subcommand_from %s' -l %s", command->name,
               text_at(flag, "name"));
        if (has(flag, "short")) {
            printf(" -s %s", text_at(flag, "short") + 1);
        }
        if (takes_file(flag)) {
            printf(" -r");
        } else if (takes_value(flag)) {
            printf(" -x -a '");
            print_choices(flag);
            putchar('\'');
        }
        printf(" -d '");
        print_quoted(text_at(flag, "help"), "\\");
        printf("'\n");
    }
}

static const struct {
    const char *name;
    void (*begin)(const cli_command *const *commands);
    void (*add)(const cli_command *command, const json_t *flags);
    const char *end;
} SHELLS[] = {{"bash", begin_bash, add_to_bash, BASH_END},
              {"zsh", begin_zsh, add_to_zsh, "esac\n"},
              {"fish", begin_fish, add_to_fish, ""}};

steadfit_status print_completion(cli_session *session, const char *shell,
                                 const cli_command *const *commands, const json_t *known) {
    for (size_t k = 0; k < sizeof SHELLS / sizeof *SHELLS && shell != NULL; k++) {
        if (strcmp(SHELLS[k].name, shell) != 0) {
            continue;
        }
        SHELLS[k].begin(commands);
        for (; *commands != NULL; commands++) {
            json_auto_t *flags = list_flags(*commands, known);
            if (flags == NULL) {
                return OUT_OF_MEMORY(session);
            }
            SHELLS[k].add(*commands, flags);
        }
        printf("%s", SHELLS[k].end);
        return STEADFIT_OK;
    }
    return FAIL(session, STEADFIT_BAD_ARGUMENT, "--completion needs bash, zsh or fish");
}
