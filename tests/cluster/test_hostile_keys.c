/* What the holder of a valid key still cannot do, by messages that no honest program would send. */
#include "src/base/crc32c.h"
#include "src/protocol/chunks.h"
#include "src/protocol/control.h"
#include "src/protocol/lease.h"
#include "src/protocol/names.h"
#include "src/protocol/placement.h"
#include "tests/support/healing.h"

#include <stdlib.h>

static const char PRECIOUS[] = "another writer's bytes";

typedef struct {
    testbed *bed;
    run victim;           /* where /victim is */
    lease_result granted; /* in the same volume */
    uint8_t token[LEASE_TOKEN_SIZE];
    change_stamp stamp;
} intruder;

static void expect_victim_intact(testbed *bed)
{
    shoal_result *file;
    shoal_error error;
    ASSERT_OK(shoal_get(bed->client, "/victim", &file, &error), &error);
    assert_int_equal(file->size, sizeof PRECIOUS);
    assert_memory_equal(file->data, PRECIOUS, sizeof PRECIOUS);
    shoal_result_free(&file);
}

static bool take_lease_beside_victim(intruder *self)
{
    shoal_error error;
    lease_item wanted = {.slots = 8, .bytes = 64};
    ASSERT_OK(testbed_call(self->bed->namenode, &op_lease, &wanted, &self->granted, &error),
              &error);
    memcpy(self->token, self->granted.lease.data, sizeof self->token);
    return self->granted.volume == self->victim.volume;
}

static intruder start(testbed *bed, unsigned datanodes)
{
    testbed_prepare(bed, &(testbed_plan){.datanodes = datanodes,
                                         .namenode_settings = "replicas = 2\nmin_replicas = 1\n"
                                                              "lease_time = 10m\ndead_after = 1s\n"
                                                              "volume_size = 64M",
                                         .secure = true});
    testbed_grant(bed, "mallory", ACCESS_WRITER);
    testbed_launch(bed);
    shoal_error error;
    ASSERT_OK(shoal_put(bed->client, "/victim", PRECIOUS, sizeof PRECIOUS, &error), &error);

    testbed_act_as(bed, "mallory");
    lookup_result found;
    ASSERT_OK(testbed_call(bed->namenode, &op_lookup, &(lookup_item){bytes_of("/victim")}, &found,
                           &error),
              &error);
    session_result opened;
    ASSERT_OK(testbed_call(bed->namenode, &op_session, NULL, &opened, &error), &error);
    intruder self = {bed, found.runs.items[0], .stamp.session = opened.session};
    WAIT_UNTIL(take_lease_beside_victim(&self));
    return self;
}

static testbed_node *node_at(testbed *bed, peer where)
{
    for (size_t i = 0; i < bed->datanode_count; i++)
        if (bytes_equal(where.address, bytes_of(bed->datanodes[i]->address)))
            return bed->datanodes[i];
    FAIL("no DataNode has that address");
}

static shoal_status write_slot(intruder *self, uint32_t slot, bytes data)
{
    write_item item = {bytes_at(self->token, LEASE_TOKEN_SIZE), slot, crc32c_extend(0, data), data};
    return testbed_call(self->bed->datanodes[0], &op_write, &item, NULL, NULL);
}

static shoal_status claim(intruder *self, uint32_t slot, uint64_t length)
{
    extent part = {bytes_at(self->token, LEASE_TOKEN_SIZE), slot, length, CHUNK_MAX};
    self->stamp.floor = ++self->stamp.number;
    char path[32];
    snprintf(path, sizeof path, "/claim%u", (unsigned)self->stamp.number);
    commit_item item = {self->stamp, {.path = bytes_of(path)}, .extents = {&part, 1}};
    return testbed_call(self->bed->namenode, &op_commit, &item, NULL, NULL);
}

/* ---- Writers --------------------------------------------------------------------------------- */

static void writer_can_neither_write_nor_commit_anothers_slot(testbed *bed)
{
    intruder self = start(bed, 2);
    bytes junk = bytes_of("junk");
    assert_int_equal(write_slot(&self, self.victim.slot, junk), SHOAL_DENIED);
    assert_int_equal(claim(&self, self.victim.slot, junk.size), SHOAL_DENIED);

    /* Slots that are not yet anybody's, and would be the next writer's. */
    uint32_t last = self.granted.first_slot + self.granted.slots - 1;
    assert_int_equal(write_slot(&self, last + 1, junk), SHOAL_DENIED);
    assert_int_equal(claim(&self, last, CHUNK_MAX + 1), SHOAL_DENIED);

    for (size_t bit = 0; bit < 8 * sizeof self.token; bit += 3) {
        self.token[bit / 8] ^= 1U << bit % 8;
        assert_int_equal(write_slot(&self, last, junk), SHOAL_DENIED);
        assert_int_equal(claim(&self, last, junk.size), SHOAL_DENIED);
        self.token[bit / 8] ^= 1U << bit % 8;
    }

    assert_int_equal(write_slot(&self, last, junk), SHOAL_OK);
    assert_int_equal(write_slot(&self, last, bytes_of("more")), SHOAL_EXISTS);
    assert_int_equal(write_slot(&self, last - 1, bytes_at((uint8_t[64]){0}, 64)), SHOAL_DENIED);
    assert_int_equal(claim(&self, last, junk.size), SHOAL_OK);
    assert_int_equal(claim(&self, last, junk.size), SHOAL_INVALID);
    expect_victim_intact(bed);
}

