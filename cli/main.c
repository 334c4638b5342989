#include <locale.h>
#include <signal.h>

#include "arguments.h"
#include "cluster.h"
#include "help.h"
#include "monitor.h"
#include "outputs.h"
#include "session.h"
#include "text.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_BAD_USAGE = 2 };

static const cli_command *const COMMANDS[] = {
    &fit_command,  &audit_command,  &path_command, &predict_command, &eval_command,
    &show_command, &export_command, &plan_command, &convert_command, NULL,
};

enum { COMMAND_COUNT = sizeof COMMANDS / sizeof(const cli_command *) - 1 };

static steadfit_status choose_command(cli_session *session, const char *word) {
    const char *names[COMMAND_COUNT + 4] = {"--help", "--version", "--man", "--completion"};
    for (int i = 0; i < COMMAND_COUNT; i++) {
        names[4 + i] = COMMANDS[i]->name;
        if (strcmp(COMMANDS[i]->name, word) == 0) {
            session->command = COMMANDS[i];
            return STEADFIT_OK;
        }
    }
    const char *nearest = steadfit_nearest(word, names, sizeof names / sizeof *names);
    return nearest == NULL ? FAIL(session, STEADFIT_BAD_ARGUMENT, "unknown command '%s'", word)
                           : FAIL(session, STEADFIT_BAD_ARGUMENT,
                                  "unknown command '%s' (did you mean '%s'?)", word, nearest);
}

static steadfit_status describe_options(cli_session *session, json_t **description) {
    steadfit_report *report = NULL;
    TRY(steadfit_options_describe(&report, &session->error));
    *description = parse_report(report);
    steadfit_report_free(report);
    return *description == NULL ? OUT_OF_MEMORY(session) : STEADFIT_OK;
}

static steadfit_status show_manual(cli_session *session) {
    json_t *description = NULL;
    TRY(describe_options(session, &description));
    print_manual(COMMANDS, json_object_get(description, "options"));
    json_decref(description);
    return STEADFIT_OK;
}

static steadfit_status show_completion(cli_session *session, const char *shell) {
    json_auto_t *description = NULL;
    TRY(describe_options(session, &description));
    return print_completion(session, shell, COMMANDS, json_object_get(description, "options"));
}

static steadfit_status read_arguments(cli_session *session, char **arguments) {
    json_t *description = NULL;
    TRY(describe_options(session, &description));
    const json_t *known = json_object_get(description, "options");
    const steadfit_status status = parse_arguments(session, known, arguments);
    if (session->wants_help) {
        print_command_help(session->command, known);
    }
    json_decref(description);
    return status;
}

static steadfit_status run_command(cli_session *session, char **arguments) {
    session->options = steadfit_options_create();
    session->given = json_object();
    if (session->options == NULL || session->given == NULL) {
        return OUT_OF_MEMORY(session);
    }
    session->arguments = arguments;
    TRY(read_arguments(session, arguments));
    if (session->wants_help) {
        return STEADFIT_OK;
    }
    TRY(share_command(session));
    const steadfit_status outputs = check_outputs(session);
    if (on_any_rank(outputs != STEADFIT_OK)) {
        return outputs;
    }
    watch_for_interrupts(session->options);
    return run_with_checkpoint(session);
}

static steadfit_status run(cli_session *session, char **arguments) {
    if (arguments[0] == NULL) {
        return FAIL(session, STEADFIT_BAD_ARGUMENT, "a command is needed");
    }
    if (strcmp(arguments[0], "help") == 0 && arguments[1] != NULL) {
        TRY(choose_command(session, arguments[1]));
        return run_command(session, (char *[]){"--help", NULL});
    }
    if (asks_for_help(arguments[0]) || strcmp(arguments[0], "help") == 0) {
        print_overview(COMMANDS);
        return STEADFIT_OK;
    }
    if (strcmp(arguments[0], "--version") == 0) {
        printf("steadfit %s (kernels: %s, OpenBLAS core: %s)\n", steadfit_version(),
               steadfit_kernels(), steadfit_blas_core());
        return STEADFIT_OK;
    }
    if (strcmp(arguments[0], "--man") == 0) {
        return show_manual(session);
    }
    if (strcmp(arguments[0], "--completion") == 0) {
        return show_completion(session, arguments[1]);
    }
    TRY(choose_command(session, arguments[0]));
    return run_command(session, arguments + 1);
}

static void explain_failure(const cli_session *session) {
    fputs("steadfit: ", stderr);
    print_text(stderr, session->error.message);
    fputc('\n', stderr);
    if (session->error.status != STEADFIT_BAD_ARGUMENT) {
        return;
    }
    if (session->command == NULL) {
        fputs("See 'steadfit --help'.\n", stderr);
    } else {
        fprintf(stderr, "See 'steadfit %s --help'.\n", session->command->name);
    }
}

int main(int argc, char **argv) {
    /* Text is UTF-8 and numbers have a point, whatever the user's locale. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    /* A closed pipe or a limit on file size must fail the write, not end the process. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);

    cli_session session = {0};
    steadfit_status status = join_cluster(&session);
    status = status == STEADFIT_OK ? run(&session, argv + (argc > 0)) : status;
    erase_progress();
    die_if_interrupted();
    if (status == STEADFIT_OK) {
        status = flush_output(&session);
    }
    session.error.status = status;
    const int failure = status == STEADFIT_BAD_ARGUMENT ? EXIT_BAD_USAGE : EXIT_FAILED;
    const int exit_status =
        leave_cluster(&session, status == STEADFIT_OK ? EXIT_DONE : failure, explain_failure);
    release_session(&session);
    return exit_status;
}
