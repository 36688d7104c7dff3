#include "tests/support/healing.h"

static void hasten(testbed_node *namenode, const char *settings)
{
    testbed_configure(namenode,
                      "volume_size = %d\n"
                      "volume_slots = %d\n"
                      "heartbeat = 100ms\n"
                      "lease_time = 1s\n"
                      "reclaim_after = 200ms\n"
                      "tidy_after = 100ms",
                      HEALING_VOLUME_BYTES, HEALING_VOLUME_SLOTS);
    if (settings)
        testbed_configure(namenode, "%s", settings);
}

void healing_prepare_as(testbed *bed, const testbed_plan *plan, const char *settings)
{
    testbed_prepare(bed, plan);
    for (size_t i = 0; i < bed->namenode_count; i++)
        hasten(bed->namenodes[i], settings);
}

void healing_prepare(testbed *bed, unsigned datanodes, const char *settings)
{
    healing_prepare_as(bed, &(testbed_plan){.datanodes = datanodes}, settings);
}

void healing_start(testbed *bed, unsigned datanodes, const char *settings)
{
    healing_prepare(bed, datanodes, settings);
    testbed_launch(bed);
}

static bool is_whole(testbed *bed)
{
    cluster_status status = testbed_status(bed);
    return !status.refusal.data && status.under_replicated == 0 && status.missing == 0 &&
           status.repair_volumes == 0;
}

void healing_wait(testbed *bed)
{
    testbed_wait_ready(bed);
    WAIT_UNTIL(is_whole(bed));
}

static bool check_has_ended(testbed *bed, check_progress *progress)
{
    check_progress_item item = {progress->check};
    shoal_error error;
    ASSERT_OK(testbed_call(bed->namenode, &op_check_progress, &item, progress, &error), &error);
    return progress->volumes_left == 0;
}

check_progress healing_check(testbed *bed)
{
    check_progress progress = {0};
    shoal_error error;
    ASSERT_OK(testbed_call(bed->namenode, &op_check, &(check_item){.all = true}, &progress, &error),
              &error);
    WAIT_UNTIL(check_has_ended(bed, &progress));
    return progress;
}

void healing_lose(testbed_node *node)
{
    testbed_kill(node);
    WAIT_UNTIL(testbed_node_is(node, "down") || testbed_node_is(node, "dead"));
}

static uint64_t uptime_ms(testbed_node *node)
{
    server_stats stats = {0};
    shoal_error error;
    ASSERT_OK(testbed_call(node, &op_stats, NULL, &stats, &error), &error);
    return stats.uptime_ms;
}

void healing_let_run(testbed_node *node, uint64_t time_ms)
{
    uint64_t goal_ms = uptime_ms(node) + time_ms;
    WAIT_UNTIL(uptime_ms(node) >= goal_ms);
}
