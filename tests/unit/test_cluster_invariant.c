/* Random faults against a simulated cluster: whatever counts is whole, and everything heals. */
#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/retirement.h"
#include "tests/support/sim.h"

#include <inttypes.h>

enum { NODES = 6, ACTIONS = 400 };

typedef struct {
    sim *world;
    lease_result uncommitted; /* written everywhere; volume 0 if there is none */
    uint64_t commits;
} trial;

static uint64_t roll(sim *world, uint64_t limit)
{
    return prng_below(&world->random, limit);
}

static sim_volume *any_live_volume(sim *world)
{
    sim_volume *chosen = NULL;
    uint64_t seen = 0;
    EACH_SIM_VOLUME (subject, world)
        if (subject->live && roll(world, ++seen) == 0)
            chosen = subject;
    return chosen;
}

/* The NameNode cannot be blamed for what a node has yet to tell it. */
static void assert_what_counts_is_whole(sim *world)
{
    EACH_NODE (known, world->map) {
        const sim_node *member = sim_node_at(world, bytes_of(known->address));
        if (member->incarnation != known->incarnation || member->has_news || member->beating ||
            !member->epoch)
            continue;
        const replica *copy;
        TAILQ_FOREACH (copy, &known->replicas, node_link) {
            const sim_copy *real = sim_copy_on(member, copy->volume->id);
            uint64_t live = sim_volume_of(world, copy->volume->id)->live;
            if (replica_counts(copy) && (!real || real->replica != copy->id || live & ~real->held))
                FAIL("volume %" PRIx64 " counts on %s, which lacks some of it", copy->volume->id,
                     member->name);
        }
    }
}

/* The commit comes later, so that faults fall between it and the write. */
static void write_or_commit(trial *self)
{
    sim *world = self->world;
    if (self->uncommitted.volume) {
        self->commits += sim_commit(world, &self->uncommitted);
        self->uncommitted.volume = 0;
        return;
    }
    uint32_t chunks = 1 + (uint32_t)roll(world, 16);
    lease_item item = {.slots = chunks, .bytes = (uint64_t)chunks * SIM_CHUNK_BYTES};
    lease_result granted;
    if (sim_lease(world, &item, &granted, NULL) == SHOAL_OK && sim_write(world, &granted))
        self->uncommitted = granted;
}

/* It never takes the last good copy of a chunk. */
static void harm_a_copy(sim *world, sim_node *member, sim_volume *subject)
{
    sim_copy *copy = subject ? sim_copy_on(member, subject->id) : NULL;
    if (!copy)
        return;
    uint64_t kind = roll(world, 3);
    uint64_t victims = kind == 0 ? UINT64_MAX : prng_next(&world->random) & subject->live;
    uint64_t before = copy->rotten;
    copy->rotten |= victims & copy->held;
    if (sim_lost_slots(world, subject)) {
        copy->rotten = before;
        return;
    }
    subject->harmed_us = world->now_us;
    if (kind == 0) {
        sim_node_lose_copy(member, copy);
    } else if (kind == 1) {
        sim_node_kill(member);
        sim_node_set_held(member, copy, copy->held & ~victims);
    }
}

static void disturb_a_node(sim *world, sim_node *member)
{
    drain_progress progress;
    switch (roll(world, 8)) {
    case 0:
    case 1:
        sim_node_kill(member);
        break;
    case 2:
        member->frozen = member->running;
        break;
    case 3:
        member->refuses_mends = true;
        break;
    case 4:
        retirement_drain(world->map, bytes_of(member->name), &world->memory, &progress, NULL);
        break;
    case 5:
        retirement_forget(world->map, bytes_of(member->name), NULL);
        break;
    default:
        world->journal_is_full = roll(world, 3) == 0;
    }
}

static void restore(sim *world, sim_node *member)
{
    world->journal_is_full = member->frozen = member->refuses_mends = false;
    retirement_undrain(world->map, bytes_of(member->name), NULL);
    if (!member->running)
        sim_node_start(member);
}

static void act(trial *self)
{
    sim *world = self->world;
    sim_node *member = world->nodes[roll(world, NODES)];
    sim_volume *subject = any_live_volume(world);
    uint64_t choice = roll(world, 100);
    if (choice < 40) {
        write_or_commit(self);
    } else if (choice < 46 && subject) {
        sim_set_live(world, subject,
                     roll(world, 4) ? subject->live & prng_next(&world->random) : 0);
    } else if (choice < 58) {
        harm_a_copy(world, member, subject);
    } else if (choice < 70) {
        disturb_a_node(world, member);
    } else if (choice < 72) {
        sim_kill_namenode(world);
        world->settings.replicas = 2 + roll(world, 3);
        sim_start_namenode(world);
    } else {
        restore(world, member);
    }
    world->step_us = 0;
}

/* Only a fault that came after a decision can have lost anything: the simulator fails otherwise. */
static bool has_healed(sim *world)
{
    EACH_SIM_VOLUME (subject, world)
        if (sim_lost_slots(world, subject))
            sim_set_live(world, subject, subject->live & ~sim_lost_slots(world, subject));
    return sim_is_healed(world);
}

static void run_trial(sim *world)
{
    world->settings.dead_after_ms = 3000;
    world->settings.lease_ms = 1000;
    world->settings.tidy_after_ms = 300;
    world->settings.scrub_period_ms = 30000;
    world->delay_max_us = us_of_ms(5 + roll(world, 200));
    sim_begin((void *[]){world}, NODES);
    trial self = {.world = world};
    for (int i = 0; i < ACTIONS; i++) {
        act(&self);
        for (uint64_t ticks = roll(world, roll(world, 8) ? 20 : 400); ticks; ticks--) {
            sim_tick(world);
            assert_what_counts_is_whole(world);
        }
    }
    assert_true(self.commits > 0);
    for (size_t i = 0; i < NODES; i++)
        restore(world, world->nodes[i]);
    sim_run(world, 3000);
    for (size_t i = 0; i < NODES; i++)
        restore(world, world->nodes[i]); /* an undrain may have come too soon after a start */
    SIM_UNTIL(world, 300000, has_healed(world));
}

static void what_counts_is_whole_and_no_last_copy_is_dropped(void **state)
{
    (void)state;
    uint64_t seed = test_seed();
    uint64_t fetched = 0;
    uint64_t drops = 0;
    uint64_t compactions = 0;
    for (uint64_t i = 0; i < (test_at_full_size() ? 1000U : 20U); i++) {
        sim *world = sim_new(seed + i);
        run_trial(world);
        fetched += world->counts.fetched_chunks;
        drops += world->counts.drops;
        compactions += world->counts.compactions;
        sim_destroy(&world);
    }
    assert_true(fetched > 0 && drops > 0 && compactions > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_counts_is_whole_and_no_last_copy_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
