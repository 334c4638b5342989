/* Half the unit deviance of the families whose variance is the mean to a power p, with a log link:
 * Poisson (p = 1), gamma (p = 2), and Tweedie between them.
 *
 * With a = 2 - p, b = p - 1 and t = s - log y, the loss is y^a (f(a t) / a + f(-b t) / b), where
 * f(x) = e^x - 1 - x. The first term rises with the score and the second falls; gamma has no first
 * and Poisson no second. This form keeps its digits near a perfect fit, however large y is. */
#include <float.h>
#include <math.h>

#include "base/scalar.h"
#include "kernels/kernels.h"
#include "kernels/specialise.h"
#include "objective/losses/loss.h"

enum { CHUNK = 256, MOST_STEPS = 100 };

/* Past this an exponential goes on along its tangent, which stays convex and finite. */
static const double LARGEST_EXPONENT = SF_LARGEST_LOG_SCORE;

/* Below this size, e^x - 1 - x comes from its series. */
static const double SLIGHT = 1.0 / 16;

/* The error of a conjugate is about the fourth power of the last Newton step. */
static const double SETTLED = 1e-6;

static double bounded(double exponent) {
    return sf_clamp(exponent, -LARGEST_EXPONENT, LARGEST_EXPONENT);
}

static void exponentials(const sf_loss *loss, int64_t count, double rate, const double *exponents,
                         double *result) {
    for (int64_t i = 0; i < count; i++) {
        result[i] = rate != 0 ? bounded(rate * exponents[i]) : 1;
    }
    if (rate != 0) {
        loss->kernels->exp(count, result);
    }
}

/* The rows of a chunk whose target is above 0. Most claims are 0, and need no logarithm. */
typedef struct positives {
    int64_t count;
    int32_t rows[CHUNK];
    double logs[CHUNK];
    double sizes[CHUNK]; /* y^a */
} positives;

static void find_positives(const sf_loss *loss, int64_t count, const double *targets,
                           positives *found) {
    const double a = 2 - sf_variance_power(loss);
    int64_t kept = 0;
    for (int32_t i = 0; i < count; i++) {
        found->rows[kept] = i;
        found->sizes[kept] = found->logs[kept] = targets[i];
        kept += targets[i] > 0;
    }
    found->count = kept;
    loss->kernels->log(kept, found->logs);
    if (a != 1) {
        exponentials(loss, kept, a, found->logs, found->sizes);
    }
}

/* size f(x), given `grown` = size e^x, which was taken at this exponent, bounded. */
SF_INLINE double excess(double size, double x, double grown, double exponent) {
    if (fabs(x) < SLIGHT) {
        const double square = x * x;
        const double tail = 1.0 / 720 + x * (1.0 / 5040) + square * (1.0 / 40320 + x / 362880);
        return size * square *
               (0.5 + x * (1.0 / 6) + square * (1.0 / 24 + x * (1.0 / 120) + square * tail));
    }
    const double cut = exponent - LARGEST_EXPONENT;
    if (cut > 0) {
        return isinf(cut) ? cut : grown * (1 + cut) - size * (1 + x);
    }
    return grown - size * (1 + x);
}

/* `rising` is e^(a s), and `falling` y e^(-b s). */
static void find_values(const sf_loss *loss, int64_t count, const double *scores,
                        const double *targets, const double *rising, const double *falling,
                        double *values) {
    const double b = sf_variance_power(loss) - 1;
    const double a = 1 - b;
    const double per_a = a > 0 ? 1 / a : 0;
    const double per_b = b > 0 ? 1 / b : 0;
    for (int64_t i = 0; i < count; i++) {
        values[i] = rising[i] * per_a * (1 + sf_max(a * scores[i] - LARGEST_EXPONENT, 0));
    }
    positives found;
    find_positives(loss, count, targets, &found);
    for (int64_t k = 0; k < found.count; k++) {
        const int32_t i = found.rows[k];
        const double t = scores[i] - found.logs[k];
        const double size = found.sizes[k];
        values[i] = (a > 0 ? per_a * excess(size, a * t, rising[i], a * scores[i]) : 0) +
                    (b > 0 ? per_b * excess(size, -b * t, falling[i], -b * scores[i]) : 0);
    }
}

