/* Held-out scores against brute force: a fit from scratch on a matrix that lacks the rows. */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/ranking.h"
#include "check.h"
#include "data/levels.h"
#include "fit/prepare.h"
#include "fit/solving.h"
#include "fit/validation.h"
#include "generated.h"
#include "held_out/doubts.h"
#include "held_out/factor.h"
#include "held_out/optimum.h"
#include "held_out/ripples.h"

static const char *const LOSSES[] = {"logistic",      "softmax", "hinge",
                                     "squared-hinge", "squared", "huber"};

enum { LOSS_COUNT = 6, MOST_ROWS = 6000 };

typedef enum weighing { PLAIN, WEIGHTS, COUNTS, GROUPS } weighing;

typedef struct study {
    generated rows;
    const char *loss;
    double lambda;
    bool intercept;
    weighing kind;
    double weights[MOST_ROWS];
    int64_t groups[MOST_ROWS];

    steadfit_data *data;
    steadfit_options *options;
    sf_task task;
    sf_training training;
    sf_validator *validator;
    steadfit_error error;
} study;

static steadfit_options *options_of(const study *s, double lambda) {
    return options_like("loss=%s lambda=%.17g no-intercept=%s tol=%s%s", s->loss, lambda,
                        s->intercept ? "false" : "true",
                        strcmp(s->loss, "hinge") == 0 ? "1e-10" : "1e-15",
                        strcmp(s->loss, "huber") == 0 ? " huber-k=0.5" : "");
}

static void fit(study *s, int storage, sf_effort effort) {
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
    assert_ok(sf_task_choose(s->data, sf_loss_find(s->loss), NULL, memory, &s->task, &s->error),
              &s->error);
    assert_ok(sf_training_prepare(&s->training, s->data, &s->task, s->options, memory, &s->error),
              &s->error);
    assert_ok(sf_training_solve(&s->training), &s->error);
    const sf_held_out_request request = sf_training_request(&s->training);
    assert_ok(sf_validator_create(&request, effort, &s->validator), &s->error);
}

static const sf_held_out *measure(study *s) {
    assert_ok(sf_validator_measure(s->validator, &s->training.solution), &s->error);
    return sf_validator_result(s->validator);
}

static void release(study *s) {
    sf_validator_free(s->validator);
    steadfit_options_free(s->options);
    steadfit_data_free(s->data);
    sf_arena_release(&s->rows.memory);
}

/* The caller frees the model. */
static steadfit_model *fit_without(const study *s, int64_t row) {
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

static void brute_force(const study *s, int64_t row, double *scores) {
    steadfit_model *model = fit_without(s, row);
    const int64_t d = s->rows.columns;
    for (int32_t k = 0; k < steadfit_model_outputs(model); k++) {
        scores[k] = steadfit_model_intercepts(model)[k];
        for (int64_t j = 0; j < d; j++) {
            scores[k] += steadfit_model_weights(model)[k * d + j] * s->rows.x[row * d + j];
        }
    }
    steadfit_model_free(model);
}

/* The root mean square of the estimate's error, as a share of that of the true moves. */
static double relative_error(const study *s, const sf_held_out *result, int64_t stride) {
    const int32_t outputs = s->training.problem.loss.outputs;
    double errors = 0;
    double moves = 0;
    for (int64_t i = 0; i < s->rows.rows; i += stride) {
        double truth[3] = {0};
        if (s->weights[i] > 0 && !result->alone[i]) {
            brute_force(s, i, truth);
            for (int32_t k = 0; k < outputs && k < 3; k++) {
                errors += pow(result->scores[i * outputs + k] - truth[k], 2);
                moves += pow(s->training.solution.scores[i * outputs + k] - truth[k], 2);
            }
        }
    }
    return sqrt(errors / fmax(moves, 1e-4)); /* a copy may leave a hinge's optimum where it is */
}

static void expect_exact(study *s, int storage) {
    fit(s, storage, SF_AUDIT);
    const sf_held_out *result = measure(s);
    const double error = relative_error(s, result, 2);
    /* At a tiny lambda F is near its floor for rounding, for the brute force too. */
    if (result->method != SF_HELD_OUT_EXACT || !(error < (s->lambda < 1e-8 ? 3e-3 : 1e-4))) {
        fail_msg("%s, lambda %g, %d x %d, kind %d, intercept %d: %s, error %g", s->loss, s->lambda,
                 (int)s->rows.rows, (int)s->rows.columns, s->kind, s->intercept, result->how,
                 error);
    }
    release(s);
}

/* Hinge's free intercept need not be unique, so hinge goes without. */
static bool takes_intercept(int loss, int variant) {
    return variant % 3 != 0 && strcmp(LOSSES[loss], "hinge") != 0;
}

static void small_problems_are_exact(void **state) {
    (void)state;
    static study s;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        for (int variant = 0; variant < 8; variant++) {
            const bool wide = variant >= 4;
            s = (study){generate(LOSSES[loss], wide ? 24 : 40, wide ? 60 : 5, 0.6, variant),
                        LOSSES[loss], 0.03, takes_intercept(loss, variant),
                        .kind = (weighing)(variant % 4)};
            expect_exact(&s, (loss + variant) % GENERATED_STORAGES);
        }
    }
}

