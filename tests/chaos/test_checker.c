/* The checker rejects a history that breaks each promise, and accepts its nearest good relative. */
#include "src/base/random.h"
#include "tests/chaos/checker.h"
#include "tests/support/test.h"

enum { AX, AY, BX, BY, A = SPOT_FIRST_DIRECTORY, B };
enum { OLD = 1, NEW, OTHER };
enum { ALICE, BOB };

/* A request of `who` that lasted from one tick to another, and succeeded unless it says not. */
#define EVENT(who, from, until, ...)                                                      \
    {                                                                                     \
        .client = (who), .began = (from), .ended = (until), .completions = 1, __VA_ARGS__ \
    }
#define PUT(file, what) .act = ACT_PUT, .spot = (file), .mark = (what), .overwrite = true
#define GOT(file, what) .act = ACT_GET, .spot = (file), .mark = (what)
#define MISSED(file) .act = ACT_GET, .spot = (file), .status = SHOAL_NOT_FOUND
#define RENAME(from, target) .act = ACT_RENAME, .spot = (from), .to = (target)
#define REMOVE(what) .act = ACT_REMOVE, .spot = (what)
#define LISTED(...) .act = ACT_LIST, .spot = SPOT_ROOM, .listed = {__VA_ARGS__}
#define UNKNOWN .status = SHOAL_UNKNOWN_OUTCOME

#define ASSERT_VERDICT(expected, ...)                                          \
    do {                                                                       \
        const room_event history[] = {__VA_ARGS__};                            \
        assert_int_equal(checker_judge(history, COUNT_OF(history)), expected); \
    } while (0)

static void acknowledged_change_must_not_be_lost_or_undone(void **state)
{
    (void)state;
    const room_event put = EVENT(ALICE, 1, 2, PUT(AX, OLD));
    ASSERT_VERDICT(VERDICT_GOOD, put, EVENT(BOB, 3, 4, GOT(AX, OLD)));
    ASSERT_VERDICT(VERDICT_LOST, put, EVENT(BOB, 3, 4, MISSED(AX)));
    ASSERT_VERDICT(VERDICT_LOST, put, EVENT(ALICE, 3, 4, PUT(AX, NEW)),
                   EVENT(BOB, 5, 6, GOT(AX, OLD)));
    ASSERT_VERDICT(VERDICT_LOST, put, EVENT(ALICE, 3, 4, REMOVE(A)),
                   EVENT(BOB, 5, 6, GOT(AX, OLD)));
    ASSERT_VERDICT(VERDICT_DESTROYED, put,
                   EVENT(BOB, 3, 4, .act = ACT_GET, .status = SHOAL_CORRUPT));
}

static void read_must_give_a_whole_version_that_was_put_there(void **state)
{
    (void)state;
    const room_event put = EVENT(ALICE, 1, 2, PUT(AX, OLD));
    ASSERT_VERDICT(VERDICT_GARBLED, put, EVENT(BOB, 3, 4, GOT(AX, OLD), .garbled = true));
    ASSERT_VERDICT(VERDICT_PARTIAL, put, EVENT(BOB, 3, 4, GOT(AX, OLD), .partial = true));
    ASSERT_VERDICT(VERDICT_LOST, put, EVENT(BOB, 3, 4, GOT(AY, OLD)));
    ASSERT_VERDICT(VERDICT_LOST, EVENT(BOB, 1, 2, GOT(AX, OLD)), EVENT(ALICE, 3, 4, PUT(AX, OLD)));
}

static void change_in_flight_may_be_seen_but_never_unseen(void **state)
{
    (void)state;
    const room_event put = EVENT(ALICE, 1, 9, PUT(AX, NEW));
    ASSERT_VERDICT(VERDICT_GOOD, put, EVENT(BOB, 2, 3, MISSED(AX)), EVENT(BOB, 4, 5, GOT(AX, NEW)));
    ASSERT_VERDICT(VERDICT_LOST, put, EVENT(BOB, 2, 3, GOT(AX, NEW)), EVENT(BOB, 4, 5, MISSED(AX)));
}

