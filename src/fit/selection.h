/* Structural risk minimisation: of several certified runs, keep the one whose training loss plus
 * bound is least. The runs are fixed before the data is seen, and share delta equally. */
#ifndef SF_FIT_SELECTION_H
#define SF_FIT_SELECTION_H

#include "fit/fit.h"

/* Takes a prepared fit, and leaves it solved at the choice, with its `selection` set. */
steadfit_status sf_select_by_bound(sf_fit *fit, sf_purpose purpose);

/* NULL when memory runs out. */
json_t *sf_selection_to_json(const sf_selection *selection);

#endif
