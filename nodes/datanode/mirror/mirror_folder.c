#include "nodes/datanode/mirror/mirror_folder.h"

#include "nodes/datanode/volume/stamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HINT_AT = STAMP_SIZE, /* the offset of a synced frame near the end */
    FRAMES_AT = HINT_AT + sizeof(uint64_t),
    HINT_EVERY_BYTES = 1 << 20,
    SPARE_BYTES = 256 << 10,
};

static const char SPARE[] = "mirror-spare";

typedef struct {
    char text[DISK_NAME_SIZE];
} file_name;

static file_name name_of(uint64_t id)
{
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "%016" PRIx64 ".mirror", id);
    return name;
}

static stamp stamp_of(uint64_t id)
{
    return (stamp){.magic = {'S', 'H', 'O', 'A', 'L', 'M', 'I', 'R'}, .fields = {id}};
}

static void collect(void *ids, const char *name)
{
    uint64_t id = strtoull(name, NULL, 16);
    if (strcmp(name, name_of(id).text) == 0)
        buffer_append(ids, bytes_at(&id, sizeof id));
}

shoal_status mirror_folder_list(disk *folder, buffer *ids, shoal_error *error)
{
    return disk_list(folder, collect, ids, error);
}

bool mirror_folder_has(disk *folder, uint64_t id)
{
    return disk_size(folder, name_of(id).text, &(uint64_t){0}, NULL) == SHOAL_OK;
}

shoal_status mirror_folder_remove(disk *folder, uint64_t id, shoal_error *error)
{
    shoal_status status = disk_remove(folder, name_of(id).text, error);
    return status == SHOAL_OK ? disk_sync_names(folder, error) : status;
}

/* ---- Reading --------------------------------------------------------------------------------- */

shoal_status mirror_folder_read(disk *folder, uint64_t id, uint64_t offset, void *out, size_t size,
                                shoal_error *error)
{
    disk_file file;
    shoal_status status = disk_open(folder, name_of(id).text, DISK_EXISTING, &file, error);
    if (status == SHOAL_OK)
        status = disk_read(&file, FRAMES_AT + MIN(offset, INT64_MAX / 2), out, size, error);
    disk_close(&file);
    return status;
}

static shoal_status read_frame(const disk_file *file, uint64_t offset, buffer *out,
                               shoal_error *error)
{
    uint8_t head[MIRROR_HEAD_SIZE];
    shoal_status status = disk_read(file, FRAMES_AT + offset, head, sizeof head, error);
    if (status != SHOAL_OK)
        return status;
    size_t size = MIN(mirror_frame_size(head), MIRROR_FRAME_MAX);
    out->size = 0;
    status = disk_read(file, FRAMES_AT + offset, buffer_reserve(out, size), size, error);
    out->size = size;
    return status;
}

/* Brings `found` up to the last of the sound frames that begin at `start`, if there are any. */
static shoal_status scan(const disk_file *file, uint64_t start, arena *memory, mirror_file *found,
                         shoal_error *error)
{
    uint64_t offset = start;
    buffer input = {0};
    buffer next_key = {0};
    arena scratch;
    arena_init(&scratch, 1024);
    mirror_frame frame;
    shoal_status status;
    while ((status = read_frame(file, offset, &input, error)) == SHOAL_OK &&
           mirror_frame_decode(buffer_bytes(&input), found->id, offset, &scratch, &frame, NULL) ==
               SHOAL_OK) {
        found->size_bytes = offset += input.size;
        found->state = frame.state;
        next_key.size = 0;
        buffer_append(&next_key, frame.state.next_key);
        arena_clear(&scratch);
    }
    if (offset > start)
        found->state.next_key = arena_copy(memory, buffer_bytes(&next_key));
    arena_free(&scratch);
    buffer_free(&next_key);
    buffer_free(&input);
    return status == SHOAL_CORRUPT ? SHOAL_OK : status;
}

/* A power cut tears only the last frame. So if a sound one ends the file, what stopped the scan is
 * damage, and to cut the file there would pass it off as a whole copy of an earlier time. */
static shoal_status look_past_damage(const disk_file *file, uint64_t end, arena *memory,
                                     mirror_file *found, shoal_error *error)
{
    size_t size = MIN(end - found->size_bytes, MIRROR_FRAME_MAX);
    uint8_t *tail = memory_resize(NULL, size);
    shoal_status status = disk_read(file, FRAMES_AT + end - size, tail, size, error);
    for (size_t left = size; status == SHOAL_OK && left >= MIRROR_HEAD_SIZE && !found->damaged;
         left--) {
        if (mirror_frame_size(tail + size - left) != left)
            continue;
        status = scan(file, end - left, memory, found, error);
        found->damaged = found->size_bytes == end;
    }
    free(tail);
    return status;
}

