/* A server's memory levels off under a flood of writes and of reads whose replies nobody takes. */
#include "src/base/crc32c.h"
#include "src/net/socket.h"
#include "src/protocol/chunks.h"
#include "src/protocol/placement.h"
#include "tests/support/copies.h"
#include "tests/support/memory_cap.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    WRITERS = 200,
    WRITES_EACH = 16,
    WRITE_SIZE = 256 << 10,
    DEAF_READERS = 20,
    READS_EACH = 200,
    LARGE_FILE = 0,
    SMALL_FILE = 1,

    QUEUE_BYTES = 32 << 20,
    /* Four that libzmq may read ahead, and the one that it is reading. */
    MESSAGES_PER_CONNECTION = 5,
    GROWTH_LIMIT_BYTES = WRITERS * MESSAGES_PER_CONNECTION * WRITE_SIZE + 6 * QUEUE_BYTES,
};

_Static_assert(GROWTH_LIMIT_BYTES < WRITERS * WRITES_EACH * WRITE_SIZE * 2LL / 3,
               "a server that kept the whole flood must fail");

/* Plain sockets, since libshoal would hold itself back. */
typedef struct {
    testbed_node *target;
    ledger *book;
    void *context;
    void *writers[WRITERS];
    void *deaf_readers[DEAF_READERS];
    void *polite; /* to a broker */
    buffer data;  /* of every write */
    size_t replies;
    lease_result lease;
    session_result session;
} flood;

/* Each fills `header` with request `number`, and gives the offset where the frame starts. */
typedef struct {
    size_t (*write)(flood *self, size_t number, buffer *header);
    size_t (*read)(flood *self, size_t number, buffer *header);
    bool header_only; /* a write's bytes are in its header */
} dialect;

/* ---- The direct protocol --------------------------------------------------------------------- */

static size_t direct_request(const operation *op, const void *item, size_t number, buffer *header)
{
    buffer data = {0};
    message_begin(header);
    wire_put(header, &data, op->item, item);
    buffer_free(&data);
    return message_finish_request(header, number + 1, op, 1);
}

static size_t direct_write(flood *self, size_t number, buffer *header)
{
    if (self->lease.slots == 0 || self->lease.bytes < WRITE_SIZE) {
        lease_item wanted = {.slots = WRITERS, .bytes = (uint64_t)WRITERS * WRITE_SIZE};
        shoal_error error;
        ASSERT_OK(
            testbed_call(self->target->bed->namenode, &op_lease, &wanted, &self->lease, &error),
            &error);
    }
    write_item item = {.lease = self->lease.lease,
                       .slot = self->lease.first_slot++,
                       .crc32c = crc32c_extend(0, buffer_bytes(&self->data)),
                       .data = buffer_bytes(&self->data)};
    self->lease.slots--;
    self->lease.bytes -= WRITE_SIZE;
    return direct_request(&op_write, &item, number, header);
}

static size_t direct_read(flood *self, size_t number, buffer *header)
{
    run first = copies_first_run(self->target->bed, LARGE_FILE);
    read_item item = {.volume = first.volume, .slot = first.slot, .length = first.chunk_size};
    return direct_request(&op_read, &item, number, header);
}

/* ---- The NameNode's share: the largest changes, and the largest listings --------------------- */

static size_t namenode_write(flood *self, size_t number, buffer *header)
{
    enum { VALUE_SIZE = ATTRIBUTE_BYTES_MAX - 1, ITEMS = WRITE_SIZE / ATTRIBUTE_BYTES_MAX };
    testbed_node *namenode = self->target;
    shoal_error error;
    if (!self->session.session)
        ASSERT_OK(testbed_call(namenode, &op_session, &(char){0}, &self->session, &error), &error);
    memset(self->data.data, 'v', VALUE_SIZE);
    text_pair attribute = {bytes_of("a"), bytes_at(self->data.data, VALUE_SIZE)};
    message_begin(header);
    for (size_t i = 0; i < ITEMS; i++) {
        naming_item item = {{self->session.session, 1 + number * ITEMS + i, 1},
                            {bytes_of("/wide"), .attributes = {&attribute, 1}}};
        wire_put(header, NULL, op_set_attributes.item, &item);
    }
    return message_finish_request(header, number + 1, &op_set_attributes, ITEMS);
}

static size_t namenode_read(flood *self, size_t number, buffer *header)
{
    (void)self;
    return direct_request(&op_list, &(list_item){bytes_of("/wide")}, number, header);
}

