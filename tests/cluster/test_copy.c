/* put, get, cp and cat on a healthy cluster. The tests share it, each under names of its own. */
#include "client/cli/copy/window.h"
#include "client/lib/write/upload.h"
#include "src/protocol/chunks.h"
#include "tests/support/content.h"
#include "tests/support/script.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static int start_cluster(void **state)
{
    testbed_setup(state);
    testbed_start(*state, &(testbed_plan){.datanodes = 3});
    return 0;
}

static void write_content(testbed *bed, const char *name, content what)
{
    buffer data = content_bytes(what);
    scratch_write(scratch_at(bed->folder, name).text, buffer_bytes(&data));
    buffer_free(&data);
}

static void expect_output(subprocess_result result, bytes expected)
{
    bool same = bytes_equal(bytes_at(result.out, result.out_size), expected);
    EXPECT_RESULT(result, 0, "");
    assert_true(same);
}

static void tree_comes_back_as_it_was(void **state)
{
    SCRIPT_SUCCEEDS(*state,
                    "mkdir -p tree/empty tree/a/b tree/a.b tree/locked\n"
                    "echo one > tree/a/b/one; echo two > tree/a0; : > tree/nothing\n"
                    "echo x > tree/locked/x; chmod 400 tree/locked/x; chmod 555 tree/locked\n"
                    "chmod 777 tree/a0; chmod 1777 tree/empty; chmod 750 tree\n"
                    "ln -s a/b tree/link; ln -s /nowhere tree/dangling\n"
                    "touch -d '1961-04-12 06:07:00.25' tree/a0\n"
                    "touch -h -d 2001-02-03 tree/link tree/a\n"
                    "shoal put -r tree /tree; umask 077; shoal get -r /tree tree2");
    EXPECT_SAME_TREES(*state, "tree", "tree2");
    SCRIPT_SUCCEEDS(*state, "shoal cp -r /tree /tree3; shoal get -r /tree3 tree3");
    EXPECT_SAME_TREES(*state, "tree", "tree3");
    SHOAL_SUCCEEDS(*state, "get", "-rf", "/tree/.", "tree2");
    SCRIPT_SUCCEEDS(*state, "touch -r tree tree2");
    EXPECT_SAME_TREES(*state, "tree", "tree2");
    SCRIPT_SUCCEEDS(*state, "chmod u+w tree*/locked");
}

/* Whatever cp makes of the operands here, put, get and our cp make of them there. */
static void sources_land_where_cp_puts_them(void **state)
{
    SCRIPT_SUCCEEDS(
        *state,
        "mkdir -p rules/src/d/sub; cd rules; echo f > src/f; echo g > src/d/sub/g\n"
        "shoal put -r src /rules/src; n=0\n"
        "for case in f:new f:old f:old/ f:old/. d:new d:new/ d/:new d:old d/:old d/.:old \\\n"
        "        d/.:new 'f d:old'; do\n"
        "    n=$((n + 1)); from=${case%:*}; to=${case#*:}\n"
        "    mkdir -p cp$n/old get$n/old; shoal mkdir /rules/{,cp}$n/old\n"
        "    (cd src; cp -r $from ../cp$n/$to; shoal put -r $from /rules/$n/$to)\n"
        "    shoal get -r $(printf '/rules/src/%s ' $from) get$n/$to\n"
        "    shoal get -r /rules/$n put$n; diff -r cp$n put$n; diff -r cp$n get$n\n"
        "    shoal cp -r $(printf '/rules/src/%s ' $from) /rules/cp$n/$to\n"
        "    shoal get -r /rules/cp$n ours$n; diff -r cp$n ours$n\n"
        "done");
}

static void cp_keeps_attributes_and_loses_nothing(void **state)
{
    testbed *bed = *state;
    shoal_error error;
    shoal_request put = {.op = SHOAL_PUT,
                         .path = "/cp/d/typed",
                         .attributes = &(shoal_attribute){"content-type", "text/plain"},
                         .attribute_count = 1};
    ASSERT_OK(shoal_call(bed->client, &put, NULL, &error), &error);
    SCRIPT_SUCCEEDS(bed, "head -c 9M /dev/urandom > cp_large; shoal put cp_large /cp/d/large\n"
                         "shoal cp -r /cp/d /cp/e; shoal cat /cp/e/large | cmp - cp_large\n"
                         "shoal stat /cp/e/typed | grep text/plain\n"
                         "shoal cp -r --resume --json /cp/d/. /cp/e | grep '\"skipped\": 2'");
    SHOAL_ENDS(bed, 1, "use -r", "cp", "/cp/d", "/cp/f");
    SHOAL_ENDS(bed, 1, "outside it", "cp", "-r", "/cp/d", "/cp/d/inner");
    SHOAL_ENDS(bed, 1, "outside it", "cp", "-f", "/cp/d/large", "/cp/d");
    SHOAL_ENDS(bed, 1, "Use -f", "cp", "/cp/d/typed", "/cp/e/large");
    SCRIPT_SUCCEEDS(bed, "shoal cat /cp/e/large | cmp - cp_large\n"
                         "shoal cp -f /cp/d/typed /cp/e/large; test -z $(shoal cat /cp/e/large)");
}

