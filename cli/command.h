/* A command of the program. To add one, write a file under commands/ and list it in main.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include <jansson.h>

#include "steadfit.h"

enum { MOST_INPUTS = 2, MOST_SOURCES = 2, MOST_OUTPUTS = 4, MOST_COMMON = 10 };

/* An option that names a file to read or write. All other options are the library's. */
typedef struct cli_file_option {
    const char *name;
    const char *short_flag; /* such as "-o", or NULL */
    const char *placeholder;
    const char *help;
    bool replaceable; /* a source that the saved model may overwrite */
} cli_file_option;

/* One run of a command. Whatever is put here is freed when the run ends. */
typedef struct cli_session {
    const struct cli_command *command;
    char *const *arguments; /* what follows the command's name, ending with NULL */
    const char *inputs[MOST_INPUTS];
    const char *sources[MOST_SOURCES];
    const char *outputs[MOST_OUTPUTS]; /* in the command's order; NULL if not asked for */
    bool wants_json;
    bool wants_help;
    bool wants_details;
    bool wants_explanation;
    json_t *given; /* the text of each library option that was given */

    steadfit_options *options;
    steadfit_data *data;
    steadfit_data *validation;
    steadfit_model *start;
    steadfit_model *model;
    steadfit_report *report;
    steadfit_draft *drafts[MOST_OUTPUTS];
    steadfit_error error;
} cli_session;

typedef struct cli_command {
    const char *name;
    const char *summary;
    const char *example;
    const char *inputs[MOST_INPUTS];       /* their placeholders */
    cli_file_option sources[MOST_SOURCES]; /* inputs that may be left out */
    cli_file_option outputs[MOST_OUTPUTS];
    const char *common[MOST_COMMON]; /* the options or outputs that its help opens with */
    bool explains;                   /* its report has guarantees, which --explain lists */
    bool has_details;                /* and details, which --verbose adds */
    steadfit_status (*run)(cli_session *session);
} cli_command;

extern const cli_command fit_command;
extern const cli_command audit_command;
extern const cli_command path_command;
extern const cli_command predict_command;
extern const cli_command eval_command;
extern const cli_command show_command;
extern const cli_command export_command;
extern const cli_command plan_command;
extern const cli_command convert_command;

#endif
