#include "nodes/namenode/cluster/overview.h"
#include "tests/support/sim.h"

static uint64_t slots_of(const lease_result *granted)
{
    return (UINT64_MAX >> (SIM_SLOTS - granted->slots)) << granted->first_slot;
}

shoal_status sim_lease(sim *self, const lease_item *item, lease_result *out, shoal_error *error)
{
    for (int64_t asked_us = self->now_us;; sim_tick(self)) {
        self->step_us = 0;
        shoal_status status = clients_lease(self->map, item, asked_us, &self->memory, out, error);
        if (status == SHOAL_OK) {
            sim_volume *subject = sim_volume_of(self, out->volume);
            assert_true(subject->open);
            assert_true(out->replicas.count >= self->settings.min_replicas);
            assert_int_equal(subject->granted & slots_of(out), 0);
            subject->granted |= slots_of(out);
        }
        if (status != SHOAL_BUSY)
            return status;
    }
}

bool sim_write(sim *self, const lease_result *granted)
{
    bool everywhere = true;
    for (size_t i = 0; i < granted->replicas.count; i++) {
        sim_node *member = sim_node_at(self, granted->replicas.items[i].address);
        sim_copy *copy = sim_copy_on(member, granted->volume);
        if (sim_node_answers(member) && copy && copy->open)
            sim_node_set_held(member, copy, copy->held | slots_of(granted));
        else
            everywhere = false;
    }
    return everywhere;
}

bool sim_commit(sim *self, const lease_result *granted)
{
    sim_volume *subject = sim_volume_of(self, granted->volume);
    if (subject->open)
        sim_set_live(self, subject, subject->live | slots_of(granted));
    return subject->open;
}

sim_volume *sim_put(sim *self, uint32_t chunks)
{
    lease_item item = {.slots = chunks, .bytes = (uint64_t)chunks * SIM_CHUNK_BYTES};
    for (int attempt = 0; attempt < 100; attempt++, sim_tick(self)) {
        lease_result granted;
        shoal_error error;
        ASSERT_OK(sim_lease(self, &item, &granted, &error), &error);
        if (sim_write(self, &granted) && sim_commit(self, &granted))
            return sim_volume_of(self, granted.volume);
    }
    FAIL("no lease led to a commit");
}

sim_volume *sim_sealed_volume(sim *self, size_t index)
{
    EACH_SIM_VOLUME (subject, self)
        if (subject->live && !subject->open && index-- == 0)
            return subject;
    return NULL;
}

void sim_fill(sim *self, size_t volumes)
{
    for (size_t full = 0; full < volumes;)
        full += sim_put(self, SIM_SLOTS / 4)->live == UINT64_MAX;
    /* A volume is found to be full by the next lease that tries it. */
    while (!sim_sealed_volume(self, volumes - 1)) {
        sim_put(self, 1);
        sim_run(self, 2 * (int64_t)self->settings.lease_ms);
    }
}

cluster_status sim_status(sim *self)
{
    cluster_map_step(self->map);
    self->step_us = 0;
    cluster_status status;
    overview_take(self->map, &self->memory, &status);
    return status;
}

static uint64_t good_slots(const sim_node *member, const sim_volume *subject)
{
    const sim_copy *copy = sim_copy_on(member, subject->id);
    return copy ? copy->held & ~copy->rotten & subject->live : 0;
}

size_t sim_good_copies(const sim *self, const sim_volume *subject)
{
    size_t count = 0;
    for (size_t i = 0; i < self->node_count; i++)
        count += good_slots(self->nodes[i], subject) == subject->live;
    return count;
}

uint64_t sim_lost_slots(const sim *self, const sim_volume *subject)
{
    uint64_t lost = subject->live;
    for (size_t i = 0; i < self->node_count && lost; i++)
        lost &= ~good_slots(self->nodes[i], subject);
    return lost;
}

bool sim_is_healed(sim *self)
{
    const cluster_map_totals *totals = &self->map->totals;
    if (self->step_us <= self->now_us || totals->short_of_copies || totals->missing ||
        totals->repairing)
        return false;
    EACH_SIM_VOLUME (subject, self) {
        size_t copies = 0;
        for (size_t i = 0; i < self->node_count && !(subject->open && !subject->live); i++) {
            const sim_node *member = self->nodes[i];
            if (!member->running || !sim_copy_on(member, subject->id))
                continue;
            if (good_slots(member, subject) != subject->live)
                return false;
            copies++;
        }
        if (copies != (subject->live ? self->settings.replicas : 0))
            return false;
    }
    return true;
}
