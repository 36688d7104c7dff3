#include "src/net/rpc_search.h"

#include "src/base/text.h"
#include "src/net/rpc_internal.h"

#include <stdlib.h>

enum {
    CANDIDATES_MAX = 2 * ADDRESS_LIST_MAX,
    ROUND_US = 100000,
    SLOW_ROUND_US = 500000,
    QUICK_ROUNDS = 100,  /* longer than any election; after that it is an outage */
    PATIENT_ROUNDS = 10, /* for which one that has not answered may yet turn out to lead */
};

typedef struct {
    leader_search *owner;
    char address[ADDRESS_MAX + 1];
    rpc_call call;
    shoal_error answer; /* why it does not lead; SHOAL_OK until it is heard in this search */
    bool stands_by;
} candidate;

struct leader_search {
    rpc asking; /* its own connections, so that they can all be closed afterwards */
    public_key key;
    const leader_search_events *callbacks;
    void *owner;

    candidate candidates[CANDIDATES_MAX];
    size_t count;

    bool running;
    unsigned rounds;
    loop_timer timer;
};

/* NULL if it is known already, or if there is no room. */
static candidate *add_candidate(leader_search *self, bytes address)
{
    for (size_t i = 0; i < self->count; i++)
        if (bytes_equal(address, bytes_of(self->candidates[i].address)))
            return NULL;
    if (self->count == CANDIDATES_MAX || address.size == 0 || address.size > ADDRESS_MAX)
        return NULL;
    candidate *added = &self->candidates[self->count++];
    added->owner = self;
    memcpy(added->address, address.data, address.size);
    return added;
}

/* Our key is to blame only if no NameNode takes it: one of them may have an old keys file. */
static void report_miss(leader_search *self)
{
    const candidate *refusing = NULL;
    bool admitted = false;
    buffer text = {0};
    for (const candidate *each = self->candidates; each < self->candidates + self->count; each++) {
        admitted |= each->stands_by;
        if (each->answer.status == SHOAL_DENIED)
            refusing = each;
        buffer_append(&text, bytes_of(text.size ? "; " : ""));
        bool heard = each->answer.status != SHOAL_OK;
        buffer_append(&text, bytes_of(heard ? each->answer.message : each->address));
        buffer_append(&text, bytes_of(heard ? "" : " does not answer"));
    }
    shoal_error why;
    if (refusing && !admitted)
        why = refusing->answer;
    else
        error_format(&why, SHOAL_UNAVAILABLE, RPC_NO_LEADER ": %.*s", (int)text.size,
                     (const char *)text.data);
    buffer_free(&text);
    self->callbacks->missed(self->owner, &why);
}

static bool all_heard(const leader_search *self)
{
    for (size_t i = 0; i < self->count; i++)
        if (self->candidates[i].answer.status == SHOAL_OK)
            return false;
    return true;
}

static void note_standby(candidate *self, bytes problem)
{
    buffer text = {0};
    if (problem.size > 0) {
        buffer_append(&text, bytes_of(": "));
        text_sanitize(&text, bytes_slice(problem, 0, MIN(problem.size, SHOAL_MESSAGE_SIZE)));
    }
    *buffer_reserve(&text, 1) = 0;
    error_format(&self->answer, SHOAL_UNAVAILABLE, "%s stands by%s", self->address,
                 (const char *)text.data);
    buffer_free(&text);
}

static void ask(candidate *self);

static void on_answer(rpc_call *call, const void *result, const shoal_error *error)
{
    candidate *asked = CONTAINER_OF(call, candidate, call);
    leader_search *self = asked->owner;
    const leader_result *answer = result;
    if (answer && answer->leads) {
        leader_search_stop(self);
        self->callbacks->found(self->owner, asked->address);
        return;
    }
    bool is_news = asked->answer.status == SHOAL_OK;
    asked->stands_by = answer != NULL;
    if (answer)
        note_standby(asked, answer->problem);
    else
        asked->answer = *error;

    if (answer && address_parse(answer->leader, &(address){0}, NULL) == SHOAL_OK) {
        candidate *named = add_candidate(self, answer->leader);
        if (named)
            ask(named);
    }
    if (is_news && all_heard(self))
        report_miss(self);
}

static void ask(candidate *self)
{
    leader_search *search = self->owner;
    if (rpc_in_flight(&self->call))
        return;
    self->call = (rpc_call){.op = &op_leader, .done = on_answer, .deadline_us = INT64_MAX};
    peer where = {bytes_of(self->address), public_key_bytes(&search->key)};
    rpc_send(rpc_host_at(&search->asking, where), &self->call);
}

static void on_round(loop_timer *timer)
{
    leader_search *self = CONTAINER_OF(timer, leader_search, timer);
    if (!self->running) {
        rpc_hosts_close(&self->asking);
        return;
    }
    self->rounds++;
    int64_t pause_us = self->rounds < QUICK_ROUNDS ? ROUND_US : SLOW_ROUND_US;
    loop_timer_start(self->asking.events, timer, loop_now_us(self->asking.events) + pause_us,
                     on_round);
    for (size_t i = 0; i < self->count; i++)
        ask(&self->candidates[i]);
    if (all_heard(self) || self->rounds > PATIENT_ROUNDS)
        report_miss(self);
}

void leader_search_start(leader_search *self)
{
    if (self->running)
        return;
    self->running = true;
    self->rounds = 0;
    for (size_t i = 0; i < self->count; i++) {
        self->candidates[i].answer.status = SHOAL_OK;
        self->candidates[i].stands_by = false;
    }
    /* One that has only just ended keeps its pace, so a leader that wavers cannot make us spin. */
    if (!loop_timer_running(&self->timer))
        loop_timer_start(self->asking.events, &self->timer, 0, on_round);
}

/* The next round closes the connections, since this may be called from inside one of them. */
void leader_search_stop(leader_search *self)
{
    if (!self->running)
        return;
    self->running = false;
    for (size_t i = 0; i < self->count; i++)
        rpc_cancel(&self->candidates[i].call);
}

leader_search *leader_search_new(const rpc *calls, peer namenodes,
                                 const leader_search_events *callbacks, void *owner)
{
    leader_search *self = memory_new(sizeof *self);
    rpc_init(&self->asking, calls->events, calls->context, &calls->keys);
    self->key = public_key_of(namenodes.key);
    self->callbacks = callbacks;
    self->owner = owner;
    for (bytes rest = namenodes.address, address; address_list_next(&rest, &address);)
        add_candidate(self, address);
    return self;
}

void leader_search_destroy(leader_search **self)
{
    if (!*self)
        return;
    loop_timer_stop((*self)->asking.events, &(*self)->timer);
    rpc_free(&(*self)->asking);
    free(*self);
    *self = NULL;
}
