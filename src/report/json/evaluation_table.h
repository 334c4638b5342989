/* An evaluation's table "rows", with the names that an audit's has. */
#ifndef SF_REPORT_JSON_EVALUATION_TABLE_H
#define SF_REPORT_JSON_EVALUATION_TABLE_H

#include "base/report.h"
#include "model/evaluate.h"

/* Check the tables' memory afterwards. */
void sf_tabulate_evaluation(const sf_task *task, const steadfit_data *data,
                            const sf_evaluation *result, sf_tables *tables);

#endif
