/* A fit or an audit: the answers first, then how it was made. */
#include "base/text.h"
#include "objective/losses/loss.h"
#include "report/text/sections.h"

enum { MOST_CLASSES_NAMED = 12, MOST_BOUNDS_NAMED = 4 };

static const char *negative_class(const json_t *report) {
    const json_t *classes = json_object_get(report, "classes");
    const char *first = text_of(json_array_get(classes, 0));
    return strcmp(first, text_at(report, "positive")) != 0 ? first
                                                           : text_of(json_array_get(classes, 1));
}

void sf_say_data(sf_summary *summary, const json_t *report) {
    const double rows = number_at(report, "rows");
    const double columns = number_at(report, "columns");
    const size_t classes = json_array_size(json_object_get(report, "classes"));
    const char *target = text_at(report, "target");
    const char *colon = target[0] != '\0' ? ": " : "";
    sf_phrase line = sf_phrase_of("%s row%s, %s feature%s; predicts ", sf_grouped(rows).text,
                                  sf_plural(rows), sf_grouped(columns).text, sf_plural(columns));
    if (classes == 2) {
        sf_extend(&line, "%s%s%s or %s", target, colon, text_at(report, "positive"),
                  negative_class(report));
    } else if (classes > 0) {
        sf_extend(&line, "%s%sone of %s classes", target, colon, sf_grouped((double)classes).text);
    } else {
        sf_extend(&line, "%s", target[0] != '\0' ? target : "a number");
    }
    if (has(report, "exposure")) {
        sf_extend(&line, " over %s", text_at(report, "exposure"));
    }
    if (has(report, "offset")) {
        sf_extend(&line, ", offset by %s", text_at(report, "offset"));
    }
    SF_SAY(summary, "Data", "%s", line.text);
}

/* At a gradient method's noisy point, the duality gap can be far above the true one. */
static bool has_loose_gap(const json_t *report) {
    return has(json_object_get(report, "solver"), "schedule") &&
           strcmp(text_at(report, "gap_kind"), "duality gap") == 0;
}

static void say_convergence(sf_summary *summary, const json_t *report) {
    if (true_at(report, "converged")) {
        return;
    }
    const sf_figure gap = sf_digits(number_at(report, "optimality_gap"), 2);
    const sf_figure tolerance = sf_digits(number_at(report, "tolerance"), 3);
    if (has_loose_gap(report)) {
        SF_WARN(summary, "Warning",
                "not shown to have converged (gap at most %s, tolerance %s); more --epochs may "
                "fit better",
                gap.text, tolerance.text);
    } else {
        SF_WARN(summary, "Warning",
                "NOT converged (gap %s, tolerance %s): the figures below are of an unfinished fit",
                gap.text, tolerance.text);
    }
}

static void say_new_groups(sf_summary *summary, const json_t *report) {
    const json_t *figures = json_object_get(report, "new_groups");
    const char *column = text_at(figures, "column");
    sf_say_stricter(summary, report, figures, "New groups",
                    json_is_null(json_object_get(figures, "column"))
                        ? "for rows that are no near copies of these"
                        : sf_phrase_of("for a new value of '%s'", column).text);
    sf_say_stricter(summary, report, json_object_get(figures, "with_levels"), "",
                    "for a known one, by a model that names them and is not the one saved");
}

void sf_say_cautions(sf_summary *summary, const json_t *report) {
    const json_t *cautions = json_object_get(report, "cautions");
    for (size_t i = 0; i < json_array_size(cautions); i++) {
        SF_WARN(summary, "Caution", "%s", text_at(json_array_get(cautions, i), "text"));
    }
}

void sf_say_notes(sf_summary *summary, const json_t *report) {
    const json_t *notes = json_object_get(report, "notes");
    for (size_t i = 0; summary->with_notes && i < json_array_size(notes); i++) {
        SF_SAY(summary, i == 0 ? "Notes" : "", "%s", text_of(json_array_get(notes, i)));
    }
}

