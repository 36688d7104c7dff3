/* Who may join the cluster, and when the NameNode may believe its own metadata. */
#include "nodes/namenode/cluster/nonmembers.h"
#include "nodes/namenode/cluster/reports.h"
#include "nodes/namenode/cluster/retirement.h"
#include "tests/support/sim.h"

#include <stdio.h>

static node_status row_of(sim *world, const sim_node *member)
{
    cluster_status status = sim_status(world);
    for (size_t i = 1; i < status.nodes.count; i++)
        if (bytes_equal(status.nodes.items[i].peer.address, bytes_of(member->address)))
            return status.nodes.items[i];
    return (node_status){0};
}

static bool is_shown(sim *world, const sim_node *member, const char *state)
{
    return bytes_equal(row_of(world, member).state, bytes_of(state));
}

static void restart_namenode(sim *world)
{
    sim_kill_namenode(world);
    sim_start_namenode(world);
}

static void expect_lasting_refusal(sim *world, const char *word)
{
    uint64_t drops = world->counts.drops;
    sim_start_namenode(world);
    SIM_UNTIL(world, 3000, world->map->history.refusal);
    sim_run(world, 60000);

    /* Not even with the witnesses gone. */
    for (size_t i = 0; i < world->node_count; i++)
        sim_node_kill(world->nodes[i]);
    restart_namenode(world);
    sim_run(world, 10000);
    lease_result granted;
    shoal_error error;
    ASSERT_STATUS(sim_lease(world, &(lease_item){0}, &granted, &error), SHOAL_UNAVAILABLE, &error);
    ASSERT_CONTAINS(error.message, word);
    ASSERT_CONTAINS(error.message, "restore the latest copy of its data_dir '/metadata'");
    assert_non_null(sim_status(world).refusal.data);
    assert_int_equal(world->counts.drops, drops);
}

static void empty_metadata_serves_and_deletes_nothing_until_it_is_restored(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 2);
    sim_kill_namenode(world);
    sim *backup = sim_new(0);
    sim *nothing = sim_new(0);
    sim_copy_store(backup, world);
    sim_copy_store(world, nothing);
    expect_lasting_refusal(world, "empty");

    sim_kill_namenode(world);
    sim_copy_store(world, backup);
    sim_destroy(&backup);
    sim_destroy(&nothing);
    sim_start(world);
    SIM_UNTIL(world, 5000, sim_is_healed(world));
}

static void later_starts_do_not_launder_a_rollback(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 1);
    sim *backup = sim_new(0);
    sim_copy_store(backup, world);
    sim_put(world, 1);
    sim_run(world, 2000);
    uint64_t lost_batch = world->batch;

    sim_kill_namenode(world);
    sim_copy_store(world, backup);
    sim_destroy(&backup);
    for (size_t i = 0; i < 3; i++)
        sim_node_kill(world->nodes[i]);
    while (world->batch < lost_batch + 5) {
        sim_start_namenode(world);
        sim_run(world, 100);
        sim_kill_namenode(world);
    }
    for (size_t i = 0; i < 3; i++)
        sim_node_start(world->nodes[i]);
    expect_lasting_refusal(world, "rolled back");
}

static void one_disk_can_show_a_rollback_that_its_node_has_not_seen(void **state)
{
    sim *world = sim_begin(state, 3);
    heartbeat_item beat = sim_node_compose(world->nodes[0], &world->memory);
    disk_report late = beat.disks.items[0];
    late.seen = beat.seen;
    late.seen.batch = world->batch + 1;
    beat.disks.items = &late;
    shoal_error error;
    ASSERT_STATUS(reports_hear(world->map, &beat, &(public_key){0}, &world->memory,
                               &(heartbeat_result){0}, &error),
                  SHOAL_UNAVAILABLE, &error);
    ASSERT_CONTAINS(error.message, "rolled back");
}

