#include "report/text/page.h"

#include <stdarg.h>

enum { MOST_LIST_COLUMNS = 12 };

__attribute__((format(printf, 2, 0))) static void extend(sf_phrase *phrase, const char *format,
                                                         va_list arguments) {
    const size_t used = strlen(phrase->text);
    const size_t room = sizeof phrase->text - used;
    if ((size_t)vsnprintf(phrase->text + used, room, format, arguments) < room) {
        return;
    }
    /* The cut may have split a character. */
    size_t end = sizeof phrase->text - 2;
    while ((phrase->text[end] & 0xc0) == 0x80) {
        end--;
    }
    phrase->text[end] = '\0';
}

sf_phrase sf_phrase_of(const char *format, ...) {
    sf_phrase phrase;
    phrase.text[0] = '\0';
    va_list arguments;
    va_start(arguments, format);
    extend(&phrase, format, arguments);
    va_end(arguments);
    return phrase;
}

void sf_extend(sf_phrase *phrase, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    extend(phrase, format, arguments);
    va_end(arguments);
}

sf_phrase sf_joined(const json_t *texts, const char *separator, size_t most) {
    sf_phrase list = {""};
    const size_t count = json_array_size(texts);
    for (size_t k = 0; k < count && k < most; k++) {
        sf_extend(&list, "%s%s", k == 0 ? "" : separator, text_of(json_array_get(texts, k)));
    }
    if (count > most) {
        sf_extend(&list, " and %zu more", count - most);
    }
    return list;
}

static void append(sf_page *page, json_t *list, json_t *value) {
    page->failed |= json_array_append_new(list, value) != 0;
}

static json_t *last_of(const json_t *list) {
    return json_array_get(list, json_array_size(list) - 1);
}

void sf_say_in(sf_page *page, const char *tone, const char *heading, const char *format, ...) {
    sf_phrase phrase = {""};
    va_list arguments;
    va_start(arguments, format);
    extend(&phrase, format, arguments);
    va_end(arguments);
    append(page, page->entries,
           json_pack("{ss ss ss ss}", "heading", heading, "text", phrase.text, "level", page->level,
                     "tone", tone));
}

static json_t *part_of_table(const sf_page *page, const char *key) {
    return json_object_get(json_object_get(last_of(page->entries), "table"), key);
}

void sf_add_column(sf_page *page, const char *heading, bool numeric) {
    if (part_of_table(page, "rows") == NULL) {
        json_t *table = json_pack("{s[] s[] s[]}", "headings", "numeric", "rows");
        page->failed |= json_object_set_new(last_of(page->entries), "table", table) != 0;
    }
    append(page, part_of_table(page, "headings"), json_string(heading));
    append(page, part_of_table(page, "numeric"), json_boolean(numeric));
}

void sf_add_cell(sf_page *page, const char *text) {
    json_t *rows = part_of_table(page, "rows");
    const size_t width = json_array_size(part_of_table(page, "headings"));
    if (last_of(rows) == NULL || json_array_size(last_of(rows)) == width) {
        append(page, rows, json_array());
    }
    append(page, last_of(rows), json_string(text));
}

void sf_add_list(sf_page *page, const json_t *items, size_t most, const sf_list_column *columns) {
    const size_t count = json_array_size(items) < most ? json_array_size(items) : most;
    const sf_list_column *used[MOST_LIST_COLUMNS];
    int width = 0;
    for (; columns->heading != NULL && width < MOST_LIST_COLUMNS; columns++) {
        for (size_t line = 0; line < count; line++) {
            if (columns->cell(json_array_get(items, line), columns->key).text[0] != '\0') {
                sf_add_column(page, columns->heading, columns->numeric);
                used[width++] = columns;
                break;
            }
        }
    }
    for (size_t line = 0; line < count; line++) {
        for (int k = 0; k < width; k++) {
            sf_add_cell(page, used[k]->cell(json_array_get(items, line), used[k]->key).text);
        }
    }
}

sf_phrase sf_plain_cell(const json_t *item, const char *key) {
    const double number = number_at(item, key);
    return sf_phrase_of("%s", isnan(number) ? text_at(item, key) : sf_digits(number, 4).text);
}

sf_phrase sf_count_cell(const json_t *item, const char *key) {
    return sf_phrase_of("%s", has(item, key) ? sf_grouped(number_at(item, key)).text : "");
}

sf_phrase sf_percent_cell(const json_t *item, const char *key) {
    return sf_phrase_of("%s", has(item, key) ? sf_percent(number_at(item, key)).text : "");
}
