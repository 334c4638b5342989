/* The items of an option such as --ignore A,B. */
#ifndef SF_TABLE_LISTS_H
#define SF_TABLE_LISTS_H

#include "base/cell.h"

/* Moves past the next item that is not empty, if there is one. The list may be NULL. */
static inline bool sf_list_next(const char **list, const char *separators, sf_cell *item) {
    while (*list != NULL && **list != '\0') {
        const size_t length = strcspn(*list, separators);
        *item = sf_cell_trim((sf_cell){*list, length});
        *list += length + ((*list)[length] != '\0');
        if (item->length > 0) {
            return true;
        }
    }
    return false;
}

#endif
