#include "client/cli/admin/losses.h"

#include "client/cli/admin/follow.h"
#include "src/base/bitmap.h"

#include <stdlib.h>

shoal_status losses_fetch(losses *self, shoal *client, arena *memory, shoal_error *error)
{
    lost_item item = {0};
    do {
        lost_result page;
        shoal_status status = admin_ask(client, &op_lost, &item, memory, &page, error);
        if (status != SHOAL_OK)
            return status;
        buffer_append(&self->volumes,
                      bytes_at(page.volumes.items, page.volumes.count * sizeof(lost_volume)));
        item.after = page.next;
    } while (item.after != 0);
    return SHOAL_OK;
}

void losses_free(losses *self)
{
    buffer_free(&self->volumes);
}

static int compare_to_volume(const void *key, const void *element)
{
    uint64_t wanted = *(const uint64_t *)key;
    uint64_t found = ((const lost_volume *)element)->volume;
    return (wanted > found) - (wanted < found);
}

static file_fate fate_of_run(const losses *self, const run *piece)
{
    const lost_volume *volume =
        bsearch(&piece->volume, self->volumes.data, self->volumes.size / sizeof *volume,
                sizeof *volume, compare_to_volume);
    if (!volume)
        return FILE_READABLE;
    uint64_t chunks = howmany(piece->length, MAX(piece->chunk_size, 1));
    for (uint64_t i = 0; i < chunks; i++)
        if (bitmap_has(volume->slots, piece->slot + i))
            return volume->offline ? FILE_OFFLINE : FILE_LOST;
    return FILE_READABLE;
}

file_fate losses_fate_of(const losses *self, run_list runs)
{
    file_fate worst = FILE_READABLE;
    for (size_t i = 0; i < runs.count && losses_any(self); i++) {
        file_fate fate = fate_of_run(self, &runs.items[i]);
        worst = MAX(worst, fate);
    }
    return worst;
}
