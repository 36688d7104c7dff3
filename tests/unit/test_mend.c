/* The mend order: copying, scrubbing, repairing and compacting between DataNodes. */
#include "src/base/bitmap.h"
#include "src/protocol/admin.h"
#include "tests/support/datanode_rig.h"

#include <errno.h>

#include <unistd.h>

enum { V = 1, SIZE = 1000, SLOTS = 12 };

#define EXPECT(call, status) ASSERT_STATUS(call, status, &r->error)

static rig *started(void **state, size_t nodes)
{
    for (size_t node = 0; node < nodes; node++)
        rig_start(*state, node);
    return *state;
}

static mend_result mend(rig *r, size_t node, const mend_item *item)
{
    mend_result result = {0};
    EXPECT(rig_call(r, node, &op_mend, item, &result), SHOAL_OK);
    return result;
}

static replica_report seal(rig *r, size_t node)
{
    replica_report report = {0};
    order item = rig_order(r, node, V);
    EXPECT(rig_call(r, node, &op_seal, &item, &report), SHOAL_OK);
    return report;
}

static void expect_readable(rig *r, size_t node, uint32_t count, uint32_t stride, size_t size)
{
    for (uint32_t slot = 0; slot < count; slot += stride)
        EXPECT(rig_read(r, node, V, slot, size), SHOAL_OK);
}

static void copy_of_many_replies_has_the_live_chunks_and_is_durable(void **state)
{
    rig *r = started(state, 2);
    const struct {
        uint32_t count, size;
    } cases[] = {{2 * FETCH_CHUNKS_MAX + 2, 0}, {2600, 4096}, {12, CHUNK_MAX}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint32_t count = cases[i].count;
        rig_fill(r, 1, V + i, count, cases[i].size);
        mend_item item = rig_mend_item(r, 0, V + i, count, 2);
        EXPECT(rig_call(r, 0, &op_mend, &item, NULL), SHOAL_NOT_FOUND);
        item.create = true;
        mend_result result = mend(r, 0, &item);
        assert_int_equal(result.fetched_chunks, count / 2);
        assert_int_equal(result.replica.chunk_bytes, count / 2 * cases[i].size);

        rig_cut_power(r, 0);
        rig_start(r, 0);
        item.verify = true;
        result = mend(r, 0, &item);
        assert_int_equal(result.fetched_chunks, 0);
        assert_null(result.missing.data);
        EXPECT(rig_read(r, 0, V + i, count - 2, cases[i].size), SHOAL_OK);
        item.order.replica += 8;
        EXPECT(rig_call(r, 0, &op_mend, &item, NULL), SHOAL_EXISTS);
    }
}

static void each_chunk_comes_from_whichever_replica_has_it_good(void **state)
{
    rig *r = started(state, RIG_NODES);
    for (size_t node = 0; node < RIG_NODES; node++) {
        rig_fill(r, node, V, SLOTS, SIZE);
        rig_damage(r, node, V, (uint32_t)node);
        rig_damage(r, node, V, (uint32_t)(node + 1) % RIG_NODES);
    }
    for (size_t node = 0; node < RIG_NODES; node++) {
        mend_item item = rig_mend_item(r, node, V, SLOTS, 1);
        item.verify = true;
        mend_result result = mend(r, node, &item);
        assert_int_equal(result.fetched_chunks, 2);
        assert_false(result.missing.data || result.replica.damaged || result.replica.open);
        expect_readable(r, node, SLOTS, 1, SIZE);
    }
}

static void failed_read_is_reported_and_then_mended_by_a_plain_check(void **state)
{
    rig *r = started(state, 2);
    rig_fill(r, 0, V, SLOTS, SIZE);
    rig_fill(r, 1, V, SLOTS, SIZE);
    rig_damage(r, 0, V, 5);
    EXPECT(rig_read(r, 0, V, 5, SIZE), SHOAL_CORRUPT);
    WAIT_UNTIL(rig_heard(r, 0).last_report.damaged);
    mend_item item = rig_mend_item(r, 0, V, SLOTS, 1);
    assert_int_equal(mend(r, 0, &item).fetched_chunks, 1);
    EXPECT(rig_read(r, 0, V, 5, SIZE), SHOAL_OK);
}

static void chunk_that_is_bad_everywhere_stays_missing_and_is_not_thrown_away(void **state)
{
    rig *r = started(state, 2);
    for (size_t node = 0; node < 2; node++) {
        rig_fill(r, node, V, SLOTS, SIZE);
        rig_damage(r, node, V, 4);
    }
    mend_item item = rig_mend_item(r, 0, V, SLOTS, 2);
    item.compact = true;
    mend_result result = mend(r, 0, &item);
    assert_true(bitmap_has(result.missing, 4) && !bitmap_has(result.missing, 2));
    assert_false(result.sources_replied); /* the third is down */

    datanode_stop(&r->nodes[0].running);
    rig_start(r, 0);
    rig_start(r, 2);
    item.compact = false;
    result = mend(r, 0, &item);
    assert_true(bitmap_has(result.missing, 4) && result.sources_replied);
    EXPECT(rig_read(r, 0, V, 4, SIZE), SHOAL_CORRUPT);
    rig_damage(r, 0, V, 4); /* flips it back */
    assert_null(mend(r, 0, &item).missing.data);
}

