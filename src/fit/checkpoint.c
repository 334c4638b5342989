#include "fit/checkpoint.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/format.h"
#include "base/json_text.h"
#include "base/report.h"
#include "dataset/dataset.h"
#include "io/checkpoint_file.h"
#include "linalg/rows.h"
#include "model/model.h"
#include "options/table.h"
#include "platform/clock.h"
#include "platform/stages.h"

/* The number counts changes to what any loop keeps, within one release. */
static const char VERSION[] = STEADFIT_VERSION "/6";

/* What must agree besides the options, and what a file is said to be if it does not. */
static const struct {
    const char *key;
    const char *fault;
} PARTS[] = {
    {"version", "was written by another version of steadfit"},
    {"command", "belongs to another command"},
    {"processes", "belongs to a run on another number of processes"},
    {"data", "belongs to other data: the rows, targets, weights or groups differ"},
    {"streams",
     "belongs to a run with another amount of memory: only one of the two runs streams the rows"},
    {"validation", "belongs to a run with other validation data"},
    {"start", "belongs to a run that started from another model"}};

static json_t *as_text(uint64_t checksum) {
    return sf_json_format("%016" PRIx64, checksum);
}

static uint64_t add_model(uint64_t sum, const steadfit_model *model) {
    if (model == NULL) {
        return sum;
    }
    const size_t bytes = (size_t)sf_task_outputs(&model->task) * sizeof(double);
    sum = sf_checksum(model->weights, bytes * (size_t)model->columns, sum);
    return sf_checksum(model->intercepts, bytes, sum);
}

/* Kernels change only the rounding, and the next machine may lack a set. */
static json_t *options_that_matter(const steadfit_options *options) {
    json_t *given = json_copy(options->given);
    for (const sf_option *option = sf_checkpoint_group.options; option->name != NULL; option++) {
        (void)json_object_del(given, option->name);
    }
    (void)json_object_del(given, "kernels");
    sf_json_set(&given, "threads", json_integer(options->threads));
    return given;
}

static json_t *identify(const char *command, const steadfit_data *data,
                        const steadfit_options *options) {
    const steadfit_data *validation = options->gradient.validation;
    const uint64_t start = add_model(add_model(0, options->gradient.start), options->solving.guess);
    return json_pack("{ss sb ss si so so so so}", "version", VERSION, "streams",
                     sf_must_stream(&data->x), "command", command, "processes",
                     sf_ranks_in(options->cluster), "data", as_text(sf_data_global_checksum(data)),
                     "validation", as_text(validation != NULL ? sf_data_checksum(validation) : 0),
                     "start", as_text(start), "options", options_that_matter(options));
}

typedef struct phrase {
    char text[200];
} phrase;

static phrase describe_option(const json_t *options, const char *name) {
    const json_t *value = json_object_get(options, name);
    char *shown = sf_json_dump(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    phrase result;
    (void)snprintf(result.text, sizeof result.text, "%s--%s%s%.119s", value != NULL ? "" : "no ",
                   name, value != NULL ? " " : "", shown != NULL ? shown : "");
    free(shown);
    return result;
}

static steadfit_status compare_options(const char *path, const json_t *theirs, const json_t *ours,
                                       steadfit_error *error) {
    for (sf_option_cursor at = {0}; sf_option_next(&at);) {
        const char *name = at.option->name;
        const json_t *saved = json_object_get(theirs, name);
        const json_t *given = json_object_get(ours, name);
        if (saved != given && !json_equal(saved, given)) {
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "the checkpoint %s belongs to a run with %s, and this one has %s; give "
                           "the same options, or remove it to start anew",
                           path, describe_option(theirs, name).text,
                           describe_option(ours, name).text);
        }
    }
    return STEADFIT_OK;
}

/* Options come before the data, since those that say how to read a file change both. */
static steadfit_status compare(const char *path, const json_t *theirs, const json_t *ours,
                               steadfit_error *error) {
    for (size_t k = 0; k < sizeof PARTS / sizeof *PARTS; k++) {
        const char *key = PARTS[k].key;
        if (strcmp(key, "data") == 0) {
            SF_TRY(compare_options(path, json_object_get(theirs, "options"),
                                   json_object_get(ours, "options"), error));
        }
        if (!json_equal(json_object_get(theirs, key), json_object_get(ours, key))) {
            return SF_FAIL(error, STEADFIT_BAD_DATA,
                           "the checkpoint %s %s; remove it to start anew", path, PARTS[k].fault);
        }
    }
    return STEADFIT_OK;
}

