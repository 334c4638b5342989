#include <stdio.h>

#include "files.h"

/* The outcome as text: "loss class class*: target target", with a star on the positive class. */
static void expect_task(const char *text, const char *settings, const char *loss,
                        const char *positive, const char *expected) {
    SF_SCOPED_ARENA(memory);
    steadfit_data *data = read_text(text, settings, NULL);
    steadfit_error error;
    sf_task task;
    if (sf_task_choose(data, loss == NULL ? NULL : sf_loss_find(loss), positive, &memory, &task,
                       &error) != STEADFIT_OK) {
        expect_part(error.message, expected);
        steadfit_data_free(data);
        return;
    }
    const double *targets = NULL;
    assert_ok(sf_task_encode(&task, data, &memory, &targets, &error), &error);
    char outcome[256];
    char *at = outcome + sprintf(outcome, "%s", task.loss->name);
    for (int32_t k = 0; k < task.classes.count; k++) {
        const bool is_positive = task.classes.count == 2 && k == task.classes.positive;
        at += sprintf(at, " %s%s", task.classes.names[k], is_positive ? "*" : "");
    }
    at += sprintf(at, ":");
    for (int64_t row = 0; row < data->x.rows; row++) {
        at += sprintf(at, " %g", targets[row]);
    }
    assert_string_equal(outcome, expected);
    steadfit_data_free(data);
}

static void spelling_and_order_do_not_change_the_signs(void **state) {
    (void)state;
    expect_task("1 1:1\n0 1:2\n-0 1:2\n", "", NULL, NULL, "logistic 0 1*: 1 -1 -1");
    expect_task("+1 1:1\n-1.000 1:2\n1.0 1:1\n", "", NULL, NULL, "logistic -1 1*: 1 -1 1");
    expect_task("1e5 1:1\n9 1:2\n", "", NULL, NULL, "logistic 9 100000*: 1 -1");
    expect_task("yes 1:1\nno 1:2\n", "", "hinge", NULL, "hinge no yes*: 1 -1");
    expect_task("yes 1:1\nno 1:2\n", "", NULL, "no", "logistic no* yes: -1 1");
    expect_task("1 1:1\n2 1:2\n", "", NULL, "+1.0", "logistic 1* 2: 1 -1");
    expect_task("1 1:1\n2 1:2\n", "", NULL, "3", "not one of the classes '1', '2'");
}

static void the_targets_imply_the_loss(void **state) {
    (void)state;
    expect_task("c 1:1\na 1:1\nb 1:1\n", "", NULL, NULL, "softmax a b c: 2 0 1");
    expect_task("10\n2\n3\n10\n2\n3\n", "", NULL, NULL, "softmax 2 3 10: 2 0 1 2 0 1");
    expect_task("1\n2\n3\n", "", NULL, NULL, "squared: 1 2 3");
    expect_task("1\n2\n.5\n1\n2\n.5\n", "", NULL, NULL, "squared: 1 2 0.5 1 2 0.5");
    expect_task("y,x\n1,1\n2,4\n3,9\n1,16\n2,25\n3,36\n", "target=y", NULL, NULL,
                "--loss softmax for classes, --loss squared for amounts");
}

static void unsuitable_targets_are_refused(void **state) {
    (void)state;
    expect_task("1\n1\n", "", NULL, NULL, "only one class, '1'");
    expect_task("1\n1\n", "", "huber", NULL, "huber: 1 1");
    expect_task("1\n2\n3\n", "", "logistic", NULL, "needs two classes, and data has 3");
    expect_task("a 1:1\nb 1:1\n", "", "squared", NULL, "needs numbers");
    expect_task("1\n2\n3\n", "", NULL, "1", "--positive needs two classes");
}

static void rows_without_weight_make_no_class(void **state) {
    (void)state;
    expect_task("y,w,x\na,0,1\nb,1,4\nc,2,9\n", "target=y weight=w", NULL, NULL,
                "logistic b c*: -1 -1 1");
    expect_task("y,w,x\na,0,1\nb,1,4\nb,1,5\n", "target=y weight=w", NULL, NULL,
                "rows of positive weight");
}

static void test_data_gets_the_models_classes(void **state) {
    (void)state;
    steadfit_data *train = read_text("y,x\n1,1\n2,4\nmany,9\nmany,16\n", "target=y", NULL);
    steadfit_model *model = untrained_model(train, "softmax");
    steadfit_data *numbers = read_text("y,x\n2.0,1\n1,4\n", "", model);
    steadfit_data *unseen = read_text("y,x\n1,1\nfew,4\n", "", model);
    SF_SCOPED_ARENA(memory);
    const double *targets = NULL;
    steadfit_error error;
    assert_ok(sf_task_encode(&model->task, numbers, &memory, &targets, &error), &error);
    assert_true(targets[0] == 1 && targets[1] == 0);
    assert_int_equal(sf_task_encode(&model->task, unseen, &memory, &targets, &error),
                     STEADFIT_BAD_DATA);
    expect_part(error.message, "row 2: the class 'few' is not one of the model's");
    steadfit_data_free(unseen);
    steadfit_data_free(numbers);
    steadfit_model_free(model);
    steadfit_data_free(train);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelling_and_order_do_not_change_the_signs),
        cmocka_unit_test(the_targets_imply_the_loss),
        cmocka_unit_test(unsuitable_targets_are_refused),
        cmocka_unit_test(rows_without_weight_make_no_class),
        cmocka_unit_test(test_data_gets_the_models_classes),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
