#include "fit/across.h"

#include "base/error.h"
#include "base/report.h"
#include "dataset/dataset.h"

const sf_fit *sf_fit_outline(const sf_fit *share, sf_arena *memory) {
    const sf_design *local = share->problem.design;
    const sf_matrix *x = local->x;
    if (x->global == NULL) {
        return share;
    }
    steadfit_data *data = SF_NEW(memory, steadfit_data, 1);
    sf_design *design = SF_NEW(memory, sf_design, 1);
    sf_fit *whole = SF_NEW(memory, sf_fit, 1);
    if (memory->failed) {
        return share;
    }
    *data = sf_data_outline(share->data, memory);
    *design = (sf_design){.run = sf_fit_run(share),
                          .x = &data->x,
                          .centers = local->centers,
                          .scales = local->scales,
                          .intercept = local->intercept};
    *whole = *share;
    whole->data = data;
    whole->draw = sf_own_draw(share->spec, data);
    whole->problem.design = design;
    whole->problem.targets = sf_gather_by_row(x, share->problem.targets, 1, memory);
    whole->problem.weights = sf_gather_by_row(x, share->problem.weights, 1, memory);
    whole->solution.scores =
        sf_gather_by_row(x, share->solution.scores, share->problem.loss.outputs, memory);
    return memory->failed ? share : whole;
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
