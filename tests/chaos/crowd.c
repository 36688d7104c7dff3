#include "tests/chaos/crowd.h"

#include "src/base/thread.h"
#include "tests/chaos/visitor.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MEMBERS = 4,
    TIMEOUT_MS = 2500, /* longer than most faults, and shorter than some */
    HASTY_TIMEOUT_MS = 40,
    BURST_MAX = 6,
    PAUSE_MAX_US = 4000, /* between bursts, so that the servers have time for healing */
    RANGE_MAX_BYTES = 150000,
};

typedef struct {
    visitor guest;
    crowd *all;
    prng random;
    pthread_t thread;
} member;

struct crowd {
    testbed *bed;
    chronicle *record;
    member members[MEMBERS];
    size_t running;
    visitor reader;
    atomic_bool paused;
    atomic_bool stopping;
    atomic_uint_fast64_t streams;
};

static uint64_t below(member *self, uint64_t limit)
{
    return prng_below(&self->random, limit);
}

static bool one_in(member *self, uint64_t odds)
{
    return below(self, odds) == 0;
}

/* Mostly small. The others have several blocks, are forwarded, or have several chunks. */
static size_t choose_size(member *self)
{
    if (one_in(self, 400))
        return below(self, 2500000);
    if (one_in(self, 100))
        return below(self, 600000);
    if (one_in(self, 20))
        return below(self, 150000);
    return one_in(self, 50) ? 0 : below(self, 8000);
}

static room_spot choose_file(member *self)
{
    return (room_spot)below(self, ROOM_FILES);
}

static room_event choose_read(member *self)
{
    return one_in(self, 6) ? (room_event){.act = ACT_LIST, .spot = SPOT_ROOM}
                           : (room_event){.act = ACT_GET, .spot = choose_file(self)};
}

static room_event choose_change(member *self)
{
    room_event change = {.spot = choose_file(self), .overwrite = !one_in(self, 3)};
    if (!one_in(self, 3)) {
        change.act = ACT_PUT;
        change.mark = chronicle_new_mark(self->guest.record, choose_size(self));
        return change;
    }
    bool directory = one_in(self, 4);
    unsigned first = directory ? SPOT_FIRST_DIRECTORY : 0;
    unsigned count = directory ? ROOM_DIRECTORIES : ROOM_FILES;
    uint64_t from = below(self, count);
    change.spot = first + from;
    if (one_in(self, 3))
        return (room_event){.act = ACT_REMOVE, .spot = change.spot};
    change.act = ACT_RENAME;
    change.to = first + (from + 1 + below(self, count - 1)) % count;
    return change;
}

static void submit(member *self, room *where, room_event request)
{
    manner how = {0};
    if (one_in(self, 50))
        how.timeout_ms = 1 + (uint32_t)below(self, HASTY_TIMEOUT_MS);
    if (request.act == ACT_GET && one_in(self, 4)) {
        how.offset = below(self, 1 + below(self, one_in(self, 4) ? RANGE_MAX_BYTES : 4000));
        how.length = below(self, RANGE_MAX_BYTES);
    }
    shoal_id id = visitor_submit(&self->guest, where, request, how);
    if (one_in(self, 200)) {
        usleep((useconds_t)below(self, PAUSE_MAX_US));
        shoal_cancel(self->guest.client, id);
    }
}

static void stream(member *self, room *where)
{
    enum { TWO_PARTS_BYTES = 9 << 20, USUAL_BYTES = 1500000 };
    self->all->streams++;
    if (one_in(self, 2)) {
        visitor_read_stream(&self->guest, where, choose_file(self));
        return;
    }
    size_t size = one_in(self, 16) ? TWO_PARTS_BYTES : below(self, USUAL_BYTES);
    visitor_write_stream(&self->guest, where, choose_file(self),
                         chronicle_new_mark(self->guest.record, size));
}

static void work_in(member *self, room *where)
{
    for (uint64_t left = 1 + below(self, BURST_MAX); left > 0; left--)
        submit(self, where, one_in(self, 3) ? choose_read(self) : choose_change(self));
    if (one_in(self, 100))
        stream(self, where);
}

static void take_turn(member *self)
{
    chronicle *record = self->guest.record;
    work_in(self, one_in(self, 2) ? chronicle_shared_room(record)
                                  : chronicle_own_room(record, self->guest.number));
    room *old = chronicle_kept_room(record, prng_next(&self->random));
    if (old)
        submit(self, old, choose_read(self));
    room *due = chronicle_take_due_room(record);
    if (due) {
        submit(self, due, (room_event){.act = ACT_LIST, .spot = SPOT_ROOM});
        submit(self, due, (room_event){.act = ACT_REMOVE, .spot = SPOT_ROOM});
    }
}

static void *work(void *context)
{
    member *self = context;
    while (!self->all->stopping) {
        if (!self->all->paused)
            take_turn(self);
        usleep((useconds_t)below(self, PAUSE_MAX_US));
    }
    return NULL;
}

static void join_members(crowd *self)
{
    self->stopping = true;
    while (self->running > 0)
        pthread_join(self->members[--self->running].thread, NULL);
}

static void destroy(void *context)
{
    crowd *self = context;
    join_members(self);
    for (size_t i = 0; i < MEMBERS; i++)
        visitor_close(&self->members[i].guest);
    visitor_close(&self->reader);
    free(self);
}

crowd *crowd_start(testbed *bed, chronicle *record)
{
    crowd *self = memory_new(sizeof *self);
    self->bed = bed;
    self->record = record;
    testbed_defer(bed, destroy, self);
    /* With room for a full window of the largest files, so that nothing is refused. */
    shoal_settings settings = {.timeout_ms = TIMEOUT_MS, .max_bytes = 256 << 20};
    for (; self->running < MEMBERS; self->running++) {
        member *next = &self->members[self->running];
        next->guest =
            (visitor){(uint8_t)self->running, testbed_open_client(bed, &settings), record};
        next->all = self;
        next->random.state = prng_next(&bed->random);
        shoal_error error;
        ASSERT_OK(thread_start(&next->thread, "member", work, next, &error), &error);
    }
    return self;
}

void crowd_pause(crowd *self, bool paused)
{
    self->paused = paused;
}

static void wait_for_requests(crowd *self)
{
    WAIT_UNTIL(chronicle_so_far(self->record).in_flight == 0);
}

uint64_t crowd_stop(crowd *self)
{
    self->stopping = true;
    /* First, since a member whose requests never complete would never end. */
    wait_for_requests(self);
    join_members(self);
    wait_for_requests(self);
    return self->streams;
}

void crowd_read_everything(crowd *self)
{
    uint64_t unanswered = chronicle_so_far(self->record).unanswered;
    self->reader = (visitor){MEMBERS, testbed_open_client(self->bed, NULL), self->record};
    room *where;
    for (size_t number = 0; (where = chronicle_room(self->record, number)); number++) {
        visitor_submit(&self->reader, where, (room_event){.act = ACT_LIST, .spot = SPOT_ROOM},
                       (manner){0});
        for (room_spot file = 0; file < ROOM_FILES; file++)
            visitor_submit(&self->reader, where, (room_event){.act = ACT_GET, .spot = file},
                           (manner){0});
    }
    wait_for_requests(self);
    assert_int_equal(chronicle_so_far(self->record).unanswered, unanswered);
}
