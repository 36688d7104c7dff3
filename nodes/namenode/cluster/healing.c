#include "nodes/namenode/cluster/healing.h"

#include "nodes/namenode/cluster/listing.h"
#include "nodes/namenode/cluster/node_orders.h"
#include "nodes/namenode/cluster/tracker.h"

enum {
    CROWDED_HEARTBEATS = 5, /* between looks for a node with room */
    TIDY_DELAYS_MAX = 12,   /* compaction waits for removals to end, but not for ever */
};

#define VERIFIED_FOR_US (10 * US_PER_S)

/* The review of one volume, and the most pressing order that it has come upon so far. */
typedef struct {
    cluster_map *map;
    volume *subject;
    volume_health found;
    order_plan best;
} review;

static bool is_due(const review *self, int64_t due_us)
{
    if (self->map->now_us < due_us)
        volume_timers_add(&self->map->timers, self->subject, due_us);
    return self->map->now_us >= due_us;
}

/* A disk that gains room touches no volume, so those that need it have to look again. */
static void wait_for_room(const review *self)
{
    const cluster_map *map = self->map;
    is_due(self, map->now_us + CROWDED_HEARTBEATS * us_of_ms(map->settings->heartbeat_ms));
}

static void propose(review *self, order_plan plan)
{
    if (is_due(self, plan.replica->retry_us) &&
        (!self->best.op || plan.priority < self->best.priority))
        self->best = plan;
}

/* A node that has yet to register may be the one that can show this metadata to be stale, and
 * after a recovery what seems unused may be all that is left of a file whose name was lost. */
static bool may_delete(const review *self)
{
    const cluster_map *map = self->map;
    if (map->history.reclaim_paused)
        return false;
    return !map->late_count || is_due(self, map->now_us + us_of_ms(map->settings->heartbeat_ms));
}

/* ---- Strays ---------------------------------------------------------------------------------- */

/* The staying replica that was read most recently. */
static replica *best_staying(const volume *subject)
{
    replica *best = NULL;
    EACH_REPLICA (copy, subject)
        if (replica_counts(copy) && (!best || copy->verified_us > best->verified_us))
            best = copy;
    return best;
}

/* An index can be whole over a chunk that has rotted, and the stray may have the last good one. */
static bool has_proven_copy(review *self)
{
    replica *best = best_staying(self->subject);
    if (!best)
        return false;
    if (best->verified_us > self->map->now_us - VERIFIED_FOR_US && best->verify != VERIFY_NOW)
        return true;
    best->verify = VERIFY_NOW;
    return false;
}

/* Forgets the strays that there is nothing to be done about. True if there were any. */
static bool forget_strays(review *self, bool needless)
{
    bool forgot = false;
    for (replica *copy = self->subject->replicas, *next; copy; copy = next) {
        next = copy->next;
        /* A node reports its strays again when it next registers. Not being up is not enough: it
         * may be part of the way through registering, or waiting for our connection. */
        bool will_report = !copy->node->registered && !copy->node->registering;
        if (!copy->listed && (copy->state == REPLICA_ABSENT || (needless && will_report))) {
            tracker_remove_replica(self->map, copy);
            forgot = true;
        }
    }
    return forgot;
}

static void drop_strays(review *self, bool only_in_the_way)
{
    EACH_REPLICA (copy, self->subject) {
        if (copy->listed || !copy->node->up || (only_in_the_way && copy->node->draining))
            continue;
        if (may_delete(self) && (self->subject->state == VOLUME_GONE || has_proven_copy(self)))
            propose(self, (order_plan){&op_drop, copy, PRIORITY_QUICK, false});
    }
}

/* ---- Scrub and compaction -------------------------------------------------------------------- */

/* Each volume has its own moment in the period, so the work is spread evenly over it. */
static int64_t next_scrub_us(const cluster_map *map, const volume *subject)
{
    int64_t period_us = us_of_ms(map->settings->scrub_period_ms);
    int64_t phase_us = (int64_t)(subject->id % (uint64_t)period_us);
    return subject->scrubbed_us + period_us -
           (subject->scrubbed_us + period_us - phase_us) % period_us;
}

/* False if the volume's record has changed. */
static bool review_scrub(review *self)
{
    volume *subject = self->subject;
    if (!subject->scrubbing) {
        subject->scrubbing = self->found.whole && is_due(self, next_scrub_us(self->map, subject));
        if (subject->scrubbing)
            EACH_REPLICA (copy, subject)
                copy->verify = MAX(copy->verify, VERIFY_SCRUB);
        return true;
    }
    EACH_REPLICA (copy, subject)
        if (replica_counts(copy) && copy->verify && copy->failures < ORDER_FAILURES_STUCK)
            return true;
    subject->scrubbing = false;
    subject->scrubbed_us = self->map->now_us;
    tracker_change(self->map, subject);
    return false;
}

