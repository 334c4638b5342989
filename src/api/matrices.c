/* Data sets that borrow a caller's dense or CSR arrays. */
#include <stddef.h>

#include "base/error.h"
#include "dataset/dataset.h"
#include "options/options.h"

static steadfit_status start_matrix(int64_t rows, int64_t columns, steadfit_type value_type,
                                    steadfit_data **data, sf_matrix *x, steadfit_error *error) {
    static const int64_t LARGEST_SIZE = INT64_MAX / 64;
    if (data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`data` is NULL");
    }
    *data = NULL;
    if (rows < 0 || columns < 0 || rows > LARGEST_SIZE || columns > LARGEST_SIZE) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "no matrix has %lld rows and %lld columns",
                       (long long)rows, (long long)columns);
    }
    if (rows == 0) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "the data has no rows");
    }
    if (value_type != STEADFIT_FLOAT32 && value_type != STEADFIT_FLOAT64) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "`value_type` must be STEADFIT_FLOAT32 or STEADFIT_FLOAT64");
    }
    *x = (sf_matrix){.rows = rows,
                     .columns = columns,
                     .value_type = value_type == STEADFIT_FLOAT32 ? SF_FLOATS : SF_DOUBLES};
    return STEADFIT_OK;
}

static steadfit_status borrow(sf_matrix x, const steadfit_options *options, steadfit_data **data,
                              steadfit_error *error) {
    if (x.values == NULL && sf_matrix_entries(&x) > 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`values` is NULL");
    }
    steadfit_data *created = sf_data_create("the data");
    if (created == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    const sf_run run = sf_options_run(sf_options_or_defaults(options), error);
    const steadfit_status status = sf_data_adopt(&run, x, created);
    if (status != STEADFIT_OK) {
        steadfit_data_free(created);
        return status;
    }
    *data = created;
    return STEADFIT_OK;
}

steadfit_status steadfit_data_from_dense(int64_t rows, int64_t columns, steadfit_type value_type,
                                         const void *values, const steadfit_options *options,
                                         steadfit_data **data, steadfit_error *error) {
    sf_matrix x;
    SF_TRY(start_matrix(rows, columns, value_type, data, &x, error));
    if (columns > PTRDIFF_MAX / (int64_t)sizeof(double) / rows) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "no array holds %lld rows of %lld columns",
                       (long long)rows, (long long)columns);
    }
    x.values = values;
    return borrow(x, options, data, error);
}

static steadfit_status check_offsets(const sf_matrix *x, steadfit_error *error) {
    int64_t previous = 0;
    for (int64_t row = 0; row <= x->rows; row++) {
        const int64_t start = sf_matrix_start(x, row);
        if (start < previous) {
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "offsets[%lld] is %lld, but offsets may not be negative or decrease",
                           (long long)row, (long long)start);
        }
        previous = start;
    }
    return STEADFIT_OK;
}

static bool is_integer_type(steadfit_type type) {
    return type == STEADFIT_INT32 || type == STEADFIT_INT64;
}

steadfit_status steadfit_data_from_csr(int64_t rows, int64_t columns, steadfit_type offset_type,
                                       const void *offsets, steadfit_type index_type,
                                       const void *indices, steadfit_type value_type,
                                       const void *values, const steadfit_options *options,
                                       steadfit_data **data, steadfit_error *error) {
    sf_matrix x;
    SF_TRY(start_matrix(rows, columns, value_type, data, &x, error));
    if (!is_integer_type(offset_type) || !is_integer_type(index_type)) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "`offset_type` and `index_type` must be STEADFIT_INT32 or STEADFIT_INT64");
    }
    if (offsets == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`offsets` is NULL");
    }
    x.values = values;
    x.offsets = offsets;
    x.indices = indices;
    x.wide_offsets = offset_type == STEADFIT_INT64;
    x.wide_indices = index_type == STEADFIT_INT64;
    SF_TRY(check_offsets(&x, error));
    if (indices == NULL && sf_matrix_entries(&x) > 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`indices` is NULL");
    }
    return borrow(x, options, data, error);
}
