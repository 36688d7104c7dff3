/* shoal sync. The tests share a cluster, each under names of its own. */
#include "tests/support/script.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * `same A B` compares two trees, `says TEXT COMMAND...` checks all that a command prints, and
 * `fails TEXT COMMAND...` part of its complaint. `mortal` runs a command that permissions can stop.
 */
static const char tools[] =
    "describe() { find \"$1\" -mindepth 1 -printf '%P %y %m %T@ %l\\n' | sort; }\n"
    "same() { diff -r --no-dereference $1 $2; diff -a <(describe $1) <(describe $2); }\n"
    "says() { local text=$1; shift; \"$@\" > said; diff -a <(printf \"$text\") said; }\n"
    "fails() { local s=0; \"${@:2}\" 2> said || s=$?; cat said >&2; test $s = 1; grep -q -- \"$1\" "
    "said; }\n"
    "mortal() { if ((EUID)); then \"$@\"; else\n"
    "    setpriv --bounding-set=-dac_override,-dac_read_search \"$@\"; fi; }\n"
    "tally() { printf '{\"files\": %d, \"bytes\": %d, \"skipped\": %d, \"failed\": 0, "
    "\"deleted\": %d}\\\\n' \"$@\"; }\n"
    "set -E\n";

static void run_in(testbed *bed, const char *folder, const char *script)
{
    char *whole = memory_format("%smkdir -p %s; cd %s; R=shoal:/%s\n%s", tools, folder, folder,
                                folder, script);
    subprocess_result result = script_run(bed, whole);
    free(whole);
    EXPECT_RESULT(result, 0, "");
}

/* Runs in a folder named for the test, with $R the same in the cluster. */
#define SYNC_SCRIPT(script) run_in(*state, __func__, script)

static void tree_goes_there_and_back_and_then_nothing_moves(void **state)
{
    SYNC_SCRIPT("mkdir -p a/{empty,d/e,d.e,d-,locked}; echo 1 > a/d/e/f; echo 2 > a/d0; : > a/d+\n"
                "head -c 5M /dev/urandom > a/large; echo 3 > a/$'new\\nline\\xff'\n"
                "echo 4 > a/locked/x; chmod 400 a/locked/x; chmod 555 a/locked; chmod 750 a\n"
                "ln -s d a/link; ln -s /nowhere a/dangling; touch -h -d 1961-04-12 a/link a/d\n"
                "says '' shoal sync a $R; umask 077; says '' mortal shoal sync $R x/b; same a x/b\n"
                "test \"$(stat -c '%a %y' a)\" = \"$(stat -c '%a %y' x/b)\"\n"
                "says '' shoal sync -n --delete a/ $R/; says '' shoal sync -n --delete $R x/b\n"
                "says \"$(tally 0 0 8 0)\" shoal sync --json --delete a $R\n"
                "says \"$(tally 0 0 8 0)\" shoal sync --json --delete $R x/b\n"
                "chmod u+w a/locked; mv a/locked/{x,y}; chmod u-w a/locked\n"
                "shoal sync --delete a $R; mortal shoal sync --delete $R x/b; same a x/b\n"
                "chmod -R u+w a x");
}

static void only_what_changed_is_moved(void **state)
{
    SYNC_SCRIPT("mkdir -p a/d; for f in same grown timed moded d/gone; do echo 1 > a/$f; done\n"
                "ln -s one a/link; shoal sync a $R; shoal sync $R b; inode=$(stat -c %i b/moded)\n"
                "echo 22 > a/grown; touch -d 2001-01-01 a/timed; chmod 600 a/moded; rm a/d/gone\n"
                "ln -sf two a/link; echo 1 > a/new; chmod 700 a/d; touch -d 2002-02-02 a\n"
                "plan='touch  ./\\ntouch  d/\\ncopy   grown\\ncopy   link\\ntouch  moded\\n"
                "copy   new\\ncopy   timed\\n'\n"
                "says \"$plan\" shoal sync --dry-run a $R\n"
                "says \"${plan}delete d/gone\\n\" shoal sync --dry-run --delete a $R\n"
                "says \"$(tally 4 7 2 0)\" shoal sync --json a $R\n"
                "says \"$(tally 4 7 3 0)\" shoal sync --json $R b; test -e b/d/gone\n"
                "says \"$(tally 0 0 6 1)\" shoal sync --json --delete a $R\n"
                "says \"$(tally 0 0 6 1)\" shoal sync --json --delete $R b; same a b\n"
                "test $inode = $(stat -c %i b/moded)");
}

