#include "validate/doubts.h"

#include <math.h>
#include <stdlib.h>

#include "base/scalar.h"

/* Of the mean loss: units that could not leave more uncertain all together need no sorting. */
static const double UNLISTED_SHARE = 0.003;

sf_doubts sf_doubts_create(sf_validator *validator, sf_arena *memory) {
    const int64_t rows = sf_problem_rows(&validator->problem);
    const int64_t scores = rows * validator->problem.loss.outputs;
    return (sf_doubts){.validator = validator,
                       .memory = memory,
                       .brackets = {.nearest = SF_NEW(memory, double, scores),
                                    .farthest = SF_NEW(memory, double, scores)},
                       .near_losses = SF_NEW(memory, double, rows),
                       .far_losses = SF_NEW(memory, double, rows),
                       .slopes = SF_NEW(memory, double, scores),
                       .own = SF_NEW(memory, sf_doubt, validator->units.count)};
}

static int most_doubtful_first(const void *left, const void *right) {
    const sf_doubt *a = left;
    const sf_doubt *b = right;
    if (a->open != b->open) {
        return b->open - a->open;
    }
    if (a->width != b->width) {
        return a->width < b->width ? 1 : -1;
    }
    return (a->unit > b->unit) - (a->unit < b->unit);
}

void sf_weigh_doubts(sf_doubts *doubts) {
    sf_validator *validator = doubts->validator;
    const sf_problem *problem = &validator->problem;
    const sf_units *units = &validator->units;
    const sf_loss *loss = &problem->loss;
    const int64_t rows = sf_problem_rows(problem);
    loss->kind->evaluate(loss, rows, doubts->brackets.nearest, problem->targets,
                         doubts->near_losses, doubts->slopes, NULL);
    loss->kind->evaluate(loss, rows, doubts->brackets.farthest, problem->targets,
                         doubts->far_losses, doubts->slopes, NULL);
    double total = 0;
    double widths = 0;
    doubts->least_loss = 0;
    for (int64_t unit = 0; unit < units->count; unit++) {
        sf_doubt *own = &doubts->own[unit];
        *own = (sf_doubt){.unit = units->place.first + unit};
        for (int64_t k = units->starts[unit]; k < units->starts[unit + 1]; k++) {
            const int64_t row = units->rows[k];
            const double share = sf_problem_share(problem, row);
            const bool stepless = isnan(validator->result.scores[row * loss->outputs]);
            own->open |= stepless || sf_class_is_open(validator, &doubts->brackets, row);
            own->width += stepless
                              ? INFINITY
                              : share * fabs(doubts->far_losses[row] - doubts->near_losses[row]);
            doubts->least_loss +=
                stepless ? 0 : share * sf_min(doubts->near_losses[row], doubts->far_losses[row]);
            total += share;
        }
        widths += own->width;
    }
    SF_SUM_EACH(sf_problem_cluster(problem), &total, &widths, &doubts->least_loss);
    validator->result.loss_low = doubts->least_loss / total;
    validator->result.loss_high = (doubts->least_loss + widths) / total;
}

sf_doubt_list sf_list_doubts(sf_doubts *doubts, bool all) {
    sf_weigh_doubts(doubts);
    const sf_units *all_units = &doubts->validator->units;
    const double slight = UNLISTED_SHARE * doubts->least_loss / (double)all_units->place.total;
    double unlisted = 0;
    int64_t kept = 0;
    for (int64_t unit = 0; unit < all_units->count; unit++) {
        const sf_doubt own = doubts->own[kept] = doubts->own[unit];
        const bool listed = all || own.open || !(own.width <= slight);
        kept += listed;
        unlisted += listed ? 0 : own.width;
    }
    sf_place place;
    sf_doubt *sorted = sf_gather_across(sf_problem_cluster(&doubts->validator->problem),
                                        doubts->own, kept, sizeof *sorted, doubts->memory, &place);
    int64_t *units = SF_NEW(doubts->memory, int64_t, place.total);
    if (doubts->memory->failed) {
        return (sf_doubt_list){0};
    }
    qsort(sorted, (size_t)place.total, sizeof *sorted, most_doubtful_first);
    for (int64_t k = 0; k < place.total; k++) {
        units[k] = sorted[k].unit;
    }
    return (sf_doubt_list){place.total, sorted, units,
                           sf_total(sf_problem_cluster(&doubts->validator->problem), unlisted)};
}

int64_t sf_count_doubtful(const sf_doubts *doubts, const sf_doubt_list *list, double share) {
    int64_t count = list->count;
    for (double left = share * doubts->least_loss - list->unlisted;
         count > 0 && !list->doubts[count - 1].open; count--) {
        left -= list->doubts[count - 1].width;
        if (left < 0) {
            break;
        }
    }
    return count;
}
