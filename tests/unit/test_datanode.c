/* A DataNode's writes, reads, quick orders and disks, through its protocol. */
#include "src/protocol/admin.h"
#include "tests/support/datanode_rig.h"
#include "tests/support/scratch.h"

#include <errno.h>
#include <sys/stat.h>

enum { V = 1, SIZE = 1000 };

#define EXPECT(call, status) ASSERT_STATUS(call, status, &r->error)

static rig *started(void **state)
{
    rig_start(*state, 0);
    return *state;
}

static void slot_is_written_once(void **state)
{
    rig *r = started(state);
    rig_fill(r, 0, V, 1, SIZE);
    EXPECT(rig_write(r, 0, V, 0, SIZE), SHOAL_OK);
    EXPECT(rig_write(r, 0, V, 0, SIZE - 1), SHOAL_EXISTS);
    EXPECT(rig_read(r, 0, V, 0, SIZE), SHOAL_OK);
    WAIT_UNTIL(rig_heard(r, 0).last_report.stored_bytes == STAMP_SIZE + record_size(SIZE));
}

static void nothing_is_acknowledged_or_readable_before_its_sync(void **state)
{
    rig *r = started(state);
    fake_disk *storage = r->nodes[0].disks[0];
    EXPECT(rig_open(r, 0, V), SHOAL_OK);
    write_item item = rig_write_item(r, V, 0, SIZE);
    rig_pending first;
    rig_pending repeat;
    fake_disk_hold_syncs(storage, true);
    rig_send(r, 0, &op_write, &item, NULL, &first);
    WAIT_UNTIL((rig_turn(r), fake_disk_sync_is_waiting(storage)));
    rig_send(r, 0, &op_write, &item, NULL, &repeat);
    EXPECT(rig_read(r, 0, V, 0, SIZE), SHOAL_NOT_FOUND);

    unsigned heartbeats = rig_heard(r, 0).heartbeats; /* they go on while the disk is stuck */
    WAIT_UNTIL((rig_turn(r), rig_heard(r, 0).heartbeats > heartbeats + 2));
    assert_true(rpc_in_flight(&first.call) && rpc_in_flight(&repeat.call));
    fake_disk_hold_syncs(storage, false);
    EXPECT(rig_await(&first), SHOAL_OK);
    EXPECT(rig_await(&repeat), SHOAL_OK);
}

static void write_outside_its_lease_or_limits_is_refused(void **state)
{
    rig *r = started(state);
    EXPECT(rig_write(r, 0, V, 0, SIZE), STATUS_SEALED);
    EXPECT(rig_open(r, 0, V), SHOAL_OK);
    EXPECT(rig_write(r, 0, V, 0, CHUNK_MAX + 1), SHOAL_TOO_LARGE);
    const shoal_status expected[] = {SHOAL_DENIED, SHOAL_OK, SHOAL_OK, SHOAL_DENIED, SHOAL_DENIED};
    for (uint32_t slot = 0; slot < COUNT_OF(expected); slot++) {
        write_item item = rig_write_item(r, V, slot, SIZE);
        item.lease = rig_lease(r, (lease){V, 1, 3, 3 * SIZE - 1});
        EXPECT(rig_call(r, 0, &op_write, &item, NULL), expected[slot]);
    }
    write_item item = rig_write_item(r, V, 9, SIZE);
    item.forward = RIG_NODES;
    EXPECT(rig_call(r, 0, &op_write, &item, NULL), SHOAL_INVALID);
    item.forward = 0;
    item.crc32c++;
    EXPECT(rig_call(r, 0, &op_write, &item, NULL), SHOAL_CORRUPT);
    item.lease = bytes_at(r->noise, LEASE_TOKEN_SIZE);
    EXPECT(rig_call(r, 0, &op_write, &item, NULL), SHOAL_DENIED);
    EXPECT(rig_read(r, 0, V, 9, SIZE), SHOAL_NOT_FOUND);
}

