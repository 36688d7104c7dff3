/* A host's cycle of connecting, watching for silence, backing off, and moving to a new leader. */
#include "src/net/rpc_internal.h"

enum {
    TICK_US = 200000, /* how often a host that owes us something is looked at */
    FIRST_RETRY_US = 10000,
    LONGEST_RETRY_US = 500000,
    HANG_UPS_THAT_MEAN_NO = 4,
    SUSPECT_AFTER_TICKS = 2, /* of a leader's silence, before the others are asked */
};

static void on_tick(loop_timer *timer);

static int64_t now_us(const rpc_host *host)
{
    return loop_now_us(host->owner->events);
}

static void set_timer(rpc_host *host, int64_t delay_us)
{
    loop_timer_start(host->owner->events, &host->timer, now_us(host) + delay_us, on_tick);
}

static void reset_silence(rpc_host *host)
{
    host->heard_us = now_us(host);
    host->silent_ticks = 0;
}

/* A reply, or a handshake. */
static bool owes_us(const rpc_host *host)
{
    if (host->state != HOST_CONNECTED)
        return host->connection != NULL;
    return table_count(&host->messages) > 0 || !TAILQ_EMPTY(&host->queue);
}

static void set_state(rpc_host *host, host_state state)
{
    bool changed = host->state != state;
    host->state = state;
    if (changed && host->owner->changed)
        host->owner->changed(host->owner->changed_context, host);
}

static void fail(rpc_host *host, const shoal_error *why)
{
    host->failure = *why;
    dealer_destroy(&host->connection);
    host->changed_us = now_us(host);
    set_timer(host, MIN(FIRST_RETRY_US << MIN(host->failures, 8), LONGEST_RETRY_US));
    host->failures++;
    set_state(host, HOST_DOWN);
    rpc_calls_fail_sent(host);
    rpc_calls_fail_queued(host, why->status == SHOAL_DENIED);
}

static void go_down(rpc_host *host, shoal_status status, const char *reason)
{
    shoal_error why;
    error_format(&why, status, "%s %s: %s", status == SHOAL_DENIED ? "refused by" : "cannot reach",
                 rpc_host_address(host), reason);
    if (host->elected)
        host->target = NULL;
    fail(host, &why);
}

static void on_connected(void *owner)
{
    rpc_host *host = owner;
    host->failures = host->hang_ups = 0;
    reset_silence(host);
    rpc_host_schedule_flush(host);
    set_state(host, HOST_CONNECTED);
}

static void on_received(void *owner, bytes header, bytes data)
{
    reset_silence(owner);
    rpc_calls_receive(owner, header, data);
}

static void on_closed(void *owner, dealer_failure failure, const char *reason)
{
    rpc_host *host = owner;
    host->hang_ups = failure == DEALER_HUNG_UP ? host->hang_ups + 1 : 0;
    if (failure == DEALER_KEYS_REFUSED || host->hang_ups >= HANG_UPS_THAT_MEAN_NO)
        go_down(host, SHOAL_DENIED, reason);
    else
        go_down(host, SHOAL_UNAVAILABLE, failure == DEALER_HUNG_UP ? "it hung up" : reason);
}

static void start_attempt(rpc_host *host)
{
    if (!host->target) {
        leader_search_start(host->search);
        return;
    }
    static const dealer_events callbacks = {on_connected, on_received, on_closed};
    dealer_options options = {
        .events = host->owner->events,
        .context = host->owner->context,
        .attempt = host->failures,
        .server_key = host->key,
        .keys = &host->owner->keys,
        .callbacks = &callbacks,
        .owner = host,
    };
    shoal_error error;
    if (address_parse(bytes_of(host->target), &options.where, &error) != SHOAL_OK) {
        go_down(host, SHOAL_UNAVAILABLE, error.message);
    } else if (host->key.present != host->owner->keys.public.present) {
        /* Never fall back to talking in the clear. */
        go_down(host, SHOAL_DENIED, "`key` and `namenode_key` must be set together");
    } else {
        host->connection = dealer_new(&options);
        host->changed_us = now_us(host);
        reset_silence(host);
        set_timer(host, TICK_US);
    }
}

/* ---- Following the leader -------------------------------------------------------------------- */

