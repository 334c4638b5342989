#include "report/text/summary.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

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

static void append(sf_summary *summary, json_t *list, json_t *value) {
    summary->failed |= json_array_append_new(list, value) != 0;
}

static json_t *last_of(const json_t *list) {
    return json_array_get(list, json_array_size(list) - 1);
}

void sf_say_in(sf_summary *summary, const char *tone, const char *heading, const char *format,
               ...) {
    sf_phrase phrase = {""};
    va_list arguments;
    va_start(arguments, format);
    extend(&phrase, format, arguments);
    va_end(arguments);
    append(summary, summary->entries,
           json_pack("{ss ss ss ss}", "heading", heading, "text", phrase.text, "level",
                     summary->level, "tone", tone));
}

static json_t *part_of_table(const sf_summary *summary, const char *key) {
    return json_object_get(json_object_get(last_of(summary->entries), "table"), key);
}

void sf_add_column(sf_summary *summary, const char *heading, bool numeric) {
    if (part_of_table(summary, "rows") == NULL) {
        json_t *table = json_pack("{s[] s[] s[]}", "headings", "numeric", "rows");
        summary->failed |= json_object_set_new(last_of(summary->entries), "table", table) != 0;
    }
    append(summary, part_of_table(summary, "headings"), json_string(heading));
    append(summary, part_of_table(summary, "numeric"), json_boolean(numeric));
}

void sf_add_cell(sf_summary *summary, const char *text) {
    json_t *rows = part_of_table(summary, "rows");
    const size_t width = json_array_size(part_of_table(summary, "headings"));
    if (last_of(rows) == NULL || json_array_size(last_of(rows)) == width) {
        append(summary, rows, json_array());
    }
    append(summary, last_of(rows), json_string(text));
}

void sf_add_list(sf_summary *summary, const json_t *items, size_t most,
                 const sf_list_column *columns) {
    const size_t count = json_array_size(items) < most ? json_array_size(items) : most;
    const sf_list_column *used[MOST_LIST_COLUMNS];
    int width = 0;
    for (; columns->heading != NULL && width < MOST_LIST_COLUMNS; columns++) {
        for (size_t line = 0; line < count; line++) {
            if (columns->cell(json_array_get(items, line), columns->key).text[0] != '\0') {
                sf_add_column(summary, columns->heading, columns->numeric);
                used[width++] = columns;
                break;
            }
        }
    }
    for (size_t line = 0; line < count; line++) {
        for (int k = 0; k < width; k++) {
            sf_add_cell(summary, used[k]->cell(json_array_get(items, line), used[k]->key).text);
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

/* ---- Numbers --------------------------------------------------------------------------- */

static const double LARGEST_IN_FULL = 1e12;
static const double SMALLEST_IN_FULL = 1e-4;

static sf_figure formatted(const char *format, int precision, double value) {
    sf_figure figure = {"n/a"};
    if (!isnan(value)) {
        (void)snprintf(figure.text, sizeof figure.text, format, precision, value);
    }
    return figure;
}

static sf_figure with_unit(sf_figure number, double value, const char *unit) {
    sf_figure figure;
    (void)snprintf(figure.text, sizeof figure.text, "%.24s%s", number.text,
                   isnan(value) ? "" : unit);
    return figure;
}

sf_figure sf_grouped(double count) {
    if (!(fabs(count) < 1e15 && count == floor(count))) {
        return formatted("%.*g", 6, count);
    }
    char plain[24];
    const int length = snprintf(plain, sizeof plain, "%.0f", fabs(count));
    sf_figure figure = {"-"};
    int used = count < 0;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) {
            figure.text[used++] = ',';
        }
        figure.text[used++] = plain[i];
    }
    return figure;
}

sf_figure sf_digits(double value, int significant) {
    const bool whole = fabs(value) >= pow(10, significant) - 0.5 && fabs(value) < LARGEST_IN_FULL;
    return whole ? sf_grouped(round(value)) : formatted("%.*g", significant, value);
}

sf_figure sf_aligned(double value, double largest) {
    if (!(largest >= SMALLEST_IN_FULL && largest < LARGEST_IN_FULL)) {
        return formatted("%.*g", 3, value);
    }
    /* The factor moves 9.996, which rounds to 10.0, up a decade. */
    const int decimals = 2 - (int)floor(log10(largest * 1.0005));
    const double unit = pow(10, -decimals);
    return decimals > 0 ? formatted("%.*f", decimals, value)
                        : sf_grouped(round(value / unit) * unit);
}

sf_figure sf_rounded(double value) {
    return sf_aligned(value, fabs(value));
}

sf_figure sf_percent(double fraction) {
    const double share = 100 * fraction;
    const bool tiny = share != 0 && fabs(share) < 0.995;
    return with_unit(tiny ? formatted("%.*g", 2, share) : formatted("%.*f", 1, share), share, "%");
}

sf_figure sf_duration(double seconds) {
    return seconds < 0.9995 ? with_unit(sf_digits(1000 * seconds, 2), seconds, " ms")
                            : with_unit(sf_digits(seconds, 2), seconds, " s");
}
