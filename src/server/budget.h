/*
 * A server's two budgets of bytes: for requests in progress, and for replies that have not yet left
 * the process. Any thread may use them.
 */
#pragma once

#include "src/base/error.h"

#include <pthread.h>

/* What a connection may always be owed, however short the budget, so that hoarders starve nobody.
 */
enum { BUDGET_ALLOWANCE_BYTES = 256 << 10 };

typedef struct {
    size_t limit_bytes;
    void (*on_room)(void *context); /* after budget_admits() said no, when it might say yes */
    void *context;

    pthread_mutex_t lock; /* guards what follows, and every account */
    size_t request_bytes;
    size_t reply_bytes;
    size_t dead_bytes; /* replies to closed connections, which libzmq frees only as we read on */
    bool refused_request;
} budget;

/* One connection's share of the replies. It lasts until its last reference is released. */
typedef struct account account;

void budget_init(budget *self, size_t limit_bytes, void (*on_room)(void *), void *context);
void budget_free(budget *self);

/* Whether to read another request. */
bool budget_admits(budget *self);
void budget_charge(budget *self, size_t size_bytes);
void budget_refund(budget *self, size_t size_bytes);
size_t budget_request_bytes(budget *self);

/* Whether either budget is spent. */
bool budget_is_pressed(budget *self);

account *account_new(budget *owner, int descriptor);
void account_hold(account *self);
void account_release(account *self);

/* Owes `size_bytes` more if there is room. */
bool account_reserve(account *self, size_t size_bytes);

/* A reply has been made: its reservation gives way to its real size, room or no room. */
void account_settle(account *self, size_t reserved_bytes, size_t real_bytes);

/* A reply has left, or has been dropped. */
void account_pay(account *self, size_t size_bytes);

/* The connection is gone: what it is owed no longer stops us reading, and it can reserve no more.
 */
void account_close(account *self);
bool account_is_closed(account *self);

/* For how long replies have been waiting with none of them leaving; 0 if none is. */
int64_t account_stalled_us(account *self);

/* How many of the connection's requests are unanswered, or have replies that have not left. */
size_t account_unfinished(account *self);
