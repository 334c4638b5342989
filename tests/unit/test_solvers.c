/* Every method of the table, with every kind of penalty and with offsets, against plain formulas.
 */
#include <math.h>
#include <string.h>

#include "check.h"
#include "generated.h"
#include "objective/penalties/blocks.h"
#include "solvers/smooth/hessian.h"
#include "solvers/solver.h"
#include "solvers/stochastic/linear.h"

enum { ROWS = 400, COLUMNS = 7, WIDTH = COLUMNS + 1, CLASSES = 3, CURVE = 4 };
enum { RIDGE, FACTORS, SOME_UNPENALISED, DEFINITE_BLOCKS, SINGULAR_BLOCKS, PENALTIES };

static const char *const METHODS[] = {"newton", "newton-cg", "dual-ascent",
                                      "qr",     "gram",      "columns"};
enum { METHOD_COUNT = sizeof METHODS / sizeof *METHODS };

/* It points into itself. */
typedef struct trial {
    steadfit_error error;
    sf_run run;
    generated made;
    sf_matrix x;
    sf_design design;
    sf_problem problem;
    double squares[ROWS], weights[ROWS], offsets[ROWS], scores[ROWS * CLASSES];
    double factors[COLUMNS], differences[CURVE * CURVE];
    sf_penalty_block block[3];
    sf_penalty_blocks blocks;
    double q[WIDTH][WIDTH]; /* written out */
} trial;

/* Two plain columns, a curve whose neighbours' differences are penalised, and one more column. */
static void set_blocks(trial *t, double ridge) {
    for (int i = 0; i < CURVE; i++) {
        for (int j = 0; j < CURVE; j++) {
            const double own = ridge + (i > 0) + (i + 1 < CURVE);
            t->differences[i * CURVE + j] = i == j ? own : -(i == j + 1 || j == i + 1);
            t->q[2 + i][2 + j] = 5 * t->differences[i * CURVE + j];
        }
    }
    t->block[0] = (sf_penalty_block){.size = 2, .factor = 1};
    t->block[1] = (sf_penalty_block){.size = CURVE, .factor = 5, .matrix = t->differences};
    t->block[2] = (sf_penalty_block){.size = 1, .factor = t->q[6][6] = 0.25};
    t->blocks = (sf_penalty_blocks){3, t->block};
    assert_ok(sf_penalty_blocks_decompose(&t->run, &t->blocks, &t->made.memory), &t->error);
    t->problem.penalty.blocks = &t->blocks;
}

static void pose(trial *t, const char *loss, int penalty, bool free_intercept) {
    const sf_loss_kind *kind = sf_loss_find(loss);
    const int32_t outputs = kind->task == SF_MANY_CLASSES ? CLASSES : 1;
    *t = (trial){.run = {.threads = 1, .kernels = sf_kernels_best(), .error = &t->error},
                 .made = generate(loss, ROWS, COLUMNS, 1, (uint64_t)penalty)};
    t->x = (sf_matrix){.rows = ROWS, .columns = COLUMNS, .values = t->made.x};
    t->run.kernels->row_squares(&t->x, (sf_range){0, ROWS}, t->squares);
    t->design =
        (sf_design){.run = &t->run, .x = &t->x, .row_squares = t->squares, .intercept = true};
    t->problem = (sf_problem){.design = &t->design,
                              .loss = {.kind = kind,
                                       .outputs = outputs,
                                       .parameter = sf_has_log_link(kind) ? 1.3 : 0.5,
                                       .kernels = t->run.kernels},
                              .targets = t->made.y,
                              .weights = t->weights,
                              .offsets = outputs == 1 ? t->offsets : NULL,
                              .penalty = {.lambda = 0.05, .free_intercept = free_intercept}};
    for (int i = 0; i < ROWS; i++) {
        t->problem.total_weight += t->weights[i] = i % 3;
        t->offsets[i] = outputs == 1 ? 0.5 + generated_normal(99, (uint64_t)i) : 0;
    }
    const bool has_factors = penalty == FACTORS || penalty == SOME_UNPENALISED;
    for (int j = 0; j < COLUMNS; j++) {
        t->q[j][j] = t->factors[j] = has_factors ? 2 * (j % 4) + 0.1 * (penalty == FACTORS) : 1;
    }
    t->q[COLUMNS][COLUMNS] = !free_intercept;
    t->problem.penalty.factors = has_factors ? t->factors : NULL;
    if (penalty >= DEFINITE_BLOCKS) {
        set_blocks(t, penalty == DEFINITE_BLOCKS ? 0.01 : 0);
    }
}

