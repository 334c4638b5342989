#include "bounds/recurrence.h"

#include <math.h>

#include "base/scalar.h"
#include "bounds/guarantee.h"

/* A product that fell to 0 would forget expansions before it, and subnormals are slow. */
static const double LEAST_PRODUCT = 1e-200;

typedef struct sf_row_bounds {
    double iterate;
    double sum;
} sf_row_bounds;

/* ---- One step -------------------------------------------------------------------------- */

/* What the theorems need to know of the rows' gradients, after dropout, clipping and masks. */
typedef struct step_facts {
    double lambda;
    bool proximal;
    bool free_intercept;
    double smoothness;
    bool monotone; /* they are the gradients of a convex function */
} step_facts;

static bool has_kink(const sf_hypotheses *hypotheses) {
    sf_hypotheses unit = *hypotheses;
    unit.row_norm = 1;
    return !isfinite(sf_constants_within(&unit, 0).smoothness);
}

static bool is_monotone(const sf_hypotheses *hypotheses, const sf_sgd_config *config) {
    const bool one_score = hypotheses->loss != NULL && hypotheses->loss->outputs == 1;
    const bool clipping_keeps_it =
        isinf(config->clip) || (config->clipping == SF_CLIP_SCALE && one_score);
    return hypotheses->convex && config->gradient_dropout == 0 && clipping_keeps_it;
}

/* L and beta, for iterates within the norm. */
static sf_constants training_constants(const sf_hypotheses *hypotheses, const sf_sgd_config *config,
                                       double weight_norm) {
    sf_hypotheses grown = *hypotheses;
    grown.row_norm /= 1 - config->dropout;
    sf_constants constants = sf_constants_within(&grown, weight_norm);
    const double clip_norm =
        config->clipping == SF_CLIP_TRUNCATE ? config->clip * sqrt(hypotheses->size) : config->clip;
    constants.lipschitz = sf_min(constants.lipschitz, clip_norm) / (1 - config->gradient_dropout);
    constants.smoothness /= 1 - config->gradient_dropout;
    return constants;
}

static step_facts facts_of(const sf_hypotheses *hypotheses, const sf_sgd_config *config) {
    return (step_facts){.lambda = config->lambda,
                        .proximal = config->proximal_l2,
                        .free_intercept = hypotheses->free_intercept,
                        .smoothness = training_constants(hypotheses, config, 0).smoothness,
                        .monotone = is_monotone(hypotheses, config)};
}

/* The most that decay alone stretches a vector. */
static inline double decay(const step_facts *facts, double step) {
    const double kept = facts->proximal ? 1 : fabs(1 - step * facts->lambda);
    return facts->free_intercept ? sf_max(kept, 1) : kept;
}

static inline double proximal_shrink(const step_facts *facts, double step) {
    return facts->proximal && !facts->free_intercept ? 1 / (1 + step * facts->lambda) : 1;
}

/* eta */
static inline double expansion(const step_facts *facts, double step) {
    const double curvature = facts->smoothness + (facts->proximal ? 0 : facts->lambda);
    const double stretch = facts->monotone ? sf_max(decay(facts, step), fabs(1 - step * curvature))
                                           : decay(facts, step) + step * facts->smoothness;
    return stretch * proximal_shrink(facts, step);
}

const char *sf_gradient_obstacle(const sf_hypotheses *hypotheses, const sf_sgd_config *config) {
    if (sf_rows_obstacle(hypotheses) != NULL) {
        return sf_rows_obstacle(hypotheses);
    }
    if (hypotheses->loss == NULL && isinf(hypotheses->declared.lipschitz)) {
        return "the objective declares no Lipschitz constant";
    }
    return config->preconditioned ? "each column has a step of its own, which no theorem covers; "
                                    "--certify R takes plain steps"
                                  : NULL;
}

const char *sf_recurrence_obstacle(const sf_hypotheses *hypotheses, const sf_sgd_config *config) {
    const char *reason = sf_gradient_obstacle(hypotheses, config);
    if (reason != NULL) {
        return reason;
    }
    if (isfinite(config->clip) && config->clipping == SF_CLIP_DROP) {
        return "dropping long gradients has no bound";
    }
    if (!has_kink(hypotheses)) {
        return NULL;
    }
    if (!is_monotone(hypotheses, config)) {
        return "a loss that is not smooth must be convex, and its gradients neither masked nor "
               "truncated";
    }
    /* No schedule rises. The allowance is for the rounding of 1 / lambda. */
    const bool overshoots = sf_sgd_step(config, 1) * config->lambda > 1 + 1e-12;
    return overshoots && !config->proximal_l2
               ? "a loss that is not smooth needs steps of at most 1 / lambda"
               : NULL;
}

/* ---- One epoch ------------------------------------------------------------------------- */

