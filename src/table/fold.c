#include "table/fold.h"

#include <stdlib.h>

#include <utf8proc.h>

static bool is_ascii(sf_cell text) {
    unsigned char bits = 0;
    for (size_t k = 0; k < text.length; k++) {
        bits |= (unsigned char)text.text[k];
    }
    return bits < 0x80;
}

/* Always into `room`. */
static sf_cell normalise(sf_cell text, utf8proc_option_t options, sf_buffer *room) {
    utf8proc_uint8_t *mapped = NULL;
    if (!is_ascii(text)) {
        const utf8proc_ssize_t length =
            utf8proc_map((const utf8proc_uint8_t *)text.text, (utf8proc_ssize_t)text.length,
                         &mapped, options | UTF8PROC_STABLE | UTF8PROC_COMPOSE);
        if (length == UTF8PROC_ERROR_NOMEM) {
            return (sf_cell){NULL, 0};
        }
        text = length < 0 ? text : (sf_cell){(const char *)mapped, (size_t)length};
    }
    room->size = 0;
    const bool copied = sf_buffer_append(room, text.text, text.length);
    free(mapped);
    return (sf_cell){copied ? room->start : NULL, room->size};
}

sf_cell sf_compose(sf_cell text, sf_buffer *room) {
    return is_ascii(text) ? text : normalise(text, UTF8PROC_COMPOSE, room);
}

sf_cell sf_loose_key(sf_cell text, sf_buffer *room) {
    const sf_cell folded =
        normalise(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE, room);
    char *key = room->start;
    size_t length = 0;
    for (size_t k = 0; k < folded.length; k++) {
        const char byte = key[k];
        key[length] = sf_lower(byte);
        length += !sf_is_blank(byte) && byte != '_' && !sf_is_line_end(byte);
    }
    return (sf_cell){folded.text, length - (length > 1 && key[length - 1] == '.')};
}