static double entry(const trial *t, int row, int column) {
    return column < COLUMNS ? t->made.x[row * COLUMNS + column] : 1;
}

/* F, and the gradient of all but its L1 part, by their definitions. */
static double plain_objective(const trial *t, const double *w, double *gradient) {
    const sf_problem *problem = &t->problem;
    const int32_t outputs = problem->loss.outputs;
    double objective = 0;
    for (int at = 0; at < WIDTH * outputs; at++) {
        gradient[at] = 0;
        for (int j = 0; j < WIDTH; j++) {
            gradient[at] +=
                problem->penalty.lambda * t->q[at / outputs][j] * w[j * outputs + at % outputs];
        }
        objective += gradient[at] * w[at] / 2 +
                     problem->penalty.l1 * t->q[at / outputs][at / outputs] * fabs(w[at]);
    }
    for (int i = 0; i < ROWS; i++) {
        double scores[CLASSES] = {t->offsets[i]};
        double slopes[CLASSES];
        double value = 0;
        for (int at = 0; at < WIDTH * outputs; at++) {
            scores[at % outputs] += entry(t, i, at / outputs) * w[at];
        }
        problem->loss.kind->evaluate(&problem->loss, 1, scores, t->made.y + i, &value, slopes,
                                     NULL);
        const double share = t->weights[i] / problem->total_weight;
        objective += share * value;
        for (int at = 0; at < WIDTH * outputs; at++) {
            gradient[at] += share * slopes[at % outputs] * entry(t, i, at / outputs);
        }
    }
    return objective;
}

/* (Z' W Z + lambda Q) w = Z' W (y - offsets), by Gauss-Jordan elimination. */
static void closed_form(const trial *t, double *w) {
    double system[WIDTH][WIDTH + 1] = {0};
    for (int a = 0; a < WIDTH; a++) {
        for (int b = 0; b <= WIDTH; b++) {
            system[a][b] =
                b < WIDTH ? t->problem.penalty.lambda * t->problem.total_weight * t->q[a][b] : 0;
            for (int i = 0; i < ROWS; i++) {
                const double other = b < WIDTH ? entry(t, i, b) : t->made.y[i] - t->offsets[i];
                system[a][b] += t->weights[i] * entry(t, i, a) * other;
            }
        }
    }
    for (int pivot = 0; pivot < WIDTH; pivot++) {
        for (int a = 0; a < WIDTH; a++) {
            const double multiple = a == pivot ? 0 : system[a][pivot] / system[pivot][pivot];
            for (int b = 0; b <= WIDTH; b++) {
                system[a][b] -= multiple * system[pivot][b];
            }
        }
    }
    for (int a = 0; a < WIDTH; a++) {
        w[a] = system[a][WIDTH] / system[a][a];
    }
}

/* False if the method refuses. */
static bool solve(trial *t, const char *method, double tolerance, double *w,
                  sf_solution *solution) {
    memset(w, 0, (size_t)sf_problem_size(&t->problem) * sizeof *w);
    *solution = (sf_solution){.coefficients = w, .scores = t->scores};
    const sf_stopping stopping = sf_stopping_for(&t->problem, tolerance);
    const steadfit_status status = sf_solve(&t->problem, &stopping, method, solution);
    assert_true(status == STEADFIT_BAD_ARGUMENT || (status == STEADFIT_OK && solution->converged));
    return status == STEADFIT_OK;
}

static void least_squares_matches_its_closed_form(void **state) {
    (void)state;
    static const int ABLE[PENALTIES] = {6, 5, 5, 2, 2};
    for (int k = 0; k < 2 * PENALTIES; k++) {
        trial t;
        pose(&t, "squared", k / 2, k % 2);
        double expected[WIDTH];
        closed_form(&t, expected);
        int able = 0;
        for (int m = 0; m < METHOD_COUNT; m++) {
            double w[WIDTH];
            sf_solution solution;
            const bool solved = solve(&t, METHODS[m], 1e-13, w, &solution);
            for (int j = 0; j < WIDTH && solved; j++) {
                assert_close(w[j], expected[j], 1e-5);
            }
            able += solved;
        }
        assert_int_equal(able, ABLE[k / 2]);
        sf_arena_release(&t.made.memory);
    }
}

