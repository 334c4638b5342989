/* One coefficient, as the rows that overturn it are dropped. */
#include "report/html/document.h"
#include "report/text/sections.h"

static void show_path(const sf_document *document, const json_t *overturning, const char *id,
                      const char *title) {
    const json_t *focus = sf_part(document, "focus");
    const json_t *path = json_object_get(overturning, "path");
    const sf_phrase finding = sf_overturning_phrase(focus, overturning);
    const int64_t count = (int64_t)json_array_size(path);
    if (count == 0) {
        sf_chart_absent(document->out, id, title, finding.text);
        return;
    }
    const double *dropped = sf_list_values(document, path, "dropped");
    const double *values = sf_list_values(document, path, "coefficient");
    const double *lows = sf_list_values(document, path, "interval_low");
    const double *highs = sf_list_values(document, path, "interval_high");
    if (document->memory->failed) {
        return;
    }
    const sf_extent extent = sf_extent_of(
        sf_extent_of(sf_extent_of(SF_FROM_ZERO, count, values), count, lows), count, highs);
    const sf_phrase across = sf_phrase_of("%s dropped", text_at(focus, "unit"));
    sf_chart chart = {
        .id = id,
        .title = title,
        .x = sf_axis_over(across.text, SF_WHOLE_AXIS, sf_extent_of(SF_FROM_ZERO, count, dropped)),
        .y = sf_axis_over("coefficient", SF_LINEAR_AXIS, extent)};
    sf_chart_open(&chart, document->out,
                  sf_phrase_of("For %s, %s.", sf_coefficient_name(focus).text, finding.text).text);
    sf_draw_band(&chart, (sf_pen){"band", "95% interval"}, (sf_series){count, dropped, lows},
                 highs);
    sf_draw_level(&chart, (sf_pen){"chosen", NULL}, 0);
    sf_draw_line(&chart, (sf_pen){"pen-1", "coefficient"}, (sf_series){count, dropped, values});
    sf_draw_dots(&chart, (sf_pen){"dots pen-1", NULL}, (sf_series){count, dropped, values});
    sf_chart_close(&chart, "Each dot is a refit without the rows that do most for the "
                           "result. They need not be wrong; --rows marks them all.");
}

void sf_show_focus(const sf_document *document) {
    const json_t *focus = sf_part(document, "focus");
    show_path(document, json_object_get(focus, "sign"), "focus-sign", "Its sign");
    if (has(focus, "standard_error")) {
        show_path(document, json_object_get(focus, "significance"), "focus-significance",
                  "Its interval");
    }
}
