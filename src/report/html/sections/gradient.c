/* A gradient method's learning curve, and its paired runs under their bound. */
#include "report/html/document.h"
#include "report/text/sections.h"

enum { MOST_EPOCHS_IN_LINE = 30 };

static const char LEARNING[] = "Learning curve";
static const char PAIRS[] = "Runs that differ in one row";

static sf_phrase judge_learning(int64_t count, const double *epochs, const double *train,
                                const double *held_out) {
    const int64_t best = sf_least_of(count, held_out);
    const int64_t last = count - 1;
    sf_phrase finding = sf_phrase_of(
        "Over %s epoch%s, training loss goes from %s to %s and held-out loss ends at %s",
        sf_grouped(epochs[last]).text, sf_plural(epochs[last]), sf_rounded(train[0]).text,
        sf_rounded(train[last]).text, sf_rounded(held_out[last]).text);
    if (best >= 0 && held_out[last] > 1.01 * held_out[best]) {
        sf_extend(&finding, "; it was lower, at %s, after epoch %s.",
                  sf_rounded(held_out[best]).text, sf_grouped(epochs[best]).text);
    } else {
        sf_extend(&finding, ", so stopping earlier would have gained less than 1%%.");
    }
    return finding;
}

static void show_learning(const sf_document *document) {
    const json_t *learning = sf_part(document, "learning");
    const json_t *points = json_object_get(learning, "points");
    const int64_t count = (int64_t)json_array_size(points);
    const double *epochs = sf_list_values(document, points, "epoch");
    const double *train = sf_list_values(document, points, "train_loss");
    const double *held_out = sf_list_values(document, points, "held_out_loss");
    if (count == 0 || document->memory->failed) {
        sf_chart_absent(document->out, "learning", LEARNING,
                        sf_is_full(document) ? "the run could not be repeated with rows held out"
                                             : SF_NOT_FULL);
        return;
    }
    /* A log scale has no place for the start. */
    const int64_t first = epochs[count - 1] > MOST_EPOCHS_IN_LINE;
    const sf_series lines[] = {{count - first, epochs + first, held_out + first},
                               {count - first, epochs + first, train + first}};
    const sf_extent up = sf_extent_of(sf_extent_of((sf_extent){0}, lines[0].count, lines[0].y),
                                      lines[1].count, lines[1].y);
    const sf_phrase loss = sf_loss_title(document, "mean");
    sf_chart chart = {.id = "learning",
                      .title = LEARNING,
                      .x = sf_axis_over("epoch", first > 0 ? SF_LOG_AXIS : SF_WHOLE_AXIS,
                                        sf_extent_of((sf_extent){0}, count, epochs)),
                      .y = sf_loss_axis(loss.text, up, held_out[count - 1])};
    sf_chart_open(&chart, document->out, judge_learning(count, epochs, train, held_out).text);
    sf_draw_line(&chart, (sf_pen){"pen-1", "held out"}, lines[0]);
    sf_draw_line(&chart, (sf_pen){"pen-2", "training"}, lines[1]);
    const double runs = number_at(learning, "runs");
    sf_chart_close(&chart, sf_phrase_of("From %g more run%s with the same steps, holding out one "
                                        "of %g parts of the rows%s.",
                                        runs, sf_plural(runs), number_at(learning, "folds"),
                                        runs > 1 ? " in turn" : "")
                               .text);
}

static sf_phrase judge_pairs(const json_t *pairs) {
    const json_t *distance = json_object_get(pairs, "distance");
    const double count = number_at(pairs, "pairs");
    sf_phrase finding = sf_phrase_of("Over %s pair%s, the weights end %s apart on average and %s "
                                     "at most",
                                     sf_grouped(count).text, sf_plural(count),
                                     sf_rounded(number_at(distance, "mean")).text,
                                     sf_rounded(number_at(distance, "max")).text);
    if (has(distance, "max_bound")) {
        sf_extend(&finding, "; %s.", sf_nearness_to_bound(distance).text);
    } else {
        sf_extend(&finding, "; there is no bound, as %s.",
                  has(pairs, "no_bound") ? text_at(pairs, "no_bound") : "it overflows");
    }
    return finding;
}

static void show_pairs(const sf_document *document) {
    static const struct {
        const char *key;
        sf_pen line;
        const char *dot;
    } LINES[] = {{"max_bound", {"pen-4", "bound"}, "dots pen-4"},
                 {"max", {"pen-2", "largest"}, "dots pen-2"},
                 {"mean", {"pen-1", "mean"}, "dots pen-1"}};
    const json_t *pairs = sf_part(document, "replace");
    const json_t *points = json_object_get(pairs, "epochs");
    const int64_t count = (int64_t)json_array_size(points);
    const double *epochs = sf_list_values(document, points, "epoch");
    const double *values[3];
    sf_extent up = {0};
    for (int k = 0; k < 3; k++) {
        values[k] = sf_list_values(document, points, LINES[k].key);
        up = sf_extent_of(up, values[k] != NULL ? count : 0, values[k]);
    }
    if (count == 0 || document->memory->failed) {
        sf_chart_absent(document->out, "pairs", PAIRS,
                        "no pairs were run (--replace 20 adds them)");
        return;
    }
    sf_chart chart = {
        .id = "pairs",
        .title = PAIRS,
        .x = sf_axis_over("epoch", SF_WHOLE_AXIS, sf_extent_of(SF_FROM_ZERO, count, epochs)),
        .y = sf_axis_over("distance of the weights", SF_LOG_AXIS, up)};
    sf_chart_open(&chart, document->out, judge_pairs(pairs).text);
    for (int k = 0; k < 3; k++) {
        const bool is_known = sf_least_of(count, values[k]) >= 0;
        if (is_known) {
            sf_draw_line(&chart, LINES[k].line, (sf_series){count, epochs, values[k]});
            sf_draw_dots(&chart, (sf_pen){LINES[k].dot, NULL},
                         (sf_series){1, epochs + count - 1, values[k] + count - 1});
        }
    }
    sf_chart_close(&chart, "The two runs of a pair take the same steps in the same order, on data "
                           "that differs in one row. If they stay close, the run is stable. The "
                           "bound has the status of sgd-stability, below.");
}

void sf_show_gradient_run(const sf_document *document) {
    sf_markup(document->out, "<div class='charts'>");
    show_learning(document);
    show_pairs(document);
    sf_markup(document->out, "</div>");
}
