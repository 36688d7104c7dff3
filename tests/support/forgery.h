/*
 * Requests made up from the protocols' own tables, for the fuzzers' seeds and for feeding servers:
 * well formed, with extreme values, or damaged.
 *
 * None holds a ':' where a server takes an address, so none can make it connect anywhere.
 */
#pragma once

#include "src/base/random.h"
#include "src/wire/message.h"

extern const operation *const every_operation[];
extern const size_t every_operation_count;

/* A real value, so that requests get past the first checks. It goes in fields of this name. */
typedef struct {
    const char *field; /* NULL ends a list */
    bytes text;        /* if absent, `number` */
    uint64_t number;
} forgery_hint;

/* Zero makes requests that are well formed. Each call replaces `header` and `data`. */
typedef struct {
    prng random;
    unsigned wild_percent; /* of the values: extreme, or of another type */
    const forgery_hint *hints;
    uint64_t serial;
    buffer header;
    buffer data;
} forger;

void forger_free(forger *self);

void forge_record(forger *self, const wire_schema *schema);
void forge_request(forger *self, const operation *op);
void forge_reply(forger *self, const operation *op);

/* For command `number` of the broker's, wrapping around. */
void forge_broker_request(forger *self, size_t number);

/* Changes, removes or cuts off a few bytes of the header. */
void forge_damage(forger *self);
void forge_noise(forger *self);
