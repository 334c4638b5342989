/* The lazy loop against the recurrence written out in full. */
#include <math.h>
#include <string.h>

#include "check.h"
#include "generated.h"
#include "solvers/stochastic/linear.h"
#include "solvers/stochastic/loop.h"

enum { MOST = 256 };

extern const sf_kernels sf_kernels_eight_lanes;

static const char *const LOSSES[] = {"logistic",      "softmax", "hinge",
                                     "squared-hinge", "squared", "huber"};

typedef struct trial {
    generated data;
    sf_run run;
    sf_matrix x;
    sf_design design;
    sf_problem problem;
    sf_step_view view;
    sf_sgd_config recipe;
    double *z; /* the view's rows, in full */
} trial;

/* ---- The reference --------------------------------------------------------------------- */

static bool is_intercept(const trial *t, int64_t j) {
    return j == t->x.columns - t->design.holds_intercept;
}

static double mask_factor(const trial *t, uint64_t key, int64_t position, int which, double rate,
                          int64_t j) {
    const sf_mask mask = sf_mask_at(key, position, which, rate);
    return sf_mask_keeps(mask, is_intercept(t, j) ? SF_INTERCEPT_COLUMN : j) / (1 - rate);
}

static void add_gradient(const trial *t, int64_t row, uint64_t key, int64_t position,
                         const double *w, double *sum) {
    const sf_sgd_config *r = &t->recipe;
    const sf_loss *loss = &t->problem.loss;
    const int64_t width = sf_design_width(&t->design);
    double z[MOST] = {0};
    double scores[3] = {0};
    double slopes[3] = {0};
    double squares = 0;
    for (int64_t j = 0; j < width; j++) {
        z[j] = t->z[row * width + j];
        if (r->dropout > 0 && !is_intercept(t, j)) {
            z[j] *= mask_factor(t, key, position, SF_INPUT_MASK, r->dropout, j);
        }
        for (int k = 0; k < loss->outputs; k++) {
            scores[k] += z[j] * w[j * loss->outputs + k];
        }
    }
    loss->kind->evaluate(loss, 1, scores, t->problem.targets + row, NULL, slopes, NULL);
    for (int64_t at = 0; at < width * loss->outputs && isfinite(r->clip); at++) {
        squares += pow(z[at / loss->outputs] * slopes[at % loss->outputs], 2);
    }
    const double weight = (double)r->rows * sf_problem_share(&t->problem, row);
    for (int k = 0; k < loss->outputs; k++) {
        for (int64_t j = 0; j < width; j++) {
            double g = slopes[k] * z[j];
            if (r->clipping == SF_CLIP_TRUNCATE) {
                g = fmax(-r->clip, fmin(g, r->clip));
            } else if (sqrt(squares) > r->clip) {
                g *= r->clipping == SF_CLIP_SCALE ? r->clip / sqrt(squares) : 0;
            }
            if (r->gradient_dropout > 0) {
                g *= mask_factor(t, key, position, SF_FIRST_GRADIENT_MASK + k, r->gradient_dropout,
                                 j);
            }
            sum[j * loss->outputs + k] += weight * g;
        }
    }
}

static void reference_step(const trial *t, double step, const double *sum, double count,
                           double *w) {
    const sf_sgd_config *r = &t->recipe;
    const int64_t size = sf_problem_size(&t->problem);
    double squares = 0;
    for (int64_t j = 0; j < size; j++) {
        const bool penalised = j < sf_problem_penalised(&t->problem);
        w[j] -= step * (sum[j] / count + (penalised && !r->proximal_l2 ? r->lambda * w[j] : 0));
        if (penalised) {
            w[j] = fabs(w[j]) > step * r->l1 ? w[j] - copysign(step * r->l1, w[j]) : 0;
            w[j] /= r->proximal_l2 ? 1 + step * r->lambda : 1;
        }
        squares += w[j] * w[j];
    }
    for (int64_t j = 0; j < size && sqrt(squares) > r->radius; j++) {
        w[j] *= r->radius / sqrt(squares);
    }
}

