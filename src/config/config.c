#include "src/config/config.h"

#include "src/base/text.h"
#include "src/config/ini_file.h"
#include "src/config/setting.h"

#include <assert.h>
#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdlib.h>
#include <strings.h>

enum { SETTINGS_MAX = 64 };

struct config {
    arena memory;
    const char *path;
    char *folder;
    const config_section *const *choices;
    size_t choice_count;

    const config_section *section;
    int section_line;
    void *settings;
    const setting *known[SETTINGS_MAX];
    int lines[SETTINGS_MAX]; /* where each was set; 0 if it was not */
    size_t count;
};

static void choose_section(config *self, const config_section *section)
{
    self->section = section;
    self->settings = arena_new(&self->memory, section->size);
    for (const setting *const *rows = section->tables; *rows; rows++) {
        for (const setting *row = *rows; row->name; row++) {
            assert(self->count < SETTINGS_MAX);
            self->known[self->count++] = row;
        }
    }
}

/* `count` if there is none. */
static size_t index_of(const config *self, const char *name)
{
    size_t index = 0;
    while (index < self->count && strcasecmp(self->known[index]->name, name) != 0)
        index++;
    return index;
}

/* Fails with "expected [a], [b] or [c], but found ...". */
static shoal_status reject_section(const config *self, const char *found, shoal_error *error)
{
    buffer names = {0};
    for (size_t i = 0; i < self->choice_count; i++) {
        buffer_append(&names, bytes_of(i == 0                       ? "["
                                       : i + 1 < self->choice_count ? ", ["
                                                                    : " or ["));
        buffer_append(&names, bytes_of(self->choices[i]->name));
        buffer_append(&names, bytes_of("]"));
    }
    *buffer_reserve(&names, 1) = 0;
    error_format(error, SHOAL_INVALID, "expected %s, but found %s", (const char *)names.data,
                 found);
    buffer_free(&names);
    return SHOAL_INVALID;
}

static shoal_status reject_name(const config *self, const char *name, shoal_error *error)
{
    buffer names = {0};
    for (size_t i = 0; i < self->count; i++) {
        buffer_append(&names, bytes_of(i ? ", " : ""));
        buffer_append(&names, bytes_of(self->known[i]->name));
    }
    *buffer_reserve(&names, 1) = 0;
    error_format(error, SHOAL_INVALID, "unknown key %s in [%s]; expected one of %s",
                 text_quote(bytes_of(name)).text, self->section->name, (const char *)names.data);
    buffer_free(&names);
    return SHOAL_INVALID;
}

static shoal_status read_section(config *self, const ini_line *line, shoal_error *error)
{
    if (self->section)
        return error_set(error, SHOAL_INVALID, "expected one section, but [%s] began at line %d",
                         self->section->name, self->section_line);
    for (size_t i = 0; i < self->choice_count; i++) {
        if (strcasecmp(line->section, self->choices[i]->name) == 0) {
            choose_section(self, self->choices[i]);
            self->section_line = line->number;
            return SHOAL_OK;
        }
    }
    return reject_section(self, text_quote(bytes_of(line->section)).text, error);
}

static shoal_status set(config *self, size_t index, const char *text, shoal_error *error)
{
    const setting *row = self->known[index];
    shoal_status status =
        setting_parse(row, text, self->folder, &self->memory, self->settings, error);
    return status == SHOAL_OK ? status : error_wrap(error, status, "%s", row->name);
}

static shoal_status read_line(void *context, const ini_line *line, shoal_error *error)
{
    config *self = context;
    if (line->problem)
        return error_set(error, SHOAL_INVALID, "%s", line->problem);
    if (!line->name)
        return read_section(self, line, error);
    if (!self->section)
        return reject_section(self, "a setting before any section", error);
    size_t index = index_of(self, line->name);
    if (index == self->count)
        return reject_name(self, line->name, error);
    if (self->lines[index])
        return error_set(error, SHOAL_INVALID,
                         "%s is repeated; expected it once, and it was set at line %d",
                         self->known[index]->name, self->lines[index]);
    self->lines[index] = line->number;
    if (!line->quoted && strpbrk(line->value, ";#"))
        return error_set(error, SHOAL_INVALID,
                         "%s: expected a space before a comment, or quotes around a value that "
                         "holds `;` or `#`",
                         self->known[index]->name);
    return set(self, index, line->value, error);
}

