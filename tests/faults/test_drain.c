/* A drain moves everything off a node, and never says so unless it has. */
#include "tests/support/copies.h"
#include "tests/support/disk_image.h"
#include "tests/support/healing.h"
#include "tests/support/workload.h"

enum { FILES = 100, SIZE = 100 << 10 };

static subprocess start_drain(testbed_node *node)
{
    return testbed_shoal_start(node->bed,
                               &(subprocess_plan){.arguments = WORDS("node", "drain", node->name)});
}

static void require_drain(testbed_node *node)
{
    subprocess drain = start_drain(node);
    subprocess_result end = subprocess_finish(&drain);
    if (end.status != 0)
        FAIL("the drain failed: %s", end.err);
    subprocess_result_free(&end);
    assert_true(testbed_node_is(node, "drained"));
}

static void drained_node_can_be_switched_off(testbed *bed)
{
    healing_start(bed, 4, NULL);
    testbed_node *leaver = bed->datanodes[0];
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES, SIZE);
    assert_true(copies_on(leaver, book) > 0);

    workload *load = workload_start(bed, book, NULL);
    require_drain(leaver);
    testbed_kill(leaver);
    workload_finish(load);
    ledger_settle_without_failures(book);
    assert_true(copies_number(bed, book, 3));
}

static bool drain_is_stuck(testbed_node *node)
{
    drain_progress progress = {0};
    shoal_error error;
    node_item item = {bytes_of(node->name)};
    ASSERT_OK(testbed_call(node->bed->namenode, &op_drain_progress, &item, &progress, &error),
              &error);
    assert_false(progress.drained);
    return progress.problem.data != NULL;
}

/* The only copy of everything is on the first node, and the second has just joined. Tidying is put
 * off, so that it is the drain that moves things. */
static ledger *start_with_a_source(testbed *bed)
{
    healing_start(bed, 1, "replicas = 1\ntidy_after = 1h\nheartbeat = 1s");
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES, SIZE);
    testbed_add_datanode(bed);
    return book;
}

/* Gives the command, once the NameNode has accepted it. The target is left frozen. */
static subprocess begin_drain_onto_frozen_target(testbed *bed)
{
    testbed_launch(bed);
    drain_progress progress;
    shoal_error error;
    node_item source = {bytes_of(bed->datanodes[0]->name)};
    testbed_freeze(bed->datanodes[1]);
    ASSERT_OK(testbed_call(bed->namenode, &op_drain, &source, &progress, &error), &error);
    return start_drain(bed->datanodes[0]);
}

/* It may wait for the trouble to pass, or give up. */
static void require_no_claim_of_success(subprocess *drain)
{
    if (subprocess_running(drain)) {
        subprocess_kill(drain);
        return;
    }
    subprocess_result end = subprocess_finish(drain);
    assert_int_equal(end.status, 1);
    subprocess_result_free(&end);
}

static void drain_whose_target_dies_keeps_the_source_copy(testbed *bed)
{
    ledger *book = start_with_a_source(bed);
    subprocess drain = begin_drain_onto_frozen_target(bed);
    healing_lose(bed->datanodes[1]);
    WAIT_UNTIL(drain_is_stuck(bed->datanodes[0]));
    require_no_claim_of_success(&drain);
    assert_int_equal(copies_on(bed->datanodes[0], book), FILES);

    testbed_launch(bed);
    require_drain(bed->datanodes[0]);
    testbed_kill(bed->datanodes[0]);
    ledger_verify(book);
}

static void drain_whose_target_fills_keeps_the_source_copy(testbed *bed)
{
    ledger *book = start_with_a_source(bed);
    disk_image *target = disk_image_for(bed->datanodes[1], 64 << 20);
    subprocess drain = begin_drain_onto_frozen_target(bed);
    disk_image_fill(target, SIZE);
    testbed_thaw(bed->datanodes[1]);
    WAIT_UNTIL(drain_is_stuck(bed->datanodes[0]));
    require_no_claim_of_success(&drain);
    assert_int_equal(copies_on(bed->datanodes[0], book), FILES);

    disk_image_unfill(target);
    WAIT_UNTIL(testbed_node_is(bed->datanodes[0], "drained"));
    testbed_kill(bed->datanodes[0]);
    ledger_verify(book);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(drained_node_can_be_switched_off),
        TESTBED_TEST(drain_whose_target_dies_keeps_the_source_copy),
        TESTBED_TEST(drain_whose_target_fills_keeps_the_source_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
