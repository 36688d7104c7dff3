/* Where a call comes from: a forked child may do nothing, and a callback may not wait. */
#pragma once

#include "src/base/error.h"

/* A number that differs in each child that is forked after this call. */
unsigned caller_process(void);

/* Fails unless `client` is one that this process opened. It makes no system call. */
shoal_status caller_may_use(const shoal *client, shoal_error *error);

/* The same, and fails inside a callback. */
shoal_status caller_may_wait(const shoal *client, shoal_error *error);

void caller_enter_callback(void);
void caller_leave_callback(void);
