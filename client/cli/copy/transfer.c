#include "client/cli/copy/transfer.h"

#include "client/cli/copy/operands.h"
#include "client/cli/interrupt.h"
#include "client/cli/output.h"
#include "client/cli/shell.h"
#include "src/base/text.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FAILURES_HELD = 1000 }; /* more are shown as they come, so that memory stays bounded */

const command_option copy_options[] = {
    {.name = "recursive",
     .letter = 'r',
     .type = OPTION_FLAG,
     .offset = offsetof(copy_settings, recursive),
     .help = "copy directories and all that they hold"},
    {.name = "force",
     .letter = 'f',
     .type = OPTION_FLAG,
     .offset = offsetof(copy_settings, force),
     .help = "replace files that exist"},
    {.name = "resume",
     .type = OPTION_FLAG,
     .offset = offsetof(copy_settings, resume),
     .help = "skip files that exist with the same size and time"},
    {0},
};

/* ---- Resuming -------------------------------------------------------------------------------- */

/* Safe in a signal handler. */
static void say_interrupted(const transfer *self)
{
    static const char line[] = "shoal: interrupted\n";
    if (write(STDERR_FILENO, line, sizeof line - 1) > 0 && self->resume_advice.size > 0)
        (void)!write(STDERR_FILENO, self->resume_advice.data, self->resume_advice.size);
}

static void abandon(void *context)
{
    transfer *self = context;
    draft_discard(&self->draft);
    progress_erase(&self->bar);
    say_interrupted(self);
}

static void append_word(buffer *line, const char *word)
{
    buffer_append(line, bytes_of(" "));
    shell_quote(line, word);
}

static void append_option(buffer *line, const char *name, const char *value)
{
    if (value) {
        append_word(line, name);
        append_word(line, value);
    }
}

/* Those that were given, and --resume if the command has it. */
static void append_flags(buffer *line, const invocation *call)
{
    for (const command_option *option = call->command->options; option->name; option++) {
        assert(option->type == OPTION_FLAG);
        if (*(const bool *)((const char *)call->settings + option->offset) ||
            strcmp(option->name, "resume") == 0) {
            char *flag = option->letter ? memory_format("-%c", option->letter)
                                        : memory_format("--%s", option->name);
            append_word(line, flag);
            free(flag);
        }
    }
}

static void append_operands(buffer *line, const invocation *call, bool as_contents)
{
    bool has_dash = false;
    for (size_t i = 0; i < call->operand_count; i++)
        has_dash |= call->operands[i][0] == '-';
    if (has_dash)
        append_word(line, "--");
    for (size_t i = 0; i < call->operand_count; i++) {
        append_word(line, call->operands[i]);
        if (i == 0 && as_contents)
            buffer_append(line, bytes_of("/."));
    }
}

void transfer_offer_resume(transfer *self, bool as_contents)
{
    const invocation *call = self->call;
    buffer line = {0};
    buffer_append(&line, bytes_of("To resume, run:\n "));
    append_word(&line, program_invocation_name);
    append_word(&line, call->command->name);
    append_option(&line, "--config", call->config);
    append_option(&line, "--namenode", call->namenode);
    append_flags(&line, call);
    append_operands(&line, call, as_contents);
    buffer_append(&line, bytes_of("\n"));

    interrupt_set_last_act(NULL, NULL);
    buffer_free(&self->resume_advice);
    self->resume_advice = line;
    interrupt_set_last_act(abandon, self);
}

/* ---- Running --------------------------------------------------------------------------------- */

void transfer_begin(transfer *self, const invocation *call, const copy_settings *settings)
{
    *self = (transfer){.call = call, .settings = settings, .prints_tally = call->json};
    progress_start(&self->bar);
    window_init(&self->checks, call->client);
    window_init(&self->reads, call->client);
    window_init(&self->copies, call->client);
    interrupt_set_last_act(abandon, self);
    interrupt_catch();
}

static void halt(transfer *self, const shoal_error *cause)
{
    self->stop_cause = *cause;
    /* Resuming finds out for itself what became of the change. */
    if (cause->status == SHOAL_UNKNOWN_OUTCOME && self->resume_advice.size > 0)
        self->stop_advice = "Run 'shoal status' to see what is down.";
    window_cancel(&self->checks);
    window_cancel(&self->reads);
    window_cancel(&self->copies);
}

bool transfer_active(transfer *self)
{
    if (self->stop_cause.status == SHOAL_OK && interrupted())
        halt(self, &(shoal_error){SHOAL_CANCELLED, "interrupted"});
    return self->stop_cause.status == SHOAL_OK;
}

void transfer_stop(transfer *self, const shoal_error *cause)
{
    if (transfer_active(self))
        halt(self, cause);
}

void transfer_stop_locally(transfer *self, const shoal_error *cause)
{
    if (transfer_active(self) && cause->status == SHOAL_NO_SPACE)
        self->stop_advice = "It is this machine's disk that is full, not the cluster.";
    transfer_stop(self, cause);
}

/* False if an earlier operand had this name. */
static bool claim_name(transfer *self, bytes name)
{
    if (table_find(&self->names, name))
        return false;
    table_add(&self->names, memory_new(sizeof(table_entry)), name);
    return true;
}

