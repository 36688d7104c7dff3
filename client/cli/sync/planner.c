#include "client/cli/sync/planner.h"

#include "client/cli/copy/metadata.h"
#include "client/cli/sync/local_tree.h"
#include "src/base/arena.h"

#include <limits.h>
#include <stdlib.h>

enum {
    KEY_MAX = SHOAL_PATH_MAX + PATH_MAX + NAME_MAX, /* more than either side can give */
    LEVEL_ARENA_BYTES = 256,
};

typedef enum { ON_NEITHER, ON_SOURCE, ON_TARGET } side;

/* A directory of the target that we are inside. What becomes of it depends on what it holds. */
typedef struct level {
    struct level *parent;
    arena memory;
    step itself;
    size_t key_size;
    bool needs_retouch;
    bool is_in_the_way; /* of a file; it goes if it proves to be empty */
    bool has_removals;
    bool has_copies;
} level;

struct planner {
    sync_run *sync;
    bool may_remove;
    steps *plan;
    level *innermost;
    buffer key;
    buffer previous_key;
    buffer attributes;

    /* A file "a" sorts before "a.txt", which sorts before a directory "a/". This says, for each
     * prefix of the key, which side alone had a file or a link of that name. */
    uint8_t lone_files[KEY_MAX];
};

planner *planner_new(sync_run *sync, bool may_remove, steps *plan)
{
    planner *self = memory_new(sizeof *self);
    self->sync = sync;
    self->may_remove = may_remove;
    self->plan = plan;
    return self;
}

static void decide(planner *self, step_action action, const char *path, const shoal_info *info)
{
    steps_add(self->plan, &(step){action, path, *info});
    bool is_file = info->type != SHOAL_DIRECTORY;
    if (action == STEP_REMOVE)
        self->sync->files_to_remove += is_file;
    if (action == STEP_COPY && is_file) {
        self->sync->files_to_copy++;
        self->sync->bytes_to_copy += info->size;
    }
    level *parent = self->innermost;
    if (parent && (action == STEP_REMOVE || action == STEP_ENTER_TO_REMOVE))
        parent->has_removals = true;
    else if (parent)
        parent->has_copies = true;
}

/* ---- Directories ----------------------------------------------------------------------------- */

static level *enter(planner *self, const char *path, const shoal_info *info)
{
    level *entered = memory_new(sizeof *entered);
    arena_init(&entered->memory, LEVEL_ARENA_BYTES);
    entered->itself.path = (const char *)arena_copy(&entered->memory, bytes_of(path)).data;
    entered->itself.info = metadata_copy(info, &entered->memory);
    entered->key_size = self->key.size;
    entered->parent = self->innermost;
    return self->innermost = entered;
}

static void leave(planner *self)
{
    level *left = self->innermost;
    const step *itself = &left->itself;
    self->innermost = left->parent;
    if (left->is_in_the_way)
        decide(self, STEP_REMOVE, itself->path, &itself->info);
    if (left->has_removals)
        decide(self, STEP_ENTER_TO_REMOVE, itself->path, &itself->info);
    if (left->needs_retouch || left->has_copies)
        decide(self, left->needs_retouch ? STEP_RETOUCH : STEP_ENTER_TO_COPY, itself->path,
               &itself->info);
    arena_free(&left->memory);
    free(left);
}

/* Forgets all that is not on the way to `next`. */
static void advance(planner *self, const step *next)
{
    buffer previous = self->key;
    self->key = self->previous_key;
    self->previous_key = previous;
    step_key(next, &self->key);
    size_t shared = 0;
    while (shared < MIN(previous.size, self->key.size) &&
           previous.data[shared] == self->key.data[shared])
        shared++;
    memset(self->lone_files + shared + 1, ON_NEITHER, previous.size - shared);
    while (self->innermost && self->innermost->key_size > shared)
        leave(self);
    if (self->innermost)
        self->innermost->is_in_the_way = false;
}

/* ---- Names on one side ----------------------------------------------------------------------- */

