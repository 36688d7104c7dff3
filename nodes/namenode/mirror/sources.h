/* The copies of the metadata that some DataNodes have, and loading one. It blocks its caller. */
#pragma once

#include "nodes/namenode/store.h"
#include "src/net/keys.h"
#include "src/protocol/mirror.h"

#include <stdatomic.h>

typedef struct sources sources;

/* One way to restore: a node's complete file, and perhaps the one that follows it. */
typedef struct {
    peer node;
    mirror_file base;
    mirror_file last; /* may be the same */
} source;

typedef ARRAY_OF(source) source_list;

/* `stopping` may be NULL. */
shoal_status sources_new(const key_pair *keys, const atomic_bool *stopping, sources **out,
                         shoal_error *error);
void sources_destroy(sources **self);

/* Asks all of `nodes` at once, and gives the latest copy first. `whole`, which may be NULL, is told
 * for each node whether it has listed all of its disks. The list lasts until the next. */
source_list sources_survey(sources *self, peer_list nodes, bool *whole);

/* Fills a new store in `folder`, checking every frame, and leaves it for store_finish_restore().
 * `*out` is to be closed even after a failure. */
shoal_status sources_load(sources *self, const source *from, const char *folder, store **out,
                          shoal_error *error);

/* After the first of the list has been loaded and is of no use: gives the list without it, and with
 * what came before its damage, if that is a copy too. */
source_list sources_pass_over(sources *self);
