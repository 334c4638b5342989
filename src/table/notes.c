#include "table/finish.h"

#include <stdio.h>

#include "base/error.h"
#include "table/contents.h"

typedef struct remark {
    char text[SF_LONGEST_REMARK];
    char redacted[40]; /* the same without the cell that it quotes; empty if it quotes none */
} remark;

/* Whether the note is about the column. It may say more about it. */
typedef bool (*concerns)(const sf_frame_column *column, remark *more);

#define SAY(more, ...) ((void)snprintf((more)->text, sizeof(more)->text, __VA_ARGS__), true)

static const char *plural(double count) {
    return count == 1 ? "" : "s";
}

static bool is_category(const sf_frame_column *column) {
    return column->encoding.kind == SF_COLUMN_CATEGORY;
}

static bool is_mixed(const sf_frame_column *column, remark *more) {
    (void)more;
    return column->is_mixed;
}

static bool is_date(const sf_frame_column *column, remark *more) {
    static const char *const ORDERS[] = {"", " (day first)", " (month first)"};
    return column->encoding.kind == SF_COLUMN_DATE &&
           SAY(more, "%s", ORDERS[column->encoding.date_order]);
}

static bool has_unit(const sf_frame_column *column, remark *more) {
    const char *unit = column->encoding.unit;
    return unit != NULL && SAY(more, " (%s%s)", sf_excerpt_of_string(unit).text,
                               strcmp(unit, "%") == 0 ? ", as a fraction" : "");
}

static bool has_accounting_negatives(const sf_frame_column *column, remark *more) {
    (void)more;
    return column->encoding.kind == SF_COLUMN_NUMBER && column->contents.has_accounting_negatives;
}

static bool has_missing(const sf_frame_column *column, remark *more) {
    const double cells = column->contents.of_meaning[SF_MEANS_MISSING];
    return cells > 0 && sf_column_is_used(&column->encoding) && SAY(more, " (%.0f)", cells);
}

static bool has_oddity(const sf_oddity *oddity, remark *more) {
    (void)snprintf(more->redacted, sizeof more->redacted, " (%.0f cell%s)", oddity->cells,
                   plural(oddity->cells));
    return oddity->cells > 0 && SAY(more, " (%.0f cell%s, such as '%s')", oddity->cells,
                                    plural(oddity->cells), oddity->example.text);
}

static bool has_unseen(const sf_frame_column *column, remark *more) {
    return is_category(column) && has_oddity(&column->oddities->others, more);
}

static bool has_respelled(const sf_frame_column *column, remark *more) {
    return is_category(column) && has_oddity(&column->oddities->respelled, more);
}

/* Lists the columns that `test` accepts or, without one, those of the kind. */
static steadfit_status note(const sf_frame *frame, const char *lead, concerns test,
                            sf_column_kind kind) {
    sf_column_list list = {.is_brief = test == has_missing && frame->model == NULL};
    sf_column_list redacted = list;
    for (int32_t j = 0; j < frame->feature_count; j++) {
        const sf_frame_column *column = frame->features[j];
        remark more;
        more.text[0] = more.redacted[0] = '\0';
        if (test != NULL ? !test(column, &more) : column->encoding.kind != kind) {
            continue;
        }
        sf_list_column_name(&list, column->name, more.text);
        if (more.redacted[0] != '\0') {
            sf_list_column_name(&redacted, column->name, more.redacted);
        }
    }
    steadfit_error *error = frame->run->error;
    if (list.used > 0) {
        SF_TRY(sf_data_note(frame->data, error, "%s: %s", lead, list.text));
    }
    return redacted.used == 0
               ? STEADFIT_OK
               : sf_data_redact_note(frame->data, error, "%s: %s", lead, redacted.text);
}

#define LOOKS "letter case, spacing or zeros"
#define RESPELLED_CLASS "read as a class that differs only in " LOOKS
#define ACCOUNTING_NEGATIVES "numbers such as (12) or 12- are read as negative"

enum { IN_TRAINING = 1, IN_SCORING = 2 };

