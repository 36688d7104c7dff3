#include "src/server/listener.h"

#include "src/base/text.h"

#include <errno.h>
#include <grp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int set_option(int descriptor, int level, int option, int value)
{
    return setsockopt(descriptor, level, option, &value, sizeof value);
}

/* The first socket binds without SO_REUSEPORT, which is what makes it fail beside another process,
 * and offers to share only once it has the port. Returns -1 and sets errno on failure. */
static int open_one(const socket_address *where, bool first)
{
    int family = where->storage.ss_family;
    int descriptor = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0)
        return -1;
    /* Loopback has no congestion, and a default such as BBR would pace it with timers. */
    if (socket_address_is_loopback(where))
        setsockopt(descriptor, IPPROTO_TCP, TCP_CONGESTION, "reno", strlen("reno"));
    if (set_option(descriptor, SOL_SOCKET, SO_REUSEADDR, 1) == 0 &&
        set_option(descriptor, SOL_SOCKET, SO_REUSEPORT, !first) == 0 &&
        (family != AF_INET6 || set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, 0) == 0) &&
        bind(descriptor, (const struct sockaddr *)&where->storage, where->size) == 0 &&
        listen(descriptor, SOMAXCONN) == 0 &&
        set_option(descriptor, SOL_SOCKET, SO_REUSEPORT, 1) == 0)
        return descriptor;
    int code = errno;
    close(descriptor);
    errno = code;
    return -1;
}

shoal_status listener_open_tcp(const char *where, listener *out, size_t count, shoal_error *error)
{
    address parsed;
    socket_address resolved;
    shoal_status status = address_parse(bytes_of(where), &parsed, error);
    if (status == SHOAL_OK)
        status = address_resolve(&parsed, 0, &resolved, error);
    for (size_t i = 0; i < count && status == SHOAL_OK; i++) {
        out[i] = (listener){open_one(&resolved, i == 0), socket_address_endpoint(&resolved)};
        if (out[i].descriptor < 0) {
            status = error_system(error, errno, "listen on %s", where);
            for (size_t opened = 0; opened < i; opened++)
                close(out[opened].descriptor);
        }
    }
    return status;
}

static bool is_abandoned_socket(const struct sockaddr_un *where)
{
    struct stat status;
    if (lstat(where->sun_path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return false;
    bool refused =
        connect(probe, (const struct sockaddr *)where, sizeof *where) != 0 && errno == ECONNREFUSED;
    close(probe);
    return refused;
}

shoal_status listener_open_ipc(const char *path, const char *group, listener *out,
                               shoal_error *error)
{
    short_text quoted = text_quote(bytes_of(path));
    struct sockaddr_un where = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof where.sun_path)
        return error_set(error, SHOAL_TOO_LARGE, "%s is over the limit of %zu bytes for a socket",
                         quoted.text, sizeof where.sun_path - 1);
    memcpy(where.sun_path, path, strlen(path));
    const struct group *members = group ? getgrnam(group) : NULL;
    if (group && !members)
        return error_set(error, SHOAL_NOT_FOUND, "ipc_group: there is no group %s",
                         text_quote(bytes_of(group)).text);
    if (is_abandoned_socket(&where))
        unlink(path);

    /* Nobody can connect before listen(), and by then the permissions are set. */
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (descriptor < 0 || bind(descriptor, (const struct sockaddr *)&where, sizeof where) != 0 ||
        (members && chown(path, (uid_t)-1, members->gr_gid) != 0) ||
        chmod(path, members ? 0660 : 0600) != 0 || listen(descriptor, SOMAXCONN) != 0) {
        shoal_status status = error_system(error, errno, "listen on %s", quoted.text);
        if (descriptor >= 0)
            close(descriptor);
        return status;
    }
    *out = (listener){.descriptor = descriptor, .local = true};
    snprintf(out->name.text, sizeof out->name.text, "ipc://%s", where.sun_path);
    return SHOAL_OK;
}
