/* Where writes go, and how soon. */
#include "tests/support/sim.h"

#include <stdio.h>

static const lease_item one_chunk = {.slots = 1, .bytes = SIM_CHUNK_BYTES};

static lease_result lease_within(sim *world, const lease_item *item, int64_t limit_ms)
{
    int64_t asked_us = world->now_us;
    lease_result granted;
    shoal_error error;
    ASSERT_OK(sim_lease(world, item, &granted, &error), &error);
    assert_in_range(world->now_us - asked_us, 0, us_of_ms(limit_ms));
    return granted;
}

static void clients_share_a_volume_and_wait_for_no_sync(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_run(world, 500);
    uint64_t first = lease_within(world, &one_chunk, 0).volume;
    for (int i = 1; i < 10 * SIM_SLOTS; i++) {
        uint64_t next = lease_within(world, &one_chunk, 0).volume;
        assert_int_equal(next == first, i < SIM_SLOTS);
        sim_run(world, 10);
    }
}

static void exhausted_volume_is_sealed_only_after_its_leases_end(void **state)
{
    sim *world = sim_begin(state, 3);
    lease_result early = lease_within(world, &one_chunk, 200);
    assert_true(sim_write(world, &early));
    while (sim_put(world, 16)->id == early.volume)
        continue;
    sim_run(world, (int64_t)early.valid_ms);
    assert_true(sim_commit(world, &early));
    SIM_UNTIL(world, early.valid_ms, !sim_volume_of(world, early.volume)->open);
}

static void restart_keeps_leases_and_grants_no_slot_again(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_run(world, 500);
    lease_result before = lease_within(world, &one_chunk, 0);
    assert_true(sim_write(world, &before));
    lease_key key = world->map->history.lease_key;
    sim_kill_namenode(world);
    sim_start(world);
    assert_int_not_equal(sim_put(world, 1)->id, before.volume);
    assert_true(sim_commit(world, &before));
    assert_memory_equal(&key, &world->map->history.lease_key, sizeof key);
}

static void writes_go_on_without_a_killed_node_and_are_topped_up(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_put(world, 1);
    sim_node_kill(world->nodes[1]);
    assert_int_equal(lease_within(world, &one_chunk, 100).replicas.count, 2);
    sim_volume *narrow = sim_put(world, 4);
    assert_int_equal(sim_status(world).write_copies, 2);
    assert_int_equal(sim_status(world).under_replicated, 2);

    sim_start(world);
    SIM_UNTIL(world, 1000, sim_is_healed(world));
    assert_false(narrow->open);
    assert_int_equal(world->counts.fetched_chunks, 4);
}

static void writes_leave_a_frozen_node_with_or_without_its_name(void **state)
{
    sim *world = sim_begin(state, 3);
    for (size_t named = 0; named < 2; named++) {
        SIM_UNTIL(world, 3000, world->map->up_count == 3);
        sim_run(world, 11000);
        uint64_t failed = lease_within(world, &one_chunk, 0).volume;
        world->nodes[2]->frozen = true;
        bytes address = bytes_of(world->nodes[2]->address);
        lease_item item = {1, SIM_CHUNK_BYTES, {&failed, 1}, {&address, named}};
        lease_result granted = lease_within(world, &item, named ? 100 : 1200);
        assert_true(sim_write(world, &granted));
        sim_run(world, 2000);
        world->nodes[2]->frozen = false;
    }
}

static void hint_is_followed_only_while_fresh_and_down_to_min_replicas(void **state)
{
    sim *world = sim_begin(state, 3);
    bytes all[3];
    for (size_t i = 0; i < 3; i++)
        all[i] = bytes_of(world->nodes[i]->address);
    lease_item item = {1, SIM_CHUNK_BYTES, .avoid_nodes = {all, 3}};
    assert_int_equal(lease_within(world, &item, 200).replicas.count,
                     3); /* they have just come up */
    sim_run(world, 11000);
    assert_int_equal(lease_within(world, &item, 200).replicas.count, 2);
    assert_int_equal(lease_within(world, &one_chunk, 200).replicas.count, 3);
}

static void node_that_is_a_moment_late_costs_no_copy(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_put(world, 1);
    sim_run(world, 300); /* no heartbeat is in flight */
    sim_kill_namenode(world);
    world->nodes[0]->beat_us = world->nodes[1]->beat_us = 0;
    world->nodes[2]->beat_us = world->now_us + 900 * US_PER_MS;
    sim_start_namenode(world);
    SIM_UNTIL(world, 500, world->map->up_count == 2);
    assert_int_equal(lease_within(world, &one_chunk, 1200).replicas.count, 3);

    sim_kill_namenode(world);
    sim_node_kill(world->nodes[2]);
    sim_start_namenode(world);
    SIM_UNTIL(world, 1500, world->map->up_count == 2);
    assert_int_equal(lease_within(world, &one_chunk, 2400).replicas.count, 2);
}

