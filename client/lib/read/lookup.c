/* The jobs that are one question to the NameNode: stat, open and the listings. */
#include "client/lib/query.h"
#include "client/lib/read/file.h"

typedef struct {
    job job;
    query query;
    union {
        lookup_item lookup;
        list_item list;
    } item;
} question_job;

static shoal_status describe(job *self, const lookup_result *found, shoal_error *error)
{
    file_version version = {0};
    shoal_status status =
        file_version_from_lookup(&self->args, found, &self->memory, &version, error);
    self->result.info = version.info;
    return status;
}

static void on_lookup(query *asked, const void *result, const shoal_error *error)
{
    job *self = &CONTAINER_OF(asked, question_job, query)->job;
    shoal_error refusal;
    if (result && (self->args.op == SHOAL_OPEN ? open_file_for_job
                                               : describe)(self, result, &refusal) != SHOAL_OK)
        error = &refusal;
    job_finish(self, error);
}

static void send_lookup(job *base)
{
    question_job *self = CONTAINER_OF(base, question_job, job);
    self->item.lookup.path = base->args.name.path;
    query_send(&self->query, base->client, &op_lookup, &self->item, on_lookup);
}

static void keep_page(job *self, const list_result *page)
{
    shoal_info *entries = arena_new(&self->memory, MAX(page->entries.count, 1) * sizeof *entries);
    for (size_t i = 0; i < page->entries.count; i++) {
        const list_entry *entry = &page->entries.items[i];
        info_from_entry(&entry->info, &self->memory, &entries[i]);
        entries[i].name = (const char *)arena_copy(&self->memory, entry->name).data;
        id_to_text(entry->id, entries[i].id);
        entries[i].removed_ns = entry->removed_ns;
        entries[i].part = entry->part;
        entries[i].offset = entry->offset;
    }
    info_from_entry(&page->whole, &self->memory, &self->result.info);
    self->result.entries = entries;
    self->result.entry_count = page->entries.count;
    self->result.next = (const char *)arena_copy(&self->memory, page->next).data;
}

static void on_page(query *asked, const void *result, const shoal_error *error)
{
    job *self = &CONTAINER_OF(asked, question_job, query)->job;
    if (result)
        keep_page(self, result);
    job_finish(self, error);
}

static const operation *const listings[] = {
    [SHOAL_LIST] = &op_list,
    [SHOAL_TRASH_LIST] = &op_trash_list,
    [SHOAL_LIST_KEYS] = &op_list_keys,
    [SHOAL_LIST_MULTIPARTS] = &op_list_multiparts,
    [SHOAL_LIST_PARTS] = &op_list_parts,
};

static void send_list(job *base)
{
    question_job *self = CONTAINER_OF(base, question_job, job);
    const request_args *wanted = &base->args;
    self->item.list = (list_item){.path = wanted->name.path,
                                  .after = wanted->after,
                                  .limit = wanted->limit,
                                  .recursive = wanted->recursive,
                                  .prefix = wanted->prefix,
                                  .id = wanted->name.id,
                                  .part = wanted->name.part,
                                  .version = wanted->name.if_version};
    query_send(&self->query, base->client, listings[wanted->op], &self->item, on_page);
}

static void interrupt(job *base, shoal_error *why)
{
    query_explain(&CONTAINER_OF(base, question_job, job)->query, why);
}

static void stop(job *base)
{
    query_stop(&CONTAINER_OF(base, question_job, job)->query);
}

const job_kind lookup_kind = {
    .size = sizeof(question_job), .run = send_lookup, .interrupt = interrupt, .stop = stop};
const job_kind list_kind = {
    .size = sizeof(question_job), .run = send_list, .interrupt = interrupt, .stop = stop};
