/* What theory asks for, with the commands that carry it out. */
#include <string.h>

#include "base/number.h"
#include "bounds/rlm.h"
#include "report/json/json.h"

/* ---- Commands -------------------------------------------------------------------------- */

static void set_word(json_t **settings, const char *name, const char *word) {
    if (word != NULL) {
        sf_json_set(settings, name, json_string(word));
    }
}

static void set_number(json_t **settings, const char *name, double number) {
    char text[SF_NUMBER_BYTES];
    if (!isnan(number)) {
        sf_format_number(number, text);
        set_word(settings, name, text);
    }
}

/* The options of the fit, as steadfit_options_set takes them. */
static json_t *settings_of(const steadfit_options *options, const sf_plan_goal *goal,
                           const sf_plan *plan) {
    json_t *settings = json_pack("{ss}", "loss", goal->hypotheses.loss->kind->name);
    const sf_loss *loss = goal->hypotheses.loss;
    if (loss->kind->setting != NULL) {
        set_number(&settings, loss->kind->setting->option, loss->parameter);
    }
    set_word(&settings, "classes", options->risk.classes);
    set_word(&settings, "no-intercept", options->objective.no_intercept ? "true" : NULL);
    set_number(&settings, "certify", goal->hypotheses.row_norm);
    set_number(&settings, "target-bound", options->risk.target_bound);
    set_number(&settings, "delta", sf_options_given(options, "delta") ? options->risk.delta : NAN);
    set_number(&settings, "lambda", plan->lambda);
    if (plan->schedule != NULL) {
        set_word(&settings, "solver", plan->solver);
        sf_json_set(&settings, "epochs", json_sprintf("%.0f", plan->epochs));
        set_word(&settings, "schedule", plan->schedule);
        set_number(&settings, "step", strcmp(plan->schedule, "constant") == 0 ? plan->step : NAN);
        set_word(&settings, "average", plan->average);
        set_word(&settings, "order", plan->order);
        set_number(&settings, "radius", plan->radius);
    }
    return settings;
}

static bool append(sf_buffer *line, const char *text) {
    return sf_buffer_append(line, text, strlen(text));
}

/* As one word of a POSIX shell. */
static bool append_quoted(sf_buffer *line, const char *word) {
    static const char PLAIN[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.,_";
    if (word[strspn(word, PLAIN)] == '\0') {
        return append(line, word);
    }
    bool written = append(line, "'");
    for (; *word != '\0'; word++) {
        written &= *word == '\'' ? append(line, "'\\''") : sf_buffer_append(line, word, 1);
    }
    return written && append(line, "'");
}

static json_t *command_of(json_t *settings) {
    SF_SCOPED_BUFFER(line);
    bool written = append(&line, "steadfit fit DATA");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(settings, name, value) {
        written &= append(&line, " --") && append(&line, name);
        if (strcmp(name, "no-intercept") != 0) {
            written &= append(&line, " ") && append_quoted(&line, json_string_value(value));
        }
    }
    return written ? json_stringn(line.start, line.size) : NULL;
}

/* ---- The report ------------------------------------------------------------------------ */

static json_t *count_of(double count) {
    return count < 0x1p53 ? json_integer((json_int_t)count) : sf_json_number(count);
}

static json_t *describe_plan(const steadfit_options *options, const sf_plan_goal *goal,
                             const sf_plan *plan) {
    if (plan->obstacle != NULL) {
        return json_pack("{ss}", "reason", plan->obstacle);
    }
    json_t *entry = json_pack("{so so so so so}", "rows", count_of(plan->rows), "lambda",
                              sf_json_number(plan->lambda), "step", sf_json_number(plan->step),
                              "steps", count_of(plan->steps), "epochs", count_of(plan->epochs));
    if (plan->epochs < 1 || plan->epochs > SF_MOST_EPOCHS) {
        return entry;
    }
    json_t *settings = settings_of(options, goal, plan);
    sf_json_set(&entry, "command", command_of(settings));
    sf_json_set(&entry, "options", settings);
    return entry;
}

static json_t *describe_theorem(const steadfit_options *options, const sf_plan_goal *goal,
                                const sf_theorem *theorem) {
    const sf_plan expected = sf_plan_in_expectation(theorem, goal);
    json_t *entry = json_pack("{ss}", "name", theorem->name);
    if (expected.obstacle != NULL) {
        set_word(&entry, "reason", expected.obstacle);
        return entry;
    }
    const sf_likely_plan sure = sf_plan_with_high_probability(theorem, goal);
    json_t *likely = describe_plan(options, goal, &sure.each);
    sf_json_set(&likely, "runs", count_of(sure.runs));
    sf_json_set(&likely, "validation_rows", count_of(sure.validation_rows));
    set_word(&entry, "about", isnan(expected.rows) ? "training rows" : "new rows");
    sf_json_set(&entry, "in_expectation", describe_plan(options, goal, &expected));
    sf_json_set(&entry, "with_high_probability", likely);
    return entry;
}

static json_t *describe_stability(const steadfit_options *options, const sf_plan_goal *goal) {
    const double gamma = options->risk.plan.gamma;
    const sf_plan plan = sf_plan_for_stability(goal, gamma, options->gradient.step);
    const sf_constants constants = sf_constants_within(&goal->hypotheses, goal->weight_norm);
    json_t *entry = describe_plan(options, goal, &plan);
    sf_json_set(&entry, "gamma", json_real(gamma));
    if (isfinite(constants.smoothness)) {
        const double lambda = sf_rlm_lambda_for(constants.lipschitz, goal->hypotheses.rows, gamma);
        sf_json_set(&entry, "without_limit",
                    json_pack("{so so}", "lambda", sf_json_number(lambda), "step",
                              sf_json_number(2 / (constants.smoothness + 2 * lambda))));
    }
    return entry;
}

json_t *sf_plan_json(const steadfit_options *options, const sf_plan_goal *goal) {
    const sf_hypotheses *hypotheses = &goal->hypotheses;
    const sf_constants constants = sf_constants_within(hypotheses, goal->weight_norm);
    json_t *root = json_pack("{ss sf sf so so so so so sf}", "loss", hypotheses->loss->kind->name,
                             "row_norm", hypotheses->row_norm, "weight_norm", goal->weight_norm,
                             "lipschitz", sf_json_number(constants.lipschitz), "smoothness",
                             sf_json_number(constants.smoothness), "range",
                             sf_json_number(constants.range), "rows", count_of(hypotheses->rows),
                             "epsilon", sf_json_number(goal->epsilon), "delta", hypotheses->delta);
    json_t *plans = json_array();
    for (const sf_theorem *theorem = sf_theorems; theorem->name != NULL && !isnan(goal->epsilon);
         theorem++) {
        sf_json_append(&plans, describe_theorem(options, goal, theorem));
    }
    sf_json_set(&root, "plans", plans);
    if (!isnan(options->risk.plan.gamma)) {
        sf_json_set(&root, "stability", describe_stability(options, goal));
    }
    return root;
}
