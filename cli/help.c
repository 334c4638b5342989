#include "help.h"

#include <stdio.h>

#include "arguments.h"
#include "text.h"
#include "tree.h"

enum { HELP_COLUMN = 22, LONGEST_HELP = 1024 };

void print_synopsis(const cli_command *command) {
    printf("steadfit %s", command->name);
    for (int i = 0; i < MOST_INPUTS && command->inputs[i] != NULL; i++) {
        printf(" %s", command->inputs[i]);
    }
    printf(" [options]\n");
}

void print_overview(const cli_command *const *commands) {
    printf("steadfit " PROGRAM_PURPOSE ".\n\n");
    for (; *commands != NULL; commands++) {
        printf("  ");
        print_synopsis(*commands);
        printf("      %s\n      $ %s\n\n", (*commands)->summary, (*commands)->example);
    }
    printf(DATA_NOTE
           "\n"
           "'steadfit COMMAND --help' lists its options, and --version describes this build.\n"
           "'steadfit --man | man -l -' shows the manual.\n"
           "'steadfit --completion bash' (or zsh, or fish) prints a shell's completion.\n"
           "Exit status: " EXIT_STATUSES "\n");
}

static void print_entry(const char *short_flag, const char *name, const char *placeholder,
                        const char *help) {
    int column = printf("  ");
    if (short_flag != NULL) {
        column += printf("%s, ", short_flag);
    }
    column += printf("--%s %s", name, placeholder);
    if (column >= HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(help, HELP_COLUMN, 0);
    putchar('\n');
}

void print_option(const json_t *option, entry_printer print) {
    char help[LONGEST_HELP] = "";
    APPEND(help, "%s", text_at(option, "help"));
    const json_t *choices = json_object_get(option, "choices");
    for (size_t i = 0; i < json_array_size(choices); i++) {
        APPEND(help, "%s %s", i == 0 ? ":" : ",", text_of(json_array_get(choices, i)));
    }
    const char *fallback = text_at(option, has(option, "default") ? "default" : "otherwise");
    if (fallback[0] != '\0') {
        APPEND(help, " (default: %s)", fallback);
    }
    print(NULL, text_at(option, "name"), text_at(option, "placeholder"), help);
}

void print_sources(const cli_command *command, entry_printer print) {
    for (int i = 0; i < MOST_SOURCES && command->sources[i].name != NULL; i++) {
        const cli_file_option *source = &command->sources[i];
        print(NULL, source->name, source->placeholder, source->help);
    }
}

static bool is_common(const cli_command *command, const char *name) {
    for (int i = 0; i < MOST_COMMON && command->common[i] != NULL; i++) {
        if (strcmp(command->common[i], name) == 0) {
            return true;
        }
    }
    return false;
}

static void print_outputs(const cli_command *command, bool with_common, entry_printer print) {
    for (int i = 0; i < MOST_OUTPUTS && command->outputs[i].name != NULL; i++) {
        const cli_file_option *output = &command->outputs[i];
        if (with_common || !is_common(command, output->name)) {
            print(output->short_flag, output->name, output->placeholder, output->help);
        }
    }
    const cli_switch *own = NULL;
    for (int i = 0; (own = switch_of(command, i)) != NULL; i++) {
        print(own->short_flag, own->name, "", own->help);
    }
}

static void print_named(const cli_command *command, const json_t *known, const char *name) {
    for (size_t i = 0; i < json_array_size(known); i++) {
        if (strcmp(text_at(json_array_get(known, i), "name"), name) == 0) {
            print_option(json_array_get(known, i), print_entry);
        }
    }
    for (int i = 0; i < MOST_OUTPUTS && command->outputs[i].name != NULL; i++) {
        const cli_file_option *output = &command->outputs[i];
        if (strcmp(output->name, name) == 0) {
            print_entry(output->short_flag, name, output->placeholder, output->help);
        }
    }
}

void print_command_help(const cli_command *command, const json_t *known) {
    printf("Usage: ");
    print_synopsis(command);
    printf("%s\n\nExample:\n  %s\n", command->summary, command->example);

    if (command->common[0] != NULL) {
        printf("\nCommon options:\n");
    }
    for (int i = 0; i < MOST_COMMON && command->common[i] != NULL; i++) {
        print_named(command, known, command->common[i]);
    }

    const char *group = "";
    for (size_t i = 0; i < json_array_size(known); i++) {
        const json_t *option = json_array_get(known, i);
        if (!lists(json_object_get(option, "commands"), command->name) ||
            is_common(command, text_at(option, "name"))) {
            continue;
        }
        if (strcmp(group, text_at(option, "group")) != 0) {
            group = text_at(option, "group");
            printf("\n%s:\n", group);
        }
        print_option(option, print_entry);
    }

    if (command->sources[0].name != NULL) {
        printf("\nMore input:\n");
    }
    print_sources(command, print_entry);
    printf("\nOutput:\n");
    print_outputs(command, false, print_entry);
}

/* ---- The man page ---------------------------------------------------------------------- */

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

static void print_roff_entry(const char *short_flag, const char *name, const char *placeholder,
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
    print_sources(command, print_roff_entry);
    print_outputs(command, true, print_roff_entry);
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
        print_option(option, print_roff_entry);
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
