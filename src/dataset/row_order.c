#include "dataset/row_order.h"

#include "base/error.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "linalg/rows.h"

/* An analysis of variance over the quarters of the table, which also sees a curve. By chance,
 * the statistic passes 16.3 once in 1,000 times (chi-squared, 3 degrees of freedom). */
static bool depends_on_position(const steadfit_data *data) {
    enum { PARTS = 4 };
    const int64_t rows = sf_global_rows(&data->x);
    const double origin = sf_first_known(data->cluster, data->x.rows > 0 ? data->targets[0] : NAN);
    struct {
        double counts[PARTS], sums[PARTS], squares;
    } all = {0};
    for (int64_t row = 0; row < data->x.rows; row++) {
        const int64_t part = (sf_first_row(&data->x) + row) * PARTS / rows;
        const double target = data->targets[row] - origin;
        if (data->weights == NULL || data->weights[row] > 0) {
            all.counts[part]++;
            all.sums[part] += target;
            all.squares += target * target;
        }
    }
    sf_sum_across(data->cluster, sizeof all / sizeof(double), all.counts);
    double count = 0;
    double sum = 0;
    double between = 0;
    for (int part = 0; part < PARTS; part++) {
        count += all.counts[part];
        sum += all.sums[part];
        between += all.counts[part] > 0 ? all.sums[part] * all.sums[part] / all.counts[part] : 0;
    }
    const double explained = (between - sum * sum / count) / (all.squares - sum * sum / count);
    return explained > 0.01 && explained * (count - 1) > 16.3;
}

steadfit_status sf_question_counters(const steadfit_data *data, steadfit_error *error) {
    for (int64_t j = 0; data->schema != NULL && j < data->schema->column_count; j++) {
        const sf_column *column = &data->schema->columns[j];
        if (column->may_be_measured) {
            return depends_on_position(data)
                       ? SF_FAIL(error, STEADFIT_BAD_DATA,
                                 "%s: the column '%s' counts the rows, and the target changes with "
                                 "it; give it to --numeric if it is a measurement, or to --ignore",
                                 data->name, sf_excerpt_of_string(column->name).text)
                       : STEADFIT_OK;
        }
    }
    return STEADFIT_OK;
}
