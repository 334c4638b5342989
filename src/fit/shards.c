#include "fit/shards.h"

#include "base/error.h"
#include "base/report.h"
#include "dataset/dataset.h"

const sf_fit *sf_fit_gather(const sf_fit *local, sf_arena *memory) {
    const sf_problem *problem = &local->problem;
    const sf_matrix *x = problem->design->x;
    if (!sf_is_sharded(x)) {
        return local;
    }
    steadfit_data *data = SF_NEW(memory, steadfit_data, 1);
    sf_design *design = SF_NEW(memory, sf_design, 1);
    sf_fit *global = SF_NEW(memory, sf_fit, 1);
    if (memory->failed) {
        return local;
    }
    *data = sf_data_outline(local->data, memory);
    *design = (sf_design){.run = sf_fit_run(local),
                          .x = &data->x,
                          .centers = problem->design->centers,
                          .scales = problem->design->scales,
                          .intercept = problem->design->intercept};
    *global = (sf_fit){.spec = local->spec,
                       .data = data,
                       .draw = sf_own_draw(local->spec, data),
                       .memory = local->memory,
                       .class_weights = local->class_weights,
                       .solution = {.coefficients = local->solution.coefficients}};
    global->problem = (sf_problem){.design = design,
                                   .loss = problem->loss,
                                   .penalty = problem->penalty,
                                   .total_weight = problem->total_weight};
    /* Not in the initialiser, whose order is open: every process must gather in the same one. */
    global->problem.targets = sf_gather_by_row(x, problem->targets, 1, memory);
    global->problem.weights = sf_gather_by_row(x, problem->weights, 1, memory);
    global->problem.offsets = sf_gather_by_row(x, problem->offsets, 1, memory);
    global->solution.scores =
        sf_gather_by_row(x, local->solution.scores, problem->loss.outputs, memory);
    return memory->failed ? local : global;
}

steadfit_status sf_check_agreement(const sf_fit *fit) {
    steadfit_cluster *cluster = sf_fit_run(fit)->cluster;
    if (cluster == NULL) {
        return STEADFIT_OK;
    }
    const uint64_t own = sf_hash((const char *)fit->solution.coefficients,
                                 (size_t)sf_problem_size(&fit->problem) * sizeof(double));
    const int32_t other = sf_first_to_differ(cluster, own);
    return other < 0
               ? STEADFIT_OK
               : SF_FAIL(sf_fit_error(fit), STEADFIT_FIT_FAILED,
                         "ranks 0 and %d reached different models; they need the same builds "
                         "of steadfit and its libraries, and sums that give all the same bits",
                         other);
}

void sf_describe_cluster(const steadfit_cluster *cluster, json_t **report) {
    if (cluster != NULL) {
        sf_json_set(report, "cluster",
                    json_pack("{si sI sI}", "ranks", cluster->size, "rounds",
                              (json_int_t)cluster->rounds, "bytes", (json_int_t)cluster->bytes));
    }
}
