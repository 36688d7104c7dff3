/* One server of the testbed: its config, its process, and the questions that it answers. */
#include "tests/support/testbed_internal.h"

#include "src/base/clock.h"
#include "src/net/rpc.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { ROOM_BYTES = 4 << 20 }; /* a node with less may be refused new volumes */

/* ---- Configs --------------------------------------------------------------------------------- */

static bytes setting_name(const char *line)
{
    return bytes_at(line, strcspn(line, " =\n"));
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

static bool has_setting(const char *lines, bytes name)
{
    for (const char *line = lines; *line; line = next_line(line)) {
        if (bytes_equal(setting_name(line), name))
            return true;
    }
    return false;
}

void testbed_configure(testbed_node *node, const char *format, ...)
{
    char *changes = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&changes, format, arguments);
    va_end(arguments);
    assert_true(size >= 0);

    buffer lines = {0};
    for (const char *line = node->settings; line && *line; line = next_line(line)) {
        if (!has_setting(changes, setting_name(line)))
            buffer_append(&lines, bytes_at(line, (size_t)(next_line(line) - line)));
    }
    for (const char *line = changes; *line; line = next_line(line)) {
        size_t size = strcspn(line, "\n");
        if (setting_name(line).size < size)
            buffer_print(&lines, "%.*s\n", (int)size, line);
    }
    free(node->settings);
    node->settings = memory_text(buffer_bytes(&lines));

    char *text = memory_format("[%s]\n%s", node->role, node->settings);
    scratch_write(node->config.text, bytes_of(text));
    free(text);
    buffer_free(&lines);
    free(changes);
}

/* ---- Calls ----------------------------------------------------------------------------------- */

typedef struct {
    rpc_call call;
    loop *events;
    arena *memory;
    void *result;
    shoal_status status;
    shoal_error *error;
} question;

static void on_answer(rpc_call *call, const void *result, const shoal_error *error)
{
    question *self = CONTAINER_OF(call, question, call);
    if (!result)
        self->status = error_copy(self->error, error);
    else if (self->result)
        wire_copy(call->op->result, result, self->memory, self->result);
    loop_stop(self->events);
}

struct testbed_connection {
    loop *events;
    rpc *calls;
};

static struct testbed_connection *connection_to(testbed_node *node)
{
    if (!node->connection) {
        struct testbed_connection *fresh = node->connection = memory_new(sizeof *fresh);
        shoal_error error;
        ASSERT_OK(loop_new(&fresh->events, &error), &error);
        ASSERT_OK(rpc_new(fresh->events, &node->bed->caller, &fresh->calls, &error), &error);
    }
    return node->connection;
}

void testbed_hang_up(testbed_node *node)
{
    if (!node->connection)
        return;
    rpc_destroy(&node->connection->calls);
    loop_destroy(&node->connection->events);
    free(node->connection);
    node->connection = NULL;
}

shoal_status testbed_call(testbed_node *node, const operation *op, const void *item, void *result,
                          shoal_error *error)
{
    struct testbed_connection *connection = connection_to(node);
    question self = {.call = {.op = op,
                              .item = item,
                              .done = on_answer,
                              .deadline_us = clock_now_us() + TEST_PATIENCE_MS * US_PER_MS},
                     .events = connection->events,
                     .memory = &node->bed->replies,
                     .result = result,
                     .error = error};
    peer where = {.address = bytes_of(node->address)};
    if (node->bed->caller.public.present)
        where.key = public_key_bytes(&node->key.public);
    rpc_send(rpc_host_at(connection->calls, where), &self.call);
    loop_run(self.events);
    /* So that no back-off hides the server when it comes up. */
    if (!self.call.answered)
        testbed_hang_up(node);
    return self.status;
}

/* ---- Processes ------------------------------------------------------------------------------- */

static void require_alive(testbed_node *node)
{
    if (!node->process.pid)
        FAIL("%s is not running", node->name);
    if (!subprocess_running(&node->process))
        FAIL("%s ended by itself, with status %d", node->name,
             subprocess_finish(&node->process).status);
}

bool testbed_answers(testbed_node *node)
{
    require_alive(node);
    if (testbed_is_etcd(node))
        return testbed_etcd_serves(node);
    return testbed_call(node, &op_ping, NULL, NULL, NULL) == SHOAL_OK;
}

