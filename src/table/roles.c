#include "table/roles.h"

#include <stdio.h>

#include "base/error.h"
#include "base/number.h"
#include "base/text.h"
#include "model/model.h"
#include "scan/csv.h"
#include "table/spelling.h"

enum { ABSENT = -1, REPEATED = -2 };

/* Columns by name. */
typedef struct directory {
    sf_names names;
    int32_t *columns; /* or REPEATED */
} directory;

typedef struct planner {
    sf_frame *frame;
    const char *file;
    steadfit_error *error;
    const char **names;
    directory exact, loose;
    sf_buffer room;
} planner;

static bool enter(directory *known, sf_cell name, int32_t column) {
    const int32_t count = known->names.count;
    const int32_t number =
        name.text == NULL ? -1 : sf_names_add(&known->names, name.text, name.length);
    if (number >= 0) {
        known->columns[number] = number < count ? REPEATED : column;
    }
    return number >= 0;
}

static int32_t look_up(const directory *known, sf_cell name) {
    const int32_t number =
        name.text == NULL ? -1 : sf_names_find(&known->names, name.text, name.length);
    return number < 0 ? ABSENT : known->columns[number];
}

static steadfit_status name_columns(planner *work, const sf_cell *header) {
    sf_frame *frame = work->frame;
    for (int32_t j = 0; j < frame->width; j++) {
        sf_cell name = header[j];
        char stand_in[32];
        if (name.length == 0) {
            name.length = (size_t)snprintf(stand_in, sizeof stand_in, "column %d", j + 1);
            name.text = stand_in;
        }
        char *copy = SF_NEW(&frame->memory, char, (int64_t)name.length + 1);
        if (copy == NULL || !enter(&work->exact, name, j) ||
            !enter(&work->loose, sf_loose_key(name, &work->room), j)) {
            return SF_OUT_OF_MEMORY(work->error);
        }
        work->names[j] = memcpy(copy, name.text, name.length);
        struct sf_spill *spill = frame->data->storage.spill;
        frame->columns[j] = (sf_frame_column){.name = copy,
                                              .is_unnamed = header[j].length == 0,
                                              .place = -1,
                                              .words = {.text.spill = spill, .ends.spill = spill},
                                              .memory.spill = spill};
    }
    return STEADFIT_OK;
}

static int32_t find_loosely(planner *work, sf_cell name) {
    const int32_t column = look_up(&work->loose, sf_loose_key(name, &work->room));
    return column == REPEATED ? ABSENT : column;
}

/* By its name, by a name much like it, or for a table without a header by its number. */
static int32_t find_column(planner *work, sf_cell name) {
    int32_t column = look_up(&work->exact, name);
    column = column == ABSENT ? find_loosely(work, name) : column;
    double number = 0;
    if (column == ABSENT && work->frame->data->schema->headless_width > 0 &&
        sf_parse_number(name.text, name.length, &number)) {
        char full[64];
        (void)snprintf(full, sizeof full, "column %.*s", (int)name.length, name.text);
        return look_up(&work->exact, sf_cell_of(full));
    }
    return column;
}

static steadfit_status refuse_repeated(const planner *work, const char *name) {
    int32_t places[2] = {0, 0};
    for (int32_t j = 0, found = 0; j < work->frame->width && found < 2; j++) {
        places[found] = j + 1;
        found += strcmp(work->names[j], name) == 0;
    }
    return SF_FAIL(work->error, STEADFIT_BAD_DATA,
                   "%s: several columns are named '%s' (columns %d and %d); rename one in the "
                   "header%s",
                   work->file, sf_excerpt_of_string(name).text, places[0], places[1],
                   work->frame->model == NULL ? ", or leave them all out with --ignore" : "");
}

static const char *header_advice(const planner *work) {
    double number = 0;
    int32_t numbers = 0;
    for (int32_t j = 0; j < work->frame->width; j++) {
        numbers += sf_parse_number(work->names[j], strlen(work->names[j]), &number);
    }
    if (3 * numbers > work->frame->width) {
        return "; if the first line is no header, give --no-header";
    }
    return work->frame->width == 1 ? "; if it has several, give --separator" : "";
}

