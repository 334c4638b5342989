/* A summary under construction: a list of entries, in the form that steadfit.h describes. */
#ifndef SF_REPORT_TEXT_SUMMARY_H
#define SF_REPORT_TEXT_SUMMARY_H

#include <stdio.h>

#include "base/tree.h"

typedef struct sf_summary {
    json_t *entries;
    const char *level; /* of the entries that are added next */
    bool with_notes;
    bool failed; /* memory ran out */
} sf_summary;

typedef struct sf_phrase {
    char text[2048];
} sf_phrase;

/* These cut off what does not fit. */
sf_phrase sf_phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
void sf_extend(sf_phrase *phrase, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The first `most` strings of a list: "a, b and 3 more". */
sf_phrase sf_joined(const json_t *texts, const char *separator, size_t most);

/* Adds an entry. An empty heading goes on with the one above. */
void sf_say_in(sf_summary *summary, const char *tone, const char *heading, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#define SF_SAY(summary, ...) sf_say_in((summary), "plain", __VA_ARGS__)
#define SF_WARN(summary, ...) sf_say_in((summary), "warning", __VA_ARGS__)
#define SF_ASIDE(summary, ...) sf_say_in((summary), "aside", __VA_ARGS__)

/* These give the last entry a table: first its columns, then its cells, line by line. */
void sf_add_column(sf_summary *summary, const char *heading, bool numeric);
void sf_add_cell(sf_summary *summary, const char *text);

typedef struct sf_list_column {
    const char *heading;
    const char *key;
    sf_phrase (*cell)(const json_t *item, const char *key);
    bool numeric;
} sf_list_column;

/* The same from the first `most` items of a list. The columns end with a NULL heading, and one
 * that is empty on every line is left out. */
void sf_add_list(sf_summary *summary, const json_t *items, size_t most,
                 const sf_list_column *columns);

/* Each is empty if the item lacks the key. The first takes text or a number. */
sf_phrase sf_plain_cell(const json_t *item, const char *key);
sf_phrase sf_count_cell(const json_t *item, const char *key);
sf_phrase sf_percent_cell(const json_t *item, const char *key);

/* Numbers as a person reads them. Each gives "n/a" for NaN. */

typedef struct sf_figure {
    char text[32];
} sf_figure;

/* 0.0123, 4.5, 68,628 */
sf_figure sf_digits(double value, int significant);

/* Three digits with their trailing zeros, so that neighbours look alike: 0.500, 19.0, 68,600. */
sf_figure sf_rounded(double value);

/* With the decimals that give `largest` three digits, so that a column lines up at the point. */
sf_figure sf_aligned(double value, double largest);

sf_figure sf_percent(double fraction);
sf_figure sf_duration(double seconds);
sf_figure sf_grouped(double count);

static inline const char *sf_plural(double count) {
    return count == 1 ? "" : "s";
}

#endif
