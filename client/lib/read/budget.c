#include "client/lib/read/budget.h"

#include "client/lib/client.h"

void read_budget_init(read_budget *self, size_t limit)
{
    self->limit = limit;
    TAILQ_INIT(&self->waiting);
}

static bool has_room(const read_budget *self, size_t size)
{
    size_t used = self->used;
    return used == 0 || (used <= self->limit && size <= self->limit - used);
}

static void grant(read_budget *self, budget_claim *claim)
{
    self->used += claim->size;
    claim->owner->read_bytes = claim->size;
    claim->granted(claim);
}

static void serve(task *work)
{
    read_budget *self = CONTAINER_OF(work, read_budget, wake);
    self->wake_posted = false;
    for (budget_claim *next; (next = TAILQ_FIRST(&self->waiting)) && has_room(self, next->size);) {
        TAILQ_REMOVE(&self->waiting, next, link);
        next->waiting = false;
        grant(self, next);
    }
    self->contended = !TAILQ_EMPTY(&self->waiting);
}

static void serve_soon(shoal *client)
{
    if (!atomic_exchange(&client->budget.wake_posted, true))
        loop_post(client->events, &client->budget.wake, serve);
}

void read_budget_take(budget_claim *claim)
{
    read_budget *self = &claim->owner->client->budget;
    if (TAILQ_EMPTY(&self->waiting) && has_room(self, claim->size)) {
        grant(self, claim);
        return;
    }
    claim->waiting = true;
    TAILQ_INSERT_TAIL(&self->waiting, claim, link);
    /* Another thread may have given some back just before it could see that we wait. */
    if (!atomic_exchange(&self->contended, true))
        serve_soon(claim->owner->client);
}

void read_budget_cancel(budget_claim *claim)
{
    if (!claim->waiting)
        return;
    claim->waiting = false;
    TAILQ_REMOVE(&claim->owner->client->budget.waiting, claim, link);
    serve_soon(claim->owner->client);
}

void read_budget_give_back(job *owner)
{
    if (owner->read_bytes == 0)
        return;
    owner->client->budget.used -= owner->read_bytes;
    if (owner->client->budget.contended)
        serve_soon(owner->client);
}
