#include "audit/culprits.h"

#include <math.h>

#include "audit/coefficients.h"
#include "base/error.h"
#include "base/ranking.h"
#include "base/report.h"

/* Where there is no factor, each costs a refit. */
enum { LISTED = 5 };

/* Of each kind, for the longer list. */
enum { WORST = 12 };

static const char *const FIGURES[] = {"loo_score", "loo_probability", "loo_loss", "leverage",
                                      "influence"};

/* The rows of both short lists, each once, and how the coefficients change without them. */
typedef struct inquiry {
    int count;
    int64_t rows[2 * LISTED];
    double *changes;
} inquiry;

typedef struct short_list {
    int count;
    int places[LISTED]; /* in the inquiry */
} short_list;

static json_t *answer(const sf_classes *classes, double value) {
    if (classes->count == 0 || isnan(value)) {
        return sf_json_number(value);
    }
    return json_string(classes->names[(int32_t)value]);
}

/* The weight that moves most per standard deviation of its column; null if none moves. */
static json_t *largest_move(const sf_audit *audit, const double *change) {
    const sf_fit *fit = audit->fit;
    const int32_t outputs = fit->problem.loss.outputs;
    int64_t most = -1;
    double largest = 0;
    for (int64_t at = 0; at < fit->data->x.columns * outputs; at++) {
        const double size = fabs(change[at]) * audit->column_sds[at / outputs];
        most = size > largest ? at : most;
        largest = size > largest ? size : largest;
    }
    if (most < 0) {
        return json_null();
    }
    json_t *move = sf_name_coefficient(audit, most);
    sf_json_set(&move, "coefficient", sf_json_number(audit->coefficients[most]));
    sf_json_set(&move, "without", sf_json_number(audit->coefficients[most] + change[most]));
    return move;
}

static json_t *describe_row(const sf_audit *audit, int64_t row) {
    const steadfit_data *data = audit->fit->data;
    const int64_t position = sf_data_position(data, row);
    json_t *entry = json_pack("{sI ss*}", "row", (json_int_t)sf_data_row_number(data, row), "id",
                              sf_data_id_at(data, position));
    if (sf_data_line_at(data, position) > 0) {
        sf_json_set(&entry, "line", json_integer(sf_data_line_at(data, position)));
    }
    const char *const answers[] = {"target", "loo_prediction"};
    for (int k = 0; k < 2; k++) {
        sf_json_set(&entry, answers[k],
                    answer(&audit->fit->spec->task.classes,
                           sf_table_values(audit->rows, answers[k])[position]));
    }
    for (size_t k = 0; k < sizeof FIGURES / sizeof *FIGURES; k++) {
        const double *values = sf_table_values(audit->rows, FIGURES[k]);
        if (values != NULL) {
            sf_json_set(&entry, FIGURES[k], sf_json_number(values[position]));
        }
    }
    return entry;
}

static short_list list_largest(const sf_audit *audit, const double *values, inquiry *asked) {
    sf_ranked largest[LISTED];
    short_list list = {sf_largest(audit->fit->data->x.rows, values, 0, LISTED, largest), {0}};
    for (int k = 0; k < list.count; k++) {
        asked->rows[asked->count] = largest[k].position;
        while (asked->rows[list.places[k]] != largest[k].position) {
            list.places[k]++;
        }
        asked->count += list.places[k] == asked->count;
    }
    return list;
}

static json_t *describe_list(const sf_audit *audit, const inquiry *asked, short_list list) {
    const int64_t size = sf_problem_size(&audit->fit->problem);
    json_t *entries = json_array();
    for (int k = 0; k < list.count; k++) {
        json_t *entry = describe_row(audit, asked->rows[list.places[k]]);
        sf_json_set(&entry, "moves", largest_move(audit, asked->changes + list.places[k] * size));
        sf_json_append(&entries, entry);
    }
    return entries;
}

static bool takes_part(const sf_fit *fit, int64_t row) {
    return sf_problem_share(&fit->problem, row) > 0;
}

/* The rows of largest held-out loss, and then the others among those of largest influence. */
static json_t *list_worst(const sf_audit *audit, const double *losses, const double *influences) {
    const int64_t rows = audit->fit->data->x.rows;
    sf_ranked worst[2 * WORST];
    const int by_loss = sf_largest(rows, losses, 0, WORST, worst);
    const int count = by_loss + sf_largest(rows, influences, 0, WORST, worst + by_loss);
    json_t *list = json_array();
    for (int k = 0; k < count; k++) {
        int first = 0;
        while (worst[first].position != worst[k].position) {
            first++;
        }
        if (first == k) {
            sf_json_append(&list, describe_row(audit, worst[k].position));
        }
    }
    return list;
}

steadfit_status sf_name_culprits(const sf_audit *audit, sf_validator *validator,
                                 const sf_held_out *held_out, const sf_verdicts *unseen) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = audit->fit;
    const steadfit_data *data = fit->data;
    const int64_t size = sf_problem_size(&fit->problem);
    inquiry asked = {.changes = SF_NEW(&memory, double, (size * 2 * LISTED))};
    double *influences = SF_NEW(&memory, double, data->x.rows);
    double *suspicions = SF_NEW(&memory, double, data->x.rows);
    double *losses = SF_NEW(&memory, double, data->x.rows);
    bool *group_seen = SF_NEW(&memory, bool, data->group_count);
    if (memory.failed) {
        return SF_OUT_OF_MEMORY(sf_fit_error(fit));
    }
    /* A group's rows share its influence, and the first speaks for them. */
    for (int64_t i = 0; i < data->x.rows; i++) {
        if (takes_part(fit, i) && !(data->groups != NULL && group_seen[data->groups[i]])) {
            influences[i] = held_out->influences[i];
            if (data->groups != NULL) {
                group_seen[data->groups[i]] = true;
            }
        }
    }
    for (int64_t i = 0; i < data->x.rows; i++) {
        const bool agrees =
            fit->spec->task.classes.count > 0 && unseen->predictions[i] == sf_row_class(fit, i);
        losses[i] = takes_part(fit, i) ? held_out->losses[i] : 0;
        suspicions[i] = agrees ? 0 : losses[i];
    }
    const short_list influential = list_largest(audit, influences, &asked);
    const short_list suspects = list_largest(audit, suspicions, &asked);
    SF_TRY(sf_validator_coefficient_changes(validator, asked.count, asked.rows, asked.changes));
    for (int k = 0; k < asked.count; k++) {
        sf_design_to_raw(fit->problem.design, fit->problem.loss.outputs, asked.changes + k * size);
    }
    json_t **sections = &audit->findings->sections;
    sf_json_set(sections, "influential", describe_list(audit, &asked, influential));
    sf_json_set(sections, "worst_rows", list_worst(audit, losses, influences));
    sf_json_set(sections, "suspects", describe_list(audit, &asked, suspects));
    return STEADFIT_OK;
}
