#include "tests/support/sim.h"

#include "nodes/namenode/cluster/members.h"
#include "nodes/namenode/cluster/reports.h"

#include <stdlib.h>

#define TICK_US (5 * US_PER_MS)
#define PROOF_US (20 * US_PER_S) /* with time for a result to be held up */

typedef enum { EVENT_ORDER, EVENT_RESULT, EVENT_HEARTBEAT, EVENT_REPLY, EVENT_WRITE } event_kind;

typedef struct sim_event {
    TAILQ_ENTRY(sim_event) link;
    event_kind kind;
    int64_t due_us;
    sim_node *node;
    uint64_t incarnation; /* of the process that it is for or from */
    node_order *task;     /* NULL once nobody waits for the result */
    const operation *op;
    const record_batch *changes;
    arena memory;
    void *item;
    sim_result result;
    heartbeat_result reply;
    shoal_error failure;
} sim_event;

typedef struct {
    table_entry entry;
    uint8_t key[RECORD_KEY_SIZE];
    bytes value;
} stored_record;

/* ---- The store ------------------------------------------------------------------------------- */

static void store_put(sim *self, const uint8_t *key, bytes value)
{
    stored_record *record = (void *)table_find(&self->records, bytes_at(key, RECORD_KEY_SIZE));
    if (!record) {
        record = memory_new(sizeof *record);
        memcpy(record->key, key, RECORD_KEY_SIZE);
        table_add(&self->records, &record->entry, bytes_at(record->key, RECORD_KEY_SIZE));
    }
    free((void *)record->value.data);
    record->value = bytes_at(value.data ? memory_text(value) : NULL, value.size);
    if (!value.data) {
        table_remove(&self->records, &record->entry);
        free(record);
    }
}

static void clear_store(sim *self)
{
    for (stored_record *record; (record = (void *)table_first(&self->records));)
        store_put(self, record->key, bytes_at(NULL, 0));
    for (table_entry *entry; (entry = table_first(&self->volumes));) {
        table_remove(&self->volumes, entry);
        free(entry);
    }
}

sim_volume *sim_volume_of(sim *self, uint64_t id)
{
    sim_volume *subject = (void *)table_find(&self->volumes, table_key(&id));
    if (!subject) {
        subject = memory_new(sizeof *subject);
        subject->id = id;
        table_add(&self->volumes, &subject->entry, table_key(&subject->id));
    }
    return subject;
}

void sim_copy_store(sim *self, const sim *from)
{
    clear_store(self);
    for (table_entry *entry = table_first(&from->records); entry; entry = table_next(entry))
        store_put(self, ((stored_record *)entry)->key, ((stored_record *)entry)->value);
    EACH_SIM_VOLUME (original, from) {
        sim_volume *subject = sim_volume_of(self, original->id);
        subject->known = original->known;
        subject->open = original->open;
        subject->live = original->live;
    }
    self->batch = from->batch;
}

static void tell(sim *self, const sim_volume *subject)
{
    uint32_t slots = (uint32_t)__builtin_popcountll(subject->live);
    live_summary summary = {subject->known, subject->open, slots,
                            (uint64_t)slots * SIM_CHUNK_BYTES};
    if (self->map)
        cluster_map_observe(self->map, subject->id, &summary);
    self->step_us = 0;
}

void sim_set_live(sim *self, sim_volume *subject, uint64_t live)
{
    subject->live = live;
    self->batch++;
    tell(self, subject);
}

static void apply(sim *self, const record_batch *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        const record_change *change = &changes->items[i];
        store_put(self, change->key, change->value);
        if (!change->volume)
            continue;
        sim_volume *subject = sim_volume_of(self, change->volume);
        bool open = (subject->open || !subject->known) && change->state < VOLUME_SEALED;
        bool known = change->state != VOLUME_GONE;
        assert_true(known || !subject->live);
        if (open != subject->open || known != subject->known) {
            subject->open = open;
            subject->known = known;
            tell(self, subject);
        }
    }
    self->batch++;
}

/* ---- The cluster map's ports ----------------------------------------------------------------- */

static void schedule(sim *self, sim_event *event, event_kind kind)
{
    event->kind = kind;
    event->due_us = self->now_us + 1 + (int64_t)prng_below(&self->random, self->delay_max_us);
}

static sim_event *new_event(sim *self, event_kind kind, sim_node *member)
{
    sim_event *event = memory_new(sizeof *event);
    arena_init(&event->memory, 256);
    event->node = member;
    event->incarnation = member ? member->incarnation : 0;
    schedule(self, event, kind);
    TAILQ_INSERT_TAIL(&self->events, event, link);
    return event;
}

static void free_event(sim *self, sim_event *event)
{
    TAILQ_REMOVE(&self->events, event, link);
    arena_free(&event->memory);
    free(event);
}

