/* Tries to break the stability bounds by replacing rows, and to reach them. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "bounds/recurrence.h"
#include "fit/fit.h"
#include "fit/guarantees.h"
#include "fit/spec.h"
#include "trial.h"

enum { MOST_ROWS = 8, PROBES = 24 };

#define APPEND(text, ...)                                                                          \
    (void)snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)
#define ONE_OF(from, ...)                                                                          \
    ((const char *[]){__VA_ARGS__})[draw_below(from, sizeof((const char *[]){__VA_ARGS__}) /       \
                                                         sizeof(const char *))]

typedef struct outcome {
    bool finished; /* it did not diverge */
    sf_loss loss;
    int64_t size;
    double coefficients[TRIAL_SIZE];
    double row_norm;
    sf_stability stability;
    double bounds[MOST_ROWS]; /* d_i */
} outcome;

static void bound_rows(const sf_fit *fit, sf_arena *memory, outcome *result) {
    sf_hypotheses hypotheses;
    assert_int_equal(sf_fit_hypotheses(fit, &hypotheses), STEADFIT_OK);
    assert_int_equal(sf_fit_stability(fit, &hypotheses, &result->stability), STEADFIT_OK);
    result->row_norm = hypotheses.row_norm;
    for (int64_t i = 0; i < MOST_ROWS; i++) {
        result->bounds[i] = result->stability.distance;
    }
    if (fit->spec->solver != SF_SOLVER_EXACT && result->stability.obstacle == NULL) {
        sf_recurrence recurrence = sf_recurrence_create(&hypotheses, &fit->gradient.config, memory);
        while (recurrence.epochs < fit->gradient.config.epochs) {
            sf_recurrence_advance(&recurrence);
        }
        for (int64_t i = 0; i < fit->gradient.config.rows; i++) {
            result->bounds[i] = sf_recurrence_distance(&recurrence, i);
        }
    }
}

static outcome train(const trial_rows *rows, const steadfit_options *options) {
    SF_SCOPED_ARENA(memory);
    trial_scratch scratch;
    steadfit_data *data = trial_data(rows, &scratch);
    steadfit_error error;
    const sf_run run = sf_options_run(options, &error);
    sf_spec spec;
    sf_fit fit;
    assert_ok(sf_spec_resolve(options, data, SF_COMMAND_FIT, &memory, &spec, &error), &error);
    assert_ok(sf_fit_pose(&run, &spec, data, sf_own_draw(&spec, data), &memory, &fit), &error);
    outcome result = {.finished = sf_fit_solve(&fit, SF_FOR_REFIT) == STEADFIT_OK,
                      .loss = fit.problem.loss,
                      .size = sf_problem_size(&fit.problem)};
    if (result.finished) {
        memcpy(result.coefficients, fit.solution.coefficients,
               (size_t)result.size * sizeof(double));
        bound_rows(&fit, &memory, &result);
    }
    steadfit_data_free(data);
    return result;
}

static double distance(const outcome *a, const outcome *b) {
    double square = 0;
    for (int64_t j = 0; j < a->size; j++) {
        square += pow(a->coefficients[j] - b->coefficients[j], 2);
    }
    return sqrt(square);
}

static double loss_at(const outcome *model, const double *point, double target) {
    const int32_t outputs = model->loss.outputs;
    double scores[3] = {0};
    double slopes[3];
    double value = 0;
    for (int64_t j = 0; j < model->size; j++) {
        scores[j % outputs] += model->coefficients[j] * point[j / outputs];
    }
    model->loss.kind->evaluate(&model->loss, 1, scores, &target, &value, slopes, NULL);
    return value;
}

