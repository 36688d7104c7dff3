/*
 * A cluster of real shoald processes, from the same build as the test, in a scratch folder.
 *
 *     static void file_outlives_a_datanode(testbed *bed)
 *     {
 *         testbed_start(bed, &(testbed_plan){.datanodes = 3});
 *         shoal_error error;
 *         ASSERT_OK(shoal_put(bed->client, "/a", "hello", 5, &error), &error);
 *         testbed_kill(bed->datanodes[0]);
 *         ...
 *     }
 *     const struct CMUnitTest tests[] = {TESTBED_TEST(file_outlives_a_datanode)};
 *
 * The servers die with the test, however it ends. One that crashes, upsets a sanitizer, leaks or
 * does not stop cleanly fails the test, and a test that fails shows the servers' logs. Whatever
 * goes wrong in these calls fails the test, so they belong to the test's own thread.
 */
#pragma once

#include "client/cli/setup/s3_admin.h"
#include "src/base/random.h"
#include "src/config/key_file.h"
#include "src/protocol/status.h"
#include "tests/support/scratch.h"
#include "tests/support/subprocess.h"
#include "tests/support/test.h"

enum { TESTBED_NODES_MAX = 24 };

typedef struct testbed testbed;

/* Settings are lines such as "replicas = 2\ndead_after = 1s", and replace the testbed's own. */
typedef struct {
    unsigned datanodes;
    unsigned brokers;
    unsigned namenodes;    /* default 1; more need etcd */
    unsigned etcd_members; /* default 1 with several NameNodes, or else none; TLS if `secure` */
    const char *namenode_settings;
    const char *datanode_settings;
    const char *broker_settings;
    const char *client_settings;
    bool s3;     /* brokers serve HTTP, and the folder has an admin's keys in s3.env */
    bool secure; /* every server has a key, and the client an admin's, named "client" */
} testbed_plan;

typedef struct {
    testbed *bed;
    const char *role; /* "namenode", "datanode", "broker" or "etcd" */
    char name[32];    /* "namenode", "namenode2", "datanode1", "broker1", "etcd1" */
    char address[32]; /* "127.0.0.1:port" */
    char http[32];    /* a broker's, with `s3` */
    scratch_path config;
    scratch_path data_dir;
    scratch_path log; /* of all its runs */
    gid_t group;      /* see subprocess_plan */
    char *settings;
    key_pair key; /* in a secure testbed */
    subprocess process;
    bool frozen;
    bool cut_off; /* from the test itself, by partition.h */
    bool joined;
    struct testbed_connection *connection;
} testbed_node;

struct testbed {
    char *folder; /* the test may keep its own files here too */
    prng random;  /* from test_seed() */
    testbed_plan plan;
    scratch_path client_config;
    shoal *client;
    s3_admin s3;

    testbed_node *namenode; /* the first; with etcd, the leader as of the latest status */
    testbed_node *namenodes[TESTBED_NODES_MAX];
    size_t namenode_count;
    testbed_node *etcd[TESTBED_NODES_MAX];
    size_t etcd_count;
    char *etcd_settings; /* the lines that point a NameNode at them */
    testbed_node *datanodes[TESTBED_NODES_MAX];
    size_t datanode_count;
    testbed_node *brokers[TESTBED_NODES_MAX];
    size_t broker_count;
    testbed_node *nodes[TESTBED_NODES_MAX]; /* all of those */
    size_t node_count;

    /* Private. */
    struct testbed_cleanup *cleanups;
    void (*test)(testbed *bed);
    bool passed;
    bool etcd_has_tls;
    key_pair caller;
    arena replies;
};

/* ---- The cluster ----------------------------------------------------------------------------- */

/* A cmocka test that gives `void function(testbed *bed)` a testbed with no servers yet. */
#define TESTBED_TEST(function)                                                           \
    {                                                                                    \
#function, testbed_run_test, testbed_setup, testbed_teardown, (void *)(function) \
    }
void testbed_run_test(void **state);

/* For tests that share one cluster: call the first from the group's setup, and give the second as
 * its teardown. `*state` is the testbed. */
int testbed_setup(void **state);
int testbed_teardown(void **state);

/* A setup that also starts the smallest cluster, which keeps one copy. */
int testbed_setup_one_datanode(void **state);

/* Writes the configs, starts the servers, opens `client`, and waits until it is ready. */
void testbed_start(testbed *self, const testbed_plan *plan);