static void cp_never_writes_into_its_source(void **state)
{
    testbed *bed = *state;
    SCRIPT_SUCCEEDS(bed, "echo outer | shoal put - /nest/b/x; shoal cp -r /nest/b/. /nest\n"
                         "echo inner | shoal put - /nest/b/b/x");
    SHOAL_ENDS(bed, 1, "would be written into", "cp", "-rf", "/nest/b/.", "/nest");
    SCRIPT_SUCCEEDS(bed, "test $(shoal cat /nest/b/x) = outer");
}

static void missing_parents_are_made(void **state)
{
    SCRIPT_SUCCEEDS(*state, "echo p > p; echo q > q; shoal put p /parents/x/y/\n"
                            "shoal put p q /parents/both; shoal get /parents/x/y/p made/a/b\n"
                            "shoal get /parents/both/p /parents/both/q made/c\n"
                            "cmp p made/a/b; cmp q made/c/q");
    SHOAL_ENDS(*state, 1, "/parents/typo", "get", "/parents/typo", "unmade/a");
    SCRIPT_SUCCEEDS(*state, "test ! -e unmade");
}

static void every_size_round_trips_from_a_file_and_a_pipe(void **state)
{
    testbed *bed = *state;
    static const size_t boundaries[] = {1,
                                        4096,
                                        1 << 16,
                                        256 << 10,
                                        UPLOAD_PART_BYTES,
                                        CHUNK_MAX,
                                        WINDOW_FILE_BYTES,
                                        SHOAL_PART_MAX};
    for (size_t i = 0; i < 3 * COUNT_OF(boundaries); i++) {
        content what = {prng_next(&bed->random), boundaries[i / 3] + i % 3 - 1};
        char *name = memory_format("sizes/%zu", what.size);
        char *piped = memory_format("/piped/%zu", what.size);
        write_content(bed, name, what);
        buffer data = content_bytes(what);
        subprocess_plan plan = {.arguments = WORDS("put", "-", piped),
                                .input = buffer_bytes(&data)};
        EXPECT_RESULT(testbed_shoal_run(bed, &plan), 0, "");
        expect_output(testbed_shoal(bed, WORDS("get", piped, "-")), buffer_bytes(&data));
        buffer_free(&data);
        free(piped);
        free(name);
    }
    SHOAL_SUCCEEDS(bed, "put", "-r", "sizes", "/");
    SHOAL_SUCCEEDS(bed, "get", "-r", "/sizes", "sizes2");
    EXPECT_SAME_TREES(bed, "sizes", "sizes2");
}

static void odd_names_round_trip(void **state)
{
    testbed *bed = *state;
    char longest[NAME_MAX + 1] = "";
    memset(longest, 'n', NAME_MAX);
    const char *names[] = {"#?%+\\",           "new\nline", "-dash", "caf\xc3\xa9", "cafe\xcc\x81",
                           "\xd6\xd0\xce\xc4", " ",         "...",   "\x1b[2J",     longest};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char *path = memory_format("odd/%s/%s", names[i], names[i]);
        write_content(bed, path, (content){i, 10});
        free(path);
    }
    SHOAL_SUCCEEDS(bed, "put", "-r", "odd", "/odd");
    SHOAL_SUCCEEDS(bed, "get", "-r", "/odd", "odd2");
    EXPECT_SAME_TREES(bed, "odd", "odd2");
    SCRIPT_SUCCEEDS(
        bed, "shopt -s dotglob; cd odd; shoal put -r -- * /odd3; cd ..; mkdir odd3; cd odd\n"
             "shoal get -r -- /odd3/. ../odd3; diff -r . ../odd3\n"
             "for name in *; do shoal cat \"/odd3/$name/$name\" | cmp - \"./$name/$name\"; done");
}

