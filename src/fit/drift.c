/* A score test. The rows' gradients sum to 0 at the optimum. If the rows are exchangeable, they do
 * so in each period too, but for noise: made orthonormal, their sums over B periods give a
 * chi-squared statistic with B - 1 degrees of freedom for each coefficient. */
#include "fit/drift.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/random.h"
#include "base/ranking.h"
#include "base/scalar.h"
#include "dataset/schema.h"
#include "fit/row_sample.h"

enum { SAMPLED_ROWS = 3000, FEWEST_ROWS = 60, MOST_DATES = 3 };
enum { MOST_DIRECTIONS = 32, MOST_OUTPUTS = 8, ROWS_PER_DIRECTION = 10 };

/* Periods are made of stretches, and those of at least so many rows. */
enum { PERIODS = 16, MOST_STRETCHES = 128, ROWS_PER_STRETCH = 8 };

/* A normal deviate that chance passes once in 1,000 times. Each order gets seven tests. */
static const double SIGNIFICANT = 3.1;

/* A lower correlation of neighbouring residuals hardly flatters a held-out row. */
static const double LIKE_THE_LAST = 0.15;

/* A few large residuals must not pass for a period's. In root mean squares. */
static const double LARGEST_SLOPE = 2.5;

/* ---- The gradients --------------------------------------------------------------------- */

/* Orthonormal, each with a number for every row. The first is constant, and the intercepts' follow.
 * Wide data is folded into fewer directions, with random signs. */
typedef struct gradients {
    const sf_kernels *kernels;
    int64_t rows;
    int count, intercepts;
    double *values;
} gradients;

static double *direction(const gradients *all, int k) {
    return all->values + k * all->rows;
}

/* Takes the next direction, unless it depends on those before it. */
static void admit(gradients *all) {
    double *next = direction(all, all->count);
    const double before = all->kernels->dot(all->rows, next, next);
    for (int k = 0; k < all->count; k++) {
        const double *other = direction(all, k);
        all->kernels->add(all->rows, -all->kernels->dot(all->rows, next, other), other, next);
    }
    const double square = all->kernels->dot(all->rows, next, next);
    if (square > 1e-18 * before && isnormal(square)) {
        const double factor = 1 / sqrt(square);
        for (int64_t i = 0; i < all->rows; i++) {
            next[i] *= factor;
        }
        all->count++;
    }
}

static double *fold_slopes(const sf_row_sample *sample, int32_t outputs, int folds,
                           const sf_kernels *kernels, sf_arena *memory) {
    const int64_t rows = sample->x.rows;
    double *folded = SF_NEW(memory, double, (rows * folds));
    for (int k = 0; k < folds && folded != NULL; k++) {
        double *own = folded + k * rows;
        for (int64_t i = 0; i < rows; i++) {
            for (int32_t output = k; output < outputs; output += folds) {
                own[i] += sample->slopes[i * outputs + output];
            }
        }
        const double limit = LARGEST_SLOPE * sqrt(kernels->dot(rows, own, own) / (double)rows);
        for (int64_t i = 0; i < rows; i++) {
            own[i] = sf_clamp(own[i], -limit, limit);
        }
    }
    return folded;
}

/* Each fold is a sum of features of the view. The first is the model's own score, for wide data. */
static double *fold_features(const sf_fit *fit, const sf_matrix *x, int folds, sf_arena *memory) {
    const sf_design *design = fit->problem.design;
    const int32_t outputs = fit->problem.loss.outputs;
    const bool is_wide = x->columns > folds;
    double *folded = SF_NEW(memory, double, (x->rows * folds));
    for (int64_t i = 0; i < x->rows && folded != NULL; i++) {
        for (int64_t k = sf_matrix_start(x, i); k < sf_matrix_start(x, i + 1); k++) {
            const int64_t j = sf_entry_column(x, i, k);
            const double value = sf_matrix_value(x, k) * sf_design_scale(design, j);
            if (is_wide) {
                const int64_t fold = 1 + (uint32_t)j % (uint32_t)(folds - 1);
                folded[i] += value * fit->solution.coefficients[j * outputs];
                folded[fold * x->rows + i] += (sf_random(0, (uint64_t)j) & 1) != 0 ? value : -value;
            } else {
                folded[j * x->rows + i] = value;
            }
        }
    }
    return folded;
}

