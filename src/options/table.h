/* How an option is declared. To add one, give it a field in options.h and a row in a file under
 * groups/. A new group is also named here and in table.c. */
#ifndef SF_OPTIONS_TABLE_H
#define SF_OPTIONS_TABLE_H

#include <stddef.h>

#include "options/options.h"

typedef struct sf_option sf_option;

/* Bit i stands for sf_command_names[i]. */
enum {
    SF_IN_FIT = 1 << 0,
    SF_IN_PREDICT = 1 << 1,
    SF_IN_EVAL = 1 << 2,
    SF_IN_PLAN = 1 << 3,
    SF_IN_AUDIT = 1 << 4,
    SF_IN_PATH = 1 << 5,
    SF_IN_CONVERT = 1 << 6,
    SF_IN_EXPORT = 1 << 7,
    SF_IN_TRAINING = SF_IN_FIT | SF_IN_AUDIT,
    SF_IN_SCORING = SF_IN_PREDICT | SF_IN_EVAL,
};

extern const char *const sf_command_names[]; /* ends with NULL */

typedef struct sf_option_kind {
    const char *name;

    /* Checks the text and writes the field. `value` receives the same as JSON. */
    steadfit_status (*parse)(const sf_option *option, const char *text, void *field, json_t **value,
                             steadfit_error *error);

    /* For a kind that has a list of words: each of them, then NULL. */
    const char *(*word)(const sf_option *option, int position);
} sf_option_kind;

/* Each with the type of its field. */
extern const sf_option_kind sf_switch_option;  /* bool */
extern const sf_option_kind sf_number_option;  /* double */
extern const sf_option_kind sf_tunable_option; /* double; NaN for "auto" */
extern const sf_option_kind sf_integer_option; /* int64_t, or uint64_t */
extern const sf_option_kind sf_text_option;    /* const char * */
extern const sf_option_kind sf_list_option;    /* const char *, with commas between items */
extern const sf_option_kind sf_choice_option;  /* an enum */
extern const sf_option_kind sf_loss_option;    /* const sf_loss_kind * */
extern const sf_option_kind sf_kernels_option; /* const sf_kernels * */

typedef struct sf_option_range {
    double low;
    double high;
    bool open; /* the ends are outside */
    const char *words;
} sf_option_range;

extern const sf_option_range sf_above_zero;
extern const sf_option_range sf_from_zero;
extern const sf_option_range sf_between_zero_and_one;
extern const sf_option_range sf_bounding_sizes;

typedef struct sf_choice {
    const char *word;
    int value;
} sf_choice;

struct sf_option {
    const char *name;
    const sf_option_kind *kind;
    size_t field;
    const char *placeholder;      /* stands for the value in help */
    const sf_option_range *range; /* numbers and integers */
    const sf_choice *choices;     /* ends with a NULL word */
    const char *initial;          /* the default, as a user would type it */
    const char *otherwise;        /* without `initial`: what happens if the option is not given */
    const char *excludes;         /* an option that cannot be given too; holds both ways */
    unsigned commands;
    const char *help;
};

#define SF_FIELD(member) offsetof(steadfit_options, member)

typedef struct sf_option_group {
    const char *title;
    bool kept_in_model;
    const sf_option *options; /* ends with a NULL name */
    void (*fill)(void);       /* optional; writes them, once, before they are first read */
} sf_option_group;

extern const sf_option_group sf_reading_group;
extern const sf_option_group sf_objective_group;
extern const sf_option_group sf_losses_group;
extern const sf_option_group sf_solving_group;
extern const sf_option_group sf_gradient_group;
extern const sf_option_group sf_guarantees_group;
extern const sf_option_group sf_planning_group;
extern const sf_option_group sf_audit_group;
extern const sf_option_group sf_predictions_group;
extern const sf_option_group sf_export_group;
extern const sf_option_group sf_lasso_group;
extern const sf_option_group sf_checkpoint_group;
extern const sf_option_group sf_machine_group;

/* Walks every option:  for (sf_option_cursor at = {0}; sf_option_next(&at);)  */
typedef struct sf_option_cursor {
    const sf_option *option;
    const sf_option_group *group;
    int groups_entered;
} sf_option_cursor;

bool sf_option_next(sf_option_cursor *cursor);

/* NULL for an unknown name. */
const sf_option *sf_option_find(const char *name);

#endif
