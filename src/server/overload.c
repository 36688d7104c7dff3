#include "src/server/overload.h"

#include "src/base/memory.h"

enum {
    RESIDENT_BUDGETS = 4, /* with RESIDENT_BASE_BYTES, the size at which we refuse, not wait */
    RESIDENT_BASE_BYTES = 64 << 20,
    RESIDENT_FLOOR_BYTES = 256 << 20, /* below this, waiting is harmless however small the budget */
    RESIDENT_CHECK_US = 10000,
    SMALL_REQUEST_BYTES = 16 << 10,
    MODEST_REQUESTS = 2, /* one at a time: its last reply may still be leaving */
};

static void on_check(loop_timer *timer)
{
    overload *self = CONTAINER_OF(timer, overload, check);
    size_t limit = RESIDENT_BUDGETS * self->funds->limit_bytes + RESIDENT_BASE_BYTES;
    self->swollen = memory_resident_bytes() > MAX(limit, RESIDENT_FLOOR_BYTES);
    loop_watch_again(self->events, self->reader);
}

bool overload_must_refuse(overload *self)
{
    if (!loop_timer_running(&self->check))
        loop_timer_start(self->events, &self->check, loop_now_us(self->events) + RESIDENT_CHECK_US,
                         on_check);
    return self->swollen;
}

bool overload_spares(const overload *self, account *sender, size_t request_bytes)
{
    return request_bytes <= SMALL_REQUEST_BYTES &&
           (account_unfinished(sender) <= MODEST_REQUESTS ||
            budget_request_bytes(self->funds) < 2 * self->funds->limit_bytes);
}

void overload_end(overload *self)
{
    if (self->swollen)
        memory_give_back();
    self->swollen = false;
}
