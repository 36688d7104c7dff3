#include "client/cli/local/launch.h"

#include "client/cli/interrupt.h"
#include "client/lib/internal.h"
#include "src/base/clock.h"
#include "src/protocol/status.h"

#include <poll.h>
#include <stdlib.h>

enum {
    LOOK_AGAIN_MS = 20,
    STATUS_TIMEOUT_MS = 1000,
    JOIN_LIMIT_S = 60,   /* for the servers that listen to join */
    SETTLE_LIMIT_S = 10, /* for writes to become possible once they all have */
};

typedef struct {
    const char *folder;
    local_layout *layout;
    size_t wanted; /* how many of the layout's servers should be running by now */
    const process *culprit;
} launcher;

static shoal_status adopt_running(launcher *self, shoal_error *error)
{
    process_list running;
    shoal_status status = process_find_all(self->folder, &running, error);
    const process_list *servers = &self->layout->servers;
    for (process *found = running.items; found < running.items + running.count; found++) {
        for (process *each = servers->items; each < servers->items + servers->count; each++) {
            if (found->pid && !each->pid && strcmp(each->name, found->name) == 0) {
                *each = *found;
                found->pid = 0;
                if (status == SHOAL_OK)
                    status = process_write_pid(each, self->folder, error);
            }
        }
    }
    process_list_free(&running);
    return status;
}

/* One that was found running may have been on its way out, so it is started afresh. */
static shoal_status keep_running(launcher *self, process *server, shoal_error *error)
{
    if (server->pid && process_wait_for_exit(server, 0)) {
        char words[64];
        process_reap(server, words);
        if (server->is_child) {
            self->culprit = server;
            return error_set(error, SHOAL_IO, "%s could not start: it %s", server->name, words);
        }
    }
    if (server->pid)
        return SHOAL_OK;
    shoal_status status = process_start(server, self->folder, error);
    return status == SHOAL_OK ? process_write_pid(server, self->folder, error) : status;
}

/* The step between any two looks at the cluster. */
static shoal_status tend(launcher *self, shoal_error *error)
{
    if (interrupted())
        return error_set(error, SHOAL_CANCELLED, "interrupted while starting");
    shoal_status status = SHOAL_OK;
    for (size_t i = 0; status == SHOAL_OK && i < self->wanted; i++)
        status = keep_running(self, &self->layout->servers.items[i], error);
    return status;
}

/* There is no limit on this wait, since a server recovers its data before it listens. */
static shoal_status start_first(launcher *self, size_t count, shoal_error *error)
{
    size_t listening = self->wanted;
    self->wanted = count;
    while (listening < count) {
        shoal_status status = tend(self, error);
        if (status != SHOAL_OK)
            return status;
        if (process_is_listening(&self->layout->servers.items[listening]))
            listening++;
        else
            poll(NULL, 0, LOOK_AGAIN_MS);
    }
    return SHOAL_OK;
}

/* A server that was killed a moment ago is still listed as up, hence `within_ms`. */
static size_t count_heard(const cluster_status *cluster, const char *role, uint64_t within_ms)
{
    size_t count = 0;
    for (size_t i = 0; i < cluster->nodes.count; i++) {
        const node_status *node = &cluster->nodes.items[i];
        count += bytes_equal(node->role, bytes_of(role)) && node->silent_ms <= within_ms &&
                 !bytes_equal(node->state, bytes_of("down")) &&
                 !bytes_equal(node->state, bytes_of("dead"));
    }
    return count;
}

