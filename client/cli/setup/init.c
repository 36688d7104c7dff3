/* `shoal init`: the configs and keys of a cluster on several machines, a folder for each. */
#include "client/cli/local/folder.h"
#include "client/cli/make_path.h"
#include "client/cli/output.h"
#include "client/cli/setup/commands.h"
#include "client/cli/setup/enrol.h"
#include "client/cli/text_file.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *out;
    const char *data_dir;
    uint64_t port;
} init_settings;

typedef struct {
    char name[sizeof((address){0}).host];
    char reached_at[ADDRESS_MAX]; /* as in an address: an IPv6 one has its brackets */
    const char *listens_on;
    folder_path folder;
    public_key broker_key;
} host;

typedef struct {
    const init_settings *settings;
    host *hosts; /* the first also runs the NameNode */
    size_t count;
    folder_path client_folder;
    public_key namenode_key;
} plan;

static shoal_status read_host(const char *text, const char *out, host *self, shoal_error *error)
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
    if ((resolved.size && socket_address_is_loopback(&resolved)) ||
        strcasecmp(self->name, "localhost") == 0)
        self->listens_on = self->reached_at;
    return SHOAL_OK;
}

static shoal_status read_hosts(plan *self, char **operands, shoal_error *error)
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

/* Starts ROLE.conf with what every server has. */
static shoal_status write_server(const plan *self, const host *machine, const char *role,
                                 unsigned port_offset, shoal_error *error)
{
    unsigned port = (unsigned)self->settings->port + port_offset;
    return text_file_print(folder_file(machine->folder.text, role, ".conf").text, TEXT_FILE_REPLACE,
                           error, "[%s]\nlisten = %s:%u\nadvertise = %s:%u\nkey = %s.key\n", role,
                           machine->listens_on, port, machine->reached_at, port, role);
}

static shoal_status append_data_dir(const plan *self, const char *config, const char *role,
                                    shoal_error *error)
{
    return text_file_print(config, TEXT_FILE_APPEND, error, "data_dir = \"%s/%s\"\n",
                           self->settings->data_dir, role);
}

static shoal_status append_namenode(const plan *self, const char *config, shoal_error *error)
{
    return text_file_print(config, TEXT_FILE_APPEND, error, "namenode = %s:%u\nnamenode_key = %s\n",
                           self->hosts[0].reached_at, (unsigned)self->settings->port,
                           key_to_text(self->namenode_key.bytes).text);
}

static shoal_status write_namenode(plan *self, shoal_error *error)
{
    const host *machine = &self->hosts[0];
    folder_path config = folder_file(machine->folder.text, FOLDER_NAMENODE, ".conf");
    shoal_status status = enrol_namenode(machine->folder.text, &self->namenode_key, error);
    if (status == SHOAL_OK)
        status = write_server(self, machine, FOLDER_NAMENODE, 0, error);
    if (status == SHOAL_OK)
        status = text_file_print(config.text, TEXT_FILE_APPEND, error,
                                 "keys = " ENROL_KEYS_FILE "\nreplicas = %zu\n",
                                 MIN(self->count, (size_t)FOLDER_DEFAULT_REPLICAS));
    return status == SHOAL_OK ? append_data_dir(self, config.text, FOLDER_NAMENODE, error) : status;
}

/* A DataNode or a broker. */
static shoal_status write_member(const plan *self, const host *machine, const char *role,
                                 unsigned port_offset, public_key *key, shoal_error *error)
{
    folder_path config = folder_file(machine->folder.text, role, ".conf");
    folder_path key_path = folder_file(machine->folder.text, role, ".key");
    char *label = memory_format("%s@%s", role, machine->name);
    shoal_status status = enrol(
        &(enrolment){self->hosts[0].folder.text, key_path.text, label, ACCESS_NODE}, key, error);
    free(label);
    if (status == SHOAL_OK)
        status = write_server(self, machine, role, port_offset, error);
    return status == SHOAL_OK ? append_namenode(self, config.text, error) : status;
}

static shoal_status write_host(const plan *self, host *machine, shoal_error *error)
{
    folder_path config = folder_file(machine->folder.text, "datanode", ".conf");
    public_key key;
    shoal_status status =
        write_member(self, machine, "datanode", FOLDER_DATANODE_PORTS + 1, &key, error);
    if (status == SHOAL_OK)
        status =
            text_file_print(config.text, TEXT_FILE_APPEND, error, "name = %s\n", machine->name);
    if (status == SHOAL_OK)
        status = append_data_dir(self, config.text, "datanode", error);
    if (status != SHOAL_OK)
        return status;
    return write_member(self, machine, FOLDER_BROKER, 1, &machine->broker_key, error);
}

