#include "client/lib/health/monitor.h"

#include "client/lib/health/judge.h"
#include "client/lib/internal.h"
#include "src/base/clock.h"
#include "src/net/address.h"

#include <pthread.h>
#include <stdlib.h>

enum { ARENA_BLOCK_BYTES = 8192 };

struct health_monitor {
    shoal *client;
    pthread_mutex_t lock; /* guards the rest */
    arena memory;
    cluster_status known; /* only its nodes, as of `known_at_us` */
    int64_t known_at_us;
};

/* One poll. All but its start runs in the client's callbacks, one at a time. */
typedef struct {
    health_monitor *monitor;
    health_callback *done;
    void *context;
    arena memory;
    health_findings findings;
    node_status *nodes; /* those of `findings`, writable */
    size_t waiting;
    bool asked_again;
    int64_t asked_at_us; /* the NameNode, and later the nodes */
} survey;

/* The call to one node. */
typedef struct {
    survey *owner;
    node_status *node;
    node_probe *probe;
} question;

/* Until one of them answers, all that is known of the NameNodes is where they should be. */
static void assume_namenodes(health_monitor *self, peer namenodes)
{
    size_t count = address_list_count(namenodes.address);
    node_status *nodes = arena_new(&self->memory, count * sizeof *nodes);
    self->known.nodes.items = nodes;
    self->known.nodes.count = count;
    for (bytes address; address_list_next(&namenodes.address, &address);) {
        address = arena_copy(&self->memory, address);
        *nodes++ = (node_status){
            .name = count > 1 ? address : bytes_of("namenode"),
            .role = bytes_of("namenode"),
            .duty = bytes_of(count > 1 ? "standby" : NULL),
            .peer = {address, namenodes.key},
            .silent_ms = NEVER_HEARD,
        };
    }
}

health_monitor *health_monitor_new(shoal *client)
{
    health_monitor *self = memory_new(sizeof *self);
    self->client = client;
    pthread_mutex_init(&self->lock, NULL);
    arena_init(&self->memory, ARENA_BLOCK_BYTES);
    assume_namenodes(self, client_namenode(client));
    return self;
}

void health_monitor_destroy(health_monitor **self)
{
    if (!*self)
        return;
    arena_free(&(*self)->memory);
    pthread_mutex_destroy(&(*self)->lock);
    free(*self);
    *self = NULL;
}

static void remember_nodes(health_monitor *self, const cluster_status *cluster)
{
    cluster_status nodes_only = {.nodes = cluster->nodes};
    pthread_mutex_lock(&self->lock);
    arena_clear(&self->memory);
    wire_copy(op_status.result, &nodes_only, &self->memory, &self->known);
    self->known_at_us = clock_now_us();
    pthread_mutex_unlock(&self->lock);
}

/* The NameNode, then DataNodes, then brokers; and "node9" before "node10". */
static int compare_nodes(const void *left, const void *right)
{
    const node_status *a = left;
    const node_status *b = right;
    int order = bytes_compare(b->role, a->role);
    if (order != 0 || !a->name.data || !b->name.data)
        return order;
    return strverscmp((const char *)a->name.data, (const char *)b->name.data);
}

static void survey_take_account(survey *self, const cluster_status *cluster)
{
    wire_copy(op_status.result, cluster, &self->memory, &self->findings.cluster);
    self->nodes = (node_status *)self->findings.cluster.nodes.items; /* our own copy */
    if (self->nodes)
        qsort(self->nodes, cluster->nodes.count, sizeof *self->nodes, compare_nodes);
}

static void survey_recall_nodes(survey *self)
{
    health_monitor *monitor = self->monitor;
    pthread_mutex_lock(&monitor->lock);
    survey_take_account(self, &monitor->known);
    int64_t age_ms = (clock_now_us() - monitor->known_at_us) / US_PER_MS;
    pthread_mutex_unlock(&monitor->lock);

    for (size_t i = 0; i < self->findings.cluster.nodes.count; i++)
        if (self->nodes[i].silent_ms != NEVER_HEARD)
            self->nodes[i].silent_ms += (uint64_t)age_ms;
}

static void survey_free(survey *self)
{
    arena_free(&self->memory);
    free(self);
}

static void survey_release(survey *self)
{
    if (--self->waiting > 0)
        return;
    remember_nodes(self->monitor, &self->findings.cluster);
    health_report report;
    health_judge(&self->findings, &self->memory, &report);
    self->done(self->context, &report);
    survey_free(self);
}

