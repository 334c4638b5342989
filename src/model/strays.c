#include "model/strays.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/scalar.h"
#include "base/tree.h"
#include "dataset/patterns.h"
#include "linalg/submatrix.h"
#include "model/model.h"
#include "model/watch.h"

enum { FEWEST_TO_MOVE = 4, FEWEST_TO_SCREEN = 100000 /* entries */ };

static const double FALSE_ALARMS = 0.005; /* for each of the two tests, over all features */

static const double TAIL_SHARE = 0.3; /* of the rows on one side, those that tell of its tail */

static const double USUAL_OUTLIER = 20; /* in standard deviations */

/* Enough rows make any move significant. These shares of them make it clear too. */
static const double LEAST_MOVE = 0.15, LEAST_MOVE_OUTSIDE = 0.02;

/* How far from the center none of so many clean values should lie. The extreme of k times as many
 * rows lies k^gamma times as far out, under a tail of index gamma. That is judged by the extreme
 * in standard deviations, which is near 1 under the lightest tail and sqrt(rows) under the
 * heaviest. An index that rests on few rows is itself uncertain, which turns log k into what
 * predicts an exponential value from so many. */
static double fence_of(const sf_ranges *ranges, int64_t j, bool is_upper, double values) {
    double *const *lists = ranges->lists;
    const double reach = fabs(lists[is_upper ? SF_HIGHS : SF_LOWS][j] - lists[SF_CENTERS][j]);
    const double units = sf_max(2, ranges->rows / ranges->rows_per_unit);
    const double above = lists[SF_ABOVE + 1][j] / ranges->sampled;
    const double on_side = 1 + TAIL_SHARE * units * (is_upper ? above : 1 - above);
    const double heaviness =
        sf_clamp(2 * log(reach / 1.2 / lists[SF_SPREADS][j]) / log(units), 0.3, 1);
    const double log_k = log(2 * values / (units * FALSE_ALARMS));
    const double factor = exp(pow(heaviness, 1.75) * on_side * expm1(log_k / on_side));
    /* Enough real rows have an outlier that no tail foretells. */
    const double outlier = lists[SF_SPREADS][j] * sf_min(USUAL_OUTLIER, exp(log_k / 2));
    return sf_max(reach * sf_max(2, factor), outlier);
}

/* -99, -999 and so on. */
static bool is_code_for_missing(double value) {
    const double digits = log10(1 - value);
    return digits >= 2 && value == 1 - pow(10, round(digits));
}

static void find_far_rows(const sf_ranges *ranges, const sf_matrix *x, const double *ends,
                          int64_t j, sf_stray *stray) {
    const double center = stray->center;
    double low = ranges->lists[SF_LOWS][j];
    double high = ranges->lists[SF_HIGHS][j];
    if (-ends[x->columns + j] >= low && ends[j] <= high) {
        return;
    }
    const double values = (double)sf_global_rows(x) * (double)x->columns;
    const double least = -ends[x->columns + j];
    const bool has_code = least < low && is_code_for_missing(least);
    low = sf_max(center - fence_of(ranges, j, false, values), has_code ? least + 1 : -INFINITY);
    high = center + fence_of(ranges, j, true, values);
    if (least >= low && ends[j] <= high) {
        return;
    }
    stray->value = center;
    SF_FOR_EACH_ROW (row, x, sf_all_rows(x)) {
        const double value = sf_matrix_at(x, row, j);
        const bool is_far = value < low || value > high;
        stray->far_rows += is_far;
        if (is_far && fabs(value - center) > fabs(stray->value - center)) {
            stray->value = value;
            stray->farthest_row = row;
        }
    }
}

static double divergence(double share, double from) {
    return (share > 0 ? share * log(share / from) : 0) +
           (share < 1 ? (1 - share) * log((1 - share) / (1 - from)) : 0);
}

/* Whether the share above some cut has clearly moved. Two samples of one population reach an
 * evidence of e with a chance of about exp(-e) at most, whatever its distribution. */
static bool has_moved(const sf_ranges *ranges, const double *above, double sampled, int64_t j,
                      double needed, sf_stray *stray) {
    double strongest = needed;
    for (int cut = 0; cut < SF_CUTS; cut++) {
        const bool is_end = cut == 0 || cut == SF_CUTS - 1;
        const double rows = is_end ? ranges->rows : ranges->sampled;
        const double was = is_end ? cut == 0 : ranges->lists[SF_ABOVE + cut - 1][j] / rows;
        const double is = above[cut * ranges->count + j] / sampled;
        if (!(is_end || ranges->expects_shares) ||
            fabs(is - was) < (is_end ? LEAST_MOVE_OUTSIDE : LEAST_MOVE)) {
            continue;
        }
        const double pooled = (rows * was + sampled * is) / (rows + sampled);
        /* Pearson's statistic is larger, and spares most features the logarithms. */
        const double pearson =
            pow(is - was, 2) / (1 / rows + 1 / sampled) / (pooled * (1 - pooled));
        if (pearson < strongest) {
            continue;
        }
        const double evidence = rows * divergence(was, pooled) + sampled * divergence(is, pooled);
        if (evidence > strongest) {
            strongest = evidence;
            stray->value = sf_cut_of(ranges, cut, j);
            stray->share = is;
            stray->training_share = was;
        }
    }
    return strongest > needed;
}

