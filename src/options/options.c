#include "options/options.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "kernels/kernels.h"
#include "options/table.h"
#include "platform/limits.h"

/* Filled once from the table, and constant from then on. */
static steadfit_options defaults;
static pthread_once_t defaults_filled = PTHREAD_ONCE_INIT;

static void *field_of(steadfit_options *options, const sf_option *option) {
    return (char *)options + option->field;
}

static void fill_defaults(void) {
    for (sf_option_cursor at = {0}; sf_option_next(&at);) {
        const sf_option *option = at.option;
        void *field = field_of(&defaults, option);
        if (option->initial == NULL) {
            if (option->kind == &sf_number_option || option->kind == &sf_tunable_option) {
                *(double *)field = NAN;
            }
        } else if (option->kind->parse == sf_text_option.parse) {
            *(const char **)field = option->initial;
        } else {
            json_t *value = NULL;
            (void)option->kind->parse(option, option->initial, field, &value, NULL);
            json_decref(value);
        }
    }
}

const steadfit_options *sf_options_or_defaults(const steadfit_options *options) {
    if (options != NULL) {
        return options;
    }
    (void)pthread_once(&defaults_filled, fill_defaults);
    return &defaults;
}

steadfit_options *sf_options_copy(const steadfit_options *original) {
    steadfit_options *options = malloc(sizeof *options);
    if (options == NULL) {
        return NULL;
    }
    *options = *original;
    /* The copy shares the strings that the text fields point into. */
    options->given = original->given != NULL ? json_copy(original->given) : json_object();
    if (options->given == NULL) {
        free(options);
        return NULL;
    }
    return options;
}

steadfit_options *steadfit_options_create(void) {
    return sf_options_copy(sf_options_or_defaults(NULL));
}

void steadfit_options_free(steadfit_options *options) {
    if (options != NULL) {
        json_decref(options->given);
        free(options);
    }
}

bool sf_options_given(const steadfit_options *options, const char *name) {
    return options != NULL && json_object_get(options->given, name) != NULL;
}

static bool excludes(const sf_option *option, const sf_option *other) {
    return option->excludes != NULL && strcmp(option->excludes, other->name) == 0;
}

static steadfit_status check_exclusions(const steadfit_options *options, const sf_option *option,
                                        steadfit_error *error) {
    for (sf_option_cursor at = {0}; sf_option_next(&at);) {
        if ((excludes(option, at.option) || excludes(at.option, option)) &&
            sf_options_given(options, at.option->name)) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "give --%s or --%s, not both",
                           at.option->name, option->name);
        }
    }
    return STEADFIT_OK;
}

steadfit_status steadfit_options_set(steadfit_options *options, const char *name, const char *value,
                                     steadfit_error *error) {
    if (options == NULL || name == NULL || value == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "options, name and value must not be NULL");
    }
    const sf_option *option = sf_option_find(name);
    if (option == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "unknown option --%s", name);
    }
    SF_TRY(check_exclusions(options, option, error));

    /* Work on a copy, so that a failure changes nothing. */
    steadfit_options changed = *options;
    json_t *parsed = NULL;
    SF_TRY(option->kind->parse(option, value, field_of(&changed, option), &parsed, error));
    if (json_object_set_new(options->given, name, parsed) != 0) {
        return SF_OUT_OF_MEMORY(error);
    }
    *options = changed;
    return STEADFIT_OK;
}

void steadfit_options_set_monitor(steadfit_options *options, steadfit_monitor monitor,
                                  void *context) {
    if (options != NULL) {
        options->monitor = monitor;
        options->monitor_context = context;
    }
}

void steadfit_options_set_guess(steadfit_options *options, const steadfit_model *model) {
    if (options != NULL) {
        options->solving.guess = model;
    }
}

void steadfit_options_set_start(steadfit_options *options, const steadfit_model *model) {
    if (options != NULL) {
        options->gradient.start = model;
    }
}

void steadfit_options_set_validation(steadfit_options *options, const steadfit_data *data) {
    if (options != NULL) {
        options->gradient.validation = data;
    }
}

sf_run sf_options_run(const steadfit_options *options, steadfit_error *error) {
    options = sf_options_or_defaults(options);
    return (sf_run){
        .threads = options->threads > 0 ? (int)options->threads : sf_usable_cpus(),
        .kernels = options->kernels != NULL ? options->kernels : sf_kernels_best(),
        .monitor = options->monitor,
        .monitor_context = options->monitor_context,
        .error = error,
        .cluster = options->cluster,
        .memory_allowance = options->memory_allowance,
    };
}

json_t *sf_options_to_json(const steadfit_options *options) {
    options = sf_options_or_defaults(options);
    json_t *settings = json_object();
    for (sf_option_cursor at = {0}; sf_option_next(&at);) {
        json_t *value = json_object_get(options->given, at.option->name);
        if (value != NULL && at.group->kept_in_model &&
            json_object_set_new(settings, at.option->name, json_copy(value)) != 0) {
            json_decref(settings);
            return NULL;
        }
    }
    return settings;
}