static void volume_takes_no_more_than_its_size(void **state)
{
    rig *r = started(state);
    peer alone = {.address = bytes_of(r->nodes[0].address)};
    open_item item = {rig_order(r, 0, V), SIZE + 1, 3, {&alone, 1}, 0};
    EXPECT(rig_call(r, 0, &op_open, &item, NULL), SHOAL_OK);
    EXPECT(rig_write(r, 0, V, 0, SIZE), SHOAL_OK);
    EXPECT(rig_write(r, 0, V, 1, 2), STATUS_SEALED);
    EXPECT(rig_write(r, 0, V, 3, 1), SHOAL_DENIED);
    EXPECT(rig_write(r, 0, V, 2, 1), SHOAL_OK);
}

static void seal_and_restart_end_writes_for_good(void **state)
{
    rig *r = started(state);
    rig_fill(r, 0, V, 1, SIZE);
    rig_fill(r, 0, V + 1, 1, SIZE);
    order seal = rig_order(r, 0, V);
    EXPECT(rig_call(r, 0, &op_seal, &seal, NULL), SHOAL_OK);
    EXPECT(rig_write(r, 0, V, 1, SIZE), STATUS_SEALED);
    rig_cut_power(r, 0);
    rig_start(r, 0);
    EXPECT(rig_open(r, 0, V + 1), SHOAL_OK); /* a late repeat */
    EXPECT(rig_write(r, 0, V + 1, 1, SIZE), STATUS_SEALED);
    EXPECT(rig_read(r, 0, V + 1, 0, SIZE), SHOAL_OK);
}

static void forwarded_write_succeeds_only_if_every_replica_has_it(void **state)
{
    rig *r = *state;
    for (size_t node = 0; node < RIG_NODES; node++) {
        rig_start(r, node);
        EXPECT(rig_open(r, node, V), SHOAL_OK);
    }
    write_item item = rig_write_item(r, V, 0, CHUNK_MAX);
    item.forward = 2;
    /* A machine that is busy enough makes a live node look frozen, and a repeat is allowed. */
    WAIT_UNTIL(rig_call(r, 1, &op_write, &item, NULL) == SHOAL_OK);
    for (size_t node = 0; node < RIG_NODES; node++)
        EXPECT(rig_read(r, node, V, 0, CHUNK_MAX), SHOAL_OK);
    rig_cut_power(r, 0);
    EXPECT(rig_call(r, 1, &op_write, &item, NULL), SHOAL_UNAVAILABLE);
    ASSERT_CONTAINS(r->error.message, "forward to");
}

static void forwarding_past_its_bound_is_refused_rather_than_queued(void **state)
{
    rig *r = *state;
    r->nodes[0].settings.server.queue_bytes = 3 * CHUNK_MAX / 2;
    for (size_t node = 0; node < 2; node++) {
        rig_start(r, node);
        EXPECT(rig_open(r, node, V), SHOAL_OK);
    }
    write_item item = rig_write_item(r, V, 0, CHUNK_MAX);
    item.forward = 1;
    rig_pending first;
    fake_disk_hold_syncs(r->nodes[0].disks[0], true);
    rig_send(r, 0, &op_write, &item, NULL, &first);
    EXPECT(rig_call(r, 0, &op_write, &item, NULL), SHOAL_BUSY);
    fake_disk_hold_syncs(r->nodes[0].disks[0], false);
    (void)rig_await(&first);
    WAIT_UNTIL(rig_call(r, 0, &op_write, &item, NULL) == SHOAL_OK);
}

