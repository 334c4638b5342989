/* The two parts of a caller's table, each read for one target. */
#ifndef SF_API_TABLE_H
#define SF_API_TABLE_H

#include <string.h>

#include "base/text.h"
#include "steadfit.h"

static inline bool sf_is_text(const char *text) {
    return text != NULL && sf_is_utf8(text, strlen(text));
}

/* Leaves out any sparse columns. */
steadfit_status sf_data_from_fields(const steadfit_table *table, const steadfit_options *options,
                                    const steadfit_model *model, steadfit_data **data,
                                    steadfit_error *error);

steadfit_status sf_data_with_sparse(const steadfit_table *table, const steadfit_options *options,
                                    const steadfit_model *model, steadfit_data **data,
                                    steadfit_error *error);

#endif
