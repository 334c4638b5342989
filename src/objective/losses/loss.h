/* A loss and its facts. Solvers and guarantees read them here and nowhere else.
 *
 * Targets are -1 or +1 for two classes, a class's position for more, and otherwise numbers.
 * Scores, slopes and curvatures hold `outputs` numbers for each row. */
#ifndef SF_OBJECTIVE_LOSSES_LOSS_H
#define SF_OBJECTIVE_LOSSES_LOSS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum sf_loss_task { SF_TWO_CLASSES, SF_MANY_CLASSES, SF_REGRESSION } sf_loss_task;

/* How the outputs of one row bear on each other. */
typedef enum sf_output_structure {
    SF_SEPARATE_OUTPUTS, /* not at all: the Hessian is diagonal */
    /* They are the log-odds of classes, so a shift of them all changes nothing. What stands for the
     * curvatures is the probabilities p, and the Hessian is diag(p) - p p'. */
    SF_SIMPLEX_OUTPUTS
} sf_output_structure;

typedef struct sf_loss sf_loss;

/* From scores to predictions, and back. For a simplex, the first two are on the difference of two
 * classes' scores. */
typedef struct sf_link {
    double (*prediction)(double score);
    double (*score)(double prediction);
    /* One for each score: the positive class's, or each class's. NULL if predictions are none. */
    void (*probabilities)(const sf_loss *loss, int64_t count, const double *scores,
                          double *probabilities);
} sf_link;

extern const sf_link sf_identity_link;
extern const sf_link sf_log_link;

#define SF_LARGEST_LOG_SCORE 300.0

/* Under a log link, larger targets would need scores whose exponentials are cut short. */
#define SF_LARGEST_LOG_TARGET 1e100

double sf_logistic_function(double score);
double sf_log_odds(double probability);

/* The set on which constants hold: |score| <= R B and |target| <= Y. Either may be infinite. */
typedef struct sf_loss_domain {
    double score_bound;
    double target_bound;
} sf_loss_domain;

typedef struct sf_loss_constants {
    double slope;     /* rho_0, the largest slope */
    double curvature; /* beta_0, the largest curvature anywhere; infinite at a kink */
    double range;     /* M, the largest loss minus the smallest */
    double at_zero;   /* the largest loss at a score of 0 */
} sf_loss_constants;

/* One row's step of dual coordinate ascent. With a = -slope, maximise over the new a
 *   -conjugate(-a) - (a - dual) score - row_curvature (a - dual)^2 / 2.
 * Only the score comes late, so a division that does not wait for it is free. */
typedef double sf_dual_step(double parameter, double target, double dual, double score,
                            double row_curvature);

typedef enum sf_setting_range {
    SF_ABOVE_0,
    SF_BETWEEN_0_AND_1,
    SF_BETWEEN_1_AND_2
} sf_setting_range;

/* A number that shapes a loss. It becomes an option, and a key of the report. */
typedef struct sf_loss_setting {
    const char *option;
    const char *key;
    const char *title; /* as a sentence names it */
    sf_setting_range range;
    const char *initial;        /* NULL if it is learned from the data, */
    double per_median_residual; /* as this multiple of the residuals' median size */
    const char *otherwise;      /* says so in the help */
    const char *help;
} sf_loss_setting;

typedef struct sf_loss_kind {
    const char *name;
    sf_loss_task task;
    sf_output_structure structure;
    const sf_link *link;
    /* NULL unless it is the sum of this loss over the classes, each against the rest. */
    const struct sf_loss_kind *each_class;
    const sf_loss_setting *setting; /* NULL for none */
    bool quadratic;                 /* the curvature is 1 everywhere */
    bool kinked;                    /* its slope jumps, unless the loss has a `rounding` */
    bool self_concordant; /* one output, and |loss'''| <= loss'', which brackets a refit */
    bool never_zero;      /* so classes that a plane separates have no unpenalised minimiser */

    /* With a log link, whose targets may not be negative. */
    double variance_power;       /* of the mean; 0 if the setting gives it */
    bool needs_positive_targets; /* nor 0 */

    /* Fills the arrays for `count` rows; `values` or `curvatures` may be NULL. */
    void (*evaluate)(const sf_loss *loss, int64_t count, const double *scores,
                     const double *targets, double *values, double *slopes, double *curvatures);

    /* One row's slope, with less delay than `evaluate`. NULL with several outputs. */
    double (*slope)(double parameter, double score, double target);

    /* The convex conjugate at -dual, for each row. The duals must lie in its domain. */
    void (*conjugate)(const sf_loss *loss, int64_t count, const double *duals,
                      const double *targets, double *values);
    sf_dual_step *dual_step; /* NULL with several outputs, or a log link */

    sf_loss_constants (*constants)(const sf_loss *loss, sf_loss_domain domain);
} sf_loss_kind;

struct sf_loss {
    const sf_loss_kind *kind;
    int32_t outputs;
    double parameter; /* the value of the kind's setting */
    const struct sf_kernels *kernels;
    double rounding; /* above 0, `evaluate` rounds a kink over this width */
};

static inline bool sf_loss_is_simplex(const sf_loss *loss) {
    return loss->kind->structure == SF_SIMPLEX_OUTPUTS;
}

/* Then neither the slope nor the curvature has a bound, and both go by the size of the targets. */
static inline bool sf_has_log_link(const sf_loss_kind *kind) {
    return kind->link == &sf_log_link;
}

static inline double sf_variance_power(const sf_loss *loss) {
    return loss->kind->setting != NULL ? loss->parameter : loss->kind->variance_power;
}

/* Why a regression cannot have this target, to follow "the target 3"; or NULL. */
const char *sf_target_fault(const sf_loss_kind *kind, double target);

bool sf_setting_allows(const sf_loss_setting *setting, double value);

/* Multiplies each row's part of `vectors` by the loss's Hessian at that row. */
void sf_loss_hessian_product(const sf_loss *loss, int64_t rows, const double *curvatures,
                             const double *vectors, double *products);

/* That Hessian's diagonal entry, from the curvature that `evaluate` gave for the same output. */
static inline double sf_hessian_diagonal(sf_output_structure structure, double curvature) {
    return structure == SF_SIMPLEX_OUTPUTS ? curvature * (1 - curvature) : curvature;
}

enum { SF_MOST_LOSSES = 16 };

/* Every loss that users can name, ending with NULL. */
extern const sf_loss_kind *const sf_losses[];

/* NULL for an unknown name. */
const sf_loss_kind *sf_loss_find(const char *name);

/* ---- against_rest.c -------------------------------------------------------------------- */

/* What a named loss means for so many classes: itself, or its sum over them. */
const sf_loss_kind *sf_loss_for_classes(const sf_loss_kind *kind, int64_t classes);

static inline sf_loss sf_loss_of_each_class(const sf_loss *loss) {
    return (sf_loss){.kind = loss->kind->each_class,
                     .outputs = 1,
                     .parameter = loss->parameter,
                     .kernels = loss->kernels};
}

static inline double sf_sign_against_rest(double target, int32_t class) {
    return 2 * (target == class) - 1;
}

#endif
