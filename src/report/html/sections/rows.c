/* Leverage against held-out loss, and the table of the worst rows. */
#include "report/html/document.h"

enum { LABELLED = 4 };

/* Values that reach this many times their median go on a log scale, if they fit its range. */
static const double SKEWED = 30;
static const double WIDEST_RANGE = 1e6;

static const char TITLE[] = "Leverage against held-out loss";

static sf_phrase row_name(const json_t *row) {
    if (text_at(row, "id")[0] != '\0') {
        return sf_shortened(text_at(row, "id"));
    }
    const char *key = has(row, "line") ? "line" : "row";
    return sf_phrase_of("%s %.0f", key, number_at(row, key));
}

/* NULL if no row has the key. */
static const json_t *row_with_most(const json_t *rows, const char *key) {
    const json_t *most = NULL;
    for (size_t k = 0; k < json_array_size(rows); k++) {
        const json_t *row = json_array_get(rows, k);
        if (has(row, key) && (most == NULL || number_at(row, key) > number_at(most, key))) {
            most = row;
        }
    }
    return most;
}

static sf_phrase judge(const sf_document *document, const json_t *rows) {
    const json_t *worst = row_with_most(rows, "loo_loss");
    const json_t *strongest = row_with_most(rows, "influence");
    if (worst == NULL) {
        return sf_phrase_of("No row has a held-out loss above 0.");
    }
    sf_phrase finding = sf_phrase_of(
        "The worst prediction is for %s, with a held-out loss of %s against a mean of %s",
        row_name(worst).text, sf_rounded(number_at(worst, "loo_loss")).text,
        sf_rounded(number_at(sf_part(document, "loo"), "loss")).text);
    if (strongest == worst) {
        sf_extend(&finding, ", and that row also sways the fit most");
    } else if (strongest != NULL) {
        sf_extend(&finding, "; the row that sways the fit most is %s", row_name(strongest).text);
    }
    sf_extend(&finding, ".");
    return finding;
}

/* Solvers without a factor give no leverages, and some no influences either. */
static const char *choose_across(const sf_document *document) {
    static const char *const CHOICES[] = {"leverage", "influence"};
    for (int k = 0; k < 2; k++) {
        const double *values = steadfit_report_column(document->report, "rows", CHOICES[k]);
        const sf_extent extent = sf_extent_of((sf_extent){0}, document->rows, values);
        if (extent.count > 0 && (k == 0 || 2 * extent.count > document->rows)) {
            return CHOICES[k];
        }
    }
    return "row";
}

static sf_axis axis_for(const sf_document *document, const char *title, const double *values) {
    const sf_extent extent = sf_extent_of((sf_extent){0}, document->rows, values);
    const sf_lineup lineup = sf_line_up(document, values);
    const double median = sf_lineup_quantile(&lineup, 0.5);
    const bool skewed = extent.high > SKEWED * median && extent.high < WIDEST_RANGE * extent.low;
    return sf_axis_over(title, skewed ? SF_LOG_AXIS : SF_LINEAR_AXIS, extent);
}

static void label_rows(sf_chart *chart, const sf_document *document, const char *across) {
    const json_t *const lists[] = {sf_part(document, "worst_rows"),
                                   sf_part(document, "influential")};
    for (size_t k = 0; k < 2 * (size_t)LABELLED; k++) {
        const json_t *row = json_array_get(lists[k % 2], k / 2);
        sf_draw_label(chart, number_at(row, across), number_at(row, "loo_loss"),
                      row_name(row).text);
    }
}

static const char *explain_cloud(const sf_document *document, bool has_leverage) {
    if (has_leverage) {
        return "Rows near the top are badly predicted, and rows to the right are unusual enough to "
               "pull the fit towards them. " SF_CLOUD_NOTE;
    }
    if (has(sf_part(document, "loo"), "folds")) {
        return "Rows near the top are badly predicted. Rows were held out in folds, which give no "
               "leverages and only rough influences: one is 0 where the rest of the row's fold hid "
               "its effect, not because it has none. " SF_CLOUD_NOTE;
    }
    return "Rows near the top are badly predicted. This fit's rows were held out by a method that "
           "gives no leverages. " SF_CLOUD_NOTE;
}

