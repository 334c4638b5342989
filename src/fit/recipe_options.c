#include "fit/recipe_options.h"

#include "base/error.h"
#include "base/report.h"
#include "base/scalar.h"
#include "options/table.h"

enum { FEWEST_STEPS = 2000000, MOST_STEPS = 15000000 };
enum { FEWEST_EPOCHS = 10, MOST_EPOCHS = 2000, DESCENT_EPOCHS = 1000 };

static steadfit_status refuse_given(const steadfit_options *options, const char *name,
                                    const char *reason, steadfit_error *error) {
    return sf_options_given(options, name)
               ? SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s %s", name, reason)
               : STEADFIT_OK;
}

static steadfit_status check_exact_options(const steadfit_options *options, steadfit_error *error) {
    for (const sf_option *option = sf_gradient_group.options; option->name != NULL; option++) {
        SF_TRY(refuse_given(options, option->name, "needs --solver sgd or gd", error));
    }
    if (options->gradient.start != NULL || options->gradient.validation != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s needs --solver sgd or gd",
                       options->gradient.start != NULL ? "resume" : "validation");
    }
    return STEADFIT_OK;
}

steadfit_status sf_check_gradient_options(const steadfit_options *options, steadfit_error *error) {
    const sf_gradient_options *given = &options->gradient;
    if (options->solving.solver == SF_SOLVER_EXACT) {
        return check_exact_options(options, error);
    }
    SF_TRY(refuse_given(options, "method", "is for --solver exact", error));
    SF_TRY(refuse_given(options, "max-passes", "is for --solver exact; give --epochs", error));
    if (options->solving.solver == SF_SOLVER_GD) {
        SF_TRY(refuse_given(options, "batch", "is for --solver sgd; gd takes every row", error));
    }
    if (isnan(given->clip)) {
        SF_TRY(refuse_given(options, "clipping", "needs a limit from --clip", error));
    }
    if (given->validation == NULL) {
        SF_TRY(refuse_given(options, "patience", "needs --validation", error));
    }
    if (given->rule >= SF_RULE_STRONG) {
        SF_TRY(
            refuse_given(options, "step", "does not go with a schedule that sets its own", error));
    }
    if (given->preconditioning == SF_PRECONDITION_ON) {
        const char *reason = "does not go with --precondition on, which would change its meaning";
        SF_TRY(refuse_given(options, "radius", reason, error));
        SF_TRY(refuse_given(options, "clip", reason, error));
        if (given->rule >= SF_RULE_STRONG) {
            SF_TRY(refuse_given(options, "schedule", reason, error));
        }
    }
    return STEADFIT_OK;
}

int64_t sf_epochs_for_steps(const steadfit_options *options, int64_t rows, double steps) {
    if (options->gradient.epochs > 0) {
        return options->gradient.epochs;
    }
    const double epochs = ceil(sf_clamp(steps, FEWEST_STEPS, MOST_STEPS) / (double)rows);
    return options->solving.solver == SF_SOLVER_GD
               ? DESCENT_EPOCHS
               : (int64_t)sf_clamp(epochs, FEWEST_EPOCHS, MOST_EPOCHS);
}

/* By the number of rows alone: the model may not depend on the machine's memory, nor the order on
 * what the rows hold. */
static sf_order order_for(const steadfit_options *options, int64_t rows) {
    enum { MOST_RESHUFFLED = 1000000 };
    if (sf_options_given(options, "order")) {
        return options->gradient.order;
    }
    return rows > MOST_RESHUFFLED ? SF_ORDER_BLOCKS : SF_ORDER_RESHUFFLE;
}

sf_sgd_config sf_recipe_from_options(const steadfit_options *options, int64_t rows, double lambda,
                                     double l1) {
    const sf_gradient_options *given = &options->gradient;
    const bool descent = options->solving.solver == SF_SOLVER_GD;
    const bool may_stop = given->validation != NULL && given->patience > 0;
    const int64_t epochs = sf_epochs_for_steps(options, rows, 0);
    /* The last iterate is good only once the steps have run down; an average is good any time. */
    const bool averages = may_stop && !descent && !sf_options_given(options, "average");
    return (sf_sgd_config){.rows = rows,
                           .seed = options->solving.seed,
                           .order = descent ? SF_ORDER_FILE : order_for(options, rows),
                           .batch = descent ? rows : sf_min_count(given->batch, rows),
                           .epochs = epochs,
                           .planned_epochs = epochs,
                           .average = averages ? SF_AVERAGE_BY_TIME : given->average,
                           .lambda = lambda,
                           .proximal_l2 = given->proximal,
                           .l1 = l1,
                           .radius = isnan(given->radius) ? INFINITY : given->radius,
                           .clip = isnan(given->clip) ? INFINITY : given->clip,
                           .clipping = given->clipping,
                           .dropout = given->dropout,
                           .gradient_dropout = given->gradient_dropout,
                           .peeks = {.start = given->start != NULL, .stop = may_stop}};
}

