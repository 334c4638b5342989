/* What several processes can do together. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/json_text.h"
#include "kernels/kernels.h"
#include "options/options.h"
#include "platform/cluster.h"

/* ---- What is covered ------------------------------------------------------------------- */

/* The options that the tests compare with one process. Anything new is refused until it is added.
 */
static const char SHARED_OPTIONS[] =
    "offset exposure verbatim text all-levels time hold-back skip-rows first-index "
    "target ignore categorical numeric missing id weight count format separator decimal no-header "
    "encoding loss lambda C l1 one-se no-intercept scale class-weight positive threshold "
    "non-negative bounds min-level-rows "
    "solver tol method max-passes seed penalty-factors path-points path-ratio path-check "
    "path-folds epochs batch step schedule average order precondition proximal radius clip "
    "clipping dropout gradient-dropout trace delta no-guarantees bootstrap full threads kernels "
    "checkpoint checkpoint-every keep-checkpoint loo-estimator ";

static bool is_shared(const char *name) {
    const char *list = SHARED_OPTIONS;
    const size_t length = strlen(name);
    while (*list != '\0' && !(strncmp(list, name, length) == 0 && list[length] == ' ')) {
        list = strchr(list, ' ') + 1;
    }
    return *list != '\0';
}

static steadfit_status refuse(const char *option, const char *value, steadfit_error *error) {
    return SF_FAIL(error, STEADFIT_BAD_ARGUMENT, "--%s%s " SF_NOT_IN_A_CLUSTER, option, value);
}

steadfit_status sf_check_cluster_options(const steadfit_options *options, steadfit_error *error) {
    if (options->cluster == NULL) {
        return STEADFIT_OK;
    }
    const sf_loss_kind *loss = options->objective.loss;
    if (loss != NULL && loss->kinked) {
        return refuse("loss ", loss->name, error);
    }
    const char *setting = loss != NULL && loss->setting != NULL ? loss->setting->option : "";
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach(options->given, name, value) {
        if (!is_shared(name) && strcmp(name, setting) != 0) {
            return refuse(name, "", error);
        }
    }
    if (options->gradient.start != NULL || options->gradient.validation != NULL) {
        return refuse(options->gradient.start != NULL ? "resume" : "validation", "", error);
    }
    if (options->solving.solver == SF_SOLVER_SGD && options->gradient.batch < 2) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "--solver sgd takes one row at a time, which several processes cannot "
                       "share; give a --batch, such as 4096, or run it without mpirun");
    }
    return STEADFIT_OK;
}

/* ---- Joining --------------------------------------------------------------------------- */

steadfit_status steadfit_options_set_cluster(steadfit_options *options, steadfit_cluster *cluster,
                                             steadfit_error *error) {
    if (options == NULL || cluster == NULL || cluster->reduce == NULL || cluster->gather == NULL ||
        cluster->rank < 0 || cluster->rank >= cluster->size || cluster->size > SF_MOST_RANKS) {
        return SF_FAIL(error, STEADFIT_BAD_ARGUMENT,
                       "a cluster needs its two functions, and a rank among at most %d processes",
                       SF_MOST_RANKS);
    }
    char *request = sf_json_dump(options->given, JSON_SORT_KEYS);
    if (request == NULL) {
        return SF_OUT_OF_MEMORY(error);
    }
    sf_allowance allowance;
    const steadfit_status status = sf_meet_neighbours(
        cluster, request, sf_options_run(options, NULL).kernels->name, &allowance, error);
    free(request);
    SF_TRY(status);
    if (options->threads == 0) {
        options->threads = (int64_t)-sf_most(cluster, -allowance.threads);
    }
    options->memory_allowance = allowance.memory;
    options->cluster = cluster;
    return sf_check_cluster_options(options, error);
}
