/* Making keys and configs, and the guards that keep a server from being set up unsafely. */
#include "tests/support/script.h"

#include <grp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void keygen_keeps_the_secret_private_and_replaces_nothing(testbed *bed)
{
    SCRIPT_SUCCEEDS(bed, "umask 0; shoal keygen --role admin a.key >line 2>said; cp a.key first\n"
                         "test $(stat -c %a a.key) = 600\n"
                         "test \"$(cat line)\" = \"a = admin $(sed -n 's/^public = //p' a.key)\"\n"
                         "test -z \"$(grep $(sed -n 's/^secret = //p' a.key) line said)\"\n"
                         "shoal keygen $'x\\nb = admin' | grep -c . | grep -qx 1");
    SHOAL_ENDS(bed, 1, "never replaced", "keygen", "a.key");
    SCRIPT_SUCCEEDS(bed, "cmp a.key first");
}

static void init_gives_each_machine_only_its_own_secrets(testbed *bed)
{
    SCRIPT_SUCCEEDS(
        bed, "umask 0; shoal init -o all --data-dir '/srv/a b' one two.example ::1\n"
             "test -z \"$(find all -perm /077)\"\n"
             "test $(cat all/*/*.key | grep secret | sort -u | wc -l) = 8\n"
             "test \"$(echo all/two.example/*.key)\" = "
             "'all/two.example/broker.key all/two.example/datanode.key'\n"
             "for file in all/*/{*node,broker}.conf; do shoald --check $file; done >all.txt\n"
             "grep -qx 'advertise = two.example:7611' all.txt\n"
             "grep -qx 'data_dir = /srv/a b/datanode' all.txt");
    SHOAL_ENDS(bed, 1, "new or empty folder", "init", "-o", "all", "one");
    SHOAL_ENDS(bed, 2, "listed twice", "init", "one", "ONE");
    const char *bad[] = {"one:7600", "../up", "a/b", "0.0.0.0", "a'b", "a\nb", "client"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        SHOAL_ENDS(bed, 2, "a machine's name or IP address", "init", bad[i]);
    SCRIPT_SUCCEEDS(bed, "test ! -e shoal-cluster");
}

static void secure_folder_stays_secure_and_shows_no_secret(testbed *bed)
{
    script_reserve_cluster(bed);
    SCRIPT_SUCCEEDS(bed,
                    "(umask 0; shoal up c -d --secure --port $PORT --datanodes 1)\n"
                    "umask 022; shoal down c\n"
                    "eval \"$(shoal up c -d --datanodes 2 2>said)\"; grep -q encrypted said\n"
                    "echo words | shoal put - /f; shoal status --json >>said\n"
                    "for file in c/{*node*,broker}.conf; do shoald --check $file; done >>said\n"
                    "for pid in $(cat c/*.pid); do cat /proc/$pid/cmdline; done >>said\n"
                    "sed -n 's/^secret = //p' c/*.key >secrets; test $(wc -l <secrets) = 5\n"
                    "test -z \"$(grep -rlFf secrets --exclude='*.key' c said)\"\n"
                    "test -z \"$(find c/*.key c/keys c/*node*/ -perm /077)\"\n"
                    "test -z \"$(find c -perm /022)\"\n"
                    "printf '[client]\\nnamenode = 127.0.0.1:%s' $PORT >client.conf");
    SHOAL_ENDS(bed, 1, "requires a key", "ls", "/");
}

static void plain_folder_is_never_passed_off_as_secure(testbed *bed)
{
    script_reserve_cluster(bed);
    SCRIPT_SUCCEEDS(bed, "shoal up c -d --port $PORT --datanodes 1");
    SHOAL_ENDS(bed, 1, "a cluster without keys", "up", "c", "-d", "--secure");
    SCRIPT_SUCCEEDS(bed, "test ! -e c/namenode.key; shoal status --config c/client.conf");
}

static void expect_check_to_fail(testbed *bed, const char *change, const char *words)
{
    char *script =
        memory_format("rm -rf all; shoal init -o all one >said; cd all/one\n"
                      "secret=$(sed -n 's/^secret = //p' namenode.key); %s\n"
                      "shoald --check namenode.conf 2>&1 >said | sed s/${secret::8}/@''@/ >&2",
                      change);
    subprocess_result result = script_run(bed, script);
    free(script);
    assert_null(strstr(result.err, "@@"));
    EXPECT_RESULT(result, 1, words);
}

static void unsafe_settings_are_refused_without_repeating_a_secret(testbed *bed)
{
    expect_check_to_fail(bed, "sed -i /^key/d namenode.conf", "a server needs keys");
    expect_check_to_fail(bed, "sed -i /^keys/d namenode.conf", "expected `keys` as well");
    expect_check_to_fail(bed, "sed -i /^advertise/d namenode.conf", "expected `advertise`");
    expect_check_to_fail(bed, "chmod 640 namenode.key", "chmod 600");
    expect_check_to_fail(bed, "chmod 666 keys", "anyone can add a key");
    expect_check_to_fail(bed, "sed -i s/namenode.key/$secret/ namenode.conf", "not a key");
    expect_check_to_fail(bed, "echo $secret >>namenode.conf", "namenode.conf:");
    expect_check_to_fail(bed, "echo a = $secret reader >>keys", "expected reader, writer");
    expect_check_to_fail(bed, "cat namenode.key >>keys", "name = role key");
    expect_check_to_fail(bed, "cp namenode.key namenode.conf", "[namenode]");
}

static void servers_are_found_by_host_name(testbed *bed)
{
    script_reserve_cluster(bed);
    SCRIPT_SUCCEEDS(bed, "shoal init --port $PORT localhost; mv shoal-cluster/localhost c\n"
                         "trap 'kill $(jobs -p); wait' EXIT\n"
                         "shoald c/namenode.conf & shoald c/datanode.conf &\n"
                         "export SHOAL_CONFIG=shoal-cluster/client/client.conf\n"
                         "echo words | shoal put - /f; test $(shoal cat /f) = words\n"
                         "shoal status >said; grep -q localhost:$((PORT + 11)) said");
}

static void unix_socket_is_opened_to_a_group_and_survives_a_crash(testbed *bed)
{
    testbed_prepare(bed, &(testbed_plan){.brokers = 1, .secure = true});
    testbed_node *broker = bed->brokers[0];
    const struct group *own = getgrgid(getegid());
    if (!own)
        test_skip("this user's group has no name");
    testbed_configure(broker, "ipc = b.sock\nipc_role = reader\nipc_group = %s", own->gr_name);
    testbed_run(bed->namenode);
    testbed_run(broker);
    testbed_restart(broker);
    SCRIPT_SUCCEEDS(bed, "test -S b.sock; test $(stat -c %a:%g b.sock) = 660:$(id -g)");

    testbed_stop(broker);
    EXPECT_RESULT(script_run(bed, "rm -f b.sock; echo mine >b.sock; shoald broker1.conf"), 1,
                  "listen on");
    SCRIPT_SUCCEEDS(bed, "test $(cat b.sock) = mine");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(keygen_keeps_the_secret_private_and_replaces_nothing),
        TESTBED_TEST(init_gives_each_machine_only_its_own_secrets),
        TESTBED_TEST(secure_folder_stays_secure_and_shows_no_secret),
        TESTBED_TEST(plain_folder_is_never_passed_off_as_secure),
        TESTBED_TEST(unsafe_settings_are_refused_without_repeating_a_secret),
        TESTBED_TEST(servers_are_found_by_host_name),
        TESTBED_TEST(unix_socket_is_opened_to_a_group_and_survives_a_crash),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
