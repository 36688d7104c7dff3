/* A reactor and the calls to it, in one process, with the traps of libzmq that they guard against.
 */
#include "tests/support/ports.h"
#include "tests/support/test.h"

#include "src/base/clock.h"
#include "src/net/rpc.h"
#include "src/net/socket.h"
#include "src/server/service.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { QUEUE_BYTES = 4 << 20, HELD_MAX = 256 };

typedef struct {
    uint64_t number;
    bytes data;
    uint32_t reply_bytes; /* if not 0, the reply has this many in place of `data` */
} echo;

static const wire_field echo_fields[] = {
    WIRE_FIELD(echo, number, WIRE_U64),
    WIRE_FIELD(echo, data, WIRE_DATA),
    WIRE_FIELD(echo, reply_bytes, WIRE_U32),
};
static const wire_schema echo_schema = WIRE_SCHEMA(echo, echo_fields);
static const operation op_echo = {"echo", &echo_schema, &echo_schema};
static const operation op_hold = {"hold", &echo_schema, &echo_schema, .alone = true};

typedef struct {
    char listen[32];
    server_settings settings;
    route_table tables[2];
    reactor *server;
    atomic_size_t messages;
    atomic_size_t refusals;
    atomic_bool releasing;
    atomic_size_t held_count;
    call *_Atomic held[HELD_MAX];

    loop *events;
    rpc *calls;
    size_t waiting;
    void *context;
    void *plain; /* a DEALER as a stranger would make it */
} fixture;

typedef struct {
    rpc_call call;
    fixture *f;
    echo item;
    echo result;
    bool same_data;
    shoal_error error;
} probe;

static void handle_echo(void *context, call *self)
{
    fixture *f = context;
    f->messages++;
    for (const echo *item; (item = call_next(self));) {
        echo result = *item;
        if (!request_reserve(self->request, item->reply_bytes)) {
            f->refusals++;
            call_fail(self, &(shoal_error){SHOAL_BUSY, "no room"});
            continue;
        }
        if (item->reply_bytes)
            result.data =
                bytes_at(memset(call_data_room(self, item->reply_bytes), 1, item->reply_bytes),
                         item->reply_bytes);
        call_answer(self, &result);
    }
    call_finish(self);
}

static void handle_hold(void *context, call *self)
{
    fixture *f = context;
    if (f->releasing) {
        handle_echo(f, self);
        return;
    }
    f->held[f->held_count] = self;
    f->held_count++;
}

static void release_held(fixture *f)
{
    f->releasing = true;
    for (size_t i = 0; i < HELD_MAX; i++) {
        call *held = atomic_exchange(&f->held[i], NULL);
        if (held)
            handle_echo(f, held);
    }
}

static shoal_status start_server(fixture *f, reactor **out, shoal_error *error)
{
    static const route routes[] = {
        {&op_echo, handle_echo, ACCESS_READER},
        {&op_hold, handle_hold, ACCESS_READER, .on_processor = true},
        {0},
    };
    f->tables[0] = (route_table){routes, f};
    reactor_options options = {"test", &f->settings, 2 << 20, service_handle, .context = f->tables};
    return reactor_start(&options, out, error);
}

static void stop_server(fixture *f)
{
    reactor_stop(f->server);
    release_held(f);
    reactor_destroy(&f->server);
}

static int set_up(void **state)
{
    fixture *f = *state = memory_new(sizeof *f);
    snprintf(f->listen, sizeof f->listen, "127.0.0.1:%u", ports_reserve());
    f->settings = (server_settings){f->listen, f->listen, 3, 2, QUEUE_BYTES};
    shoal_error error;
    ASSERT_OK(start_server(f, &f->server, &error), &error);
    ASSERT_OK(loop_new(&f->events, &error), &error);
    ASSERT_OK(rpc_new(f->events, NULL, &f->calls, &error), &error);
    ASSERT_OK(socket_context_new(1, &f->context, &error), &error);
    ASSERT_OK(socket_new(f->context, ZMQ_DEALER, &f->plain, &error), &error);
    socket_set(f->plain, ZMQ_RCVTIMEO, TEST_PATIENCE_MS);
    socket_set(f->plain, ZMQ_RCVHWM, 1);
    char *endpoint = memory_format("tcp://%s", f->listen);
    assert_int_equal(zmq_connect(f->plain, endpoint), 0);
    free(endpoint);
    return 0;
}

static int tear_down(void **state)
{
    fixture *f = *state;
    socket_close(&f->plain);
    socket_context_destroy(&f->context);
    rpc_destroy(&f->calls);
    loop_destroy(&f->events);
    stop_server(f);
    free(f);
    return 0;
}

static void on_done(rpc_call *done, const void *result, const shoal_error *error)
{
    probe *self = CONTAINER_OF(done, probe, call);
    self->error = error ? *error : (shoal_error){0};
    if (result) {
        self->result = *(const echo *)result;
        self->same_data = bytes_equal(self->result.data, self->item.data);
    }
    if (--self->f->waiting == 0)
        loop_stop(self->f->events);
}

