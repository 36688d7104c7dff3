/* Repair, scrub, compaction, rebalancing and draining. */
#include "nodes/namenode/cluster/audit.h"
#include "nodes/namenode/cluster/retirement.h"
#include "tests/support/sim.h"

static sim_copy *copy_of(sim *world, const sim_volume *subject, size_t index)
{
    return sim_copy_on(sim_holder(world, subject->id, index), subject->id);
}

static check_progress check_everything(sim *world)
{
    check_progress progress;
    shoal_error error;
    ASSERT_OK(audit_begin(world->map, &(check_item){.all = true}, &progress, &error), &error);
    world->step_us = 0;
    SIM_UNTIL(world, 10000,
              audit_progress(world->map, progress.check, &progress, &error) == SHOAL_OK &&
                  progress.volumes_left == 0);
    return progress;
}

static drain_progress drain(sim *world, const sim_node *member)
{
    drain_progress progress;
    shoal_error error;
    ASSERT_OK(
        retirement_drain(world->map, bytes_of(member->name), &world->memory, &progress, &error),
        &error);
    world->step_us = 0;
    return progress;
}

static void dead_node_is_replaced_and_its_copies_dropped_when_it_returns(void **state)
{
    sim *world = sim_begin(state, 5);
    sim_fill(world, 10);
    sim_node *lost = sim_holder(world, sim_sealed_volume(world, 0)->id, 0);
    sim_run(world, 30000);
    world->settings.tidy_after_ms = 3600000; /* no more rebalancing */
    sim_run(world, 6000);
    uint64_t fetched = world->counts.fetched_chunks;
    sim_node_kill(lost);
    sim_run(world, 590000);
    assert_int_equal(world->counts.fetched_chunks, fetched);
    SIM_UNTIL(world, 15000, sim_is_healed(world));
    assert_true(world->counts.fetched_chunks >= fetched + lost->chunks);
    sim_start(world);
    SIM_UNTIL(world, 5000, sim_is_healed(world));
}

static void surplus_copies_are_dropped_from_a_node_that_reports_before_it_is_up(void **state)
{
    sim *world = sim_begin(state, 4);
    sim_fill(world, 4);
    sim_node *lost = sim_holder(world, sim_sealed_volume(world, 0)->id, 0);
    sim_node_kill(lost);
    SIM_UNTIL(world, 700000, sim_is_healed(world) && world->counts.fetched_chunks > 0);
    lost->unreachable = true;
    sim_node_start(lost);
    sim_run(world, 2000);
    assert_true(lost->epoch != 0);
    lost->unreachable = false;
    sim_link(world, lost);
    SIM_UNTIL(world, 30000, sim_is_healed(world));
}

static void returning_node_is_checked_and_fetches_only_what_it_lacks(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 3);
    sim_node *member = world->nodes[0];
    sim_node_kill(member);
    sim_copy *torn = sim_copy_on(member, sim_sealed_volume(world, 1)->id);
    sim_node_set_held(member, torn, torn->held >> 2);
    sim_start(world);
    SIM_UNTIL(world, 1000, sim_is_healed(world));
    assert_int_equal(world->counts.fetched_chunks, 2);
    assert_int_equal(world->counts.verifies, 0);
}

static void disk_that_is_back_before_its_copies_are_replaced_keeps_them(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 4);
    sim_node *member = world->nodes[0];
    sim_node_kill(member);
    sim_node mounted = *member;
    member->copies = (table){0};
    member->disk = 0;
    sim_node_start(member);
    sim_run(world, 5000);
    assert_true(sim_status(world).under_replicated >= 4);
    assert_int_equal(sim_status(world).repair_volumes, 0);

    member->copies = mounted.copies;
    member->disk = mounted.disk;
    sim_node_kill(member);
    sim_node_start(member);
    SIM_UNTIL(world, 30000, sim_is_healed(world));
    assert_int_equal(world->counts.fetched_chunks, 0);
}

static void last_copy_is_doubled_without_waiting(void **state)
{
    sim *world = sim_begin(state, 5);
    sim_volume *subject = sim_put(world, 8);
    sim_node_kill(sim_holder(world, subject->id, 0));
    sim_node_kill(sim_holder(world, subject->id, 1));
    SIM_UNTIL(world, 500, sim_good_copies(world, subject) == 4);
    sim_run(world, 60000);
    assert_int_equal(sim_good_copies(world, subject), 4);
}