static void check_gaps(trial *t, int penalty) {
    double w[WIDTH * CLASSES];
    double gradient[WIDTH * CLASSES];
    sf_solution best;
    const bool kinked = t->problem.loss.kind->kinked;
    const bool singular = penalty == SOME_UNPENALISED || penalty == SINGULAR_BLOCKS;
    assert_true(solve(t, NULL, kinked ? 1e-7 : 1e-13, w, &best) == !(kinked && singular));
    if (kinked && singular) {
        return;
    }
    const double least = plain_objective(t, w, gradient);
    for (int j = 0; j < sf_problem_size(&t->problem) && !kinked; j++) {
        assert_close(gradient[j], 0, 1e-5);
    }
    for (int m = 0; m < METHOD_COUNT; m++) {
        sf_solution rough;
        if (solve(t, METHODS[m], 1e-2, w, &rough)) {
            assert_close(rough.objective, plain_objective(t, w, gradient), 1e-10);
            assert_true(rough.gap_proven ==
                        (penalty != SINGULAR_BLOCKS && strcmp(METHODS[m], "qr") != 0));
            assert_true(!rough.gap_proven || rough.objective - least <= rough.gap + 1e-13);
            assert_close(rough.objective / least, 1, 1.1e-2);
        }
    }
}

static void gaps_are_true_or_labelled_as_estimates(void **state) {
    (void)state;
    for (const sf_loss_kind *const *kind = sf_losses; *kind != NULL; kind++) {
        for (int k = 0; k < 2 * PENALTIES; k++) {
            trial t;
            pose(&t, (*kind)->name, k / 2, k % 2);
            check_gaps(&t, k / 2);
            sf_arena_release(&t.made.memory);
        }
    }
}

static void a_lasso_with_offsets_meets_its_kkt_conditions(void **state) {
    (void)state;
    for (int k = 0; k < 8; k++) {
        trial t;
        pose(&t, k & 1 ? "squared" : "logistic", k & 2 ? SOME_UNPENALISED : RIDGE, true);
        t.problem.penalty.l1 = 0.03;
        double w[WIDTH];
        double gradient[WIDTH];
        sf_solution solution;
        assert_true(solve(&t, k & 4 ? "gram" : "columns", 1e-12, w, &solution));
        assert_close(solution.objective, plain_objective(&t, w, gradient), 1e-10);
        for (int j = 0; j < WIDTH; j++) {
            const double reach = t.problem.penalty.l1 * t.q[j][j];
            assert_true(w[j] == 0 ? fabs(gradient[j]) <= reach
                                  : fabs(gradient[j] + copysign(reach, w[j])) < 1e-5);
        }
        sf_arena_release(&t.made.memory);
    }
}

static void sgd_takes_offsets(void **state) {
    (void)state;
    trial t;
    pose(&t, "squared", RIDGE, true);
    sf_sgd_config config = {.rows = ROWS,
                            .batch = 1,
                            .epochs = 200,
                            .planned_epochs = 200,
                            .step = 0.01,
                            .lambda = t.problem.penalty.lambda,
                            .radius = INFINITY,
                            .clip = INFINITY};
    sf_step_view view;
    double w[WIDTH] = {0};
    double expected[WIDTH];
    assert_ok(sf_step_view_create(&t.problem, &config, &t.made.memory, &view), &t.error);
    assert_ok(sf_descend(&view, &config, (sf_observer){0}, w), &t.error);
    closed_form(&t, expected);
    for (int j = 0; j < WIDTH; j++) {
        assert_close(w[j], expected[j], 3e-3);
    }
    sf_arena_release(&t.made.memory);
}

