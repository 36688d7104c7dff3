/*
 * A claim puts a hold on the node of each of its paths, and on every node above. A node queues its
 * holds by mode, oldest first, so a hold is blocked just when the head of a conflicting queue is
 * older than it is.
 */
#include "client/lib/path_locks.h"

#include "src/protocol/path.h"

#include <stdlib.h>

typedef enum { READ_BELOW, CHANGE_BELOW, READ_HERE, CHANGE_HERE, MODE_COUNT } hold_mode;

static const bool conflicts[MODE_COUNT][MODE_COUNT] = {
    [READ_BELOW] = {[CHANGE_HERE] = true},
    [CHANGE_BELOW] = {[READ_HERE] = true, [CHANGE_HERE] = true},
    [READ_HERE] = {[CHANGE_BELOW] = true, [CHANGE_HERE] = true},
    [CHANGE_HERE] = {true, true, true, true},
};

typedef struct lock_node lock_node;

typedef struct hold {
    TAILQ_ENTRY(hold) link;
    lock_node *node;
    path_holds *set;
    hold_mode mode;
} hold;

struct path_holds {
    path_claim *claim;
    uint64_t turn;
    bool change;
    size_t count;
    hold items[];
};

/* A node's key is this and then its name. Whatever holds a node holds its parent too. */
typedef struct {
    uint64_t scope;
    const lock_node *parent;
} key_prefix;

struct lock_node {
    table_entry entry;
    size_t hold_count;
    TAILQ_HEAD(, hold) queues[MODE_COUNT];
    hold *first_blocked[MODE_COUNT]; /* those after it in its queue are blocked too */
    uint8_t key[];
};

void path_locks_init(path_locks *self)
{
    *self = (path_locks){0};
    TAILQ_INIT(&self->unlisted);
    TAILQ_INIT(&self->ready);
}

static lock_node *node_at(path_locks *self, key_prefix prefix, bytes name)
{
    uint8_t key[sizeof prefix + SHOAL_NAME_MAX];
    size_t size = sizeof prefix + name.size;
    memcpy(key, &prefix, sizeof prefix);
    memcpy(key + sizeof prefix, name.data, name.size);
    table_entry *found = table_find(&self->nodes, bytes_at(key, size));
    if (found)
        return CONTAINER_OF(found, lock_node, entry);

    lock_node *node = memory_new(sizeof *node + size);
    memcpy(node->key, key, size);
    for (hold_mode mode = 0; mode < MODE_COUNT; mode++)
        TAILQ_INIT(&node->queues[mode]);
    table_add(&self->nodes, &node->entry, bytes_at(node->key, size));
    return node;
}

static bool is_blocked(const hold *self)
{
    for (hold_mode mode = 0; mode < MODE_COUNT; mode++) {
        const hold *oldest = TAILQ_FIRST(&self->node->queues[mode]);
        if (conflicts[self->mode][mode] && oldest && oldest->set->turn < self->set->turn)
            return true;
    }
    return false;
}

static void add_hold(path_holds *set, lock_node *node, hold_mode mode)
{
    hold *added = &set->items[set->count++];
    *added = (hold){.node = node, .set = set, .mode = mode};
    TAILQ_INSERT_TAIL(&node->queues[mode], added, link);
    node->hold_count++;
    if (!is_blocked(added))
        return;
    set->claim->blocked++;
    if (!node->first_blocked[mode])
        node->first_blocked[mode] = added;
}

static void hold_path(path_locks *self, path_holds *set, bytes path)
{
    const uint8_t *slash = memchr(path.data, '/', path.size);
    bytes name = bytes_slice(path, 0, slash ? (size_t)(slash - path.data) : path.size);
    bytes rest = bytes_slice(path, name.size, path.size - name.size);

    lock_node *node = node_at(self, (key_prefix){set->claim->scope, NULL}, name);
    for (size_t depth = 0; depth < LOCK_DEPTH_MAX && path_next(&rest, &name); depth++) {
        add_hold(set, node, set->change ? CHANGE_BELOW : READ_BELOW);
        node = node_at(self, (key_prefix){set->claim->scope, node}, name);
    }
    add_hold(set, node, set->change ? CHANGE_HERE : READ_HERE);
}