static void evaluate(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures) {
    const double b = sf_variance_power(loss) - 1;
    const double a = 1 - b;
    for (int64_t first = 0; first < count; first += CHUNK) {
        const int64_t size = sf_min_count(count - first, CHUNK);
        double rising[CHUNK];
        double falling[CHUNK];
        exponentials(loss, size, a, scores + first, rising);
        exponentials(loss, size, -b, scores + first, falling);
        for (int64_t i = 0; i < size; i++) {
            falling[i] *= targets[first + i];
        }
        if (values != NULL) {
            find_values(loss, size, scores + first, targets + first, rising, falling,
                        values + first);
        }
        for (int64_t i = 0; i < size; i++) {
            slopes[first + i] = rising[i] - falling[i];
        }
        for (int64_t i = 0; i < size && curvatures != NULL; i++) {
            curvatures[first + i] = a * rising[i] + b * falling[i];
        }
    }
}

static double poisson_slope(double parameter, double score, double target) {
    (void)parameter;
    return exp(bounded(score)) - target;
}

static double gamma_slope(double parameter, double score, double target) {
    (void)parameter;
    return 1 - target * exp(bounded(-score));
}

static double tweedie_slope(double power, double score, double target) {
    return exp(bounded((2 - power) * score)) - target * exp(bounded((1 - power) * score));
}

/* ---- The conjugate ---------------------------------------------------------------------- */

/* Solves e^(a t) - e^(-b t) = r, for a and b above 0. For r >= 0 that is a t = log(r + e^(-b t)),
 * whose sides differ by a concave function, so Newton's method climbs from 0 to the root. A
 * negative r is the mirror image. */
static void solve_tweedie(const sf_loss *loss, int64_t count, const double *ratios, double *roots) {
    const double b = sf_variance_power(loss) - 1;
    double largest = INFINITY;
    for (int64_t k = 0; k < count; k++) {
        roots[k] = 0;
    }
    for (int step = 0; step < MOST_STEPS && largest > SETTLED; step++) {
        double fading[CHUNK];
        double logs[CHUNK];
        for (int64_t k = 0; k < count; k++) {
            fading[k] = bounded(-(ratios[k] < 0 ? 1 - b : b) * roots[k]);
        }
        loss->kernels->exp(count, fading);
        for (int64_t k = 0; k < count; k++) {
            logs[k] = fabs(ratios[k]) + fading[k];
        }
        loss->kernels->log(count, logs);
        largest = 0;
        for (int64_t k = 0; k < count; k++) {
            const double rate = ratios[k] < 0 ? b : 1 - b;
            const double move = (logs[k] - rate * roots[k]) /
                                (rate + (1 - rate) * fading[k] / (fabs(ratios[k]) + fading[k]));
            roots[k] += move;
            largest = sf_max(largest, fabs(move));
        }
    }
    for (int64_t k = 0; k < count; k++) {
        roots[k] = copysign(roots[k], ratios[k]);
    }
}

/* The scores at which the slopes are -duals. */
static void scores_of_duals(const sf_loss *loss, int64_t count, const double *duals,
                            const double *targets, double *scores) {
    const double b = sf_variance_power(loss) - 1;
    for (int64_t i = 0; i < count; i++) {
        const double mean = b == 0 ? targets[i] - duals[i] : -duals[i];
        scores[i] = sf_max(b == 1 ? targets[i] / sf_max(1 + duals[i], 1e-100) : mean, DBL_MIN);
    }
    loss->kernels->log(count, scores);
    if (b == 0 || b == 1) {
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        scores[i] /= 1 - b; /* which is right where the target is 0 */
    }
    positives found;
    double ratios[CHUNK];
    double roots[CHUNK];
    find_positives(loss, count, targets, &found);
    for (int64_t k = 0; k < found.count; k++) {
        ratios[k] = -duals[found.rows[k]] / found.sizes[k];
    }
    solve_tweedie(loss, found.count, ratios, roots);
    for (int64_t k = 0; k < found.count; k++) {
        scores[found.rows[k]] = found.logs[k] + roots[k];
    }
}

