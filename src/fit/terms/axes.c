/* Which columns may bend, and where their knots lie. No target is read here. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "dataset/schema.h"
#include "fit/terms/terms.h"
#include "linalg/sampling.h"
#include "scan/csv.h"

/* Every coefficient gets a line of a dense Hessian. */
enum { MOST_FEATURES = 4000, MOST_PAIRS = 200 };

enum { FEWEST_KNOTS = 3, SAMPLED_ROWS = 8192 };

/* So much of the knots goes by the values and not by their ranks. */
static const double EVEN_SHARE = 0.15;

/* A curve's knots are limited by the root of the rows, and by the curves' share of the budget. */
static const double KNOTS_PER_ROOT = 2;
static const double CURVES_SHARE = 0.5;

/* In less time a season cannot be told from a trend. */
static const double DAYS_FOR_SEASON = 548;
static const double DAYS_FOR_WEEKDAY = 14;
static const double DAYS_FOR_HOUR = 2;

static const sf_column *column_of(const steadfit_data *data, int64_t input) {
    static const sf_column NUMBER = {.kind = SF_COLUMN_NUMBER};
    return data->origin == SF_FROM_TABLE ? &data->schema->columns[input] : &NUMBER;
}

static int64_t input_count(const steadfit_data *data) {
    return data->origin == SF_FROM_TABLE ? data->schema->column_count : data->x.columns;
}

/* ---- The options ------------------------------------------------------------------------- */

/* By its name in a table, its index in a LIBSVM file, or its position in an array; or -1. */
static int64_t input_named(const steadfit_data *data, const char *text, size_t length) {
    const long long first = data->schema != NULL ? data->schema->first_index : 0;
    for (int64_t c = 0; c < input_count(data); c++) {
        char number[32];
        (void)snprintf(number, sizeof number, "%lld", c + first);
        const char *name = data->origin == SF_FROM_TABLE ? column_of(data, c)->name : number;
        if (strlen(name) == length && memcmp(name, text, length) == 0) {
            return c;
        }
    }
    return -1;
}

static steadfit_status read_curves(const char *text, const steadfit_data *data, bool *curved,
                                   steadfit_error *error) {
    SF_SCOPED_ARENA(memory);
    sf_list list;
    SF_TRY(sf_list_read("curves", text, &memory, &list, error));
    for (const sf_cell *item = list.items; item < list.items + list.count; item++) {
        const int64_t input = input_named(data, item->text, item->length);
        if (input < 0 || !sf_column_is_numeric(column_of(data, input))) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "--curves: the model uses no column '%s' of numbers or dates",
                           sf_excerpt_of(item->text, item->length).text);
        }
        curved[input] = true;
    }
    return STEADFIT_OK;
}

static bool may_pair(const steadfit_data *data, int64_t input) {
    return input >= 0 && (sf_column_is_numeric(column_of(data, input)) ||
                          column_of(data, input)->kind == SF_COLUMN_CATEGORY);
}

/* A name may hold a colon too. A date pairs with itself, as its hour with its weekday. */
static bool read_pair(const steadfit_data *data, sf_cell item, int64_t pair[2]) {
    for (size_t at = 0; at < item.length; at++) {
        if (item.text[at] == ':') {
            pair[0] = input_named(data, item.text, at);
            pair[1] = input_named(data, item.text + at + 1, item.length - at - 1);
            if (may_pair(data, pair[0]) && may_pair(data, pair[1])) {
                return pair[0] != pair[1] || column_of(data, pair[0])->kind == SF_COLUMN_DATE;
            }
        }
    }
    return false;
}

