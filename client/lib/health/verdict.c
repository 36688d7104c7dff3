#include "client/lib/health/verdict.h"

#include "src/base/text.h"
#include "src/net/rpc.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { NAMES_SHOWN_MAX = 3 };

/* The rules run from the gravest down. The first to find something writes the summary, and what
 * the others find is listed as further problems. */
typedef struct {
    const health_findings *findings;
    const cluster_status *cluster;
    health_report *report;
    arena *memory;
    health_level level;
    buffer problems; /* of `bytes` */
} verdict;

/* Some of the nodes. */
typedef struct {
    size_t count;
    const health_node *first;
    const char *subject; /* "a is", "a and b are", "a, b, c and 4 more are" */
} node_group;

typedef bool node_test(const health_node *node);

PRINTF_LIKE(2) static const char *words(verdict *self, const char *format, ...)
{
    char text[4 * SHOAL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return (const char *)arena_copy(self->memory, bytes_of(text)).data;
}

/* A server's words as part of a sentence of ours. */
static const char *clause(verdict *self, bytes text)
{
    if (text.size > 0 && text.data[text.size - 1] == '.')
        text.size--;
    text.size = MIN(text.size, SHOAL_MESSAGE_SIZE);
    if (!text_is_utf8(text))
        return words(self, "%s", text_quote(text).text);
    return words(self, "%.*s", (int)text.size, text.data ? (const char *)text.data : "");
}

static const char *counted(verdict *self, uint64_t count, const char *one, const char *many)
{
    return words(self, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

/* `answer` says whether the data is safe, and leads up to `reason`. */
static void find(verdict *self, health_level level, const char *answer, const char *reason,
                 const char *advice)
{
    if (self->report->summary.data) {
        bytes problem = bytes_of(words(self, "%s.", reason));
        buffer_append(&self->problems, bytes_at(&problem, sizeof problem));
        return;
    }
    self->level = level;
    self->report->summary = bytes_of(words(self, "%s %s.", answer, reason));
    self->report->advice = bytes_of(advice);
}

static void warn(verdict *self, const char *reason, const char *advice)
{
    find(self, HEALTH_DEGRADED, "Your data is safe, but", reason, advice);
}

static node_group group_nodes(verdict *self, node_test *belongs)
{
    const health_report *report = self->report;
    node_group group = {.subject = ""};
    for (size_t i = 0; i < report->nodes.count; i++)
        group.count += belongs(&report->nodes.items[i]);

    size_t shown = 0;
    for (size_t i = 0; i < report->nodes.count && shown < NAMES_SHOWN_MAX; i++) {
        const health_node *node = &report->nodes.items[i];
        if (!belongs(node))
            continue;
        if (shown++ == 0)
            group.first = node;
        const char *joint = shown == 1 ? "" : shown == group.count ? " and " : ", ";
        group.subject = words(self, "%s%s%s", group.subject, joint, clause(self, node->name));
    }
    if (shown < group.count)
        group.subject = words(self, "%s and %zu more", group.subject, group.count - shown);
    group.subject = words(self, "%s %s", group.subject, group.count == 1 ? "is" : "are");
    return group;
}

static bool is_refused(const health_node *node)
{
    return bytes_equal(node->state, bytes_of("refused"));
}

static bool is_datanode(const health_node *node)
{
    return bytes_equal(node->role, bytes_of("datanode")) && !is_refused(node);
}

static bool is_datanode_out(const health_node *node)
{
    return is_datanode(node) && health_node_is_out(node);
}

static bool is_datanode_serving(const health_node *node)
{
    return is_datanode(node) && bytes_equal(node->state, bytes_of("up"));
}

static bool is_down(const health_node *node)
{
    return bytes_equal(node->state, bytes_of("down"));
}

static bool is_dead(const health_node *node)
{
    return bytes_equal(node->state, bytes_of("dead"));
}

static bool is_silent(const health_node *node)
{
    return bytes_equal(node->state, bytes_of("silent"));
}

static bool is_nearly_full(const health_node *node)
{
    return !health_node_is_out(node) && node->fullest_disk_percent > DISK_WARNING_PERCENT;
}

/* ---- The rules ------------------------------------------------------------------------------- */

static void judge_unreachable(verdict *self)
{
    const shoal_error *failure = &self->findings->failure;
    const char *address = clause(self, self->findings->namenode);
    const char *reason;
    const char *advice = "Start it, or choose the right cluster with --config or --namenode.";
    if (bytes_starts_with(bytes_of(failure->message), bytes_of(RPC_NO_LEADER))) {
        reason = clause(self, bytes_of(failure->message));
        advice = "A takeover needs a few seconds, a NameNode, and most of etcd's members: start "
                 "what is down.";
    } else if (failure->status == SHOAL_UNAVAILABLE) {
        reason = words(self, "the NameNode at %s is down or cannot be reached", address);
    } else if (failure->status == SHOAL_TIMEOUT) {
        reason = words(self, "the NameNode at %s is not answering", address);
        advice = "It is frozen, overloaded or cut off: look at its machine and its log.";
    } else {
        reason = words(self, "asking the NameNode at %s failed (%s)", address, failure->message);
        advice = "Check the client's config file, and the NameNode's log.";
    }
    find(self, HEALTH_UNREACHABLE, "Cannot tell whether your data is safe:", reason, advice);
}

static void judge_refusal(verdict *self)
{
    find(self, HEALTH_CRITICAL, "Your data cannot be read:",
         words(self, "the NameNode refuses to serve: %s", clause(self, self->cluster->refusal)),
         NULL);
}

/* Whether nodes that the NameNode has not missed yet could hold every copy of something. */
static bool too_many_just_left(verdict *self)
{
    size_t datanodes = group_nodes(self, is_datanode).count;
    size_t unnoticed = 0;
    for (size_t i = 0; i < self->report->nodes.count; i++)
        unnoticed += is_datanode_out(&self->report->nodes.items[i]) &&
                     self->findings->probes[i].status != SHOAL_CANCELLED;
    return unnoticed > 0 && self->cluster->bytes > 0 &&
           group_nodes(self, is_datanode_out).count >= MIN(self->cluster->replicas, datanodes);
}

static void judge_reads(verdict *self)
{
    node_group out = group_nodes(self, is_datanode_out);
    if (self->cluster->missing > 0)
        find(self, HEALTH_CRITICAL, "Some of your data cannot be read:",
             words(self, "%s no good copy on a node that is up",
                   counted(self, self->cluster->missing, "volume has", "volumes have")),
             out.count > 0 ? "Bring back the nodes that are down; 'shoal check --missing' names "
                             "the files."
                           : "Run 'shoal check --missing' to name the files, and restore them.");
    else if (too_many_just_left(self))
        find(self, HEALTH_CRITICAL, "Some of your data may be unreadable:",
             words(self, "%s out of reach",
                   counted(self, out.count, "DataNode is", "DataNodes are")),
             "Bring them back.");
}

static void judge_writes(verdict *self)
{
    if (!self->cluster->write_problem.data)
        return;
    const char *advice = "Free some space, or add a DataNode.";
    if (group_nodes(self, is_datanode_out).count > 0)
        advice = "Bring back the nodes that are down.";
    else if (group_nodes(self, is_datanode).count < self->cluster->replicas)
        advice = "Start more DataNodes.";
    find(self, HEALTH_CRITICAL, "Your data can be read, but",
         words(self, "writes fail: %s", clause(self, self->cluster->write_problem)), advice);
}

static const char *advise_on_down(verdict *self, node_group down)
{
    if (down.count > 1)
        return "Start them again.";
    if (bytes_equal(down.first->role, bytes_of("namenode")))
        return "Start it again; it catches up by itself.";
    if (is_datanode(down.first))
        return "Start it again; if it stays down, its volumes are copied to other nodes.";
    return words(self, "Start it again, or run 'shoal node forget %s'.",
                 clause(self, down.first->name));
}

static void judge_absences(verdict *self)
{
    node_group down = group_nodes(self, is_down);
    if (down.count > 0)
        warn(self, words(self, "%s down", down.subject), advise_on_down(self, down));

    node_group silent = group_nodes(self, is_silent);
    if (silent.count > 0)
        warn(self, words(self, "%s not answering", silent.subject),
             "Look for a frozen process, an overloaded machine or a network fault.");

    node_group dead = group_nodes(self, is_dead);
    if (dead.count > 0)
        warn(self, words(self, "%s down and given up for dead", dead.subject),
             words(self, "Start it again, or run 'shoal node forget %s' if it is gone for good.",
                   clause(self, dead.first->name)));
}

static void judge_faults(verdict *self, const health_node *node)
{
    const char *name = clause(self, node->name);
    const char *advice = "See its log.";
    if (is_refused(node))
        advice = "Stop it, or correct its config.";
    else if (is_datanode(node))
        advice = words(self, "%s If you have replaced a disk, run 'shoal node replace-disk %s'.",
                       advice, name);
    for (size_t i = 0; i < node->problems.count; i++)
        warn(self,
             words(self, "%s %s: %s", name, is_refused(node) ? "is refused" : "has a fault",
                   clause(self, node->problems.items[i])),
             advice);
}

static void judge_metadata(verdict *self)
{
    const cluster_status *cluster = self->cluster;
    if (cluster->failover_problem.data)
        warn(self, words(self, "failover is at risk: %s", clause(self, cluster->failover_problem)),
             "Check that the other NameNodes and all of etcd's members run, and see their logs.");
    if (cluster->metadata_problem.data)
        warn(self, clause(self, cluster->metadata_problem),
             "Until that passes, losing the NameNode's disk would lose more: see its log.");
}

static void judge_space(verdict *self)
{
    node_group full = group_nodes(self, is_nearly_full);
    if (full.count > 0)
        warn(self,
             words(self, "%s short of space, with a disk over %d%% full", full.subject,
                   DISK_WARNING_PERCENT),
             "Free some space, or add a disk or a DataNode.");
}

static void judge_copies(verdict *self)
{
    const cluster_status *cluster = self->cluster;
    bool too_few_nodes = group_nodes(self, is_datanode_serving).count < cluster->replicas;
    const char *grow = "Add a DataNode, or lower `replicas` in the NameNode's config.";
    if (cluster->under_replicated > 0)
        warn(self,
             words(self, "%s fewer than %s",
                   counted(self, cluster->under_replicated, "volume has", "volumes have"),
                   counted(self, cluster->replicas, "good copy", "good copies")),
             too_few_nodes              ? grow
             : cluster->stuck.count > 0 ? "Some repairs keep failing: see the NameNode's log."
                                        : "Repair runs by itself; there is nothing to do.");
    if (!cluster->write_problem.data && cluster->write_copies < cluster->replicas)
        warn(self,
             words(self, "new files get only %" PRIu32 " of their %" PRIu32 " copies",
                   cluster->write_copies, cluster->replicas),
             too_few_nodes ? grow : "Free some space, or add a DataNode.");
}

static void judge_all_well(verdict *self)
{
    if (self->report->summary.data)
        return;
    if (self->cluster->replicas == 1)
        find(self, HEALTH_OK, "Your data is all there, but",
             "with `replicas = 1` a failed disk would lose files", NULL);
    else if (self->cluster->reclaim_paused)
        find(self, HEALTH_OK, "Your data is safe, but", "no space is being freed since a recovery",
             "Run 'shoal check', and then 'shoal reclaim resume'.");
    else
        find(self, HEALTH_OK, "Your data is safe:",
             words(self, "every file has %" PRIu32 " copies, and nothing needs attention",
                   self->cluster->replicas),
             NULL);
}

void health_give_verdict(const health_findings *findings, arena *memory, health_report *report)
{
    verdict self = {
        .findings = findings, .cluster = &findings->cluster, .report = report, .memory = memory};
    if (findings->failure.status != SHOAL_OK) {
        judge_unreachable(&self);
    } else if (findings->cluster.refusal.data) {
        judge_refusal(&self);
    } else {
        judge_reads(&self);
        judge_writes(&self);
        judge_absences(&self);
        for (size_t i = 0; i < report->nodes.count; i++)
            judge_faults(&self, &report->nodes.items[i]);
        judge_space(&self);
        judge_copies(&self);
        judge_metadata(&self);
        judge_all_well(&self);
    }
    report->health = bytes_of(health_level_name(self.level));
    report->problems.items = (const bytes *)arena_copy(memory, buffer_bytes(&self.problems)).data;
    report->problems.count = self.problems.size / sizeof(bytes);
    buffer_free(&self.problems);
}
