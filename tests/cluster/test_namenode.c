/* The namespace as a real NameNode serves it. Links and directories need no DataNode. */
#include "src/protocol/names.h"
#include "tests/support/cli_run.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { LINKS = 4000 }; /* with their attributes, enough to fill several batches and tables */

static void start_alone(testbed *bed, const char *settings)
{
    testbed_prepare(bed, &(testbed_plan){.namenode_settings = settings});
    testbed_configure(bed->namenode, "start_grace = 0s");
    testbed_launch(bed);
}

static void submit(testbed *bed, const shoal_request *request)
{
    shoal_error error;
    ASSERT_OK(shoal_wait_for_room(bed->client, 0, TEST_PATIENCE_MS, &error), &error);
    ASSERT_OK(shoal_submit(bed->client, request, NULL, &error), &error);
}

static void count_if_whole(void *count, const shoal_result *result)
{
    if (result->status == SHOAL_OK && result->info.attribute_count == 1 &&
        strlen(result->info.attributes[0].value) == ATTRIBUTE_BYTES_MAX - 1)
        ++*(atomic_int *)count;
}

static void heaviest_entries_are_all_there_after_a_kill(testbed *bed)
{
    start_alone(bed, "cache_size = 8M");
    char value[ATTRIBUTE_BYTES_MAX] = {0};
    memset(value, 'v', sizeof value - 1);
    char path[32];
    for (int i = 0; i < LINKS; i++) {
        snprintf(path, sizeof path, "/links/%d", i);
        submit(bed, &(shoal_request){.op = SHOAL_SYMLINK,
                                     .path = path,
                                     .to = "target",
                                     .attributes = &(shoal_attribute){"k", value},
                                     .attribute_count = 1});
    }
    shoal_error error;
    ASSERT_OK(shoal_flush(bed->client, &error), &error);
    testbed_restart(bed->namenode);

    static atomic_int whole;
    for (int i = 0; i < LINKS; i++) {
        snprintf(path, sizeof path, "/links/%d", i);
        submit(bed,
               &(shoal_request){
                   .op = SHOAL_STAT, .path = path, .callback = count_if_whole, .context = &whole});
    }
    ASSERT_OK(shoal_flush(bed->client, &error), &error);
    assert_int_equal(whole, LINKS);
    assert_int_equal(testbed_status(bed).files, LINKS);
}

static uint64_t open_session(testbed *bed)
{
    session_result opened;
    shoal_error error;
    WAIT_UNTIL(testbed_call(bed->namenode, &op_session, NULL, &opened, &error) == SHOAL_OK);
    return opened.session;
}

static void retry_across_a_kill_is_not_applied_again(testbed *bed)
{
    start_alone(bed, NULL);
    shoal_error error;
    change_result result;
    ASSERT_OK(shoal_mkdir(bed->client, "/a", &error), &error);
    remove_item remove = {{open_session(bed), 1, 1, {0}}, .path = bytes_of("/a")};
    ASSERT_OK(testbed_call(bed->namenode, &op_remove, &remove, &result, &error), &error);
    testbed_restart(bed->namenode);

    ASSERT_OK(shoal_mkdir(bed->client, "/a", &error), &error);
    ASSERT_OK(testbed_call(bed->namenode, &op_remove, &remove, &result, &error), &error);
    ASSERT_OK(shoal_stat(bed->client, "/a", NULL, &error), &error);
}

static void log_goes_into_no_file_when_standard_error_is_closed(testbed *bed)
{
    start_alone(bed, NULL);
    shoal_error error;
    ASSERT_OK(shoal_mkdir(bed->client, "/a", &error), &error);
    testbed_kill(bed->namenode);

    char *shoald = test_build_path("bin/shoald");
    subprocess unheard = subprocess_start(
        &(subprocess_plan){.arguments = WORDS("sh", "-c", "exec \"$@\" >&- 2>&-", "sh", shoald,
                                              bed->namenode->config.text)});
    free(shoald);
    ASSERT_OK(shoal_stat(bed->client, "/a", NULL, &error), &error);
    subprocess_signal(&unheard, SIGTERM);
    EXPECT_RESULT(subprocess_finish(&unheard), 0, "");

    testbed_run(bed->namenode);
    ASSERT_OK(shoal_stat(bed->client, "/a", NULL, &error), &error);
}

static void idle_upload_expires_by_itself(testbed *bed)
{
    start_alone(bed, "upload_expiry = 100ms");
    shoal_error error;
    shoal_result *begun;
    ASSERT_OK(shoal_call(bed->client, &(shoal_request){.op = SHOAL_UPLOAD_BEGIN, .path = "/a"},
                         &begun, &error),
              &error);
    /* A commit that fails does not renew it. */
    shoal_request commit = {
        .op = SHOAL_UPLOAD_COMMIT, .path = "/a", .upload = begun->upload, .parts = 1};
    WAIT_UNTIL(shoal_call(bed->client, &commit, NULL, &error) == SHOAL_NOT_FOUND);
    shoal_result_free(&begun);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(heaviest_entries_are_all_there_after_a_kill),
        TESTBED_TEST(retry_across_a_kill_is_not_applied_again),
        TESTBED_TEST(log_goes_into_no_file_when_standard_error_is_closed),
        TESTBED_TEST(idle_upload_expires_by_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
