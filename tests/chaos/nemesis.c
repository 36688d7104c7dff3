#include "tests/chaos/nemesis.h"

#include "src/base/clock.h"
#include "tests/chaos/checker.h"
#include "tests/chaos/damage.h"
#include "tests/support/disk_image.h"
#include "tests/support/healing.h"
#include "tests/support/partition.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DATANODES = 4,
    FAILOVER_NAMENODES = 2,
    ETCD_MEMBERS = 3,
    DISK_BYTES = 2000 << 20,
    QUEUE_BYTES = 16 << 20,
    CACHE_BYTES = 8 << 20,
    INDEX_CACHE_BYTES = 16 << 10,
    OVERLAP_MAX = 3,
    STAGGER_MAX_MS = 400,
    START_MAX_MS = 80,
    OUTAGE_MAX_MS = 3000, /* twice `dead_after` */
    CALM_MAX_MS = 1200,
};

typedef enum {
    FAULT_KILL,
    FAULT_KILL_STARTING,
    FAULT_STOP,
    FAULT_FREEZE,
    FAULT_DAMAGE_RUNNING,
    FAULT_DAMAGE_STOPPED,
    FAULT_EMPTY_METADATA,
    FAULT_ISOLATE,
    FAULT_CUT_LINK,
    FAULT_POWER_ONE,
    FAULT_POWER_ALL,
    FAULT_KILL_LEADER,
    FAULT_FREEZE_LEADER,
    FAULT_ISOLATE_LEADER,
    FAULT_WIPE_LEADER,
    FAULT_COUNT,
} fault_kind;

struct nemesis {
    testbed *bed;
    bool as_root;
    disk_image *disks[TESTBED_NODES_MAX];
    testbed_node *victim; /* the one whose files may be harmed */
    bool network_is_cut;
    bool metadata_is_hidden;
    fault_kind deck[FAULT_COUNT]; /* those yet to come before any comes again */
    size_t deck_size;
    int64_t began_us;

    uint64_t rounds;
    uint64_t faults[FAULT_COUNT];
    uint64_t files_harmed;
    uint64_t packets_dropped;
    uint64_t peak_bytes;
};

static uint64_t below(nemesis *self, uint64_t limit)
{
    return prng_below(&self->bed->random, limit);
}

static void pause_up_to(nemesis *self, uint64_t limit_ms)
{
    usleep((useconds_t)below(self, limit_ms * US_PER_MS));
}

/* ---- Ending a process ------------------------------------------------------------------------ */

static void check_memory(nemesis *self, testbed_node *node)
{
#ifndef __SANITIZE_ADDRESS__ /* which holds on to what is freed */
    if (!subprocess_running(&node->process) || testbed_is_etcd(node))
        return;
    memory_use use = {subprocess_figure(&node->process, "status", "VmHWM:") << 10, QUEUE_BYTES,
                      strcmp(node->role, "namenode") == 0 ? CACHE_BYTES : INDEX_CACHE_BYTES};
    self->peak_bytes = MAX(self->peak_bytes, use.peak_bytes);
    if (!checker_memory_is_bounded(use))
        FAIL("promise 7: %s has used %" PRIu64 " MiB, and its settings allow %" PRIu64, node->name,
             use.peak_bytes >> 20, checker_memory_limit(use) >> 20);
#else
    (void)self, (void)node;
#endif
}

static void kill_node(nemesis *self, testbed_node *node)
{
    if (!node->process.pid)
        return;
    check_memory(self, node);
    testbed_kill(node);
}

/* ---- Faults ---------------------------------------------------------------------------------- */

static void kill_while_starting(nemesis *self, testbed_node *node)
{
    kill_node(self, node);
    testbed_spawn(node);
    pause_up_to(self, START_MAX_MS);
    testbed_kill(node);
}

static void stop_node(nemesis *self, testbed_node *node)
{
    check_memory(self, node);
    testbed_stop(node);
}

static void freeze(nemesis *self, testbed_node *node)
{
    (void)self;
    if (testbed_active(node))
        testbed_freeze(node);
}

