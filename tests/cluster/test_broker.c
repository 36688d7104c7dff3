/*
 * The broker, from outside. Its clients are other languages, so the checks are in Python, in
 * tests/broker/. This starts a cluster for each file of them, and says in the environment where.
 */
#include "tests/support/memory_cap.h"
#include "tests/support/testbed.h"

#include <stdio.h>
#include <stdlib.h>

enum { SUITE_TIMEOUT_MS = 5 * TEST_PATIENCE_MS };

static void export_number(const char *name, uint64_t value)
{
    char *text = memory_format("%llu", (unsigned long long)value);
    setenv(name, text, 1);
    free(text);
}

static void export_node(const char *name, const char *pid_name, const testbed_node *node)
{
    setenv(name, node->address, 1);
    export_number(pid_name, (uint64_t)node->process.pid);
}

static void export_keys(const testbed *bed)
{
    setenv("SHOAL_KEY", bed->plan.secure ? scratch_at(bed->folder, "writer.key").text : "", 1);
    setenv("SHOAL_NAMENODE_KEY", key_to_text(bed->namenode->key.public.bytes).text, 1);
    setenv("SHOAL_BROKER_KEY", key_to_text(bed->brokers[0]->key.public.bytes).text, 1);
}

/* `suite` is a module or a class. */
static void run_suite(testbed *bed, const char *suite)
{
    export_node("SHOAL_NAMENODE", "NAMENODE_PID", bed->namenode);
    export_node("SHOAL_BROKER", "BROKER_PID", bed->brokers[0]);
    export_node("NARROW_BROKER", "NARROW_BROKER_PID", bed->brokers[bed->broker_count - 1]);
    export_node("DATANODE", "DATANODE_PID", bed->datanodes[0]);
    export_keys(bed);
    export_number("SUITE_SEED", prng_next(&bed->random));
    setenv("CLUSTER_FOLDER", bed->folder, 1);
    char *build = test_build_path("");
    setenv("SHOAL_BUILD", build, 1);
    free(build);

    char *config = memory_format("SHOAL_CONFIG=%s", bed->client_config.text);
    char *source = realpath(".", NULL);
    char *modules = memory_format("PYTHONPATH=%s/tests/broker:%s/client/python", source, source);
    const char *python = getenv("PYTHON") ? getenv("PYTHON") : "python3";
    subprocess_result result = subprocess_run(&(subprocess_plan){
        .arguments = WORDS(python, "-m", "unittest", suite),
        .environment = WORDS(config, modules, "PYTHONDONTWRITEBYTECODE=1"),
        .timeout_ms = SUITE_TIMEOUT_MS,
    });
    fputs(result.err, stderr);
    int status = result.status;
    subprocess_result_free(&result);
    free(modules);
    free(source);
    free(config);
    assert_int_equal(status, 0);
}

/* The second broker's limits are so low that most of its requests wait. */
static void run_with_two_brokers(testbed *bed, const char *suite)
{
    testbed_prepare(bed, &(testbed_plan){.datanodes = 3, .brokers = 2});
    testbed_configure(bed->brokers[1], "max_in_flight = 4\nqueue_size = 20M");
    testbed_launch(bed);
    run_suite(bed, suite);
}

static void operations_do_what_the_protocol_says(testbed *bed)
{
    run_with_two_brokers(bed, "operations");
}

static void bad_input_is_answered_and_harms_nobody(testbed *bed)
{
    run_with_two_brokers(bed, "bad_input");
}

static void load_is_served_in_order_and_in_bounded_memory(testbed *bed)
{
    run_with_two_brokers(bed, "load");
}

static void python_module_keeps_its_promises(testbed *bed)
{
    run_with_two_brokers(bed, "python_module");
}

static void examples_run(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 3, .brokers = 1});
    run_suite(bed, "examples");
}

static void protocol_page_is_true(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 1,
                                       .brokers = 1,
                                       .namenode_settings = "replicas = 1",
                                       .datanode_settings = "rack = a",
                                       .broker_settings = "name = broker1"});
    run_suite(bed, "protocol_page");
}

static void abandoned_upload_expires_and_frees_its_space(testbed *bed)
{
    testbed_start(bed,
                  &(testbed_plan){.datanodes = 1,
                                  .brokers = 1,
                                  .namenode_settings =
                                      "replicas = 1\nupload_expiry = 3s\nreclaim_after = 100ms\n"
                                      "lease_time = 500ms\ntidy_after = 10ms\nvolume_size = 4M"});
    run_suite(bed, "lifetimes.AbandonedUpload");
}

static void broker_starts_without_the_namenode_and_joins_later(testbed *bed)
{
    testbed_prepare(bed, &(testbed_plan){.datanodes = 3, .brokers = 1});
    testbed_node *broker = bed->brokers[0];
    testbed_configure(broker, "name = broker1");
    testbed_run(broker);
    run_suite(bed, "lifetimes.NoNameNode");
    testbed_launch(bed);
    WAIT_UNTIL(testbed_node_is(broker, "up"));
    testbed_stop(broker);
    WAIT_UNTIL(!testbed_node_status(broker).name.data);
}

static void stopping_broker_answers_what_it_holds(testbed *bed)
{
    run_with_two_brokers(bed, "lifetimes.Stopping");
    subprocess_result ended = subprocess_finish(&bed->brokers[1]->process);
    int status = ended.status;
    subprocess_result_free(&ended);
    assert_int_equal(status, 0);
}

static void run_with_keys(testbed *bed, const char *suite)
{
    testbed_prepare(bed, &(testbed_plan){.datanodes = 3, .brokers = 2, .secure = true});
    testbed_configure(bed->brokers[0], "ipc = reader.sock\nipc_role = reader");
    testbed_configure(bed->brokers[1], "ipc = writer.sock\nipc_role = writer");
    testbed_grant(bed, "reader", ACCESS_READER);
    testbed_grant(bed, "writer", ACCESS_WRITER);
    testbed_key(bed, "stranger");
    testbed_launch(bed);
    run_suite(bed, suite);
}

static void broker_acts_with_its_callers_rights(testbed *bed)
{
    run_with_keys(bed, "rights");
}

static void examples_run_encrypted(testbed *bed)
{
    run_with_keys(bed, "examples");
}

int main(int argc, char **argv)
{
    memory_cap_prepare(); /* or the freed memory that ASan keeps would make brokers answer busy */
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(operations_do_what_the_protocol_says),
        TESTBED_TEST(bad_input_is_answered_and_harms_nobody),
        TESTBED_TEST(load_is_served_in_order_and_in_bounded_memory),
        TESTBED_TEST(python_module_keeps_its_promises),
        TESTBED_TEST(examples_run),
        TESTBED_TEST(examples_run_encrypted),
        TESTBED_TEST(protocol_page_is_true),
        TESTBED_TEST(abandoned_upload_expires_and_frees_its_space),
        TESTBED_TEST(broker_starts_without_the_namenode_and_joins_later),
        TESTBED_TEST(stopping_broker_answers_what_it_holds),
        TESTBED_TEST(broker_acts_with_its_callers_rights),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
