#include "dataset/task.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "dataset/schema.h"
#include "linalg/rows.h"

static bool row_counts(const steadfit_data *data, int64_t row) {
    return data->weights == NULL || data->weights[row] > 0;
}

static steadfit_status require_targets(const steadfit_data *data, steadfit_error *error) {
    if (data->targets != NULL) {
        return STEADFIT_OK;
    }
    if (data->why_no_targets != NULL) {
        return SF_FAIL(error, STEADFIT_BAD_DATA, "%s", data->why_no_targets);
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA, "%s has no targets", data->name);
}

/* ---- Finding a class ------------------------------------------------------------------- */

/* How many of the sorted values are below `value`. Without branches: classes come in any order. */
static int32_t rank_of(const double *values, int32_t count, double value) {
    int32_t low = 0;
    for (; count > 1; count -= count / 2) {
        low += (values[low + count / 2 - 1] < value) * (count / 2);
    }
    return count == 1 ? low + (values[low] < value) : 0;
}

/* The short way for two classes: 1 for the positive one, -1 for the other, and 0 for neither. */
static double sign_of(const double values[2], int32_t positive, double value) {
    return (value == values[positive]) - (value == values[1 - positive]);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int32_t find_number(const sf_classes *classes, double value) {
    if (classes->values != NULL) {
        const int32_t rank = rank_of(classes->values, classes->count, value);
        return rank < classes->count && classes->values[rank] == value ? rank : -1;
    }
    for (int32_t k = 0; k < classes->count; k++) {
        double named = 0;
        if (sf_parse_number(classes->names[k], strlen(classes->names[k]), &named) &&
            named == value) {
            return k;
        }
    }
    return -1;
}

static int32_t find_name(const sf_classes *classes, const char *name) {
    if (classes->values != NULL) {
        double value = 0;
        return sf_parse_number(name, strlen(name), &value) ? find_number(classes, value) : -1;
    }
    const char *const *found =
        bsearch(&name, classes->names, (size_t)classes->count, sizeof name, compare_names);
    return found == NULL ? -1 : (int32_t)(found - classes->names);
}

int32_t sf_task_find_class(const sf_task *task, const steadfit_data *data, int64_t row) {
    return data->class_names != NULL
               ? find_name(&task->classes, data->class_names[(int32_t)data->targets[row]])
               : find_number(&task->classes, data->targets[row]);
}

/* ---- A counter that may be a predictor ------------------------------------------------- */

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

/* A table's column that counts 1, 2, 3 is left out. But so may a dose or a temperature run.
 * Fails if such a column is not named like a counter, and the target changes with it. As a
 * predictor it must not be lost, and as a counter of sorted rows it must not be used. */
static steadfit_status question_counters(const steadfit_data *data, steadfit_error *error) {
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

/* ---- Choosing the task ----------------------------------------------------------------- */

/* The different targets, in order. The count stops at one past the limit. */
typedef struct census {
    double *values;
    int32_t count;
    int64_t rows;
} census;

static inline void enter(census *found, double value) {
    const int32_t rank = rank_of(found->values, found->count, value);
    if (rank == found->count || found->values[rank] != value) {
        memmove(found->values + rank + 1, found->values + rank,
                (size_t)(found->count++ - rank) * sizeof value);
        found->values[rank] = value;
    }
}

static void add_other_processes(steadfit_cluster *cluster, int32_t limit, sf_arena *scratch,
                                census *found) {
    sf_place place;
    const double *all =
        sf_gather_across(cluster, found->values, found->count, sizeof *all, scratch, &place);
    if (all == NULL) {
        found->values = NULL;
        return;
    }
    found->count = 0;
    for (int64_t k = 0; k < place.total && found->count <= limit; k++) {
        enter(found, all[k]);
    }
    found->rows = sf_total_count(cluster, found->rows);
}

static census take_census(const steadfit_data *data, int32_t limit, sf_arena *scratch) {
    census found = {.values = SF_NEW(scratch, double, limit + 1LL)};
    for (int64_t row = 0; found.values != NULL && found.count <= limit && row < data->x.rows;
         row++) {
        if (!row_counts(data, row)) {
            continue;
        }
        found.rows++;
        const double target = data->targets[row] + 0.0; /* -0 becomes 0 */
        if (found.count != 2 || sign_of(found.values, 1, target) == 0) {
            enter(&found, target);
        }
    }
    if (data->cluster != NULL && found.values != NULL) {
        add_other_processes(data->cluster, limit, scratch, &found);
    }
    return found;
}

static bool looks_like_classes(const census *found) {
    for (int32_t k = 0; k < found->count; k++) {
        if (found->values[k] != trunc(found->values[k])) {
            return false;
        }
    }
    return found->count <= SF_MOST_IMPLIED_CLASSES && found->rows >= 2LL * found->count;
}

/* LIBSVM files number their classes, but may hold counts too, whose largest values thin out. */
static bool has_thin_tail(const steadfit_data *data, const census *found) {
    double largest = 0;
    double next = 0;
    for (int64_t row = 0; row < data->x.rows; row++) {
        largest += data->targets[row] == found->values[found->count - 1];
        next += data->targets[row] == found->values[found->count - 2];
    }
    SF_SUM_EACH(data->cluster, &largest, &next);
    const double even_share = (double)found->rows / found->count;
    return 5 * largest < even_share && 2 * next < even_share;
}

static steadfit_status imply_loss(const steadfit_data *data, const census *found,
                                  const sf_loss_kind **loss, steadfit_error *error) {
    const bool is_text = data->class_names != NULL;
    if (found->count <= 2) {
        *loss = sf_loss_find("logistic");
    } else if (!is_text && !looks_like_classes(found)) {
        *loss = sf_loss_find("squared");
    } else if (is_text || (data->origin == SF_FROM_LIBSVM && !has_thin_tail(data, found))) {
        *loss = sf_loss_find("softmax");
    } else {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "%s: the target takes %d whole numbers, which may be classes or amounts; "
                       "give --loss softmax for classes, --loss squared for amounts, or --loss "
                       "poisson for counts",
                       data->name, found->count);
    }
    return STEADFIT_OK;
}

/* Numeric classes from increasing values. Each gets one name, however a file spelled it.
 * False when memory runs out. */
static bool classes_from_numbers(const double *values, int32_t count, sf_arena *memory,
                                 sf_classes *classes) {
    const char **names = SF_NEW(memory, const char *, count);
    char *text = SF_NEW(memory, char, (int64_t)count *SF_NUMBER_BYTES);
    double *copies = SF_NEW(memory, double, count);
    if (memory->failed) {
        return false;
    }
    for (int32_t k = 0; k < count; k++) {
        copies[k] = values[k];
        names[k] = text;
        text += sf_format_number(values[k], text) + 1;
    }
    *classes = (sf_classes){count, names, copies, 1};
    return true;
}

static bool classes_from_codes(const steadfit_data *data, const census *found, sf_arena *memory,
                               sf_classes *classes) {
    const char **names = SF_NEW(memory, const char *, found->count);
    for (int32_t k = 0; names != NULL && k < found->count; k++) {
        names[k] = sf_arena_copy_text(memory, data->class_names[(int32_t)found->values[k]]);
    }
    if (names == NULL || memory->failed) {
        return false;
    }
    qsort(names, (size_t)found->count, sizeof *names, compare_names);
    int32_t count = 1; /* the caller's list may hold a name twice */
    for (int32_t k = 1; k < found->count; k++) {
        if (strcmp(names[k], names[count - 1]) != 0) {
            names[count++] = names[k];
        }
    }
    *classes = (sf_classes){count, names, NULL, 1};
    return true;
}

/* No class could be learned from, or held out. A count stands for that many rows. */
static bool names_its_rows(const steadfit_data *data, const census *found, int32_t classes) {
    enum { FEWEST_CLASSES = 10 };
    if (classes < FEWEST_CLASSES || 10LL * classes <= 9 * found->rows) {
        return false;
    }
    double copies = 0;
    for (int64_t row = 0; data->weights_are_counts && row < data->x.rows; row++) {
        copies += data->weights[row];
    }
    return 10.0 * classes > 9 * sf_total(data->cluster, copies);
}

static steadfit_status list_classes(const steadfit_data *data, const census *found,
                                    sf_arena *memory, sf_task *task, steadfit_error *error) {
    if (found->count > SF_MAX_CLASSES) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "%s has more classes than the limit of %d; for amounts, give --loss squared",
                       data->name, SF_MAX_CLASSES);
    }
    sf_classes *classes = &task->classes;
    if (data->class_names != NULL
            ? !classes_from_codes(data, found, memory, classes)
            : !classes_from_numbers(found->values, found->count, memory, classes)) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (classes->count < 2) {
        return SF_FAIL(
            error, STEADFIT_BAD_DATA,
            "%s has only one class, '%s'%s; a classifier needs at least two", data->name,
            sf_excerpt_of_string(classes->names[0]).text,
            found->rows < sf_global_rows(&data->x) ? ", among the rows of positive weight" : "");
    }
    task->loss = sf_loss_for_classes(task->loss, classes->count);
    if (task->loss->task == SF_MANY_CLASSES && names_its_rows(data, found, classes->count)) {
        return SF_FAIL(
            error, STEADFIT_BAD_DATA,
            "%s: the target differs on nearly every row (%d classes in %lld rows), so no "
            "class can be learned; %s",
            data->name, classes->count, (long long)found->rows,
            classes->values == NULL ? "check that it is the column to predict"
                                    : "for amounts, give --loss squared");
    }
    if (classes->count > 2 && task->loss->task == SF_TWO_CLASSES) {
        return SF_FAIL(error, STEADFIT_BAD_DATA,
                       "the %s loss needs two classes, and %s has %d (%s); give --loss softmax%s",
                       task->loss->name, data->name, classes->count,
                       sf_listing_of(classes->names, classes->count).text,
                       classes->values == NULL ? ""
                                               : " for classes, or --loss squared for amounts");
    }
    return STEADFIT_OK;
}

