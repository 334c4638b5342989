#include "platform/stages.h"

#include <stdio.h>
#include <string.h>

#include "base/checksum.h"
#include "base/error.h"
#include "platform/clock.h"

enum { LONGEST_NAME = 255 };

/* A record is this, and then `size` bytes. A loop that has made no mark has none. */
typedef struct heading {
    char name[32];
    uint64_t finished;
    uint64_t size;
} heading;

struct sf_state {
    sf_stages *stages;
    const char *unread; /* NULL when saving */
    size_t left;
    steadfit_status status;
};

bool sf_is_restoring(const sf_state *state) {
    return state->unread != NULL && state->status == STEADFIT_OK;
}

bool sf_state_check(sf_state *state, steadfit_status status) {
    state->status = state->status == STEADFIT_OK ? status : state->status;
    return state->status == STEADFIT_OK;
}

void sf_state_check_memory(sf_state *state, const sf_arena *memory) {
    if (memory->failed) {
        state->status = SF_OUT_OF_MEMORY(state->stages->error);
    }
}

/* Fails, for records that are not what this build writes. */
static steadfit_status stages_misfit(const sf_stages *stages) {
    return SF_FAIL(stages->error, STEADFIT_BAD_DATA,
                   "the checkpoint %s does not fit this build of steadfit; remove it to start anew",
                   stages->path);
}

static bool require(sf_state *state, bool fits) {
    return state->status == STEADFIT_OK &&
           sf_state_check(state, fits ? STEADFIT_OK : stages_misfit(state->stages));
}

void sf_serialise_bytes(sf_state *state, void *bytes, size_t size) {
    if (bytes == NULL || size == 0 || state->status != STEADFIT_OK) {
        return;
    }
    if (state->unread == NULL) {
        if (!sf_buffer_append(&state->stages->records, bytes, size)) {
            state->status = SF_OUT_OF_MEMORY(state->stages->error);
        }
    } else if (require(state, size <= state->left)) {
        memcpy(bytes, state->unread, size);
        state->unread += size;
        state->left -= size;
    }
}

int64_t sf_serialise_count(sf_state *state, int64_t count, int64_t most) {
    SF_SERIALISE(state, count);
    return state->unread == NULL || require(state, count >= 0 && count <= most) ? count : 0;
}

double sf_serialise_tally(sf_state *state, double tally) {
    SF_SERIALISE(state, tally);
    return state->unread == NULL || require(state, tally >= 0 && tally <= 0x1p53) ? tally : 0;
}

void sf_serialise_positions(sf_state *state, int64_t *positions, int64_t count, int64_t length) {
    SF_SERIALISE_ARRAY(state, positions, count);
    for (int64_t k = 0; k < count && sf_is_restoring(state); k++) {
        (void)require(state, positions[k] >= 0 && positions[k] < length);
    }
}

const char *sf_serialise_name(sf_state *state, const char *name) {
    char text[LONGEST_NAME + 1] = "";
    if (name != NULL && state->unread == NULL) {
        (void)snprintf(text, sizeof text, "%s", name);
    }
    const int64_t length = sf_serialise_count(state, (int64_t)strlen(text), LONGEST_NAME);
    SF_SERIALISE_ARRAY(state, text, length);
    if (!sf_is_restoring(state)) {
        return name;
    }
    const char *copy = length > 0 ? sf_arena_copy_text(&state->stages->memory, text) : NULL;
    sf_state_check_memory(state, &state->stages->memory);
    return copy;
}

/* Replaces the stage's record, and drops all later ones. Without `serialise` the record is empty.
 */
static steadfit_status record(const sf_stage *stage, sf_serialiser *serialise) {
    sf_stages *stages = stage->stages;
    heading head = {.finished = stage->finished};
    (void)snprintf(head.name, sizeof head.name, "%s", stage->name);
    sf_state state = {.stages = stages};
    stages->records.size = stage->start;
    SF_SERIALISE(&state, head);
    if (serialise != NULL) {
        serialise(&state, stage->context);
    }
    SF_TRY(state.status);
    head.size = stages->records.size - stage->start - sizeof head;
    memcpy((char *)stages->records.start + stage->start, &head, sizeof head);
    stages->next = stages->records.size;
    return STEADFIT_OK;
}

