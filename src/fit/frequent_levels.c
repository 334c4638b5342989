#include "fit/frequent_levels.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/report.h"
#include "base/text.h"
#include "base/tree.h"
#include "model/model.h"
#include "objective/categories.h"
#include "resample/refit.h"

/* Levels of three words or more, on average. */
static bool holds_sentences(const sf_column *column) {
    int64_t spaces = 0;
    for (int32_t k = 0; k < column->level_count; k++) {
        for (const char *at = column->levels[k]; *at != '\0'; at++) {
            spaces += *at == ' ';
        }
    }
    return spaces >= 2LL * column->level_count;
}

static sf_column_list list_losses(const sf_schema *read, const sf_schema *kept) {
    sf_column_list list = {.is_brief = true};
    for (int64_t j = 0; j < read->column_count; j++) {
        const sf_column *column = &read->columns[j];
        const int32_t lost = column->level_count - kept->columns[j].level_count;
        if (lost > 0) {
            const bool offers_text = lost > column->level_count / 2 && holds_sentences(column);
            char remark[SF_LONGEST_REMARK];
            (void)snprintf(remark, sizeof remark, " (%d%s)", lost,
                           offers_text ? "; --text reads its words" : "");
            sf_list_column_name(&list, column->name, remark);
        }
    }
    return list;
}

/* The reader's notes, in which those on categories and texts count the levels that stay. */
static json_t *recounted_notes(const steadfit_data *data, const sf_schema *kept) {
    json_t *notes = json_array();
    for (size_t k = 0; k < json_array_size(data->notes); k++) {
        const char *text = text_of(json_array_get(data->notes, k));
        sf_levels_note staying;
        for (int kind = SF_COLUMN_CATEGORY; kind <= SF_COLUMN_TEXT; kind++) {
            if (strcmp(text, sf_note_levels(data->schema, kind).text) == 0) {
                staying = sf_note_levels(kept, kind);
                text = staying.text;
            }
        }
        if (text[0] != '\0') {
            sf_json_append(&notes, json_string(text));
        }
    }
    return notes;
}

/* Goes on to the schema, which has fewer levels. */
static steadfit_status narrow(const sf_run *run, sf_schema *schema, json_t *notes,
                              sf_frequent_levels *kept) {
    steadfit_data *noted = SF_NEW(&kept->memory, steadfit_data, 1);
    if (noted == NULL || notes == NULL) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    *noted = *kept->data;
    noted->notes = notes;
    return sf_data_with_levels_of(run, noted, schema, &kept->memory, &kept->data);
}

static steadfit_status leave_out_rare(const sf_run *run, const steadfit_data *data,
                                      const steadfit_options *options, sf_frequent_levels *kept) {
    const int64_t least_rows = options->objective.min_level_rows;
    kept->data = data;
    SF_TRY(sf_schema_without_rare_levels(run, data, NULL, least_rows, &kept->schema));
    if (kept->schema == NULL) {
        return STEADFIT_OK;
    }
    const sf_column_list losses = list_losses(data->schema, kept->schema);
    if (sf_schema_features(kept->schema) == 0) {
        return SF_FAIL(
            run->error, STEADFIT_BAD_DATA,
            "%s has no feature left, since every %s has fewer than %lld rows%s: %s; lower "
            "--min-level-rows",
            data->name, sf_schema_has_text(data->schema) ? "level and word" : "level",
            (long long)least_rows, data->originals != NULL ? " that are not copies" : "",
            losses.text);
    }
    kept->notes = recounted_notes(data, kept->schema);
    sf_json_append(&kept->notes,
                   json_sprintf("%s of fewer than %lld rows get no name or weight in the model "
                                "(--min-level-rows 1 keeps them): %s",
                                sf_schema_has_text(data->schema) ? "levels and words" : "levels",
                                (long long)least_rows, losses.text));
    return narrow(run, kept->schema, kept->notes, kept);
}

/* ---- Lists of names -------------------------------------------------------------------- */

static bool may_list_names(const sf_column *column) {
    return column->kind == SF_COLUMN_CATEGORY && column->level_count >= SF_MANY_SUBJECTS &&
           !column->is_declared && !column->keeps_all_levels;
}

/* Leaves `nameless` NULL if there is none. */
static steadfit_status find_name_lists(const sf_run *run, const sf_loss_kind *loss,
                                       sf_frequent_levels *kept) {
    SF_SCOPED_ARENA(memory);
    const steadfit_data *data = kept->data;
    const bool has_classes =
        data->class_names != NULL || (loss != NULL && loss->task != SF_REGRESSION);
    sf_subject_sample sample = {0};
    for (int64_t j = 0, first = 0; j < data->schema->column_count;
         first += sf_column_features(&data->schema->columns[j++])) {
        const sf_column *own = &data->schema->columns[j];
        sf_subject_column column = {SF_SUBJECT_LEVELS, j, {first, own->level_count}, 0, 0, false};
        if (!may_list_names(own)) {
            continue;
        }
        if (sample.data == NULL) {
            SF_TRY(sf_sample_for_subjects(data, has_classes, &memory, &sample, run->error));
        }
        SF_TRY(sf_judge_subject_column(&sample, &column, run->error));
        if (!column.fixes_target || column.subjects < SF_MANY_SUBJECTS) {
            continue;
        }
        kept->nameless = kept->nameless != NULL ? kept->nameless : sf_schema_copy(data->schema);
        if (kept->nameless == NULL) {
            return SF_OUT_OF_MEMORY(run->error);
        }
        sf_column_keep_levels(&kept->nameless->columns[j], 0, SF_COLUMN_NAMES);
        sf_list_column_name(&kept->name_lists, own->name, "");
        kept->names = column.explained > kept->names.explained ? column : kept->names;
    }
    return STEADFIT_OK;
}