static void damage(nemesis *self, testbed_node *node)
{
    self->files_harmed += damage_files(node);
}

static void kill_and_damage(nemesis *self, testbed_node *node)
{
    kill_node(self, node);
    damage(self, node);
}

/* As when its disk is not mounted. With no DataNode to ask, it waits rather than start afresh. */
static void hide_metadata(nemesis *self, testbed_node *node)
{
    kill_node(self, node);
    scratch_path empty = scratch_at(self->bed->folder, "empty-metadata");
    scratch_remove(empty.text);
    testbed_configure(node, "data_dir = %s\nstart_grace = 10m", empty.text);
    testbed_spawn(node);
    self->metadata_is_hidden = true;
}

static void restore_metadata(nemesis *self, testbed_node *node)
{
    kill_node(self, node);
    testbed_configure(node, "data_dir = %s\nstart_grace = 500ms", node->data_dir.text);
    self->metadata_is_hidden = false;
}

/* With failover that loses nothing, since etcd holds whatever the DataNodes' copy does not. */
static void wipe(nemesis *self, testbed_node *node)
{
    kill_node(self, node);
    scratch_remove(node->data_dir.text);
}

static void isolate(nemesis *self, testbed_node *node)
{
    partition_isolate(node);
    self->network_is_cut = true;
}

/* From one other server, or from the clients. */
static void cut_link(nemesis *self, testbed_node *node)
{
    testbed_node *other = self->bed->nodes[below(self, self->bed->node_count)];
    partition_cut(node, other == node ? NULL : other);
    self->network_is_cut = true;
}

static void end_cuts(nemesis *self)
{
    if (self->network_is_cut)
        self->packets_dropped += partition_heal(self->bed);
    self->network_is_cut = false;
}

/* Of that machine, or of all for NULL. They stop first, so that none sees another go. */
static void cut_power(nemesis *self, testbed_node *node)
{
    testbed *bed = self->bed;
    for (size_t i = 0; i < bed->node_count; i++) {
        if ((!node || node == bed->nodes[i]) && testbed_active(bed->nodes[i]))
            testbed_freeze(bed->nodes[i]);
    }
    for (size_t i = 0; i < bed->node_count; i++) {
        if (node && node != bed->nodes[i])
            continue;
        kill_node(self, bed->nodes[i]);
        disk_image_cut_power(self->disks[i]);
    }
}

typedef enum { AT_WORKING_NODE, AT_VICTIM, AT_NAMENODE, AT_ALL } aim;
typedef enum { IN_ANY_CLUSTER, WITH_ONE_NAMENODE, WITH_FAILOVER } scope;

static const struct {
    const char *name;
    void (*start)(nemesis *self, testbed_node *node);
    aim target;
    bool needs_root;
    scope applies;
} faults[FAULT_COUNT] = {
    [FAULT_KILL] = {"kill", kill_node},
    [FAULT_KILL_STARTING] = {"kill while starting", kill_while_starting},
    [FAULT_STOP] = {"clean stop", stop_node},
    [FAULT_FREEZE] = {"freeze", freeze},
    [FAULT_DAMAGE_RUNNING] = {"damage", damage, AT_VICTIM},
    [FAULT_DAMAGE_STOPPED] = {"kill and damage", kill_and_damage, AT_VICTIM},
    [FAULT_EMPTY_METADATA] = {"empty metadata", hide_metadata, AT_NAMENODE,
                              .applies = WITH_ONE_NAMENODE},
    [FAULT_ISOLATE] = {"isolation", isolate, .needs_root = true},
    [FAULT_CUT_LINK] = {"cut link", cut_link, .needs_root = true},
    [FAULT_POWER_ONE] = {"power cut", cut_power, .needs_root = true},
    [FAULT_POWER_ALL] = {"power cut of all", cut_power, AT_ALL, .needs_root = true},
    [FAULT_KILL_LEADER] = {"leader kill", kill_node, AT_NAMENODE, .applies = WITH_FAILOVER},
    [FAULT_FREEZE_LEADER] = {"leader freeze", freeze, AT_NAMENODE, .applies = WITH_FAILOVER},
    [FAULT_ISOLATE_LEADER] = {"leader isolation", isolate, AT_NAMENODE, true, WITH_FAILOVER},
    [FAULT_WIPE_LEADER] = {"leader disk loss", wipe, AT_NAMENODE, .applies = WITH_FAILOVER},
};