/* The variables through which the Python module finds the brokers. */
static shoal_status write_broker_list(const plan *self, shoal_error *error)
{
    folder_path path = folder_file(self->client_folder.text, "brokers", ".env");
    shoal_status status = SHOAL_OK;
    for (size_t i = 0; i < self->count && status == SHOAL_OK; i++)
        status = text_file_print(path.text, TEXT_FILE_APPEND, error, "%s%s:%u",
                                 i ? "," : "export SHOAL_BROKER='", self->hosts[i].reached_at,
                                 (unsigned)self->settings->port + 1);
    for (size_t i = 0; i < self->count && status == SHOAL_OK; i++)
        status = text_file_print(
            path.text, TEXT_FILE_APPEND, error, "%s%s%s", i ? "," : "'\nexport SHOAL_BROKER_KEY=",
            key_to_text(self->hosts[i].broker_key.bytes).text, i + 1 == self->count ? "\n" : "");
    return status;
}

static shoal_status write_client(const plan *self, shoal_error *error)
{
    folder_path config = folder_file(self->client_folder.text, "client", ".conf");
    folder_path key_path = folder_file(self->client_folder.text, "client", ".key");
    shoal_status status =
        enrol(&(enrolment){self->hosts[0].folder.text, key_path.text, "client", ACCESS_ADMIN},
              &(public_key){0}, error);
    if (status == SHOAL_OK)
        status =
            text_file_print(config.text, TEXT_FILE_REPLACE, error, "[client]\nkey = client.key\n");
    return status == SHOAL_OK ? append_namenode(self, config.text, error) : status;
}

/* Never into a folder that holds anything: those could be the only keys of a running cluster. */
static shoal_status make_folders(const plan *self, shoal_error *error)
{
    const char *out = self->settings->out;
    if (rmdir(out) != 0 && errno != ENOENT)
        return error_system(error, errno, "expected a new or empty folder at %s",
                            text_quote(bytes_of(out)).text);
    shoal_status status = make_path(self->client_folder.text, 0700, error);
    for (size_t i = 0; i < self->count && status == SHOAL_OK; i++)
        status = make_path(self->hosts[i].folder.text, 0700, error);
    return status;
}

static shoal_status write_all(plan *self, shoal_error *error)
{
    umask(077);
    shoal_status status = make_folders(self, error);
    if (status == SHOAL_OK)
        status = write_namenode(self, error);
    for (size_t i = 0; i < self->count && status == SHOAL_OK; i++)
        status = write_host(self, &self->hosts[i], error);
    if (status == SHOAL_OK)
        status = write_broker_list(self, error);
    return status == SHOAL_OK ? write_client(self, error) : status;
}

static void report(const plan *self, bool as_json)
{
    if (as_json) {
        json_t *hosts = json_array();
        for (size_t i = 0; i < self->count; i++) {
            json_t *each = json_pack("{sssb}", "host", self->hosts[i].name, "namenode", i == 0);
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
        printf("\n%s    shoald datanode.conf\n    shoald broker.conf\n",
               i == 0 ? "    shoald namenode.conf\n" : "");
    }
    printf("\nThen use it from any machine with this folder, whose key is an admin's:\n\n  ");
    output_name(bytes_of(self->client_folder.text));
    puts("\n    shoal --config client.conf status");
}

static int run_init(invocation *call)
{
    const init_settings *settings = call->settings;
    if (!*settings->out || !*settings->data_dir || strpbrk(settings->data_dir, ",\"\r\n"))
        return command_misused(call, "--out and --data-dir take a folder, and --data-dir one with "
                                     "no comma or quote in its name");
    plan self = {settings, memory_new(call->operand_count * sizeof(host)), call->operand_count,
                 folder_file(settings->out, FOLDER_CLIENT, "")};
    shoal_error error;
    int exit_status = EXIT_SUCCESS;
    if (read_hosts(&self, call->operands, &error) != SHOAL_OK)
        exit_status = command_misused(call, "%s", error.message);
    else if (write_all(&self, &error) != SHOAL_OK)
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
     .offset = offsetof(init_settings, out),
     .value = "DIR",
     .fallback = "shoal-cluster",
     .help = "where to write the folders"},
    {.name = "data-dir",
     .type = OPTION_TEXT,
     .offset = offsetof(init_settings, data_dir),
     .value = "DIR",
     .fallback = "data",
     .help = "where each machine keeps data"},
    {.name = "port",
     .type = OPTION_NUMBER,
     .offset = offsetof(init_settings, port),
     .value = "P",
     .fallback = "7600",
     .min = 1,
     .max = UINT16_MAX - FOLDER_DATANODE_PORTS - 1,
     .help = "the NameNode's port"},
    {0},
};

const command init_command = {
    .name = "init",
    .operands = "HOST...",
    .min_operands = 1,
    .max_operands = OPERANDS_UNLIMITED,
    .summary = "Write configs and keys for several machines",
    .details = "Each HOST, a name or an IP address, gets a folder with a DataNode on port P+11\n"
               "and a broker on P+1. The first also gets the NameNode and the keys file. A\n"
               "relative --data-dir is inside that folder. All traffic is encrypted.",
    .example = "shoal init --data-dir /var/lib/shoal store1 store2 store3",
    .options = init_options,
    .settings_size = sizeof(init_settings),
    .run = run_init,
};
