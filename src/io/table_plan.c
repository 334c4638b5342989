/* What each column of a table is for. */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "data/schema.h"
#include "io/table.h"
#include "model/model.h"
#include "options/options.h"

enum { ABSENT = -1, REPEATED = -2 };

typedef struct planner {
    const sf_reader *reader;
    const char *file;
    steadfit_error *error;
    sf_arena *memory;
    sf_table_plan *plan;
    sf_names names;
    int32_t *column_of_name; /* or REPEATED */
} planner;

static steadfit_status name_columns(planner *work, const sf_cell *header) {
    sf_table_plan *plan = work->plan;
    for (int32_t j = 0; j < plan->named_width; j++) {
        sf_cell cell = header[j];
        char stand_in[32];
        if (cell.length == 0) {
            cell.length = (size_t)snprintf(stand_in, sizeof stand_in, "column %d", j + 1);
            cell.text = stand_in;
        }
        if (!sf_is_utf8(cell.text, cell.length)) {
            return SF_FAIL(work->error, STEADFIT_BAD_DATA,
                           "%s, line %lld: the name '%s' is not UTF-8; save the file as UTF-8",
                           work->file, (long long)work->reader->line,
                           sf_excerpt_of(cell.text, cell.length).text);
        }
        const int32_t known = work->names.count;
        const int32_t number = sf_names_add(&work->names, cell.text, cell.length);
        if (number < 0) {
            return SF_OUT_OF_MEMORY(work->error);
        }
        work->column_of_name[number] = number < known ? REPEATED : j;
        plan->names[j] = sf_arena_copy_text(work->memory, sf_names_get(&work->names, number));
    }
    return work->memory->failed ? SF_OUT_OF_MEMORY(work->error) : STEADFIT_OK;
}

static int32_t find_column(const planner *work, const char *name, size_t length) {
    const int32_t number = sf_names_find(&work->names, name, length);
    return number < 0 ? ABSENT : work->column_of_name[number];
}

static steadfit_status refuse_repeated(const planner *work, const char *name) {
    return SF_FAIL(work->error, STEADFIT_BAD_DATA, "%s, line %lld: several columns are named '%s'",
                   work->file, (long long)work->reader->line, sf_excerpt_of_string(name).text);
}

static steadfit_status refuse_absent(const planner *work, const char *option, sf_cell name) {
    return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                   "--%s: %s has no column '%s'; its columns are %s", option, work->file,
                   sf_excerpt_of(name.text, name.length).text,
                   sf_listing_of(work->plan->names, work->plan->named_width).text);
}

/* The user's column must be there; the one that the model remembers may be absent. */
static steadfit_status assign(planner *work, sf_role role, const char *option, const char *given,
                              const char *remembered, const char **assigned) {
    const char *name = given != NULL ? given : remembered;
    const int32_t column = name == NULL ? ABSENT : find_column(work, name, strlen(name));
    if (column == ABSENT) {
        return given == NULL ? STEADFIT_OK
                             : refuse_absent(work, option, (sf_cell){given, strlen(given)});
    }
    if (column == REPEATED) {
        return refuse_repeated(work, name);
    }
    if (work->plan->columns[column].role != SF_ROLE_FEATURE) {
        return given == NULL ? STEADFIT_OK
                             : SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                                       "--%s: the column '%s' has another role already", option,
                                       sf_excerpt_of_string(name).text);
    }
    work->plan->columns[column].role = role;
    *assigned = sf_arena_copy_text(&work->reader->data->schema->memory, name);
    return *assigned == NULL ? SF_OUT_OF_MEMORY(work->error) : STEADFIT_OK;
}

static steadfit_status ignore_name(planner *work, sf_cell name) {
    sf_table_plan *plan = work->plan;
    const int32_t column = find_column(work, name.text, name.length);
    if (column == ABSENT) {
        /* With a model, columns that it does not use are ignored anyway. */
        return work->reader->model != NULL ? STEADFIT_OK : refuse_absent(work, "ignore", name);
    }
    const int32_t last = column == REPEATED ? plan->named_width - 1 : column;
    for (int32_t j = column == REPEATED ? 0 : column; j <= last; j++) {
        if (strlen(plan->names[j]) == name.length &&
            memcmp(plan->names[j], name.text, name.length) == 0) {
            plan->columns[j].role = SF_ROLE_IGNORED;
        }
    }
    return STEADFIT_OK;
}

static steadfit_status ignore_list(planner *work, const char *list) {
    /* A name may itself hold a comma. */
    if (find_column(work, list, strlen(list)) != ABSENT) {
        return ignore_name(work, (sf_cell){list, strlen(list)});
    }
    while (*list != '\0') {
        const size_t length = strcspn(list, ",");
        const sf_cell name = sf_cell_trim((sf_cell){list, length});
        if (name.length > 0) {
            SF_TRY(ignore_name(work, name));
        }
        list += length + (list[length] == ',');
    }
    return STEADFIT_OK;
}