static void what_is_deleted_from_the_cluster_can_be_restored(void **state)
{
    SYNC_SCRIPT("mkdir -p a/d; echo 1 | tee a/d/f a/g; shoal sync a $R; rm -r a/*; mkdir a/g\n"
                "says \"$(tally 0 0 0 2)\" shoal sync --json --delete a $R; at=${R#*:}\n"
                "shoal trash restore $at/d; shoal trash restore $at/g --to $at/h\n"
                "says '1\\n1\\n' shoal cat $at/d/f $at/h");
}

static void dry_run_makes_nothing(void **state)
{
    SYNC_SCRIPT("mkdir a; echo 1 > a/f; says 'copy   ./\\ncopy   f\\n' shoal sync -n a $R\n"
                "fails 'does not exist' shoal stat ${R#*:}; shoal sync a $R\n"
                "shoal sync -n --json $R b | grep -q '{\"action\": \"copy\", \"type\": \"file\", "
                "\"path\": \"f\"}'; test ! -e b");
}

static void checksum_finds_what_size_and_time_hide(void **state)
{
    SYNC_SCRIPT("mkdir a; echo old > a/f; echo same > a/g; shoal sync a $R; shoal sync $R b\n"
                "echo new > a/f; touch -r b/f a/f; shoal sync a $R; says 'old\\n' shoal cat "
                "${R#*:}/f\n"
                "touch -d 2001-01-01 a/g; says \"$(tally 1 4 1 0)\" shoal sync --json -c a $R\n"
                "says \"$(tally 1 4 1 0)\" shoal sync --json --checksum $R b; same a b");
}

static void new_mode_keeps_the_other_attributes(void **state)
{
    testbed *bed = *state;
    shoal_error error;
    shoal_request put = {.op = SHOAL_PUT,
                         .path = "/typed/f",
                         .attributes = &(shoal_attribute){"content-type", "text/plain"},
                         .attribute_count = 1};
    ASSERT_OK(shoal_call(bed->client, &put, NULL, &error), &error);
    run_in(bed, "typed",
           "shoal sync $R a; chmod 604 a/f; says '' shoal sync -n $R a; shoal sync a $R\n"
           "shoal stat --json /typed/f | grep text/plain | grep -q 0604");
}

static void every_type_replaces_every_other(void **state)
{
    SYNC_SCRIPT("make() { case $1 in file) echo $2 > $2;; link) ln -s ../outside $2;;\n"
                "    empty) mkdir $2;; full) mkdir -p $2/d; echo 1 > $2/d/f;; esac; }\n"
                "mkdir -p old new outside/d; echo kept > outside/d/f; cp -a outside witness\n"
                "for x in file link empty full; do for y in file link empty full; do\n"
                "    make $x old/$x-$y; make $y new/$x-$y; echo | tee {old,new}/$x-$y.between\n"
                "done; done; touch -d 2001-01-01 old/file-file\n"
                "for to in 1 2 3; do shoal sync old $R/$to; cp -a old b$to; done\n"
                "shoal sync --delete new $R/1; shoal sync --delete $R/1 b1; same new b1\n"
                "fails 'only with --delete' shoal sync new $R/2; grep -q ' 2 failed' said\n"
                "fails 'only with --delete' shoal sync $R/1 b2; grep -q ' 2 failed' said\n"
                "shoal sync $R/2 c2; same b2/full-file old/full-file; same b2/link-full "
                "new/link-full\n"
                "diff -r --no-dereference b2 c2; same outside witness");
}