/* Without a ball, B comes from two bounds on a step from w: its decay plus the longest gradient,
 * and eta |w| plus the step from 0. P keeps 0 where it is, and stretches nothing. */
static void bound_iterates(sf_recurrence *recurrence, const step_facts *facts) {
    const sf_hypotheses *hypotheses = recurrence->hypotheses;
    const sf_sgd_config *config = recurrence->config;
    if (isinf(recurrence->weight_norm) || isfinite(config->radius)) {
        return;
    }
    const double longest = training_constants(hypotheses, config, INFINITY).lipschitz;
    const double at_zero = training_constants(hypotheses, config, 0).lipschitz;
    const bool grows = longest > at_zero;
    const int64_t count = sf_sgd_epoch_steps(config);
    double norm = recurrence->last_norm;
    double largest = recurrence->weight_norm;
    for (int64_t k = 0; k < count; k++) {
        const double step = recurrence->steps[k];
        const double shrink = proximal_shrink(facts, step);
        const double next = shrink * decay(facts, step) * norm + shrink * step * longest;
        norm = grows ? sf_min(next, expansion(facts, step) * norm + shrink * step * at_zero) : next;
        largest = sf_max(largest, norm);
    }
    recurrence->last_norm = norm;
    recurrence->weight_norm = largest;
}

/* How much of a distance after a step is left in the epoch's last iterate, and in its sum. */
typedef struct reach {
    double iterate;
    double sum;
} reach;

/* Walks the epoch backwards, and adds what its uses of each row leave. Returns the reach of a
 * distance at the epoch's start. */
static reach add_uses(sf_recurrence *recurrence, const step_facts *facts, double lipschitz,
                      sf_row_bounds *added) {
    const sf_sgd_config *config = recurrence->config;
    const int64_t count = sf_sgd_epoch_steps(config);
    const bool all_alike = recurrence->tracked < config->rows;
    double per_step = 2 * lipschitz / (double)(config->rows - (count - 1) * config->batch);
    const double per_full_step = 2 * lipschitz / (double)config->batch;
    double total_weight = 0;
    reach left = {1, 0};
    int64_t end = all_alike ? 1 : config->rows;
    for (int64_t k = count - 1; k >= 0; k--) {
        const double step = recurrence->steps[k];
        const double weight = recurrence->weights[k];
        total_weight += weight;
        left.sum = sf_max(LEAST_PRODUCT, left.sum + weight);
        for (int64_t at = k * config->batch; at < end; at++) {
            sf_row_bounds *row = added + recurrence->order[at];
            row->iterate += step * per_step * left.iterate;
            row->sum += step * per_step * left.sum;
        }
        const double eta = expansion(facts, step);
        left = (reach){sf_max(LEAST_PRODUCT, eta * left.iterate), eta * left.sum};
        end = k * config->batch;
        per_step = per_full_step;
    }
    recurrence->total_weight += total_weight;
    return left;
}

static void advance_smooth(sf_recurrence *recurrence, const step_facts *facts, double lipschitz) {
    sf_row_bounds *added = recurrence->bounds + recurrence->tracked;
    const reach left = add_uses(recurrence, facts, lipschitz, added);
    const double diameter = 2 * recurrence->weight_norm;
    for (int64_t i = 0; i < recurrence->tracked; i++) {
        sf_row_bounds *row = recurrence->bounds + i;
        /* An overflow times a distance of 0 is NaN, which sf_max turns into 0. */
        row->sum += sf_max(0, left.sum * row->iterate) + added[i].sum;
        row->iterate = sf_min(diameter, sf_max(0, left.iterate * row->iterate) + added[i].iterate);
        added[i] = (sf_row_bounds){0};
    }
}

/* Bassily, Feldman, Guzmán and Talwar 2020: a step adds at most (2 step L)^2 to the squared
 * distance. Decay that spares the intercept multiplies that by 2 / (2 - step lambda). */
static void advance_kinked(sf_recurrence *recurrence, const step_facts *facts, double lipschitz) {
    const sf_sgd_config *config = recurrence->config;
    const bool uneven = facts->free_intercept && !facts->proximal;
    double drift = 0;
    for (int64_t k = 0, first = 0; first < config->rows; k++, first += config->batch) {
        const int64_t size = sf_min_count(config->batch, config->rows - first);
        const double move = 2 * recurrence->steps[k] * lipschitz;
        drift += move * move * (uneven ? 2 / (2 - recurrence->steps[k] * facts->lambda) : 1);
        for (int64_t at = first; at < sf_min_count(first + size, recurrence->tracked); at++) {
            recurrence->bounds[recurrence->order[at]].iterate += 2 * move / (double)size;
        }
    }
    recurrence->drift += drift;
}

