#include "client/cli/sync/sorter.h"

#include "client/cli/temporary.h"
#include "src/base/memory.h"

#include <errno.h>
#include <stdlib.h>

typedef uint32_t record_size;

/* ---- Runs: files of sorted records ----------------------------------------------------------- */

static void note_failure(sorter *self)
{
    if (!self->failure)
        self->failure = errno ? errno : EIO;
}

static FILE *run_new(sorter *self)
{
    FILE *run = temporary_file();
    if (!run)
        note_failure(self);
    return run;
}

static void run_write(sorter *self, FILE *run, bytes record)
{
    record_size size = (record_size)record.size;
    if (fwrite_unlocked(&size, sizeof size, 1, run) != 1 ||
        fwrite_unlocked(record.data, size, 1, run) != 1)
        note_failure(self);
}

static FILE *run_rewind(sorter *self, FILE *run)
{
    if (run && fseek(run, 0, SEEK_SET) != 0)
        note_failure(self);
    return run;
}

static bool run_read(sorter *self, FILE *run, buffer *record)
{
    record_size size;
    record->size = 0;
    if (self->failure || (fread_unlocked(&size, sizeof size, 1, run) != 1 && feof(run)))
        return false;
    if (ferror(run) || fread_unlocked(buffer_reserve(record, size), size, 1, run) != 1) {
        note_failure(self);
        return false;
    }
    record->size = size;
    return true;
}

/* Closes both. Either may be NULL. */
static FILE *run_merge(sorter *self, FILE *first, FILE *second)
{
    if (!first || !second)
        return first ? first : second;
    FILE *out = run_new(self);
    FILE *in[2] = {first, second};
    buffer head[2] = {0};
    bool has[2] = {run_read(self, first, &head[0]), run_read(self, second, &head[1])};
    while (out && (has[0] || has[1])) {
        size_t least =
            !has[0] || (has[1] && strcmp((char *)head[1].data, (char *)head[0].data) < 0);
        run_write(self, out, buffer_bytes(&head[least]));
        has[least] = run_read(self, in[least], &head[least]);
    }
    for (size_t i = 0; i < 2; i++) {
        buffer_free(&head[i]);
        fclose(in[i]);
    }
    return run_rewind(self, out);
}

/* ---- Records in memory ----------------------------------------------------------------------- */

static size_t held_count(const sorter *self)
{
    return self->order.size / sizeof(size_t);
}

static bytes held_at(const sorter *self, size_t position)
{
    const uint8_t *start = self->held.data + ((const size_t *)self->order.data)[position];
    record_size size;
    memcpy(&size, start - sizeof size, sizeof size);
    return bytes_at(start, size);
}

static int compare_keys(const void *a, const void *b, void *held)
{
    return strcmp((char *)held + *(const size_t *)a, (char *)held + *(const size_t *)b);
}

static void sort_held(sorter *self)
{
    if (held_count(self) > 1)
        qsort_r(self->order.data, held_count(self), sizeof(size_t), compare_keys, self->held.data);
}

/* Runs of equal length are merged, as a binary counter carries, so few files are ever open. */
static void spill(sorter *self)
{
    sort_held(self);
    FILE *run = self->failure ? NULL : run_new(self);
    for (size_t i = 0; run && i < held_count(self); i++)
        run_write(self, run, held_at(self, i));
    run_rewind(self, run);
    self->held.size = self->order.size = 0;

    FILE **place = self->runs;
    for (; *place; *place++ = NULL)
        run = run_merge(self, *place, run);
    *place = run;
}

void sorter_add(sorter *self, bytes record)
{
    if (self->held.size + record.size > self->memory_bytes)
        spill(self);
    record_size size = (record_size)record.size;
    buffer_append(&self->held, bytes_at(&size, sizeof size));
    buffer_append(&self->order, bytes_at(&self->held.size, sizeof(size_t)));
    buffer_append(&self->held, record);
}

static void finish(sorter *self)
{
    self->is_sorted = true;
    bool has_spilt = false;
    for (size_t i = 0; i < SORTER_RUNS; i++)
        has_spilt |= self->runs[i] != NULL;
    if (!has_spilt) {
        sort_held(self);
        return;
    }
    spill(self);
    buffer_free(&self->held);
    buffer_free(&self->order);
    for (size_t i = 0; i < SORTER_RUNS; self->runs[i++] = NULL)
        self->merged = run_merge(self, self->runs[i], self->merged);
}

bool sorter_next(sorter *self, bytes *record)
{
    if (!self->is_sorted)
        finish(self);
    if (self->merged) {
        bool found = run_read(self, self->merged, &self->record);
        *record = buffer_bytes(&self->record);
        return found;
    }
    if (self->failure || self->taken == held_count(self))
        return false;
    *record = held_at(self, self->taken++);
    return true;
}

void sorter_free(sorter *self)
{
    for (size_t i = 0; i < SORTER_RUNS; i++) {
        if (self->runs[i])
            fclose(self->runs[i]);
    }
    if (self->merged)
        fclose(self->merged);
    buffer_free(&self->held);
    buffer_free(&self->order);
    buffer_free(&self->record);
}
