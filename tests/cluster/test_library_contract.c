/* How a client treats its caller: room, threads, callbacks, deadlines, closing and fork(). */
#include "src/base/crc32c.h"
#include "tests/support/content.h"
#include "tests/support/receipt.h"
#include "tests/support/testbed.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static shoal_error error;

static const testbed_plan one_node = {.datanodes = 1, .namenode_settings = "replicas = 1"};
static const shoal_request stat_root = {.op = SHOAL_STAT, .path = "/"};

static shoal_request put_of(const char *path, const char *text)
{
    return (shoal_request){.op = SHOAL_PUT, .path = path, .data = text, .size = strlen(text)};
}

/* A client whose cluster has not been started, so that its requests stay in flight. */
static shoal *open_early(testbed *bed, shoal_settings settings)
{
    testbed_prepare(bed, &one_node);
    settings.config = bed->client_config.text;
    scratch_write(settings.config, bytes_of("[client]\n"));
    settings.namenode = bed->namenode->address;
    settings.timeout_ms = settings.timeout_ms ? settings.timeout_ms : TEST_PATIENCE_MS;
    shoal *client = NULL;
    ASSERT_OK(shoal_open(&client, &settings, &error), &error);
    return client;
}

static void full_client_says_busy_until_its_cluster_arrives(testbed *bed)
{
    shoal *client = open_early(bed, (shoal_settings){.max_requests = 2, .max_bytes = 4});
    char text[] = "larger than the limit";
    receipt large, small;
    receipt_submit(&large, client, put_of("/large", text));
    text[0] = '!';
    shoal_request refused = put_of("/refused", "x");
    ASSERT_STATUS(shoal_submit(client, &refused, NULL, &error), SHOAL_BUSY, &error);
    receipt_submit(&small, client, stat_root);
    ASSERT_STATUS(shoal_submit(client, &stat_root, NULL, &error), SHOAL_BUSY, &error);
    ASSERT_STATUS(shoal_wait_for_room(client, 0, 10, &error), SHOAL_TIMEOUT, &error);

    testbed_launch(bed);
    ASSERT_OK(shoal_wait_for_room(client, 4, TEST_PATIENCE_MS, &error), &error);
    ASSERT_RECEIPT(&large, SHOAL_OK);
    ASSERT_RECEIPT(&small, SHOAL_OK);
    receipt_submit(&large, client, (shoal_request){.op = SHOAL_GET, .path = "/large"});
    ASSERT_RECEIPT(&large, SHOAL_OK);
    assert_int_equal(large.crc32c, crc32c_extend(0, bytes_of("larger than the limit")));
    shoal_close(&client, 0, NULL);
}

static void malformed_request_is_refused_at_once(testbed *bed)
{
    shoal *client = open_early(bed, (shoal_settings){0});
    const shoal_request invalid[] = {
        {.path = "/a"},
        {.op = SHOAL_LIST_PARTS + 1, .path = "/a"},
        {.op = SHOAL_STAT},
        {.op = SHOAL_STAT, .path = "/a/../b"},
        {.op = SHOAL_STAT, .path = "/a", .reserved = {[7] = 1}},
        {.op = SHOAL_PUT, .path = "/a", .size = 1},
        {.op = SHOAL_GET, .path = "/a", .buffer = &error},
        {.op = SHOAL_READ},
        {.op = SHOAL_RENAME, .path = "/a"},
        {.op = SHOAL_MKDIR, .path = "/a", .attribute_count = 1},
        {.op = SHOAL_UPLOAD_ABORT, .upload = "not hex"},
        {.op = SHOAL_MULTIPART_ABORT, .path = "/a/b"},
        {.op = SHOAL_MULTIPART_COMPLETE, .path = "/a/b", .id = "with none chosen"},
        {.op = SHOAL_LIST_PARTS, .path = "/a/b"},
    };
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        ASSERT_STATUS(shoal_submit(client, &invalid[i], NULL, &error), SHOAL_INVALID, &error);
    shoal_request huge = {.op = SHOAL_PUT, .path = "/a", .data = "", .size = SIZE_MAX};
    ASSERT_STATUS(shoal_submit(client, &huge, NULL, &error), SHOAL_TOO_LARGE, &error);
    ASSERT_OK(shoal_close(&client, 0, &error), &error);
}

