#include "client/cli/sync/planner.h"

#include "client/cli/copy/metadata.h"
#include "client/cli/sync/local_tree.h"
#include "src/base/arena.h"
#include "src/base/random.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum {
    KEY_MAX = SHOAL_PATH_MAX + PATH_MAX + NAME_MAX, /* more than either side can give */
    LEVEL_ARENA_BYTES = 256,
};

typedef enum { NO_FILE, SOURCE_FILE, TARGET_FILE, TARGET_LINK } lone_file;

/* A directory of the target that we are inside. What becomes of it depends on what it holds. */
typedef struct level {
    struct level *parent;
    arena memory;
    step itself;
    size_t key_size;
    bool needs_retouch;
    bool is_in_the_way; /* of a file; it goes if it proves to be empty */
    bool has_steps[PHASES];
} level;

struct planner {
    sync_run *sync;
    bool may_remove;
    steps *plan;
    level *innermost;
    size_t clearing_size; /* of the key of a directory that is being cleared away, or 0 */
    char *aside;          /* the path that it is set aside to, or NULL */
    buffer key;
    buffer previous_key;
    buffer attributes;

    /* A file "a" sorts before "a.txt", which sorts before a directory "a/". This says, for each
     * prefix of the key, whether one side alone had a file or a link of that name. */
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

static void decide(planner *self, step_phase phase, step_action action, const char *path,
                   const shoal_info *info)
{
    steps_add(self->plan, &(step){action, path, *info, phase});
    bool is_file = info->type != SHOAL_DIRECTORY;
    if (phase == PHASE_DELETE)
        self->sync->files_to_delete += is_file;
    if (action == STEP_COPY && is_file) {
        self->sync->files_to_copy++;
        self->sync->bytes_to_copy += info->size;
    }
    if (self->innermost)
        self->innermost->has_steps[phase] = true;
}

static bool deletes(const planner *self)
{
    return self->may_remove && self->sync->settings->deletes;
}

/* Decides about the lone file that the first `size` bytes of `key` name, and forgets it. */
static void settle(planner *self, const buffer *key, size_t size, step_phase phase)
{
    lone_file found = self->lone_files[size];
    self->lone_files[size] = NO_FILE;
    if (found < TARGET_FILE || !(phase == PHASE_CLEAR ? self->may_remove : deletes(self)))
        return;
    char *path = memory_text(bytes_at(key->data, size));
    decide(self, phase, STEP_REMOVE, path,
           &(shoal_info){.type = found == TARGET_LINK ? SHOAL_LINK : SHOAL_FILE});
    free(path);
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
        decide(self, PHASE_CLEAR, STEP_REMOVE, itself->path, &itself->info);
    for (step_phase phase = 0; phase < PHASES; phase++) {
        bool retouches = phase == PHASE_COPY && left->needs_retouch;
        if (retouches || left->has_steps[phase])
            decide(self, phase, retouches ? STEP_RETOUCH : STEP_ENTER, itself->path, &itself->info);
    }
    arena_free(&left->memory);
    free(left);
}

/* Finishes with all that is not on the way to `next`. */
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
    for (size_t size = previous.size; size > shared; size--)
        settle(self, &previous, size, PHASE_DELETE);
    if (self->clearing_size > shared)
        self->clearing_size = 0;
    while (self->innermost && self->innermost->key_size > shared)
        leave(self);
    if (self->innermost)
        self->innermost->is_in_the_way = false;
}

/* ---- Names on one side ----------------------------------------------------------------------- */

static void add_missing(planner *self, const step *source)
{
    if (source->info.type != SHOAL_DIRECTORY)
        self->lone_files[self->key.size] = SOURCE_FILE;
    else if (*source->path)
        settle(self, &self->key, self->key.size - 1, PHASE_CLEAR);
    decide(self, PHASE_COPY, STEP_COPY, source->path, &source->info);
}

/* For the directory that is being cleared away, and for each thing that it holds. */
static void add_cleared(planner *self, const step *target)
{
    if (!self->aside) {
        decide(self, PHASE_CLEAR, STEP_REMOVE, target->path, &target->info);
        return;
    }
    char *path = memory_format("%s%s", self->aside, target->path + self->clearing_size - 1);
    decide(self, PHASE_DELETE, STEP_REMOVE, path, &target->info);
    free(path);
}

/* This machine has no trash, so here the directory only steps aside until the copies are made. */
static void begin_clearing(planner *self, const step *directory)
{
    self->clearing_size = self->key.size;
    if (!self->sync->is_upload && !self->sync->settings->dry_run) {
        const char *slash = strrchr(directory->path, '/');
        int parent_size = slash ? (int)(slash + 1 - directory->path) : 0;
        free(self->aside);
        self->aside =
            memory_format("%.*s.shoal-old-%016" PRIx64, parent_size, directory->path, random_id());
        decide(self, PHASE_CLEAR, STEP_SET_ASIDE, directory->path,
               &(shoal_info){.type = SHOAL_DIRECTORY, .target = self->aside + parent_size});
    }
    add_cleared(self, directory);
}

static void add_extra_directory(planner *self, const step *target)
{
    bool is_in_the_way = self->may_remove && self->lone_files[self->key.size - 1] == SOURCE_FILE;
    if (is_in_the_way && deletes(self))
        begin_clearing(self, target);
    else if (deletes(self))
        decide(self, PHASE_DELETE, STEP_REMOVE, target->path, &target->info);
    else if (is_in_the_way)
        enter(self, target->path, &target->info)->is_in_the_way = true;
}

static void add_extra(planner *self, const step *target)
{
    if (self->clearing_size > 0)
        add_cleared(self, target);
    else if (target->info.type == SHOAL_DIRECTORY)
        add_extra_directory(self, target);
    else if (target->action != STEP_FOUND_SPECIAL || deletes(self))
        self->lone_files[self->key.size] =
            target->info.type == SHOAL_LINK ? TARGET_LINK : TARGET_FILE;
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

/* The mode alone, or all but the mode. */
static void append_attributes(buffer *out, const shoal_info *from, bool wants_mode)
{
    for (size_t i = 0; i < from->attribute_count; i++) {
        if ((strcmp(from->attributes[i].name, MODE_ATTRIBUTE) == 0) == wants_mode)
            buffer_append(out, bytes_at(&from->attributes[i], sizeof(shoal_attribute)));
    }
}

/* Gives `*target` the source's time, and its mode if it has one. False if it had them already. */
static bool retouch(planner *self, const shoal_info *source, shoal_info *target)
{
    bool has_same_time = target->mtime_ns == source->mtime_ns;
    target->mtime_ns = source->mtime_ns;
    mode_t mode = metadata_mode(source, NO_MODE);
    if (mode == NO_MODE || mode == metadata_mode(target, NO_MODE) || source->type == SHOAL_LINK)
        return !has_same_time;

    self->attributes.size = 0;
    append_attributes(&self->attributes, target, false);
    append_attributes(&self->attributes, source, true);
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
        decide(self, PHASE_COPY, STEP_COPY, source->path, &source->info);
    } else {
        self->sync->run.tally.skipped++;
        if (needs_retouch)
            decide(self, PHASE_COPY, STEP_RETOUCH, source->path, &wanted);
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
    advance(done, &(step){.path = ""});
    while (done->innermost)
        leave(done);
    buffer_free(&done->key);
    buffer_free(&done->previous_key);
    buffer_free(&done->attributes);
    free(done->aside);
    free(done);
    *self = NULL;
}
