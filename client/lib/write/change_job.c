/* The jobs that are one change to the namespace and no bytes. */
#include "client/lib/write/change.h"

typedef struct {
    job job;
    pending_change change;
} change_job;

/* Fills the item, and gives the operation that takes it. */
static const operation *describe(pending_change *self, const terms *wanted)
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
        self->item.remove = (remove_item){
            .path = name->path, .recursive = wanted->recursive, .if_version = name->if_version};
        return &op_remove;
    case SHOAL_UPLOAD_COMMIT:
        self->item.upload_commit = (upload_commit_item){
            .upload = upload, .parts = wanted->parts, .name = *name, .crc32c = wanted->crc32c};
        return &op_upload_commit;
    case SHOAL_UPLOAD_ABORT:
    case SHOAL_UPLOAD_RENEW:
        self->item.upload = (upload_item){.upload = upload};
        return wanted->op == SHOAL_UPLOAD_ABORT ? &op_upload_abort : &op_upload_renew;
    case SHOAL_UPLOAD_BEGIN:
        self->item.naming = (naming_item){.name = *name};
        return &op_upload_begin;
    default:
        self->item.naming = (naming_item){.name = *name};
        return wanted->op == SHOAL_MKDIR ? &op_mkdir : &op_set_attributes;
    }
}

void change_send_terms(pending_change *self, job *owner, const terms *wanted, change_callback *done)
{
    change_send(self, owner, describe(self, wanted), wanted->token, done);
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
    change_send_terms(change_of(base), base, &base->terms, change_finish_job);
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
