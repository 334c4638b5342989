#include "audit/coefficients.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/ranking.h"
#include "base/report.h"
#include "linalg/moments.h"

enum { MOST_LISTED = 200 };

/* Without an intercept a constant column matters by its size. */
static steadfit_status measure_columns(const sf_fit *fit, double *sds) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &fit->data->x;
    double *means = SF_NEW(&memory, double, x->columns);
    if (means == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(sf_column_moments(sf_fit_run(fit), x, fit->data->weights, means, sds));
    for (int64_t j = 0; j < x->columns; j++) {
        sds[j] = sds[j] > 0 || fit->spec->intercept ? sqrt(sds[j]) : fabs(means[j]);
    }
    return STEADFIT_OK;
}

steadfit_status sf_tabulate_coefficients(sf_audit *audit) {
    const sf_fit *fit = audit->fit;
    const int32_t outputs = fit->problem.loss.outputs;
    const int64_t size = sf_problem_size(&fit->problem);
    const int64_t columns = fit->data->x.columns;
    sf_tables *tables = &audit->findings->tables;
    sf_table *table = sf_tables_add(tables, "coefficients", size);
    double *features = sf_tables_add_column(tables, table, "feature", "");
    double *classes = outputs > 1 ? sf_tables_add_column(tables, table, "class", "") : NULL;
    double *coefficients = sf_tables_add_column(tables, table, "coefficient", "");
    double *effects = sf_tables_add_column(tables, table, "effect", "");
    double *sizes = SF_NEW(audit->memory, double, size);
    double *sds = SF_NEW(audit->memory, double, columns);
    if (tables->memory.failed || audit->memory->failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    SF_TRY(measure_columns(audit->share, sds));
    memcpy(coefficients, fit->solution.coefficients, (size_t)size * sizeof *coefficients);
    sf_design_to_raw(fit->problem.design, outputs, coefficients);
    for (int64_t at = 0; at < size; at++) {
        const int64_t column = at / outputs;
        features[at] = (double)column;
        if (classes != NULL) {
            classes[at] = (double)(at % outputs);
        }
        if (column < columns) {
            effects[at] = coefficients[at] * sds[column];
            sizes[at] = fabs(effects[at]);
        }
    }
    audit->coefficient_table = table;
    audit->coefficients = coefficients;
    audit->effects = sizes;
    audit->column_sds = sds;
    return STEADFIT_OK;
}

json_t *sf_name_coefficient(const sf_audit *audit, int64_t position) {
    const int32_t outputs = audit->fit->problem.loss.outputs;
    const sf_classes *classes = &audit->fit->spec->task.classes;
    return json_pack("{sO ss*}", "feature",
                     json_array_get(audit->feature_names, (size_t)(position / outputs)), "class",
                     outputs > 1 ? classes->names[position % outputs] : NULL);
}

json_t *sf_leading_coefficients(const sf_audit *audit) {
    const sf_fit *fit = audit->fit;
    const int64_t weights = fit->data->x.columns * fit->problem.loss.outputs;
    sf_ranked leading[MOST_LISTED];
    const int count = sf_largest(weights, audit->effects, -1, MOST_LISTED, leading);
    json_t *list = json_array();
    for (int k = 0; k < count; k++) {
        json_t *entry = sf_name_coefficient(audit, leading[k].position);
        for (const sf_table_column *column = audit->coefficient_table->columns; column != NULL;
             column = column->next) {
            if (json_object_get(entry, column->name) == NULL) {
                sf_json_set(&entry, column->name,
                            sf_json_number(column->values[leading[k].position]));
            }
        }
        sf_json_append(&list, entry);
    }
    return list;
}
