#include "nodes/namenode/failover/etcd.h"

#include <openssl/evp.h>
#include <stdlib.h>

enum { MEMORY_BLOCK_BYTES = 4096 };

/* ---- The gateway's JSON: bytes are in base64, numbers in strings, and zeros left out --------- */

static json_t *encode(bytes plain)
{
    if (!plain.data)
        return NULL;
    unsigned char *text = memory_resize(NULL, howmany(plain.size, 3) * 4 + 1);
    int size = EVP_EncodeBlock(text, plain.data, (int)plain.size);
    json_t *encoded = memory_require(json_stringn_nocheck((const char *)text, (size_t)size));
    free(text);
    return encoded;
}

/* Terminated. Absent if it is not base64. */
static bytes decode(const json_t *encoded, arena *memory)
{
    const char *text = encoded ? json_string_value(encoded) : "";
    size_t text_size = json_string_length(encoded);
    if (!text || text_size % 4 != 0)
        return (bytes){0};
    unsigned char *plain = arena_new(memory, text_size / 4 * 3 + 1);
    int size = EVP_DecodeBlock(plain, (const unsigned char *)text, (int)text_size);
    /* It counts the padding too. */
    for (size_t i = 1; i <= 2 && size > 0 && text[text_size - i] == '='; i++)
        size--;
    return size < 0 ? (bytes){0} : bytes_at(plain, (size_t)size);
}

static int64_t number_in(const json_t *object, const char *name)
{
    const char *digits = json_string_value(json_object_get(object, name));
    return digits ? strtoll(digits, NULL, 10) : 0;
}

/* ---- Requests -------------------------------------------------------------------------------- */

void etcd_begin(etcd_transaction *self)
{
    *self = (etcd_transaction){0};
    self->request = memory_require(json_pack("{s[]s[]s[]}", "compare", "success", "failure"));
    arena_init(&self->memory, MEMORY_BLOCK_BYTES);
}

void etcd_end(etcd_transaction *self)
{
    json_decref(self->request);
    arena_free(&self->memory);
}

static void add(etcd_transaction *self, const char *list, json_t *element)
{
    json_array_append_new(json_object_get(self->request, list), memory_require(element));
}

void etcd_if_value(etcd_transaction *self, const char *key, bytes value)
{
    add(self, "compare",
        json_pack("{sssoso}", "target", "VALUE", "key", encode(bytes_of(key)), "value",
                  encode(value)));
}

void etcd_if_revision(etcd_transaction *self, const char *key, int64_t revision)
{
    add(self, "compare",
        json_pack("{sssosI}", "target", "MOD", "key", encode(bytes_of(key)), "mod_revision",
                  (json_int_t)revision));
}

static json_t *range_step(const char *verb, const char *key, const char *end)
{
    return json_pack("{s{soso*}}", verb, "key", encode(bytes_of(key)), "range_end",
                     encode(bytes_of(end)));
}

void etcd_get(etcd_transaction *self, const char *key, const char *end)
{
    add(self, "success", range_step("request_range", key, end));
}

void etcd_peek(etcd_transaction *self, const char *key)
{
    add(self, "success",
        json_pack("{s{sosb}}", "request_range", "key", encode(bytes_of(key)), "serializable",
                  true));
}

void etcd_put(etcd_transaction *self, const char *key, bytes value)
{
    add(self, "success",
        json_pack("{s{soso}}", "request_put", "key", encode(bytes_of(key)), "value",
                  encode(value)));
}

void etcd_delete(etcd_transaction *self, const char *key, const char *end)
{
    add(self, "success", range_step("request_delete_range", key, end));
}

void etcd_else_get(etcd_transaction *self, const char *key)
{
    add(self, "failure", range_step("request_range", key, NULL));
}

/* ---- Replies --------------------------------------------------------------------------------- */

static const json_t *pairs_of_step(const json_t *steps, size_t index)
{
    return json_object_get(json_object_get(json_array_get(steps, index), "response_range"), "kvs");
}

static shoal_status read_pairs(etcd_transaction *self, const json_t *steps, shoal_error *error)
{
    size_t count = 0;
    for (size_t step = 0; step < json_array_size(steps); step++)
        count += json_array_size(pairs_of_step(steps, step));
    etcd_pair *next = arena_new(&self->memory, count * sizeof *next);
    self->pairs.items = next;
    self->pairs.count = 0;

    for (size_t step = 0; step < json_array_size(steps); step++) {
        const json_t *pairs = pairs_of_step(steps, step);
        for (size_t i = 0; i < json_array_size(pairs); i++, next++) {
            const json_t *pair = json_array_get(pairs, i);
            next->key = (const char *)decode(json_object_get(pair, "key"), &self->memory).data;
            next->value = decode(json_object_get(pair, "value"), &self->memory);
            next->revision = number_in(pair, "mod_revision");
            if (!next->key || !next->value.data)
                return error_set(error, SHOAL_UNAVAILABLE, "etcd's reply is not in base64");
            self->pairs.count++;
        }
    }
    return SHOAL_OK;
}

shoal_status etcd_run(etcd_transaction *self, etcd_link *link, shoal_error *error)
{
    json_t *reply;
    shoal_status status =
        etcd_link_post(link, "/v3/kv/txn", self->request, &reply, &self->in_doubt, error);
    if (status != SHOAL_OK)
        return status;
    self->succeeded = json_is_true(json_object_get(reply, "succeeded"));
    self->revision = number_in(json_object_get(reply, "header"), "revision");
    status = read_pairs(self, json_object_get(reply, "responses"), error);
    self->in_doubt |= status != SHOAL_OK;
    json_decref(reply);
    return status;
}

etcd_pair etcd_find(const etcd_transaction *self, const char *key)
{
    for (size_t i = 0; i < self->pairs.count; i++)
        if (strcmp(self->pairs.items[i].key, key) == 0)
            return self->pairs.items[i];
    return (etcd_pair){.key = key};
}

shoal_status etcd_compact(etcd_link *link, int64_t revision, shoal_error *error)
{
    json_t *request = memory_require(json_pack("{sI}", "revision", (json_int_t)revision));
    json_t *reply = NULL;
    shoal_status status =
        etcd_link_post(link, "/v3/kv/compaction", request, &reply, &(bool){false}, error);
    json_decref(request);
    json_decref(reply);
    return status;
}
