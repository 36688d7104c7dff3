/* What NameNodes with failover do about each other, and about an etcd that is away or is wrong. */
#include "nodes/datanode/identity.h"
#include "nodes/datanode/volume/names.h"
#include "nodes/namenode/failover/layout.h"
#include "src/protocol/mirror.h"
#include "src/protocol/names.h"
#include "tests/support/cli_run.h"
#include "tests/support/copies.h"
#include "tests/support/disk_image.h"
#include "tests/support/hang.h"
#include "tests/support/ledger.h"
#include "tests/support/mirror.h"
#include "tests/support/slow_line.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { FILES = 60, SIZE = 3000, REFUSED_WITHIN_MS = 1000 };

#define QUICK "failover_after = 1s\nreplicas = 1\n"
#define SMALL_JOURNAL "etcd_journal_size = 64K\n"

static ledger *start(testbed *bed, testbed_plan plan)
{
    plan.datanodes = 1;
    testbed_start(bed, &plan);
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES, SIZE);
    return book;
}

static testbed_node *other_than(testbed_node *one)
{
    return one->bed->namenodes[one == one->bed->namenodes[0]];
}

/* Or leads: a loaded machine can cause a takeover at any time. */
static bool has_caught_up(testbed_node *standby)
{
    node_status row = testbed_node_status(standby);
    return row.duty.data && bytes_equal(row.state, bytes_of("up")) && row.lag_batches == 0 &&
           row.problems.count == 0;
}

static bool says(testbed_node *namenode, const char *problem)
{
    leader_result answer;
    return testbed_call(namenode, &op_leader, NULL, &answer, NULL) == SHOAL_OK && !answer.leads &&
           answer.problem.data && strstr((const char *)answer.problem.data, problem);
}

static void require_refusal(testbed *bed, const char *words)
{
    shoal_error error;
    shoal *client = testbed_open_client(bed, &(shoal_settings){.timeout_ms = REFUSED_WITHIN_MS});
    /* On a loaded machine the deadline can pass before the NameNode has given its reason. */
    WAIT_UNTIL(shoal_mkdir(client, "/refused", &error) != SHOAL_OK && strstr(error.message, words));
    shoal_close(&client, 0, NULL);
    assert_true(error.status == SHOAL_UNAVAILABLE || error.status == SHOAL_TIMEOUT);
}

static void wipe_etcd(testbed *bed)
{
    testbed_kill(bed->etcd[0]);
    scratch_remove(bed->etcd[0]->data_dir.text);
    testbed_launch_etcd(bed);
}

/* A batch that takes about 4 KiB of the journal. */
static shoal_status make_noise(testbed *bed, shoal *client, shoal_error *error)
{
    char value[8000] = "";
    for (size_t i = 0; i < sizeof value - 1; i++)
        value[i] = (char)('a' + prng_below(&bed->random, 16));
    ledger_name file = ledger_path(0);
    shoal_request request = {.op = SHOAL_SET_ATTRIBUTES,
                             .path = file.text,
                             .attributes = &(shoal_attribute){"noise", value},
                             .attribute_count = 1};
    return shoal_call(client, &request, NULL, error);
}

static size_t journal_bytes(testbed *bed)
{
    failover_settings settings = {.etcd = bed->etcd[0]->address, .term_ms = TEST_PATIENCE_MS};
    etcd_link *link = etcd_link_new(&settings, NULL, NULL);
    etcd_transaction all;
    etcd_begin(&all);
    etcd_get(&all, LAYOUT_BATCHES, LAYOUT_END_OF(LAYOUT_BATCHES));
    ASSERT_OK(etcd_run(&all, link, NULL), NULL);
    size_t total = 0;
    for (size_t i = 0; i < all.pairs.count; i++)
        total += all.pairs.items[i].value.size;
    etcd_end(&all);
    etcd_link_destroy(&link);
    return total;
}

/* Writes twice what a SMALL_JOURNAL holds, and waits for most of it to be trimmed. */
static void outgrow_the_journal(testbed *bed)
{
    shoal_error error;
    for (int i = 0; i < 32; i++)
        ASSERT_OK(make_noise(bed, bed->client, &error), &error);
    WAIT_UNTIL(journal_bytes(bed) < 32 << 10);
}

