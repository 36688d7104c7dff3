#include "broker/s3/service.h"

#include "broker/s3/cors.h"
#include "broker/s3/metadata.h"
#include "broker/s3/routes.h"
#include "src/base/clock.h"
#include "src/base/random.h"
#include "src/base/text.h"

#include <endian.h>
#include <strings.h>

shoal_status s3_settings_check(config *file, const s3_settings *self, shoal_error *error)
{
    shoal_error cause;
    if (cors_check_origins(self->cors, &cause) != SHOAL_OK)
        return config_reject(file, "s3_cors", error, "%s", cause.message);
    if (strpbrk(self->domain, ":/*, ") || self->domain[0] == '.')
        return config_reject(file, "s3_domain", error,
                             "expected one host name such as s3.example.com, but found %s",
                             text_quote(bytes_of(self->domain)).text);
    s3_keys *keys = NULL;
    if (self->keys && s3_keys_open(self->keys, &keys, &cause) != SHOAL_OK)
        return config_reject(file, "s3_keys", error, "%s", cause.message);
    s3_keys_destroy(&keys);
    return SHOAL_OK;
}

shoal_status s3_service_init(s3_service *self, const s3_settings *settings, shoal_error *error)
{
    *self = (s3_service){settings, .signing_keys.lock = PTHREAD_MUTEX_INITIALIZER,
                         .next_id = random_id()};
    return s3_keys_open(settings->keys, &self->keys, error);
}

void s3_service_free(s3_service *self)
{
    s3_keys_destroy(&self->keys);
    pthread_mutex_destroy(&self->signing_keys.lock);
}

/* ---- What it names --------------------------------------------------------------------------- */

const char *s3_host_bucket(const s3_service *self, http_exchange *exchange)
{
    const char *host = http_header(exchange, "host");
    size_t size = host ? strcspn(host, ":") : 0;
    size_t domain_size = strlen(self->settings->domain);
    if (size <= domain_size + 1 || host[size - domain_size - 1] != '.' ||
        strncasecmp(host + size - domain_size, self->settings->domain, domain_size) != 0)
        return NULL;
    return http_keep(exchange, bytes_at(host, size - domain_size - 1));
}

static bool find_name(const s3_service *self, s3_request *request, s3_error *error)
{
    http_exchange *http = request->http;
    const char *key = http->path + 1;
    const char *bucket = s3_host_bucket(self, http);
    if (!bucket && !*key)
        return true;
    if (!bucket) {
        size_t size = strcspn(key, "/");
        bucket = http_keep(http, bytes_at(key, size));
        key += size + (key[size] == '/');
    }
    bool is_read = http_is_read(http);
    if (!is_read && strcmp(http->method, "DELETE") != 0 && !s3_check_new_key(key, error))
        return false;
    if (s3_name_make(&http->memory, bucket, *key ? key : NULL, &request->name, error))
        return true;
    if (error->code == S3_INVALID_ARGUMENT && is_read)
        error->code = S3_NO_SUCH_KEY;
    return false;
}

/* ---- Who sent it ----------------------------------------------------------------------------- */

/* SDKs presign a put with the checksum of the empty body that they were given, and Amazon lets it
 * pass. */
static bool is_placeholder(const http_field *field)
{
    digest_kind kind = checksum_in_header(field->name);
    if (kind == DIGEST_NONE)
        return false;
    digest empty = digest_of(kind, bytes_of(""));
    return strcmp(field->value, digest_base64(&empty).text) == 0;
}

/* The query may carry x-amz- headers, as that of a presigned URL does. */
static void adopt_parameters(http_exchange *http)
{
    http_fields all = {
        arena_new(&http->memory, (http->headers.count + http->query.count) * sizeof *all.items)};
    for (; all.count < http->headers.count; all.count++)
        all.items[all.count] = http->headers.items[all.count];
    for (size_t i = 0; i < http->query.count; i++) {
        const http_field *each = &http->query.items[i];
        if (strncasecmp(each->name, "x-amz-", 6) != 0 || is_placeholder(each))
            continue;
        const char *name = http_keep_lower_case(http, bytes_of(each->name));
        if (!http_field_value(all, name))
            all.items[all.count++] = (http_field){name, each->value};
    }
    http->headers = all;
}

