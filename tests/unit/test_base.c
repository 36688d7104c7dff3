/* Checksums, quoting, error messages, paths and leases. */
#include "tests/support/test.h"

#include "src/base/crc32c.h"
#include "src/base/random.h"
#include "src/base/text.h"
#include "src/protocol/lease.h"
#include "src/protocol/path.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static void checksum_is_castagnoli(void **state)
{
    (void)state;
    assert_int_equal(crc32c_extend(0, bytes_of("123456789")), 0xe3069283);
    assert_int_equal(crc32c_extend(0, bytes_at((uint8_t[32]){0}, 32)), 0x8a9136aa);
    assert_int_equal(crc32c_extend(0, bytes_of("")), 0);
}

static void checksums_of_parts_give_that_of_the_whole(void **state)
{
    (void)state;
    prng random = {test_seed()};
    static uint8_t data[70000];
    prng_fill(&random, data, sizeof data);
    for (unsigned round = 0; round < 200; round++) {
        size_t size = prng_below(&random, sizeof data);
        size_t split = round % 10 ? prng_below(&random, size + 1) : round % 20 ? size : 0;
        bytes tail = bytes_at(data + split, size - split);
        uint32_t head = crc32c_extend(0, bytes_at(data, split));
        uint32_t whole = crc32c_extend(0, bytes_at(data, size));
        assert_int_equal(crc32c_extend(head, tail), whole);
        assert_int_equal(crc32c_join(head, crc32c_extend(0, tail), tail.size), whole);
    }
}

static void quoted_text_cannot_command_a_terminal(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xe7\x8c\xab", "'caf\xc3\xa9 \xe7\x8c\xab'"},
        {"a\nb\\n", "'a\\nb\\\\n'"},
        {"\x1b[2J\r\x7f", "'\\x1b[2J\\x0d\\x7f'"},
        {"\xc2\x9b", "'\\xc2\\x9b'"},
        {"\xe2\x80\xa8", "'\\xe2\\x80\\xa8'"},
        {"\xd6\xd0\xff", "'\\xd6\\xd0\\xff'"},
        {"", "''"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(text_quote(bytes_of(cases[i][0])).text, cases[i][1]);
    bytes right_to_left = bytes_at((uint8_t[]){0xe2, 0x80, 0xae}, 3);
    assert_string_equal(text_quote(right_to_left).text, "'\\xe2\\x80\\xae'");
}

static void huge_text_is_quoted_by_its_ends(void **state)
{
    (void)state;
    /* Only the ends can be read, so any look at the middle would crash. */
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *text = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(text, 'a', page);
    memset(text + 2 * page, 'z', page);
    assert_int_equal(mprotect(text + page, page, PROT_NONE), 0);
    ASSERT_CONTAINS(text_quote(bytes_at(text, 3 * page)).text, "aaa...zzz");
    munmap(text, 3 * page);
}

static void long_messages_keep_their_subject_and_cause(void **state)
{
    (void)state;
    buffer name = {0};
    for (unsigned i = 0; i < 1000; i++)
        buffer_append(&name, bytes_of("\xe7\x8c\xab"));
    shoal_error error;
    assert_int_equal(error_system(&error, ENOSPC, "write"), SHOAL_NO_SPACE);
    for (unsigned i = 0; i < 6; i++) {
        error_prefix(&error, "put%.*s %s", (int)i, "      ", text_quote(buffer_bytes(&name)).text);
        assert_true(text_is_utf8(bytes_of(error.message)));
        assert_memory_equal(error.message, "put", 3);
        ASSERT_CONTAINS(error.message, "write: No space left on device");
    }
    buffer_free(&name);
}

static void amounts_read_well(void **state)
{
    (void)state;
    assert_string_equal(text_size(1023).text, "1023 B");
    assert_string_equal(text_size(1536).text, "1.5 KiB");
    assert_string_equal(text_size((1 << 20) - 1).text, "1.0 MiB");
    assert_string_equal(text_size(UINT64_MAX).text, "16.0 EiB");
    assert_string_equal(text_duration(999).text, "999 ms");
    assert_string_equal(text_duration(1500).text, "2 s");
    assert_string_equal(text_duration(600000).text, "10 min");
}

static shoal_status tidy(bytes path, char *out)
{
    return path_tidy(path, out, &(bytes){0}, NULL);
}

static void paths_are_tidied_or_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"/", "/"}, {"///", "/"}, {"a", "/a"}, {"//a//b/", "/a/b"}, {"/.../.a/ ", "/.../.a/ "},
    };
    char out[SHOAL_PATH_MAX + 1];
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(tidy(bytes_of(cases[i][0]), out), SHOAL_OK);
        assert_string_equal(out, cases[i][1]);
    }
    assert_int_equal(tidy(bytes_of(""), out), SHOAL_INVALID);
    assert_int_equal(tidy(bytes_of("/a/./b"), out), SHOAL_INVALID);
    assert_int_equal(tidy(bytes_of("a/.."), out), SHOAL_INVALID);
    assert_int_equal(tidy(bytes_at("a\0b", 3), out), SHOAL_INVALID);
    assert_true(path_within(bytes_of("/a/b"), bytes_of("/a")));
    assert_false(path_within(bytes_of("/ab"), bytes_of("/a")));
}

