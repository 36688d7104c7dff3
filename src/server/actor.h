/* A server's threads are czmq zactors. */
#pragma once

typedef struct actor actor;

/* Runs `body(argument)` on a new thread. `name`, of up to 15 bytes, is what a debugger shows. */
actor *actor_start(const char *name, void (*body)(void *), void *argument);

/* Waits for the body to return, which the caller has arranged. Accepts a pointer to NULL. */
void actor_join(actor **self);