static steadfit_status refuse_absent(const planner *work, const char *option, sf_cell name) {
    const sf_excerpt shown = sf_excerpt_of(name.text, name.length);
    return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                   "--%s: %s has no column '%s'%s; its columns are %s%s", option, work->file,
                   shown.text, sf_suggest(shown.text, work->names, work->frame->width).text,
                   sf_listing_of(work->names, work->frame->width).text, header_advice(work));
}

static bool is_free(const sf_frame_column *column) {
    return column->role == SF_ROLE_FEATURE && column->place < 0;
}

/* The user's column must be there; the one that the model remembers may be absent. */
static steadfit_status assign(planner *work, sf_role role, const char *option, const char *given,
                              const char *remembered, sf_frame_column **assigned) {
    const char *name = given != NULL ? given : remembered;
    const int32_t j = name == NULL ? ABSENT : find_column(work, sf_cell_of(name));
    if (j == ABSENT) {
        return given == NULL ? STEADFIT_OK : refuse_absent(work, option, sf_cell_of(given));
    }
    if (j == REPEATED) {
        return refuse_repeated(work, name);
    }
    sf_frame_column *column = &work->frame->columns[j];
    if (is_free(column)) {
        column->role = role;
        *assigned = column;
    } else if (given != NULL) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT, "--%s: the column '%s' %s", option,
                       sf_excerpt_of_string(name).text,
                       column->place >= 0 ? "is a feature of the model, and can have no other role"
                                          : "has another role already");
    }
    return STEADFIT_OK;
}

enum { IS_VERBATIM = 1, KEEPS_ALL_LEVELS = 2, IS_CATEGORICAL = 4, IS_TEXT = 8 };

/* Passes on the columns that the option lists. SF_DEMAND_NOTHING ignores them. */
static steadfit_status apply_list(planner *work, const char *option, const char *text,
                                  sf_demand demand, unsigned traits) {
    sf_frame *frame = work->frame;
    SF_SCOPED_ARENA(memory);
    /* A single name needs no quotes, whatever it holds. */
    sf_cell whole = sf_cell_of(text != NULL ? text : "");
    sf_list list = {&whole, 1};
    if (text == NULL || look_up(&work->exact, whole) == ABSENT) {
        SF_TRY(sf_list_read(option, text, &memory, &list, work->error));
    }
    for (int64_t k = 0; k < list.count; k++) {
        const sf_cell name = list.items[k];
        if (name.length == 0) {
            continue;
        }
        const int32_t found = find_column(work, name);
        if (found == ABSENT) {
            return refuse_absent(work, option, name);
        }
        const int32_t last = found == REPEATED ? frame->width - 1 : found;
        for (int32_t j = found == REPEATED ? 0 : found; j <= last; j++) {
            sf_frame_column *column = &frame->columns[j];
            if (j != found && (strlen(column->name) != name.length ||
                               memcmp(column->name, name.text, name.length) != 0)) {
                continue;
            }
            if ((demand != SF_DEMAND_NOTHING && column->demand != SF_DEMAND_NOTHING &&
                 column->demand != demand) ||
                (traits == IS_TEXT && column->is_categorical)) {
                return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                               "the column '%s' cannot be both --%s and --%s",
                               sf_excerpt_of_string(column->name).text, option,
                               column->is_text ? "text" : "categorical");
            }
            column->role = demand == SF_DEMAND_NOTHING ? SF_ROLE_IGNORED : column->role;
            column->demand = demand;
            column->is_declared = true;
            column->is_verbatim |= (traits & IS_VERBATIM) != 0;
            column->keeps_all_levels |= (traits & KEEPS_ALL_LEVELS) != 0;
            column->is_categorical |= (traits & IS_CATEGORICAL) != 0;
            column->is_text |= (traits & IS_TEXT) != 0;
        }
    }
    return STEADFIT_OK;
}

