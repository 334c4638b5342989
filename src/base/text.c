#include "base/text.h"

#include <stdio.h>
#include <string.h>

#include <jansson.h>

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
