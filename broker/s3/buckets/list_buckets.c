/*
 * ListBuckets. The root sorts "a-b/" before "a/" and S3 does not, so this reads all of the root,
 * keeping only the names that can still be on the page.
 */
#include "broker/s3/buckets/buckets.h"
#include "broker/s3/buckets/page.h"

#include <stdlib.h>

enum { BUCKETS_PAGE_MAX = 10000 };

typedef struct {
    char *name;
    int64_t created_ns;
} bucket;

typedef struct {
    const char *prefix;
    const char *after;
    bool other_region;
    uint64_t most;
    bucket *found;
    size_t count;
    bool truncated;
} listing;

static int by_name(const void *a, const void *b)
{
    return strcmp(((const bucket *)a)->name, ((const bucket *)b)->name);
}

static void keep_first(listing *self, size_t most)
{
    while (self->count > most) {
        free(self->found[--self->count].name);
        self->truncated = true;
    }
}

static void release(void *what)
{
    listing *self = what;
    keep_first(self, 0);
    free(self->found);
}

static bool is_wanted(const s3_request *request, const shoal_info *entry)
{
    const listing *self = request->state;
    bytes name = bytes_of(entry->name);
    return entry->type == SHOAL_DIRECTORY && !self->other_region &&
           s3_key_covers(&request->caller, name) &&
           bytes_starts_with(name, bytes_of(self->prefix)) &&
           bytes_compare(name, bytes_of(self->after)) > 0;
}

static void reply(s3_request *request)
{
    const listing *self = request->state;
    s3_document document = s3_document_begin(request, "ListAllMyBucketsResult");
    buffer *out = document.out;
    s3_write_owner(out, "Owner");
    xml_open(out, "Buckets");
    for (size_t i = 0; i < self->count; i++) {
        xml_open(out, "Bucket");
        xml_text(out, "Name", self->found[i].name);
        xml_time(out, "CreationDate", self->found[i].created_ns);
        xml_text(out, "BucketRegion", request->region);
        xml_close(out, "Bucket");
    }
    xml_close(out, "Buckets");
    if (self->truncated)
        s3_token_write(out, "ContinuationToken", bytes_of(self->found[self->count - 1].name));
    xml_text(out, "Prefix", self->prefix);
    s3_document_send(request, document);
}

static void on_entries(s3_request *request, const shoal_result *result)
{
    listing *self = request->state;
    if (result->status != SHOAL_OK) {
        s3_fail_call(request, result);
        return;
    }
    size_t room = self->count + result->entry_count + 1;
    self->found = memory_resize(self->found, room * sizeof *self->found);
    for (size_t i = 0; i < result->entry_count; i++) {
        const shoal_info *entry = &result->entries[i];
        if (is_wanted(request, entry))
            self->found[self->count++] =
                (bucket){memory_text(bytes_of(entry->name)), entry->mtime_ns};
    }
    qsort(self->found, self->count, sizeof *self->found, by_name);
    keep_first(self, self->most);
    if (result->next && !http_is_abandoned(request->http))
        s3_call(request, &(shoal_request){.op = SHOAL_LIST, .path = "/", .after = result->next},
                on_entries);
    else
        reply(request);
}

static bool read_query(s3_request *request, listing *self, s3_error *error)
{
    const char *region = http_parameter(request->http, "bucket-region");
    self->other_region = region && strcmp(region, request->region) != 0;
    self->prefix = http_parameter(request->http, "prefix");
    self->most = BUCKETS_PAGE_MAX;
    if (!s3_count_parameter(request, "max-buckets", &self->most, error))
        return false;
    if (self->most < 1 || self->most > BUCKETS_PAGE_MAX)
        return s3_refuse(error, S3_INVALID_ARGUMENT, "max-buckets must be from 1 to %d.",
                         BUCKETS_PAGE_MAX);
    return s3_token_read(request, &self->after, error);
}

void s3_list_buckets(s3_request *request)
{
    listing *self = request->state = s3_new(request, sizeof *self);
    http_on_end(request->http, release, self);
    s3_error error;
    if (read_query(request, self, &error))
        s3_call(request, &(shoal_request){.op = SHOAL_LIST, .path = "/"}, on_entries);
    else
        s3_reply_error(request, &error);
}
