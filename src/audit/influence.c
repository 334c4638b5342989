/* The rows to check: those that the model hangs on, and those whose target is least believable. */
#include <math.h>

#include "audit/experiments.h"
#include "base/error.h"
#include "base/ranking.h"
#include "objective/categories.h"

/* The rows of both short lists, each once, since without a factor each costs a refit. */
typedef struct inquiry {
    int count;
    int64_t rows[2 * SF_SHORT_LIST];
    double *changes; /* of the coefficients, without each */
} inquiry;

static int place_of(int count, const int64_t *rows, int64_t row) {
    int place = 0;
    while (place < count && rows[place] != row) {
        place++;
    }
    return place;
}

static void add_once(int *count, int64_t *rows, int64_t row) {
    if (place_of(*count, rows, row) == *count) {
        rows[(*count)++] = row;
    }
}

static sf_short_list list_largest(int64_t rows, const double *values, inquiry *asked) {
    sf_ranked largest[SF_SHORT_LIST];
    sf_short_list list = {.count = sf_largest(rows, values, 0, SF_SHORT_LIST, largest)};
    for (int k = 0; k < list.count; k++) {
        list.rows[k] = (sf_row_move){.row = largest[k].position, .position = -1};
        add_once(&asked->count, asked->rows, largest[k].position);
    }
    return list;
}

static void add_worst(int64_t rows, const double *values, sf_rows_to_check *found) {
    sf_ranked worst[SF_WORST_OF_A_KIND];
    const int count = sf_largest(rows, values, 0, SF_WORST_OF_A_KIND, worst);
    for (int k = 0; k < count; k++) {
        add_once(&found->worst_count, found->worst, worst[k].position);
    }
}

static void find_largest_moves(const sf_audit *audit, const inquiry *asked, sf_short_list *list) {
    const sf_fit *fit = audit->fit;
    const int32_t outputs = fit->problem.loss.outputs;
    for (sf_row_move *move = list->rows; move < list->rows + list->count; move++) {
        const double *change = asked->changes + place_of(asked->count, asked->rows, move->row) *
                                                    sf_problem_size(&fit->problem);
        double largest = 0;
        for (int64_t at = 0; at < fit->data->x.columns * outputs; at++) {
            const double size = fabs(change[at]) * audit->coefficients.column_sds[at / outputs];
            if (size > largest) {
                largest = size;
                move->position = at;
                move->change = change[at];
            }
        }
    }
}

static bool takes_part(const sf_fit *fit, int64_t row) {
    return sf_problem_share(&fit->problem, row) > 0;
}

steadfit_status sf_find_rows_to_check(sf_audit *audit, sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    const sf_fit *fit = audit->global;
    const steadfit_data *data = fit->data;
    const int64_t size = sf_problem_size(&fit->problem);
    inquiry asked = {.changes = SF_NEW(&memory, double, (size * 2 * SF_SHORT_LIST))};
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
            influences[i] = audit->held_out.influences[i];
            if (data->groups != NULL) {
                group_seen[data->groups[i]] = true;
            }
        }
    }
    for (int64_t i = 0; i < data->x.rows; i++) {
        const bool agrees =
            fit->spec->task.classes.count > 0 && audit->unseen.values[i] == sf_row_class(fit, i);
        losses[i] = takes_part(fit, i) ? audit->held_out.losses[i] : 0;
        suspicions[i] = agrees ? 0 : losses[i];
    }
    sf_rows_to_check *found = &audit->rows_to_check;
    found->influential = list_largest(data->x.rows, influences, &asked);
    found->suspects = list_largest(data->x.rows, suspicions, &asked);
    add_worst(data->x.rows, losses, found);
    add_worst(data->x.rows, influences, found);
    SF_TRY(sf_validator_coefficient_changes(validator, asked.count, asked.rows, asked.changes));
    for (int k = 0; k < asked.count; k++) {
        sf_design_to_raw(fit->problem.design, fit->problem.loss.outputs, asked.changes + k * size);
        sf_measure_from_references(&fit->problem, asked.changes + k * size);
    }
    find_largest_moves(audit, &asked, &found->influential);
    find_largest_moves(audit, &asked, &found->suspects);
    return STEADFIT_OK;
}