static void rename_of_a_directory_must_be_atomic(void **state)
{
    (void)state;
    const room_event x = EVENT(ALICE, 1, 2, PUT(AX, OLD));
    const room_event y = EVENT(ALICE, 3, 4, PUT(AY, NEW));
    const room_event move = EVENT(ALICE, 5, 9, RENAME(A, B));
    ASSERT_VERDICT(VERDICT_GOOD, x, y, move, EVENT(BOB, 6, 7, LISTED({OLD, NEW, 0, 0}, 1)));
    ASSERT_VERDICT(VERDICT_GOOD, x, y, move, EVENT(BOB, 6, 7, LISTED({0, 0, OLD, NEW}, 2)));
    ASSERT_VERDICT(VERDICT_LOST, x, y, move, EVENT(BOB, 6, 7, LISTED({0, NEW, OLD, 0}, 3)));
}

static void only_one_of_two_creations_may_win(void **state)
{
    (void)state;
    const room_event first = EVENT(ALICE, 1, 4, .act = ACT_PUT, .mark = OLD);
    ASSERT_VERDICT(VERDICT_GOOD, first,
                   EVENT(BOB, 2, 3, .act = ACT_PUT, .mark = NEW, .status = SHOAL_EXISTS));
    ASSERT_VERDICT(VERDICT_LOST, first, EVENT(BOB, 2, 3, .act = ACT_PUT, .mark = NEW));
}

static void request_must_complete_once_with_a_status_that_has_a_cause(void **state)
{
    (void)state;
    ASSERT_VERDICT(VERDICT_NOT_ONCE, {PUT(AX, NEW), .completions = 0});
    ASSERT_VERDICT(VERDICT_NOT_ONCE, {PUT(AX, NEW), .completions = 2});
    ASSERT_VERDICT(VERDICT_STRANGE_STATUS, EVENT(BOB, 1, 2, PUT(AX, NEW), .status = SHOAL_IO));
    ASSERT_VERDICT(VERDICT_STRANGE_STATUS, EVENT(BOB, 1, 2, .act = ACT_GET, UNKNOWN));
}

static void failure_must_change_nothing(void **state)
{
    (void)state;
    const room_event failed = EVENT(ALICE, 1, 2, PUT(AX, NEW), .status = SHOAL_TIMEOUT);
    ASSERT_VERDICT(VERDICT_GOOD, failed, EVENT(BOB, 3, 4, MISSED(AX)));
    ASSERT_VERDICT(VERDICT_FAILURE_APPLIED, failed, EVENT(BOB, 3, 4, GOT(AX, NEW)));
}

static void change_must_not_be_applied_twice(void **state)
{
    (void)state;
    ASSERT_VERDICT(VERDICT_LOST, EVENT(ALICE, 1, 9, PUT(AX, OLD)), EVENT(BOB, 2, 3, GOT(AX, OLD)),
                   EVENT(BOB, 4, 5, PUT(AX, NEW)), EVENT(BOB, 10, 11, GOT(AX, OLD)));
    /* The retry has met the work of the first try. */
    ASSERT_VERDICT(VERDICT_LOST, EVENT(ALICE, 1, 2, PUT(AX, OLD)),
                   EVENT(ALICE, 3, 4, RENAME(AX, AY), .status = SHOAL_NOT_FOUND),
                   EVENT(BOB, 5, 6, GOT(AY, OLD)));
}

static void unknown_outcome_may_apply_late_or_never_but_not_over_its_successor(void **state)
{
    (void)state;
    const room_event doubt = EVENT(ALICE, 1, 2, PUT(AX, OLD), UNKNOWN);
    ASSERT_VERDICT(VERDICT_GOOD, doubt, EVENT(BOB, 3, 4, MISSED(AX)));
    ASSERT_VERDICT(VERDICT_GOOD, doubt, EVENT(BOB, 3, 4, PUT(AX, NEW)),
                   EVENT(BOB, 5, 6, GOT(AX, OLD)));
    ASSERT_VERDICT(VERDICT_OUT_OF_ORDER, doubt, EVENT(ALICE, 3, 4, PUT(AX, NEW)),
                   EVENT(BOB, 5, 6, GOT(AX, OLD)));
}

