/* At each limit a request works, and just past it comes a refusal that names the limit. */
#include "src/net/address.h"
#include "src/net/socket.h"
#include "src/protocol/names.h"
#include "tests/support/testbed.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const testbed_plan PLAN = {.datanodes = 1,
                                  .namenode_settings = "replicas = 1\nvolume_size = 1M"};

/* ---- Requests -------------------------------------------------------------------------------- */

/* Each makes a request whose measure is `amount`, with what it points to in `memory`. */
typedef shoal_request request_maker(arena *memory, size_t amount);

static char *repeat(arena *memory, const char *piece, size_t size)
{
    char *text = arena_new(memory, size + 1);
    for (size_t i = 0; i < size; i++)
        text[i] = piece[i % strlen(piece)];
    return text;
}

static shoal_request with_name(arena *memory, size_t size)
{
    return (shoal_request){SHOAL_PUT, repeat(memory, "n", size)};
}

static shoal_request with_depth(arena *memory, size_t levels)
{
    return (shoal_request){SHOAL_PUT, repeat(memory, "/d", 2 * levels)};
}

static shoal_request with_target(arena *memory, size_t size)
{
    return (shoal_request){SHOAL_SYMLINK, "/link", repeat(memory, "t", size)};
}

static shoal_request with_token(arena *memory, size_t size)
{
    return (shoal_request){SHOAL_PUT, "/token", .token = repeat(memory, "t", size),
                           .token_size = size};
}

static shoal_request with_attributes(arena *memory, size_t count)
{
    shoal_attribute *list = arena_new(memory, count * sizeof *list);
    for (size_t i = 0; i < count; i++) {
        char name[24];
        snprintf(name, sizeof name, "a%zu", i);
        list[i] = (shoal_attribute){repeat(memory, name, strlen(name)), ""};
    }
    return (shoal_request){SHOAL_PUT, "/many", .attributes = list, .attribute_count = count};
}

static shoal_request with_attribute_bytes(arena *memory, size_t size)
{
    shoal_attribute *one = arena_new(memory, sizeof *one);
    *one = (shoal_attribute){"a", repeat(memory, "v", size - 1)};
    return (shoal_request){SHOAL_PUT, "/long", .attributes = one, .attribute_count = 1};
}

static void library_takes_requests_up_to_each_limit(testbed *bed)
{
    static const struct {
        request_maker *make;
        size_t limit;
        const char *words;
    } cases[] = {
        {with_name, 1024, "1024"},     {with_depth, 2048, "4096"},
        {with_target, 4096, "4096"},   {with_token, 256, "256"},
        {with_attributes, 256, "256"}, {with_attribute_bytes, 16384, "16384"},
    };
    testbed_start(bed, &PLAN);
    arena memory;
    arena_init(&memory, 4096);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        shoal_error error;
        shoal_request past = cases[i].make(&memory, cases[i].limit + 1);
        ASSERT_STATUS(shoal_call(bed->client, &past, NULL, &error), SHOAL_TOO_LARGE, &error);
        ASSERT_CONTAINS(error.message, cases[i].words);
        shoal_request at = cases[i].make(&memory, cases[i].limit);
        ASSERT_OK(shoal_call(bed->client, &at, NULL, &error), &error);
    }
    shoal_error error;
    shoal_request part = {SHOAL_UPLOAD_PART, .upload = repeat(&memory, "0", 2 * (size_t)ID_SIZE),
                          .data = arena_new(&memory, SHOAL_PART_MAX + 1),
                          .size = SHOAL_PART_MAX + 1};
    ASSERT_STATUS(shoal_call(bed->client, &part, NULL, &error), SHOAL_TOO_LARGE, &error);
    arena_free(&memory);
}

/* ---- Connections ----------------------------------------------------------------------------- */

/* A TCP connection that has had the server's first byte, or has been closed. */
static int connect_raw(const testbed_node *node)
{
    address where;
    socket_address resolved;
    shoal_error error;
    ASSERT_OK(address_parse(bytes_of(node->address), &where, &error), &error);
    ASSERT_OK(address_resolve(&where, 0, &resolved, &error), &error);
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(descriptor, (struct sockaddr *)&resolved.storage, resolved.size), 0);
    assert_int_equal(poll(&(struct pollfd){descriptor, POLLIN}, 1, TEST_PATIENCE_MS), 1);
    return descriptor;
}

static bool is_closed(int descriptor, int wait_ms)
{
    return poll(&(struct pollfd){descriptor, POLLRDHUP}, 1, wait_ms) == 1;
}

/* With a ZMTP greeting and READY, so that the server does not tire of the handshake. */
static int connect_as_dealer(const testbed_node *node)
{
    static const char greeting[64] = "\xff\0\0\0\0\0\0\0\1\x7f\3\0NULL";
    static const char ready[] = "\4\x1c\5READY\13Socket-Type\0\0\0\6DEALER";
    int descriptor = connect_raw(node);
    send(descriptor, greeting, sizeof greeting, MSG_NOSIGNAL);
    send(descriptor, ready, sizeof ready - 1, MSG_NOSIGNAL);
    return descriptor;
}

