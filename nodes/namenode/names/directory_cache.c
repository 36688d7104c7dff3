#include "nodes/namenode/names/directory_cache.h"

#include "src/base/table.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { CELLS = 1 << 16, CELL_NAME_MAX = 102 }; /* cells of 128 bytes */

typedef struct {
    uint64_t shape;
    uint64_t parent;
    uint64_t directory;
    atomic_bool taken;
    uint8_t name_size;
    uint8_t name[CELL_NAME_MAX];
} cell;

struct directory_cache {
    cell cells[CELLS];
};

directory_cache *directory_cache_new(void)
{
    return memory_new(sizeof(directory_cache));
}

void directory_cache_destroy(directory_cache **self)
{
    free(*self);
    *self = NULL;
}

/* NULL if the name is too long or another thread has the cell, either of which is only a miss. */
static cell *take_cell(directory_cache *self, const directory_name *name)
{
    if (name->name.size > CELL_NAME_MAX)
        return NULL;
    cell *place = &self->cells[table_hash(name->name, name->parent) % CELLS];
    return atomic_exchange_explicit(&place->taken, true, memory_order_acquire) ? NULL : place;
}

static void release_cell(cell *place)
{
    atomic_store_explicit(&place->taken, false, memory_order_release);
}

uint64_t directory_cache_find(directory_cache *self, const directory_name *wanted)
{
    cell *place = take_cell(self, wanted);
    if (!place)
        return 0;
    bool same = place->shape == wanted->shape && place->parent == wanted->parent &&
                bytes_equal(bytes_at(place->name, place->name_size), wanted->name);
    uint64_t directory = same ? place->directory : 0;
    release_cell(place);
    return directory;
}

void directory_cache_add(directory_cache *self, const directory_name *name, uint64_t directory)
{
    cell *place = take_cell(self, name);
    if (!place)
        return;
    place->shape = name->shape;
    place->parent = name->parent;
    place->directory = directory;
    place->name_size = (uint8_t)name->name.size;
    memcpy(place->name, name->name.data, name->name.size);
    release_cell(place);
}
