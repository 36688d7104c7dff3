#include "tests/support/script.h"

#include <stdio.h>
#include <stdlib.h>

static void put(testbed *bed, const char *path, const char *text)
{
    shoal_error error;
    ASSERT_OK(shoal_put(bed->client, path, text, strlen(text), &error), &error);
}

static void call(testbed *bed, const shoal_request *request)
{
    shoal_error error;
    ASSERT_OK(shoal_call(bed->client, request, NULL, &error), &error);
}

static const char *tree(testbed *bed, const char *path)
{
    return CLI(bed, 0, "ls", "-R", path)->out;
}

static void ls_shows_a_directory_a_tree_or_a_file(void **state)
{
    testbed *bed = *state;
    put(bed, "/ls/a", "hello");
    put(bed, "/ls/d/b", "hi");
    call(bed, &(shoal_request){
                  .op = SHOAL_SYMLINK, .path = "/ls/l", .to = "a", .mtime_ns = &(int64_t){-1}});
    assert_string_equal(CLI(bed, 0, "ls", "/ls")->out, "a\nd\nl\n");
    assert_string_equal(tree(bed, "ls/"), "a\nd\nd/b\nl\n");
    assert_string_equal(CLI(bed, 1, "ls", "/ls/a", "/ls/none", "/ls/d")->out,
                        "/ls/a\n\n/ls/d:\nb\n");

    subprocess process = testbed_shoal_start(
        bed, &(subprocess_plan){WORDS("ls", "-l", "/ls"), .environment = WORDS("TZ=UTC")});
    const char *details = cli_finish(bed, 0, &process)->out;
    ASSERT_CONTAINS(details, "file             5  20");
    ASSERT_CONTAINS(details, "dir              2  20");
    ASSERT_CONTAINS(details, "1969-12-31 23:59  l -> a\n");
}

static void ls_goes_through_every_page(void **state)
{
    testbed *bed = *state;
    enum { COUNT = 2100 };
    shoal_error error;
    for (int i = 0; i < COUNT; i++) {
        char path[32];
        snprintf(path, sizeof path, "/many/%04d", i);
        ASSERT_OK(
            shoal_submit(bed->client, &(shoal_request){SHOAL_MKDIR, .path = path}, NULL, &error),
            &error);
    }
    ASSERT_OK(shoal_flush(bed->client, &error), &error);
    json_t *entries = cli_json(bed, CLI(bed, 0, "ls", "--json", "/many")->out);
    assert_int_equal(json_array_size(entries), COUNT);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(strtol(cli_text(json_array_get(entries, i), "name"), NULL, 10), i);
    assert_string_equal(CLI(bed, 0, "ls", "--json", "/many/0000")->out, "[]\n");
}

static void odd_names_are_escaped_for_people_and_exact_for_programs(void **state)
{
    testbed *bed = *state;
    put(bed, "/odd/-a\n\033\\é", "x");
    put(bed, "/odd/\xc4\xe3\xba", "x");
    assert_string_equal(tree(bed, "/odd"), "-a\\n\\x1b\\\\é\n\\xc4\\xe3\\xba\n");

    const subprocess_result *raw = CLI(bed, 0, "ls", "-0", "/odd");
    static const char exact[] = "-a\n\033\\é\0\xc4\xe3\xba";
    assert_int_equal(raw->out_size, sizeof exact);
    assert_memory_equal(raw->out, exact, sizeof exact);

    json_t *entries = cli_json(bed, CLI(bed, 0, "ls", "/odd", "--json")->out);
    assert_string_equal(cli_text(json_array_get(entries, 0), "name"), "-a\n\033\\é");
    assert_string_equal(cli_text(json_array_get(entries, 1), "name_base64"), "xOO6");
    assert_null(json_object_get(json_array_get(entries, 1), "name"));
}

static void stat_and_du_give_what_was_stored(void **state)
{
    testbed *bed = *state;
    call(bed, &(shoal_request){.op = SHOAL_PUT,
                               .path = "/stat/a",
                               .data = "123456789",
                               .size = 9,
                               .mtime_ns = &(int64_t){1700000000123456789},
                               .attributes = &(shoal_attribute){"colour", "red"},
                               .attribute_count = 1});
    put(bed, "/stat/d/b", "x");
    const char *text = CLI(bed, 0, "stat", "/stat/a")->out;
    ASSERT_CONTAINS(text, "crc32c:    e3069283\nattribute: colour=red\n");
    ASSERT_CONTAINS(text, ":20.123456789 ");

    json_t *info = cli_json(bed, CLI(bed, 0, "stat", "--json", "/stat/a")->out);
    assert_string_equal(cli_text(info, "type"), "file");
    assert_int_equal(cli_number(info, "mtime_ns"), 1700000000123456789);
    assert_string_equal(cli_text(json_object_get(info, "attributes"), "colour"), "red");

    assert_string_equal(CLI(bed, 0, "du", "/stat", "/stat/a")->out,
                        "10\t10 B\t2 files\t/stat\n9\t9 B\t1 file\t/stat/a\n");
    assert_int_equal(cli_number(cli_json(bed, CLI(bed, 0, "du", "--json", "/stat")->out), "files"),
                     2);
    json_t *failure = cli_json(bed, CLI(bed, 1, "stat", "--json", "/stat/none")->out);
    assert_string_equal(cli_text(failure, "error"), "not_found");
}

