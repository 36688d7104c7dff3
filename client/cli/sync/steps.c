#include "client/cli/sync/steps.h"

#include "client/cli/temporary.h"

/* A record is a digit for the phase, the step's key and a terminator; then this; then the version,
 * the target, and each attribute's name and value, all terminated. It never outlives the process.
 */
typedef struct {
    uint64_t size;
    uint64_t files;
    int64_t mtime_ns;
    uint32_t attribute_count;
    uint16_t action;
    uint16_t type;
} fixed_part;

void steps_init(steps *self)
{
    *self = (steps){.records.memory_bytes = SORTER_MEMORY_BYTES};
}

void steps_free(steps *self)
{
    sorter_free(&self->records);
    buffer_free(&self->scratch);
    buffer_free(&self->attributes);
}

static void append_key(const step *of, buffer *out)
{
    buffer_append(out, bytes_of(of->path));
    if (of->info.type == SHOAL_DIRECTORY && *of->path)
        buffer_append(out, bytes_of("/"));
}

void step_key(const step *of, buffer *key)
{
    key->size = 0;
    append_key(of, key);
}

static void append_text(buffer *out, const char *text)
{
    buffer_append(out, bytes_at(text, strlen(text) + 1));
}

void steps_add(steps *self, const step *added)
{
    const shoal_info *info = &added->info;
    buffer *record = &self->scratch;
    record->size = 0;
    buffer_append(record, bytes_at(&(uint8_t){(uint8_t)('0' + added->phase)}, 1));
    append_key(added, record);
    append_text(record, "");
    fixed_part fixed = {info->size,    info->files, info->mtime_ns, (uint32_t)info->attribute_count,
                        added->action, info->type};
    buffer_append(record, bytes_at(&fixed, sizeof fixed));
    append_text(record, info->version);
    append_text(record, info->target ? info->target : "");
    for (size_t i = 0; i < info->attribute_count; i++) {
        append_text(record, info->attributes[i].name);
        append_text(record, info->attributes[i].value);
    }
    sorter_add(&self->records, buffer_bytes(record));
}

static const char *take_text(const char **at)
{
    const char *text = *at;
    *at += strlen(text) + 1;
    return text;
}

bool steps_next(steps *self, step *out)
{
    bytes record;
    if (!sorter_next(&self->records, &record))
        return false;
    const char *at = (const char *)record.data + 1;
    bytes key = bytes_of(take_text(&at));
    fixed_part fixed;
    memcpy(&fixed, at, sizeof fixed);
    at += sizeof fixed;

    key.size -= fixed.type == SHOAL_DIRECTORY && key.size > 0;
    self->scratch.size = self->attributes.size = 0;
    buffer_append(&self->scratch, key);
    append_text(&self->scratch, "");
    *out = (step){fixed.action, (const char *)self->scratch.data,
                  .info = {.type = fixed.type,
                           .size = fixed.size,
                           .files = fixed.files,
                           .mtime_ns = fixed.mtime_ns,
                           .attribute_count = fixed.attribute_count}};
    out->phase = record.data[0] - '0';
    stpncpy(out->info.version, take_text(&at), sizeof out->info.version - 1);
    const char *target = take_text(&at);
    out->info.target = *target ? target : NULL;
    for (size_t i = 0; i < fixed.attribute_count; i++) {
        shoal_attribute attribute;
        attribute.name = take_text(&at);
        attribute.value = take_text(&at);
        buffer_append(&self->attributes, bytes_at(&attribute, sizeof attribute));
    }
    out->info.attributes = (const void *)self->attributes.data;
    return true;
}

bool steps_check(const steps *self, transfer *run)
{
    if (!self->records.failure)
        return true;
    shoal_error error;
    error_system(&error, self->records.failure,
                 "keep the list of files in %s (TMPDIR chooses another folder)",
                 text_quote(bytes_of(temporary_folder())).text);
    transfer_stop_locally(run, &error);
    return false;
}
