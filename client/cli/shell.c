#include "client/cli/shell.h"

#include "src/base/text.h"

static const char harmless[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@";

/* Appends `text` with `quote` in place of each single quote. */
static void append_replacing_quotes(buffer *out, bytes text, const char *quote)
{
    for (size_t i = 0; i < text.size; i++)
        buffer_append(out, text.data[i] == '\'' ? bytes_of(quote) : bytes_slice(text, i, 1));
}

void shell_quote(buffer *out, const char *word)
{
    if (*word && word[strspn(word, harmless)] == '\0') {
        buffer_append(out, bytes_of(word));
        return;
    }
    buffer escaped = {0};
    text_escape(&escaped, bytes_of(word));
    bool is_plain = bytes_equal(buffer_bytes(&escaped), bytes_of(word));
    buffer_append(out, bytes_of(is_plain ? "'" : "$'"));
    append_replacing_quotes(out, buffer_bytes(&escaped), is_plain ? "'\\''" : "\\'");
    buffer_append(out, bytes_of("'"));
    buffer_free(&escaped);
}
