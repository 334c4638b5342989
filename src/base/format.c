#include "base/format.h"

#include <locale.h>
#include <stdio.h>

static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t callers) {
    const locale_t ours = uselocale(callers);
    if (ours != callers) {
        freelocale(ours);
    }
}

void sf_vformat(char *text, size_t size, const char *format, va_list arguments) {
    const locale_t callers = enter_c_locale();
    (void)vsnprintf(text, size, format, arguments);
    leave_c_locale(callers);
}

json_t *sf_json_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const locale_t callers = enter_c_locale();
    json_t *text = json_vsprintf(format, arguments);
    leave_c_locale(callers);
    va_end(arguments);
    return text;
}