/* At points of norm R: along each output's move, and at random. */
static double largest_loss_change(const outcome *a, const outcome *b, double target_size) {
    const int32_t outputs = a->loss.outputs;
    dice from = dice_of(1);
    double largest = 0;
    for (int probe = 0; probe < PROBES; probe++) {
        double point[TRIAL_COLUMNS + 1] = {0};
        double square = 0;
        for (int64_t j = 0; j < a->size / outputs; j++) {
            const int64_t at = j * outputs + probe % outputs;
            point[j] =
                probe < 6 ? a->coefficients[at] - b->coefficients[at] : draw_unit(&from) - 0.5;
            square += point[j] * point[j];
        }
        for (int j = 0; j <= TRIAL_COLUMNS && square > 0; j++) {
            point[j] *= (probe / 3 % 2 ? 1 : -1) * a->row_norm / sqrt(square);
        }
        for (int k = 0; k < (outputs > 1 ? outputs : 2); k++) {
            const double target = outputs > 1 ? k : (2 * k - 1) * target_size;
            largest = fmax(largest, fabs(loss_at(a, point, target) - loss_at(b, point, target)));
        }
    }
    return largest;
}

/* ---- The search ------------------------------------------------------------------------ */

typedef struct setting {
    char words[400];
    const char *loss;
    bool certified; /* otherwise the intercept is free, and all rows are equally long */
} setting;

static void draw_row(dice *from, const setting *chosen, trial_rows *rows, int64_t i) {
    double square = 0;
    for (int j = 0; j < TRIAL_COLUMNS; j++) {
        rows->x[i][j] = j == i % 3 || draw_below(from, 3) > 0 ? draw_unit(from) - 0.5 : 0;
        square += rows->x[i][j] * rows->x[i][j];
    }
    const double length = chosen->certified ? pow(4, 2 * draw_unit(from) - 0.5) : 2;
    for (int j = 0; j < TRIAL_COLUMNS; j++) {
        rows->x[i][j] *= length / sqrt(square);
    }
    if (!chosen->certified) {
        rows->y[i] = i % 2 ? 1 : -1;
    } else if (strcmp(chosen->loss, "softmax") == 0) {
        rows->y[i] = draw_below(from, 3);
    } else {
        const bool number = strcmp(chosen->loss, "squared") == 0 || chosen->loss[1] == 'u';
        rows->y[i] = number ? 6 * draw_unit(from) - 3 : 2 * draw_below(from, 2) - 1;
    }
}

static setting draw_problem(dice *from, bool certified) {
    setting chosen = {.certified = certified};
    chosen.loss = ONE_OF(from, "logistic", "hinge", "squared-hinge", "squared", "huber", "softmax",
                         "quantile");
    chosen.loss = !certified && strcmp(chosen.loss, "softmax") == 0 ? "hinge" : chosen.loss;
    const sf_loss_kind *kind = sf_loss_find(chosen.loss);
    APPEND(chosen.words, "loss %s", chosen.loss);
    if (kind->setting != NULL) {
        APPEND(chosen.words, " %s 0.7", kind->setting->option);
    }
    if (certified) {
        APPEND(chosen.words, " certify 1.5 no-intercept %s %s", ONE_OF(from, "true", "false"),
               kind->task == SF_REGRESSION    ? "target-bound 1"
               : kind->task == SF_TWO_CLASSES ? "classes -1,1"
                                              : "classes 0,1,2");
    }
    return chosen;
}

/* With `everything`, every operation is on at once. */
static void draw_steps(dice *from, bool everything, setting *chosen) {
    const bool kinked = sf_loss_find(chosen->loss)->kinked;
    APPEND(chosen->words, " %s epochs %d seed %d precondition off",
           ONE_OF(from, "solver sgd", "solver sgd", "solver sgd batch 2", "solver sgd batch 3",
                  "solver gd"),
           1 + draw_below(from, 4), draw_below(from, 1000));
    APPEND(chosen->words, " step %s", ONE_OF(from, "0.02", "0.1", "0.4", "1"));
    APPEND(chosen->words, " lambda %s", ONE_OF(from, "0", "0.1", "1"));
    APPEND(chosen->words, " order %s",
           ONE_OF(from, "reshuffle", "shuffle-once", "replacement", "file", "blocks"));
    APPEND(chosen->words, " schedule %s",
           ONE_OF(from, "constant", "linear", "inverse", "inverse-sqrt"));
    APPEND(chosen->words, " average %s",
           ONE_OF(from, "none", "uniform", "tail", "visited", "by-step", "by-time"));
    const char *const operations[] = {
        "radius 0.6",
        "proximal true",
        "l1 0.05",
        "dropout 0.3",
        kinked ? "clip 0.4" : ONE_OF(from, "clip 0.4", "clip 0.2 clipping truncate"),
        kinked ? "" : "gradient-dropout 0.3"};
    for (size_t k = 0; k < sizeof operations / sizeof *operations; k++) {
        APPEND(chosen->words, " %s", everything || draw_below(from, 3) == 0 ? operations[k] : "");
    }
}