static const struct {
    unsigned when;
    sf_column_kind kind;
    concerns test;
    const char *lead;
} NOTES[] = {
    {IN_TRAINING, .test = is_mixed, .lead = "read as text, for mixing numbers with words"},
    {IN_TRAINING, .test = is_date, .lead = "dates, read as days since 1970"},
    {IN_TRAINING, .test = has_unit, .lead = "numbers with a unit"},
    {IN_TRAINING | IN_SCORING, .test = has_accounting_negatives, .lead = ACCOUNTING_NEGATIVES},
    {IN_TRAINING, .test = has_missing, .lead = "missing cells, imputed and given an indicator"},
    {IN_SCORING, .test = has_missing, .lead = "missing cells, imputed"},
    {IN_SCORING, .test = has_unseen, .lead = "unseen levels, or rare in training"},
    {IN_TRAINING | IN_SCORING, .test = has_respelled,
     .lead = "read as a level that differs only in " LOOKS},
    {IN_TRAINING, SF_COLUMN_EMPTY, .lead = "left out as empty"},
    {IN_TRAINING, SF_COLUMN_CONSTANT, .lead = "left out as constant"},
    {IN_TRAINING, SF_COLUMN_COUNTER, .lead = "left out as a row counter (--numeric keeps it)"},
    {IN_TRAINING, SF_COLUMN_FREE_TEXT, .lead = "left out as free text (--text reads its words)"},
    {IN_TRAINING, SF_COLUMN_UNCLEAR_DATE,
     .lead = "left out as times, or dates whose order or century is unclear (write 2024-01-31)"},
};

static steadfit_status note_target(const sf_frame *frame) {
    steadfit_data *data = frame->data;
    steadfit_error *error = frame->run->error;
    const sf_frame_column *target = frame->target;
    const bool is_text = data->class_names != NULL;
    remark more = {"", ""};
    if (data->positions != NULL) {
        const char *spelling = is_text ? sf_missing_spelling(target, NULL) : NULL;
        if (spelling != NULL) {
            (void)SAY(&more,
                      " ('%s' means missing; give the target to --verbatim if it is a class)",
                      spelling);
        }
        SF_TRY(sf_data_note(data, error, "rows left out for having no target: %lld%s",
                            (long long)data->rows_without_target, more.text));
    }
    if (target->is_mixed) {
        SF_TRY(sf_data_note(data, error, "the target mixes numbers with words, so it is text"));
    }
    if (is_text && has_oddity(&target->oddities->respelled, &more)) {
        SF_TRY(sf_data_note(data, error, RESPELLED_CLASS "%s", more.text));
        SF_TRY(sf_data_redact_note(data, error, RESPELLED_CLASS "%s", more.redacted));
    }
    return !is_text && target->contents.has_accounting_negatives
               ? sf_data_note(data, error, "in the target, " ACCOUNTING_NEGATIVES)
               : STEADFIT_OK;
}

steadfit_status sf_write_notes(const sf_frame *frame) {
    if (frame->target != NULL) {
        SF_TRY(note_target(frame));
    }
    for (int kind = SF_COLUMN_CATEGORY; kind <= SF_COLUMN_TEXT && frame->model == NULL; kind++) {
        const sf_levels_note levels = sf_note_levels(frame->data->schema, kind);
        if (levels.text[0] != '\0') {
            SF_TRY(sf_data_note(frame->data, frame->run->error, "%s", levels.text));
        }
    }
    for (size_t k = 0; k < sizeof NOTES / sizeof *NOTES; k++) {
        if ((NOTES[k].when & (frame->model == NULL ? IN_TRAINING : IN_SCORING)) != 0) {
            SF_TRY(note(frame, NOTES[k].lead, NOTES[k].test, NOTES[k].kind));
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_require_features(const sf_frame *frame) {
    if (frame->model != NULL || frame->more_columns_follow ||
        sf_schema_features(frame->data->schema) > 0) {
        return STEADFIT_OK;
    }
    char reasons[800] = "";
    size_t used = 0;
    for (size_t k = 0; k < json_array_size(frame->data->notes) && used < sizeof reasons; k++) {
        used += (size_t)snprintf(reasons + used, sizeof reasons - used, "; %s",
                                 json_string_value(json_array_get(frame->data->notes, k)));
    }
    return SF_FAIL(frame->run->error, STEADFIT_BAD_DATA, "%s has no column left to predict from%s",
                   frame->data->name, reasons);
}