/* A tiny lambda, with a row whose leverage is all but 1, duplicate rows, or separable classes. */
static void hard_problems_are_exact(void **state) {
    (void)state;
    static study s;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        for (int variant = 0; variant < 4; variant++) {
            const bool wide = variant == 3;
            s = (study){generate(LOSSES[loss], wide ? 16 : 36, wide ? 30 : 4, 1, 3), LOSSES[loss],
                        variant == 2 ? 1e-6 : 1e-9, takes_intercept(loss, 1), .kind = PLAIN};
            double *x = s.rows.x;
            for (int64_t i = 0; i < s.rows.rows && !wide; i++) {
                x[i * 4] = variant == 0 ? i == 6 : x[i * 4];
                x[i * 4 + 1] =
                    variant == 2 ? (float)(s.rows.y[i] + x[i * 4 + 1] / 16) : x[i * 4 + 1];
                if (variant == 1 && i % 3 == 1) {
                    memcpy(x + i * 4, x + (i - 1) * 4, 4 * sizeof *x);
                    s.rows.y[i] = s.rows.y[i - 1];
                }
            }
            expect_exact(&s, 2 * (variant % 2));
        }
    }
}

static void least_squares_is_exact_with_dependent_columns(void **state) {
    (void)state;
    static study s;
    for (int kind = PLAIN; kind <= GROUPS; kind++) {
        s = (study){generate("squared", 40, 5, 0.7, 1), "squared", 0, true, .kind = (weighing)kind};
        for (int64_t i = 0; i < 40; i++) {
            s.rows.x[i * 5] = 2 * s.rows.x[i * 5 + 1];
        }
        expect_exact(&s, 2);
    }
}

/* Takes each row's Newton step from a point this far short of the optimum. */
static void step_near_optimum(study *s, double miss) {
    sf_validator *validator = s->validator;
    memcpy(validator->point.coefficients, s->training.solution.coefficients,
           (size_t)sf_problem_size(&validator->problem) * sizeof(double));
    validator->point.coefficients[0] += miss;
    sf_problem_evaluate(&validator->problem, &validator->passes, &validator->point);
    assert_ok(sf_optimum_accept(validator, false), &s->error);
    assert_ok(sf_step_rows(validator, false), &s->error);
}

/* Returns the median width of the brackets, as a share of the true move. */
static double expect_within(const study *s, const sf_brackets *brackets, const double *truths) {
    SF_SCOPED_ARENA(memory);
    double shares[MOST_ROWS];
    int64_t count = 0;
    for (int64_t i = 0; i < s->rows.rows; i++) {
        const double low = fmin(brackets->nearest[i], brackets->farthest[i]);
        const double high = fmax(brackets->nearest[i], brackets->farthest[i]);
        const double move = fabs(truths[i] - s->training.solution.scores[i]);
        if (s->weights[i] > 0) {
            assert_true(truths[i] >= low - 1e-7 && truths[i] <= high + 1e-7);
            shares[count] = (high - low) / move;
            count += move > 0.03;
        }
    }
    return sf_rank(count, shares, &memory)[count / 2].value;
}

