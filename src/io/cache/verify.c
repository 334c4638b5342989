#include "io/cache/file.h"

#include <limits.h>
#include <math.h>

#include "base/error.h"
#include "base/scalar.h"
#include "base/text.h"
#include "dataset/survey.h"
#include "linalg/paging.h"
#include "linalg/rows.h"
#include "platform/jobs.h"

static const char STAGE[] = "checking the cache";

/* A job's bytes are still in the processor's cache when their checksums are done. */
enum { JOB_ITEMS = SF_CACHE_BLOCK / sizeof(double) };

typedef struct verifier {
    const sf_cache_file *file;
    const steadfit_data *data;
    sf_range items;
    int jobs;
} verifier;

static steadfit_status check_range(const sf_cache_file *file, const void *array, size_t item_size,
                                   sf_range items, const sf_run *run) {
    return sf_cache_check(file, array, item_size, items.first, items.first + items.count,
                          run->error);
}

static steadfit_status run_over(const sf_run *run, verifier work, sf_job *job) {
    const int64_t jobs = (work.items.count + JOB_ITEMS - 1) / JOB_ITEMS;
    return sf_run_jobs(run, STAGE, jobs, 8.0 * JOB_ITEMS, job, &work);
}

/* ---- What each row has ----------------------------------------------------------------- */

/* Whether items `from` up to and with `last` lie in [0, most], and each is `step` or more past the
 * one before. */
static bool rises(const int64_t *items, int64_t from, int64_t last, int64_t step, int64_t most) {
    bool sound = items[from] >= 0 && items[last] <= most;
    for (int64_t i = from; sound && i < last; i++) {
        sound = items[i] <= most && items[i] + step <= items[i + 1];
    }
    return sound;
}

/* The part that is at fault in the row, or NULL. */
static const char *fault_of_row(const steadfit_data *data, int64_t row) {
    const double target = data->targets != NULL ? data->targets[row] : 0;
    const int32_t classes = data->class_name_count;
    if (classes > 0 ? !(target >= 0 && target < classes && target == (int32_t)target)
                    : !isfinite(target)) {
        return "targets";
    }
    if (data->weights != NULL &&
        sf_weight_fault(data->weights[row], data->weights_are_counts) != NULL) {
        return "weights";
    }
    if (data->offsets != NULL && !isfinite(data->offsets[row])) {
        return "score offsets";
    }
    if (data->groups != NULL && (data->groups[row] < 0 || data->groups[row] >= data->group_count)) {
        return "groups";
    }
    return data->unknown_squares == NULL || data->unknown_squares[row] >= 0 ? NULL : "row norms";
}

static steadfit_status verify_some_rows(void *context, int64_t job, int worker, const sf_run *run) {
    (void)worker;
    const verifier *work = context;
    const sf_cache_file *file = work->file;
    const steadfit_data *data = work->data;
    const sf_range rows = sf_block_at(work->items, job * JOB_ITEMS, JOB_ITEMS);
    const int64_t end = rows.first + rows.count;
    const int64_t next = sf_min_count(end, data->x.rows - 1);
    SF_TRY(sf_cache_check(file, data->x.offsets, sizeof(int64_t), rows.first, end + 1, run->error));
    SF_TRY(
        sf_cache_check(file, data->positions, sizeof(int64_t), rows.first, next + 1, run->error));
    SF_TRY(check_range(file, data->unknown_squares, sizeof(double), rows, run));
    SF_TRY(check_range(file, data->targets, sizeof(double), rows, run));
    SF_TRY(check_range(file, data->weights, sizeof(double), rows, run));
    SF_TRY(check_range(file, data->offsets, sizeof(double), rows, run));
    SF_TRY(check_range(file, data->groups, sizeof(int32_t), rows, run));

    const char *fault = NULL;
    const int64_t entries = (int64_t)(file->header->sizes[SF_SECTION_INDICES] / sizeof(int32_t));
    if (data->x.offsets != NULL && !rises(data->x.offsets, rows.first, end, 0, entries)) {
        fault = "offsets";
    } else if (data->positions != NULL &&
               !rises(data->positions, rows.first, next, 1, sf_data_source_rows(data) - 1)) {
        fault = "row positions";
    }
    for (int64_t row = rows.first; row < end && fault == NULL; row++) {
        fault = fault_of_row(data, row);
    }
    return fault == NULL ? STEADFIT_OK : sf_cache_invalid(file, fault, run->error);
}

static steadfit_status verify_some_positions(void *context, int64_t job, int worker,
                                             const sf_run *run) {
    (void)worker;
    const verifier *work = context;
    const sf_cache_file *file = work->file;
    const sf_storage *storage = &work->data->storage;
    const sf_range range = sf_block_at(work->items, job * JOB_ITEMS, JOB_ITEMS);
    const int64_t *starts = storage->id_starts.start;
    const char *text = storage->id_text.start;
    const int64_t size = (int64_t)storage->id_text.size;
    SF_TRY(check_range(file, storage->lines.start, sizeof(int64_t), range, run));
    if (starts == NULL) {
        return STEADFIT_OK;
    }
    const int64_t end = range.first + range.count;
    const int64_t last = sf_min_count(end, sf_data_source_rows(work->data) - 1);
    SF_TRY(sf_cache_check(file, starts, sizeof *starts, range.first, last + 1, run->error));
    if (!rises(starts, range.first, last, 1, size - 1)) {
        return sf_cache_invalid(file, "ids", run->error);
    }
    SF_TRY(sf_cache_check(file, text, 1, starts[range.first], last == end ? starts[end] : size,
                          run->error));
    for (int64_t at = range.first; at < end; at++) {
        const int64_t length = (at < last ? starts[at + 1] : size) - starts[at] - 1;
        if (text[starts[at] + length] != '\0' || !sf_is_utf8(text + starts[at], (size_t)length)) {
            return sf_cache_invalid(file, "ids", run->error);
        }
    }
    return STEADFIT_OK;
}

