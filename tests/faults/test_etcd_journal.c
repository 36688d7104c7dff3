/* Terms, the journal and its trimming, against a real etcd and with no NameNode. */
#include "nodes/namenode/failover/etcd_journal.h"
#include "nodes/namenode/failover/trimmer.h"
#include "tests/support/cli_run.h"
#include "tests/support/ports.h"

#include <inttypes.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* A term that no load on the machine will end. */
enum { LONG_TERM_MS = 60000, RUN = 7, SMALL = 1000 };

typedef struct {
    failover_settings settings;
    etcd_link *link;
    term *office;
    etcd_journal *journal;
} writer;

static testbed *bed;

static void connect_to_etcd(writer *self)
{
    *self = (writer){.settings = {.etcd = bed->etcd[0]->address, .term_ms = LONG_TERM_MS}};
    self->link = etcd_link_new(&self->settings, NULL, NULL);
}

static void disband(writer *self)
{
    etcd_journal_destroy(&self->journal);
    term_destroy(&self->office);
    etcd_link_destroy(&self->link);
}

/* The caller ends it. */
static void look(const writer *self, etcd_transaction *all)
{
    shoal_error error;
    etcd_begin(all);
    etcd_get(all, "shoal/", LAYOUT_END_OF("shoal/"));
    ASSERT_OK(etcd_run(all, self->link, &error), &error);
}

static term_bid bid_for(const writer *self)
{
    etcd_transaction all;
    look(self, &all);
    term_bid bid = {.settings = &self->settings,
                    .address = "127.0.0.1:1",
                    .pulse_revision = etcd_find(&all, LAYOUT_PULSE).revision,
                    .head_revision = etcd_find(&all, LAYOUT_HEAD).revision};
    ASSERT_OK(layout_decode(&all, LAYOUT_HEAD, &position_schema, &bid.head, NULL), NULL);
    etcd_end(&all);
    return bid;
}

/* Without waiting for the pulse to be still, so the leader before still believes that it leads. */
static void usurp(writer *self)
{
    connect_to_etcd(self);
    term_bid bid;
    WAIT_UNTIL((bid = bid_for(self), term_win(&bid, self->link, &self->office, NULL) == SHOAL_OK));
    self->journal = etcd_journal_new(self->office, self->link, &self->settings, bid.head);
}

/* Bytes that do not compress, and that follow from the number. */
static buffer batch_bytes(uint64_t number, size_t size)
{
    buffer made = {0};
    prng_fill(&(prng){number}, buffer_reserve(&made, size), size);
    made.size = size;
    return made;
}

static shoal_status write_batch(writer *self, uint64_t number, size_t size)
{
    buffer encoded = batch_bytes(number, size);
    shoal_status status =
        etcd_journal_write(self->journal, (store_stamp){number, RUN}, buffer_bytes(&encoded), NULL);
    buffer_free(&encoded);
    return status;
}

static void require_batch(const writer *self, uint64_t number, size_t size)
{
    etcd_transaction all;
    look(self, &all);
    batch_record record;
    shoal_error error;
    buffer found = {0}, expected = batch_bytes(number, size);
    ASSERT_OK(
        layout_decode(&all, layout_batch_key(number).text, &batch_record_schema, &record, &error),
        &error);
    ASSERT_OK(etcd_journal_read(self->link, &record, &found, &error), &error);
    assert_true(bytes_equal(buffer_bytes(&found), buffer_bytes(&expected)));
    buffer_free(&found);
    buffer_free(&expected);
    etcd_end(&all);
}

static size_t count_keys(const writer *self, const char *prefix)
{
    etcd_transaction all;
    look(self, &all);
    size_t count = 0;
    for (size_t i = 0; i < all.pairs.count; i++)
        count += bytes_starts_with(bytes_of(all.pairs.items[i].key), bytes_of(prefix));
    etcd_end(&all);
    return count;
}

static void batch_above_the_request_limit_of_etcd_is_read_back_whole(void **state)
{
    (void)state;
    writer leader;
    usurp(&leader);
    const size_t sizes[] = {1, 2, 3, 256 << 10, 1700 << 10};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        ASSERT_OK(write_batch(&leader, i + 1, sizes[i]), NULL);
        require_batch(&leader, i + 1, sizes[i]);
    }
    disband(&leader);
}

static void deposed_leader_that_does_not_know_it_cannot_commit_or_trim(void **state)
{
    (void)state;
    writer old, new;
    usurp(&old);
    ASSERT_OK(write_batch(&old, 1, SMALL), NULL);
    usurp(&new);

    trimmer_step(&(trimmer){old.office, old.link, 1}, 1, 1);
    ASSERT_STATUS(write_batch(&old, 2, SMALL), STATUS_STANDBY, NULL);
    assert_false(term_holds(old.office));
    assert_int_equal(count_keys(&new, LAYOUT_BATCHES), 1);
    disband(&old);
    ASSERT_OK(write_batch(&new, 2, 2 * SMALL), NULL);
    require_batch(&new, 2, 2 * SMALL);
    disband(&new);
}

