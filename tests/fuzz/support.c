#include "tests/fuzz/support.h"

#include "src/base/crc32c.h"
#include "src/base/random.h"
#include "src/base/text.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count;
    (void)arguments;
    if (getenv("SEEDS"))
        fuzz_make_seeds();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one(bytes_at(data, size));
    return 0;
}

void fuzz_seed(bytes input)
{
    char *path = memory_format("%s/seed-%08x", getenv("SEEDS"), crc32c_extend(0, input));
    FILE *file = fopen(path, "we");
    REQUIRE(file && fwrite(input.data, 1, input.size, file) == input.size && fclose(file) == 0);
    free(path);
}

/* On standard output, since standard error is closed to hush the servers' warnings. */
void fuzz_fail(const char *file, int line, const char *condition)
{
    printf("%s:%d: this does not hold: %s\n", file, line, condition);
    (void)fflush(stdout);
    abort();
}

bytes fuzz_take(bytes *input, size_t size)
{
    bytes taken = bytes_slice(*input, 0, MIN(size, input->size));
    *input = bytes_slice(*input, taken.size, input->size - taken.size);
    return taken;
}

uint32_t fuzz_take_number(bytes *input, size_t size)
{
    bytes taken = fuzz_take(input, size);
    uint32_t number = 0;
    for (size_t i = 0; taken.data && i < taken.size; i++)
        number |= (uint32_t)taken.data[i] << 8 * i;
    return number;
}

void require_clear_refusal(shoal_status status, const shoal_error *error)
{
    REQUIRE(status != SHOAL_OK && error->status == status && error->message[0]);
    buffer safe = {0};
    text_sanitize(&safe, bytes_of(error->message));
    REQUIRE(bytes_equal(buffer_bytes(&safe), bytes_of(error->message)));
    buffer_free(&safe);
}

/* ---- Round trips ----------------------------------------------------------------------------- */

typedef struct {
    buffer header;
    buffer data;
} encoding;

static encoding encode(const wire_schema *schema, const void *value, bool named)
{
    encoding out = {0};
    (named ? wire_put_named : wire_put)(&out.header, &out.data, schema, value);
    return out;
}

static void encoding_free(encoding *self)
{
    buffer_free(&self->header);
    buffer_free(&self->data);
}

static void require_encodes_as(const wire_schema *schema, const void *value, const encoding *first)
{
    encoding again = encode(schema, value, false);
    REQUIRE(bytes_equal(buffer_bytes(&again.header), buffer_bytes(&first->header)));
    REQUIRE(bytes_equal(buffer_bytes(&again.data), buffer_bytes(&first->data)));
    encoding_free(&again);
}

void require_round_trip(const wire_schema *schema, const void *value)
{
    arena memory;
    arena_init(&memory, 1024);
    void *again = arena_new(&memory, schema->size);
    encoding first = encode(schema, value, false);
    for (int named = 0; named < 2; named++) {
        encoding sent = encode(schema, value, named);
        bytes data = buffer_bytes(&sent.data);
        msgpack_object parsed;
        shoal_status status = wire_parse(buffer_bytes(&sent.header), &memory, &parsed, NULL);
        if (status == SHOAL_OK)
            status = named ? wire_get_named(&parsed, &data, schema, &memory, again, NULL, NULL)
                           : wire_get(&parsed, &data, schema, &memory, again, NULL);
        /* Fields that the input left out are written, and can take it over the limit. */
        REQUIRE(status == SHOAL_OK || status == SHOAL_TOO_LARGE);
        if (status == SHOAL_OK) {
            REQUIRE(data.size == 0);
            wire_copy(schema, again, &memory, again);
        }
        encoding_free(&sent); /* so that a copy that still points into it is caught */
        if (status == SHOAL_OK)
            require_encodes_as(schema, again, &first);
    }
    encoding_free(&first);
    arena_free(&memory);
}

/* ---- Damage ---------------------------------------------------------------------------------- */

/* New bytes come from a generator. If they came from the input, libFuzzer would copy in the
 * checksums that it sees compared, and so write good records, which is not damage. */
damaged_range fuzz_damage(bytes *input, fake_disk *medium, const char *name)
{
    enum { FLIP, ZERO, SCRAMBLE, MOVE, CUT, EXTEND, KINDS };
    buffer file = fake_disk_get(medium, name);
    uint32_t kind = fuzz_take_number(input, 1) % KINDS;
    size_t start = fuzz_take_number(input, 3) % (file.size + 1);
    size_t wanted = 1 + fuzz_take_number(input, 1);
    prng random = {fuzz_take_number(input, 2)};
    size_t size = MIN(kind == FLIP ? 1 : wanted, file.size - start);
    buffer_reserve(&file, wanted);
    damaged_range range = {start, start + size};
    if (kind == FLIP && size > 0) {
        file.data[start] ^= 1 << wanted % 8;
    } else if (kind == ZERO) {
        memset(file.data + start, 0, size);
    } else if (kind == SCRAMBLE) {
        prng_fill(&random, file.data + start, size);
    } else if (kind == MOVE) {
        memmove(file.data + start, file.data + random.state % (file.size - size + 1), size);
    } else if (kind == CUT) {
        range.end = SIZE_MAX;
        file.size = start;
    } else if (kind == EXTEND) {
        range = (damaged_range){file.size, SIZE_MAX};
        prng_fill(&random, file.data + file.size, wanted);
        file.size += wanted;
    }
    fake_disk_put(medium, name, buffer_bytes(&file));
    buffer_free(&file);
    return range;
}
