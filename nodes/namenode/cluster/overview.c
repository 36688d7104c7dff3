#include "nodes/namenode/cluster/overview.h"

#include "nodes/namenode/cluster/clients.h"
#include "nodes/namenode/cluster/nonmembers.h"
#include "nodes/namenode/cluster/retirement.h"

static bytes keep(arena *memory, const char *text)
{
    return arena_copy(memory, bytes_of(text));
}

static void add_sentence(text_list *list, arena *memory, const char *sentence)
{
    bytes *items = arena_new(memory, (list->count + 1) * sizeof *items);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    items[list->count++] = keep(memory, sentence);
    list->items = items;
}

static const char *state_of(const node *member)
{
    if (node_is_drained(member))
        return "drained";
    if (member->up)
        return member->draining ? "draining" : "up";
    return member->dead ? "dead" : "down";
}

static uint64_t silent_ms(const cluster_map *map, int64_t heard_us)
{
    return (uint64_t)(MAX(map->now_us - heard_us, 0) / US_PER_MS);
}

static node_status describe_node(const cluster_map *map, const node *member, arena *memory)
{
    node_status row = {
        .name = keep(memory, member->name),
        .role = bytes_of("datanode"),
        .state = bytes_of(state_of(member)),
        .peer = {keep(memory, member->address), arena_copy(memory, public_key_bytes(&member->key))},
        .rack = keep(memory, member->rack),
        .total_bytes = member->total_bytes,
        .free_bytes = member->free_bytes,
        .used_bytes = member->used_bytes,
        .fullest_disk_percent = member->fullest_disk_percent,
        .volumes = member->replica_count,
        .silent_ms = silent_ms(map, member->heard_us),
    };
    const char *problems = (const char *)member->disk_problems.data;
    for (size_t at = 0; at < member->disk_problems.size; at += strlen(problems + at) + 1)
        add_sentence(&row.problems, memory, problems + at);
    if (member->registered && !member->linked)
        add_sentence(&row.problems, memory,
                     "the NameNode hears from it but cannot connect to it: check its advertise "
                     "setting and the firewall");
    return row;
}

static node_status describe_nonmember(const cluster_map *map, const nonmember *server,
                                      arena *memory)
{
    bool up = !server->refusal && nonmember_is_up(map, server);
    return (node_status){
        .name = keep(memory, server->name),
        .role = bytes_of(server->refusal ? "datanode" : "broker"),
        .state = bytes_of(server->refusal ? "refused"
                          : up            ? "up"
                                          : "down"),
        .peer = {keep(memory, server->address),
                 arena_copy(memory, public_key_bytes(&server->public_key))},
        .silent_ms = silent_ms(map, server->heard_us),
    };
}

/* The row of the node whose place it would take, if there is one. */
static node_status *find_row(node_status *rows, size_t count, const nonmember *server)
{
    for (size_t i = 0; server->refusal && i < count; i++)
        if (bytes_equal(rows[i].name, bytes_of(server->name)) &&
            bytes_equal(rows[i].peer.address, bytes_of(server->address)))
            return &rows[i];
    return NULL;
}

static node_status *list_nodes(const cluster_map *map, arena *memory, cluster_status *out)
{
    size_t most = 1 + table_count(&map->nodes) + table_count(&map->nonmembers);
    node_status *rows = arena_new(memory, most * sizeof *rows);
    size_t count = 1;
    EACH_NODE (member, map)
        rows[count++] = describe_node(map, member, memory);
    EACH_NONMEMBER (server, map) {
        node_status *row = find_row(rows, count, server);
        if (!row) {
            row = &rows[count++];
            *row = describe_nonmember(map, server, memory);
        }
        if (server->refusal)
            add_sentence(&row->problems, memory, server->refusal);
    }
    out->nodes.items = rows;
    out->nodes.count = count;
    return rows;
}

node_status *overview_take(const cluster_map *map, arena *memory, cluster_status *out)
{
    const cluster_map_totals *totals = &map->totals;
    *out = (cluster_status){
        .refusal = keep(memory, map->history.refusal),
        .replicas = (uint32_t)map->settings->replicas,
        .volumes = totals->volumes,
        .under_replicated = totals->short_of_copies,
        .missing = totals->missing,
        .repair_volumes = totals->repairing,
        .repair_bytes = totals->repairing_bytes,
        .reclaim_paused = map->history.reclaim_paused,
    };
    if (totals->repairing)
        out->repair_bytes_per_s = (uint64_t)((double)totals->repaired_bytes * US_PER_S /
                                             (double)(map->now_us - totals->idle_us + 1));
    shoal_error problem;
    if (clients_write_copies(map, &out->write_copies, &problem) != SHOAL_OK)
        out->write_problem = keep(memory, problem.message);
    for (size_t i = 0; i < STUCK_MAX; i++)
        if (totals->stuck[i].volume)
            add_sentence(&out->stuck, memory, totals->stuck[i].why.message);
    return list_nodes(map, memory, out);
}
