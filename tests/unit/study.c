#include "study.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "check.h"
#include "fit/fit.h"

static steadfit_options *options_of(const study *s, double lambda) {
    return options_like("loss=%s lambda=%.17g no-intercept=%s tol=%s%s", s->loss, lambda,
                        s->intercept ? "false" : "true",
                        strcmp(s->loss, "hinge") == 0 ? "1e-10" : "1e-15",
                        strcmp(s->loss, "huber") == 0 ? " huber-k=0.5" : "");
}

void study_fit(study *s, int storage, sf_effort effort) {
    for (int64_t i = 0; i < s->rows.rows; i++) {
        const double choices[] = {1, i % 9 == 4 ? 0 : 0.2 + 2 * sf_random_unit(1, i),
                                  (double)(i % 4), (double)(1 + i % 2)};
        s->weights[i] = choices[s->kind];
        s->groups[i] = s->kind == GROUPS ? sf_random_below(2, i, s->rows.rows / 3) : i;
    }
    s->data = generated_data(&s->rows, storage);
    assert_ok(steadfit_data_set_weights(s->data, s->weights, s->kind == COUNTS, &s->error),
              &s->error);
    if (s->kind == GROUPS) {
        assert_ok(steadfit_data_set_groups(s->data, s->groups, &s->error), &s->error);
    }
    s->options = options_of(s, s->lambda);
    sf_arena *memory = &s->rows.memory;
    assert_ok(sf_spec_resolve(s->options, s->data, SF_COMMAND_FIT, memory, &s->spec, &s->error),
              &s->error);
    s->run = sf_options_run(s->options, &s->error);
    assert_ok(
        sf_fit_pose(&s->run, &s->spec, s->data, sf_own_draw(&s->spec, s->data), memory, &s->fit),
        &s->error);
    assert_ok(sf_fit_solve(&s->fit, SF_FOR_REPORT), &s->error);
    sf_held_out_request request = sf_fit_request(&s->fit, SF_FOR_REFIT);
    if (s->estimator != NULL) {
        assert_ok(sf_estimator_find(s->estimator, &request.estimator, &s->error), &s->error);
    }
    assert_ok(sf_validator_create(&request, effort, &s->validator), &s->error);
}

const sf_held_out *study_measure(study *s) {
    assert_ok(sf_validator_measure(s->validator, &s->fit.solution), &s->error);
    return sf_validator_result(s->validator);
}

void study_release(study *s) {
    sf_validator_free(s->validator);
    steadfit_options_free(s->options);
    steadfit_data_free(s->data);
    sf_arena_release(&s->rows.memory);
}

steadfit_model *study_fit_without(const study *s, int64_t row) {
    const int64_t d = s->rows.columns;
    generated rest = {.columns = d};
    rest.x = SF_NEW(&rest.memory, double, (s->rows.rows * d));
    rest.y = SF_NEW(&rest.memory, double, s->rows.rows);
    double *weights = SF_NEW(&rest.memory, double, s->rows.rows);
    double total = 0;
    double kept = 0;
    for (int64_t i = 0; i < s->rows.rows; i++) {
        const double left = s->kind == COUNTS ? s->weights[i] - 1 : 0;
        const double weight = s->groups[i] == s->groups[row] ? left : s->weights[i];
        total += s->weights[i];
        if (weight > 0) {
            memcpy(rest.x + rest.rows * d, s->rows.x + i * d, (size_t)d * sizeof(double));
            rest.y[rest.rows] = s->rows.y[i];
            kept += weights[rest.rows++] = weight;
        }
    }
    steadfit_error error;
    steadfit_data *data = generated_data(&rest, 0);
    steadfit_options *options = options_of(s, s->lambda * total / kept);
    steadfit_model *model = NULL;
    assert_ok(steadfit_data_set_weights(data, weights, false, &error), &error);
    assert_ok(steadfit_fit(data, options, &model, NULL, &error), &error);
    steadfit_options_free(options);
    steadfit_data_free(data);
    sf_arena_release(&rest.memory);
    return model;
}

void study_brute_force(const study *s, int64_t row, double *scores) {
    steadfit_model *model = study_fit_without(s, row);
    const int64_t d = s->rows.columns;
    for (int32_t k = 0; k < steadfit_model_outputs(model); k++) {
        scores[k] = steadfit_model_intercepts(model)[k];
        for (int64_t j = 0; j < d; j++) {
            scores[k] += steadfit_model_weights(model)[k * d + j] * s->rows.x[row * d + j];
        }
    }
    steadfit_model_free(model);
}

double study_relative_error(const study *s, const sf_held_out *result, int64_t stride) {
    const int32_t outputs = s->fit.problem.loss.outputs;
    double errors = 0;
    double moves = 0;
    for (int64_t i = 0; i < s->rows.rows; i += stride) {
        double truth[3] = {0};
        if (s->weights[i] > 0 && !result->alone[i]) {
            study_brute_force(s, i, truth);
            for (int32_t k = 0; k < outputs && k < 3; k++) {
                errors += pow(result->scores[i * outputs + k] - truth[k], 2);
                moves += pow(s->fit.solution.scores[i * outputs + k] - truth[k], 2);
            }
        }
    }
    return sqrt(errors / fmax(moves, 1e-4)); /* a copy may leave a hinge's optimum where it is */
}
