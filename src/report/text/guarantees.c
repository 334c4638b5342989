/* What is proven: in short, and then every guarantee in full. */
#include "report/text/sections.h"

enum { CONDITIONS_NAMED = 1 };

static const json_t *named(const json_t *report, const char *name) {
    const json_t *guarantees = json_object_get(report, "guarantees");
    for (size_t i = 0; i < json_array_size(guarantees); i++) {
        if (strcmp(text_at(json_array_get(guarantees, i), "name"), name) == 0) {
            return json_array_get(guarantees, i);
        }
    }
    return NULL;
}

bool sf_has_held_back(const json_t *report) {
    return named(report, "holdout-bound") != NULL;
}

static bool applies(const json_t *guarantee) {
    return guarantee != NULL && strcmp(text_at(guarantee, "status"), "none") != 0;
}

static bool is_useful(const json_t *guarantee) {
    return applies(guarantee) && !true_at(guarantee, "vacuous");
}

static void say_claim(sf_summary *summary, const char *label, const json_t *guarantee) {
    const char *name = text_at(guarantee, "name");
    if (!applies(guarantee)) {
        SF_SAY(summary, label, "%s: none (%s)", name, text_at(guarantee, "reason"));
        return;
    }
    SF_SAY(summary, label, "%s, %s%s: %s", name, text_at(guarantee, "status"),
           true_at(guarantee, "vacuous") ? " but vacuous" : "", text_at(guarantee, "statement"));
}

static void say_enforcement(sf_summary *summary, const json_t *report) {
    const json_t *certify = json_object_get(report, "certify");
    if (certify == NULL) {
        return;
    }
    const double rows = number_at(certify, "shrunk_rows");
    sf_phrase line = {""};
    sf_extend(&line, "%s row%s scaled down to norm %s", sf_grouped(rows).text, sf_plural(rows),
              sf_digits(number_at(certify, "row_norm"), 6).text);
    if (has(certify, "target_bound")) {
        const double targets = number_at(certify, "clipped_targets");
        sf_extend(&line, ", %s target%s clipped to size %s", sf_grouped(targets).text,
                  sf_plural(targets), sf_digits(number_at(certify, "target_bound"), 6).text);
    }
    SF_SAY(summary, "Certified", "%s", line.text);
}

static void say_choice(sf_summary *summary, const json_t *report) {
    const json_t *selection = json_object_get(report, "selection");
    const size_t count = json_array_size(json_object_get(selection, "runs"));
    if (count > 0 && number_at(selection, "chosen") == 0) {
        SF_WARN(summary, "",
                "the most stable of %zu runs won, so these rows are too few for the bound to "
                "reward a closer fit",
                count);
    }
}

static bool is_proven(const json_t *guarantee) {
    return strcmp(text_at(guarantee, "status"), "proven") == 0;
}

/* Every guarantee's first assumption is that rows are independent. */
static void say_conditional(sf_summary *summary, const json_t *guarantee) {
    const json_t *assumptions = json_object_get(guarantee, "assumptions");
    sf_phrase line = sf_phrase_of("%s; but only if", text_at(guarantee, "statement"));
    for (size_t k = 1; k < json_array_size(assumptions) && k <= CONDITIONS_NAMED; k++) {
        sf_extend(&line, "%s %s", k > 1 ? "; and" : "", text_of(json_array_get(assumptions, k)));
    }
    if (json_array_size(assumptions) > CONDITIONS_NAMED + 1) {
        sf_extend(&line, "; and %zu more", json_array_size(assumptions) - CONDITIONS_NAMED - 1);
    }
    SF_SAY(summary, "Unproven", "%s", line.text);
}

/* A bound on the error that a constant guess meets is not worth stating conditions for. */
static const json_t *margin_bound(const json_t *report) {
    const json_t *bound = named(report, "margin-bound");
    const json_t *constant = json_object_get(json_object_get(report, "loo"), "constant");
    return number_at(bound, "value") >= number_at(constant, "error") && !is_proven(bound) ? NULL
                                                                                          : bound;
}

