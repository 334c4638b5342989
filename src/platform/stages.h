/* What lets a killed run go on: the state of its long loops, kept in the order they were entered.
 *
 * A resumed run starts from the top. Each loop that it enters takes the next record, and so goes on
 * from its last mark, or is over at once. A mark replaces the records of the loops inside it.
 * Whatever runs between loops runs again, so it must depend on nothing but their results. */
#ifndef SF_PLATFORM_STAGES_H
#define SF_PLATFORM_STAGES_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/run.h"
#include "platform/clock.h"
#include "platform/cluster.h"

/* ---- A loop's state --------------------------------------------------------------------- */

/* It either saves or restores, so one function lists a loop's state for both. After a failure
 * nothing more is copied, and counts and flags are restored as 0. */
typedef struct sf_state sf_state;
typedef void sf_serialiser(sf_state *state, void *context);

/* Passes over NULL. */
void sf_serialise_bytes(sf_state *state, void *bytes, size_t size);

#define SF_SERIALISE(state, field) sf_serialise_bytes((state), &(field), sizeof(field))
#define SF_SERIALISE_ARRAY(state, array, count)                                                    \
    sf_serialise_bytes((state), (array), (size_t)(count) * sizeof *(array))

/* Returns the count, which lies from 0 to `most`. */
int64_t sf_serialise_count(sf_state *state, int64_t count, int64_t most);

/* A tally of work, which has no limit of its own but must be safe to add to and to round. */
double sf_serialise_tally(sf_state *state, double tally);

#define SF_SERIALISE_TALLY(state, field)                                                           \
    ((field) = (__typeof__(field))sf_serialise_tally((state), (double)(field)))

static inline bool sf_serialise_flag(sf_state *state, bool flag) {
    return sf_serialise_count(state, flag, 1) != 0;
}

/* Positions in an array of `length`. */
void sf_serialise_positions(sf_state *state, int64_t *positions, int64_t count, int64_t length);

/* A name of a few words, or NULL. One that is restored lives as long as the stages. */
const char *sf_serialise_name(sf_state *state, const char *name);

/* For state that must be allocated or rebuilt before it can be restored. */
bool sf_is_restoring(const sf_state *state);

/* Takes note of how that went, and returns whether all is well. */
bool sf_state_check(sf_state *state, steadfit_status status);
void sf_state_check_memory(sf_state *state, const sf_arena *memory);

/* ---- The loops of a run ----------------------------------------------------------------- */

typedef struct sf_stages {
    sf_buffer records;
    size_t next;     /* where the record of the next loop to be entered starts */
    double interval; /* seconds from one save to the next */
    double due;
    steadfit_cluster *cluster; /* its processes each have records, and save them together */
    steadfit_status (*save)(void *context);
    void *context;
    const char *path; /* for messages */
    sf_arena memory;
    steadfit_error *error;
} sf_stages;

typedef struct sf_stage {
    sf_stages *stages; /* NULL if nothing is kept */
    const char *name;
    sf_serialiser *serialise;
    void *context;
    size_t start;  /* of its record */
    bool finished; /* in this run or an earlier one; it takes no more marks */
} sf_stage;

/* Restores the loop's state, if it has a record. `stages` may be NULL. Like the calls below, it
 * belongs on the thread that the caller called from, and on every process of a cluster. */
steadfit_status sf_stage_enter(sf_stage *stage, sf_stages *stages, const char *name,
                               sf_serialiser *serialise, void *context);

/* Records the state, and saves all records if that is due. */
steadfit_status sf_stage_mark(sf_stage *stage);

/* The last mark. */
steadfit_status sf_stage_finish(sf_stage *stage);

/* By this process's clock. Any thread may ask. */
static inline bool sf_stage_is_due(const sf_stage *stage) {
    return stage->stages != NULL && sf_seconds() >= stage->stages->due;
}

/* A mark that is made only if a save is due, for a loop with no others inside it. */
steadfit_status sf_stage_offer(sf_stage *stage);

/* ---- The records of a cluster ----------------------------------------------------------- */

/* In a cluster each process has records of its own, and rank 0 alone touches the file. It holds
 * them end to end, each after its size. Those that equal rank 0's, as they do unless a loop keeps
 * something for each row, have the size 0. */

/* Fills `all` on rank 0. No other process holds more than one other's records at a time. */
steadfit_status sf_collect_records(const sf_stages *stages, sf_buffer *all);

/* The reverse. */
steadfit_status sf_deal_records(sf_stages *stages, const sf_buffer *all);

#endif
