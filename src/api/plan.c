/* steadfit_plan: the question that the options put to the theorems. */
#include "base/error.h"
#include "fit/spec.h"
#include "report/json/json.h"

static const char *missing_option(const steadfit_options *options) {
    const sf_plan_options *plan = &options->risk.plan;
    if (isnan(plan->row_norm) || isnan(plan->weight_norm)) {
        return "a plan needs --row-norm R and --weight-norm B";
    }
    if (isnan(plan->epsilon) && isnan(plan->gamma)) {
        return "a plan needs the wanted error from --epsilon, or the wanted stability from --gamma";
    }
    if (!isnan(plan->gamma) && plan->rows == 0) {
        return "--gamma needs --rows";
    }
    if (!isnan(options->objective.lambda) && isnan(plan->epsilon)) {
        return "--lambda needs --epsilon";
    }
    return !isnan(options->gradient.step) && isnan(plan->gamma) ? "--step needs --gamma" : NULL;
}

static steadfit_status resolve_loss(const steadfit_options *options, sf_loss *loss,
                                    steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    sf_task task = {.loss = options->objective.loss};
    if (options->risk.classes != NULL) {
        SF_TRY(
            sf_task_declare(options->risk.classes, false, task.loss, NULL, &memory, &task, error));
    } else if (task.loss == NULL) {
        task.loss = sf_loss_find("logistic");
    }
    SF_TRY(sf_check_loss_settings(options, task.loss, error));
    *loss = (sf_loss){.kind = task.loss,
                      .outputs = sf_task_outputs(&task),
                      .parameter = sf_loss_parameter(options, task.loss)};
    return sf_check_declarations(task.loss, options, error);
}

steadfit_status steadfit_plan(const steadfit_options *options, steadfit_report **report,
                              steadfit_error *error) {
    if (report == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "steadfit_plan needs `report`");
    }
    *report = NULL;
    options = sf_options_or_defaults(options);
    const char *missing = missing_option(options);
    if (missing != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "%s", missing);
    }
    sf_loss loss;
    SF_TRY(resolve_loss(options, &loss, error));
    const sf_plan_options *plan = &options->risk.plan;
    const sf_plan_goal goal = {.hypotheses = {.loss = &loss,
                                              .rows = plan->rows > 0 ? (double)plan->rows : NAN,
                                              .row_norm = plan->row_norm,
                                              .target_bound = options->risk.target_bound,
                                              .delta = options->risk.delta},
                               .weight_norm = plan->weight_norm,
                               .epsilon = plan->epsilon,
                               .lambda = options->objective.lambda};
    return sf_report_create(sf_plan_json(options, &goal), report, error);
}
