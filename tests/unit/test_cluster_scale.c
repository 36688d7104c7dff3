/* What the NameNode's work follows, in a large simulated cluster. With FULL=1 that is 500 DataNodes
 * and a million volumes, and the times that it prints are the ones to quote. */
#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/tracker.h"
#include "tests/support/sim.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdio.h>

/* Spread evenly, so that there is nothing to rebalance. */
static void add_sealed_volume(sim *world, size_t number)
{
    cluster_map *map = world->map;
    volume *subject = tracker_add_volume(map, cluster_map_new_id(map), VOLUME_SEALED);
    size_t first = number % world->node_count;
    size_t stride = 1 + number / world->node_count % (world->node_count / 3);
    for (size_t i = 0; i < 3; i++) {
        sim_node *member = world->nodes[(first + i * stride) % world->node_count];
        replica *copy = tracker_place_replica(map, subject, members_find(map, member->id));
        tracker_set_state(map, copy, REPLICA_WHOLE);
        tracker_set_suspect(map, copy, false);
        sim_node_set_held(member, sim_node_add_copy(member, subject->id, copy->id), UINT64_MAX);
    }
    sim_volume *stored = sim_volume_of(world, subject->id);
    stored->known = true;
    sim_set_live(world, stored, UINT64_MAX);
}

static void print_phase(sim *world, const char *name)
{
    printf("%-28s %8.1f ms in all, %6.1f ms at most at a time, %" PRIu64 " mends\n", name,
           (double)world->counts.map_us / 1000, (double)world->counts.longest_us / 1000,
           world->counts.mends);
    memset(&world->counts, 0, sizeof world->counts);
}

static bool is_calm(const sim *world)
{
    const cluster_map *map = world->map;
    return !map->totals.short_of_copies && !map->totals.repairing && TAILQ_EMPTY(&map->touched);
}

static void work_follows_what_changed_and_not_the_size_of_the_cluster(void **state)
{
    size_t nodes = test_at_full_size() ? 500 : 50;
    size_t volumes = test_at_full_size() ? 1000000 : 10000;
    sim *world = *state;
    /* So that only the faults below give the nodes anything to do. */
    world->settings.scrub_period_ms = UINT64_C(1) << 52;
    world->settings.dead_after_ms = 10000;
    sim_begin(state, nodes);
    for (size_t i = 0; i < volumes; i++)
        add_sealed_volume(world, i);
    sim_run(world, 2000);
    print_phase(world, "making the volumes");

    sim_run(world, 10000);
    assert_int_equal(world->counts.mends, 0);
    print_phase(world, "10 s idle");

    sim_kill_namenode(world);
    size_t before_bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
    sim_start(world);
    SIM_UNTIL(world, 5000, is_calm(world));
    assert_int_equal(world->counts.mends, 0);
    assert_true(world->map->totals.volumes >= volumes);
    print_phase(world, "NameNode restarts");
    if (test_at_full_size()) /* a sanitizer's allocator keeps no such count */
        printf("%zu bytes of memory a volume\n",
               (mallinfo2().uordblks + mallinfo2().hblkhd - before_bytes) / volumes);
    sim_run(world, 20000);
    memset(&world->counts, 0, sizeof world->counts);

    sim_node *member = world->nodes[0];
    uint64_t held = member->chunks / SIM_SLOTS;
    sim_node_kill(member);
    sim_start(world);
    SIM_UNTIL(world, 60000, is_calm(world));
    assert_int_equal(world->counts.mends, held);
    print_phase(world, "a DataNode restarts");

    sim_node_kill(member);
    sim_tick(world);
    SIM_UNTIL(world, 60000, is_calm(world));
    assert_int_equal(world->counts.fetched_chunks, member->chunks);
    print_phase(world, "a DataNode dies");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SIM_TEST(work_follows_what_changed_and_not_the_size_of_the_cluster),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
