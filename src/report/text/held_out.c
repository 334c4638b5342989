/* How well the model predicts new rows, how much it overfits, and how that was measured. */
#include "objective/losses/loss.h"
#include "report/text/sections.h"

enum { MOST_CLASSES_NAMED = 8 };

sf_phrase sf_estimate_phrase(const json_t *figures, const char *key, const char *unit,
                             sf_figure (*format)(double value)) {
    const json_t *intervals = json_object_get(figures, "intervals");
    const json_t *ends = json_object_get(intervals, key);
    sf_phrase phrase = sf_phrase_of("%s%s", format(number_at(figures, key)).text, unit);
    if (!json_is_array(ends)) {
        return phrase;
    }
    const double low = number_of(json_array_get(ends, 0));
    const double high = number_of(json_array_get(ends, 1));
    sf_extend(&phrase, " (%.0f%% interval ", 100 * number_at(intervals, "confidence"));
    if (isnan(low) || isnan(high)) {
        sf_extend(&phrase, "%s or %s)", format(isnan(low) ? high : low).text,
                  isnan(low) ? "less" : "more");
    } else {
        sf_extend(&phrase, "%s to %s)", format(low).text, format(high).text);
    }
    return phrase;
}

void sf_say_typical_error(sf_summary *summary, const json_t *figures) {
    if (has(figures, "typical_error")) {
        SF_SAY(summary, "", "typical error %s",
               sf_estimate_phrase(figures, "typical_error", "", sf_rounded).text);
    }
}

sf_figure sf_root_mean_square(double squared_loss) {
    return sf_rounded(squared_loss < 0 ? 0 : sqrt(2 * squared_loss));
}

/* The one figure that says most to a reader. */
typedef struct measure {
    const char *key;
    const char *before;
    const char *after;
    sf_figure (*format)(double value);
} measure;

static measure measure_of(const json_t *report) {
    if (has(json_object_get(report, "train"), "error")) {
        return (measure){"error", "", " wrong", sf_percent};
    }
    const sf_loss_kind *loss = sf_loss_find(text_at(report, "loss"));
    if (loss != NULL && sf_has_log_link(loss)) {
        return (measure){"loss", "a deviance of ", "", sf_deviance};
    }
    return strcmp(text_at(report, "loss"), "squared") == 0
               ? (measure){"loss", "off by ", "", sf_root_mean_square}
               : (measure){"loss", "a loss of ", "", sf_rounded};
}

static sf_phrase measured(const json_t *report, const json_t *figures) {
    const measure by = measure_of(report);
    return sf_phrase_of("%s%s%s", by.before, by.format(number_at(figures, by.key)).text, by.after);
}

static bool is_forward(const json_t *loo) {
    return strcmp(text_at(loo, "estimator"), "forward") == 0;
}

static sf_phrase method_of(const json_t *loo) {
    const bool groups = strcmp(text_at(loo, "unit"), "group") == 0;
    if (is_forward(loo)) {
        return sf_phrase_of("predicting forwards in time");
    }
    if (has(loo, "folds")) {
        return number_at(loo, "folds_fitted") > 1
                   ? sf_phrase_of("%g-fold cross-validation%s", number_at(loo, "folds"),
                                  groups ? " by group" : "")
                   : sf_phrase_of("holding out 1 %s in %g", groups ? "group" : "row",
                                  number_at(loo, "folds"));
    }
    return sf_phrase_of("%s leave-one-%sout", text_at(loo, "method"), groups ? "group-" : "");
}

static void say_alone(sf_summary *summary, const json_t *alone) {
    const json_t *classes = json_object_get(alone, "classes");
    const double rows = number_at(alone, "rows");
    if (json_array_size(classes) > 0) {
        SF_WARN(summary, "",
                "%s row%s cannot be held out without losing a whole class (%s); the loss leaves "
                "them out, and the rows of such a class count as errors",
                sf_grouped(rows).text, sf_plural(rows),
                sf_joined(classes, ", ", MOST_CLASSES_NAMED).text);
    }
}

static void say_edge(sf_summary *summary, const json_t *report) {
    const json_t *tuning = json_object_get(report, "tuning");
    if (tuning != NULL && !has(tuning, "best")) {
        SF_WARN(summary, "",
                "lambda is not tuned, since no row could be held out: it is a guess from the "
                "data's scale");
    } else if (strcmp(text_at(tuning, "edge"), "weak") == 0 &&
               number_at(json_object_get(report, "loo"), "error") == 0) {
        SF_SAY(summary, "", "a smaller lambda would only make the model surer of its answers");
    } else if (has(tuning, "edge") && !sf_lacks_skill(report)) {
        SF_SAY(summary, "", "the best lambda lies at the %s edge of the range that was tried",
               text_at(tuning, "edge"));
    }
    if (strcmp(text_at(json_object_get(report, "path"), "edge"), "weak") == 0) {
        SF_SAY(summary, "",
               "the best l1 is the weakest tried; a smaller --path-ratio goes further");
    }
}

