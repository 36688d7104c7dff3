#include "src/protocol/path.h"

#include "src/base/text.h"

static shoal_status check_name(bytes path, bytes name, shoal_error *error)
{
    if (name.size > SHOAL_NAME_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "%s has a name of %zu bytes; the limit is %d",
                         text_quote(path).text, name.size, SHOAL_NAME_MAX);
    if (name.size <= 2 && bytes_starts_with(bytes_of(".."), name))
        return error_set(error, SHOAL_INVALID, "%s has '.' or '..' as a name",
                         text_quote(path).text);
    return SHOAL_OK;
}

shoal_status path_tidy(bytes path, char out[SHOAL_PATH_MAX + 1], bytes *tidy, shoal_error *error)
{
    if (path.size == 0)
        return error_set(error, SHOAL_INVALID, "the path is empty; the root is '/'");
    /* Room for slashes that tidying would remove, but no long search through a huge input. */
    if (path.size > 2 * (size_t)SHOAL_PATH_MAX)
        return error_set(error, SHOAL_TOO_LARGE, "a path of %zu bytes is over the limit of %d",
                         path.size, SHOAL_PATH_MAX);
    if (memchr(path.data, 0, path.size))
        return error_set(error, SHOAL_INVALID, "%s holds a NUL byte", text_quote(path).text);

    size_t size = 0;
    for (size_t offset = 0; offset < path.size; offset++) {
        const uint8_t *slash = memchr(path.data + offset, '/', path.size - offset);
        size_t end = slash ? (size_t)(slash - path.data) : path.size;
        bytes name = bytes_slice(path, offset, end - offset);
        offset = end;
        if (name.size == 0)
            continue;
        shoal_status status = check_name(path, name, error);
        if (status != SHOAL_OK)
            return status;
        if (size + 1 + name.size > SHOAL_PATH_MAX)
            return error_set(error, SHOAL_TOO_LARGE, "%s is over the limit of %d bytes for a path",
                             text_quote(path).text, SHOAL_PATH_MAX);
        out[size++] = '/';
        memcpy(out + size, name.data, name.size);
        size += name.size;
    }
    if (size == 0)
        out[size++] = '/';
    out[size] = 0;
    *tidy = bytes_at(out, size);
    return SHOAL_OK;
}

bool path_next(bytes *rest, bytes *name)
{
    if (rest->size <= 1)
        return false;
    const uint8_t *slash = memchr(rest->data + 1, '/', rest->size - 1);
    size_t end = slash ? (size_t)(slash - rest->data) : rest->size;
    *name = bytes_slice(*rest, 1, end - 1);
    *rest = bytes_slice(*rest, end, rest->size - end);
    return true;
}

static size_t last_slash(bytes path)
{
    return (size_t)((const uint8_t *)memrchr(path.data, '/', path.size) - path.data);
}

bytes path_parent(bytes path)
{
    size_t slash = last_slash(path);
    return bytes_slice(path, 0, slash ? slash : 1);
}

bytes path_name(bytes path)
{
    size_t start = last_slash(path) + 1;
    return bytes_slice(path, start, path.size - start);
}

bool path_within(bytes path, bytes ancestor)
{
    return bytes_starts_with(path, ancestor) &&
           (ancestor.size == 1 || path.size == ancestor.size || path.data[ancestor.size] == '/');
}
