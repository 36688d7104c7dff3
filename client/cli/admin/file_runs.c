#include "client/cli/admin/file_runs.h"

#include "client/cli/names/pages.h"
#include "client/lib/internal.h"
#include "src/protocol/path.h"

#include <stdlib.h>

typedef struct {
    shoal *client;
    runs_visitor *visit;
    void *context;
    bool stopped;
} walk;

typedef struct {
    char *path;
    shoal_file *file;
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

static shoal_status visit_file(walk *self, opening *file, shoal_error *error)
{
    shoal_status status = file->failure.status;
    if (status == SHOAL_OK) {
        arena memory;
        arena_init(&memory, 16 * sizeof(run));
        run_list runs;
        status = client_file_runs(self->client, file->file, &memory, &runs, &file->failure);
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
        if (entry->type != SHOAL_FILE || entry->size == 0)
            continue;
        files[count].path = entry->name ? memory_format("%s/%s", base[1] ? base : "", entry->name)
                                        : memory_text(bytes_of(base));
        start_opening(self, &files[count++]);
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

static shoal_status visit_tree(walk *self, const char *base, shoal_error *error)
{
    pages all = {.client = self->client, .path = base, .recursive = true};
    shoal_status status = SHOAL_OK;
    while (status == SHOAL_OK && !self->stopped && pages_next(&all, error))
        status = visit_entries(self, base, all.page->entries, all.page->entry_count, error);
    pages_close(&all);
    return status == SHOAL_OK ? all.status : status;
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
        status = found->info.type == SHOAL_DIRECTORY
                     ? visit_tree(&self, base, error)
                     : visit_entries(&self, base, &found->info, 1, error);
    shoal_result_free(&found);
    return status;
}
