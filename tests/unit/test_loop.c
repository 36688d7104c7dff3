/* The event loop's timers and tasks, the work pool, the meter and the wake policy. */
#include "tests/support/test.h"

#include "src/base/clock.h"
#include "src/base/random.h"
#include "src/net/loop.h"
#include "src/server/meter.h"
#include "src/server/wake_policy.h"
#include "src/server/work_pool.h"

enum { COUNT = 2000 };

typedef struct {
    loop *events;
    work_pool *pool;
    size_t expected;
    size_t done;
    int64_t latest_due_us;
    bool in_order;
} progress;

typedef struct {
    loop_timer timer;
    task work;
    progress *all;
    size_t position;
    bool stopped;
} job;

static void count_done(progress *all, bool in_order)
{
    all->in_order &= in_order;
    if (++all->done == all->expected)
        loop_stop(all->events);
}

static void on_timer(loop_timer *timer)
{
    job *self = CONTAINER_OF(timer, job, timer);
    progress *all = self->all;
    count_done(all, !self->stopped && timer->due_us >= all->latest_due_us &&
                        clock_now_us() >= timer->due_us);
    all->latest_due_us = timer->due_us;
}

static void timers_fire_in_order_unless_stopped(void **state)
{
    (void)state;
    static job jobs[COUNT];
    prng random = {test_seed()};
    progress all = {.in_order = true};
    assert_int_equal(loop_new(&all.events, NULL), SHOAL_OK);
    for (size_t step = 0; step < 5 * (size_t)COUNT; step++) {
        job *next = &jobs[prng_below(&random, COUNT)];
        next->all = &all;
        all.expected -= loop_timer_running(&next->timer);
        next->stopped = prng_below(&random, 4) == 0;
        all.expected += !next->stopped;
        if (next->stopped)
            loop_timer_stop(all.events, &next->timer);
        else
            loop_timer_start(all.events, &next->timer,
                             loop_now_us(all.events) + (int64_t)prng_below(&random, 30000),
                             on_timer);
    }
    loop_run(all.events);
    assert_true(all.in_order);
    assert_int_equal(all.done, all.expected);
    loop_destroy(&all.events);
}

static void on_returned(task *work)
{
    job *self = CONTAINER_OF(work, job, work);
    count_done(self->all, self->position == self->all->done);
}

static void post_back(void *context, task_list *batch)
{
    for (task *work; (work = task_list_pop(batch));)
        loop_post(((progress *)context)->events, work, on_returned);
}

static void tasks_keep_their_order_through_a_pool_and_back(void **state)
{
    (void)state;
    static job jobs[COUNT];
    progress all = {.expected = COUNT, .in_order = true};
    assert_int_equal(loop_new(&all.events, NULL), SHOAL_OK);
    all.pool = work_pool_new_batching("test", post_back, &all);
    for (size_t i = 0; i < COUNT; i++) {
        if (i == COUNT - 10)
            work_pool_stop(all.pool); /* the rest are still served */
        jobs[i] = (job){.all = &all, .position = i};
        work_pool_push(all.pool, &jobs[i].work, NULL);
    }
    loop_run(all.events);
    assert_true(all.in_order);
    assert_int_equal(all.done, COUNT);
    work_pool_destroy(&all.pool);
    loop_destroy(&all.events);
}

static void meter_gives_recent_rates_and_percentiles(void **state)
{
    (void)state;
    static meter recent;
    int64_t now_us = 100 * US_PER_S;
    for (unsigned i = 0; i < 10000; i++, now_us += 1000)
        meter_record(&recent, now_us, 2, 4096, i % 50 ? 300 : 20000);
    server_stats stats;
    meter_read(&recent, now_us, &stats);
    assert_int_equal(stats.requests_per_s, 2000);
    assert_int_equal(stats.bytes_per_s, 4096000);
    assert_in_range(stats.p50_us, 300 * 49 / 50, 300);
    assert_in_range(stats.p99_us, 20000 * 49 / 50, 20000);

    meter_read(&recent, now_us + 3 * US_PER_S, &stats);
    assert_int_equal(stats.requests_per_s + stats.bytes_per_s + stats.p99_us, 0);
}

/* Feeds it `rate` requests a second for `span_ms`, and says whether it then is gentle. */
static bool is_gentle_after(wake_policy *pace, int64_t *now_us, size_t rate, int64_t span_ms)
{
    for (int64_t step = 0; step < span_ms; step++)
        wake_policy_note(pace, *now_us += US_PER_MS, rate / 1000);
    return pace->gentle;
}

static void threads_wake_gently_only_while_that_pays(void **state)
{
    (void)state;
    wake_policy pace = {0};
    int64_t now_us = 100 * US_PER_S;
    assert_false(is_gentle_after(&pace, &now_us, 3000, 1000));
    assert_true(is_gentle_after(&pace, &now_us, 40000, 250));

    now_us += 10 * US_PER_S; /* a pause ends it, but is not held against it */
    assert_false(is_gentle_after(&pace, &now_us, 1000, 1));
    assert_true(is_gentle_after(&pace, &now_us, 40000, 250));

    now_us += 100 * US_PER_MS; /* nor is one slow sync */
    assert_true(is_gentle_after(&pace, &now_us, 40000, 500));

    assert_false(is_gentle_after(&pace, &now_us, 2000, 1000));
    assert_false(is_gentle_after(&pace, &now_us, 40000, 2000));
    assert_true(is_gentle_after(&pace, &now_us, 40000, 1500));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_in_order_unless_stopped),
        cmocka_unit_test(tasks_keep_their_order_through_a_pool_and_back),
        cmocka_unit_test(threads_wake_gently_only_while_that_pays),
        cmocka_unit_test(meter_gives_recent_rates_and_percentiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