static const char *name_of(sf_schema *schema, const sf_frame_column *column) {
    return column == NULL ? NULL : sf_schema_keep(schema, column->name);
}

static steadfit_status assign_roles(planner *work, const sf_schema *trained) {
    sf_frame *frame = work->frame;
    const sf_reading_options *options = &frame->options->reading;
    if (options->weight != NULL && options->count != NULL) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT, "give --weight or --count, not both");
    }
    const bool is_given = options->weight != NULL || options->count != NULL;
    const bool counts = (is_given ? options->count : trained->count) != NULL;
    SF_TRY(
        assign(work, SF_ROLE_TARGET, "target", options->target, trained->target, &frame->target));
    SF_TRY(assign(work, SF_ROLE_ID, "id", options->id, trained->id, &frame->id));
    SF_TRY(assign(work, SF_ROLE_WEIGHT, counts ? "count" : "weight",
                  counts ? options->count : options->weight,
                  counts ? trained->count : trained->weight, &frame->weight));
    if (frame->model == NULL) {
        SF_TRY(assign(work, SF_ROLE_GROUP, "group", options->group, NULL, &frame->group));
    }
    SF_TRY(
        assign(work, SF_ROLE_OFFSET, "offset", options->offset, trained->offset, &frame->offset));
    SF_TRY(assign(work, SF_ROLE_EXPOSURE, "exposure", options->exposure, trained->exposure,
                  &frame->exposure));
    sf_schema *schema = frame->data->schema;
    if (frame->target != NULL) {
        frame->target->is_verbatim |= trained->has_verbatim_target;
        schema->has_verbatim_target = frame->target->is_verbatim;
    }
    schema->target = name_of(schema, frame->target);
    schema->id = name_of(schema, frame->id);
    schema->offset = name_of(schema, frame->offset);
    schema->exposure = name_of(schema, frame->exposure);
    *(counts ? &schema->count : &schema->weight) = name_of(schema, frame->weight);
    return schema->memory.failed ? SF_OUT_OF_MEMORY(work->error) : STEADFIT_OK;
}

static void add_feature(sf_frame *frame, sf_frame_column *column, int32_t place) {
    column->place = place;
    frame->features[place] = column;
}

/* Fixed effects are features of the very column that the rows are grouped by. */
static steadfit_status share_group(planner *work) {
    sf_frame *frame = work->frame;
    sf_frame_column *column = frame->group;
    if (column != NULL && column->demand == SF_DEMAND_NUMBERS) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                       "the column '%s' cannot be both --group and --numeric; give it to "
                       "--categorical, or group by a copy of it",
                       sf_excerpt_of_string(column->name).text);
    }
    if (column != NULL && column->is_categorical) {
        column->role = SF_ROLE_FEATURE;
        frame->grouping_feature = column;
        frame->group = NULL;
    }
    return STEADFIT_OK;
}

/* Like the group, it is no feature unless an option says of what type. */
static steadfit_status assign_cluster(planner *work) {
    sf_frame *frame = work->frame;
    const char *name = frame->options->audit.cluster_by;
    const int32_t j = name == NULL ? ABSENT : find_column(work, sf_cell_of(name));
    sf_frame_column *column = j >= 0 ? &frame->columns[j] : NULL;
    if (column != NULL &&
        (column == frame->group || column == frame->grouping_feature ||
         (is_free(column) && (column->is_categorical || column->demand == SF_DEMAND_NUMBERS)))) {
        frame->cluster = column;
        return STEADFIT_OK;
    }
    if (column != NULL && column->role == SF_ROLE_IGNORED) {
        column->role = SF_ROLE_FEATURE;
    }
    return assign(work, SF_ROLE_CLUSTER, "cluster", name, NULL, &frame->cluster);
}

/* R's row names, or the index that pandas puts in Arrow's tables and in Parquet. */
static bool names_rows(const sf_frame *frame, const sf_frame_column *column) {
    static const char INDEX[] = "__index_level_";
    return (frame->has_row_names && column == frame->columns) ||
           (!frame->is_file && strncmp(column->name, INDEX, strlen(INDEX)) == 0);
}

