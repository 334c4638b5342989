#include "model/ranges.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/report.h"
#include "base/scalar.h"
#include "base/tree.h"
#include "dataset/patterns.h"
#include "kernels/specialise.h"
#include "linalg/moments.h"
#include "linalg/submatrix.h"
#include "model/predict.h"
#include "platform/parallel.h"

enum {
    MOST_WATCHED = 2000,
    FEWEST_TO_LEARN = 20,
    FEWEST_TO_MOVE = 4,
    FEWEST_TO_SCREEN = 100000, /* entries */
    CUTS = 5,                  /* the low, the three of SF_ABOVE, and the high */
};

static const double FALSE_ALARMS = 0.005; /* for each of the two tests, over all features */

static const double TAIL_SHARE = 0.3; /* of the rows on one side, those that tell of its tail */

static const double USUAL_OUTLIER = 20; /* in standard deviations */

/* Enough rows make any move significant. These shares of them make it clear too. */
static const double LEAST_MOVE = 0.15, LEAST_MOVE_OUTSIDE = 0.02;

/* ---- What is watched ------------------------------------------------------------------- */

/* Every feature; or if there are too many or some are words, a table's numbers, and otherwise the
 * rows' lengths. */
typedef struct watched {
    sf_matrix x;
    const int64_t *features; /* NULL for all */
    bool are_lengths;
} watched;

static steadfit_status watch(const sf_run *run, const steadfit_model *model,
                             const steadfit_data *data, sf_arena *memory, watched *seen) {
    SF_TRY(sf_model_rows(run, model, data, memory, &data));
    *seen = (watched){.x = data->x};
    if (data->x.columns <= MOST_WATCHED && !sf_schema_has_text(model->schema)) {
        return STEADFIT_OK;
    }
    const bool is_table = sf_model_has_table(model);
    int64_t *features = SF_NEW(memory, int64_t, is_table ? MOST_WATCHED : 1);
    double *lengths = SF_NEW(memory, double, is_table ? 0 : data->x.rows);
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    seen->features = features;
    if (!is_table) {
        for (int64_t i = 0; i < data->x.rows; i++) {
            lengths[i] = sqrt(data->row_squares[i] +
                              (data->unknown_squares != NULL ? data->unknown_squares[i] : 0));
        }
        features[0] = -1;
        seen->are_lengths = true;
        seen->x = (sf_matrix){.rows = data->x.rows, .columns = 1, .values = lengths};
        sf_rows_derive(&data->x, &seen->x, memory);
        return memory->failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
    }
    int64_t count = 0;
    for (int64_t c = 0, first = 0; c < model->schema->column_count && count < MOST_WATCHED; c++) {
        features[count] = first;
        count += sf_column_is_numeric(&model->schema->columns[c]);
        first += sf_column_features(&model->schema->columns[c]);
    }
    sf_design numbers;
    SF_TRY(sf_design_subset(&(sf_design){.run = run, .x = &data->x}, count, features, memory,
                            &numbers));
    seen->x = *numbers.x;
    return STEADFIT_OK;
}

/* ---- Two passes ------------------------------------------------------------------------ */

/* The largest of x, and then of -x, for each column; then its entries, if the rows are sparse. */
SF_INLINE void dense_extend(const sf_matrix *x, int64_t row, double *restrict ends) {
    const int64_t d = x->columns;
#pragma omp simd
    for (int64_t j = 0; j < d; j++) {
        const double value = sf_matrix_value(x, row * d + j);
        ends[j] = sf_max(ends[j], value);
        ends[d + j] = sf_max(ends[d + j], -value);
    }
}

SF_INLINE void sparse_extend(const sf_matrix *x, int64_t row, double *restrict ends) {
    const int64_t d = x->columns;
    for (int64_t k = sf_matrix_start(x, row), end = sf_matrix_start(x, row + 1); k < end; k++) {
        const int64_t j = sf_matrix_index(x, k);
        ends[j] = sf_max(ends[j], sf_matrix_value(x, k));
        ends[d + j] = sf_max(ends[d + j], -sf_matrix_value(x, k));
        ends[2 * d + j]++;
    }
}

