#include "src/config/setting.h"

#include "src/config/key_file.h"
#include "src/config/plain_text.h"
#include "src/config/value.h"
#include "src/net/address.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

static short_text format_amount(setting_type type, uint64_t amount)
{
    if (type == SETTING_SIZE)
        return value_format_size(amount);
    if (type == SETTING_DURATION)
        return value_format_duration(amount);
    short_text out;
    snprintf(out.text, sizeof out.text, "%" PRIu64, amount);
    return out;
}

static shoal_status parse_amount(const setting *self, const char *text, uint64_t *out,
                                 shoal_error *error)
{
    shoal_status status = self->type == SETTING_SIZE       ? value_parse_size(text, out, error)
                          : self->type == SETTING_DURATION ? value_parse_duration(text, out, error)
                                                           : value_parse_number(text, out, error);
    /* With no limit of its own, a duration still has to fit when counted in nanoseconds. */
    uint64_t century_ms = UINT64_C(36500) * 86400000;
    uint64_t max = self->max ? self->max : self->type == SETTING_DURATION ? century_ms : INT64_MAX;
    if (status != SHOAL_OK || (*out >= self->min && *out <= max))
        return status;
    bool low = *out < self->min;
    return error_set(error, SHOAL_INVALID, "expected at %s %s, but found %s",
                     low ? "least" : "most", format_amount(self->type, low ? self->min : max).text,
                     text_quote(bytes_of(text)).text);
}

static const char *keep(arena *memory, bytes text)
{
    return (const char *)arena_copy(memory, text).data;
}

static shoal_status parse_text(const setting *self, bytes text, arena *memory, const char **out,
                               shoal_error *error)
{
    if (self->max && text.size > self->max)
        return error_set(error, SHOAL_INVALID, "expected at most %" PRIu64 " bytes", self->max);
    *out = keep(memory, text);
    return plain_text_check(text, error);
}

static shoal_status parse_path(bytes text, const char *folder, arena *memory, const char **out,
                               shoal_error *error)
{
    shoal_status status = plain_text_check_path(text, error);
    if (status != SHOAL_OK)
        return status;
    bool relative = text.data[0] != '/';
    char *path = memory_format("%s%s%.*s", relative ? folder : "", relative ? "/" : "",
                               (int)text.size, (const char *)text.data);
    *out = keep(memory, bytes_of(path));
    free(path);
    return SHOAL_OK;
}

/* Without the spaces, and then the pair of quotes, around it. */
static bytes bare_item(bytes text)
{
    while (text.size && isblank(text.data[0]))
        text = bytes_slice(text, 1, text.size - 1);
    while (text.size && isblank(text.data[text.size - 1]))
        text.size--;
    bool quoted =
        text.size >= 2 && strchr("\"'", text.data[0]) && text.data[0] == text.data[text.size - 1];
    return quoted ? bytes_slice(text, 1, text.size - 2) : text;
}

static shoal_status parse_paths(const char *text, const char *folder, arena *memory,
                                string_list *out, shoal_error *error)
{
    *out = (string_list){arena_new(memory, (strlen(text) / 2 + 1) * sizeof *out->items), 0};
    do {
        size_t size = strcspn(text, ",");
        bytes item = bare_item(bytes_at(text, size));
        shoal_status status = plain_text_check_item(item, error);
        if (status == SHOAL_OK)
            status = parse_path(item, folder, memory, &out->items[out->count], error);
        if (status != SHOAL_OK)
            return status;
        out->count++;
        text += size + (text[size] == ',');
    } while (*text);
    return SHOAL_OK;
}

/* People who know ZeroMQ write its endpoints. */
static bytes without_scheme(bytes text, const char *scheme)
{
    size_t size = bytes_starts_with(text, bytes_of(scheme)) ? strlen(scheme) : 0;
    return bytes_slice(text, size, text.size - size);
}

static shoal_status parse_address(bytes text, arena *memory, const char **out, shoal_error *error)
{
    text = without_scheme(text, "tcp://");
    *out = keep(memory, text);
    return address_parse(text, &(address){0}, error);
}

