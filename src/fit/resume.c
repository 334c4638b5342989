#include "fit/resume.h"

#include <string.h>

#include "base/error.h"
#include "base/format.h"
#include "base/scalar.h"

/* These belong to one run, or come from the report, which has the values that were really used. */
static const char *const NOT_INHERITED[] = {"epochs", "trace", "patience", "C",
                                            "lambda", "l1",    "positive"};

/* A setting that is absent, given anew, or at odds with one that is, is passed over. */
static steadfit_status inherit(steadfit_options *options, const char *name, const json_t *value,
                               steadfit_error *error) {
    if (value == NULL || sf_options_given(options, name)) {
        return STEADFIT_OK;
    }
    json_t *text = json_is_string(value)    ? json_copy((json_t *)value)
                   : json_is_boolean(value) ? json_string(json_is_true(value) ? "true" : "false")
                   : json_is_integer(value) ? sf_json_format("%lld", json_integer_value(value))
                                            : sf_json_format("%.17g", json_number_value(value));
    const bool lost = text == NULL || steadfit_options_set(options, name, json_string_value(text),
                                                           NULL) == STEADFIT_NO_MEMORY;
    json_decref(text);
    return lost ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

static bool is_inherited(const steadfit_options *given, const char *name) {
    for (size_t k = 0; k < sizeof NOT_INHERITED / sizeof *NOT_INHERITED; k++) {
        if (strcmp(name, NOT_INHERITED[k]) == 0) {
            return false;
        }
    }
    /* Nor those that the solver or schedule now in force would refuse. */
    if (strcmp(name, "step") == 0) {
        return given->gradient.rule < SF_RULE_STRONG;
    }
    if (strcmp(name, "batch") == 0) {
        return given->solving.solver != SF_SOLVER_GD;
    }
    return strcmp(name, "method") != 0 && strcmp(name, "max-passes") != 0;
}

steadfit_status sf_resume_options(const steadfit_options *options, steadfit_options **merged,
                                  steadfit_error *error) {
    const steadfit_model *start = options->gradient.start;
    *merged = sf_options_copy(options);
    if (*merged == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (start == NULL) {
        return STEADFIT_OK;
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(start->settings, name, value) {
        SF_TRY(inherit(*merged, name, is_inherited(options, name) ? value : NULL, error));
    }
    SF_TRY(inherit(*merged, "lambda", json_object_get(start->training, "lambda"), error));
    SF_TRY(inherit(*merged, "l1", json_object_get(start->training, "l1"), error));
    SF_TRY(inherit(*merged, "scale", json_object_get(start->training, "scale"), error));
    const sf_loss_setting *setting = start->task.loss->setting;
    return setting == NULL ? STEADFIT_OK
                           : inherit(*merged, setting->option,
                                     json_object_get(start->training, setting->key), error);
}

steadfit_status sf_resume_scaling(const steadfit_model *start, bool center, sf_arena *memory,
                                  sf_design *design) {
    double *scales = SF_NEW(memory, double, start->columns);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(design->run->error);
    }
    for (int64_t j = 0; j < start->columns; j++) {
        scales[j] = 1 / start->spreads[j];
    }
    design->scales = scales;
    design->centers = center ? start->centers : NULL;
    return STEADFIT_OK;
}

static int64_t count_at(const json_t *solver, const char *name) {
    return (int64_t)sf_clamp(json_number_value(json_object_get(solver, name)), 0, 0x1p53);
}

void sf_resume_clock(const steadfit_model *start, sf_sgd_config *config) {
    const json_t *solver = start != NULL ? json_object_get(start->training, "solver") : NULL;
    config->earlier_epochs = count_at(solver, "earlier_epochs") + count_at(solver, "epochs");
    config->earlier_steps = count_at(solver, "earlier_steps") + count_at(solver, "steps");
}

void sf_resume_coefficients(const steadfit_model *start, const sf_design *design,
                            double *coefficients) {
    const int32_t outputs = sf_task_outputs(&start->task);
    for (int32_t k = 0; k < outputs; k++) {
        for (int64_t j = 0; j < start->columns; j++) {
            coefficients[j * outputs + k] = start->weights[k * start->columns + j];
        }
        if (design->intercept) {
            coefficients[start->columns * outputs + k] = start->intercepts[k];
        }
    }
    sf_design_from_raw(design, outputs, coefficients);
}
