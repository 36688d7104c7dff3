/*
 * Bytes to msgpack objects. msgpack-c allocates from the count in an array's header, so that five
 * bytes could reserve gigabytes; we first walk the input and see that every value promised is
 * there.
 */
#include "src/wire/wire.h"

#include <msgpack/unpack.h>

/* What follows a type byte: a big-endian count of `count_size` bytes, then `fixed_size` bytes, then
 * for each of the count either one byte or `values_each` values. */
typedef struct {
    uint8_t count_size;
    uint8_t fixed_size;
    uint8_t values_each;
} shape;

enum { FIRST_SHAPED_TYPE = 0xc0, FIRST_NEGATIVE_TYPE = 0xe0 };

/* clang-format off */
static const shape shapes[FIRST_NEGATIVE_TYPE - FIRST_SHAPED_TYPE] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, unused, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* binaries */
    {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* extensions */
    {0, 4, 0}, {0, 8, 0},                                   /* floats */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* unsigned */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* signed */
    {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* extensions of fixed size */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* strings */
    {2, 0, 1}, {4, 0, 1},                                   /* arrays */
    {2, 0, 2}, {4, 0, 2},                                   /* maps */
};
/* clang-format on */

/* Steps over one value's own bytes, and gives how many values it contains. */
static bool step_over(bytes input, size_t *offset, uint64_t *children)
{
    *children = 0;
    if (*offset == input.size)
        return false;
    uint8_t type = input.data[(*offset)++];
    if (type < 0x80 || type >= FIRST_NEGATIVE_TYPE)
        return true;

    shape form = {.values_each = type < 0x90 ? 2 : type < 0xa0};
    uint64_t count = type & (type < 0xa0 ? 0x0f : 0x1f);
    if (type >= FIRST_SHAPED_TYPE) {
        form = shapes[type - FIRST_SHAPED_TYPE];
        if (form.count_size > input.size - *offset)
            return false;
        count = 0;
        for (unsigned i = 0; i < form.count_size; i++)
            count = count << 8 | input.data[(*offset)++];
    }
    uint64_t size = form.fixed_size + (form.values_each ? 0 : count);
    if (size > input.size - *offset)
        return false;
    *offset += size;
    *children = count * form.values_each;
    return true;
}

static shoal_status check_counts(bytes input, shoal_error *error)
{
    uint64_t left[WIRE_DEPTH_MAX + 1] = {1};
    size_t depth = 0;
    size_t offset = 0;
    uint64_t values = 1;
    while (depth > 0 || left[0] > 0) {
        if (left[depth] == 0) {
            depth--;
            continue;
        }
        left[depth]--;
        uint64_t children;
        if (!step_over(input, &offset, &children) || children > input.size - offset)
            return error_set(error, SHOAL_INVALID, "not msgpack: it ends in the middle of a value");
        if (children == 0)
            continue;
        values += children;
        if (values > WIRE_VALUES_MAX)
            return error_set(error, SHOAL_TOO_LARGE, "more than %d values", WIRE_VALUES_MAX);
        if (depth == WIRE_DEPTH_MAX)
            return error_set(error, SHOAL_INVALID, "nested more than %d deep", WIRE_DEPTH_MAX);
        left[++depth] = children;
    }
    if (offset != input.size)
        return error_set(error, SHOAL_INVALID, "not one msgpack value: %zu bytes follow the first",
                         input.size - offset);
    return SHOAL_OK;
}

shoal_status wire_parse(bytes input, arena *memory, msgpack_object *value, shoal_error *error)
{
    shoal_status status = check_counts(input, error);
    if (status != SHOAL_OK)
        return status;
    size_t offset = 0;
    if (msgpack_unpack((const char *)input.data, input.size, &offset, memory, value) !=
        MSGPACK_UNPACK_SUCCESS)
        return error_set(error, SHOAL_INVALID, "not msgpack: bad type at byte %zu", offset);
    return SHOAL_OK;
}

size_t wire_footprint(const msgpack_object *value)
{
    size_t size_bytes = sizeof *value + sizeof(bytes);
    if (value->type == MSGPACK_OBJECT_ARRAY) {
        size_bytes += WIRE_ELEMENT_BYTES_MAX;
        for (size_t i = 0; i < value->via.array.size; i++)
            size_bytes += wire_footprint(&value->via.array.ptr[i]);
    } else if (value->type == MSGPACK_OBJECT_MAP) {
        for (size_t i = 0; i < value->via.map.size; i++)
            size_bytes += wire_footprint(&value->via.map.ptr[i].key) +
                          wire_footprint(&value->via.map.ptr[i].val);
    }
    return size_bytes;
}

/* The bytes of the value at `*offset`, however deep; absent if it is cut short. */
static bytes take_value(bytes input, size_t *offset, bool *scalar)
{
    size_t start = *offset;
    *scalar = true;
    for (uint64_t left = 1, children; left > 0; left += children - 1) {
        if (!step_over(input, offset, &children) || children > input.size - *offset)
            return bytes_at(NULL, 0);
        *scalar &= children == 0;
    }
    return bytes_slice(input, start, *offset - start);
}

bool wire_find(bytes input, const char *name, arena *memory, msgpack_object *value)
{
    enum { MEMBERS_SEARCHED = 64 };
    size_t offset = 0;
    uint64_t children;
    if (!step_over(input, &offset, &children))
        return false;
    bool is_map = (input.data[0] & 0xf0) == 0x80 || input.data[0] == 0xde || input.data[0] == 0xdf;
    for (uint64_t i = 0; is_map && i < MIN(children / 2, MEMBERS_SEARCHED); i++) {
        bool scalar;
        bytes key = take_value(input, &offset, &scalar);
        bool wanted =
            key.data && scalar && wire_parse(key, memory, value, NULL) == SHOAL_OK &&
            value->type == MSGPACK_OBJECT_STR &&
            bytes_equal(bytes_at(value->via.str.ptr, value->via.str.size), bytes_of(name));
        bytes member = key.data ? take_value(input, &offset, &scalar) : key;
        if (!member.data)
            break;
        if (wanted)
            return scalar && wire_parse(member, memory, value, NULL) == SHOAL_OK &&
                   value->type != MSGPACK_OBJECT_ARRAY && value->type != MSGPACK_OBJECT_MAP;
    }
    return false;
}
