/* What a request's signature ought to be. */
#include "broker/s3/signature/signature.h"

#include "broker/http/syntax.h"

#include <stdlib.h>

#define EMPTY_SHA256 "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

/* ---- The canonical request ------------------------------------------------------------------- */

static void add_line(buffer *out, bytes text)
{
    buffer_append(out, text);
    buffer_append(out, bytes_of("\n"));
}

static const char *escaped(const char *text)
{
    buffer out = {0};
    http_escape(&out, bytes_of(text), false);
    *buffer_reserve(&out, 1) = 0;
    return (const char *)out.data;
}

static void add_query(buffer *out, http_fields query)
{
    http_field *sorted = memory_new((query.count + 1) * sizeof *sorted);
    size_t count = 0;
    for (const http_field *each = query.items; each != query.items + query.count; each++)
        if (strcmp(each->name, "X-Amz-Signature") != 0)
            sorted[count++] = (http_field){escaped(each->name), escaped(each->value)};
    http_fields_sort((http_fields){sorted, count});
    for (size_t i = 0; i < count; i++) {
        buffer_append(out, bytes_of(i ? "&" : ""));
        buffer_append(out, bytes_of(sorted[i].name));
        buffer_append(out, bytes_of("="));
        buffer_append(out, bytes_of(sorted[i].value));
        free((char *)sorted[i].name);
        free((char *)sorted[i].value);
    }
    free(sorted);
}

/* Each run of blanks counts as one space. */
static void add_header(buffer *out, const http_field *header)
{
    buffer_append(out, bytes_of(header->name));
    buffer_append(out, bytes_of(":"));
    for (const char *at = header->value; *at;) {
        size_t word = strcspn(at, " \t");
        buffer_append(out, bytes_at(at, word));
        at += word + strspn(at + word, " \t");
        if (*at)
            buffer_append(out, bytes_of(" "));
    }
    buffer_append(out, bytes_of("\n"));
}

/* False if the names do not ascend, which also keeps one long header from being added often. */
static bool add_headers(buffer *out, bytes names, http_fields headers)
{
    bytes previous = {0};
    for (bytes name; http_list_next(&names, ';', &name); previous = name) {
        if (bytes_compare(previous, name) >= 0)
            return false;
        size_t i = 0;
        while (i < headers.count && !bytes_equal(bytes_of(headers.items[i].name), name))
            i++;
        if (i < headers.count) {
            add_header(out, &headers.items[i]);
        } else {
            buffer_append(out, name);
            add_line(out, bytes_of(":"));
        }
    }
    return true;
}

/* All but its first two lines, the method and the path. */
static bool add_canonical_rest(buffer *out, const signature *self, const http_exchange *request)
{
    if (request->query.count > 0)
        add_query(out, request->query);
    add_line(out, bytes_of(""));
    if (!add_headers(out, self->signed_headers, request->headers))
        return false;
    add_line(out, bytes_of(""));
    add_line(out, self->signed_headers);
    buffer_append(out, bytes_of(self->payload));
    return true;
}

static digest hash_request(const char *method, bytes path, bytes rest)
{
    const bytes pieces[] = {bytes_of(method), bytes_of("\n"), path, bytes_of("\n"), rest};
    digester hash;
    digester_start(&hash, DIGEST_SHA256);
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        digester_add(&hash, pieces[i]);
    return digester_finish(&hash);
}

/* ---- Keys ------------------------------------------------------------------------------------ */

static digest sign(signing_key key, const bytes *lines, size_t count)
{
    digest out = {DIGEST_SHA256};
    for (size_t i = 0; i < count; i++) {
        if (i > 0)
            crypto_auth_hmacsha256_update(&key, (const uint8_t *)"\n", 1);
        crypto_auth_hmacsha256_update(&key, lines[i].data, lines[i].size);
    }
    crypto_auth_hmacsha256_final(&key, out.data);
    return out;
}

static signing_key derive_key(const char *secret, bytes scope)
{
    signing_key key;
    char *first = memory_format("AWS4%s", secret);
    crypto_auth_hmacsha256_init(&key, (const uint8_t *)first, strlen(first));
    free(first);
    for (size_t start = 0, end = 0; end <= scope.size; end++) {
        if (end < scope.size && scope.data[end] != '/')
            continue;
        bytes step = bytes_slice(scope, start, end - start);
        digest next = sign(key, &step, 1);
        crypto_auth_hmacsha256_init(&key, next.data, sizeof next.data);
        start = end + 1;
    }
    return key;
}

static signing_key find_key(signing_key_cache *cache, const char *secret, bytes scope)
{
    digest source = hash_request(secret, scope, bytes_of(""));
    size_t slot = source.data[0] % COUNT_OF(cache->slots);
    pthread_mutex_lock(&cache->lock);
    if (!digest_equal(&cache->slots[slot].source, &source)) {
        cache->slots[slot].source = source;
        cache->slots[slot].key = derive_key(secret, scope);
    }
    signing_key key = cache->slots[slot].key;
    pthread_mutex_unlock(&cache->lock);
    return key;
}

/* ---- Verifying ------------------------------------------------------------------------------- */

static bool signs_request(const signature *self, const char *method, bytes path, bytes rest)
{
    digest hash = hash_request(method, path, rest);
    digest_text hex = digest_hex(&hash);
    bytes lines[] = {bytes_of("AWS4-HMAC-SHA256"), bytes_of(self->time), self->scope,
                     bytes_of(hex.text)};
    digest wanted = sign(self->key, lines, COUNT_OF(lines));
    return digest_equal(&wanted, &self->value);
}

bool signature_verify(signature *self, const http_exchange *request, const char *secret,
                      signing_key_cache *cache, s3_error *error)
{
    self->key = find_key(cache, secret, self->scope);
    buffer rest = {0};
    buffer path = {0};
    buffer_reserve(&rest, 512);
    bool matches = add_canonical_rest(&rest, self, request);
    /* Most clients send the path as they signed it. A proxy may have escaped it differently. */
    bytes as_sent = bytes_at(request->target, strcspn(request->target, "?"));
    if (matches && !signs_request(self, request->method, as_sent, buffer_bytes(&rest))) {
        http_escape(&path, bytes_of(request->path), true);
        matches = signs_request(self, request->method, buffer_bytes(&path), buffer_bytes(&rest));
    }
    buffer_free(&rest);
    buffer_free(&path);
    return matches || s3_refuse(error, S3_SIGNATURE_DOES_NOT_MATCH,
                                "The request signature we calculated does not match the signature "
                                "you provided. Check your key and signing method.");
}

static bool verify_link(signature *self, bool is_trailer, const digest *content, bytes claimed)
{
    digest_text previous = digest_hex(&self->value);
    digest_text hex = digest_hex(content);
    bytes lines[] = {bytes_of(is_trailer ? "AWS4-HMAC-SHA256-TRAILER" : "AWS4-HMAC-SHA256-PAYLOAD"),
                     bytes_of(self->time),
                     self->scope,
                     bytes_of(previous.text),
                     bytes_of(is_trailer ? hex.text : EMPTY_SHA256),
                     bytes_of(hex.text)};
    self->value = sign(self->key, lines, COUNT_OF(lines) - is_trailer);
    digest given;
    return digest_from_hex(DIGEST_SHA256, claimed, &given) && digest_equal(&given, &self->value);
}

bool signature_verify_chunk(signature *self, const digest *content, bytes claimed)
{
    return verify_link(self, false, content, claimed);
}

bool signature_verify_trailer(signature *self, const digest *content, bytes claimed)
{
    return verify_link(self, true, content, claimed);
}