static steadfit_status read_pairs(const char *text, const steadfit_data *data, sf_arena *memory,
                                  sf_terms_spec *spec, steadfit_error *error) {
    if (strcmp(text, "auto") == 0) {
        spec->chooses_pairs = true;
        return STEADFIT_OK;
    }
    const bool is_count = text[0] != '\0' && text[strspn(text, "0123456789")] == '\0';
    sf_list list = {0};
    SF_TRY(sf_list_read("pairs", is_count ? NULL : text, memory, &list, error));
    spec->pair_count = is_count ? strtoll(text, NULL, 10) : list.count;
    if (spec->pair_count > MOST_PAIRS) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--pairs takes at most %d", MOST_PAIRS);
    }
    spec->chooses_pairs = is_count && spec->pair_count > 0;
    int64_t *named = SF_NEW(memory, int64_t, 2 * list.count);
    spec->named = named;
    for (int64_t k = 0; k < list.count && !memory->failed; k++) {
        if (!read_pair(data, list.items[k], named + 2 * k)) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                           "--pairs takes auto, a count, or A:B,... of two columns that the model "
                           "uses; not '%s'",
                           sf_excerpt_of(list.items[k].text, list.items[k].length).text);
        }
    }
    return memory->failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

steadfit_status sf_read_terms(const char *curves, const char *pairs, const steadfit_data *data,
                              sf_arena *memory, sf_terms_spec *spec, steadfit_error *error) {
    if (data->x.columns > MOST_FEATURES) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--curves and --pairs take at most %d features, and %s has %lld; leave out "
                       "columns, or rare levels by --min-level-rows",
                       MOST_FEATURES, data->name, (long long)data->x.columns);
    }
    bool *curved = SF_NEW(memory, bool, input_count(data));
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (pairs != NULL) {
        SF_TRY(read_pairs(pairs, data, memory, spec, error));
    }
    spec->curves_all = curves != NULL ? strcmp(curves, "auto") == 0 : spec->chooses_pairs;
    spec->curved = curved;
    for (int64_t k = 0; k < 2 * spec->pair_count && !spec->chooses_pairs; k++) {
        curved[spec->named[k]] = true;
    }
    return spec->curves_all ? STEADFIT_OK : read_curves(curves, data, curved, error);
}

/* ---- Knots ------------------------------------------------------------------------------- */

/* Leaves out values that lie further from the bulk than that is wide. They count as its ends. */
static sf_range without_wild(int64_t count, const sf_ranked *sorted) {
    const int64_t few = count >= 20 ? 1 + count / 200 : 0;
    const double low = sorted[few].value;
    const double high = sorted[count - 1 - few].value;
    const double reach = high > low ? (high - low) : INFINITY;
    sf_range kept = {0, count};
    while (sorted[kept.count - 1].value - high > reach) {
        kept.count--;
    }
    for (; low - sorted[kept.first].value > reach; kept.count--) {
        kept.first++;
    }
    return kept;
}

/* A value that one row has would give that row away, so it is rounded, by at most a tenth of the
 * gap to the next knot. The ends go inwards. */
static void round_lone_knots(const bool *is_lone, sf_term_axis *axis) {
    double *knots = axis->knots;
    const int32_t last = axis->count - 1;
    for (int32_t k = 0; k <= last && last > 0; k++) {
        const double gap = sf_min(k > 0 ? knots[k] - knots[k - 1] : INFINITY,
                                  k < last ? knots[k + 1] - knots[k] : INFINITY);
        const double digits = 1 - floor(log10(gap));
        const double scale = pow(10, fabs(digits));
        const double units =
            (k == 0 ? ceil : floor)(digits > 0 ? knots[k] * scale : knots[k] / scale);
        const double rounded = digits > 0 ? units / scale : units * scale;
        knots[k] = is_lone[k] && fabs(rounded - knots[k]) < gap / 8 ? rounded : knots[k];
    }
}

/* Quantiles, but a value that many rows share takes no more room than two knots, and the tails get
 * more than their share. `values` and `counts` are scratch. */
