#include "client/cli/admin/commands.h"
#include "client/cli/admin/follow.h"
#include "client/cli/output.h"
#include "client/cli/spelling.h"
#include "client/lib/internal.h"
#include "src/base/clock.h"
#include "src/base/text.h"
#include "src/protocol/admin.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    bool no_wait;
} node_settings;

typedef struct {
    invocation *call;
    node_item node;
    short_text name; /* quoted */
    arena memory;
    const char *advice; /* for a failure */
} node_job;

static shoal_status ask(node_job *self, const operation *op, void *result, shoal_error *error)
{
    arena_clear(&self->memory);
    return admin_ask(self->call->client, op, &self->node, &self->memory, result, error);
}

/* Prints the node's name and `outcome`; or, with --json, `details` with the name. Frees `details`.
 */
static void conclude(const node_job *self, const char *outcome, json_t *details)
{
    json_set_text(details, "name", self->node.name);
    if (self->call->json) {
        output_json(details);
        return;
    }
    json_decref(details);
    output_name(self->node.name);
    printf(" %s\n", outcome);
}

static void show_drain(const node_job *self, follower *line, const drain_progress *progress)
{
    char *problem = memory_text(progress->problem);
    follower_show(line, "Draining %s: %" PRIu64 " %s (%s) left%s%s", self->name.text,
                  progress->volumes_left, progress->volumes_left == 1 ? "volume" : "volumes",
                  text_size(progress->bytes_left).text, *problem ? "; held up: " : "", problem);
    free(problem);
}

/* A hold-up may pass, as when a node restarts, so it gets as long as any request would. */
static shoal_status follow_drain(node_job *self, drain_progress *progress, shoal_error *error)
{
    int64_t patience_us = client_timeout_ms(self->call->client) * US_PER_MS;
    int64_t unhindered_at_us = clock_now_us();
    follower line = {0};
    shoal_status status = SHOAL_OK;
    while (status == SHOAL_OK && !progress->drained) {
        if (!progress->problem.data)
            unhindered_at_us = clock_now_us();
        if (!progress->draining) {
            status = error_set(error, SHOAL_CANCELLED, "the drain of %s was called off",
                               self->name.text);
        } else if (clock_now_us() - unhindered_at_us > patience_us) {
            status = error_set(error, SHOAL_UNAVAILABLE, "the drain of %s is held up: %.*s",
                               self->name.text, (int)progress->problem.size,
                               (const char *)progress->problem.data);
        } else {
            show_drain(self, &line, progress);
            follower_pause(&line);
            status = ask(self, &op_drain_progress, progress, error);
        }
    }
    follower_end(&line);
    self->advice = status == SHOAL_CANCELLED
                       ? "Do not switch the node off."
                       : "Do not switch the node off. The drain goes on when it can: run this "
                         "command again to follow it, or end it with 'shoal node undrain'.";
    return status;
}

static shoal_status drain(node_job *self, shoal_error *error)
{
    const node_settings *settings = self->call->settings;
    drain_progress progress;
    shoal_status status = ask(self, &op_drain, &progress, error);
    if (status == SHOAL_NO_SPACE)
        self->advice = "Add a DataNode or free some space first.";
    if (status == SHOAL_OK && !settings->no_wait)
        status = follow_drain(self, &progress, error);
    if (status == SHOAL_OK)
        conclude(self,
                 progress.drained ? "is drained, and may be switched off."
                                  : "is draining. Leave it on until 'shoal status' says drained.",
                 json_pack("{sb sI sI}", "drained", progress.drained, "volumes_left",
                           (json_int_t)progress.volumes_left, "bytes_left",
                           (json_int_t)progress.bytes_left));
    return status;
}

static shoal_status undrain(node_job *self, shoal_error *error)
{
    shoal_status status = ask(self, &op_undrain, NULL, error);
    if (status == SHOAL_OK)
        conclude(self, "takes data again.", json_object());
    return status;
}

static shoal_status forget(node_job *self, shoal_error *error)
{
    shoal_status status = ask(self, &op_forget, NULL, error);
    if (status == SHOAL_NOT_EMPTY)
        self->advice = "Start the node and drain it. If it is lost, remove the files that "
                       "'shoal check --missing' names with 'shoal rm --purge', empty the trash if "
                       "some are there, and try again once they are reclaimed.";
    if (status == SHOAL_OK)
        conclude(self, "is forgotten.", json_object());
    return status;
}

static shoal_status replace_disk(node_job *self, shoal_error *error)
{
    /* Asked once: a repeat would find no folder left, and a node that is down is the answer. */
    direct_request request = {.op = &op_replace_disk, .item = &self->node, .wait_for_host = true};
    replace_disk_result result;
    shoal_status status = client_ask(self->call->client, &request, &self->memory, &result, error);
    if (status != SHOAL_OK)
        return status;
    json_t *disks = json_array();
    for (size_t i = 0; i < result.paths.count; i++) {
        json_t *disk = json_object();
        json_set_text(disk, "path", result.paths.items[i]);
        json_array_append_new(disks, disk);
    }
    conclude(self,
             result.paths.count > 0 ? "has taken these back as empty disks:"
                                    : "may join again, without its old data.",
             json_pack("{so}", "disks", disks));
    for (size_t i = 0; i < result.paths.count && !self->call->json; i++) {
        fputs("  ", stdout);
        output_name(result.paths.items[i]);
        putchar('\n');
    }
    return SHOAL_OK;
}

typedef struct {
    const char *name;
    shoal_status (*run)(node_job *self, shoal_error *error);
} node_action;

static const node_action actions[] = {
    {"drain", drain},
    {"undrain", undrain},
    {"forget", forget},
    {"replace-disk", replace_disk},
};

static int run_action(invocation *call, const node_action *action)
{
    bytes name = bytes_of(call->operands[1]);
    node_job self = {.call = call, .node = {name}, .name = text_quote(name)};
    arena_init(&self.memory, SHOAL_PATH_MAX);
    shoal_error error;
    shoal_status status = action->run(&self, &error);
    arena_free(&self.memory);
    if (status == SHOAL_NOT_FOUND)
        self.advice = "'shoal status' lists the nodes by name.";
    return status == SHOAL_OK ? EXIT_SUCCESS : command_fail(call, &error, self.advice);
}

static int run_node(invocation *call)
{
    spelling guess = {.typed = bytes_of(call->operands[0])};
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(call->operands[0], actions[i].name) == 0)
            return run_action(call, &actions[i]);
        spelling_consider(&guess, actions[i].name);
    }
    return command_misused(call, "%s", spelling_complaint(&guess, "action", "").message);
}

static const command_option node_options[] = {
    {"no-wait", 0, OPTION_FLAG, offsetof(node_settings, no_wait),
     .help = "start a drain without waiting for it to finish"},
    {0},
};

const command node_command = {
    .name = "node",
    .operands = "drain|undrain|forget|replace-disk NAME",
    .min_operands = 2,
    .max_operands = 2,
    .summary = "Retire a node, or bring a replaced disk into use",
    .details = "  drain         Move all data off a DataNode, and say when it may be stopped.\n"
               "                Interrupting the command does not stop the drain.\n"
               "  undrain       Let it take data again.\n"
               "  forget        Remove a stopped node from the cluster, unless it may hold the\n"
               "                last copy of something.\n"
               "  replace-disk  Take back its failed or wiped data folders as empty disks.",
    .example = "shoal node drain datanode4",
    .options = node_options,
    .settings_size = sizeof(node_settings),
    .connects = true,
    .run = run_node,
};