static gradients gradients_of(const sf_fit *fit, const sf_row_sample *sample, sf_arena *memory) {
    const int64_t rows = sample->x.rows;
    const int32_t outputs = fit->problem.loss.outputs;
    const int slope_folds = (int)sf_min_count(outputs, MOST_OUTPUTS);
    const int64_t room = sf_min_count(MOST_DIRECTIONS, rows / ROWS_PER_DIRECTION) / slope_folds;
    const int feature_folds = (int)sf_min_count(sample->x.columns, room > 2 ? room : 2);
    gradients all = {.kernels = sf_fit_run(fit)->kernels, .rows = rows};
    all.values = SF_NEW(memory, double, (rows * (1 + slope_folds * (1LL + feature_folds))));
    const double *slopes = fold_slopes(sample, outputs, slope_folds, all.kernels, memory);
    const double *features = fold_features(fit, &sample->x, feature_folds, memory);
    if (memory->failed) {
        return all;
    }
    for (int64_t i = 0; i < rows; i++) {
        all.values[i] = 1;
    }
    admit(&all);
    for (int k = 0; k < slope_folds; k++) {
        memcpy(direction(&all, all.count), slopes + k * rows, (size_t)rows * sizeof *slopes);
        admit(&all);
    }
    all.intercepts = all.count - 1;
    for (int pair = 0; pair < feature_folds * slope_folds; pair++) {
        const double *feature = features + pair / slope_folds * rows;
        const double *slope = slopes + pair % slope_folds * rows;
        double *next = direction(&all, all.count);
        for (int64_t i = 0; i < rows; i++) {
            next[i] = feature[i] * slope[i];
        }
        admit(&all);
    }
    return all;
}

/* ---- The test -------------------------------------------------------------------------- */

/* Each direction's sum over each stretch. The constant one's tells the stretch's share of rows. */
typedef struct stretches {
    int count;
    double root_rows;
    double (*sums)[MOST_STRETCHES];
} stretches;

/* Rows of one time stay together. */
static stretches sum_stretches(const gradients *all, const sf_ranked *order, sf_arena *memory) {
    int count = 4;
    while (count < MOST_STRETCHES && 2LL * count * ROWS_PER_STRETCH <= all->rows) {
        count *= 2;
    }
    const stretches cut = {count, sqrt((double)all->rows),
                           sf_arena_take(memory, all->count, sizeof *cut.sums)};
    for (int64_t first = 0, end = 0; first < all->rows && !memory->failed; first = end) {
        while (end < all->rows && order[end].value == order[first].value) {
            end++;
        }
        const int64_t stretch = (first + end - 1) * count / (2 * all->rows);
        for (int k = 0; k < all->count; k++) {
            for (int64_t i = first; i < end; i++) {
                cut.sums[k][stretch] += direction(all, k)[order[i].position];
            }
        }
    }
    return cut;
}

typedef struct chi_squared {
    double value, freedom;
} chi_squared;

static chi_squared between_periods(const stretches *cut, int periods, int directions) {
    chi_squared statistic = {0, -directions};
    const int length = cut->count / periods;
    for (int first = 0; first < cut->count; first += length) {
        double share = 0;
        for (int k = 0; k <= directions; k++) {
            double sum = 0;
            for (int at = first; at < first + length; at++) {
                sum += cut->sums[k][at];
            }
            share = k == 0 ? sum / cut->root_rows : share;
            statistic.value += k > 0 && share > 0 ? sum * sum / share : 0;
        }
        statistic.freedom += share > 0 ? directions : 0;
    }
    return statistic;
}

/* Neighbouring rows may be alike without any drift, as a patient's visits are. So periods must
 * differ by more than the stretches within them do. The deviate is Wilson and Hilferty's. */
static bool periods_differ(const stretches *cut, int periods, int directions) {
    const chi_squared between = between_periods(cut, periods, directions);
    const chi_squared fine = between_periods(cut, cut->count, directions);
    if (between.freedom <= 0) {
        return false;
    }
    const double within = fine.freedom > between.freedom
                              ? (fine.value - between.value) / (fine.freedom - between.freedom)
                              : 1;
    const double variance = 2 / (9 * between.freedom);
    const double ratio = between.value / between.freedom / sf_max(1, within);
    return cbrt(ratio) > 1 - variance + SIGNIFICANT * sqrt(variance);
}

/* The correlation of some directions' values with the last row's, as in Durbin and Watson's test,
 * or 0 if it may be chance. Within one time, rows may be sorted by anything. */
static double serial_correlation(const gradients *all, const sf_ranked *order, int first,
                                 int last) {
    double products = 0;
    double squares = 0;
    double chance = 0; /* the products' variance */
    for (int64_t i = 1; i < all->rows; i++) {
        double product = 0;
        for (int k = first; k <= last && order[i].value != order[i - 1].value; k++) {
            const double own = direction(all, k)[order[i].position];
            const double before = direction(all, k)[order[i - 1].position];
            product += own * before;
            squares += (own * own + before * before) / 2;
        }
        products += product;
        chance += product * product;
    }
    return products > SIGNIFICANT * sqrt(chance) ? products / squares : 0;
}

