/* The namespace's keys in the store. docs/formats/namespace.md gives their values. */
#pragma once

#include "shoal.h"
#include "src/base/bytes.h"

#include <assert.h>
#include <endian.h>

static_assert(__BYTE_ORDER == __LITTLE_ENDIAN,
              "fixed-size values are stored as they are in memory");

typedef enum {
    KEY_ANSWERS = 'a',
    KEY_BATCH_NUMBER = 'b',
    KEY_COUNTERS = 'c',
    KEY_TOTALS = 'd',
    KEY_ENTRY = 'e',
    KEY_TRASH_QUEUE = 'f',
    KEY_GARBAGE = 'g',
    KEY_TRASH = 'h',
    KEY_PART_INDEX = 'i',
    KEY_PIECE_INDEX = 'j',
    KEY_LIVE_PAGE = 'l',
    KEY_TREE_SHAPE = 'm',
    KEY_PART = 'p',
    KEY_PIECE = 'q',
    KEY_RUNS = 'r',
    KEY_SESSION = 's',
    KEY_TOKEN = 't',
    KEY_UPLOAD = 'u',
    KEY_LIVE_SUMMARY = 'v',
    KEY_MULTIPART = 'w',
    KEY_EXPIRY = 'x',
} key_letter;

/* The longest follows a multipart's: the letter, a number, a path, NUL, a 16-byte ID and NUL. */
enum { STORE_KEY_MAX = 1 + sizeof(uint64_t) + SHOAL_PATH_MAX + 1 + 16 + 1 };

typedef struct {
    size_t size;
    uint8_t data[STORE_KEY_MAX];
} store_key;

/* Each of these returns the key so far, which points into `self`. */

static inline bytes key_start(store_key *self, key_letter letter)
{
    self->data[0] = (uint8_t)letter;
    self->size = 1;
    return bytes_at(self->data, self->size);
}

static inline bytes key_add(store_key *self, bytes more)
{
    assert(more.size <= STORE_KEY_MAX - self->size);
    if (more.size)
        memcpy(self->data + self->size, more.data, more.size);
    self->size += more.size;
    return bytes_at(self->data, self->size);
}

/* Big-endian, so that keys sort by it. */
static inline bytes key_add_number(store_key *self, uint64_t number)
{
    uint64_t stored = htobe64(number);
    return key_add(self, bytes_at(&stored, sizeof stored));
}

static inline bytes key_for_number(store_key *self, key_letter letter, uint64_t number)
{
    key_start(self, letter);
    return key_add_number(self, number);
}

static inline bytes key_for_bytes(store_key *self, key_letter letter, bytes name)
{
    key_start(self, letter);
    return key_add(self, name);
}

/* The number that ends `from_end` numbers before the end of `key`: 0 gives the last. */
static inline uint64_t key_last_number(bytes key, size_t from_end)
{
    uint64_t stored;
    size_t tail = (from_end + 1) * sizeof stored;
    assert(key.size > tail);
    memcpy(&stored, key.data + key.size - tail, sizeof stored);
    return be64toh(stored);
}
