#include "client/cli/interrupt.h"
#include "client/cli/local/commands.h"
#include "client/cli/local/launch.h"
#include "client/cli/make_path.h"
#include "client/cli/output.h"
#include "client/cli/shell.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIGNAL_CHECK_MS = 1000 }; /* for a signal that lands just before poll() */

typedef struct {
    uint64_t datanodes;
    uint64_t port;
    bool detach;
    bool secure;
} up_settings;

/* Makes the folder and its missing parents, and gives its full path. */
static shoal_status make_folder(const char *name, char folder[static PATH_MAX], shoal_error *error)
{
    shoal_status status = make_path(name, 0777, error);
    if (status == SHOAL_OK && !realpath(name, folder))
        return error_system(error, errno, "%s", text_quote(bytes_of(name)).text);
    return status;
}

static void note_ignored_options(const up_settings *settings, const folder_layout *layout)
{
    if (settings->port && settings->port != layout->port)
        fprintf(stderr, "shoal: ignoring --port, since namenode.conf already says %s\n",
                text_quote(bytes_of(layout->namenode)).text);
    if (settings->datanodes && settings->datanodes < layout->datanodes)
        fprintf(stderr, "shoal: ignoring --datanodes, since %zu DataNodes already have configs\n",
                layout->datanodes);
}

/* Only the export line goes to standard output, so that a shell can `eval` it. */
static void announce(const invocation *call, const char *folder, const folder_layout *layout)
{
    const up_settings *settings = call->settings;
    buffer line = {0};
    shell_quote(&line, call->operand_count ? call->operands[0] : FOLDER_DEFAULT);
    fprintf(stderr, "Shoal is ready at %s with %zu DataNode%s%s. %s: shoal down %.*s\n",
            layout->namenode, layout->datanodes, layout->datanodes == 1 ? "" : "s",
            layout->secure ? ", encrypted" : "",
            settings->detach ? "To stop it" : "Ctrl-C stops it, and so does", (int)line.size,
            line.data);

    folder_path client_file = folder_file(folder, FOLDER_CLIENT, ".conf");
    if (call->json) {
        json_t *cluster = json_pack("{sIsb}", "datanodes", (json_int_t)layout->datanodes, "secure",
                                    layout->secure);
        json_set_text(cluster, "namenode", bytes_of(layout->namenode));
        json_set_text(cluster, "config", bytes_of(client_file.text));
        output_json(cluster);
    } else {
        line.size = 0;
        shell_quote(&line, client_file.text);
        printf("export SHOAL_CONFIG=%.*s\n", (int)line.size, line.data);
    }
    output_flush();
    buffer_free(&line);
}

static launch_outcome start(const invocation *call, const char *folder, folder_layout *layout)
{
    const up_settings *settings = call->settings;
    shoal_error error;
    const process *culprit = NULL;
    launch_outcome outcome = LAUNCH_FAILED;
    if (folder_prepare(folder, settings->datanodes, settings->port, settings->secure, layout,
                       &error) == SHOAL_OK) {
        note_ignored_options(settings, layout);
        outcome = launch(folder, layout, &culprit, &error);
    }
    switch (outcome) {
    case LAUNCH_READY:
        announce(call, folder, layout);
        break;
    case LAUNCH_UNREADY:
        /* A cluster that is full, say, can be put right only while it runs. */
        error_prefix(&error, "the cluster is not ready");
        command_fail(call, &error, "Its servers are still running; see their .log files.");
        break;
    case LAUNCH_FAILED:
        command_fail(call, &error, NULL);
        if (culprit)
            process_show_log(culprit, folder);
        folder_undo(layout);
        break;
    }
    return outcome;
}

/* Reports each server that exits, until none is left or there is a signal. */
static void watch(process_list *servers)
{
    struct pollfd *exits = memory_new(servers->count * sizeof *exits);
    for (size_t i = 0; i < servers->count; i++)
        exits[i] = (struct pollfd){.fd = servers->items[i].handle, .events = POLLIN};
    for (size_t running = servers->count; running > 0 && !interrupted();) {
        if (poll(exits, servers->count, SIGNAL_CHECK_MS) <= 0)
            continue;
        for (size_t i = 0; i < servers->count; i++) {
            if (!exits[i].revents)
                continue;
            char words[64];
            process *server = &servers->items[i];
            fprintf(stderr, "shoal: %s %s\n", server->name, process_reap(server, words));
            exits[i].fd = -1;
            running--;
        }
    }
    free(exits);
}

static int stay_in_foreground(const invocation *call, const char *folder, folder_layout *layout)
{
    watch(&layout->servers);
    if (!interrupted())
        return EXIT_SUCCESS;
    shoal_error error;
    size_t stopped;
    if (folder_stop(folder, &stopped, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);
    return EXIT_SUCCESS;
}

static int run_up(invocation *call)
{
    const up_settings *settings = call->settings;
    shoal_error error;
    char folder[PATH_MAX];
    int lock;
    if (settings->secure) /* whoever can write in the folder can replace the keys file */
        umask(077);
    const char *name = call->operand_count ? call->operands[0] : FOLDER_DEFAULT;
    if (make_folder(name, folder, &error) != SHOAL_OK ||
        folder_lock(folder, &lock, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);

    interrupt_catch();
    folder_layout layout;
    launch_outcome outcome = start(call, folder, &layout);
    close(lock);
    int exit_status = outcome == LAUNCH_READY ? EXIT_SUCCESS : EXIT_FAILURE;
    if (outcome != LAUNCH_FAILED && !settings->detach)
        exit_status = stay_in_foreground(call, folder, &layout);
    folder_layout_free(&layout);
    return exit_status;
}

static const command_option up_options[] = {
    {.name = "datanodes",
     .type = OPTION_NUMBER,
     .offset = offsetof(up_settings, datanodes),
     .value = "N",
     .min = 1,
     .max = FOLDER_DATANODES_MAX,
     .help = "how many DataNodes; 3 in a new folder"},
    {.name = "port",
     .type = OPTION_NUMBER,
     .offset = offsetof(up_settings, port),
     .value = "P",
     .min = 1,
     .max = UINT16_MAX - FOLDER_DATANODE_PORTS - 1,
     .help = "the NameNode's port; 7600 in a new folder"},
    {.name = "detach",
     .letter = 'd',
     .type = OPTION_FLAG,
     .offset = offsetof(up_settings, detach),
     .help = "return once it is ready, leaving it running"},
    {.name = "secure",
     .type = OPTION_FLAG,
     .offset = offsetof(up_settings, secure),
     .help = "make keys and encrypt everything, from now on"},
    {0},
};

const command up_command = {
    .name = "up",
    .operands = "[DIR]",
    .max_operands = 1,
    .summary = "Start a cluster on this machine",
    .details = "Runs a NameNode on port P, a broker on P+1 and DataNodes from P+11, with their\n"
               "configs, logs and data in DIR (default: " FOLDER_DEFAULT "). Configs that are\n"
               "there already are kept, and servers that are running are left alone.",
    .example = "eval \"$(shoal up --detach)\"",
    .options = up_options,
    .settings_size = sizeof(up_settings),
    .run = run_up,
};
