/* What a reader must know to make sense of a fit's weights. */
#include "base/format.h"
#include "dataset/schema.h"
#include "model/model.h"
#include "objective/categories.h"
#include "report/json/json.h"

static void describe_references(const sf_fit *fit, json_t **report) {
    const sf_categories *categories = fit->problem.penalty.categories;
    if (categories == NULL || !fit->spec->intercept) {
        return;
    }
    json_t *references = json_object();
    sf_column_list list = {0};
    for (const sf_category *at = categories->list; at < categories->list + categories->count;
         at++) {
        const sf_column *column = &fit->data->schema->columns[at->column];
        const char *level = column->levels[at->reference - at->features.first];
        char remark[SF_LONGEST_REMARK];
        (void)snprintf(remark, sizeof remark, " (%s)", sf_excerpt_of_string(level).text);
        sf_list_column_name(&list, column->name, remark);
        sf_json_set(&references, column->name, json_string(level));
    }
    sf_json_set(report, "references", references);
    sf_add_note(report, json_sprintf("weights compare each level with a reference: %s", list.text));
}

static void describe_separation(const sf_fit *fit, const sf_separation *separation,
                                json_t **report) {
    if (separation->count == 0) {
        return;
    }
    json_auto_t *names = sf_data_feature_names(fit->data);
    sf_column_list list = {0};
    for (int64_t k = 0; k < separation->count && k < SF_MOST_SEPARATING && names != NULL; k++) {
        const json_t *name = json_array_get(names, (size_t)separation->features[k]);
        sf_list_column_name(&list, json_string_value(name), "");
    }
    char more[40] = "";
    if (separation->count > SF_MOST_SEPARATING) {
        (void)snprintf(more, sizeof more, " and %lld more",
                       (long long)separation->count - SF_MOST_SEPARATING);
    }
    const bool is_one = separation->count == 1;
    sf_add_caution(report, "separated",
                   json_sprintf("%s%s separate%s %s in %lld row%s, so %s without limit, and only "
                                "--tol stopped %s; a penalty gives a size that means something",
                                list.text, more, is_one ? "s" : "",
                                fit->spec->task.classes.count > 0 ? "the classes" : "targets of 0",
                                (long long)separation->rows, separation->rows == 1 ? "" : "s",
                                is_one ? "its weight grows" : "their weights grow",
                                is_one ? "it" : "them"));
}

/* As many rows as before are taken for the same ones, and need no word. */
static void describe_resuming(const sf_fit *fit, json_t **report) {
    const steadfit_model *start = fit->spec->resumed;
    const long long rows = sf_problem_global_rows(&fit->problem);
    if (start != NULL && start->trained.rows != rows) {
        sf_add_note(report,
                    json_sprintf("resuming fits these %lld rows alone, and each epoch forgets more "
                                 "of the %lld before; to add rows, fit on the old and the new "
                                 "together",
                                 rows, (long long)start->trained.rows));
    }
}

static void describe_absorbed(const sf_fit *fit, json_t **report) {
    const int64_t count = fit->absorbed.count;
    if (count > 0) {
        sf_json_set(report, "absorbed", json_integer(count));
        sf_add_note(report,
                    json_sprintf("the fit leaves out %lld row%s of rare unpenalised levels, as "
                                 "fixed effects absorb them; held-out figures count them, "
                                 "predicted as the average level",
                                 (long long)count, count == 1 ? "" : "s"));
    }
}

void sf_describe_coefficients(const sf_fit *fit, const sf_assessment *assessment, json_t **report) {
    describe_absorbed(fit, report);
    describe_references(fit, report);
    describe_separation(fit, &assessment->separation, report);
    describe_resuming(fit, report);
}
