/* Compression of a frame's batches and slice. The copy shares its disks with the files' own bytes,
 * and with small files would otherwise add a twentieth to what they write. */
#pragma once

#include "src/base/buffer.h"
#include "src/base/error.h"

/* Appends. Nothing packs to nothing. */
void packing_pack(buffer *out, bytes plain);

/* Replaces `*part` with its plain form, which is in `room`. */
shoal_status packing_unpack(bytes *part, buffer *room, shoal_error *error);
