#include "table/typing.h"

#include "base/error.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "table/contents.h"
#include "table/counts.h"
#include "table/levels.h"

/* ---- Row counters ---------------------------------------------------------------------- */

static bool is_lower(char byte) {
    return byte >= 'a' && byte <= 'z';
}

/* id, user_id and PassengerId, but not lipid; and what pandas and R call a saved index. */
static bool is_named_like_id(const sf_frame *frame, const sf_frame_column *column) {
    static const char *const NAMES[] = {"id",  "unnamed: 0", "rownames", "row", "index",
                                        "idx", "no",         "nr",       "#"};
    const sf_cell name = sf_cell_of(column->name);
    for (size_t k = 0; k < sizeof NAMES / sizeof *NAMES; k++) {
        if (sf_cell_is_spelled(name, NAMES[k])) {
            return true;
        }
    }
    if (name.length < 3 || !sf_cell_is_spelled((sf_cell){name.text + name.length - 2, 2}, "id")) {
        return column->is_unnamed && frame->data->schema->headless_width == 0;
    }
    const char before = name.text[name.length - 3];
    return strchr(" _.-", before) != NULL ||
           (is_lower(before) && name.text[name.length - 2] == 'I');
}

/* A series measured once a day or at each age counts its rows too. */
static bool is_named_like_time(const sf_frame_column *column) {
    static const char *const PARTS[] = {"time",    "second", "minute", "hour", "day",
                                        "week",    "month",  "year",   "age",  "period",
                                        "quarter", "step",   "dose",   "epoch"};
    for (size_t k = 0; k < sizeof PARTS / sizeof *PARTS; k++) {
        if (strcasestr(column->name, PARTS[k]) != NULL) {
            return true;
        }
    }
    return sf_cell_is_spelled(sf_cell_of(column->name), "t");
}

static double value_at(const sf_frame_column *column, int64_t row) {
    return sf_value_of(column, sf_frame_cell(column, row));
}

/* How a stretch of a column's values runs. Its ends are NaN if it has none. */
typedef struct trend {
    double first, last;
    bool is_whole, rises, counts;
} trend;

static void extend(trend *so_far, trend next) {
    if (isnan(so_far->first)) {
        *so_far = next;
    } else if (!isnan(next.first)) {
        so_far->is_whole &= next.is_whole;
        so_far->rises &= next.rises && next.first > so_far->last;
        so_far->counts &= next.counts && next.first == so_far->last + 1;
        so_far->last = next.last;
    }
}

/* Only rows that are left out, such as a line of units or a footnote, lack a value here. With
 * `only_counting`, it stops where the values no longer count. */
static trend trend_of(const sf_frame *frame, const sf_frame_column *column, bool only_counting,
                      sf_arena *memory) {
    const trend none = {NAN, NAN, true, true, true};
    trend own = none;
    for (int64_t row = 0; row < frame->rows && (only_counting ? own.counts : own.is_whole); row++) {
        const double value = value_at(column, row);
        if (!isnan(value)) {
            extend(&own, (trend){value, value, value == trunc(value), true, true});
        }
    }
    sf_place shares;
    const trend *each =
        sf_gather_across(frame->data->cluster, &own, 1, sizeof own, memory, &shares);
    trend whole = none;
    for (int64_t k = 0; k < shares.total && each != NULL; k++) {
        extend(&whole, each[k]);
    }
    return whole;
}

static bool are_distinct(const sf_frame *frame, const sf_frame_column *column, sf_arena *memory) {
    double *values = SF_NEW(memory, double, frame->rows);
    if (memory->failed) {
        return false;
    }
    for (int64_t row = 0; row < frame->rows; row++) {
        values[row] = value_at(column, row);
    }
    sf_place rows;
    values =
        sf_gather_across(frame->data->cluster, values, frame->rows, sizeof *values, memory, &rows);
    SF_SCOPED_NAMES(seen);
    for (int64_t row = 0; row < rows.total && values != NULL; row++) {
        const int32_t known = seen.count;
        const int32_t number =
            isnan(values[row]) ? known
                               : sf_names_add(&seen, (const char *)&values[row], sizeof *values);
        if (number != known) {
            memory->failed |= number < 0;
            return false;
        }
    }
    return true;
}

