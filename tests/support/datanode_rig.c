#include "tests/support/datanode_rig.h"

#include "src/base/bitmap.h"
#include "src/base/clock.h"
#include "src/base/crc32c.h"
#include "tests/support/ports.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static const char *paths[RIG_DISKS] = {"/disk1", "/disk2"};
static const char *const names[RIG_NODES] = {"0", "1", "2"};
static const history_mark first_mark = {.cluster = 7, .epoch = 8, .batch = 1};
static const lease_key key = {{1, 2, 3}};

enum { NOISE_BYTES = CHUNK_MAX + RIG_SLOTS + 1, VOLUME_BYTES = 64 << 20 };

static bool remembers_more(const heartbeat_item *item)
{
    bool more = item->seen.batch > first_mark.batch;
    for (size_t i = 0; i < item->disks.count; i++)
        more |= item->disks.items[i].seen.batch > first_mark.batch;
    return more;
}

static void answer_heartbeat(void *context, call *incoming)
{
    rig *self = context;
    const heartbeat_item *item = call_next(incoming);
    size_t number = item->name.data[0] - '0';
    rig_node *node = &self->nodes[number];
    bytes adopt[RIG_DISKS];
    heartbeat_result result = {.now = first_mark,
                               .lease_key = bytes_at(&key, sizeof key),
                               .interval_ms = 20,
                               .node = number + 1,
                               .adopt = {adopt, 0}};
    pthread_mutex_lock(&self->lock);
    bool refused = self->rolled_back && remembers_more(item);
    node->heartbeats++;
    node->refusals += refused;
    node->seen = item->seen;
    for (size_t i = 0; i < item->disks.count; i++) {
        node->serving[i] = !item->disks.items[i].problem.data;
        if (item->disks.items[i].blank && !node->has_joined[i])
            adopt[result.adopt.count++] = item->disks.items[i].path;
    }
    if (item->replicas.count > 0)
        node->last_report = item->replicas.items[item->replicas.count - 1];
    pthread_mutex_unlock(&self->lock);
    if (refused)
        call_fail(incoming, &(shoal_error){SHOAL_UNAVAILABLE, "rolled back"});
    else
        call_answer(incoming, &result);
    call_finish(incoming);
}

static const route routes[] = {
    {&op_heartbeat, answer_heartbeat, ACCESS_NODE, .on_processor = true},
    {0},
};

static server_settings server_at(char address[32])
{
    (void)snprintf(address, 32, "127.0.0.1:%u", ports_reserve());
    return (server_settings){.listen = address,
                             .advertise = address,
                             .processors = 1,
                             .workers = 2,
                             .queue_bytes = 96 << 20};
}

int rig_set_up(void **state)
{
    rig *self = *state = memory_new(sizeof *self);
    self->random.state = test_seed();
    self->now = first_mark;
    self->noise = memory_new(NOISE_BYTES);
    prng_fill(&self->random, self->noise, NOISE_BYTES);
    pthread_mutex_init(&self->lock, NULL);
    arena_init(&self->replies, 4096);
    self->settings = server_at(self->address);
    for (size_t i = 0; i < RIG_NODES; i++) {
        self->nodes[i].settings = (datanode_settings){.server = server_at(self->nodes[i].address),
                                                      .namenode = {self->address},
                                                      .name = names[i],
                                                      .data_dirs = {paths, 1},
                                                      .index_cache_bytes = 1 << 24,
                                                      .open_volumes = 100};
        rig_replace(self, i);
    }
    self->routes[0] = (route_table){routes, self};
    reactor_options options = {.role = "namenode",
                               .settings = &self->settings,
                               .frame_max_bytes = MESSAGE_FRAME_MAX,
                               .handle = service_handle,
                               .context = self->routes};
    ASSERT_OK(reactor_start(&options, &self->namenode, &self->error), &self->error);
    ASSERT_OK(loop_new(&self->events, &self->error), &self->error);
    return 0;
}