/* A frozen server never finishes the handshake, so a call to it ends unsent, like a call to one
 * that is gone. The difference is that the second is refused at once. */
static shoal_status survey_classify(const survey *self, const shoal_error *error, int64_t wait_ms)
{
    bool waited = clock_now_us() - self->asked_at_us > wait_ms * US_PER_MS * 9 / 10;
    return error->status == SHOAL_UNAVAILABLE && waited ? SHOAL_TIMEOUT : error->status;
}

static void node_answered(void *context, const void *result, const shoal_error *error)
{
    question *asked = context;
    asked->probe->status =
        error ? survey_classify(asked->owner, error, HEALTH_NODE_WAIT_MS) : SHOAL_OK;
    if (result) {
        wire_copy(op_stats.result, result, &asked->owner->memory, &asked->probe->stats);
        asked->node->silent_ms = 0;
    }
    survey_release(asked->owner);
}

/* What is already known to be down is not asked, so that its silence delays nothing. */
static bool worth_asking(const survey *self, const node_status *node)
{
    if (self->findings.failure.status != SHOAL_OK)
        return !health_is_lone_namenode(node);
    return !health_node_is_out(&(health_node){.state = node->state});
}

static void survey_ask_node(survey *self, node_status *node, node_probe *probe)
{
    probe->status = SHOAL_CANCELLED;
    if (!worth_asking(self, node))
        return;
    question *asked = arena_new(&self->memory, sizeof *asked);
    *asked = (question){.owner = self, .node = node, .probe = probe};
    direct_request request = {
        .op = &op_stats,
        .timeout_ms = HEALTH_NODE_WAIT_MS,
        .callback = node_answered,
        .context = asked,
    };
    /* The one that has just answered is asked at the address that is known to work. */
    bool answered = self->findings.failure.status == SHOAL_OK &&
                    (health_is_lone_namenode(node) || bytes_equal(node->duty, bytes_of("leader")));
    if (!answered)
        request.to = node->peer;
    if (client_send(self->monitor->client, &request, NULL) == SHOAL_OK)
        self->waiting++;
}

static direct_callback namenode_answered;

static shoal_status survey_ask_namenode(survey *self, shoal_error *error)
{
    int64_t spent_ms = (clock_now_us() - self->asked_at_us) / US_PER_MS;
    direct_request request = {
        .op = &op_status,
        .timeout_ms = (uint32_t)MAX(HEALTH_NAMENODE_WAIT_MS - spent_ms, 1),
        .callback = namenode_answered,
        .context = self,
    };
    return client_send(self->monitor->client, &request, error);
}

/* A question to the old leader fails when its successor is found, who can then answer it. */
static bool survey_ask_again(survey *self, const shoal_error *error)
{
    bool worthwhile = !self->asked_again && address_list_count(self->findings.namenode) > 1 &&
                      survey_classify(self, error, HEALTH_NAMENODE_WAIT_MS) == SHOAL_UNAVAILABLE;
    self->asked_again = true;
    return worthwhile && survey_ask_namenode(self, NULL) == SHOAL_OK;
}

static void namenode_answered(void *context, const void *result, const shoal_error *error)
{
    survey *self = context;
    if (!result && survey_ask_again(self, error))
        return;
    if (result) {
        survey_take_account(self, result);
    } else {
        self->findings.failure = *error;
        self->findings.failure.status = survey_classify(self, error, HEALTH_NAMENODE_WAIT_MS);
        survey_recall_nodes(self);
    }
    size_t count = self->findings.cluster.nodes.count;
    node_probe *probes = arena_new(&self->memory, count * sizeof *probes);
    self->findings.probes = probes;
    self->waiting = 1;
    self->asked_at_us = clock_now_us();
    for (size_t i = 0; i < count; i++)
        survey_ask_node(self, &self->nodes[i], &probes[i]);
    survey_release(self);
}

shoal_status health_poll(health_monitor *self, health_callback *done, void *context,
                         shoal_error *error)
{
    survey *started = memory_new(sizeof *started);
    *started =
        (survey){.monitor = self, .done = done, .context = context, .asked_at_us = clock_now_us()};
    arena_init(&started->memory, ARENA_BLOCK_BYTES);
    started->findings.namenode =
        arena_copy(&started->memory, client_namenode(self->client).address);

    shoal_status status = survey_ask_namenode(started, error);
    if (status != SHOAL_OK)
        survey_free(started);
    return status;
}