static rpc_host *host_of(fixture *f)
{
    return rpc_host_at(f->calls, (peer){bytes_of(f->listen)});
}

static void send_probe(fixture *f, probe *self, const operation *op, int64_t timeout_ms)
{
    self->f = f;
    self->call.op = op;
    self->call.item = &self->item;
    self->call.done = on_done;
    self->call.deadline_us = clock_now_us() + timeout_ms * US_PER_MS;
    f->waiting++;
    rpc_send(host_of(f), &self->call);
}

static shoal_status ask(fixture *f, probe *self, const operation *op, int64_t timeout_ms)
{
    send_probe(f, self, op, timeout_ms);
    loop_run(f->events);
    return self->error.status;
}

static void send_plain(fixture *f, uint64_t id, const operation *op, echo item)
{
    buffer header = {0};
    buffer data = {0};
    message_begin(&header);
    wire_put(&header, &data, op->item, &item);
    size_t offset = message_finish_request(&header, id, op, 1);
    assert_true(zmq_send(f->plain, header.data + offset, header.size - offset, ZMQ_SNDMORE) > 0);
    assert_true(zmq_send(f->plain, data.data, data.size, 0) >= 0);
    buffer_free(&header);
    buffer_free(&data);
}

/* The next reply's header, as text with its NULs blanked. */
static const char *receive_plain(fixture *f, char text[1024])
{
    int size = zmq_recv(f->plain, text, 1023, 0);
    assert_true(size > 0 && size < 1023);
    for (int i = 0; i < size; i++)
        if (!text[i])
            text[i] = ' ';
    text[size] = 0;
    for (int more = 1;
         zmq_getsockopt(f->plain, ZMQ_RCVMORE, &more, &(size_t){sizeof more}) == 0 && more;)
        zmq_recv(f->plain, NULL, 0, 0);
    return text;
}

static void waiting_calls_share_messages_and_get_their_own_results(void **state)
{
    enum { CALLS = 3 * MESSAGE_ITEMS_MAX };
    fixture *f = *state;
    probe *probes = memory_new(CALLS * sizeof *probes);
    for (size_t i = 0; i < CALLS; i++) {
        probes[i].item = (echo){i, bytes_at(f->listen, i % sizeof f->listen)};
        send_probe(f, &probes[i], &op_echo, TEST_PATIENCE_MS);
    }
    loop_run(f->events);
    for (size_t i = 0; i < CALLS; i++) {
        ASSERT_OK(probes[i].error.status, &probes[i].error);
        assert_true(probes[i].result.number == i && probes[i].same_data);
    }
    assert_int_equal(f->messages, 3);
    free(probes);
}

static void burst_of_a_staggered_operation_goes_as_two_messages(void **state)
{
    static const operation staggered = {"echo", &echo_schema, &echo_schema, .staggered = true};
    static probe probes[64];
    fixture *f = *state;
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        send_probe(f, &probes[i], &staggered, TEST_PATIENCE_MS);
    loop_run(f->events);
    assert_int_equal(f->messages, 2);
}

static void call_waits_for_a_server_only_if_asked_to(void **state)
{
    fixture *f = *state;
    probe one = {0};
    ASSERT_OK(ask(f, &one, &op_echo, TEST_PATIENCE_MS), &one.error);
    stop_server(f);
    WAIT_UNTIL(ask(f, &one, &op_echo, TEST_PATIENCE_MS) == SHOAL_UNAVAILABLE && !one.call.sent);
    ASSERT_CONTAINS(one.error.message, f->listen);

    one.call.wait_for_host = true;
    ASSERT_STATUS(ask(f, &one, &op_echo, 50), SHOAL_UNAVAILABLE, &one.error);
    assert_false(one.call.sent);
    send_probe(f, &one, &op_echo, TEST_PATIENCE_MS);
    ASSERT_OK(start_server(f, &f->server, &one.error), &one.error);
    loop_run(f->events);
    ASSERT_OK(one.error.status, &one.error);
    assert_int_equal(f->messages, 2); /* nothing that failed was delivered late */
}

static void late_reply_reaches_nobody(void **state)
{
    fixture *f = *state;
    probe one = {.item.number = 1};
    ASSERT_OK(ask(f, &one, &op_echo, TEST_PATIENCE_MS), &one.error);
    WAIT_UNTIL(ask(f, &one, &op_hold, 50) == SHOAL_TIMEOUT);
    assert_true(one.call.sent && !one.call.answered);
    WAIT_UNTIL(f->held_count == 1);
    release_held(f);
    one.item.number = 2;
    ASSERT_OK(ask(f, &one, &op_echo, TEST_PATIENCE_MS), &one.error);
    assert_int_equal(one.result.number, 2);
}