int rig_tear_down(void **state)
{
    rig *self = *state;
    for (rig_node *node = self->nodes; node < self->nodes + RIG_NODES; node++) {
        for (size_t i = 0; i < RIG_DISKS; i++)
            fake_disk_hold_syncs(node->disks[i], false);
        datanode_stop(&node->running);
        for (size_t i = 0; i < RIG_DISKS; i++)
            fake_disk_destroy(&node->disks[i]);
    }
    reactor_stop(self->namenode);
    reactor_destroy(&self->namenode);
    rpc_destroy(&self->calls);
    loop_destroy(&self->events);
    arena_free(&self->replies);
    free(self->noise);
    free(self);
    return 0;
}

rig_node rig_heard(rig *self, size_t node)
{
    pthread_mutex_lock(&self->lock);
    rig_node heard = self->nodes[node];
    pthread_mutex_unlock(&self->lock);
    return heard;
}

static bool is_ready(rig *self, size_t number)
{
    rig_node node = rig_heard(self, number);
    bool ready = membership_lease_key(&node.running->membership, &(lease_key){0});
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < node.settings.data_dirs.count; i++) {
        self->nodes[number].has_joined[i] |= node.running->folders[i].state == FOLDER_SERVING;
        ready &= self->nodes[number].has_joined[i];
    }
    pthread_mutex_unlock(&self->lock);
    return ready;
}

void rig_start(rig *self, size_t number)
{
    rig_node *node = &self->nodes[number];
    disk *disks[RIG_DISKS] = {fake_disk_folder(node->disks[0]), fake_disk_folder(node->disks[1])};
    ASSERT_OK(datanode_start(&node->settings, disks, &node->running, &self->error), &self->error);
    WAIT_UNTIL(is_ready(self, number));
    /* New connections, so that no call is sent to the process that has gone. */
    rpc_destroy(&self->calls);
    ASSERT_OK(rpc_new(self->events, NULL, &self->calls, &self->error), &self->error);
}

void rig_cut_power(rig *self, size_t number)
{
    rig_node *node = &self->nodes[number];
    for (size_t i = 0; i < RIG_DISKS; i++)
        fake_disk_fail_at(node->disks[i], 0, EIO, true);
    datanode_stop(&node->running);
    for (size_t i = 0; i < RIG_DISKS; i++) {
        fake_disk_heal(node->disks[i]);
        fake_disk_cut_power(node->disks[i]);
    }
}

void rig_replace(rig *self, size_t number)
{
    rig_node *node = &self->nodes[number];
    datanode_stop(&node->running);
    for (size_t i = 0; i < RIG_DISKS; i++) {
        fake_disk_destroy(&node->disks[i]);
        node->disks[i] = fake_disk_new(paths[i], prng_next(&self->random));
    }
    pthread_mutex_lock(&self->lock);
    memset(node->has_joined, 0, sizeof node->has_joined);
    pthread_mutex_unlock(&self->lock);
}

static void on_reply(rpc_call *call, const void *result, const shoal_error *error)
{
    rig_pending *pending = CONTAINER_OF(call, rig_pending, call);
    if (!result)
        pending->error = *error;
    else if (pending->result)
        wire_copy(call->op->result, result, &pending->rig->replies, pending->result);
    loop_stop(pending->rig->events);
}

void rig_send(rig *self, size_t node, const operation *op, const void *item, void *result,
              rig_pending *pending)
{
    *pending = (rig_pending){.rig = self, .result = result};
    pending->call = (rpc_call){.op = op,
                               .item = item,
                               .done = on_reply,
                               .deadline_us = clock_now_us() + TEST_PATIENCE_MS * US_PER_MS,
                               .wait_for_host = true};
    peer where = {.address = bytes_of(self->nodes[node].address)};
    rpc_send(rpc_host_at(self->calls, where), &pending->call);
}

typedef struct {
    loop_timer timer;
    loop *events;
} turn;

static void end_turn(loop_timer *timer)
{
    loop_stop(CONTAINER_OF(timer, turn, timer)->events);
}

void rig_turn(rig *self)
{
    turn one = {.events = self->events};
    loop_timer_start(self->events, &one.timer, clock_now_us() + US_PER_MS, end_turn);
    loop_run(self->events);
    loop_timer_stop(self->events, &one.timer);
}

shoal_status rig_await(rig_pending *pending)
{
    while (rpc_in_flight(&pending->call))
        loop_run(pending->rig->events);
    return error_copy(&pending->rig->error, &pending->error);
}

shoal_status rig_call(rig *self, size_t node, const operation *op, const void *item, void *result)
{
    rig_pending pending;
    rig_send(self, node, op, item, result, &pending);
    return rig_await(&pending);
}