/* For training, every column without another role is a feature. */
static steadfit_status plan_training(planner *work) {
    static const sf_schema NOTHING_REMEMBERED;
    sf_frame *frame = work->frame;
    const sf_reading_options *options = &frame->options->reading;
    if (options->target == NULL && frame->is_file) {
        return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                       "%s is a table, so --target must name the column to predict: %s%s",
                       work->file, sf_listing_of(work->names, frame->width).text,
                       header_advice(work));
    }
    SF_TRY(apply_list(work, "categorical", options->categorical, SF_DEMAND_LEVELS, IS_CATEGORICAL));
    SF_TRY(apply_list(work, "verbatim", options->verbatim, SF_DEMAND_LEVELS, IS_VERBATIM));
    SF_TRY(apply_list(work, "all-levels", options->all_levels, SF_DEMAND_LEVELS, KEEPS_ALL_LEVELS));
    SF_TRY(apply_list(work, "text", options->text, SF_DEMAND_LEVELS, IS_TEXT));
    SF_TRY(apply_list(work, "time", frame->options->solving.time, SF_DEMAND_NUMBERS, 0));
    SF_TRY(apply_list(work, "numeric", options->numeric, SF_DEMAND_NUMBERS, 0));
    SF_TRY(apply_list(work, "ignore", options->ignore, SF_DEMAND_NOTHING, 0));
    SF_TRY(apply_list(work, "target", options->other_targets, SF_DEMAND_NOTHING, 0));
    SF_TRY(assign_roles(work, &NOTHING_REMEMBERED));
    SF_TRY(share_group(work));
    SF_TRY(assign_cluster(work));
    for (int32_t j = 0; j < frame->width; j++) {
        sf_frame_column *column = &frame->columns[j];
        if (names_rows(frame, column) && is_free(column) && column->demand == SF_DEMAND_NOTHING) {
            column->role = SF_ROLE_IGNORED;
        }
        if (column->is_text && !is_free(column) && column->role != SF_ROLE_IGNORED) {
            return SF_FAIL(work->error, STEADFIT_BAD_ARGUMENT,
                           "--text: the column '%s' has another role already",
                           sf_excerpt_of_string(column->name).text);
        }
        if (is_free(column)) {
            if (look_up(&work->exact, sf_cell_of(column->name)) == REPEATED) {
                return refuse_repeated(work, column->name);
            }
            add_feature(frame, column, frame->feature_count++);
        }
    }
    return STEADFIT_OK;
}

/* Finds the model's columns that have no place yet, and lists those that it cannot find. */
static steadfit_status match_columns(planner *work, bool loosely, sf_buffer *absent) {
    sf_frame *frame = work->frame;
    const sf_schema *trained = frame->model->schema;
    absent->size = 0;
    frame->feature_count = 0;
    for (int64_t k = 0; k < trained->column_count; k++) {
        const sf_column *wanted = &trained->columns[k];
        if (!sf_column_is_used(wanted) || frame->features[frame->feature_count++] != NULL) {
            continue;
        }
        const sf_cell name = sf_cell_of(wanted->name);
        const int32_t j = loosely ? find_loosely(work, name) : look_up(&work->exact, name);
        if (j == REPEATED) {
            return refuse_repeated(work, wanted->name);
        }
        if (j != ABSENT && is_free(&frame->columns[j])) {
            add_feature(frame, &frame->columns[j], frame->feature_count - 1);
            frame->columns[j].encoding = *wanted;
            frame->columns[j].is_verbatim = wanted->is_verbatim;
        } else if (!sf_buffer_append(absent, &wanted->name, sizeof wanted->name)) {
            return SF_OUT_OF_MEMORY(work->error);
        }
    }
    return STEADFIT_OK;
}