static void refusal_ends_once_its_witness_has_had_its_identity_removed(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 1);
    sim_node *witness = world->nodes[0];
    witness->seen.epoch++; /* it has met an older copy of the metadata */
    sim_node_kill(witness);
    sim_node_start(witness);
    sim_kill_namenode(world);
    expect_lasting_refusal(world, "identity files");

    /* Neither another node's lack of one, nor a disk that is only not mounted, will do. */
    sim_node before[] = {*witness, *world->nodes[1]};
    for (size_t i = 0; i < 2; i++) {
        world->nodes[i]->disk = 0;
        world->nodes[i]->seen = (history_mark){0};
        sim_node_start(world->nodes[i]);
    }
    witness->chunks = 0;
    sim_run(world, 2000);
    restart_namenode(world);
    assert_non_null(world->map->history.refusal);

    witness->chunks = before[0].chunks;
    sim_run(world, 2000);
    for (size_t i = 0; i < 2; i++)
        world->nodes[i]->disk = before[i].disk;
    restart_namenode(world);
    sim_start(world);
    SIM_UNTIL(world, 5000, sim_is_healed(world));
    assert_true(history_is_trusted(&world->map->history));
}

static void nothing_is_served_until_a_node_vouches_or_the_grace_ends(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_run(world, 100);
    for (size_t i = 0; i < 3; i++)
        sim_node_kill(world->nodes[i]);
    restart_namenode(world);
    sim_run(world, 1500);
    assert_false(history_is_trusted(&world->map->history));
    SIM_UNTIL(world, 1000, history_is_trusted(&world->map->history));

    restart_namenode(world);
    sim_node_start(world->nodes[0]);
    SIM_UNTIL(world, 200, history_is_trusted(&world->map->history));
}

static void new_node_cannot_vouch_for_an_established_cluster(void **state)
{
    sim *world = sim_begin(state, 1);
    sim_run(world, 100);
    sim_node_kill(world->nodes[0]);
    restart_namenode(world);
    sim_node_start(sim_add_node(world));
    sim_run(world, 1500);
    assert_int_equal(world->map->up_count, 1);
    assert_false(history_is_trusted(&world->map->history));
}

static void node_of_another_cluster_is_refused_and_harms_nothing(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_node *stray = sim_add_node(world);
    stray->id = stray->disk = 7;
    stray->seen = (history_mark){1, 2, 3};
    sim_node_add_copy(stray, 99, 98);
    sim_node_start(stray);
    sim_run(world, 30000);
    assert_int_equal(stray->refusal.status, SHOAL_DENIED);
    assert_true(is_shown(world, stray, "refused"));
    assert_non_null(sim_copy_on(stray, 99));
    assert_int_equal(sim_good_copies(world, sim_put(world, 1)), 3);
}

static void duplicate_names_addresses_and_folders_are_refused(void **state)
{
    sim *world = sim_begin(state, 3);
    const sim_node *original = world->nodes[0];
    sim_node *same_name = sim_add_node(world);
    sim_node *same_address = sim_add_node(world);
    sim_node *clone = sim_add_node(world);
    memcpy(same_name->name, original->name, sizeof original->name);
    memcpy(same_address->address, original->address, sizeof original->address);
    clone->id = original->id;
    clone->disk = original->disk;
    for (size_t i = 3; i < 6; i++)
        sim_node_start(world->nodes[i]);
    sim_run(world, 5000);
    ASSERT_CONTAINS(same_name->refusal.message, "already has that name");
    ASSERT_CONTAINS(same_address->refusal.message, "same address");
    ASSERT_CONTAINS(clone->refusal.message, "a copy of");
    assert_int_equal(world->map->up_count, 3);
    assert_int_equal(original->refusal.status, SHOAL_OK);
}

static void wiped_disk_stays_offline_and_its_volumes_are_repaired_at_once(void **state)
{
    sim *world = sim_begin(state, 4);
    sim_fill(world, 4);
    sim_node *wiped = sim_holder(world, sim_sealed_volume(world, 0)->id, 0);
    sim_node_kill(wiped);
    sim_node_wipe(wiped);
    restart_namenode(world);
    sim_start(world);
    SIM_UNTIL(world, 5000, sim_is_healed(world));
    assert_int_equal(wiped->disk, 0);
    assert_int_equal(row_of(world, wiped).problems.count, 1);
}