static void brackets_hold_the_true_scores(void **state) {
    (void)state;
    enum { ROWS = 120, COLUMNS = 6 };
    static study s;
    double narrowing = 0;
    for (int variant = 0; variant < 12; variant++) {
        s = (study){generate("logistic", ROWS, COLUMNS, 0.8, variant), "logistic",
                    variant < 6 ? 1e-3 : 0.03, variant % 2 == 0, .kind = (weighing)(variant % 3)};
        fit(&s, variant % GENERATED_STORAGES, SF_AUDIT);
        double truths[ROWS + 2] = {0};
        for (int64_t i = 0; i < ROWS; i++) {
            brute_force(&s, i, truths + i);
        }
        for (int short_of_it = 0; short_of_it < 2; short_of_it++) {
            step_near_optimum(&s, 0.01 * short_of_it);
            sf_doubts doubts = sf_doubts_create(s.validator, &s.rows.memory);
            assert_ok(sf_bracket(s.validator, &doubts.brackets), &s.error);
            assert_true(doubts.brackets.proven);
            const double before = expect_within(&s, &doubts.brackets, truths);
            assert_ok(sf_tighten_widest(&doubts, INFINITY), &s.error);
            const double after = expect_within(&s, &doubts.brackets, truths);
            assert_true(after <= before && after < (short_of_it ? 2 : 0.5));
            narrowing += after / before / 24;
        }
        release(&s);
    }
    assert_true(narrowing < 0.8); /* with so few columns a step does move most rows far */
}

static sf_ripple plain_ripple(const study *s, const sf_watched *watched, int64_t row) {
    SF_SCOPED_ARENA(memory);
    const sf_validator *validator = s->validator;
    const int64_t width = sf_problem_size(&validator->problem);
    const sf_packer packer = sf_packer_create(validator->problem.design, &memory);
    double *direction = SF_NEW(&memory, double, width);
    double *other = SF_NEW(&memory, double, width);
    sf_pack_row(&packer, row, 1, false, direction);
    sf_hessian_solve(&validator->hessian, direction);
    sf_ripple ripple = {0};
    for (const int64_t *j = watched->rows; j < watched->rows + watched->count; j++) {
        sf_pack_row(&packer, *j, *j != row, false, other);
        const double move = fabs(validator->problem.loss.kernels->dot(width, other, direction));
        const double curvature = validator->point.curvatures[*j] / (double)s->rows.rows;
        ripple.squares += curvature * pow(move, 2);
        ripple.rooted += curvature * pow(move, 2) * sqrt(validator->forms[*j]);
        ripple.cubes += curvature * pow(move, 3);
        ripple.fourths += curvature * pow(move, 4);
        ripple.largest = fmax(ripple.largest, move);
    }
    for (int64_t j = 0; j < s->rows.columns; j++) {
        ripple.penalty += s->lambda * pow(direction[j], 2);
    }
    return ripple;
}

static void expect_just_above(double high, double low) {
    assert_true(high >= low * (1 - 1e-10) && high <= low * 1.01);
}

/* Whatever the storage and the precision, and with a column too large for floats to serve. */
static void ripples_bound_their_sums(void **state) {
    (void)state;
    static study s;
    for (int variant = 0; variant < 2 * GENERATED_STORAGES; variant++) {
        s = (study){generate("logistic", 900, 40, 0.5, 1), "logistic", 1e-3, true, .kind = PLAIN};
        for (int64_t i = 0; i < s.rows.rows && variant % 2 == 1; i++) {
            s.rows.x[i * 40] *= 0x1p20;
        }
        fit(&s, variant / 2, SF_AUDIT);
        step_near_optimum(&s, 0);
        const sf_watched watched = sf_watch_rows(s.validator, &s.rows.memory);
        assert_in_range(watched.count, 100, 800);
        const int64_t units[] = {watched.rows[0], 7, 8, 450, 899};
        sf_ripple found[5];
        assert_ok(sf_find_ripples(s.validator, &watched, 5, units, found), &s.error);
        for (int k = 0; k < 5; k++) {
            const sf_ripple plain = plain_ripple(&s, &watched, units[k]);
            expect_just_above(plain.squares, found[k].squares);
            expect_just_above(found[k].rooted, plain.rooted);
            expect_just_above(found[k].cubes, plain.cubes);
            expect_just_above(found[k].fourths, plain.fourths);
            expect_just_above(found[k].largest, plain.largest);
            expect_just_above(found[k].penalty, plain.penalty);
        }
        release(&s);
    }
}

/* Too many rows to finish them all. Every row near the cut is checked, and a sample of the rest. */
static void large_logistic_settles_every_class(void **state) {
    (void)state;
    static study s;
    s = (study){generate("logistic", 2500, 12, 0.9, 0), "logistic", 1e-4, true, .kind = PLAIN};
    fit(&s, 0, SF_AUDIT);
    const sf_held_out *result = measure(&s);
    assert_int_equal(result->method, SF_HELD_OUT_BRACKETED);
    assert_true(result->loss_high - result->loss_low <= 0.01 * result->loss_low);
    sf_estimate loss;
    assert_ok(sf_held_out_loss(&s.training, result, &loss), &s.error);
    assert_true(result->loss_low <= loss.value && loss.value <= result->loss_high);
    for (int64_t i = 0; i < s.rows.rows; i++) {
        double truth[3] = {0};
        if (fabs(result->scores[i]) < 0.02) {
            brute_force(&s, i, truth);
            assert_int_equal(truth[0] > 0, result->scores[i] > 0);
        }
    }
    assert_true(relative_error(&s, result, 100) < 0.01);
    release(&s);
}

