#include "tests/support/cli_run.h"
#include "tests/support/copies.h"
#include "tests/support/healing.h"

#include <stdlib.h>

enum { FILES = 12, FILE_BYTES = 20000 };

static ledger *start_with_files(testbed *bed)
{
    testbed_launch(bed);
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES, FILE_BYTES);
    healing_wait(bed);
    return book;
}

static testbed_node *add_node_with_room(testbed *bed)
{
    testbed_node *node = testbed_add_datanode(bed);
    testbed_run(node);
    WAIT_UNTIL(testbed_node_status(node).free_bytes > 0 &&
               testbed_node_status(node).problems.count == 0);
    return node;
}

static void check_mends_what_it_can_and_names_the_rest(testbed *bed)
{
    healing_prepare(bed, 3, NULL);
    ledger *book = start_with_files(bed);
    ASSERT_CONTAINS(CLI(bed, 0, "check")->out, "Every file is readable.");
    ASSERT_CONTAINS(CLI(bed, 1, "check", "--missing", "/none")->err, "/none");

    copies_damage(bed->datanodes[0], book, 1, 0);
    json_t *report = cli_json(bed, CLI(bed, 0, "check", "--json", ledger_path(1).text)->out);
    assert_int_equal(cli_number(report, "volumes"), 1);
    assert_int_equal(cli_number(report, "chunks_mended"), 1);
    assert_true(json_is_true(json_object_get(report, "ok")));
    assert_true(copies_node_has(bed->datanodes[0], book, 1));

    for (size_t i = 0; i < 3; i++)
        copies_damage(bed->datanodes[i], book, 2, 0);
    CLI(bed, 0, "check", "--missing");
    char *line = memory_format("lost\t%s\n", ledger_path(2).text);
    const char *text = CLI(bed, 1, "check")->out;
    ASSERT_CONTAINS(text, line);
    ASSERT_CONTAINS(text, "1 file is beyond repair");
    free(line);

    report = cli_json(bed, CLI(bed, 1, "check", "--missing", "--json")->out);
    const json_t *files = json_object_get(report, "unreadable");
    assert_int_equal(json_array_size(files), 1);
    assert_string_equal(cli_text(json_array_get(files, 0), "path"), ledger_path(2).text);
    CLI(bed, 0, "check", ledger_path(3).text);
}

static void lost_files_are_named_in_the_trash_and_again_once_restored(testbed *bed)
{
    healing_prepare(bed, 1, "replicas = 1\nreclaim_after = 1h");
    ledger *book = start_with_files(bed);
    SHOAL_SUCCEEDS(bed, "mkdir", "/tree/d");
    SHOAL_SUCCEEDS(bed, "mv", ledger_path(1).text, "/tree/d/lost");
    SHOAL_SUCCEEDS(bed, "mv", ledger_path(2).text, "/alone");
    SHOAL_SUCCEEDS(bed, "mv", ledger_path(3).text, "/tree/whole");
    SHOAL_SUCCEEDS(bed, "rm", "-r", "/tree", "/alone");
    copies_damage(bed->datanodes[0], book, 1, 0);
    copies_damage(bed->datanodes[0], book, 2, 0);

    const char *text = CLI(bed, 0, "check")->out;
    ASSERT_CONTAINS(text, "trash\t/alone\ntrash\t/tree/d/lost\nVerified");
    ASSERT_CONTAINS(text, "2 files in the trash cannot be read");
    json_t *report = cli_json(bed, CLI(bed, 0, "check", "--missing", "--json")->out);
    assert_int_equal(json_array_size(json_object_get(report, "unreadable")), 0);
    assert_int_equal(json_array_size(json_object_get(report, "unreadable_in_trash")), 2);

    SHOAL_SUCCEEDS(bed, "trash", "restore", "/tree");
    ASSERT_CONTAINS(CLI(bed, 1, "check", "--missing")->out, "lost\t/tree/d/lost\ntrash\t/alone\n");

    SHOAL_SUCCEEDS(bed, "rm", "-r", "/tree");
    SHOAL_SUCCEEDS(bed, "trash", "empty");
    ASSERT_CONTAINS(CLI(bed, 0, "check", "--missing")->out, "belong to no file");
}

static void last_copies_on_a_stopped_node_are_offline_and_not_forgotten(testbed *bed)
{
    healing_prepare(bed, 1, "replicas = 1");
    start_with_files(bed);
    healing_lose(bed->datanodes[0]);
    ASSERT_CONTAINS(CLI(bed, 1, "check", "--missing")->out, "12 files are offline");
    ASSERT_CONTAINS(CLI(bed, 1, "check")->out, "12 files are offline");
    ASSERT_CONTAINS(CLI(bed, 1, "node", "forget", "datanode1")->err, "shoal check --missing");
    testbed_launch(bed);
    WAIT_UNTIL(cli_status(bed, WORDS("check")) == 0);
}