/* ---- Rounds ---------------------------------------------------------------------------------- */

static bool applies(const nemesis *self, fault_kind kind)
{
    return faults[kind].applies != (self->bed->etcd_count > 0 ? WITH_ONE_NAMENODE : WITH_FAILOVER);
}

static bool is_possible(const nemesis *self, fault_kind kind)
{
    return applies(self, kind) && (self->as_root || !faults[kind].needs_root);
}

static fault_kind draw(nemesis *self)
{
    bool empty = self->deck_size == 0;
    for (fault_kind kind = 0; empty && kind < FAULT_COUNT; kind++) {
        if (is_possible(self, kind))
            self->deck[self->deck_size++] = kind;
    }
    fault_kind *place = &self->deck[below(self, self->deck_size)];
    fault_kind drawn = *place;
    *place = self->deck[--self->deck_size];
    return drawn;
}

static bool is_working(const nemesis *self, const testbed_node *node)
{
    return testbed_active(node) && !(node == self->bed->namenode && self->metadata_is_hidden);
}

static testbed_node *choose_node(nemesis *self, aim target)
{
    if (target != AT_WORKING_NODE)
        return target == AT_VICTIM ? self->victim : self->bed->namenode;
    size_t count = self->bed->node_count;
    size_t first = below(self, count);
    for (size_t i = 0; i < count; i++) {
        if (is_working(self, self->bed->nodes[(first + i) % count]))
            return self->bed->nodes[(first + i) % count];
    }
    /* All have lost power, so this one comes back early. */
    testbed_node *node = self->bed->datanodes[first % DATANODES];
    end_cuts(self);
    testbed_restart(node);
    return node;
}

static void start_fault(nemesis *self)
{
    fault_kind kind = draw(self);
    testbed_node *node =
        faults[kind].target == AT_ALL ? NULL : choose_node(self, faults[kind].target);
    print_message("%7.1f s  round %" PRIu64 "  %s%s%s\n",
                  (double)(clock_now_us() - self->began_us) / US_PER_S, self->rounds,
                  faults[kind].name, node ? ": " : "", node ? node->name : "");
    faults[kind].start(self, node);
    self->faults[kind]++;
}

static void end_faults(nemesis *self)
{
    testbed *bed = self->bed;
    if (self->metadata_is_hidden)
        restore_metadata(self, bed->namenode);
    end_cuts(self);
    size_t first = below(self, bed->node_count);
    for (size_t i = 0; i < bed->node_count; i++) {
        testbed_node *node = bed->nodes[(first + i) % bed->node_count];
        if (!node->process.pid && testbed_is_etcd(node))
            testbed_spawn(node); /* which cannot answer until others are back too */
        else if (!node->process.pid)
            testbed_run(node);
        else if (node->frozen)
            testbed_thaw(node);
    }
    testbed_launch_etcd(bed);
}

/* A NameNode that has lost a change may learn that from a DataNode before any client can see it. */
static void require_service(nemesis *self)
{
    bytes refusal = testbed_status(self->bed).refusal;
    if (refusal.data)
        FAIL("promise 1 or 6: %.*s", (int)refusal.size, refusal.data);
}

void nemesis_run_round(nemesis *self)
{
    self->rounds++;
    pause_up_to(self, CALM_MAX_MS);
    require_service(self);
    for (uint64_t left = 1 + below(self, OVERLAP_MAX); left > 0; left--) {
        start_fault(self);
        pause_up_to(self, STAGGER_MAX_MS);
    }
    pause_up_to(self, 1 + below(self, OUTAGE_MAX_MS));
    end_faults(self);
}

