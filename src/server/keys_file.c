#include "src/server/keys_file.h"

#include "src/base/log.h"
#include "src/config/ini_file.h"
#include "src/config/key_file.h"

typedef struct {
    const char *path;
    bool strict;
    buffer *entries;
} reader;

static shoal_status parse_line(const ini_line *line, keys_file_entry *out, shoal_error *error)
{
    const char *role = line->name ? line->value : "";
    size_t role_size = strcspn(role, " \t");
    if (!role[role_size])
        return error_set(error, SHOAL_INVALID, "expected `name = role key`");
    const char *key = role + role_size + strspn(role + role_size, " \t");
    shoal_status status = access_parse(bytes_at(role, role_size), &out->access, error);
    return status == SHOAL_OK ? key_from_text(bytes_of(key), out->key, error) : status;
}

static shoal_status read_line(void *context, const ini_line *line, shoal_error *error)
{
    reader *self = context;
    keys_file_entry entry = {0};
    shoal_error problem;
    if (parse_line(line, &entry, &problem) == SHOAL_OK) {
        buffer_append(self->entries, bytes_at(&entry, sizeof entry));
    } else if (self->strict) {
        return error_copy(error, &problem);
    } else {
        ini_file_locate(self->path, line->number, &problem);
        log_warning("%s; that line grants nothing", problem.message);
    }
    return SHOAL_OK;
}

shoal_status keys_file_read(const char *path, bool strict, buffer *entries, shoal_error *error)
{
    return ini_file_read(path, read_line, &(reader){path, strict, entries}, error);
}