static double total_weight(const sf_sgd_config *recipe) {
    const int64_t steps = recipe->average == SF_AVERAGE_NONE ? 0 : sf_sgd_steps(recipe);
    double total = 0;
    for (int64_t t = 0; t <= steps; t++) {
        total += sf_sgd_weight(recipe, t);
    }
    return total;
}

static void reference(trial *t, double *output) {
    const sf_sgd_config *r = &t->recipe;
    const int64_t size = sf_problem_size(&t->problem);
    int64_t *rows = SF_NEW(&t->data.memory, int64_t, r->rows);
    double w[MOST] = {0};
    long double average[MOST] = {0};
    int64_t time = 0;
    for (int64_t epoch = 0; epoch < r->epochs; epoch++) {
        sf_sgd_rows(r, epoch, rows);
        for (int64_t first = 0; first < r->rows; first += r->batch) {
            const int64_t end = first + r->batch < r->rows ? first + r->batch : r->rows;
            double sum[MOST];
            memset(sum, 0, (size_t)size * sizeof *sum);
            for (int64_t i = first; i < end; i++) {
                add_gradient(t, rows[i], sf_sgd_mask_key(r, epoch), i, w, sum);
            }
            reference_step(t, sf_sgd_step(r, ++time), sum, (double)(end - first), w);
            const double weight = sf_sgd_weight(r, time);
            for (int64_t j = 0; j < size && weight != 0; j++) {
                average[j] += weight * w[j];
            }
        }
    }
    const double total = total_weight(r);
    for (int64_t j = 0; j < size; j++) {
        w[j] = total > 0 ? (double)(average[j] / total) : w[j];
    }
    memcpy(output, w, (size_t)size * sizeof *w);
    sf_design_to_raw(&t->view.design, t->problem.loss.outputs, output);
}

/* ---- Trials ---------------------------------------------------------------------------- */

static void pose(trial *t, const char *loss, int storage, const sf_kernels *kernels) {
    t->run = (sf_run){.threads = 1, .kernels = kernels};
    t->x = generated_matrix(&t->data, storage);
    double *squares = SF_NEW(&t->data.memory, double, t->x.rows);
    kernels->row_squares(&t->x, (sf_range){0, t->x.rows}, squares);
    t->design = (sf_design){.run = &t->run, .x = &t->x, .row_squares = squares, .intercept = true};
    const sf_loss_kind *kind = sf_loss_find(loss);
    t->problem =
        (sf_problem){.design = &t->design,
                     .loss = {kind, kind->task == SF_MANY_CLASSES ? 3 : 1, 0.7, kernels, 0},
                     .targets = t->data.y,
                     .total_weight = (double)t->x.rows,
                     .penalty.free_intercept = true};
    t->recipe = (sf_sgd_config){.rows = t->x.rows,
                                .batch = 1,
                                .epochs = 3,
                                .planned_epochs = 3,
                                .step = 0.01,
                                .lambda = 0.05,
                                .radius = INFINITY,
                                .clip = INFINITY};
}

static void make_view(trial *t) {
    sf_arena *memory = &t->data.memory;
    assert_int_equal(sf_step_view_create(&t->problem, &t->recipe, memory, &t->view), STEADFIT_OK);
    const int64_t width = sf_design_width(&t->design);
    const sf_packer packer = sf_packer_create(&t->view.design, memory);
    t->z = SF_NEW(memory, double, t->x.rows *width);
    for (int64_t i = 0; i < t->x.rows; i++) {
        sf_pack_row(&packer, i, 1, false, t->z + i * width);
    }
}

static void compare(trial *t, double tolerance) {
    double expected[MOST];
    double actual[MOST] = {0};
    make_view(t);
    reference(t, expected);
    assert_int_equal(sf_descend(&t->view, &t->recipe, (sf_observer){0}, actual), STEADFIT_OK);
    sf_design_to_raw(&t->design, t->problem.loss.outputs, actual);
    for (int64_t j = 0; j < sf_problem_size(&t->problem); j++) {
        assert_close(actual[j], expected[j], tolerance);
    }
    sf_arena_release(&t->data.memory);
}

