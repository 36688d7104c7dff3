#include "src/server/budget.h"

#include "src/base/clock.h"
#include "src/base/memory.h"
#include "src/server/cork.h"

#include <stdatomic.h>
#include <stdlib.h>

struct account {
    budget *owner;
    atomic_size_t references;
    atomic_bool closed;
    size_t reserved_bytes;
    size_t unsent_bytes;
    int64_t progress_us;
    cork packets;
};

void budget_init(budget *self, size_t limit_bytes, void (*on_room)(void *), void *context)
{
    *self = (budget){.limit_bytes = limit_bytes, .on_room = on_room, .context = context};
    pthread_mutex_init(&self->lock, NULL);
}

void budget_free(budget *self)
{
    pthread_mutex_destroy(&self->lock);
}

/* Small replies and allowances need no room, so they too have a ceiling, at which reading stops. */
static bool has_room(const budget *self)
{
    return self->request_bytes < self->limit_bytes && self->reply_bytes < 3 * self->limit_bytes;
}

static void unlock_and_tell(budget *self)
{
    bool tell = self->refused_request && has_room(self);
    if (tell)
        self->refused_request = false;
    pthread_mutex_unlock(&self->lock);
    if (tell)
        self->on_room(self->context);
}

bool budget_admits(budget *self)
{
    pthread_mutex_lock(&self->lock);
    bool room = has_room(self);
    self->refused_request |= !room;
    pthread_mutex_unlock(&self->lock);
    return room;
}

void budget_charge(budget *self, size_t size_bytes)
{
    pthread_mutex_lock(&self->lock);
    self->request_bytes += size_bytes;
    pthread_mutex_unlock(&self->lock);
}

void budget_refund(budget *self, size_t size_bytes)
{
    pthread_mutex_lock(&self->lock);
    self->request_bytes -= size_bytes;
    unlock_and_tell(self);
}

size_t budget_request_bytes(budget *self)
{
    pthread_mutex_lock(&self->lock);
    size_t size_bytes = self->request_bytes;
    pthread_mutex_unlock(&self->lock);
    return size_bytes;
}

bool budget_is_pressed(budget *self)
{
    pthread_mutex_lock(&self->lock);
    bool pressed = MAX(self->request_bytes, self->reply_bytes) >= self->limit_bytes;
    pthread_mutex_unlock(&self->lock);
    return pressed;
}

account *account_new(budget *owner, int descriptor)
{
    account *self = memory_new(sizeof *self);
    self->owner = owner;
    cork_init(&self->packets, descriptor);
    self->references = 1;
    return self;
}

void account_hold(account *self)
{
    atomic_fetch_add(&self->references, 1);
}

void account_release(account *self)
{
    if (atomic_fetch_sub(&self->references, 1) > 1)
        return;
    cork_free(&self->packets);
    free(self);
}

size_t account_unfinished(account *self)
{
    return atomic_load(&self->references) - 1;
}

/* With the lock held. */
static void set_debt(account *self, size_t reserved_bytes, size_t unsent_bytes)
{
    budget *owner = self->owner;
    owner->reply_bytes += reserved_bytes - self->reserved_bytes;
    *(self->closed ? &owner->dead_bytes : &owner->reply_bytes) += unsent_bytes - self->unsent_bytes;
    self->reserved_bytes = reserved_bytes;
    self->unsent_bytes = unsent_bytes;
}

bool account_reserve(account *self, size_t size_bytes)
{
    budget *owner = self->owner;
    pthread_mutex_lock(&owner->lock);
    size_t owed = self->reserved_bytes + self->unsent_bytes;
    /* The last reply in may overshoot, so that a large one is not starved by small ones. */
    bool has_more = owed < owner->limit_bytes / 2 && owner->reply_bytes < owner->limit_bytes &&
                    owner->reply_bytes + owner->dead_bytes < 2 * owner->limit_bytes;
    bool granted = !self->closed && (has_more || owed + size_bytes <= BUDGET_ALLOWANCE_BYTES);
    if (granted)
        set_debt(self, self->reserved_bytes + size_bytes, self->unsent_bytes);
    pthread_mutex_unlock(&owner->lock);
    return granted;
}

void account_settle(account *self, size_t reserved_bytes, size_t real_bytes)
{
    cork_note_queued(&self->packets, real_bytes);
    pthread_mutex_lock(&self->owner->lock);
    if (self->unsent_bytes == 0)
        self->progress_us = clock_now_us();
    set_debt(self, self->reserved_bytes - reserved_bytes, self->unsent_bytes + real_bytes);
    unlock_and_tell(self->owner);
}

void account_pay(account *self, size_t size_bytes)
{
    pthread_mutex_lock(&self->owner->lock);
    set_debt(self, self->reserved_bytes, self->unsent_bytes - size_bytes);
    if (self->unsent_bytes > 0)
        self->progress_us = clock_now_us();
    unlock_and_tell(self->owner);
    cork_note_sent(&self->packets, size_bytes);
}

void account_close(account *self)
{
    pthread_mutex_lock(&self->owner->lock);
    if (!self->closed) {
        self->owner->reply_bytes -= self->unsent_bytes;
        self->owner->dead_bytes += self->unsent_bytes;
    }
    self->closed = true;
    unlock_and_tell(self->owner);
}

bool account_is_closed(account *self)
{
    return self->closed;
}

int64_t account_stalled_us(account *self)
{
    pthread_mutex_lock(&self->owner->lock);
    int64_t stalled_us = self->unsent_bytes ? clock_now_us() - self->progress_us : 0;
    pthread_mutex_unlock(&self->owner->lock);
    return stalled_us;
}