static void *thaw_soon(void *frozen)
{
    usleep(100000); /* if the request is not waiting by then, the test only proves less */
    subprocess_signal(&((testbed_node *)frozen)->process, SIGCONT);
    return NULL;
}

static void thawed_leader_answers_nothing_even_with_no_etcd_to_tell_it(testbed *bed)
{
    ledger *book = start(bed, (testbed_plan){.namenodes = 2, .namenode_settings = QUICK});
    testbed_node *old = testbed_leader(bed);
    testbed_freeze(old);
    shoal_error error;
    ledger_remove(book, bed->client, 0);
    ledger_settle_without_failures(book);
    testbed_freeze(bed->etcd[0]);

    pthread_t thawer;
    lookup_result stale;
    ledger_name removed = ledger_path(0);
    assert_int_equal(pthread_create(&thawer, NULL, thaw_soon, old), 0);
    shoal_status status =
        testbed_call(old, &op_lookup, &(lookup_item){bytes_of(removed.text)}, &stale, &error);
    pthread_join(thawer, NULL);
    assert_true(status == STATUS_STANDBY || status == SHOAL_UNAVAILABLE);

    testbed_thaw(old);
    testbed_thaw(bed->etcd[0]);
    ledger_verify(book);
}

static void note_replica(void *context, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)size;
    (void)disk_bytes;
    order *about = context;
    replica_id id;
    replica_file_kind kind;
    if (replica_parse_name(strrchr(path, '/') + 1, &id, &kind) && id.volume == about->volume)
        about->replica = id.replica;
}

/* What the leader would put in an order about the replica that has the first file. */
static order order_of_the_leader(testbed *bed)
{
    testbed_node *holder = bed->datanodes[0];
    order made = {.volume = copies_first_run(bed, 0).volume};
    testbed_stop(holder);
    scratch_each_file(holder->data_dir.text, note_replica, &made);
    assert_int_not_equal(made.replica, 0);
    identity stored;
    disk *folder = disk_new_local(holder->data_dir.text);
    ASSERT_OK(disk_attach(folder, NULL), NULL);
    ASSERT_OK(identity_read(folder, &stored, NULL), NULL);
    disk_destroy(&folder);
    made.node = stored.standing.node;

    testbed_run(holder);
    mirror_listing listing;
    WAIT_UNTIL(testbed_call(holder, &op_mirror_list, &listing, &listing, NULL) == SHOAL_OK &&
               listing.files.count > 0 &&
               (made.now = listing.files.items[0].state.through,
                testbed_call(holder, &op_seal, &made, &(replica_report){0}, NULL) == SHOAL_OK));
    return made;
}

static void datanode_takes_no_order_from_a_deposed_leader(testbed *bed)
{
    ledger *book = start(bed, (testbed_plan){.namenodes = 2, .namenode_settings = QUICK});
    order stale = order_of_the_leader(bed);
    testbed_node *old = testbed_leader(bed);
    testbed_freeze(old);
    ledger_fill(book, 1, 1, SIZE); /* so the DataNode has joined the new leader */

    const struct {
        const operation *op;
        const void *item;
    } orders[] = {
        {&op_drop, &stale},
        {&op_seal, &stale},
        {&op_mend, &(mend_item){stale, .live = bytes_at("", 1), .compact = true}},
        {&op_mirror_keep, &(mirror_keep_item){stale}},
        {&op_mirror_append, &(mirror_append_item){stale, .file = 1, .frame = bytes_of("frame")}},
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        shoal_error error;
        mend_result largest;
        ASSERT_STATUS(
            testbed_call(bed->datanodes[0], orders[i].op, orders[i].item, &largest, &error),
            SHOAL_UNAVAILABLE, &error);
        ASSERT_CONTAINS(error.message, "not registered with the NameNode that gave the order");
    }
    testbed_thaw(old);
    ledger_verify(book);
}

