/* CRC32C (Castagnoli), on the processor's own instructions through ISA-L. */
#pragma once

#include "src/base/bytes.h"

/* The checksum of what `crc` covers followed by `more`. No bytes have the checksum 0. */
uint32_t crc32c_extend(uint32_t crc, bytes more);

/* The same, from the checksum and size of the second part instead of its bytes. */
uint32_t crc32c_join(uint32_t first, uint32_t second, uint64_t second_size);
