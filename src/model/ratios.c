#include "model/ratios.h"

#include <math.h>

#include "dataset/schema.h"

sf_ratio_kind sf_ratio_kind_of(const sf_task *task) {
    if (sf_has_log_link(task->loss)) {
        return SF_RATE_RATIOS;
    }
    return task->loss->link->probabilities != NULL && sf_task_outputs(task) == 1 ? SF_ODDS_RATIOS
                                                                                 : SF_NO_RATIOS;
}

/* A level without a weight, which a reference is; and among equals the most frequent, if known. */
static int64_t base_level(const steadfit_model *model, int64_t first, int32_t levels) {
    int64_t base = first;
    for (int64_t j = first + 1; j < first + levels; j++) {
        const int lead = (model->weights[j] == 0) - (model->weights[base] == 0);
        const bool is_commoner = model->centers != NULL && model->centers[j] > model->centers[base];
        base = lead > 0 || (lead == 0 && is_commoner) ? j : base;
    }
    return base;
}

/* Under a penalty every level has a weight, and only their differences are ratios. */
sf_ratio *sf_model_ratios(const steadfit_model *model, sf_arena *memory) {
    if (sf_ratio_kind_of(&model->task) == SF_NO_RATIOS) {
        return NULL;
    }
    sf_ratio *ratios = SF_NEW(memory, sf_ratio, model->columns);
    for (int64_t j = 0; j < model->columns && ratios != NULL; j++) {
        ratios[j].value = exp(model->weights[j]);
    }
    const int64_t count = ratios != NULL && model->schema != NULL ? model->schema->column_count : 0;
    for (int64_t k = 0, first = 0; k < count; k++) {
        const sf_column *column = &model->schema->columns[k];
        const int64_t end = first + sf_column_features(column);
        if (column->kind == SF_COLUMN_CATEGORY && column->level_count > 0 && end - first > 1) {
            const int64_t base = base_level(model, first, column->level_count);
            for (int64_t j = first; j < end; j++) {
                ratios[j] = (sf_ratio){exp(model->weights[j] - model->weights[base]), j == base};
            }
        }
        first = end;
    }
    return ratios;
}
