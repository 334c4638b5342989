/* What a mistyped word was meant to be. */
#ifndef SF_BASE_NEAREST_H
#define SF_BASE_NEAREST_H

#include "base/text.h"

typedef struct sf_suggestion {
    char text[sizeof(sf_excerpt) + 24];
} sf_suggestion;

/* " (did you mean 'Age'?)", or nothing if no name is near. */
sf_suggestion sf_suggest(const char *word, const char *const *names, int64_t count);

#endif
