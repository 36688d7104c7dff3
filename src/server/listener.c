#include "src/server/listener.h"

#include <errno.h>
#include <netinet/in.h>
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
