#include "tests/support/slow_line.h"

#include "tests/support/ports.h"

#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { ENDS = 32, BYTES_PER_TICK = 2000, TICK_MS = 10 };

typedef struct {
    uint16_t server_port;
    struct pollfd ends[ENDS + 1]; /* each client's, and then its server's; last, the listener */
    pthread_t thread;
    atomic_bool stopping;
} slow_line;

static int open_socket(uint16_t port, bool listening)
{
    struct sockaddr_in where = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const struct sockaddr *address = (const struct sockaddr *)&where;
    int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listening ? bind(made, address, sizeof where) == 0 && listen(made, ENDS) == 0
                  : connect(made, address, sizeof where) == 0)
        return made;
    close(made);
    return -1;
}

static void hang_up(slow_line *self, size_t end)
{
    if (self->ends[end].fd >= 0)
        close(self->ends[end].fd);
    self->ends[end] = (struct pollfd){-1, POLLIN};
}

static void take_call(slow_line *self)
{
    size_t end = 0;
    while (end < ENDS && self->ends[end].fd >= 0)
        end += 2;
    if (end == ENDS)
        return;
    self->ends[end].fd = accept4(self->ends[ENDS].fd, NULL, NULL, SOCK_CLOEXEC);
    self->ends[end + 1].fd = open_socket(self->server_port, false);
}

static void pass_on(slow_line *self, size_t end)
{
    char data[BYTES_PER_TICK];
    ssize_t size = read(self->ends[end].fd, data, sizeof data);
    if (size <= 0 || send(self->ends[end ^ 1].fd, data, (size_t)size, MSG_NOSIGNAL) != size) {
        hang_up(self, end);
        hang_up(self, end ^ 1);
    } else if (end % 2) {
        usleep((useconds_t)size * TICK_MS * 1000 / BYTES_PER_TICK);
    }
}

static void *carry(void *context)
{
    slow_line *self = context;
    while (!self->stopping) {
        poll(self->ends, ENDS + 1, TICK_MS);
        for (size_t end = 0; end < ENDS; end++)
            if (self->ends[end].revents)
                pass_on(self, end);
        if (self->ends[ENDS].revents)
            take_call(self);
    }
    return NULL;
}

static void destroy(void *context)
{
    slow_line *self = context;
    self->stopping = true;
    pthread_join(self->thread, NULL);
    for (size_t end = 0; end <= ENDS; end++)
        hang_up(self, end);
    free(self);
}

uint16_t slow_line_to(const testbed_node *server)
{
    uint16_t port = ports_reserve();
    slow_line *self = memory_new(sizeof *self);
    self->server_port = (uint16_t)strtoul(strchr(server->address, ':') + 1, NULL, 10);
    for (size_t end = 0; end <= ENDS; end++)
        self->ends[end] = (struct pollfd){end < ENDS ? -1 : open_socket(port, true), POLLIN};
    assert_true(self->ends[ENDS].fd >= 0);
    assert_int_equal(pthread_create(&self->thread, NULL, carry, self), 0);
    testbed_defer(server->bed, destroy, self);
    return port;
}
