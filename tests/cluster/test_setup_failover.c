/* `shoal up --failover` and `shoal init --failover`, with the real etcd. */
#include "tests/support/script.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define THREE_MACHINES "127.0.0.1 127.0.0.2 127.0.0.3"

/* For WAIT_UNTIL. A failure rests, since each try starts several programs. */
static bool script_succeeds(testbed *bed, const char *script)
{
    enum { REST_US = 200000 };
    subprocess_result result = script_run(bed, script);
    bool succeeded = result.status == 0;
    subprocess_result_free(&result);
    if (!succeeded)
        usleep(REST_US);
    return succeeded;
}

static void up_brings_back_what_was_killed_and_down_stops_etcd_too(testbed *bed)
{
    script_reserve_cluster(bed);
    SCRIPT_SUCCEEDS(bed,
                    "eval \"$(shoal up c -d --failover --secure --datanodes 1 --port $PORT)\"\n"
                    "cp c/client.conf c/client.key .; echo kept | shoal put - /f\n"
                    "shoal status >said; grep -q '^Failover: 1 standby' said\n"
                    "kill -KILL $(cat c/$(awk '$2 == \"leader\" {print $1}' said).pid)\n"
                    "test $(shoal cat /f) = kept");
    WAIT_UNTIL(script_succeeds(bed, "shoal status >said || test $? = 1; grep -q 'is down' said"));
    SCRIPT_SUCCEEDS(bed, "cp c/etcd1.pid first.pid; shoal up c -d; cmp c/etcd1.pid first.pid\n"
                         "shoal down c | grep -q 'Stopped 5 servers'\n"
                         "shoal status >said || test $? = 2; grep -q 'no NameNode leads' said\n"
                         "shoal up c -d; test $(shoal cat /f) = kept");
}

static void lone_namenode_is_never_passed_off_as_failover(testbed *bed)
{
    script_reserve_cluster(bed);
    SCRIPT_SUCCEEDS(bed,
                    "mkdir c; printf '[namenode]\\nlisten = 127.0.0.1:%s' $PORT >c/namenode.conf");
    SHOAL_ENDS(bed, 1, "a cluster with one NameNode", "up", "c", "-d", "--failover");
    SCRIPT_SUCCEEDS(bed, "test \"$(ls c)\" = namenode.conf");
    SHOAL_ENDS(bed, 2, "at least 3 machines", "init", "--failover", "one", "two");
}

static void missing_program_is_named(testbed *bed)
{
    script_reserve_cluster(bed);
    EXPECT_RESULT(script_run(bed, "mkdir bin; ln -s $(type -P shoal) bin\n"
                                  "PATH=$PWD/bin shoal up c -d --failover --port $PORT"),
                  1, "run openssl");
    EXPECT_RESULT(script_run(bed, "ln -s $(type -P openssl) bin\n"
                                  "PATH=$PWD/bin shoal up c -d --failover --port $PORT"),
                  1, "run etcd");
}

static void init_keeps_the_authoritys_key_off_every_machine(testbed *bed)
{
    SCRIPT_SUCCEEDS(
        bed, "umask 0; shoal init -o all --failover --data-dir \"/srv/it's\" a b.example ::1 d\n"
             "test -z \"$(find all -perm /077)\"\n"
             "test \"$(find all -name etcd-ca.key)\" = all/etcd-ca.key\n"
             "test -z \"$(find all/d all/client -name 'etcd*' -o -name 'namenode*')\"\n"
             "cmp all/a/keys all/b.example/keys; grep -q '^client = admin' all/b.example/keys\n"
             "openssl verify -CAfile all/a/etcd-ca.crt -verify_hostname b.example all/b*/etcd.crt\n"
             "openssl verify -CAfile all/a/etcd-ca.crt -verify_ip ::1 all/::1/etcd.crt\n"
             "for file in all/*/{*node,broker}.conf; do shoald --check $file; done >all.txt\n"
             "test $(grep -cxF 'etcd = a:7605, b.example:7605, [::1]:7605' all.txt) = 3\n"
             "test $(grep -cxF 'namenode = a:7600, b.example:7600, [::1]:7600' all.txt) = 8");
}

static void kill_machines(void *context)
{
    subprocess *servers = context;
    for (subprocess *each = servers; each->pid; each++)
        subprocess_kill(each);
    free(servers);
}

/* As `shoal init` says to, on each of THREE_MACHINES. */
static void run_everywhere(testbed *bed, const char *const *arguments)
{
    enum { MACHINES = 3 };
    subprocess *servers = memory_new((MACHINES + 1) * sizeof *servers);
    testbed_defer(bed, kill_machines, servers);
    for (unsigned i = 0; i < MACHINES; i++) {
        char folder[32];
        (void)snprintf(folder, sizeof folder, "all/127.0.0.%u", i + 1);
        servers[i] =
            subprocess_start(&(subprocess_plan){.arguments = arguments,
                                                .folder = scratch_at(bed->folder, folder).text,
                                                .log = scratch_at(bed->folder, "log").text});
    }
}

/* `ask SCHEME PORT PATH [OPTION...]` succeeds if etcd gives any HTTP answer at all. */
#define ASK_ETCD                                                                            \
    "ask() { curl -sS --http1.1 --noproxy '*' -m 20 -k -o said \"$1://127.0.0.2:$((PORT + " \
    "$2))$3\" "                                                                             \
    "\"${@:4}\"; }\n"                                                                       \
    "ours='--cert all/127.0.0.1/etcd.crt --key all/127.0.0.1/etcd.key'\n"                   \
    "theirs='--cert other/127.0.0.1/etcd.crt --key other/127.0.0.1/etcd.key'\n"

static void etcd_from_init_serves_the_cluster_and_nobody_else(testbed *bed)
{
    script_reserve_cluster(bed);
    SCRIPT_SUCCEEDS(bed, "shoal init -o all --failover --port $PORT " THREE_MACHINES "\n"
                         "shoal init -o other --failover " THREE_MACHINES "\n"
                         "cp all/client/client.* .");
    char *shoald = test_build_path("bin/shoald");
    run_everywhere(bed, WORDS("etcd", "--config-file", "etcd.yaml"));
    run_everywhere(bed, WORDS(shoald, "namenode.conf"));
    run_everywhere(bed, WORDS(shoald, "datanode.conf"));
    free(shoald);
    WAIT_UNTIL(script_succeeds(bed, "shoal status >said; grep -q '^Failover: 2 standbys' said"));
    SCRIPT_SUCCEEDS(bed, "echo words | shoal put - /f; test $(shoal cat /f) = words");

    SCRIPT_SUCCEEDS(bed, ASK_ETCD "for port in 5 6; do\n"
                                  "  ask https $port /version $ours; grep -q etcdserver said\n"
                                  "  for path in /version /metrics /v3/kv/range /members; do\n"
                                  "    if ask https $port $path; then exit 1; fi\n"
                                  "    if ask https $port $path $theirs; then exit 1; fi\n"
                                  "    if ask http $port $path --fail; then exit 1; fi\n"
                                  "  done\n"
                                  "done");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TESTBED_TEST(up_brings_back_what_was_killed_and_down_stops_etcd_too),
        TESTBED_TEST(lone_namenode_is_never_passed_off_as_failover),
        TESTBED_TEST(missing_program_is_named),
        TESTBED_TEST(init_keeps_the_authoritys_key_off_every_machine),
        TESTBED_TEST(etcd_from_init_serves_the_cluster_and_nobody_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
