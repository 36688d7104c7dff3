#include "tests/support/workload.h"

#include "src/base/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_LARGEST_SIZE = 64 << 10, DEFAULT_IN_FLIGHT = 16, DEFAULT_PAUSE_US = 2000 };
enum { PUT_PERCENT = 50, REMOVE_PERCENT = 15, SIZE_HALVINGS = 10, ROOM_WAIT_MS = 20 };

struct workload {
    ledger *book;
    workload_plan plan;
    shoal *client;
    prng random;
    pthread_t thread;
    atomic_bool stopping;
};

static size_t pick_size(workload *self)
{
    size_t limit = self->plan.largest_size >> prng_below(&self->random, SIZE_HALVINGS);
    return prng_below(&self->random, limit + 1);
}

static void submit_one(workload *self)
{
    size_t file = prng_below(&self->random, ledger_size(self->book));
    uint64_t percent = prng_below(&self->random, 100);
    if (ledger_busy(self->book, file))
        return;
    if (percent < PUT_PERCENT)
        ledger_put(self->book, self->client, file, pick_size(self));
    else if (percent < PUT_PERCENT + REMOVE_PERCENT)
        ledger_remove(self->book, self->client, file);
    else
        ledger_get(self->book, self->client, file);
}

/* It never waits long for a file or for room, so that it can be stopped while the servers are. */
static void *run_requests(void *context)
{
    workload *self = context;
    while (!self->stopping) {
        if (shoal_wait_for_room(self->client, self->plan.largest_size, ROOM_WAIT_MS, NULL) ==
            SHOAL_OK)
            submit_one(self);
        usleep(self->plan.pause_us);
    }
    return NULL;
}

static void stop(workload *self, uint32_t wait_ms)
{
    if (atomic_exchange(&self->stopping, true))
        return;
    pthread_join(self->thread, NULL);
    shoal_close(&self->client, wait_ms, NULL);
}

void workload_finish(workload *self)
{
    stop(self, TEST_PATIENCE_MS);
}

void workload_abandon(workload *self)
{
    stop(self, 0);
}

static void destroy(void *self)
{
    workload_abandon(self);
    free(self);
}

static workload_plan with_defaults(workload_plan plan)
{
    plan.largest_size = plan.largest_size ? plan.largest_size : DEFAULT_LARGEST_SIZE;
    plan.in_flight = plan.in_flight ? plan.in_flight : DEFAULT_IN_FLIGHT;
    plan.pause_us = plan.pause_us ? plan.pause_us : DEFAULT_PAUSE_US;
    return plan;
}

workload *workload_start(testbed *bed, ledger *book, const workload_plan *plan)
{
    workload *self = memory_new(sizeof *self);
    self->book = book;
    self->plan = with_defaults(plan ? *plan : (workload_plan){0});
    self->random.state = prng_next(&bed->random);
    self->client = testbed_open_client(bed, &(shoal_settings){.max_requests = self->plan.in_flight,
                                                              .timeout_ms = self->plan.timeout_ms});
    shoal_error error;
    ASSERT_OK(thread_start(&self->thread, "workload", run_requests, self, &error), &error);
    testbed_defer(bed, destroy, self);
    return self;
}

void workload_advance(workload *self, uint64_t changes)
{
    uint64_t goal = ledger_so_far(self->book).changes + changes;
    WAIT_UNTIL(ledger_so_far(self->book).changes >= goal);
}
