#include "client/cli/admin/file_runs.h"

#include "client/cli/copy/remote_tree.h"
#include "client/cli/names/pages.h"
#include "client/lib/internal.h"
#include "src/protocol/path.h"

#include <stdlib.h>

typedef struct {
    shoal *client;
    runs_visitor *visit;
    void *context;
    bool in_trash;
    bool stopped;
} walk;

typedef struct {
    char *path;
    shoal_file *file;
    const shoal_info *removed; /* instead, for one in the trash, which cannot be opened */
    shoal_error failure;
} opening;

static void opened(void *context, const shoal_result *result)
{
    opening *self = context;
    self->file = result->file;
    if (result->status != SHOAL_OK)
        error_format(&self->failure, result->status, "%s", result->message);
}

static void start_opening(const walk *self, opening *file)
{
    shoal_request request = {
        .op = SHOAL_OPEN, .path = file->path, .callback = opened, .context = file};
    shoal_error error;
    shoal_status status;
    while ((status = shoal_submit(self->client, &request, NULL, &error)) == SHOAL_BUSY)
        shoal_flush(self->client, NULL);
    if (status != SHOAL_OK)
        file->failure = error;
}

static bool means_gone(shoal_status status)
{
    return status == SHOAL_NOT_FOUND || status == SHOAL_CHANGED ||
           status == SHOAL_NOT_A_DIRECTORY || status == SHOAL_IS_A_DIRECTORY;
}

static bool has_bytes(const shoal_info *entry)
{
    return entry->type == SHOAL_FILE && entry->size > 0;
}

static shoal_status visit_file(walk *self, opening *file, shoal_error *error)
{
    shoal_status status = file->failure.status;
    if (status == SHOAL_OK) {
        arena memory;
        arena_init(&memory, 16 * sizeof(run));
        run_list runs;
        status =
            file->removed
                ? client_version_runs(self->client, file->removed, &memory, &runs, &file->failure)
                : client_file_runs(self->client, file->file, &memory, &runs, &file->failure);
        if (status == SHOAL_OK)
            self->stopped = !self->visit(self->context, file->path, runs);
        arena_free(&memory);
    }
    return status == SHOAL_OK || means_gone(status) ? SHOAL_OK : error_copy(error, &file->failure);
}

/* Opens all of the entries at once. One with no name is `base` itself. */
static shoal_status visit_entries(walk *self, const char *base, const shoal_info *entries,
                                  size_t entry_count, shoal_error *error)
{
    opening *files = memory_new(MAX(entry_count, 1) * sizeof *files);
    size_t count = 0;
    for (const shoal_info *entry = entries; entry < entries + entry_count; entry++) {
        if (!has_bytes(entry))
            continue;
        files[count].path = remote_join(base, bytes_of(entry->name));
        if (self->in_trash)
            files[count].removed = entry;
        else
            start_opening(self, &files[count]);
        count++;
    }
    shoal_status status = shoal_flush(self->client, error);
    for (size_t i = 0; i < count; i++) {
        if (status == SHOAL_OK && !self->stopped)
            status = visit_file(self, &files[i], error);
        shoal_file_close(&files[i].file);
        free(files[i].path);
    }
    free(files);
    return status;
}

/* `id` is that of an item in the trash. */
static shoal_status visit_tree(walk *self, const char *base, const char *id, shoal_error *error)
{
    pages all = {.client = self->client,
                 .path = base,
                 .recursive = true,
                 .in_trash = self->in_trash,
                 .id = id};
    shoal_status status = SHOAL_OK;
    while (status == SHOAL_OK && !self->stopped && pages_next(&all, error))
        status = visit_entries(self, base, all.page->entries, all.page->entry_count, error);
    pages_close(&all);
    return status == SHOAL_OK ? all.status : status;
}

static shoal_status visit_top(walk *self, const char *path, shoal_info top, shoal_error *error)
{
    top.name = NULL;
    return top.type == SHOAL_DIRECTORY
               ? visit_tree(self, path, self->in_trash ? top.id : NULL, error)
               : visit_entries(self, path, &top, 1, error);
}

shoal_status file_runs_walk(shoal *client, const char *path, runs_visitor *visit, void *context,
                            shoal_error *error)
{
    walk self = {.client = client, .visit = visit, .context = context};
    char base[SHOAL_PATH_MAX + 1];
    bytes tidy;
    shoal_result *found = NULL;
    shoal_status status = path_tidy(bytes_of(path), base, &tidy, error);
    if (status == SHOAL_OK)
        status = shoal_stat(client, base, &found, error);
    if (status == SHOAL_OK)
        status = visit_top(&self, base, found->info, error);
    shoal_result_free(&found);
    return status;
}

shoal_status file_runs_walk_trash(shoal *client, const char *path, runs_visitor *visit,
                                  void *context, shoal_error *error)
{
    walk self = {.client = client, .visit = visit, .context = context, .in_trash = true};
    pages items = {.client = client, .path = path, .in_trash = true};
    shoal_status status = SHOAL_OK;
    while (status == SHOAL_OK && !self.stopped && pages_next(&items, error)) {
        for (size_t i = 0; i < items.page->entry_count && status == SHOAL_OK; i++) {
            const shoal_info *item = &items.page->entries[i];
            status = visit_top(&self, item->name, *item, error);
            if (means_gone(status)) /* it has been restored or discarded since */
                status = SHOAL_OK;
        }
    }
    pages_close(&items);
    return status == SHOAL_OK ? items.status : status;
}
