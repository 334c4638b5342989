/* An audit's sections of the report, and its tables. */
#ifndef SF_REPORT_JSON_AUDIT_H
#define SF_REPORT_JSON_AUDIT_H

#include "audit/audit.h"
#include "base/report.h"

/* Adds the tables "coefficients", "rows" and, after a bootstrap, "resamples". Check their memory
 * afterwards. */
void sf_tabulate_audit(const sf_audit *audit, sf_tables *tables);

/* The sections quote those tables. This and the next four give NULL when memory runs out. */
json_t *sf_audit_json(const sf_audit *audit, const sf_tables *tables);

/* What a row goes by: its number, and any id and line. */
json_t *sf_row_json(const steadfit_data *data, int64_t row);

json_t *sf_standard_errors_json(const sf_audit *audit);
json_t *sf_focus_json(const sf_audit *audit, const json_t *feature_names);
json_t *sf_paired_runs_json(const sf_paired_runs *runs);

/* The names that the sections and the tables share. A setting that did not vary has none. */
const char *sf_metric_key(sf_metric metric);
const char *sf_setting_key(const sf_fit *fit, sf_setting setting);

#endif