void sf_recurrence_advance(sf_recurrence *recurrence) {
    const sf_hypotheses *hypotheses = recurrence->hypotheses;
    const sf_sgd_config *config = recurrence->config;
    const step_facts facts = facts_of(hypotheses, config);
    const int64_t count = sf_sgd_epoch_steps(config);
    sf_sgd_stretch(config, recurrence->epochs * count + 1, count, recurrence->steps,
                   recurrence->weights);
    if (recurrence->tracked == config->rows &&
        (sf_sgd_redraws(config) || recurrence->epochs == 0)) {
        sf_sgd_rows(config, recurrence->epochs, recurrence->order);
    }
    bound_iterates(recurrence, &facts);
    const double lipschitz =
        training_constants(hypotheses, config, recurrence->weight_norm).lipschitz;
    if (isfinite(facts.smoothness)) {
        advance_smooth(recurrence, &facts, lipschitz);
    } else {
        advance_kinked(recurrence, &facts, lipschitz);
    }
    recurrence->epochs++;
}

sf_recurrence sf_recurrence_create(const sf_hypotheses *hypotheses, const sf_sgd_config *config,
                                   sf_arena *memory) {
    const bool all_alike = config->batch == config->rows && config->order != SF_ORDER_REPLACEMENT;
    const int64_t tracked = all_alike ? 1 : config->rows;
    const double ball = isfinite(config->radius) ? config->radius : 0;
    return (sf_recurrence){
        .hypotheses = hypotheses,
        .config = config,
        .weight_norm = hypotheses->own_projection ? INFINITY : sf_max(config->start_norm, ball),
        .last_norm = config->start_norm,
        .total_weight = sf_sgd_weight(config, 0),
        .tracked = tracked,
        .bounds = SF_NEW(memory, sf_row_bounds, 2 * tracked),
        .order = SF_NEW(memory, int64_t, tracked),
        .steps = SF_NEW(memory, double, sf_sgd_epoch_steps(config)),
        .weights = SF_NEW(memory, double, sf_sgd_epoch_steps(config))};
}

/* ---- Results --------------------------------------------------------------------------- */

/* With a kink the bound never falls, so the last iterate's covers any average. */
double sf_recurrence_distance(const sf_recurrence *recurrence, int64_t row) {
    const sf_row_bounds own = recurrence->bounds[recurrence->tracked > 1 ? row : 0];
    const bool by_last = recurrence->total_weight == 0 || recurrence->drift > 0;
    return sf_min(2 * recurrence->weight_norm, by_last ? own.iterate + sqrt(recurrence->drift)
                                                       : own.sum / recurrence->total_weight);
}

/* Hardt, Recht and Singer, Theorem 3.8: the replaced row is unlikely to come early, when the
 * steps are long. */
static double over_random_orders(const sf_recurrence *recurrence, sf_constants constants) {
    const sf_sgd_config *config = recurrence->config;
    const bool falls =
        config->schedule == SF_SCHEDULE_INVERSE || config->schedule == SF_SCHEDULE_INVERSE_SHIFTED;
    const sf_constants training =
        training_constants(recurrence->hypotheses, config, recurrence->weight_norm);
    const double growth = training.smoothness * config->step;
    if (!falls || config->batch > 1 || config->lambda > 0 || config->order == SF_ORDER_FILE ||
        config->rows < 2 || !(constants.range <= 1) || !isnormal(growth)) {
        return INFINITY;
    }
    const double steps = (double)(recurrence->epochs * config->rows);
    return (1 + 1 / growth) / (double)(config->rows - 1) *
           pow(2 * config->step * training.lipschitz * constants.lipschitz, 1 / (growth + 1)) *
           pow(steps, growth / (growth + 1));
}

sf_stability sf_recurrence_stability(const sf_recurrence *recurrence) {
    const sf_constants constants =
        sf_constants_within(recurrence->hypotheses, recurrence->weight_norm);
    const double lipschitz = constants.lipschitz;
    if (!isfinite(lipschitz)) {
        return (sf_stability){.obstacle = "nothing bounds the weights; give --radius"};
    }
    double largest = 0;
    double sum = 0;
    double squares = 0;
    for (int64_t i = 0; i < recurrence->tracked; i++) {
        const double distance = sf_recurrence_distance(recurrence, i);
        largest = sf_max(largest, distance);
        sum += distance;
        squares += distance * distance;
    }
    const double count = (double)recurrence->tracked;
    return (sf_stability){.largest = lipschitz * largest,
                          .mean = lipschitz * sum / count,
                          .mean_square = lipschitz * lipschitz * squares / count,
                          .over_orders = over_random_orders(recurrence, constants),
                          .distance = largest,
                          .weight_norm = recurrence->weight_norm,
                          .constants = constants};
}
