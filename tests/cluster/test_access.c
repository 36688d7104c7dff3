/* Who may do what, on every kind of server, and how soon a change to the keys file takes hold. */
#include "broker/zeromq/commands.h"
#include "nodes/namenode/names/names.h"
#include "src/base/clock.h"
#include "src/net/socket.h"
#include "tests/support/script.h"

#include <stdlib.h>

extern const route datanode_routes[]; /* its header and the NameNode's cannot share a file */

#define REVOCATION_US (5 * US_PER_S)

/* What each role may do beyond those before it. It is written out, apart from the servers' own
 * tables, so that a new operation fails here until somebody has decided who may use it. */
static const char *const DIRECT_RIGHTS[] = {
    [ACCESS_NONE] = " ping ",
    [ACCESS_READER] =
        (" stats leader lookup layout list list_keys list_multiparts list_parts trash_list"
         " locate complain status lost read "),
    [ACCESS_WRITER] = (" session commit mkdir set_attributes rename remove upload_begin upload_part"
                       " upload_renew upload_abort upload_commit lease write remove_marker"
                       " trash_restore trash_empty multipart_begin multipart_complete"
                       " multipart_abort "),
    [ACCESS_ADMIN] = (" check check_progress drain drain_progress undrain forget replace_disk"
                      " resume_reclaim "),
    [ACCESS_NODE] = " keys heartbeat announce fetch chunk_file ",
    [ACCESS_NAMENODE] =
        " open seal drop mend adopt_disks mirror_list mirror_read mirror_append mirror_keep ",
};

static const char *const BROKER_RIGHTS[ACCESS_NAMENODE + 1] = {
    [ACCESS_READER] = " get stat list get_many status ",
    [ACCESS_WRITER] = (" put mkdir symlink set_attributes rename remove put_many upload_begin"
                       " upload_part upload_commit upload_abort upload_renew "),
};

static access_level needed_for(const char *name, const char *const *rights)
{
    char word[64];
    snprintf(word, sizeof word, " %s ", name);
    for (access_level role = ACCESS_NONE; role <= ACCESS_NAMENODE; role++)
        if (rights[role] && strstr(rights[role], word))
            return role;
    FAIL("nobody has decided who may use '%s'", name);
}

/* ---- One connection, which never reconnects -------------------------------------------------- */

typedef struct {
    void *context;
    void *socket;
} line;

static void hang_up(void *context)
{
    line *self = context;
    socket_close(&self->socket);
    socket_context_destroy(&self->context);
    free(self);
}

static line *dial(testbed_node *node, const char *key_name)
{
    line *self = memory_new(sizeof *self);
    testbed_defer(node->bed, hang_up, self);
    shoal_error error;
    ASSERT_OK(socket_context_new(1, &self->context, &error), &error);
    ASSERT_OK(socket_new(self->context, ZMQ_DEALER, &self->socket, &error), &error);
    key_pair own = testbed_key(node->bed, key_name);
    socket_use_keys(self->socket, &node->key.public, &own);
    socket_set(self->socket, ZMQ_RECONNECT_IVL, -1);
    socket_set(self->socket, ZMQ_RCVTIMEO, TEST_PATIENCE_MS);
    socket_set(self->socket, ZMQ_SNDTIMEO, TEST_PATIENCE_MS);
    char endpoint[64];
    snprintf(endpoint, sizeof endpoint, "tcp://%s", node->address);
    assert_int_equal(zmq_connect(self->socket, endpoint), 0);
    return self;
}

typedef enum { ALLOWED, DENIED, UNDECIDED } verdict;

/* The request has no items or fields, so one that is allowed is `invalid` and does nothing. */
static verdict attempt(line *self, const char *name, bool direct)
{
    char text[512];
    int size = direct ? sprintf(text, "\x94\x01\x01\xd9%c%s\x90", (int)strlen(name), name)
                      : sprintf(text, "\x81\xa2op\xd9%c%s", (int)strlen(name), name);
    assert_int_equal(zmq_send(self->socket, text, (size_t)size, 0), size);
    size = zmq_recv(self->socket, text, sizeof text, 0);
    assert_true(size > 0);
    size_t kept = MIN((size_t)size, sizeof text);
    if (memmem(text, kept, "denied", strlen("denied")))
        return DENIED;
    if (memmem(text, kept, "cannot check keys", strlen("cannot check keys")))
        return UNDECIDED;
    assert_true(memmem(text, kept, "invalid", strlen("invalid")) || strcmp(name, "status") == 0);
    return ALLOWED;
}

/* ---- The table ------------------------------------------------------------------------------- */

