/* The jobs that are one change to the namespace and no bytes. */
#include "client/lib/write/change.h"

typedef struct {
    job job;
    pending_change change;
} change_job;

static const operation *const naming_operations[] = {
    [SHOAL_MKDIR] = &op_mkdir,
    [SHOAL_SET_ATTRIBUTES] = &op_set_attributes,
    [SHOAL_UPLOAD_BEGIN] = &op_upload_begin,
    [SHOAL_REMOVE_MARKER] = &op_remove_marker,
    [SHOAL_MULTIPART_BEGIN] = &op_multipart_begin,
    [SHOAL_MULTIPART_ABORT] = &op_multipart_abort,
};

/* A version that cannot be read is left absent, and matches no part. */
static chosen_parts describe_chosen(const request_args *wanted, arena *memory)
{
    chosen_part *parts = arena_new(memory, wanted->chosen.count * sizeof *parts);
    for (size_t i = 0; i < wanted->chosen.count; i++) {
        uint8_t version[ID_SIZE];
        parts[i].part = wanted->chosen.items[i].part;
        if (id_from_text(wanted->chosen.items[i].version, version))
            parts[i].version = arena_copy(memory, bytes_at(version, ID_SIZE));
    }
    return (chosen_parts){parts, wanted->chosen.count};
}

/* Fills the item, and gives the operation that takes it. */
static const operation *describe(pending_change *self, const request_args *wanted, arena *memory)
{
    const naming *name = &wanted->name;
    bytes upload = bytes_at(wanted->upload, ID_SIZE);
    switch (wanted->op) {
    case SHOAL_SYMLINK:
        self->item.commit = (commit_item){.name = *name, .target = wanted->to};
        return &op_commit;
    case SHOAL_RENAME:
        self->item.rename = (rename_item){.path = name->path,
                                          .to = wanted->to,
                                          .overwrite = name->overwrite,
                                          .if_version = name->if_version};
        return &op_rename;
    case SHOAL_REMOVE:
        self->item.remove = (remove_item){.path = name->path,
                                          .recursive = wanted->recursive,
                                          .if_version = name->if_version,
                                          .to_trash = wanted->to_trash,
                                          .as_object = name->as_object};
        return &op_remove;
    case SHOAL_TRASH_RESTORE:
        self->item.restore = (restore_item){.path = name->path, .id = name->id, .to = wanted->to};
        return &op_trash_restore;
    case SHOAL_TRASH_EMPTY:
        return &op_trash_empty;
    case SHOAL_MULTIPART_COMPLETE:
        self->item.complete = (multipart_complete_item){
            .name = *name, .chosen = describe_chosen(wanted, memory), .crc32c = wanted->crc32c};
        return &op_multipart_complete;
    case SHOAL_UPLOAD_COMMIT:
        self->item.upload_commit = (upload_commit_item){
            .upload = upload, .parts = wanted->parts, .name = *name, .crc32c = wanted->crc32c};
        return &op_upload_commit;
    case SHOAL_UPLOAD_ABORT:
    case SHOAL_UPLOAD_RENEW:
        self->item.upload = (upload_item){.upload = upload};
        return wanted->op == SHOAL_UPLOAD_ABORT ? &op_upload_abort : &op_upload_renew;
    default:
        self->item.naming = (naming_item){.name = *name};
        return naming_operations[wanted->op];
    }
}

void change_send_args(pending_change *self, job *owner, const request_args *wanted,
                      change_callback *done)
{
    change_send(self, owner, describe(self, wanted, &owner->memory), wanted->token, done);
}

void change_finish_job(pending_change *self, const change_result *result, const shoal_error *error)
{
    shoal_result *out = &self->owner->result;
    if (result) {
        out->info.size = result->size;
        out->info.crc32c = result->crc32c;
        id_to_text(result->version, out->info.version);
        id_to_text(result->upload, out->upload);
        self->owner->upload_idle_ms = result->idle_ms;
    }
    job_finish(self->owner, error);
}

static pending_change *change_of(job *base)
{
    return &CONTAINER_OF(base, change_job, job)->change;
}

static void send_change(job *base)
{
    change_send_args(change_of(base), base, &base->args, change_finish_job);
}

static void interrupt(job *base, shoal_error *why)
{
    change_interrupt(change_of(base), why);
}

static void stop(job *base)
{
    change_stop(change_of(base));
}

const job_kind change_kind = {
    .size = sizeof(change_job), .run = send_change, .interrupt = interrupt, .stop = stop};
