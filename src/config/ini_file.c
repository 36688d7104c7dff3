#include "src/config/ini_file.h"

#include "src/base/memory.h"
#include "src/base/text.h"

#include <errno.h>
#include <ini.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct {
    ini_visitor *visit;
    void *context;
    shoal_error *error;
    int number;
    const char *text; /* of the line */
    char *section;
    char *name;
    char *value;
    bool quoted;
} reader;

/* What stands between the quotes that open the line's value, if they close. inih knows nothing of
 * quotes, and would cut a comment out of the middle. */
static bytes quoted_value(const char *text)
{
    const char *start = text + strcspn(text, "=:") + 1;
    start += strspn(start, " \t");
    const char *end = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : NULL;
    if (!end || !strchr(";#", end[1 + strspn(end + 1, " \t")]))
        return bytes_at(NULL, 0);
    return bytes_at(start + 1, (size_t)(end - start - 1));
}

static int on_pair(void *context, const char *section, const char *name, const char *value)
{
    reader *self = context;
    if (*section) {
        /* Only the probe that follows a section's line gets here. */
        section += strspn(section, " \t");
        size_t size = strlen(section);
        while (size > 0 && strchr(" \t", section[size - 1]))
            size--;
        free(self->section);
        self->section = memory_text(bytes_at(section, size));
    } else if (self->text) {
        bytes quoted = quoted_value(self->text);
        self->quoted = quoted.data != NULL;
        self->name = memory_text(bytes_of(name));
        self->value = memory_text(quoted.data ? quoted : bytes_of(value));
    }
    return 1;
}

/* inih's options are globals, which a program that links libshoal may be using too. */
static bool parse(reader *self, const char *text)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char comment_starts[] = ";#";
    pthread_mutex_lock(&lock);
    char *prefixes = ini_inline_comment_prefixes;
    int max_line = ini_max_line;
    ini_inline_comment_prefixes = comment_starts;
    ini_max_line = INI_LINE_MAX + 3;
    int failed_line = ini_parse_string(text, on_pair, self);
    ini_inline_comment_prefixes = prefixes;
    ini_max_line = max_line;
    pthread_mutex_unlock(&lock);
    return failed_line == 0;
}

static shoal_status visit_problem(reader *self, const char *problem)
{
    return self->visit(self->context, &(ini_line){self->number, .problem = problem}, self->error);
}

/* inih tells of a section only with a pair in it, so it is given one. */
static shoal_status read_section(reader *self, const char *text)
{
    char *probe = memory_format("%s\nprobe=", text);
    const char *after = strchr(text, ']');
    self->text = NULL;
    bool understood = after && after > text + 1 &&
                      strchr(";#", after[1 + strspn(after + 1, " \t")]) && parse(self, probe);
    free(probe);
    if (!understood)
        return visit_problem(self, "expected a [section] alone on its line");
    return self->visit(self->context, &(ini_line){self->number, self->section}, self->error);
}

/* One line at a time, so that an indented line never continues the one above. */
static shoal_status read_line(reader *self, const char *text)
{
    if (strlen(text) > INI_LINE_MAX)
        return visit_problem(self, "expected a shorter line; the limit is 8 KiB");
    text += strspn(text, " \t");
    if (*text == '[')
        return read_section(self, text);

    self->text = text;
    shoal_status status = SHOAL_OK;
    if (!parse(self, text))
        status = visit_problem(self, "expected `name = value` or a [section]");
    else if (self->name)
        status = self->visit(self->context,
                             &(ini_line){self->number, self->section, self->name, self->value,
                                         .quoted = self->quoted},
                             self->error);
    free(self->name);
    free(self->value);
    self->name = self->value = NULL;
    return status;
}

static shoal_status read_text(const char *path, buffer *text, shoal_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(error, errno, "cannot be read");
    do
        text->size += fread(buffer_reserve(text, BUFSIZ + 1), 1, BUFSIZ, file);
    while (!feof(file) && !ferror(file) && text->size <= INI_FILE_MAX);
    int code = ferror(file) ? errno : 0;
    fclose(file);
    text->data[text->size] = 0;
    if (code)
        return error_system(error, code, "cannot be read");
    if (text->size > INI_FILE_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "the file is over %s",
                         text_size(INI_FILE_MAX).text);
    if (memchr(text->data, 0, text->size))
        return error_set(error, SHOAL_INVALID,
                         "the file holds NUL bytes, as UTF-16 does: save it as UTF-8");
    return SHOAL_OK;
}

static shoal_status read_lines(reader *self, char *rest)
{
    if (bytes_starts_with(bytes_of(rest), bytes_of("\xef\xbb\xbf")))
        rest += 3;
    shoal_status status = SHOAL_OK;
    while (*rest && status == SHOAL_OK) {
        char *line = rest;
        char *end = line + strcspn(line, "\r\n");
        rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != 0);
        *end = 0;
        self->number++;
        status = read_line(self, line);
    }
    return status;
}

shoal_status ini_file_read(const char *path, ini_visitor *visit, void *context, shoal_error *error)
{
    reader self = {visit, context, error, .section = memory_text(bytes_of(""))};
    buffer text = {0};
    shoal_status status = read_text(path, &text, error);
    if (status == SHOAL_OK && text.size > 0)
        status = read_lines(&self, (char *)text.data);
    if (status != SHOAL_OK)
        ini_file_locate(path, self.number, error);
    free(self.section);
    buffer_free(&text);
    return status;
}

void ini_file_locate(const char *path, int line, shoal_error *error)
{
    buffer name = {0};
    text_escape(&name, bytes_of(path));
    *buffer_reserve(&name, 1) = 0;
    if (line > 0)
        error_prefix(error, "%s:%d", (const char *)name.data, line);
    else
        error_prefix(error, "%s", (const char *)name.data);
    buffer_free(&name);
}
