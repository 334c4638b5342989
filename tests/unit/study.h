/* A generated problem with its fit and its validator, and brute force to check them against: a fit
 * from scratch on a matrix that lacks the rows. */
#ifndef TESTS_STUDY_H
#define TESTS_STUDY_H

#include "fit/fit.h"
#include "fit/validation.h"
#include "generated.h"
#include "validate/validator.h"

enum { STUDY_MOST_ROWS = 6000 };

typedef enum weighing { PLAIN, WEIGHTS, COUNTS, GROUPS } weighing;

typedef struct study {
    generated rows;
    const char *loss;
    double lambda;
    bool intercept;
    weighing kind;
    const char *estimator; /* forced, or NULL */
    double weights[STUDY_MOST_ROWS];
    int64_t groups[STUDY_MOST_ROWS];

    steadfit_data *data;
    steadfit_options *options;
    sf_spec spec;
    sf_run run;
    sf_fit fit;
    sf_validator *validator;
    steadfit_error error;
} study;

void study_fit(study *s, int storage, sf_effort effort);
const sf_held_out *study_measure(study *s);
void study_release(study *s);

/* The caller frees the model. */
steadfit_model *study_fit_without(const study *s, int64_t row);
void study_brute_force(const study *s, int64_t row, double *scores);

/* The root mean square of the estimate's error, as a share of that of the true moves. */
double study_relative_error(const study *s, const sf_held_out *result, int64_t stride);

#endif