static void the_operations_agree_with_the_matrix(void **state) {
    (void)state;
    enum { SIDE = WIDTH * CLASSES };
    for (int k = 0; k < 2 * PENALTIES; k++) {
        trial t;
        pose(&t, "softmax", k / 2, k % 2);
        const sf_problem *problem = &t.problem;
        const double lambda = problem->penalty.lambda;
        double v[SIDE];
        double root[SIDE] = {0};
        double twice[SIDE] = {0};
        double product[SIDE] = {0};
        double matrix[SIDE * SIDE] = {0};
        for (int a = 0; a < SIDE; a++) {
            v[a] = generated_normal(7, (uint64_t)a);
        }
        sf_penalty_add_product(problem, CLASSES, lambda, v, product);
        sf_penalty_add_root_product(problem, CLASSES, 1, v, root);
        sf_penalty_add_root_product(problem, CLASSES, lambda, root, twice);
        sf_penalty_add_to_matrix(problem, CLASSES, lambda, matrix);
        double form = 0;
        for (int a = 0; a < SIDE; a++) {
            double expected = 0;
            for (int b = 0; b < SIDE; b++) {
                const double q =
                    a % CLASSES == b % CLASSES ? lambda * t.q[a / CLASSES][b / CLASSES] : 0;
                assert_close(matrix[a * SIDE + b], b <= a ? q : 0, 1e-14);
                expected += q * v[b];
            }
            assert_close(product[a], expected, 1e-13);
            assert_close(twice[a], expected, 1e-13);
            assert_close(sf_penalty_diagonal(problem, a / CLASSES), matrix[a * (SIDE + 1)], 1e-14);
            form += v[a] * expected;
        }
        assert_close(sf_penalty_value(problem, v), form / 2, 1e-13);
        /* Fenchel's inequality is an equality at the gradient. */
        assert_close(sf_penalty_conjugate(problem, product, 0), form / 2, 1e-11);
        static const double LEAST[PENALTIES] = {1, 0.1, 0, 0.05, 0};
        assert_close(sf_penalty_convexity(problem), lambda * LEAST[k / 2], 1e-13);
        sf_arena_release(&t.made.memory);
    }
}

static void a_factor_follows_a_change_of_lambda(void **state) {
    (void)state;
    for (int penalty = 0; penalty < PENALTIES; penalty++) {
        trial t;
        pose(&t, "squared", penalty, true);
        sf_hessian hessian = {.problem = &t.problem};
        assert_ok(sf_hessian_update(&hessian, (sf_hessian_plan){.sample = INFINITY}, NULL),
                  &t.error);
        t.problem.penalty.lambda = 3;
        assert_ok(sf_hessian_repenalise(&hessian), &t.error);
        double step[WIDTH];
        double expected[WIDTH];
        (void)plain_objective(&t, (double[WIDTH]){0}, step);
        sf_hessian_solve(&hessian, step);
        closed_form(&t, expected);
        for (int j = 0; j < WIDTH; j++) {
            assert_close(-step[j], expected[j], 1e-12);
        }
        sf_arena_release(&hessian.memory);
        sf_arena_release(&t.made.memory);
    }
}

static void expect_refusal(trial *t, const char *method, const char *words) {
    double w[WIDTH * CLASSES];
    sf_solution solution;
    assert_false(solve(t, method, 1e-6, w, &solution));
    assert_non_null(strstr(t->error.message, words));
}

static void a_refusal_names_what_works(void **state) {
    (void)state;
    trial t;
    pose(&t, "logistic", DEFINITE_BLOCKS, true);
    expect_refusal(&t, "dual-ascent", "--method newton or newton-cg can");
    assert_int_equal(sf_method_check(&sf_stochastic, &t.problem), STEADFIT_BAD_ARGUMENT);
    t.problem.penalty.l1 = 0.1;
    expect_refusal(&t, NULL, "no --l1");
    t.problem.penalty.blocks = NULL;
    expect_refusal(&t, "newton", "--method gram or columns can");
    t.problem.loss.kind = sf_loss_find("hinge");
    expect_refusal(&t, NULL, "--solver sgd, or --loss squared-hinge");
    t.problem.loss.outputs = CLASSES; /* which does not make it a softmax */
    expect_refusal(&t, NULL, "one target at a time");
    t.differences[0] = -1;
    assert_int_equal(sf_penalty_blocks_decompose(&t.run, &t.blocks, &t.made.memory),
                     STEADFIT_BAD_ARGUMENT);
    sf_arena_release(&t.made.memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(least_squares_matches_its_closed_form),
        cmocka_unit_test(gaps_are_true_or_labelled_as_estimates),
        cmocka_unit_test(a_lasso_with_offsets_meets_its_kkt_conditions),
        cmocka_unit_test(sgd_takes_offsets),
        cmocka_unit_test(the_operations_agree_with_the_matrix),
        cmocka_unit_test(a_factor_follows_a_change_of_lambda),
        cmocka_unit_test(a_refusal_names_what_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
