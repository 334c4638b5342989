/* The options of every call. Their names, ranges, defaults and help stand in groups/. */
#ifndef SF_OPTIONS_OPTIONS_H
#define SF_OPTIONS_OPTIONS_H

#include <jansson.h>
#include <math.h>

#include "base/run.h"
#include "objective/losses/loss.h"
#include "options/gradient.h"
#include "options/lasso.h"
#include "options/risk.h"

/* Where a default depends on the data, "not given" is NULL, NaN or the choice 0. */

typedef enum sf_format { SF_FORMAT_BY_CONTENT, SF_FORMAT_LIBSVM, SF_FORMAT_CSV } sf_format;
typedef enum sf_scale { SF_SCALE_BY_ORIGIN, SF_SCALE_STANDARD, SF_SCALE_NONE } sf_scale;
typedef enum sf_class_weight { SF_CLASS_WEIGHT_NONE, SF_CLASS_WEIGHT_BALANCED } sf_class_weight;
typedef enum sf_solver { SF_SOLVER_EXACT, SF_SOLVER_SGD, SF_SOLVER_GD } sf_solver;

typedef struct sf_reading_options {
    sf_format format;
    const char *target;
    const char *ignore, *categorical, *verbatim, *all_levels,
        *numeric;        /* names, separated by commas */
    const char *missing; /* values, likewise */
    const char *id;
    const char *weight;
    const char *count;
    const char *group;
    int separator, decimal; /* characters */
    bool no_header;
    int64_t skip_rows, first_index; /* they count only if they are given */
    const char *encoding;
} sf_reading_options;

typedef struct sf_objective_options {
    const sf_loss_kind *loss;
    double loss_settings[SF_MOST_LOSSES]; /* read them with sf_loss_parameter */
    double lambda;
    double c; /* 1 / (lambda * total weight) */
    double l1;
    bool one_se;
    bool no_intercept;
    sf_scale scale;
    sf_class_weight class_weight;
    int64_t min_level_rows;
    const char *positive;
    double threshold;
} sf_objective_options;

typedef struct sf_solving_options {
    sf_solver solver;
    double tolerance;
    const char *method;        /* forces one of the exact solver's methods, which checks the name */
    const char *loo_estimator; /* likewise, one of validate/estimators.c */
    int64_t max_passes;        /* 0: the solver's own limit */
    uint64_t seed;
    const steadfit_model *guess; /* borrowed, or NULL */
} sf_solving_options;

typedef struct sf_audit_options {
    int64_t bootstrap; /* resamples */
    int64_t replace;   /* pairs */
    bool full;
} sf_audit_options;

typedef struct sf_checkpoint_options {
    const char *path;
    double interval; /* seconds */
    bool stays;
} sf_checkpoint_options;

struct steadfit_options {
    sf_reading_options reading;
    sf_objective_options objective;
    sf_solving_options solving;
    sf_gradient_options gradient;
    sf_lasso_options lasso;
    sf_risk_options risk;
    sf_audit_options audit;
    sf_checkpoint_options checkpoint;
    int64_t threads;                  /* 0: the CPUs that the process may use */
    const struct sf_kernels *kernels; /* NULL: the best that the CPU runs */
    steadfit_monitor monitor;
    void *monitor_context;
    steadfit_cluster *cluster; /* borrowed, or NULL */
    double memory_allowance;   /* see sf_run */
    json_t *given;             /* what the caller set, by name; it owns the text fields above */
};

bool sf_options_given(const steadfit_options *options, const char *name);

static inline bool sf_certifies(const steadfit_options *options) {
    return sf_options_given(options, "certify");
}

static inline bool sf_options_ask_for_classes(const steadfit_options *options) {
    const sf_loss_kind *loss = options->objective.loss;
    return loss != NULL ? loss->task != SF_REGRESSION : sf_options_given(options, "classes");
}

/* The value of the loss's setting: NaN if it is to be learned, and 0 if the loss has none. */
double sf_loss_parameter(const steadfit_options *options, const sf_loss_kind *loss);

/* Refuses the setting of any other loss. */
steadfit_status sf_check_loss_settings(const steadfit_options *options, const sf_loss_kind *loss,
                                       steadfit_error *error);

/* The options, or the defaults for NULL. */
const steadfit_options *sf_options_or_defaults(const steadfit_options *options);

/* Free it with steadfit_options_free. NULL when memory runs out. */
steadfit_options *sf_options_copy(const steadfit_options *original);

/* `options` may be NULL. */
sf_run sf_options_run(const steadfit_options *options, steadfit_error *error);

/* The options that were given and bear on a fit, by name, as a model file keeps them. */
json_t *sf_options_to_json(const steadfit_options *options);

#endif
