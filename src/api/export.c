#include <stdlib.h>

#include "base/error.h"
#include "base/report.h"
#include "export/formula.h"
#include "export/writer.h"
#include "options/options.h"

steadfit_status steadfit_model_formula(const steadfit_model *model, const steadfit_options *options,
                                       steadfit_report **report, steadfit_error *error) {
    if (model == NULL || report == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`model` or `report` is NULL");
    }
    *report = NULL;
    json_auto_t *formula = NULL;
    SF_TRY(sf_formula_of(model, sf_options_or_defaults(options), &formula, error));
    return sf_report_create(json_incref(formula), report, error);
}

steadfit_status steadfit_export(const steadfit_model *model, const steadfit_options *options,
                                char **text, steadfit_error *error) {
    if (model == NULL || text == NULL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "`model` or `text` is NULL");
    }
    *text = NULL;
    options = sf_options_or_defaults(options);
    if (options->export.table != NULL && options->export.language != SF_TO_SQL) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--table is only for --to sql");
    }
    if (options->export.language == SF_TO_ONNX) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "the Python package writes ONNX; run: python -m steadfit export MODEL --to "
                       "onnx -o FILE");
    }
    json_auto_t *formula = NULL;
    SF_TRY(sf_formula_of(model, options, &formula, error));
    size_t size = 0;
    FILE *out = open_memstream(text, &size);
    if (out == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    steadfit_status status = (options->export.language == SF_TO_SQL ? sf_write_sql : sf_write_c)(
        out, formula, options, error);
    if ((ferror(out) | fclose(out)) != 0 && status == STEADFIT_OK) {
        status = SF_OUT_OF_MEMORY(error);
    }
    if (status != STEADFIT_OK) {
        free(*text);
        *text = NULL;
    }
    return status;
}
