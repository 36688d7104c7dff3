#include "client/lib/read/file.h"

#include "src/base/text.h"
#include "src/protocol/chunks.h"

#include <stdlib.h>

enum { FILE_ARENA_BYTES = 256 };

static const char *keep_text(arena *memory, bytes text)
{
    return text.size > 0 ? (const char *)arena_copy(memory, text).data : "";
}

void info_from_entry(const entry_info *entry, arena *memory, shoal_info *out)
{
    *out = (shoal_info){
        .type = (shoal_type)entry->type,
        .size = entry->size,
        .files = entry->files,
        .mtime_ns = entry->mtime_ns,
        .crc32c = entry->crc32c,
        .target = entry->type == SHOAL_LINK ? keep_text(memory, entry->target) : NULL,
        .attribute_count = entry->attributes.count,
        .is_marker = entry->is_marker,
    };
    id_to_text(entry->version, out->version);
    if (out->attribute_count == 0)
        return;
    shoal_attribute *attributes = arena_new(memory, out->attribute_count * sizeof *attributes);
    for (size_t i = 0; i < out->attribute_count; i++) {
        text_pair pair = entry->attributes.items[i];
        attributes[i] =
            (shoal_attribute){keep_text(memory, pair.name), keep_text(memory, pair.value)};
    }
    out->attributes = attributes;
}

run_list run_list_copy(run_list runs, arena *memory)
{
    if (runs.count == 0)
        return (run_list){0};
    run *items = arena_new(memory, runs.count * sizeof *items);
    memcpy(items, runs.items, runs.count * sizeof *items);
    return (run_list){items, runs.count};
}

shoal_status run_list_check(run_list runs, shoal_error *error)
{
    for (size_t i = 0; i < runs.count; i++)
        if (runs.items[i].chunk_size == 0 || runs.items[i].chunk_size > CHUNK_MAX)
            return error_set(error, SHOAL_IO, "the NameNode sent a layout that cannot be read");
    return SHOAL_OK;
}

static shoal_status check_lookup(const request_args *wanted, const entry_info *info,
                                 shoal_error *error)
{
    bytes path = wanted->name.path;
    if (wanted->name.if_version.data && !bytes_equal(wanted->name.if_version, info->version))
        return error_set(error, SHOAL_CHANGED, "%s is not the version that was asked for",
                         text_quote(path).text);
    if (wanted->op == SHOAL_STAT || info->type == SHOAL_FILE)
        return SHOAL_OK;
    if (info->type == SHOAL_DIRECTORY)
        return error_set(error, SHOAL_IS_A_DIRECTORY, "%s is a directory", text_quote(path).text);
    return error_set(error, SHOAL_INVALID, "%s is a symbolic link to %s, which is not followed",
                     text_quote(path).text, text_quote(info->target).text);
}

shoal_status file_version_from_lookup(const request_args *wanted, const lookup_result *found,
                                      arena *memory, file_version *out, shoal_error *error)
{
    shoal_status status = check_lookup(wanted, &found->info, error);
    if (status == SHOAL_OK)
        status = run_list_check(found->runs, error);
    if (status != SHOAL_OK)
        return status;
    out->path = wanted->name.path;
    info_from_entry(&found->info, memory, &out->info);
    if (found->info.version.size == ID_SIZE)
        memcpy(out->version, found->info.version.data, ID_SIZE);
    out->runs = run_list_copy(found->runs, memory);
    return SHOAL_OK;
}

uint64_t file_version_clip(const file_version *self, const request_args *wanted, uint64_t *start)
{
    *start = MIN(wanted->offset, self->info.size);
    uint64_t rest = self->info.size - *start;
    return wanted->length ? MIN(wanted->length, rest) : rest;
}

/* With one reference, and its version still to be filled. */
static shoal_file *open_file_new(void)
{
    shoal_file *self = memory_new(sizeof *self);
    self->references = 1;
    arena_init(&self->memory, FILE_ARENA_BYTES);
    return self;
}

void open_file_retain(shoal_file *self)
{
    self->references++;
}

shoal_status open_file_for_job(job *self, const lookup_result *found, shoal_error *error)
{
    shoal_file *file = open_file_new();
    /* The result must outlast a callback that closes the file, so the job keeps a reference. */
    self->args.file = file;
    shoal_status status =
        file_version_from_lookup(&self->args, found, &file->memory, &file->version, error);
    if (status != SHOAL_OK)
        return status;
    file->version.path = arena_copy(&file->memory, file->version.path);
    open_file_retain(file);
    self->result.file = file;
    self->result.info = file->version.info;
    return SHOAL_OK;
}

void shoal_file_close(shoal_file **file)
{
    if (!file || !*file)
        return;
    if (--(*file)->references == 0) {
        arena_free(&(*file)->memory);
        free(*file);
    }
    *file = NULL;
}

shoal_status client_version_runs(shoal *client, const shoal_info *file, arena *memory,
                                 run_list *runs, shoal_error *error)
{
    buffer all = {0};
    uint8_t version[ID_SIZE];
    layout_item item = {bytes_at(version, id_from_text(file->version, version) ? ID_SIZE : 0), 0};
    direct_request request = {.op = &op_layout, .item = &item, .wait_for_host = true};
    shoal_status status = SHOAL_OK;
    while (status == SHOAL_OK && item.offset < file->size) {
        layout_result page = {0};
        status = client_ask(client, &request, memory, &page, error);
        if (status == SHOAL_OK && (page.runs.count == 0 || page.offset != item.offset))
            status = error_set(error, SHOAL_IO, "the NameNode sent a layout with a gap");
        for (size_t i = 0; status == SHOAL_OK && i < page.runs.count; i++) {
            buffer_append(&all, bytes_at(&page.runs.items[i], sizeof(run)));
            item.offset += page.runs.items[i].length;
        }
    }
    *runs = run_list_copy((run_list){(const void *)all.data, all.size / sizeof(run)}, memory);
    buffer_free(&all);
    return status;
}

shoal_status client_file_runs(shoal *client, const shoal_file *file, arena *memory, run_list *runs,
                              shoal_error *error)
{
    if (file->version.runs.count == 0)
        return client_version_runs(client, &file->version.info, memory, runs, error);
    *runs = run_list_copy(file->version.runs, memory);
    return SHOAL_OK;
}
