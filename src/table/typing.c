#include "table/finish.h"

#include "base/error.h"
#include "base/scalar.h"
#include "model/model.h"
#include "platform/parallel.h"
#include "table/bags.h"
#include "table/contents.h"
#include "table/texts.h"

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
                    .largest_fraction = sf_largest_fraction(column),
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
    } else if (kind == SF_COLUMN_NUMBER && sf_is_counter(frame, column)) {
        column->encoding = sf_counter_encoding(frame, column);
    }
}

typedef enum padding { PADS_CODES, PADS_SOME, PADS_DECIMALS, PADS_SIGNED_DECIMALS } padding;

/* Postcodes and months are padded to one width. Elsewhere a leading zero may be a slip. Numbers
 * must be words by now. */
static padding padding_of(const sf_frame_column *column) {
    const sf_contents *contents = &column->contents;
    size_t width = 0;
    bool have_one_width = true;
    bool has_decimals = false;
    bool has_signs = false;
    double padded = 0;
    for (int32_t word = 0; word < column->words.count; word++) {
        const sf_cell text = sf_names_cell(&column->words, word);
        if (contents->meanings[word] != SF_MEANS_NUMBER || contents->copies[word] == 0) {
            continue;
        }
        has_decimals |= contents->values[word] != trunc(contents->values[word]);
        has_signs |= contents->values[word] < 0;
        have_one_width &= width == 0 || width == text.length;
        width = text.length;
        padded += sf_has_leading_zero(text) ? contents->copies[word] : 0;
    }
    if (has_decimals) {
        return has_signs ? PADS_SIGNED_DECIMALS : PADS_DECIMALS;
    }
    return have_one_width || 2 * padded >= contents->of_meaning[SF_MEANS_NUMBER] ? PADS_CODES
                                                                                 : PADS_SOME;
}

static steadfit_status ask_about_zeros(const sf_frame *frame, const sf_frame_column *column,
                                       steadfit_error *error) {
    for (int64_t row = 0; row < frame->rows; row++) {
        const double cell = sf_frame_cell(column, row);
        if (sf_meaning_of(column, cell) == SF_MEANS_NUMBER &&
            sf_has_leading_zero(sf_names_cell(&column->words, sf_cell_word(cell)))) {
            return sf_refuse_cell(frame, column, row, error,
                                  "may be a code or an amount; give the column to --categorical, "
                                  "--numeric or --ignore");
        }
    }
    return STEADFIT_OK;
}

/* For a column of numbers, some of which have leading zeros. Whole numbers that repeat are codes,
 * and decimals that do not, or that have signs, are amounts. */
static steadfit_status encode_padded(const sf_frame *frame, sf_frame_column *column,
                                     steadfit_error *error) {
    if (sf_is_counter(frame, column)) {
        column->encoding = sf_counter_encoding(frame, column);
        return STEADFIT_OK;
    }
    SF_TRY(sf_turn_into_words(frame, column, error));
    SF_TRY(sf_choose_levels(frame, column, true, error));
    const padding found = padding_of(column);
    const bool repeats = column->encoding.kind != SF_COLUMN_FREE_TEXT;
    if (sf_is_named_like_id(frame, column) || (found == PADS_CODES && repeats)) {
        return STEADFIT_OK;
    }
    if (found != PADS_SIGNED_DECIMALS && (found != PADS_DECIMALS || repeats)) {
        return sf_agree(frame->data->cluster, ask_about_zeros(frame, column, error), error);
    }
    encode_numbers(frame, column, SF_COLUMN_NUMBER);
    return sf_refuse_strays(frame, column, SF_USABLE_NUMBERS, error);
}

static steadfit_status encode_text(const sf_frame *frame, sf_frame_column *column,
                                   steadfit_error *error) {
    const double cells = sf_cells_meaning(column, SF_NOT_MISSING);
    column->is_mixed = 2 * sf_cells_meaning(column, SF_ANY_NUMBERS) >= cells;
    SF_TRY(sf_refuse_mixture(frame, column, error));
    if (2 * sf_cells_meaning(column, SF_ANY_DATES) > cells) {
        column->encoding.kind = SF_COLUMN_UNCLEAR_DATE;
        return STEADFIT_OK;
    }
    return sf_choose_levels(frame, column, true, error);
}

