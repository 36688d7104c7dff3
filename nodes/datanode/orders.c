/* The NameNode's quick orders, carried out on a worker. */
#include "nodes/datanode/folder_monitor.h"
#include "nodes/datanode/holdings.h"
#include "src/base/text.h"
#include "src/protocol/admin.h"

typedef union {
    replica_report report;
    replace_disk_result adopted;
} order_result;

/* `item` starts with its order. */
typedef shoal_status order_function(datanode *node, const void *item, arena *memory,
                                    order_result *out, shoal_error *error);

static void carry_out(datanode *node, call *incoming, order_function *obey)
{
    for (const order *item = call_next(incoming); item; item = call_next(incoming)) {
        order_result result = {0};
        shoal_error error;
        if (membership_accept(&node->membership, item, &error) == SHOAL_OK &&
            obey(node, item, &incoming->request->memory, &result, &error) == SHOAL_OK)
            call_answer(incoming, &result);
        else
            call_fail(incoming, &error);
    }
    call_finish(incoming);
}

static shoal_status open_replica(datanode *node, const void *item, arena *memory, order_result *out,
                                 shoal_error *error)
{
    (void)memory;
    const open_item *given = item;
    holding *held = NULL;
    if (holding_find(node, &given->order, &held, NULL) != SHOAL_OK) {
        write_quota *opening = NULL;
        shoal_status status = write_quota_new(given, &opening, error);
        /* Volumes seldom fill, so their whole size is not set aside. */
        if (status == SHOAL_OK)
            status = holding_create(node, &given->order, 0, opening, &held, error);
        if (status != SHOAL_OK)
            return status;
    }
    out->report = catalog_report(held);
    catalog_release(node->catalog, held);
    return SHOAL_OK;
}

static shoal_status seal_replica(datanode *node, const void *item, arena *memory, order_result *out,
                                 shoal_error *error)
{
    (void)memory;
    holding *held = NULL;
    shoal_status status = holding_find(node, item, &held, error);
    if (status != SHOAL_OK)
        return status;
    holding_close(node, held);
    out->report = catalog_report(held);
    catalog_release(node->catalog, held);
    return SHOAL_OK;
}

static shoal_status drop_replica(datanode *node, const void *item, arena *memory, order_result *out,
                                 shoal_error *error)
{
    (void)memory;
    (void)out;
    holding *held = NULL;
    /* A compaction may put the next generation in its place before we have taken it out. */
    while (holding_find(node, item, &held, NULL) == SHOAL_OK) {
        shoal_status status = folder_monitor_remember(held->folder->monitor, error);
        if (status == SHOAL_OK && catalog_retire(node->catalog, held))
            return holding_remove(node, held, error);
        catalog_release(node->catalog, held);
        if (status != SHOAL_OK)
            return status;
    }
    return SHOAL_OK;
}

static shoal_status adopt_disks(datanode *node, const void *item, arena *memory, order_result *out,
                                shoal_error *error)
{
    (void)item;
    bytes *paths = arena_new(memory, node->folder_count * sizeof *paths);
    size_t count = 0;
    shoal_status status = error_set(error, SHOAL_INVALID, "every disk of %s is in service",
                                    text_quote(bytes_of(node->settings->name)).text);
    for (folder *home = node->folders; home < node->folders + node->folder_count; home++) {
        if (home->state == FOLDER_SERVING)
            continue;
        status = folder_monitor_adopt(home->monitor, error);
        if (status == SHOAL_OK)
            paths[count++] = bytes_of(home->disk->path);
    }
    out->adopted.paths = (text_list){paths, count};
    return count > 0 ? SHOAL_OK : status;
}

void serve_open(void *node, call *incoming)
{
    carry_out(node, incoming, open_replica);
}

void serve_seal(void *node, call *incoming)
{
    carry_out(node, incoming, seal_replica);
}

void serve_drop(void *node, call *incoming)
{
    carry_out(node, incoming, drop_replica);
}

void serve_adopt_disks(void *node, call *incoming)
{
    carry_out(node, incoming, adopt_disks);
}
