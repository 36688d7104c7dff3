#include "tests/support/cli_run.h"
#include "tests/support/console.h"

#include <signal.h>
#include <stdlib.h>

#define LEAVES_ALTERNATE_SCREEN "\033[?25h\033[?1049l"

static json_t *node_in(const json_t *report, const testbed_node *node)
{
    const json_t *nodes = json_object_get(report, "nodes");
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (strcmp(cli_text(json_array_get(nodes, i), "address"), node->address) == 0)
            return json_array_get(nodes, i);
    return NULL;
}

static const char *state_in(const json_t *report, const testbed_node *node)
{
    return node_in(report, node) ? cli_text(node_in(report, node), "state") : "unlisted";
}

/* Status gives a server only so long to answer, so on a loaded machine one run proves little. */
static json_t *report_when(testbed *bed, int exit_status, const testbed_node *node,
                           const char *state)
{
    for (test_wait waiting = {0};; test_wait_pause(&waiting, __FILE__, __LINE__, state)) {
        subprocess_result result = testbed_shoal(bed, WORDS("status", "--json"));
        json_t *report = cli_json(bed, result.out);
        bool reached = result.status == exit_status && strcmp(state_in(report, node), state) == 0;
        subprocess_result_free(&result);
        if (reached)
            return report;
    }
}

static void start_with_a_file(testbed *bed, unsigned brokers)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 3, .brokers = brokers});
    shoal_error error;
    ASSERT_OK(shoal_put(bed->client, "/a", "hello", 5, &error), &error);
}

static void health_and_exit_status_follow_the_cluster(testbed *bed)
{
    start_with_a_file(bed, 1);
    json_t *report = report_when(bed, 0, bed->brokers[0], "up");
    assert_string_equal(cli_text(report, "health"), "ok");
    assert_int_equal(cli_number(report, "files"), 1);
    assert_int_equal(cli_number(report, "bytes"), 5);
    assert_int_equal(cli_number(json_object_get(report, "volumes"), "missing"), 0);
    assert_int_equal(json_array_size(json_object_get(report, "nodes")), 5);
    const json_t *node = node_in(report, bed->datanodes[0]);
    assert_ptr_equal(node, json_array_get(json_object_get(report, "nodes"), 1));
    assert_string_equal(cli_text(node, "name"), "datanode1");
    assert_string_equal(cli_text(node, "role"), "datanode");
    assert_string_equal(cli_text(node, "version"), SHOAL_VERSION);
    assert_true(cli_number(node, "free_bytes") > 0);

    testbed_kill(bed->datanodes[1]);
    report = report_when(bed, 1, bed->datanodes[1], "down");
    assert_string_equal(cli_text(report, "health"), "degraded");
    ASSERT_CONTAINS(cli_text(report, "summary"), "datanode2 is down");

    testbed_kill(bed->datanodes[0]);
    testbed_kill(bed->datanodes[2]);
    assert_string_equal(cli_text(report_when(bed, 2, bed->namenode, "up"), "health"), "critical");

    testbed_kill(bed->namenode);
    report = report_when(bed, 2, bed->namenode, "down");
    assert_string_equal(cli_text(report, "health"), "unreachable");
    assert_true(json_is_null(json_object_get(report, "files")));

    testbed_launch(bed);
    report_when(bed, 0, bed->datanodes[1], "up");
}

/* The timers are so long that the test could not end if status waited on either of them. */
static void frozen_servers_are_reported_without_waiting_for_them(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 3,
                                       .namenode_settings = "heartbeat = 30s",
                                       .client_settings = "timeout = 10m"});
    testbed_freeze(bed->datanodes[0]);
    json_t *report = report_when(bed, 1, bed->datanodes[0], "silent");
    assert_true(json_is_null(json_object_get(node_in(report, bed->datanodes[0]), "version")));
    testbed_freeze(bed->namenode);
    ASSERT_CONTAINS(CLI(bed, 2, "status")->out, "is not answering");
    testbed_thaw(bed->namenode);
    testbed_thaw(bed->datanodes[0]);
}