static void volume_with_fewest_copies_is_repaired_first(void **state)
{
    sim *world = *state;
    world->settings.repairs_per_node = 1;
    sim_begin(state, 3);
    sim_fill(world, 20);
    sim_volume *urgent = sim_sealed_volume(world, 19);
    sim_node_kill(world->nodes[0]);
    for (size_t i = 0; i < 20; i++)
        sim_node_lose_copy(world->nodes[0], copy_of(world, sim_sealed_volume(world, i), 0));
    sim_node_kill(world->nodes[1]);
    sim_run(world, 100);
    sim_node_start(world->nodes[1]);
    world->nodes[1]->capacity_bytes = 0; /* it stays as short as it comes back */
    sim_node_lose_copy(world->nodes[1], sim_copy_on(world->nodes[1], urgent->id));
    sim_run(world, 1000);
    sim_node_start(world->nodes[0]);
    SIM_UNTIL(world, 1000, world->counts.fetched_chunks > 0);
    assert_non_null(sim_copy_on(world->nodes[0], urgent->id));
}

static void stuck_repair_resumes_when_its_node_has_room_again(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 1);
    sim_volume *stuck = sim_sealed_volume(world, 0);
    sim_node *target = world->nodes[0];
    target->refuses_mends = true;
    sim_node_lose_copy(target, copy_of(world, stuck, 0));
    SIM_UNTIL(world, 20000, sim_status(world).stuck.count == 1);

    uint64_t capacity_bytes = target->capacity_bytes;
    target->capacity_bytes = target->chunks * SIM_CHUNK_BYTES + 1;
    sim_run(world, 120000);
    target->refuses_mends = false;
    target->capacity_bytes = capacity_bytes;
    SIM_UNTIL(world, 70000, sim_good_copies(world, stuck) == 3);
}

static void stuck_repair_backs_off_is_named_and_blocks_no_other(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 2);
    sim_volume *stuck = sim_sealed_volume(world, 0);
    sim_volume *other = sim_sealed_volume(world, 1);
    world->nodes[0]->refuses_mends = true;
    sim_node_lose_copy(world->nodes[0], copy_of(world, stuck, 0));
    sim_node_lose_copy(world->nodes[1], copy_of(world, other, 1));
    sim_run(world, 120000);
    assert_int_equal(sim_good_copies(world, other), 3);
    assert_in_range(world->counts.mends, 5, 20);
    cluster_status status = sim_status(world);
    assert_int_equal(status.stuck.count, 1);
    ASSERT_CONTAINS((const char *)status.stuck.items[0].data, "'node0': the disk is failing");

    sim_node_start(sim_add_node(world));
    SIM_UNTIL(world, 2000, sim_good_copies(world, stuck) == 3 && !sim_status(world).stuck.count);
}

static void unreadable_copy_is_made_afresh_where_no_other_node_can_take_one(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 1);
    sim_volume *subject = sim_sealed_volume(world, 0);
    sim_node *holder = world->nodes[0];
    sim_copy *broken = sim_copy_on(holder, subject->id);
    broken->rotten = broken->held;
    broken->unreadable = broken->damaged = broken->changed = holder->has_news = true;
    SIM_UNTIL(world, 2000, sim_status(world).under_replicated == 1);
    SIM_UNTIL(world, 120000, sim_is_healed(world));
}

static void lost_copy_is_made_again_under_another_id(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 1);
    sim_volume *subject = sim_sealed_volume(world, 0);
    uint64_t lost_id = copy_of(world, subject, 0)->replica;
    sim_node_lose_copy(world->nodes[0], copy_of(world, subject, 0));
    SIM_UNTIL(world, 2000, sim_is_healed(world));
    assert_int_not_equal(copy_of(world, subject, 0)->replica, lost_id);
}

static void scrub_finds_rot_and_keeps_its_place_over_restarts(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 60);
    for (size_t i = 0; i < 3; i++)
        copy_of(world, sim_sealed_volume(world, 7), i)->rotten = 1U << i;
    world->settings.scrub_period_ms = 200000;
    sim_kill_namenode(world);
    sim_start(world);
    sim_run(world, 200000);
    assert_true(sim_is_healed(world));

    uint64_t at_first = world->counts.verifies;
    for (int i = 0; i < 10; i++) {
        uint64_t before = world->counts.verifies;
        sim_kill_namenode(world);
        sim_start_namenode(world);
        sim_run(world, 20000);
        assert_in_range(world->counts.verifies - before, 0, 3 * 30);
    }
    assert_in_range(world->counts.verifies - at_first, 3 * 50, 3 * 72);
}

