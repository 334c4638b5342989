/* One call's checkpoint: whose it is, and when it is read, written and removed. */
#ifndef SF_FIT_CHECKPOINT_H
#define SF_FIT_CHECKPOINT_H

#include "options/options.h"
#include "platform/stages.h"

/* It points into itself. */
typedef struct sf_checkpoint {
    sf_stages stages;
    json_t *identity; /* NULL if the options ask for no checkpoint */
    bool stays;
    bool resumed;
    int64_t written;
} sf_checkpoint;

/* Reads the file that the options name, if any, and refuses that of another run. Options that
 * leave the threads open get the file's, since sums and choices of method depend on them. */
steadfit_status sf_checkpoint_open(sf_checkpoint *checkpoint, const char *command,
                                   const steadfit_data *data, steadfit_options *options,
                                   steadfit_error *error);

/* For the call's run. NULL without a checkpoint. */
static inline sf_stages *sf_checkpoint_stages(sf_checkpoint *checkpoint) {
    return checkpoint->identity != NULL ? &checkpoint->stages : NULL;
}

/* Adds "checkpoint" to a report, if there is one. */
void sf_describe_checkpoint(const sf_checkpoint *checkpoint, json_t **report);

/* When the call has succeeded: removes the file, unless the options keep it. A file that
 * cannot be removed is no reason to lose the results. */
void sf_checkpoint_finish(const sf_checkpoint *checkpoint);

void sf_checkpoint_release(sf_checkpoint *checkpoint);

#endif
