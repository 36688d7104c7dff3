#include "broker/http/syntax.h"

#include <ctype.h>
#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* ---- Escapes --------------------------------------------------------------------------------- */

/* NULL for a bad escape or a NUL. */
static const char *unescape(bytes text, bool plus_is_space, arena *memory)
{
    uint8_t *out = arena_new(memory, text.size + 1);
    for (size_t at = 0, size = 0; at < text.size; at++, size++) {
        out[size] = text.data[at] == '+' && plus_is_space ? ' ' : text.data[at];
        if (text.data[at] != '%')
            continue;
        const char *digits = (const char *)text.data + at + 1;
        if (text.size - at < 3 || sodium_hex2bin(&out[size], 1, digits, 2, NULL, NULL, NULL) != 0 ||
            out[size] == 0)
            return NULL;
        at += 2;
    }
    return (const char *)out;
}

static bool parse_query(bytes rest, arena *memory, http_fields *out)
{
    size_t most = 1;
    for (size_t i = 0; i < rest.size; i++)
        most += rest.data[i] == '&';
    *out = (http_fields){arena_new(memory, most * sizeof *out->items), 0};
    for (bytes item; http_list_next(&rest, '&', &item);) {
        const uint8_t *equals = memchr(item.data, '=', item.size);
        size_t name_size = equals ? (size_t)(equals - item.data) : item.size;
        bytes value = equals ? bytes_at(equals + 1, item.size - name_size - 1) : bytes_of("");
        http_field field = {unescape(bytes_slice(item, 0, name_size), true, memory),
                            unescape(value, true, memory)};
        if (!field.name || !field.value)
            return false;
        out->items[out->count++] = field;
    }
    return true;
}

bool http_target_parse(const char *target, arena *memory, const char **path, http_fields *query)
{
    const char *mark = strchrnul(target, '?');
    *query = (http_fields){0};
    *path = unescape(bytes_at(target, (size_t)(mark - target)), false, memory);
    if (*mark && !parse_query(bytes_of(mark + 1), memory, query))
        *path = NULL;
    return *path != NULL;
}

static int compare_fields(const void *first, const void *second)
{
    const http_field *a = first;
    const http_field *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->value, b->value);
}

void http_fields_sort(http_fields fields)
{
    qsort(fields.items, fields.count, sizeof *fields.items, compare_fields);
}

void http_escape(buffer *out, bytes text, bool keep_slashes)
{
    uint8_t *start = buffer_reserve(out, 3 * text.size + 1);
    uint8_t *end = start;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t each = text.data[i];
        if ((isascii(each) && isalnum(each)) || each == '-' || each == '.' || each == '_' ||
            each == '~' || (each == '/' && keep_slashes))
            *end++ = each;
        else
            end += snprintf((char *)end, sizeof "%XX", "%%%02X", each);
    }
    buffer_append(out, bytes_at(start, (size_t)(end - start)));
}

/* ---- Lists and numbers ----------------------------------------------------------------------- */

bytes http_trim(bytes text)
{
    while (text.size > 0 && isblank(text.data[0]))
        text = bytes_slice(text, 1, text.size - 1);
    while (text.size > 0 && isblank(text.data[text.size - 1]))
        text.size--;
    return text;
}

bool http_skip(bytes *text, const char *prefix)
{
    bytes start = bytes_of(prefix);
    if (!bytes_starts_with(*text, start))
        return false;
    *text = bytes_slice(*text, start.size, text->size - start.size);
    return true;
}

bool http_list_next(bytes *rest, char separator, bytes *item)
{
    while (rest->size > 0) {
        const uint8_t *found = memchr(rest->data, separator, rest->size);
        size_t size = found ? (size_t)(found - rest->data) : rest->size;
        *item = http_trim(bytes_slice(*rest, 0, size));
        size += found != NULL;
        *rest = bytes_slice(*rest, size, rest->size - size);
        if (item->size > 0)
            return true;
    }
    return false;
}

bool http_list_has(bytes list, char separator, bytes wanted)
{
    for (bytes item; http_list_next(&list, separator, &item);)
        if (bytes_equal(item, wanted))
            return true;
    return false;
}

/* A number that is too large becomes UINT64_MAX. */
static bool parse_digits(bytes text, uint64_t *out)
{
    *out = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit(text.data[i]))
            return false;
        if (__builtin_mul_overflow(*out, 10, out) ||
            __builtin_add_overflow(*out, text.data[i] - '0', out))
            *out = UINT64_MAX;
    }
    return text.size > 0;
}

bool http_number_parse(bytes text, uint64_t *out)
{
    return parse_digits(text, out) && *out <= INT64_MAX;
}

/* ---- Dates ----------------------------------------------------------------------------------- */

#define DATE_FORMAT "%a, %d %b %Y %H:%M:%S GMT"

http_date http_date_format(int64_t time_s)
{
    http_date out = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){time_s}, &parts))
        strftime(out.text, sizeof out.text, DATE_FORMAT, &parts);
    return out;
}

bool http_date_parse(const char *text, int64_t *time_s)
{
    static const char *const formats[] = {DATE_FORMAT, "%a, %d %b %Y %H:%M:%S %z",
                                          "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"};
    for (size_t i = 0; text && i < COUNT_OF(formats); i++) {
        struct tm parts = {0};
        const char *end = strptime(text, formats[i], &parts);
        if (end && !*end) {
            long offset_s = parts.tm_gmtoff;
            *time_s = timegm(&parts) - offset_s;
            return true;
        }
    }
    return false;
}

/* ---- Ranges ---------------------------------------------------------------------------------- */

http_range_outcome http_range_parse(const char *header, uint64_t file_bytes, http_range *out)
{
    *out = (http_range){0, file_bytes};
    bytes text = bytes_of(header);
    const uint8_t *dash = http_skip(&text, "bytes=") ? memchr(text.data, '-', text.size) : NULL;
    if (!dash)
        return RANGE_IGNORED;
    bytes before = bytes_slice(text, 0, (size_t)(dash - text.data));
    bytes after = bytes_at(dash + 1, text.size - before.size - 1);

    uint64_t first;
    uint64_t last = UINT64_MAX;
    if (before.size == 0) {
        uint64_t suffix_bytes;
        if (!parse_digits(after, &suffix_bytes))
            return RANGE_IGNORED;
        first = file_bytes - MIN(suffix_bytes, file_bytes);
    } else if (!parse_digits(before, &first) || (after.size > 0 && !parse_digits(after, &last)) ||
               last < first) {
        return RANGE_IGNORED;
    }
    if (first >= file_bytes)
        return RANGE_UNSATISFIABLE;
    *out = (http_range){first, MIN(last, file_bytes - 1) - first + 1};
    return RANGE_SATISFIED;
}
