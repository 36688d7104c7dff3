/* The testbed's life: its folder, its configs, and the verdict at the end. */
#include "tests/support/testbed_internal.h"

#include "tests/support/ports.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LOG_TAIL_BYTES = 8000, REPLY_BLOCK_BYTES = 8192 };

struct testbed_cleanup {
    void (*run)(void *context);
    void *context;
    struct testbed_cleanup *next;
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* How a DataNode, a broker or a client reaches the NameNode. The caller frees it. */
static char *joining_settings(const testbed *self, const char *name)
{
    buffer lines = {0};
    for (size_t i = 0; i < self->namenode_count; i++)
        buffer_print(&lines, "%s%s", i ? ", " : "namenode = ", self->namenodes[i]->address);
    if (self->plan.secure)
        buffer_print(&lines, "\nnamenode_key = %s\nkey = %s.key",
                     key_to_text(self->namenode->key.public.bytes).text, name);
    char *text = memory_text(buffer_bytes(&lines));
    buffer_free(&lines);
    return text;
}

testbed_node *testbed_new_node(testbed *self, const char *role, size_t number, unsigned port)
{
    assert_true(self->node_count < TESTBED_NODES_MAX);
    testbed_node *node = memory_new(sizeof *node);
    self->nodes[self->node_count++] = node;
    node->bed = self;
    node->role = role;
    (void)snprintf(node->name, sizeof node->name, "%s%.0zu", role, number); /* 0 prints nothing */
    (void)snprintf(node->address, sizeof node->address, "127.0.0.1:%u", port);

    char file[sizeof node->name + sizeof ".conf"];
    (void)snprintf(file, sizeof file, "%s.conf", node->name);
    node->config = scratch_at(self->folder, file);
    (void)snprintf(file, sizeof file, "%s.log", node->name);
    node->log = scratch_at(self->folder, file);
    node->data_dir = scratch_at(self->folder, node->name);
    scratch_write(node->log.text, bytes_of(""));
    return node;
}

/* A DataNode or a broker. */
static testbed_node *add_node(testbed *self, const char *role, size_t number)
{
    testbed_node *node = testbed_new_node(self, role, number, ports_reserve());
    if (self->plan.secure)
        node->key = testbed_grant(self, node->name, ACCESS_NODE);
    char *joining = joining_settings(self, node->name);
    testbed_configure(node, "listen = %s\n%s", node->address, joining);
    free(joining);
    return node;
}

testbed_node *testbed_add_namenode(testbed *self)
{
    size_t number = self->namenode_count ? self->namenode_count + 1 : 0;
    testbed_node *node = testbed_new_node(self, "namenode", number, ports_reserve());
    self->namenodes[self->namenode_count++] = node;
    testbed_configure(node, "listen = %s\ndata_dir = %s", node->address, node->name);
    if (self->etcd_settings)
        testbed_configure(node, "name = %s\n%s", node->name, self->etcd_settings);
    if (self->plan.secure) {
        node->key = testbed_grant(self, "namenode", ACCESS_NONE);
        testbed_configure(node, "key = namenode.key\nkeys = keys");
    }
    testbed_configure(node, "%s", or_empty(self->plan.namenode_settings));
    return node;
}

testbed_node *testbed_add_datanode(testbed *self)
{
    testbed_node *node = add_node(self, "datanode", self->datanode_count + 1);
    self->datanodes[self->datanode_count++] = node;
    testbed_configure(node, "name = %s\ndata_dir = %s", node->name, node->name);
    testbed_configure(node, "%s", or_empty(self->plan.datanode_settings));
    return node;
}

testbed_node *testbed_add_broker(testbed *self)
{
    testbed_node *node = add_node(self, "broker", self->broker_count + 1);
    self->brokers[self->broker_count++] = node;
    if (self->plan.s3) {
        (void)snprintf(node->http, sizeof node->http, "127.0.0.1:%u", ports_reserve());
        testbed_configure(node, "http = %s\ns3_keys = " S3_ADMIN_KEYS_FILE, node->http);
    }
    testbed_configure(node, "%s", or_empty(self->plan.broker_settings));
    return node;
}

static void make_s3_admin(testbed *self)
{
    self->s3 = s3_admin_make();
    shoal_error error;
    ASSERT_OK(s3_admin_write_keys(&self->s3, self->folder, &error), &error);
    ASSERT_OK(s3_admin_write_env(&self->s3, self->folder, &error), &error);
}

void testbed_prepare(testbed *self, const testbed_plan *plan)
{
    assert_null(self->namenode);
    self->plan = *plan;
    if (plan->etcd_members > 0 || plan->namenodes > 1)
        testbed_add_etcd(self, MAX(plan->etcd_members, 1), plan->secure);
    self->namenode = testbed_add_namenode(self);
    while (self->namenode_count < plan->namenodes)
        testbed_add_namenode(self);
    if (plan->secure)
        self->caller = testbed_grant(self, "client", ACCESS_ADMIN);
    if (plan->s3)
        make_s3_admin(self);
    for (unsigned i = 0; i < plan->datanodes; i++)
        testbed_add_datanode(self);
    for (unsigned i = 0; i < plan->brokers; i++)
        testbed_add_broker(self);
}

static void write_client_config(const testbed *self)
{
    char *joining = joining_settings(self, "client");
    char *text = memory_format("[client]\n%s\n%s\n", joining, or_empty(self->plan.client_settings));
    scratch_write(self->client_config.text, bytes_of(text));
    free(text);
    free(joining);
}

void testbed_launch(testbed *self)
{
    write_client_config(self);
    testbed_launch_etcd(self);
    if (!self->namenode->process.pid)
        testbed_run(self->namenode);
    for (size_t i = 0; i < self->node_count; i++) {
        if (!self->nodes[i]->process.pid)
            testbed_spawn(self->nodes[i]);
    }
    testbed_wait_ready(self);
    if (!self->client)
        self->client = testbed_open_client(self, NULL);
}

void testbed_start(testbed *self, const testbed_plan *plan)
{
    testbed_prepare(self, plan);
    testbed_launch(self);
}

void testbed_kill_all(testbed *self)
{
    for (size_t i = 0; i < self->node_count; i++) {
        if (self->nodes[i]->process.pid)
            testbed_kill(self->nodes[i]);
    }
}

shoal *testbed_open_client(testbed *self, const shoal_settings *settings)
{
    shoal_settings ours = settings ? *settings : (shoal_settings){0};
    ours.config = self->client_config.text;
    shoal *client = NULL;
    shoal_error error;
    ASSERT_OK(shoal_open(&client, &ours, &error), &error);
    return client;
}

void testbed_defer(testbed *self, void (*run)(void *context), void *context)
{
    struct testbed_cleanup *cleanup = memory_new(sizeof *cleanup);
    *cleanup = (struct testbed_cleanup){run, context, self->cleanups};
    self->cleanups = cleanup;
}

int testbed_setup(void **state)
{
    testbed *self = memory_new(sizeof *self);
    self->test = (void (*)(testbed *)) * state;
    self->folder = scratch_new();
    self->random.state = test_seed();
    self->client_config = scratch_at(self->folder, "client.conf");
    arena_init(&self->replies, REPLY_BLOCK_BYTES);
    *state = self;
    return 0;
}

/* Last to first, so that nobody spends its last moments looking for the NameNode. */
static void stop_all(testbed *self)
{
    shoal_close(&self->client, 0, NULL);
    for (size_t i = self->node_count; i-- > 0;) {
        if (self->nodes[i]->process.pid && !testbed_is_etcd(self->nodes[i]))
            testbed_stop(self->nodes[i]);
    }
}

void testbed_run_test(void **state)
{
    testbed *self = *state;
    self->test(self);
    stop_all(self);
    self->passed = true;
}

static void show_log(const testbed_node *node)
{
    buffer log = scratch_read(node->log.text);
    size_t skipped = log.size - MIN(log.size, LOG_TAIL_BYTES);
    if (log.size > 0)
        (void)fprintf(stderr, "---- %s at %s ----\n%s\n", node->name, node->address,
                      (const char *)log.data + skipped);
    buffer_free(&log);
}

int testbed_setup_one_datanode(void **state)
{
    testbed_setup(state);
    testbed_start(*state, &(testbed_plan){.datanodes = 1, .namenode_settings = "replicas = 1"});
    return 0;
}

int testbed_teardown(void **state)
{
    testbed *self = *state;
    /* cmocka does not tell a group's teardown whether its tests passed, so that shows the logs. */
    if (!self->test)
        stop_all(self);
    shoal_close(&self->client, 0, NULL);
    for (size_t i = 0; i < self->node_count; i++) {
        testbed_hang_up(self->nodes[i]);
        subprocess_kill(&self->nodes[i]->process);
        if (!self->passed)
            show_log(self->nodes[i]);
    }
    while (self->cleanups) {
        struct testbed_cleanup cleanup = *self->cleanups;
        free(self->cleanups);
        self->cleanups = cleanup.next;
        cleanup.run(cleanup.context);
    }
    for (size_t i = 0; i < self->node_count; i++) {
        free(self->nodes[i]->settings);
        free(self->nodes[i]);
    }
    if (!self->passed && getenv("KEEP")) {
        print_message("kept %s\n", self->folder);
        free(self->folder);
    } else {
        scratch_destroy(&self->folder);
    }
    arena_free(&self->replies);
    free(self->etcd_settings);
    free(self);
    return 0;
}
