#include "options/table.h"

#include <pthread.h>
#include <string.h>

const char *const sf_command_names[] = {"fit",   "predict", "eval",    "plan",
                                        "audit", "path",    "convert", NULL};

/* In the order of the help. */
static const sf_option_group *const GROUPS[] = {
    &sf_reading_group, &sf_objective_group,  &sf_losses_group,     &sf_lasso_group,
    &sf_solving_group, &sf_gradient_group,   &sf_guarantees_group, &sf_planning_group,
    &sf_audit_group,   &sf_checkpoint_group, &sf_machine_group,    NULL,
};

static pthread_once_t groups_filled = PTHREAD_ONCE_INIT;

static void fill_groups(void) {
    for (const sf_option_group *const *group = GROUPS; *group != NULL; group++) {
        if ((*group)->fill != NULL) {
            (*group)->fill();
        }
    }
}

bool sf_option_next(sf_option_cursor *cursor) {
    if (cursor->option != NULL && cursor->option[1].name != NULL) {
        cursor->option++;
        return true;
    }
    (void)pthread_once(&groups_filled, fill_groups);
    cursor->group = GROUPS[cursor->groups_entered];
    if (cursor->group == NULL) {
        return false;
    }
    cursor->groups_entered++;
    cursor->option = cursor->group->options;
    return true;
}

const sf_option *sf_option_find(const char *name) {
    for (sf_option_cursor at = {0}; sf_option_next(&at);) {
        if (strcmp(at.option->name, name) == 0) {
            return at.option;
        }
    }
    return NULL;
}
