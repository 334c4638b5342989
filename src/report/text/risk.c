/* A model of two classes, by how it ranks rows and how true its probabilities are. */
#include "base/text.h"
#include "report/text/sections.h"

/* Below this share, a good model is seldom sure enough of the class to predict it. */
static const double RARE_CLASS = 0.2;

/* Mean probabilities that are off by this factor in their odds are worth a line. */
static const double OFF_IN_THE_LARGE = 1.25;

sf_figure sf_share(double value) {
    return sf_aligned(value, 0.5);
}

bool sf_has_rare_class(const json_t *figures) {
    const double share = number_at(figures, "positive_share");
    return has(figures, "auc") && fmin(share, 1 - share) < RARE_CLASS;
}

void sf_say_calibration(sf_summary *summary, const json_t *loo) {
    const json_t *calibration = json_object_get(loo, "calibration");
    if (calibration == NULL) {
        return;
    }
    sf_phrase line = {""};
    /* Scores that say nothing have no slope to speak of. */
    if (has(calibration, "slope") && true_at(loo, "has_skill")) {
        sf_extend(&line, "calibration slope %.2f; ", number_at(calibration, "slope"));
    }
    SF_SAY(summary, "", "%sBrier score %s, and %s by guessing", line.text,
           sf_rounded(number_at(loo, "brier")).text,
           sf_rounded(number_at(json_object_get(loo, "constant"), "brier")).text);
    const double said = number_at(calibration, "mean_probability");
    const double seen = number_at(loo, "positive_share");
    if (fabs(log(said / (1 - said) * (1 - seen) / seen)) > log(OFF_IN_THE_LARGE)) {
        SF_WARN(summary, "", "its probabilities average %s, where the true share is %s",
                sf_percent(said).text, sf_percent(seen).text);
    }
}

void sf_say_risk(sf_summary *summary, const json_t *report, const json_t *loo) {
    SF_SAY(summary, "New rows", "AUC %s; guessing has 0.5",
           sf_estimate_phrase(loo, "auc", "", sf_share).text);
    sf_say_calibration(summary, loo);
    /* With a threshold of its own the model is meant to make more errors, of the cheaper kind. */
    if (!has(report, "threshold_rule")) {
        SF_SAY(summary, "", "%s; guessing: %s",
               sf_estimate_phrase(loo, "error", " wrong", sf_percent).text,
               sf_percent(number_at(json_object_get(loo, "constant"), "error")).text);
    }
}

void sf_say_threshold(sf_summary *summary, const json_t *report) {
    const json_t *rule = json_object_get(report, "threshold_rule");
    const json_t *loo = json_object_get(report, "loo");
    if (rule == NULL) {
        return;
    }
    const sf_phrase aim = has(rule, "cost_of_miss")
                              ? sf_phrase_of("the least cost, if a miss costs %s false alarm%s",
                                             sf_digits(number_at(rule, "cost_of_miss"), 4).text,
                                             sf_plural(number_at(rule, "cost_of_miss")))
                              : sf_phrase_of("the best F1: %s, which the choice flatters",
                                             sf_share(number_at(loo, "f1")).text);
    SF_SAY(summary, "Threshold", "%s, for %s", sf_digits(number_at(report, "threshold"), 3).text,
           aim.text);
    const sf_excerpt positive = sf_excerpt_of_string(text_at(report, "positive"));
    if (has(loo, "precision")) {
        SF_SAY(summary, "", "finds %s of class %s, and %s of its alarms are right",
               sf_percent(number_at(loo, "recall")).text, positive.text,
               sf_percent(number_at(loo, "precision")).text);
    } else {
        SF_WARN(summary, "", "at that cost, it never pays to predict class %s", positive.text);
    }
}
