#include "client/cli/completion/candidates.h"

#include "client/cli/output.h"
#include "src/protocol/path.h"

#include <stdlib.h>

enum { LOOKUP_TIMEOUT_MS = 1000, CANDIDATES_MAX = 1000 };

static const char *next_word(const candidates *self, const char *word)
{
    const char *start = (const char *)self->words.data;
    const char *next = word ? word + strlen(word) + 1 : start;
    return (size_t)(next - start) < self->words.size ? next : NULL;
}

void candidates_offer(candidates *self, const char *lead, bytes word)
{
    char *whole = memory_format("%s%.*s", lead, (int)word.size, word.data);
    bool is_wanted = bytes_starts_with(bytes_of(whole), bytes_of(self->typed));
    for (const char *each = NULL; is_wanted && (each = next_word(self, each));)
        is_wanted = strcmp(each, whole) != 0;
    if (is_wanted) {
        buffer_append(&self->words, bytes_at(whole, strlen(whole) + 1));
        self->count++;
    }
    free(whole);
}

/* ---- From the cluster ------------------------------------------------------------------------ */

/* The trash gives whole paths, which lead on from `directory`. */
static void offer_page(candidates *self, const shoal_result *page, const char *lead,
                       bytes directory, bool in_trash)
{
    for (size_t i = 0; i < page->entry_count; i++) {
        const shoal_info *entry = &page->entries[i];
        if (in_trash && strlen(entry->name) <= directory.size)
            continue;
        const char *name = entry->name + (in_trash ? directory.size + (directory.size > 1) : 0);
        char *word = memory_format("%s%s", name, entry->type == SHOAL_DIRECTORY ? "/" : "");
        size_t before = self->count;
        candidates_offer(self, lead, bytes_of(word));
        self->is_incomplete = page->next && self->count > before;
        free(word);
    }
}

void candidates_offer_remote(candidates *self, invocation *call, const char *path, bool in_trash)
{
    const char *slash = strrchr(path, '/');
    self->typed = slash ? slash + 1 : path;
    char room[SHOAL_PATH_MAX + 1];
    bytes directory;
    if (path_tidy(slash ? bytes_at(path, (size_t)(self->typed - path)) : bytes_of("/"), room,
                  &directory, NULL) != SHOAL_OK ||
        command_connect(call, &(shoal_settings){.timeout_ms = LOOKUP_TIMEOUT_MS}, NULL) != SHOAL_OK)
        return;

    /* Starting at what was typed makes the size of the directory no matter, but passes over a
     * file of just that name. */
    bool seeks = !in_trash && *self->typed;
    shoal_request list = {.op = in_trash ? SHOAL_TRASH_LIST : SHOAL_LIST,
                          .path = room,
                          .after = seeks ? self->typed : NULL,
                          .limit = CANDIDATES_MAX};
    shoal_result *found;
    if (shoal_call(call->client, &list, &found, NULL) != SHOAL_OK)
        return;
    offer_page(self, found, *path ? "" : "/", directory, in_trash);
    shoal_result_free(&found);
    if (seeks && shoal_stat(call->client, path, &found, NULL) == SHOAL_OK) {
        candidates_offer(self, self->typed,
                         bytes_of(found->info.type == SHOAL_DIRECTORY ? "/" : ""));
        shoal_result_free(&found);
    }
}

/* ---- To the shell ---------------------------------------------------------------------------- */

/* What every candidate has after the typed part. The caller frees it. */
static char *shared_ending(const candidates *self)
{
    const char *first = next_word(self, NULL);
    size_t typed = strlen(self->typed);
    size_t size = self->is_incomplete ? typed : strlen(first);
    for (const char *each = first; (each = next_word(self, each));) {
        while (strncmp(first, each, size) != 0)
            size--;
    }
    while (size > typed && ((uint8_t)first[size] & 0xc0) == 0x80) /* not half of a character */
        size--;
    return memory_text(bytes_at(first + typed, size - typed));
}

void candidates_print(const candidates *self, const typed_line *line)
{
    if (self->count == 0)
        return;
    char *ending = shared_ending(self);
    if (self->count == 1 || *ending) {
        bool is_whole = self->count == 1 && self->words.data[self->words.size - 2] != '/';
        buffer text = {0};
        typed_line_continue(line, ending, &text);
        puts(is_whole ? "finish" : "extend");
        output_write(buffer_bytes(&text));
        putchar('\n');
        buffer_free(&text);
    } else {
        puts("choices");
        for (const char *each = NULL; (each = next_word(self, each)); putchar('\n'))
            output_name(bytes_of(each));
    }
    free(ending);
}
