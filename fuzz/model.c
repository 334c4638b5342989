/* A model that loads must describe and summarise itself, and predict a file that it can read. */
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
    steadfit_report_free(report);
    steadfit_model_free(model);
    return 0;
}