static void request_that_is_never_sent_is_unavailable_and_names_the_address(testbed *bed)
{
    shoal *client = open_early(bed, (shoal_settings){.timeout_ms = 100});
    const shoal_request requests[] = {
        put_of("/a", "x"), put_of("/a", ""), {.op = SHOAL_REMOVE, .path = "/a"}, stat_root};
    receipt receipts[COUNT_OF(requests)];
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        receipt_submit(&receipts[i], client, requests[i]);
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        ASSERT_RECEIPT(&receipts[i], SHOAL_UNAVAILABLE);
        ASSERT_CONTAINS(receipts[i].outcome.message, bed->namenode->address);
    }
    shoal_close(&client, 0, NULL);
}

static void deadline_says_what_was_in_the_way(testbed *bed)
{
    testbed_start(bed, &one_node);
    ASSERT_OK(shoal_put(bed->client, "/a", "x", 1, &error), &error);
    testbed_kill(bed->datanodes[0]);
    WAIT_UNTIL(testbed_node_is(bed->datanodes[0], "down"));
    shoal_request get = {.op = SHOAL_GET, .path = "/a", .timeout_ms = 1000};
    shoal_request put = put_of("/b", "x");
    put.timeout_ms = 1000;
    receipt reading, writing;
    receipt_submit(&reading, bed->client, get);
    receipt_submit(&writing, bed->client, put);
    ASSERT_RECEIPT(&reading, SHOAL_UNAVAILABLE);
    ASSERT_CONTAINS(reading.outcome.message, bed->datanodes[0]->address);
    ASSERT_RECEIPT(&writing, SHOAL_UNAVAILABLE);
    ASSERT_CONTAINS(writing.outcome.message, "DataNode");

    testbed_freeze(bed->namenode);
    get.timeout_ms = 200;
    ASSERT_STATUS(shoal_call(bed->client, &get, NULL, &error), SHOAL_TIMEOUT, &error);
    shoal_request remove = {.op = SHOAL_REMOVE, .path = "/a", .timeout_ms = 500};
    ASSERT_STATUS(shoal_call(bed->client, &remove, NULL, &error), SHOAL_UNKNOWN_OUTCOME, &error);
    testbed_thaw(bed->namenode);
}

static void stream_does_not_time_out_while_its_caller_is_away(testbed *bed)
{
    enum { TIMEOUT_MS = 2000 };
    testbed_start(bed, &one_node);
    buffer data = content_bytes((content){1, 9 << 20});
    shoal_writer *writer = NULL;
    shoal_request request = {.path = "/slow", .timeout_ms = TIMEOUT_MS};
    ASSERT_OK(shoal_writer_open(bed->client, &request, &writer, &error), &error);
    testbed_freeze(bed->datanodes[0]);
    ASSERT_OK(shoal_writer_write(writer, data.data, data.size, &error), &error);

    shoal_request outlasted = put_of("/other", "x");
    outlasted.timeout_ms = TIMEOUT_MS + 100;
    assert_int_not_equal(shoal_call(bed->client, &outlasted, NULL, NULL), SHOAL_OK);
    testbed_thaw(bed->datanodes[0]);
    ASSERT_OK(shoal_put(bed->client, "/other", "x", 1, &error), &error);
    ASSERT_OK(shoal_writer_commit(&writer, NULL, &error), &error);
    buffer_free(&data);
}

static void cancel_and_close_complete_each_request_once(testbed *bed)
{
    shoal *client = open_early(bed, (shoal_settings){0});
    receipt receipts[100];
    for (size_t i = 0; i < COUNT_OF(receipts); i++) {
        receipt_submit(&receipts[i], client, i % 3 ? put_of("/a", "x") : stat_root);
        if (i % 2) {
            shoal_cancel(client, receipts[i].id);
            shoal_cancel(client, receipts[i].id);
            ASSERT_RECEIPT(&receipts[i], SHOAL_CANCELLED);
            assert_int_equal(receipts[i - 1].completions, 0);
        }
    }
    ASSERT_OK(shoal_submit(client, &stat_root, NULL, &error), &error);
    ASSERT_STATUS(shoal_close(&client, 10, &error), SHOAL_CANCELLED, &error);
    assert_null(client);
    for (size_t i = 0; i < COUNT_OF(receipts); i++) {
        assert_int_equal(receipts[i].completions, 1);
        ASSERT_RECEIPT(&receipts[i], SHOAL_CANCELLED);
    }
}

static void flush_and_close_wait_and_report_what_nobody_else_heard(testbed *bed)
{
    testbed_start(bed, &one_node);
    shoal *client = testbed_open_client(bed, NULL);
    shoal_request put = put_of("/once", "x");
    for (int i = 0; i < 4; i++)
        ASSERT_OK(shoal_submit(client, &put, NULL, &error), &error);
    ASSERT_STATUS(shoal_flush(client, &error), SHOAL_EXISTS, &error);
    ASSERT_CONTAINS(error.message, "3 requests failed");
    ASSERT_CONTAINS(error.message, "/once");
    ASSERT_OK(shoal_flush(client, &error), &error);

    put = put_of("/last", "x");
    ASSERT_OK(shoal_submit(client, &put, NULL, &error), &error);
    ASSERT_OK(shoal_close(&client, TEST_PATIENCE_MS, &error), &error);
    ASSERT_OK(shoal_stat(bed->client, "/last", NULL, &error), &error);
}