static void make_wide_directory(testbed *bed)
{
    char value[ATTRIBUTE_BYTES_MAX] = {0};
    memset(value, 'v', sizeof value - 1);
    shoal_error error;
    for (unsigned i = 0; i < 256; i++) {
        char *path = memory_format("/wide/%u", i);
        shoal_request request = {.op = SHOAL_MKDIR,
                                 .path = path,
                                 .attributes = &(shoal_attribute){"a", value},
                                 .attribute_count = 1};
        ASSERT_OK(shoal_call(bed->client, &request, NULL, &error), &error);
        free(path);
    }
}

/* ---- The broker's ---------------------------------------------------------------------------- */

static size_t broker_request(const char *op, const char *path, size_t id, buffer *header)
{
    wire_put_map(header, 3);
    const char *const words[] = {"op", op, "path", path, "id"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        wire_put_text(header, bytes_of(words[i]));
    wire_put_number(header, id);
    return 0;
}

static size_t broker_write(flood *self, size_t number, buffer *header)
{
    (void)self;
    char *path = memory_format("/flood/%zu", number);
    size_t offset = broker_request("put", path, number, header);
    free(path);
    return offset;
}

static size_t broker_read(flood *self, size_t number, buffer *header)
{
    (void)self;
    return broker_request("get", ledger_path(LARGE_FILE).text, number, header);
}

/* ---- The flood ------------------------------------------------------------------------------- */

static void *connect_to_target(flood *self)
{
    void *socket = NULL;
    shoal_error error;
    ASSERT_OK(socket_new(self->context, ZMQ_DEALER, &socket, &error), &error);
    /* So that neither libzmq nor the kernel takes up the pressure on our side. */
    socket_set(socket, ZMQ_RCVHWM, 1);
    socket_set(socket, ZMQ_RCVBUF, 64 << 10);
    socket_set(socket, ZMQ_SNDBUF, 64 << 10);
    char *url = memory_format("tcp://%s", self->target->address);
    assert_int_equal(zmq_connect(socket, url), 0);
    free(url);
    return socket;
}

static void destroy_flood(void *context)
{
    flood *self = context;
    for (size_t i = 0; i < WRITERS; i++)
        socket_close(&self->writers[i]);
    for (size_t i = 0; i < DEAF_READERS; i++)
        socket_close(&self->deaf_readers[i]);
    socket_close(&self->polite);
    socket_context_destroy(&self->context);
    buffer_free(&self->data);
    free(self);
}

static void send_header(void *socket, buffer *header, size_t offset, int flags)
{
    assert_true(zmq_send(socket, header->data + offset, header->size - offset, flags) > 0);
    buffer_free(header);
}

static void send_write(flood *self, const dialect *speech, size_t number)
{
    void *socket = self->writers[number % WRITERS];
    buffer header = {0};
    send_header(socket, &header, speech->write(self, number, &header),
                speech->header_only ? 0 : ZMQ_SNDMORE);
    if (!speech->header_only)
        assert_int_equal(zmq_send_const(socket, self->data.data, WRITE_SIZE, 0), WRITE_SIZE);
}

static void send_all(flood *self, const dialect *speech)
{
    buffer header = {0};
    for (size_t i = 0; i < DEAF_READERS; i++)
        self->deaf_readers[i] = connect_to_target(self);
    for (size_t i = 0; i < WRITERS; i++)
        self->writers[i] = connect_to_target(self);
    for (size_t n = 0; n < (size_t)DEAF_READERS * READS_EACH; n++)
        send_header(self->deaf_readers[n % DEAF_READERS], &header, speech->read(self, n, &header),
                    0);
    for (size_t n = 0; n < (size_t)WRITERS * WRITES_EACH; n++)
        send_write(self, speech, n);
}

/* Whether a broker has answered `busy`, and to which request. */
static bool is_busy(bytes reply, uint64_t *number)
{
    arena memory;
    arena_init(&memory, 256);
    msgpack_object value;
    bool failed = wire_find(reply, "error", &memory, &value);
    if (failed && !bytes_equal(bytes_at(value.via.str.ptr, value.via.str.size), bytes_of("busy")))
        FAIL("the broker answered %.*s", (int)value.via.str.size, value.via.str.ptr);
    if (failed) {
        assert_true(wire_find(reply, "id", &memory, &value));
        *number = value.via.u64;
    }
    arena_free(&memory);
    return failed;
}

/* A small request must get in, however many large ones are being turned away. */
static void ask_broker(flood *self)
{
    buffer header = {0};
    send_header(self->polite, &header, broker_request("stat", "/", 0, &header), 0);
    zmq_msg_t reply;
    WAIT_UNTIL(socket_receive(self->polite, &reply, 1) > 0);
    assert_false(is_busy(frame_bytes(&reply), &(uint64_t){0}));
    frames_close(&reply, 1);
}

/* Meanwhile an ordinary client must be served. */
static bool writes_are_answered(flood *self, const dialect *speech)
{
    shoal *client = self->target->bed->client;
    ledger_put(self->book, client, SMALL_FILE, 1000);
    ledger_get(self->book, client, LARGE_FILE);
    ledger_settle_without_failures(self->book);
    if (self->polite)
        ask_broker(self);
    for (size_t i = 0; i < WRITERS; i++) {
        for (zmq_msg_t reply; socket_receive(self->writers[i], &reply, 1) > 0;) {
            uint64_t number = 0;
            if (is_busy(frame_bytes(&reply), &number))
                send_write(self, speech, number);
            else
                self->replies++;
            frames_close(&reply, 1);
        }
    }
    return self->replies == (size_t)WRITERS * WRITES_EACH;
}

static void run_flood(testbed_node *target, const dialect *speech)
{
    testbed *bed = target->bed;
    flood *self = memory_new(sizeof *self);
    self->target = target;
    self->book = ledger_new(bed, 2);
    self->data = content_bytes((content){.size = WRITE_SIZE});
    testbed_defer(bed, destroy_flood, self);
    shoal_error error;
    ASSERT_OK(socket_context_new(1, &self->context, &error), &error);
    ledger_fill(self->book, LARGE_FILE, 1, 4 << 20);
    if (speech->write == broker_write)
        self->polite = connect_to_target(self);

    uint64_t before_kib = subprocess_figure(&target->process, "status", "VmHWM:");
    send_all(self, speech);
    WAIT_UNTIL(writes_are_answered(self, speech));
    uint64_t growth_kib = subprocess_figure(&target->process, "status", "VmHWM:") - before_kib;
    print_message("%s grew by %" PRIu64 " MiB\n", target->name, growth_kib >> 10);
    if (!test_at_full_size())
        assert_in_range(growth_kib << 10, 0, GROWTH_LIMIT_BYTES);
    assert_under_memory_cap(target);
    /* The writes were carried out, not just refused. */
    if (speech->header_only) {
        lookup_result found;
        ASSERT_OK(
            testbed_call(target, &op_lookup, &(lookup_item){bytes_of("/wide")}, &found, &error),
            &error);
        assert_int_equal(found.info.attributes.count, 1);
        return;
    }
    assert_true(copies_disk_bytes(bed->datanodes[0]->data_dir.text) >=
                (uint64_t)WRITERS * WRITES_EACH * WRITE_SIZE);
}

static void start(testbed *bed, unsigned brokers)
{
    testbed_prepare(bed, &(testbed_plan){.datanodes = 1,
                                         .brokers = brokers,
                                         .namenode_settings = "replicas = 1\nlease_time = 5m"});
    /* At full size the servers have their default queues, and only the cap applies. */
    for (size_t i = 0; i < bed->node_count && !test_at_full_size(); i++)
        testbed_configure(bed->nodes[i], "queue_size = %d", QUEUE_BYTES);
    testbed_launch(bed);
}

static void flooded_datanode_keeps_to_its_memory_and_serves_others(testbed *bed)
{
    start(bed, 0);
    run_flood(bed->datanodes[0], &(dialect){direct_write, direct_read});
}

static void flooded_broker_keeps_to_its_memory_and_serves_others(testbed *bed)
{
    start(bed, 1);
    run_flood(bed->brokers[0], &(dialect){broker_write, broker_read});
}

static void flooded_namenode_keeps_to_its_memory_and_serves_others(testbed *bed)
{
    start(bed, 0);
    make_wide_directory(bed);
    run_flood(bed->namenode, &(dialect){namenode_write, namenode_read, .header_only = true});
}

int main(void)
{
    memory_cap_prepare();
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(flooded_datanode_keeps_to_its_memory_and_serves_others),
        TESTBED_TEST(flooded_broker_keeps_to_its_memory_and_serves_others),
        TESTBED_TEST(flooded_namenode_keeps_to_its_memory_and_serves_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