static void place_knots(int64_t rows, const sf_ranked *sorted, double *values, double *counts,
                        sf_term_axis *axis) {
    const sf_range kept = without_wild(rows, sorted);
    int64_t distinct = 0;
    bool is_lone[SF_AXIS_KNOTS];
    for (int64_t i = kept.first; i < kept.first + kept.count; i++) {
        if (distinct == 0 || sorted[i].value > values[distinct - 1]) {
            counts[distinct] = 0;
            values[distinct++] = sorted[i].value;
        }
        counts[distinct - 1]++;
    }
    const double most = 2 * (double)kept.count / SF_AXIS_KNOTS;
    double total = 0;
    for (int64_t k = 1; k < distinct; k++) {
        total += (sf_min(counts[k - 1], most) + sf_min(counts[k], most)) / 2;
    }
    double passed = 0;
    const double span = values[distinct - 1] - values[0];
    const int32_t wanted = isfinite(span) ? SF_AXIS_KNOTS : 0;
    axis->count = 0;
    for (int64_t k = 0, reached = -1; k < distinct && wanted > 0; k++) {
        passed += k > 0 ? (sf_min(counts[k - 1], most) + sf_min(counts[k], most)) / 2 : 0;
        const double share =
            (1 - EVEN_SHARE) * passed / total + EVEN_SHARE * (values[k] - values[0]) / span;
        const int64_t step = distinct <= wanted ? k
                             : k == distinct - 1
                                 ? wanted - 1
                                 : (int64_t)sf_min(share * (wanted - 1), wanted - 2);
        if (step > reached) {
            is_lone[axis->count] = counts[k] == 1;
            axis->knots[axis->count++] = values[k];
            reached = step;
        }
    }
    round_lone_knots(is_lone, axis);
}

/* The most frequent levels, and one more knot if rows are left over. */
static void keep_levels(int64_t count, const double *features, const double *shares, int32_t most,
                        double floor, sf_term_axis *axis) {
    sf_ranked largest[SF_AXIS_KNOTS];
    int kept = sf_largest(count, shares, floor, most, largest);
    double rest = 1;
    for (int k = 0; k < kept; k++) {
        rest -= largest[k].value;
    }
    if (rest > 1e-9 && kept == most) {
        rest += largest[--kept].value;
    }
    axis->count = 0;
    for (int64_t j = 0; j < count; j++) {
        for (int k = 0; k < kept; k++) {
            if (largest[k].position == j) {
                axis->knots[axis->count] = features ? features[j] : (double)(axis->feature + j);
                axis->density[axis->count++] = shares[j];
            }
        }
    }
    if (rest > 1e-9) {
        axis->knots[axis->count++] = -1;
    }
}

sf_term_axis sf_coarsen(const sf_term_axis *axis, int32_t count) {
    sf_term_axis coarse = *axis;
    if (count >= axis->count) {
        return coarse;
    }
    if (axis->kind == SF_AXIS_LEVELS) {
        keep_levels(axis->count, axis->knots, axis->density, count, 0, &coarse);
        return coarse;
    }
    coarse.count = count;
    for (int32_t k = 0; k < count; k++) {
        coarse.knots[k] = axis->knots[(2 * k * (axis->count - 1) + count - 1) / (2 * count - 2)];
    }
    return coarse;
}

typedef struct finder {
    const sf_fit *fit;
    int64_t *rows; /* a sample of those that have weight */
    int64_t count;
    double *values;
    double *counts;
    sf_axes *axes;
} finder;

static steadfit_status add_numeric_axis(const finder *work, sf_term_axis axis) {
    SF_SCOPED_ARENA(memory);
    const sf_matrix *x = &work->fit->data->x;
    const sf_range places = {0, work->count};
    SF_FOR_EACH_LISTED (k, x, work->rows, places) {
        work->values[k] = sf_axis_read(&axis, x, work->rows[k]);
    }
    const sf_ranked *sorted = sf_rank(work->count, work->values, &memory);
    if (sorted == NULL) {
        return SF_OUT_OF_MEMORY(sf_fit_error(work->fit));
    }
    place_knots(work->count, sorted, work->values, work->counts, &axis);
    if (axis.count > 1) {
        work->axes->list[work->axes->count++] = axis;
    }
    return STEADFIT_OK;
}

