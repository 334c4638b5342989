/* Each guarantee with its statement, what it assumes, and what would prove it. */
#include <math.h>
#include <stddef.h>

#include "base/format.h"
#include "base/scalar.h"
#include "report/json/json.h"

static const struct {
    const char *name;
    const char *detail; /* its key, or NULL */
} BOUNDS[SF_BOUND_COUNT] = {
    [SF_RLM_STABILITY] = {"rlm-stability", "exact_minimiser"},
    [SF_RLM_SMOOTH] = {"rlm-smooth", "factor"},
    [SF_RLM_ORACLE] = {"rlm-oracle", NULL},
    [SF_RLM_SMOOTH_ORACLE] = {"rlm-smooth-oracle", "rival_norm"},
    [SF_SGD_STABILITY] = {"sgd-stability", "mean"},
    [SF_SGD_ONE_PASS] = {"sgd-one-pass", NULL},
    [SF_SGD_ONE_PASS_MEAN] = {"sgd-one-pass-mean", NULL},
    [SF_SGD_CONVERGENCE] = {"sgd-convergence", "objective_gap"},
    [SF_EXPECTED_GAP] = {"expected-gap", NULL},
    [SF_GAP_MCDIARMID] = {"gap-mcdiarmid", "risk"},
    [SF_GAP_MOMENTS] = {"gap-moments", "risk"},
    [SF_MARGIN_BOUND] = {"margin-bound", "scale"},
    [SF_HOLDOUT_BOUND] = {"holdout-bound", NULL},
};

/* ---- Statements ------------------------------------------------------------------------ */

/* To three digits, so that a statement printed with %.3g stays true. */
static double rounded_up(double bound) {
    const double unit = pow(10, floor(log10(fabs(bound))) - 2);
    return isnormal(unit) ? ceil(bound / unit - 1e-10) * unit : bound;
}

#define ON_AVERAGE "averaged over training sets, the loss on new rows is at most %.3g above "
#define BEST_IN_BALL "that of the best weights in the ball"

static json_t *holdout_claim(const sf_guarantee *guarantee) {
    const sf_hypotheses *hypotheses = &guarantee->hypotheses;
    const sf_loss_kind *loss = hypotheses->loss->kind;
    const char *weighted = hypotheses->weighted ? "unweighted " : "";
    const char *rows = hypotheses->grouped ? "a row of a new group" : "new rows";
    if (loss->task != SF_REGRESSION) {
        return sf_json_format("the %serror rate on %s is at most %.3g%%", weighted, rows,
                              rounded_up(100 * guarantee->value));
    }
    /* In the units of New rows. */
    const double factor = sf_has_log_link(loss) ? 2 : 1;
    const char *each = sf_has_log_link(loss) ? "deviance" : "loss";
    const char *mean = sf_has_log_link(loss) ? "mean deviance" : "mean loss";
    const double value = loss->quadratic ? sqrt(2 * guarantee->value) : factor * guarantee->value;
    const double cap = loss->quadratic ? sqrt(2 * guarantee->trivial) : factor * guarantee->trivial;
    return sf_json_format("the %s%s on %s is at most %.10g, counting no %s as more than %.10g",
                          weighted, loss->quadratic ? "RMSE" : mean, rows, rounded_up(value),
                          loss->quadratic ? "error" : each, -rounded_up(-cap));
}

static json_t *claim_of(const sf_guarantee *guarantee) {
    const double value = rounded_up(guarantee->value);
    switch (guarantee->bound) {
    case SF_RLM_STABILITY:
    case SF_SGD_STABILITY:
        return sf_json_format(
            "replacing one training row changes the loss at any point by at most %.3g", value);
    case SF_RLM_SMOOTH:
        return sf_json_format(ON_AVERAGE "the training loss", value);
    case SF_RLM_ORACLE:
        return sf_json_format(ON_AVERAGE "any linear model's loss plus its penalty%s", value,
                              guarantee->within_bounds ? ", if it keeps to the bounds" : "");
    case SF_RLM_SMOOTH_ORACLE:
        return sf_json_format(ON_AVERAGE "that of any weights of norm up to %.3g", value,
                              -rounded_up(-guarantee->detail));
    case SF_SGD_ONE_PASS:
        return sf_json_format("the loss on new rows is at most %.3g above " BEST_IN_BALL, value);
    case SF_SGD_ONE_PASS_MEAN:
        return sf_json_format(ON_AVERAGE BEST_IN_BALL, value);
    case SF_SGD_CONVERGENCE:
        return sf_json_format(
            "averaged over seeds, the squared distance to the minimiser is at most %.3g", value);
    case SF_EXPECTED_GAP:
        return sf_json_format("averaged over training sets%s, the loss on new rows is within %.3g "
                              "of the training loss",
                              guarantee->over_seeds ? " and seeds" : "", value);
    case SF_GAP_MCDIARMID:
    case SF_GAP_MOMENTS:
        return sf_json_format("the loss on new rows is at most %.3g: the training loss plus %.3g",
                              rounded_up(guarantee->detail), value);
    case SF_MARGIN_BOUND:
        return sf_json_format("the error rate on new rows is at most %.3g%%",
                              rounded_up(100 * sf_min(guarantee->value, 1)));
    case SF_HOLDOUT_BOUND:
        return holdout_claim(guarantee);
    case SF_BOUND_COUNT:
        break;
    }
    return NULL;
}