static void pipelined_requests_must_keep_their_order_on_related_paths(void **state)
{
    (void)state;
    const room_event put = EVENT(ALICE, 1, 5, PUT(AX, OLD));
    const room_event old = EVENT(BOB, 7, 8, GOT(AX, OLD));
    ASSERT_VERDICT(VERDICT_GOOD, put, EVENT(BOB, 2, 6, PUT(AX, NEW)), old);
    ASSERT_VERDICT(VERDICT_OUT_OF_ORDER, put, EVENT(ALICE, 2, 6, PUT(AX, NEW)), old);
    ASSERT_VERDICT(VERDICT_OUT_OF_ORDER, put, EVENT(ALICE, 2, 6, MISSED(AX)));
    ASSERT_VERDICT(VERDICT_OUT_OF_ORDER, put, EVENT(ALICE, 2, 6, REMOVE(SPOT_ROOM)), old);
    ASSERT_VERDICT(VERDICT_OUT_OF_ORDER, put, EVENT(ALICE, 2, 6, RENAME(A, B)),
                   EVENT(ALICE, 3, 4, MISSED(BX)));
    ASSERT_VERDICT(VERDICT_GOOD, put, EVENT(ALICE, 2, 3, PUT(BY, OTHER)),
                   EVENT(BOB, 4, 6, LISTED({[BY] = OTHER}, 2)));
}

/* Overlapping requests that did take effect one by one; then with one read that saw the future. */
static void long_history_is_accepted_until_one_read_is_wrong(void **state)
{
    enum { ROUNDS = 50, COUNT = 100, SPACING = 10, OVERLAP = 30 };
    (void)state;
    prng random = {test_seed()};
    for (unsigned round = 0; round < ROUNDS; round++) {
        room_event history[COUNT];
        room_state truth = {0};
        for (size_t i = 0; i < COUNT; i++) {
            room_spot file = (room_spot)prng_below(&random, ROOM_FILES);
            room_act act = i == COUNT / 2 ? ACT_GET : (room_act)prng_below(&random, ACT_LIST);
            history[i] = (room_event)EVENT((uint8_t)prng_below(&random, 4), i * SPACING,
                                           i * SPACING + 1 + prng_below(&random, OVERLAP),
                                           .act = act, .spot = file, .to = file ^ 1,
                                           .mark = act == ACT_PUT ? i + 1 : truth.files[file]);
            history[i].status = room_apply(&truth, &history[i]);
        }
        assert_int_equal(checker_judge(history, COUNT), VERDICT_GOOD);
        history[COUNT / 2].status = SHOAL_OK;
        history[COUNT / 2].mark = COUNT;
        assert_int_equal(checker_judge(history, COUNT), VERDICT_LOST);
    }
}

static void memory_must_follow_the_settings(void **state)
{
    (void)state;
    memory_use use = {.peak_bytes = 200 << 20, .queue_bytes = 16 << 20};
    assert_false(checker_memory_is_bounded(use));
    use.cache_bytes = 64 << 20;
    assert_true(checker_memory_is_bounded(use));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(acknowledged_change_must_not_be_lost_or_undone),
        cmocka_unit_test(read_must_give_a_whole_version_that_was_put_there),
        cmocka_unit_test(change_in_flight_may_be_seen_but_never_unseen),
        cmocka_unit_test(rename_of_a_directory_must_be_atomic),
        cmocka_unit_test(only_one_of_two_creations_may_win),
        cmocka_unit_test(request_must_complete_once_with_a_status_that_has_a_cause),
        cmocka_unit_test(failure_must_change_nothing),
        cmocka_unit_test(change_must_not_be_applied_twice),
        cmocka_unit_test(unknown_outcome_may_apply_late_or_never_but_not_over_its_successor),
        cmocka_unit_test(pipelined_requests_must_keep_their_order_on_related_paths),
        cmocka_unit_test(long_history_is_accepted_until_one_read_is_wrong),
        cmocka_unit_test(memory_must_follow_the_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