static void connection_returns_after_an_oversized_frame(void **state)
{
    fixture *f = *state;
    probe one = {.item.data = {memory_new(3 << 20), 3 << 20}, .call.wait_for_host = true};
    ASSERT_STATUS(ask(f, &one, &op_echo, TEST_PATIENCE_MS), SHOAL_UNAVAILABLE, &one.error);
    one.item.data.size = 10;
    ASSERT_OK(ask(f, &one, &op_echo, TEST_PATIENCE_MS), &one.error);
    free((void *)one.item.data.data);
}

static void host_name_is_resolved(void **state)
{
    fixture *f = *state;
    char *named = memory_format("localhost%s", strchr(f->listen, ':'));
    snprintf(f->listen, sizeof f->listen, "%s", named);
    free(named);
    probe one = {.call.wait_for_host = true};
    ASSERT_OK(ask(f, &one, &op_echo, TEST_PATIENCE_MS), &one.error);
}

static void second_server_cannot_share_the_port(void **state)
{
    reactor *second;
    shoal_error error;
    ASSERT_STATUS(start_server(*state, &second, &error), SHOAL_IO, &error);
    ASSERT_CONTAINS(error.message, "Address already in use");
}

static void slow_reader_loses_no_reply(void **state)
{
    enum { REQUESTS = 6000 };
    fixture *f = *state;
    for (unsigned i = 0; i < REQUESTS; i++)
        send_plain(f, i, &op_echo, (echo){0});
    WAIT_UNTIL(f->messages == REQUESTS);
    for (unsigned i = 0; i < REQUESTS; i++)
        receive_plain(f, (char[1024]){0});
}

static void reading_stops_at_the_budget_and_resumes(void **state)
{
    enum { SIZE = 256 << 10, REQUESTS = 64 };
    fixture *f = *state;
    uint8_t *data = memory_new(SIZE);
    for (unsigned i = 0; i < REQUESTS; i++)
        send_plain(f, i, &op_hold, (echo){.data = {data, SIZE}, .reply_bytes = 1});
    WAIT_UNTIL(reactor_stats(f->server).queue_bytes >= QUEUE_BYTES &&
               f->held_count == reactor_stats(f->server).queue_depth);
    probe one = {0};
    assert_int_not_equal(ask(f, &one, &op_echo, 200), SHOAL_OK);
    assert_true(f->held_count <= QUEUE_BYTES / SIZE);

    release_held(f);
    for (unsigned i = 0; i < REQUESTS; i++)
        receive_plain(f, (char[1024]){0});
    free(data);
}

static void peer_that_never_reads_is_dropped_for_those_who_do(void **state)
{
    fixture *f = *state;
    /* Until the kernel's buffers are full, and it is owed more than the whole budget. */
    for (size_t sent = 1; f->refusals < 3; sent++) {
        size_t refusals = f->refusals;
        send_plain(f, sent, &op_echo, (echo){.reply_bytes = 2 * QUEUE_BYTES});
        WAIT_UNTIL(f->messages == sent && reactor_stats(f->server).queue_depth == 0);
        if (f->refusals == refusals)
            f->refusals = 0;
    }
    probe one = {.item.reply_bytes = 1 << 20};
    WAIT_UNTIL(ask(f, &one, &op_echo, TEST_PATIENCE_MS) == SHOAL_OK);
    assert_int_equal(one.result.data.size, 1 << 20);
}

static void malformed_message_is_told_why(void **state)
{
    fixture *f = *state;
    static const char *const cases[][2] = {
        {"\xdd\x7f\xff\xff\xff", "not msgpack"},
        {"\x81\xa2op\xa3get", "a map is for a broker's port"},
        {"\x94\x07\x01\xa4ping\x90", "expected protocol version 1, but found 7"},
        {"\x94\x01\x01\xa3nop\x91\x90", "this is a test, which has no operation 'nop'"},
        {"\x94\x01\x01\xa4hold\x92\x90\x90", "expected one item for 'hold', but found 2"},
        {"\x94\x01\x01\xa4hold\x91\x91\xc3", "hold: item 0: number: expected a whole number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(zmq_send(f->plain, cases[i][0], strlen(cases[i][0]), 0) > 0);
        ASSERT_CONTAINS(receive_plain(f, (char[1024]){0}), cases[i][1]);
    }
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(waiting_calls_share_messages_and_get_their_own_results),
        TEST(burst_of_a_staggered_operation_goes_as_two_messages),
        TEST(call_waits_for_a_server_only_if_asked_to),
        TEST(late_reply_reaches_nobody),
        TEST(connection_returns_after_an_oversized_frame),
        TEST(host_name_is_resolved),
        TEST(second_server_cannot_share_the_port),
        TEST(slow_reader_loses_no_reply),
        TEST(reading_stops_at_the_budget_and_resumes),
        TEST(peer_that_never_reads_is_dropped_for_those_who_do),
        TEST(malformed_message_is_told_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
