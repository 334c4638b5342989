#include "scan/list.h"

#include "base/error.h"
#include "scan/csv.h"
#include "scan/digits.h"

steadfit_status sf_list_read(const char *option, const char *text, sf_arena *memory, sf_list *list,
                             steadfit_error *error) {
    *list = (sf_list){0};
    if (text == NULL) {
        return STEADFIT_OK;
    }
    const size_t length = strlen(text);
    char *copy = SF_NEW(memory, char, (int64_t)length + 1 + SF_TEXT_PADDING);
    list->items = SF_NEW(memory, sf_cell, (int64_t)length + 1);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    memset(mempcpy(copy, text, length), '\n', 1 + SF_TEXT_PADDING);
    sf_csv csv = {',', copy, copy + length, 0};
    for (bool more = true; more;) {
        steadfit_error fault;
        if (sf_csv_cell(&csv, &list->items[list->count++], &fault) != STEADFIT_OK) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s%s", option, fault.message);
        }
        if (*csv.at == ',') {
            csv.at++;
        } else {
            sf_csv_end_record(&csv);
            more = csv.at < csv.end;
        }
    }
    return STEADFIT_OK;
}