static void writer_cannot_claim_more_than_a_volume_holds(testbed *bed)
{
    intruder self = start(bed, 2);
    shoal_status status = SHOAL_OK;
    for (unsigned i = 0; i < 9 && status == SHOAL_OK; i++) {
        WAIT_UNTIL(take_lease_beside_victim(&self));
        status = claim(&self, self.granted.first_slot, (uint64_t)self.granted.slots * CHUNK_MAX);
    }
    assert_int_equal(status, STATUS_SEALED);

    /* Others are sent elsewhere, and not refused. */
    void *large = memory_new(8 << 20);
    shoal_error error;
    status = shoal_put(bed->client, "/later", large, 8 << 20, &error);
    free(large);
    ASSERT_OK(status, &error);
}

static bool holds_victim(const intruder *self, testbed_node *node)
{
    read_item item = {self->victim.volume, self->victim.slot, 0, sizeof PRECIOUS};
    return testbed_call(node, &op_read, &item, NULL, NULL) == SHOAL_OK;
}

static void slots_claimed_and_never_written_do_not_stop_the_repair_of_others(testbed *bed)
{
    intruder self = start(bed, 3);
    assert_int_equal(claim(&self, self.granted.first_slot, 4 * (uint64_t)CHUNK_MAX), SHOAL_OK);
    testbed_kill(node_at(bed, self.granted.replicas.items[0]));
    for (size_t i = 0; i < bed->datanode_count; i++)
        if (testbed_active(bed->datanodes[i]))
            WAIT_UNTIL(holds_victim(&self, bed->datanodes[i]));
    expect_victim_intact(bed);
}

static void false_hints_cost_other_writers_no_copy(testbed *bed)
{
    intruder self = start(bed, 2);
    bytes address = bytes_of(bed->datanodes[0]->address);
    shoal_error error;
    complain_item complaint = {self.victim.volume, self.victim.slot, address};
    ASSERT_OK(testbed_call(bed->namenode, &op_complain, &complaint, NULL, &error), &error);
    lease_item hint = {1, 1, {&self.victim.volume, 1}, {&address, 1}};
    lease_result granted;
    ASSERT_OK(testbed_call(bed->namenode, &op_lease, &hint, &granted, &error), &error);

    testbed_act_as(bed, "client");
    ASSERT_OK(testbed_call(bed->namenode, &op_lease, &(lease_item){1, 1}, &granted, &error),
              &error);
    assert_int_equal(granted.replicas.count, 2);
    healing_wait(bed);
    assert_true(holds_victim(&self, bed->datanodes[0]) && holds_victim(&self, bed->datanodes[1]));
}

static void names_cannot_forge_a_line_in_a_log(testbed *bed)
{
    start(bed, 2);
    testbed_act_as(bed, "datanode1");
    heartbeat_item beat = {.incarnation = 1,
                           .name = bytes_of("x\nforged \033[2J"),
                           .address = bytes_of(bed->datanodes[0]->address),
                           .first = true};
    assert_int_equal(testbed_call(bed->namenode, &op_heartbeat, &beat, NULL, NULL), SHOAL_EXISTS);
    assert_true(testbed_logged(bed->namenode, "forged"));
    assert_false(testbed_logged(bed->namenode, "\nforged") ||
                 testbed_logged(bed->namenode, "\033"));
}

/* ---- Servers --------------------------------------------------------------------------------- */

static void start_with_a_broker(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 1,
                                       .brokers = 1,
                                       .namenode_settings = "replicas = 1",
                                       .broker_settings = "name = broker1",
                                       .secure = true});
    shoal_error error;
    ASSERT_OK(shoal_put(bed->client, "/victim", PRECIOUS, sizeof PRECIOUS, &error), &error);
}

static void one_servers_key_cannot_speak_for_another(testbed *bed)
{
    start_with_a_broker(bed);
    testbed_node *target = bed->datanodes[0];
    testbed_act_as(bed, "broker1");
    heartbeat_item beat = {.incarnation = 1,
                           .name = bytes_of(target->name),
                           .address = bytes_of(target->address),
                           .first = true};
    shoal_error error;
    ASSERT_STATUS(testbed_call(bed->namenode, &op_heartbeat, &beat, NULL, &error), SHOAL_DENIED,
                  &error);
    ASSERT_CONTAINS(error.message, "has another key");
    expect_victim_intact(bed);

    testbed_act_as(bed, target->name);
    announce_item leave = {bytes_of("broker1"), bytes_of(bed->brokers[0]->address), true};
    WAIT_UNTIL(testbed_call(bed->namenode, &op_announce, &leave, NULL, NULL) == SHOAL_DENIED);
}

static void datanode_takes_a_new_key_only_once_its_old_one_is_revoked(testbed *bed)
{
    start_with_a_broker(bed);
    testbed_node *node = bed->datanodes[0];
    testbed_stop(node);
    node->key = testbed_grant(bed, "fresh", ACCESS_NODE);
    testbed_configure(node, "key = fresh.key");
    testbed_spawn(node);
    WAIT_UNTIL(testbed_logged(node, "has another key"));

    testbed_grant(bed, node->name, ACCESS_NONE);
    WAIT_UNTIL(testbed_node_is(node, "up"));
    expect_victim_intact(bed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(writer_can_neither_write_nor_commit_anothers_slot),
        TESTBED_TEST(writer_cannot_claim_more_than_a_volume_holds),
        TESTBED_TEST(slots_claimed_and_never_written_do_not_stop_the_repair_of_others),
        TESTBED_TEST(false_hints_cost_other_writers_no_copy),
        TESTBED_TEST(names_cannot_forge_a_line_in_a_log),
        TESTBED_TEST(one_servers_key_cannot_speak_for_another),
        TESTBED_TEST(datanode_takes_a_new_key_only_once_its_old_one_is_revoked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
