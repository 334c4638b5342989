#include "base/text.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/scalar.h"
#include "steadfit.h"

bool sf_is_utf8(const char *text, size_t length) {
    unsigned char bits = 0;
    for (size_t k = 0; k < length; k++) {
        bits |= (unsigned char)(text[k] | (text[k] - 1)); /* a NUL sets the top bit too */
    }
    if (bits < 0x80) {
        return true;
    }
    if (memchr(text, 0, length) != NULL) {
        return false;
    }
    json_t *string = json_stringn(text, length);
    const bool valid = string != NULL;
    json_decref(string);
    return valid;
}

/* The length of the printable character at `text`, or 0. */
static size_t printable_length(const char *text, size_t length) {
    const unsigned char lead = (unsigned char)text[0];
    if (lead < 0x80) {
        return lead >= ' ' && lead != 0x7f;
    }
    const size_t bytes = 2U + (lead >= 0xe0) + (lead >= 0xf0);
    if (bytes > length || !sf_is_utf8(text, bytes)) {
        return 0;
    }
    const bool is_control = lead == 0xc2 && (unsigned char)text[1] < 0xa0;
    return is_control ? 0 : bytes;
}

sf_excerpt sf_excerpt_of(const char *text, size_t length) {
    sf_excerpt excerpt = {{0}};
    size_t used = 0;
    size_t done = 0;
    while (done < length && used + sizeof "\\xNN..." <= sizeof excerpt.text) {
        const size_t bytes = printable_length(text + done, length - done);
        if (bytes == 0) {
            used += (size_t)snprintf(excerpt.text + used, sizeof "\\xNN", "\\x%02x",
                                     (unsigned char)text[done++]);
        } else {
            memcpy(excerpt.text + used, text + done, bytes);
            used += bytes;
            done += bytes;
        }
    }
    if (done < length) {
        memcpy(excerpt.text + used, "...", sizeof "...");
    }
    return excerpt;
}

sf_excerpt sf_excerpt_of_string(const char *text) {
    return sf_excerpt_of(text, strlen(text));
}

sf_listing sf_listing_of(const char *const *names, int64_t count) {
    enum { ROOM_FOR_ONE_MORE = sizeof(sf_excerpt) + 40 };
    sf_listing listing = {{0}};
    size_t used = 0;
    int64_t listed = 0;
    for (; listed < count && used + ROOM_FOR_ONE_MORE < sizeof listing.text; listed++) {
        used += (size_t)snprintf(listing.text + used, sizeof listing.text - used, "%s'%s'",
                                 listed > 0 ? ", " : "", sf_excerpt_of_string(names[listed]).text);
    }
    if (listed < count) {
        (void)snprintf(listing.text + used, sizeof listing.text - used, " and %lld more",
                       (long long)(count - listed));
    }
    return listing;
}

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