static steadfit_status leave_out_names(const sf_run *run, const sf_loss_kind *loss,
                                       sf_frequent_levels *kept) {
    SF_TRY(find_name_lists(run, loss, kept));
    if (kept->nameless == NULL) {
        return STEADFIT_OK;
    }
    if (sf_schema_features(kept->nameless) == 0) {
        return SF_FAIL(run->error, STEADFIT_BAD_DATA,
                       "%s: the target hardly varies within a level of %s, and there is no other "
                       "feature, so a model would only list names with their labels; if that is "
                       "wanted, give the column to --categorical",
                       kept->data->name, kept->name_lists.text);
    }
    kept->with_names = kept->data;
    kept->nameless_notes = recounted_notes(kept->data, kept->nameless);
    return narrow(run, kept->nameless, kept->nameless_notes, kept);
}

/* ---- Fixed effects --------------------------------------------------------------------- */

/* The rows that a free category absorbs (fit.h) no longer count for their other levels. */
static steadfit_status leave_out_depleted(const sf_run *run, const steadfit_options *options,
                                          sf_command command, sf_frequent_levels *kept) {
    SF_SCOPED_ARENA(memory);
    const steadfit_data *data = kept->data;
    sf_spec spec;
    SF_TRY(sf_spec_resolve(options, data, command, &memory, &spec, run->error));
    const sf_problem outline = {.design = &(sf_design){.run = run, .x = &data->x},
                                .penalty.categories = spec.penalty.categories};
    if (!sf_has_free_category(&outline)) {
        return STEADFIT_OK;
    }
    double *staying = SF_NEW(&memory, double, data->x.rows);
    double *level_rows = SF_NEW(&memory, double, data->x.columns);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(run->error);
    }
    for (int64_t i = 0; i < data->x.rows; i++) {
        staying[i] = sf_rows_in(data, i) > 0;
    }
    const sf_level_rule rule = {.data = data, .least_rows = (double)spec.min_level_rows};
    SF_TRY(sf_absorb_rare_levels(&outline, &rule, staying, level_rows));
    if (!sf_rows_any(&data->x, run->kernels->sum(data->x.rows, staying) > 0)) {
        return SF_FAIL(run->error, STEADFIT_BAD_DATA,
                       "%s: the rare levels of the unpenalised categories take up every row; "
                       "--ignore such a column, or give a penalty",
                       data->name);
    }
    SF_TRY(sf_schema_without_rare_levels(run, data, staying, spec.min_level_rows, &kept->depleted));
    if (kept->depleted == NULL) {
        return STEADFIT_OK;
    }
    kept->depleted_notes = recounted_notes(data, kept->depleted);
    sf_json_append(&kept->depleted_notes,
                   json_sprintf("without the rows of those levels, more have too few: %s",
                                list_losses(data->schema, kept->depleted).text));
    return narrow(run, kept->depleted, kept->depleted_notes, kept);
}

/* ---- All ------------------------------------------------------------------------------- */

steadfit_status sf_keep_frequent_levels(const steadfit_data *data, steadfit_options *options,
                                        sf_command command, sf_frequent_levels *kept,
                                        steadfit_error *error) {
    const sf_run run = sf_options_run(options, error);
    const steadfit_model *start = options->gradient.start;
    const int64_t least_rows = options->objective.min_level_rows;

    SF_TRY(start != NULL
               ? sf_data_with_levels_of(&run, data, start->schema, &kept->memory, &kept->data)
               : leave_out_rare(&run, data, options, kept));
    if (start == NULL && least_rows > 1 && data->targets != NULL &&
        sf_schema_has_levels(kept->data->schema)) {
        SF_TRY(leave_out_names(&run, options->objective.loss, kept));
    }
    if (kept->schema != NULL) {
        SF_TRY(leave_out_depleted(&run, options, command, kept));
    }
    const steadfit_data **validation = &options->gradient.validation;
    return *validation == NULL ? STEADFIT_OK
                               : sf_data_with_levels_of(&run, *validation, kept->data->schema,
                                                        &kept->memory, validation);
}

void sf_frequent_levels_release(sf_frequent_levels *kept) {
    sf_arena_release(&kept->memory);
    sf_schema_free(kept->schema);
    sf_schema_free(kept->nameless);
    sf_schema_free(kept->depleted);
    json_decref(kept->depleted_notes);
    json_decref(kept->notes);
    json_decref(kept->nameless_notes);
}

steadfit_status sf_forget_examples(const steadfit_data *data, json_t **summary,
                                   steadfit_error *error) {
    const json_t *told = json_object_get(*summary, "notes");
    json_t *notes = json_array();
    for (size_t k = 0; k < json_array_size(told); k++) {
        json_t *note = json_array_get(told, k);
        json_t *redacted = json_object_get(data->redactions, json_string_value(note));
        sf_json_append(&notes, json_incref(json_is_string(redacted) ? redacted : note));
    }
    sf_json_set(summary, "notes", notes);
    return *summary != NULL ? STEADFIT_OK : SF_OUT_OF_MEMORY(error);
}
