/* Damaged bytes are never served, and are mended from whichever copy is good. */
#include "tests/support/copies.h"
#include "tests/support/healing.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { FILES = 12, SIZE = 40000, DAMAGE_AT = 30000 };

static ledger *start_with_files(testbed *bed, const char *settings)
{
    healing_start(bed, 3, settings);
    ledger *book = ledger_new(bed, FILES);
    ledger_fill(book, 0, FILES, SIZE);
    return book;
}

static void require_range(testbed *bed, ledger *book, size_t file, size_t offset, size_t length)
{
    ledger_name path = ledger_path(file);
    shoal_request get = {.op = SHOAL_GET, .path = path.text, .offset = offset, .length = length};
    shoal_result *result = NULL;
    shoal_error error;
    ASSERT_OK(shoal_call(bed->client, &get, &result, &error), &error);
    content known;
    assert_true(ledger_content(book, file, &known));
    buffer whole = content_bytes(known);
    assert_int_equal(result->size, length);
    assert_memory_equal(result->data, whole.data + offset, length);
    buffer_free(&whole);
    shoal_result_free(&result);
}

/* The client picks a replica, so it takes a few reads to meet the bad one. */
static bool reading_mends(testbed_node *node, ledger *book, size_t file, size_t offset,
                          size_t length)
{
    for (size_t read = 0; read < 2 * node->bed->datanode_count; read++)
        require_range(node->bed, book, file, offset, length);
    return copies_stored(node, book, file, DAMAGE_AT);
}

static void flipped_bit_is_never_read_and_the_read_mends_it(testbed *bed)
{
    ledger *book = start_with_files(bed, NULL);
    for (size_t i = 0; i < bed->datanode_count; i++) {
        testbed_node *node = bed->datanodes[i];
        copies_damage(node, book, 2 * i, DAMAGE_AT);
        WAIT_UNTIL(reading_mends(node, book, 2 * i, 0, SIZE));
        healing_wait(bed);
        copies_damage(node, book, 2 * i + 1, DAMAGE_AT);
        WAIT_UNTIL(reading_mends(node, book, 2 * i + 1, DAMAGE_AT - 5, 10));
        healing_wait(bed);
    }
    assert_true(copies_number(bed, book, 3));
}

static void scrub_mends_damage_that_nobody_reads(testbed *bed)
{
    ledger *book = start_with_files(bed, "scrub_period = 2s");
    copies_damage(bed->datanodes[1], book, 0, DAMAGE_AT);
    WAIT_UNTIL(copies_stored(bed->datanodes[1], book, 0, DAMAGE_AT));
    WAIT_UNTIL(copies_number(bed, book, 3));
}

static void replicas_that_are_all_damaged_mend_each_other(testbed *bed)
{
    ledger *book = start_with_files(bed, NULL);
    /* Each file is left with one good copy, and each volume of three files with no whole one. */
    assert_true(testbed_status(bed).volumes < FILES / 2);
    for (size_t file = 0; file < FILES; file++) {
        copies_damage(bed->datanodes[file % 3], book, file, DAMAGE_AT);
        copies_damage(bed->datanodes[(file + 1) % 3], book, file, DAMAGE_AT);
    }
    assert_true(healing_check(bed).chunks_mended > 0);
    assert_true(copies_number(bed, book, 3));
    ledger_verify(book);
}

static void chunk_damaged_everywhere_spoils_only_its_own_file(testbed *bed)
{
    enum { SPOILT = 5 };
    ledger *book = start_with_files(bed, "dead_after = 2s");
    for (size_t i = 0; i < bed->datanode_count; i++)
        copies_damage(bed->datanodes[i], book, SPOILT, DAMAGE_AT);
    for (size_t file = 0; file < FILES; file++)
        ledger_get(book, bed->client, file);
    ledger_tally tally = ledger_settle(book);
    assert_int_equal(tally.failures, 1);
    ASSERT_STATUS(tally.first_failure.status, SHOAL_CORRUPT, &tally.first_failure);

    subprocess_result check = testbed_shoal(bed, WORDS("check"));
    assert_int_equal(check.status, 1);
    for (size_t file = 0; file < FILES; file++)
        assert_int_equal(strstr(check.out, ledger_path(file).text) != NULL, file == SPOILT);
    subprocess_result_free(&check);

    testbed_node *spare = testbed_add_datanode(bed);
    testbed_kill(bed->datanodes[0]);
    testbed_run(spare);
    WAIT_UNTIL(copies_on(spare, book) == FILES - 1);

    ledger_remove(book, bed->client, SPOILT);
    ledger_verify(book);
    healing_wait(bed);
}

