/* libshoal against servers that the test plays, one message at a time. */
#include "client/lib/internal.h"
#include "src/base/crc32c.h"
#include "src/protocol/chunks.h"
#include "src/protocol/lease.h"
#include "src/protocol/placement.h"
#include "tests/support/puppet.h"
#include "tests/support/receipt.h"

#include <stdlib.h>

enum { SESSION = 7, VOLUME = 40, REPLICAS = 2 };

typedef struct {
    puppet namenode;
    puppet datanodes[REPLICAS];
    peer replicas[REPLICAS];
    shoal *client;
    receipt first, second, third;
} stage;

static int set_up(void **state)
{
    stage *self = *state = memory_new(sizeof *self);
    puppet_start(&self->namenode);
    for (size_t i = 0; i < REPLICAS; i++) {
        puppet_start(&self->datanodes[i]);
        self->replicas[i] = puppet_peer(&self->datanodes[i]);
    }
    client_settings settings = {.namenode.address = self->namenode.address,
                                .timeout_ms = TEST_PATIENCE_MS};
    return client_open(&self->client, &settings, NULL, NULL);
}

static int tear_down(void **state)
{
    stage *self = *state;
    shoal_close(&self->client, 0, NULL);
    puppet_stop(&self->namenode);
    for (size_t i = 0; i < REPLICAS; i++)
        puppet_stop(&self->datanodes[i]);
    free(self);
    return 0;
}

/* ---- Changes --------------------------------------------------------------------------------- */

static const change_result applied;

static void grant_session(stage *self, uint64_t session)
{
    puppet_answer(puppet_expect(&self->namenode, &op_session), &(session_result){session, 3600000});
}

static change_stamp stamp_of(puppet_call call)
{
    return *(const change_stamp *)call.item;
}

static shoal_request mkdir_of(const char *path)
{
    return (shoal_request){.op = SHOAL_MKDIR, .path = path};
}

static puppet_call send_first_change(stage *self)
{
    receipt_submit(&self->first, self->client, mkdir_of("/a"));
    grant_session(self, SESSION);
    return puppet_expect(&self->namenode, &op_mkdir);
}

static void change_whose_reply_is_lost_is_sent_again_under_its_number(void **state)
{
    stage *self = *state;
    change_stamp lost = stamp_of(send_first_change(self));
    puppet_hang_up(&self->namenode);
    puppet_call again = puppet_expect(&self->namenode, &op_mkdir);
    assert_int_equal(stamp_of(again).number, lost.number);

    /* Being told to wait says nothing of the first copy, so the number must still not change. */
    puppet_refuse(again, SHOAL_BUSY, "wait");
    again = puppet_expect(&self->namenode, &op_mkdir);
    assert_int_equal(stamp_of(again).session, SESSION);
    assert_int_equal(stamp_of(again).number, lost.number);
    puppet_answer(again, &applied);
    ASSERT_RECEIPT(&self->first, SHOAL_OK);
}

static void change_that_meets_an_expired_session_moves_to_a_new_one(void **state)
{
    stage *self = *state;
    puppet_refuse(send_first_change(self), STATUS_EXPIRED, "no such session");
    grant_session(self, SESSION + 1);
    puppet_call again = puppet_expect(&self->namenode, &op_mkdir);
    assert_int_equal(stamp_of(again).session, SESSION + 1);
    puppet_answer(again, &applied);
    ASSERT_RECEIPT(&self->first, SHOAL_OK);
}

static void change_in_doubt_that_meets_an_expired_session_is_unknown(void **state)
{
    stage *self = *state;
    puppet_refuse(send_first_change(self), SHOAL_UNKNOWN_OUTCOME, "the sync failed");
    puppet_refuse(puppet_expect(&self->namenode, &op_mkdir), STATUS_EXPIRED, "no such session");
    ASSERT_RECEIPT(&self->first, SHOAL_UNKNOWN_OUTCOME);
}

static void change_in_doubt_is_settled_only_by_an_answer_about_its_names(void **state)
{
    stage *self = *state;
    puppet_refuse(send_first_change(self), SHOAL_UNKNOWN_OUTCOME, "the sync failed");
    puppet_refuse(puppet_expect(&self->namenode, &op_mkdir), SHOAL_EXISTS, "it is a file");
    ASSERT_RECEIPT(&self->first, SHOAL_EXISTS);

    /* A damaged record fails a whole batch, and a NameNode of another version a whole message. */
    static const shoal_status blind[] = {SHOAL_CORRUPT, SHOAL_INVALID, SHOAL_TOO_LARGE, SHOAL_IO};
    for (size_t i = 0; i < COUNT_OF(blind); i++) {
        receipt_submit(&self->first, self->client, mkdir_of("/a"));
        puppet_refuse(puppet_expect(&self->namenode, &op_mkdir), SHOAL_UNKNOWN_OUTCOME, "sync");
        puppet_refuse(puppet_expect(&self->namenode, &op_mkdir), blind[i], "it was not looked at");
        ASSERT_RECEIPT(&self->first, SHOAL_UNKNOWN_OUTCOME);
    }
}

