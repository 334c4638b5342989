/* Structural risk minimisation: of several certified runs, keep the one whose training loss plus
 * bound is least. The runs are fixed before the data is seen, and share delta equally. */
#ifndef SF_FIT_SELECTION_H
#define SF_FIT_SELECTION_H

#include "fit/training.h"

/* Whether --certify has something to choose. */
bool sf_selects_by_bound(const steadfit_options *options);

/* Takes a prepared training, and leaves it solved at the choice, with its `selection` set. */
steadfit_status sf_select_by_bound(sf_training *training, sf_arena *memory);

/* NULL when memory runs out. */
json_t *sf_selection_to_json(const sf_selection *selection);

#endif
