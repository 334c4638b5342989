/* The largest effects, with their spread over the resamples. The chart is a table, so that names
 * can wrap. */
#include "report/html/document.h"

enum { MOST_SHOWN = 20, NARROWEST = 22 };

static const double STEADY = 0.95;

static const char TITLE[] = "Coefficients";

typedef struct effect {
    const json_t *entry;
    double value; /* these three are per standard deviation */
    double low;
    double high;
    double same_sign; /* NaN without a bootstrap */
    bool is_steady;
} effect;

/* A table's feature is named after its column, and then a sign that no name goes on with. */
static bool could_be_chance(const sf_document *document, const char *feature) {
    const json_t *columns = sf_part(document, "leading_columns");
    size_t longest = 0;
    bool doubted = true;
    for (size_t k = 0; k < json_array_size(columns); k++) {
        const char *name = text_at(json_array_get(columns, k), "column");
        const size_t length = strlen(name);
        if (length > longest && strncmp(feature, name, length) == 0 &&
            strchr("= ", feature[length]) != NULL) {
            longest = length;
            doubted = true_at(json_array_get(columns, k), "could_be_chance");
        }
    }
    return doubted;
}

static int read_effects(const sf_document *document, effect *effects) {
    const json_t *list = sf_part(document, "coefficients");
    int count = 0;
    for (; count < MOST_SHOWN && fabs(number_at(json_array_get(list, count), "effect")) > 0;
         count++) {
        const json_t *entry = json_array_get(list, count);
        const double sd = number_at(entry, "effect") / number_at(entry, "coefficient");
        effects[count] = (effect){entry,
                                  number_at(entry, "effect"),
                                  sd * number_at(entry, "low"),
                                  sd * number_at(entry, "high"),
                                  number_at(entry, "sign_stability"),
                                  !(number_at(entry, "sign_stability") < STEADY) &&
                                      !could_be_chance(document, text_at(entry, "feature"))};
    }
    return count;
}

static sf_phrase judge(const sf_document *document, int count, const effect *effects) {
    sf_phrase finding = sf_phrase_of(
        "The largest single effect is that of %s, where a standard deviation "
        "more %s the %s by %s",
        sf_coefficient_name(effects[0].entry).text, effects[0].value > 0 ? "raises" : "lowers",
        sf_class_count(document) > 0 ? "score" : "prediction",
        sf_rounded(fabs(effects[0].value)).text);
    int steady = 0;
    for (int k = 0; k < count; k++) {
        steady += effects[k].is_steady;
    }
    if (!isnan(effects[0].same_sign)) {
        sf_extend(&finding,
                  "; %d of the %d shown are beyond chance, and keep their sign in at least 95%% of "
                  "resamples",
                  steady, count);
    }
    sf_extend(&finding, ".");
    return finding;
}

static void show_effect(FILE *out, const sf_axis *axis, const sf_ticks *ticks,
                        const effect *shown) {
    sf_markup(out, "<tr>");
    sf_element(out, "td", "%s", sf_coefficient_name(shown->entry).text);
    sf_markup(out, "<td class='strip'><svg role='img' aria-label='effect %s'>",
              sf_rounded(shown->value).text);
    sf_draw_grid(out, axis, ticks, true);
    const double zero = 100 * sf_axis_place(axis, 0);
    sf_markup(out, "<line class='chosen' x1='%.2f%%' x2='%.2f%%' y2='100%%'/>", zero, zero);
    if (!isnan(shown->low + shown->high)) {
        sf_markup(out, "<line class='pen-1' x1='%.2f%%' x2='%.2f%%' y1='50%%' y2='50%%'/>",
                  100 * sf_axis_place(axis, shown->low), 100 * sf_axis_place(axis, shown->high));
    }
    sf_markup(out, "<circle class='%s' cx='%.2f%%' cy='50%%' r='4'/></svg></td>",
              shown->is_steady ? "steady" : "unsteady", 100 * sf_axis_place(axis, shown->value));
    sf_element(out, "td class='number spare'", "%s",
               sf_rounded(number_at(shown->entry, "coefficient")).text);
    if (!isnan(shown->same_sign)) {
        /* Rounded down, so that 95% is only shown where it is reached. */
        sf_element(out, "td class='number'", "%.0f%%", floor(100 * shown->same_sign + 1e-9));
    }
}

