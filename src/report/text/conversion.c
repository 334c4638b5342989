#include "report/text/sections.h"

void sf_say_conversion(sf_page *page, const json_t *report) {
    const double rows = number_at(report, "rows");
    const double columns = number_at(report, "columns");
    const json_t *seconds = json_object_get(report, "seconds");
    SF_SAY(page, "Data", "%s row%s, %s feature%s", sf_grouped(rows).text, sf_plural(rows),
           sf_grouped(columns).text, sf_plural(columns));
    SF_SAY(page, "Cache", "%s MB, %s, written in %s",
           sf_digits(number_at(report, "cache_bytes") / 1e6, 3).text, text_at(report, "storage"),
           sf_duration(number_at(seconds, "read") + number_at(seconds, "write")).text);
    sf_say_notes(page, report);
}
