#include "tests/support/partition.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_GROUP = 61000 };

static const char COUNTER[] = "counter packets ";

/* Each connection is marked with its caller's group, which its replies do not otherwise show. */
static const char RULES[] = "add table ip shoal; flush table ip shoal;"
                            "add chain ip shoal marks { type filter hook output priority 0; };"
                            "add chain ip shoal cuts { type filter hook input priority 0; };";

static void enter_private_network(void)
{
    static bool entered;
    if (entered)
        return;
    if (geteuid() != 0)
        test_skip("cutting the network needs root");
    if (unshare(CLONE_NEWNET) != 0)
        test_skip("this system does not allow network namespaces");
    subprocess_require(WORDS("ip", "link", "set", "lo", "up"));
    entered = true;
}

static void add_rule(char *rule)
{
    subprocess_require(WORDS("nft", "add rule ip shoal", rule));
    free(rule);
}

static void mark_calls(gid_t caller)
{
    add_rule(
        memory_format("marks ct direction original meta skgid %u ct mark set %u", caller, caller));
}

void partition_prepare(testbed *bed)
{
    enter_private_network();
    subprocess_require(WORDS("nft", RULES));
    mark_calls(getegid());
    for (size_t i = 0; i < bed->node_count; i++) {
        bed->nodes[i]->group = FIRST_GROUP + (gid_t)i;
        mark_calls(bed->nodes[i]->group);
    }
}

/* On the way in, since a drop on the way out would be reported to the sender. */
static void stop_calls(gid_t caller, const testbed_node *server)
{
    unsigned long port = strtoul(strrchr(server->address, ':') + 1, NULL, 10);
    /* etcd's members call one another on the next port. */
    add_rule(memory_format(
        "cuts meta l4proto tcp ct mark %u ct original proto-dst { %lu, %lu } counter drop", caller,
        port, port + testbed_is_etcd(server)));
}

/* Otherwise nft would be changing the machine's own rules. */
static void require_prepared(const testbed_node *node)
{
    assert_true(node->group >= FIRST_GROUP);
}

void partition_cut(testbed_node *node, testbed_node *other)
{
    require_prepared(node);
    stop_calls(other ? other->group : getegid(), node);
    if (other)
        stop_calls(node->group, other);
    else
        node->cut_off = true;
}

void partition_isolate(testbed_node *node)
{
    partition_cut(node, NULL);
    for (size_t i = 0; i < node->bed->node_count; i++) {
        if (node->bed->nodes[i] != node)
            partition_cut(node, node->bed->nodes[i]);
    }
}

uint64_t partition_heal(testbed *bed)
{
    require_prepared(bed->namenode);
    subprocess_result rules =
        subprocess_run(&(subprocess_plan){.arguments = WORDS("nft", "list chain ip shoal cuts")});
    uint64_t dropped = 0;
    for (const char *at = rules.out; (at = strstr(at, COUNTER)); at++)
        dropped += strtoull(at + strlen(COUNTER), NULL, 10);
    subprocess_result_free(&rules);
    subprocess_require(WORDS("nft", "flush chain ip shoal cuts"));
    for (size_t i = 0; i < bed->node_count; i++)
        bed->nodes[i]->cut_off = false;
    return dropped;
}
