/* Measuring a solved fit's stability: row by row, and by the experiments that were asked for. */
#ifndef SF_AUDIT_AUDIT_H
#define SF_AUDIT_AUDIT_H

#include "audit/pairs.h"
#include "audit/performance.h"
#include "audit/spread.h"
#include "fit/assessment.h"
#include "fit/tuning/tuning.h"
#include "fit/validation.h"

enum { SF_LEADING_COEFFICIENTS = 200, SF_SHORT_LIST = 5, SF_WORST_OF_A_KIND = 12 };

/* The arrays of the coefficients have the problem's layout. */
typedef struct sf_coefficients {
    const double *values;     /* in the data's own units */
    const double *sizes;      /* of their effects, per standard deviation; 0 for intercepts */
    const double *column_sds; /* of the data's columns */
    int leading_count;
    int64_t leading[SF_LEADING_COEFFICIENTS]; /* positions, by size */
} sf_coefficients;

/* The weight that moves most without a row, per standard deviation of its column. */
typedef struct sf_row_move {
    int64_t row;
    int64_t position; /* -1 if none moves */
    double change;
} sf_row_move;

typedef struct sf_short_list {
    int count;
    sf_row_move rows[SF_SHORT_LIST];
} sf_short_list;

typedef struct sf_rows_to_check {
    sf_short_list influential; /* the model hangs on them */
    sf_short_list suspects;    /* their target is least believable */
    int worst_count;           /* by held-out loss, and then the others by influence */
    int64_t worst[2 * SF_WORST_OF_A_KIND];
} sf_rows_to_check;

/* ---- Standard errors, and one coefficient ---------------------------------------------- */

typedef struct sf_standard_errors {
    const char *obstacle; /* what they need and lack; otherwise NULL, and the rest is filled */
    bool penalised;       /* so they measure variability, and not distance from the truth */
    const double *values; /* NaN for a coefficient that is fixed, or that the data leaves open */
    int64_t clusters;     /* 0 if the rows are independent */
    double freedom;
} sf_standard_errors;

enum { SF_FOCUS_POINTS = 21 };

/* The counts are of units, and NaN where there is none. */
typedef struct sf_overturning {
    double found;
    double at_least; /* proven */
    double *dropped; /* for each row, how many of its copies */
    int first_count;
    int64_t first[SF_SHORT_LIST]; /* a row of each of the first units to go */
    int point_count;
    double sizes[SF_FOCUS_POINTS];
    sf_estimate path[SF_FOCUS_POINTS]; /* refits without the first so many */
} sf_overturning;

/* In a side fit that leaves the feature unpenalised. */
typedef struct sf_focus {
    int64_t feature;
    sf_estimate coefficient;
    double standard_error;
    int64_t clusters;
    double freedom;
    bool is_significant;

    const char *unit_name;
    double units;
    double most;     /* that a search drops */
    double *effects; /* for each row, the coefficient's move without its unit */
    sf_overturning sign;
    sf_overturning significance;
} sf_focus;

/* ---- The bootstrap --------------------------------------------------------------------- */

/* What the procedure chose. */
typedef enum sf_setting {
    SF_CHOSEN_LAMBDA,
    SF_CHOSEN_L1,
    SF_CHOSEN_LOSS_SETTING,
    SF_SETTING_COUNT
} sf_setting;

typedef struct sf_resample {
    bool fitted;
    bool lost_class;
    double settings[SF_SETTING_COUNT];
    sf_performance on_resample;
    sf_performance on_data;
} sf_resample;

typedef struct sf_percentiles {
    double median;
    double low;
    double high;
} sf_percentiles;

typedef struct sf_optimism {
    double apparent;
    double optimism;
    int64_t resamples; /* in which the metric was finite */
} sf_optimism;

typedef struct sf_bootstrap {
    const char *unit_name;
    bool keeps_lambda; /* rather than choosing it again */
    int64_t count;
    sf_resample *each;
    int64_t lost_class; /* how many of them lacked a class */
    steadfit_error first_failure;

    /* Over those that were fitted. */
    sf_spread coefficients;
    double *sign_stability;
    sf_spread predictions; /* see sf_prediction_at */
    int32_t *flips;        /* for each row: how often its class differed from the model's */
    double mean_change;    /* these three over the rows, each counting by its weight */
    double mean_width;
    double mean_flips;
    sf_percentiles settings[SF_SETTING_COUNT];
    bool applies[SF_METRIC_COUNT];
    sf_optimism metrics[SF_METRIC_COUNT];
} sf_bootstrap;

/* ---- Curves ---------------------------------------------------------------------------- */

enum { SF_LEARNING_POINTS = 40, SF_TRACED_COEFFICIENTS = 60 };

typedef struct sf_learning_point {
    int64_t epoch; /* 0 is the start */
    double train_loss;
    double held_out_loss;
} sf_learning_point;

typedef struct sf_learning_curve {
    int32_t folds;
    int32_t runs; /* the folds that were fitted */
    int count;
    sf_learning_point points[SF_LEARNING_POINTS];
} sf_learning_curve;

/* The same fit under other penalties than its own. */
typedef struct sf_sweep {
    const sf_curve *lambdas; /* NULL for a lasso */
    const sf_fit *lasso;     /* the fit, or one like it, that has a path over l1; or NULL */
    int traced_count;
    int64_t traced[SF_TRACED_COEFFICIENTS]; /* positions */
    double *effects;                        /* traced x the path's points */
} sf_sweep;

/* ---- All of it ------------------------------------------------------------------------- */

/* Its rows are those of all processes. An experiment that did not run is NULL. */
typedef struct sf_audit {
    const sf_fit *fit;
    const sf_fit *global; /* the same without features, for all processes' rows (fit/shards.h) */

    sf_coefficients coefficients;
    sf_predictions predicted;
    sf_held_out_figures figures;
    sf_generalisation generalisation;
    sf_held_out held_out;
    sf_predictions unseen; /* from the held-out scores */
    sf_rows_to_check rows_to_check;
    sf_standard_errors standard_errors;

    const sf_focus *focus;
    const sf_bootstrap *bootstrap;
    const sf_paired_runs *pairs;
    const sf_learning_curve *learning;
    const sf_sweep *sweep;
    uint64_t checksum; /* of the data, in a full audit */
} sf_audit;

/* Refuses a posed fit that --focus cannot study. */
steadfit_status sf_check_focus(const sf_fit *fit);

/* The result lives in the fit's memory. */
steadfit_status sf_audit_fit(const sf_fit *fit, sf_audit *audit);

#endif
