#include "client/cli/copy/remote_tree.h"

#include "client/cli/copy/download.h"
#include "client/cli/names/pages.h"
#include "src/protocol/path.h"

#include <stdlib.h>

static size_t size_before_slash(const char *top)
{
    return strcmp(top, "/") == 0 ? 0 : strlen(top);
}

char *remote_join(const char *top, bytes below)
{
    if (below.size == 0)
        return memory_text(bytes_of(top));
    size_t size = size_before_slash(top);
    char *path = memory_new(size + 1 + below.size + 1);
    memcpy(mempcpy(mempcpy(path, top, size), "/", 1), below.data, below.size);
    return path;
}

const char *remote_below(const char *top, const char *path)
{
    return path + size_before_slash(top) + 1;
}

static bool visit_listed(transfer *run, const char *top, const shoal_info *listed,
                         remote_visitor *visit, void *context)
{
    /* Tidying refuses "." and "..", so no listing can lead outside the tree. */
    char *joined = remote_join(top, bytes_of(listed->name));
    char child[SHOAL_PATH_MAX + 1];
    bytes tidy;
    shoal_error error = {SHOAL_INVALID, "the listing has an entry with no name"};
    bool is_sound =
        path_tidy(bytes_of(joined), child, &tidy, &error) == SHOAL_OK && tidy.size > strlen(top);
    if (is_sound)
        visit(context, child, remote_below(top, child), listed);
    else
        download_fail_remotely(run, joined, &error);
    free(joined);
    return is_sound;
}

bool remote_tree_walk(transfer *run, const char *top, remote_visitor *visit, void *context)
{
    pages listing = {.client = run->call->client, .path = top, .recursive = true};
    shoal_error error;
    bool is_whole = true;
    while (transfer_active(run) && pages_next(&listing, &error)) {
        for (size_t i = 0; i < listing.page->entry_count && transfer_active(run); i++)
            is_whole &= visit_listed(run, top, &listing.page->entries[i], visit, context);
    }
    if (listing.status != SHOAL_OK)
        download_fail_remotely(run, top, &error);
    pages_close(&listing);
    return is_whole && listing.status == SHOAL_OK && transfer_active(run);
}

shoal_result *remote_find_source(transfer *run, const char *operand,
                                 char remote[static SHOAL_PATH_MAX + 1])
{
    shoal_error error;
    shoal_result *found;
    if (operand_tidy_remote(operand, remote, &error) == SHOAL_OK &&
        shoal_stat(run->call->client, remote, &found, &error) == SHOAL_OK)
        return found;
    download_fail_remotely(run, operand, &error);
    return NULL;
}

shoal_status remote_find_destination(const invocation *call, destination *to,
                                     char base[static SHOAL_PATH_MAX + 1], shoal_error *error)
{
    *to = (destination){.operand = call->operands[call->operand_count - 1],
                        .sources = call->operand_count - 1};
    shoal_result *found;
    shoal_status status = operand_tidy_remote(to->operand, base, error);
    if (status == SHOAL_OK)
        status = shoal_stat(call->client, base, &found, error);
    if (status != SHOAL_OK)
        return status == SHOAL_NOT_FOUND ? SHOAL_OK : status;
    to->exists = true;
    to->is_directory = found->info.type == SHOAL_DIRECTORY;
    shoal_result_free(&found);
    if (!to->is_directory && destination_must_be_directory(to))
        return error_set(error, SHOAL_NOT_A_DIRECTORY, "%s is not a directory",
                         text_quote(bytes_of(base)).text);
    return SHOAL_OK;
}
