/* Copies that cannot run to their end. A frozen DataNode holds one at a known point. */
#include "client/cli/copy/window.h"
#include "client/cli/terminal.h"
#include "tests/support/console.h"
#include "tests/support/script.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void start_cluster(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 1, .namenode_settings = "replicas = 1"});
}

static subprocess start_shoal(testbed *bed, const char *const *arguments)
{
    return testbed_shoal_start(bed, &(subprocess_plan){.arguments = arguments});
}

static bool is_stored(testbed *bed, const char *path)
{
    return shoal_stat(bed->client, path, NULL, NULL) == SHOAL_OK;
}

static bool is_local(testbed *bed, const char *name)
{
    return access(scratch_at(bed->folder, name).text, F_OK) == 0;
}

/* Whether the process has read any of the file `name`, and still has it open. */
static bool is_reading(const subprocess *process, const char *name)
{
    bool reading = false;
    for (int descriptor = 0; descriptor < 64 && !reading; descriptor++) {
        char path[64];
        char text[PATH_MAX] = "";
        snprintf(path, sizeof path, "/proc/%d/fd/%d", process->pid, descriptor);
        if (readlink(path, text, sizeof text - 1) < 0 || strcmp(basename(text), name) != 0)
            continue;
        snprintf(path, sizeof path, "/proc/%d/fdinfo/%d", process->pid, descriptor);
        FILE *about = fopen(path, "re");
        reading = about && fgets(text, sizeof text, about) && strcmp(text, "pos:\t0\n") != 0;
        if (about)
            fclose(about);
    }
    return reading;
}

/* Interrupts a copy, and gives the command that it offers. */
static char *interrupt(subprocess *copy)
{
    subprocess_signal(copy, SIGINT);
    subprocess_result result = subprocess_finish(copy);
    static const char lead[] = "To resume, run:\n";
    const char *offer = strstr(result.err, lead);
    char *command = memory_text(bytes_of(offer ? offer + strlen(lead) : ""));
    EXPECT_RESULT(result, 128 + SIGINT, lead);
    return command;
}

static void interrupted_copies_resume_with_the_printed_command(testbed *bed)
{
    start_cluster(bed);
    /* Empty files and links need no DataNode, so they are done when the signal comes. */
    SCRIPT_SUCCEEDS(bed, "mkdir -p 'my $dir'/sub; cd 'my $dir'; : > a; ln -s a b; echo c > c\n"
                         "echo d > sub/d; head -c 5M /dev/urandom > sub/large");
    testbed_freeze(bed->datanodes[0]);
    subprocess copy = start_shoal(bed, WORDS("put", "-r", "my $dir", "/it's"));
    WAIT_UNTIL(is_stored(bed, "/it's"));
    char *resume = interrupt(&copy);
    testbed_thaw(bed->datanodes[0]);
    SCRIPT_SUCCEEDS(bed, resume);
    SCRIPT_SUCCEEDS(bed, resume);
    free(resume);

    testbed_freeze(bed->datanodes[0]);
    copy = start_shoal(bed, WORDS("get", "-r", "/it's", "back"));
    WAIT_UNTIL(is_local(bed, "back/b"));
    resume = interrupt(&copy);
    SCRIPT_SUCCEEDS(bed, "test \"$(ls -A back | xargs)\" = 'a b'");
    testbed_thaw(bed->datanodes[0]);
    SCRIPT_SUCCEEDS(bed, resume);
    free(resume);
    EXPECT_SAME_TREES(bed, "my $dir", "back");
}