static shoal_status parse_addresses(bytes text, arena *memory, const char **out, shoal_error *error)
{
    buffer list = {0};
    const char *joint = "";
    for (bytes item; address_list_next(&text, &item); joint = ", ") {
        buffer_append(&list, bytes_of(joint));
        buffer_append(&list, without_scheme(bare_item(item), "tcp://"));
    }
    *buffer_reserve(&list, 1) = 0;
    *out = keep(memory, buffer_bytes(&list));
    buffer_free(&list);
    return address_list_check(bytes_of(*out), error);
}

shoal_status setting_parse(const setting *self, const char *text, const char *folder, arena *memory,
                           void *settings, shoal_error *error)
{
    void *member = (uint8_t *)settings + self->offset;
    if (!*text)
        return error_set(error, SHOAL_INVALID, "expected a value, but found nothing");
    /* Or the message would say that what looks like a good value is not one. */
    bool has_grammar = self->type == SETTING_ADDRESS || self->type == SETTING_ADDRESSES ||
                       self->type == SETTING_NUMBER || self->type == SETTING_SIZE ||
                       self->type == SETTING_DURATION || self->type == SETTING_ROLE;
    if (has_grammar && !strchr(text, '\t') &&
        plain_text_check_characters(bytes_of(text), error) != SHOAL_OK)
        return SHOAL_INVALID;
    switch (self->type) {
    case SETTING_TEXT:
        return parse_text(self, bytes_of(text), memory, member, error);
    case SETTING_PATH:
        return parse_path(without_scheme(bytes_of(text), "ipc://"), folder, memory, member, error);
    case SETTING_PATHS:
        return parse_paths(text, folder, memory, member, error);
    case SETTING_ADDRESS:
        return parse_address(bytes_of(text), memory, member, error);
    case SETTING_ADDRESSES:
        return parse_addresses(bytes_of(text), memory, member, error);
    case SETTING_PUBLIC_KEY:
        ((public_key *)member)->present = true;
        return key_from_text(bytes_of(text), ((public_key *)member)->bytes, error);
    case SETTING_ROLE:
        return access_parse(bytes_of(text), member, error);
    case SETTING_KEY_FILE: {
        key_file *file = member;
        if (key_from_text(bytes_of(text), (uint8_t[KEY_SIZE]){0}, NULL) == SHOAL_OK)
            return error_set(error, SHOAL_INVALID, "expected the path of a key file, not a key");
        shoal_status status = parse_path(bytes_of(text), folder, memory, &file->path, error);
        return status == SHOAL_OK ? key_file_read(file->path, &file->pair, error) : status;
    }
    default:
        return parse_amount(self, text, member, error);
    }
}

static void print_texts(const char *name, const char *const *texts, size_t count, FILE *out)
{
    if (count == 0 || !texts[0])
        return;
    buffer value = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append(&value, bytes_of(i ? ", " : ""));
        text_sanitize(&value, bytes_of(texts[i]));
    }
    *buffer_reserve(&value, 1) = 0;
    const char *quote = strpbrk((const char *)value.data, ";#") ? "\"" : "";
    fprintf(out, "%s = %s%s%s\n", name, quote, (const char *)value.data, quote);
    buffer_free(&value);
}

void setting_print(const setting *self, const void *settings, FILE *out)
{
    const void *member = (const uint8_t *)settings + self->offset;
    switch (self->type) {
    case SETTING_TEXT:
    case SETTING_PATH:
    case SETTING_ADDRESS:
    case SETTING_ADDRESSES:
        print_texts(self->name, member, 1, out);
        break;
    case SETTING_PATHS:
        print_texts(self->name, ((const string_list *)member)->items,
                    ((const string_list *)member)->count, out);
        break;
    case SETTING_KEY_FILE:
        print_texts(self->name, &((const key_file *)member)->path, 1, out);
        break;
    case SETTING_ROLE:
        if (*(const access_level *)member != ACCESS_NONE)
            fprintf(out, "%s = %s\n", self->name, access_name(*(const access_level *)member));
        break;
    case SETTING_PUBLIC_KEY:
        if (((const public_key *)member)->present)
            fprintf(out, "%s = %s\n", self->name,
                    key_to_text(((const public_key *)member)->bytes).text);
        break;
    default:
        /* Below the least that can be written, it stands for "not set". */
        if (*(const uint64_t *)member >= self->min)
            fprintf(out, "%s = %s\n", self->name,
                    format_amount(self->type, *(const uint64_t *)member).text);
    }
}