static void cancel_is_unknown_once_sent_and_cancelled_before(void **state)
{
    stage *self = *state;
    send_first_change(self);
    receipt_submit(&self->second, self->client, mkdir_of("/a/b"));
    shoal_cancel(self->client, self->second.id);
    shoal_cancel(self->client, self->first.id);
    ASSERT_RECEIPT(&self->second, SHOAL_CANCELLED);
    ASSERT_RECEIPT(&self->first, SHOAL_UNKNOWN_OUTCOME);
}

static void successor_of_an_unknown_change_carries_a_floor_above_it(void **state)
{
    stage *self = *state;
    puppet_call holding_the_floor = send_first_change(self);
    receipt_submit(&self->second, self->client, mkdir_of("/b"));
    change_stamp abandoned = stamp_of(puppet_expect(&self->namenode, &op_mkdir));
    shoal_cancel(self->client, self->second.id);
    ASSERT_RECEIPT(&self->second, SHOAL_UNKNOWN_OUTCOME);

    /* The stat goes after the remove, so its arrival shows that the remove is being held back. */
    receipt_submit(&self->third, self->client, (shoal_request){.op = SHOAL_REMOVE, .path = "/b"});
    receipt_submit(&self->second, self->client, (shoal_request){.op = SHOAL_STAT, .path = "/c"});
    puppet_expect(&self->namenode, &op_lookup);

    puppet_answer(holding_the_floor, &applied);
    assert_true(stamp_of(puppet_expect(&self->namenode, &op_remove)).floor > abandoned.number);
}

/* ---- Puts ------------------------------------------------------------------------------------ */

static const char text[] = "some bytes";

/* Gives a few slots, on the first `count` DataNodes. */
static lease_item grant_lease(stage *self, uint64_t volume, size_t count)
{
    static const uint8_t token[LEASE_TOKEN_SIZE];
    puppet_call call = puppet_expect(&self->namenode, &op_lease);
    puppet_answer(call, &(lease_result){.lease = bytes_at(token, sizeof token),
                                        .volume = volume,
                                        .slots = 4,
                                        .bytes = 4 << 20,
                                        .valid_ms = 3600000,
                                        .replicas = {self->replicas, count}});
    return *(const lease_item *)call.item;
}

static lease_item start_put(stage *self, const void *data, size_t size, size_t replicas)
{
    receipt_submit(&self->first, self->client,
                   (shoal_request){.op = SHOAL_PUT, .path = "/a", .data = data, .size = size});
    grant_session(self, SESSION);
    return grant_lease(self, VOLUME, replicas);
}

static puppet_call expect_write(stage *self, size_t node)
{
    return puppet_expect(&self->datanodes[node], &op_write);
}

static void put_whose_commit_is_sealed_is_written_again_under_a_new_number(void **state)
{
    stage *self = *state;
    lease_item asked = start_put(self, text, sizeof text, 1);
    assert_int_equal(asked.slots, 1);
    assert_int_equal(asked.bytes, sizeof text);
    puppet_answer(expect_write(self, 0), NULL);
    puppet_call refused = puppet_expect(&self->namenode, &op_commit);
    puppet_refuse(refused, STATUS_SEALED, "sealed");

    grant_lease(self, VOLUME + 1, 1);
    puppet_call rewritten = expect_write(self, 0);
    assert_memory_equal(((const write_item *)rewritten.item)->data.data, text, sizeof text);
    puppet_answer(rewritten, NULL);
    puppet_call commit = puppet_expect(&self->namenode, &op_commit);
    assert_true(stamp_of(commit).number > stamp_of(refused).number);
    puppet_answer(commit, &applied);
    ASSERT_RECEIPT(&self->first, SHOAL_OK);
}

static void put_is_not_committed_while_a_replica_is_silent(void **state)
{
    stage *self = *state;
    start_put(self, text, sizeof text, REPLICAS);
    puppet_answer(expect_write(self, 1), NULL);

    lease_item asked = grant_lease(self, VOLUME + 1, 1);
    assert_int_equal(asked.avoid_volumes.count, 1);
    assert_int_equal(asked.avoid_volumes.items[0], VOLUME);
    assert_int_equal(asked.avoid_nodes.count, 1);
    assert_true(bytes_equal(asked.avoid_nodes.items[0], self->replicas[0].address));
}

static void failed_forwarding_gives_way_to_a_write_to_each_replica(void **state)
{
    stage *self = *state;
    static uint8_t large[CHUNK_MAX];
    start_put(self, large, sizeof large, REPLICAS);
    puppet_call forwarded = puppet_expect_any(self->datanodes, REPLICAS, &op_write);
    assert_int_equal(((const write_item *)forwarded.item)->forward, REPLICAS - 1);
    puppet_refuse(forwarded, SHOAL_UNAVAILABLE, "the next replica is down");
    for (size_t i = 0; i < REPLICAS; i++)
        assert_int_equal(((const write_item *)expect_write(self, i).item)->forward, 0);
}