static void cold_reads_of_many_volumes_keep_within_the_descriptor_cap(void **state)
{
    rig *r = *state;
    enum { VOLUMES = 12, CAP = 2 };
    r->nodes[0].settings.open_volumes = CAP;
    rig_start(r, 0);
    for (uint64_t volume = 1; volume <= VOLUMES; volume++)
        rig_fill(r, 0, volume, 1, SIZE + volume);
    EXPECT(rig_write(r, 0, 1, 1, SIZE), SHOAL_OK); /* still open, though it was evicted */
    fake_disk_set_cold(r->nodes[0].disks[0], true);
    read_item items[VOLUMES + 1];
    read_result results[VOLUMES + 1];
    rig_pending reads[VOLUMES + 1];
    for (size_t i = 0; i <= VOLUMES; i++) {
        items[i] = (read_item){VOLUMES - i, 0, 0, CHUNK_MAX};
        rig_send(r, 0, &op_read, &items[i], &results[i], &reads[i]);
    }
    for (size_t i = 0; i < VOLUMES; i++) {
        EXPECT(rig_await(&reads[i]), SHOAL_OK);
        assert_true(bytes_equal(results[i].data, bytes_at(r->noise, SIZE + VOLUMES - i)));
    }
    EXPECT(rig_await(&reads[VOLUMES]), SHOAL_NOT_FOUND);
    assert_int_equal(fake_disk_open_files(r->nodes[0].disks[0]), CAP + IDENTITY_COPIES);
}

static void chunks_file_is_named_even_when_its_place_would_take_a_wait(void **state)
{
    rig *r = started(state);
    fake_disk *storage = r->nodes[0].disks[0];
    replica_file_name name = rig_file_name(r, 0, V);
    rig_fill(r, 0, V, 2, SIZE);
    chunk_file_result where;
    EXPECT(rig_call(r, 0, &op_chunk_file, &(read_item){V, 1}, &where), SHOAL_OK);
    assert_int_equal(where.length, SIZE);
    buffer file = fake_disk_get(storage, name.text);
    bytes stored = bytes_slice(buffer_bytes(&file), where.offset, SIZE);
    assert_true(bytes_equal(stored, bytes_at(r->noise + 1, SIZE)));
    buffer_free(&file);

    fake_disk_set_cold(storage, true);
    chunk_file_result cold;
    EXPECT(rig_call(r, 0, &op_chunk_file, &(read_item){V, 1}, &cold), SHOAL_OK);
    assert_true(bytes_equal(cold.path, where.path));
    assert_int_equal(cold.length, 0);
}

static void only_this_nodes_current_namenode_can_drop_a_replica(void **state)
{
    rig *r = started(state);
    rig_fill(r, 0, V, 1, SIZE);
    order drop = rig_order(r, 0, V);
    uint64_t *fields[] = {&drop.now.cluster, &drop.now.epoch, &drop.node, &drop.replica};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        ++*fields[i];
        EXPECT(rig_call(r, 0, &op_drop, &drop, NULL), i < 3 ? SHOAL_UNAVAILABLE : SHOAL_OK);
        EXPECT(rig_read(r, 0, V, 0, SIZE), SHOAL_OK);
        --*fields[i];
    }
    EXPECT(rig_call(r, 0, &op_drop, &drop, NULL), SHOAL_OK);
    WAIT_UNTIL(rig_heard(r, 0).last_report.gone);
    assert_int_equal(fake_disk_file_count(r->nodes[0].disks[0]), IDENTITY_COPIES);
}