static shoal_status read_file(config *self, shoal_error *error)
{
    char *copy = memory_text(bytes_of(self->path));
    self->folder = realpath(dirname(copy), NULL);
    shoal_status status = self->folder ? SHOAL_OK : error_system(error, errno, "cannot be read");
    free(copy);
    if (status == SHOAL_OK) {
        status = ini_file_read(self->path, read_line, self, error);
        if (status != SHOAL_OK || self->section)
            return status;
        status = reject_section(self, "no section", error);
    }
    ini_file_locate(self->path, 0, error);
    return status;
}

static shoal_status fill_defaults(config *self, shoal_error *error)
{
    for (size_t i = 0; i < self->count; i++) {
        const setting *row = self->known[i];
        if (self->lines[i])
            continue;
        if (row->required)
            return config_reject(self, row->name, error, "expected in [%s], but it is missing",
                                 self->section->name);
        shoal_status status = row->fallback ? set(self, i, row->fallback, error) : SHOAL_OK;
        if (status != SHOAL_OK)
            return status;
    }
    return self->section->finish ? self->section->finish(self, self->settings, error) : SHOAL_OK;
}

shoal_status config_load(const char *path, const config_section *const *sections, size_t count,
                         config **out, shoal_error *error)
{
    config *self = memory_new(sizeof *self);
    arena_init(&self->memory, 4096);
    self->choices = sections;
    self->choice_count = count;
    self->path = (const char *)arena_copy(&self->memory, bytes_of(path ? path : "defaults")).data;

    shoal_status status = SHOAL_OK;
    if (path) {
        status = read_file(self, error);
    } else {
        self->folder = memory_text(bytes_of("."));
        choose_section(self, sections[0]);
    }
    if (status == SHOAL_OK)
        status = fill_defaults(self, error);
    if (status != SHOAL_OK)
        config_destroy(&self);
    *out = self;
    return status;
}

void config_destroy(config **self)
{
    if (!*self)
        return;
    arena_free(&(*self)->memory);
    free((*self)->folder);
    free(*self);
    *self = NULL;
}

const config_section *config_section_of(const config *self)
{
    return self->section;
}

void *config_settings(const config *self)
{
    return self->settings;
}

arena *config_arena(config *self)
{
    return &self->memory;
}

shoal_status config_reject(const config *self, const char *name, shoal_error *error,
                           const char *format, ...)
{
    char reason[SHOAL_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    error_format(error, SHOAL_INVALID, "%s: %s", name, reason);

    size_t index = index_of(self, name);
    bool was_set = index < self->count && self->lines[index];
    ini_file_locate(self->path, was_set ? self->lines[index] : self->section_line, error);
    return SHOAL_INVALID;
}

static bool config_lacks(const config *self, const char *name)
{
    size_t index = index_of(self, name);
    return index < self->count && !self->lines[index];
}

static bool config_gives(const config *self, const char *name)
{
    size_t index = index_of(self, name);
    return index < self->count && self->lines[index];
}

shoal_status config_require_together(const config *self, const char *first, const char *second,
                                     shoal_error *error)
{
    for (unsigned turn = 0; turn < 2; turn++) {
        const char *given = turn ? second : first;
        const char *other = turn ? first : second;
        if (config_gives(self, given) && config_lacks(self, other))
            return config_reject(self, given, error, "expected `%s` as well", other);
    }
    return SHOAL_OK;
}

void config_print(const config *self, FILE *out)
{
    fprintf(out, "[%s]\n", self->section->name);
    for (size_t i = 0; i < self->count; i++)
        setting_print(self->known[i], self->settings, out);
}
