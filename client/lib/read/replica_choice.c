#include "client/lib/read/replica_choice.h"

#include "src/base/clock.h"
#include "src/base/random.h"

#define PATIENCE_MIN_US (20 * US_PER_MS)
#define PATIENCE_FIRST_US (100 * US_PER_MS)
#define PATIENCE_MAX_US (1000 * US_PER_MS)
#define SUSPECT_SILENCE_US (250 * US_PER_MS)

void read_history_add(read_history *self, uint32_t length, int64_t took_us)
{
    read_time *usual = length < LARGE_READ_BYTES ? &self->small : &self->large;
    if (usual->mean_us == 0) {
        *usual = (read_time){MAX(took_us, 1), took_us / 2};
        return;
    }
    int64_t difference_us = took_us - usual->mean_us;
    usual->mean_us += difference_us / 8;
    usual->deviation_us += (MAX(difference_us, -difference_us) - usual->deviation_us) / 4;
}

int64_t read_history_patience_us(const read_history *self, uint32_t length)
{
    const read_time *usual = length < LARGE_READ_BYTES ? &self->small : &self->large;
    if (usual->mean_us == 0)
        return PATIENCE_FIRST_US;
    return MIN(MAX(2 * usual->mean_us + 4 * usual->deviation_us, PATIENCE_MIN_US), PATIENCE_MAX_US);
}

/* Lower is better. */
static uint64_t demerits(const location *where, size_t index, int64_t now_us)
{
    const datanode_link *node = where->nodes[index];
    host_state state = rpc_host_state(node->host);
    if (state == HOST_DOWN)
        return 5;
    if (rpc_host_silence_us(node->host) > SUSPECT_SILENCE_US)
        return 4;
    if (now_us < node->avoid_reads_until_us)
        return 3;
    if (index >= where->healthy)
        return 2;
    return state == HOST_CONNECTING;
}

int replica_choose(const location *where, unsigned tried, bool prefer_local, int64_t now_us)
{
    int best = -1;
    uint64_t best_rank = UINT64_MAX;
    for (size_t i = 0; i < where->count; i++) {
        if (tried >> i & 1)
            continue;
        /* By the node and not its place in the list, so that all volumes agree. */
        prng lottery = {(uintptr_t)where->nodes[i] ^ (uint64_t)now_us << 20};
        /* Always the same of several copies here, so that only one of them takes up memory. */
        bool local = prefer_local && datanode_link_may_be_local(where->nodes[i], now_us);
        uint64_t luck = local ? i : REPLICAS_MAX + (prng_next(&lottery) >> 33);
        uint64_t rank = demerits(where, i, now_us) << 32 | luck;
        if (rank < best_rank) {
            best = (int)i;
            best_rank = rank;
        }
    }
    return best;
}
