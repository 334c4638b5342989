#include "fit/resume.h"

#include <string.h>

#include "base/error.h"
#include "base/format.h"
#include "dataset/schema.h"

/* These belong to one run, or are taken as they were really used, whatever was asked for. */
static const char *const NOT_INHERITED[] = {"hold-back", "time",   "epochs", "trace",   "patience",
                                            "C",         "lambda", "l1",     "positive"};

/* Takes the text over. A setting that is given anew, or at odds with one that is, is passed over.
 */
static steadfit_status inherit(steadfit_options *options, const char *name, json_t *text,
                               steadfit_error *error) {
    const bool lost = text == NULL || (!sf_options_given(options, name) &&
                                       steadfit_options_set(options, name, json_string_value(text),
                                                            NULL) == STEADFIT_NO_MEMORY);
    json_decref(text);
    return lost ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

static json_t *text_of_number(double value) {
    return sf_json_format("%.17g", value);
}

static json_t *text_of(json_t *value) {
    return json_is_string(value)    ? json_copy(value)
           : json_is_boolean(value) ? json_string(json_is_true(value) ? "true" : "false")
           : json_is_integer(value) ? sf_json_format("%lld", json_integer_value(value))
                                    : text_of_number(json_number_value(value));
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
        if (is_inherited(options, name)) {
            SF_TRY(inherit(*merged, name, text_of(value), error));
        }
    }
    SF_TRY(inherit(*merged, "lambda", text_of_number(start->trained.lambda), error));
    SF_TRY(inherit(*merged, "l1", text_of_number(start->trained.l1), error));
    SF_TRY(inherit(*merged, "scale", json_string(start->spreads != NULL ? "standard" : "none"),
                   error));
    const sf_loss_setting *setting = start->task.loss->setting;
    return setting == NULL
               ? STEADFIT_OK
               : inherit(*merged, setting->option, text_of_number(start->loss_parameter), error);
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

/* A penalty is on the weights as they were before they were measured from a reference. */
static void undo_references(const steadfit_model *start, double *raw) {
    const int32_t outputs = sf_task_outputs(&start->task);
    double *intercepts = raw + start->columns * outputs;
    for (int64_t c = 0; c < start->schema->column_count; c++) {
        const double *unseen = start->unseen + c * outputs;
        const int64_t count = sf_column_features(&start->schema->columns[c]) * outputs;
        for (int64_t at = 0; at < count; at++) {
            *raw++ -= unseen[at % outputs];
        }
        for (int32_t k = 0; k < outputs; k++) {
            intercepts[k] += unseen[k];
        }
    }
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
    if (start->unseen != NULL && design->intercept) {
        undo_references(start, coefficients);
    }
    sf_design_from_raw(design, outputs, coefficients);
}