static void say_bounds(sf_summary *summary, const json_t *report) {
    const json_t *bounds = json_object_get(report, "bounds");
    if (bounds == NULL) {
        return;
    }
    const double bounded = number_at(bounds, "bounded");
    const double active = number_at(bounds, "active");
    if (active == 0) {
        SF_SAY(summary, "Bounds", "%s", "no coefficient reaches its bound");
        return;
    }
    const json_t *features = json_object_get(bounds, "features");
    sf_phrase line =
        sf_phrase_of("%s of %s bounded coefficient%s %s held at a bound: ", sf_grouped(active).text,
                     sf_grouped(bounded).text, sf_plural(bounded), active == 1 ? "is" : "are");
    for (size_t k = 0; k < json_array_size(features) && k < MOST_BOUNDS_NAMED; k++) {
        sf_extend(&line, "%s%s", k > 0 ? ", " : "", text_of(json_array_get(features, k)));
    }
    SF_SAY(summary, "Bounds", "%s%s", line.text, active > MOST_BOUNDS_NAMED ? ", ..." : "");
}

/* A line for each column and sign. */
static void say_words(sf_summary *summary, const json_t *report) {
    const json_t *words = json_object_get(report, "strongest_words");
    for (size_t k = 0; k < json_array_size(words);) {
        const json_t *first = json_array_get(words, k);
        const bool raises = number_at(first, "weight") > 0;
        sf_phrase line = sf_phrase_of("largest weights in '%s'",
                                      sf_excerpt_of_string(text_at(first, "column")).text);
        if (has(report, "positive") && !has(first, "class")) {
            sf_extend(&line, " for %s",
                      raises ? text_at(report, "positive") : negative_class(report));
        } else if (!has(first, "class")) {
            sf_extend(&line, " for %s", raises ? "more" : "less");
        }
        for (const json_t *word = first;
             word != NULL && (number_at(word, "weight") > 0) == raises &&
             strcmp(text_at(word, "column"), text_at(first, "column")) == 0;
             word = json_array_get(words, ++k)) {
            sf_extend(&line, "%s%s", word == first ? ": " : ", ",
                      sf_excerpt_of_string(text_at(word, "word")).text);
            if (has(word, "class")) {
                sf_extend(&line, " (%s)", sf_excerpt_of_string(text_at(word, "class")).text);
            }
        }
        SF_SAY(summary, first == json_array_get(words, 0) ? "Words" : "", "%s", line.text);
    }
}

static const char *tuned(const json_t *report, const char *key) {
    return has(json_object_get(report, key), "best") ? " (tuned)" : "";
}

static sf_phrase loss_of(const json_t *report) {
    const sf_loss_kind *loss = sf_loss_find(text_at(report, "loss"));
    sf_phrase phrase = sf_phrase_of("%s loss", text_at(report, "loss"));
    if (loss != NULL && loss->setting != NULL) {
        sf_extend(&phrase, " (--%s %s)", loss->setting->option,
                  sf_digits(number_at(report, loss->setting->key), 3).text);
    }
    return phrase;
}

static void say_recipe(sf_summary *summary, const json_t *report) {
    const json_t *solver = json_object_get(report, "solver");
    const json_t *seconds = json_object_get(report, "seconds");
    sf_phrase line = loss_of(report);
    const json_t *smoothing = json_object_get(report, "smoothing");
    if (smoothing != NULL) {
        const double curves = number_at(smoothing, "curves");
        const double pairs = number_at(smoothing, "pairs");
        sf_extend(&line, ", %.0f curve%s and %.0f pair%s (%.0f degrees of freedom)", curves,
                  sf_plural(curves), pairs, sf_plural(pairs), number_at(smoothing, "edf"));
    } else if (number_at(report, "lambda") > 0 || !has(report, "support")) {
        sf_extend(&line, ", lambda %s%s", sf_digits(number_at(report, "lambda"), 3).text,
                  has(report, "selection") ? " (by its bound)" : tuned(report, "tuning"));
    }
    if (has(report, "support")) {
        sf_extend(&line, ", l1 %s%s", sf_digits(number_at(report, "l1"), 3).text,
                  tuned(report, "path"));
    }
    sf_extend(&line, ", %s solver", text_at(solver, "name"));
    if (seconds != NULL) {
        const double audit = has(seconds, "audit") ? number_at(seconds, "audit") : 0;
        sf_extend(&line, "; %s",
                  sf_duration(number_at(seconds, "read") + number_at(seconds, "fit") + audit).text);
    }
    SF_ASIDE(summary, "Model", "%s", line.text);
}

