/* A table from a caller's memory. */
#ifndef SF_API_COLUMNS_H
#define SF_API_COLUMNS_H

#include "steadfit.h"

/* steadfit_data_from_columns. If more columns follow, these need give no feature. */
steadfit_status sf_data_from_columns(int64_t rows, int32_t column_count,
                                     const steadfit_column *columns, bool more_follow,
                                     const steadfit_options *options, const steadfit_model *model,
                                     steadfit_data **data, steadfit_error *error);

#endif
