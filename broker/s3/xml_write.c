#include "broker/s3/xml_write.h"
#include "src/base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <utf8proc.h>

static void append(buffer *out, const char *text)
{
    buffer_append(out, bytes_of(text));
}

void xml_declare(buffer *out)
{
    append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
}

void xml_begin(buffer *out, const char *root)
{
    xml_declare(out);
    append(out, "<");
    append(out, root);
    append(out, " xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
}

void xml_open(buffer *out, const char *name)
{
    append(out, "<");
    append(out, name);
    append(out, ">");
}

void xml_close(buffer *out, const char *name)
{
    append(out, "</");
    append(out, name);
    append(out, ">");
}

/* What stands for `character`, which is negative for a stray byte. NULL if it stands for itself. */
static const char *replacement(int32_t character, char room[static 16])
{
    switch (character) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    default:
        if (character >= ' ')
            return NULL;
        snprintf(room, 16, "&#x%x;", character < 0 ? 0xfffdU : (unsigned)character);
        return room;
    }
}

void xml_escape(buffer *out, bytes text)
{
    size_t written = 0;
    for (size_t at = 0; at < text.size;) {
        int32_t character = text.data[at];
        ssize_t size = 1;
        if (character >= 0x80)
            size = utf8proc_iterate(text.data + at, (ssize_t)(text.size - at), &character);
        char room[16];
        const char *instead = replacement(size > 0 ? character : -1, room);
        size_t next = at + (size > 0 ? (size_t)size : 1);
        if (instead) {
            buffer_append(out, bytes_slice(text, written, at - written));
            append(out, instead);
            written = next;
        }
        at = next;
    }
    buffer_append(out, bytes_slice(text, written, text.size - written));
}

void xml_bytes(buffer *out, const char *name, bytes text)
{
    if (!text.data)
        return;
    xml_open(out, name);
    xml_escape(out, text);
    xml_close(out, name);
}

void xml_text(buffer *out, const char *name, const char *text)
{
    xml_bytes(out, name, bytes_of(text));
}

void xml_number(buffer *out, const char *name, uint64_t value)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, value);
    xml_text(out, name, text);
}

void xml_flag(buffer *out, const char *name, bool value)
{
    xml_text(out, name, value ? "true" : "false");
}

/* Whole seconds, since tools compare this with Last-Modified, which has no more. */
void xml_time(buffer *out, const char *name, int64_t time_ns)
{
    time_t seconds = time_ns / NS_PER_S;
    struct tm parts;
    char text[40];
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S.000Z", gmtime_r(&seconds, &parts));
    xml_text(out, name, text);
}
