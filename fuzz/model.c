/* A model that loads must describe, summarise and export itself, and predict a file that it can
 * read. */
#include <stdlib.h>
#include <string.h>

#include "harness.h"

static void predict(const steadfit_model *model, const char *text) {
    steadfit_data *data = NULL;
    if (steadfit_data_read(file_of(text, strlen(text)), NULL, model, &data, NULL) == STEADFIT_OK) {
        double *predictions = calloc((size_t)steadfit_data_rows(data), sizeof *predictions);
        (void)steadfit_predict(model, data, NULL, predictions, NULL, NULL, NULL);
        free(predictions);
    }
    steadfit_data_free(data);
}

static void export(const steadfit_model *model, const char *language) {
    steadfit_options *options = steadfit_options_create();
    char *text = NULL;
    require(steadfit_options_set(options, "to", language, NULL) == STEADFIT_OK);
    (void)steadfit_export(model, options, &text, NULL);
    free(text);
    steadfit_options_free(options);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    steadfit_model *model = NULL;
    if (steadfit_model_load(file_of(bytes, size), &model, NULL) != STEADFIT_OK) {
        return 0;
    }
    steadfit_report *report = NULL;
    require(steadfit_model_describe(model, &report, NULL) == STEADFIT_OK);
    require(steadfit_report_json(report) != NULL);
    steadfit_report_free(report);
    require(steadfit_summarise(NULL, model, NULL, NULL, &report, NULL) == STEADFIT_OK);
    predict(model, "k,g,n,x,d,y\nr,p,1,,31/01/2024,yes\ns,new,2,$5,,no\n");
    predict(model, "1 1:2 3:4\n");
    export(model, "sql");
    export(model, "c");
    steadfit_report_free(report);
    steadfit_model_free(model);
    return 0;
}