static void complaint_has_the_copy_mended_at_a_bounded_rate(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_volume *subject = sim_put(world, 4);
    copy_of(world, subject, 1)->rotten = 2;
    for (int i = 0; i < 500; i++) {
        clients_complain(world->map,
                         &(complain_item){subject->id, 1, bytes_of(world->nodes[1]->address)});
        world->step_us = 0;
        sim_run(world, 10);
    }
    assert_int_equal(sim_good_copies(world, subject), 3);
    assert_in_range(world->counts.verifies, 1, 7);
}

static void chunk_bad_on_every_copy_is_named_until_its_file_is_removed(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 2);
    sim_volume *subject = sim_sealed_volume(world, 0);
    for (size_t i = 0; i < 3; i++)
        copy_of(world, subject, i)->rotten = 0x10 | 1U << i;
    check_progress progress = check_everything(world);
    assert_int_equal(progress.chunks_mended, 3);
    assert_int_equal(progress.copies_verified, 3 * progress.volumes);
    assert_int_equal(sim_status(world).missing, 1);

    lost_result lost;
    shoal_error error;
    ASSERT_OK(audit_lost(world->map, &(lost_item){0}, &world->memory, &lost, &error), &error);
    assert_int_equal(lost.volumes.count, 1);
    assert_int_equal(lost.volumes.items[0].volume, subject->id);
    assert_int_equal(lost.volumes.items[0].slots.data[0], 0x10);
    assert_false(lost.volumes.items[0].offline);

    uint64_t mends = world->counts.mends;
    sim_run(world, 600000);
    assert_in_range(world->counts.mends - mends, 1, 3 * 16);
    sim_set_live(world, subject, subject->live & ~UINT64_C(0x10));
    SIM_UNTIL(world, 1000, sim_is_healed(world));
}

static void lost_chunk_is_mended_as_soon_as_a_copy_turns_up(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 1);
    sim_volume *subject = sim_sealed_volume(world, 0);
    for (size_t i = 0; i < 3; i++)
        copy_of(world, subject, i)->rotten = 0x10;
    check_everything(world);
    sim_node *other = sim_add_node(world);
    sim_start(world);
    sim_run(world, 500000);
    assert_int_equal(sim_status(world).missing, 1);

    sim_node_set_held(other, sim_node_add_copy(other, subject->id, 1), subject->live);
    SIM_UNTIL(world, 20000, sim_is_healed(world));
}

static void purged_and_orphaned_chunks_give_their_space_back(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 5);
    sim_put(world, 16);
    lease_result orphans;
    shoal_error error;
    lease_item item = {.slots = 16, .bytes = 16 * SIM_CHUNK_BYTES};
    ASSERT_OK(sim_lease(world, &item, &orphans, &error), &error);
    assert_true(sim_write(world, &orphans));

    uint64_t live = 0;
    sim_set_live(world, sim_sealed_volume(world, 0), 0);
    EACH_SIM_VOLUME (subject, world) {
        sim_set_live(world, subject, subject->live & 0x0401004010040100);
        live += (uint64_t)__builtin_popcountll(subject->live);
    }
    for (size_t i = 0; i < 3; i++)
        SIM_UNTIL(world, 25000, world->nodes[i]->chunks == live);
    SIM_UNTIL(world, 1000, sim_is_healed(world));
    uint64_t mends = world->counts.mends;
    sim_run(world, 60000);
    assert_in_range(world->counts.mends, mends, mends + 1);
}

static void new_node_takes_its_share_and_then_nothing_moves(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 40);
    sim_node *fresh = sim_add_node(world);
    sim_start(world);
    sim_run(world, 30000);
    assert_true(sim_is_healed(world));
    assert_in_range(fresh->chunks, 26 * SIM_SLOTS, 32 * SIM_SLOTS);
    assert_int_equal(world->counts.fetched_chunks, fresh->chunks);
}

static void changing_replicas_converges_without_trusting_a_rotten_copy(void **state)
{
    sim *world = sim_begin(state, 4);
    sim_fill(world, 8);
    for (size_t i = 0; i < 8 * 3; i++)
        copy_of(world, sim_sealed_volume(world, i / 3), i % 3)->rotten = 1U << i % 3;
    const uint64_t counts[] = {1, 4, 2};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        sim_kill_namenode(world);
        world->settings.replicas = counts[i];
        world->settings.min_replicas = 1;
        sim_start(world);
        SIM_UNTIL(world, 30000, sim_is_healed(world));
    }
}