/* Distinct whole numbers may be prices or years, so the name or the row's own number must agree. */
static bool is_counter(const sf_frame *frame, sf_frame_column *column) {
    enum { FEWEST_ROWS = 20 };
    SF_SCOPED_ARENA(memory);
    const int64_t rows = sf_total_count(frame->data->cluster, frame->rows);
    const bool is_named = is_named_like_id(frame, column);
    const trend found = trend_of(frame, column, !is_named, &memory);
    const bool counts =
        is_named
            ? rows > 2 && found.is_whole && (found.rises || are_distinct(frame, column, &memory))
            : rows >= FEWEST_ROWS && frame->feature_count > 1 && found.counts &&
                  (found.first == 0 || found.first == 1) && !is_named_like_time(column);
    column->memory.failed |= memory.failed;
    return counts;
}

/* ---- One column ------------------------------------------------------------------------ */

static void encode_numbers(const sf_frame *frame, sf_frame_column *column, sf_column_kind kind) {
    sf_contents all = column->contents;
    for (int32_t word = 0; word < column->words.count; word++) {
        if (all.copies[word] > 0 && !isnan(all.values[word])) {
            all.weight += all.weights[word];
            all.sum += all.weights[word] * all.values[word];
            all.lowest = sf_min(all.lowest, all.values[word]);
            all.highest = sf_max(all.highest, all.values[word]);
        }
    }
    const double mean = all.sum / all.weight;
    const bool has_missing = all.of_meaning[SF_MEANS_MISSING] > 0;
    column->encoding =
        (sf_column){.kind = kind,
                    .fill = sf_clamp(isnan(mean) ? 0 : mean, all.lowest, all.highest),
                    .unit = all.unit,
                    .date_order = all.date_order,
                    .marks_missing = has_missing};
    if (column->demand == SF_DEMAND_NUMBERS || has_missing) {
        return;
    }
    /* Without an intercept, a constant is the user's own. In a certified run, no single row may
     * decide whether a column is used. */
    const bool keeps_constant =
        sf_certifies(frame->options) || (frame->options->objective.no_intercept && all.lowest != 0);
    if (all.lowest == all.highest && !keeps_constant) {
        column->encoding = (sf_column){.kind = SF_COLUMN_CONSTANT};
    } else if (kind == SF_COLUMN_NUMBER && is_counter(frame, column)) {
        column->encoding = (sf_column){.kind = SF_COLUMN_COUNTER};
    }
}