static void replica_is_reported_damaged_until_a_mend_has_made_it_whole(void **state)
{
    rig *r = started(state, 2);
    fake_disk *storage = r->nodes[0].disks[0];
    rig_fill(r, 0, V, SLOTS, SIZE);
    rig_damage(r, 0, V, 5);
    mend_item item = rig_mend_item(r, 0, V, SLOTS, 1);
    item.verify = true;
    assert_true(mend(r, 0, &item).replica.damaged);

    rig_fill(r, 1, V, SLOTS, SIZE);
    fake_disk_set_size(storage, fake_disk_used_bytes(storage));
    EXPECT(rig_call(r, 0, &op_mend, &item, NULL), SHOAL_NO_SPACE);
    assert_true(seal(r, 0).damaged);
    fake_disk_set_size(storage, 1 << 20);
    assert_false(mend(r, 0, &item).replica.damaged);
}

static void replica_that_cannot_be_loaded_is_reported_damaged(void **state)
{
    rig *r = started(state, 1);
    rig_fill(r, 0, V, SLOTS, SIZE);
    rig_cut_power(r, 0);
    fake_disk_spoil(r->nodes[0].disks[0], rig_file_name(r, 0, V).text);
    rig_start(r, 0);
    EXPECT(rig_read(r, 0, V, 0, SIZE), SHOAL_IO);
    assert_true(seal(r, 0).damaged);
}

static void reserve_is_for_replacing_bad_chunks_and_not_for_finishing_a_copy(void **state)
{
    rig *r = started(state, 2);
    enum { BIG = 50000, HELD = 77, ALL = 80 };
    fake_disk_set_size(r->nodes[0].disks[0], 4 << 20);
    rig_fill(r, 0, V, HELD, BIG);
    rig_fill(r, 1, V, ALL, BIG);
    mend_item item = rig_mend_item(r, 0, V, ALL, 1);
    EXPECT(rig_call(r, 0, &op_mend, &item, NULL), SHOAL_NO_SPACE);

    for (uint32_t slot = 0; slot < ALL - HELD; slot++)
        rig_damage(r, 0, V, slot);
    item = rig_mend_item(r, 0, V, HELD, 1);
    item.verify = true;
    assert_int_equal(mend(r, 0, &item).fetched_chunks, ALL - HELD);
}

static void chunks_are_fetched_from_an_older_replica_on_the_same_node(void **state)
{
    rig *r = *state;
    r->nodes[0].settings.data_dirs.count = 2;
    fake_disk_set_size(r->nodes[0].disks[1], 1 << 20);
    rig_start(r, 0);
    rig_fill(r, 0, V, SLOTS, SIZE);
    rig_cut_power(r, 0);
    fake_disk_put(r->nodes[0].disks[0], "identity-1", bytes_of(""));
    fake_disk_put(r->nodes[0].disks[0], "identity-2", bytes_of(""));
    rig_start(r, 0);
    mend_item item = rig_mend_item(r, 0, V, SLOTS, 1);
    item.create = true;
    item.order.replica += 8;
    item.sources = (peer_list){&(peer){.address = bytes_of(r->nodes[0].address)}, 1};
    assert_non_null(mend(r, 0, &item).missing.data);

    order adopt = rig_order(r, 0, 0);
    EXPECT(rig_call(r, 0, &op_adopt_disks, &adopt, NULL), SHOAL_OK);
    assert_int_equal(mend(r, 0, &item).fetched_chunks, SLOTS);
    expect_readable(r, 0, SLOTS, 1, SIZE);
}

static void copy_goes_to_a_disk_that_it_fits_on(void **state)
{
    rig *r = *state;
    r->nodes[0].settings.data_dirs.count = 2;
    fake_disk_set_size(r->nodes[0].disks[0], 8 << 20);
    fake_disk_set_size(r->nodes[0].disks[1], 5 << 20);
    rig_start(r, 0);
    EXPECT(rig_open(r, 0, V), SHOAL_OK);
    mend_item item = rig_mend_item(r, 0, V + 1, 1, 1);
    item.create = true;
    item.live_bytes = 6 << 20;
    EXPECT(rig_call(r, 0, &op_mend, &item, NULL), SHOAL_OK);
}