void testbed_spawn(testbed_node *node)
{
    assert_int_equal(node->process.pid, 0);
    testbed_hang_up(node);
    char *shoald = test_build_path("bin/shoald");
    const char *const *server = WORDS(shoald, node->config.text);
    const char *const *etcd = WORDS("etcd", "--config-file", node->config.text);
    bool is_etcd = testbed_is_etcd(node);
    node->process =
        subprocess_start(&(subprocess_plan){.arguments = is_etcd ? etcd : server,
                                            .folder = is_etcd ? node->bed->folder : NULL,
                                            .log = node->log.text,
                                            .group = node->group});
    node->frozen = false;
    free(shoald);
}

void testbed_run(testbed_node *node)
{
    testbed_spawn(node);
    WAIT_UNTIL(testbed_answers(node));
}

void testbed_stop(testbed_node *node)
{
    require_alive(node);
    if (node->frozen)
        testbed_thaw(node);
    subprocess_signal(&node->process, SIGTERM);
    subprocess_result end = subprocess_finish(&node->process);
    if (end.status != 0 && !(testbed_is_etcd(node) && end.status == 128 + SIGTERM))
        FAIL("%s stopped with status %d", node->name, end.status);
    subprocess_result_free(&end);
}

void testbed_kill(testbed_node *node)
{
    require_alive(node);
    subprocess_signal(&node->process, SIGKILL);
    subprocess_result end = subprocess_finish(&node->process);
    subprocess_result_free(&end);
}

void testbed_restart(testbed_node *node)
{
    if (node->process.pid)
        testbed_kill(node);
    testbed_run(node);
}

void testbed_freeze(testbed_node *node)
{
    require_alive(node);
    subprocess_signal(&node->process, SIGSTOP);
    siginfo_t change;
    assert_int_equal(waitid(P_PID, (id_t)node->process.pid, &change, WSTOPPED | WEXITED | WNOWAIT),
                     0);
    node->frozen = true;
}

void testbed_thaw(testbed_node *node)
{
    subprocess_signal(&node->process, SIGCONT);
    node->frozen = false;
}

bool testbed_logged(const testbed_node *node, const char *text)
{
    buffer log = scratch_read(node->log.text);
    bool found = strstr((const char *)log.data, text) != NULL;
    buffer_free(&log);
    return found;
}

/* ---- Status ---------------------------------------------------------------------------------- */

static bool fetch_status(testbed *self, cluster_status *out)
{
    /* Most waits come through here, so this is where a crash ends them early. */
    for (size_t i = 0; i < self->node_count; i++) {
        if (self->nodes[i]->process.pid)
            require_alive(self->nodes[i]);
    }
    arena_clear(&self->replies);
    if (self->etcd_count > 0 && !testbed_find_leader(self))
        return false;
    require_alive(self->namenode);
    return testbed_call(self->namenode, &op_status, NULL, out, NULL) == SHOAL_OK;
}

cluster_status testbed_status(testbed *self)
{
    cluster_status status = {0};
    WAIT_UNTIL(fetch_status(self, &status));
    return status;
}

static node_status find_node(const cluster_status *status, const testbed_node *node)
{
    for (size_t i = 0; i < status->nodes.count; i++) {
        if (bytes_equal(status->nodes.items[i].peer.address, bytes_of(node->address)))
            return status->nodes.items[i];
    }
    return (node_status){0};
}

node_status testbed_node_status(testbed_node *node)
{
    cluster_status status = testbed_status(node->bed);
    return find_node(&status, node);
}

bool testbed_node_is(testbed_node *node, const char *state)
{
    return bytes_equal(testbed_node_status(node).state, bytes_of(state));
}

bool testbed_active(const testbed_node *node)
{
    return node->process.pid && !node->frozen;
}

static bool cluster_is_ready(testbed *self)
{
    cluster_status status = testbed_status(self);
    uint32_t with_room = 0;
    for (size_t i = 0; i < self->datanode_count; i++) {
        testbed_node *node = self->datanodes[i];
        if (!testbed_active(node))
            continue;
        node_status found = find_node(&status, node);
        bool up = bytes_equal(found.state, bytes_of("up"));
        /* A new node registers first, and is then given its disks. */
        node->joined = node->joined || found.total_bytes > 0;
        if (!node->joined || !(up || bytes_starts_with(found.state, bytes_of("drain"))))
            return false;
        with_room += up && found.free_bytes >= ROOM_BYTES;
    }
    bool too_few = with_room < status.replicas && status.write_problem.data;
    return too_few || status.write_copies >= MIN(with_room, status.replicas);
}

void testbed_wait_ready(testbed *self)
{
    for (size_t i = 0; i < self->node_count; i++) {
        if (testbed_active(self->nodes[i]))
            WAIT_UNTIL(testbed_answers(self->nodes[i]));
    }
    WAIT_UNTIL(cluster_is_ready(self));
}
