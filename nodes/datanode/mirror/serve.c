/* The operations on mirror files. They have a thread of their own, and so take turns. */
#include "nodes/datanode/folder_monitor.h"
#include "nodes/datanode/mirror/mirror_folder.h"

#include <inttypes.h>

#define EACH_SERVING_FOLDER(home, node)                                                      \
    for (folder * (home) = (node)->folders; (home) < (node)->folders + (node)->folder_count; \
         (home)++)                                                                           \
        if ((home)->state == FOLDER_SERVING)

static shoal_status find_home(datanode *node, uint64_t id, folder **out, shoal_error *error)
{
    EACH_SERVING_FOLDER (home, node) {
        *out = home;
        if (mirror_folder_has(home->disk, id))
            return SHOAL_OK;
    }
    return error_set(error, SHOAL_NOT_FOUND, "there is no mirror file %016" PRIx64, id);
}

static shoal_status choose_home(datanode *node, folder **out, shoal_error *error)
{
    *out = NULL;
    EACH_SERVING_FOLDER (home, node)
        if (!*out || folder_free_bytes(home) > folder_free_bytes(*out))
            *out = home;
    return *out ? SHOAL_OK : error_set(error, SHOAL_UNAVAILABLE, "no data folder is in service");
}

static number_list ids_in(const buffer *ids)
{
    return (number_list){(const void *)ids->data, ids->size / sizeof(uint64_t)};
}

/* False if it may have more. */
static bool list_folder(folder *home, arena *memory, mirror_file *files, size_t *count)
{
    buffer found = {0};
    bool whole = mirror_folder_list(home->disk, &found, NULL) == SHOAL_OK;
    number_list ids = ids_in(&found);
    for (size_t i = 0; i < ids.count; i++) {
        if (*count < MIRROR_FILES_MAX && mirror_folder_examine(home->disk, ids.items[i], memory,
                                                               &files[*count], NULL) == SHOAL_OK)
            ++*count;
        else
            whole = false;
    }
    buffer_free(&found);
    return whole;
}

static mirror_listing list_files(datanode *node, arena *memory)
{
    mirror_file *files = arena_new(memory, MIRROR_FILES_MAX * sizeof *files);
    mirror_listing listing = {.files.items = files};
    size_t listed = 0;
    EACH_SERVING_FOLDER (home, node)
        listed += list_folder(home, memory, files, &listing.files.count);
    listing.partial = listed < node->folder_count;
    return listing;
}

static shoal_status read_file(datanode *node, call *incoming, const mirror_read_item *item,
                              mirror_read_result *out, shoal_error *error)
{
    if (item->size_bytes > MIRROR_READ_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "one read may have %d bytes", MIRROR_READ_MAX);
    folder *home = NULL;
    shoal_status status = find_home(node, item->file, &home, error);
    if (status != SHOAL_OK)
        return status;
    uint8_t *room = call_data_room(incoming, item->size_bytes);
    out->data = bytes_at(room, item->size_bytes);
    return mirror_folder_read(home->disk, item->file, item->offset, room, item->size_bytes, error);
}

static shoal_status append_frame(datanode *node, const mirror_append_item *item, arena *memory,
                                 shoal_error *error)
{
    folder *home = NULL;
    mirror_frame frame;
    shoal_status status = membership_accept(&node->membership, &item->order, error);
    if (status == SHOAL_OK && item->frame.size > MIRROR_FRAME_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "a frame may have %d bytes", MIRROR_FRAME_MAX);
    if (status == SHOAL_OK)
        status = mirror_frame_decode(item->frame, item->file, item->offset, memory, &frame, error);
    if (status == SHOAL_OK)
        status = item->offset == 0 ? choose_home(node, &home, error)
                                   : find_home(node, item->file, &home, error);
    if (status != SHOAL_OK)
        return status;
    status = mirror_folder_append(home->disk, item->file, item->offset, item->frame, error);
    folder_monitor_suspect(home->monitor, status);
    home->mirror_reserve_bytes = item->reserve_bytes;
    if (status == SHOAL_OK && folder_free_bytes(home) > 0)
        mirror_folder_keep_spare(home->disk);
    return status;
}

static bool is_among(number_list ids, uint64_t id)
{
    for (size_t i = 0; i < ids.count; i++)
        if (ids.items[i] == id)
            return true;
    return false;
}

static shoal_status tidy_folder(folder *home, number_list wanted, shoal_error *error)
{
    buffer found = {0};
    shoal_status status = mirror_folder_list(home->disk, &found, error);
    number_list ids = ids_in(&found);
    size_t kept = 0;
    for (size_t i = 0; i < ids.count && status == SHOAL_OK; i++) {
        if (is_among(wanted, ids.items[i]))
            kept++;
        else if ((status = folder_monitor_remember(home->monitor, error)) == SHOAL_OK)
            status = mirror_folder_remove(home->disk, ids.items[i], error);
    }
    if (status == SHOAL_OK && kept == 0)
        home->mirror_reserve_bytes = 0;
    buffer_free(&found);
    return status;
}

static shoal_status keep_files(datanode *node, const mirror_keep_item *item, shoal_error *error)
{
    shoal_status status = membership_accept(&node->membership, &item->order, error);
    EACH_SERVING_FOLDER (home, node)
        status = status == SHOAL_OK ? tidy_folder(home, item->files, error) : status;
    return status;
}

static void run(task *work)
{
    call *incoming = CONTAINER_OF(work, call, task);
    datanode *node = incoming->context;
    arena *memory = &incoming->request->memory;
    for (const void *item; (item = call_next(incoming));) {
        union {
            mirror_listing listing;
            mirror_read_result read;
        } result;
        shoal_error error;
        shoal_status status = SHOAL_OK;
        if (incoming->op == &op_mirror_list)
            result.listing = list_files(node, memory);
        else if (incoming->op == &op_mirror_read)
            status = read_file(node, incoming, item, &result.read, &error);
        else if (incoming->op == &op_mirror_append)
            status = append_frame(node, item, memory, &error);
        else
            status = keep_files(node, item, &error);
        if (status == SHOAL_OK)
            call_answer(incoming, &result);
        else
            call_fail(incoming, &error);
    }
    call_finish(incoming);
}

void serve_mirror(void *context, call *incoming)
{
    datanode *node = context;
    work_pool_push(node->mirror, &incoming->task, run);
}