static void say_basis(sf_summary *summary, const json_t *holdout) {
    if (holdout == NULL) {
        SF_ASIDE(summary, "", "for independent rows from one source; --hold-back 0.1 proves more");
        return;
    }
    const double rows = number_at(holdout, "rows");
    const char *unit = text_at(holdout, "unit");
    SF_ASIDE(summary, "", "for independent %ss from one source; %s %s%s held back", unit,
             sf_grouped(rows).text, unit, sf_plural(rows));
}

/* The bounds about this very model come first; then the stability. Vacuous ones say nothing. */
void sf_say_proven(sf_summary *summary, const json_t *report) {
    const json_t *mcdiarmid = named(report, "gap-mcdiarmid");
    const json_t *moments = named(report, "gap-moments");
    const json_t *exact = named(report, "rlm-stability");
    const json_t *holdout = named(report, "holdout-bound");
    const json_t *const claims[] = {
        holdout != NULL ? holdout : margin_bound(report),
        number_at(moments, "value") < number_at(mcdiarmid, "value") ? moments : mcdiarmid,
        named(report, "sgd-one-pass"), exact != NULL ? exact : named(report, "sgd-stability")};
    const json_t *conditional = NULL;
    int proven = 0;
    for (size_t i = 0; i < sizeof claims / sizeof(const json_t *); i++) {
        if (is_useful(claims[i]) && is_proven(claims[i])) {
            SF_SAY(summary, proven++ == 0 ? "Proven" : "", "%s", text_at(claims[i], "statement"));
        } else if (is_useful(claims[i]) && conditional == NULL) {
            conditional = claims[i];
        }
    }
    if (proven > 0) {
        say_basis(summary, holdout);
    } else if (json_array_size(json_object_get(report, "guarantees")) == 0) {
        SF_SAY(summary, "Proven", "nothing: no bound was computed");
    } else if (holdout == NULL) {
        SF_SAY(summary, "Proven", "no useful worst-case bound; --hold-back 0.1 would prove one");
    } else {
        SF_SAY(summary, "Proven", "no useful worst-case bound; --explain says why");
    }
    if (conditional != NULL) {
        say_conditional(summary, conditional);
    }
    say_enforcement(summary, report);
    say_choice(summary, report);
}

/* ---- In full --------------------------------------------------------------------------- */

static void say_trade_off(sf_summary *summary, const json_t *selection) {
    const json_t *runs = json_object_get(selection, "runs");
    const sf_list_column columns[] = {{"lambda", "lambda", sf_plain_cell, true},
                                      {"training loss", "loss", sf_plain_cell, true},
                                      {"gamma", "gamma", sf_plain_cell, true},
                                      {"gap bound", "gap", sf_plain_cell, true},
                                      {"sum", "risk", sf_plain_cell, true},
                                      {"epochs", "epochs", sf_count_cell, true},
                                      {0}};
    if (json_array_size(runs) > 0) {
        SF_SAY(summary, "Chosen", "run %g of these, for the least sum",
               number_at(selection, "chosen") + 1);
        sf_add_list(summary, runs, json_array_size(runs), columns);
    }
}

void sf_say_guarantees(sf_summary *summary, const json_t *report) {
    const json_t *guarantees = json_object_get(report, "guarantees");
    for (size_t i = 0; i < json_array_size(guarantees); i++) {
        const json_t *guarantee = json_array_get(guarantees, i);
        const json_t *assumptions = json_object_get(guarantee, "assumptions");
        const json_t *remedies = json_object_get(guarantee, "remedies");
        say_claim(summary, "Guarantee", guarantee);
        for (size_t k = 0; k < json_array_size(assumptions); k++) {
            SF_SAY(summary, "", "assumes: %s", text_of(json_array_get(assumptions, k)));
        }
        if (json_array_size(remedies) > 0) {
            SF_SAY(summary, "", "to prove it: %s",
                   sf_joined(remedies, "; ", json_array_size(remedies)).text);
        }
    }
    say_trade_off(summary, json_object_get(report, "selection"));
}