static int64_t pick(uint64_t *state, int64_t count) {
    return sf_random_below(7, (*state)++, count);
}

static void pick_recipe(uint64_t *state, sf_sgd_config *r) {
    const int64_t batches[] = {1, 1, 1, 7, r->rows};
    const bool plain = pick(state, 4) == 0;
    r->seed = *state;
    r->order = (sf_order)pick(state, 5);
    r->schedule = (sf_schedule)pick(state, 6);
    r->batch = batches[pick(state, 5)];
    /* A first step that forgets the start altogether, as 1 / (lambda t) does. */
    r->lambda = pick(state, 5) == 0 ? 1 / r->step : r->lambda;
    if (plain) {
        return;
    }
    r->average = (sf_average)(pick(state, 2) * pick(state, 6));
    r->proximal_l2 = pick(state, 3) == 0;
    r->l1 = pick(state, 3) == 0 ? 0.02 : 0;
    r->radius = pick(state, 3) == 0 ? 0.05 : INFINITY;
    r->clip = pick(state, 2) == 0 ? 0.8 : INFINITY;
    r->clipping = (sf_clipping)pick(state, 3);
    r->dropout = pick(state, 3) == 0 ? 0.3 : 0;
    r->gradient_dropout = pick(state, 3) == 0 ? 0.2 : 0;
}

static void pick_problem(uint64_t *state, trial *t) {
    const int64_t intercept = pick(state, 3);
    t->design.intercept = intercept > 0;
    t->problem.penalty.free_intercept = intercept == 2;
    if (pick(state, 3) == 0) {
        double *weights = SF_NEW(&t->data.memory, double, t->x.rows);
        t->problem.weights = weights;
        t->problem.total_weight = 0;
        for (int64_t i = 0; i < t->x.rows; i++) {
            t->problem.total_weight += weights[i] = (double)pick(state, 3);
        }
    }
    if (pick(state, 3) == 0) {
        assert_int_equal(sf_design_adapt(&t->design, NULL, intercept == 2, true, &t->data.memory),
                         STEADFIT_OK);
        t->recipe.step /= 4;
    } else {
        t->design.holds_intercept = intercept == 0 && pick(state, 2) == 0;
    }
}

static void every_combination_follows_the_recurrence(void **unused) {
    (void)unused;
    const sf_kernels *sets[] = {sf_kernels_best(), sf_kernels_find("portable"),
                                &sf_kernels_eight_lanes};
    const double densities[] = {0.04, 0.3, 0.9};
    uint64_t state = 0;
    for (uint64_t round = 0; round < 1500; round++) {
        const char *loss = LOSSES[round % 6];
        trial t = {.data =
                       generate(loss, 23, 1 + pick(&state, 70), densities[pick(&state, 3)], round)};
        for (int64_t i = 0; i < t.data.rows; i++) { /* a full column, to centre or to stand for 1 */
            t.data.x[(i + 1) * t.data.columns - 1] = 1 + (double)(i % 2);
        }
        pose(&t, loss, (int)pick(&state, GENERATED_STORAGES), sets[pick(&state, 3)]);
        pick_problem(&state, &t);
        pick_recipe(&state, &t.recipe);
        compare(&t, 1e-12);
    }
}

static void lazy_forms_keep_their_digits_over_millions_of_steps(void **unused) {
    (void)unused;
    for (int form = 0; form < 3; form++) {
        trial t = {.data = generate("logistic", 20000, 12, 0.15, 1)};
        pose(&t, "logistic", 2, sf_kernels_best());
        t.recipe.epochs = t.recipe.planned_epochs = 100;
        t.recipe.schedule = SF_SCHEDULE_CONSTANT;
        t.recipe.step = 0.2;
        t.recipe.average = form == 1 ? SF_AVERAGE_UNIFORM : SF_AVERAGE_NONE;
        t.recipe.radius = form == 1 ? 1 : INFINITY;
        t.recipe.l1 = form == 2 ? 0.01 : 0;
        compare(&t, 1e-11);
    }
}

