/* printf's formats, with a decimal point whatever the caller's locale. */
#ifndef SF_BASE_FORMAT_H
#define SF_BASE_FORMAT_H

#include <jansson.h>
#include <locale.h>
#include <stdarg.h>

void sf_vformat(char *text, size_t size, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* A JSON string, or NULL when memory runs out. */
json_t *sf_json_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The "C" locale, on this thread, until the scope ends. */
static inline locale_t sf_enter_c_locale(void) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain == (locale_t)0 ? plain : uselocale(plain);
}

static inline void sf_leave_c_locale(const locale_t *previous) {
    if (*previous != (locale_t)0) {
        freelocale(uselocale(*previous));
    }
}

#define SF_SCOPED_C_LOCALE(name)                                                                   \
    const locale_t name __attribute__((cleanup(sf_leave_c_locale), unused)) = sf_enter_c_locale()

#endif