static void paths_and_names_may_reach_their_limits(void **state)
{
    (void)state;
    char path[SHOAL_PATH_MAX + 1];
    char out[SHOAL_PATH_MAX + 1];
    memset(path, 'x', sizeof path);
    assert_int_equal(tidy(bytes_at(path, SHOAL_NAME_MAX), out), SHOAL_OK);
    assert_int_equal(tidy(bytes_at(path, SHOAL_NAME_MAX + 1), out), SHOAL_TOO_LARGE);
    for (size_t i = 0; i < SHOAL_PATH_MAX; i += 1000)
        path[i] = '/';
    assert_int_equal(tidy(bytes_at(path, SHOAL_PATH_MAX), out), SHOAL_OK);
    assert_int_equal(tidy(bytes_at(path, SHOAL_PATH_MAX + 1), out), SHOAL_TOO_LARGE);
}

static void lease_covers_only_what_was_signed(void **state)
{
    (void)state;
    lease_key key = {{1}};
    lease granted = {.volume = 7, .first_slot = 10, .slot_count = 5, .budget_bytes = 99};
    uint8_t signed_bytes[LEASE_TOKEN_SIZE];
    bytes token = bytes_at(signed_bytes, sizeof signed_bytes);
    lease_sign(&granted, &key, signed_bytes);

    lease read;
    assert_int_equal(lease_verify(token, &key, 10, 5, &read, NULL), SHOAL_OK);
    assert_memory_equal(&read, &granted, sizeof read);
    assert_int_equal(lease_verify(token, &key, 9, 1, &read, NULL), SHOAL_DENIED);
    assert_int_equal(lease_verify(token, &key, 14, 2, &read, NULL), SHOAL_DENIED);
    assert_int_equal(lease_verify(token, &key, UINT32_MAX, 12, &read, NULL), SHOAL_DENIED);
    assert_int_equal(lease_verify(token, &(lease_key){{2}}, 10, 1, &read, NULL), SHOAL_DENIED);
    for (size_t i = 0; i < sizeof signed_bytes; i++) {
        signed_bytes[i] ^= 1;
        assert_int_equal(lease_verify(token, &key, 12, 1, &read, NULL), SHOAL_DENIED);
        signed_bytes[i] ^= 1;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checksum_is_castagnoli),
        cmocka_unit_test(checksums_of_parts_give_that_of_the_whole),
        cmocka_unit_test(quoted_text_cannot_command_a_terminal),
        cmocka_unit_test(huge_text_is_quoted_by_its_ends),
        cmocka_unit_test(long_messages_keep_their_subject_and_cause),
        cmocka_unit_test(amounts_read_well),
        cmocka_unit_test(paths_are_tidied_or_refused),
        cmocka_unit_test(paths_and_names_may_reach_their_limits),
        cmocka_unit_test(lease_covers_only_what_was_signed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