static void mv_renames_or_moves_into_a_directory(void **state)
{
    testbed *bed = *state;
    put(bed, "/mv/a", "1");
    put(bed, "/mv/t/b", "2");
    CLI(bed, 0, "mkdir", "/mv/x/y");
    CLI(bed, 0, "mv", "/mv/a", "/mv/c");
    CLI(bed, 0, "mv", "/mv/t", "/mv/u/");
    CLI(bed, 0, "mv", "/mv/c", "/mv/u/", "/mv/x");
    assert_string_equal(tree(bed, "/mv"), "x\nx/c\nx/u\nx/u/b\nx/y\n");
    CLI(bed, 0, "mv", "/mv/x/y", "/");
    CLI(bed, 0, "stat", "/y");
}

static void mv_loses_nothing_unasked(void **state)
{
    testbed *bed = *state;
    put(bed, "/keep/a", "1");
    put(bed, "/keep/b", "22");
    put(bed, "/keep/d/a", "333");
    CLI(bed, 0, "mkdir", "/keep/to");
    ASSERT_CONTAINS(CLI(bed, 1, "mv", "/keep/a", "/keep/b")->err, "Add -f");
    ASSERT_CONTAINS(CLI(bed, 1, "mv", "/keep/a", "/keep/none/")->err, "not a directory");
    ASSERT_CONTAINS(CLI(bed, 1, "mv", "-f", "/keep/a", "/keep/d/a", "/keep/b")->err,
                    "not a directory");
    CLI(bed, 1, "mv", "/keep", "/keep/d");
    ASSERT_CONTAINS(CLI(bed, 1, "mv", "-f", "/keep/a", "/keep/d/a", "/keep/to")->err, "just moved");
    assert_string_equal(tree(bed, "/keep"), "b\nd\nd/a\nto\nto/a\n");
    CLI(bed, 0, "mv", "-f", "/keep/d/a", "/keep/b");
    ASSERT_CONTAINS(CLI(bed, 0, "du", "/keep/b")->out, "3 B");
}

static void rm_takes_a_tree_only_when_told_to(void **state)
{
    testbed *bed = *state;
    put(bed, "/rm/a", "1");
    put(bed, "/rm/d/b", "2");
    ASSERT_CONTAINS(CLI(bed, 1, "rm", "/rm/none", "/rm/d", "/rm/a")->err, "Add -r");
    CLI(bed, 1, "rm", "-r", "/");
    assert_string_equal(tree(bed, "/rm"), "d\nd/b\n");
    CLI(bed, 0, "rm", "-rf", "--purge", "/rm/none", "/rm/d");
    assert_string_equal(tree(bed, "/rm"), "");
}

static void removed_things_wait_in_the_trash(void **state)
{
    testbed *bed = *state;
    SHOAL_SUCCEEDS(bed, "trash", "empty");
    SCRIPT_SUCCEEDS(bed, "for text in first second; do\n"
                         "    echo $text | shoal put - /bin/f; shoal rm /bin/f\n"
                         "done; echo | shoal put - /purged; shoal rm --purge /purged");
    json_t *items = cli_json(bed, CLI(bed, 0, "trash", "ls", "--json")->out);
    assert_int_equal(json_array_size(items), 2);
    const char *older = cli_text(json_array_get(items, 1), "id");
    ASSERT_CONTAINS(CLI(bed, 0, "trash", "ls", "/bin")->out, older);
    SHOAL_ENDS(bed, 1, "shoal trash ls", "stat", "/bin/f");
    SHOAL_ENDS(bed, 1, "shoal trash ls", "trash", "restore", "/purged");

    SHOAL_SUCCEEDS(bed, "trash", "restore", "/bin/f");
    SHOAL_ENDS(bed, 1, "never overwrites", "trash", "restore", "/bin/f");
    SHOAL_SUCCEEDS(bed, "trash", "restore", "/bin/f", "--id", older, "--to", "/bin/g");
    assert_string_equal(CLI(bed, 0, "cat", "/bin/f", "/bin/g")->out, "second\nfirst\n");

    SHOAL_SUCCEEDS(bed, "rm", "-r", "/bin");
    SHOAL_ENDS(bed, 2, "takes no path", "trash", "empty", "/bin");
    SHOAL_ENDS(bed, 2, "did you mean 'empty'", "trash", "emtpy");
    assert_int_equal(
        cli_number(cli_json(bed, CLI(bed, 0, "trash", "empty", "--json")->out), "bytes"), 13);
    assert_string_equal(CLI(bed, 0, "trash", "ls")->out, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ls_shows_a_directory_a_tree_or_a_file),
        cmocka_unit_test(ls_goes_through_every_page),
        cmocka_unit_test(odd_names_are_escaped_for_people_and_exact_for_programs),
        cmocka_unit_test(stat_and_du_give_what_was_stored),
        cmocka_unit_test(mv_renames_or_moves_into_a_directory),
        cmocka_unit_test(mv_loses_nothing_unasked),
        cmocka_unit_test(rm_takes_a_tree_only_when_told_to),
        cmocka_unit_test(removed_things_wait_in_the_trash),
    };
    return cmocka_run_group_tests(tests, testbed_setup_one_datanode, testbed_teardown);
}
