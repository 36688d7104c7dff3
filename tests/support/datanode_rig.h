/*
 * DataNodes inside the test's process, on fake disks, with the test in the NameNode's place.
 * Whatever goes wrong in a call that returns no status fails the test.
 */
#pragma once

#include "nodes/datanode/node.h"
#include "src/base/random.h"
#include "src/net/rpc.h"
#include "tests/support/fake_disk.h"
#include "tests/support/test.h"

enum { RIG_NODES = 3, RIG_DISKS = 2, RIG_SLOTS = 1 << 16 };

typedef struct {
    char address[32];
    datanode_settings settings; /* one disk, unless the test changes the count */
    fake_disk *disks[RIG_DISKS];
    datanode *running;

    /* From its heartbeats, under the rig's lock. */
    unsigned heartbeats;
    unsigned refusals;
    history_mark seen;
    bool serving[RIG_DISKS];
    bool has_joined[RIG_DISKS];
    replica_report last_report;
} rig_node;

typedef struct {
    rig_node nodes[RIG_NODES];
    prng random;
    history_mark now; /* in orders; heartbeats are answered with the mark that the rig began with */
    atomic_bool rolled_back; /* a heartbeat that remembers a later mark than that is refused */
    shoal_error error;
    uint8_t *noise; /* slot n holds the bytes from noise + n */

    /* Private. */
    char address[32];
    server_settings settings;
    reactor *namenode;
    route_table routes[2];
    pthread_mutex_t lock;
    loop *events;
    rpc *calls;
    arena replies;
} rig;

/* `*state` is a rig with no node running. */
int rig_set_up(void **state);
int rig_tear_down(void **state);
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

/* Waits until it has registered, with any disks that are new in service. */
void rig_start(rig *self, size_t node);

/* Stops it with no further disk call succeeding, and then loses what was not synced. */
void rig_cut_power(rig *self, size_t node);

/* Stops it, and gives it new disks. */
void rig_replace(rig *self, size_t node);

rig_node rig_heard(rig *self, size_t node);

/* A call that is under way. Its result lasts as long as the rig. */
typedef struct {
    rpc_call call;
    rig *rig;
    void *result;
    shoal_error error;
} rig_pending;

void rig_send(rig *self, size_t node, const operation *op, const void *item, void *result,
              rig_pending *pending);
void rig_turn(rig *self); /* sends and receives for a millisecond */
shoal_status rig_await(rig_pending *pending);
shoal_status rig_call(rig *self, size_t node, const operation *op, const void *item, void *result);

/* Each node's replica of a volume has an ID that follows from the two. */
order rig_order(rig *self, size_t node, uint64_t volume);
replica_file_name rig_file_name(rig *self, size_t node, uint64_t volume);

/* With all three nodes as its chain. */
shoal_status rig_open(rig *self, size_t node, uint64_t volume);

/* Under a lease on the whole volume. */
write_item rig_write_item(rig *self, uint64_t volume, uint32_t slot, size_t size);
bytes rig_lease(rig *self, lease terms);
shoal_status rig_write(rig *self, size_t node, uint64_t volume, uint32_t slot, size_t size);

/* Opens a volume and writes its first `count` slots. */
void rig_fill(rig *self, size_t node, uint64_t volume, uint32_t count, size_t size);

/* Fails the test if it succeeds with the wrong bytes. */
shoal_status rig_read(rig *self, size_t node, uint64_t volume, uint32_t slot, size_t size);

/* An order to mend from the other two nodes, where every `stride`th of `count` slots is live. */
mend_item rig_mend_item(rig *self, size_t node, uint64_t volume, uint32_t count, uint32_t stride);

/* Flips a bit of the chunk in its volume file. */
void rig_damage(rig *self, size_t node, uint64_t volume, uint32_t slot);
