/*
 * The mirror: the copy of the NameNode's metadata that DataNodes keep.
 *
 * A mirror file is a series of frames. Each has the batches since the frame before and, until the
 * file's checkpoint is whole, the next slice of it. A file that follows a complete one goes on with
 * its batches, so the copy is never behind for the length of a checkpoint.
 *
 *     file A   [slice batches] [slice batches] [batches] [batches]
 *     file B                                     follows A: [slice batches] [slice batches] ...
 *
 * The NameNode makes the frames and every decision. A DataNode only stores them.
 */
#pragma once

#include "src/protocol/control.h"

enum {
    MIRROR_FRAME_MAX = 16 << 20,
    MIRROR_READ_MAX = 4 << 20,
    MIRROR_FILES_MAX = 64, /* that a node lists; it normally has one or two */
};

/* What a file amounts to, up to and with the frame that carries this. */
typedef struct {
    history_mark through; /* the sender's epoch, and the last batch */
    int64_t moment_ms;    /* since 1970: it has every change that was acknowledged before */
    uint32_t datanodes;   /* how many the cluster had, but for dead ones */
    uint64_t follows;     /* the file whose batches it continues, or 0 */
    int64_t begun_ms;
    uint64_t checkpoint_bytes;
    uint64_t sliced_at; /* the latest batch that a slice has */
    bool sliced;        /* it has the last slice */
    bytes next_key;     /* otherwise, where the next starts */
} mirror_state;

/* Whether the file alone gives the metadata as it was after `through`. */
static inline bool mirror_is_complete(const mirror_state *self)
{
    return self->sliced && self->through.batch >= self->sliced_at;
}

typedef struct {
    uint64_t id;
    uint64_t size_bytes; /* to the end of its last sound frame */
    mirror_state state;  /* zero if it has none */
    bool damaged;        /* an earlier frame was seen not to be sound. Most are not looked at */
} mirror_file;

typedef ARRAY_OF(mirror_file) mirror_files;

/* The complete file that a restore up to the end of `last` starts from: itself, the one that it
 * follows, or NULL. */
const mirror_file *mirror_base_of(mirror_files files, const mirror_file *last);

/* ---- Frames ---------------------------------------------------------------------------------- */

typedef struct {
    bytes batches; /* once it is unpacked, for mirror_frame_next_batch() */
    bytes slice;   /* packed too */
    mirror_state state;
} mirror_frame;

enum { MIRROR_HEAD_SIZE = 16 };

void mirror_frame_add_batch(buffer *batches, bytes encoded);

/* Append the packed batches between these two. The checksum covers the file and offset too. */
void mirror_frame_begin(buffer *out);
void mirror_frame_finish(buffer *out, bytes slice, const mirror_state *state, uint64_t file,
                         uint64_t offset);

/* The size that a frame's first MIRROR_HEAD_SIZE bytes claim for it. Nothing is checked. */
uint64_t mirror_frame_size(const uint8_t *head);

/* SHOAL_CORRUPT unless `input` is exactly the frame that belongs there. `out` points into it. */
shoal_status mirror_frame_decode(bytes input, uint64_t file, uint64_t offset, arena *memory,
                                 mirror_frame *out, shoal_error *error);

/* Takes the first of `batches`. False if there is none. */
bool mirror_frame_next_batch(mirror_frame *self, bytes *encoded);

/* ---- Operations of a DataNode. The first two are answered whether or not it is registered. --- */

typedef struct {
    mirror_files files;
    bool partial; /* a data folder that is out of service may have more */
} mirror_listing;

extern const operation op_mirror_list; /* empty -> mirror_listing */

typedef struct {
    uint64_t file;
    uint64_t offset;
    uint32_t size_bytes;
} mirror_read_item;

typedef struct {
    bytes data;
} mirror_read_result;

extern const operation op_mirror_read;

/* Adds a frame, and syncs it. An offset of 0 makes the file; any other must be where it ends. */
typedef struct {
    order order; /* only `now` and `node` are set */
    uint64_t file;
    uint64_t offset;
    uint64_t reserve_bytes; /* of room that volumes should leave for the copy to grow in */
    bytes frame;
} mirror_append_item;

extern const operation op_mirror_append; /* mirror_append_item -> empty */

/* Removes every other mirror file. */
typedef struct {
    order order;
    number_list files;
} mirror_keep_item;

extern const operation op_mirror_keep; /* mirror_keep_item -> empty */
