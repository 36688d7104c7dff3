/* Clients, brokers and DataNodes carry on when the leading NameNode is killed, frozen or cut off.
 */
#include "src/base/clock.h"
#include "src/net/rpc.h"
#include "src/net/socket.h"
#include "tests/support/partition.h"
#include "tests/support/workload.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FILES = 120,
    CHANGES = 50,
    FULL_ROUNDS = 5, /* of each of the four faults */
    PAUSE_LIMIT_MS = 5000,
    PIECE_BYTES = 3 << 20, /* of the upload, between faults: enough that some is committed */
    BATONS = 4,
    LEGS = 40, /* for each baton, in each burst through a broker */
};

/* ---- The relay ------------------------------------------------------------------------------- */

/*
 * Hands batons along: each is renamed from one number to the next, again and again. A rename that
 * was lost, or applied twice, leaves the next nothing to rename or an answer that it cannot have.
 */
typedef struct relay relay;

typedef struct {
    relay *owner;
    unsigned number;
    uint64_t leg;
    int64_t sent_us;
    int64_t slowest_us;
    shoal_error failure;
} baton;

struct relay {
    shoal *client;
    baton batons[BATONS];
    atomic_bool stopping;
    atomic_uint running;
};

static ledger_name baton_path(const baton *self, uint64_t leg)
{
    ledger_name path;
    (void)snprintf(path.text, sizeof path.text, "/relay/%u-%" PRIu64, self->number, leg);
    return path;
}

static void on_handed(void *context, const shoal_result *result);

static void hand_on(baton *self)
{
    ledger_name from = baton_path(self, self->leg);
    ledger_name to = baton_path(self, self->leg + 1);
    shoal_request rename = {.op = SHOAL_RENAME,
                            .path = from.text,
                            .to = to.text,
                            .callback = on_handed,
                            .context = self};
    self->sent_us = clock_now_us();
    if (self->owner->stopping ||
        shoal_submit(self->owner->client, &rename, NULL, &self->failure) != SHOAL_OK)
        self->owner->running--;
}

static void on_handed(void *context, const shoal_result *result)
{
    baton *self = context;
    self->slowest_us = MAX(self->slowest_us, clock_now_us() - self->sent_us);
    if (result->status == SHOAL_OK) {
        self->leg++;
        hand_on(self);
    } else {
        error_format(&self->failure, result->status, "%s", result->message);
        self->owner->running--;
    }
}

static void relay_destroy(void *context)
{
    relay *self = context;
    self->stopping = true;
    shoal_close(&self->client, 0, NULL);
    free(self);
}

static relay *relay_start(testbed *bed)
{
    relay *self = memory_new(sizeof *self);
    testbed_defer(bed, relay_destroy, self);
    self->client = testbed_open_client(bed, NULL);
    for (unsigned i = 0; i < BATONS; i++) {
        baton *each = &self->batons[i];
        *each = (baton){self, i};
        shoal_error error;
        ASSERT_OK(shoal_put(self->client, baton_path(each, 0).text, "b", 1, &error), &error);
        self->running++;
        hand_on(each);
    }
    return self;
}

/* Fails unless each baton is at its last leg, and nowhere else. */
static void remove_batons(shoal *client, const baton batons[static BATONS])
{
    shoal_error error;
    for (const baton *each = batons; each < batons + BATONS; each++)
        ASSERT_OK(shoal_remove(client, baton_path(each, each->leg).text, &error), &error);
    ASSERT_OK(shoal_remove(client, "/relay", &error), &error); /* so nothing else was in it */
}

/* Gives the longest that a rename took. */
static int64_t relay_finish(relay *self)
{
    self->stopping = true;
    WAIT_UNTIL(self->running == 0);
    int64_t slowest_us = 0;
    for (baton *each = self->batons; each < self->batons + BATONS; each++) {
        ASSERT_OK(each->failure.status, &each->failure);
        assert_true(each->leg > 0);
        slowest_us = MAX(slowest_us, each->slowest_us);
    }
    remove_batons(self->client, self->batons);
    return slowest_us;
}

/* ---- The same relay through a broker, with every leg sent at once ---------------------------- */

typedef struct {
    void *context;
    void *socket;
    baton batons[BATONS];
    size_t unanswered;
    arena memory;
} broker_relay;

static void broker_relay_destroy(void *context)
{
    broker_relay *self = context;
    socket_close(&self->socket);
    socket_context_destroy(&self->context);
    arena_free(&self->memory);
    free(self);
}