bool nemesis_has_tried_everything(const nemesis *self)
{
    for (fault_kind kind = 0; kind < FAULT_COUNT; kind++) {
        if (is_possible(self, kind) && self->faults[kind] == 0)
            return false;
    }
    return true;
}

/* ---- The start and the end ------------------------------------------------------------------- */

static disk_image *disk_for(testbed_node *node)
{
    if (!testbed_is_etcd(node))
        return disk_image_for(node, DISK_BYTES);
    disk_image *disk = disk_image_new(node->bed, DISK_BYTES);
    assert_int_equal(mkdir(disk_image_folder(disk).text, S_IRWXU), 0);
    assert_int_equal(symlink(disk_image_folder(disk).text, node->data_dir.text), 0);
    return disk;
}

nemesis *nemesis_start(testbed *bed, bool as_root, bool failover)
{
    nemesis *self = memory_new(sizeof *self);
    testbed_defer(bed, free, self);
    self->bed = bed;
    self->as_root = as_root;
    testbed_plan plan = {.datanodes = DATANODES,
                         .namenodes = failover ? FAILOVER_NAMENODES : 1,
                         .etcd_members = failover ? ETCD_MEMBERS : 0};
    healing_prepare_as(bed, &plan,
                       "dead_after = 1500ms\nstart_grace = 500ms\nscrub_period = 20s\n"
                       "upload_expiry = 2s");
    for (size_t i = 0; i < bed->namenode_count; i++)
        testbed_configure(bed->namenodes[i], "cache_size = %d\n%s", CACHE_BYTES,
                          failover ? "failover_after = 1s" : "");
    for (size_t i = 0; i < DATANODES; i++)
        testbed_configure(bed->datanodes[i], "index_cache = %d\nopen_volumes = 32",
                          INDEX_CACHE_BYTES);
    if (as_root)
        partition_prepare(bed);
    for (size_t i = 0; i < bed->node_count; i++) {
        if (!testbed_is_etcd(bed->nodes[i]))
            testbed_configure(bed->nodes[i], "queue_size = %d", QUEUE_BYTES);
        if (as_root)
            self->disks[i] = disk_for(bed->nodes[i]);
    }
    testbed_launch(bed);
    self->victim = bed->datanodes[below(self, DATANODES)];
    self->began_us = clock_now_us();
    return self;
}

void nemesis_require_recovery(nemesis *self)
{
    /* First, since the cluster must get this far without being asked. */
    healing_wait(self->bed);
    WAIT_UNTIL(healing_check(self->bed).copies_skipped == 0);
    healing_wait(self->bed);
    self->victim = self->bed->datanodes[below(self, DATANODES)];
    for (size_t i = 0; i < self->bed->node_count; i++)
        check_memory(self, self->bed->nodes[i]);
}

static uint64_t count_logged(const testbed *bed, const char *text)
{
    uint64_t count = 0;
    for (size_t i = 0; i < bed->node_count; i++) {
        buffer log = scratch_read(bed->nodes[i]->log.text);
        for (const char *at = (const char *)log.data; (at = strstr(at, text)); at++)
            count++;
        buffer_free(&log);
    }
    return count;
}

void nemesis_report(const nemesis *self)
{
    printf("faults:     ");
    for (fault_kind kind = 0; kind < FAULT_COUNT; kind++) {
        if (is_possible(self, kind))
            printf("%s %" PRIu64 " %s", kind ? "," : "", self->faults[kind], faults[kind].name);
        else if (applies(self, kind))
            printf(", no %s (needs root)", faults[kind].name);
    }
    printf("\nharm:        %" PRIu64 " files damaged, %" PRIu64 " packets dropped\n",
           self->files_harmed, self->packets_dropped);
    printf("healing:     %" PRIu64 " repairs, %" PRIu64 " compactions\n",
           count_logged(self->bed, " repaired "), count_logged(self->bed, " compacted "));
    if (self->peak_bytes > 0)
        printf("memory:      %" PRIu64 " MiB at most in one server\n", self->peak_bytes >> 20);
    else
        printf("memory:      not checked under a sanitizer\n");
}
