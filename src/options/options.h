/* The options of every call. Their names, ranges, defaults and help stand in groups/. */
#ifndef SF_OPTIONS_OPTIONS_H
#define SF_OPTIONS_OPTIONS_H

#include <jansson.h>
#include <math.h>

#include "base/run.h"
#include "objective/losses/loss.h"
#include "solvers/stochastic/config.h"

/* Where a default depends on the data, "not given" is NULL, NaN or the choice 0. A fit
 * never sees these codes: fit/spec.h resolves them. */

typedef enum sf_format { SF_FORMAT_BY_CONTENT, SF_FORMAT_LIBSVM, SF_FORMAT_CSV } sf_format;
typedef enum sf_scale { SF_SCALE_BY_ORIGIN, SF_SCALE_STANDARD, SF_SCALE_NONE } sf_scale;
typedef enum sf_class_weight { SF_CLASS_WEIGHT_NONE, SF_CLASS_WEIGHT_BALANCED } sf_class_weight;
typedef enum sf_solver { SF_SOLVER_EXACT, SF_SOLVER_SGD, SF_SOLVER_GD } sf_solver;

typedef struct sf_reading_options {
    sf_format format;
    const char *target;
    const char *other_targets; /* no option: those that a reading for one of several leaves out */
    const char *ignore, *categorical, *verbatim, *all_levels, *text,
        *numeric;        /* names, separated by commas */
    const char *missing; /* values, likewise */
    const char *id;
    const char *weight;
    const char *count;
    const char *offset, *exposure;
    const char *group;
    int separator, decimal; /* characters */
    bool no_header;
    int64_t skip_rows, first_index; /* they count only if they are given */
    const char *encoding;
} sf_reading_options;

/* How held-out rows choose the threshold. */
typedef struct sf_threshold_rule {
    enum { SF_THRESHOLD_GIVEN, SF_THRESHOLD_FOR_F1, SF_THRESHOLD_FOR_COST } kind;
    double cost_of_miss; /* in false alarms; 0 for the other kinds */
} sf_threshold_rule;

typedef struct sf_threshold {
    double probability; /* one half, until a rule has chosen */
    sf_threshold_rule rule;
} sf_threshold;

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
    const char *reference; /* COL=LEVEL items, separated by commas */
    const char *curves;
    const char *pairs;
    const char *positive;
    sf_threshold threshold;
} sf_objective_options;

typedef struct sf_solving_options {
    sf_solver solver;
    double tolerance;
    const char *method;        /* forces one of the exact solver's methods, which checks the name */
    const char *loo_estimator; /* likewise, one of validate/estimators.c */
    const char *time;          /* the column that orders the rows */
    int64_t max_passes;        /* 0: the solver's own limit */
    uint64_t seed;
    const steadfit_model *guess; /* borrowed, or NULL */
} sf_solving_options;

enum { SF_MOST_EPOCHS = 1000000000 };

/* What users call schedules. Some are a recipe's schedule with a step that theory gives. */
typedef enum sf_step_rule {
    SF_RULE_BY_SOLVER,
    SF_RULE_QUADRATIC,
    SF_RULE_LINEAR,
    SF_RULE_CONSTANT,
    SF_RULE_INVERSE,
    SF_RULE_INVERSE_SQRT,
    SF_RULE_STRONG,
    SF_RULE_STRONG_SHIFTED,
    SF_RULE_LIPSCHITZ,
    SF_RULE_SMOOTH
} sf_step_rule;

typedef enum sf_preconditioning {
    SF_PRECONDITION_AUTO,
    SF_PRECONDITION_ON,
    SF_PRECONDITION_OFF
} sf_preconditioning;

typedef struct sf_gradient_options {
    int64_t epochs; /* 0: by the number of rows */
    int64_t batch;
    double step;
    sf_step_rule rule;
    sf_average average;
    sf_order order;
    sf_preconditioning preconditioning;
    bool proximal;
    double radius;
    double clip;
    sf_clipping clipping;
    double dropout;
    double gradient_dropout;
    bool trace;
    int64_t patience;

    const steadfit_model *start; /* both borrowed, or NULL */
    const steadfit_data *validation;
} sf_gradient_options;

typedef enum sf_path_check {
    SF_CHECK_BY_SHAPE,
    SF_CHECK_ON_SUPPORT,
    SF_CHECK_BY_FOLDS,
    SF_CHECK_NONE
} sf_path_check;

typedef struct sf_lasso_options {
    const char *factors; /* separated by commas, */
    const char *bounds;  /* like these */
    bool non_negative;
    int64_t points; /* 0: by the command */
    double ratio;
    sf_path_check check;
    int64_t folds;
} sf_lasso_options;

typedef struct sf_plan_options {
    double row_norm;
    double weight_norm;
    double epsilon;
    double gamma;
    int64_t rows; /* 0 if they are yet to be collected */
} sf_plan_options;

typedef struct sf_risk_options {
    double row_norm; /* --certify */
    double target_bound;
    const char *classes; /* names, separated by commas */
    double delta;
    double hold_back; /* the share of the rows */
    double interval;  /* the level of predictions' intervals */
    bool stop_by_bound;
    bool no_guarantees;
    sf_plan_options plan;
} sf_risk_options;

typedef struct sf_audit_options {
    const char *focus;
    const char *cluster_by;
    int64_t bootstrap; /* resamples */
    int64_t replace;   /* pairs */
    bool full;
} sf_audit_options;

typedef struct sf_checkpoint_options {
    const char *path;
    double interval; /* seconds */
    bool stays;
} sf_checkpoint_options;

typedef enum sf_language { SF_TO_SQL, SF_TO_C, SF_TO_ONNX } sf_language;

typedef struct sf_export_options {
    sf_language language;
    const char *table;
} sf_export_options;

struct steadfit_options {
    sf_reading_options reading;
    sf_objective_options objective;
    sf_solving_options solving;
    sf_gradient_options gradient;
    sf_lasso_options lasso;
    sf_risk_options risk;
    sf_audit_options audit;
    sf_checkpoint_options checkpoint;
    sf_export_options export;
    bool contributions;               /* for the program; others call steadfit_contributions */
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

/* ---- cluster.c: what several processes can do together --------------------------------- */

/* Ends each refusal. */
#define SF_NOT_IN_A_CLUSTER "does not work across several processes; run it without mpirun"

/* With a cluster, refuses whatever is not known to give one process's result. */
steadfit_status sf_check_cluster_options(const steadfit_options *options, steadfit_error *error);

#endif
