/* Users' text: checking it, and quoting it in messages. */
#ifndef SF_BASE_TEXT_H
#define SF_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Valid UTF-8 without a NUL. */
bool sf_is_utf8(const char *text, size_t length);

typedef struct sf_excerpt {
    char text[72];
} sf_excerpt;

/* The start of the text, safe to print: control bytes, and bytes that are not UTF-8, become \xNN.
 * `sf_excerpt_of(...).text` lasts until the end of the statement. */
sf_excerpt sf_excerpt_of(const char *text, size_t length);
sf_excerpt sf_excerpt_of_string(const char *text);

typedef struct sf_listing {
    char text[640];
} sf_listing;

/* 'a', 'b', 'c' and 7 more */
sf_listing sf_listing_of(const char *const *names, int64_t count);

/* What a mistyped word was meant to be. */
typedef struct sf_suggestion {
    char text[sizeof(sf_excerpt) + 24];
} sf_suggestion;

/* " (did you mean 'Age'?)", or nothing if no name is near. */
sf_suggestion sf_suggest(const char *word, const char *const *names, int64_t count);

#endif