static void replica_that_is_in_the_way_of_a_copy_is_reported_again(void **state)
{
    rig *r = started(state, 1);
    EXPECT(rig_open(r, 0, V), SHOAL_OK);
    EXPECT(rig_open(r, 0, V + 1), SHOAL_OK);
    WAIT_UNTIL(rig_heard(r, 0).last_report.volume == V + 1);
    mend_item item = rig_mend_item(r, 0, V, 1, 1);
    item.create = true;
    item.order.replica += 8;
    EXPECT(rig_call(r, 0, &op_mend, &item, NULL), SHOAL_EXISTS);
    unsigned heartbeats = rig_heard(r, 0).heartbeats;
    WAIT_UNTIL(rig_heard(r, 0).heartbeats >= heartbeats + 2);
    assert_int_equal(rig_heard(r, 0).last_report.volume, V);
}

static void compaction_works_on_a_disk_that_is_full(void **state)
{
    rig *r = started(state, 1);
    enum { BIG = 50000 };
    fake_disk *storage = r->nodes[0].disks[0];
    fake_disk_set_size(storage, 4 << 20);
    EXPECT(rig_open(r, 0, V), SHOAL_OK);
    uint32_t count = 0;
    while (rig_write(r, 0, V, count, BIG) == SHOAL_OK)
        count++;
    assert_int_equal(r->error.status, SHOAL_NO_SPACE);
    WAIT_UNTIL(rig_heard(r, 0).last_report.chunks == count && !rig_heard(r, 0).last_report.open);
    assert_true(rig_heard(r, 0).serving[0]);

    mend_item item = rig_mend_item(r, 0, V, count, 2);
    item.compact = true;
    EXPECT(rig_call(r, 0, &op_mend, &item, NULL), SHOAL_NO_SPACE);
    item.live = rig_mend_item(r, 0, V, count, 20).live;
    uint32_t live = howmany(count, 20);
    assert_int_equal(mend(r, 0, &item).replica.chunks, live);
    assert_in_range(fake_disk_used_bytes(storage), live * BIG, live * BIG + 1000);
    expect_readable(r, 0, count, 20, BIG);
    EXPECT(rig_read(r, 0, V, 1, BIG), SHOAL_NOT_FOUND);
    rig_fill(r, 0, V + 1, 20, BIG);
}

static void reads_go_on_during_a_compaction_and_a_drop_ends_it(void **state)
{
    rig *r = started(state, 1);
    fake_disk *storage = r->nodes[0].disks[0];
    rig_fill(r, 0, V, SLOTS, SIZE);
    mend_item item = rig_mend_item(r, 0, V, SLOTS, 2);
    item.compact = true;
    rig_pending compaction;
    rig_pending drop;
    fake_disk_hold_syncs(storage, true);
    rig_send(r, 0, &op_mend, &item, NULL, &compaction);
    WAIT_UNTIL((rig_turn(r), fake_disk_sync_is_waiting(storage)));
    expect_readable(r, 0, SLOTS, 2, SIZE);
    EXPECT(rig_call(r, 0, &op_mend, &item, NULL), SHOAL_BUSY);
    rig_send(r, 0, &op_drop, &item.order, NULL, &drop);
    EXPECT(rig_await(&drop), SHOAL_OK);
    fake_disk_hold_syncs(storage, false);
    EXPECT(rig_await(&compaction), SHOAL_NOT_FOUND);
    assert_int_equal(fake_disk_file_count(storage), IDENTITY_COPIES);
}

/* The next rename waits, once it has been done, until `paused` is cleared. */
static struct {
    const disk_calls *usual;
    atomic_bool paused;
} renaming;

static int rename_and_pause(disk *self, const char *from, const char *to)
{
    int result = renaming.usual->rename(self, from, to);
    for (renaming.paused = true; renaming.paused;)
        usleep(1000);
    return result;
}

static void folder_that_leaves_and_returns_as_a_compaction_ends_keeps_the_replica(void **state)
{
    rig *r = *state;
    static disk_calls pausing;
    fake_disk *storage = r->nodes[0].disks[0];
    disk *folder = fake_disk_folder(storage);
    pausing = *(renaming.usual = folder->calls);
    pausing.rename = rename_and_pause;
    folder->calls = &pausing;
    rig_start(r, 0);
    rig_fill(r, 0, V, SLOTS, SIZE);
    mend_item item = rig_mend_item(r, 0, V, SLOTS, 2);
    item.compact = true;
    rig_pending compaction;
    rig_send(r, 0, &op_mend, &item, NULL, &compaction);
    WAIT_UNTIL((rig_turn(r), renaming.paused));

    buffer identity = fake_disk_get(storage, "identity-1");
    ASSERT_OK(disk_remove(folder, "identity-1", &r->error), &r->error);
    ASSERT_OK(disk_remove(folder, "identity-2", &r->error), &r->error);
    WAIT_UNTIL(!rig_heard(r, 0).serving[0]);
    fake_disk_put(storage, "identity-1", buffer_bytes(&identity));
    buffer_free(&identity);
    WAIT_UNTIL(rig_heard(r, 0).serving[0]);
    renaming.paused = false;
    EXPECT(rig_await(&compaction), SHOAL_NOT_FOUND);

    rig_cut_power(r, 0);
    rig_start(r, 0);
    expect_readable(r, 0, SLOTS, 2, SIZE);
}