static size_t holds_needed(bytes path)
{
    size_t depth = 0;
    for (size_t i = 0; i < path.size; i++)
        depth += path.data[i] == '/';
    return MIN(depth, LOCK_DEPTH_MAX) + 1;
}

static void enlist(path_locks *self, path_claim *claim)
{
    size_t count = holds_needed(claim->paths[0]) + holds_needed(claim->paths[1]);
    path_holds *set = memory_resize(NULL, sizeof *set + count * sizeof(hold));
    *set = (path_holds){.claim = claim, .turn = ++self->last_turn, .change = claim->change};
    for (size_t i = 0; i < COUNT_OF(claim->paths) && claim->paths[i].data; i++)
        hold_path(self, set, claim->paths[i]);
    self->changes += claim->change;
    claim->holds = set;
    claim->state = claim->blocked ? CLAIM_WAITING : CLAIM_HELD;
}

bool path_locks_claim(path_locks *self, path_claim *claim)
{
    /* Reads cannot conflict with each other, so a client that only reads never uses the table. */
    if (!claim->change && self->changes == 0) {
        claim->state = CLAIM_UNLISTED;
        TAILQ_INSERT_TAIL(&self->unlisted, claim, link);
        return true;
    }
    for (path_claim *read; (read = TAILQ_FIRST(&self->unlisted));) {
        TAILQ_REMOVE(&self->unlisted, read, link);
        enlist(self, read);
    }
    enlist(self, claim);
    return claim->state == CLAIM_HELD;
}

static void unblock(path_locks *self, lock_node *node, hold_mode mode)
{
    for (hold *next; (next = node->first_blocked[mode]) && !is_blocked(next);) {
        node->first_blocked[mode] = TAILQ_NEXT(next, link);
        path_claim *claim = next->set->claim;
        if (claim && --claim->blocked == 0) {
            claim->state = CLAIM_READY;
            TAILQ_INSERT_TAIL(&self->ready, claim, link);
        }
    }
}

static void remove_hold(path_locks *self, hold *removed)
{
    lock_node *node = removed->node;
    if (node->first_blocked[removed->mode] == removed)
        node->first_blocked[removed->mode] = TAILQ_NEXT(removed, link);
    TAILQ_REMOVE(&node->queues[removed->mode], removed, link);
    if (--node->hold_count == 0) {
        table_remove(&self->nodes, &node->entry);
        free(node);
        return;
    }
    for (hold_mode mode = 0; mode < MODE_COUNT; mode++)
        unblock(self, node, mode);
}

/* A claim may be released as soon as it is granted, so a long queue must not become recursion. */
static void grant_ready(path_locks *self)
{
    if (self->granting)
        return;
    self->granting = true;
    for (path_claim *claim; (claim = TAILQ_FIRST(&self->ready));) {
        TAILQ_REMOVE(&self->ready, claim, link);
        claim->state = CLAIM_HELD;
        claim->granted(claim);
    }
    self->granting = false;
}

path_holds *path_claim_detach(path_claim *claim)
{
    path_holds *holds = claim->holds;
    if (holds)
        holds->claim = NULL;
    claim->holds = NULL;
    claim->state = CLAIM_NONE;
    claim->blocked = 0;
    return holds;
}

void path_locks_drop(path_locks *self, path_holds *holds)
{
    if (!holds)
        return;
    for (size_t i = holds->count; i-- > 0;)
        remove_hold(self, &holds->items[i]);
    self->changes -= holds->change;
    free(holds);
    grant_ready(self);
}

void path_locks_release(path_locks *self, path_claim *claim)
{
    if (claim->state == CLAIM_UNLISTED)
        TAILQ_REMOVE(&self->unlisted, claim, link);
    else if (claim->state == CLAIM_READY)
        TAILQ_REMOVE(&self->ready, claim, link);
    path_locks_drop(self, path_claim_detach(claim));
}
