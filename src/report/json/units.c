/* What a report says of rows that are not independent: copies, and the rows of one subject. */
#include "base/format.h"
#include "report/json/json.h"

void sf_describe_copies(const sf_copies *copies, bool merged, json_t **report) {
    if (copies->count == 0) {
        return;
    }
    sf_json_set(report, "copies", sf_json_number(copies->count));
    sf_add_caution(
        report, "copies",
        sf_json_format("%s%.0f of %.0f rows are copies of others, beyond chance; %s",
                       copies->are_weights ? "with whole-number weights read as repeats, " : "",
                       copies->count, copies->rows,
                       merged ? "they are held out together (--count declares "
                                "independent ones)"
                              : "they flatter every figure and void every bound, so "
                                "remove them before you --certify"));
}

static void describe_interpolation(const sf_fit *fit, int32_t class_number, json_t **report) {
    if (class_number >= 0) {
        sf_add_caution(
            report, "copies",
            json_sprintf("rows of the class '%s' lie on lines between others, as after SMOTE, so "
                         "the figures are too good; fit the original rows, with --class-weight "
                         "balanced",
                         sf_excerpt_of_string(fit->spec->task.classes.names[class_number]).text));
    }
}

void sf_describe_lost_names(const sf_frequent_levels *levels, json_t **report) {
    if (levels->with_names != NULL) {
        sf_add_caution(report, "subjects",
                       json_sprintf("the target hardly varies within a level of %s, so the levels "
                                    "are only names with labels: the saved model leaves them out "
                                    "(--categorical keeps them)",
                                    levels->name_lists.text));
    }
}

void sf_describe_subjects(const sf_fit *fit, const sf_subjects *subjects, json_t **report) {
    describe_interpolation(fit, subjects->interpolated_class, report);
    if (subjects->has_near_copies) {
        sf_json_set(report, "new_groups", sf_stricter_json(fit, subjects->new_groups));
        sf_add_caution(report, "copies",
                       json_string("many rows are near copies of others, as after adding noise or "
                                   "measuring again; unless new rows will be too, fit the "
                                   "originals, or give --group a column that names them"));
    }
    if (subjects->column == NULL) {
        return;
    }
    const sf_excerpt name = sf_excerpt_of_string(subjects->column);
    if (subjects->new_groups != NULL) {
        json_t *figures = sf_stricter_json(fit, subjects->new_groups);
        if (subjects->with_levels != NULL) {
            sf_json_set(&figures, "with_levels", sf_stricter_json(fit, subjects->with_levels));
        }
        sf_json_set(report, "new_groups", figures);
    } else if (sf_is_sharded(&fit->data->x)) {
        sf_add_note(report,
                    json_sprintf("the column '%s' seems to name subjects, and only a run in "
                                 "one process can measure new ones",
                                 name.text));
    }
    if (subjects->carries_skill) {
        sf_add_caution(report, "subjects",
                       json_sprintf("much of the skill lies in knowing the subjects that the "
                                    "column '%s' names. The saved model is for those%s; --group "
                                    "fits one for new subjects",
                                    name.text, subjects->has_levels ? ", and lists them" : ""));
    }
}
