#include "manual.h"

#include <stdio.h>

#include "help.h"
#include "tree.h"

/* Unescaped, roff would set these as typography, and a command could not be pasted. */
static void print_escaped(const char *text) {
    printf("\\&");
    for (; *text != '\0'; text++) {
        switch (*text) {
        case '-':
            printf("\\-");
            break;
        case '\'':
            printf("\\(aq");
            break;
        case '^':
            printf("\\(ha");
            break;
        case '\\':
            printf("\\e");
            break;
        default:
            putchar(*text);
        }
    }
}

static void print_after(const char *markup, const char *text) {
    printf("%s", markup);
    print_escaped(text);
}

static void print_line(const char *markup, const char *text) {
    print_after(markup, text);
    putchar('\n');
}

static void print_entry(const char *short_flag, const char *name, const char *placeholder,
                        const char *help) {
    printf(".TP\n\\fB");
    if (short_flag != NULL) {
        print_escaped(short_flag);
        printf(", ");
    }
    print_after("\\-\\-", name);
    print_after(" \\fI", placeholder);
    print_line("\\fR\n", help);
}

static void print_command(const cli_command *command) {
    printf(".SS ");
    print_synopsis(command);
    print_line("", command->summary);
    print_line(".IP\n.EX\n", command->example);
    printf(".EE\n");
    print_sources(command, print_entry);
    print_outputs(command, print_entry);
}

static void print_options(const json_t *known) {
    const char *group = "";
    for (size_t i = 0; i < json_array_size(known); i++) {
        const json_t *option = json_array_get(known, i);
        const json_t *commands = json_object_get(option, "commands");
        if (json_array_size(commands) == 0) {
            continue;
        }
        if (strcmp(group, text_at(option, "group")) != 0) {
            group = text_at(option, "group");
            print_line(".SS ", group);
        }
        print_option(option, print_entry);
        for (size_t j = 0; j < json_array_size(commands); j++) {
            print_after(j == 0 ? "[" : ", ", text_of(json_array_get(commands, j)));
        }
        printf("]\n");
    }
}

void print_manual(const cli_command *const *commands, const json_t *known) {
    printf(".TH STEADFIT 1 \"\" \"steadfit %s\"\n.nh\n.ad l\n", steadfit_version());
    printf(".SH NAME\nsteadfit \\- " PROGRAM_PURPOSE "\n.SH SYNOPSIS\n.nf\n");
    for (const cli_command *const *command = commands; *command != NULL; command++) {
        print_synopsis(*command);
    }
    print_line("", "steadfit --help | --version | --man | --completion bash|zsh|fish");
    print_line(".fi\n.SH DESCRIPTION\n", DATA_NOTE);
    printf("Results go to standard output, and messages to standard error.\n"
           "A terminal gets progress during long work, and colour unless NO_COLOR is set.\n.SH "
           "COMMANDS\n");
    for (const cli_command *const *command = commands; *command != NULL; command++) {
        print_command(*command);
    }
    printf(".SH OPTIONS\nThe commands that take an option follow it in brackets.\n");
    print_options(known);
    print_line(".SH EXIT STATUS\n", EXIT_STATUSES);
}