static shoal_status find_end(const disk_file *file, uint64_t size, arena *memory, mirror_file *out,
                             shoal_error *error)
{
    stamp expected = stamp_of(out->id);
    uint64_t hint = 0;
    shoal_status status = stamp_expect(file, &expected, error);
    if (status == SHOAL_OK)
        status = disk_read(file, HINT_AT, &hint, sizeof hint, error);
    if (status == SHOAL_OK && hint > 0 && hint < INT64_MAX / 2)
        status = scan(file, hint, memory, out, error);
    if (status == SHOAL_OK && out->size_bytes == 0)
        status = scan(file, 0, memory, out, error);
    if ((status == SHOAL_OK || status == SHOAL_CORRUPT) && size > FRAMES_AT + out->size_bytes)
        status = look_past_damage(file, size - FRAMES_AT, memory, out, error);
    return status;
}

shoal_status mirror_folder_examine(disk *folder, uint64_t id, arena *memory, mirror_file *out,
                                   shoal_error *error)
{
    *out = (mirror_file){id};
    disk_file file;
    uint64_t size = 0;
    shoal_status status = disk_open(folder, name_of(id).text, DISK_EXISTING, &file, error);
    if (status == SHOAL_OK)
        status = disk_size(folder, file.name, &size, error);
    if (status == SHOAL_OK)
        status = find_end(&file, size, memory, out, error);
    if (status == SHOAL_OK && size > FRAMES_AT + out->size_bytes)
        status = disk_truncate(&file, FRAMES_AT + out->size_bytes, error);
    /* A process that was killed may have left a frame unsynced, and it is about to count. */
    if (status == SHOAL_OK)
        status = disk_sync(&file, error);
    disk_close(&file);
    return status == SHOAL_CORRUPT ? SHOAL_OK : status;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static shoal_status create(disk *folder, uint64_t id, disk_file *file, shoal_error *error)
{
    stamp first = stamp_of(id);
    shoal_status status = disk_open(folder, name_of(id).text, DISK_NEW, file, error);
    if (status == SHOAL_OK)
        status = stamp_write(file, &first, error);
    return status == SHOAL_OK ? disk_sync_names(folder, error) : status;
}

static shoal_status open_at_end(disk *folder, uint64_t id, uint64_t offset, disk_file *file,
                                shoal_error *error)
{
    uint64_t size = 0;
    shoal_status status = disk_size(folder, name_of(id).text, &size, error);
    if (status == SHOAL_OK && (size < FRAMES_AT || size - FRAMES_AT != offset))
        return error_set(error, SHOAL_CHANGED, "%s does not end at byte %" PRIu64, name_of(id).text,
                         offset);
    return status == SHOAL_OK ? disk_open(folder, name_of(id).text, DISK_EXISTING, file, error)
                              : status;
}

static shoal_status write_frame(const disk_file *file, uint64_t offset, bytes frame,
                                shoal_error *error)
{
    shoal_status status = disk_write(file, FRAMES_AT + offset, frame, error);
    if (status == SHOAL_OK)
        status = disk_sync(file, error);
    /* After a failed sync the frame would read back as sound, and yet not be on the disk. */
    if (status != SHOAL_OK)
        (void)disk_truncate(file, FRAMES_AT + offset, NULL);
    else if (offset / HINT_EVERY_BYTES != (offset + frame.size) / HINT_EVERY_BYTES)
        (void)disk_write(file, HINT_AT, bytes_at(&offset, sizeof offset), NULL);
    return status;
}

shoal_status mirror_folder_append(disk *folder, uint64_t id, uint64_t offset, bytes frame,
                                  shoal_error *error)
{
    disk_file file = {0};
    shoal_status status = offset == 0 ? create(folder, id, &file, error)
                                      : open_at_end(folder, id, offset, &file, error);
    if (status == SHOAL_OK)
        status = write_frame(&file, offset, frame, error);
    disk_close(&file);
    if (status == SHOAL_NO_SPACE && disk_remove(folder, SPARE, NULL) == SHOAL_OK)
        (void)disk_sync_names(folder, NULL); /* ext4 reuses the blocks only after that */
    return status;
}

void mirror_folder_keep_spare(disk *folder)
{
    uint64_t size = 0;
    disk_file file;
    if ((disk_size(folder, SPARE, &size, NULL) == SHOAL_OK && size == SPARE_BYTES) ||
        disk_open(folder, SPARE, DISK_EXISTING_OR_NEW, &file, NULL) != SHOAL_OK)
        return;
    void *zeros = memory_new(SPARE_BYTES);
    (void)disk_write(&file, 0, bytes_at(zeros, SPARE_BYTES), NULL);
    free(zeros);
    disk_close(&file);
}