static void too_few_nodes_or_a_full_journal_fail_promptly(void **state)
{
    sim *world = sim_begin(state, 3);
    lease_result granted;
    shoal_error error;
    sim_run(world, 500);
    world->journal_is_full = true;
    sim_node_kill(world->nodes[0]);
    ASSERT_STATUS(sim_lease(world, &one_chunk, &granted, &error), SHOAL_NO_SPACE, &error);
    world->journal_is_full = false;
    SIM_UNTIL(world, 1000, !sim_status(world).write_problem.data);
    sim_put(world, 1);

    sim_node_kill(world->nodes[1]);
    int64_t asked_us = world->now_us;
    ASSERT_STATUS(sim_lease(world, &one_chunk, &granted, &error), SHOAL_UNAVAILABLE, &error);
    ASSERT_CONTAINS(error.message, "a write needs 2, and 1 can");
    assert_int_equal(world->now_us, asked_us);
    assert_int_equal(sim_status(world).write_copies, 0);
}

static void full_disks_give_no_space_until_a_purge(void **state)
{
    sim *world = *state;
    const uint64_t capacity_bytes = 64 << 20;
    for (size_t i = 0; i < 3; i++)
        sim_add_node(world)->capacity_bytes = capacity_bytes;
    sim_start(world);
    lease_result granted;
    shoal_error error;
    while (sim_lease(world, &one_chunk, &granted, &error) == SHOAL_OK)
        assert_true(sim_write(world, &granted) && sim_commit(world, &granted));
    assert_int_equal(error.status, SHOAL_NO_SPACE);
    assert_in_range(world->nodes[0]->chunks * SIM_CHUNK_BYTES, capacity_bytes / 10 * 9,
                    capacity_bytes);
    SIM_UNTIL(world, 2000, world->map->space_is_short);

    EACH_SIM_VOLUME (subject, world)
        sim_set_live(world, subject, subject->live & 1);
    SIM_UNTIL(world, 20000, !world->map->space_is_short);
    sim_put(world, 1);
}

static void copies_are_spread_over_racks_and_follow_free_space(void **state)
{
    sim *world = *state;
    for (unsigned i = 0; i < 6; i++) {
        sim_node *member = sim_add_node(world);
        snprintf(member->rack, sizeof member->rack, "rack%u", i % 3);
        member->capacity_bytes >>= i < 3 ? 0 : 4;
    }
    world->settings.tidy_after_ms = 3600000;
    world->delay_max_us = 1; /* all register before the first volume is placed */
    sim_start(world);
    sim_fill(world, 100);
    EACH_SIM_VOLUME (subject, world)
        for (size_t i = 0; i < 3 && subject->live; i++)
            assert_true(!sim_copy_on(world->nodes[i], subject->id) !=
                        !sim_copy_on(world->nodes[i + 3], subject->id));
    assert_true(world->nodes[0]->chunks > 3 * world->nodes[3]->chunks);
}

static void locate_lists_whole_copies_first(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_volume *subject = sim_put(world, 1);
    sim_node_kill(world->nodes[0]);
    locate_result found;
    shoal_error error;
    locate_item item = {subject->id};
    ASSERT_OK(clients_locate(world->map, &item, &world->memory, &found, &error), &error);
    assert_int_equal(found.replicas.count, 3);
    assert_int_equal(found.healthy, 2);
    assert_ptr_equal(sim_node_at(world, found.replicas.items[2].address), world->nodes[0]);
    sim_set_live(world, subject, 0);
    SIM_UNTIL(world, 1000,
              clients_locate(world->map, &item, &world->memory, &found, &error) == SHOAL_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(clients_share_a_volume_and_wait_for_no_sync),
        SIM_TEST(exhausted_volume_is_sealed_only_after_its_leases_end),
        SIM_TEST(restart_keeps_leases_and_grants_no_slot_again),
        SIM_TEST(writes_go_on_without_a_killed_node_and_are_topped_up),
        SIM_TEST(writes_leave_a_frozen_node_with_or_without_its_name),
        SIM_TEST(hint_is_followed_only_while_fresh_and_down_to_min_replicas),
        SIM_TEST(node_that_is_a_moment_late_costs_no_copy),
        SIM_TEST(too_few_nodes_or_a_full_journal_fail_promptly),
        SIM_TEST(full_disks_give_no_space_until_a_purge),
        SIM_TEST(copies_are_spread_over_racks_and_follow_free_space),
        SIM_TEST(locate_lists_whole_copies_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