static void name_too_long_for_the_disk_fails_alone(void **state)
{
    testbed *bed = *state;
    char *file = memory_format("/long/%0*d", SHOAL_NAME_MAX, 0);
    char *below = memory_format("/long/%0*d/below", SHOAL_NAME_MAX, 1);
    shoal_error error;
    ASSERT_OK(shoal_put(bed->client, below, "x", 1, &error), &error);
    ASSERT_OK(shoal_put(bed->client, "/long/short", "x", 1, &error), &error);
    SHOAL_SUCCEEDS(bed, "put", "client.conf", file);
    SHOAL_ENDS(bed, 1, "cannot hold the name", "get", "-r", "/long", "long");
    SHOAL_SUCCEEDS(bed, "get", file, "renamed");
    SCRIPT_SUCCEEDS(bed, "test \"$(ls -A long)\" = short; cmp renamed client.conf");
    free(below);
    free(file);
}

static void deep_tree_needs_few_descriptors(void **state)
{
    SCRIPT_SUCCEEDS(*state,
                    "path=deep; for i in $(seq 150); do path=$path/d; paths+=\" $path/e\"; done\n"
                    "mkdir -p $paths; for each in $paths; do echo $each > $each/f; done\n"
                    "ulimit -n 64; shoal put -r deep /deep; shoal get -r /deep deep2");
    EXPECT_SAME_TREES(*state, "deep", "deep2");
}

static void more_files_than_fit_in_flight(void **state)
{
    for (size_t i = 0; i < 2 * WINDOW_JOBS + 1; i++) {
        char name[32];
        snprintf(name, sizeof name, "many/%zu/%zu", i % 7, i);
        write_content(*state, name, (content){i, i});
    }
    SCRIPT_SUCCEEDS(*state,
                    "ulimit -n 64; shoal put -r many /many --json | grep '\"files\": 2049,'\n"
                    "shoal get -r /many many2");
    EXPECT_SAME_TREES(*state, "many", "many2");
    SHOAL_ENDS(*state, 1, "2049 failed, 0 copied", "put", "-r", "many", "/");
}

static void nothing_is_replaced_without_force(void **state)
{
    testbed *bed = *state;
    SCRIPT_SUCCEEDS(bed,
                    "mkdir keep keep2; echo new > keep/a; echo new > keep/b; ln -s new keep/l\n"
                    "head -c 5M /dev/zero > keep/big; echo old | shoal put - /keep/a\n"
                    "for name in b big l; do echo old > keep2/$name; done; chmod 700 keep2");
    SHOAL_ENDS(bed, 1, "Use -f", "put", "-r", "keep", "/");
    expect_output(testbed_shoal(bed, WORDS("cat", "/keep/a", "/keep/b")), bytes_of("old\nnew\n"));
    SHOAL_ENDS(bed, 1, "3 failed, 1 copied", "get", "-r", "/keep/.", "keep2");
    SCRIPT_SUCCEEDS(bed, "test \"$(cat keep2/* | uniq)\" = old; test $(stat -c %a keep2) = 700\n"
                         "shoal put -rf keep /; shoal get -rf /keep/. keep2\n"
                         "diff -r --no-dereference keep keep2");
}

static void two_sources_of_one_name_do_not_replace_each_other(void **state)
{
    testbed *bed = *state;
    SCRIPT_SUCCEEDS(bed, "mkdir -p twins/1 twins/2; echo 1 > twins/1/x; echo 2 > twins/2/x\n"
                         "shoal put -r twins /");
    SHOAL_ENDS(bed, 1, "just copied", "put", "-f", "twins/1/x", "twins/2/x", "/twins");
    SHOAL_ENDS(bed, 1, "just copied", "get", "-f", "/twins/1/x", "/twins/2/x", "twins");
    SCRIPT_SUCCEEDS(bed, "test $(shoal cat /twins/x) = 1; test $(cat twins/x) = 1");
}

static void get_never_replaces_a_device(void **state)
{
    testbed *bed = *state;
    if (mknod(scratch_at(bed->folder, "device").text, S_IFBLK, 0) != 0)
        skip(); /* it takes root, even for a number that no device has */
    SCRIPT_SUCCEEDS(bed, "echo image | shoal put - /device");
    SHOAL_ENDS(bed, 1, "is a device", "get", "-f", "/device", ".");
    SCRIPT_SUCCEEDS(bed, "test -b device");
}

static void get_writes_through_no_link(void **state)
{
    testbed *bed = *state;
    SCRIPT_SUCCEEDS(bed,
                    "mkdir -p trap/d outside trap2; echo new | tee trap/d/f > trap/g\n"
                    "echo old > outside/g; ln -s ../outside trap2/d; ln -s ../outside/g trap2/g\n"
                    "shoal put -r trap /trap");
    SHOAL_ENDS(bed, 1, "is a symbolic link", "get", "-rf", "/trap/.", "trap2");
    SCRIPT_SUCCEEDS(bed,
                    "test \"$(ls -A outside) $(cat outside/g trap2/g | xargs)\" = 'g old new'");
}