static void say_unmeasured(sf_summary *summary, const json_t *report) {
    const json_t *validation = json_object_get(report, "validation");
    if (validation != NULL) {
        const sf_phrase loss =
            sf_phrase_of("a loss of %s", sf_rounded(number_at(validation, "loss")).text);
        SF_SAY(summary, "New rows", "%s on the validation rows",
               measure_of(report).format == sf_deviance ? measured(report, validation).text
                                                        : loss.text);
    } else {
        SF_SAY(summary, "New rows", "not measured; steadfit audit measures it, and the overfit");
    }
    say_edge(summary, report);
}

bool sf_lacks_skill(const json_t *report) {
    const json_t *loo = json_object_get(report, "loo");
    const json_t *errors = json_object_get(json_object_get(loo, "intervals"), "error");
    const bool errs_less =
        number_of(json_array_get(errors, 1)) < number_at(json_object_get(loo, "constant"), "error");
    return loo != NULL && !true_at(loo, "has_skill") && !errs_less;
}

static void say_constant(sf_summary *summary, const json_t *report, const json_t *loo) {
    const json_t *constant = json_object_get(loo, "constant");
    if (has(loo, "deviance_explained")) {
        SF_SAY(summary, "", "guessing one %s for all has %s; deviance explained: %s",
               strcmp(text_at(report, "loss"), "poisson") == 0 || has(report, "exposure") ? "rate"
                                                                                          : "mean",
               sf_deviance(number_at(constant, "loss")).text,
               sf_percent(number_at(loo, "deviance_explained")).text);
        return;
    }
    sf_phrase line = sf_phrase_of("always guessing the same %s %s",
                                  measure_of(report).format == sf_rounded ? "has" : "is",
                                  measured(report, constant).text);
    if (has(loo, "r2")) {
        sf_extend(&line, " (RMSE); R squared is %.2f",
                  round(100 * number_at(loo, "r2")) / 100 + 0.0);
    }
    SF_SAY(summary, "", "%s", line.text);
}

static void say_skill(sf_summary *summary, const json_t *report, const json_t *loo) {
    if (sf_lacks_skill(report)) {
        SF_WARN(summary, "", "no skill: the model is not clearly better than that guess");
    } else if (!true_at(loo, "has_skill")) {
        SF_WARN(summary, "", "trust only its answers: its scores are no better than that guess's");
    }
}

void sf_say_new_rows(sf_summary *summary, const json_t *report) {
    const json_t *loo = json_object_get(report, "loo");
    if (loo == NULL) {
        say_unmeasured(summary, report);
        return;
    }
    const measure by = measure_of(report);
    const bool tuned = has(json_object_get(report, "tuning"), "best") ||
                       has(json_object_get(report, "path"), "best");
    if (sf_has_rare_class(loo)) {
        sf_say_risk(summary, report, loo);
    } else {
        SF_SAY(summary, "New rows", "%s%s", by.before,
               sf_estimate_phrase(loo, by.key, by.after, by.format).text);
        say_constant(summary, report, loo);
    }
    say_skill(summary, report, loo);
    sf_say_typical_error(summary, loo);
    SF_ASIDE(summary, "", "by %s%s", method_of(loo).text,
             tuned ? "; tuning flatters it a little" : "");
    say_alone(summary, json_object_get(loo, "alone"));
    say_edge(summary, report);
    sf_say_threshold(summary, report);
}

void sf_say_stricter(sf_summary *summary, const json_t *report, const json_t *figures,
                     const char *heading, const char *rows) {
    if (sf_has_rare_class(json_object_get(report, "loo")) && has(figures, "auc")) {
        SF_SAY(summary, heading, "AUC %s %s", sf_estimate_phrase(figures, "auc", "", sf_share).text,
               rows);
    } else if (figures != NULL) {
        const measure by = measure_of(report);
        SF_SAY(summary, heading, "%s%s %s", by.before,
               sf_estimate_phrase(figures, by.key, by.after, by.format).text, rows);
    }
}

/* With --time, New rows has said it. */
void sf_say_later_rows(sf_summary *summary, const json_t *report) {
    if (!is_forward(json_object_get(report, "loo"))) {
        sf_say_stricter(summary, report, json_object_get(report, "later_rows"), "Later",
                        "for later rows");
    }
}