static steadfit_status choose_positive(const char *positive, sf_classes *classes,
                                       steadfit_error *error) {
    if (positive == NULL) {
        return STEADFIT_OK;
    }
    if (classes->count != 2) {
        return SF_FAIL(
            error, STEADFIT_BAD_ARGUMENT, "--positive needs two classes, and %s",
            classes->count == 0
                ? "this is a regression; --non-negative keeps coefficients from falling below 0"
                : "there are more");
    }
    classes->positive = find_name(classes, positive);
    /* A table may have merged that spelling into another. */
    const bool is_first = strcasecmp(positive, classes->names[0]) == 0;
    if (classes->positive < 0 && is_first != (strcasecmp(positive, classes->names[1]) == 0)) {
        classes->positive = !is_first;
    }
    if (classes->positive < 0) {
        return SF_FAIL(
            error, STEADFIT_BAD_ARGUMENT, "--positive '%s' is not one of the classes %s%s",
            sf_excerpt_of_string(positive).text, sf_listing_of(classes->names, classes->count).text,
            sf_suggest(positive, classes->names, classes->count).text);
    }
    return STEADFIT_OK;
}

static steadfit_status require_numbers(const steadfit_data *data, const sf_loss_kind *loss,
                                       steadfit_error *error) {
    if (data->class_names == NULL) {
        return STEADFIT_OK;
    }
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "the %s loss needs numbers, and the targets of %s are text: %s", loss->name,
                   data->name, sf_listing_of(data->class_names, data->class_name_count).text);
}

