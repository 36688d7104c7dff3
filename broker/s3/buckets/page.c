#include "broker/s3/buckets/page.h"

#include "broker/http/syntax.h"
#include "broker/s3/buckets/buckets.h"

#include <sodium/utils.h>
#include <stdio.h>
#include <stdlib.h>

/* Sorts after whatever follows a prefix in a key that is UTF-8. Others are passed over in turn. */
#define PAST_PREFIX "\xff\xff"

void s3_page_write_key(const s3_page *self, buffer *out, const char *element, bytes key)
{
    if (!key.data || !self->url_encoded) {
        xml_bytes(out, element, key);
        return;
    }
    xml_open(out, element);
    http_escape(out, key, true);
    xml_close(out, element);
}

void s3_page_echo(const s3_page *self, buffer *out, const char *element, const char *parameter)
{
    const char *value = http_parameter(self->request->http, parameter);
    s3_page_write_key(self, out, element, bytes_of(value ? value : ""));
}

static void reply(s3_page *self)
{
    s3_document document = s3_document_begin(self->request, self->kind->root);
    self->kind->write_head(self, document.out);
    s3_page_write_key(self, document.out, "Delimiter", bytes_of(self->delimiter));
    if (self->url_encoded)
        xml_text(document.out, "EncodingType", "url");
    xml_flag(document.out, "IsTruncated", self->truncated);
    buffer_append(document.out, buffer_bytes(self->entries));
    buffer_append(document.out, buffer_bytes(self->prefixes));
    buffer_free(self->entries);
    buffer_free(self->prefixes);
    s3_document_send(self->request, document);
}

static uint64_t room(const s3_page *self)
{
    return MIN(self->asked, S3_PAGE_MAX) - self->count;
}

/* The common prefix that `key` is rolled up into; absent if it stands for itself. */
static bytes common_prefix(const s3_page *self, const char *key)
{
    const char *found =
        self->delimiter ? strstr(key + strlen(self->prefix), self->delimiter) : NULL;
    return found ? bytes_at(key, (size_t)(found - key) + strlen(self->delimiter)) : (bytes){0};
}

static void add(s3_page *self, const shoal_info *entry)
{
    bytes shared = common_prefix(self, entry->name);
    if (shared.data &&
        (bytes_compare(shared, self->start) <= 0 || bytes_equal(shared, buffer_bytes(self->last))))
        return;
    size_t size_bytes = self->entries->size + self->prefixes->size;
    if (room(self) == 0 || !http_may_hold_document(self->request->http, size_bytes)) {
        self->truncated = self->count > 0;
        return;
    }
    self->count++;
    self->last->size = 0;
    buffer_append(self->last, shared.data ? shared : bytes_of(entry->name));
    snprintf(self->last_id, sizeof self->last_id, "%s", shared.data ? "" : entry->id);
    if (shared.data) {
        xml_open(self->prefixes, "CommonPrefixes");
        s3_page_write_key(self, self->prefixes, "Prefix", shared);
        xml_close(self->prefixes, "CommonPrefixes");
    } else {
        self->kind->write_entry(self, self->entries, entry);
    }
}

static s3_continuation on_entries;

/* One more than fits shows whether the page is the last. */
static void fetch(s3_page *self, const char *after, const char *after_id, uint64_t most)
{
    shoal_request call = {
        .op = self->kind->op,
        .path = self->request->name.path,
        .prefix = self->prefix,
        .after = after,
        .id = after_id,
        .recursive = !self->delimiter || strcmp(self->delimiter, "/") != 0,
        .limit = (uint32_t)MIN(most, room(self) + 1),
    };
    s3_call(self->request, &call, on_entries);
}

/* Asks for twice what the last batch added, so that few of the entries that come are wasted. */
static void fetch_more(s3_page *self, const shoal_result *result, uint64_t added)
{
    const shoal_info *last = result->entry_count ? &result->entries[result->entry_count - 1] : NULL;
    bytes shared = last ? common_prefix(self, last->name) : (bytes){0};
    char *past =
        shared.data ? memory_format("%.*s" PAST_PREFIX, (int)shared.size, shared.data) : NULL;
    uint64_t most = self->delimiter ? 2 * added + 2 : S3_PAGE_MAX + 1;
    if (past && strcmp(past, result->next) > 0)
        fetch(self, past, NULL, most);
    else
        fetch(self, result->next, last && last->id[0] ? last->id : NULL, most);
    free(past);
}

static void on_entries(s3_request *request, const shoal_result *result)
{
    s3_page *self = request->state;
    if (result->status != SHOAL_OK) {
        s3_fail_on_bucket(request, result);
        return;
    }
    uint64_t before = self->count;
    for (size_t i = 0; i < result->entry_count && !self->truncated; i++)
        add(self, &result->entries[i]);
    if (self->truncated || !result->next || self->asked == 0 || http_is_abandoned(request->http))
        reply(self);
    else
        fetch_more(self, result, self->count - before);
}

static bool read_query(s3_page *self, s3_error *error)
{
    const http_exchange *http = self->request->http;
    const char *prefix = http_parameter(http, "prefix");
    const char *delimiter = http_parameter(http, "delimiter");
    const char *encoding = http_parameter(http, "encoding-type");
    self->prefix = prefix ? prefix : "";
    self->delimiter = delimiter && *delimiter ? delimiter : NULL;
    self->url_encoded = encoding != NULL;
    if (encoding && strcmp(encoding, "url") != 0)
        return s3_refuse(error, S3_INVALID_ARGUMENT, "encoding-type can only be 'url'.");
    return s3_count_parameter(self->request, self->kind->size_name, &self->asked, error);
}

void s3_page_send(s3_request *request, const s3_page_kind *kind, const char *after,
                  const char *after_id)
{
    s3_page *self = request->state = s3_new(request, sizeof *self);
    *self = (s3_page){
        .request = request,
        .kind = kind,
        .asked = S3_PAGE_MAX,
        .last = s3_buffer(request),
        .start = bytes_of(after),
        .entries = s3_buffer(request),
        .prefixes = s3_buffer(request),
    };
    s3_error error;
    if (read_query(self, &error))
        fetch(self, after, after_id, S3_PAGE_MAX + 1);
    else
        s3_reply_error(request, &error);
}

void s3_token_write(buffer *out, const char *element, bytes last)
{
    xml_open(out, element);
    size_t size = 2 * last.size + 1;
    char *hex = (char *)buffer_reserve(out, size);
    buffer_append(out, bytes_of(sodium_bin2hex(hex, size, last.data, last.size)));
    xml_close(out, element);
}

bool s3_token_read(s3_request *request, const char **after, s3_error *error)
{
    bytes hex = bytes_of(http_parameter(request->http, "continuation-token"));
    if (hex.size == 0)
        return true;
    size_t size = hex.size / 2;
    uint8_t *last = s3_new(request, size + 1);
    *after = (const char *)last;
    if (sodium_hex2bin(last, size, (const char *)hex.data, hex.size, NULL, NULL, NULL) == 0 &&
        strlen(*after) == size)
        return true;
    return s3_refuse(error, S3_INVALID_ARGUMENT, "The continuation token is not from a listing.");
}