static void newton_steps_are_close_and_called_approximate(void **state) {
    (void)state;
    static study s;
    for (int loss = 0; loss < LOSS_COUNT; loss++) {
        for (int kind = PLAIN; kind <= GROUPS && strcmp(LOSSES[loss], "hinge") != 0;
             kind += GROUPS) {
            s = (study){generate(LOSSES[loss], 400, 5, 0.8, 2), LOSSES[loss], 0.01, true,
                        .kind = (weighing)kind};
            fit(&s, 2, SF_SURVEY);
            const sf_held_out *result = measure(&s);
            const bool squared = strcmp(s.loss, "squared") == 0;
            assert_int_equal(result->method, squared ? SF_HELD_OUT_EXACT : SF_HELD_OUT_APPROXIMATE);
            assert_true(relative_error(&s, result, 20) < (squared ? 1e-6 : 0.2));
            release(&s);
        }
    }
}

static void probes_come_near_and_report_their_error(void **state) {
    (void)state;
    static study s;
    for (int variant = 0; variant < 2; variant++) {
        const char *loss = variant == 0 ? "logistic" : "squared";
        s = (study){generate(loss, 60, 90, 0.2, 4), loss, 0.05, true,
                    .kind = variant == 0 ? PLAIN : COUNTS};
        fit(&s, 2, SF_AUDIT);
        sf_validator *validator = s.validator;
        const sf_held_out *result = measure(&s);
        assert_ok(sf_step_by_probes(validator), &s.error);
        assert_ok(sf_check_sample(validator), &s.error);
        const double error = relative_error(&s, result, 1);
        assert_true(error > 0.01 && error < 0.45);
        assert_true(result->checked >= 6 && result->check_score_rms > 1e-3 &&
                    result->check_score_rms < 0.5);
        release(&s);
    }
}

/* With as many folds as groups, cross-validation is leave-one-group-out. */
static void folds_keep_groups_whole(void **state) {
    (void)state;
    static study s;
    s = (study){generate("squared", 30, 4, 0.8, 5), "squared", 0.1, true, .kind = GROUPS};
    fit(&s, 0, SF_AUDIT);
    double train_loss = 0;
    assert_ok(sf_fold(s.validator, 10, 10, 1e-14, &train_loss), &s.error);
    assert_true(relative_error(&s, sf_validator_result(s.validator), 1) < 1e-5);
    release(&s);
}

static void moves_match_refits(void **state) {
    (void)state;
    static study s;
    for (int variant = 0; variant < 4; variant++) {
        const int64_t d = variant % 2 == 0 ? 4 : 50;
        const char *loss = variant < 2 ? "squared" : "hinge";
        s = (study){generate(loss, 24, d, 0.8, 6), loss, 0.2, false,
                    .kind = variant == 0 ? GROUPS : PLAIN};
        fit(&s, 0, SF_AUDIT);
        const sf_held_out *result = measure(&s);
        int64_t row = 0;
        for (int64_t i = 0; i < 24; i++) {
            row = result->influences[i] > result->influences[row] ? i : row;
        }
        double change[50];
        assert_ok(sf_validator_moves(s.validator, 1, &row, change), &s.error);
        steadfit_model *model = fit_without(&s, row);
        for (int64_t j = 0; j < d; j++) {
            assert_close(s.training.solution.coefficients[j] + change[j],
                         steadfit_model_weights(model)[j], variant < 2 ? 1e-8 : 2e-3);
        }
        /* Influence is the rise of the summed objective. */
        sf_passes passes = sf_passes_create(&s.training.design, 1, &s.rows.memory);
        sf_point refitted = {.coefficients = (double *)steadfit_model_weights(model)};
        sf_problem_evaluate(&s.training.problem, &passes, &refitted);
        assert_close(result->influences[row],
                     s.training.problem.total_weight *
                         (refitted.objective - s.training.solution.objective),
                     1e-4);
        steadfit_model_free(model);
        release(&s);
    }
}

enum { LEVELS = 300 };