static void slow_copy_shows_progress_on_a_terminal_and_not_in_a_pipe(testbed *bed)
{
    start_cluster(bed);
    SCRIPT_SUCCEEDS(bed, "mkdir d; echo 1 > d/a; echo 2 > d/b; shoal put -r d /d");
    scratch_path local = scratch_at(bed->folder, "d");
    scratch_path back = scratch_at(bed->folder, "back");
    testbed_freeze(bed->datanodes[0]);
    subprocess piped = start_shoal(bed, WORDS("put", "-r", "d", "/piped"));
    WAIT_UNTIL(is_stored(bed, "/piped"));
    console *shown[] = {
        console_start(bed, WORDS("put", "-r", local.text, "/put"), NULL),
        console_start(bed, WORDS("get", "-r", "/d", back.text), NULL),
        console_start(bed, WORDS("cp", "-r", "/d", "/cp"), NULL),
        console_start(bed, WORDS("sync", local.text, "shoal:/sync"), NULL),
    };
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        console_wait_for(shown[i], "]   0%  --:-- left  0 B/s  0 B  0/2 files");
    testbed_thaw(bed->datanodes[0]);
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        assert_int_equal(console_finish(shown[i]), 0);
        console_wait_for(shown[i], "\r" ERASE_LINE_END);
    }
    console_wait_for(shown[3], ERASE_LINE_END "2 copied (4 B), 0 deleted, 0 skipped");
    subprocess_result quiet = subprocess_finish(&piped);
    size_t said = strlen(quiet.err) + quiet.out_size;
    EXPECT_RESULT(quiet, 0, "");
    assert_int_equal(said, 0);
}

static void resuming_replaces_nothing(testbed *bed)
{
    start_cluster(bed);
    SCRIPT_SUCCEEDS(bed, "echo old > f; touch -d 2001-01-01 f; shoal put f /f; echo new > f");
    SHOAL_ENDS(bed, 1, "Use -f", "put", "--resume", "f", "/f");
    SHOAL_ENDS(bed, 1, "Use -f", "get", "--resume", "/f", "f");
    SCRIPT_SUCCEEDS(bed, "test $(cat f)$(shoal cat /f) = newold");
}

static void interrupted_pipe_stores_nothing(testbed *bed)
{
    start_cluster(bed);
    subprocess copy = start_shoal(bed, WORDS("put", "-", "/cut"));
    enum { MORE_THAN_A_PIPE_HOLDS = 2 << 20 };
    void *zeros = memory_new(MORE_THAN_A_PIPE_HOLDS);
    subprocess_feed(&copy, bytes_at(zeros, MORE_THAN_A_PIPE_HOLDS));
    free(zeros);
    subprocess_signal(&copy, SIGINT);
    EXPECT_RESULT(subprocess_finish(&copy), 128 + SIGINT, "interrupted");
    assert_false(is_stored(bed, "/cut"));
}

static void require_not_stored_after(testbed *bed, const char *put, const char *change)
{
    start_cluster(bed);
    SCRIPT_SUCCEEDS(bed, "truncate -s 64M changing; touch -d @1 changing");
    testbed_freeze(bed->datanodes[0]);
    char *shoal = test_build_path("bin/shoal");
    subprocess copy = subprocess_start(
        &(subprocess_plan){.arguments = WORDS("sh", "-c", put, shoal, bed->client_config.text),
                           .folder = bed->folder});
    free(shoal);
    WAIT_UNTIL(is_reading(&copy, "changing"));
    SCRIPT_SUCCEEDS(bed, change);
    testbed_thaw(bed->datanodes[0]);
    EXPECT_RESULT(subprocess_finish(&copy), 1, "changed while it was being read");
    assert_false(is_stored(bed, "/changing"));
}

#define PUT "exec \"$0\" put --config \"$1\" "

static void file_that_changes_is_not_stored(testbed *bed)
{
    require_not_stored_after(bed, PUT "changing /", "truncate -s 1 changing");
}

static void file_on_standard_input_that_changes_is_not_stored(testbed *bed)
{
    require_not_stored_after(bed, PUT "- /changing < changing", "truncate -s 1 changing");
}

static void file_that_changes_and_keeps_its_size_and_time_is_not_stored(testbed *bed)
{
    require_not_stored_after(bed, PUT "changing /",
                             "echo new | dd of=changing conv=notrunc; touch -d @1 changing");
}