static void find_column(const steadfit_model *model, sf_stray *stray) {
    int64_t first = 0;
    for (int64_t c = 0; sf_model_has_table(model) && first <= stray->feature; c++) {
        stray->column = &model->schema->columns[c];
        stray->is_indicator = stray->feature > first || !sf_column_is_numeric(stray->column);
        first += sf_column_features(stray->column);
    }
}

/* New rows are expected to be later ones. */
static bool is_time(const steadfit_model *model, const sf_stray *stray) {
    return stray->column != NULL && !stray->is_indicator &&
           (stray->column->kind == SF_COLUMN_DATE ||
            strcmp(stray->column->name, text_at(model->settings, "time")) == 0);
}

/* Of a column's features, one with far rows speaks for it, or else the one that gained most. */
static void add_stray(const sf_stray *stray, sf_strays *strays) {
    sf_stray *last = strays->count > 0 ? &strays->each[strays->count - 1] : NULL;
    if (last == NULL || stray->column == NULL || stray->column != last->column) {
        strays->each[strays->count++] = *stray;
    } else if (last->far_rows == 0 &&
               stray->share - stray->training_share >
                   (last->is_indicator ? last->share - last->training_share : 0)) {
        *last = *stray;
    }
}

static void mark_extremes(const double *values, int64_t rows, int32_t width, const int64_t *sample,
                          int64_t sampled, bool *marks) {
    for (int32_t k = 0; k < width; k++) {
        double low = INFINITY;
        double high = -INFINITY;
        for (int64_t i = 0; i < sampled; i++) {
            marks[sample[i]] = true;
            low = sf_min(low, values[sample[i] * width + k]);
            high = sf_max(high, values[sample[i] * width + k]);
        }
        for (int64_t i = 0; i < rows; i++) {
            if (values[i * width + k] < low || values[i * width + k] > high) {
                marks[i] = true;
            }
        }
    }
}

/* The sample, and the rows whose score or length lies beyond all of its. A wild value that leaves
 * both of those ordinary does little harm. NULL when memory runs out. */
static const int64_t *suspects(const steadfit_model *model, const steadfit_data *data,
                               const double *scores, const int64_t *sample, int64_t sampled,
                               sf_arena *memory, int64_t *count) {
    const int64_t rows = data->x.rows;
    bool *marks = SF_NEW(memory, bool, rows);
    *count = 0;
    if (memory->failed) {
        return NULL;
    }
    mark_extremes(scores, rows, sf_task_outputs(&model->task), sample, sampled, marks);
    mark_extremes(data->row_squares, rows, 1, sample, sampled, marks);
    for (int64_t i = 0; i < rows; i++) {
        *count += marks[i];
    }
    int64_t *listed = SF_NEW(memory, int64_t, *count);
    for (int64_t k = 0, row = -1; k < *count && listed != NULL; k++) {
        const bool *next = memchr(marks + row + 1, true, (size_t)(rows - row - 1));
        listed[k] = row = next - marks;
    }
    return listed;
}

steadfit_status sf_find_strays(const sf_run *run, const steadfit_model *model,
                               const steadfit_data *data, const double *scores, sf_arena *memory,
                               sf_strays *strays) {
    const sf_ranges *ranges = &model->ranges;
    *strays = (sf_strays){0};
    sf_watched seen;
    SF_TRY(sf_watch(run, model, data, memory, &seen));
    const sf_matrix *x = &seen.x;
    if (ranges->count != x->columns || x->columns == 0) {
        return STEADFIT_OK;
    }
    int64_t count = 0;
    const int64_t *sample =
        sf_sample_rows(&(steadfit_data){.x = *x}, sf_watched_sample_size(model, x), memory, &count);
    const double sampled = (double)sf_rows_count(x, count);
    int64_t looked_at = x->rows;
    const int64_t *rows =
        scores != NULL && !sf_model_has_table(model) && sf_matrix_entries(x) > FEWEST_TO_SCREEN
            ? suspects(model, data, scores, sample, count, memory, &looked_at)
            : NULL;
    const double *ends = sf_find_ends(run, x, rows, looked_at, memory);
    const double *above =
        sampled >= FEWEST_TO_MOVE ? sf_count_above(run, ranges, x, sample, count, memory) : NULL;
    const double needed = ranges->rows_per_unit * log(SF_CUTS * (double)x->columns / FALSE_ALARMS);
    for (int64_t j = 0; j < x->columns && !memory->failed; j++) {
        sf_stray stray = {.feature = seen.features != NULL ? seen.features[j] : j,
                          .center = ranges->lists[SF_CENTERS][j],
                          .spread = ranges->lists[SF_SPREADS][j]};
        if (stray.spread == 0) {
            continue;
        }
        find_far_rows(ranges, x, ends, j, &stray);
        if (stray.far_rows == 0 &&
            (above == NULL || !has_moved(ranges, above, sampled, j, needed, &stray))) {
            continue;
        }
        find_column(model, &stray);
        strays->each = strays->each != NULL ? strays->each : SF_NEW(memory, sf_stray, x->columns);
        if (strays->each != NULL && (stray.far_rows > 0 || !is_time(model, &stray))) {
            add_stray(&stray, strays);
        }
    }
    return memory->failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
}
