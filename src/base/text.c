#include "src/base/text.h"

#include "src/base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <utf8proc.h>

/* The size of the character at `offset`, or 0 if what is there is not UTF-8. */
static size_t next_character(bytes text, size_t offset, int32_t *character)
{
    *character = text.data[offset];
    if (*character < 0x80)
        return 1;
    utf8proc_ssize_t size =
        utf8proc_iterate(text.data + offset, (utf8proc_ssize_t)(text.size - offset), character);
    return size > 0 ? (size_t)size : 0;
}

bool text_is_utf8(bytes text)
{
    for (size_t offset = 0, size; offset < text.size; offset += size) {
        int32_t character;
        size = next_character(text, offset, &character);
        if (size == 0)
            return false;
    }
    return true;
}

/* Whether a terminal or a log viewer would act on it rather than show it. */
static bool is_command(int32_t character)
{
    const utf8proc_property_t *property = utf8proc_get_property(character);
    switch (property->bidi_class) {
    case UTF8PROC_BIDI_CLASS_LRE:
    case UTF8PROC_BIDI_CLASS_LRO:
    case UTF8PROC_BIDI_CLASS_RLE:
    case UTF8PROC_BIDI_CLASS_RLO:
    case UTF8PROC_BIDI_CLASS_PDF:
    case UTF8PROC_BIDI_CLASS_LRI:
    case UTF8PROC_BIDI_CLASS_RLI:
    case UTF8PROC_BIDI_CLASS_FSI:
    case UTF8PROC_BIDI_CLASS_PDI:
        return true;
    default:
        return property->category == UTF8PROC_CATEGORY_CC ||
               property->category == UTF8PROC_CATEGORY_ZL ||
               property->category == UTF8PROC_CATEGORY_ZP;
    }
}

static size_t plain_prefix_size(bytes text)
{
    size_t size = 0;
    while (size < text.size && text.data[size] >= ' ' && text.data[size] <= '~' &&
           text.data[size] != '\\')
        size++;
    return size;
}

static void escape(buffer *out, bytes text, bool backslashes)
{
    size_t offset = plain_prefix_size(text); /* which is usually all of it */
    buffer_append(out, bytes_at(text.data, offset));
    while (offset < text.size) {
        int32_t character;
        size_t size = next_character(text, offset, &character);
        if (size && character == '\\' && backslashes) {
            buffer_append(out, bytes_of("\\\\"));
        } else if (size && character == '\n') {
            buffer_append(out, bytes_of("\\n"));
        } else if (size && !is_command(character)) {
            buffer_append(out, bytes_slice(text, offset, size));
        } else {
            char code[5];
            snprintf(code, sizeof code, "\\x%02x", text.data[offset]);
            buffer_append(out, bytes_of(code));
            size = 1;
        }
        offset += size;
    }
}

void text_escape(buffer *out, bytes text)
{
    escape(out, text, true);
}

void text_sanitize(buffer *out, bytes text)
{
    escape(out, text, false);
}

short_text text_quote(bytes text)
{
    enum { KEPT_AT_EACH_END = 120 };
    buffer escaped = {0};
    /* Only the ends are shown, so the middle of a huge text costs nothing. */
    size_t end_size = MIN(text.size, 4 * (size_t)KEPT_AT_EACH_END);
    const char *start = (const char *)buffer_reserve(&escaped, 8 * end_size);
    if (text.data && text.size > 2 * end_size) {
        text_escape(&escaped, bytes_slice(text, 0, end_size));
        text = bytes_slice(text, text.size - end_size, end_size);
    }
    text_escape(&escaped, text);

    short_text quoted;
    int head = (int)escaped.size;
    int tail = head;
    if (escaped.size > 2 * (size_t)KEPT_AT_EACH_END) {
        head = KEPT_AT_EACH_END;
        tail -= KEPT_AT_EACH_END;
        while ((start[head] & 0xc0) == 0x80)
            head--;
        while ((start[tail] & 0xc0) == 0x80)
            tail++;
    }
    snprintf(quoted.text, sizeof quoted.text, "'%.*s%s%.*s'", head, start, head < tail ? "..." : "",
             (int)escaped.size - tail, start + tail);
    buffer_free(&escaped);
    return quoted;
}

short_text text_size(uint64_t size_bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)size_bytes;
    size_t unit = 0;
    for (; amount >= 1023.5; unit++)
        amount /= 1024;
    short_text out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0 && amount < 99.95, amount, units[unit]);
    return out;
}

short_text text_duration(uint64_t time_ms)
{
    static const struct {
        const char *name;
        uint64_t ms;
        uint64_t from_ms;
    } units[] = {
        {"ms", 1, 0},
        {"s", 1000, 1000},
        {"min", 60000, 120000},
        {"h", 3600000, 7200000},
        {"days", 86400000, 172800000},
    };
    size_t unit = COUNT_OF(units) - 1;
    while (time_ms < units[unit].from_ms)
        unit--;
    short_text out;
    snprintf(out.text, sizeof out.text, "%" PRIu64 " %s",
             time_ms / units[unit].ms + (2 * (time_ms % units[unit].ms) >= units[unit].ms),
             units[unit].name);
    return out;
}
