/* Plain columns of numbers and codes, as a table's fields. */
#include "api/table.h"
#include "base/error.h"
#include "table/frame.h"

typedef struct arrays {
    struct ArrowArray cells, levels;
    const void *cell_buffers[2], *level_buffers[2];
} arrays;

static steadfit_field field_of(const steadfit_column *column, int64_t rows, arrays *own) {
    const bool has_codes = column->codes != NULL;
    own->cell_buffers[1] = has_codes ? (const void *)column->codes : column->numbers;
    own->level_buffers[1] = column->levels;
    own->cells = (struct ArrowArray){
        .length = rows, .n_buffers = 2, .buffers = own->cell_buffers, .dictionary = &own->levels};
    own->levels = (struct ArrowArray){
        .length = column->level_count, .n_buffers = 2, .buffers = own->level_buffers};
    return (steadfit_field){.name = column->name,
                            .format = has_codes ? "i" : "g",
                            .dictionary_format = has_codes ? STEADFIT_C_STRINGS : NULL,
                            .chunk_count = 1,
                            .chunks = &own->cells};
}

steadfit_status steadfit_data_from_columns(int64_t rows, int32_t column_count,
                                           const steadfit_column *columns,
                                           const steadfit_options *options,
                                           const steadfit_model *model, steadfit_data **data,
                                           steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    if (columns == NULL || data == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`columns` or `data` is NULL");
    }
    *data = NULL;
    /* A count that no table has is refused with the other faults of shape. */
    const int32_t count =
        column_count < 0 || column_count > SF_MAX_TABLE_COLUMNS ? 0 : column_count;
    steadfit_field *fields = SF_NEW(&memory, steadfit_field, count);
    arrays *own = SF_NEW(&memory, arrays, count);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t j = 0; j < count; j++) {
        if (!sf_is_text(columns[j].name) ||
            (columns[j].numbers == NULL) == (columns[j].codes == NULL)) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "columns[%d] needs a name in UTF-8, and either numbers or codes", j);
        }
        fields[j] = field_of(&columns[j], rows, &own[j]);
    }
    const steadfit_table table = {.rows = rows, .field_count = count, .fields = fields};
    return steadfit_data_from_table(&table, options, model, data, error);
}