typedef struct ends_job {
    const sf_matrix *x;
    const int64_t *rows; /* NULL for all */
    int64_t count;
    int parts;
    double **ends;
} ends_job;

static void find_ends_of_part(const void *context, int64_t part) {
    const ends_job *job = context;
    const sf_matrix *x = job->x;
    const sf_range places = sf_even_part(job->count, (int)part, job->parts);
    double *ends = job->ends[part];
    for (int64_t j = 0; j < 2 * x->columns; j++) {
        ends[j] = -INFINITY;
    }
    if (job->rows != NULL) {
        SF_FOR_EACH_LISTED (place, x, job->rows, places) {
            SF_SPECIALISE(extend, x, job->rows[place], ends);
        }
    } else {
        SF_FOR_EACH_ROW (row, x, places) {
            SF_SPECIALISE(extend, x, row, ends);
        }
    }
    for (int64_t j = 0; j < 2 * x->columns && sf_matrix_is_sparse(x); j++) {
        const bool has_zeros = ends[2 * x->columns + j % x->columns] < (double)places.count;
        ends[j] = has_zeros ? sf_max(ends[j], 0) : ends[j];
    }
}

/* Each column's largest value, and then its negated smallest. Check `memory`. */
static const double *find_ends(const sf_run *run, const sf_matrix *x, const int64_t *rows,
                               int64_t count, sf_arena *memory) {
    const int parts =
        sf_run_threads_for(run, sf_product_work(x) * (double)count / (double)(x->rows + 1));
    double **ends = SF_NEW(memory, double *, parts);
    for (int part = 0; part < parts && ends != NULL; part++) {
        ends[part] = SF_NEW(memory, double, 3 * x->columns);
    }
    if (memory->failed) {
        return NULL;
    }
    sf_for_each_part(parts, find_ends_of_part, &(ends_job){x, rows, count, parts, ends});
    for (int part = 1; part < parts; part++) {
        for (int64_t j = 0; j < 2 * x->columns; j++) {
            ends[0][j] = sf_max(ends[0][j], ends[part][j]);
        }
    }
    sf_rows_max_array(x, 2 * x->columns, ends[0]);
    return ends[0];
}

/* Reading a table takes far longer than these checks, but scoring an array does not. */
static double sample_size(const steadfit_model *model, const sf_matrix *x) {
    return sf_model_has_table(model) ? 1000 : sf_clamp((double)sf_global_rows(x) / 64, 250, 1000);
}

static double cut_of(const sf_ranges *ranges, int cut, int64_t j) {
    double *const *lists = ranges->lists;
    return cut == 0          ? nextafter(lists[SF_LOWS][j], -INFINITY)
           : cut == CUTS - 1 ? lists[SF_HIGHS][j]
                             : lists[SF_CENTERS][j] + (cut - 2) * lists[SF_SPREADS][j];
}

/* CUTS x columns counts of the listed rows. Check `memory`. */
static double *count_above(const sf_run *run, const sf_ranges *ranges, const sf_matrix *x,
                           const int64_t *rows, int64_t count, sf_arena *memory) {
    const int64_t d = x->columns;
    double *above = SF_NEW(memory, double, (CUTS * d));
    double *cuts = SF_NEW(memory, double, (CUTS * d));
    double *row = SF_NEW(memory, double, d);
    if (memory->failed) {
        return NULL;
    }
    for (int64_t k = 0; k < CUTS * d; k++) {
        cuts[k] = cut_of(ranges, (int)(k / d), k % d);
    }
    SF_FOR_EACH_LISTED (place, x, rows, ((sf_range){0, count})) {
        run->kernels->row_add(x, rows[place], 1, row);
#pragma omp simd
        for (int64_t j = 0; j < d; j++) {
#pragma GCC unroll 5
            for (int cut = 0; cut < CUTS; cut++) {
                above[cut * d + j] += row[j] > cuts[cut * d + j] ? 1.0 : 0.0;
            }
            row[j] = 0;
        }
    }
    sf_rows_sum_array(x, CUTS * d, above);
    return above;
}

/* ---- Learning -------------------------------------------------------------------------- */

/* To so many significant bits. */
static double coarsen(double size, int bits, double (*rounding)(double)) {
    int exponent = 0;
    const double digits = rounding(ldexp(frexp(size, &exponent), bits));
    return ldexp(digits, exponent - bits);
}