static json_t *statement_of(const sf_guarantee *guarantee) {
    const sf_hypotheses *hypotheses = &guarantee->hypotheses;
    json_auto_t *claim = claim_of(guarantee);
    /* `eval` takes the targets as they are, so its loss may be far above the bound. */
    const bool clips = hypotheses->loss != NULL && hypotheses->loss->kind->task == SF_REGRESSION &&
                       !hypotheses->dependent.target_bound && !isnan(hypotheses->target_bound);
    json_auto_t *before = guarantee->is_likely ? sf_json_format("with probability %.10g%%, ",
                                                                100 * (1 - hypotheses->delta))
                                               : json_string("");
    json_auto_t *after =
        clips ? sf_json_format(", with every target clipped to size %.6g", hypotheses->target_bound)
              : json_string("");
    return claim == NULL || before == NULL || after == NULL
               ? NULL
               : json_sprintf("%s%s%s", json_string_value(before), json_string_value(claim),
                              json_string_value(after));
}

/* ---- Assumptions ----------------------------------------------------------------------- */

typedef struct condition {
    size_t flag;
    const char *assumption;
    const char *remedy;
} condition;

#define FLAG(member) offsetof(sf_data_dependence, member)

static const condition CONDITIONS[] = {
    {FLAG(classes), "no other class can occur", "list them with --classes"},
    {FLAG(scaling), "the columns' scales are fixed, though they were learned from the data",
     "scale the columns by constants known beforehand"},
    {FLAG(encoding), "the table's encoding is fixed, though it was learned from the data",
     "encode the table as numbers, by rules fixed beforehand"},
    {FLAG(lambda), "the penalty is fixed, though it was tuned on the data",
     "fix the penalty beforehand, or let --certify choose lambda"},
    {FLAG(step), "the step size is fixed, though it was read off the data", "give --step"},
    {FLAG(centers), "the columns' centres are fixed, though they were learned from the data",
     "leave the columns uncentred, as --certify does"},
    {FLAG(start), "the start is fixed, though it may depend on the data", "start from zero"},
    {FLAG(stop), "the last epoch is fixed, though the data chose it",
     "fix --epochs, or give --stop-by-bound"},
    {FLAG(selection), "this run was fixed beforehand, though it was chosen for its bound",
     "fix --lambda and --epochs beforehand"},
    {FLAG(groups), "the rows of a group are independent too", "keep one row of each group"},
    {FLAG(held_back), "the table's encoding is fixed, though the held-back rows helped to learn it",
     "read the table itself, not a cache, with the fit's own --hold-back, --seed and --group"},
    {FLAG(drift), "new rows are like these, though these drift", "measure forwards, with --time"},
    {FLAG(declared),
     "the objective has its declared constants, and the start and options were fixed beforehand",
     "prove those constants for every row that can occur"},
};