static void say_problem(sf_summary *summary, const json_t *report) {
    sf_phrase line = loss_of(report);
    sf_extend(&line, ", lambda = %s", sf_digits(number_at(report, "lambda"), 6).text);
    if (has(report, "support")) {
        sf_extend(&line, ", l1 = %s", sf_digits(number_at(report, "l1"), 6).text);
    }
    SF_SAY(summary, "Problem", "%s, %s intercept%s", line.text,
           true_at(report, "intercept") ? "with an" : "no",
           strcmp(text_at(report, "scale"), "standard") == 0 ? ", standardised" : "");
    const json_t *classes = json_object_get(report, "classes");
    if (json_array_size(classes) > 0) {
        SF_SAY(summary, "Classes", "%s%s%s", sf_joined(classes, ", ", MOST_CLASSES_NAMED).text,
               has(report, "positive") ? "; the positive one is " : "",
               text_at(report, "positive"));
    }
}

static void say_objective(sf_summary *summary, const json_t *report) {
    const bool at_floor = number_at(report, "optimality_gap") > number_at(report, "tolerance");
    const char *converged = at_floor ? ", converged to the floor for rounding" : ", converged";
    SF_SAY(summary, "Objective", "%s%s", sf_digits(number_at(report, "objective"), 10).text,
           true_at(report, "converged") ? converged : "");
    SF_SAY(summary, "Gap", "%s%s (relative %s; tolerance %s)",
           has_loose_gap(report) ? "at most " : "",
           sf_digits(number_at(report, "optimality_gap"), 2).text, text_at(report, "gap_kind"),
           sf_digits(number_at(report, "tolerance"), 3).text);
    SF_SAY(summary, "Training", "loss %s",
           sf_digits(number_at(json_object_get(report, "train"), "loss"), 4).text);
}

static sf_phrase solver_work(const json_t *report) {
    const json_t *solver = json_object_get(report, "solver");
    const double iterations = number_at(solver, "iterations");
    const double passes = round(number_at(solver, "passes"));
    const bool searched = has(report, "tuning") && !has(report, "path") && !has(solver, "schedule");
    if (searched && iterations == 0) {
        return sf_phrase_of("confirmed the optimum that tuning had reached");
    }
    return sf_phrase_of("%s iteration%s, %s pass%s%s", sf_grouped(iterations).text,
                        sf_plural(iterations), sf_grouped(passes).text, passes == 1 ? "" : "es",
                        searched ? " after tuning" : "");
}

void sf_say_effort(sf_summary *summary, const json_t *report) {
    const json_t *solver = json_object_get(report, "solver");
    const double threads = number_at(solver, "threads");
    SF_SAY(summary, "Solver", "%s: %s (%s, %s thread%s)",
           text_at(solver, has(solver, "method") ? "method" : "name"), solver_work(report).text,
           text_at(solver, "kernels"), sf_grouped(threads).text, sf_plural(threads));
    sf_say_steps(summary, report);
    const json_t *seconds = json_object_get(report, "seconds");
    if (seconds == NULL) {
        return;
    }
    sf_phrase line =
        sf_phrase_of("%s to read, %s to fit", sf_duration(number_at(seconds, "read")).text,
                     sf_duration(number_at(seconds, "fit")).text);
    if (has(seconds, "audit")) {
        sf_extend(&line, ", %s to audit", sf_duration(number_at(seconds, "audit")).text);
    }
    SF_SAY(summary, "Time", "%s", line.text);
    const json_t *cluster = json_object_get(report, "cluster");
    if (cluster != NULL) {
        SF_SAY(summary, "Cluster", "%s ranks, which exchanged %s bytes in %s rounds",
               sf_grouped(number_at(cluster, "ranks")).text,
               sf_grouped(number_at(cluster, "bytes")).text,
               sf_grouped(number_at(cluster, "rounds")).text);
    }
}

