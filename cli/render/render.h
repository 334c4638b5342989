/* Lays the library's summaries out for a terminal: a heading, and its text or table beside it. */
#ifndef CLI_RENDER_RENDER_H
#define CLI_RENDER_RENDER_H

#include <jansson.h>
#include <stdbool.h>

/* Prints the entries of the level "summary", and of the others that are asked for. With
 * `abridged`, long cells are cut so that tables fit the line. False when memory runs out. */
bool render_summary(const json_t *entries, bool details, bool guarantees, bool abridged);

#endif
