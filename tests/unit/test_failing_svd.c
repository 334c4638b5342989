/* LAPACK's quick SVD fails on some tables with a category, but which ones depends on the last bits
 * of its arithmetic. So this program brings its own, which always fails. */
#include <math.h>

#include "check.h"
#include "generated.h"
#include "platform/blas.h"

enum { LEVELS = 6, ROWS_PER_LEVEL = 5, ROWS = LEVELS * ROWS_PER_LEVEL };

static int failures;

// NOLINTBEGIN(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name)
void LAPACK_dgesdd_base(const char *job, const int *rows, const int *columns, double *matrix,
                        const int *stride, double *values, double *u, const int *u_stride,
                        double *vt, const int *vt_stride, double *scratch, const int *scratch_size,
                        int *integers, int *info, size_t job_length) {
    (void)job, (void)rows, (void)values, (void)u, (void)u_stride, (void)vt, (void)vt_stride;
    (void)scratch, (void)scratch_size, (void)integers, (void)job_length;
    for (int at = 0; at < *stride * *columns; at++) {
        matrix[at] = NAN;
    }
    *info = 1;
    failures++;
}
// NOLINTEND(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name)

static void an_unpenalised_category_still_gets_its_levels_means(void **state) {
    (void)state;
    double x[ROWS][LEVELS] = {{0}};
    double y[ROWS];
    double means[LEVELS] = {0};
    for (int i = 0; i < ROWS; i++) {
        x[i][i % LEVELS] = 1;
        y[i] = generated_normal(1, i);
        means[i % LEVELS] += y[i] / ROWS_PER_LEVEL;
    }
    steadfit_error error;
    steadfit_options *options = options_like("loss=squared lambda=0");
    steadfit_data *data = NULL;
    steadfit_model *model = NULL;
    steadfit_report *report = NULL;
    assert_ok(steadfit_data_from_dense(ROWS, LEVELS, STEADFIT_FLOAT64, x, options, &data, &error),
              &error);
    assert_ok(steadfit_data_set_targets(data, y, &error), &error);
    assert_ok(steadfit_audit(data, options, &model, &report, &error), &error);
    assert_true(failures > 0);
    double sum = 0;
    for (int level = 0; level < LEVELS; level++) {
        const double weight = steadfit_model_weights(model)[level];
        assert_close(weight + steadfit_model_intercepts(model)[0], means[level], 1e-12);
        sum += weight;
    }
    assert_close(sum, 0, 1e-12); /* the shortest weights that do so */
    steadfit_report_free(report);
    steadfit_model_free(model);
    steadfit_data_free(data);
    steadfit_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unpenalised_category_still_gets_its_levels_means),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