static steadfit_status assign_roles(planner *work) {
    static const sf_schema NOTHING_REMEMBERED;
    const sf_reading_options *options = work->reader->options;
    const steadfit_model *model = work->reader->model;
    const sf_schema *trained = model == NULL ? &NOTHING_REMEMBERED : model->schema;
    sf_schema *schema = work->reader->data->schema;
    if (model == NULL && options->target == NULL) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                       "%s is a table, so --target must name the column to predict: %s", work->file,
                       sf_listing_of(work->plan->names, work->plan->named_width).text);
    }
    if (options->weight != NULL && options->count != NULL) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT, "give --weight or --count, not both");
    }
    if (options->ignore != NULL) {
        SF_TRY(ignore_list(work, options->ignore));
    }
    SF_TRY(
        assign(work, SF_ROLE_TARGET, "target", options->target, trained->target, &schema->target));
    SF_TRY(assign(work, SF_ROLE_ID, "id", options->id, trained->id, &schema->id));
    const char *group = NULL;
    SF_TRY(assign(work, SF_ROLE_GROUP, "group", options->group, NULL, &group));
    SF_TRY(assign(work, SF_ROLE_WEIGHT, "weight", options->weight,
                  options->count == NULL ? trained->weight : NULL, &schema->weight));
    return assign(work, SF_ROLE_COUNT, "count", options->count,
                  schema->weight == NULL ? trained->count : NULL, &schema->count);
}

/* For training, every column without another role is a feature. */
static steadfit_status take_remaining_columns(planner *work) {
    sf_table_plan *plan = work->plan;
    for (int32_t j = 0; j < plan->named_width; j++) {
        if (plan->columns[j].role == SF_ROLE_FEATURE) {
            if (find_column(work, plan->names[j], strlen(plan->names[j])) == REPEATED) {
                return refuse_repeated(work, plan->names[j]);
            }
            plan->columns[j].feature = plan->features++;
        }
    }
    return STEADFIT_OK;
}

static steadfit_status match_model_columns(planner *work, const sf_schema *trained) {
    sf_table_plan *plan = work->plan;
    const char **absent = SF_NEW(work->memory, const char *, trained->column_count);
    if (absent == NULL) {
        return SF_OUT_OF_MEMORY(work->error);
    }
    int64_t absent_count = 0;
    for (; plan->features < trained->column_count; plan->features++) {
        const char *name = trained->columns[plan->features].name;
        const int32_t j = find_column(work, name, strlen(name));
        if (j == REPEATED) {
            return refuse_repeated(work, name);
        }
        if (j == ABSENT) {
            absent[absent_count++] = name;
        } else if (plan->columns[j].role != SF_ROLE_FEATURE || plan->columns[j].feature >= 0) {
            return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                           "the column '%s' is a feature of the model, and can have no other role",
                           sf_excerpt_of_string(name).text);
        } else {
            plan->columns[j].feature = plan->features;
        }
    }
    if (absent_count > 0) {
        return SF_FAIL(work->error, STEADFIT_BAD_DATA,
                       "%s is missing columns that the model needs: %s", work->file,
                       sf_listing_of(absent, absent_count).text);
    }
    for (int32_t j = 0; j < plan->named_width; j++) {
        if (plan->columns[j].role == SF_ROLE_FEATURE && plan->columns[j].feature < 0) {
            plan->columns[j].role = SF_ROLE_IGNORED;
        }
    }
    return STEADFIT_OK;
}

static steadfit_status record_features(const planner *work) {
    const sf_table_plan *plan = work->plan;
    sf_schema *schema = work->reader->data->schema;
    schema->columns = SF_NEW(&schema->memory, sf_column, plan->features);
    schema->column_count = plan->features;
    for (int32_t j = 0; schema->columns != NULL && j < plan->named_width; j++) {
        if (plan->columns[j].role == SF_ROLE_FEATURE) {
            schema->columns[plan->columns[j].feature].name =
                sf_arena_copy_text(&schema->memory, plan->names[j]);
        }
    }
    return schema->memory.failed ? SF_OUT_OF_MEMORY(work->error) : STEADFIT_OK;
}

static steadfit_status make_plan(planner *work, const sf_cell *header) {
    const steadfit_model *model = work->reader->model;
    SF_TRY(name_columns(work, header));
    SF_TRY(assign_roles(work));
    SF_TRY(model == NULL ? take_remaining_columns(work) : match_model_columns(work, model->schema));
    return record_features(work);
}

steadfit_status sf_table_plan_make(const sf_reader *reader, const sf_cell *header, int32_t width,
                                   sf_arena *memory, sf_table_plan *plan) {
    plan->width = width;
    plan->named_width = width;
    while (plan->named_width > 0 && header[plan->named_width - 1].length == 0) {
        plan->named_width--;
    }
    plan->names = SF_NEW(memory, const char *, width);
    plan->columns = SF_NEW(memory, sf_planned_column, width);
    planner work = {.reader = reader,
                    .file = reader->data->name,
                    .error = reader->run->error,
                    .memory = memory,
                    .plan = plan,
                    .column_of_name = SF_NEW(memory, int32_t, width)};
    if (memory->failed) {
        return SF_OUT_OF_MEMORY(work.error);
    }
    for (int32_t j = 0; j < width; j++) {
        plan->names[j] = "";
        plan->columns[j] =
            (sf_planned_column){j < plan->named_width ? SF_ROLE_FEATURE : SF_ROLE_SPARE, -1};
    }
    const steadfit_status status = make_plan(&work, header);
    sf_names_release(&work.names);
    return status;
}
