#include "table/bags.h"

#include <utf8proc.h>

typedef enum character { SEPARATOR, LETTER, MARK, UNSPACED, PICTOGRAPH } character;

/* utf8proc knows no scripts. Korean has spaces, but joins its particles to the words. */
static bool is_unspaced(int32_t point) {
    static const int32_t BLOCKS[][2] = {{0x0E00, 0x0EFF},    /* Thai, Lao */
                                        {0x1000, 0x109F},    /* Myanmar */
                                        {0x1780, 0x17FF},    /* Khmer */
                                        {0x1950, 0x1B7F},    /* the Tai scripts, Balinese */
                                        {0x3000, 0xA4CF},    /* kana, Han, Yi */
                                        {0xA980, 0xAADF},    /* Javanese, to Tai Viet */
                                        {0xAC00, 0xFAFF},    /* Hangul, Han */
                                        {0x20000, 0x3FFFF}}; /* Han */
    for (size_t k = 0; k < sizeof BLOCKS / sizeof *BLOCKS && point >= BLOCKS[k][0]; k++) {
        if (point <= BLOCKS[k][1]) {
            return true;
        }
    }
    return false;
}

/* Moves past the character. */
static inline character next_character(const char **at, const char *end) {
    const char byte = **at;
    if ((byte & 0x80) == 0) {
        ++*at;
        return (byte >= 'a' && byte <= 'z') || sf_is_digit(byte) || byte == '_' ? LETTER
                                                                                : SEPARATOR;
    }
    utf8proc_int32_t point = 0;
    const utf8proc_ssize_t bytes =
        utf8proc_iterate((const utf8proc_uint8_t *)*at, end - *at, &point);
    *at += bytes > 0 ? bytes : 1;
    const utf8proc_category_t category = utf8proc_category(point);
    if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) {
        return MARK;
    }
    if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO) {
        return is_unspaced(point) ? UNSPACED : LETTER;
    }
    return category == UTF8PROC_CATEGORY_SO ? PICTOGRAPH : SEPARATOR;
}

static bool add_token(sf_buffer *tokens, const char *start, const char *end) {
    sf_cell *token = sf_buffer_extend(tokens, sizeof *token);
    if (token != NULL) {
        *token = (sf_cell){start, (size_t)(end - start)};
    }
    return token != NULL;
}

bool sf_split_words(sf_cell text, sf_buffer *tokens) {
    const char *end = text.text + text.length;
    const char *start = text.text; /* of the open piece, */
    character open = SEPARATOR;
    const char *neighbour = NULL; /* and of an unspaced character just before it */
    bool added = true;
    for (const char *at = text.text; added && (at < end || open != SEPARATOR);) {
        const char *here = at;
        const character kind = at < end ? next_character(&at, end) : SEPARATOR;
        if (kind == MARK || (kind == LETTER && open == LETTER)) {
            continue;
        }
        added = (open == SEPARATOR || add_token(tokens, start, here)) &&
                (open != UNSPACED || neighbour == NULL || add_token(tokens, neighbour, here));
        neighbour = open == UNSPACED ? start : NULL;
        start = here;
        open = kind;
    }
    return added;
}