static void frame_past_the_limit_ends_its_connection_unread(testbed *bed)
{
    testbed_start(bed, &PLAN);
    for (size_t i = 0; i < bed->node_count; i++) {
        int descriptor = connect_as_dealer(bed->nodes[i]);
        uint64_t size = htobe64(MESSAGE_FRAME_MAX + 1);
        send(descriptor, "\2", 1, MSG_NOSIGNAL);
        assert_false(is_closed(descriptor, 50));
        send(descriptor, &size, sizeof size, MSG_NOSIGNAL);
        assert_true(is_closed(descriptor, TEST_PATIENCE_MS));
        close(descriptor);
    }
}

enum { DESCRIPTORS = 256, CROWD = DESCRIPTORS + 50 };

/* It started with more, so its connections so far are out of the count. */
static void lower_limit(testbed_node *node)
{
    struct rlimit limit = {DESCRIPTORS, DESCRIPTORS};
    assert_int_equal(prlimit(node->process.pid, RLIMIT_NOFILE, &limit, NULL), 0);
}

static shoal *open_refused_client(testbed *bed)
{
    shoal *client = testbed_open_client(bed, &(shoal_settings){.timeout_ms = 1000});
    shoal_error error = {0};
    WAIT_UNTIL(shoal_stat(client, "/", NULL, &error) != SHOAL_UNAVAILABLE ||
               strstr(error.message, "as many connections as it can take"));
    ASSERT_STATUS(error.status, SHOAL_UNAVAILABLE, &error);
    ASSERT_CONTAINS(error.message, "as many connections");
    return client;
}

static void crowd_in(testbed_node *node, int crowd[CROWD])
{
    lower_limit(node);
    for (size_t i = 0; i < CROWD; i++)
        crowd[i] = connect_as_dealer(node);
    assert_true(is_closed(crowd[CROWD - 1], TEST_PATIENCE_MS));
    size_t admitted = 0;
    for (size_t i = 0; i < CROWD; i++)
        admitted += !is_closed(crowd[i], 0);
    assert_in_range(admitted, DESCRIPTORS / 2 - 2, DESCRIPTORS / 2);
    assert_true(testbed_logged(node, "refusing connections: 128 are open"));
}

static void full_server_refuses_connections_and_can_still_make_files(testbed *bed)
{
    testbed_start(bed, &PLAN);
    static const char content[600 << 10];
    shoal_error error;
    ASSERT_OK(shoal_put(bed->client, "/first", content, sizeof content, &error), &error);
    int crowds[2][CROWD];
    crowd_in(bed->namenode, crowds[0]);
    crowd_in(bed->datanodes[0], crowds[1]);

    /* Each needs a new volume. */
    for (char path[] = "/a"; path[1] < 'i'; path[1]++)
        ASSERT_OK(shoal_put(bed->client, path, content, sizeof content, &error), &error);

    shoal *latecomer = open_refused_client(bed);
    for (size_t i = 0; i < 2 * (size_t)CROWD; i++)
        close(crowds[i % 2][i / 2]);
    WAIT_UNTIL(shoal_get(latecomer, "/a", NULL, &error) == SHOAL_OK);
    shoal_close(&latecomer, 0, NULL);
}

static void full_server_is_not_taken_for_a_wrong_key(testbed *bed)
{
    testbed_plan plan = PLAN;
    plan.secure = true;
    testbed_start(bed, &plan);
    lower_limit(bed->namenode);
    void *context;
    void *crowd[DESCRIPTORS / 2 + 1];
    shoal_error error;
    ASSERT_OK(socket_context_new(1, &context, &error), &error);
    key_pair keys = testbed_key(bed, "client");
    char *url = memory_format("tcp://%s", bed->namenode->address);
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        ASSERT_OK(socket_new(context, ZMQ_DEALER, &crowd[i], &error), &error);
        socket_use_keys(crowd[i], &bed->namenode->key.public, &keys);
        assert_int_equal(zmq_connect(crowd[i], url), 0);
    }
    free(url);
    WAIT_UNTIL(testbed_logged(bed->namenode, "refusing connections"));
    shoal *latecomer = open_refused_client(bed);
    shoal_close(&latecomer, 0, NULL);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        socket_close(&crowd[i]);
    socket_context_destroy(&context);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(library_takes_requests_up_to_each_limit),
        TESTBED_TEST(frame_past_the_limit_ends_its_connection_unread),
        TESTBED_TEST(full_server_refuses_connections_and_can_still_make_files),
        TESTBED_TEST(full_server_is_not_taken_for_a_wrong_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
