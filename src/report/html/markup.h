/* Writing HTML. Users' text reaches a page only through the functions that escape it. Numbers
 * need the "C" locale. */
#ifndef SF_REPORT_HTML_MARKUP_H
#define SF_REPORT_HTML_MARKUP_H

#include <stdio.h>

#include "report/text/summary.h"

/* Unescaped: for our own literals, and numbers. */
void sf_markup(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Safe between tags and in a quoted attribute. Bytes that are not UTF-8, controls, and characters
 * that turn the direction of what follows become U+FFFD. Past `limit` characters it is cut. */
void sf_escape(FILE *out, const char *text, size_t limit);

/* An element with escaped text. `tag` is ours, and may go on with attributes. */
void sf_element(FILE *out, const char *tag, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Plain text, not yet escaped. A name of any length leaves room for the sentence around it. */
sf_phrase sf_shortened(const char *name);

#endif