static void open_write_and_drop_hold_through_any_failed_call(void **state)
{
    rig *r = *state;
    for (unsigned trial = 0, quiet = 0; quiet < 2; trial++) {
        r->now.batch = 1;
        rig_replace(r, 0);
        rig_start(r, 0);
        rig_fill(r, 0, V, 1, SIZE);
        r->now.batch = 50;
        order drop = rig_order(r, 0, V);
        fake_disk_fail_at(r->nodes[0].disks[0], trial / 2, EIO, trial % 2);
        (void)rig_call(r, 0, &op_drop, &drop, NULL);
        bool written =
            rig_open(r, 0, V + 1) == SHOAL_OK && rig_write(r, 0, V + 1, 0, SIZE) == SHOAL_OK;
        bool fired = fake_disk_heal(r->nodes[0].disks[0]);
        rig_cut_power(r, 0);
        rig_start(r, 0);
        bool dropped = rig_read(r, 0, V, 0, SIZE) != SHOAL_OK;
        assert_true(fired || (written && dropped && trial > 20));
        if (written)
            EXPECT(rig_read(r, 0, V + 1, 0, SIZE), SHOAL_OK);
        /* Otherwise a NameNode from before the order would not be seen to be rolled back. */
        if (dropped || written)
            assert_int_equal(membership_standing(&r->nodes[0].running->membership).seen.batch, 50);
        quiet = fired ? 0 : quiet + 1;
    }
}

static void failed_disk_takes_only_its_own_volumes_out_until_it_is_replaced(void **state)
{
    rig *r = *state;
    r->nodes[0].settings.data_dirs.count = 2;
    rig_start(r, 0);
    rig_fill(r, 0, V, 1, SIZE);
    rig_fill(r, 0, V + 1, 1, SIZE);
    assert_int_equal(fake_disk_file_count(r->nodes[0].disks[1]), IDENTITY_COPIES + 1);
    WAIT_UNTIL(rig_heard(r, 0).serving[0] && rig_heard(r, 0).serving[1]);
    fake_disk_fail_at(r->nodes[0].disks[0], 0, EIO, true);
    assert_int_not_equal(rig_write(r, 0, V, 1, SIZE), SHOAL_OK);
    WAIT_UNTIL(!rig_heard(r, 0).serving[0]);
    WAIT_UNTIL(rig_read(r, 0, V, 0, SIZE) == SHOAL_NOT_FOUND);
    EXPECT(rig_write(r, 0, V + 1, 1, SIZE), SHOAL_OK);
    rig_fill(r, 0, V + 2, 1, SIZE);

    order adopt = rig_order(r, 0, 0);
    EXPECT(rig_call(r, 0, &op_adopt_disks, &adopt, NULL), SHOAL_IO);
    fake_disk_heal(r->nodes[0].disks[0]);
    EXPECT(rig_call(r, 0, &op_adopt_disks, &adopt, NULL), SHOAL_OK);
    WAIT_UNTIL(rig_heard(r, 0).serving[0]);
    EXPECT(rig_read(r, 0, V, 0, SIZE), SHOAL_OK);
    order drop = rig_order(r, 0, V);
    WAIT_UNTIL(rig_call(r, 0, &op_drop, &drop, NULL) == SHOAL_OK);
}

static void identity_survives_damage_to_either_copy_but_is_never_made_up(void **state)
{
    rig *r = started(state);
    fake_disk *storage = r->nodes[0].disks[0];
    rig_fill(r, 0, V, 1, SIZE);
    for (size_t i = 0; i < 6; i++) {
        rig_cut_power(r, 0);
        fake_disk_put(storage, i % 2 ? "identity-1" : "identity-2", bytes_at(r->noise, i * 20));
        rig_start(r, 0);
        EXPECT(rig_read(r, 0, V, 0, SIZE), SHOAL_OK);
    }
    rig_cut_power(r, 0);
    fake_disk_put(storage, "identity-1", bytes_of(""));
    fake_disk_put(storage, "identity-2", bytes_of(""));
    rig_start(r, 0);
    assert_int_equal(r->nodes[0].running->folders[0].state, FOLDER_LOST);
    EXPECT(rig_open(r, 0, V + 1), SHOAL_IO);
    order adopt = rig_order(r, 0, 0);
    EXPECT(rig_call(r, 0, &op_adopt_disks, &adopt, NULL), SHOAL_OK);
    EXPECT(rig_read(r, 0, V, 0, SIZE), SHOAL_OK);
}