/* u s - loss(s), at the s whose slope is u. */
static void conjugate(const sf_loss *loss, int64_t count, const double *duals,
                      const double *targets, double *values) {
    for (int64_t first = 0; first < count; first += CHUNK) {
        const int64_t size = sf_min_count(count - first, CHUNK);
        double scores[CHUNK];
        double losses[CHUNK];
        double slopes[CHUNK];
        scores_of_duals(loss, size, duals + first, targets + first, scores);
        evaluate(loss, size, scores, targets + first, losses, slopes, NULL);
        for (int64_t i = 0; i < size; i++) {
            values[first + i] = -duals[first + i] * scores[i] - losses[i];
        }
    }
}

/* ---- The facts -------------------------------------------------------------------------- */

/* The loss is convex in the score and in the target, so it is largest at a corner. A plan has no
 * kernels to evaluate it with. */
static double largest_loss(const sf_loss *loss, sf_loss_domain domain) {
    const double reach = domain.score_bound;
    if (loss->kind->needs_positive_targets || !(reach < LARGEST_EXPONENT) ||
        !(domain.target_bound <= SF_LARGEST_LOG_TARGET)) {
        return INFINITY;
    }
    const double b = sf_variance_power(loss) - 1;
    const double a = 1 - b;
    double largest = exp(a * reach) / a;
    for (int side = -1; side <= 1 && domain.target_bound > 0; side += 2) {
        const double t = side * reach - log(domain.target_bound);
        const double falling = b > 0 ? expm1(-b * t) / b : -t;
        largest = sf_max(largest, pow(domain.target_bound, a) * (expm1(a * t) / a + falling));
    }
    return largest;
}

/* The theorems for smooth losses need one curvature for all scores, and there is none. */
static sf_loss_constants constants(const sf_loss *loss, sf_loss_domain domain) {
    const double b = sf_variance_power(loss) - 1;
    const double rising = b < 1 ? exp((1 - b) * domain.score_bound) : 1;
    const double falling = b > 0 ? exp(b * domain.score_bound) : 1;
    return (sf_loss_constants){.slope = sf_max(rising, domain.target_bound * falling),
                               .curvature = INFINITY,
                               .range = largest_loss(loss, domain),
                               .at_zero =
                                   largest_loss(loss, (sf_loss_domain){0, domain.target_bound})};
}

static double mean_at(double score) {
    return exp(bounded(score));
}

static double score_of(double mean) {
    return bounded(log(mean));
}

const sf_link sf_log_link = {mean_at, score_of, NULL};

const sf_loss_kind sf_poisson = {
    .name = "poisson",
    .task = SF_REGRESSION,
    .link = &sf_log_link,
    .variance_power = 1,
    .self_concordant = true,
    .evaluate = evaluate,
    .slope = poisson_slope,
    .conjugate = conjugate,
    .constants = constants,
};

const sf_loss_kind sf_gamma = {
    .name = "gamma",
    .task = SF_REGRESSION,
    .link = &sf_log_link,
    .variance_power = 2,
    .needs_positive_targets = true,
    .self_concordant = true,
    .evaluate = evaluate,
    .slope = gamma_slope,
    .conjugate = conjugate,
    .constants = constants,
};

static const sf_loss_setting POWER = {
    .option = "tweedie-power",
    .key = "tweedie_power",
    .title = "Tweedie's power",
    .range = SF_BETWEEN_1_AND_2,
    .initial = "1.5",
    .help = "the power of the mean that the variance follows, between Poisson's 1 and gamma's 2",
};

const sf_loss_kind sf_tweedie = {
    .name = "tweedie",
    .task = SF_REGRESSION,
    .link = &sf_log_link,
    .setting = &POWER,
    .self_concordant = true,
    .evaluate = evaluate,
    .slope = tweedie_slope,
    .conjugate = conjugate,
    .constants = constants,
};
