#include "nodes/namenode/cluster/outcomes.h"

#include "nodes/namenode/cluster/tracker.h"
#include "nodes/namenode/cluster/volume_health.h"
#include "src/base/log.h"
#include "src/base/text.h"

#include <inttypes.h>

enum { OPEN_ROUNDS_MAX = 5, DOUBLINGS_MAX = 20 };

#define BACKOFF_FIRST_US (25 * US_PER_MS)
#define BUSY_BACKOFF_MAX_US US_PER_S
#define FAILURE_BACKOFF_MAX_US (60 * US_PER_S)
#define ROUND_BACKOFF_MAX_US (6 * 3600 * US_PER_S)
#define SHUN_US (5 * US_PER_S)

static void back_off(const cluster_map *map, replica *copy, uint8_t *attempts, int64_t longest_us)
{
    copy->retry_us = map->now_us + MIN(BACKOFF_FIRST_US << *attempts, longest_us);
    *attempts = MIN(*attempts + 1, DOUBLINGS_MAX);
}

static void try_another_round(const cluster_map *map, replica *copy)
{
    back_off(map, copy, &copy->rounds, ROUND_BACKOFF_MAX_US);
}

static void note_partial(cluster_map *map, replica *copy, const mend_result *result)
{
    tracker_set_state(map, copy, REPLICA_UNCHECKED); /* frees the last list */
    tracker_set_state(map, copy, REPLICA_PARTIAL);
    tracker_set_suspect(map, copy, true);
    copy->missing = bytes_at(memory_text(result->missing), result->missing.size);

    /* The copies that we took for whole could not supply those chunks. */
    if (result->sources_replied) {
        EACH_REPLICA (other, copy->volume) {
            if (!replica_counts(other) || !volume_health_lacks_live_slot(map, copy))
                continue;
            tracker_demote(map, other, REPLICA_UNCHECKED);
            tracker_set_suspect(map, other, true);
        }
    }
    back_off(map, copy, &copy->rounds,
             result->sources_replied ? ROUND_BACKOFF_MAX_US : FAILURE_BACKOFF_MAX_US);
}

static void note_whole(cluster_map *map, const node_order *task)
{
    replica *copy = task->replica;
    tracker_set_state(map, copy, REPLICA_WHOLE);
    tracker_set_suspect(map, copy, false);
    if (task->reads_all)
        copy->verified_us = map->now_us;
    /* If compaction gave nothing back, doing it again at once would not either. */
    bool futile = task->item.mend.compact && volume_health_waste_bytes(copy) &&
                  task->item.mend.live_bytes == copy->volume->live.bytes;
    if (futile)
        try_another_round(map, copy);
    else
        copy->rounds = 0;
}

static void mended(cluster_map *map, const node_order *task, const mend_result *result)
{
    replica *copy = task->replica;
    node *holder = copy->node;
    copy->volume->mended_chunks += result->fetched_chunks;
    map->totals.repaired_bytes += result->fetched_bytes;
    /* Until its next heartbeat says so. */
    holder->free_bytes -= MIN(holder->free_bytes, result->fetched_bytes);
    if (task->item.mend.create)
        map->balance_us = MIN(map->balance_us, map->now_us);

    if (task->overruled && (copy->state == REPLICA_ABSENT || !result->missing.data)) {
        back_off(map, copy, &copy->rounds, FAILURE_BACKOFF_MAX_US);
        return;
    }
    tracker_measure(map, copy, &result->replica);
    if (result->missing.data)
        note_partial(map, copy, result);
    else
        note_whole(map, task);
}

static void opened(cluster_map *map, const node_order *task, const replica_report *report)
{
    replica *copy = task->replica;
    if (task->overruled)
        return;
    tracker_measure(map, copy, report);
    tracker_set_state(map, copy, report->open ? REPLICA_WHOLE : REPLICA_UNCHECKED);
    tracker_set_suspect(map, copy, !report->open);
    copy->rounds = 0;
}

void outcomes_succeeded(cluster_map *map, const node_order *task, const void *result)
{
    replica *copy = task->replica;
    copy->failures = 0;
    volume_health_clear_stuck(map, copy->volume);
    if (task->call.op == &op_mend) {
        mended(map, task, result);
    } else if (task->call.op == &op_open) {
        opened(map, task, result);
    } else if (task->call.op == &op_seal) {
        tracker_measure(map, copy, result);
        copy->open = false;
    } else {
        tracker_remove_replica(map, copy);
    }
}

static void failed_to_open(cluster_map *map, replica *copy, const shoal_error *failure)
{
    /* The order may have overtaken our answer to its registration. */
    if (failure->status == SHOAL_UNAVAILABLE && copy->rounds < OPEN_ROUNDS_MAX) {
        try_another_round(map, copy);
        return;
    }
    log_warning("DataNode %s cannot open a volume: %s", text_quote(bytes_of(copy->node->name)).text,
                failure->message);
    copy->failures++;
    if (failure->status != SHOAL_NO_SPACE)
        copy->node->shunned_until_us = map->now_us + SHUN_US;
}

void outcomes_failed(cluster_map *map, const node_order *task, const shoal_error *failure)
{
    replica *copy = task->replica;
    node *holder = copy->node;
    if (failure->status == SHOAL_NO_SPACE)
        holder->free_bytes = 0; /* until its next heartbeat */
    if (task->call.op == &op_open) {
        failed_to_open(map, copy, failure);
        return;
    }
    if (failure->status == SHOAL_BUSY) { /* with a mend that we had given up on */
        back_off(map, copy, &copy->rounds, BUSY_BACKOFF_MAX_US);
        return;
    }
    if (failure->status == SHOAL_NOT_FOUND)
        tracker_lose(map, copy);
    copy->faulty = failure->status == SHOAL_IO;
    back_off(map, copy, &copy->failures, FAILURE_BACKOFF_MAX_US);
    if (copy->failures < ORDER_FAILURES_STUCK)
        return;
    shoal_error why;
    error_format(&why, failure->status, "volume %016" PRIx64 ": cannot %s the copy on %s: %s",
                 copy->volume->id, task->call.op->name, text_quote(bytes_of(holder->name)).text,
                 failure->message);
    if (copy->failures == ORDER_FAILURES_STUCK)
        log_warning("%s", why.message);
    volume_health_note_stuck(map, copy->volume, &why);
}