static bool authenticate(s3_service *self, s3_request *request, s3_error *error)
{
    http_exchange *http = request->http;
    if (!signature_is_present(http))
        return true;
    signature *claim = s3_new(request, sizeof *claim);
    s3_key key;
    bool is_v2 = signature_is_v2(http);
    if (!(is_v2 ? signature_v2_parse : signature_parse)(http, clock_wall_ns() / NS_PER_S, claim,
                                                        error))
        return false;
    if (!s3_keys_find(self->keys, claim->access_key, &http->memory, &key))
        return s3_refuse(error, S3_INVALID_ACCESS_KEY_ID,
                         "The access key ID you provided does not exist in our records.");
    if (is_v2 ? !signature_v2_verify(claim, http, s3_host_bucket(self, http), key.secret, error)
              : !signature_verify(claim, http, key.secret, &self->signing_keys, error))
        return false;
    request->caller = key;
    request->signature = claim;
    if (http->query.count > 0)
        adopt_parameters(http);
    return true;
}

/* ---- Whether they may ------------------------------------------------------------------------ */

static bool authorize(const s3_request *request, const s3_route *route, s3_error *error)
{
    const s3_key *caller = &request->caller;
    const char *bucket = request->name.bucket;
    if (caller->rights == S3_NO_RIGHTS)
        return s3_refuse(error, S3_ACCESS_DENIED, "Access Denied");
    if (bucket && !s3_key_covers(caller, bytes_of(bucket)))
        return s3_refuse(error, S3_ACCESS_DENIED, "Access Denied: this key is for other buckets.");
    return caller->rights >= route->needs ||
           s3_refuse(error, S3_ACCESS_DENIED, "Access Denied: this key is read-only.");
}

/* A stranger learns nothing of a bucket that is not public, not even that it exists. */
static void serve_if_public(s3_request *request, const shoal_result *bucket)
{
    const s3_route *route = request->state;
    request->state = NULL;
    if (bucket->status == SHOAL_OK && s3_is_public(&bucket->info))
        route->handle(request);
    else if (bucket->status == SHOAL_OK || bucket->status == SHOAL_NOT_FOUND)
        s3_fail(request, S3_ACCESS_DENIED, "Access Denied");
    else
        s3_fail(request, S3_SERVICE_UNAVAILABLE, "The cluster cannot be reached.");
}

static bool serve(s3_service *self, s3_request *request, s3_error *error)
{
    http_exchange *http = request->http;
    if (!http->path || http->path[0] != '/')
        return s3_refuse(error, S3_INVALID_URI, "Couldn't parse the specified URI.");
    if (strcmp(http->method, "OPTIONS") == 0)
        return cors_answer_preflight(self->settings->cors, http, error);
    if (!authenticate(self, request, error) || !find_name(self, request, error))
        return false;
    const s3_name *name = &request->name;
    s3_level level = name->key ? S3_ON_OBJECT : name->bucket ? S3_ON_BUCKET : S3_ON_SERVICE;
    const s3_route *route = s3_route_find(http, level, error);
    if (!route)
        return false;
    bool allowed = authorize(request, route, error);
    if ((!allowed && !route->public) || !s3_check_headers(route, http, error))
        return false;
    if (allowed) {
        route->handle(request);
    } else {
        request->state = (void *)route;
        s3_call(request, &(shoal_request){SHOAL_STAT, http_format(http, "/%s", name->bucket)},
                serve_if_public);
    }
    return true;
}

void s3_handle(s3_service *self, http_exchange *exchange)
{
    s3_request *request = arena_new(&exchange->memory, sizeof *request);
    uint64_t number = htobe64(self->next_id++);
    char *id = arena_new(&exchange->memory, 2 * sizeof number + 1);
    sodium_bin2hex(id, 2 * sizeof number + 1, (const uint8_t *)&number, sizeof number);
    *request = (s3_request){exchange, .region = self->settings->region, .id = id};
    http_set_header(exchange, "x-amz-request-id", id);
    cors_set_headers(self->settings->cors, exchange);
    http_mark_headers(exchange);

    s3_error error;
    if (!serve(self, request, &error))
        s3_reply_error(request, &error);
}
