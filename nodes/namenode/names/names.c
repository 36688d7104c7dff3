#include "nodes/namenode/names/names_private.h"

#include <stdlib.h>

const route names_routes[] = {
    {&op_lookup, serve_lookup, ACCESS_READER, .on_processor = true},
    {&op_layout, serve_layout, ACCESS_READER, .on_processor = false},
    {&op_list, serve_list, ACCESS_READER, .on_processor = false},
    {&op_list_keys, serve_list, ACCESS_READER, .on_processor = false},
    {&op_list_multiparts, serve_list, ACCESS_READER, .on_processor = false},
    {&op_list_parts, serve_list, ACCESS_READER, .on_processor = false},
    {&op_trash_list, serve_list, ACCESS_READER, .on_processor = false},
    {&op_session, serve_change, ACCESS_WRITER, .on_processor = true, .unmetered = true},
    {&op_commit, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_mkdir, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_set_attributes, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_rename, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_remove, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_upload_begin, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_upload_part, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_upload_renew, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_upload_abort, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_upload_commit, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_remove_marker, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_trash_restore, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_trash_empty, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_multipart_begin, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_multipart_complete, serve_change, ACCESS_WRITER, .on_processor = true},
    {&op_multipart_abort, serve_change, ACCESS_WRITER, .on_processor = true},
    {0},
};

shoal_status names_start(const names_options *options, names **out, shoal_error *error)
{
    names *self = *out = memory_new(sizeof *self);
    self->options = *options;
    self->readers_cache = directory_cache_new();
    editor_init(&self->edit, options->settings, cluster_lease_key(options->cluster));
    return reclaimer_start(self, &self->reclaimer, error);
}

void names_stop(names *self)
{
    reclaimer_stop(&self->reclaimer);
}

void names_destroy(names **self)
{
    if (!*self)
        return;
    editor_free(&(*self)->edit);
    directory_cache_destroy(&(*self)->readers_cache);
    free(*self);
    *self = NULL;
}

bool names_admit(const names *self, call *incoming)
{
    shoal_error refusal;
    if (cluster_may_serve(self->options.cluster, &refusal) == SHOAL_OK)
        return true;
    call_abort(incoming, &refusal);
    return false;
}

bool names_lack_space(const names *self, shoal_error *refusal)
{
    if (!store_is_short_of_space(self->options.store))
        return false;
    error_format(refusal, SHOAL_NO_SPACE,
                 "the disk that holds the NameNode's data_dir is full: changes resume once there "
                 "is room on it");
    return true;
}

void names_describe(names *self, arena *memory, cluster_status *status)
{
    view *state = store_view(self->options.store);
    directory_totals totals = totals_read(state, ROOT_DIRECTORY);
    status->files = totals.files;
    status->bytes = totals.bytes;
    trash_totals trash = counters_read(state).trash;
    status->trash_files = trash.files;
    status->trash_bytes = trash.bytes;

    shoal_error refusal;
    if (view_failure(state))
        status->write_problem = arena_copy(memory, bytes_of(view_failure(state)->message));
    else if (names_lack_space(self, &refusal) || writer_is_failing(self->options.writer, &refusal))
        status->write_problem = arena_copy(memory, bytes_of(refusal.message));
    view_release(&state);
}