static void bid_fails_if_the_leader_has_pulsed_or_written_since(void **state)
{
    (void)state;
    writer leader, rival;
    connect_to_etcd(&rival);
    term_bid before_any = bid_for(&rival);
    usurp(&leader);
    before_any.head_revision = bid_for(&rival).head_revision;
    ASSERT_STATUS(term_win(&before_any, rival.link, &rival.office, NULL), SHOAL_CHANGED, NULL);

    term_bid behind = bid_for(&rival);
    ASSERT_OK(write_batch(&leader, 1, SMALL), NULL);
    disband(&leader);
    behind.pulse_revision = 0; /* it has resigned */
    ASSERT_STATUS(term_win(&behind, rival.link, &rival.office, NULL), SHOAL_CHANGED, NULL);
    disband(&rival);
}

static void batch_that_the_store_failed_to_take_is_never_replaced(void **state)
{
    (void)state;
    writer leader;
    usurp(&leader);
    ASSERT_OK(write_batch(&leader, 1, SMALL), NULL);
    ASSERT_STATUS(write_batch(&leader, 1, 2 * SMALL), STATUS_STANDBY, NULL);
    assert_false(term_holds(leader.office));
    require_batch(&leader, 1, SMALL);
    disband(&leader);
}

static void pulse_can_be_seen_without_a_quorum(testbed *own)
{
    testbed_add_etcd(own, 2, false);
    testbed_launch_etcd(own);
    failover_settings settings = {.etcd = own->etcd[0]->address, .term_ms = LONG_TERM_MS};
    writer leader = {.link = etcd_link_new(&settings, NULL, NULL)};
    etcd_transaction pulse, query;
    etcd_begin(&pulse);
    etcd_put(&pulse, LAYOUT_PULSE, bytes_of(""));
    WAIT_UNTIL(etcd_run(&pulse, leader.link, NULL) == SHOAL_OK);
    testbed_kill(own->etcd[1]);

    etcd_begin(&query);
    etcd_peek(&query, LAYOUT_PULSE);
    ASSERT_OK(etcd_run(&query, leader.link, NULL), NULL);
    assert_int_equal(etcd_find(&query, LAYOUT_PULSE).revision, pulse.revision);
    etcd_end(&pulse);
    etcd_end(&query);
    disband(&leader);
    testbed_kill(own->etcd[0]);
}

/* ---- A member that passes one request on, and hangs up instead of answering ------------------ */

typedef struct {
    int listener;
    uint16_t port;
    pthread_t thread;
    buffer request;
    bool delivered;
} relay;

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

static bool deliver(bytes request)
{
    struct sockaddr_in member =
        loopback((uint16_t)strtoul(strchr(bed->etcd[0]->address, ':') + 1, NULL, 10));
    int line = socket(AF_INET, SOCK_STREAM, 0);
    char answer[16] = "";
    bool done = connect(line, (struct sockaddr *)&member, sizeof member) == 0 &&
                write(line, request.data, request.size) == (ssize_t)request.size &&
                recv(line, answer, sizeof answer - 1, MSG_WAITALL) > 0 && strstr(answer, " 200 ");
    close(line);
    return done;
}

static void *run_relay(void *context)
{
    relay *self = context;
    int line = accept(self->listener, NULL, NULL);
    close(self->listener);
    buffer *request = &self->request;
    for (ssize_t size; (size = read(line, buffer_reserve(request, SMALL), SMALL)) > 0;) {
        request->size += (size_t)size;
        if (request->size > 2 && memcmp(request->data + request->size - 2, "]}", 2) == 0)
            break; /* the end of a transaction's JSON */
    }
    self->delivered = deliver(buffer_bytes(request));
    close(line);
    return NULL;
}

static void relay_start(relay *self)
{
    *self = (relay){socket(AF_INET, SOCK_STREAM, 0), ports_reserve()};
    struct sockaddr_in own = loopback(self->port);
    assert_int_equal(bind(self->listener, (struct sockaddr *)&own, sizeof own), 0);
    assert_int_equal(listen(self->listener, 1), 0);
    assert_int_equal(pthread_create(&self->thread, NULL, run_relay, self), 0);
}

/* Writes the first batch through other members than the term's. */
static shoal_status write_through(const writer *leader, const failover_settings *members)
{
    writer detour = {.link = etcd_link_new(members, NULL, NULL)};
    detour.journal = etcd_journal_new(leader->office, detour.link, members, (position){0});
    shoal_status status = write_batch(&detour, 1, SMALL);
    disband(&detour);
    return status;
}