/* The names are those that sort between a file "a" and a directory "a/", or just after. */
static void grow_tree(const char *folder, int depth, prng *random)
{
    static const char *const names[] = {"a", "a b", "a.", "a.b", "a0"};
    assert_int_equal(mkdir(folder, 0700 | (mode_t)prng_below(random, 2) * 055), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        scratch_path path = scratch_at(folder, names[i]);
        uint64_t kind = prng_below(random, 6);
        if (kind == 0)
            assert_int_equal(symlink(names[prng_below(random, 2)], path.text), 0);
        else if (kind == 1)
            scratch_write(path.text, bytes_at("xx", prng_below(random, 3)));
        else if (kind <= 3 && depth > 0)
            grow_tree(path.text, depth - 1, random);
    }
}

static void any_tree_becomes_any_other(void **state)
{
    testbed *bed = *state;
    for (int round = 0; round < (test_at_full_size() ? 200 : 6); round++) {
        run_in(bed, "random", "rm -rf a");
        grow_tree(scratch_at(bed->folder, "random/a").text, 3, &bed->random);
        run_in(bed, "random", "shoal sync --delete a $R; shoal sync --delete $R b; same a b");
    }
}

static void nothing_is_deleted_through_a_link(void **state)
{
    SYNC_SCRIPT("mkdir -p a b/extra outside; echo kept > outside/f; ln -s ../outside b/link\n"
                "ln -s ../../outside b/extra/link; mkfifo b/extra/pipe; chmod 500 b/extra\n"
                "shoal sync a $R; mortal shoal sync --delete $R b; same a b; test -s outside/f");
}

static void source_that_cannot_be_read_deletes_nothing(void **state)
{
    SYNC_SCRIPT("mkdir -p a/{first,shut}; echo 1 | tee a/{first,shut}/f a/gone; shoal sync a $R\n"
                "shoal sync $R b; shoal ls -R ${R#*:} > before; rm -r a/gone a/first; : > a/first\n"
                "fails 'No such file' shoal sync --delete absent $R\n"
                "fails 'for directories' shoal sync --delete before $R\n"
                "for mode in 000 444; do for shut in a a/shut; do\n"
                "    chmod $mode $shut; fails 'Permission denied' mortal shoal sync --delete a $R\n"
                "    chmod 755 $shut; shoal ls -R ${R#*:} | diff before -\n"
                "done; done; grep -q 'Nothing was deleted' said\n"
                "fails 'does not exist' shoal sync --delete $R/absent b\n"
                "fails 'for directories' shoal sync --delete $R/gone b; test -s b/gone");
}

static void failed_and_special_files_do_not_stop_the_rest(void **state)
{
    SYNC_SCRIPT(
        "mkdir a; echo 1 | tee a/{gone,pipe,secret,z}; shoal sync a $R; rm a/{gone,pipe}\n"
        "mkfifo a/pipe\n"
        "echo 22 | tee a/{secret,z}; chmod 0 a/secret\n"
        "fails \"read 'a/secret'\" mortal shoal sync --delete a $R\n"
        "grep -q \"skipping 'a/pipe', which is a named pipe\" said; grep -q 'was kept' said\n"
        "says '1\\n1\\n1\\n22\\n' shoal cat ${R#*:}/{gone,pipe,secret,z}\n"
        "rm -f a/secret; shoal sync --delete a $R\n"
        "says 'pipe\\nz\\n' shoal ls ${R#*:}");
}

