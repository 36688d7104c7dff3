/*
 * The NameNode's cluster map among simulated DataNodes, with a simulated clock, store and network.
 *
 * Heartbeats, orders, results and journal writes each take a random time, so they overtake one
 * another. A volume has 64 slots, which makes a set of slots one word. The test fails if a slot is
 * granted twice, if a copy is dropped when no other has just been read through, or if an order
 * destroys the last good copy of a live chunk.
 */
#pragma once

#include "nodes/namenode/cluster/clients.h"
#include "nodes/namenode/cluster/node_orders.h"
#include "src/protocol/status.h"
#include "tests/support/test.h"

enum { SIM_SLOTS = 64, SIM_CHUNK_BYTES = 256 << 10, SIM_NODES_MAX = 512 };

typedef struct sim sim;

typedef struct {
    table_entry entry;
    uint64_t id;
    bool known;
    bool open;
    uint64_t live;
    uint64_t granted;
    int64_t proven_us; /* when one of its copies was last read through and found whole */
    int64_t harmed_us; /* when a fault last hit one of its copies */
} sim_volume;

typedef struct {
    table_entry entry;
    uint64_t volume;
    uint64_t replica;
    uint64_t held;   /* by its index */
    uint64_t rotten; /* of those, the ones that a read would find bad */
    bool open;
    bool damaged;
    bool unreadable; /* every mend of it fails */
    bool changed;    /* since it was last reported */
} sim_copy;

typedef struct {
    sim *world;
    char name[16];
    char address[24];
    char rack[16];
    uint64_t capacity_bytes;
    bool refuses_mends;
    bool hangs;    /* no mend ends, though heartbeats go on */
    bool has_hung; /* and they say that its disk is out of service */

    /* On its disk. */
    uint64_t id;
    uint64_t disk; /* 0 if it has no identity */
    history_mark seen;
    table copies;
    uint64_t chunks;

    bool running;
    bool frozen;
    bool unreachable; /* the NameNode hears it, but cannot connect to it. See sim_link() */
    bool beating;     /* a heartbeat is in flight */
    uint64_t incarnation;
    uint64_t epoch; /* that it is registered with, or 0 */
    int64_t beat_us;
    bool has_news;
    buffer gone; /* of replica_report */
    shoal_error refusal;
} sim_node;

struct sim {
    cluster_settings settings;
    prng random;
    int64_t now_us;
    int64_t delay_max_us;
    cluster_map *map; /* NULL while the NameNode is down */
    int64_t step_us;
    arena memory; /* for results, until the next tick */

    table records;
    table volumes;
    uint64_t batch;
    bool journal_is_full;

    sim_node *nodes[SIM_NODES_MAX];
    size_t node_count;
    TAILQ_HEAD(, sim_event) events;

    struct {
        uint64_t mends;
        uint64_t verifies;
        uint64_t fetched_chunks;
        uint64_t compactions;
        uint64_t drops;
        int64_t map_us;     /* real time, spent in steps and heartbeats, */
        int64_t longest_us; /* and the longest of them */
    } counts;
};

/* ---- The world (sim.c) ----------------------------------------------------------------------- */

/* Has the default settings, apart from the volumes' size. Nothing runs yet. */
sim *sim_new(uint64_t seed);
void sim_destroy(sim **self);

/* Starts all that is not running, and waits until every node is up. */
void sim_start(sim *self);
void sim_start_namenode(sim *self);
void sim_kill_namenode(sim *self);

/* A cmocka test whose state is a world with no nodes yet. */
#define SIM_TEST(function) cmocka_unit_test_setup_teardown(function, sim_setup, sim_teardown)
int sim_setup(void **state);
int sim_teardown(void **state);

/* Adds nodes to that world, and starts it. */
sim *sim_begin(void **state, size_t nodes);

void sim_tick(sim *self);
void sim_run(sim *self, int64_t time_ms);

/* Ticks until `condition` holds, and fails the test if that takes more than `limit_ms`. */
#define SIM_UNTIL(world, limit_ms, condition)               \
    for (int64_t began_us = (world)->now_us; !(condition);) \
    sim_tick_within(world, began_us + us_of_ms(limit_ms), __FILE__, __LINE__, #condition)
void sim_tick_within(sim *self, int64_t limit_us, const char *file, int line,
                     const char *condition);

/* Replaces the NameNode's store with a copy of another's, to back it up or to restore it. */
void sim_copy_store(sim *self, const sim *from);

sim_volume *sim_volume_of(sim *self, uint64_t id);
#define EACH_SIM_VOLUME(each, world)                                           \
    for (sim_volume * (each) = (void *)table_first(&(world)->volumes); (each); \
         (each) = (void *)table_next(&(each)->entry))

/* Commits or removes chunks. */
void sim_set_live(sim *self, sim_volume *subject, uint64_t live);

/* ---- Clients (sim_client.c) ------------------------------------------------------------------ */

/* Ticks while the NameNode holds the request. */
shoal_status sim_lease(sim *self, const lease_item *item, lease_result *out, shoal_error *error);

/* Writes the lease's slots to its replicas. False unless all of them took the chunks. */
bool sim_write(sim *self, const lease_result *granted);

/* False if the volume has been sealed. */
bool sim_commit(sim *self, const lease_result *granted);

/* All three, with retries. Returns the volume. */
sim_volume *sim_put(sim *self, uint32_t chunks);

/* Fills that many volumes, and waits until they are sealed. */
void sim_fill(sim *self, size_t volumes);

/* One of those. */
sim_volume *sim_sealed_volume(sim *self, size_t index);

cluster_status sim_status(sim *self);

/* How many nodes, running or not, have every live chunk of the volume undamaged. */
size_t sim_good_copies(const sim *self, const sim_volume *subject);

/* The live chunks that no node has undamaged. */
uint64_t sim_lost_slots(const sim *self, const sim_volume *subject);

/* Whether the status is clean, and on the running nodes every volume with live chunks has
 * `replicas` copies, all good, and no other. */
bool sim_is_healed(sim *self);

/* ---- DataNodes (sim_node.c) ------------------------------------------------------------------ */

sim_node *sim_add_node(sim *self);
void sim_node_start(sim_node *self);
void sim_node_kill(sim_node *self);
void sim_node_destroy(sim_node *self);

/* Empties the disk of a node that is not running. */
void sim_node_wipe(sim_node *self);

sim_copy *sim_copy_on(const sim_node *self, uint64_t volume_id);
sim_copy *sim_node_add_copy(sim_node *self, uint64_t volume_id, uint64_t replica_id);
void sim_node_set_held(sim_node *self, sim_copy *copy, uint64_t held);
void sim_node_lose_copy(sim_node *self, sim_copy *copy);

/* The `index`th node that has a copy of the volume, or NULL. */
sim_node *sim_holder(const sim *self, uint64_t volume_id, size_t index);
sim_node *sim_node_at(const sim *self, bytes address);

static inline bool sim_node_answers(const sim_node *self)
{
    return self->running && !self->frozen;
}

/* ---- Between the two halves ------------------------------------------------------------------ */

typedef union {
    replica_report replica;
    mend_result mend;
} sim_result;

heartbeat_item sim_node_compose(sim_node *self, arena *memory);

/* `result` is NULL if the heartbeat failed. */
void sim_node_hear(sim_node *self, const heartbeat_result *result, const shoal_error *failure);

shoal_status sim_node_obey(sim_node *self, const operation *op, const void *item, arena *memory,
                           sim_result *out, shoal_error *error);

/* The NameNode's connection to the node is made or broken. */
void sim_link(sim *self, sim_node *member);
