/* The options of the model: its loss and penalty, the settings of single losses, and paths. */
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "options/table.h"

/* ---- Objective ------------------------------------------------------------------------- */

static const sf_choice SCALES[] = {{"standard", SF_SCALE_STANDARD}, {"none", SF_SCALE_NONE}, {0}};

static const sf_choice CLASS_WEIGHTS[] = {
    {"none", SF_CLASS_WEIGHT_NONE}, {"balanced", SF_CLASS_WEIGHT_BALANCED}, {0}};

static const sf_option_range FROM_ONE_ROW = {1, 1e15, false, "from 1 up"};

static steadfit_status parse_threshold(const sf_option *option, const char *text, void *field,
                                       json_t **value, steadfit_error *error) {
    static const char COST[] = "cost=";
    const bool is_cost = strncmp(text, COST, sizeof COST - 1) == 0;
    const char *digits = is_cost ? text + sizeof COST - 1 : text;
    double number = 0;
    const bool is_number = sf_parse_number(digits, strlen(digits), &number) && isfinite(number);
    if (strcmp(text, "f1") == 0) {
        *(sf_threshold *)field = (sf_threshold){0.5, {SF_THRESHOLD_FOR_F1, 0}};
    } else if (is_cost && is_number && number > 0) {
        *(sf_threshold *)field = (sf_threshold){0.5, {SF_THRESHOLD_FOR_COST, number}};
    } else if (!is_cost && is_number && number > 0 && number < 1) {
        *(sf_threshold *)field = (sf_threshold){.probability = number};
        *value = json_real(number);
        return STEADFIT_OK;
    } else {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--%s must be a number between 0 and 1, f1, or cost=R with R above 0, not "
                       "'%s'",
                       option->name, sf_excerpt_of_string(text).text);
    }
    *value = json_string(text);
    return STEADFIT_OK;
}

static const sf_option_kind THRESHOLD_OPTION = {.name = "number or rule", .parse = parse_threshold};

static const sf_option OBJECTIVE[] = {
    {.name = "loss",
     .kind = &sf_loss_option,
     .field = SF_FIELD(objective.loss),
     .placeholder = "NAME",
     .otherwise = "logistic for two classes, softmax for more, squared for numbers",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_PLAN,
     .help = "the loss"},
    {.name = "lambda",
     .kind = &sf_tunable_option,
     .field = SF_FIELD(objective.lambda),
     .placeholder = "X|auto",
     .otherwise = "auto, the value of least held-out loss",
     .range = &sf_from_zero,
     .excludes = "C",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_PLAN,
     .help = "the penalty: a fit minimises mean loss + (lambda / 2) |w|^2"},
    {.name = "C",
     .kind = &sf_number_option,
     .field = SF_FIELD(objective.c),
     .placeholder = "X",
     .range = &sf_above_zero,
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the penalty as LIBLINEAR and scikit-learn give it: 1 / (lambda * rows)"},
    {.name = "l1",
     .kind = &sf_tunable_option,
     .field = SF_FIELD(objective.l1),
     .placeholder = "X|auto",
     .range = &sf_from_zero,
     .otherwise = "0",
     .commands = SF_IN_TRAINING,
     .help = "adds X |w|_1, which sets weights to zero; alone, it means lambda = 0"},
    {.name = "curves",
     .kind = &sf_list_option,
     .field = SF_FIELD(objective.curves),
     .placeholder = "auto|COL,...",
     .commands = SF_IN_TRAINING,
     .help = "a smooth curve in place of the slope of these columns, or of all numbers and dates"},
    {.name = "pairs",
     .kind = &sf_list_option,
     .field = SF_FIELD(objective.pairs),
     .placeholder = "auto|N|A:B,...",
     .commands = SF_IN_TRAINING,
     .help = "interactions of two columns: those that pay, the best N, or these"},
    {.name = "one-se",
     .kind = &sf_switch_option,
     .field = SF_FIELD(objective.one_se),
     .commands = SF_IN_TRAINING,
     .help = "with auto, take the strongest penalty within a standard error of the best"},
    {.name = "no-intercept",
     .kind = &sf_switch_option,
     .field = SF_FIELD(objective.no_intercept),
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_PLAN | SF_IN_CONVERT,
     .help = "fit no intercept"},
    {.name = "scale",
     .kind = &sf_choice_option,
     .field = SF_FIELD(objective.scale),
     .placeholder = "NAME",
     .choices = SCALES,
     .otherwise = "standard for tables, otherwise none",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "how columns are scaled before the penalty applies"},
    {.name = "class-weight",
     .kind = &sf_choice_option,
     .field = SF_FIELD(objective.class_weight),
     .placeholder = "NAME",
     .choices = CLASS_WEIGHTS,
     .initial = "none",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "balanced makes the classes count equally, which raises rare classes' probabilities"},
    {.name = "min-level-rows",
     .kind = &sf_integer_option,
     .field = SF_FIELD(objective.min_level_rows),
     .placeholder = "N",
     .range = &FROM_ONE_ROW,
     .initial = "2",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "a table's level of fewer rows is neither named nor weighted in the model, whose file "
             "would give those rows away"},
    {.name = "reference",
     .kind = &sf_list_option,
     .field = SF_FIELD(objective.reference),
     .placeholder = "COL=LEVEL,...",
     .otherwise = "an unpenalised category's most frequent level",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the level that a category's others are compared with; it changes no prediction"},
    {.name = "positive",
     .kind = &sf_text_option,
     .field = SF_FIELD(objective.positive),
     .placeholder = "CLASS",
     .otherwise = "the second in sorted order",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "which of two classes is positive"},
    {.name = "threshold",
     .kind = &THRESHOLD_OPTION,
     .field = SF_FIELD(objective.threshold),
     .placeholder = "P|f1|cost=R",
     .range = &sf_between_zero_and_one,
     .initial = "0.5",
     .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_SCORING | SF_IN_EXPORT,
     .help = "the probability above which the positive class is predicted, which a model "
             "keeps. A fit can choose it from held-out rows: for the best F1, or for the least "
             "cost if a miss costs as much as R false alarms"},
    {0},
};

const sf_option_group sf_objective_group = {
    .title = "The model", .kept_in_model = true, .options = OBJECTIVE};

/* ---- Losses ---------------------------------------------------------------------------- */

/* One for each loss that has a setting, as the loss describes it. */
static sf_option options_of_losses[SF_MOST_LOSSES + 1];

static void fill(void) {
    static const sf_option_range FROM_ONE_TO_TWO = {1, 2, true, "between 1 and 2"};
    static const sf_option_range *const RANGES[] = {[SF_ABOVE_0] = &sf_above_zero,
                                                    [SF_BETWEEN_0_AND_1] = &sf_between_zero_and_one,
                                                    [SF_BETWEEN_1_AND_2] = &FROM_ONE_TO_TWO};
    sf_option *next = options_of_losses;
    for (size_t k = 0; sf_losses[k] != NULL; k++) {
        const sf_loss_setting *setting = sf_losses[k]->setting;
        if (setting != NULL) {
            *next++ = (sf_option){.name = setting->option,
                                  .kind = &sf_number_option,
                                  .field = SF_FIELD(objective.loss_settings) + k * sizeof(double),
                                  .placeholder = setting->range != SF_ABOVE_0 ? "P" : "X",
                                  .range = RANGES[setting->range],
                                  .initial = setting->initial,
                                  .otherwise = setting->otherwise,
                                  .commands = SF_IN_TRAINING | SF_IN_PATH | SF_IN_PLAN,
                                  .help = setting->help};
        }
    }
}

const sf_option_group sf_losses_group = {.title = "Settings of single losses",
                                         .kept_in_model = true,
                                         .options = options_of_losses,
                                         .fill = fill};

double sf_loss_parameter(const steadfit_options *options, const sf_loss_kind *loss) {
    size_t k = 0;
    while (loss->setting != NULL && sf_losses[k] != loss) {
        k++;
    }
    return loss->setting != NULL ? options->objective.loss_settings[k] : 0;
}

steadfit_status sf_check_loss_settings(const steadfit_options *options, const sf_loss_kind *loss,
                                       steadfit_error *error) {
    for (const sf_loss_kind *const *other = sf_losses; *other != NULL; other++) {
        const sf_loss_setting *setting = (*other)->setting;
        if (*other != loss && setting != NULL && sf_options_given(options, setting->option)) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s needs --loss %s, but the loss is %s",
                           setting->option, (*other)->name, loss->name);
        }
    }
    return STEADFIT_OK;
}

