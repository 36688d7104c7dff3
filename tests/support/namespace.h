/*
 * A namespace in a scratch folder, with no threads or sockets: the test is its writer, and sets its
 * clock. Changes gather in one batch until something commits it.
 */
#pragma once

#include "nodes/namenode/live_set.h"
#include "nodes/namenode/names/change.h"
#include "nodes/namenode/names/listing.h"
#include "tests/support/test.h"

enum { NAMESPACE_VOLUME = 7, NAMESPACE_CHUNK = 100, NAMESPACE_RECLAIM_MS = 600000 };
enum { NAMESPACE_EXPIRY_MS = 3600000, NAMESPACE_TRASH_MS = 6000000 };

typedef struct {
    char *folder;
    store *store;
    batch *changes;
    editor edit;
    directory_cache *cache;
    names_settings settings;
    lease_key key;
    uint8_t lease[LEASE_TOKEN_SIZE]; /* for all of NAMESPACE_VOLUME */
    uint64_t now_ms;
    uint32_t next_slot;
    change_stamp stamp;     /* the latest */
    change_outcome outcome; /* of the latest change */
    shoal_error error;
    arena memory; /* holds all that these calls give, until the test ends */
} test_names;

/* For a test whose namespace is called `f`. */
#define EXPECT(call, status) ASSERT_STATUS(call, status, &f->error)

#define NAMESPACE_TEST(function) \
    cmocka_unit_test_setup_teardown(function, namespace_setup, namespace_teardown)
int namespace_setup(void **state);
int namespace_teardown(void **state);

/* Begins a job, and a batch if there is none. */
editor *namespace_editor(test_names *self);

void namespace_commit(test_names *self);
void namespace_drop_batch(test_names *self); /* as if it had failed */
void namespace_reopen(test_names *self);     /* commits first */
void namespace_open_session(test_names *self);

/* The next number, with a floor that keeps the last few unfinished. */
change_stamp namespace_stamp(test_names *self);

/* Fresh slots for `size` bytes. */
extent_list namespace_extents(test_names *self, uint64_t size);

/* Gives the item the next stamp, keeping its token, unless it has a session already. */
shoal_status namespace_change(test_names *self, const operation *op, void *item);
shoal_status namespace_put(test_names *self, const char *path, uint64_t size); /* overwrites */
shoal_status namespace_mkdir(test_names *self, const char *path);
shoal_status namespace_rename(test_names *self, const char *path, const char *to, bool overwrite);
shoal_status namespace_remove(test_names *self, const char *path, bool recursive);

/* These commit, and then read as a client would. */
shoal_status namespace_lookup(test_names *self, const char *path, lookup_result *out);
shoal_status namespace_list(test_names *self, list_item item, list_result *out);
shoal_status namespace_listing(test_names *self, const operation *op, list_item item,
                               list_result *out);
shoal_status namespace_layout(test_names *self, bytes version, uint64_t offset, layout_result *out);
live_summary namespace_live(test_names *self);
size_t namespace_count_keys(test_names *self, key_letter letter);

/* Moves the clock on and does all that is then due, in small steps. Gives how many. */
size_t namespace_wait(test_names *self, uint64_t time_ms, bool space_is_short);
