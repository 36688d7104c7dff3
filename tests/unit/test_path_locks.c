#include "client/lib/path_locks.h"
#include "src/base/random.h"
#include "src/protocol/path.h"
#include "tests/support/test.h"

#include <stdlib.h>

typedef struct {
    path_claim claim;
    bool live;
    bool granted;
    uint64_t turn;
} tracked;

static void on_granted(path_claim *claim)
{
    tracked *self = CONTAINER_OF(claim, tracked, claim);
    assert_false(self->granted);
    self->granted = true;
}

static void claim(path_locks *locks, tracked *self, path_claim wanted)
{
    *self = (tracked){.claim = wanted, .live = true};
    self->claim.granted = on_granted;
    self->granted = path_locks_claim(locks, &self->claim);
}

static bool model_conflicts(const path_claim *a, const path_claim *b)
{
    if (a->scope != b->scope || (!a->change && !b->change))
        return false;
    for (size_t i = 0; i < 2 && a->paths[i].data; i++)
        for (size_t j = 0; j < 2 && b->paths[j].data; j++)
            if (path_within(a->paths[i], b->paths[j]) || path_within(b->paths[j], a->paths[i]))
                return true;
    return false;
}

static bool model_grants(const tracked *all, size_t count, const tracked *asking)
{
    for (size_t i = 0; i < count; i++)
        if (all[i].live && all[i].turn < asking->turn &&
            model_conflicts(&all[i].claim, &asking->claim))
            return false;
    return true;
}

static path_claim random_claim(prng *random, unsigned changes_in_eight)
{
    static const char *const paths[] = {"/",    "/a",   "/ab",    "/b",     "/a/a", "/a/b",
                                        "/b/a", "/b/b", "/a/a/a", "/a/a/b", "/c/d", "/c/e"};
    path_claim wanted = {.scope = prng_below(random, 2),
                         .change = prng_below(random, 8) < changes_in_eight};
    wanted.paths[0] = bytes_of(paths[prng_below(random, COUNT_OF(paths))]);
    if (wanted.change && prng_below(random, 4) == 0)
        wanted.paths[1] = bytes_of(paths[prng_below(random, COUNT_OF(paths))]);
    return wanted;
}

static void claim_is_granted_just_when_no_earlier_one_conflicts(void **state)
{
    (void)state;
    prng random = {test_seed()};
    path_locks locks;
    path_locks_init(&locks);
    tracked all[24] = {0};
    size_t waits = 0;
    for (uint64_t step = 1; step <= 40000; step++) {
        tracked *chosen = &all[prng_below(&random, COUNT_OF(all))];
        if (chosen->live) {
            chosen->live = false;
            path_locks_release(&locks, &chosen->claim);
        } else {
            claim(&locks, chosen, random_claim(&random, step / 500 % 9));
            chosen->turn = step;
            waits += !chosen->granted;
        }
        for (size_t i = 0; i < COUNT_OF(all); i++)
            if (all[i].live)
                assert_int_equal(all[i].granted, model_grants(all, COUNT_OF(all), &all[i]));
    }
    assert_true(waits > 1000);
    for (size_t i = 0; i < COUNT_OF(all); i++)
        path_locks_release(&locks, &all[i].claim);
    assert_int_equal(table_count(&locks.nodes), 0);
}

static path_claim change_of(const char *path)
{
    return (path_claim){.paths = {bytes_of(path)}, .change = true};
}

static void detached_locks_outlast_their_claim(void **state)
{
    (void)state;
    path_locks locks;
    path_locks_init(&locks);
    tracked first, second;
    claim(&locks, &first, change_of("/a"));
    path_holds *holds = path_claim_detach(&first.claim);
    path_locks_release(&locks, &first.claim);
    claim(&locks, &second, change_of("/a/b"));
    assert_false(second.granted);
    path_locks_drop(&locks, holds);
    assert_true(second.granted);
    path_locks_release(&locks, &second.claim);
}

static void tree_with_a_name_is_apart_from_the_root(void **state)
{
    (void)state;
    path_locks locks;
    path_locks_init(&locks);
    static const char *const paths[] = {"/", "upload/1", "upload/2", "upload"};
    tracked all[COUNT_OF(paths)];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        claim(&locks, &all[i], change_of(paths[i]));
        assert_int_equal(all[i].granted, i < 3);
    }
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        path_locks_release(&locks, &all[i].claim);
}

static void paths_below_the_depth_limit_are_still_ordered(void **state)
{
    (void)state;
    char path[SHOAL_PATH_MAX + 1] = {0};
    for (size_t i = 0; i < SHOAL_PATH_MAX; i++)
        path[i] = i % 2 ? 'x' : '/';
    path_locks locks;
    path_locks_init(&locks);
    tracked below, above;
    claim(&locks, &below, change_of(path));
    claim(&locks, &above, (path_claim){.paths = {bytes_at(path, SHOAL_PATH_MAX / 2)}});
    assert_false(above.granted);
    assert_int_equal(table_count(&locks.nodes), LOCK_DEPTH_MAX + 1);
    path_locks_release(&locks, &below.claim);
    assert_true(above.granted);
    path_locks_release(&locks, &above.claim);
}

typedef struct {
    path_claim claim;
    path_locks *locks;
    size_t index;
    size_t *granted;
} queued;

static void release_at_once(path_claim *claim)
{
    queued *self = CONTAINER_OF(claim, queued, claim);
    assert_int_equal(self->index, ++*self->granted);
    path_locks_release(self->locks, claim);
}

/* Long enough to overflow the stack if granting recursed, and not to end if it were quadratic. */
static void long_queue_on_one_path_drains_in_order(void **state)
{
    (void)state;
    enum { COUNT = 200000 };
    path_locks locks;
    path_locks_init(&locks);
    queued *all = memory_new(COUNT * sizeof *all);
    size_t granted = 0;
    for (size_t i = 0; i < COUNT; i++) {
        all[i] = (queued){change_of("/a/b"), &locks, i, &granted};
        all[i].claim.granted = release_at_once;
        assert_int_equal(path_locks_claim(&locks, &all[i].claim), i == 0);
    }
    path_locks_release(&locks, &all[0].claim);
    assert_int_equal(granted, COUNT - 1);
    free(all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(claim_is_granted_just_when_no_earlier_one_conflicts),
        cmocka_unit_test(detached_locks_outlast_their_claim),
        cmocka_unit_test(tree_with_a_name_is_apart_from_the_root),
        cmocka_unit_test(paths_below_the_depth_limit_are_still_ordered),
        cmocka_unit_test(long_queue_on_one_path_drains_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