/* ---- Lasso ----------------------------------------------------------------------------- */

static const sf_option_range POINTS = {2, 10000, false, "from 2 to 10000"};
static const sf_option_range FOLDS = {2, 1000, false, "from 2 to 1000"};

static const sf_choice CHECKS[] = {{"leave-one-out", SF_CHECK_ON_SUPPORT},
                                   {"folds", SF_CHECK_BY_FOLDS},
                                   {"none", SF_CHECK_NONE},
                                   {0}};

static const sf_option LASSO[] = {
    {.name = "penalty-factors",
     .kind = &sf_list_option,
     .field = SF_FIELD(lasso.factors),
     .placeholder = "COL=X,...",
     .otherwise = "1 for every column",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "multiplies these columns' penalties, L1 and L2; 0 leaves a column unpenalised"},
    {.name = "non-negative",
     .kind = &sf_switch_option,
     .field = SF_FIELD(lasso.non_negative),
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "keep every coefficient but the intercept at 0 or above"},
    {.name = "bounds",
     .kind = &sf_list_option,
     .field = SF_FIELD(lasso.bounds),
     .placeholder = "COL=LOW:HIGH,...",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "limits on coefficients, in the data's units; either end may be left out"},
    {.name = "path-points",
     .kind = &sf_integer_option,
     .field = SF_FIELD(lasso.points),
     .placeholder = "N",
     .range = &POINTS,
     .otherwise = "100, or 40 for --l1 auto",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "how many values of l1 the path has, evenly spaced in their logarithm"},
    {.name = "path-ratio",
     .kind = &sf_number_option,
     .field = SF_FIELD(lasso.ratio),
     .placeholder = "X",
     .range = &sf_between_zero_and_one,
     .otherwise = "1e-4, or 0.01 with no more rows than columns",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the path's last l1, as a share of the smallest that gives the empty model"},
    {.name = "path-check",
     .kind = &sf_choice_option,
     .field = SF_FIELD(lasso.check),
     .placeholder = "NAME",
     .choices = CHECKS,
     .otherwise = "leave-one-out with many rows for each column, otherwise folds",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "how the path's held-out loss is found; leave-one-out is approximate"},
    {.name = "path-folds",
     .kind = &sf_integer_option,
     .field = SF_FIELD(lasso.folds),
     .placeholder = "K",
     .range = &FOLDS,
     .initial = "10",
     .commands = SF_IN_TRAINING | SF_IN_PATH,
     .help = "the number of folds; giving it asks for folds"},
    {0},
};

const sf_option_group sf_lasso_group = {
    .title = "Sparse and bounded models", .kept_in_model = true, .options = LASSO};