static void batch_whose_answer_is_lost_counts_once_however_late_it_is_repeated(void **state)
{
    (void)state;
    relay lossy;
    relay_start(&lossy);
    writer leader;
    usurp(&leader);
    char *members = memory_format("127.0.0.1:%u, %s", lossy.port, bed->etcd[0]->address);
    ASSERT_OK(
        write_through(&leader, &(failover_settings){.etcd = members, .term_ms = LONG_TERM_MS}),
        NULL);
    pthread_join(lossy.thread, NULL);
    assert_true(lossy.delivered);

    etcd_journal_destroy(&leader.journal);
    leader.journal =
        etcd_journal_new(leader.office, leader.link, &leader.settings, bid_for(&leader).head);
    ASSERT_OK(write_batch(&leader, 2, SMALL), NULL);
    trimmer_step(&(trimmer){leader.office, leader.link, 1}, 1, 1);
    assert_true(deliver(buffer_bytes(&lossy.request)));
    assert_int_equal(bid_for(&leader).head.number, 2);
    assert_int_equal(count_keys(&leader, LAYOUT_BATCHES), 1);

    disband(&leader);
    buffer_free(&lossy.request);
    free(members);
}

static void batch_that_etcd_never_answers_ends_the_term_and_is_in_doubt_if_sent(void **state)
{
    (void)state;
    relay lossy;
    relay_start(&lossy);
    char *member = memory_format("127.0.0.1:%u", lossy.port);
    failover_settings impatient = {.etcd = member, .term_ms = 100};
    writer leader;
    usurp(&leader);
    ASSERT_STATUS(write_through(&leader, &impatient), SHOAL_UNKNOWN_OUTCOME, NULL);
    assert_false(term_holds(leader.office));
    pthread_join(lossy.thread, NULL);
    require_batch(&leader, 1, SMALL);
    disband(&leader);

    usurp(&leader); /* by now that member refuses connections */
    ASSERT_STATUS(write_through(&leader, &impatient), STATUS_STANDBY, NULL);
    disband(&leader);
    buffer_free(&lossy.request);
    free(member);
}

/* ---- Trimming -------------------------------------------------------------------------------- */

static void batches_stay_for_the_copy_always_and_for_a_standby_while_there_is_room(void **state)
{
    (void)state;
    enum { BATCHES = 10, LARGE = 300 << 10 };
    writer leader;
    usurp(&leader);
    for (uint64_t number = 1; number <= BATCHES; number++)
        ASSERT_OK(write_batch(&leader, number, number % 5 == 4 ? LARGE : SMALL), NULL);
    int64_t old_revision = bid_for(&leader).head_revision;

    trimmer roomy = {leader.office, leader.link, 10 * LARGE};
    trimmer_step(&roomy, 0, BATCHES);
    assert_int_equal(count_keys(&leader, LAYOUT_BATCHES), BATCHES);
    trimmer_step(&roomy, 8, 3);
    assert_int_equal(count_keys(&leader, LAYOUT_BATCHES), BATCHES - 3);
    require_batch(&leader, 4, LARGE);

    trimmer cramped = {leader.office, leader.link, LARGE};
    trimmer_step(&cramped, 8, 3);
    assert_int_equal(count_keys(&leader, LAYOUT_BATCHES), BATCHES - 8);
    assert_int_equal(count_keys(&leader, LAYOUT_PIECES), 1);
    assert_in_range(cramped.size_bytes, LARGE, LARGE + 3 * SMALL);
    require_batch(&leader, 9, LARGE);

    char *query = memory_format("{\"key\": \"AA==\", \"revision\": %" PRId64 "}", old_revision);
    subprocess_result past = testbed_ask_etcd(bed->etcd[0], "/v3/kv/range", query);
    ASSERT_CONTAINS(past.out, "has been compacted");
    subprocess_result_free(&past);
    free(query);
    disband(&leader);
}

static int start_etcd(void **state)
{
    testbed_setup(state);
    bed = *state;
    testbed_add_etcd(bed, 1, false);
    testbed_launch_etcd(bed);
    return 0;
}

static int empty_etcd(void **state)
{
    (void)state;
    writer janitor;
    connect_to_etcd(&janitor);
    etcd_transaction change;
    etcd_begin(&change);
    etcd_delete(&change, "shoal/", LAYOUT_END_OF("shoal/"));
    shoal_status status = etcd_run(&change, janitor.link, NULL);
    etcd_end(&change);
    disband(&janitor);
    return status != SHOAL_OK;
}

#define ON_EMPTY_ETCD(test) cmocka_unit_test_setup(test, empty_etcd)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_EMPTY_ETCD(batch_above_the_request_limit_of_etcd_is_read_back_whole),
        ON_EMPTY_ETCD(deposed_leader_that_does_not_know_it_cannot_commit_or_trim),
        ON_EMPTY_ETCD(bid_fails_if_the_leader_has_pulsed_or_written_since),
        ON_EMPTY_ETCD(batch_that_the_store_failed_to_take_is_never_replaced),
        ON_EMPTY_ETCD(batch_whose_answer_is_lost_counts_once_however_late_it_is_repeated),
        ON_EMPTY_ETCD(batch_that_etcd_never_answers_ends_the_term_and_is_in_doubt_if_sent),
        ON_EMPTY_ETCD(batches_stay_for_the_copy_always_and_for_a_standby_while_there_is_room),
    };
    const struct CMUnitTest apart[] = {TESTBED_TEST(pulse_can_be_seen_without_a_quorum)};
    return cmocka_run_group_tests(tests, start_etcd, testbed_teardown) +
           cmocka_run_group_tests(apart, NULL, NULL);
}