static void unreadable_config_is_not_mistaken_for_degraded(testbed *bed)
{
    ASSERT_CONTAINS(CLI(bed, 2, "status", "--config", "none.conf")->err, "none.conf");
}

static bool last_report_has(const subprocess *watcher, const testbed_node *node, const char *state)
{
    char *lines = subprocess_output(watcher);
    char *end = strrchr(lines, '\n');
    bool found = false;
    if (end) {
        *end = 0;
        const char *before = strrchr(lines, '\n');
        found = strcmp(state_in(cli_json(node->bed, before ? before : lines), node), state) == 0;
    }
    free(lines);
    return found;
}

static void watcher_keeps_asking_the_nodes_while_the_namenode_is_down(testbed *bed)
{
    start_with_a_file(bed, 0);
    subprocess watcher =
        testbed_shoal_start(bed, &(subprocess_plan){.arguments = WORDS("status", "-w", "--json")});
    WAIT_UNTIL(last_report_has(&watcher, bed->datanodes[0], "up"));
    testbed_kill(bed->namenode);
    WAIT_UNTIL(last_report_has(&watcher, bed->namenode, "down"));
    testbed_kill(bed->datanodes[0]);
    WAIT_UNTIL(last_report_has(&watcher, bed->datanodes[0], "down") &&
               last_report_has(&watcher, bed->datanodes[1], "up"));
    subprocess_signal(&watcher, SIGTERM);
    assert_null(strchr(cli_finish(bed, 2, &watcher)->out, '\033'));
}

static void watch_follows_resizes_and_gives_the_terminal_back(testbed *bed)
{
    start_with_a_file(bed, 0);
    console *person = console_start(bed, WORDS("status", "--watch"), NULL);
    console_wait_for(person, "Your data is safe:");
    console_wait_for(person, "requests/s");
    assert_false(console_is_cooked(person));
    assert_null(strstr(console_text(person), "ADDRESS"));
    console_resize(person, 160, 40);
    console_wait_for(person, "ADDRESS");
    console_wait_for(person, "\033[40H");

    console_type(person, "\032"); /* Ctrl-Z */
    console_wait_for(person, LEAVES_ALTERNATE_SCREEN);
    assert_true(console_is_cooked(person));
    console_forget(person);
    WAIT_UNTIL(kill(person->pid, SIGCONT) == 0 && strstr(console_text(person), "datanode3"));

    testbed_kill(bed->namenode);
    console_wait_for(person, "Cannot tell");
    console_forget(person);
    console_type(person, "q");
    assert_int_equal(console_finish(person), 2);
    ASSERT_CONTAINS(console_text(person), LEAVES_ALTERNATE_SCREEN);
    assert_true(console_is_cooked(person));

    person = console_start(bed, WORDS("status", "--watch"), NULL);
    console_wait_for(person, "Cannot tell");
    console_type(person, "\003"); /* Ctrl-C */
    assert_int_equal(console_finish(person), 2);
    ASSERT_CONTAINS(console_text(person), LEAVES_ALTERNATE_SCREEN);
    assert_true(console_is_cooked(person));
}

static bool is_coloured(testbed *bed, const char *variable)
{
    console *person = console_start(bed, WORDS("status"), variable);
    assert_int_equal(console_finish(person), 2);
    ASSERT_CONTAINS(console_text(person), "NODE");
    return strchr(console_text(person), '\033') != NULL;
}

static void colour_needs_a_terminal_that_wants_it(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){0});
    assert_true(is_coloured(bed, NULL));
    assert_false(is_coloured(bed, "NO_COLOR=1"));
    assert_false(is_coloured(bed, "TERM=dumb"));
    assert_null(strchr(CLI(bed, 2, "status")->out, '\033'));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(health_and_exit_status_follow_the_cluster),
        TESTBED_TEST(frozen_servers_are_reported_without_waiting_for_them),
        TESTBED_TEST(unreadable_config_is_not_mistaken_for_degraded),
        TESTBED_TEST(watcher_keeps_asking_the_nodes_while_the_namenode_is_down),
        TESTBED_TEST(watch_follows_resizes_and_gives_the_terminal_back),
        TESTBED_TEST(colour_needs_a_terminal_that_wants_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
