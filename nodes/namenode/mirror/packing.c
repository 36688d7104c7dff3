#include "nodes/namenode/mirror/packing.h"

#include "src/protocol/mirror.h"

#include <assert.h>
#include <zstd.h>

enum { FAST_LEVEL = -1 };

void packing_pack(buffer *out, bytes plain)
{
    if (plain.size == 0)
        return;
    size_t bound = ZSTD_compressBound(plain.size);
    size_t size =
        ZSTD_compress(buffer_reserve(out, bound), bound, plain.data, plain.size, FAST_LEVEL);
    assert(!ZSTD_isError(size)); /* with that much room, only for lack of memory */
    out->size += size;
}

shoal_status packing_unpack(bytes *part, buffer *room, shoal_error *error)
{
    if (part->size == 0)
        return SHOAL_OK;
    unsigned long long size = ZSTD_getFrameContentSize(part->data, part->size);
    room->size = 0;
    if (size > MIRROR_FRAME_MAX ||
        ZSTD_decompress(buffer_reserve(room, size), size, part->data, part->size) != size)
        return error_set(error, SHOAL_CORRUPT, "a frame cannot be decompressed");
    *part = bytes_at(room->data, size);
    return SHOAL_OK;
}