order rig_order(rig *self, size_t node, uint64_t volume)
{
    return (order){self->now, node + 1, volume, volume * 16 + node};
}

replica_file_name rig_file_name(rig *self, size_t node, uint64_t volume)
{
    return replica_name((replica_id){volume, rig_order(self, node, volume).replica, 0},
                        FILE_VOLUME);
}

/* `count` nodes, starting from `first` and wrapping around. */
static peer_list peers(rig *self, size_t first, size_t count)
{
    peer *items = arena_new(&self->replies, count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i].address = bytes_of(self->nodes[(first + i) % RIG_NODES].address);
    return (peer_list){items, count};
}

shoal_status rig_open(rig *self, size_t node, uint64_t volume)
{
    open_item item = {rig_order(self, node, volume), VOLUME_BYTES, RIG_SLOTS,
                      peers(self, 0, RIG_NODES), (uint32_t)node};
    return rig_call(self, node, &op_open, &item, NULL);
}

bytes rig_lease(rig *self, lease terms)
{
    uint8_t *token = arena_new(&self->replies, LEASE_TOKEN_SIZE);
    lease_sign(&terms, &key, token);
    return bytes_at(token, LEASE_TOKEN_SIZE);
}

write_item rig_write_item(rig *self, uint64_t volume, uint32_t slot, size_t size)
{
    bytes data = bytes_at(self->noise + slot, size);
    return (write_item){.lease = rig_lease(self, (lease){volume, 0, RIG_SLOTS, 2 * VOLUME_BYTES}),
                        .slot = slot,
                        .crc32c = crc32c_extend(0, data),
                        .data = data};
}

shoal_status rig_write(rig *self, size_t node, uint64_t volume, uint32_t slot, size_t size)
{
    write_item item = rig_write_item(self, volume, slot, size);
    return rig_call(self, node, &op_write, &item, NULL);
}

void rig_fill(rig *self, size_t node, uint64_t volume, uint32_t count, size_t size)
{
    ASSERT_OK(rig_open(self, node, volume), &self->error);
    struct {
        write_item item;
        rig_pending pending;
    } *writes = memory_new(count * sizeof *writes);
    for (uint32_t slot = count; slot-- > 0;) { /* so that the file is not in the order of slots */
        writes[slot].item = rig_write_item(self, volume, slot, size);
        rig_send(self, node, &op_write, &writes[slot].item, NULL, &writes[slot].pending);
    }
    for (uint32_t slot = 0; slot < count; slot++)
        ASSERT_OK(rig_await(&writes[slot].pending), &self->error);
    free(writes);
}

shoal_status rig_read(rig *self, size_t node, uint64_t volume, uint32_t slot, size_t size)
{
    read_result got = {0};
    shoal_status status =
        rig_call(self, node, &op_read, &(read_item){volume, slot, 0, UINT32_MAX}, &got);
    assert_true(status != SHOAL_OK || bytes_equal(got.data, bytes_at(self->noise + slot, size)));
    return status;
}

mend_item rig_mend_item(rig *self, size_t node, uint64_t volume, uint32_t count, uint32_t stride)
{
    uint8_t *live = arena_new(&self->replies, count / 8 + 1);
    for (uint32_t slot = 0; slot < count; slot += stride)
        bitmap_set(live, slot);
    return (mend_item){.order = rig_order(self, node, volume),
                       .live = bytes_at(live, count / 8 + 1),
                       .sources = peers(self, node + 1, RIG_NODES - 1),
                       .urgent = true};
}

void rig_damage(rig *self, size_t node, uint64_t volume, uint32_t slot)
{
    holding *held = catalog_find_volume(self->nodes[node].running->catalog, volume);
    assert_non_null(held);
    slot_entry entry = replica_find(&held->replica, slot);
    assert_true(entry.offset != 0);
    buffer content = fake_disk_get(self->nodes[node].disks[0], held->replica.file.name);
    content.data[entry.offset + record_size(entry.length) - 1] ^= 1;
    fake_disk_put(self->nodes[node].disks[0], held->replica.file.name, buffer_bytes(&content));
    buffer_free(&content);
    catalog_release(self->nodes[node].running->catalog, held);
}
