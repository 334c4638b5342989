/* A summary under construction: a list of entries, in the form that steadfit.h describes. */
#ifndef SF_REPORT_TEXT_PAGE_H
#define SF_REPORT_TEXT_PAGE_H

#include <stdio.h>

#include "base/tree.h"
#include "report/text/numbers.h"

typedef struct sf_page {
    json_t *entries;
    const char *level; /* of the entries that are added next */
    bool failed;       /* memory ran out */
} sf_page;

typedef struct sf_phrase {
    char text[2048];
} sf_phrase;

/* These cut off what does not fit. */
sf_phrase sf_phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
void sf_extend(sf_phrase *phrase, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The first `most` strings of a list: "a, b and 3 more". */
sf_phrase sf_joined(const json_t *texts, const char *separator, size_t most);

/* Adds an entry. An empty heading goes on with the one above. */
void sf_say_in(sf_page *page, const char *tone, const char *heading, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#define SF_SAY(page, ...) sf_say_in((page), "plain", __VA_ARGS__)
#define SF_WARN(page, ...) sf_say_in((page), "warning", __VA_ARGS__)
#define SF_ASIDE(page, ...) sf_say_in((page), "aside", __VA_ARGS__)

/* These give the last entry a table: first its columns, then its cells, line by line. */
void sf_add_column(sf_page *page, const char *heading, bool numeric);
void sf_add_cell(sf_page *page, const char *text);

typedef struct sf_list_column {
    const char *heading;
    const char *key;
    sf_phrase (*cell)(const json_t *item, const char *key);
    bool numeric;
} sf_list_column;

/* The same from the first `most` items of a list. The columns end with a NULL heading, and one
 * that is empty on every line is left out. */
void sf_add_list(sf_page *page, const json_t *items, size_t most, const sf_list_column *columns);

/* Each is empty if the item lacks the key. The first takes text or a number. */
sf_phrase sf_plain_cell(const json_t *item, const char *key);
sf_phrase sf_count_cell(const json_t *item, const char *key);
sf_phrase sf_percent_cell(const json_t *item, const char *key);

#endif