static void drain_that_cannot_finish_is_refused(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 4);
    drain_progress progress;
    shoal_error error;
    bytes name = bytes_of("node0");
    ASSERT_STATUS(retirement_drain(world->map, name, &world->memory, &progress, &error),
                  SHOAL_INVALID, &error);
    sim_add_node(world)->capacity_bytes = 32 << 20;
    sim_start(world);
    ASSERT_STATUS(retirement_drain(world->map, name, &world->memory, &progress, &error),
                  SHOAL_NO_SPACE, &error);
}

static void drain_keeps_the_source_while_the_target_is_away(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 20);
    sim_node *source = world->nodes[0];
    sim_node *target = sim_add_node(world);
    sim_start(world);
    assert_false(drain(world, source).drained);
    SIM_UNTIL(world, 1000, target->chunks > 0);
    sim_node_kill(target);
    sim_kill_namenode(world);
    sim_start_namenode(world);
    sim_run(world, 700000);
    drain_progress progress = drain(world, source);
    assert_false(progress.drained);
    assert_non_null(progress.problem.data);
    EACH_SIM_VOLUME (subject, world)
        assert_true(sim_good_copies(world, subject) >= 3);

    sim_start(world);
    SIM_UNTIL(world, 10000, drain(world, source).drained);
    assert_int_equal(table_count(&source->copies), 0);
    SIM_UNTIL(world, 1000, sim_is_healed(world));
}

static void replaced_copy_saves_a_volume_whose_others_were_lost(void **state)
{
    sim *world = sim_begin(state, 4);
    world->settings.dead_after_ms = 1000;
    sim_volume *subject = sim_put(world, 8);
    sim_node *replaced = sim_holder(world, subject->id, 0);
    sim_node_kill(replaced);
    sim_run(world, 5000);
    assert_int_equal(sim_good_copies(world, subject), 4);
    for (size_t i = 0; i < 4; i++)
        if (world->nodes[i] != replaced)
            sim_copy_on(world->nodes[i], subject->id)->rotten = 4;
    sim_start(world);
    SIM_UNTIL(world, 20000, !sim_copy_on(replaced, subject->id));
    assert_int_equal(sim_lost_slots(world, subject), 0);
}

static void mend_on_a_disk_that_hangs_does_not_hold_up_the_repair(void **state)
{
    sim *world = sim_begin(state, 4);
    sim_fill(world, 1);
    sim_volume *subject = sim_sealed_volume(world, 0);
    sim_node *holder = sim_holder(world, subject->id, 0);
    sim_node_kill(holder);
    holder->hangs = true;
    sim_node_start(holder);
    sim_run(world, 10000);
    assert_true(sim_status(world).under_replicated > 0);

    holder->has_hung = true;
    SIM_UNTIL(world, 30000, sim_status(world).under_replicated == 0);
    assert_int_equal(sim_good_copies(world, subject), 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(dead_node_is_replaced_and_its_copies_dropped_when_it_returns),
        SIM_TEST(surplus_copies_are_dropped_from_a_node_that_reports_before_it_is_up),
        SIM_TEST(returning_node_is_checked_and_fetches_only_what_it_lacks),
        SIM_TEST(disk_that_is_back_before_its_copies_are_replaced_keeps_them),
        SIM_TEST(last_copy_is_doubled_without_waiting),
        SIM_TEST(volume_with_fewest_copies_is_repaired_first),
        SIM_TEST(stuck_repair_resumes_when_its_node_has_room_again),
        SIM_TEST(stuck_repair_backs_off_is_named_and_blocks_no_other),
        SIM_TEST(unreadable_copy_is_made_afresh_where_no_other_node_can_take_one),
        SIM_TEST(lost_copy_is_made_again_under_another_id),
        SIM_TEST(scrub_finds_rot_and_keeps_its_place_over_restarts),
        SIM_TEST(complaint_has_the_copy_mended_at_a_bounded_rate),
        SIM_TEST(chunk_bad_on_every_copy_is_named_until_its_file_is_removed),
        SIM_TEST(lost_chunk_is_mended_as_soon_as_a_copy_turns_up),
        SIM_TEST(purged_and_orphaned_chunks_give_their_space_back),
        SIM_TEST(new_node_takes_its_share_and_then_nothing_moves),
        SIM_TEST(changing_replicas_converges_without_trusting_a_rotten_copy),
        SIM_TEST(drain_that_cannot_finish_is_refused),
        SIM_TEST(drain_keeps_the_source_while_the_target_is_away),
        SIM_TEST(replaced_copy_saves_a_volume_whose_others_were_lost),
        SIM_TEST(mend_on_a_disk_that_hangs_does_not_hold_up_the_repair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
