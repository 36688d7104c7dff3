#include "client/cli/copy/transfer.h"
#include "client/cli/names/commands.h"
#include "client/cli/names/entry.h"
#include "client/cli/names/pages.h"
#include "client/cli/output.h"
#include "client/cli/spelling.h"
#include "src/base/memory.h"
#include "src/protocol/path.h"

#include <stdlib.h>

typedef struct {
    const char *id;
    const char *to;
    bool recursive;
} trash_settings;

static void print_item(const invocation *call, output_list *list, const shoal_info *item)
{
    if (call->json) {
        json_t *object = entry_json("path", item->name, item);
        json_object_update_new(object, json_pack("{ss sI}", "id", item->id, "removed_ns",
                                                 (json_int_t)item->removed_ns));
        output_list_add(list, object);
        return;
    }
    printf("%s  %s  %-4s %10s  ", entry_time(item->removed_ns, false).text, item->id,
           entry_type_name(item->type), text_size(item->size).text);
    output_name(bytes_of(item->name));
    putchar('\n');
}

static shoal_status list_items(invocation *call, const char *path, const char **advice,
                               shoal_error *error)
{
    (void)advice;
    pages all = {.client = call->client, .path = path, .in_trash = true};
    output_list list = {0};
    while (!output_failed() && pages_next(&all, error)) {
        for (size_t i = 0; i < all.page->entry_count; i++)
            print_item(call, &list, &all.page->entries[i]);
    }
    pages_close(&all);
    if (call->json && (all.status == SHOAL_OK || list.count > 0)) {
        output_list_end(&list);
        putchar('\n');
    }
    return all.status;
}

static shoal_status restore(const invocation *call, const char *path, const char *id,
                            shoal_error *error)
{
    const trash_settings *settings = call->settings;
    shoal_request request = {.op = SHOAL_TRASH_RESTORE, .path = path, .id = id, .to = settings->to};
    return shoal_call(call->client, &request, NULL, error);
}

/* A path's newest item is listed first, and a directory before what was removed from inside it.
 * Each failure but the last is reported here. */
static shoal_status restore_all_below(const invocation *call, const char *path, shoal_error *error)
{
    char latest[SHOAL_PATH_MAX + 1];
    bytes tidy;
    if (path_tidy(bytes_of(path), latest, &tidy, error) != SHOAL_OK)
        return error->status;
    shoal_error failure;
    shoal_status status = restore(call, path, NULL, &failure);

    pages all = {.client = call->client, .path = path, .in_trash = true};
    while (!is_outage(status) && pages_next(&all, error)) {
        for (size_t i = 0; i < all.page->entry_count && !is_outage(status); i++) {
            const shoal_info *item = &all.page->entries[i];
            if (strcmp(item->name, latest) == 0)
                continue;
            if (status == SHOAL_NOT_FOUND) /* `path` itself need not have been removed */
                status = SHOAL_OK;
            snprintf(latest, sizeof latest, "%s", item->name);
            if (restore(call, item->name, item->id, error) == SHOAL_OK)
                continue;
            if (status != SHOAL_OK)
                command_fail(call, &failure, NO_ADVICE);
            status = error_copy(&failure, error);
            transfer_name_path(&failure, item->name);
        }
    }
    pages_close(&all);
    return all.status != SHOAL_OK || status == SHOAL_OK ? all.status : error_copy(error, &failure);
}

static shoal_status restore_item(invocation *call, const char *path, const char **advice,
                                 shoal_error *error)
{
    const trash_settings *settings = call->settings;
    shoal_status status = settings->recursive ? restore_all_below(call, path, error)
                                              : restore(call, path, settings->id, error);
    if (status == SHOAL_EXISTS)
        *advice = "Restoring never overwrites: move that away, or add --to and another path.";
    if (status == SHOAL_NOT_FOUND)
        *advice = settings->recursive ? "'shoal trash ls' shows what can be restored."
                                      : "'shoal trash ls' shows what can be restored. For all that "
                                        "was removed from inside a directory, add -r.";
    return status;
}

static shoal_status discard_all(invocation *call, const char *path, const char **advice,
                                shoal_error *error)
{
    (void)path;
    (void)advice;
    shoal_result *result;
    shoal_status status =
        shoal_call(call->client, &(shoal_request){.op = SHOAL_TRASH_EMPTY}, &result, error);
    if (status != SHOAL_OK)
        return status;
    if (call->json)
        output_json(json_pack("{sI}", "bytes", (json_int_t)result->info.size));
    else
        printf("Emptied the trash, which held %s.\n", text_size(result->info.size).text);
    shoal_result_free(&result);
    return SHOAL_OK;
}

static int run_trash(invocation *call)
{
    static const struct {
        const char *name;
        path_action *act;
    } actions[] = {{"ls", list_items}, {"restore", restore_item}, {"empty", discard_all}};

    const trash_settings *settings = call->settings;
    const char *name = *call->operands++;
    size_t paths = --call->operand_count;
    spelling guess = {.typed = bytes_of(name), .best = strcmp(name, "list") == 0 ? "ls" : NULL};
    path_action *act = NULL;
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        spelling_consider(&guess, actions[i].name);
        if (strcmp(name, actions[i].name) == 0)
            act = actions[i].act;
    }
    if (!act)
        return command_misused(call, "%s", spelling_complaint(&guess, "action", "").message);
    if (act == restore_item && paths == 0)
        return command_misused(call, "trash restore needs the PATH that was removed");
    if (act == discard_all && paths > 0)
        return command_misused(call, "trash empty takes no path: it discards everything");
    if (settings->recursive && act != restore_item)
        return command_misused(call, "-r is for restoring");
    if ((settings->id || settings->to) && (act != restore_item || paths > 1 || settings->recursive))
        return command_misused(call, "--id and --to are for restoring one path");
    return for_each_path(call, act);
}

static const command_option trash_options[] = {
    {"recursive", 'r', OPTION_FLAG, offsetof(trash_settings, recursive),
     .help = "also restore all that was removed below PATH"},
    {"id", 0, OPTION_TEXT, offsetof(trash_settings, id), "ID",
     .help = "restore this item, if PATH was removed more than once"},
    {"to", 0, OPTION_TEXT, offsetof(trash_settings, to), "PATH",
     .help = "restore it under this path instead"},
    {0},
};

const command trash_command = {
    .name = "trash",
    .operands = "ls|restore|empty [PATH...]",
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "List, restore or discard what was removed",
    .details = "rm and sync --delete keep what they remove for 24 hours, by default.\n"
               "  ls       when each item at or below PATH was removed, its ID, size and path\n"
               "  restore  puts back what was last removed from PATH, which may be inside a\n"
               "           removed directory. It never overwrites\n"
               "  empty    discards everything, for good",
    .example = "shoal trash restore /photos/2019",
    .options = trash_options,
    .settings_size = sizeof(trash_settings),
    .connects = true,
    .run = run_trash,
};