/* Gives how long it is worth waiting for what `error` describes to pass, or 0 if all is ready. */
static int judge(const launcher *self, const cluster_status *cluster, uint64_t within_ms,
                 shoal_error *error)
{
    const size_t *counts = self->layout->counts;
    size_t datanodes = count_heard(cluster, "datanode", within_ms);
    bytes problem = cluster->refusal.data ? cluster->refusal : cluster->write_problem;
    if (!cluster->refusal.data && datanodes < counts[SERVER_DATANODE]) {
        error_format(error, SHOAL_UNAVAILABLE, "only %zu of %zu DataNodes have joined", datanodes,
                     counts[SERVER_DATANODE]);
        return JOIN_LIMIT_S;
    }
    if (problem.data)
        error_format(error, SHOAL_UNAVAILABLE, "%.*s", (int)problem.size, problem.data);
    else if (cluster->write_copies < cluster->replicas)
        error_format(error, SHOAL_UNAVAILABLE, "a put would get only %u of its %u copies",
                     cluster->write_copies, cluster->replicas);
    else if (count_heard(cluster, "broker", within_ms) == 0)
        error_format(error, SHOAL_UNAVAILABLE, "the broker has not reached the NameNode");
    else if (count_heard(cluster, "namenode", UINT64_MAX) < counts[SERVER_NAMENODE])
        error_format(error, SHOAL_UNAVAILABLE, "a standby has not joined the leader");
    else if (cluster->failover_problem.data)
        error_format(error, SHOAL_UNAVAILABLE, "%.*s", (int)cluster->failover_problem.size,
                     cluster->failover_problem.data);
    else
        return 0;
    return SETTLE_LIMIT_S;
}

static launch_outcome await_ready(launcher *self, shoal *client, int64_t began_us,
                                  shoal_error *error)
{
    const direct_request ask = {
        .op = &op_status, .timeout_ms = STATUS_TIMEOUT_MS, .wait_for_host = true};
    int64_t listening_us = clock_now_us();
    for (;; poll(NULL, 0, LOOK_AGAIN_MS)) {
        arena memory;
        arena_init(&memory, 4096);
        cluster_status cluster;
        int limit_s = JOIN_LIMIT_S;
        if (client_ask(client, &ask, &memory, &cluster, error) == SHOAL_OK)
            limit_s = judge(self, &cluster, (clock_now_us() - began_us) / US_PER_MS, error);
        arena_free(&memory);

        if (tend(self, error) != SHOAL_OK)
            return LAUNCH_FAILED;
        if (limit_s == 0)
            return LAUNCH_READY;
        if (clock_now_us() - listening_us > limit_s * US_PER_S)
            return LAUNCH_UNREADY;
    }
}

static launch_outcome start_and_await(launcher *self, shoal_error *error)
{
    int64_t began_us = clock_now_us();
    const size_t *counts = self->layout->counts;
    /* Until our own NameNodes have their ports, a DataNode could join some other cluster there. */
    if (adopt_running(self, error) != SHOAL_OK ||
        start_first(self, counts[SERVER_ETCD], error) != SHOAL_OK ||
        start_first(self, counts[SERVER_ETCD] + counts[SERVER_NAMENODE], error) != SHOAL_OK ||
        start_first(self, self->layout->servers.count, error) != SHOAL_OK)
        return LAUNCH_FAILED;

    folder_path client_file = folder_file(self->folder, FOLDER_CLIENT, ".conf");
    shoal_settings settings = {.config = client_file.text, .namenode = self->layout->namenodes};
    shoal *client;
    if (shoal_open(&client, &settings, error) != SHOAL_OK)
        return LAUNCH_FAILED;
    launch_outcome outcome = await_ready(self, client, began_us, error);
    shoal_close(&client, 0, NULL);
    return outcome;
}

static void stop_children(const launcher *self)
{
    const process_list *servers = &self->layout->servers;
    for (size_t i = servers->count; i-- > 0;) {
        process *each = &servers->items[i];
        if (each->is_child && process_stop_all(each, 1, NULL) == SHOAL_OK)
            remove(folder_file(self->folder, each->name, ".pid").text);
    }
}

launch_outcome launch(const char *folder, local_layout *layout, const process **culprit,
                      shoal_error *error)
{
    launcher self = {.folder = folder, .layout = layout};
    launch_outcome outcome = start_and_await(&self, error);
    if (outcome == LAUNCH_FAILED)
        stop_children(&self);
    *culprit = self.culprit;
    return outcome;
}
