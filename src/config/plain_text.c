#include "src/config/plain_text.h"

#include "src/base/text.h"

#include <ctype.h>
#include <utf8proc.h>

static shoal_status reject(bytes text, const char *expected, shoal_error *error)
{
    return error_set(error, SHOAL_INVALID, "expected %s, but found %s", expected,
                     text_quote(text).text);
}

static bool holds(bytes text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* Inside a word, some scripts and emoji need the joiners. */
static bool is_invisible(int32_t character, bool at_edge)
{
    enum { NON_JOINER = 0x200c, JOINER = 0x200d };
    if (character == ' ' || character == NON_JOINER || character == JOINER)
        return at_edge;
    utf8proc_category_t kind = utf8proc_category(character);
    return kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_CF;
}

/* Inside a word, any but the double quote may be an apostrophe. */
static bool is_stray_quote(int32_t character, bool at_edge)
{
    utf8proc_category_t kind = utf8proc_category(character);
    return character == '"' || (at_edge && (character == '\'' || kind == UTF8PROC_CATEGORY_PI ||
                                            kind == UTF8PROC_CATEGORY_PF));
}

shoal_status plain_text_check_characters(bytes text, shoal_error *error)
{
    for (size_t offset = 0; offset < text.size;) {
        int32_t character;
        ssize_t size =
            utf8proc_iterate(text.data + offset, (ssize_t)(text.size - offset), &character);
        if (size < 0)
            return error_set(error, SHOAL_INVALID,
                             "expected UTF-8, but found %s: save the file as UTF-8",
                             text_quote(text).text);
        bool at_edge = offset == 0 || offset + (size_t)size == text.size;
        if (is_invisible(character, at_edge))
            return error_set(error, SHOAL_INVALID,
                             "expected text that can be seen, but found U+%04X at byte %zu of %s",
                             (unsigned)character, offset + 1, text_quote(text).text);
        if (is_stray_quote(character, at_edge))
            return reject(text, "a quote only as one of a plain pair around the value", error);
        offset += (size_t)size;
    }
    return SHOAL_OK;
}

shoal_status plain_text_check(bytes text, shoal_error *error)
{
    if (text.size == 0)
        return error_set(error, SHOAL_INVALID, "expected a value, but found nothing");
    if (text.data[0] == '=')
        return reject(text, "one `=` before the value", error);
    if (text.data[text.size - 1] == '\\')
        return reject(text, "the whole value on one line", error);
    if (holds(text, " //"))
        return reject(text, "only the value (a comment starts with `;` or `#`)", error);
    return plain_text_check_characters(text, error);
}

static bool has_variable(bytes text)
{
    for (size_t i = 1; i < text.size; i++)
        if (text.data[i - 1] == '$' && (isalpha(text.data[i]) || strchr("_{(", text.data[i])))
            return true;
    return false;
}

shoal_status plain_text_check_path(bytes text, shoal_error *error)
{
    if (bytes_starts_with(text, bytes_of("~")) || has_variable(text))
        return reject(text, "a plain path (`~` and variables are not expanded)", error);
    return plain_text_check(text, error);
}

shoal_status plain_text_check_item(bytes text, shoal_error *error)
{
    shoal_status status = plain_text_check(text, error);
    if (status == SHOAL_OK && (text.data[0] == '[' || holds(text, " /") || holds(text, " ./") ||
                               holds(text, ":/") || holds(text, ";/")))
        return reject(text, "paths with only commas between them", error);
    return status;
}