static void show_cloud(const sf_document *document) {
    const char *across = choose_across(document);
    const bool has_leverage = strcmp(across, "leverage") == 0;
    const sf_series rows = {document->rows, sf_row_values(document, across),
                            sf_row_values(document, "loo_loss")};
    if (rows.x == NULL || rows.y == NULL || sf_least_of(rows.count, rows.y) < 0) {
        sf_chart_absent(document->out, "leverage", TITLE, "no row could be held out");
        return;
    }
    const sf_phrase loss = sf_loss_title(document, "held-out");
    const sf_phrase title = sf_phrase_of("Held-out loss by %s", across);
    sf_chart chart = {.id = "leverage",
                      .title = has_leverage ? TITLE : title.text,
                      .x = axis_for(document, across, rows.x),
                      .y = sf_axis_over(loss.text, SF_LINEAR_AXIS,
                                        sf_extent_of(SF_FROM_ZERO, rows.count, rows.y))};
    sf_chart_open(&chart, document->out, judge(document, sf_part(document, "worst_rows")).text);
    sf_draw_cloud(&chart, &rows, 1, document->memory);
    label_rows(&chart, document, across);
    sf_chart_close(&chart, explain_cloud(document, has_leverage));
}

/* ---- The table ------------------------------------------------------------------------- */

typedef enum cell_kind { TEXT, WHOLE, TARGET, NUMBER } cell_kind;

typedef struct column {
    const char *heading;
    const char *key;
    cell_kind kind;
} column;

static void show_cell(FILE *out, const column *shown, const json_t *row) {
    const double value = number_at(row, shown->key);
    if (shown->kind == TEXT) {
        sf_element(out, "td", "%s", sf_shortened(text_at(row, shown->key)).text);
    } else if (isnan(value)) {
        sf_markup(out, "<td class='number' data-value=''></td>");
    } else {
        const sf_figure figure = shown->kind == TARGET ? sf_digits(value, 5) : sf_rounded(value);
        sf_markup(out, "<td class='number' data-value='%.17g'>%s</td>", value,
                  shown->kind == WHOLE ? sf_phrase_of("%.0f", value).text : figure.text);
    }
}

/* Keeps the columns that some row has, and returns their number. */
static int keep_filled(const json_t *rows, int count, column *columns) {
    int kept = 0;
    for (int k = 0; k < count; k++) {
        bool filled = false;
        for (size_t at = 0; at < json_array_size(rows); at++) {
            const json_t *row = json_array_get(rows, at);
            filled |= has(row, columns[k].key);
        }
        if (filled) {
            columns[kept++] = columns[k];
        }
    }
    return kept;
}

static void show_table(const sf_document *document, const json_t *rows) {
    FILE *out = document->out;
    const cell_kind answer = sf_class_count(document) > 0 ? TEXT : TARGET;
    const char *place = has(json_array_get(rows, 0), "line") ? "line" : "row";
    column columns[] = {{"id", "id", TEXT},
                        {place, place, WHOLE},
                        {"actual", "target", answer},
                        {"held out", "loo_prediction", answer},
                        {"loss", "loo_loss", NUMBER},
                        {"leverage", "leverage", NUMBER},
                        {"influence", "influence", NUMBER}};
    const int count = keep_filled(rows, sizeof columns / sizeof *columns, columns);
    sf_markup(out, "<h3>The worst rows</h3>");
    sf_element(out, "p class='note'",
               "Those with the largest held-out loss, then those with the most influence, which is "
               "how much worse the model fits all rows when trained without that one. A row here "
               "may be wrong or just unusual: only its source can tell. --rows lists every row.");
    sf_markup(out, "<div class='scrolls'><table id='worst' class='sortable'><thead><tr>");
    for (int k = 0; k < count; k++) {
        sf_element(out, columns[k].kind == TEXT ? "th" : "th class='number'", "%s",
                   columns[k].heading);
    }
    sf_markup(out, "<tbody>");
    for (size_t at = 0; at < json_array_size(rows); at++) {
        sf_markup(out, "<tr>");
        for (int k = 0; k < count; k++) {
            show_cell(out, &columns[k], json_array_get(rows, at));
        }
    }
    sf_markup(out, "</table></div>");
}

void sf_show_rows(const sf_document *document) {
    const json_t *rows = sf_part(document, "worst_rows");
    sf_markup(document->out, "<div class='charts'>");
    show_cloud(document);
    sf_markup(document->out, "</div>");
    if (json_array_size(rows) > 0) {
        show_table(document, rows);
    }
}