static void last_readable_copy_of_a_renamed_file_is_kept(void **state)
{
    testbed *bed = *state;
    run_in(bed, "renamed",
           "echo 1 | shoal put - /renamed/old; shoal sync $R b; shoal mv /renamed/{old,new}\n"
           "mkdir -p b/new/d; echo only > b/new/d/f\n"
           "printf '[client]\\ntimeout = 2s\\n' > hasty.conf; grep ^namenode $SHOAL_CONFIG >> "
           "hasty.conf");
    testbed_freeze(bed->datanodes[0]);
    subprocess_result result = testbed_shoal(bed, WORDS("sync", "--config", "renamed/hasty.conf",
                                                        "--delete", "shoal:/renamed", "renamed/b"));
    testbed_thaw(bed->datanodes[0]);
    EXPECT_RESULT(result, 1, "/renamed");
    SCRIPT_SUCCEEDS(bed, "test -s renamed/b/old; grep -rq only renamed/b");
    WAIT_UNTIL(cli_status(bed, WORDS("sync", "--delete", "shoal:/renamed", "renamed/b")) == 0);
    run_in(bed, "renamed", "says 'new\\n' ls -A b");
}

static void target_that_exists_is_not_opened_to_others(void **state)
{
    SYNC_SCRIPT("mkdir -m 777 a; mkdir -m 700 b; : > a/f; shoal sync a $R; shoal sync $R b\n"
                "says '700\\n' stat -c %a b");
}

/* A file that came by S3, or from a pipe, has no mode. */
static void what_has_no_stored_mode_keeps_the_local_one(void **state)
{
    SYNC_SCRIPT("at=${R#*:}; echo new | shoal put - $at/d/small; umask 022\n"
                "head -c 5M /dev/zero | shoal put - $at/d/large\n"
                "for copy in \"sync $R b\" \"get -rf $at/. b\"; do\n"
                "    rm -rf b; (umask 077; mkdir -p b/d; touch b/d/{small,large}); shoal $copy\n"
                "    says '700\\n600\\n600\\nnew\\n' eval 'stat -c %a b/d b/d/*; cat b/d/small'\n"
                "done");
}

/* The large file holds the copy up, once the tree has been listed. */
static void directory_that_becomes_a_link_is_not_followed(void **state)
{
    testbed *bed = *state;
    run_in(bed, "swapped",
           "mkdir -p a/{1,3} outside; head -c 5M /dev/zero > a/2\n"
           "echo open > a/3/f; echo secret > outside/f; ln -s f a/3/l; ln -s secret outside/l");
    testbed_freeze(bed->datanodes[0]);
    subprocess copy = testbed_shoal_start(
        bed, &(subprocess_plan){.arguments = WORDS("sync", "swapped/a", "shoal:/swapped")});
    WAIT_UNTIL(shoal_stat(bed->client, "/swapped/1", NULL, NULL) == SHOAL_OK);
    run_in(bed, "swapped", "rm -r a/3; ln -s ../outside a/3");
    testbed_thaw(bed->datanodes[0]);
    EXPECT_RESULT(subprocess_finish(&copy), 1, "swapped/a/3/f");
    run_in(bed, "swapped", "says '' shoal ls /swapped/3");
}

static void all_that_a_mistaken_sync_deleted_is_restored_at_once(void **state)
{
    SYNC_SCRIPT(
        "at=${R#*:}; echo old | shoal put - $at/d/f; shoal rm $at/d/f\n"
        "mkdir -p a/{d,e} wrong/d; echo 1 | tee a/{d/f,d/g,e/f,h}; shoal sync a $R\n"
        "shoal sync --delete wrong $R; fails 'add -r' shoal trash restore $at\n"
        "echo 2 | shoal put - $at/d/g; fails $at/d/g shoal trash restore -r $at\n"
        "says '1\\n2\\n1\\n1\\n' shoal cat $at/{d/f,d/g,e/f,h}\n"
        "fails 'not in the trash' shoal trash restore -r $at/e\n"
        "shoal trash empty; shoal rm $at/d/f; shoal rm -r $at; shoal trash restore -r $at/d\n"
        "says 'd\\nd/f\\nd/g\\n' shoal ls -R $at");
}

