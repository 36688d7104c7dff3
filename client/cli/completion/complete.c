#include "client/cli/completion/complete.h"

#include "client/cli/completion/candidates.h"
#include "client/cli/options.h"
#include "client/cli/sync/sync.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    typed_line line;
    invocation call; /* what the words before the cursor come to */
    candidates found;
    bool is_local; /* with no candidates, the shell should offer its own files */
} completion;

/* Takes the next of the words in `*rest` that any of `separators` divide. */
static bytes take_word(const char **rest, const char *separators)
{
    *rest += strspn(*rest, separators);
    bytes word = bytes_at(*rest, strcspn(*rest, separators));
    *rest += word.size;
    return word;
}

static bool is_among(bytes word, const char *list)
{
    while (*list) {
        if (bytes_equal(take_word(&list, " "), word))
            return true;
    }
    return false;
}

static bool is_remote_name(bytes name)
{
    return is_among(name, "PATH REMOTE SOURCE TARGET");
}

/* `name` is what help calls the value, such as "PATH" or "client|broker". */
static void offer_value(completion *self, bytes name, bool in_trash)
{
    const char *typed = self->line.current;
    bool is_either = is_among(name, "SRC DST");
    if (is_remote_name(name)) {
        candidates_offer_remote(&self->found, &self->call, typed, in_trash);
    } else if (is_either && bytes_starts_with(bytes_of(typed), bytes_of(SYNC_REMOTE_PREFIX))) {
        candidates_offer_remote(&self->found, &self->call, typed + strlen(SYNC_REMOTE_PREFIX),
                                false);
    } else if (is_either || is_among(name, "LOCAL FILE DIR")) {
        self->is_local = true;
    } else if (name.size > 0 && name.data[0] >= 'a') {
        char *choices = memory_text(name);
        for (const char *rest = choices; *rest;)
            candidates_offer(&self->found, "", take_word(&rest, "|"));
        free(choices);
    }
}

static void offer_operand(completion *self)
{
    const invocation *call = &self->call;
    const char *rest = call->command->operands ? call->command->operands : "";
    bytes name = take_word(&rest, " [].");
    size_t position = 0;
    for (; position < call->operand_count && *rest != '.'; position++)
        name = take_word(&rest, " [].");

    /* After the first of "LOCAL... REMOTE" or its reverse, it could be either. */
    bytes last = take_word(&rest, " [].");
    if (position < call->operand_count && last.size > 0 &&
        is_remote_name(name) != is_remote_name(last)) {
        self->is_local = true;
        const char *typed = self->line.current;
        if (*typed == '/' || (!*typed && is_remote_name(last)))
            offer_value(self, is_remote_name(name) ? name : last, false);
        return;
    }
    offer_value(self, name, strcmp(call->command->name, "trash") == 0);
}

/* False if the word at the cursor is neither an option nor the value of one. */
static bool offer_option(completion *self)
{
    const char *previous = self->line.words[self->line.count - 1];
    const command_option *tables[] = {self->call.command ? self->call.command->options : NULL,
                                      global_options};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        for (const command_option *option = tables[i]; option && option->name; option++) {
            if (option->value && strncmp(previous, "--", 2) == 0 &&
                strcmp(previous + 2, option->name) == 0) {
                offer_value(self, bytes_of(option->value), false);
                return true;
            }
            if (*self->line.current == '-')
                candidates_offer(&self->found, "--", bytes_of(option->name));
        }
    }
    return *self->line.current == '-';
}

/* Mistakes are no matter here. getopt reorders what it reads, so it gets a copy. */
static void parse(completion *self, arena *memory)
{
    invocation *call = &self->call;
    size_t size = (size_t)(self->line.count + 1) * sizeof(char *);
    options_parse_leading(call, self->line.count,
                          memcpy(arena_new(memory, size), self->line.words, size), NULL);
    call->command = call->operand_count > 0 ? command_named(call->operands[0]) : NULL;
    if (call->command)
        options_parse_command(call, arena_new(memory, call->command->settings_size), NULL);

    const char *home = getenv("HOME");
    if (home && call->config && strncmp(call->config, "~/", 2) == 0) {
        char *expanded = arena_new(memory, strlen(home) + strlen(call->config));
        stpcpy(stpcpy(expanded, home), call->config + 1);
        call->config = expanded;
    }
}

static void offer(completion *self)
{
    const invocation *call = &self->call;
    if (is_among(bytes_of(self->line.words[self->line.count - 1]), "< > >> 2>")) {
        self->is_local = true;
    } else if (offer_option(self)) {
        return;
    } else if (call->command) {
        offer_operand(self);
    } else if (call->operand_count == 0 || strcmp(call->operands[0], "help") == 0) {
        for (const command *const *each = commands; *each; each++)
            candidates_offer(&self->found, "", bytes_of((*each)->name));
    }
}

static int run_complete(invocation *call)
{
    arena memory;
    arena_init(&memory, SHOAL_PATH_MAX);
    completion self = {.line = typed_line_read(call->operands[0], &memory)};
    self.found.typed = self.line.current;
    if (self.line.count > 0 && !self.line.ends_in_escape) {
        parse(&self, &memory);
        offer(&self);
    }
    if (self.found.count == 0 && self.is_local)
        puts("local");
    candidates_print(&self.found, &self.line);
    shoal_close(&self.call.client, 0, NULL);
    buffer_free(&self.found.words);
    arena_free(&memory);
    return EXIT_SUCCESS;
}

const command complete_command = {
    .name = "complete",
    .operands = "LINE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Tell the shell how a command line could go on",
    .example = "shoal complete 'shoal ls /pho'",
    .run = run_complete,
};
