/* What became of an asynchronous request, for the test's own thread to check. */
#pragma once

#include "tests/support/test.h"

#include <stdatomic.h>

typedef struct {
    shoal_id id;
    atomic_uint completions; /* what follows may be read once this is not 0 */
    shoal_error outcome;
    size_t size;
    uint32_t crc32c; /* of the data */
} receipt;

/* The callback, whose context is the receipt. */
void receipt_fill(void *context, const shoal_result *result);

/* Submits `request` with that callback. It must be accepted. */
void receipt_submit(receipt *self, shoal *client, shoal_request request);

/* Waits for it, and fails the test unless it completed once and with that status. */
#define ASSERT_RECEIPT(self, expected) ASSERT_STATUS(receipt_wait(self), expected, &(self)->outcome)
shoal_status receipt_wait(receipt *self);
