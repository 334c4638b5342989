/* sum_k loss(p_k, +1 if k is the row's class and otherwise -1)
 *
 * A margin loss on more than two classes. With a penalty that is the same for every class, the
 * minimiser is that of one problem for each (solvers/against_rest.c). */
#include <math.h>
#include <stddef.h>

#include "base/scalar.h"
#include "objective/losses/loss.h"

enum { CHUNK = 256 };

/* Some classes of one row, as rows of the loss for two classes. */
typedef struct pieces {
    sf_loss loss;
    int64_t count;
    double signs[CHUNK];
    double values[CHUNK];
} pieces;

static void cut(const sf_loss *loss, double target, int32_t first, pieces *part) {
    part->loss = sf_loss_of_each_class(loss);
    part->count = sf_min_count(loss->outputs - first, CHUNK);
    for (int32_t k = 0; k < part->count; k++) {
        part->signs[k] = sf_sign_against_rest(target, first + k);
    }
}

static double total(const pieces *part) {
    double sum = 0;
    for (int64_t k = 0; k < part->count; k++) {
        sum += part->values[k];
    }
    return sum;
}

static void evaluate(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures) {
    pieces part;
    for (int64_t i = 0; i < count; i++) {
        double sum = 0;
        for (int32_t first = 0; first < loss->outputs; first += CHUNK) {
            const int64_t at = i * loss->outputs + first;
            cut(loss, targets[i], first, &part);
            part.loss.kind->evaluate(&part.loss, part.count, scores + at, part.signs, part.values,
                                     slopes + at, curvatures != NULL ? curvatures + at : NULL);
            sum += total(&part);
        }
        if (values != NULL) {
            values[i] = sum;
        }
    }
}

static void conjugate(const sf_loss *loss, int64_t count, const double *duals,
                      const double *targets, double *values) {
    pieces part;
    for (int64_t i = 0; i < count; i++) {
        values[i] = 0;
        for (int32_t first = 0; first < loss->outputs; first += CHUNK) {
            cut(loss, targets[i], first, &part);
            part.loss.kind->conjugate(&part.loss, part.count, duals + i * loss->outputs + first,
                                      part.signs, part.values);
            values[i] += total(&part);
        }
    }
}

/* No score is larger than their norm, and the Hessian is diagonal. */
static sf_loss_constants constants(const sf_loss *loss, sf_loss_domain domain) {
    const sf_loss each = sf_loss_of_each_class(loss);
    const sf_loss_constants one = each.kind->constants(&each, domain);
    return (sf_loss_constants){.slope = sqrt(loss->outputs) * one.slope,
                               .curvature = one.curvature,
                               .range = loss->outputs * one.range,
                               .at_zero = loss->outputs * one.at_zero};
}

extern const sf_loss_kind sf_hinge, sf_squared_hinge;

static const sf_loss_kind KINDS[] = {{.name = "hinge",
                                      .task = SF_MANY_CLASSES,
                                      .link = &sf_identity_link,
                                      .each_class = &sf_hinge,
                                      .kinked = true,
                                      .evaluate = evaluate,
                                      .conjugate = conjugate,
                                      .constants = constants},
                                     {.name = "squared-hinge",
                                      .task = SF_MANY_CLASSES,
                                      .link = &sf_identity_link,
                                      .each_class = &sf_squared_hinge,
                                      .evaluate = evaluate,
                                      .conjugate = conjugate,
                                      .constants = constants}};

const sf_loss_kind *sf_loss_for_classes(const sf_loss_kind *kind, int64_t classes) {
    for (size_t k = 0; k < sizeof KINDS / sizeof *KINDS && classes > 2; k++) {
        if (KINDS[k].each_class == kind) {
            return &KINDS[k];
        }
    }
    return kind;
}