static void start(testbed *bed)
{
    testbed_prepare(bed, &(testbed_plan){.datanodes = 1,
                                         .brokers = 1,
                                         .namenode_settings = "replicas = 1",
                                         .secure = true});
    for (access_level role = ACCESS_READER; role <= ACCESS_NODE; role++)
        testbed_grant(bed, access_name(role), role);
    testbed_launch(bed);
}

static void expect_rights(line *caller, access_level role, const char *name, bool direct)
{
    verdict got;
    WAIT_UNTIL((got = attempt(caller, name, direct)) != UNDECIDED);
    if ((got == ALLOWED) != (role >= needed_for(name, direct ? DIRECT_RIGHTS : BROKER_RIGHTS)))
        FAIL("'%s' is %s to the role %s", name, got == ALLOWED ? "allowed" : "denied",
             access_name(role));
}

/* A server that expects a key may hang up on a client with none before it says why. */
static void expect_turned_away(testbed_node *node, const operation *op)
{
    const char *outsiders[] = {NULL, "stranger"};
    for (size_t i = 0; i < COUNT_OF(outsiders); i++) {
        testbed_act_as(node->bed, outsiders[i]);
        void *item = arena_new(&node->bed->replies, op->item->size + 1);
        shoal_error error;
        shoal_status status = testbed_call(node, op, item, NULL, &error);
        assert_int_not_equal(status, SHOAL_OK);
        if (!strstr(error.message, "refused by") && !strstr(error.message, "it hung up") &&
            !strstr(error.message, "has not yet had the keys"))
            FAIL("'%s' got past the handshake: %s", op->name, error.message);
    }
}

static void expect_rights_on(testbed_node *node, const route *routes)
{
    /* The NameNode has no reason to admit its own key. */
    access_level highest = node == node->bed->namenode ? ACCESS_NODE : ACCESS_NAMENODE;
    for (access_level role = ACCESS_READER; role <= highest; role++) {
        line *caller = dial(node, access_name(role));
        for (const route *each = routes; each->op; each++)
            expect_rights(caller, role, each->op->name, true);
    }
    for (const route *each = routes; each->op; each++)
        expect_turned_away(node, each->op);
}

static void every_direct_operation_needs_its_role(testbed *bed)
{
    start(bed);
    expect_rights_on(bed->namenode, names_routes);
    expect_rights_on(bed->namenode, cluster_routes);
    expect_rights_on(bed->namenode, built_in_routes);
    expect_rights_on(bed->datanodes[0], datanode_routes);
    expect_rights_on(bed->datanodes[0], built_in_routes);
}

static void every_broker_operation_needs_its_role(testbed *bed)
{
    start(bed);
    for (access_level role = ACCESS_READER; role <= ACCESS_NODE; role++) {
        line *caller = dial(bed->brokers[0], access_name(role));
        for (size_t i = 0; i < broker_command_count; i++)
            expect_rights(caller, role, broker_commands[i].name, false);
    }
    /* Those with no key or an unknown one never get to name an operation. */
    expect_turned_away(bed->brokers[0], &op_ping);
}

/* ---- Changing the keys ----------------------------------------------------------------------- */

enum { SERVERS = 3 };
static const char *const READS[SERVERS] = {"lookup", "read", "stat"};
static const char *const WRITES[SERVERS] = {"commit", "write", "put"};

/* Judged by when a request was sent, so that a slow machine does not fail it. */
static void expect_withdrawn_in_time(line *const *callers, const char *const *names)
{
    int64_t changed_us = clock_now_us();
    for (size_t i = 0; i < SERVERS; i++) {
        int64_t allowed_us = changed_us;
        for (test_wait waiting = {0};; test_wait_pause(&waiting, __FILE__, __LINE__, names[i])) {
            int64_t sent_us = clock_now_us();
            verdict got = attempt(callers[i], names[i], i < 2);
            if (got == DENIED)
                break;
            allowed_us = got == ALLOWED ? sent_us : allowed_us;
        }
        print_message("'%s' was last allowed after %d ms\n", names[i],
                      (int)((allowed_us - changed_us) / US_PER_MS));
        assert_true(allowed_us - changed_us < REVOCATION_US);
    }
}