/* A model that follows every slow swing of a series leaves no period apart. But like residuals give
 * a held-out row away, if the features are alike too. */
static bool is_series(const gradients *all, const sf_ranked *order) {
    return serial_correlation(all, order, 1, all->intercepts) > LIKE_THE_LAST &&
           serial_correlation(all, order, all->intercepts + 1, all->count - 1) > LIKE_THE_LAST / 3;
}

static bool drifts_along(const gradients *all, const double *times, bool by_periods,
                         sf_arena *memory) {
    static const int CUTS[] = {2, 4, PERIODS};
    const sf_ranked *order = sf_rank(all->rows, times, memory);
    const stretches cut = sum_stretches(all, order, memory);
    bool differ = !memory->failed && is_series(all, order);
    for (int k = 0; k < 3 && by_periods && CUTS[k] < cut.count && !memory->failed; k++) {
        differ |= periods_differ(&cut, CUTS[k], all->intercepts) ||
                  periods_differ(&cut, CUTS[k], all->count - 1);
    }
    return differ;
}

/* ---- Files that are sorted by something else ------------------------------------------- */

/* Nearly always in one direction, and not by being nearly constant. */
static bool is_sorted(int64_t rows, const double *values, int64_t exceptions) {
    enum { FEWEST_AT_AN_END = 5 };
    int64_t rises = 0;
    int64_t falls = 0;
    for (int64_t i = 1; i < rows; i++) {
        rises += values[i] > values[i - 1];
        falls += values[i] < values[i - 1];
    }
    return sf_min_count(rises, falls) <= sf_min_count(exceptions, (rises + falls) / 5) &&
           values[FEWEST_AT_AN_END - 1] != values[rows - FEWEST_AT_AN_END];
}

/* Also where sorted parts were joined, or rows of one class were added at the end. */
static bool is_sorted_by_class(const sf_row_sample *sample, int32_t classes) {
    const double surprise = 15; /* minus the logarithm of a run's chance */
    const int64_t rows = sample->x.rows;
    int64_t runs = 0;
    for (int64_t first = 0, end = 0; first < rows; first = end, runs++) {
        while (end < rows && sample->strata[end] == sample->strata[first]) {
            end++;
        }
        if (4LL * classes * (end - first) < rows) {
            continue;
        }
        double alike = 0;
        for (int64_t i = 0; i < rows; i++) {
            alike += sample->strata[i] == sample->strata[first];
        }
        if ((double)(end - first) * log((double)rows / alike) > surprise) {
            return true;
        }
    }
    return runs <= 2LL * classes;
}

/* Such a column puts each of a few rows beyond the one before, which rules most others out. */
static bool is_sorted_by_a_feature(const sf_matrix *x, double *values, sf_arena *memory) {
    enum { STEPS = 12, MOST_TRIED = 24 };
    double *zeros = SF_NEW(memory, double, x->columns);
    sf_moves *moves = SF_NEW(memory, sf_moves, x->columns);
    for (int step = 0; step < STEPS && !memory->failed; step++) {
        sf_compare_rows(x, (x->rows - 1) * step / STEPS, (x->rows - 1) * (step + 1) / STEPS, zeros,
                        moves);
    }
    for (int64_t j = 0, tried = 0; j < x->columns && tried < MOST_TRIED && !memory->failed; j++) {
        if ((moves[j].up > 0) != (moves[j].down > 0)) {
            tried++;
            sf_read_column(x, j, values);
            if (is_sorted(x->rows, values, 0)) {
                return true;
            }
        }
    }
    return false;
}

/* Less its trend, a random walk goes twice as far in four steps as in one. Noise goes no further,
 * and a smooth curve four times as far. Unlike sorted values, it often turns, and unlike a grid it
 * has uneven steps. */
static bool wanders(int64_t rows, const double *values) {
    const double trend = (values[rows - 1] - values[0]) / (double)(rows - 1);
    double in_one = 0;
    double in_four = 0;
    int64_t turns = 0;
    int64_t even = 0;
    for (int64_t i = 4; i < rows; i++) {
        const double step = values[i] - values[i - 1];
        const double last = values[i - 1] - values[i - 2];
        in_one += fabs(step - trend);
        in_four += fabs(values[i] - values[i - 4] - 4 * trend);
        turns += (step > 0) != (last > 0);
        even += fabs(step - last) <= 0.01 * fabs(step);
    }
    return in_four > 1.5 * in_one && in_four < 2.5 * in_one && 4 * turns > rows && 2 * even < rows;
}