/* All processes get one count, so that they make their marks at the same places. */
static void choose_threads(const json_t *saved, steadfit_options *options) {
    const json_t *threads = json_object_get(json_object_get(saved, "options"), "threads");
    const double count = json_number_value(threads);
    if (!sf_options_given(options, "threads") && count >= 1 &&
        count <= sf_option_find("threads")->range->high) {
        options->threads = (int64_t)count;
    }
    options->threads = sf_options_run(options, NULL).threads;
    sf_broadcast(options->cluster, 0, &options->threads, sizeof options->threads);
}

static bool leads(const sf_stages *stages) {
    return sf_rank_in(stages->cluster) == 0;
}

static steadfit_status save(void *context) {
    sf_checkpoint *checkpoint = context;
    const sf_stages *stages = &checkpoint->stages;
    checkpoint->written++;
    SF_SCOPED_BUFFER(all);
    if (stages->cluster != NULL) {
        SF_TRY(sf_collect_records(stages, &all));
    }
    const sf_buffer *records = stages->cluster != NULL ? &all : &stages->records;
    const steadfit_status status =
        leads(stages)
            ? sf_checkpoint_file_write(stages->path, checkpoint->identity, records, stages->error)
            : STEADFIT_OK;
    return sf_agree(stages->cluster, status, stages->error);
}

static steadfit_status read_file(const sf_stages *stages, json_t **identity, sf_buffer *records) {
    if (!leads(stages)) {
        return STEADFIT_OK;
    }
    SF_TRY(steadfit_checkpoint_check(stages->path, NULL, stages->error));
    return sf_checkpoint_file_read(stages->path, identity, records, stages->error);
}

static steadfit_status accept_file(const sf_checkpoint *checkpoint, const json_t *saved) {
    const sf_stages *stages = &checkpoint->stages;
    if (checkpoint->identity == NULL) {
        return SF_OUT_OF_MEMORY(stages->error);
    }
    if (saved != NULL) {
        SF_TRY(compare(stages->path, saved, checkpoint->identity, stages->error));
    }
    if (leads(stages)) {
        sf_checkpoint_file_sweep(stages->path, checkpoint->identity);
    }
    return STEADFIT_OK;
}

static steadfit_status refuse_strays(const steadfit_options *options, steadfit_error *error) {
    for (const sf_option *option = sf_checkpoint_group.options; option->name != NULL; option++) {
        if (sf_options_given(options, option->name)) {
            return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s needs --checkpoint", option->name);
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_checkpoint_open(sf_checkpoint *checkpoint, const char *command,
                                   const steadfit_data *data, steadfit_options *options,
                                   steadfit_error *error) {
    const sf_checkpoint_options *given = &options->checkpoint;
    if (given->path == NULL) {
        return refuse_strays(options, error);
    }
    sf_stages *stages = &checkpoint->stages;
    *stages = (sf_stages){.interval = given->interval,
                          .due = sf_seconds() + given->interval,
                          .cluster = options->cluster,
                          .save = save,
                          .context = checkpoint,
                          .path = given->path,
                          .error = error};
    json_auto_t *saved = NULL;
    SF_SCOPED_BUFFER(all);
    steadfit_cluster *cluster = options->cluster;
    SF_TRY(sf_agree(cluster, read_file(stages, &saved, cluster != NULL ? &all : &stages->records),
                    error));
    choose_threads(saved, options);
    checkpoint->identity = identify(command, data, options);
    checkpoint->stays = given->stays || !leads(stages);
    checkpoint->resumed = sf_any(cluster, saved != NULL);
    SF_TRY(sf_agree(cluster, accept_file(checkpoint, saved), error));
    return checkpoint->resumed && cluster != NULL ? sf_deal_records(stages, &all) : STEADFIT_OK;
}

void sf_describe_checkpoint(const sf_checkpoint *checkpoint, json_t **report) {
    if (checkpoint->identity != NULL) {
        sf_json_set(report, "checkpoint",
                    json_pack("{sb sI}", "resumed", checkpoint->resumed, "written",
                              (json_int_t)checkpoint->written));
    }
}

void sf_checkpoint_finish(const sf_checkpoint *checkpoint) {
    if (checkpoint->identity != NULL && !checkpoint->stays) {
        (void)steadfit_checkpoint_remove(checkpoint->stages.path, NULL);
    }
}

void sf_checkpoint_release(sf_checkpoint *checkpoint) {
    json_decref(checkpoint->identity);
    sf_buffer_release(&checkpoint->stages.records);
    sf_arena_release(&checkpoint->stages.memory);
}
