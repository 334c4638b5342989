/* The specification, and fits that share one. */
#include <string.h>

#include "base/random.h"
#include "check.h"
#include "fit/fit.h"
#include "generated.h"

enum { ROWS = 120, COLUMNS = 5 };

static void options_resolve_to_their_intent(void **state) {
    (void)state;
    static const struct {
        const char *options;
        sf_command command;
        sf_tunes tunes;
        sf_lambda_source lambda_source;
    } CASES[] = {{"loss=logistic", SF_COMMAND_FIT, SF_TUNE_LAMBDA, SF_LAMBDA_TUNED},
                 {"lambda=0", SF_COMMAND_FIT, SF_TUNE_NOTHING, SF_LAMBDA_GIVEN},
                 {"C=2", SF_COMMAND_FIT, SF_TUNE_NOTHING, SF_LAMBDA_FROM_C},
                 {"l1=0.1", SF_COMMAND_FIT, SF_TUNE_NOTHING, SF_LAMBDA_GIVEN},
                 {"l1=0.1 lambda=auto", SF_COMMAND_FIT, SF_TUNE_LAMBDA, SF_LAMBDA_TUNED},
                 {"l1=auto", SF_COMMAND_AUDIT, SF_TUNE_L1, SF_LAMBDA_GIVEN},
                 {"loss=logistic", SF_COMMAND_PATH, SF_TUNE_L1, SF_LAMBDA_GIVEN},
                 {"certify=3", SF_COMMAND_FIT, SF_TUNE_BY_BOUND, SF_LAMBDA_TUNED},
                 {"certify=3 lambda=1", SF_COMMAND_FIT, SF_TUNE_NOTHING, SF_LAMBDA_GIVEN},
                 {"certify=3 lambda=1 solver=sgd stop-by-bound=true", SF_COMMAND_FIT,
                  SF_TUNE_BY_BOUND, SF_LAMBDA_GIVEN}};
    generated rows = generate("logistic", ROWS, COLUMNS, 1, 1);
    steadfit_data *data = generated_data(&rows, 0);
    for (size_t k = 0; k < sizeof CASES / sizeof *CASES; k++) {
        steadfit_options *options = options_like("%s", CASES[k].options);
        steadfit_error error;
        sf_spec spec;
        assert_ok(sf_spec_resolve(options, data, CASES[k].command, &rows.memory, &spec, &error),
                  &error);
        assert_int_equal(spec.tunes, CASES[k].tunes);
        assert_int_equal(spec.penalty.lambda_source, CASES[k].lambda_source);
        steadfit_options_free(options);
    }
    steadfit_data_free(data);
    sf_arena_release(&rows.memory);
}

/* The fit is moved before it is solved, and its first place is overwritten. */
static void expect_a_draw_to_act_as_weights(const char *loss, const char *more) {
    generated rows = generate(loss, ROWS, COLUMNS, 1, 2);
    steadfit_data *plain = generated_data(&rows, 0);
    steadfit_data *weighted = generated_data(&rows, 0);
    steadfit_options *options = options_like("loss=%s scale=standard %s", loss, more);
    steadfit_error error;
    double weights[ROWS];
    for (int64_t i = 0; i < ROWS; i++) {
        weights[i] = (double)sf_random_below(3, (uint64_t)i, 4);
    }
    steadfit_model *model = NULL;
    assert_ok(steadfit_data_set_weights(weighted, weights, true, &error), &error);
    assert_ok(steadfit_fit(weighted, options, &model, NULL, &error), &error);

    const sf_run run = sf_options_run(options, &error);
    sf_spec spec;
    sf_fit posed;
    assert_ok(sf_spec_resolve(options, plain, SF_COMMAND_FIT, &rows.memory, &spec, &error), &error);
    assert_ok(
        sf_fit_pose(&run, &spec, plain, (sf_draw){weights, true, spec.seed}, &rows.memory, &posed),
        &error);
    sf_fit moved = posed;
    memset(&posed, 0xff, sizeof posed);
    assert_ok(sf_fit_solve(&moved, SF_FOR_REFIT), &error);
    sf_design_to_raw(moved.problem.design, 1, moved.solution.coefficients);
    for (int64_t j = 0; j < COLUMNS; j++) {
        assert_close(moved.solution.coefficients[j], steadfit_model_weights(model)[j], 1e-9);
    }
    steadfit_model_free(model);
    steadfit_options_free(options);
    steadfit_data_free(weighted);
    steadfit_data_free(plain);
    sf_arena_release(&rows.memory);
}

static void a_draw_gives_the_model_of_data_with_its_weights(void **state) {
    (void)state;
    expect_a_draw_to_act_as_weights("logistic", "class-weight=balanced");
    expect_a_draw_to_act_as_weights("logistic", "C=0.5 solver=sgd epochs=5");
    expect_a_draw_to_act_as_weights("huber", "one-se=true");
    expect_a_draw_to_act_as_weights("squared", "l1=auto");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_resolve_to_their_intent),
        cmocka_unit_test(a_draw_gives_the_model_of_data_with_its_weights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