static bool port_link(void *context, const node *target)
{
    const sim_node *member = sim_node_at(context, bytes_of(target->address));
    return member && member->running && !member->unreachable;
}

static void port_send(void *context, node_order *task)
{
    sim *self = context;
    if (task->call.op == &op_drop) {
        const sim_volume *subject = sim_volume_of(self, task->item.order.volume);
        assert_true(!subject->live || self->now_us < subject->proven_us + PROOF_US);
    }
    sim_event *event =
        new_event(context, EVENT_ORDER, sim_node_at(context, bytes_of(task->node->address)));
    event->task = task;
    event->op = task->call.op;
    event->item = arena_new(&event->memory, sizeof task->item);
    wire_copy(event->op->item, task->call.item, &event->memory, event->item);
    task->sender = event;
}

static void port_cancel(void *context, node_order *task)
{
    (void)context;
    ((sim_event *)task->sender)->task = NULL;
}

static void port_write(void *context, const record_batch *changes)
{
    new_event(context, EVENT_WRITE, NULL)->changes = changes;
}

static uint64_t port_batch_number(void *context)
{
    return ((sim *)context)->batch;
}

static shoal_status port_live_slots(void *context, uint64_t id, arena *memory, bytes *out,
                                    shoal_error *error)
{
    (void)error;
    *out = arena_copy(memory, table_key(&sim_volume_of(context, id)->live));
    return SHOAL_OK;
}

/* ---- Time ------------------------------------------------------------------------------------ */

static void count_time(sim *self, int64_t since_us)
{
    int64_t spent_us = clock_now_us() - since_us;
    self->counts.map_us += spent_us;
    self->counts.longest_us = MAX(self->counts.longest_us, spent_us);
}

static void deliver_heartbeat(sim *self, sim_event *event)
{
    int64_t since_us = clock_now_us();
    if (!self->map)
        error_format(&event->failure, SHOAL_UNAVAILABLE, "the NameNode is down");
    else if (reports_hear(self->map, event->item, &(public_key){0}, &event->memory, &event->reply,
                          &event->failure) == SHOAL_OK)
        event->failure.status = SHOAL_OK;
    count_time(self, since_us);
    schedule(self, event, EVENT_REPLY);
}

/* False if the event goes on. */
static bool deliver(sim *self, sim_event *event)
{
    sim_node *member = event->node;
    const shoal_error *failure = event->failure.status == SHOAL_OK ? NULL : &event->failure;
    bool alive = member && member->running && member->incarnation == event->incarnation;
    node_order *task = event->task;
    if (alive && (member->frozen || (member->hangs && event->op == &op_mend))) {
        if (task && self->now_us > task->sent_us + task->timeout_us) {
            event->task = NULL;
            node_orders_finish(self->map, task, NULL, &(shoal_error){SHOAL_TIMEOUT, "no answer"});
        }
        return false;
    }
    switch (event->kind) {
    case EVENT_ORDER:
        if (alive)
            sim_node_obey(member, event->op, event->item, &event->memory, &event->result,
                          &event->failure);
        else
            error_format(&event->failure, SHOAL_UNAVAILABLE, "the node is down");
        schedule(self, event, EVENT_RESULT);
        return false;
    case EVENT_RESULT:
        if (task)
            node_orders_finish(self->map, task, failure ? NULL : &event->result, failure);
        return true;
    case EVENT_HEARTBEAT:
        if (alive)
            deliver_heartbeat(self, event);
        return !alive;
    case EVENT_REPLY:
        if (alive)
            sim_node_hear(member, failure ? NULL : &event->reply, failure);
        return true;
    case EVENT_WRITE:
        if (!self->journal_is_full)
            apply(self, event->changes);
        records_written(self->map,
                        self->journal_is_full ? &(shoal_error){SHOAL_NO_SPACE, "full"} : NULL);
        return true;
    }
    return true;
}

void sim_tick(sim *self)
{
    self->now_us += TICK_US;
    arena_clear(&self->memory);
    if (self->map)
        cluster_map_set_time(self->map, self->now_us);
    for (size_t i = 0; i < self->node_count; i++) {
        sim_node *member = self->nodes[i];
        if (!sim_node_answers(member) || member->beating || self->now_us < member->beat_us)
            continue;
        sim_event *event = new_event(self, EVENT_HEARTBEAT, member);
        event->item = arena_new(&event->memory, sizeof(heartbeat_item));
        *(heartbeat_item *)event->item = sim_node_compose(member, &event->memory);
    }
    for (sim_event *event = TAILQ_FIRST(&self->events), *next; event; event = next) {
        bool due = self->now_us >= event->due_us;
        bool over = due && deliver(self, event);
        next = TAILQ_NEXT(event, link);
        if (due)
            self->step_us = 0;
        if (over)
            free_event(self, event);
    }
    for (int steps = 0; self->map && self->step_us <= self->now_us; steps++) {
        assert_true(steps < 100000); /* it would spin */
        int64_t since_us = clock_now_us();
        self->step_us = cluster_map_step(self->map);
        count_time(self, since_us);
    }
}