static steadfit_status choose_encoding(const sf_frame *frame, sf_frame_column *column,
                                       steadfit_error *error) {
    const bool is_open = column->demand != SF_DEMAND_LEVELS;
    if (sf_cells_meaning(column, SF_NOT_MISSING) == 0) {
        column->encoding.kind = SF_COLUMN_EMPTY;
    } else if (is_open && sf_is_nearly_all(column, SF_CLEAR_DATES)) {
        SF_TRY(sf_refuse_strays(frame, column, SF_CLEAR_DATES, error));
        encode_numbers(frame, column, SF_COLUMN_DATE);
    } else if (column->demand == SF_DEMAND_NUMBERS || (is_open && sf_is_numeric(column))) {
        SF_TRY(sf_refuse_strays(frame, column, SF_USABLE_NUMBERS, error));
        encode_numbers(frame, column, SF_COLUMN_NUMBER);
    } else if (is_open && 2 * sf_cells_meaning(column, SF_ANY_DATES) >
                              sf_cells_meaning(column, SF_NOT_MISSING)) {
        column->encoding.kind = SF_COLUMN_UNCLEAR_DATE;
    } else {
        column->is_mixed = is_open && 2 * sf_cells_meaning(column, SF_ANY_NUMBERS) >=
                                          sf_cells_meaning(column, SF_NOT_MISSING);
        SF_TRY(sf_turn_into_words(frame, column, error));
        return sf_choose_levels(column, is_open, error);
    }
    return column->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

static steadfit_status follow_encoding(const sf_frame *frame, sf_frame_column *column,
                                       steadfit_error *error) {
    const sf_column_kind kind = column->encoding.kind;
    if (kind != SF_COLUMN_CATEGORY) {
        return sf_refuse_strays(frame, column,
                                kind == SF_COLUMN_DATE ? SF_CLEAR_DATES : SF_USABLE_NUMBERS, error);
    }
    SF_TRY(sf_turn_into_words(frame, column, error));
    return sf_match_levels(column, error);
}

static steadfit_status type_column(const sf_frame *frame, sf_frame_column *column,
                                   steadfit_error *error) {
    SF_TRY(sf_read_words(frame, column, error));
    return frame->model == NULL ? choose_encoding(frame, column, error)
                                : follow_encoding(frame, column, error);
}

/* ---- All of them ----------------------------------------------------------------------- */

static steadfit_status record_encodings(const sf_frame *frame) {
    sf_schema *schema = frame->data->schema;
    schema->columns = SF_NEW(&schema->memory, sf_column, frame->feature_count);
    for (int32_t j = 0; !schema->memory.failed && j < frame->feature_count; j++) {
        const sf_column *encoding = &frame->features[j]->encoding;
        sf_column *kept = &schema->columns[schema->column_count++];
        *kept = *encoding;
        kept->name = sf_schema_keep(schema, frame->features[j]->name);
        kept->unit = sf_schema_keep(schema, encoding->unit);
        kept->levels = kept->level_count == 0
                           ? NULL
                           : SF_NEW(&schema->memory, const char *, kept->level_count);
        for (int32_t k = 0; kept->levels != NULL && k < kept->level_count; k++) {
            kept->levels[k] = sf_schema_keep(schema, encoding->levels[k]);
        }
    }
    return schema->memory.failed ? SF_OUT_OF_MEMORY(frame->run->error) : STEADFIT_OK;
}

/* A thread takes columns in rising order, and stops at its first fault. */
typedef struct typing_fault {
    int64_t column;
    steadfit_error error;
} typing_fault;

typedef struct typing_job {
    const sf_frame *frame;
    typing_fault *faults; /* for each thread */
} typing_job;

static void type_feature(const void *context, int64_t j, int thread) {
    const typing_job *job = context;
    typing_fault *fault = &job->faults[thread];
    if (fault->error.status == STEADFIT_OK) {
        fault->column = j;
        fault->error.status = type_column(job->frame, job->frame->features[j], &fault->error);
    }
}

steadfit_status sf_type_columns(sf_frame *frame) {
    enum { WORK_PER_WORD = 50 };
    SF_TRY(sf_count_cells(frame, frame->features, frame->feature_count, frame->run->error));
    SF_TRY(sf_run_poll(frame->run, "encoding", NAN));
    double work = 0;
    for (int32_t j = 0; j < frame->feature_count; j++) {
        work += (double)WORK_PER_WORD * frame->features[j]->words.count;
    }
    /* The processes of a cluster must take the columns in step, and stop at a fault. */
    const bool in_step = frame->data->cluster != NULL;
    const int threads = in_step ? 1 : sf_run_threads_for(frame->run, work);
    SF_SCOPED_ARENA(memory);
    typing_fault *faults = SF_NEW(&memory, typing_fault, threads);
    if (faults == NULL) {
        return SF_OUT_OF_MEMORY(frame->run->error);
    }
    sf_for_each_dynamic(threads, frame->feature_count, type_feature, &(typing_job){frame, faults});
    const typing_fault *first = NULL;
    for (const typing_fault *fault = faults; fault < faults + threads; fault++) {
        if (fault->error.status != STEADFIT_OK &&
            (first == NULL || fault->column < first->column)) {
            first = fault;
        }
    }
    if (first != NULL) {
        return SF_FAIL(frame->run->error, first->error.status, "%s", first->error.message);
    }
    return record_encodings(frame);
}
