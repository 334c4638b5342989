/* The items of an option such as --ignore A,B. They are written as a table's cells are, so one that
 * holds a comma goes in double quotes. A line end also parts them. */
#ifndef SF_SCAN_LIST_H
#define SF_SCAN_LIST_H

#include "base/arena.h"
#include "base/cell.h"
#include "steadfit.h"

/* The items lie in order in one copy of the text. Some may be empty. */
typedef struct sf_list {
    sf_cell *items;
    int64_t count;
} sf_list;

/* NULL has no items. `option` is for messages. */
steadfit_status sf_list_read(const char *option, const char *text, sf_arena *memory, sf_list *list,
                             steadfit_error *error);

#endif
