#include "src/base/crc32c.h"

#include "src/base/memory.h"

#include <isa-l/crc.h>

uint32_t crc32c_extend(uint32_t crc, bytes more)
{
    /* ISA-L takes an int, and leaves the two inversions to its caller. */
    for (size_t offset = 0, step; offset < more.size; offset += step) {
        step = MIN(more.size - offset, (size_t)1 << 30);
        crc = ~crc32_iscsi((unsigned char *)more.data + offset, (int)step, ~crc);
    }
    return crc;
}

/* Multiplies modulo the CRC's polynomial. As in the CRC itself, the top bit stands for x^0. */
static uint32_t multiply(uint32_t a, uint32_t b)
{
    uint32_t product = 0;
    for (; a; a <<= 1) {
        if (a >> 31)
            product ^= b;
        b = b >> 1 ^ (b & 1 ? 0x82f63b78 : 0);
    }
    return product;
}

uint32_t crc32c_join(uint32_t first, uint32_t second, uint64_t second_size)
{
    /* Appending n bytes multiplies what came before by x^(8n). */
    uint32_t power = UINT32_C(1) << (31 - 8);
    for (; second_size && first; second_size >>= 1) {
        if (second_size & 1)
            first = multiply(power, first);
        power = multiply(power, power);
    }
    return first ^ second;
}