static broker_relay *broker_relay_new(testbed *bed)
{
    broker_relay *self = memory_new(sizeof *self);
    arena_init(&self->memory, 256);
    testbed_defer(bed, broker_relay_destroy, self);
    shoal_error error;
    for (unsigned i = 0; i < BATONS; i++) {
        self->batons[i].number = i;
        ASSERT_OK(shoal_put(bed->client, baton_path(&self->batons[i], 0).text, "b", 1, &error),
                  &error);
    }
    ASSERT_OK(socket_context_new(1, &self->context, &error), &error);
    ASSERT_OK(socket_new(self->context, ZMQ_DEALER, &self->socket, &error), &error);
    socket_set(self->socket, ZMQ_RCVTIMEO, TEST_PATIENCE_MS);
    char *url = memory_format("tcp://%s", bed->brokers[0]->address);
    assert_int_equal(zmq_connect(self->socket, url), 0);
    free(url);
    return self;
}

static void broker_relay_send_burst(broker_relay *self)
{
    for (unsigned n = 0; n < BATONS * LEGS; n++) {
        baton *each = &self->batons[n % BATONS];
        ledger_name from = baton_path(each, each->leg++);
        ledger_name to = baton_path(each, each->leg);
        const char *const words[] = {"op", "rename", "path", from.text, "to", to.text};
        buffer header = {0};
        wire_put_map(&header, COUNT_OF(words) / 2);
        for (size_t i = 0; i < COUNT_OF(words); i++)
            wire_put_text(&header, bytes_of(words[i]));
        assert_int_equal(zmq_send(self->socket, header.data, header.size, 0), header.size);
        buffer_free(&header);
        self->unanswered++;
    }
}

static void broker_relay_require_successes(broker_relay *self, size_t count)
{
    for (size_t i = 0; i < count; i++, self->unanswered--) {
        char frame[4 * SHOAL_MESSAGE_SIZE];
        int size = zmq_recv(self->socket, frame, sizeof frame, 0);
        assert_in_range(size, 1, sizeof frame);
        bytes reply = bytes_at(frame, (size_t)size);
        msgpack_object value;
        if (wire_find(reply, "message", &self->memory, &value))
            FAIL("the broker answered: %.*s", (int)value.via.str.size, value.via.str.ptr);
        assert_true(wire_find(reply, "ok", &self->memory, &value) && value.via.boolean);
    }
}

/* ---- An upload that outlasts every leader ---------------------------------------------------- */

typedef struct {
    shoal *client;
    shoal_writer *writer;
    content whole;
    buffer bytes;
    size_t written;
} upload;

static void upload_destroy(void *context)
{
    upload *self = context;
    shoal_writer_abort(&self->writer);
    shoal_close(&self->client, 0, NULL);
    buffer_free(&self->bytes);
    free(self);
}

static void upload_advance(upload *self)
{
    shoal_error error;
    ASSERT_OK(
        shoal_writer_write(self->writer, self->bytes.data + self->written, PIECE_BYTES, &error),
        &error);
    self->written += PIECE_BYTES;
}

static upload *upload_start(testbed *bed, size_t pieces)
{
    upload *self = memory_new(sizeof *self);
    testbed_defer(bed, upload_destroy, self);
    self->client = testbed_open_client(bed, NULL);
    self->whole = (content){prng_next(&bed->random), pieces * PIECE_BYTES};
    self->bytes = content_bytes(self->whole);
    shoal_error error;
    ASSERT_OK(
        shoal_writer_open(self->client, &(shoal_request){.path = "/upload"}, &self->writer, &error),
        &error);
    return self;
}

static void upload_finish(upload *self)
{
    shoal_error error;
    ASSERT_OK(shoal_writer_commit(&self->writer, NULL, &error), &error);
    shoal_result *found = NULL;
    ASSERT_OK(shoal_get(self->client, "/upload", &found, &error), &error);
    assert_true(content_matches(self->whole, bytes_at(found->data, found->size)));
    shoal_result_free(&found);
}

/* ---- The tests ------------------------------------------------------------------------------- */

static bool is_healthy(testbed *bed)
{
    subprocess_result result = testbed_shoal(bed, WORDS("status"));
    bool healthy = result.status == 0 && strstr(result.out, "Failover: 1 standby") &&
                   strstr(result.out, bed->brokers[0]->address);
    subprocess_result_free(&result);
    return healthy;
}

static void restore(testbed_node *lost)
{
    testbed *bed = lost->bed;
    if (lost->cut_off)
        assert_true(partition_heal(bed) > 0);
    if (!lost->process.pid)
        testbed_run(lost);
    for (size_t i = 0; i < bed->node_count; i++)
        if (bed->nodes[i]->frozen)
            testbed_thaw(bed->nodes[i]);
}

static bool find_etcd_leader(testbed *bed, testbed_node **out)
{
    *out = NULL;
    for (size_t i = 0; i < bed->etcd_count && !*out; i++) {
        subprocess_result result = testbed_ask_etcd(bed->etcd[i], "/v3/maintenance/status", "{}");
        json_t *status = json_loads(result.out, 0, NULL);
        if (json_equal(json_object_get(status, "leader"),
                       json_object_get(json_object_get(status, "header"), "member_id")))
            *out = bed->etcd[i];
        json_decref(status);
        subprocess_result_free(&result);
    }
    return *out;
}

