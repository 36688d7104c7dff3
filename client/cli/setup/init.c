/* `shoal init`: the configs and keys of a cluster on several machines, a folder for each. */
#include "client/cli/output.h"
#include "client/cli/setup/certificates.h"
#include "client/cli/setup/commands.h"
#include "client/cli/setup/site.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#include <stdlib.h>

enum { FAILOVER_HOSTS = 3 }; /* the fewest with which etcd outlives any one */

static shoal_status read_host(const char *text, const char *out, site_host *self,
                              shoal_error *error)
{
    bool bare_ipv6 = strchr(text, ':') != strrchr(text, ':') && text[0] != '[';
    snprintf(self->reached_at, sizeof self->reached_at, bare_ipv6 ? "[%s]" : "%s", text);
    char *with_port = memory_format("%s:1", self->reached_at);
    address parsed;
    shoal_status status = address_parse(bytes_of(with_port), &parsed, NULL);
    free(with_port);
    socket_address resolved = {0};
    if (status == SHOAL_OK && address_is_numeric(&parsed))
        address_resolve(&parsed, 0, &resolved, NULL);
    if (status != SHOAL_OK || parsed.host[0] == '.' || strcmp(parsed.host, FOLDER_CLIENT) == 0 ||
        (resolved.size && socket_address_is_wildcard(&resolved)))
        return error_set(error, SHOAL_INVALID,
                         "expected a machine's name or IP address, with no port, but found %s",
                         text_quote(bytes_of(text)).text);

    memcpy(self->name, parsed.host, sizeof self->name);
    self->folder = folder_file(out, self->name, "");
    /* Every address, since the one that others use may belong to a NAT in front of the machine. */
    self->listens_on = self->reached_at[0] == '[' ? "[::]" : "0.0.0.0";
    self->is_loopback = (resolved.size && socket_address_is_loopback(&resolved)) ||
                        strcasecmp(self->name, "localhost") == 0;
    if (self->is_loopback)
        self->listens_on = self->reached_at;
    return SHOAL_OK;
}

static shoal_status read_hosts(site *self, char **operands, shoal_error *error)
{
    for (size_t i = 0; i < self->count; i++) {
        shoal_status status = read_host(operands[i], self->settings->out, &self->hosts[i], error);
        if (status != SHOAL_OK)
            return status;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcasecmp(self->hosts[earlier].name, self->hosts[i].name) == 0)
                return error_set(error, SHOAL_INVALID, "%s is listed twice", self->hosts[i].name);
    }
    return SHOAL_OK;
}

static void report(const site *self, bool as_json)
{
    if (as_json) {
        json_t *hosts = json_array();
        for (size_t i = 0; i < self->count; i++) {
            json_t *each =
                json_pack("{sssb}", "host", self->hosts[i].name, "namenode", i < self->namenodes);
            json_set_text(each, "folder", bytes_of(self->hosts[i].folder.text));
            json_array_append_new(hosts, each);
        }
        json_t *all = json_pack("{so}", "hosts", hosts);
        json_set_text(all, "client", bytes_of(self->client_folder.text));
        output_json(all);
        return;
    }
    puts("Copy each folder to its machine, keeping its permissions, and run there:");
    for (size_t i = 0; i < self->count; i++) {
        printf("\n  ");
        output_name(bytes_of(self->hosts[i].folder.text));
        printf("\n%s%s    shoald datanode.conf\n    shoald broker.conf\n",
               i < self->namenodes && self->settings->failover
                   ? "    etcd --config-file etcd.yaml\n"
                   : "",
               i < self->namenodes ? "    shoald namenode.conf\n" : "");
    }
    if (self->settings->failover) {
        puts("\nNo machine needs this key, which signs etcd's certificates. Keep it safe:\n");
        printf("  ");
        output_name(bytes_of(folder_file(self->settings->out, CERTIFICATE_AUTHORITY, ".key").text));
        puts("");
    }
    printf("\nThen use it from any machine with this folder, whose key is an admin's:\n\n  ");
    output_name(bytes_of(self->client_folder.text));
    puts("\n    shoal --config client.conf status");
}

static int run_init(invocation *call)
{
    const site_settings *settings = call->settings;
    if (!*settings->out || !*settings->data_dir || strpbrk(settings->data_dir, ",\"\r\n"))
        return command_misused(call, "--out and --data-dir take a folder, and --data-dir one with "
                                     "no comma or quote in its name");
    if (settings->failover && call->operand_count < FAILOVER_HOSTS)
        return command_misused(call,
                               "--failover needs at least %d machines: etcd works only while "
                               "most of its members do",
                               FAILOVER_HOSTS);
    site self = {
        .settings = settings,
        .hosts = memory_new(call->operand_count * sizeof(site_host)),
        .count = call->operand_count,
        .namenodes = settings->failover ? FAILOVER_HOSTS : 1,
        .client_folder = folder_file(settings->out, FOLDER_CLIENT, ""),
    };
    shoal_error error;
    int exit_status = EXIT_SUCCESS;
    if (read_hosts(&self, call->operands, &error) != SHOAL_OK)
        exit_status = command_misused(call, "%s", error.message);
    else if (site_write(&self, &error) != SHOAL_OK)
        exit_status = command_fail(call, &error, "Choose another folder with --out.");
    else
        report(&self, call->json);
    free(self.hosts);
    return exit_status;
}

static const command_option init_options[] = {
    {.name = "out",
     .letter = 'o',
     .type = OPTION_TEXT,
     .offset = offsetof(site_settings, out),
     .value = "DIR",
     .fallback = "shoal-cluster",
     .help = "where to write the folders"},
    {.name = "data-dir",
     .type = OPTION_TEXT,
     .offset = offsetof(site_settings, data_dir),
     .value = "DIR",
     .fallback = "data",
     .help = "where each machine keeps data"},
    {.name = "port",
     .type = OPTION_NUMBER,
     .offset = offsetof(site_settings, port),
     .value = "P",
     .fallback = "7600",
     .min = 1,
     .max = UINT16_MAX - FOLDER_DATANODE_PORTS - 1,
     .help = "the NameNode's port"},
    {.name = "failover",
     .type = OPTION_FLAG,
     .offset = offsetof(site_settings, failover),
     .help = "run a NameNode and etcd on each of the first three"},
    {0},
};

const command init_command = {
    .name = "init",
    .operands = "HOST...",
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Write configs and keys for several machines",
    .details = "Each HOST, a name or an IP address, gets a folder with a DataNode on port P+11\n"
               "and a broker on P+1, whose S3 is on loopback at P+2. The first also gets the\n"
               "NameNode and the keys file. A relative --data-dir is inside that folder. All\n"
               "traffic is encrypted. With --failover, which needs the openssl program, etcd is\n"
               "on P+5 and P+6 and admits only the certificates that are written here.",
    .example = "shoal init --data-dir /var/lib/shoal store1 store2 store3",
    .options = init_options,
    .settings_size = sizeof(site_settings),
    .run = run_init,
};