static void requests_fail_clearly_while_etcd_is_away_and_then_resume(testbed *bed)
{
    ledger *book = start(bed, (testbed_plan){.etcd_members = 1, .namenode_settings = QUICK});
    ASSERT_CONTAINS((const char *)testbed_status(bed).failover_problem.data, "no standby");
    testbed_kill(bed->etcd[0]);
    WAIT_UNTIL(says(bed->namenode, bed->etcd[0]->address));
    require_refusal(bed, "etcd at ");
    testbed_restart(bed->namenode);
    WAIT_UNTIL(says(bed->namenode, bed->etcd[0]->address));

    testbed_launch_etcd(bed);
    ledger_verify(book);
    ledger_fill(book, 0, FILES, SIZE);
}

static void standby_that_the_journal_left_behind_starts_from_the_copy(testbed *bed)
{
    ledger *book =
        start(bed, (testbed_plan){.namenodes = 2, .namenode_settings = QUICK SMALL_JOURNAL});
    testbed_node *first = testbed_leader(bed), *second = other_than(first);
    testbed_kill(second);
    WAIT_UNTIL(testbed_node_is(second, "down"));
    outgrow_the_journal(bed);
    testbed_run(second);
    WAIT_UNTIL(has_caught_up(second));
    assert_true(testbed_logged(second, "fetched the metadata"));
    testbed_kill(first);
    ledger_verify(book);

    /* Nothing is lost with every NameNode's disk: the copy and the journal make up the whole. */
    ledger_fill(book, 0, FILES, SIZE);
    testbed_kill(second);
    scratch_remove(second->data_dir.text);
    scratch_remove(scratch_at(first->data_dir.text, "journal.0").text);
    testbed_run(first);
    ledger_verify(book);
}

static void journal_stops_growing_while_the_copy_cannot_be_made(testbed *bed)
{
    start(bed, (testbed_plan){.etcd_members = 1, .namenode_settings = QUICK SMALL_JOURNAL});
    testbed_kill(bed->datanodes[0]);
    shoal_error error;
    shoal *client = testbed_open_client(bed, &(shoal_settings){.timeout_ms = REFUSED_WITHIN_MS});
    WAIT_UNTIL(make_noise(bed, client, &error) != SHOAL_OK &&
               strstr(error.message, "etcd_journal_size"));
    shoal_close(&client, 0, NULL);
    assert_true(journal_bytes(bed) > 32 << 10);
    ASSERT_OK(shoal_stat(bed->client, ledger_path(0).text, NULL, &error), &error);

    testbed_run(bed->datanodes[0]);
    ASSERT_OK(make_noise(bed, bed->client, &error), &error);
}

static void leader_whose_disk_is_full_or_dead_gives_way_to_the_standby(testbed *bed)
{
    testbed_prepare(bed,
                    &(testbed_plan){.datanodes = 1, .namenodes = 2, .namenode_settings = QUICK});
    disk_image *disks[] = {disk_image_for(bed->namenodes[0], 256 << 20),
                           disk_image_for(bed->namenodes[1], 256 << 20)};
    testbed_launch(bed);
    ledger *book = ledger_new(bed, FILES);
    testbed_node *first = testbed_leader(bed), *second = other_than(first);
    disk_image *first_disk = disks[first == bed->namenodes[1]];
    disk_image_fill(first_disk, 4 << 20);
    WAIT_UNTIL(testbed_leads(second));
    ledger_fill(book, 0, FILES, SIZE);
    WAIT_UNTIL(testbed_status(bed).failover_problem.data);

    disk_image_unfill(first_disk);
    WAIT_UNTIL(has_caught_up(first));
    testbed_node *doomed = testbed_leader(bed);
    disk_image_fail(disks[doomed == bed->namenodes[1]]);
    ledger_fill(book, 0, FILES, SIZE);
    testbed_kill(doomed);
    ledger_verify(book);
}