static void setuid_is_never_restored(void **state)
{
    SCRIPT_SUCCEEDS(*state,
                    "echo > suid; chmod 6755 suid; shoal put suid /; shoal get /suid suid2\n"
                    "test $(stat -c %a suid2) = 755\n"
                    "echo | shoal put - /modeless; umask 027; shoal get /modeless .\n"
                    "test $(stat -c %a modeless) = 640");
}

static void special_files_are_skipped_in_a_tree_and_used_when_named(void **state)
{
    testbed *bed = *state;
    SCRIPT_SUCCEEDS(bed, "mkdir special; mkfifo special/pipe; echo f > special/f");
    assert_int_equal(mknod(scratch_at(bed->folder, "special/socket").text, S_IFSOCK | 0600, 0), 0);
    SHOAL_ENDS(bed, 0, "'special/socket', which is a socket", "put", "-r", "special", "/");
    SCRIPT_SUCCEEDS(
        bed, "test $(shoal ls /special) = f\n"
             "echo piped > special/pipe & shoal put special/pipe /special\n"
             "shoal put -r /dev/stdin /special/in < special/f\n"
             "shoal get /special/pipe /special/in special/pipe &\n"
             "test \"$(xargs < special/pipe)\" = 'piped f'; wait $!; test -p special/pipe\n"
             "shoal put /proc/version /special; shoal cat /special/version | cmp - /proc/version");
}

static void named_link_is_followed_unless_recursive(void **state)
{
    SCRIPT_SUCCEEDS(*state,
                    "echo real > real; ln -s real alias\n"
                    "shoal put alias /followed; shoal cat /followed | cmp - real\n"
                    "shoal put -r alias /kept; shoal get /kept .; test $(readlink kept) = real");
}

static void bad_operand_does_not_stop_the_rest(void **state)
{
    testbed *bed = *state;
    SCRIPT_SUCCEEDS(bed, "mkdir folder; echo good > good");
    SHOAL_ENDS(bed, 1, "2 failed, 1 copied", "put", "absent", "folder", "good", "/rest");
    SHOAL_ENDS(bed, 1, "use -r", "get", "/rest", "/rest/good", "folder");
    SCRIPT_SUCCEEDS(bed, "cmp good folder/good");
    SHOAL_ENDS(bed, 1, "not a directory", "put", "good", "good", "/rest/good");
    SHOAL_ENDS(bed, 2, "needs a file's name", "put", "-", "/rest");
}

static void cat_gives_ranges(void **state)
{
    testbed *bed = *state;
    shoal_error error;
    ASSERT_OK(shoal_put(bed->client, "/digits", "0123456789", 10, &error), &error);
    static const char *const ranges[][3] = {
        {"2", "3", "234"}, {"8", "1K", "89"}, {"10", "1", ""}, {"1G", "1", ""}, {"3", "0", ""}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        const char *const *words =
            WORDS("cat", "--offset", ranges[i][0], "--length", ranges[i][1], "/digits");
        expect_output(testbed_shoal(bed, words), bytes_of(ranges[i][2]));
    }
    SHOAL_ENDS(bed, 1, "/absent", "cat", "--length", "0", "/absent");
    EXPECT_RESULT(script_run(bed, "shoal cat /digits > /dev/full"), 1, "No space left");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tree_comes_back_as_it_was),
        cmocka_unit_test(sources_land_where_cp_puts_them),
        cmocka_unit_test(cp_keeps_attributes_and_loses_nothing),
        cmocka_unit_test(cp_never_writes_into_its_source),
        cmocka_unit_test(missing_parents_are_made),
        cmocka_unit_test(every_size_round_trips_from_a_file_and_a_pipe),
        cmocka_unit_test(odd_names_round_trip),
        cmocka_unit_test(name_too_long_for_the_disk_fails_alone),
        cmocka_unit_test(deep_tree_needs_few_descriptors),
        cmocka_unit_test(more_files_than_fit_in_flight),
        cmocka_unit_test(nothing_is_replaced_without_force),
        cmocka_unit_test(two_sources_of_one_name_do_not_replace_each_other),
        cmocka_unit_test(get_never_replaces_a_device),
        cmocka_unit_test(get_writes_through_no_link),
        cmocka_unit_test(setuid_is_never_restored),
        cmocka_unit_test(special_files_are_skipped_in_a_tree_and_used_when_named),
        cmocka_unit_test(named_link_is_followed_unless_recursive),
        cmocka_unit_test(bad_operand_does_not_stop_the_rest),
        cmocka_unit_test(cat_gives_ranges),
    };
    return cmocka_run_group_tests(tests, start_cluster, testbed_teardown);
}