static void keys_are_added_lowered_and_revoked_with_no_restart(testbed *bed)
{
    start(bed);
    testbed_grant(bed, "alice", ACCESS_WRITER);
    line *callers[SERVERS];
    for (size_t i = 0; i < SERVERS; i++) {
        testbed_act_as(bed, "alice");
        WAIT_UNTIL(testbed_call(bed->nodes[i], &op_ping, NULL, NULL, NULL) == SHOAL_OK);
        callers[i] = dial(bed->nodes[i], "alice");
        WAIT_UNTIL(attempt(callers[i], WRITES[i], i < 2) == ALLOWED);
    }

    testbed_grant(bed, "alice", ACCESS_READER);
    expect_withdrawn_in_time(callers, WRITES);
    for (size_t i = 0; i < SERVERS; i++)
        WAIT_UNTIL(attempt(callers[i], READS[i], i < 2) == ALLOWED);

    testbed_grant(bed, "alice", ACCESS_NONE);
    expect_withdrawn_in_time(callers, READS);
    SHOAL_SUCCEEDS(bed, "mkdir", "/others-carry-on");
}

static void datanode_that_cannot_learn_of_revocations_stops_trusting_keys(testbed *bed)
{
    start(bed);
    line *caller = dial(bed->datanodes[0], "reader");
    WAIT_UNTIL(attempt(caller, "read", true) == ALLOWED);
    testbed_freeze(bed->namenode);
    int64_t frozen_us = clock_now_us();
    int64_t sent_us;
    WAIT_UNTIL((sent_us = clock_now_us(), attempt(caller, "read", true)) == UNDECIDED ||
               sent_us - frozen_us > REVOCATION_US);
    assert_int_equal(attempt(caller, "read", true), UNDECIDED);
    testbed_thaw(bed->namenode);
    WAIT_UNTIL(attempt(caller, "read", true) == ALLOWED);
}

static void slip_in_the_keys_file_affects_only_its_own_line(testbed *bed)
{
    start(bed);
    line *caller = dial(bed->namenode, "reader");
    assert_int_equal(attempt(caller, "lookup", true), ALLOWED);
    SCRIPT_SUCCEEDS(bed, "sed -i 's/= reader/= raeder/' keys");
    WAIT_UNTIL(attempt(caller, "lookup", true) == DENIED);
    assert_true(testbed_logged(bed->namenode, "but found 'raeder'; that line grants nothing"));
    SHOAL_SUCCEEDS(bed, "mkdir", "/others-carry-on");
}

/* ---- Saying why ------------------------------------------------------------------------------ */

/* The client's timeout is longer than the test's patience, so waiting for it would fail. */
static void expect_refusal(testbed *bed, const char *own, const public_key *server,
                           const char *words)
{
    char keys[128] = "";
    if (own)
        snprintf(keys, sizeof keys, "key = %s.key\nnamenode_key = %s", own,
                 key_to_text(server->bytes).text);
    char text[256];
    snprintf(text, sizeof text, "[client]\ntimeout = 1h\nnamenode = %s\n%s\n",
             bed->namenode->address, keys);
    scratch_write(bed->client_config.text, bytes_of(text));
    SHOAL_ENDS(bed, 1, words, "ls", "/");
    SHOAL_ENDS(bed, 1, words, "put", "client.conf", "/f");

    shoal_close(&bed->client, 0, NULL);
    bed->client = testbed_open_client(bed, NULL);
    int64_t asked_us = clock_now_us();
    shoal_error error;
    ASSERT_STATUS(shoal_put(bed->client, "/f", "x", 1, &error), SHOAL_DENIED, &error);
    ASSERT_CONTAINS(error.message, words);
    print_message("%d ms: %s\n", (int)((clock_now_us() - asked_us) / US_PER_MS), error.message);
}

static void missing_unknown_and_wrong_keys_are_named_as_the_cause(testbed *bed)
{
    start(bed);
    key_pair stranger = testbed_key(bed, "stranger");
    expect_refusal(bed, NULL, NULL, "requires a key");
    expect_refusal(bed, "stranger", &bed->namenode->key.public, "does not know our key");
    expect_refusal(bed, "client", &stranger.public, "(`namenode_key`, for a NameNode) is wrong");
    assert_true(testbed_logged(bed->namenode, key_to_text(stranger.public.bytes).text));
}

static void client_with_a_key_never_falls_back_to_plain_text(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 1, .namenode_settings = "replicas = 1"});
    key_pair own = testbed_key(bed, "own");
    expect_refusal(bed, "own", &own.public, "it has no keys");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(every_direct_operation_needs_its_role),
        TESTBED_TEST(every_broker_operation_needs_its_role),
        TESTBED_TEST(keys_are_added_lowered_and_revoked_with_no_restart),
        TESTBED_TEST(datanode_that_cannot_learn_of_revocations_stops_trusting_keys),
        TESTBED_TEST(slip_in_the_keys_file_affects_only_its_own_line),
        TESTBED_TEST(missing_unknown_and_wrong_keys_are_named_as_the_cause),
        TESTBED_TEST(client_with_a_key_never_falls_back_to_plain_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
