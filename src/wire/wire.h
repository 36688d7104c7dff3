/*
 * Structs to msgpack and back, driven by a table of their fields.
 *
 * A struct travels as an array in field order (compact; for the direct protocol and stored
 * records) or as a map by field name (for the broker). Nil or a missing field decodes as zero. An
 * array may have more fields than we know, so new ones can be added at the end; an unknown name in
 * a map is an error. Decoding trusts nothing, and what it gives points into the input.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/buffer.h"
#include "src/base/error.h"

#include <msgpack/object.h>

/* What decoding one header may cost: it holds at most this many values, nested this deep. */
enum { WIRE_VALUES_MAX = 1 << 18, WIRE_DEPTH_MAX = 16 };

#define ARRAY_OF(type)     \
    struct {               \
        const type *items; \
        size_t count;      \
    }

typedef struct {
    bool present;
    int64_t value;
} optional_int;

typedef struct {
    bytes name;
    bytes value;
} text_pair;

typedef ARRAY_OF(text_pair) text_pairs;
typedef ARRAY_OF(bytes) text_list;
typedef ARRAY_OF(uint64_t) number_list;

/* Whole numbers are accepted in any msgpack number type, and text and binary in either type. */
typedef enum {
    WIRE_BOOL,         /* bool */
    WIRE_U32,          /* uint32_t */
    WIRE_U64,          /* uint64_t */
    WIRE_I64,          /* int64_t */
    WIRE_OPTIONAL_INT, /* optional_int; nil when not present */
    WIRE_DOUBLE,       /* double */
    WIRE_TEXT,         /* bytes: a string, or a binary if it is not UTF-8; nil when absent */
    WIRE_BINARY,       /* bytes: a binary; nil when absent */
    WIRE_DATA,         /* bytes: their size here, and themselves next in the data frame */
    WIRE_PAIRS,        /* text_pairs: a map */
    WIRE_STRUCT,       /* the struct that `schema` describes */
    WIRE_LIST,         /* ARRAY_OF what `schema` describes */
    WIRE_ANY,          /* msgpack_object */
} wire_type;

typedef struct wire_schema wire_schema;

typedef struct {
    const char *name;
    wire_type type;
    size_t offset;
    const wire_schema *schema;
} wire_field;

struct wire_schema {
    size_t size;
    const wire_field *fields;
    size_t field_count; /* at most 64 */
    bool bare;          /* one field, sent without an array or map around it */
};

#define WIRE_FIELD(owner, member, wire_type)                                    \
    {                                                                           \
        .name = #member, .type = (wire_type), .offset = offsetof(owner, member) \
    }
#define WIRE_NESTED(owner, member, wire_type, inner)                                               \
    {                                                                                              \
        .name = #member, .type = (wire_type), .offset = offsetof(owner, member), .schema = (inner) \
    }
#define WIRE_SCHEMA(owner, table)                                                \
    {                                                                            \
        .size = sizeof(owner), .fields = (table), .field_count = COUNT_OF(table) \
    }

extern const wire_schema wire_empty;  /* no fields */
extern const wire_schema wire_text;   /* for a WIRE_LIST that is a text_list */
extern const wire_schema wire_number; /* for a WIRE_LIST that is a number_list */

/* ---- Encoding. Each call appends to `out`. --------------------------------------------------- */

/* As an array. `data` takes the WIRE_DATA fields, and may be NULL if there are none. */
void wire_put(buffer *out, buffer *data, const wire_schema *schema, const void *value);

/* As a map, and so the structs inside it. */
void wire_put_named(buffer *out, buffer *data, const wire_schema *schema, const void *value);

/* Only the names and values, for a map that the caller has begun with room for them. */
void wire_put_members(buffer *out, buffer *data, const wire_schema *schema, const void *value);

void wire_put_array(buffer *out, size_t count);
void wire_put_map(buffer *out, size_t count);
void wire_put_bool(buffer *out, bool value);
void wire_put_number(buffer *out, uint64_t value);
void wire_put_text(buffer *out, bytes text);
void wire_put_any(buffer *out, const msgpack_object *value);

/* ---- Decoding. Bad input is SHOAL_INVALID or SHOAL_TOO_LARGE, naming the field. -------------- */

/* Parses exactly one value, refusing counts that `input` could not hold before allocating. */
shoal_status wire_parse(bytes input, arena *memory, msgpack_object *value, shoal_error *error);

/* About the most memory that a parsed value and its decoded form take. One byte of input can become
 * a whole struct, so the input's size is no guide. */
enum { WIRE_ELEMENT_BYTES_MAX = 96 }; /* of a struct in a request's list */
size_t wire_footprint(const msgpack_object *value);

/* Looks in a map that wire_parse() may have refused for a member that is a scalar, so that even the
 * reply to a broken request can repeat its ID. */
bool wire_find(bytes input, const char *name, arena *memory, msgpack_object *value);

/* Fills `out` from an array. WIRE_DATA fields are taken off the front of `*data`, which may be NULL
 * if there are none. */
shoal_status wire_get(const msgpack_object *value, bytes *data, const wire_schema *schema,
                      arena *memory, void *out, shoal_error *error);

/* The same from a map. `present`, if not NULL, gets bit n set when field n was given and not nil.
 */
shoal_status wire_get_named(const msgpack_object *value, bytes *data, const wire_schema *schema,
                            arena *memory, void *out, uint64_t *present, shoal_error *error);

/* wire_parse() and then wire_get(), for a stored record. */
shoal_status wire_decode(bytes input, const wire_schema *schema, arena *memory, void *out,
                         shoal_error *error);

/* Copies `value` to `out`, with all that it points to going into `memory`. Each run of bytes gets
 * a terminator. WIRE_ANY fields are not supported. */
void wire_copy(const wire_schema *schema, const void *value, arena *memory, void *out);
