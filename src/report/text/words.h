/* Reports in plain words. The terminal, the HTML page and Python only lay these out. */
#ifndef SF_REPORT_TEXT_WORDS_H
#define SF_REPORT_TEXT_WORDS_H

#include <jansson.h>

/* The "entries" of steadfit_summarise, for any report's tree. NULL when memory runs out. */
json_t *sf_summary_entries(const json_t *report);

#endif