static void require_within(double measured, double bound, const char *what, const setting *chosen) {
    if (!(measured <= bound * (1 + 1e-9) + 1e-10)) {
        fail_msg("the %s is %.12g, above its bound %.12g, with %s", what, measured, bound,
                 chosen->words);
    }
}

/* Replaces each row by its opposite, made as long as allowed, and by others. Returns the largest
 * share of a bound that was reached. */
static double search_swaps(dice *from, const setting *chosen) {
    static trial_rows rows;
    rows.count = (chosen->certified ? 1 : 2) + draw_below(from, MOST_ROWS - 1);
    rows.sparse = draw_below(from, 2);
    for (int64_t i = 0; i < rows.count; i++) {
        draw_row(from, chosen, &rows, i);
    }
    steadfit_options *options = trial_options(chosen->words);
    const outcome first = train(&rows, options);
    const outcome zero = {0};
    double reached = 0;
    for (int64_t swap = 0; swap < 3 * rows.count && first.finished; swap++) {
        assert_null(first.stability.obstacle);
        const int64_t i = swap / 3;
        static trial_rows neighbour;
        neighbour = rows;
        for (int j = 0; j < TRIAL_COLUMNS; j++) {
            neighbour.x[i][j] *= chosen->certified ? -1000 : -1;
        }
        if (swap % 3 > 0) {
            draw_row(from, chosen, &neighbour, i);
        }
        const outcome second = train(&neighbour, options);
        if (second.finished) {
            const sf_constants constants = first.stability.constants;
            const double change = largest_loss_change(&first, &second, 1);
            require_within(distance(&first, &second), first.bounds[i], "distance", chosen);
            require_within(change, constants.lipschitz * first.bounds[i], "change", chosen);
            require_within(change, constants.range, "range", chosen);
            require_within(distance(&second, &zero), first.stability.weight_norm, "norm", chosen);
            reached = fmax(reached, distance(&first, &second) / first.bounds[i]);
        }
    }
    steadfit_options_free(options);
    return reached;
}

static void no_swap_breaks_the_exact_solvers_bound(void **state) {
    (void)state;
    double reached = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        dice from = dice_of(seed);
        setting chosen = draw_problem(&from, true);
        APPEND(chosen.words, " lambda %s", ONE_OF(&from, "0.03", "0.3", "3", "30"));
        APPEND(chosen.words, " %s", ONE_OF(&from, "", "", "tol 0.05"));
        if (strcmp(chosen.loss, "hinge") != 0 && seed % 4 == 0) {
            APPEND(chosen.words, " l1 0.02");
        }
        reached = fmax(reached, search_swaps(&from, &chosen));
    }
    assert_true(reached > 0.9);
}

static void no_swap_breaks_the_recurrence(void **state) {
    (void)state;
    double reached = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        dice from = dice_of(seed);
        setting chosen = draw_problem(&from, seed % 4 > 0);
        draw_steps(&from, seed % 5 == 0, &chosen);
        reached = fmax(reached, search_swaps(&from, &chosen));
    }
    assert_true(reached > 0.9);
}

/* ---- Cases that reach a bound ---------------------------------------------------------- */

/* Huber's loss far from its targets is linear. The row `i` points one way and then the other, and
 * the rest pull in another column. */
static void require_tight(const char *words, double least_share) {
    char all[400] = "loss huber huber-k 1 certify 1 target-bound 100 no-intercept true ";
    APPEND(all, "%s", words);
    steadfit_options *options = trial_options(all);
    static trial_rows rows = {.count = 7};
    for (int64_t i = 0; i < rows.count; i++) {
        for (int64_t k = 0; k < rows.count; k++) {
            rows.x[k][0] = k == i;
            rows.x[k][1] = k != i;
            rows.y[k] = 100;
        }
        const outcome first = train(&rows, options);
        rows.x[i][0] = -1;
        const outcome second = train(&rows, options);
        const double bound = first.bounds[i];
        const double gamma = first.stability.constants.lipschitz * bound;
        const double least = fmin(distance(&first, &second) / bound,
                                  largest_loss_change(&first, &second, 100) / gamma);
        if (bound > 1e-100 &&
            !(least >= least_share && distance(&first, &second) <= bound + 1e-12)) {
            fail_msg("row %d reaches %g of its bound with %s", (int)i, least, words);
        }
    }
    steadfit_options_free(options);
}

