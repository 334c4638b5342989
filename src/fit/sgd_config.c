#include "fit/sgd_config.h"

#include "base/error.h"
#include "base/scalar.h"

enum { FEWEST_STEPS = 2000000, MOST_STEPS = 15000000 };
enum { FEWEST_EPOCHS = 10, MOST_EPOCHS = 2000, DESCENT_EPOCHS = 1000 };

int64_t sf_epochs_for_steps(const sf_spec *spec, int64_t rows, double steps) {
    const double epochs = ceil(sf_clamp(steps, FEWEST_STEPS, MOST_STEPS) / (double)rows);
    return spec->solver == SF_SOLVER_GD ? DESCENT_EPOCHS
                                        : (int64_t)sf_clamp(epochs, FEWEST_EPOCHS, MOST_EPOCHS);
}

/* By the number of rows alone: the model may not depend on the machine's memory, nor the order on
 * what the rows hold. */
static sf_order order_for(const sf_spec *spec, int64_t rows) {
    enum { MOST_RESHUFFLED = 1000000 };
    if (spec->gradient.has_order) {
        return spec->gradient.order;
    }
    return rows > MOST_RESHUFFLED ? SF_ORDER_BLOCKS : SF_ORDER_RESHUFFLE;
}

sf_sgd_config sf_sgd_config_of(const sf_spec *spec, uint64_t seed, int64_t rows, int64_t epochs,
                               double lambda, double l1) {
    const sf_gradient_spec *given = &spec->gradient;
    const bool descent = spec->solver == SF_SOLVER_GD;
    epochs = epochs > 0 ? epochs : sf_epochs_for_steps(spec, rows, 0);
    return (sf_sgd_config){
        .rows = rows,
        .seed = seed,
        .order = descent ? SF_ORDER_FILE : order_for(spec, rows),
        .batch = descent ? rows : sf_min_count(given->batch, rows),
        .epochs = epochs,
        .planned_epochs = epochs,
        .average = given->average,
        .lambda = lambda,
        .proximal_l2 = given->proximal,
        .l1 = l1,
        .radius = given->radius,
        .clip = given->clip,
        .clipping = given->clipping,
        .dropout = given->dropout,
        .gradient_dropout = given->gradient_dropout,
        .dependent = {.start = spec->resumed != NULL, .stop = given->patience > 0}};
}

bool sf_step_needs_sizes(const sf_spec *spec) {
    const sf_gradient_spec *given = &spec->gradient;
    return given->step_source != SF_STEP_GIVEN && given->rule != SF_RULE_STRONG &&
           given->rule != SF_RULE_STRONG_SHIFTED;
}

/* The steps of the table of rates. There rho and beta cover the penalty too. */
static steadfit_status step_from_theory(const sf_spec *spec, const sf_sizes *sizes,
                                        sf_sgd_config *config, steadfit_error *error) {
    const sf_step_rule rule = spec->gradient.rule;
    const char *needs = "--lambda above 0";
    if (rule == SF_RULE_LIPSCHITZ) {
        const double rho = sizes->lipschitz + config->lambda * config->radius;
        config->step = config->radius / (rho * sqrt((double)sf_sgd_steps(config)));
        needs = "--radius, and a loss whose gradient has a bound";
    } else if (rule == SF_RULE_SMOOTH) {
        const bool descent = spec->solver == SF_SOLVER_GD;
        const double beta =
            sizes->kinked || sizes->exponential ? INFINITY : sizes->largest + config->lambda;
        config->step = 1 / (beta * (descent ? 1 : 1 + 3 / spec->tolerance));
        needs = descent ? "a smooth loss" : "a smooth loss, and the wanted error from --tol";
    } else {
        config->step = (rule == SF_RULE_STRONG ? 1 : 2) / config->lambda;
    }
    if (!isfinite(config->step) || config->step <= 0) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "this --schedule needs %s", needs);
    }
    return STEADFIT_OK;
}

steadfit_status sf_choose_steps(const sf_spec *spec, const sf_sizes *sizes, sf_sgd_config *config,
                                steadfit_error *error) {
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
    const sf_gradient_spec *given = &spec->gradient;
    const bool noiseless = spec->solver == SF_SOLVER_GD && !sizes->kinked && config->dropout == 0 &&
                           config->gradient_dropout == 0;
    config->schedule = given->rule == SF_RULE_BY_SOLVER && noiseless ? SF_SCHEDULE_CONSTANT
                                                                     : SCHEDULES[given->rule];
    if (given->step_source == SF_STEP_FROM_THEORY) {
        return step_from_theory(spec, sizes, config, error);
    }
    config->step =
        given->step_source == SF_STEP_FROM_ROWS ? sf_default_step(config, sizes) : given->step;
    /* A step that suits a full batch would throw the weights far off on a few rows. */
    config->prorated = given->step_source == SF_STEP_FROM_ROWS && config->rows % config->batch != 0;
    return STEADFIT_OK;
}

sf_history sf_history_create(bool wanted, int64_t epochs, sf_arena *memory) {
    return (sf_history){.lines = wanted ? SF_NEW(memory, sf_trace_line, epochs) : NULL,
                        .capacity = wanted ? epochs : 0,
                        .validation_loss = NAN};
}

void sf_history_note(sf_history *history, int64_t epoch, sf_trace_line line) {
    history->epochs = epoch;
    if (epoch <= history->capacity) {
        history->lines[epoch - 1] = line;
    }
}
