/* What the fuzzers share. Each defines the first two functions, and libFuzzer has the main(). */
#pragma once

#include "src/wire/wire.h"
#include "tests/support/fake_disk.h"

/* Calls fuzz_seed() with inputs that are worth starting from. */
void fuzz_make_seeds(void);
void fuzz_one(bytes input);

/* Writes it to the folder that $SEEDS names. */
void fuzz_seed(bytes input);

/* A broken invariant ends the run, and libFuzzer saves the input. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* These take from the front of the input, and give less, or zeros, once it runs out. */
bytes fuzz_take(bytes *input, size_t size);
uint32_t fuzz_take_number(bytes *input, size_t size);

/* A refusal has a message, which is safe to log. */
void require_clear_refusal(shoal_status status, const shoal_error *error);

/* What was decoded survives being copied, and being encoded and decoded by position and by name. */
void require_round_trip(const wire_schema *schema, const void *value);

/* Takes one edit from the input and makes it: flips, zeros, moves, cuts or adds bytes. Gives the
 * range of offsets that it may have changed. */
typedef struct {
    size_t start;
    size_t end;
} damaged_range;
damaged_range fuzz_damage(bytes *input, fake_disk *medium, const char *name);