/* Otherwise the best intercept is minus infinity. */
static steadfit_status require_some_amount(const steadfit_data *data, const sf_loss_kind *loss,
                                           steadfit_error *error) {
    bool found = !sf_has_log_link(loss);
    for (int64_t row = 0; row < data->x.rows && !found; row++) {
        found = row_counts(data, row) && data->targets[row] != 0;
    }
    return sf_any(data->cluster, found)
               ? STEADFIT_OK
               : SF_FAIL(error, STEADFIT_BAD_DATA,
                         "%s: every target is 0, and %s loss needs some above 0", data->name,
                         loss->name);
}

steadfit_status sf_task_choose(const steadfit_data *data, const sf_loss_kind *loss,
                               const char *positive, sf_arena *memory, sf_task *task,
                               steadfit_error *error) {
    SF_TRY(require_targets(data, error));
    SF_TRY(question_counters(data, error));
    *task = (sf_task){.loss = loss};
    if (loss != NULL && loss->task == SF_REGRESSION) {
        SF_TRY(require_numbers(data, loss, error));
        SF_TRY(require_some_amount(data, loss, error));
        return choose_positive(positive, &task->classes, error);
    }
    SF_SCOPED_ARENA(scratch);
    int32_t limit =
        loss == NULL && data->class_names == NULL ? SF_MOST_IMPLIED_CLASSES : SF_MAX_CLASSES;
    limit = limit < sf_global_rows(&data->x) ? limit : (int32_t)sf_global_rows(&data->x);
    const census found = take_census(data, limit, &scratch);
    if (found.values == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    if (loss == NULL) {
        SF_TRY(imply_loss(data, &found, &task->loss, error));
    }
    if (task->loss->task != SF_REGRESSION) {
        SF_TRY(list_classes(data, &found, memory, task, error));
    }
    return choose_positive(positive, &task->classes, error);
}

/* ---- Encoding -------------------------------------------------------------------------- */

static steadfit_status name_unknown_class(const sf_task *task, const steadfit_data *data,
                                          int64_t row, steadfit_error *error) {
    char number[SF_NUMBER_BYTES];
    sf_format_number(data->targets[row], number);
    const char *name =
        data->class_names == NULL ? number : data->class_names[(int32_t)data->targets[row]];
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "%s, row %lld: the class '%s' is not one of the model's: %s", data->name,
                   sf_data_row_number(data, row), sf_excerpt_of_string(name).text,
                   sf_listing_of(task->classes.names, task->classes.count).text);
}

