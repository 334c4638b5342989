#include "base/nearest.h"

#include <string.h>

#include "base/scalar.h"
#include "steadfit.h"

enum { LONGEST_WORD = 64, SHORTEST_PREFIX = 3 };

static int folded(char letter) {
    if (letter == '_' || letter == ' ') {
        return '-';
    }
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

/* Insertions, deletions, changes and swaps of neighbours (optimal string alignment). */
static int64_t edit_distance(const char *a, int64_t a_length, const char *b, int64_t b_length) {
    int64_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int64_t i = 0; i <= a_length; i++) {
        for (int64_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = sf_min_count(1 + sf_min_count(cost[i - 1][j], cost[i][j - 1]),
                                      cost[i - 1][j - 1] + (folded(a[i - 1]) != folded(b[j - 1])));
            if (i > 1 && j > 1 && folded(a[i - 1]) == folded(b[j - 2]) &&
                folded(a[i - 2]) == folded(b[j - 1])) {
                cost[i][j] = sf_min_count(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[a_length][b_length];
}

const char *steadfit_nearest(const char *word, const char *const *names, int64_t count) {
    const int64_t length = word != NULL ? (int64_t)strlen(word) : 0;
    const int64_t most_edits = length / 3;
    const char *nearest = NULL;
    int64_t least = INT64_MAX;
    for (int64_t k = 0; k < count && length > 0 && length <= LONGEST_WORD; k++) {
        const int64_t other = (int64_t)strlen(names[k]);
        const bool comparable =
            other <= LONGEST_WORD && other <= length + most_edits && length <= other + most_edits;
        int64_t edits = comparable ? edit_distance(word, length, names[k], other) : INT64_MAX;
        if (edits > most_edits) { /* then an abbreviation, of the shortest name */
            const bool abbreviates = length >= SHORTEST_PREFIX && other > length &&
                                     edit_distance(word, length, names[k], length) == 0;
            edits = abbreviates ? most_edits + other - length : INT64_MAX;
        }
        if (edits < least) {
            least = edits;
            nearest = names[k];
        }
    }
    return nearest;
}

sf_suggestion sf_suggest(const char *word, const char *const *names, int64_t count) {
    sf_suggestion suggestion = {""};
    const char *nearest = steadfit_nearest(word, names, count);
    if (nearest != NULL) {
        (void)snprintf(suggestion.text, sizeof suggestion.text, " (did you mean '%s'?)",
                       sf_excerpt_of_string(nearest).text);
    }
    return suggestion;
}