typedef struct {
    shoal *client;
    shoal_status waits[4];
    shoal_status submitted;
    receipt next;
} nested;

static void try_everything(void *context, const shoal_result *result)
{
    (void)result;
    nested *self = context;
    shoal *client = self->client;
    self->waits[0] = shoal_stat(client, "/", NULL, NULL);
    self->waits[1] = shoal_flush(client, NULL);
    self->waits[2] = shoal_wait_for_room(client, 0, 1, NULL);
    self->waits[3] = shoal_close(&client, 0, NULL);
    shoal_request next = stat_root;
    next.callback = receipt_fill;
    next.context = &self->next;
    self->submitted = shoal_submit(self->client, &next, NULL, NULL);
}

static void callback_may_submit_into_its_own_room_but_not_wait(testbed *bed)
{
    testbed_start(bed, &one_node);
    nested state = {.client = testbed_open_client(bed, &(shoal_settings){.max_requests = 1})};
    shoal_request first = stat_root;
    first.callback = try_everything;
    first.context = &state;
    ASSERT_OK(shoal_submit(state.client, &first, NULL, &error), &error);
    ASSERT_OK(shoal_flush(state.client, &error), &error);
    assert_int_equal(state.submitted, SHOAL_OK);
    for (size_t i = 0; i < COUNT_OF(state.waits); i++)
        assert_int_equal(state.waits[i], SHOAL_INVALID);
    ASSERT_RECEIPT(&state.next, SHOAL_OK);
    shoal_close(&state.client, 0, NULL);
}

static bool callbacks_wait(shoal *client, int wait_ms)
{
    return poll(&(struct pollfd){shoal_descriptor(client), POLLIN, 0}, 1, wait_ms) == 1;
}

static void event_loop_runs_callbacks_and_holds_no_more_bytes_than_allowed(testbed *bed)
{
    testbed_start(bed, &one_node);
    assert_int_equal(shoal_descriptor(bed->client), -1);
    receipt gets[8];
    shoal_settings settings = {
        .caller_runs_callbacks = true, .max_requests = COUNT_OF(gets), .max_bytes = 10};
    shoal *client = testbed_open_client(bed, &settings);
    ASSERT_OK(shoal_put(client, "/five", "12345", 5, &error), &error);
    for (size_t i = 0; i < COUNT_OF(gets); i++)
        receipt_submit(&gets[i], client, (shoal_request){.op = SHOAL_GET, .path = "/five"});

    /* The client is full, and only this thread could empty it. */
    ASSERT_OK(shoal_get(client, "/five", NULL, &error), &error);
    assert_int_equal(gets[0].completions, 0);
    for (size_t done = 0; done < 4;) {
        assert_true(callbacks_wait(client, TEST_PATIENCE_MS));
        ASSERT_OK(shoal_get(client, "/five", NULL, &error), &error);
        size_t count = shoal_run_callbacks(client);
        assert_in_range(count, 1, 2);
        done += count;
    }
    ASSERT_OK(shoal_flush(client, &error), &error);
    assert_false(callbacks_wait(client, 0));
    for (size_t i = 0; i < COUNT_OF(gets); i++) {
        assert_int_equal(gets[i].completions, 1);
        assert_int_equal(gets[i].crc32c, crc32c_extend(0, bytes_of("12345")));
    }

    for (size_t i = 0; i < COUNT_OF(gets); i++)
        receipt_submit(&gets[i], client, stat_root);
    ASSERT_OK(shoal_wait_for_room(client, 0, TEST_PATIENCE_MS, &error), &error);
    ASSERT_OK(shoal_close(&client, 0, &error), &error);
    for (size_t i = 0; i < COUNT_OF(gets); i++)
        assert_int_equal(gets[i].completions, 1);
}

typedef struct {
    pthread_t thread;
    shoal *client;
    unsigned number;
    unsigned right;
} worker;

enum { WORKER_ROUNDS = 40 };