static void one_side_must_be_the_cluster(void **state)
{
    SHOAL_ENDS(*state, 2, "shoal:/path", "sync", "a", "b");
    SHOAL_ENDS(*state, 2, "shoal:/path", "sync", "shoal:/a", "shoal:/b");
    SHOAL_ENDS(*state, 2, "needs a path", "sync", "--delete", ".", "shoal:");
    SHOAL_ENDS(*state, 2, "is empty", "sync", "--dry-run", "shoal:/", "");
}

/* Long link targets make few entries outgrow what is sorted in memory. */
static void list_that_cannot_be_kept_changes_nothing(void **state)
{
    testbed *bed = *state;
    char target[4000] = "";
    memset(target, 't', sizeof target - 1);
    scratch_write(scratch_at(bed->folder, "spilt/a/file").text, bytes_of("1"));
    for (int i = 0; i < 1200; i++) {
        char *name = memory_format("spilt/a/%d", i);
        assert_int_equal(symlink(target, scratch_at(bed->folder, name).text), 0);
        free(name);
    }
    run_in(
        bed, "spilt",
        "shoal put a/file /spilt/extra; fails TMPDIR env TMPDIR=absent shoal sync --delete a $R\n"
        "says 'extra\\n' shoal ls /spilt; mkdir tmp; export TMPDIR=tmp\n"
        "shoal sync --delete a $R; shoal sync $R b; same a b\n"
        "trap - ERR; { shoal sync -n $R c 2> said || test $? = 141; } | true\n"
        "test ! -s said; rmdir tmp");
}

static void interrupted_sync_resumes_with_the_printed_command(void **state)
{
    testbed *bed = *state;
    run_in(bed, "resumed", "mkdir a; : > a/1; echo 2 > a/2; shoal mkdir /resumed/extra");
    testbed_freeze(bed->datanodes[0]);
    subprocess copy = testbed_shoal_start(
        bed,
        &(subprocess_plan){.arguments = WORDS("sync", "--delete", "resumed/a", "shoal:/resumed")});
    WAIT_UNTIL(shoal_stat(bed->client, "/resumed/1", NULL, NULL) == SHOAL_OK);
    subprocess_signal(&copy, SIGINT);
    subprocess_result result = subprocess_finish(&copy);
    testbed_thaw(bed->datanodes[0]);
    EXPECT_RESULT(result, 128 + SIGINT, "shoal sync --delete resumed/a shoal:/resumed\n");
    run_in(bed, "resumed",
           "says \"$(tally 1 2 1 0)\" shoal sync --json --delete a $R; shoal sync $R b; same a b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tree_goes_there_and_back_and_then_nothing_moves),
        cmocka_unit_test(only_what_changed_is_moved),
        cmocka_unit_test(what_is_deleted_from_the_cluster_can_be_restored),
        cmocka_unit_test(dry_run_makes_nothing),
        cmocka_unit_test(checksum_finds_what_size_and_time_hide),
        cmocka_unit_test(new_mode_keeps_the_other_attributes),
        cmocka_unit_test(every_type_replaces_every_other),
        cmocka_unit_test(any_tree_becomes_any_other),
        cmocka_unit_test(nothing_is_deleted_through_a_link),
        cmocka_unit_test(source_that_cannot_be_read_deletes_nothing),
        cmocka_unit_test(failed_and_special_files_do_not_stop_the_rest),
        cmocka_unit_test(target_that_exists_is_not_opened_to_others),
        cmocka_unit_test(what_has_no_stored_mode_keeps_the_local_one),
        cmocka_unit_test(directory_that_becomes_a_link_is_not_followed),
        cmocka_unit_test(all_that_a_mistaken_sync_deleted_is_restored_at_once),
        cmocka_unit_test(one_side_must_be_the_cluster),
        cmocka_unit_test(list_that_cannot_be_kept_changes_nothing),
        cmocka_unit_test(interrupted_sync_resumes_with_the_printed_command),
        cmocka_unit_test(last_readable_copy_of_a_renamed_file_is_kept),
    };
    return cmocka_run_group_tests(tests, testbed_setup_one_datanode, testbed_teardown);
}