static void killed_node_is_down_at_once_and_frozen_one_within_five_seconds(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_run(world, 1000);
    sim_node_kill(world->nodes[0]);
    assert_true(is_shown(world, world->nodes[0], "down"));
    world->nodes[1]->frozen = true;
    SIM_UNTIL(world, 4000, is_shown(world, world->nodes[1], "down"));
    world->nodes[1]->frozen = false;
    SIM_UNTIL(world, 1000, is_shown(world, world->nodes[1], "up"));
    SIM_UNTIL(world, 601000, is_shown(world, world->nodes[0], "dead"));
}

static void time_that_the_namenode_was_frozen_counts_against_nobody(void **state)
{
    sim *world = sim_begin(state, 4);
    sim_fill(world, 2);
    sim_node_kill(world->nodes[0]);
    world->now_us += 3600 * US_PER_S;
    sim_tick(world);
    assert_int_equal(world->map->up_count, 3);
    sim_run(world, 5000);
    assert_true(is_shown(world, world->nodes[0], "down"));
}

static void forgetting_refuses_a_running_node_and_a_last_copy(void **state)
{
    sim *world = sim_begin(state, 3);
    sim_fill(world, 1);
    shoal_error error;
    bytes name = bytes_of("node0");
    ASSERT_STATUS(retirement_forget(world->map, bytes_of("x"), &error), SHOAL_NOT_FOUND, &error);
    ASSERT_STATUS(retirement_forget(world->map, name, &error), SHOAL_INVALID, &error);
    for (size_t i = 0; i < 3; i++)
        sim_node_kill(world->nodes[i]);
    ASSERT_STATUS(retirement_forget(world->map, name, &error), SHOAL_NOT_EMPTY, &error);
    sim_node_start(world->nodes[1]);
    SIM_UNTIL(world, 2000, retirement_forget(world->map, name, &error) == SHOAL_OK);
    sim_run(world, 500);
    restart_namenode(world);
    assert_null(row_of(world, world->nodes[0]).name.data);

    /* Should it come back after all, its old copies make way for ones that are listed. */
    sim_start(world);
    SIM_UNTIL(world, 20000, sim_is_healed(world));
}

static void broker_is_listed_until_it_leaves(void **state)
{
    sim *world = sim_begin(state, 1);
    announce_item broker = {bytes_of("broker"), bytes_of("127.0.0.1:1"), false};
    shoal_error error;
    ASSERT_OK(nonmembers_announce(world->map, &broker, &(public_key){0}, &error), &error);
    assert_true(bytes_equal(sim_status(world).nodes.items[2].state, bytes_of("up")));
    sim_run(world, 4000);
    assert_true(bytes_equal(sim_status(world).nodes.items[2].state, bytes_of("down")));
    broker.leaving = true;
    ASSERT_OK(nonmembers_announce(world->map, &broker, &(public_key){0}, &error), &error);
    assert_int_equal(sim_status(world).nodes.count, 2);
    broker.address = bytes_of("nowhere");
    ASSERT_STATUS(nonmembers_announce(world->map, &broker, &(public_key){0}, &error), SHOAL_INVALID,
                  &error);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(empty_metadata_serves_and_deletes_nothing_until_it_is_restored),
        SIM_TEST(later_starts_do_not_launder_a_rollback),
        SIM_TEST(one_disk_can_show_a_rollback_that_its_node_has_not_seen),
        SIM_TEST(refusal_ends_once_its_witness_has_had_its_identity_removed),
        SIM_TEST(nothing_is_served_until_a_node_vouches_or_the_grace_ends),
        SIM_TEST(new_node_cannot_vouch_for_an_established_cluster),
        SIM_TEST(node_of_another_cluster_is_refused_and_harms_nothing),
        SIM_TEST(duplicate_names_addresses_and_folders_are_refused),
        SIM_TEST(wiped_disk_stays_offline_and_its_volumes_are_repaired_at_once),
        SIM_TEST(killed_node_is_down_at_once_and_frozen_one_within_five_seconds),
        SIM_TEST(time_that_the_namenode_was_frozen_counts_against_nobody),
        SIM_TEST(forgetting_refuses_a_running_node_and_a_last_copy),
        SIM_TEST(broker_is_listed_until_it_leaves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
