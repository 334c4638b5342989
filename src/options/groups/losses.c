/* One option for each loss that has a setting, as the loss describes it. */
#include "base/error.h"
#include "options/table.h"

static sf_option options_of_losses[SF_MOST_LOSSES + 1];

static void fill(void) {
    sf_option *next = options_of_losses;
    for (size_t k = 0; sf_losses[k] != NULL; k++) {
        const sf_loss_setting *setting = sf_losses[k]->setting;
        if (setting != NULL) {
            *next++ =
                (sf_option){.name = setting->option,
                            .kind = &sf_number_option,
                            .field = SF_FIELD(objective.loss_settings) + k * sizeof(double),
                            .placeholder = setting->is_share ? "P" : "X",
                            .range = setting->is_share ? &sf_between_zero_and_one : &sf_above_zero,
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
    while (sf_losses[k] != loss) {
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
