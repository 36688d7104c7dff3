/* Each server answers 100,000 bad messages within its memory, while it serves a good client. */
#include "broker/zeromq/commands.h"
#include "src/net/socket.h"
#include "src/protocol/placement.h"
#include "tests/support/copies.h"
#include "tests/support/forgery.h"
#include "tests/support/memory_cap.h"

#include <sodium/utils.h>
#include <stdlib.h>

enum {
    REFUSALS = 100000,
    SENDERS = 4,
    ROUND = 2000,
    GOOD_FILES = 16,
    HINTS_MAX = 8,
};

typedef struct {
    testbed_node *target;
    bool is_broker;
    ledger *book;
    void *context;
    void *senders[SENDERS];
    void *good_socket; /* to a broker */
    forger made;
    forgery_hint hints[HINTS_MAX];
    arena hint_memory;
    const operation *served[64]; /* by the target */
    size_t served_count;
    size_t sent;
    size_t refused;
    size_t obeyed;
} barrage;

static void barrage_destroy(void *context)
{
    barrage *self = context;
    for (size_t i = 0; i < SENDERS; i++)
        socket_close(&self->senders[i]);
    socket_close(&self->good_socket);
    socket_context_destroy(&self->context);
    forger_free(&self->made);
    arena_free(&self->hint_memory);
    free(self);
}

static void *connect_to_target(barrage *self)
{
    void *socket = NULL;
    shoal_error error;
    ASSERT_OK(socket_new(self->context, ZMQ_DEALER, &socket, &error), &error);
    socket_set(socket, ZMQ_RCVTIMEO, TEST_PATIENCE_MS);
    char *url = memory_format("tcp://%s", self->target->address);
    assert_int_equal(zmq_connect(socket, url), 0);
    free(url);
    return socket;
}

static void send_frames(void *socket, bytes header, bytes data)
{
    assert_true(zmq_send(socket, header.data, header.size, data.size ? ZMQ_SNDMORE : 0) >= 0);
    if (data.size)
        assert_true(zmq_send(socket, data.data, data.size, 0) >= 0);
}

/* Waits for a reply, which must be well formed, and says whether it is a success. */
static bool receive_success(barrage *self, void *socket, bytes expected_data)
{
    zmq_msg_t frames[2];
    if (zmq_poll(&(zmq_pollitem_t){socket, .events = ZMQ_POLLIN}, 1, TEST_PATIENCE_MS) != 1)
        FAIL("%s left a message unanswered", self->target->name);
    size_t count = socket_receive(socket, frames, COUNT_OF(frames));
    arena memory;
    arena_init(&memory, 1024);
    msgpack_object header;
    message reply;
    shoal_error error;
    ASSERT_OK(wire_parse(frame_bytes(&frames[0]), &memory, &header, &error), &error);
    bool success = header.type == MSGPACK_OBJECT_MAP
                       ? header_member(&header, "ok")->via.boolean
                       : message_get_reply(&header, &reply, NULL) == SHOAL_OK &&
                             reply.entries[0].type != MSGPACK_OBJECT_MAP;
    if (expected_data.data)
        assert_true(count == 2 && bytes_equal(frame_bytes(&frames[1]), expected_data));
    arena_free(&memory);
    frames_close(frames, count);
    return success;
}

/* ---- The bad clients ------------------------------------------------------------------------- */

/* A real session, lease, file and upload, anew each round since the last may have been spoilt. */
static void refresh_hints(barrage *self)
{
    testbed *bed = self->target->bed;
    forgery_hint *next = self->hints;
    shoal_error error;
    session_result session;
    ASSERT_OK(testbed_call(bed->namenode, &op_session, &(char){0}, &session, &error), &error);
    *next++ = (forgery_hint){"session", .number = session.session};
    lease_result lease;
    lease_item wanted = {.slots = 16, .bytes = 1 << 20};
    WAIT_UNTIL(testbed_call(bed->namenode, &op_lease, &wanted, &lease, &error) == SHOAL_OK);
    *next++ = (forgery_hint){"lease", arena_copy(&self->hint_memory, lease.lease)};
    *next++ = (forgery_hint){"slot", .number = lease.first_slot};
    *next++ = (forgery_hint){"volume", .number = copies_first_run(bed, 0).volume};
    lookup_result file;
    ledger_name path = ledger_path(0);
    ASSERT_OK(
        testbed_call(bed->namenode, &op_lookup, &(lookup_item){bytes_of(path.text)}, &file, &error),
        &error);
    *next++ = (forgery_hint){"version", arena_copy(&self->hint_memory, file.info.version)};
    naming_item begin = {{session.session, 1}, {bytes_of("/forged-upload"), .overwrite = true}};
    change_result begun;
    ASSERT_OK(testbed_call(bed->namenode, &op_upload_begin, &begin, &begun, &error), &error);
    char hex[2 * ID_SIZE + 1];
    sodium_bin2hex(hex, sizeof hex, begun.upload.data, ID_SIZE);
    *next++ = (forgery_hint){
        "upload", arena_copy(&self->hint_memory, self->is_broker ? bytes_of(hex) : begun.upload)};
}