/* The same in two steps, for a test that changes nodes in between. testbed_launch() starts those
 * that are not running, so it also brings a cluster back after testbed_kill_all(). */
void testbed_prepare(testbed *self, const testbed_plan *plan);
void testbed_launch(testbed *self);

/* Waits until every running DataNode has registered, and a put would get all the copies that they
 * can give. */
void testbed_wait_ready(testbed *self);

void testbed_kill_all(testbed *self);

/* Another client, which the caller closes. `settings` may be NULL. */
shoal *testbed_open_client(testbed *self, const shoal_settings *settings);

/* Has `run(context)` called at the end, pass or fail: latest first, with the servers gone and the
 * folder still there. */
void testbed_defer(testbed *self, void (*run)(void *context), void *context);

/* ---- Nodes ----------------------------------------------------------------------------------- */

/* These do not start it. */
testbed_node *testbed_add_datanode(testbed *self);
testbed_node *testbed_add_broker(testbed *self);

/* Adds or replaces lines of its config, for its next start. A name alone removes its line. */
PRINTF_LIKE(2) void testbed_configure(testbed_node *node, const char *format, ...);

void testbed_spawn(testbed_node *node);   /* starts it and does not wait */
void testbed_run(testbed_node *node);     /* starts it and waits until it answers */
void testbed_stop(testbed_node *node);    /* SIGTERM, and it must end cleanly */
void testbed_kill(testbed_node *node);    /* SIGKILL */
void testbed_restart(testbed_node *node); /* kills it if it is running, then runs it */
void testbed_freeze(testbed_node *node);  /* SIGSTOP */
void testbed_thaw(testbed_node *node);

bool testbed_active(const testbed_node *node); /* started, and not frozen */
bool testbed_answers(testbed_node *node);      /* it must be running */
bool testbed_logged(const testbed_node *node, const char *text);

/* ---- Failover -------------------------------------------------------------------------------- */

/* Members are nodes like any other, to kill, freeze or cut off. This starts none and changes no
 * NameNode, so it serves a testbed with no servers, and one that is to move to failover by
 * testbed_configure(bed->namenode, "%s", bed->etcd_settings). The certificates are in `folder`. */
void testbed_add_etcd(testbed *self, unsigned members, bool tls);

/* Starts the members that are not running, and waits until all serve. */
void testbed_launch_etcd(testbed *self);

/* Posts `json` to a path of the member's gateway, such as "/v3/maintenance/status". */
subprocess_result testbed_ask_etcd(testbed_node *member, const char *path, const char *json);

/* It is not started. Nodes that were added before it know of it only from the other NameNodes. */
testbed_node *testbed_add_namenode(testbed *self);

static inline bool testbed_is_etcd(const testbed_node *node)
{
    return strcmp(node->role, "etcd") == 0;
}

bool testbed_leads(testbed_node *node);

/* Waits until a NameNode leads, other than those that are frozen or cut off from the test. */
testbed_node *testbed_leader(testbed *self);

/* ---- Keys, in a secure testbed --------------------------------------------------------------- */

/* The key in NAME.key, which is made if it is absent. */
key_pair testbed_key(testbed *self, const char *name);

/* Gives that key a role in the keys file, in place of any that it had. ACCESS_NONE revokes it. */
key_pair testbed_grant(testbed *self, const char *name, access_level role);

/* Has later calls and statuses use that key, on new connections. NULL is no key. */
void testbed_act_as(testbed *self, const char *name);

/* ---- Asking ---------------------------------------------------------------------------------- */

/* One call of the direct protocol. What `result` points to lasts until the next call or status. */
shoal_status testbed_call(testbed_node *node, const operation *op, const void *item, void *result,
                          shoal_error *error);

/* Closes the connection that those calls keep. */
void testbed_hang_up(testbed_node *node);

/* The NameNode's account, waiting for it to answer. It lasts until the next call or status. */
cluster_status testbed_status(testbed *self);

/* A node's part of that, or zero if it is not listed. */
node_status testbed_node_status(testbed_node *node);
bool testbed_node_is(testbed_node *node, const char *state);

/* Runs this build's `shoal` in `folder`, against this cluster: testbed_shoal(bed, WORDS("ls")).
 * The second and third take a plan whose `arguments` leave out the program in the same way. */
subprocess_result testbed_shoal(testbed *self, const char *const *arguments);
subprocess_result testbed_shoal_run(testbed *self, const subprocess_plan *plan);
subprocess testbed_shoal_start(testbed *self, const subprocess_plan *plan);
