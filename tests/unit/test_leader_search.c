/* libshoal against several NameNodes that the test plays. One that it ignores is as if frozen. */
#include "client/lib/internal.h"
#include "src/net/address.h"
#include "src/protocol/names.h"
#include "src/protocol/status.h"
#include "tests/support/puppet.h"
#include "tests/support/receipt.h"

#include <stdlib.h>

enum { NAMENODES = 3, SESSION = 7 };

typedef struct {
    puppet namenodes[NAMENODES];
    shoal *client;
    receipt change;
} stage;

static int set_up(void **state)
{
    stage *self = *state = memory_new(sizeof *self);
    for (size_t i = 0; i < NAMENODES; i++)
        puppet_start(&self->namenodes[i]);
    return 0;
}

static int tear_down(void **state)
{
    stage *self = *state;
    shoal_close(&self->client, 0, NULL);
    for (size_t i = 0; i < NAMENODES; i++)
        puppet_stop(&self->namenodes[i]);
    free(self);
    return 0;
}

/* It is told of the first `count`. */
static void open_client(stage *self, size_t count)
{
    buffer list = {0};
    for (size_t i = 0; i < count; i++)
        buffer_print(&list, "%s%s", i ? ", " : "", self->namenodes[i].address);
    *buffer_reserve(&list, 1) = 0;
    client_settings settings = {.namenode.address = (const char *)list.data,
                                .timeout_ms = TEST_PATIENCE_MS};
    assert_int_equal(client_open(&self->client, &settings, NULL, NULL), SHOAL_OK);
    buffer_free(&list);
}

static void elect(stage *self, size_t leader)
{
    for (size_t i = 0; i < NAMENODES; i++)
        self->namenodes[i].duty =
            (leader_result){.leads = i == leader, bytes_of(self->namenodes[leader].address)};
}

/* Those from `first` on answer, and the call must come to `wanted`. */
static puppet_call expect_at(stage *self, size_t first, size_t wanted, const operation *op)
{
    puppet_call call = puppet_expect_any(self->namenodes + first, NAMENODES - first, op);
    assert_ptr_equal(call.server, &self->namenodes[wanted]);
    return call;
}

static puppet_call send_change_to(stage *self, size_t first, size_t leader)
{
    receipt_submit(&self->change, self->client, (shoal_request){.op = SHOAL_MKDIR, .path = "/a"});
    puppet_answer(expect_at(self, first, leader, &op_session), &(session_result){SESSION, 3600000});
    return expect_at(self, first, leader, &op_mkdir);
}

static void finish_change(stage *self, puppet_call call)
{
    puppet_answer(call, &(change_result){0});
    ASSERT_RECEIPT(&self->change, SHOAL_OK);
}

static void assert_same_change(puppet_call one, puppet_call other)
{
    assert_int_equal(((const change_stamp *)other.item)->session, SESSION);
    assert_int_equal(((const change_stamp *)one.item)->number,
                     ((const change_stamp *)other.item)->number);
}

static void leader_is_found_past_a_frozen_namenode_and_a_standby(void **state)
{
    stage *self = *state;
    elect(self, 2);
    open_client(self, NAMENODES);
    finish_change(self, send_change_to(self, 1, 2));
}

static void change_that_a_frozen_leader_holds_goes_to_the_next_under_its_number(void **state)
{
    stage *self = *state;
    elect(self, 0);
    open_client(self, NAMENODES);
    puppet_call held = send_change_to(self, 0, 0);
    elect(self, 2);
    puppet_call again = expect_at(self, 1, 2, &op_mkdir);
    assert_same_change(held, again);
    finish_change(self, again);
}

static void deposed_leader_that_still_answers_pings_is_left(void **state)
{
    stage *self = *state;
    elect(self, 0);
    open_client(self, NAMENODES);
    puppet_call held = send_change_to(self, 0, 0);
    elect(self, 1);
    puppet_call again = expect_at(self, 0, 1, &op_mkdir);
    assert_same_change(held, again);
    finish_change(self, again);
}

static void note_outcome(void *context, const void *result, const shoal_error *error)
{
    receipt_fill(context, &(shoal_result){.status = result ? SHOAL_OK : error->status,
                                          .message = result ? "" : error->message});
}

/* Nothing but the search repeats such a call. */
static void ask_once(stage *self)
{
    direct_request ask = {.op = &op_status, .callback = note_outcome, .context = &self->change};
    assert_int_equal(client_send(self->client, &ask, NULL), SHOAL_OK);
}

static void call_that_a_standby_refuses_reaches_the_leader_that_it_names(void **state)
{
    stage *self = *state;
    elect(self, 2);
    open_client(self, 1);
    ask_once(self);
    puppet_abort(expect_at(self, 0, 0, &op_status), STATUS_STANDBY, "not I");
    puppet_answer(expect_at(self, 0, 2, &op_status), &(cluster_status){0});
    ASSERT_RECEIPT(&self->change, SHOAL_OK);
}

static bool call_fails_saying(stage *self, const char *words)
{
    self->change = (receipt){0};
    ask_once(self);
    ASSERT_RECEIPT(&self->change, SHOAL_UNAVAILABLE);
    return strstr(self->change.outcome.message, words);
}

static void without_a_leader_the_failure_says_what_each_namenode_did(void **state)
{
    stage *self = *state;
    self->namenodes[0].duty.problem = bytes_of("etcd is \033away");
    open_client(self, 2);
    puppet_answer(puppet_expect(&self->namenodes[0], &op_leader), &self->namenodes[0].duty);
    /* Until our answer has arrived, the failure says that both are silent. */
    WAIT_UNTIL(call_fails_saying(self, " stands by: etcd is \\x1baway; "));
    ASSERT_CONTAINS(self->change.outcome.message, "no NameNode leads: ");
    ASSERT_CONTAINS(self->change.outcome.message, self->namenodes[1].address);
}

static void bad_lists_are_refused_by_their_fault(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a:1,", "found ''"},
        {"a:1 b:2", "found 'a:1 b:2'"},
        {"a:1, b", "found 'b'"},
        {"a:1, b:2 ,a:1", "'a:1' twice"},
        {"a:1,a:2,a:3,a:4,a:5,a:6,a:7,a:8,a:9,a:10", "at most 9"},
    };
    shoal_error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_STATUS(address_list_check(bytes_of(cases[i][0]), &error), SHOAL_INVALID, &error);
        ASSERT_CONTAINS(error.message, cases[i][1]);
    }
    ASSERT_OK(address_list_check(bytes_of("a:1,\t[::1]:2 , c:3"), &error), &error);
}

#define STAGE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGE_TEST(leader_is_found_past_a_frozen_namenode_and_a_standby),
        STAGE_TEST(change_that_a_frozen_leader_holds_goes_to_the_next_under_its_number),
        STAGE_TEST(deposed_leader_that_still_answers_pings_is_left),
        STAGE_TEST(call_that_a_standby_refuses_reaches_the_leader_that_it_names),
        STAGE_TEST(without_a_leader_the_failure_says_what_each_namenode_did),
        cmocka_unit_test(bad_lists_are_refused_by_their_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