bool sf_step_needs_sizes(const steadfit_options *options) {
    const sf_gradient_options *given = &options->gradient;
    return isnan(given->step) && given->rule != SF_RULE_STRONG &&
           given->rule != SF_RULE_STRONG_SHIFTED;
}

/* The steps of the table of rates. There rho and beta cover the penalty too. */
static steadfit_status step_from_theory(const steadfit_options *options, const sf_sizes *sizes,
                                        sf_sgd_config *recipe, steadfit_error *error) {
    const sf_step_rule rule = options->gradient.rule;
    const char *needs = "--lambda above 0";
    if (rule == SF_RULE_LIPSCHITZ) {
        const double rho = sizes->lipschitz + recipe->lambda * recipe->radius;
        recipe->step = recipe->radius / (rho * sqrt((double)sf_sgd_steps(recipe)));
        needs = "--radius, and a loss whose gradient has a bound";
    } else if (rule == SF_RULE_SMOOTH) {
        const bool descent = options->solving.solver == SF_SOLVER_GD;
        const double beta = sizes->kinked ? INFINITY : sizes->largest + recipe->lambda;
        recipe->step = 1 / (beta * (descent ? 1 : 1 + 3 / options->solving.tolerance));
        needs = descent ? "a smooth loss" : "a smooth loss, and the wanted error from --tol";
    } else {
        recipe->step = (rule == SF_RULE_STRONG ? 1 : 2) / recipe->lambda;
    }
    if (!isfinite(recipe->step) || recipe->step <= 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "this --schedule needs %s", needs);
    }
    return STEADFIT_OK;
}

steadfit_status sf_choose_steps(const steadfit_options *options, const sf_sizes *sizes,
                                sf_sgd_config *recipe, steadfit_error *error) {
    static const sf_schedule SCHEDULES[] = {[SF_RULE_BY_SOLVER] = SF_SCHEDULE_QUADRATIC,
                                            [SF_RULE_QUADRATIC] = SF_SCHEDULE_QUADRATIC,
                                            [SF_RULE_LINEAR] = SF_SCHEDULE_LINEAR,
                                            [SF_RULE_CONSTANT] = SF_SCHEDULE_CONSTANT,
                                            [SF_RULE_INVERSE] = SF_SCHEDULE_INVERSE,
                                            [SF_RULE_INVERSE_SQRT] = SF_SCHEDULE_INVERSE_SQRT,
                                            [SF_RULE_STRONG] = SF_SCHEDULE_INVERSE,
                                            [SF_RULE_STRONG_SHIFTED] = SF_SCHEDULE_INVERSE_SHIFTED,
                                            [SF_RULE_LIPSCHITZ] = SF_SCHEDULE_CONSTANT,
                                            [SF_RULE_SMOOTH] = SF_SCHEDULE_CONSTANT};
    const sf_gradient_options *given = &options->gradient;
    const bool noiseless = options->solving.solver == SF_SOLVER_GD && !sizes->kinked &&
                           recipe->dropout == 0 && recipe->gradient_dropout == 0;
    recipe->schedule = given->rule == SF_RULE_BY_SOLVER && noiseless ? SF_SCHEDULE_CONSTANT
                                                                     : SCHEDULES[given->rule];
    if (given->rule >= SF_RULE_STRONG) {
        return step_from_theory(options, sizes, recipe, error);
    }
    recipe->step = isnan(given->step) ? sf_default_step(recipe, sizes) : given->step;
    /* A step that suits a full batch would throw the weights far off on a few rows. */
    recipe->prorated = isnan(given->step) && recipe->rows % recipe->batch != 0;
    return STEADFIT_OK;
}

static json_t *word_for(const char *name, int value) {
    const sf_choice *choice = sf_option_find(name)->choices;
    while (choice->word != NULL && choice->value != value) {
        choice++;
    }
    return json_string(choice->word);
}

void sf_describe_recipe(const steadfit_options *options, const sf_sgd_config *recipe,
                        json_t **solver) {
    const sf_step_rule chosen =
        recipe->schedule == SF_SCHEDULE_CONSTANT ? SF_RULE_CONSTANT : SF_RULE_QUADRATIC;
    const sf_step_rule given = options->gradient.rule;
    sf_json_set(solver, "name",
                json_string(options->solving.solver == SF_SOLVER_GD ? "gd" : "sgd"));
    sf_json_set(solver, "epochs", json_integer(recipe->epochs));
    sf_json_set(solver, "steps", json_integer(sf_sgd_steps(recipe)));
    sf_json_set(solver, "earlier_epochs", json_integer(recipe->earlier_epochs));
    sf_json_set(solver, "earlier_steps", json_integer(recipe->earlier_steps));
    sf_json_set(solver, "batch", json_integer(recipe->batch));
    sf_json_set(solver, "order", word_for("order", recipe->order));
    sf_json_set(solver, "schedule",
                word_for("schedule", given == SF_RULE_BY_SOLVER ? chosen : given));
    sf_json_set(solver, "step", sf_json_number(recipe->step));
    sf_json_set(solver, "average", word_for("average", recipe->average));
    sf_json_set(solver, "preconditioned", json_boolean(recipe->preconditioned));
}
