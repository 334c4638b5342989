#include "model/ranges.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/report.h"
#include "base/scalar.h"
#include "base/tree.h"
#include "dataset/patterns.h"
#include "linalg/moments.h"
#include "linalg/submatrix.h"
#include "model/model.h"
#include "model/watch.h"

enum { FEWEST_TO_LEARN = 20 };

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

static steadfit_status learn_centers(const sf_run *run, const sf_watched *seen, const int64_t *rows,
                                     int64_t count, sf_ranges *ranges) {
    SF_SCOPED_ARENA(memory);
    double *centers = ranges->lists[SF_CENTERS];
    double *spreads = ranges->lists[SF_SPREADS];
    sf_matrix sample = sf_gather_rows(run->threads, &seen->x, count, rows, &memory);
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
    sf_watched seen;
    SF_TRY(sf_watch(run, model, data, &memory, &seen));
    const sf_matrix *x = &seen.x;
    const double all = (double)sf_global_rows(x);
    const sf_ranges *earlier = resumed != NULL ? &resumed->ranges : NULL;
    int64_t count = 0;
    int64_t sampled = 0;
    /* A pass over all of a large matrix would be much of a quick fit. */
    const double entries = sf_model_has_table(model) ? 4e6 : 4e5;
    const double affordable = all * sf_max(entries / (double)(sf_global_entries(x) + 1), 1.0 / 64);
    const int64_t *rows = sf_sample_rows(data, affordable, &memory, &count);
    const int64_t *sample =
        sf_sample_rows(data, sf_watched_sample_size(model, x), &memory, &sampled);
    const double *ends = sf_find_ends(run, x, rows, count, &memory);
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
    const double *above = sf_count_above(run, &ranges, x, sample, sampled, &memory);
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
