/* Clients work a cluster while it is being broken, and all that they saw must keep the promises. */
#include "src/base/clock.h"
#include "tests/chaos/crowd.h"
#include "tests/chaos/nemesis.h"
#include "tests/support/copies.h"
#include "tests/support/healing.h"
#include "tests/support/mirror.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_SECONDS = 20, SECONDS_MAX = 3600, CHANGES_MIN = 200, ROUNDS_PER_RECOVERY = 12 };

static int64_t run_seconds;
static bool ran_as_root;

static void destroy_chronicle(void *record)
{
    chronicle_destroy(&(chronicle *){record});
}

static void report_requests(chronicle_tally tally, uint64_t streams)
{
    printf("requests:   ");
    for (room_act act = 0; act < ACT_COUNT; act++)
        printf(" %" PRIu64 " %s,", tally.by_act[act], room_act_name(act));
    printf(" of which %" PRIu64 " streams, in %" PRIu64 " rooms\n", streams, tally.rooms);
    printf("outcomes:   ");
    for (shoal_status status = 0; status < COUNT_OF(tally.by_status); status++) {
        if (tally.by_status[status] > 0)
            printf("%s %" PRIu64 " %s", status ? "," : "", tally.by_status[status],
                   shoal_status_name(status));
    }
    printf("\n");
}

static void require_good_history(chronicle *record)
{
    size_t bad = chronicle_judge(record);
    if (bad > 0)
        FAIL("rooms with a history that breaks a promise: %zu", bad);
}

static void require_success(testbed *bed, const char *const *command)
{
    subprocess_result result = testbed_shoal(bed, command);
    if (result.status != 0)
        FAIL("shoal %s ended with status %d:\n%s%s", command[0], result.status, result.out,
             result.err);
    subprocess_result_free(&result);
}

/* Nothing that a crash or a failed request left behind may hold on to space. */
static void require_no_leak(testbed *bed)
{
    enum { EMPTY_FOLDER_BYTES = 32 << 10 };
    require_success(bed, WORDS("rm", "-r", "--purge", "/rooms"));
    WAIT_UNTIL(testbed_status(bed).files == 0 && testbed_status(bed).bytes == 0);
    for (size_t i = 0; i < bed->datanode_count; i++)
        WAIT_UNTIL(copies_disk_bytes(bed->datanodes[i]->data_dir.text) < EMPTY_FOLDER_BYTES);
}

/* Once the clients are done, since a lone NameNode's disk takes its last second with it. */
static void lose_and_recover_metadata(testbed *bed)
{
    WAIT_UNTIL(testbed_status(bed).metadata_lag_ms == 0);
    mirror_lose_namenode(bed);
    mirror_recover(bed, 0, NULL);
    testbed_launch(bed);
    require_success(bed, WORDS("reclaim", "resume"));
    healing_wait(bed);
    printf("recovery:    the NameNode's disk was lost, and rebuilt from the DataNodes\n");
}

static bool metadata_is_safe(testbed *bed)
{
    cluster_status status = testbed_status(bed);
    return !status.failover_problem.data && !status.metadata_problem.data;
}

/* Gives the time that it was at work. Recoveries are left out, since the clients rest for them: a
 * check that had to yield to clients would take up much of the run. */
static int64_t run_rounds(nemesis *enemy, crowd *clients)
{
    int64_t lasted_us = 0;
    for (unsigned round = 0;
         lasted_us < run_seconds * US_PER_S || !nemesis_has_tried_everything(enemy); round++) {
        if (round > 0 && round % ROUNDS_PER_RECOVERY == 0) {
            crowd_pause(clients, true);
            nemesis_require_recovery(enemy);
            crowd_pause(clients, false);
        }
        int64_t began_us = clock_now_us();
        nemesis_run_round(enemy);
        lasted_us += clock_now_us() - began_us;
    }
    return lasted_us;
}

static void run_chaos(testbed *bed, nemesis *enemy)
{
    chronicle *record = chronicle_new();
    testbed_defer(bed, destroy_chronicle, record);
    crowd *clients = crowd_start(bed, record);
    int64_t lasted_s = run_rounds(enemy, clients) / US_PER_S;

    /* The clients that lived through it all must get on again, unaided. */
    uint64_t changes = chronicle_so_far(record).changes;
    WAIT_UNTIL(chronicle_so_far(record).changes >= changes + CHANGES_MIN);
    uint64_t streams = crowd_stop(clients);
    printf("lasted:      %" PRId64 " s\n", lasted_s);
    report_requests(chronicle_so_far(record), streams);
    require_good_history(record);

    nemesis_require_recovery(enemy);
    nemesis_report(enemy);
    if (bed->etcd_count == 0)
        lose_and_recover_metadata(bed);
    crowd_read_everything(clients);
    require_good_history(record);
    require_success(bed, WORDS("check"));
    WAIT_UNTIL(metadata_is_safe(bed));
    require_success(bed, WORDS("status"));
    require_no_leak(bed);
    printf("Every promise was kept, and the cluster is healthy.\n");
}

static void promises_hold_through_every_fault(testbed *bed)
{
    nemesis *enemy = nemesis_start(bed, true, false);
    ran_as_root = true;
    run_chaos(bed, enemy);
}

static void promises_hold_through_the_faults_that_need_no_root(testbed *bed)
{
    run_chaos(bed, nemesis_start(bed, false, false));
}

static void promises_hold_with_failover_through_every_fault(testbed *bed)
{
    nemesis *enemy = nemesis_start(bed, true, true);
    ran_as_root = true;
    run_chaos(bed, enemy);
}

static void promises_hold_with_failover_through_the_faults_that_need_no_root(testbed *bed)
{
    run_chaos(bed, nemesis_start(bed, false, true));
}

/* The second runs only if the first was skipped. */
static int run_either(struct CMUnitTest as_root, struct CMUnitTest otherwise)
{
    const struct CMUnitTest full[] = {as_root};
    const struct CMUnitTest reduced[] = {otherwise};
    ran_as_root = false;
    int failures = cmocka_run_group_tests(full, NULL, NULL);
    return failures || ran_as_root ? failures : cmocka_run_group_tests(reduced, NULL, NULL);
}

static bool read_seconds(const char *text)
{
    char *end = NULL;
    run_seconds = text && *text ? strtoll(text, &end, 10) : DEFAULT_SECONDS;
    return (!end || !*end) && run_seconds >= 1 && run_seconds <= SECONDS_MAX;
}

int main(void)
{
    if (!read_seconds(getenv("CHAOS_SECONDS"))) {
        (void)fprintf(stderr, "SECONDS must be a whole number from 1 to %d\n", SECONDS_MAX);
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(promises_hold_through_every_fault),
        TESTBED_TEST(promises_hold_through_the_faults_that_need_no_root),
        TESTBED_TEST(promises_hold_with_failover_through_every_fault),
        TESTBED_TEST(promises_hold_with_failover_through_the_faults_that_need_no_root),
    };
    int failures = run_either(tests[0], tests[1]);
    /* `make chaos` sets that variable, if only to nothing. `make test` has time for one mode. */
    if (getenv("CHAOS_SECONDS") || test_at_full_size())
        failures += run_either(tests[2], tests[3]);
    return failures;
}