/* An extreme is some row's value, so its distance is rounded up to 1, 1.5, 2, 3, 4, 6, 8, ... */
static double reach_of(double distance, double spread) {
    return coarsen(sf_max(distance, spread), 2, ceil);
}

static bool make_lists(int64_t count, sf_ranges *ranges, sf_arena *memory) {
    ranges->count = count;
    for (int k = 0; k < SF_RANGE_LISTS; k++) {
        ranges->lists[k] = SF_NEW(memory, double, count);
    }
    return !memory->failed;
}

static steadfit_status learn_centers(const sf_run *run, const watched *seen, const int64_t *rows,
                                     int64_t count, sf_ranges *ranges) {
    SF_SCOPED_ARENA(memory);
    double *centers = ranges->lists[SF_CENTERS];
    double *spreads = ranges->lists[SF_SPREADS];
    sf_matrix sample = sf_gather_rows(&seen->x, count, rows, &memory);
    sf_rows_derive(&seen->x, &sample, &memory);
    SF_TRY(memory.failed ? SF_OUT_OF_MEMORY(run->error)
                         : sf_column_moments(run, &sample, NULL, centers, spreads));
    for (int64_t j = 0; j < ranges->count; j++) {
        /* Rows of unit length differ by rounding alone. */
        const double spread = sf_max(sqrt(spreads[j]), seen->are_lengths ? centers[j] / 2 : 0);
        spreads[j] = isfinite(spread) ? coarsen(spread, 3, round) : 0;
        const double step = coarsen(spreads[j] / 8, 1, floor);
        centers[j] = step > 0 ? step * round(centers[j] / step) + 0.0 : 0;
    }
    return STEADFIT_OK;
}

steadfit_status sf_learn_ranges(const sf_run *run, const steadfit_data *data, double copies,
                                const steadfit_model *resumed, steadfit_model *model) {
    SF_SCOPED_ARENA(memory);
    watched seen;
    SF_TRY(watch(run, model, data, &memory, &seen));
    const sf_matrix *x = &seen.x;
    const double all = (double)sf_global_rows(x);
    const sf_ranges *earlier = resumed != NULL ? &resumed->ranges : NULL;
    int64_t count = 0;
    int64_t sampled = 0;
    /* A pass over all of a large matrix would be much of a quick fit. */
    const double entries = sf_model_has_table(model) ? 4e6 : 4e5;
    const double affordable = all * sf_max(entries / (double)(sf_global_entries(x) + 1), 1.0 / 64);
    const int64_t *rows = sf_sample_rows(data, affordable, &memory, &count);
    const int64_t *sample = sf_sample_rows(data, sample_size(model, x), &memory, &sampled);
    const double *ends = find_ends(run, x, rows, count, &memory);
    sf_ranges ranges = {.rows = (double)sf_rows_count(x, count),
                        .sampled = (double)sf_rows_count(x, sampled)};
    if (earlier != NULL ? earlier->count != x->columns || ranges.sampled == 0
                        : ranges.sampled < FEWEST_TO_LEARN) {
        return memory.failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
    }
    if (memory.failed || !make_lists(x->columns, &ranges, &model->memory)) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    ranges.rows_per_unit =
        all / (data->groups != NULL ? data->group_count : sf_max(all - copies, 1));
    for (int k = 0; k < SF_ABOVE && earlier != NULL; k++) {
        memcpy(ranges.lists[k], earlier->lists[k], (size_t)x->columns * sizeof(double));
        ranges.rows = sf_max(ranges.rows, earlier->rows);
    }
    SF_TRY(earlier == NULL ? learn_centers(run, &seen, sample, sampled, &ranges) : STEADFIT_OK);
    for (int64_t j = 0; j < x->columns; j++) {
        const double center = ranges.lists[SF_CENTERS][j];
        const double spread = ranges.lists[SF_SPREADS][j];
        double *low = &ranges.lists[SF_LOWS][j];
        double *high = &ranges.lists[SF_HIGHS][j];
        if (spread > 0 && (earlier == NULL || -ends[x->columns + j] < *low)) {
            *low = center - reach_of(center + ends[x->columns + j], spread);
        }
        if (spread > 0 && (earlier == NULL || ends[j] > *high)) {
            *high = center + reach_of(ends[j] - center, spread);
        }
    }
    const double *above = count_above(run, &ranges, x, sample, sampled, &memory);
    for (int k = SF_ABOVE; k < SF_RANGE_LISTS && above != NULL; k++) {
        memcpy(ranges.lists[k], above + (k - SF_ABOVE + 1) * x->columns,
               (size_t)x->columns * sizeof *above);
    }
    /* Counted rows may come back with their counts or without. */
    ranges.expects_shares = earlier == NULL && !seen.are_lengths &&
                            (data->weights == NULL || !data->weights_are_counts);
    model->ranges = ranges;
    return memory.failed ? SF_OUT_OF_MEMORY(run->error) : STEADFIT_OK;
}