static void on_leader_found(void *owner, const char *address)
{
    rpc_host *host = owner;
    if (host->target == address)
        return; /* it was only slow */
    error_format(&host->failure, SHOAL_UNAVAILABLE, "the NameNode at %s has taken over", address);
    dealer_destroy(&host->connection);
    host->target = address;
    set_state(host, HOST_CONNECTING);
    rpc_calls_fail_sent(host);
    start_attempt(host);
}

static void on_leader_missed(void *owner, const shoal_error *why)
{
    rpc_host *host = owner;
    /* A silent leader keeps its calls until it has a successor: it may yet answer them. */
    if (!host->target)
        fail(host, why);
}

void rpc_host_follow_leader(rpc_host *host, peer namenodes)
{
    static const leader_search_events callbacks = {on_leader_found, on_leader_missed};
    host->search = leader_search_new(host->owner, namenodes, &callbacks, host);
    /* A lone address is taken for the leader's until it says otherwise, which saves a search. */
    host->elected = address_list_count(namenodes.address) > 1;
    if (host->elected)
        host->target = NULL;
}

/* The connection stays until the search has news, for the replies that are on their way. */
void rpc_host_leave_standby(rpc_host *host)
{
    host->elected = true;
    host->target = NULL;
    set_state(host, HOST_CONNECTING);
    leader_search_start(host->search);
}

/* ---- Sending and watching -------------------------------------------------------------------- */

static void on_flush(task *work)
{
    rpc_host *host = CONTAINER_OF(work, rpc_host, flush);
    host->flush_due = false;
    if (host->state == HOST_CONNECTED) {
        rpc_calls_send(host);
        return;
    }
    /* A host that was down a moment ago may be back, so a call is worth a prompt attempt, and a
     * tick's wait for it. */
    bool rested = now_us(host) - host->changed_us >= 2 * FIRST_RETRY_US;
    if (!host->connection && (host->state == HOST_CONNECTING || rested))
        start_attempt(host);
    else if (host->state == HOST_DOWN && (!host->connection || host->silent_ticks > 0))
        rpc_calls_fail_queued(host, false);
}

void rpc_host_schedule_flush(rpc_host *host)
{
    if (!host->flush_due)
        loop_defer(host->owner->events, &host->flush, on_flush);
    host->flush_due = true;
}

static void on_pong(rpc_call *call, const void *result, const shoal_error *error)
{
    (void)error;
    /* Otherwise, that it came is all that matters. */
    if (call->op == &op_leader && result && !((const leader_result *)result)->leads)
        rpc_host_leave_standby(CONTAINER_OF(call, rpc_host, ping));
}

static void on_tick(loop_timer *timer)
{
    rpc_host *host = CONTAINER_OF(timer, rpc_host, timer);
    if (!host->connection) {
        start_attempt(host);
        return;
    }
    if (!owes_us(host))
        return;
    /* Ticks are counted, not time, so that a pause of our own is not blamed on the host. */
    if (++host->silent_ticks > HOST_SILENCE_US / TICK_US) {
        go_down(host, SHOAL_UNAVAILABLE, "it has stopped answering");
        return;
    }
    set_timer(host, TICK_US);
    if (host->elected && host->silent_ticks >= SUSPECT_AFTER_TICKS)
        leader_search_start(host->search);
    if (host->state == HOST_DOWN) {
        rpc_calls_fail_queued(host, false);
    } else if (host->state == HOST_CONNECTED && !rpc_in_flight(&host->ping) &&
               now_us(host) - host->heard_us >= TICK_US / 2) {
        host->ping = (rpc_call){
            .op = host->elected ? &op_leader : &op_ping, .done = on_pong, .deadline_us = INT64_MAX};
        rpc_send(host, &host->ping);
    }
}

void rpc_host_expect_work(rpc_host *host)
{
    if (host->state != HOST_CONNECTED || owes_us(host))
        return;
    reset_silence(host);
    if (!loop_timer_running(&host->timer))
        set_timer(host, TICK_US);
}

int64_t rpc_host_silence_us(const rpc_host *host)
{
    if (!owes_us(host))
        return 0;
    return MIN(now_us(host) - host->heard_us, (int64_t)(host->silent_ticks + 1) * TICK_US);
}

host_state rpc_host_state(const rpc_host *host)
{
    return host->state;
}

const char *rpc_host_address(const rpc_host *host)
{
    return host->target ? host->target : (const char *)host->identity.data;
}
