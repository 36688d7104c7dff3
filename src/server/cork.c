#include "src/server/cork.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

enum { CORK_FROM_BYTES = 8192 };

void cork_init(cork *self, int descriptor)
{
    *self = (cork){.descriptor = descriptor};
    pthread_mutex_init(&self->lock, NULL);
}

void cork_free(cork *self)
{
    pthread_mutex_destroy(&self->lock);
}

static void set_corked(cork *self, bool corked)
{
    if (self->corked != corked)
        setsockopt(self->descriptor, IPPROTO_TCP, TCP_CORK, &(int){corked}, sizeof(int));
    self->corked = corked;
}

void cork_note_queued(cork *self, size_t size_bytes)
{
    pthread_mutex_lock(&self->lock);
    if (self->queued_bytes >= CORK_FROM_BYTES)
        set_corked(self, true);
    self->queued_bytes += size_bytes;
    pthread_mutex_unlock(&self->lock);
}

void cork_note_sent(cork *self, size_t size_bytes)
{
    pthread_mutex_lock(&self->lock);
    self->queued_bytes -= size_bytes;
    if (self->queued_bytes == 0)
        set_corked(self, false);
    pthread_mutex_unlock(&self->lock);
}