static void *overwrite_and_read_back(void *argument)
{
    worker *self = argument;
    char path[32], text[32];
    (void)snprintf(path, sizeof path, "/threads/%u", self->number);
    for (unsigned i = 0; i < WORKER_ROUNDS; i++) {
        (void)snprintf(text, sizeof text, "%u of %u", i, self->number);
        shoal_request put = put_of(path, text);
        put.overwrite = true;
        while (shoal_submit(self->client, &put, NULL, NULL) == SHOAL_BUSY)
            shoal_wait_for_room(self->client, put.size, TEST_PATIENCE_MS, NULL);
        shoal_result *got = NULL;
        if (shoal_get(self->client, path, &got, NULL) == SHOAL_OK)
            self->right += bytes_equal(bytes_at(got->data, got->size), bytes_of(text));
        shoal_result_free(&got);
        if (i % 8 == 0 && shoal_flush(self->client, NULL) != SHOAL_OK)
            break;
    }
    return NULL;
}

static void many_threads_share_a_small_client_while_the_namenode_restarts(testbed *bed)
{
    testbed_start(bed, &one_node);
    shoal *client = testbed_open_client(bed, &(shoal_settings){.max_requests = 12});
    worker workers[16];
    for (unsigned i = 0; i < COUNT_OF(workers); i++) {
        workers[i] = (worker){.client = client, .number = i};
        pthread_create(&workers[i].thread, NULL, overwrite_and_read_back, &workers[i]);
    }
    WAIT_UNTIL(shoal_stat(bed->client, "/threads/0", NULL, NULL) == SHOAL_OK);
    testbed_restart(bed->namenode);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < COUNT_OF(workers); i++)
        assert_int_equal(workers[i].right, WORKER_ROUNDS);
    ASSERT_OK(shoal_close(&client, 0, &error), &error);
}

static bool child_behaves(testbed *bed)
{
    shoal *inherited = bed->client;
    shoal *fresh = NULL;
    return shoal_submit(inherited, &stat_root, NULL, NULL) == SHOAL_INVALID &&
           shoal_flush(inherited, NULL) == SHOAL_INVALID &&
           shoal_stat(inherited, "/", NULL, &error) == SHOAL_INVALID &&
           strstr(error.message, "fork") && shoal_close(&inherited, 0, NULL) == SHOAL_INVALID &&
           shoal_open(&fresh, &(shoal_settings){.config = bed->client_config.text}, NULL) ==
               SHOAL_OK &&
           shoal_put(fresh, "/child", "x", 1, NULL) == SHOAL_OK &&
           shoal_close(&fresh, 0, NULL) == SHOAL_OK;
}

static void forked_child_needs_a_new_client_and_leaves_its_parent_alone(testbed *bed)
{
    testbed_start(bed, &one_node);
    ASSERT_OK(shoal_stat(bed->client, "/", NULL, &error), &error);
    /* A sanitizer's allocator does not survive a fork() while another thread is inside it. */
    testbed_status(bed);
    pid_t child = fork();
    if (child == 0) {
        alarm(TEST_PATIENCE_MS / 1000);
        _exit(child_behaves(bed) ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    ASSERT_OK(shoal_get(bed->client, "/child", NULL, &error), &error);
}

static void no_signal_handler_is_installed(testbed *bed)
{
    struct sigaction before[NSIG] = {0};
    for (int number = 1; number < SIGRTMIN - 2; number++)
        sigaction(number, NULL, &before[number]);
    shoal *client = open_early(bed, (shoal_settings){.timeout_ms = 50});
    ASSERT_STATUS(shoal_stat(client, "/", NULL, &error), SHOAL_UNAVAILABLE, &error);
    for (int number = 1; number < SIGRTMIN - 2; number++) {
        struct sigaction now = {0};
        sigaction(number, NULL, &now);
        assert_true(now.sa_handler == before[number].sa_handler);
    }
    shoal_close(&client, 0, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(no_signal_handler_is_installed),
        TESTBED_TEST(full_client_says_busy_until_its_cluster_arrives),
        TESTBED_TEST(malformed_request_is_refused_at_once),
        TESTBED_TEST(request_that_is_never_sent_is_unavailable_and_names_the_address),
        TESTBED_TEST(deadline_says_what_was_in_the_way),
        TESTBED_TEST(stream_does_not_time_out_while_its_caller_is_away),
        TESTBED_TEST(cancel_and_close_complete_each_request_once),
        TESTBED_TEST(flush_and_close_wait_and_report_what_nobody_else_heard),
        TESTBED_TEST(callback_may_submit_into_its_own_room_but_not_wait),
        TESTBED_TEST(event_loop_runs_callbacks_and_holds_no_more_bytes_than_allowed),
        TESTBED_TEST(many_threads_share_a_small_client_while_the_namenode_restarts),
        TESTBED_TEST(forked_child_needs_a_new_client_and_leaves_its_parent_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