static void disk_that_comes_late_still_shows_a_rollback(void **state)
{
    rig *r = started(state);
    fake_disk *storage = r->nodes[0].disks[0];
    r->now.batch = 50;
    rig_fill(r, 0, V, 1, SIZE);
    rig_cut_power(r, 0);
    buffer kept = fake_disk_get(storage, "identity-1");
    fake_disk_put(storage, "identity-1", bytes_of(""));
    fake_disk_put(storage, "identity-2", bytes_of(""));
    rig_start(r, 0);
    r->rolled_back = true;
    fake_disk_put(storage, "identity-1", buffer_bytes(&kept));
    buffer_free(&kept);
    WAIT_UNTIL(rig_heard(r, 0).serving[0]);
    assert_true(rig_heard(r, 0).refusals > 0);

    r->now.batch = 1;
    order drop = rig_order(r, 0, V);
    EXPECT(rig_call(r, 0, &op_drop, &drop, NULL), SHOAL_UNAVAILABLE);
    datanode_stop(&r->nodes[0].running);
    identity stored;
    EXPECT(identity_read(fake_disk_folder(storage), &stored, &r->error), SHOAL_OK);
    assert_int_equal(stored.standing.seen.batch, 50);
}

static void another_nodes_folder_is_refused_at_the_start(void **state)
{
    rig *r = started(state);
    rig_start(r, 1);
    rig_cut_power(r, 0);
    rig_cut_power(r, 1);
    rig_node *node = &r->nodes[0];
    node->settings.data_dirs.count = 2;
    disk *mixed[] = {fake_disk_folder(node->disks[0]), fake_disk_folder(r->nodes[1].disks[0])};
    EXPECT(datanode_start(&node->settings, mixed, &node->running, &r->error), SHOAL_INVALID);
    ASSERT_CONTAINS(r->error.message, "belongs to another DataNode");
}

static void real_folder_is_private_and_locked(void **state)
{
    rig *r = *state;
    char *scratch = scratch_new();
    scratch_path path = scratch_at(scratch, "missing/parents");
    disk *first = disk_new_local(path.text);
    disk *second = disk_new_local(path.text);
    EXPECT(disk_attach(first, &r->error), SHOAL_OK);
    EXPECT(disk_attach(first, &r->error), SHOAL_OK);
    EXPECT(disk_attach(second, &r->error), SHOAL_BUSY);
    struct stat found;
    assert_int_equal(stat(path.text, &found), 0);
    assert_int_equal(found.st_mode & 0777, 0700);
    disk_destroy(&first);
    EXPECT(disk_attach(second, &r->error), SHOAL_OK);
    disk_destroy(&second);
    scratch_destroy(&scratch);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(slot_is_written_once),
        RIG_TEST(nothing_is_acknowledged_or_readable_before_its_sync),
        RIG_TEST(write_outside_its_lease_or_limits_is_refused),
        RIG_TEST(volume_takes_no_more_than_its_size),
        RIG_TEST(seal_and_restart_end_writes_for_good),
        RIG_TEST(forwarded_write_succeeds_only_if_every_replica_has_it),
        RIG_TEST(forwarding_past_its_bound_is_refused_rather_than_queued),
        RIG_TEST(cold_reads_of_many_volumes_keep_within_the_descriptor_cap),
        RIG_TEST(chunks_file_is_named_even_when_its_place_would_take_a_wait),
        RIG_TEST(only_this_nodes_current_namenode_can_drop_a_replica),
        RIG_TEST(open_write_and_drop_hold_through_any_failed_call),
        RIG_TEST(failed_disk_takes_only_its_own_volumes_out_until_it_is_replaced),
        RIG_TEST(identity_survives_damage_to_either_copy_but_is_never_made_up),
        RIG_TEST(disk_that_comes_late_still_shows_a_rollback),
        RIG_TEST(another_nodes_folder_is_refused_at_the_start),
        RIG_TEST(real_folder_is_private_and_locked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