static void say_all(sf_summary *summary, const json_t *report, const char *level,
                    sf_section *const *sections) {
    summary->level = level;
    for (; *sections != NULL; sections++) {
        (*sections)(summary, report);
    }
}

void sf_say_fit(sf_summary *summary, const json_t *report) {
    static sf_section *const ANSWERS[] = {
        sf_say_data,     say_convergence, sf_say_new_rows, say_new_groups,     sf_say_later_rows,
        sf_say_cautions, sf_say_overfit,  sf_say_totals,   sf_say_paired_runs, sf_say_resampling,
        sf_say_columns,  say_words,       sf_say_focus,    say_bounds,         sf_say_rows_to_check,
        sf_say_proven,   sf_say_notes,    say_recipe,      sf_say_trace,       NULL};
    static sf_section *const DETAILS[] = {say_problem,
                                          say_objective,
                                          sf_say_held_out,
                                          sf_say_tuning,
                                          sf_say_l1_choice,
                                          sf_say_effort,
                                          sf_say_audit_tables,
                                          sf_say_experiment_tables,
                                          NULL};
    say_all(summary, report, "summary", ANSWERS);
    say_all(summary, report, "detail", DETAILS);
    summary->level = "guarantee";
    sf_say_guarantees(summary, report);
}

/* ---- SGD and gradient descent ---------------------------------------------------------- */

/* What a gradient method adds to a fit's report. */

void sf_say_steps(sf_summary *summary, const json_t *report) {
    const json_t *solver = json_object_get(report, "solver");
    if (!has(solver, "schedule")) {
        return;
    }
    sf_phrase text = {""};
    sf_extend(&text, "%s schedule, step %s", text_at(solver, "schedule"),
              sf_digits(number_at(solver, "step"), 4).text);
    if (strcmp(text_at(solver, "name"), "sgd") == 0) {
        sf_extend(&text, ", batch %s, order %s", sf_grouped(number_at(solver, "batch")).text,
                  text_at(solver, "order"));
    }
    if (strcmp(text_at(solver, "average"), "none") != 0) {
        sf_extend(&text, ", %s average", text_at(solver, "average"));
    }
    if (true_at(solver, "preconditioned")) {
        sf_extend(&text, ", preconditioned");
    }
    if (number_at(solver, "earlier_epochs") > 0) {
        sf_extend(&text, ", resumed after epoch %s",
                  sf_grouped(number_at(solver, "earlier_epochs")).text);
    }
    SF_SAY(summary, "Steps", "%s", text.text);

    const json_t *validation = json_object_get(report, "validation");
    if (validation != NULL) {
        SF_SAY(summary, "Validation", "loss %s at epoch %s of %s",
               sf_digits(number_at(validation, "loss"), 4).text,
               sf_grouped(number_at(validation, "epoch")).text,
               sf_grouped(number_at(validation, "last_epoch")).text);
    }
}

static sf_phrase objective_cell(const json_t *epoch, const char *key) {
    return sf_phrase_of("%s", sf_digits(number_at(epoch, key), 8).text);
}

void sf_say_trace(sf_summary *summary, const json_t *report) {
    const json_t *trace = json_object_get(report, "trace");
    const sf_list_column columns[] = {{"epoch", "epoch", sf_count_cell, true},
                                      {"step", "step", sf_plain_cell, true},
                                      {"objective", "objective", objective_cell, true},
                                      {"gap", "optimality_gap", sf_plain_cell, true},
                                      {"validation", "validation_loss", sf_plain_cell, true},
                                      {0}};
    if (json_array_size(trace) > 0) {
        SF_SAY(summary, "Trace", "%s", "");
        sf_add_list(summary, trace, json_array_size(trace), columns);
    }
}