static void drained_node_can_be_switched_off_and_forgotten(testbed *bed)
{
    healing_prepare(bed, 3, NULL);
    ledger *book = start_with_files(bed);
    assert_string_equal(CLI(bed, 1, "node", "drain", "datanode1")->out, "");
    ASSERT_CONTAINS(CLI(bed, 1, "node", "drain", "datanode9")->err, "lists the nodes");
    ASSERT_CONTAINS(CLI(bed, 2, "node", "drian", "datanode1")->err, "did you mean 'drain'?");

    add_node_with_room(bed);
    CLI(bed, 0, "node", "drain", "--no-wait", "datanode2");
    CLI(bed, 0, "node", "undrain", "datanode2");
    assert_true(testbed_node_is(bed->datanodes[1], "up"));

    assert_string_equal(CLI(bed, 0, "node", "drain", "datanode1")->out,
                        "datanode1 is drained, and may be switched off.\n");
    CLI(bed, 1, "node", "forget", "datanode1");
    testbed_kill(bed->datanodes[0]);
    assert_true(copies_number(bed, book, 3));
    WAIT_UNTIL(cli_status(bed, WORDS("status")) == 0);
    WAIT_UNTIL(cli_status(bed, WORDS("node", "forget", "datanode1")) == 0);
    assert_null(testbed_node_status(bed->datanodes[0]).name.data);
}

static void drain_that_loses_its_target_does_not_claim_success(testbed *bed)
{
    healing_prepare(bed, 1, "replicas = 1\nheartbeat = 5s");
    ledger *book = start_with_files(bed);
    testbed_node *target = add_node_with_room(bed);
    char *hasty = memory_format("[client]\nnamenode = %s\ntimeout = 2s\n", bed->namenode->address);
    scratch_write(bed->client_config.text, bytes_of(hasty));
    free(hasty);

    testbed_freeze(target); /* so that the drain is accepted, and cannot finish */
    subprocess drain = testbed_shoal_start(
        bed, &(subprocess_plan){.arguments = WORDS("node", "drain", "datanode1")});
    WAIT_UNTIL(testbed_node_is(bed->datanodes[0], "draining"));
    testbed_kill(target);
    const subprocess_result *result = cli_finish(bed, 1, &drain);
    assert_string_equal(result->out, "");
    ASSERT_CONTAINS(result->err, "is held up");
    ASSERT_CONTAINS(result->err, "Do not switch the node off.");
    assert_int_equal(copies_on(bed->datanodes[0], book), FILES);
}

/* Whether status tells of the wiped disk. It must then say what to do, and only once. */
static bool status_advises_on_wiped_disk(testbed *bed)
{
    subprocess_result status = testbed_shoal(bed, WORDS("status", "--json"));
    json_t *report = cli_json(bed, status.out);
    subprocess_result_free(&status);
    if (!strstr(cli_text(report, "summary"), "may be wiped"))
        return false;
    assert_null(strstr(cli_text(report, "summary"), "replace-disk"));
    ASSERT_CONTAINS(cli_text(report, "advice"), "replace-disk datanode1");
    return true;
}

static void wiped_disk_comes_back_on_the_operators_word(testbed *bed)
{
    healing_prepare(bed, 3, NULL);
    ledger *book = start_with_files(bed);
    testbed_node *node = bed->datanodes[0];
    CLI(bed, 1, "node", "replace-disk", "datanode1");
    healing_lose(node);
    scratch_remove(node->data_dir.text);
    testbed_run(node);
    WAIT_UNTIL(testbed_node_is(node, "up") && testbed_node_status(node).problems.count > 0);
    WAIT_UNTIL(status_advises_on_wiped_disk(bed));
    WAIT_UNTIL(testbed_logged(node, "replace-disk"));
    assert_false(testbed_logged(bed->datanodes[1], "replace-disk")); /* its folder was new */

    ASSERT_CONTAINS(CLI(bed, 0, "node", "replace-disk", "datanode1")->out, node->data_dir.text);
    WAIT_UNTIL(cli_status(bed, WORDS("status")) == 0);
    assert_int_equal(copies_on(node, book), FILES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(check_mends_what_it_can_and_names_the_rest),
        TESTBED_TEST(lost_files_are_named_in_the_trash_and_again_once_restored),
        TESTBED_TEST(last_copies_on_a_stopped_node_are_offline_and_not_forgotten),
        TESTBED_TEST(drained_node_can_be_switched_off_and_forgotten),
        TESTBED_TEST(drain_that_loses_its_target_does_not_claim_success),
        TESTBED_TEST(wiped_disk_comes_back_on_the_operators_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