/* Options may be shared with the fit, so the column may be absent. steadfit_evaluate insists. */
static steadfit_status plan_groups_for_scoring(planner *work) {
    sf_frame *frame = work->frame;
    const char *name = frame->options->reading.group;
    const int32_t j = name == NULL ? ABSENT : find_column(work, sf_cell_of(name));
    if (j >= 0 && frame->columns[j].place >= 0 &&
        frame->columns[j].encoding.kind == SF_COLUMN_CATEGORY) {
        frame->grouping_feature = &frame->columns[j];
        return STEADFIT_OK;
    }
    /* The model may remember the column as the rows' names. */
    if (j >= 0 && frame->id == &frame->columns[j] && frame->options->reading.id == NULL) {
        frame->id->role = SF_ROLE_FEATURE;
        frame->id = NULL;
        frame->data->schema->id = NULL;
    }
    return j == ABSENT ? STEADFIT_OK
                       : assign(work, SF_ROLE_GROUP, "group", name, NULL, &frame->group);
}

static steadfit_status plan_scoring(planner *work) {
    sf_frame *frame = work->frame;
    SF_SCOPED_BUFFER(absent);
    SF_TRY(match_columns(work, false, &absent));
    SF_TRY(match_columns(work, true, &absent));
    if (absent.size > 0) {
        return SF_FAIL(work->error, STEADFIT_BAD_DATA,
                       "%s is missing columns that the model needs: %s", work->file,
                       sf_listing_of(absent.start, (int64_t)(absent.size / sizeof(char *))).text);
    }
    SF_TRY(assign_roles(work, frame->model->schema));
    SF_TRY(plan_groups_for_scoring(work));
    for (int32_t j = 0; j < frame->width; j++) {
        if (is_free(&frame->columns[j])) {
            frame->columns[j].role = SF_ROLE_IGNORED;
        }
    }
    return STEADFIT_OK;
}

static steadfit_status declare_missing(sf_frame *frame, const char *text) {
    SF_SCOPED_ARENA(memory);
    sf_list list;
    SF_TRY(sf_list_read("missing", text, &memory, &list, frame->run->error));
    for (int64_t k = 0; k < list.count; k++) {
        const sf_cell word = list.items[k];
        double number = 0;
        if ((word.length > 0 && sf_names_add(&frame->missing_words, word.text, word.length) < 0) ||
            (word.length > 0 && sf_parse_number(word.text, word.length, &number) &&
             sf_names_add(&frame->missing_numbers, (const char *)&number, sizeof number) < 0)) {
            return SF_OUT_OF_MEMORY(frame->run->error);
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_frame_declare_missing(sf_frame *frame) {
    sf_schema *schema = frame->data->schema;
    const char *missing = frame->options->reading.missing;
    schema->missing = sf_schema_keep(schema, missing);
    SF_TRY(declare_missing(frame, missing));
    return declare_missing(frame, frame->model == NULL ? NULL : frame->model->schema->missing);
}

steadfit_status sf_frame_name_columns(sf_frame *frame, const sf_cell *names, int32_t width) {
    SF_SCOPED_ARENA(scratch);
    const int64_t most_features = frame->model == NULL ? width : frame->model->schema->column_count;
    planner work = {.frame = frame,
                    .file = frame->data->name,
                    .error = frame->run->error,
                    .names = SF_NEW(&scratch, const char *, width),
                    .exact.columns = SF_NEW(&scratch, int32_t, width),
                    .loose.columns = SF_NEW(&scratch, int32_t, width)};
    frame->columns = SF_NEW(&frame->memory, sf_frame_column, width);
    frame->features = SF_NEW(&frame->memory, sf_frame_column *, most_features);
    if (scratch.failed || frame->memory.failed) {
        return SF_OUT_OF_MEMORY(work.error);
    }
    frame->width = width;
    steadfit_status status = name_columns(&work, names);
    if (status == STEADFIT_OK) {
        status = frame->model == NULL ? plan_training(&work) : plan_scoring(&work);
    }
    sf_names_release(&work.exact.names);
    sf_names_release(&work.loose.names);
    sf_buffer_release(&work.room);
    return status;
}
