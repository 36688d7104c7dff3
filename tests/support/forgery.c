#include "tests/support/forgery.h"

#include "broker/zeromq/commands.h"
#include "src/protocol/admin.h"
#include "src/protocol/chunks.h"
#include "src/protocol/control.h"
#include "src/protocol/mirror.h"
#include "src/protocol/names.h"
#include "src/protocol/placement.h"
#include "src/protocol/status.h"

#include <stdio.h>

const operation *const every_operation[] = {
    &op_ping,
    &op_stats,
    &op_keys,
    &op_lookup,
    &op_layout,
    &op_list,
    &op_session,
    &op_commit,
    &op_mkdir,
    &op_set_attributes,
    &op_upload_begin,
    &op_rename,
    &op_remove,
    &op_upload_renew,
    &op_upload_abort,
    &op_upload_part,
    &op_upload_commit,
    &op_lease,
    &op_locate,
    &op_complain,
    &op_status,
    &op_announce,
    &op_heartbeat,
    &op_check,
    &op_check_progress,
    &op_lost,
    &op_drain,
    &op_drain_progress,
    &op_undrain,
    &op_forget,
    &op_replace_disk,
    &op_write,
    &op_read,
    &op_chunk_file,
    &op_fetch,
    &op_open,
    &op_seal,
    &op_drop,
    &op_mend,
    &op_adopt_disks,
    &op_mirror_list,
    &op_mirror_read,
    &op_mirror_append,
    &op_mirror_keep,
    &op_resume_reclaim,
    &op_leader,
    &op_list_keys,
    &op_list_multiparts,
    &op_list_parts,
    &op_trash_list,
    &op_trash_restore,
    &op_trash_empty,
    &op_remove_marker,
    &op_multipart_begin,
    &op_multipart_complete,
    &op_multipart_abort,
};
const size_t every_operation_count = COUNT_OF(every_operation);

static bool chance(forger *self, unsigned percent)
{
    return prng_below(&self->random, 100) < percent;
}

static bool is_named(const wire_field *field, const char *name)
{
    return strcmp(field->name, name) == 0;
}

static void begin(forger *self)
{
    self->header.size = self->data.size = 0;
    self->serial++;
}

void forger_free(forger *self)
{
    buffer_free(&self->header);
    buffer_free(&self->data);
}

/* ---- Values ---------------------------------------------------------------------------------- */

static void append_noise(forger *self, buffer *out, size_t size)
{
    prng_fill(&self->random, buffer_reserve(out, size), size);
    out->size += size;
}

/* A power of two, or next to one: every limit is. */
static uint64_t edge_number(forger *self, unsigned bits)
{
    uint64_t power = chance(self, 25) ? 0 : UINT64_C(1) << prng_below(&self->random, bits);
    return (power + prng_below(&self->random, 3) - 1) & UINT64_MAX >> (64 - bits);
}

static void put_wild_text(forger *self)
{
    static const char *const pieces[] = {"a", "/", "/a", "/..", "\n\033[2J", "\xff", "%n", "0"};
    bytes piece = bytes_of(pieces[prng_below(&self->random, COUNT_OF(pieces))]);
    buffer text = {0};
    buffer_reserve(&text, 1)[0] = 0;
    for (uint64_t size = chance(self, 80) ? edge_number(self, 6) : edge_number(self, 13);
         text.size < size;)
        buffer_append(&text, chance(self, 1) ? bytes_at("\0", size % 2) : piece);
    wire_put_text(&self->header, buffer_bytes(&text));
    buffer_free(&text);
}

static void put_other_type(forger *self)
{
    static const msgpack_object values[] = {
        {MSGPACK_OBJECT_NIL},
        {MSGPACK_OBJECT_BOOLEAN},
        {MSGPACK_OBJECT_NEGATIVE_INTEGER, {.i64 = -1}},
        {MSGPACK_OBJECT_NEGATIVE_INTEGER, {.i64 = INT64_MIN}},
        {MSGPACK_OBJECT_FLOAT64, {.f64 = 0x1p63}},
        {MSGPACK_OBJECT_FLOAT64, {.f64 = __builtin_nan("")}},
        {MSGPACK_OBJECT_ARRAY},
        {MSGPACK_OBJECT_MAP},
    };
    wire_put_any(&self->header, &values[prng_below(&self->random, COUNT_OF(values))]);
}

static bool put_hint(forger *self, const wire_field *field)
{
    for (const forgery_hint *hint = self->hints; hint && hint->field; hint++) {
        if (!is_named(field, hint->field) || chance(self, 10))
            continue;
        if (hint->text.data)
            wire_put_text(&self->header, hint->text);
        else
            wire_put_number(&self->header, hint->number);
        return true;
    }
    return false;
}

static void put_text(forger *self, const wire_field *field)
{
    char path[32];
    unsigned choice = (unsigned)prng_below(&self->random, 64);
    (void)snprintf(path, sizeof path, choice < 16 ? "/forged/%u" : "/forged/%u/%u", choice % 8,
                   choice / 8);
    bool is_optional = is_named(field, "if_version") || is_named(field, "token") ||
                       is_named(field, "target") || is_named(field, "id");
    wire_put_text(&self->header, bytes_of(is_optional && chance(self, 80) ? NULL : path));
}

static void put_struct(forger *self, const wire_schema *schema);