static steadfit_status add_numeric_axes(const finder *work, bool is_date, sf_term_axis axis) {
    static const double DAYS[] = {[SF_AXIS_WEEKDAY] = DAYS_FOR_WEEKDAY,
                                  [SF_AXIS_HOUR] = DAYS_FOR_HOUR,
                                  [SF_AXIS_SEASON] = DAYS_FOR_SEASON};
    const sf_term_axis *own = &work->axes->list[work->axes->count];
    SF_TRY(add_numeric_axis(work, axis));
    const double days = is_date && own->count > 1 ? own->knots[own->count - 1] - own->knots[0] : 0;
    for (axis.kind = SF_AXIS_WEEKDAY; axis.kind <= SF_AXIS_SEASON; axis.kind++) {
        if (days >= DAYS[axis.kind]) {
            SF_TRY(add_numeric_axis(work, axis));
        }
    }
    return STEADFIT_OK;
}

/* With many curves, each gets fewer knots. */
static void share_budget(const sf_fit *fit, const sf_axes *axes) {
    int64_t curves = 1;
    for (int64_t k = 0; k < axes->count; k++) {
        curves += axes->list[k].kind != SF_AXIS_LEVELS && axes->list[k].count > 2;
    }
    const double each = SF_TERM_BUDGET / sqrt(fit->problem.loss.outputs) / (double)curves;
    const double by_rows = KNOTS_PER_ROOT * sqrt((double)sf_problem_rows(&fit->problem));
    for (sf_term_axis *axis = axes->list; axis < axes->list + axes->count; axis++) {
        if (axis->kind != SF_AXIS_LEVELS) {
            *axis = sf_coarsen(axis,
                               (int32_t)sf_max(sf_min(each * CURVES_SHARE, by_rows), FEWEST_KNOTS));
        }
    }
}

steadfit_status sf_find_axes(const sf_fit *fit, sf_arena *memory, sf_axes *axes) {
    SF_SCOPED_ARENA(scratch);
    const steadfit_data *data = fit->data;
    const sf_terms_spec *spec = &fit->spec->terms;
    *axes = (sf_axes){.list = SF_NEW(memory, sf_term_axis, SF_AXIS_LEVELS * input_count(data))};
    finder work = {.fit = fit,
                   .rows = SF_NEW(&scratch, int64_t, data->x.rows + 1),
                   .values = SF_NEW(&scratch, double, data->x.rows),
                   .counts = SF_NEW(&scratch, double, data->x.rows),
                   .axes = axes};
    if (memory->failed || scratch.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    for (int64_t i = 0; i < data->x.rows; i++) {
        work.values[i] = sf_problem_weight(&fit->problem, i) > 0;
    }
    sf_importance_weights(sf_fit_run(fit), &data->x, SAMPLED_ROWS, 0, work.values);
    work.count = sf_list_positive(data->x.rows, work.values, work.rows);
    const double least_share = (SF_FEWEST_PAIRED_ROWS - 0.5) / (double)data->x.rows;
    sf_term_axis axis = {0};
    for (; axis.input < input_count(data); axis.input++) {
        const sf_column *column = column_of(data, axis.input);
        if (column->kind == SF_COLUMN_CATEGORY) {
            sf_term_axis *own = &axes->list[axes->count];
            *own = (sf_term_axis){
                .input = axis.input, .feature = axis.feature, .kind = SF_AXIS_LEVELS};
            keep_levels(sf_column_features(column), NULL,
                        fit->problem.design->centers + axis.feature, SF_AXIS_KNOTS, least_share,
                        own);
            axes->count += own->count > 1;
            axes->list[axes->count].count = 0;
        } else if (sf_column_is_numeric(column) && (spec->curves_all || spec->curved[axis.input])) {
            SF_TRY(add_numeric_axes(&work, column->kind == SF_COLUMN_DATE, axis));
        }
        axis.feature += sf_column_features(column);
    }
    share_budget(fit, axes);
    return STEADFIT_OK;
}