steadfit_status sf_stage_enter(sf_stage *stage, sf_stages *stages, const char *name,
                               sf_serialiser *serialise, void *context) {
    *stage = (sf_stage){stages, name, serialise, context, stages != NULL ? stages->next : 0, false};
    if (stages == NULL) {
        return STEADFIT_OK;
    }
    if (stage->start == stages->records.size) {
        return record(stage, NULL);
    }
    sf_state state = {stages, (const char *)stages->records.start + stage->start,
                      stages->records.size - stage->start, STEADFIT_OK};
    heading head = {0};
    SF_SERIALISE(&state, head);
    if (!require(&state, head.size <= state.left)) {
        return state.status;
    }
    /* An exact solve that went on from its iterate may need other methods than it did before. */
    if (strncmp(head.name, name, sizeof head.name - 1) != 0) {
        return record(stage, NULL);
    }
    stages->next += sizeof head + head.size;
    state.left = head.size;
    if (head.size > 0) {
        serialise(&state, context);
        stage->finished = require(&state, state.left == 0) && head.finished != 0;
    }
    return state.status;
}

typedef enum mark_kind { OFFER, MARK, FINISH } mark_kind;

static steadfit_status mark(sf_stage *stage, mark_kind kind) {
    sf_stages *stages = stage->stages;
    if (stages == NULL || stage->finished) {
        return STEADFIT_OK;
    }
    const bool due = sf_any(stages->cluster, sf_stage_is_due(stage));
    stage->finished = kind == FINISH;
    if (due || kind != OFFER) {
        SF_TRY(record(stage, stage->serialise));
    }
    if (due) {
        SF_TRY(stages->save(stages->context));
        stages->due = sf_seconds() + stages->interval;
    }
    return STEADFIT_OK;
}

steadfit_status sf_stage_mark(sf_stage *stage) {
    return mark(stage, MARK);
}

steadfit_status sf_stage_finish(sf_stage *stage) {
    return mark(stage, FINISH);
}

steadfit_status sf_stage_offer(sf_stage *stage) {
    return mark(stage, OFFER);
}

/* Every process is left with the sender's bytes in `received`. */
static steadfit_status send_records(const sf_stages *stages, int32_t sender, const void *bytes,
                                    uint64_t size, sf_buffer *received) {
    sf_broadcast(stages->cluster, sender, &size, sizeof size);
    received->size = 0;
    if (sf_buffer_extend(received, size) == NULL) {
        return SF_OUT_OF_MEMORY(stages->error);
    }
    if (sf_rank_in(stages->cluster) == sender && bytes != NULL) {
        memcpy(received->start, bytes, size);
    }
    sf_broadcast(stages->cluster, sender, received->start, size);
    return STEADFIT_OK;
}

steadfit_status sf_collect_records(const sf_stages *stages, sf_buffer *all) {
    SF_SCOPED_BUFFER(received);
    const sf_buffer *own = &stages->records;
    const bool leads = sf_rank_in(stages->cluster) == 0;
    const uint64_t checksum = sf_checksum(own->start, own->size, 0);
    uint64_t first = checksum;
    sf_broadcast(stages->cluster, 0, &first, sizeof first);
    for (int32_t rank = 0; rank < sf_ranks_in(stages->cluster); rank++) {
        if (rank > 0) {
            SF_TRY(send_records(stages, rank, own->start, checksum == first ? 0 : own->size,
                                &received));
        }
        const sf_buffer *theirs = rank > 0 ? &received : own;
        const uint64_t size = theirs->size;
        if (leads && !(sf_buffer_append(all, &size, sizeof size) &&
                       sf_buffer_append(all, theirs->start, size))) {
            return SF_OUT_OF_MEMORY(stages->error);
        }
    }
    return STEADFIT_OK;
}

steadfit_status sf_deal_records(sf_stages *stages, const sf_buffer *all) {
    SF_SCOPED_BUFFER(received);
    const int32_t own = sf_rank_in(stages->cluster);
    size_t at = 0;
    for (int32_t rank = 0; rank < sf_ranks_in(stages->cluster); rank++) {
        uint64_t size = 0;
        const char *theirs = NULL;
        if (own == 0) {
            if (all->size - at < sizeof size) {
                return stages_misfit(stages);
            }
            memcpy(&size, (const char *)all->start + at, sizeof size);
            at += sizeof size;
            if (size > all->size - at) {
                return stages_misfit(stages);
            }
            theirs = (const char *)all->start + at;
            at += size;
        }
        SF_TRY(send_records(stages, 0, theirs, size, &received));
        if (rank == 0 || (rank == own && received.size > 0)) {
            const sf_buffer former = stages->records;
            stages->records = received;
            received = former;
        }
    }
    return STEADFIT_OK;
}
