#include "nodes/datanode/volume/stamp.h"

#include "src/base/crc32c.h"

#include <assert.h>
#include <endian.h>

typedef struct {
    char magic[8];
    uint32_t format;
    uint32_t check; /* of the whole stamp, with this as zero */
    uint64_t fields[STAMP_FIELDS];
} stored_stamp;

static_assert(sizeof(stored_stamp) == STAMP_SIZE, "a stamp has no padding");

static uint32_t check_of(stored_stamp stored)
{
    stored.check = 0;
    return htole32(crc32c_extend(0, bytes_at(&stored, sizeof stored)));
}

shoal_status stamp_write(const disk_file *file, const stamp *self, shoal_error *error)
{
    stored_stamp stored = {.format = htole32(STAMP_FORMAT)};
    memcpy(stored.magic, self->magic, sizeof stored.magic);
    for (size_t i = 0; i < STAMP_FIELDS; i++)
        stored.fields[i] = htole64(self->fields[i]);
    stored.check = check_of(stored);
    return disk_write(file, 0, bytes_at(&stored, sizeof stored), error);
}

shoal_status stamp_read(const disk_file *file, stamp *self, shoal_error *error)
{
    stored_stamp stored;
    shoal_status status = disk_read(file, 0, &stored, sizeof stored, error);
    if (status != SHOAL_OK)
        return status;
    if (stored.check != check_of(stored) ||
        memcmp(stored.magic, self->magic, sizeof stored.magic) != 0)
        return error_set(error, SHOAL_CORRUPT, "the start of %s is damaged", file->name);
    if (le32toh(stored.format) > STAMP_FORMAT)
        return error_set(error, SHOAL_INVALID,
                         "%s has format %u, and this version of Shoal reads only up to format %d",
                         file->name, le32toh(stored.format), STAMP_FORMAT);
    for (size_t i = 0; i < STAMP_FIELDS; i++)
        self->fields[i] = le64toh(stored.fields[i]);
    return SHOAL_OK;
}

shoal_status stamp_expect(const disk_file *file, const stamp *expected, shoal_error *error)
{
    stamp found = *expected;
    shoal_status status = stamp_read(file, &found, error);
    if (status == SHOAL_OK && memcmp(found.fields, expected->fields, sizeof found.fields) != 0)
        return error_set(error, SHOAL_CORRUPT, "%s starts as another file does", file->name);
    return status;
}