static void no_space_is_reported_without_a_retry(void **state)
{
    stage *self = *state;
    receipt_submit(&self->first, self->client,
                   (shoal_request){.op = SHOAL_PUT, .path = "/a", .data = text, .size = 1});
    grant_session(self, SESSION);
    puppet_refuse(puppet_expect(&self->namenode, &op_lease), SHOAL_NO_SPACE, "every disk is full");
    ASSERT_RECEIPT(&self->first, SHOAL_NO_SPACE);
    ASSERT_CONTAINS(self->first.outcome.message, "every disk is full");
}

/* ---- Gets ------------------------------------------------------------------------------------ */

static const run only_run = {VOLUME, 3, sizeof text, CHUNK_MAX};

static read_result chunk_of(const char *data)
{
    bytes content = bytes_at(data, sizeof text);
    return (read_result){crc32c_extend(0, content), content};
}

static void answer_locate(stage *self, size_t count)
{
    puppet_answer(puppet_expect(&self->namenode, &op_locate),
                  &(locate_result){{self->replicas, count}, (uint32_t)count});
}

static void start_get(stage *self, size_t replicas)
{
    receipt_submit(&self->first, self->client, (shoal_request){.op = SHOAL_GET, .path = "/a"});
    entry_info info = {.size = sizeof text, .crc32c = chunk_of(text).crc32c};
    puppet_answer(puppet_expect(&self->namenode, &op_lookup),
                  &(lookup_result){info, {&only_run, 1}});
    answer_locate(self, replicas);
}

static puppet_call expect_read(stage *self)
{
    return puppet_expect_any(self->datanodes, REPLICAS, &op_read);
}

/* Both replicas are asked, since neither answers. `bad` then comes first. */
static void require_move_on_from(stage *self, read_result bad)
{
    start_get(self, REPLICAS);
    puppet_call first = expect_read(self);
    puppet_call second = expect_read(self);
    puppet_answer(first, &bad);
    const complain_item *complaint = puppet_expect(&self->namenode, &op_complain).item;
    assert_int_equal(complaint->slot, only_run.slot);
    assert_true(bytes_equal(complaint->address, bytes_of(first.server->address)));

    read_result good = chunk_of(text);
    puppet_answer(second, &good);
    ASSERT_RECEIPT(&self->first, SHOAL_OK);
    assert_int_equal(self->first.crc32c, good.crc32c);
}

static void bytes_damaged_on_the_way_are_never_shown(void **state)
{
    require_move_on_from(*state, (read_result){chunk_of(text).crc32c, chunk_of("sone bytes").data});
}

static void sound_chunk_of_another_file_is_never_shown(void **state)
{
    require_move_on_from(*state, chunk_of("other file"));
}

static void chunk_that_is_gone_with_its_version_is_changed(void **state)
{
    stage *self = *state;
    start_get(self, 1);
    puppet_refuse(expect_read(self), SHOAL_NOT_FOUND, "no such slot");
    puppet_refuse(puppet_expect(&self->namenode, &op_layout), SHOAL_CHANGED, "reclaimed");
    ASSERT_RECEIPT(&self->first, SHOAL_CHANGED);
}

static void chunk_that_is_gone_from_a_current_version_is_corrupt(void **state)
{
    stage *self = *state;
    start_get(self, 1);
    for (int round = 0; round < 2; round++) {
        if (round > 0)
            answer_locate(self, 1);
        puppet_refuse(expect_read(self), SHOAL_NOT_FOUND, "no such slot");
        puppet_answer(puppet_expect(&self->namenode, &op_layout),
                      &(layout_result){0, {&only_run, 1}});
    }
    ASSERT_RECEIPT(&self->first, SHOAL_CORRUPT);
}

#define STAGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(change_whose_reply_is_lost_is_sent_again_under_its_number),
        STAGED(change_that_meets_an_expired_session_moves_to_a_new_one),
        STAGED(change_in_doubt_that_meets_an_expired_session_is_unknown),
        STAGED(change_in_doubt_is_settled_only_by_an_answer_about_its_names),
        STAGED(cancel_is_unknown_once_sent_and_cancelled_before),
        STAGED(successor_of_an_unknown_change_carries_a_floor_above_it),
        STAGED(put_whose_commit_is_sealed_is_written_again_under_a_new_number),
        STAGED(put_is_not_committed_while_a_replica_is_silent),
        STAGED(failed_forwarding_gives_way_to_a_write_to_each_replica),
        STAGED(no_space_is_reported_without_a_retry),
        STAGED(bytes_damaged_on_the_way_are_never_shown),
        STAGED(sound_chunk_of_another_file_is_never_shown),
        STAGED(chunk_that_is_gone_with_its_version_is_changed),
        STAGED(chunk_that_is_gone_from_a_current_version_is_corrupt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
