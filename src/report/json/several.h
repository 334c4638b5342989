/* The reports on several targets, as one. */
#ifndef SF_REPORT_JSON_SEVERAL_H
#define SF_REPORT_JSON_SEVERAL_H

#include "report/json/json.h"

/* Takes over a list of reports, each with its "target", and gathers their notes and cautions. */
json_t *sf_several_json(json_t *reports);

/* For a model of several targets: its fit's report, and its description. */
json_t *sf_several_trainings_json(const steadfit_model *model);
json_t *sf_several_models_json(const steadfit_model *model);

#endif