static void put_list(forger *self, const wire_schema *schema, size_t count)
{
    wire_put_array(&self->header, count);
    while (count--)
        put_struct(self, schema);
}

static void put_pairs(forger *self, size_t count)
{
    wire_put_map(&self->header, count);
    for (size_t i = 0; i < 2 * count; i++)
        put_struct(self, &wire_text);
}

static void put_field(forger *self, const wire_field *field)
{
    /* A high floor ends its session's usefulness, and with it the reach of every later change. */
    bool wild = chance(self, self->wild_percent) && (!is_named(field, "floor") || chance(self, 2));
    if (wild && chance(self, 15)) {
        put_other_type(self);
        return;
    }
    if (!wild && put_hint(self, field))
        return;
    uint64_t few = prng_below(&self->random, 3);
    switch (field->type) {
    case WIRE_BOOL:
        wire_put_bool(&self->header, chance(self, 50));
        break;
    case WIRE_TEXT:
    case WIRE_BINARY:
        wild ? put_wild_text(self) : put_text(self, field);
        break;
    case WIRE_DATA:
        append_noise(self, &self->data, 100 * few);
        wire_put_number(&self->header, wild ? edge_number(self, 64) : 100 * few);
        break;
    case WIRE_PAIRS:
        put_pairs(self, wild ? edge_number(self, 7) : few);
        break;
    case WIRE_STRUCT:
        put_struct(self, field->schema);
        break;
    case WIRE_LIST:
        put_list(self, field->schema, wild ? edge_number(self, 5) : few);
        break;
    default:
        wire_put_number(&self->header, wild ? edge_number(self, field->type == WIRE_U32 ? 32 : 64)
                                       : is_named(field, "number") ? self->serial++
                                                                   : few);
    }
}

static void put_struct(forger *self, const wire_schema *schema)
{
    if (!schema->bare)
        wire_put_array(&self->header, schema->field_count);
    for (size_t i = 0; i < schema->field_count; i++)
        put_field(self, &schema->fields[i]);
}

/* ---- Messages -------------------------------------------------------------------------------- */

void forge_record(forger *self, const wire_schema *schema)
{
    begin(self);
    put_struct(self, schema);
}

static void put_envelope(forger *self, size_t field_count)
{
    begin(self);
    wire_put_array(&self->header, field_count);
    wire_put_number(&self->header, PROTOCOL_VERSION);
    wire_put_number(&self->header, self->serial);
}

void forge_request(forger *self, const operation *op)
{
    put_envelope(self, 4);
    wire_put_text(&self->header, bytes_of(op->name));
    put_list(self, op->item, chance(self, self->wild_percent / 4) ? edge_number(self, 4) : 1);
}

void forge_reply(forger *self, const operation *op)
{
    put_envelope(self, 3);
    wire_put_array(&self->header, 2);
    put_struct(self, op->result);
    message_put_failure(&self->header, &(shoal_error){SHOAL_BUSY, "try again"});
}

/* A map of the command's fields, with room for `more` members after them. */
static void put_arguments(forger *self, const command *what, size_t more)
{
    uint64_t some = prng_next(&self->random);
    uint64_t chosen = what->required | (what->optional & some & some >> 32);
    wire_put_map(&self->header, (size_t)__builtin_popcountll(chosen) + more);
    for (size_t i = 0; i < arguments_schema.field_count; i++) {
        if (!(chosen >> i & 1))
            continue;
        wire_field member = arguments_schema.fields[i];
        wire_put_text(&self->header, bytes_of(member.name));
        member.type = i == FIELD_SIZE ? WIRE_DATA : member.type;
        put_field(self, &member);
    }
}

void forge_broker_request(forger *self, size_t number)
{
    const command *what = &broker_commands[number % broker_command_count];
    begin(self);
    if (what->batch) {
        size_t count = chance(self, self->wild_percent) ? edge_number(self, 5) : 2;
        wire_put_map(&self->header, 3);
        wire_put_text(&self->header, bytes_of("files"));
        wire_put_array(&self->header, count);
        while (count--)
            put_arguments(self, what, 0);
    } else {
        put_arguments(self, what, 2);
        append_noise(self, &self->data, what->takes_data ? 100 : 0);
    }
    wire_put_text(&self->header, bytes_of("op"));
    wire_put_text(&self->header, bytes_of(what->name));
    bool timed = chance(self, self->wild_percent);
    wire_put_text(&self->header, bytes_of(timed ? "timeout_ms" : "id"));
    wire_put_number(&self->header, edge_number(self, 64));
}

void forge_damage(forger *self)
{
    buffer *header = &self->header;
    for (uint64_t left = 1 + prng_below(&self->random, 3); left > 0 && header->size > 1; left--) {
        size_t at = prng_below(&self->random, header->size);
        if (chance(self, 80))
            header->data[at] = (uint8_t)prng_next(&self->random);
        else if (chance(self, 50))
            memmove(header->data + at, header->data + at + 1, --header->size - at);
        else
            header->size = at + 1;
    }
    for (uint8_t *colon; (colon = memchr(header->data, ':', header->size));)
        *colon = ';';
}

void forge_noise(forger *self)
{
    begin(self);
    append_noise(self, &self->header, 1 + prng_below(&self->random, 200));
    append_noise(self, &self->data, prng_below(&self->random, 3));
}
