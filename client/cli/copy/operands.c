#include "client/cli/copy/operands.h"

#include "src/base/memory.h"
#include "src/protocol/path.h"

#include <stdlib.h>
#include <sys/stat.h>

static bytes last_name(const char *path)
{
    size_t end = strlen(path);
    while (end > 0 && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start > 0 && path[start - 1] != '/')
        start--;
    return bytes_at(path + start, end - start);
}

bytes operand_name(const char *operand)
{
    bytes name = last_name(operand);
    if (bytes_equal(name, bytes_of(".")) || bytes_equal(name, bytes_of("..")))
        name.size = 0;
    return name;
}

bool destination_is_made_by_directory(const destination *self)
{
    return !self->exists && self->sources == 1;
}

bool destination_must_be_directory(const destination *self)
{
    bytes name = operand_name(self->operand);
    bool ends_in_name = name.size > 0 && name.data[name.size] == '\0';
    return self->is_directory || self->sources > 1 || !ends_in_name;
}

bytes destination_name_for(const destination *self, const char *source, bool source_is_directory)
{
    bool becomes_it = source_is_directory ? destination_is_made_by_directory(self)
                                          : !destination_must_be_directory(self);
    return becomes_it ? bytes_of("") : operand_name(source);
}

bool operand_is_stream(const char *local)
{
    /* These are links to an open descriptor, which may well be of a regular file. */
    static const char *const descriptors[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr", "-"};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        if (strcmp(local, descriptors[i]) == 0)
            return true;
    }
    struct stat found;
    return bytes_starts_with(bytes_of(local), bytes_of("/dev/fd/")) ||
           (stat(local, &found) == 0 && (S_ISFIFO(found.st_mode) || S_ISCHR(found.st_mode)));
}

shoal_status operand_tidy_remote(const char *remote, char out[static SHOAL_PATH_MAX + 1],
                                 shoal_error *error)
{
    bytes path = bytes_of(remote);
    if (path.size == 0)
        return error_set(error, SHOAL_INVALID, "a path is empty");
    bytes name = last_name(remote);
    if (bytes_equal(name, bytes_of(".")))
        path.size = (size_t)(name.data - path.data);
    bytes tidy;
    return path_tidy(path.size ? path : bytes_of("/"), out, &tidy, error);
}

short_text operand_quote_below(const char *operand, const char *below)
{
    size_t size = strlen(operand);
    bool needs_slash = *below && size > 0 && operand[size - 1] != '/';
    char *path = memory_format("%s%s%s", operand, needs_slash ? "/" : "", below);
    short_text quoted = text_quote(bytes_of(path));
    free(path);
    return quoted;
}
