/* The specification of a fit: what the options ask for, resolved once against the data. It never
 * changes afterwards, and a fit and all its refits share it. */
#ifndef SF_FIT_SPEC_H
#define SF_FIT_SPEC_H

#include "dataset/task.h"
#include "objective/penalty.h"
#include "options/options.h"

typedef enum sf_command { SF_COMMAND_FIT, SF_COMMAND_AUDIT, SF_COMMAND_PATH } sf_command;

/* What is left for the data to choose. */
typedef enum sf_tunes {
    SF_TUNE_NOTHING,
    SF_TUNE_LAMBDA,  /* by held-out loss */
    SF_TUNE_L1,      /* the same, on a path; lambda too, if that is tuned */
    SF_TUNE_TERMS,   /* curves and pairs, each with its own penalty */
    SF_TUNE_BY_BOUND /* lambda, the epochs or both, by a certified bound */
} sf_tunes;

typedef enum sf_lambda_source {
    SF_LAMBDA_GIVEN,
    SF_LAMBDA_FROM_C, /* 1 / (C * total weight), so each refit has its own */
    SF_LAMBDA_TUNED
} sf_lambda_source;

typedef struct sf_penalty_spec {
    sf_lambda_source lambda_source;
    double lambda; /* 0 unless it is given */
    double c;
    double l1;                              /* 0 if it is tuned */
    const double *factors;                  /* one for each feature and then a 1, or NULL */
    const struct sf_categories *categories; /* those with a reference level, or NULL */
    bool factors_are_named;
    const sf_limits *bounds; /* one for each feature and then an open one, or NULL */
} sf_penalty_spec;

/* Inputs are a table's columns, or else features. */
typedef struct sf_terms_spec {
    bool curves_all;
    const bool *curved; /* for each input: whether it is named, alone or in a pair */
    bool chooses_pairs; /* as many as `pair_count`, or if that is 0, as pay */
    int64_t pair_count;
    const int64_t *named; /* otherwise, two inputs for each */
} sf_terms_spec;

typedef struct sf_path_spec {
    int64_t points;
    double ratio; /* of the last l1 to the first */
    sf_path_check check;
    int32_t folds;
    bool is_shown; /* for its own sake, and not to choose from */
} sf_path_spec;

typedef enum sf_step_source {
    SF_STEP_FROM_ROWS, /* from the loss's constants and the rows' sizes */
    SF_STEP_GIVEN,
    SF_STEP_FROM_THEORY /* the rule sets it */
} sf_step_source;

typedef struct sf_gradient_spec {
    int64_t epochs; /* 0: by the number of rows */
    int64_t batch;
    sf_step_rule rule;
    sf_step_source step_source;
    double step; /* 0 unless it is given */
    sf_average average;
    bool has_order; /* otherwise it goes by the number of rows */
    sf_order order;
    sf_preconditioning preconditioning;
    bool proximal;
    double radius; /* infinite for none, */
    double clip;   /* like this */
    sf_clipping clipping;
    double dropout;
    double gradient_dropout;
    bool trace;
    const steadfit_data *validation; /* or NULL */
    int64_t patience;                /* 0: no early stop */
} sf_gradient_spec;

typedef struct sf_bounds_spec {
    bool reported;
    double delta;
    bool declares_classes;
    bool certifies;  /* the run is made to meet the theorems' assumptions, */
    double row_norm; /* by these limits */
    double target_bound;
    bool stops_by_bound;
} sf_bounds_spec;

/* --time */
typedef struct sf_time_spec {
    const char *column;
    int64_t feature;
    const double *values; /* of the data's rows; NULL if they have no order */
} sf_time_spec;

/* How often an experiment is repeated. */
typedef struct sf_repeats {
    bool by_budget;
    int64_t count; /* otherwise; 0 for no experiment */
} sf_repeats;

typedef struct sf_audit_spec {
    int64_t focus; /* a feature, or -1 */
    const char
        *cluster_by; /* the column that gave the data's clusters; NULL if they are not used */
    bool full;
    sf_repeats resamples;
    sf_repeats pairs;
} sf_audit_spec;

