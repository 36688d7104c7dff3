/* The cache in front of RocksDB never gives a reader what its snapshot does not hold. */
#include "nodes/namenode/value_cache.h"
#include "src/base/random.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { KEYS = 3000, BATCHES = 400, WRITES = 20, READS = 300, LAG_MAX = 4, VALUE_MAX = 3000 };

/* A value is a slice of one pool of random bytes. */
static bytes random_value(prng *random, const uint8_t *pool)
{
    static const size_t sizes[] = {0, 8, 8, 8, 60, 200, VALUE_MAX};
    uint64_t kind = prng_below(random, COUNT_OF(sizes) + 1);
    if (kind == COUNT_OF(sizes))
        return (bytes){0};
    return bytes_at(pool + prng_below(random, VALUE_MAX), sizes[kind]);
}

static uint64_t random_key(prng *random)
{
    return prng_below(random, prng_below(random, 2) ? KEYS : 40);
}

static void readers_at_any_recent_batch_get_their_own_values(void **state)
{
    (void)state;
    prng random = {test_seed()};
    uint8_t pool[2 * VALUE_MAX];
    prng_fill(&random, pool, sizeof pool);
    bytes(*history)[KEYS] = memory_new(LAG_MAX * sizeof *history);
    value_cache *cache = value_cache_new(64 << 10); /* its rings wrap many times */
    arena memory;
    arena_init(&memory, 4096);

    size_t hits = 0;
    for (uint64_t number = LAG_MAX; number < BATCHES; number++) {
        if (number % 50 == 0) { /* a batch that fails, whose number is then used again */
            for (uint64_t key = 0; key < 40; key++)
                value_cache_write(cache, bytes_at(&key, sizeof key), number, bytes_of("lost"));
            value_cache_clear(cache);
        }
        bytes *latest = history[number % LAG_MAX];
        memcpy(latest, history[(number - 1) % LAG_MAX], sizeof *history);
        for (int i = 0; i < WRITES; i++) {
            uint64_t key = random_key(&random);
            latest[key] = random_value(&random, pool);
            value_cache_write(cache, bytes_at(&key, sizeof key), number, latest[key]);
        }
        for (int i = 0; i < READS; i++) {
            uint64_t key = random_key(&random);
            uint64_t at = number - prng_below(&random, LAG_MAX);
            bytes expected = history[at % LAG_MAX][key];
            bytes found;
            if (!value_cache_find(cache, bytes_at(&key, sizeof key), at, &memory, &found)) {
                value_cache_fill(cache, bytes_at(&key, sizeof key), at, expected);
                continue;
            }
            assert_true(bytes_equal(found, expected) && !found.data == !expected.data);
            hits++;
        }
        arena_clear(&memory);
    }
    assert_true(hits > BATCHES * READS / 20);
    arena_free(&memory);
    value_cache_destroy(&cache);
    free(history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_at_any_recent_batch_get_their_own_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