static void list_conditions(const sf_hypotheses *hypotheses, json_t **assumptions,
                            json_t **remedies) {
    const sf_data_dependence *dependent = &hypotheses->dependent;
    sf_json_append(assumptions, json_sprintf("%s are independent draws from one distribution",
                                             hypotheses->grouped ? "groups" : "rows"));
    if (hypotheses->from_table && !dependent->encoding) {
        sf_json_append(assumptions, json_string("the table's columns are plain numbers in new rows "
                                                "too, with no gaps and no row counter"));
    }
    if (dependent->row_norm) {
        sf_json_append(assumptions,
                       sf_json_format("no row is longer than R = %.4g, which was read off the data",
                                      hypotheses->row_norm));
        sf_json_append(remedies, json_string("give --certify R, with R fixed beforehand"));
    }
    if (dependent->target_bound) {
        sf_json_append(
            assumptions,
            sf_json_format("no target is larger than Y = %.4g, which was read off the data",
                           hypotheses->target_bound));
        sf_json_append(remedies, json_string("give --target-bound Y"));
    }
    if (dependent->loss_parameter) {
        const sf_loss_setting *setting = hypotheses->loss->kind->setting;
        sf_json_append(
            assumptions,
            sf_json_format("%s is fixed, though it was learned from the data", setting->title));
        sf_json_append(remedies, sf_json_format("give --%s", setting->option));
    }
    for (size_t k = 0; k < sizeof CONDITIONS / sizeof CONDITIONS[0]; k++) {
        if (*(const bool *)((const char *)dependent + CONDITIONS[k].flag)) {
            sf_json_append(assumptions, json_string(CONDITIONS[k].assumption));
            sf_json_append(remedies, json_string(CONDITIONS[k].remedy));
        }
    }
    if (hypotheses->has_layout) {
        sf_json_append(
            assumptions,
            json_string("the layout (separator, header, width, row counter, the target's "
                        "type) would be read the same without the held-back rows"));
    }
}

/* ---- Entries --------------------------------------------------------------------------- */

static void describe_stability(const sf_stability *stability, double row_norm, json_t **entry) {
    const sf_constants constants = stability->constants;
    sf_json_set(entry, "distance", sf_json_number(stability->distance));
    sf_json_set(entry, "constants",
                json_pack("{so so so so so}", "row_norm", sf_json_number(row_norm), "weight_norm",
                          sf_json_number(stability->weight_norm), "lipschitz",
                          sf_json_number(constants.lipschitz), "smoothness",
                          sf_json_number(constants.smoothness), "range",
                          sf_json_number(constants.range)));
}

static json_t *guarantee_json(const sf_guarantee *guarantee, const sf_stability *stability) {
    const char *name = BOUNDS[guarantee->bound].name;
    if (guarantee->obstacle != NULL) {
        return json_pack("{ss ss sb sn s[] ss}", "name", name, "status", "none", "vacuous", false,
                         "value", "assumptions", "reason", guarantee->obstacle);
    }
    json_t *assumptions = json_array();
    json_t *remedies = json_array();
    list_conditions(&guarantee->hypotheses, &assumptions, &remedies);
    json_t *entry = json_pack(
        "{ss ss sb so so so so so}", "name", name, "status",
        sf_is_proven(guarantee) ? "proven" : "conditional", "vacuous",
        !(guarantee->value < guarantee->trivial), "value", sf_json_number(guarantee->value),
        "trivial", sf_json_number(guarantee->trivial), "statement", statement_of(guarantee),
        "assumptions", assumptions, "remedies", remedies);
    if (guarantee->is_likely) {
        sf_json_set(&entry, "delta", sf_json_number(guarantee->hypotheses.delta));
    }
    if (guarantee->bound == SF_RLM_STABILITY || guarantee->bound == SF_SGD_STABILITY) {
        describe_stability(stability, guarantee->hypotheses.row_norm, &entry);
    }
    if (BOUNDS[guarantee->bound].detail != NULL) {
        sf_json_set(&entry, BOUNDS[guarantee->bound].detail, sf_json_number(guarantee->detail));
    }
    return entry;
}

json_t *sf_guarantees_json(const sf_guarantees *guarantees) {
    json_t *list = json_array();
    for (int k = 0; k < guarantees->count; k++) {
        sf_json_append(&list, guarantee_json(&guarantees->list[k], &guarantees->stability));
    }
    return list;
}

void sf_describe_holdout(const sf_holdout *holdout, json_t **report) {
    const sf_guarantee *guarantee = &holdout->guarantee;
    json_t *entry = guarantee_json(guarantee, &(sf_stability){0});
    sf_json_set(&entry, "rows", sf_json_number(holdout->rows));
    if (guarantee->hypotheses.loss->kind->task == SF_REGRESSION) {
        sf_json_set(&entry, "loss", sf_json_number(holdout->total / holdout->rows));
    } else {
        sf_json_set(&entry, "errors", sf_json_number(holdout->total));
    }
    sf_json_set(&entry, "unit", json_string(guarantee->hypotheses.grouped ? "group" : "row"));
    json_t *list = json_incref(json_object_get(*report, "guarantees"));
    sf_json_append(&list, entry);
    sf_json_set(report, "guarantees", list);
}