/* Whether `found` is a directory whose name the side `other` gives to a file or a link. */
static bool clashes(planner *self, const step *found, side own, side other)
{
    if (found->info.type == SHOAL_DIRECTORY)
        return self->may_remove && *found->path && self->lone_files[self->key.size - 1] == other;
    if (found->action != STEP_FOUND_SPECIAL)
        self->lone_files[self->key.size] = (uint8_t)own;
    return false;
}

static void add_missing(planner *self, const step *source)
{
    /* With --delete, what is in the way has been planned for already. */
    if (clashes(self, source, ON_SOURCE, ON_TARGET) && !self->sync->settings->deletes)
        decide(self, STEP_REMOVE, source->path, &(shoal_info){.type = SHOAL_FILE});
    decide(self, STEP_COPY, source->path, &source->info);
}

static void add_extra(planner *self, const step *target)
{
    if (self->may_remove && self->sync->settings->deletes)
        decide(self, STEP_REMOVE, target->path, &target->info);
    else if (clashes(self, target, ON_TARGET, ON_SOURCE))
        enter(self, target->path, &target->info)->is_in_the_way = true;
}

/* ---- Names on both --------------------------------------------------------------------------- */

static bool has_same_content(const planner *self, const step *source, const step *target)
{
    const shoal_info *from = &source->info;
    const shoal_info *to = &target->info;
    if (target->action == STEP_FOUND_SPECIAL)
        return false;
    if (!self->sync->settings->checksum || from->type != SHOAL_FILE || to->type != SHOAL_FILE)
        return metadata_same_content(from, to);
    return from->size == to->size &&
           local_file_has_checksum(self->sync, source->path,
                                   (self->sync->is_upload ? to : from)->crc32c);
}

/* Gives `*target` the source's time, and its mode if it has one. False if it had them already. */
static bool retouch(planner *self, const shoal_info *source, shoal_info *target)
{
    const mode_t none = (mode_t)-1;
    bool has_same_time = target->mtime_ns == source->mtime_ns;
    target->mtime_ns = source->mtime_ns;
    mode_t mode = metadata_mode(source, none);
    if (mode == none || mode == metadata_mode(target, none) || source->type == SHOAL_LINK)
        return !has_same_time;

    self->attributes.size = 0;
    for (const shoal_info *each = target; each; each = each == target ? source : NULL) {
        for (size_t i = 0; i < each->attribute_count; i++) {
            if ((strcmp(each->attributes[i].name, MODE_ATTRIBUTE) == 0) == (each == source))
                buffer_append(&self->attributes,
                              bytes_at(&each->attributes[i], sizeof(shoal_attribute)));
        }
    }
    target->attributes = (const void *)self->attributes.data;
    target->attribute_count = self->attributes.size / sizeof(shoal_attribute);
    return true;
}

static void add_both(planner *self, const step *source, const step *target)
{
    shoal_info wanted = target->info;
    bool needs_retouch = retouch(self, &source->info, &wanted);
    if (wanted.type == SHOAL_DIRECTORY) {
        enter(self, source->path, &wanted)->needs_retouch = needs_retouch;
    } else if (!has_same_content(self, source, target)) {
        decide(self, STEP_COPY, source->path, &source->info);
    } else {
        self->sync->run.tally.skipped++;
        if (needs_retouch)
            decide(self, STEP_RETOUCH, source->path, &wanted);
    }
}

void planner_add(planner *self, const step *source, const step *target)
{
    advance(self, source ? source : target);
    if (!source)
        add_extra(self, target);
    else if (source->action != STEP_FOUND_SPECIAL && target)
        add_both(self, source, target);
    else if (source->action != STEP_FOUND_SPECIAL)
        add_missing(self, source);
}

void planner_finish(planner **self)
{
    planner *done = *self;
    while (done->innermost)
        leave(done);
    buffer_free(&done->key);
    buffer_free(&done->previous_key);
    buffer_free(&done->attributes);
    free(done);
    *self = NULL;
}
