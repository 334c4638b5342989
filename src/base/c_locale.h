/* The "C" locale, on this thread, until the scope ends. */
#ifndef SF_BASE_C_LOCALE_H
#define SF_BASE_C_LOCALE_H

#include <locale.h>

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
