#include "src/server/descriptors.h"

#include "src/base/clock.h"
#include "src/base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WARNING_INTERVAL_S = 10, EXHAUSTED_PAUSE_US = 2000 };

/* A ZMTP 3.0 greeting, and then an ERROR command with the status "internal error". */
typedef struct {
    char signature_and_version[12];
    char mechanism[20];
    char as_server_and_filler[32];
    char command[12];
} refusal;

/* accept4() takes no context, so this is the process's. Zero says nothing. */
static refusal farewell;

void descriptors_explain_refusals(bool with_keys)
{
    farewell = (refusal){"\xff\0\0\0\0\0\0\0\1\x7f\3", "NULL", "", "\4\12\5ERROR\003500"};
    if (with_keys)
        memcpy(farewell.mechanism, "CURVE", sizeof "CURVE");
}

void descriptors_raise_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = MIN(limit.rlim_max, 2 * (rlim_t)CONNECTIONS_MAX);
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int descriptor_limit(void)
{
    return (int)MIN(sysconf(_SC_OPEN_MAX), 2 * (long)CONNECTIONS_MAX);
}

size_t descriptors_for_files(void)
{
    return (size_t)descriptor_limit() / 4;
}

static void warn_of_refusal(int limit)
{
    static _Atomic int64_t next_warning_us;
    int64_t now_us = clock_now_us();
    if (now_us < next_warning_us)
        return;
    next_warning_us = now_us + WARNING_INTERVAL_S * US_PER_S;
    log_warning("refusing connections: %d are open, which is half of the limit on descriptors "
                "(ulimit -n, LimitNOFILE)",
                limit / 2);
}

/*
 * libzmq has no limit on connections: it accepts until the process has no descriptor left, and then
 * spins. Nor does it ask before accepting, so we stand in for the C library's call, which it makes.
 * Moving each connection to the upper half has the kernel count them, and see them close.
 */
__attribute__((visibility("default"))) int accept4(int listener, __SOCKADDR_ARG peer,
                                                   socklen_t *restrict peer_size, int flags)
{
    int accepted = (int)syscall(SYS_accept4, listener, peer.__sockaddr__, peer_size, flags);
    if (accepted < 0) {
        int code = errno;
        if (code == EMFILE || code == ENFILE)
            usleep(EXHAUSTED_PAUSE_US); /* the listener stays readable */
        errno = code;
        return -1;
    }
    int limit = descriptor_limit();
    int moved =
        fcntl(accepted, flags & SOCK_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, limit - limit / 2);
    if (moved < 0 && farewell.mechanism[0])
        send(accepted, &farewell, sizeof farewell, MSG_DONTWAIT | MSG_NOSIGNAL);
    close(accepted);
    if (moved < 0) {
        warn_of_refusal(limit);
        errno = ECONNABORTED;
    }
    return moved;
}