static void leader_that_hangs_gives_way_and_is_no_heir_until_it_moves(testbed *bed)
{
    ledger *book = start(bed, (testbed_plan){.namenodes = 2, .namenode_settings = QUICK});
    const char *const threads_that_use_the_disk[] = {"writer", "failover"};
    for (size_t i = 0; i < COUNT_OF(threads_that_use_the_disk); i++) {
        testbed_node *stuck = testbed_leader(bed);
        hang *fault = hang_begin(stuck, threads_that_use_the_disk[i]);
        WAIT_UNTIL(testbed_leads(other_than(stuck)));
        ledger_fill(book, 0, FILES, SIZE);
        WAIT_UNTIL(testbed_status(bed).failover_problem.data);
        hang_end(fault);
        WAIT_UNTIL(has_caught_up(stuck) && !testbed_status(bed).failover_problem.data);
    }
    ledger_verify(book);
}

static void standby_catches_up_over_a_slow_line(testbed *bed)
{
    start(bed, (testbed_plan){.namenodes = 2, .namenode_settings = QUICK});
    testbed_node *distant = other_than(testbed_leader(bed));
    testbed_stop(distant);
    shoal_error error;
    for (int i = 0; i < 64; i++)
        ASSERT_OK(make_noise(bed, bed->client, &error), &error);
    WAIT_UNTIL(!has_caught_up(distant));
    testbed_configure(distant, "etcd = 127.0.0.1:%u", slow_line_to(bed->etcd[0]));
    testbed_run(distant);
    WAIT_UNTIL(has_caught_up(distant));
}

static void cluster_moves_to_failover_and_back_with_its_data(testbed *bed)
{
    ledger *book = start(bed, (testbed_plan){.namenode_settings = QUICK, .secure = true});
    testbed_node *first = bed->namenode;
    testbed_add_etcd(bed, 1, true);
    testbed_launch_etcd(bed);
    testbed_stop(first);
    testbed_configure(first, "%s", bed->etcd_settings);
    testbed_run(first);
    testbed_leader(bed);
    testbed_node *second = testbed_add_namenode(bed);
    testbed_run(second);
    ledger_fill(book, 0, FILES / 2, SIZE);
    WAIT_UNTIL(has_caught_up(second));

    char *both = memory_format("%s, %s", first->address, second->address);
    testbed_configure(bed->datanodes[0], "namenode = %s", both);
    testbed_restart(bed->datanodes[0]);
    shoal *client = testbed_open_client(bed, &(shoal_settings){.namenode = both});
    testbed_stop(first);
    for (size_t file = 0; file < FILES; file++) {
        ledger_get(book, client, file);
        ledger_put(book, client, file, SIZE);
    }
    ledger_settle_without_failures(book);
    shoal_close(&client, 0, NULL);
    free(both);

    testbed_run(first);
    WAIT_UNTIL(has_caught_up(first));
    testbed_stop(second);
    WAIT_UNTIL(testbed_leads(first));
    testbed_stop(first);
    testbed_configure(first, "etcd");
    testbed_run(first);
    ledger_verify(book);
    ledger_fill(book, 0, FILES, SIZE);

    /* The journal that was left behind must not pass for this metadata's. */
    testbed_stop(first);
    testbed_configure(first, "%s", bed->etcd_settings);
    testbed_run(first);
    WAIT_UNTIL(says(first, "is not part of the journal"));
    wipe_etcd(bed);
    ledger_verify(book);
}

static void wiped_etcd_is_refused_until_the_latest_metadata_starts_a_journal(testbed *bed)
{
    ledger *book = start(bed, (testbed_plan){.namenodes = 2, .namenode_settings = QUICK});
    testbed_node *behind = other_than(testbed_leader(bed)), *latest = other_than(behind);
    WAIT_UNTIL(has_caught_up(behind));
    testbed_stop(behind);
    ledger_fill(book, 0, FILES, SIZE);
    wipe_etcd(bed);
    testbed_run(behind);
    WAIT_UNTIL(says(behind, "wiped") && says(latest, "wiped"));
    require_refusal(bed, "wiped");

    testbed_stop(latest);
    testbed_configure(latest, "etcd");
    testbed_run(latest);
    testbed_stop(latest);
    testbed_configure(latest, "%s", bed->etcd_settings);
    testbed_run(latest);
    WAIT_UNTIL(has_caught_up(behind));
    testbed_stop(latest);
    ledger_verify(book);
}