typedef struct sf_spec {
    sf_task task;
    bool learns_loss_parameter;
    double loss_parameter; /* otherwise; 0 for a loss without one */
    double threshold;      /* the one entry that is settled later, if it has a rule: see risk.h */
    sf_threshold_rule threshold_rule;
    bool intercept;
    bool standardises;
    bool balances_classes;
    int64_t min_level_rows;

    sf_penalty_spec penalty;
    sf_terms_spec terms;
    sf_tunes tunes;
    bool one_se;
    sf_path_spec path;
    const struct sf_estimator *estimator; /* of held-out rows, or NULL for the policy's choice */
    sf_time_spec time;

    sf_solver solver;
    const char *method; /* of the exact solver, or NULL for its own choice */
    bool has_tolerance; /* otherwise it goes by the solver and the loss */
    double tolerance;
    int64_t max_passes; /* 0: the solver's own limit */
    uint64_t seed;
    const steadfit_model *warm_start; /* where the exact solver starts, or NULL */
    const steadfit_model *resumed;    /* what a gradient method goes on from, or NULL */
    sf_gradient_spec gradient;

    sf_bounds_spec bounds;
    sf_audit_spec audit;
} sf_spec;

/* Refuses options that contradict each other or the data, or that would be ignored. The result
 * lives in `memory`, and borrows the options' texts and models. */
steadfit_status sf_spec_resolve(const steadfit_options *options, const steadfit_data *data,
                                sf_command command, sf_arena *memory, sf_spec *spec,
                                steadfit_error *error);

/* Whether the call holds rows out, to choose a penalty or to audit. */
bool sf_holds_rows_out(const steadfit_options *options, sf_command command);

/* sf_spec_resolve for a caller's own objective, which has no data and no task. */
steadfit_status sf_spec_resolve_for_objective(const steadfit_options *options, sf_spec *spec,
                                              steadfit_error *error);

/* ---- rules.c --------------------------------------------------------------------------- */

/* Every rule of compatibility. `data` is NULL for a caller's own objective. */
steadfit_status sf_check_rules(const steadfit_options *options, const steadfit_data *data,
                               sf_command command, const sf_spec *spec, steadfit_error *error);

/* Refuses a loss whose constants the options leave to the data, which no theorem allows. */
steadfit_status sf_check_declarations(const sf_loss_kind *loss, const steadfit_options *options,
                                      steadfit_error *error);

/* ---- lists.c --------------------------------------------------------------------------- */

/* The task for the list of --classes. `loss` and `positive` may be NULL. */
steadfit_status sf_task_declare(const char *list, bool are_text, const sf_loss_kind *loss,
                                const char *positive, sf_arena *memory, sf_task *task,
                                steadfit_error *error);

/* Puts the NAME=VALUE items of an option's list, which may be NULL, in a JSON object of strings.
 * `form` stands for a value in messages. */
steadfit_status sf_read_pairs(const char *option, const char *form, const char *text, json_t *pairs,
                              steadfit_error *error);

/* The list of --penalty-factors holds NAME=X items, or else one number for each feature. A name is
 * a feature's, or a table's column, which stands for all its features. One more 1 follows the
 * features' factors, for a design that holds the intercept as a column. */
steadfit_status sf_read_factors(const char *list, const steadfit_data *data, sf_arena *memory,
                                const double **factors, steadfit_error *error);

/* The list of --bounds, which may be NULL, has the same forms with LOW:HIGH for X, or is one such
 * pair for all. Under --non-negative a low end that is left out is 0. Without any finite end the
 * result is NULL. */
steadfit_status sf_read_bounds(const char *list, bool non_negative, const steadfit_data *data,
                               sf_arena *memory, const sf_limits **bounds, steadfit_error *error);

/* The feature of --focus, which may not be a reference level. */
steadfit_status sf_read_focus(const char *name, const steadfit_data *data, const sf_spec *spec,
                              int64_t *feature, steadfit_error *error);

/* Whether the bounds rule out the model of no weights, from which the theorems measure. */
bool sf_bounds_exclude_zero(const sf_spec *spec, const steadfit_data *data);

#endif