static bool should_compact(review *self)
{
    const cluster_map *map = self->map;
    volume *subject = self->subject;
    bool wasteful = false;
    EACH_REPLICA (copy, subject)
        wasteful |= copy->listed && copy->node->up && volume_health_waste_bytes(copy);
    if (!wasteful || !subject->wasteful_since_us)
        subject->wasteful_since_us = wasteful ? map->now_us : 0;
    int64_t delay_us = map->space_is_short ? 0 : us_of_ms(map->settings->tidy_after_ms);
    return wasteful &&
           is_due(self, MIN(subject->live_changed_us + delay_us,
                            subject->wasteful_since_us + TIDY_DELAYS_MAX * delay_us)) &&
           may_delete(self);
}

/* ---- Listed replicas ------------------------------------------------------------------------- */

static priority copying_priority(const review *self)
{
    if (self->found.whole <= 1 && self->map->settings->replicas > 1)
        return PRIORITY_LAST_COPY;
    if (self->found.whole < self->map->settings->replicas)
        return PRIORITY_SHORT;
    EACH_REPLICA (copy, self->subject)
        if (copy->leaving)
            return PRIORITY_TIDY;
    return PRIORITY_ASKED;
}

static void review_replica(review *self, replica *copy, bool compacting)
{
    order_plan mend = {&op_mend, copy, PRIORITY_COUNT,
                       compacting && volume_health_waste_bytes(copy)};
    switch ((replica_state)copy->state) {
    case REPLICA_ABSENT:
        if (self->found.readable && listing_can_fill(copy))
            mend.priority = copying_priority(self);
        else if (self->found.readable && copy->node->disks > 0)
            wait_for_room(self);
        break;
    case REPLICA_UNCHECKED:
        /* Compaction is left for later, since the copy does not count until this is done. */
        mend.compact = false;
        mend.priority = copy->suspect || copy->verify ? copying_priority(self) : PRIORITY_QUICK;
        break;
    case REPLICA_PARTIAL:
        /* What it lacks may since have been removed. */
        if (!copy->failures && !volume_health_lacks_live_slot(self->map, copy))
            copy->retry_us = MIN(copy->retry_us, self->subject->live_changed_us);
        mend.priority = self->found.whole ? copying_priority(self) : PRIORITY_ASKED;
        break;
    case REPLICA_WHOLE:
        if (copy->open)
            propose(self, (order_plan){&op_seal, copy, PRIORITY_QUICK, false});
        mend.priority = copy->verify == VERIFY_NOW ? PRIORITY_ASKED
                        : mend.compact             ? PRIORITY_TIDY
                        : copy->verify             ? PRIORITY_SCRUB
                                                   : PRIORITY_COUNT;
        break;
    }
    if (mend.priority != PRIORITY_COUNT)
        propose(self, mend);
}

/* ---- The volume ------------------------------------------------------------------------------ */

static void review_empty(review *self)
{
    if (self->subject->state == VOLUME_GONE) {
        if (!forget_strays(self, true))
            drop_strays(self, false);
        return;
    }
    self->subject->state = VOLUME_GONE;
    EACH_REPLICA (copy, self->subject)
        tracker_delist(self->map, copy);
    tracker_change(self->map, self->subject);
}

static void review_live(review *self)
{
    cluster_map *map = self->map;
    bool complete = self->found.staying >= map->settings->replicas;
    if (forget_strays(self, complete) || !review_scrub(self))
        return;
    listing_verdict verdict = listing_review(map, self->subject, &self->found);
    if (verdict == LISTING_CHANGED)
        return;
    if (verdict == LISTING_HOMELESS)
        tracker_enqueue(self->subject, &map->homeless);
    if (verdict == LISTING_CROWDED)
        wait_for_room(self);

    /* A node holds one replica of a volume, so a stray may be all that stops a repair. */
    if (complete || verdict == LISTING_HOMELESS)
        drop_strays(self, !complete);
    bool compacting = should_compact(self);
    EACH_REPLICA (copy, self->subject)
        if (copy->listed && copy->node->up)
            review_replica(self, copy, compacting);
}

void healing_review(cluster_map *map, volume *subject, const node *turn)
{
    review self = {map, subject, volume_health_of(subject), {0}};
    if (self.found.busy)
        return;
    /* Only a live set that we have seen closed can no longer grow. */
    if (subject->state == VOLUME_SEALED && (!subject->live.known || subject->live.open))
        return;
    if (subject->live.slots)
        review_live(&self);
    else
        review_empty(&self);
    if (self.best.op)
        node_orders_submit(map, &self.best, turn);
}
