#include "cluster.h"

#include <dlfcn.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "module.h"
#include "session.h"

/* Ranks that fail for a common cause do so together. One that is still alone after this many
 * seconds has left the others waiting in an exchange, and must end them. */
static const double PATIENCE = 2;

static const cluster_module *module;
static steadfit_cluster cluster;

static long number_in(const char *variable) {
    const char *text = getenv(variable);
    return text != NULL ? strtol(text, NULL, 10) : 0;
}

/* As Open MPI's launcher, MPICH's and Slurm's tell it; 0 without one. */
static long launched_processes(void) {
    const char *setting = getenv("STEADFIT_MPI");
    if (setting != NULL && strcmp(setting, "off") == 0) {
        return 0;
    }
    const long by_mpirun = number_in("OMPI_COMM_WORLD_SIZE");
    if (by_mpirun > 0) {
        return by_mpirun;
    }
    return number_in(getenv("PMIX_RANK") != NULL ? "SLURM_STEP_NUM_TASKS" : "PMI_SIZE");
}

static steadfit_status load_module(cli_session *session, long processes) {
    char folder[PATH_MAX] = "";
    if (readlink("/proc/self/exe", folder, sizeof folder - 1) > 0) {
        *strrchr(folder, '/') = '\0';
    }
    const char *const places[] = {".", MODULE_FOLDER};
    const char *cause = "this steadfit was built without MPI; install MPI and build it again";
    for (int k = 0; k < 2 && module == NULL; k++) {
        char path[2 * PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s/steadfit-mpi.so", folder, places[k]);
        if (access(path, F_OK) == 0) {
            /* MPI loads parts of its own, which need its symbols. */
            void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
            module = library != NULL ? dlsym(library, MPI_MODULE_SYMBOL) : NULL;
            cause = dlerror();
            break;
        }
    }
    return module != NULL
               ? STEADFIT_OK
               : FAIL(session, STEADFIT_IO_FAILED,
                      "started as %ld processes, which cannot work together: %s", processes, cause);
}

steadfit_status join_cluster(cli_session *session) {
    const long processes = launched_processes();
    /* mpirun gives a rank a terminal to write to, even where its own output goes to a file. */
    if (processes > 0) {
        (void)setenv("NO_COLOR", "1", 0);
    }
    if (processes < 2) {
        return STEADFIT_OK;
    }
    TRY(load_module(session, processes));
    module->start(&cluster);
    if (cluster.size != processes) {
        return FAIL(session, STEADFIT_IO_FAILED,
                    "started as %ld processes, but MPI sees %d; use the mpirun of the MPI that "
                    "steadfit was built with",
                    processes, cluster.size);
    }
    if (!is_first_rank() && freopen("/dev/null", "w", stdout) == NULL) {
        return FAIL(session, STEADFIT_IO_FAILED, "cannot open /dev/null");
    }
    return STEADFIT_OK;
}

bool is_first_rank(void) {
    return cluster.rank == 0;
}

bool on_any_rank(bool holds) {
    double most = holds;
    if (module != NULL) {
        cluster.reduce(cluster.context, &most, 1, true);
    }
    return most > 0;
}

steadfit_status share_command(cli_session *session) {
    static const cli_command *const SHARED[] = {&fit_command, &audit_command, &path_command};
    if (module == NULL) {
        return STEADFIT_OK;
    }
    int commands = 0;
    bool is_shared = false;
    for (size_t k = 0; k < sizeof SHARED / sizeof SHARED[0]; k++) {
        is_shared |= session->command == SHARED[k];
        commands += on_any_rank(session->command == SHARED[k]);
    }
    const char *refused = is_shared ? NULL : session->command->name;
    for (int k = 0; k < MOST_SOURCES && refused == NULL; k++) {
        refused = session->sources[k] != NULL ? session->command->sources[k].name : NULL;
    }
    if (refused != NULL) {
        return FAIL(session, STEADFIT_BAD_ARGUMENT,
                    "%s%s does not work across several processes; run it without mpirun",
                    is_shared ? "--" : "steadfit ", refused);
    }
    if (commands > 1) {
        return FAIL(session, STEADFIT_BAD_ARGUMENT, "the ranks have different commands");
    }
    if (!is_first_rank()) {
        memset(session->outputs, 0, sizeof session->outputs);
    }
    return steadfit_options_set_cluster(session->options, &cluster, &session->error);
}

int leave_cluster(cli_session *session, int exit_status, void (*explain)(const cli_session *)) {
    enum { STATUSES = 256 };
    if (module == NULL) {
        if (exit_status != 0) {
            explain(session);
        }
        return exit_status;
    }
    /* The lowest rank that failed has the largest vote. */
    const int own = exit_status != 0 ? (cluster.size - cluster.rank) * STATUSES + exit_status : 0;
    int vote = own;
    if (!module->meet(&vote, exit_status != 0 ? PATIENCE : INFINITY)) {
        const steadfit_error cause = session->error;
        (void)FAIL(session, cause.status, "rank %d: %.1000s", cluster.rank, cause.message);
        explain(session);
        module->abort(exit_status);
    }
    if (vote == own && own != 0) {
        explain(session);
    }
    module->finish();
    return vote % STATUSES;
}
