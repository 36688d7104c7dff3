#include "client/cli/options.h"
#include "tests/support/subprocess.h"
#include "tests/support/test.h"

typedef struct {
    bool force;
    uint64_t size;
    uint64_t count;
    unsigned via;
} settings;

static const command_option options[] = {
    {"force", 'f', OPTION_FLAG, offsetof(settings, force), .help = ""},
    {"size", 's', OPTION_SIZE, offsetof(settings, size), "S", "4K", .max = 1 << 20},
    {"count", 0, OPTION_NUMBER, offsetof(settings, count), "N", "64", .min = 1},
    {"via", 0, OPTION_CHOICE, offsetof(settings, via), "client|broker", .help = ""},
    {0},
};
static const command sample = {.name = "try", .options = options};

typedef struct {
    char *argv[16];
    invocation call;
    settings chosen;
    shoal_error error;
} parsed;

static shoal_status parse(parsed *out, const char *const *words)
{
    *out = (parsed){.argv = {"shoal"}, .call.command = &sample};
    int argc = 1;
    for (; *words; words++)
        out->argv[argc++] = (char *)*words;
    ASSERT_OK(options_parse_leading(&out->call, argc, out->argv, &out->error), &out->error);
    return options_parse_command(&out->call, &out->chosen, &out->error);
}

static void options_go_anywhere_until_two_dashes(void **state)
{
    (void)state;
    parsed line;
    ASSERT_OK(parse(&line, WORDS("--config", "c", "try", "a", "-fs1M", "--json", "--via=broker",
                                 "-", "--", "--count")),
              &line.error);
    assert_string_equal(line.call.config, "c");
    assert_true(line.call.json && line.chosen.force);
    assert_int_equal(line.chosen.size, 1 << 20);
    assert_int_equal(line.chosen.count, 64);
    assert_int_equal(line.chosen.via, 1);
    assert_int_equal(line.call.operand_count, 3);
    assert_string_equal(line.call.operands[1], "-");
    assert_string_equal(line.call.operands[2], "--count");
}

static void mistakes_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"--froce", "unknown option '--froce'; did you mean '--force'?"},
        {"--zebra=1", "unknown option '--zebra'"},
        {"-fx", "unknown option '-x'"},
        {"-\033", "unknown option '-\\x1b'"},
        {"--force=1", "--force takes no value"},
        {"-s", "--size needs a value"},
        {"--size=2M", "--size: expected at most 1M, but found '2M'"},
        {"--count=0", "--count: expected at least 1, but found '0'"},
        {"--via=brok", "--via: expected client|broker, but found 'brok'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        parsed line;
        ASSERT_STATUS(parse(&line, WORDS("try", cases[i][0])), SHOAL_INVALID, &line.error);
        assert_string_equal(line.error.message, cases[i][1]);
    }
}

static void json_after_a_mistake_still_counts(void **state)
{
    (void)state;
    parsed line;
    ASSERT_STATUS(parse(&line, WORDS("try", "-x", "-y", "--json")), SHOAL_INVALID, &line.error);
    ASSERT_CONTAINS(line.error.message, "'-x'");
    assert_true(line.call.json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_go_anywhere_until_two_dashes),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(json_after_a_mistake_still_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
