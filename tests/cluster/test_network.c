/* A cluster from `shoal init` on several machines, with keys added as docs/security.md says. */
#include "tests/support/lan.h"
#include "tests/support/script.h"

#include <signal.h>
#include <stdlib.h>

#define NAME "payroll-for-june"
#define CONTENT "the-launch-code-is"

enum { STORES = 3, DESK = 4, SERVERS = 1 + 2 * STORES, LARGE_BYTES = 3000000 };

/* Small files go to each replica, large ones are forwarded, and the broker has a protocol too. */
static const char TRAFFIC[] = "echo " CONTENT " >small; head -c 3000000 <(yes " CONTENT ") >large\n"
                              "shoal put small large /" NAME "/; shoal ls -R / >listing\n"
                              "for f in small large; do shoal cat /" NAME "/$f | cmp - $f; done\n"
                              "\"${PYTHON:-python3}\" -B -c 'import shoal; c = shoal.Client()\n"
                              "c.put(\"/" NAME "/copy\", c.get(\"/" NAME
                              "/small\"))'; shoal cat /" NAME "/copy | cmp - small";

static bool holds(bytes captured, const char *text)
{
    return memmem(captured.data, captured.size, text, strlen(text)) != NULL;
}

/* Gives the command back, having checked that the page has it. */
static const char *documented(const char *command)
{
    buffer page = scratch_read("docs/security.md");
    bool found = strstr((const char *)page.data, command) != NULL;
    buffer_free(&page);
    if (!found)
        FAIL("docs/security.md does not say to run: %s", command);
    return command;
}

static int run_in(testbed *bed, const char *folder, const char *commands, bool must_succeed)
{
    char *script = memory_format("cd '%s'; export SHOAL_CONFIG=client.conf\n%s", folder, commands);
    subprocess_result result = script_run(bed, script);
    free(script);
    int status = result.status;
    EXPECT_RESULT(result, must_succeed ? 0 : status, "");
    return status;
}

static void kill_server(void *process)
{
    subprocess_kill(process);
}

static void start_server(testbed *bed, const char *host, const char *config, subprocess *out)
{
    char *shoald = test_build_path("bin/shoald");
    *out = subprocess_start(&(subprocess_plan){.arguments = WORDS(shoald, config),
                                               .folder = scratch_at(bed->folder, host).text});
    testbed_defer(bed, kill_server, out);
    free(shoald);
}

static void cluster_spans_machines_and_its_traffic_shows_nothing(testbed *bed)
{
    static const char *const HOSTS[STORES] = {"10.0.0.1", "10.0.0.2", "fd00::3"};
    static subprocess servers[SERVERS];
    lan *network = lan_new(bed, DESK);
    run_in(bed, ".", "shoal init 10.0.0.1 10.0.0.2 fd00::3", true);
    SCRIPT_SUCCEEDS(bed, "cp -a shoal-cluster/* .; rm -r shoal-cluster");

    lan_tap(network, 0);
    subprocess *next = servers;
    for (unsigned i = 0; i < STORES; i++) {
        lan_enter(network, i + 1);
        if (i == 0)
            start_server(bed, HOSTS[i], "namenode.conf", next++);
        start_server(bed, HOSTS[i], "datanode.conf", next++);
        start_server(bed, HOSTS[i], "broker.conf", next++);
    }
    lan_enter(network, DESK);
    WAIT_UNTIL(run_in(bed, "client", "test $(shoal status | grep -c ' up ') = 7", false) == 0);
    run_in(bed, "client", "shoal --config client.conf status", true);

    run_in(bed, "client", documented("shoal keygen --role writer alice.key >alice.line"), true);
    SCRIPT_SUCCEEDS(bed,
                    "cp client/alice.line 10.0.0.1; sed -i s/client.key/alice.key/ client/*.conf");
    run_in(bed, HOSTS[0], documented("cat alice.line >>keys"), true);
    char *script =
        memory_format("%s\n%s", documented(". ./brokers.env; export SHOAL_KEY=alice.key"), TRAFFIC);
    run_in(bed, "client", script, true);
    free(script);
    SCRIPT_SUCCEEDS(bed, "for host in 10.* fd00*; do grep -rq " CONTENT " $host/data; done");

    run_in(bed, HOSTS[0], documented("sed -i '/^alice =/d' keys"), true);
    WAIT_UNTIL(run_in(bed, "client", "shoal ls /", false) != 0);

    bytes captured = lan_captured(network);
    print_message("captured %zu bytes\n", captured.size);
    assert_true(captured.size > (STORES + 1) * (size_t)LARGE_BYTES);
    assert_false(holds(captured, NAME));
    assert_false(holds(captured, CONTENT));
    for (size_t i = SERVERS; i-- > 0;) {
        subprocess_signal(&servers[i], SIGTERM);
        EXPECT_RESULT(subprocess_finish(&servers[i]), 0, "stopped");
    }
}

/* It has to be on one machine, since no server listens on a network without keys. */
static void same_capture_of_a_plain_cluster_shows_everything(testbed *bed)
{
    lan *network = lan_new(bed, 1);
    lan_tap(network, 1);
    testbed_start(bed, &(testbed_plan){.datanodes = STORES, .brokers = 1});
    char *script = memory_format("export SHOAL_BROKER=%s\n%s", bed->brokers[0]->address, TRAFFIC);
    run_in(bed, ".", script, true);
    free(script);
    bytes captured = lan_captured(network);
    assert_true(holds(captured, NAME));
    assert_true(holds(captured, CONTENT));
}

int main(void)
{
    char *module = realpath("client/python", NULL);
    setenv("PYTHONPATH", module ? module : "", 1);
    free(module);
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(cluster_spans_machines_and_its_traffic_shows_nothing),
        TESTBED_TEST(same_capture_of_a_plain_cluster_shows_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