/* So 4 rho^2 / (lambda n), though true, would fail. */
static void the_exact_solvers_bound_is_tight(void **state) {
    (void)state;
    require_tight("lambda 0.5", 0.99);
    require_tight("lambda 20", 0.99);
}

static void the_convex_recurrence_is_tight(void **state) {
    (void)state;
    const char *const runs[] = {"solver sgd lambda 0 schedule constant",
                                "solver sgd lambda 0.5 schedule constant order replacement",
                                "solver sgd lambda 0.5 schedule inverse-sqrt average uniform",
                                "solver sgd lambda 0.5 average tail batch 3",
                                "solver sgd lambda 0.5 average by-step order shuffle-once",
                                "solver sgd lambda 0.5 schedule linear order blocks",
                                "solver gd lambda 0.5 average by-time"};
    for (size_t k = 0; k < sizeof runs / sizeof *runs; k++) {
        char words[200] = "step 0.1 epochs 4 ";
        APPEND(words, "%s", runs[k]);
        require_tight(words, 1 - 1e-9);
    }
    /* The proximal map of |w|^2 / 2 contracts; the bound leaves out one such factor. */
    require_tight("solver sgd step 0.1 epochs 4 lambda 0.5 schedule constant proximal true", 0.95);
    /* Clipping the batch's mean instead of each row would move the other rows' pull too. */
    require_tight("solver sgd step 0.1 epochs 4 lambda 0 batch 2 clip 0.25", 1 - 1e-9);
}

static void the_textbook_mean_does_not_bound_one_run(void **state) {
    (void)state;
    steadfit_options *options = trial_options(
        "loss huber huber-k 1 certify 1 target-bound 100 no-intercept true solver sgd "
        "lambda 0 step 0.1 schedule constant epochs 1 order replacement");
    static trial_rows rows = {.count = 8};
    double largest = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        rows.y[i] = 100;
        rows.x[i][0] = 1;
        const outcome first = train(&rows, options);
        rows.x[i][0] = -1;
        const outcome second = train(&rows, options);
        rows.x[i][0] = 0;
        assert_close(first.stability.mean, 2 * 0.1, 1e-12);
        largest = fmax(largest, distance(&first, &second));
    }
    assert_true(largest > 1.9 * 2 * 0.1);
    steadfit_options_free(options);
}

/* Masks drawn from one stream, once for each non-zero, would shift for all later rows. */
static void a_rows_non_zeros_change_no_other_mask(void **state) {
    (void)state;
    steadfit_options *options = trial_options(
        "loss huber huber-k 1 certify 2 target-bound 100 no-intercept true solver sgd "
        "lambda 0 step 0.1 epochs 5 dropout 0.5 gradient-dropout 0.5");
    static trial_rows rows = {.count = 8, .sparse = true};
    for (int64_t i = 1; i < rows.count; i++) {
        rows.x[i][2] = 1;
        rows.y[i] = 100;
    }
    const outcome first = train(&rows, options);
    rows.x[0][0] = rows.x[0][1] = rows.y[0] = 1;
    const outcome second = train(&rows, options);
    assert_true(first.coefficients[2] > 0);
    assert_close(first.coefficients[2], second.coefficients[2], 1e-14);
    steadfit_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_swap_breaks_the_exact_solvers_bound),
        cmocka_unit_test(no_swap_breaks_the_recurrence),
        cmocka_unit_test(the_exact_solvers_bound_is_tight),
        cmocka_unit_test(the_convex_recurrence_is_tight),
        cmocka_unit_test(the_textbook_mean_does_not_bound_one_run),
        cmocka_unit_test(a_rows_non_zeros_change_no_other_mask),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