/* No sorting makes many columns wander. */
static bool holds_series(const sf_matrix *x, double *values) {
    enum { MOST_TRIED = 9, MOST_ROWS = 256 };
    const int64_t tried = sf_min_count(x->columns, MOST_TRIED);
    const int64_t rows = sf_min_count(x->rows, MOST_ROWS);
    int64_t wandering = 0;
    for (int64_t k = 0; k < tried; k++) {
        for (int64_t i = 0; i < rows; i++) {
            values[i] = sf_matrix_at(x, i, k * x->columns / tried);
        }
        wandering += wanders(rows, values);
    }
    return 3 * wandering >= tried;
}

/* ---- The orders to try ----------------------------------------------------------------- */

typedef struct search {
    const sf_fit *fit;
    sf_row_sample sample;
    gradients gradients;
    double *times;
    sf_arena *memory;
    sf_drift *drift;
} search;

static void try_order(search *work, int64_t feature, const char *column, bool by_periods) {
    const sf_matrix *x = &work->sample.x;
    if (work->gradients.values == NULL) {
        work->gradients = gradients_of(work->fit, &work->sample, work->memory);
    }
    for (int64_t i = 0; i < x->rows; i++) {
        work->times[i] = (double)i;
    }
    if (feature >= 0) {
        sf_read_column(x, feature, work->times);
    }
    if (!work->memory->failed && !work->drift->found &&
        drifts_along(&work->gradients, work->times, by_periods, work->memory)) {
        *work->drift = (sf_drift){true, feature, column};
    }
}

static bool is_named_like_calendar(const char *name) {
    static const char *const PARTS[] = {"date", "time",  "step", "hour",    "day",
                                        "week", "month", "year", "quarter", "period"};
    bool named = strcasecmp(name, "t") == 0;
    for (size_t k = 0; k < sizeof PARTS / sizeof *PARTS; k++) {
        named |= strcasestr(name, PARTS[k]) != NULL;
    }
    return named;
}

static bool is_often_blank(const search *work, const sf_column *column, int64_t feature) {
    if (!column->marks_missing) {
        return false;
    }
    const int64_t rows = work->sample.x.rows;
    sf_read_column(&work->sample.x, feature + 1, work->times);
    return 10 * sf_fit_run(work->fit)->kernels->sum(rows, work->times) > (double)rows;
}

/* Dates, and numbers that are named like times if the file is in their order. Returns whether it is
 * in that of one of them. */
static bool try_columns(search *work, const sf_schema *schema) {
    const sf_matrix *x = &work->sample.x;
    bool orders_file = false;
    int tried = 0;
    for (int64_t j = 0, first = 0; j < schema->column_count && tried < MOST_DATES; j++) {
        const sf_column *column = &schema->columns[j];
        const bool is_date = column->kind == SF_COLUMN_DATE;
        if ((is_date ||
             (column->kind == SF_COLUMN_NUMBER && is_named_like_calendar(column->name))) &&
            !is_often_blank(work, column, first)) {
            sf_read_column(x, first, work->times);
            const bool sorted = is_sorted(x->rows, work->times, 0);
            orders_file |= sorted;
            if (is_date || sorted) {
                try_order(work, first, column->name, true);
                tried++;
            }
        }
        first += sf_column_features(column);
    }
    return orders_file;
}

/* The order of a file that is sorted by its target, or by a measurement or a category, is not that
 * of time. */
static bool may_be_in_time_order(const search *work) {
    const sf_row_sample *sample = &work->sample;
    const int32_t classes = work->fit->spec->task.classes.count;
    const bool by_target = classes > 0
                               ? is_sorted_by_class(sample, classes)
                               : is_sorted(sample->x.rows, sample->targets, sample->x.rows / 20);
    return !by_target && !is_sorted_by_a_feature(&sample->x, work->times, work->memory);
}

steadfit_status sf_find_drift(const sf_fit *fit, bool trusts_file, sf_drift *drift) {
    SF_SCOPED_ARENA(memory);
    const sf_time_spec *given = &fit->spec->time;
    const sf_schema *schema = fit->data->schema;
    *drift = (sf_drift){.feature = -1};
    search work = {.fit = fit,
                   .sample = sf_take_row_sample(fit, SAMPLED_ROWS, false, &memory),
                   .memory = &memory,
                   .drift = drift};
    work.times = SF_NEW(&memory, double, work.sample.x.rows);
    if (memory.failed || work.sample.x.rows < FEWEST_ROWS) {
        return memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
    }
    if (given->values != NULL) {
        try_order(&work, given->feature, given->column, true);
    } else if ((schema == NULL || !try_columns(&work, schema)) && trusts_file && !drift->found) {
        /* A series may look sorted, by its long runs of one class or a column that grows. */
        const bool is_unsorted = may_be_in_time_order(&work);
        if (is_unsorted || holds_series(&work.sample.x, work.times)) {
            try_order(&work, -1, NULL, is_unsorted);
        }
    }
    return memory.failed ? SF_OUT_OF_MEMORY(sf_fit_error(fit)) : STEADFIT_OK;
}