void sf_say_overfit(sf_summary *summary, const json_t *report) {
    const json_t *loo = json_object_get(report, "loo");
    const json_t *train = json_object_get(report, "train");
    if (loo == NULL) {
        SF_SAY(summary, "Training", "%s on the rows that it learned from",
               measured(report, train).text);
        return;
    }
    /* The grade goes by the loss, whichever figure New rows leads with. */
    const bool is_rmse = measure_of(report).format == sf_root_mean_square;
    const bool is_deviance = measure_of(report).format == sf_deviance;
    sf_figure (*const format)(double value) =
        is_rmse || is_deviance ? measure_of(report).format : sf_rounded;
    const char *name = is_deviance ? "deviance" : "loss";
    const json_t *overfit = json_object_get(loo, "overfit");
    const char *grade = text_at(overfit, "grade");
    const double lost = number_at(overfit, "share_lost");
    const char *word = strcmp(grade, "none") == 0 ? "none seen" : grade;
    sf_phrase line =
        sf_phrase_of("%s: %s %s in training, %s held out",
                     word[0] != '\0' ? word : "little to lose", is_rmse ? "RMSE" : name,
                     format(number_at(train, "loss")).text, format(number_at(loo, "loss")).text);
    if (lost >= 1) {
        sf_extend(&line, "; all gain lost");
    } else if (lost > 0) {
        /* Rounded down, so that a share never reads as that of the next grade. */
        sf_extend(&line, "; %s%.0f%% of gain lost", lost < 0.01 ? "<" : "",
                  fmax(floor(100 * lost), 1));
    }
    sf_say_in(summary, strcmp(grade, "large") == 0 ? "warning" : "plain", "Overfit", "%s",
              line.text);
}

/* ---- Details --------------------------------------------------------------------------- */

static sf_figure four_digits(double value) {
    return sf_digits(value, 4);
}

void sf_say_held_out(sf_summary *summary, const json_t *report) {
    const json_t *loo = json_object_get(report, "loo");
    if (loo == NULL) {
        return;
    }
    SF_SAY(summary, "Held out", "loss %s; a constant guess has %s",
           sf_estimate_phrase(loo, "loss", "", four_digits).text,
           four_digits(number_at(json_object_get(loo, "constant"), "loss")).text);
    if (has(loo, "auc") && !sf_has_rare_class(loo)) {
        SF_SAY(summary, "", "AUC %s", sf_estimate_phrase(loo, "auc", "", sf_share).text);
        sf_say_calibration(summary, loo);
    }
    SF_SAY(summary, "Stability", "held-out loss minus training loss is %s",
           sf_digits(number_at(loo, "stability"), 3).text);
    sf_phrase line = sf_phrase_of("%s: %s", text_at(loo, "method"), text_at(loo, "how"));
    const json_t *bracket = json_object_get(loo, "loss_bracket");
    if (json_is_array(bracket)) {
        sf_extend(&line, ". The %sloss lies from %s to %s",
                  has(loo, "error") ? "error is exact, and the " : "",
                  sf_digits(number_of(json_array_get(bracket, 0)), 5).text,
                  sf_digits(number_of(json_array_get(bracket, 1)), 5).text);
    }
    const json_t *check = json_object_get(loo, "check");
    if (check != NULL) {
        sf_extend(&line, ". Against %g real refits its scores are off by %s (root mean square)",
                  number_at(check, "refits"), sf_digits(number_at(check, "score_error"), 2).text);
    }
    SF_SAY(summary, "Method", "%s", line.text);
}

/* `points` run from the strongest penalty to the weakest. */
static void say_choice(sf_summary *summary, const char *heading, const json_t *choice,
                       const json_t *points, const char *key, bool takes_one_se) {
    const size_t count = json_array_size(points);
    if (!has(choice, "best")) {
        return;
    }
    sf_phrase line =
        sf_phrase_of("of %zu values from %s to %s, %s has the least held-out loss", count,
                     sf_digits(number_at(json_array_get(points, count - 1), key), 3).text,
                     sf_digits(number_at(json_array_get(points, 0), key), 3).text,
                     four_digits(number_at(choice, "best")).text);
    if (takes_one_se) {
        sf_extend(&line, ", and %s is the strongest within a standard error (%s)",
                  four_digits(number_at(choice, "one_se")).text,
                  strcmp(text_at(choice, "rule"), "one-se") == 0 ? "chosen" : "--one-se");
    }
    SF_SAY(summary, heading, "%s", line.text);
}

void sf_say_tuning(sf_summary *summary, const json_t *report) {
    const json_t *tuning = json_object_get(report, "tuning");
    say_choice(summary, "Lambda", tuning, json_object_get(tuning, "curve"), "lambda",
               !has(report, "path"));
}

void sf_say_l1_choice(sf_summary *summary, const json_t *report) {
    const json_t *path = json_object_get(report, "path");
    say_choice(summary, "L1", path, json_object_get(path, "points"), "l1", true);
}