static steadfit_status choose_encoding(const sf_frame *frame, sf_frame_column *column,
                                       steadfit_error *error) {
    const bool is_open = column->demand == SF_DEMAND_NOTHING;
    if (sf_cells_meaning(column, SF_NOT_MISSING) == 0) {
        column->encoding.kind = SF_COLUMN_EMPTY;
    } else if (column->demand == SF_DEMAND_LEVELS) {
        SF_TRY(sf_turn_into_words(frame, column, error));
        SF_TRY(column->is_text ? sf_bag_texts(frame, column, error)
                               : sf_choose_levels(frame, column, false, error));
    } else if (sf_is_nearly_all(column, SF_CLEAR_DATES)) {
        SF_TRY(sf_refuse_strays(frame, column, SF_CLEAR_DATES, error));
        encode_numbers(frame, column, SF_COLUMN_DATE);
    } else if (is_open && !sf_is_numeric(column)) {
        SF_TRY(encode_text(frame, column, error));
    } else if (is_open && column->contents.has_leading_zeros) {
        SF_TRY(encode_padded(frame, column, error));
    } else {
        SF_TRY(sf_refuse_strays(frame, column, SF_USABLE_NUMBERS, error));
        encode_numbers(frame, column, SF_COLUMN_NUMBER);
    }
    return column->memory.failed ? SF_OUT_OF_MEMORY(error) : STEADFIT_OK;
}

static steadfit_status follow_encoding(const sf_frame *frame, sf_frame_column *column,
                                       steadfit_error *error) {
    const sf_column_kind kind = column->encoding.kind;
    if (sf_column_is_numeric(&column->encoding)) {
        return sf_refuse_strays(frame, column,
                                kind == SF_COLUMN_DATE ? SF_CLEAR_DATES : SF_USABLE_NUMBERS, error);
    }
    SF_TRY(sf_turn_into_words(frame, column, error));
    return kind == SF_COLUMN_TEXT ? sf_bag_texts(frame, column, error)
                                  : sf_match_levels(column, error);
}

static steadfit_status type_column(const sf_frame *frame, sf_frame_column *column,
                                   steadfit_error *error) {
    column->is_callers = !frame->is_file;
    SF_TRY(sf_read_words(frame, column, error));
    if (column->has_days) {
        column->contents.of_meaning[SF_MEANS_DATE] = column->contents.of_meaning[SF_MEANS_NUMBER];
        column->contents.of_meaning[SF_MEANS_NUMBER] = 0;
    }
    return frame->model == NULL ? choose_encoding(frame, column, error)
                                : follow_encoding(frame, column, error);
}

/* ---- All of them ----------------------------------------------------------------------- */

static steadfit_status record_encodings(const sf_frame *frame) {
    sf_schema *schema = frame->data->schema;
    if (frame->model != NULL) {
        sf_schema_borrow(schema, frame->model->schema);
    }
    schema->columns = SF_NEW(&schema->memory, sf_column, frame->feature_count);
    for (int32_t j = 0; !schema->memory.failed && j < frame->feature_count; j++) {
        const sf_column *encoding = &frame->features[j]->encoding;
        sf_column *kept = &schema->columns[schema->column_count++];
        *kept = *encoding;
        kept->name = sf_schema_keep(schema, frame->features[j]->name);
        kept->position = frame->features[j] - frame->columns;
        if (frame->model != NULL) {
            continue;
        }
        kept->unit = sf_schema_keep(schema, encoding->unit);
        kept->levels = kept->level_count == 0
                           ? NULL
                           : SF_NEW(&schema->memory, const char *, kept->level_count);
        for (int32_t k = 0; kept->levels != NULL && k < kept->level_count; k++) {
            kept->levels[k] = sf_schema_keep(schema, encoding->levels[k]);
        }
        kept->idfs =
            encoding->idfs == NULL ? NULL : SF_NEW(&schema->memory, double, kept->level_count);
        for (int32_t k = 0; kept->idfs != NULL && k < kept->level_count; k++) {
            kept->idfs[k] = encoding->idfs[k];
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
