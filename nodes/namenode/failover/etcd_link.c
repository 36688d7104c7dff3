#include "nodes/namenode/failover/etcd_link.h"

#include "src/base/text.h"
#include "src/net/address.h"

#include <curl/curl.h>
#include <stdlib.h>

enum {
    PATIENCE_MS_MIN = 250,
    PATIENCE_DOUBLINGS_MAX = 3,
    REPLY_BYTES_MAX = 32 << 20,
    HTTP_OK = 200,
};

typedef struct {
    char *address;
    shoal_error failure; /* of the latest attempt */
} member;

struct etcd_link {
    const failover_settings *settings;
    etcd_persistence *goes_on;
    void *context;
    member *members;
    size_t member_count;
    size_t current;
    unsigned doublings; /* of the patience, so that an etcd that is only slow is heard in the end */
    CURL *curl;
    struct curl_slist *headers;
    buffer received;
    char curl_message[CURL_ERROR_SIZE];
};

static size_t on_data(char *data, size_t unit, size_t count, void *context)
{
    etcd_link *self = context;
    if (self->received.size + unit * count > REPLY_BYTES_MAX)
        return 0;
    buffer_append(&self->received, bytes_at(data, unit * count));
    return unit * count;
}

static bool is_wanted(const etcd_link *self)
{
    return !self->goes_on || self->goes_on(self->context);
}

static int on_progress(void *context, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                       curl_off_t up)
{
    (void)down_total, (void)down, (void)up_total, (void)up;
    return !is_wanted(context);
}

static void configure(etcd_link *self)
{
    CURL *curl = self->curl;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROXY, ""); /* whatever the environment says */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, (long)self->member_count);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, self->headers);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, self->curl_message);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, self);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_CAINFO, self->settings->etcd_ca);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL); /* no authority but that one */
    curl_easy_setopt(curl, CURLOPT_SSLCERT, self->settings->etcd_cert);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, self->settings->etcd_key);
}

etcd_link *etcd_link_new(const failover_settings *settings, etcd_persistence *goes_on,
                         void *context)
{
    etcd_link *self = memory_new(sizeof *self);
    *self = (etcd_link){.settings = settings, .goes_on = goes_on, .context = context};
    bytes rest = bytes_of(settings->etcd);
    for (bytes next; address_list_next(&rest, &next);) {
        self->members = memory_resize(self->members, (self->member_count + 1) * sizeof(member));
        self->members[self->member_count++] = (member){.address = memory_text(next)};
    }
    self->curl = memory_require(curl_easy_init());
    self->headers = memory_require(curl_slist_append(NULL, "Expect:")); /* saves a round trip */
    configure(self);
    return self;
}

etcd_link *etcd_link_like(const etcd_link *model, etcd_persistence *goes_on, void *context)
{
    etcd_link *self = etcd_link_new(model->settings, goes_on, context);
    self->current = model->current;
    return self;
}

void etcd_link_destroy(etcd_link **self)
{
    etcd_link *ending = *self;
    if (!ending)
        return;
    curl_easy_cleanup(ending->curl);
    curl_slist_free_all(ending->headers);
    for (size_t i = 0; i < ending->member_count; i++)
        free(ending->members[i].address);
    free(ending->members);
    buffer_free(&ending->received);
    free(ending);
    *self = NULL;
}

static shoal_status read_reply(const etcd_link *self, json_t **reply, shoal_error *error)
{
    long code = 0;
    curl_easy_getinfo(self->curl, CURLINFO_RESPONSE_CODE, &code);
    *reply = json_loadb((const char *)self->received.data, self->received.size, 0, NULL);
    if (code == HTTP_OK && json_object_get(*reply, "header"))
        return SHOAL_OK;
    const char *said = json_string_value(json_object_get(*reply, "error"));
    error_format(error, SHOAL_UNAVAILABLE, "it answers %ld, %s", code,
                 text_quote(said ? bytes_of(said) : buffer_bytes(&self->received)).text);
    json_decref(*reply);
    *reply = NULL;
    return SHOAL_UNAVAILABLE;
}

static shoal_status attempt(etcd_link *self, const char *path, json_t **reply, bool *in_doubt)
{
    member *target = &self->members[self->current];
    shoal_error *error = &target->failure;
    char *url = memory_format("%s://%s%s", self->settings->etcd_ca ? "https" : "http",
                              target->address, path);
    uint64_t patience_ms = MAX(self->settings->term_ms / 4, PATIENCE_MS_MIN) << self->doublings;
    curl_easy_setopt(self->curl, CURLOPT_URL, url);
    curl_easy_setopt(self->curl, CURLOPT_TIMEOUT_MS, (long)patience_ms);
    free(url);
    self->received.size = 0;
    buffer_reserve(&self->received, 1);

    CURLcode code = curl_easy_perform(self->curl);
    if (code == CURLE_OK && read_reply(self, reply, error) == SHOAL_OK) {
        error->status = SHOAL_OK;
        return SHOAL_OK;
    }
    if (code != CURLE_OK)
        error_format(error, SHOAL_UNAVAILABLE, "%s",
                     *self->curl_message ? self->curl_message : curl_easy_strerror(code));
    long sent_bytes = 0;
    curl_easy_getinfo(self->curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    *in_doubt |= sent_bytes > 0;
    error_prefix(error, "etcd at %s", target->address);
    return code == CURLE_OPERATION_TIMEDOUT ? SHOAL_TIMEOUT : SHOAL_UNAVAILABLE;
}

shoal_status etcd_link_post(etcd_link *self, const char *path, const json_t *request,
                            json_t **reply, bool *in_doubt, shoal_error *error)
{
    char *body = memory_require(json_dumps(request, JSON_COMPACT));
    curl_easy_setopt(self->curl, CURLOPT_POSTFIELDS, body);
    shoal_status status = error_set(error, SHOAL_UNAVAILABLE, "the call to etcd was abandoned");
    bool timed_out = false;
    for (size_t i = 0; i < self->member_count && is_wanted(self); i++) {
        status = attempt(self, path, reply, in_doubt);
        if (status == SHOAL_OK)
            break;
        timed_out |= status == SHOAL_TIMEOUT;
        status = error_copy(error, &self->members[self->current].failure);
        etcd_link_move_on(self);
    }
    if (status == SHOAL_OK)
        self->doublings = 0;
    else if (timed_out)
        self->doublings = MIN(self->doublings + 1, PATIENCE_DOUBLINGS_MAX);
    free(body);
    return status;
}

void etcd_link_move_on(etcd_link *self)
{
    self->current = (self->current + 1) % self->member_count;
}

const char *etcd_link_ailment(const etcd_link *self)
{
    for (size_t i = 0; i < self->member_count; i++)
        if (self->members[i].failure.status != SHOAL_OK)
            return self->members[i].failure.message;
    return NULL;
}
