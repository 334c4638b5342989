/* Ranks on one machine divide it. Here the other ranks are copies of this one.
 */
#include <string.h>

#include "check.h"
#include "options/options.h"
#include "platform/limits.h"

enum { RANKS = 4 };

/* Sizes are gathered as sums in which each rank fills its own place. */
static void reduce(void *context, double *values, int64_t count, bool to_largest) {
    (void)context;
    for (int64_t k = 1; k < count && !to_largest; k++) {
        values[k] = values[0];
    }
}

static void gather(void *context, void *bytes, const int64_t *starts) {
    const steadfit_cluster *cluster = context;
    for (int rank = 1; rank < cluster->size; rank++) {
        memcpy((char *)bytes + starts[rank], bytes, (size_t)starts[1]);
    }
}

static void ranks_divide_the_memory(void **state) {
    (void)state;
    steadfit_error error;
    steadfit_options *options = steadfit_options_create();
    const sf_run alone = sf_options_run(options, &error);
    steadfit_cluster cluster = {
        .size = RANKS, .context = &cluster, .reduce = reduce, .gather = gather};
    assert_ok(steadfit_options_set_cluster(options, &cluster, &error), &error);
    const sf_run rank = sf_options_run(options, &error);
    assert_true(sf_usable_memory(&rank) == sf_usable_memory(&alone) / RANKS);
    steadfit_options_free(options);
}

/* CTest runs this under OMP_PROC_BIND too, which confines this thread to one CPU. */
static void a_rank_without_neighbours_has_every_cpu(void **state) {
    (void)state;
    steadfit_error error;
    steadfit_options *options = steadfit_options_create();
    const int alone = sf_options_run(options, &error).threads;
    steadfit_cluster cluster = {.size = 1, .context = &cluster, .reduce = reduce, .gather = gather};
    assert_ok(steadfit_options_set_cluster(options, &cluster, &error), &error);
    assert_int_equal(sf_options_run(options, &error).threads, alone);
    steadfit_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_divide_the_memory),
        cmocka_unit_test(a_rank_without_neighbours_has_every_cpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
