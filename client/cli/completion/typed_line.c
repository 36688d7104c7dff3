#include "client/cli/completion/typed_line.h"

#include "client/cli/shell.h"
#include "src/base/text.h"

#include <ctype.h>
#include <stdlib.h>

#define SPECIAL_IN_DOUBLE_QUOTES "\"\\$`"
#define SPECIAL_UNQUOTED SPECIAL_IN_DOUBLE_QUOTES " '!#&()*;<>?[]^{|}~"

enum { ANSI_QUOTE = '$' }; /* stands for $'...' */

/* Reads what follows a backslash in $'...', in the forms that shell_quote() writes. */
static char take_ansi_escape(const char **at)
{
    char letter = *(*at)++;
    if (letter != 'x' || !isxdigit((unsigned char)**at))
        return (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : letter);
    char digits[3] = {(*at)[0], (*at)[1]};
    char *end;
    long value = strtol(digits, &end, 16);
    *at += end - digits;
    return (char)value;
}

/* Copies one word to `out`, and gives the end of it. */
static const char *take_word(typed_line *self, const char *at, char *out)
{
    char quote = 0;
    while (*at && (quote || !isspace((unsigned char)*at))) {
        char next = *at++;
        if (next == '\\' && quote != '\'') {
            if (!*at)
                self->ends_in_escape = true;
            else if (quote == ANSI_QUOTE)
                *out++ = take_ansi_escape(&at);
            else
                *out++ = (char)(quote && !strchr(SPECIAL_IN_DOUBLE_QUOTES, *at) ? next : *at++);
        } else if (quote && next == (quote == ANSI_QUOTE ? '\'' : quote)) {
            quote = 0;
        } else if (!quote && (next == '\'' || next == '"' || (next == '$' && *at == '\''))) {
            quote = next;
            at += next == ANSI_QUOTE;
        } else {
            *out++ = next;
        }
    }
    self->open_quote = quote;
    self->ends_in_escape |= quote == ANSI_QUOTE;
    return at;
}

typed_line typed_line_read(const char *text, arena *memory)
{
    size_t size = strlen(text) + 1;
    typed_line self = {.words = arena_new(memory, size * sizeof(char *))};
    char *word = arena_new(memory, size);
    for (const char *at = text;; word += strlen(word) + 1) {
        while (isspace((unsigned char)*at))
            at++;
        at = take_word(&self, at, word);
        if (!*at++)
            break;
        self.words[self.count++] = word;
    }
    self.current = word;
    return self;
}

static bool is_printable(const char *text)
{
    buffer escaped = {0};
    text_sanitize(&escaped, bytes_of(text));
    bool is_same = escaped.size == strlen(text);
    buffer_free(&escaped);
    return is_same;
}

static void append_unquoted(buffer *out, const char *text)
{
    if (!is_printable(text)) {
        shell_quote(out, text);
        return;
    }
    for (; *text; text++) {
        if (strchr(SPECIAL_UNQUOTED, *text))
            buffer_append(out, bytes_of("\\"));
        buffer_append(out, bytes_at(text, 1));
    }
}

void typed_line_continue(const typed_line *self, const char *more, buffer *out)
{
    const char *special = self->open_quote == '"' ? SPECIAL_IN_DOUBLE_QUOTES "!" : "'";
    bytes quote = bytes_at(&self->open_quote, 1);
    if (!self->open_quote) {
        append_unquoted(out, more);
    } else if (is_printable(more) && !strpbrk(more, special)) {
        buffer_append(out, bytes_of(more));
    } else {
        /* Readline closes the quote again unless the text ends with one: hence the empty pair. */
        buffer_append(out, quote);
        append_unquoted(out, more);
        buffer_append(out, quote);
        buffer_append(out, quote);
    }
}
