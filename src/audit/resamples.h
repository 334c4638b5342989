/* Fitting bootstrap resamples, a wave at a time. Only a wave's results are held, and they are
 * added up in order, so neither memory nor any sum depends on how the threads were scheduled. */
#ifndef SF_AUDIT_RESAMPLES_H
#define SF_AUDIT_RESAMPLES_H

#include "audit/findings.h"
#include "audit/performance.h"
#include "audit/spread.h"
#include "resample/units.h"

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

typedef struct sf_resamples {
    const sf_audit *audit;
    sf_units units;
    sf_judge judge;
    int64_t count;
    sf_resample *each;

    /* Over those that were fitted. */
    sf_spread coefficients;
    sf_spread predictions; /* see sf_verdict_at */
    int32_t *flips;        /* for each row: how often its class differed from the model's */
    steadfit_error first_failure;
} sf_resamples;

steadfit_status sf_fit_resamples(const sf_audit *audit, sf_arena *memory, sf_resamples *resamples);

#endif