void sim_tick_within(sim *self, int64_t limit_us, const char *file, int line, const char *condition)
{
    if (self->now_us > limit_us)
        test_fail_at(file, line, "the time is up, and still not %s", condition);
    sim_tick(self);
}

void sim_run(sim *self, int64_t time_ms)
{
    for (int64_t end_us = self->now_us + us_of_ms(time_ms); self->now_us < end_us;)
        sim_tick(self);
}

/* ---- Starting and stopping ------------------------------------------------------------------- */

void sim_link(sim *self, sim_node *member)
{
    if (self->map)
        members_link(self->map, member->address, member->running && !member->unreachable);
    self->step_us = 0;
}

void sim_start_namenode(sim *self)
{
    cluster_map_ports ports = {self,       port_link,         port_send,      port_cancel,
                               port_write, port_batch_number, port_live_slots};
    self->map = cluster_map_new(&self->settings, "/metadata", &ports, prng_next(&self->random),
                                self->now_us);
    for (const char *letter = RECORD_LETTERS; *letter; letter++) {
        for (table_entry *entry = table_first(&self->records); entry; entry = table_next(entry)) {
            const stored_record *record = (stored_record *)entry;
            bytes key = bytes_at(record->key, RECORD_KEY_SIZE);
            shoal_error error;
            if (key.data[0] == (uint8_t)*letter)
                ASSERT_OK(records_load(self->map, key, record->value, &error), &error);
        }
    }
    EACH_SIM_VOLUME (subject, self)
        tell(self, subject);
    if (!self->map->history.cluster)
        history_found(self->map);
    cluster_map_start(self->map);
    self->step_us = 0;
}

void sim_kill_namenode(sim *self)
{
    cluster_map *dying = self->map;
    self->map = NULL;
    for (sim_event *event = TAILQ_FIRST(&self->events), *next; event; event = next) {
        next = TAILQ_NEXT(event, link);
        if (event->kind != EVENT_WRITE)
            continue;
        if (!self->journal_is_full && prng_below(&self->random, 2))
            apply(self, event->changes);
        free_event(self, event);
    }
    cluster_map_destroy(&dying);
}

void sim_start(sim *self)
{
    if (!self->map)
        sim_start_namenode(self);
    for (size_t i = 0; i < self->node_count; i++)
        if (!self->nodes[i]->running)
            sim_node_start(self->nodes[i]);
    SIM_UNTIL(self, 10000, self->map->up_count == self->node_count);
}

sim *sim_new(uint64_t seed)
{
    sim *self = memory_new(sizeof *self);
    config_section section = {"namenode", sizeof self->settings,
                              (const setting *const[]){cluster_setting_table, NULL}, NULL};
    config *defaults;
    shoal_error error;
    ASSERT_OK(config_load(NULL, (const config_section *[]){&section}, 1, &defaults, &error),
              &error);
    self->settings = *(cluster_settings *)config_settings(defaults);
    ASSERT_OK(cluster_settings_finish(defaults, &self->settings, &error), &error);
    config_destroy(&defaults);
    self->settings.volume_slots = SIM_SLOTS;
    self->settings.volume_size_bytes = (uint64_t)SIM_SLOTS * SIM_CHUNK_BYTES;

    self->random.state = seed;
    self->now_us = 1800000000 * US_PER_S;
    self->delay_max_us = 10 * US_PER_MS;
    arena_init(&self->memory, 4096);
    TAILQ_INIT(&self->events);
    return self;
}

void sim_destroy(sim **self)
{
    sim *world = *self;
    sim_kill_namenode(world);
    for (sim_event *event = TAILQ_FIRST(&world->events), *next; event; event = next) {
        next = TAILQ_NEXT(event, link);
        free_event(world, event);
    }
    for (size_t i = 0; i < world->node_count; i++)
        sim_node_destroy(world->nodes[i]);
    clear_store(world);
    arena_free(&world->memory);
    free(world);
    *self = NULL;
}

int sim_setup(void **state)
{
    *state = sim_new(test_seed());
    return 0;
}

int sim_teardown(void **state)
{
    sim *self = *state;
    sim_destroy(&self);
    return 0;
}

sim *sim_begin(void **state, size_t nodes)
{
    sim *self = *state;
    while (self->node_count < nodes)
        sim_add_node(self);
    sim_start(self);
    return self;
}