bool transfer_accepts(transfer *self, const char *operand, bool is_directory)
{
    shoal_error error;
    if (is_directory && !self->settings->recursive)
        error_format(&error, SHOAL_IS_A_DIRECTORY, "%s is a directory; use -r to copy it",
                     text_quote(bytes_of(operand)).text);
    else if (!is_directory && !claim_name(self, operand_name(operand)))
        error_format(&error, SHOAL_INVALID, "%s would replace the %s that was just copied",
                     text_quote(bytes_of(operand)).text, text_quote(operand_name(operand)).text);
    else
        return true;
    transfer_fail(self, &error);
    return false;
}

void transfer_count_file(transfer *self, uint64_t size_bytes)
{
    self->tally.files++;
    self->tally.bytes += size_bytes;
    progress_add(&self->bar.done, 1, (int64_t)size_bytes);
}

void transfer_count_skipped(transfer *self, uint64_t size_bytes)
{
    self->tally.skipped++;
    progress_add(&self->bar.expected, -1, -(int64_t)size_bytes);
}

void transfer_count_removed(transfer *self, uint64_t files)
{
    self->tally.removed += files;
    progress_add(&self->bar.done, (int64_t)files, 0);
}

void transfer_skip_special(transfer *self, const char *operand, const char *below, mode_t mode)
{
    const char *kind = S_ISSOCK(mode) ? "socket" : S_ISFIFO(mode) ? "named pipe" : "device";
    progress_hide(&self->bar);
    fprintf(stderr, "shoal: skipping %s, which is a %s\n", operand_quote_below(operand, below).text,
            kind);
    progress_show(&self->bar);
    self->tally.skipped++;
}

/* The advice for a status comes once, after the last failure that has it. */
static void show_failures(transfer *self)
{
    const shoal_error *failures = (const void *)self->failures.data;
    size_t count = self->failures.size / sizeof *failures;
    progress_hide(&self->bar);
    for (size_t i = 0; i < count; i++) {
        size_t next = i + 1;
        while (next < count && failures[next].status != failures[i].status)
            next++;
        command_fail(self->call, &failures[i], next < count ? NO_ADVICE : NULL);
    }
    progress_show(&self->bar);
    self->failures.size = 0;
}

void transfer_fail(transfer *self, const shoal_error *error)
{
    if (!transfer_active(self))
        return;
    if (self->failures.size == FAILURES_HELD * sizeof *error)
        show_failures(self);
    buffer_append(&self->failures, bytes_at(error, sizeof *error));
    self->tally.failed++;
    if (error->status == SHOAL_EXISTS && !self->settings->force)
        self->closing_advice = "Use -f to replace what exists.";
    if (error->status == SHOAL_IS_A_DIRECTORY && self->settings->mirrors && !self->closing_advice)
        self->closing_advice = "A directory that is not empty is replaced only with --delete.";
}

void transfer_name_path(shoal_error *error, const char *remote)
{
    short_text quoted = text_quote(bytes_of(remote));
    if (!strstr(error->message, quoted.text))
        error_prefix(error, "%s", quoted.text);
}

uint64_t transfer_drain(transfer *self)
{
    transfer_active(self);
    window_drain(&self->checks);
    window_drain(&self->reads);
    window_drain(&self->copies);
    return self->tally.failed;
}

/* ---- Ending ---------------------------------------------------------------------------------- */

static json_t *tally_json(const transfer *self)
{
    const transfer_tally *tally = &self->tally;
    json_t *object = json_pack("{sI sI sI sI}", "files", (json_int_t)tally->files, "bytes",
                               (json_int_t)tally->bytes, "skipped", (json_int_t)tally->skipped,
                               "failed", (json_int_t)tally->failed);
    if (self->settings->mirrors)
        json_object_set_new(object, "deleted", json_integer((json_int_t)tally->removed));
    return object;
}

static void report(transfer *self)
{
    const transfer_tally *tally = &self->tally;
    show_failures(self);
    if (tally->failed > 0 && tally->files + tally->skipped + tally->failed > 1)
        fprintf(stderr, "shoal: %" PRIu64 " failed, %" PRIu64 " copied\n", tally->failed,
                tally->files);
    if (tally->failed > 0 && self->closing_advice)
        fprintf(stderr, "%s\n", self->closing_advice);

    if (!transfer_active(self)) {
        command_fail(self->call, &self->stop_cause, self->stop_advice);
        if (self->resume_advice.size > 0)
            fwrite(self->resume_advice.data, 1, self->resume_advice.size, stderr);
    } else if (self->prints_tally && (tally->failed == 0 || tally->files > 0)) {
        output_json(tally_json(self));
    }
}

int transfer_end(transfer *self)
{
    transfer_drain(self);
    progress_stop(&self->bar);
    interrupt_set_last_act(NULL, NULL);
    report(self);
    if (interrupted())
        shoal_flush(self->call->client, NULL); /* so that an aborted upload frees its space now */
    interrupt_pass_on();

    for (table_entry *name; (name = table_first(&self->names)); free(name))
        table_remove(&self->names, name);
    window_free(&self->checks);
    window_free(&self->reads);
    window_free(&self->copies);
    buffer_free(&self->failures);
    buffer_free(&self->resume_advice);
    bool complete = self->stop_cause.status == SHOAL_OK && self->tally.failed == 0;
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
