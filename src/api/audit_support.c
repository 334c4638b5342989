/* What a front end needs to write out an audit's tables. */
#include "dataset/dataset.h"

const char *steadfit_data_source_id(const steadfit_data *data, int64_t position) {
    if (data != NULL && data->all_ids != NULL) {
        return position >= 0 && position < data->positions_in_file.total ? data->all_ids[position]
                                                                         : NULL;
    }
    const bool exists = data != NULL && position >= 0 && position < sf_data_source_rows(data);
    return exists ? sf_data_id_at(data, position) : NULL;
}
