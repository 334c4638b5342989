#include "bounds/entry.h"

#include <math.h>
#include <stddef.h>

#include "base/format.h"
#include "base/report.h"

const char sf_weighted_rows[] = "the rows have weights";
const char sf_no_penalty[] = "it needs lambda > 0";
const char sf_not_lipschitz[] = "this loss is Lipschitz only on a bounded set";

typedef struct condition {
    size_t flag;
    const char *assumption;
    const char *remedy;
} condition;

#define PEEK(member) offsetof(sf_peeks, member)

static const condition CONDITIONS[] = {
    {PEEK(classes), "no other class can occur", "list them with --classes"},
    {PEEK(scaling), "the columns' scales are fixed, though they were learned from the data",
     "scale the columns by constants known beforehand"},
    {PEEK(encoding), "the table's encoding is fixed, though it was learned from the data",
     "encode the table as numbers, by rules fixed beforehand"},
    {PEEK(lambda), "the penalty is fixed, though it was tuned on the data",
     "fix the penalty beforehand, or let --certify choose lambda"},
    {PEEK(step), "the step size is fixed, though it was read off the data", "give --step"},
    {PEEK(centers), "the columns' centres are fixed, though they were learned from the data",
     "leave the columns uncentred, as --certify does"},
    {PEEK(start), "the start is fixed, though it may depend on the data", "start from zero"},
    {PEEK(stop), "the last epoch is fixed, though the data chose it",
     "fix --epochs, or give --stop-by-bound"},
    {PEEK(selection), "this run was fixed beforehand, though it was chosen for its bound",
     "fix --lambda and --epochs beforehand"},
    {PEEK(groups), "the rows of a group are independent too", "keep one row of each group"},
    {PEEK(declared),
     "the objective has its declared constants, and the start and options were fixed beforehand",
     "prove those constants for every row that can occur"},
};

static void list_conditions(const sf_premises *premises, json_t **assumptions, json_t **remedies) {
    const sf_peeks *peeks = &premises->peeks;
    if (peeks->row_norm) {
        sf_json_append(assumptions,
                       sf_json_format("no row is longer than R = %.4g, which was read off the data",
                                      premises->row_norm));
        sf_json_append(remedies, json_string("give --certify R, with R fixed beforehand"));
    }
    if (peeks->target_bound) {
        sf_json_append(
            assumptions,
            sf_json_format("no target is larger than Y = %.4g, which was read off the data",
                           premises->target_bound));
        sf_json_append(remedies, json_string("give --target-bound Y"));
    }
    if (peeks->loss_parameter) {
        const sf_loss_setting *setting = premises->loss->kind->setting;
        sf_json_append(
            assumptions,
            sf_json_format("%s is fixed, though it was learned from the data", setting->title));
        sf_json_append(remedies, sf_json_format("give --%s", setting->option));
    }
    for (size_t k = 0; k < sizeof CONDITIONS / sizeof CONDITIONS[0]; k++) {
        if (*(const bool *)((const char *)peeks + CONDITIONS[k].flag)) {
            sf_json_append(assumptions, json_string(CONDITIONS[k].assumption));
            sf_json_append(remedies, json_string(CONDITIONS[k].remedy));
        }
    }
}

/* `eval` takes the targets as they are, so its loss may be far above the bound. */
static json_t *with_clipping(const sf_premises *premises, json_t *statement) {
    if (statement == NULL || premises->loss == NULL ||
        premises->loss->kind->task != SF_REGRESSION || premises->peeks.target_bound) {
        return statement;
    }
    json_t *whole = sf_json_format("%s, with every target clipped to size %.6g",
                                   json_string_value(statement), premises->target_bound);
    json_decref(statement);
    return whole;
}

json_t *sf_guarantee(const char *name, double value, double trivial, const sf_premises *premises,
                     json_t *statement) {
    json_t *assumptions = json_pack("[s]", "rows are independent draws from one distribution");
    json_t *remedies = json_array();
    if (premises->from_table && !premises->peeks.encoding) {
        sf_json_append(&assumptions, json_string("the table's columns are plain numbers in new "
                                                 "rows too, with no gaps and no row counter"));
    }
    list_conditions(premises, &assumptions, &remedies);
    return json_pack("{ss ss sb so so so so so}", "name", name, "status",
                     json_array_size(remedies) == 0 ? "proven" : "conditional", "vacuous",
                     !(value < trivial), "value", sf_json_number(value), "trivial",
                     sf_json_number(trivial), "statement", with_clipping(premises, statement),
                     "assumptions", assumptions, "remedies", remedies);
}

json_t *sf_likely_guarantee(const char *name, double value, double trivial,
                            const sf_premises *premises, json_t *statement) {
    sf_premises shared = *premises;
    shared.peeks.selection = false;
    json_t *whole = statement != NULL
                        ? sf_json_format("with probability %.10g%%, %s",
                                         100 * (1 - premises->delta), json_string_value(statement))
                        : NULL;
    json_decref(statement);
    json_t *entry = sf_guarantee(name, value, trivial, &shared, whole);
    sf_json_set(&entry, "delta", sf_json_number(premises->delta));
    return entry;
}

double sf_rounded_up(double bound) {
    const double unit = pow(10, floor(log10(fabs(bound))) - 2);
    return isnormal(unit) ? ceil(bound / unit - 1e-10) * unit : bound;
}

json_t *sf_no_guarantee(const char *name, const char *reason) {
    return json_pack("{ss ss sb sn s[] ss}", "name", name, "status", "none", "vacuous", false,
                     "value", "assumptions", "reason", reason);
}

const char *sf_roughness(sf_constants constants) {
    return isfinite(constants.smoothness) ? NULL : "the loss is not smooth";
}

const char *sf_small_loss_obstacle(sf_constants constants, double epsilon) {
    if (!isfinite(constants.smoothness)) {
        return sf_roughness(constants);
    }
    if (constants.at_zero > 1) {
        return "it needs a loss of at most 1 at w = 0";
    }
    return epsilon < 1 ? NULL : "it holds only for an excess risk below 1";
}
