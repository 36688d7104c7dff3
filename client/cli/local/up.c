#include "client/cli/interrupt.h"
#include "client/cli/local/commands.h"
#include "client/cli/local/launch.h"
#include "client/cli/make_path.h"
#include "client/cli/output.h"
#include "client/cli/setup/s3_admin.h"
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
    local_wishes wishes;
    bool detach;
} up_settings;

/* Makes the folder and its missing parents, and gives its full path. */
static shoal_status make_folder(const char *name, char folder[static PATH_MAX], shoal_error *error)
{
    shoal_status status = make_path(name, 0777, error);
    if (status == SHOAL_OK && !realpath(name, folder))
        return error_system(error, errno, "%s", text_quote(bytes_of(name)).text);
    return status;
}

static void note_ignored_options(const local_wishes *wishes, const local_layout *layout)
{
    const size_t *counts = layout->counts;
    if (wishes->port && wishes->port != layout->port)
        fprintf(stderr, "shoal: ignoring --port, since namenode.conf already says %u\n",
                layout->port);
    if (wishes->datanodes && wishes->datanodes < counts[SERVER_DATANODE])
        fprintf(stderr, "shoal: ignoring --datanodes, since %zu DataNodes already have configs\n",
                counts[SERVER_DATANODE]);
    if ((wishes->namenodes && wishes->namenodes != counts[SERVER_NAMENODE]) ||
        (wishes->etcd_members && wishes->etcd_members != counts[SERVER_ETCD]))
        fprintf(stderr, "shoal: ignoring --namenodes and --etcd-members in a folder that is not "
                        "new\n");
}

/* `url` is the broker's, or NULL. */
static void greet(const invocation *call, const local_layout *layout, const char *url)
{
    const up_settings *settings = call->settings;
    buffer folder = {0};
    shell_quote(&folder, call->operand_count ? call->operands[0] : FOLDER_DEFAULT);
    size_t datanodes = layout->counts[SERVER_DATANODE];
    fprintf(stderr, "Shoal is ready at %s with %zu DataNode%s%s%s. %s: shoal down %.*s\n",
            layout->namenodes, datanodes, datanodes == 1 ? "" : "s",
            layout->counts[SERVER_NAMENODE] > 1 ? ", failover" : "",
            layout->secure ? ", encrypted" : "",
            settings->detach ? "To stop it" : "Ctrl-C stops it, and so does", (int)folder.size,
            folder.data);
    if (url)
        fprintf(stderr,
                "S3 is at %s and the dashboard at %s/_shoal/, with the keys in "
                "%.*s/" S3_ADMIN_ENV_FILE "\n",
                url, url, (int)folder.size, folder.data);
    buffer_free(&folder);
}

static void print_json(const local_layout *layout, const char *client_file, const char *url)
{
    json_t *cluster =
        json_pack("{sIsIsb}", "namenodes", (json_int_t)layout->counts[SERVER_NAMENODE], "datanodes",
                  (json_int_t)layout->counts[SERVER_DATANODE], "secure", layout->secure);
    json_set_text(cluster, "namenode", bytes_of(layout->namenodes));
    json_set_text(cluster, "config", bytes_of(client_file));
    if (url)
        json_set_text(cluster, "s3", bytes_of(url));
    output_json(cluster);
}

/* Only the export line goes to standard output, so that a shell can `eval` it. */
static void announce(const invocation *call, const char *folder, const local_layout *layout)
{
    char *url = *layout->http
                    ? memory_format("%s://%s", layout->has_tls ? "https" : "http", layout->http)
                    : NULL;
    greet(call, layout, url);
    folder_path client_file = folder_file(folder, FOLDER_CLIENT, ".conf");
    if (call->json) {
        print_json(layout, client_file.text, url);
    } else {
        buffer quoted = {0};
        shell_quote(&quoted, client_file.text);
        printf("export SHOAL_CONFIG=%.*s\n", (int)quoted.size, quoted.data);
        buffer_free(&quoted);
    }
    output_flush();
    free(url);
}

static launch_outcome start(const invocation *call, const char *folder, local_layout *layout)
{
    local_wishes wishes = ((const up_settings *)call->settings)->wishes;
    wishes.failover |= wishes.namenodes > 0 || wishes.etcd_members > 0;
    shoal_error error;
    const process *culprit = NULL;
    launch_outcome outcome = LAUNCH_FAILED;
    if (configs_prepare(folder, &wishes, layout, &error) == SHOAL_OK) {
        note_ignored_options(&wishes, layout);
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
        configs_undo(layout);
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

static int stay_in_foreground(const invocation *call, const char *folder, local_layout *layout)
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
    if (settings->wishes.secure) /* whoever can write in the folder can replace the keys file */
        umask(077);
    const char *name = call->operand_count ? call->operands[0] : FOLDER_DEFAULT;
    if (make_folder(name, folder, &error) != SHOAL_OK ||
        folder_lock(folder, &lock, &error) != SHOAL_OK)
        return command_fail(call, &error, NULL);

    interrupt_catch();
    local_layout layout;
    launch_outcome outcome = start(call, folder, &layout);
    close(lock);
    int exit_status = outcome == LAUNCH_READY ? EXIT_SUCCESS : EXIT_FAILURE;
    if (outcome != LAUNCH_FAILED && !settings->detach)
        exit_status = stay_in_foreground(call, folder, &layout);
    local_layout_free(&layout);
    return exit_status;
}

static const command_option up_options[] = {
    {.name = "datanodes",
     .type = OPTION_NUMBER,
     .offset = offsetof(up_settings, wishes.datanodes),
     .value = "N",
     .min = 1,
     .max = FOLDER_DATANODES_MAX,
     .help = "how many DataNodes; 3 in a new folder"},
    {.name = "port",
     .type = OPTION_NUMBER,
     .offset = offsetof(up_settings, wishes.port),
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
     .offset = offsetof(up_settings, wishes.secure),
     .help = "make keys and encrypt everything, from now on"},
    {.name = "failover",
     .type = OPTION_FLAG,
     .offset = offsetof(up_settings, wishes.failover),
     .help = "run etcd and a standby NameNode, from now on"},
    {.name = "namenodes",
     .type = OPTION_NUMBER,
     .offset = offsetof(up_settings, wishes.namenodes),
     .value = "N",
     .min = 2,
     .max = FOLDER_NAMENODES_MAX,
     .help = "how many NameNodes fail over; 2 in a new folder"},
    {.name = "etcd-members",
     .type = OPTION_NUMBER,
     .offset = offsetof(up_settings, wishes.etcd_members),
     .value = "N",
     .min = 1,
     .max = FOLDER_ETCD_MEMBERS_MAX,
     .help = "how many members etcd has; 1 in a new folder"},
    {0},
};

const command up_command = {
    .name = "up",
    .operands = "[DIR]",
    .max_operands = 1,
    .summary = "Start a cluster on this machine",
    .details =
        "Runs a NameNode on port P, a broker on P+1, S3 and the dashboard on P+2 and\n"
        "DataNodes from P+11, with their configs, logs and data in DIR (default:\n" FOLDER_DEFAULT
        "). --failover adds standbys from P+3 and etcd from P+5, and needs\n"
        "the etcd and openssl programs. Configs that are there already are kept, and\n"
        "servers that are running are left alone.",
    .example = "eval \"$(shoal up --detach)\"",
    .options = up_options,
    .settings_size = sizeof(up_settings),
    .run = run_up,
};
