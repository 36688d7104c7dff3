/* shoal up and shoal down. The testbed gives only a folder: the servers here are up's own. */
#include "tests/support/script.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

typedef struct {
    char text[8];
    uint16_t number;
} port;

static port reserve(testbed *bed)
{
    port first = {.number = script_reserve_cluster(bed)};
    snprintf(first.text, sizeof first.text, "%u", first.number);
    return first;
}

static pid_t pid_in(testbed *bed, const char *file)
{
    buffer text = scratch_read(scratch_at(bed->folder, file).text);
    pid_t pid = (pid_t)strtol((const char *)text.data, NULL, 10);
    buffer_free(&text);
    assert_true(pid > 1);
    return pid;
}

/* An orphan that has exited may stay a zombie, which kill() would still find. */
static bool is_running(pid_t pid)
{
    struct pollfd exited = {.fd = pidfd_open(pid, 0), .events = POLLIN};
    if (exited.fd < 0)
        return false;
    bool running = poll(&exited, 1, 0) == 0;
    close(exited.fd);
    return running;
}

static bool has_said(testbed *bed, const char *words)
{
    buffer log = scratch_read(scratch_at(bed->folder, "said").text);
    bool found = strstr((const char *)log.data, words) != NULL;
    buffer_free(&log);
    return found;
}

static void cluster_is_whole_when_up_returns_and_gone_when_down_does(testbed *bed)
{
    char *script = memory_format("eval \"$(shoal up c --detach --port %s)\"\n"
                                 "test $SHOAL_CONFIG -ef c/client.conf; shoal status\n"
                                 "echo kept | shoal put - /f",
                                 reserve(bed).text);
    SCRIPT_SUCCEEDS(bed, script);
    free(script);

    pid_t namenode = pid_in(bed, "c/namenode.pid");
    pid_t killed = pid_in(bed, "c/datanode3.pid");
    kill(killed, SIGKILL);
    SHOAL_ENDS(bed, 0, "with 3 DataNodes", "up", "c", "--detach");
    assert_int_equal(pid_in(bed, "c/namenode.pid"), namenode);
    pid_t restarted = pid_in(bed, "c/datanode3.pid");
    assert_true(restarted != killed && is_running(restarted));
    SCRIPT_SUCCEEDS(bed, "test $(shoal cat --config c/client.conf /f) = kept");

    kill(restarted, SIGSTOP);
    SHOAL_SUCCEEDS(bed, "down", "c");
    assert_false(is_running(namenode) || is_running(restarted));
    SCRIPT_SUCCEEDS(bed, "test -z \"$(find c -name '*.pid')\"; shoal down c | grep Nothing");
}

static void s3_key_is_private_lasts_and_opens_the_dashboard(testbed *bed)
{
    reserve(bed);
    SCRIPT_SUCCEEDS(bed, "umask 0; url=http://127.0.0.1:$((PORT + 2))\n"
                         "shoal up c -d --datanodes 1 --port $PORT 2>said; . c/s3.env\n"
                         "grep -qF \"S3 is at $url and the dashboard at $url/_shoal/\" said\n"
                         "test -z \"$(find c/s3.env c/s3-keys -perm /077)\"\n"
                         "shoal down c; rm c/broker.conf; shoal up c -d 2>>said\n"
                         "test -z \"$(grep -lF $AWS_SECRET_ACCESS_KEY said c/*.log c/*.conf)\"\n"
                         "curl -fsS --noproxy '*' -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY "
                         "$url/_shoal/metrics");
}

static void foreground_outlives_a_server_and_stops_all_on_ctrl_c(testbed *bed)
{
    port first = reserve(bed);
    scratch_path said = scratch_at(bed->folder, "said");
    scratch_write(said.text, bytes_of(""));
    subprocess up = testbed_shoal_start(
        bed,
        &(subprocess_plan){.arguments = WORDS("up", "c", "--datanodes=2", "--port", first.text),
                           .log = said.text});
    WAIT_UNTIL(has_said(bed, "export SHOAL_CONFIG="));
    SCRIPT_SUCCEEDS(bed, "grep -x 'replicas = 2' c/namenode.conf; test ! -e c/datanode3.conf");
    pid_t survivor = pid_in(bed, "c/datanode2.pid");
    kill(pid_in(bed, "c/datanode1.pid"), SIGKILL);
    WAIT_UNTIL(has_said(bed, "datanode1 was killed"));
    assert_true(is_running(survivor));

    subprocess_signal(&up, SIGINT);
    EXPECT_RESULT(subprocess_finish(&up), 0, "");
    assert_false(is_running(survivor));
}

static void another_cluster_on_the_port_is_left_alone(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 1, .namenode_settings = "replicas = 1"});
    port vacant = reserve(bed);
    const char *taken = strchr(bed->namenode->address, ':') + 1;
    SHOAL_ENDS(bed, 1, "Address already in use", "up", "c", "-d", "--datanodes=1", "--port", taken);
    SCRIPT_SUCCEEDS(bed, "test ! -e c/datanode1.log; test ! -e c/broker.log");
    SHOAL_ENDS(bed, 0, vacant.text, "up", "c", "-d", "--datanodes=1", "--port", vacant.text);
}

static void edited_config_is_obeyed_or_refused_in_the_servers_words(testbed *bed)
{
    port first = reserve(bed);
    char *script = memory_format(
        "mkdir c; printf '[namenode]\\nlisten = 127.0.0.1:%u # mine\\n' > c/namenode.conf\n"
        "printf 'data_dir = elsewhere\\nreplicas = 1\\n' >> c/namenode.conf\n"
        "printf '[datanode]\\ncolour = red\\n' > c/datanode1.conf",
        first.number);
    SCRIPT_SUCCEEDS(bed, script);
    free(script);
    SHOAL_ENDS(bed, 1, "datanode1.conf:2", "up", "c", "--detach");
    SCRIPT_SUCCEEDS(bed, "shoal down c | grep Nothing; rm c/datanode1.conf");
    SHOAL_ENDS(bed, 0, first.text, "up", "c", "--detach", "--datanodes=1");
    SCRIPT_SUCCEEDS(bed, "test -d c/elsewhere; shoal status --config c/client.conf");
}

static void down_ignores_a_stale_pid(testbed *bed)
{
    testbed_start(bed, &(testbed_plan){.datanodes = 1, .namenode_settings = "replicas = 1"});
    char *pid = memory_format("%d\n", bed->namenode->process.pid);
    scratch_write(scratch_at(bed->folder, "c/namenode.pid").text, bytes_of(pid));
    free(pid);
    SCRIPT_SUCCEEDS(bed, "shoal down c | grep Nothing; test ! -e c/namenode.pid; shoal stat /");
    SHOAL_ENDS(bed, 1, "'typo'", "down", "typo");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(cluster_is_whole_when_up_returns_and_gone_when_down_does),
        TESTBED_TEST(s3_key_is_private_lasts_and_opens_the_dashboard),
        TESTBED_TEST(foreground_outlives_a_server_and_stops_all_on_ctrl_c),
        TESTBED_TEST(another_cluster_on_the_port_is_left_alone),
        TESTBED_TEST(edited_config_is_obeyed_or_refused_in_the_servers_words),
        TESTBED_TEST(down_ignores_a_stale_pid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