/* ---- A caller's objective -------------------------------------------------------------- */

static double linear_loss(void *context, int64_t row, const double *w, double *gradient) {
    const trial *t = context;
    const double *z = t->z + row * t->x.columns;
    const double score = t->run.kernels->dot(t->x.columns, z, w);
    double value = 0;
    double slope = 0;
    t->problem.loss.kind->evaluate(&t->problem.loss, 1, &score, t->data.y + row, &value, &slope,
                                   NULL);
    if (gradient != NULL) {
        t->run.kernels->add(t->x.columns, slope, z, gradient);
    }
    return value;
}

static void a_callers_objective_gets_the_same_operations(void **unused) {
    (void)unused;
    uint64_t state = 0;
    for (uint64_t round = 0; round < 200; round++) {
        trial t = {.data = generate("logistic", 23, 9, 0.8, round)};
        pose(&t, "logistic", 0, sf_kernels_best());
        t.design.intercept = t.problem.penalty.free_intercept = false;
        pick_recipe(&state, &t.recipe);
        t.recipe.dropout = 0;
        make_view(&t);
        double expected[MOST];
        double w[9] = {0};
        reference(&t, expected);
        const steadfit_objective objective = {
            .rows = 23, .size = 9, .context = &t, .loss = linear_loss};
        assert_int_equal(sf_descend_objective(&t.run, &objective, &t.recipe, (sf_observer){0}, w),
                         STEADFIT_OK);
        for (int j = 0; j < 9; j++) {
            assert_close(w[j], expected[j], 1e-12);
        }
        sf_arena_release(&t.data.memory);
    }
}

static double distance_loss(void *context, int64_t row, const double *w, double *gradient) {
    (void)context;
    const double offsets[] = {w[0] - (double)row, w[1] + (double)row};
    if (gradient != NULL) {
        memcpy(gradient, offsets, sizeof offsets);
    }
    return (offsets[0] * offsets[0] + offsets[1] * offsets[1]) / 2;
}

static void keep_positive(void *context, double step, double *w) {
    (void)context;
    (void)step;
    w[0] = fmax(w[0], 0);
    w[1] = fmax(w[1], 0);
}

static steadfit_status minimise(const steadfit_objective *objective, const char *settings,
                                double *w, steadfit_report **report, steadfit_error *error) {
    steadfit_options *options = options_like("%s", settings);
    const steadfit_status status = steadfit_minimise(objective, options, w, report, error);
    steadfit_options_free(options);
    return status;
}

static void minimise_projects_reports_and_refuses(void **unused) {
    (void)unused;
    steadfit_objective objective = {
        .rows = 5, .size = 2, .loss = distance_loss, .project = keep_positive, .smoothness = 1};
    double w[2] = {7, 7};
    steadfit_report *report = NULL;
    steadfit_error error;
    assert_ok(minimise(&objective, "solver=gd lambda=1 epochs=60 trace=true", w, &report, &error),
              &error);
    assert_close(w[0], 1, 1e-12);
    assert_close(w[1], 0, 0);
    assert_close(steadfit_report_number(report, "objective"), 5, 1e-12);
    assert_close(steadfit_report_number(report, "trace.59.objective"), 5, 1e-12);
    steadfit_report_free(report);

    objective.project = NULL;
    assert_int_equal(minimise(&objective, "step=50", w, NULL, &error), STEADFIT_FIT_FAILED);
    assert_non_null(strstr(error.message, "step size, which starts at 50"));
    assert_close(w[0], 1, 1e-12);
    assert_int_equal(minimise(&objective, "dropout=0.5", w, NULL, &error), STEADFIT_BAD_ARGUMENT);
    objective.smoothness = 0;
    assert_int_equal(minimise(&objective, "epochs=1", w, NULL, &error), STEADFIT_BAD_ARGUMENT);
    assert_int_equal(minimise(NULL, "epochs=1", w, NULL, &error), STEADFIT_BAD_ARGUMENT);
}