/* ---- In the model's file --------------------------------------------------------------- */

static const char *const LIST_NAMES[SF_RANGE_LISTS] = {
    "centers", "spreads", "lows", "highs", "above_lower", "above_center", "above_upper"};

json_t *sf_ranges_to_json(const sf_ranges *ranges) {
    json_t *json =
        json_pack("{sf sf sb sf}", "rows", ranges->rows, "sampled", ranges->sampled,
                  "expects_shares", ranges->expects_shares, "rows_per_unit", ranges->rows_per_unit);
    for (int k = 0; k < SF_RANGE_LISTS; k++) {
        sf_json_set(&json, LIST_NAMES[k], sf_json_numbers(ranges->lists[k], ranges->count));
    }
    return json;
}

steadfit_status sf_ranges_from_json(const json_t *json, steadfit_model *model,
                                    steadfit_error *error) {
    if (json == NULL) {
        return STEADFIT_OK;
    }
    sf_ranges *ranges = &model->ranges;
    *ranges = (sf_ranges){.rows = number_at(json, "rows"),
                          .sampled = number_at(json, "sampled"),
                          .expects_shares = true_at(json, "expects_shares"),
                          .rows_per_unit = number_at(json, "rows_per_unit")};
    if (!make_lists((int64_t)json_array_size(json_object_get(json, LIST_NAMES[0])), ranges,
                    &model->memory)) {
        return SF_OUT_OF_MEMORY(error);
    }
    bool valid = ranges->rows > 1 && ranges->sampled > 0 && ranges->rows_per_unit > 0;
    for (int k = 0; k < SF_RANGE_LISTS; k++) {
        const json_t *list = json_object_get(json, LIST_NAMES[k]);
        for (int64_t j = 0; j < ranges->count; j++) {
            ranges->lists[k][j] = number_of(json_array_get(list, (size_t)j));
            valid &= !isnan(ranges->lists[k][j]);
        }
    }
    return valid ? STEADFIT_OK : SF_FAIL(error, STEADFIT_BAD_DATA, "\"ranges\" lacks a number");
}

/* ---- New rows -------------------------------------------------------------------------- */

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
    for (int cut = 0; cut < CUTS; cut++) {
        const bool is_end = cut == 0 || cut == CUTS - 1;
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
            stray->value = cut_of(ranges, cut, j);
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
    watched seen;
    SF_TRY(watch(run, model, data, memory, &seen));
    const sf_matrix *x = &seen.x;
    if (ranges->count != x->columns || x->columns == 0) {
        return STEADFIT_OK;
    }
    int64_t count = 0;
    const int64_t *sample =
        sf_sample_rows(&(steadfit_data){.x = *x}, sample_size(model, x), memory, &count);
    const double sampled = (double)sf_rows_count(x, count);
    int64_t looked_at = x->rows;
    const int64_t *rows =
        scores != NULL && !sf_model_has_table(model) && sf_matrix_entries(x) > FEWEST_TO_SCREEN
            ? suspects(model, data, scores, sample, count, memory, &looked_at)
            : NULL;
    const double *ends = find_ends(run, x, rows, looked_at, memory);
    const double *above =
        sampled >= FEWEST_TO_MOVE ? count_above(run, ranges, x, sample, count, memory) : NULL;
    const double needed = ranges->rows_per_unit * log(CUTS * (double)x->columns / FALSE_ALARMS);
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
