#include "tests/support/ports.h"

#include "src/base/random.h"
#include "tests/support/test.h"

#include <netinet/in.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

/* Below the range from which the kernel takes ports for outgoing connections. */
enum { FIRST_PORT = 10240, BLOCKS = 320 };

/* A socket bound to `where`, or -1 if that is taken. */
static int bind_to(const void *where, socklen_t size)
{
    const struct sockaddr *target = where;
    int descriptor = socket(target->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        FAIL("make a socket: %m");
    if (bind(descriptor, target, size) == 0)
        return descriptor;
    close(descriptor);
    return -1;
}

static bool port_is_free(uint16_t port)
{
    struct sockaddr_in where = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int probe = bind_to(&where, sizeof where);
    return probe >= 0 && close(probe) == 0;
}

/* The claim is a name in the abstract socket namespace, which all users share and which the kernel
 * frees however this process ends. */
static bool claim_block(uint16_t first)
{
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    (void)snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "shoal-test-ports-%u", first);
    int claim = bind_to(&name, sizeof name);
    if (claim < 0)
        return false;
    for (unsigned i = 0; i < PORTS_IN_BLOCK; i++) {
        if (!port_is_free((uint16_t)(first + i))) {
            close(claim);
            return false;
        }
    }
    return true;
}

uint16_t ports_reserve_block(void)
{
    uint64_t start = random_id();
    for (unsigned i = 0; i < BLOCKS; i++) {
        uint16_t first = (uint16_t)(FIRST_PORT + (start + i) % BLOCKS * PORTS_IN_BLOCK);
        if (claim_block(first))
            return first;
    }
    FAIL("no block of %d loopback ports is free", PORTS_IN_BLOCK);
}

uint16_t ports_reserve(void)
{
    static uint16_t next;
    if (next % PORTS_IN_BLOCK == 0)
        next = ports_reserve_block();
    return next++;
}