/* ---- Randomness ------------------------------------------------------------------------ */

static void orders_are_what_they_say(void **unused) {
    (void)unused;
    enum { ROWS = 1000 };
    for (sf_order order = SF_ORDER_RESHUFFLE; order <= SF_ORDER_BLOCKS; order++) {
        const sf_sgd_config recipe = {.rows = ROWS, .order = order, .seed = 3};
        int64_t first[ROWS];
        int64_t second[ROWS];
        bool seen[ROWS] = {0};
        int distinct = 0;
        int in_place = 0;
        sf_sgd_rows(&recipe, 0, first);
        sf_sgd_rows(&recipe, 1, second);
        for (int i = 0; i < ROWS; i++) {
            distinct += !seen[first[i]];
            seen[first[i]] = true;
            in_place += first[i] == i;
        }
        const bool replaces = order == SF_ORDER_REPLACEMENT;
        assert_in_range(distinct, replaces ? 590 : ROWS, replaces ? 675 : ROWS);
        assert_true(order == SF_ORDER_FILE ? in_place == ROWS : in_place < 10);
        assert_int_equal(memcmp(first, second, sizeof first) == 0,
                         order == SF_ORDER_FILE || order == SF_ORDER_SHUFFLE_ONCE);
    }
}

static void a_window_holds_few_blocks_and_any_row_may_come_last(void **unused) {
    (void)unused;
    enum { ROWS = 3 * 4096 + 2, WINDOW = 3 * 128, EPOCHS = 600, PARTS = 4 };
    static int64_t rows[ROWS];
    static int64_t window_of[ROWS];
    const sf_sgd_config recipe = {.rows = ROWS, .order = SF_ORDER_BLOCKS, .seed = 5};
    int last_from[PARTS] = {0};
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        sf_sgd_rows(&recipe, epoch, rows);
        memset(window_of, 0, sizeof window_of);
        int neighbours = 0;
        for (int at = 0; at < ROWS; at++) {
            window_of[rows[at]] = 1 + at / WINDOW;
            neighbours += at > 0 && rows[at] == rows[at - 1] + 1;
        }
        int stretches = 0;
        bool has_all = true;
        for (int row = 0; row < ROWS; row++) {
            has_all &= window_of[row] > 0;
            stretches += window_of[row] != window_of[(row + 1) % ROWS];
        }
        assert_true(has_all);
        assert_in_range(stretches, 3800, 4097);
        assert_in_range(neighbours, 0, 60);
        last_from[rows[ROWS - 1] * PARTS / ROWS]++;
    }
    for (int part = 0; part < PARTS; part++) {
        assert_in_range(last_from[part], 110, 190);
    }
}

static void masks_drop_columns_independently(void **unused) {
    (void)unused;
    enum { DRAWS = 100000 };
    for (int64_t apart = 1; apart < 1 << 20; apart *= 2) {
        double dropped = 0;
        double both = 0;
        for (int64_t position = 0; position < DRAWS; position++) {
            const sf_mask mask = sf_mask_at(11, position, SF_INPUT_MASK, 0.3);
            dropped += !sf_mask_keeps(mask, 4);
            both += !sf_mask_keeps(mask, 4) && !sf_mask_keeps(mask, 4 + apart);
        }
        assert_close(dropped / DRAWS, 0.3, 0.006);
        assert_close(both / DRAWS, 0.09, 0.004);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_combination_follows_the_recurrence),
        cmocka_unit_test(lazy_forms_keep_their_digits_over_millions_of_steps),
        cmocka_unit_test(a_callers_objective_gets_the_same_operations),
        cmocka_unit_test(minimise_projects_reports_and_refuses),
        cmocka_unit_test(orders_are_what_they_say),
        cmocka_unit_test(a_window_holds_few_blocks_and_any_row_may_come_last),
        cmocka_unit_test(masks_drop_columns_independently),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