/* The worst that one machine can take with it: etcd must elect before the NameNodes can. */
static void freeze_machine(testbed_node *leader)
{
    testbed_node *etcd_leader;
    WAIT_UNTIL(find_etcd_leader(leader->bed, &etcd_leader));
    testbed_freeze(etcd_leader);
    testbed_freeze(leader);
    testbed_freeze(leader->bed->datanodes[1]);
}

/* On a busy machine we can ask only that no request sat out the time for giving up on a host. */
static void require_short_pause(const char *what, int64_t pause_us, unsigned rounds)
{
    print_message("in %u takeovers, the slowest %s took %" PRId64 " ms\n", rounds, what,
                  pause_us / US_PER_MS);
    assert_in_range(pause_us, 0,
                    test_at_full_size() ? PAUSE_LIMIT_MS * US_PER_MS : HOST_SILENCE_US);
}

/* With the default timers. */
static void lose_leaders_under_load(testbed *bed, void (*lose)(testbed_node *), unsigned rounds)
{
    rounds = test_at_full_size() ? FULL_ROUNDS : rounds;
    testbed_launch(bed);
    ledger *book = ledger_new(bed, FILES);
    workload *load = workload_start(bed, book, NULL);
    relay *race = relay_start(bed);
    upload *stream = upload_start(bed, 2 * (size_t)rounds);
    for (unsigned round = 0; round < rounds; round++) {
        WAIT_UNTIL(!testbed_status(bed).failover_problem.data && is_healthy(bed));
        workload_advance(load, CHANGES);
        testbed_node *lost = testbed_leader(bed);
        upload_advance(stream);
        lose(lost);
        upload_advance(stream);
        assert_ptr_not_equal(testbed_leader(bed), lost);
        workload_advance(load, CHANGES);
        WAIT_UNTIL(testbed_node_is(bed->brokers[0], "up"));
        assert_false(is_healthy(bed));
        restore(lost);
    }
    workload_finish(load);
    require_short_pause("rename", relay_finish(race), rounds);
    require_short_pause("put or get", ledger_settle_without_failures(book).slowest_us, rounds);
    upload_finish(stream);
    ledger_verify(book);
}

static void prepare(testbed *bed, unsigned etcd_members, bool secure)
{
    testbed_prepare(bed, &(testbed_plan){.datanodes = 3,
                                         .brokers = 1,
                                         .namenodes = 2,
                                         .etcd_members = etcd_members,
                                         .secure = secure});
}

/* Twice, so that the first leader has to come back and lead again. */
static void killed_leader_fails_no_request(testbed *bed)
{
    prepare(bed, 1, false);
    lose_leaders_under_load(bed, testbed_kill, 2);
}

static void frozen_leader_fails_no_request(testbed *bed)
{
    prepare(bed, 1, false);
    lose_leaders_under_load(bed, testbed_freeze, 1);
}

/* With keys, which the other servers stop trusting unless they find the new leader. */
static void frozen_machine_of_the_leader_fails_no_request(testbed *bed)
{
    prepare(bed, 3, true);
    lose_leaders_under_load(bed, freeze_machine, 1);
    testbed_grant(bed, "newcomer", ACCESS_READER);
    testbed_act_as(bed, "newcomer");
    WAIT_UNTIL(testbed_call(bed->datanodes[0], &op_stats, NULL, NULL, NULL) == SHOAL_OK);
}

static void leader_that_is_cut_off_fails_no_request(testbed *bed)
{
    prepare(bed, 1, false);
    partition_prepare(bed);
    lose_leaders_under_load(bed, partition_isolate, 1);
}

/* The first burst is usually cut in the middle, and the second always finds its leader gone. */
static void takeover_fails_and_repeats_no_request_at_a_broker(testbed *bed)
{
    prepare(bed, 1, false);
    testbed_launch(bed);
    broker_relay *race = broker_relay_new(bed);
    WAIT_UNTIL(!testbed_status(bed).failover_problem.data && is_healthy(bed));
    testbed_node *lost = testbed_leader(bed);
    broker_relay_send_burst(race);
    broker_relay_require_successes(race, BATONS);
    testbed_kill(lost);
    broker_relay_send_burst(race);
    broker_relay_require_successes(race, race->unanswered);
    assert_ptr_not_equal(testbed_leader(bed), lost);
    remove_batons(bed->client, race->batons);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(killed_leader_fails_no_request),
        TESTBED_TEST(frozen_machine_of_the_leader_fails_no_request),
        TESTBED_TEST(leader_that_is_cut_off_fails_no_request),
        TESTBED_TEST(takeover_fails_and_repeats_no_request_at_a_broker),
    };
    /* The frozen machine covers it, so it runs only to be measured. */
    const struct CMUnitTest measured[] = {TESTBED_TEST(frozen_leader_fails_no_request)};
    int failures = test_at_full_size() ? cmocka_run_group_tests(measured, NULL, NULL) : 0;
    return failures + cmocka_run_group_tests(tests, NULL, NULL);
}
