#include "client/cli/command.h"
#include "tests/support/cli_run.h"
#include "tests/support/console.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static void assert_fits_eighty_columns(const char *text)
{
    for (const char *line = text; *line; line = strchr(line, '\n') + 1)
        if (strcspn(line, "\n") > 80)
            FAIL("too wide: %.*s", (int)strcspn(line, "\n"), line);
}

static void every_command_has_help_with_an_example(testbed *bed)
{
    const char *overview = CLI(bed, 0, "--help")->out;
    assert_fits_eighty_columns(overview);
    for (const command *const *each = commands; *each; each++) {
        ASSERT_CONTAINS(overview, (*each)->summary);
        const char *help = CLI(bed, 0, (*each)->name, "--help")->out;
        assert_fits_eighty_columns(help);
        ASSERT_CONTAINS(strstr(help, "Example:"), (*each)->name);
    }
    assert_string_equal(CLI(bed, 0, "help", "rm")->out, CLI(bed, 0, "rm", "-h")->out);
    assert_string_equal(CLI(bed, 0, "ls", "--version")->out, "shoal " SHOAL_VERSION "\n");
}

static void wrong_usage_exits_2_and_says_what_was_meant(testbed *bed)
{
    ASSERT_CONTAINS(CLI(bed, 2, "stauts")->err, "did you mean 'status'?");
    ASSERT_CONTAINS(CLI(bed, 2, "upload")->err, "did you mean 'put'?");
    ASSERT_CONTAINS(CLI(bed, 2, "mv", "/a")->err, "mv needs SOURCE... TARGET");
    ASSERT_CONTAINS(CLI(bed, 2, "status", "now")->err, "See 'shoal status --help'");
    ASSERT_CONTAINS(CLI(bed, 2, "rm", "-r", "")->err, "operand 1 is empty");
    ASSERT_CONTAINS(CLI(bed, 2, NULL)->err, "Usage:");
    json_t *failure = cli_json(bed, CLI(bed, 2, "\033[2J", "--json")->out);
    assert_string_equal(cli_text(failure, "error"), "invalid");
    assert_string_equal(cli_text(failure, "message"), "unknown command '\\x1b[2J'");
}

static subprocess_result run_in_shell(testbed *bed, const char *script)
{
    char *program = test_build_path("bin/shoal");
    subprocess_result result = subprocess_run(
        &(subprocess_plan){.arguments = WORDS("sh", "-c", script, program), .folder = bed->folder});
    free(program);
    return result;
}

static void lost_output_is_a_failure_and_a_closed_pipe_is_quiet(testbed *bed)
{
    subprocess_result full = run_in_shell(bed, "exec \"$0\" --help >/dev/full");
    assert_int_equal(full.status, 1);
    assert_string_equal(full.err, "shoal: write to standard output: No space left on device\n");
    subprocess_result_free(&full);

    subprocess_result closed =
        run_in_shell(bed, "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; exec \"$0\" --help >&4");
    assert_int_equal(closed.status, 128 + SIGPIPE);
    assert_string_equal(closed.err, "");
    subprocess_result_free(&closed);
}

static void absent_namenode_is_named_once_with_advice(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.client_settings = "timeout = 500ms"});
    testbed_kill(bed->namenode);
    const subprocess_result *result = CLI(bed, 1, "--json", "stat", "/a", "/b");
    assert_string_equal(cli_text(cli_json(bed, result->out), "error"), "unavailable");
    ASSERT_CONTAINS(result->err, bed->namenode->address);
    ASSERT_CONTAINS(result->err, "shoal up");
}

static void person_is_told_why_a_command_waits(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.client_settings = "timeout = 1m"});
    testbed_kill(bed->namenode);
    console *person = console_start(bed, WORDS("du"), NULL);
    console_wait_for(person, "waiting up to 60 s for the NameNode");
    testbed_run(bed->namenode);
    assert_int_equal(console_finish(person), 0);
    ASSERT_CONTAINS(console_text(person), "0 files");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(every_command_has_help_with_an_example),
        TESTBED_TEST(wrong_usage_exits_2_and_says_what_was_meant),
        TESTBED_TEST(lost_output_is_a_failure_and_a_closed_pipe_is_quiet),
        TESTBED_TEST(absent_namenode_is_named_once_with_advice),
        TESTBED_TEST(person_is_told_why_a_command_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
