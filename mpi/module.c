#include "module.h"

#include <mpi.h>
#include <stdlib.h>
#include <time.h>

/* MPI counts in ints, so longer messages go in pieces. */
enum { LONGEST_MESSAGE = 1 << 27 };

static int size;
static int *counts, *places;

/* A process that has failed meets the others here, wherever they are among the exchanges. */
static MPI_Comm meeting_place;

static int piece_of(int64_t left) {
    return left < LONGEST_MESSAGE ? (int)left : LONGEST_MESSAGE;
}

static void reduce(void *context, double *values, int64_t count, bool to_largest) {
    (void)context;
    for (int64_t done = 0; done < count; done += LONGEST_MESSAGE) {
        MPI_Allreduce(MPI_IN_PLACE, values + done, piece_of(count - done), MPI_DOUBLE,
                      to_largest ? MPI_MAX : MPI_SUM, MPI_COMM_WORLD);
    }
}

static void gather(void *context, void *bytes, const int64_t *starts) {
    (void)context;
    int senders = 0;
    for (int rank = 0; rank < size; rank++) {
        senders += starts[rank + 1] > starts[rank];
        places[rank] = piece_of(starts[rank]);
        counts[rank] = piece_of(starts[rank + 1] - starts[rank]);
    }
    if (senders > 1 && starts[size] <= LONGEST_MESSAGE) {
        MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, bytes, counts, places, MPI_BYTE, MPI_COMM_WORLD);
        return;
    }
    for (int rank = 0; rank < size; rank++) {
        for (int64_t at = starts[rank]; at < starts[rank + 1]; at += LONGEST_MESSAGE) {
            MPI_Bcast((char *)bytes + at, piece_of(starts[rank + 1] - at), MPI_BYTE, rank,
                      MPI_COMM_WORLD);
        }
    }
}

static void abort_all(int exit_status) {
    MPI_Abort(MPI_COMM_WORLD, exit_status);
}

static void start(steadfit_cluster *cluster) {
    int provided = 0;
    int rank = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_dup(MPI_COMM_WORLD, &meeting_place);
    counts = calloc(2 * (size_t)size, sizeof *counts);
    if (counts == NULL) {
        abort_all(EXIT_FAILURE);
        return;
    }
    places = counts + size;
    *cluster = (steadfit_cluster){.rank = rank, .size = size, .reduce = reduce, .gather = gather};
}

/* It sleeps, where MPI would spin, because the first rank may still have files to write. */
static bool meet(int *value, double patience) {
    static int largest; /* it outlives a call that gives up */
    static MPI_Request request;
    largest = *value;
    MPI_Iallreduce(MPI_IN_PLACE, &largest, 1, MPI_INT, MPI_MAX, meeting_place, &request);
    const double deadline = MPI_Wtime() + patience;
    int done = 0;
    for (MPI_Test(&request, &done, MPI_STATUS_IGNORE); !done && MPI_Wtime() < deadline;
         MPI_Test(&request, &done, MPI_STATUS_IGNORE)) {
        (void)nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
    }
    *value = largest;
    return done;
}

static void finish(void) {
    free(counts);
    MPI_Comm_free(&meeting_place);
    MPI_Finalize();
}

STEADFIT_API const cluster_module steadfit_mpi_module = {start, meet, finish, abort_all};
