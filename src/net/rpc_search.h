/*
 * The search for the NameNode that leads: it asks them all, again and again, until one says that it
 * does. It also asks any that the others name, so a list need not be complete. Between searches it
 * holds no connection. It belongs to the loop's thread.
 */
#pragma once

#include "src/net/rpc.h"

typedef struct leader_search leader_search;

typedef struct {
    /* Ends the search. `address` lasts as long as the search does. */
    void (*found)(void *owner, const char *address);
    /* Nobody leads for now, and `why` has what each one said. The search goes on. */
    void (*missed)(void *owner, const shoal_error *why);
} leader_search_events;

/* It takes its loop, its libzmq context and its keys from `calls`. */
leader_search *leader_search_new(const rpc *calls, peer namenodes,
                                 const leader_search_events *callbacks, void *owner);
void leader_search_destroy(leader_search **self); /* accepts a pointer to NULL */

/* Neither calls back before it returns, and each accepts a search that is already so. */
void leader_search_start(leader_search *self);
void leader_search_stop(leader_search *self);