/* Dense columns, then skewed levels, then more. Some rows have no level, and some levels no row. */
static generated with_levels(const char *loss, int64_t before, int64_t after) {
    const int64_t d = before + LEVELS + after;
    generated rows = generate(loss, 700, d, 1, (uint64_t)d);
    for (int64_t i = 0; i < rows.rows; i++) {
        const int64_t level = i % 11 == 0 ? -1 : (int64_t)(LEVELS * pow(sf_random_unit(5, i), 3));
        for (int64_t k = 0; k < LEVELS; k++) {
            rows.x[i * d + before + k] = k == level ? 1 + (double)(i % 3) / 2 : 0;
        }
    }
    return rows;
}

static void levels_are_found_unless_a_row_has_two(void **state) {
    (void)state;
    generated rows = with_levels("squared", 3, 2);
    const sf_matrix dense = generated_matrix(&rows, 0);
    assert_int_equal(sf_find_levels(&dense).count, 0);
    /* The last row gets a pair of columns; the run then starts after one or ends before the other.
     */
    static const int64_t CASES[][4] = {
        {0, 1, 3, LEVELS}, {3, 200, 4, LEVELS - 1}, {50, 290, 3, 287}, {120, 180, 0, 0}};
    double *last = rows.x + (rows.rows - 1) * rows.columns;
    for (int k = 0; k < 4; k++) {
        memset(last, 0, (size_t)rows.columns * sizeof *last);
        last[CASES[k][0]] = last[CASES[k][1]] = 1;
        const sf_matrix x = generated_matrix(&rows, 2 + k);
        assert_int_equal(sf_find_levels(&x).first, CASES[k][2]);
        assert_int_equal(sf_find_levels(&x).count, CASES[k][3]);
    }
    sf_arena_release(&rows.memory);
}

static void expect_same_inverse(const sf_validator *validator) {
    SF_SCOPED_ARENA(memory);
    sf_design design = *validator->problem.design;
    design.levels.count = 0;
    sf_problem plain = validator->problem;
    plain.design = &design;
    sf_hessian triangle = {.problem = &plain};
    assert_int_equal(sf_hessian_update(&triangle, (sf_hessian_plan){.sample = INFINITY},
                                       validator->point.curvatures),
                     STEADFIT_OK);
    const int64_t size = sf_problem_size(&plain);
    double *wanted = SF_NEW(&memory, double, (size * size));
    double *found = SF_NEW(&memory, double, (size * size));
    sf_factor_invert(&triangle, wanted);
    sf_factor_invert(&validator->hessian, found);
    for (int64_t at = 0; at < size * size; at++) {
        assert_true(fabs(found[at] - wanted[at]) < 1e-10 / plain.lambda);
    }
    sf_arena_release(&triangle.memory);
}

/* The brute force is on dense rows, which have no levels. */
static void arrows_agree_with_triangles_and_refits(void **state) {
    (void)state;
    static study s;
    for (int variant = 0; variant < 6; variant++) {
        const char *loss = variant == 1 || variant == 2 ? "logistic" : "squared";
        s = (study){
            with_levels(loss, variant % 2 == 1 ? 3 : 0, variant < 4 ? 30 * (variant % 3) : 0), loss,
            1e-3, variant != 0 && variant != 5, .kind = (weighing)(variant % 4)};
        fit(&s, 2 + variant % 4, SF_AUDIT);
        const sf_held_out *result = measure(&s);
        assert_non_null(s.validator->hessian.arrow);
        expect_same_inverse(s.validator);
        const bool exact = result->method == SF_HELD_OUT_EXACT;
        assert_true(exact || result->method == SF_HELD_OUT_BRACKETED);
        assert_true(relative_error(&s, result, 139) < (exact ? 1e-5 : 0.05));
        release(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_problems_are_exact),
        cmocka_unit_test(hard_problems_are_exact),
        cmocka_unit_test(least_squares_is_exact_with_dependent_columns),
        cmocka_unit_test(brackets_hold_the_true_scores),
        cmocka_unit_test(ripples_bound_their_sums),
        cmocka_unit_test(large_logistic_settles_every_class),
        cmocka_unit_test(newton_steps_are_close_and_called_approximate),
        cmocka_unit_test(probes_come_near_and_report_their_error),
        cmocka_unit_test(folds_keep_groups_whole),
        cmocka_unit_test(moves_match_refits),
        cmocka_unit_test(levels_are_found_unless_a_row_has_two),
        cmocka_unit_test(arrows_agree_with_triangles_and_refits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
