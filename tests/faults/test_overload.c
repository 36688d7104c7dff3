/* A server's memory levels off under a flood of writes and of reads whose replies nobody takes. */
#include "src/base/crc32c.h"
#include "src/net/socket.h"
#include "src/protocol/chunks.h"
#include "src/protocol/placement.h"
#include "tests/support/copies.h"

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
    buffer data; /* of every write */
    size_t replies;
    lease_result lease;
} flood;

/* Each fills `header` with request `number`, and gives the offset where the frame starts. */
typedef struct {
    size_t (*write)(flood *self, size_t number, buffer *header);
    size_t (*read)(flood *self, size_t number, buffer *header);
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

/* ---- The broker's ---------------------------------------------------------------------------- */

static size_t broker_request(const char *op, const char *path, buffer *header)
{
    wire_put_map(header, 2);
    const char *const words[] = {"op", op, "path", path};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        wire_put_text(header, bytes_of(words[i]));
    return 0;
}

static size_t broker_write(flood *self, size_t number, buffer *header)
{
    (void)self;
    char *path = memory_format("/flood/%zu", number);
    size_t offset = broker_request("put", path, header);
    free(path);
    return offset;
}

static size_t broker_read(flood *self, size_t number, buffer *header)
{
    (void)self;
    (void)number;
    return broker_request("get", ledger_path(LARGE_FILE).text, header);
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
    socket_context_destroy(&self->context);
    buffer_free(&self->data);
    free(self);
}

static void send_header(void *socket, buffer *header, size_t offset, int flags)
{
    assert_true(zmq_send(socket, header->data + offset, header->size - offset, flags) > 0);
    buffer_free(header);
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
    for (size_t n = 0; n < (size_t)WRITERS * WRITES_EACH; n++) {
        void *socket = self->writers[n % WRITERS];
        send_header(socket, &header, speech->write(self, n, &header), ZMQ_SNDMORE);
        assert_int_equal(zmq_send_const(socket, self->data.data, WRITE_SIZE, 0), WRITE_SIZE);
    }
}

/* Meanwhile an ordinary client must be served. */
static bool writes_are_answered(flood *self)
{
    shoal *client = self->target->bed->client;
    ledger_put(self->book, client, SMALL_FILE, 1000);
    ledger_get(self->book, client, LARGE_FILE);
    ledger_settle_without_failures(self->book);
    for (size_t i = 0; i < WRITERS; i++) {
        for (zmq_msg_t reply; socket_receive(self->writers[i], &reply, 1) > 0; self->replies++)
            frames_close(&reply, 1);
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

    uint64_t before_kib = subprocess_figure(&target->process, "status", "VmHWM:");
    send_all(self, speech);
    WAIT_UNTIL(writes_are_answered(self));
    uint64_t growth_kib = subprocess_figure(&target->process, "status", "VmHWM:") - before_kib;
    print_message("%s grew by %" PRIu64 " MiB\n", target->name, growth_kib >> 10);
    assert_in_range(growth_kib << 10, 0, GROWTH_LIMIT_BYTES);
    /* The writes were carried out, not just refused. */
    assert_true(scratch_disk_bytes(bed->datanodes[0]->data_dir.text) >=
                (uint64_t)WRITERS * WRITES_EACH * WRITE_SIZE);
}

static void start(testbed *bed, unsigned brokers)
{
    testbed_prepare(bed, &(testbed_plan){.datanodes = 1,
                                         .brokers = brokers,
                                         .namenode_settings = "replicas = 1\nlease_time = 5m"});
    for (size_t i = 0; i < bed->node_count; i++)
        testbed_configure(bed->nodes[i], "queue_size = %d", QUEUE_BYTES);
    testbed_launch(bed);
}

static void flooded_datanode_keeps_to_its_memory_and_serves_others(testbed *bed)
{
    start(bed, 0);
    run_flood(bed->datanodes[0], &(dialect){direct_write, direct_read});
}

static void flooded_broker_keeps_to_its_memory(testbed *bed)
{
    start(bed, 1);
    run_flood(bed->brokers[0], &(dialect){broker_write, broker_read});
}

int main(void)
{
    /* Otherwise the servers' sanitizer holds on to 256 MiB that they have freed. */
    setenv("ASAN_OPTIONS", "quarantine_size_mb=8", true);
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(flooded_datanode_keeps_to_its_memory_and_serves_others),
        TESTBED_TEST(flooded_broker_keeps_to_its_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