static void cluster_that_loses_etcd_and_every_namenode_is_recovered(testbed *bed)
{
    ledger *book = start(bed, (testbed_plan){.namenodes = 2, .namenode_settings = QUICK});
    mirror_wait(bed, 1);
    testbed_node *first = bed->namenode, *second = other_than(first);
    testbed_kill(second);
    scratch_remove(second->data_dir.text);
    mirror_lose_namenode(bed);
    testbed_configure(first, "etcd");
    mirror_recover(bed, 0, NULL);

    testbed_configure(first, "%s", bed->etcd_settings);
    ASSERT_CONTAINS(mirror_recover(bed, 1, NULL)->err, "would lose");
    wipe_etcd(bed);
    testbed_run(first);
    ledger_verify(book);
    testbed_run(second);
    WAIT_UNTIL(has_caught_up(second));
    testbed_stop(testbed_leader(bed));
    ledger_verify(book);
}

static void namenode_of_another_cluster_neither_leads_nor_loses_its_metadata(testbed *bed)
{
    ledger *book = start(bed, (testbed_plan){.namenode_settings = QUICK});
    testbed_node *ours = bed->namenode;
    testbed_stop(ours);
    testbed_stop(bed->datanodes[0]);
    testbed_add_etcd(bed, 1, false);
    testbed_launch_etcd(bed);
    testbed_node *theirs = testbed_add_namenode(bed);
    testbed_run(theirs);
    WAIT_UNTIL(testbed_leads(theirs));
    testbed_stop(theirs);

    testbed_configure(ours, "%s", bed->etcd_settings);
    testbed_run(ours);
    WAIT_UNTIL(says(ours, "the journal of cluster"));
    testbed_stop(ours);
    testbed_configure(ours, "etcd");
    testbed_run(ours);
    testbed_run(bed->datanodes[0]);
    ledger_verify(book);
}

static void require_bad_config(testbed *bed, const char *lines, const char *words)
{
    scratch_path file = scratch_at(bed->folder, "bad.conf");
    char *text = memory_format("[namenode]\nlisten = 127.0.0.1:1\ndata_dir = d\n%s\n", lines);
    char *shoald = test_build_path("bin/shoald");
    scratch_write(file.text, bytes_of(text));
    EXPECT_RESULT(subprocess_run(&(subprocess_plan){WORDS(shoald, "--check", file.text)}), 1,
                  words);
    free(shoald);
    free(text);
}

static void etcd_is_never_used_in_the_clear_over_a_network(testbed *bed)
{
    require_bad_config(bed, "etcd = 127.0.0.1:2, 192.0.2.1:2379", "needs etcd_ca");
    require_bad_config(bed, "etcd = 127.0.0.1:2\netcd_ca = bad.conf", "etcd_cert");
    require_bad_config(bed, "etcd = 127.0.0.1:2\netcd_ca = a\netcd_cert = b\netcd_key = c",
                       "cannot read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(thawed_leader_answers_nothing_even_with_no_etcd_to_tell_it),
        TESTBED_TEST(datanode_takes_no_order_from_a_deposed_leader),
        TESTBED_TEST(requests_fail_clearly_while_etcd_is_away_and_then_resume),
        TESTBED_TEST(standby_that_the_journal_left_behind_starts_from_the_copy),
        TESTBED_TEST(journal_stops_growing_while_the_copy_cannot_be_made),
        TESTBED_TEST(leader_whose_disk_is_full_or_dead_gives_way_to_the_standby),
        TESTBED_TEST(leader_that_hangs_gives_way_and_is_no_heir_until_it_moves),
        TESTBED_TEST(standby_catches_up_over_a_slow_line),
        TESTBED_TEST(cluster_moves_to_failover_and_back_with_its_data),
        TESTBED_TEST(wiped_etcd_is_refused_until_the_latest_metadata_starts_a_journal),
        TESTBED_TEST(cluster_that_loses_etcd_and_every_namenode_is_recovered),
        TESTBED_TEST(namenode_of_another_cluster_neither_leads_nor_loses_its_metadata),
        TESTBED_TEST(etcd_is_never_used_in_the_clear_over_a_network),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