static bool shows_levels(int count, const effect *effects) {
    bool found = false;
    for (int k = 0; k < count; k++) {
        found |= strchr(text_at(effects[k].entry, "feature"), '=') != NULL;
    }
    return found;
}

static void show_note(const sf_document *document, int count, const effect *effects) {
    const bool resampled = !isnan(effects[0].same_sign);
    const int32_t classes = sf_class_count(document);
    const bool by_class = has(json_array_get(sf_part(document, "coefficients"), 0), "class");
    const double weights = number_at(document->tree, "columns") * (by_class ? classes : 1);
    sf_phrase note = {""};
    if (has(document->tree, "smoothing")) {
        sf_extend(&note, "Columns in a curve or a pair are not shown here. ");
    } else if (count < weights && count < MOST_SHOWN) {
        sf_extend(&note, "The weights that are not shown have no effect. ");
    } else if (count < weights) {
        sf_extend(&note, "These are the %d largest of %s weights; --coefficients writes them all. ",
                  count, sf_grouped(weights).text);
    }
    if (shows_levels(count, effects)) {
        sf_extend(&note, "A category is split here into its levels; the summary ranks it whole. ");
    }
    if (classes > 0 && !by_class) {
        sf_extend(&note, "A higher score speaks for class “%s”. ",
                  sf_shortened(text_at(document->tree, "positive")).text);
    }
    if (resampled) {
        const double resamples = number_at(sf_part(document, "bootstrap"), "resamples");
        sf_extend(
            &note,
            "A line spans the %s of %s resamples, and a hollow dot is a weight that "
            "keeps its sign in fewer than 95%% of them, or whose column could be chance: among "
            "many columns of noise, some keep their sign. ",
            sf_range_name(resamples), sf_grouped(resamples).text);
    } else {
        sf_extend(&note, "A hollow dot's column could be chance. There is no spread to show: %s. ",
                  sf_why_no_resamples(document));
    }
    sf_element(document->out, "p class='note'", "%sAn effect is an association, not a cause.",
               note.text);
}

void sf_show_coefficients(const sf_document *document) {
    FILE *out = document->out;
    effect effects[MOST_SHOWN];
    const int count = read_effects(document, effects);
    if (count == 0) {
        sf_chart_absent(out, "coefficients", TITLE,
                        has(document->tree, "smoothing") ? "curves and pairs take their place"
                                                         : "every weight is 0");
        return;
    }
    sf_extent extent = SF_FROM_ZERO;
    for (int k = 0; k < count; k++) {
        extent =
            sf_extent_of(extent, 3, (double[]){effects[k].value, effects[k].low, effects[k].high});
    }
    const sf_axis axis = sf_axis_over("effect per standard deviation", SF_LINEAR_AXIS, extent);
    const sf_ticks ticks = sf_ticks_of(&axis, NARROWEST);
    const bool resampled = !isnan(effects[0].same_sign);
    sf_open_figure(out, "coefficients", "drawn", TITLE, judge(document, count, effects).text);
    sf_markup(out,
              "<table class='effects'><thead><tr><th>feature<th>effect<th class='number spare'>"
              "coefficient%s<tbody>",
              resampled ? "<th class='number'>same sign" : "");
    for (int k = 0; k < count; k++) {
        show_effect(out, &axis, &ticks, &effects[k]);
    }
    sf_markup(out, "<tfoot><tr><td><td class='strip'><svg>");
    sf_draw_ticks(out, &axis, &ticks, true);
    sf_markup(out, "</svg><tr><td><td class='x-title'>%s</table>", axis.title);
    show_note(document, count, effects);
    sf_markup(out, "</figure>\n");
}
