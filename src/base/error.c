#include "src/base/error.h"

#include "src/base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static const char *const status_names[] = {
    [SHOAL_OK] = "ok",
    [SHOAL_NOT_FOUND] = "not_found",
    [SHOAL_EXISTS] = "exists",
    [SHOAL_NOT_A_DIRECTORY] = "not_a_directory",
    [SHOAL_IS_A_DIRECTORY] = "is_a_directory",
    [SHOAL_NOT_EMPTY] = "not_empty",
    [SHOAL_CHANGED] = "changed",
    [SHOAL_INVALID] = "invalid",
    [SHOAL_TOO_LARGE] = "too_large",
    [SHOAL_NO_SPACE] = "no_space",
    [SHOAL_DENIED] = "denied",
    [SHOAL_BUSY] = "busy",
    [SHOAL_UNAVAILABLE] = "unavailable",
    [SHOAL_TIMEOUT] = "timeout",
    [SHOAL_UNKNOWN_OUTCOME] = "unknown_outcome",
    [SHOAL_CORRUPT] = "corrupt",
    [SHOAL_CANCELLED] = "cancelled",
    [SHOAL_IO] = "io",
    [STATUS_SEALED] = "sealed",
    [STATUS_EXPIRED] = "expired",
    [STATUS_STANDBY] = "standby",
};

const char *shoal_status_name(shoal_status status)
{
    return status_names[(size_t)status < COUNT_OF(status_names) ? status : SHOAL_IO];
}

shoal_status error_status_named(bytes name)
{
    for (size_t status = SHOAL_OK + 1; status < COUNT_OF(status_names); status++)
        if (bytes_equal(name, bytes_of(status_names[status])))
            return (shoal_status)status;
    return SHOAL_IO;
}

/* Writes the message, followed by ": cause" if there is one. `cause` may be the old message. */
__attribute__((format(printf, 3, 0))) static void compose(shoal_error *error, const char *cause,
                                                          const char *format, va_list arguments)
{
    static const char cut[] = "...";
    char text[2 * SHOAL_MESSAGE_SIZE + 2];
    vsnprintf(text, SHOAL_MESSAGE_SIZE, format, arguments);
    size_t size = strlen(text);
    if (cause)
        size += (size_t)snprintf(text + size, SHOAL_MESSAGE_SIZE + 2, ": %.*s",
                                 SHOAL_MESSAGE_SIZE - 1, cause);
    if (size < SHOAL_MESSAGE_SIZE - 1) {
        memcpy(error->message, text, size + 1);
        return;
    }

    /* Too long. The subject is at the start and the cause at the end, so the middle goes, and
     * whole characters with it. */
    size_t head = SHOAL_MESSAGE_SIZE / 3;
    size_t tail = size - (SHOAL_MESSAGE_SIZE - head - sizeof cut);
    while ((text[head] & 0xc0) == 0x80 && head > 0)
        head--;
    while ((text[tail] & 0xc0) == 0x80)
        tail++;
    memcpy(error->message, text, head);
    memcpy(stpcpy(error->message + head, cut), text + tail, size - tail + 1);
}

void error_format(shoal_error *error, shoal_status status, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    compose(error, NULL, format, arguments);
    va_end(arguments);
    error->status = status;
}

void error_prefix(shoal_error *error, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    compose(error, error->message, format, arguments);
    va_end(arguments);
}

static shoal_status status_for_errno(int code)
{
    switch (code) {
    case ENOENT:
        return SHOAL_NOT_FOUND;
    case EEXIST:
        return SHOAL_EXISTS;
    case ENOTDIR:
        return SHOAL_NOT_A_DIRECTORY;
    case EISDIR:
        return SHOAL_IS_A_DIRECTORY;
    case ENOTEMPTY:
        return SHOAL_NOT_EMPTY;
    case ENOSPC:
    case EDQUOT:
        return SHOAL_NO_SPACE;
    case EACCES:
    case EPERM:
        return SHOAL_DENIED;
    case ENAMETOOLONG:
    case EFBIG:
        return SHOAL_TOO_LARGE;
    default:
        return SHOAL_IO;
    }
}

shoal_status error_system(shoal_error *error, int code, const char *format, ...)
{
    if (error) {
        char words[128];
        va_list arguments;
        va_start(arguments, format);
        compose(error, strerror_r(code, words, sizeof words), format, arguments);
        va_end(arguments);
        error->status = status_for_errno(code);
    }
    return status_for_errno(code);
}

shoal_status error_copy(shoal_error *error, const shoal_error *cause)
{
    if (error && error != cause)
        *error = *cause;
    return cause->status;
}