/* What no single row shows: groups are numbered as they appear, and some row has a weight. */
static const char *fault_of_whole(const steadfit_data *data) {
    int32_t groups = 0;
    for (int64_t row = 0; data->groups != NULL && row < data->x.rows; row++) {
        if (data->groups[row] > groups) {
            return "groups";
        }
        groups += data->groups[row] == groups;
    }
    double total = data->weights == NULL;
    for (int64_t row = 0; data->weights != NULL && row < data->x.rows; row++) {
        total += data->weights[row];
    }
    if (groups != data->group_count) {
        return "groups";
    }
    return isnormal(total) ? NULL : "weights";
}

/* A row that was left out goes with the row before it. */
static int64_t first_position(const steadfit_data *data, int64_t row) {
    if (row == data->x.rows) {
        return sf_data_source_rows(data);
    }
    return row == 0 ? 0 : sf_data_position(data, row);
}

steadfit_status sf_verify_rows(const sf_run *run, const sf_cache_file *file,
                               const steadfit_data *data, sf_range rows, sf_range *positions) {
    const sf_range columns = {0, data->fixed_spreads == NULL ? 0 : data->x.columns};
    SF_TRY(check_range(file, data->fixed_spreads, sizeof(double), columns, run));
    for (int64_t j = 0; j < columns.count; j++) {
        if (!(data->fixed_spreads[j] == 0 ||
              (data->fixed_spreads[j] >= 1e-150 && data->fixed_spreads[j] <= 1e150))) {
            return sf_cache_invalid(file, "spreads", run->error);
        }
    }
    /* A shard without rows still reads the offset and the position of the row after it. */
    const sf_range checked = {rows.first, rows.count > 0 ? rows.count : 1};
    SF_TRY(run_over(run, (verifier){file, data, checked, 0}, verify_some_rows));
    const char *fault = rows.count == data->x.rows ? fault_of_whole(data) : NULL;
    if (fault != NULL) {
        return sf_cache_invalid(file, fault, run->error);
    }
    positions->first = first_position(data, rows.first);
    positions->count = first_position(data, rows.first + rows.count) - positions->first;
    return run_over(run, (verifier){file, data, *positions, 0}, verify_some_positions);
}

/* ---- The matrix ------------------------------------------------------------------------ */

static bool is_sound(const sf_run *run, const steadfit_data *data, sf_range rows) {
    double squares[SF_BLOCK_ROWS];
    const sf_matrix block = sf_matrix_rows(&data->x, rows);
    const sf_survey survey = sf_survey_rows(run, &block, (sf_range){0, rows.count}, squares);
    bool sound =
        survey.first_nonfinite_row < 0 && survey.first_outside_row < 0 && !survey.unordered;
    /* Other kernels add in another order. */
    for (int64_t i = 0; i < rows.count; i++) {
        const double stored = data->row_squares[rows.first + i];
        sound &= stored >= 0 && fabs(stored - squares[i]) <= 1e-7 * squares[i] + 1e-300;
    }
    return sound;
}

static steadfit_status verify_some_entries(void *context, int64_t job, int worker,
                                           const sf_run *run) {
    (void)worker;
    const verifier *work = context;
    const sf_matrix *x = &work->data->x;
    const sf_range rows = sf_part_of_rows(x, (int)job, work->jobs);
    const int64_t from = sf_matrix_start(x, rows.first);
    const int64_t to = sf_matrix_start(x, rows.first + rows.count);
    SF_TRY(check_range(work->file, work->data->row_squares, sizeof(double), rows, run));
    SF_TRY(sf_cache_check(work->file, x->indices, sizeof(int32_t), from, to, run->error));
    SF_TRY(sf_cache_check(work->file, x->values, sizeof(double), from, to, run->error));
    for (int64_t done = 0; done < rows.count; done += SF_BLOCK_ROWS) {
        if (!is_sound(run, work->data, sf_block_at(rows, done, SF_BLOCK_ROWS))) {
            return sf_cache_invalid(work->file, "values, indices or row norms", run->error);
        }
    }
    sf_rows_passed(x, rows);
    return STEADFIT_OK;
}

steadfit_status sf_verify_entries(const sf_run *run, const sf_cache_file *file,
                                  const steadfit_data *data) {
    const int jobs = (int)sf_min(ceil(sf_product_work(&data->x) / JOB_ITEMS), INT_MAX);
    verifier work = {.file = file, .data = data, .jobs = jobs};
    return sf_run_jobs(run, STAGE, jobs, 4.0 * JOB_ITEMS, verify_some_entries, &work);
}