static steadfit_status encode_classes(const sf_task *task, const steadfit_data *data,
                                      double *targets, steadfit_error *error) {
    SF_SCOPED_ARENA(scratch);
    const sf_classes *classes = &task->classes;
    int32_t *class_of_code = SF_NEW(&scratch, int32_t, data->class_name_count);
    if (class_of_code == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    for (int32_t code = 0; code < data->class_name_count; code++) {
        class_of_code[code] = find_name(classes, data->class_names[code]);
    }
    const bool is_text = data->class_name_count > 0;
    const bool is_signed = task->loss->task == SF_TWO_CLASSES;
    const bool by_sign = is_signed && !is_text && classes->values != NULL;
    for (int64_t row = 0; row < data->x.rows; row++) {
        const double target = data->targets[row];
        targets[row] = by_sign ? sign_of(classes->values, classes->positive, target) : 0;
        if (targets[row] != 0) {
            continue;
        }
        int32_t position = is_text ? class_of_code[(int32_t)target] : find_number(classes, target);
        if (position < 0) {
            if (row_counts(data, row)) {
                return name_unknown_class(task, data, row, error);
            }
            position = 0;
        }
        targets[row] = is_signed ? 2 * (position == classes->positive) - 1 : position;
    }
    return STEADFIT_OK;
}

static steadfit_status name_outside_target(const sf_loss_kind *loss, const steadfit_data *data,
                                           int64_t row, steadfit_error *error) {
    const double target = data->targets[row];
    char number[SF_NUMBER_BYTES];
    sf_format_number(target, number);
    const sf_row_name place = sf_data_name_row(data, row);
    return SF_FAIL(error, STEADFIT_BAD_DATA,
                   "%s, %s: the target %s %s, which %s loss does not allow%s", data->name,
                   place.text, number, sf_target_fault(loss, target), loss->name,
                   target == 0 ? "; --loss tweedie allows zeros" : "");
}

/* A row of weight 0 may hold anything, but its loss must be finite. */
static steadfit_status check_amounts(const sf_loss_kind *loss, const steadfit_data *data,
                                     sf_arena *memory, const double **targets,
                                     steadfit_error *error) {
    double *mended = NULL;
    for (int64_t row = 0; row < data->x.rows; row++) {
        if (sf_target_fault(loss, data->targets[row]) == NULL) {
            continue;
        }
        if (row_counts(data, row)) {
            return name_outside_target(loss, data, row, error);
        }
        if (mended == NULL) {
            *targets = mended = SF_NEW(memory, double, data->x.rows);
            if (mended == NULL) {
                return SF_OUT_OF_MEMORY(error);
            }
            memcpy(mended, data->targets, (size_t)data->x.rows * sizeof *mended);
        }
        mended[row] = 1;
    }
    return STEADFIT_OK;
}

steadfit_status sf_task_encode(const sf_task *task, const steadfit_data *data, sf_arena *memory,
                               const double **targets, steadfit_error *error) {
    SF_TRY(require_targets(data, error));
    if (task->loss->task == SF_REGRESSION) {
        *targets = data->targets;
        SF_TRY(require_numbers(data, task->loss, error));
        return sf_has_log_link(task->loss)
                   ? sf_agree(data->cluster,
                              check_amounts(task->loss, data, memory, targets, error), error)
                   : STEADFIT_OK;
    }
    double *encoded = SF_NEW(memory, double, data->x.rows);
    *targets = encoded;
    return encoded != NULL ? encode_classes(task, data, encoded, error) : SF_OUT_OF_MEMORY(error);
}