/* ---- Torn files ------------------------------------------------------------------------------ */

typedef enum { TEAR_CUT, TEAR_ZERO, TEAR_GARBAGE, TEAR_KINDS } tear_kind;

enum { TEAR_BYTES = 3000 };

typedef struct {
    tear_kind kind;
    prng *random;
    const char *suffix; /* of the files to tear */
    size_t torn;
} tear;

static const char *suffix_of(const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    const char *dot = strrchr(name, '.');
    return dot ? dot : name;
}

/* An open volume ends in padding, which it would be no loss to tear. */
static uint64_t size_without_padding(const char *path)
{
    buffer stored = scratch_read(path);
    size_t size = stored.size;
    while (size > 0 && stored.data[size - 1] == 0)
        size--;
    buffer_free(&stored);
    return size;
}

static void tear_file(void *context, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)disk_bytes;
    tear *plan = context;
    if (strcmp(suffix_of(path), plan->suffix) != 0)
        return;
    size = size_without_padding(path);
    size_t length = 1 + prng_below(plan->random, MIN(size / 2, TEAR_BYTES) + 1);
    off_t tail = (off_t)(size - MIN(length, size));
    uint8_t filling[TEAR_BYTES + 1] = {0};
    int file = open(path, O_WRONLY | O_CLOEXEC);
    assert_true(file >= 0);
    if (plan->kind == TEAR_CUT) {
        assert_int_equal(ftruncate(file, tail), 0);
    } else if (plan->kind == TEAR_ZERO) {
        assert_int_equal(pwrite(file, filling, length, tail), length);
    } else {
        prng_fill(plan->random, filling, length);
        assert_int_equal(pwrite(file, filling, length, (off_t)size), length);
    }
    close(file);
    plan->torn++;
}

enum { SUFFIXES_MAX = 16 };

typedef struct {
    char *items[SUFFIXES_MAX];
    size_t count;
} suffix_list;

static void note_suffix(void *context, const char *path, uint64_t size, uint64_t disk_bytes)
{
    (void)size;
    (void)disk_bytes;
    suffix_list *list = context;
    if (strstr(suffix_of(path), "mirror")) /* test_recovery damages those */
        return;
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], suffix_of(path)) == 0)
            return;
    }
    assert_true(list->count < SUFFIXES_MAX);
    list->items[list->count++] = memory_text(bytes_of(suffix_of(path)));
}

static void tear_and_heal(testbed_node *node, ledger *book, tear plan)
{
    print_message("tear %d of %s\n", plan.kind, plan.suffix);
    scratch_each_file(node->data_dir.text, tear_file, &plan);
    assert_true(plan.torn > 0);
    testbed_run(node);
    healing_wait(node->bed);
    WAIT_UNTIL(copies_on(node, book) == FILES);
    /* Only half, so that there are always both sealed volumes and open ones. */
    ledger_fill(book, 0, FILES / 2, SIZE);
    WAIT_UNTIL(copies_on(node, book) == FILES);
    testbed_kill(node);
}

static void datanode_with_torn_files_starts_heals_and_takes_writes(testbed *bed)
{
    ledger *book = start_with_files(bed, NULL);
    testbed_node *node = bed->datanodes[0];
    testbed_stop(node); /* cleanly, so that it has written every kind of file */
    suffix_list suffixes = {0};
    scratch_each_file(node->data_dir.text, note_suffix, &suffixes);
    assert_true(suffixes.count >= 2);
    for (size_t i = 0; i < suffixes.count; i++) {
        for (tear_kind kind = 0; kind < TEAR_KINDS; kind++)
            tear_and_heal(node, book, (tear){kind, &bed->random, suffixes.items[i], 0});
        free(suffixes.items[i]);
    }
    ledger_verify(book);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(flipped_bit_is_never_read_and_the_read_mends_it),
        TESTBED_TEST(scrub_mends_damage_that_nobody_reads),
        TESTBED_TEST(replicas_that_are_all_damaged_mend_each_other),
        TESTBED_TEST(chunk_damaged_everywhere_spoils_only_its_own_file),
        TESTBED_TEST(datanode_with_torn_files_starts_heals_and_takes_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
