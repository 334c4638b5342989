#include "page.h"

#include <stdlib.h>
#include <string.h>

#include "cluster.h"

steadfit_status prepare_page(cli_session *session, int output) {
    const bool implies_full = on_any_rank(session->outputs[output] != NULL) &&
                              json_object_get(session->given, "full") == NULL;
    return implies_full ? steadfit_options_set(session->options, "full", "true", &session->error)
                        : STEADFIT_OK;
}

/* As a POSIX shell reads it back. */
static void write_word(FILE *stream, const char *word) {
    static const char PLAIN[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:=@_";
    const char *quote = word[0] != '\0' && word[strspn(word, PLAIN)] == '\0' ? "" : "'";
    fprintf(stream, " %s", quote);
    for (; *word != '\0'; word++) {
        fputs(*word == '\'' ? "'\\''" : (char[]){*word, '\0'}, stream);
    }
    fputs(quote, stream);
}

/* The caller frees it. NULL when memory runs out. */
static char *command_line(const cli_session *session) {
    char *line = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&line, &size);
    if (stream == NULL) {
        return NULL;
    }
    fprintf(stream, "steadfit %s", session->command->name);
    for (char *const *word = session->arguments; *word != NULL; word++) {
        write_word(stream, *word);
    }
    const bool whole = !ferror(stream);
    if (fclose(stream) != 0 || !whole) {
        free(line);
        return NULL;
    }
    return line;
}

steadfit_status write_page(cli_session *session, FILE *stream) {
    char *command = command_line(session);
    char *page = NULL;
    const steadfit_status status =
        command != NULL ? steadfit_report_html(session->report, command, &page, &session->error)
                        : OUT_OF_MEMORY(session);
    if (status == STEADFIT_OK) {
        fputs(page, stream);
    }
    free(command);
    free(page);
    return status;
}