/* Asks with no items, which is refused either way, to learn which operations the target has. */
static void find_operations(barrage *self)
{
    for (size_t i = 0; i < every_operation_count; i++) {
        buffer *header = &self->made.header;
        message_begin(header);
        size_t offset = message_finish_request(header, 1, every_operation[i], 0);
        send_frames(self->senders[0], bytes_at(header->data + offset, header->size - offset),
                    (bytes){0});
        char reply[SHOAL_MESSAGE_SIZE];
        int size = zmq_recv(self->senders[0], reply, sizeof reply, 0);
        assert_in_range(size, 1, sizeof reply);
        if (!memmem(reply, (size_t)size, "no operation", strlen("no operation")))
            self->served[self->served_count++] = every_operation[i];
    }
    assert_in_range(self->served_count, 8, every_operation_count - 8);
}

static void send_one(barrage *self)
{
    forger *made = &self->made;
    uint64_t kind = prng_below(&made->random, 10);
    uint64_t which = prng_next(&made->random);
    made->wild_percent = kind < 4 ? 0 : 10 * (unsigned)(kind - 3);
    if (kind == 0)
        forge_noise(made);
    else if (self->is_broker)
        forge_broker_request(made, which);
    else
        forge_request(made, self->served[which % self->served_count]);
    if (kind >= 1 && kind < 4)
        forge_damage(made);
    send_frames(self->senders[self->sent++ % SENDERS], buffer_bytes(&made->header),
                buffer_bytes(&made->data));
}

/* The largest that a server reads: a name of control characters, and nothing but empty arrays. */
static void send_giants(barrage *self)
{
    static const char *const starts[] = {"\x94\1\1", "\x81\xa2op"};
    enum { SIZE = 16 << 20 };
    uint8_t *filler = memory_new(SIZE);
    buffer header = {0};
    buffer_append(&header, bytes_of(starts[self->is_broker]));
    wire_put_text(&header, bytes_at(filler, SIZE));
    buffer_append(&header, bytes_of(self->is_broker ? "" : "\x90"));
    send_frames(self->senders[0], buffer_bytes(&header), (bytes){0});
    header.size = 0;
    wire_put_array(&header, SIZE);
    buffer_append(&header, bytes_at(memset(filler, 0x90, SIZE), SIZE));
    send_frames(self->senders[0], buffer_bytes(&header), bytes_at(filler, SIZE));
    for (unsigned i = 0; i < 2; i++)
        assert_false(receive_success(self, self->senders[0], (bytes){0}));
    buffer_free(&header);
    free(filler);
}

/* ---- The good one ---------------------------------------------------------------------------- */

static void use_broker(barrage *self)
{
    char *text = memory_format("after %zu", self->sent);
    send_frames(self->good_socket, bytes_of("\x83\xa2op\xa3put\xa4path\xa2/g\xa9overwrite\xc3"),
                bytes_of(text));
    assert_true(receive_success(self, self->good_socket, (bytes){0}));
    send_frames(self->good_socket, bytes_of("\x82\xa2op\xa3get\xa4path\xa2/g"), (bytes){0});
    assert_true(receive_success(self, self->good_socket, bytes_of(text)));
    free(text);
}

static void use_library(barrage *self)
{
    shoal *client = self->target->bed->client;
    ledger_put(self->book, client, 1 + self->sent / ROUND % (GOOD_FILES - 1), 5000);
    ledger_get(self->book, client, 0);
    ledger_settle_without_failures(self->book);
}

/* ---- Together -------------------------------------------------------------------------------- */

static void run_round(barrage *self)
{
    refresh_hints(self);
    for (size_t i = 0; i < ROUND; i++)
        send_one(self);
    (self->is_broker ? use_broker : use_library)(self);
    for (size_t i = 0; i < ROUND; i++) {
        bool success = receive_success(self, self->senders[i % SENDERS], (bytes){0});
        self->obeyed += success;
        self->refused += !success;
    }
}

static void run_barrage(testbed_node *target)
{
    testbed *bed = target->bed;
    barrage *self = memory_new(sizeof *self);
    *self = (barrage){target, strcmp(target->role, "broker") == 0, ledger_new(bed, GOOD_FILES),
                      .made = {bed->random, .hints = self->hints}};
    arena_init(&self->hint_memory, 4096);
    testbed_defer(bed, barrage_destroy, self);
    shoal_error error;
    ASSERT_OK(socket_context_new(1, &self->context, &error), &error);
    for (size_t i = 0; i < SENDERS; i++)
        self->senders[i] = connect_to_target(self);
    ledger_fill(self->book, 0, GOOD_FILES, 5000);
    if (self->is_broker)
        self->good_socket = connect_to_target(self);
    else
        find_operations(self);

    send_giants(self);
    while (self->refused < REFUSALS)
        run_round(self);
    print_message("%s refused %zu and obeyed %zu\n", target->name, self->refused, self->obeyed);
    assert_true(self->obeyed > REFUSALS / 100); /* so they did reach the handlers */
    assert_under_memory_cap(target);
    ledger_verify(self->book);
}

static const testbed_plan PLAN = {
    .datanodes = 1, .brokers = 1, .namenode_settings = "replicas = 1"};

static void namenode_survives_malformed_messages(testbed *bed)
{
    testbed_start(bed, &PLAN);
    run_barrage(bed->namenode);
}

static void datanode_survives_malformed_messages(testbed *bed)
{
    testbed_start(bed, &PLAN);
    run_barrage(bed->datanodes[0]);
}

static void broker_survives_malformed_messages(testbed *bed)
{
    testbed_start(bed, &PLAN);
    run_barrage(bed->brokers[0]);
}

int main(void)
{
    memory_cap_prepare();
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(namenode_survives_malformed_messages),
        TESTBED_TEST(datanode_survives_malformed_messages),
        TESTBED_TEST(broker_survives_malformed_messages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
