/* Sentences that a fit adds to its report. */
#ifndef SF_FIT_NOTES_H
#define SF_FIT_NOTES_H

#include "base/report.h"

/* Takes the note over. The summary must have its "notes" already. */
static inline void sf_add_note(json_t **summary, json_t *note) {
    json_t *notes = json_incref(json_object_get(*summary, "notes"));
    sf_json_append(&notes, note);
    sf_json_set(summary, "notes", notes);
}

#endif
