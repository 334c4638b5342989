#include "fit/checkpoint_shares.h"

#include <string.h>

#include "base/checksum.h"
#include "base/error.h"

/* Every process is left with the sender's bytes in `received`. */
static steadfit_status send(const sf_stages *stages, int32_t sender, const void *bytes,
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
            SF_TRY(send(stages, rank, own->start, checksum == first ? 0 : own->size, &received));
        }
        const sf_buffer *share = rank > 0 ? &received : own;
        const uint64_t size = share->size;
        if (leads && !(sf_buffer_append(all, &size, sizeof size) &&
                       sf_buffer_append(all, share->start, size))) {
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
        const char *share = NULL;
        if (own == 0) {
            if (all->size - at < sizeof size) {
                return sf_stages_misfit(stages);
            }
            memcpy(&size, (const char *)all->start + at, sizeof size);
            at += sizeof size;
            if (size > all->size - at) {
                return sf_stages_misfit(stages);
            }
            share = (const char *)all->start + at;
            at += size;
        }
        SF_TRY(send(stages, 0, share, size, &received));
        if (rank == 0 || (rank == own && received.size > 0)) {
            const sf_buffer former = stages->records;
            stages->records = received;
            received = former;
        }
    }
    return STEADFIT_OK;
}
