#include "src/server/connection.h"

#include "src/base/clock.h"
#include "src/base/log.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { STALL_LIMIT_MS = 2000 };

static ino_t inode_of(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static void forget(table *known, connection *self)
{
    table_remove(known, &self->entry);
    account_release(self->debts);
    free(self);
}

/* One that we have shut down stays closed while libzmq hands over what it had already read. */
static bool is_same_socket(const connection *self, int descriptor)
{
    return self->descriptor == descriptor &&
           (!account_is_closed(self->debts) || inode_of(descriptor) == self->inode);
}

connection *connection_of(table *known, budget *funds, zmq_msg_t *routing_id, zmq_msg_t *header)
{
    bytes name = frame_bytes(routing_id);
    int descriptor = zmq_msg_get(header, ZMQ_SRCFD);
    table_entry *entry = table_find(known, name);
    connection *self = entry ? CONTAINER_OF(entry, connection, entry) : NULL;
    if (self && !is_same_socket(self, descriptor)) {
        /* A peer that chooses its own routing ID has come back on a new socket. */
        account_close(self->debts);
        forget(known, self);
        self = NULL;
    }
    if (!self) {
        self = memory_new(sizeof *self + name.size);
        memcpy(self->routing_id, name.data, name.size);
        self->id = table_hash(name, (uintptr_t)known);
        self->debts = account_new(funds, descriptor);
        self->descriptor = descriptor;
        self->inode = inode_of(descriptor);
        table_add(known, &self->entry, bytes_at(self->routing_id, name.size));
    }
    self->active = true;
    return self;
}

/* Whether the kernel is still getting bytes to the peer, as it may be with one large reply. */
static bool is_draining(int descriptor)
{
    struct tcp_info info;
    return getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
           info.tcpi_last_data_sent < STALL_LIMIT_MS;
}

/* A ROUTER cannot drop one peer, so we shut its socket down and let libzmq find that out. */
static void disconnect_if_stalled(connection *self)
{
    if (account_stalled_us(self->debts) < STALL_LIMIT_MS * US_PER_MS)
        return;
    int descriptor = fcntl(self->descriptor, F_DUPFD_CLOEXEC, 0);
    if (!self->inode || inode_of(descriptor) != self->inode) {
        account_close(self->debts);
    } else if (!is_draining(descriptor)) {
        log_warning("disconnecting a client that has stopped reading its replies");
        setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
        shutdown(descriptor, SHUT_RDWR);
        account_close(self->debts);
    }
    if (descriptor >= 0)
        close(descriptor);
}

void connections_sweep(table *known, bool pressed)
{
    for (table_entry *entry = table_first(known), *next; entry; entry = next) {
        next = table_next(entry);
        connection *self = CONTAINER_OF(entry, connection, entry);
        if (pressed && !account_is_closed(self->debts))
            disconnect_if_stalled(self);
        if (!self->active && account_unfinished(self->debts) == 0)
            forget(known, self);
        else
            self->active = false;
    }
}

void connections_clear(table *known)
{
    while (table_first(known))
        forget(known, CONTAINER_OF(table_first(known), connection, entry));
}