static void disk_that_hangs_is_out_of_service_until_it_answers(void **state)
{
    rig *r = *state;
    fake_disk *storage = r->nodes[0].disks[0];
    r->nodes[0].settings.disk_timeout_ms = 1000;
    rig_start(r, 0);
    rig_fill(r, 0, V, SLOTS, SIZE);
    mend_item item = rig_mend_item(r, 0, V, SLOTS, 2);
    item.compact = true;
    rig_pending compaction;
    fake_disk_hold_syncs(storage, true);
    rig_send(r, 0, &op_mend, &item, NULL, &compaction);
    WAIT_UNTIL((rig_turn(r), !rig_heard(r, 0).serving[0]));
    assert_true(fake_disk_sync_is_waiting(storage));
    EXPECT(rig_read(r, 0, V, 0, SIZE), SHOAL_NOT_FOUND);

    fake_disk_hold_syncs(storage, false);
    assert_int_not_equal(rig_await(&compaction), SHOAL_OK);
    WAIT_UNTIL(rig_heard(r, 0).serving[0]);
    expect_readable(r, 0, SLOTS, 2, SIZE);
}

/* Node 0 has a damaged chunk to fetch from node 1, and then half of its slots to drop. */
static bool mend_with_fault(rig *r, unsigned step, int code, bool for_good)
{
    rig_replace(r, 0);
    rig_start(r, 0);
    rig_fill(r, 0, V, SLOTS, SIZE);
    rig_damage(r, 0, V, 0);
    mend_item item = rig_mend_item(r, 0, V, SLOTS, 2);
    item.verify = item.compact = true;
    mend_result result = {0};
    fake_disk *storage = r->nodes[0].disks[0];
    fake_disk_fail_at(storage, step, code, for_good);
    bool done = rig_call(r, 0, &op_mend, &item, &result) == SHOAL_OK && !result.missing.data;
    bool fired = fake_disk_heal(storage);
    assert_true(done || fired);

    rig_cut_power(r, 0);
    rig_start(r, 0);
    for (uint32_t slot = done ? 0 : 2; slot < SLOTS; slot += 2)
        EXPECT(rig_read(r, 0, V, slot, SIZE), SHOAL_OK);
    assert_int_equal(mend(r, 0, &item).replica.chunks, SLOTS / 2);
    assert_int_equal(fake_disk_file_count(storage), IDENTITY_COPIES + 2);
    return fired;
}

static void repair_and_compaction_lose_nothing_whichever_call_fails(void **state)
{
    rig *r = started(state, 2);
    rig_fill(r, 1, V, SLOTS, SIZE);
    for (int for_good = 0; for_good < 2; for_good++) {
        unsigned step = 0;
        while (mend_with_fault(r, step, prng_below(&r->random, 2) ? EIO : ENOSPC, for_good))
            step++;
        assert_true(step > 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(copy_of_many_replies_has_the_live_chunks_and_is_durable),
        RIG_TEST(each_chunk_comes_from_whichever_replica_has_it_good),
        RIG_TEST(failed_read_is_reported_and_then_mended_by_a_plain_check),
        RIG_TEST(chunk_that_is_bad_everywhere_stays_missing_and_is_not_thrown_away),
        RIG_TEST(replica_is_reported_damaged_until_a_mend_has_made_it_whole),
        RIG_TEST(replica_that_cannot_be_loaded_is_reported_damaged),
        RIG_TEST(reserve_is_for_replacing_bad_chunks_and_not_for_finishing_a_copy),
        RIG_TEST(chunks_are_fetched_from_an_older_replica_on_the_same_node),
        RIG_TEST(copy_goes_to_a_disk_that_it_fits_on),
        RIG_TEST(replica_that_is_in_the_way_of_a_copy_is_reported_again),
        RIG_TEST(compaction_works_on_a_disk_that_is_full),
        RIG_TEST(folder_that_leaves_and_returns_as_a_compaction_ends_keeps_the_replica),
        RIG_TEST(disk_that_hangs_is_out_of_service_until_it_answers),
        RIG_TEST(reads_go_on_during_a_compaction_and_a_drop_ends_it),
        RIG_TEST(repair_and_compaction_lose_nothing_whichever_call_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
