#include "client/cli/sync/sorter.h"
#include "src/base/random.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { MEMORY_BYTES = 512, KEY_DIGITS = 8 };

/* Each record is a number as text, and then again in binary. */
static void add_shuffled(sorter *records, uint32_t count, prng *random)
{
    uint32_t *numbers = memory_new((count + 1) * sizeof *numbers);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = (uint32_t)(prng_next(random) % (i + 1));
        numbers[i] = numbers[other];
        numbers[other] = i;
    }
    for (uint32_t i = 0; i < count; i++) {
        char record[KEY_DIGITS + 1 + sizeof *numbers];
        snprintf(record, sizeof record, "%0*u", KEY_DIGITS, numbers[i]);
        memcpy(record + KEY_DIGITS + 1, &numbers[i], sizeof *numbers);
        sorter_add(records, bytes_at(record, sizeof record));
    }
    free(numbers);
}

static void records_come_back_in_order_from_bounded_memory(void **state)
{
    (void)state;
    prng random = {test_seed()};
    static const uint32_t counts[] = {0, 1, 29, 30, 31, 60, 61, 240, 5000};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        sorter records = {.memory_bytes = MEMORY_BYTES};
        add_shuffled(&records, counts[i], &random);
        assert_true(records.held.capacity + records.order.capacity <= 4 * MEMORY_BYTES);
        uint32_t taken = 0;
        for (bytes record; sorter_next(&records, &record); taken++)
            assert_memory_equal(record.data + KEY_DIGITS + 1, &taken, sizeof taken);
        assert_int_equal(taken, counts[i]);
        assert_int_equal(records.failure, 0);
        sorter_free(&records);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_come_back_in_order_from_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
