/*
 * Judges what clients saw in one room against the promises.
 *
 * A history is good if its requests can be put in one order in which each has the result that the
 * model gives it, none passes one that had ended before it began, and a client's own are as it
 * submitted them. A change with an unknown outcome may be left out, or may take effect at any
 * later time, but not after a later change that its client made to a related path.
 */
#pragma once

#include "tests/chaos/room.h"

enum { CHECKER_EVENTS_MAX = 256 };

typedef enum {
    VERDICT_GOOD,
    VERDICT_LOST,
    VERDICT_GARBLED,
    VERDICT_PARTIAL,
    VERDICT_NOT_ONCE,
    VERDICT_FAILURE_APPLIED,
    VERDICT_STRANGE_STATUS,
    VERDICT_OUT_OF_ORDER,
    VERDICT_DESTROYED,
    VERDICT_UNDECIDED,
} checker_verdict;

/* `events` are in the order that they began, in a room that was empty. */
checker_verdict checker_judge(const room_event *events, size_t count);

/* The part of that which needs no other event. */
checker_verdict checker_judge_alone(const room_event *event);

/* Names the promise that was broken. */
const char *checker_explain(checker_verdict verdict);

/* Whether the status is the model's answer, rather than a failure to get one. */
bool checker_is_answer(shoal_status status);

typedef struct {
    uint64_t peak_bytes;
    uint64_t queue_bytes; /* the server's settings */
    uint64_t cache_bytes;
} memory_use;

/* The most that a server with those settings may use, whatever it is asked and however long. */
uint64_t checker_memory_limit(memory_use use);
bool checker_memory_is_bounded(memory_use use);