static void name_taken_during_a_get_is_not_replaced(testbed *bed)
{
    start_cluster(bed);
    SCRIPT_SUCCEEDS(bed, "mkdir d; : > d/a; head -c 5M /dev/zero > d/b; shoal put -r d /");
    testbed_freeze(bed->datanodes[0]);
    subprocess copy = start_shoal(bed, WORDS("get", "-r", "/d", "out"));
    WAIT_UNTIL(is_local(bed, "out/a"));
    SCRIPT_SUCCEEDS(bed, "set -o noclobber; echo mine > out/b");
    testbed_thaw(bed->datanodes[0]);
    EXPECT_RESULT(subprocess_finish(&copy), 1, "exists");
    SCRIPT_SUCCEEDS(bed, "test \"$(ls -A out | xargs) $(cat out/b)\" = 'a b mine'");
}

static void failed_write_leaves_the_old_file_and_no_litter(testbed *bed)
{
    start_cluster(bed);
    SCRIPT_SUCCEEDS(bed,
                    "for size in 1M 5M; do head -c $size /dev/zero | shoal put - /d/$size; done\n"
                    "mkdir out; echo old > out/1M");
    EXPECT_RESULT(script_run(bed, "trap '' XFSZ; ulimit -f 100; shoal get -rf /d/. out"), 1,
                  "2 failed");
    SCRIPT_SUCCEEDS(bed, "test \"$(ls -A out) $(cat out/1M)\" = '1M old'");
}

static void lost_cluster_ends_the_copy_with_one_error(testbed *bed)
{
    start_cluster(bed);
    SCRIPT_SUCCEEDS(bed,
                    "mkdir d; for i in $(seq 20); do echo $i > d/$i; done; shoal put -r d /\n"
                    "sed /timeout/d client.conf > hasty.conf; echo 'timeout = 1s' >> hasty.conf");
    testbed_kill(bed->datanodes[0]);
    WAIT_UNTIL(testbed_node_is(bed->datanodes[0], "down"));
    SCRIPT_SUCCEEDS(bed, "for copy in 'put -r d /again' 'get -r /d back'; do\n"
                         "    if shoal --config hasty.conf $copy 2> said; then false; fi\n"
                         "    cat said; test $(grep -c ^shoal: said) = 1; grep 'To resume' said\n"
                         "done");
}

static void keep_job(job *work)
{
    (void)work;
}

/* A copy often stops while making room for a job, which must not then wait out its own timeout. */
static void stopped_copy_sends_nothing_more(testbed *bed)
{
    start_cluster(bed);
    window copies;
    window_init(&copies, bed->client);
    window_cancel(&copies);
    job late = {.finish = keep_job};
    window_add(&copies, &late, &(shoal_request){.op = SHOAL_MKDIR, .path = "/late"});
    window_drain(&copies);
    window_free(&copies);
    assert_int_equal(late.outcome.status, SHOAL_CANCELLED);
    assert_false(is_stored(bed, "/late"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(interrupted_copies_resume_with_the_printed_command),
        TESTBED_TEST(slow_copy_shows_progress_on_a_terminal_and_not_in_a_pipe),
        TESTBED_TEST(resuming_replaces_nothing),
        TESTBED_TEST(interrupted_pipe_stores_nothing),
        TESTBED_TEST(file_that_changes_is_not_stored),
        TESTBED_TEST(file_on_standard_input_that_changes_is_not_stored),
        TESTBED_TEST(file_that_changes_and_keeps_its_size_and_time_is_not_stored),
        TESTBED_TEST(name_taken_during_a_get_is_not_replaced),
        TESTBED_TEST(failed_write_leaves_the_old_file_and_no_litter),
        TESTBED_TEST(lost_cluster_ends_the_copy_with_one_error),
        TESTBED_TEST(stopped_copy_sends_nothing_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
