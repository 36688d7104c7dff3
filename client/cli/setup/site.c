#include "client/cli/setup/site.h"

#include "client/cli/make_path.h"
#include "client/cli/setup/certificates.h"
#include "client/cli/setup/enrol.h"
#include "client/cli/setup/s3_admin.h"
#include "client/cli/text_file.h"
#include "src/base/buffer.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Starts ROLE.conf with what every server has. */
static shoal_status write_server(const site *self, const site_host *machine, const char *role,
                                 unsigned port_offset, shoal_error *error)
{
    unsigned port = (unsigned)self->settings->port + port_offset;
    return text_file_print(folder_file(machine->folder.text, role, ".conf").text, TEXT_FILE_REPLACE,
                           error, "[%s]\nlisten = %s:%u\nadvertise = %s:%u\nkey = %s.key\n", role,
                           machine->listens_on, port, machine->reached_at, port, role);
}

static shoal_status append_data_dir(const site *self, const char *config, const char *role,
                                    shoal_error *error)
{
    return text_file_print(config, TEXT_FILE_APPEND, error, "data_dir = \"%s/%s\"\n",
                           self->settings->data_dir, role);
}

static shoal_status append_namenode(const site *self, const char *config, shoal_error *error)
{
    buffer list = {0};
    for (size_t i = 0; i < self->namenodes; i++)
        buffer_print(&list, "%s%s:%u", i ? ", " : "", self->hosts[i].reached_at,
                     (unsigned)self->settings->port);
    shoal_status status = text_file_print(
        config, TEXT_FILE_APPEND, error, "namenode = %.*s\nnamenode_key = %s\n", (int)list.size,
        (const char *)list.data, key_to_text(self->namenode_key.bytes).text);
    buffer_free(&list);
    return status;
}

static shoal_status write_etcd(const site *self, size_t index, shoal_error *error)
{
    const site_host *machine = &self->hosts[index];
    const char *folder = machine->folder.text;
    char *config = etcd_member_config(&self->etcd, index,
                                      folder_file(self->settings->data_dir, "etcd", "").text);
    char *settings = etcd_namenode_settings(&self->etcd);
    shoal_status status = certificate_issue(self->settings->out, machine->name, folder, error);
    if (status == SHOAL_OK)
        status = text_file_print(folder_config(folder, "etcd").text, TEXT_FILE_REPLACE, error, "%s",
                                 config);
    if (status == SHOAL_OK)
        status = text_file_print(folder_config(folder, FOLDER_NAMENODE).text, TEXT_FILE_APPEND,
                                 error, "name = namenode@%s\n%s", machine->name, settings);
    free(settings);
    free(config);
    return status;
}

/* It comes after everyone's enrolment, since a standby gets a copy of the keys file. */
static shoal_status write_namenode(const site *self, size_t index, shoal_error *error)
{
    const site_host *machine = &self->hosts[index];
    folder_path config = folder_config(machine->folder.text, FOLDER_NAMENODE);
    shoal_status status = write_server(self, machine, FOLDER_NAMENODE, 0, error);
    if (status == SHOAL_OK)
        status = text_file_print(config.text, TEXT_FILE_APPEND, error,
                                 "keys = " ENROL_KEYS_FILE "\nreplicas = %zu\n",
                                 MIN(self->count, (size_t)FOLDER_DEFAULT_REPLICAS));
    if (status == SHOAL_OK)
        status = append_data_dir(self, config.text, FOLDER_NAMENODE, error);
    if (status == SHOAL_OK && index > 0)
        status = enrol_standby(self->hosts[0].folder.text, machine->folder.text, error);
    return status == SHOAL_OK && self->settings->failover ? write_etcd(self, index, error) : status;
}

static shoal_status write_namenodes(site *self, shoal_error *error)
{
    shoal_status status = SHOAL_OK;
    if (self->settings->failover) {
        for (const site_host *each = self->hosts; each < self->hosts + self->namenodes; each++)
            etcd_plan_add(&self->etcd, each->reached_at, each->listens_on,
                          (unsigned)self->settings->port + FOLDER_ETCD_PORTS);
        status = certificate_create_authority(self->settings->out, error);
    }
    for (size_t i = 0; i < self->namenodes && status == SHOAL_OK; i++)
        status = write_namenode(self, i, error);
    return status;
}

/* A DataNode or a broker. */
static shoal_status write_member(const site *self, const site_host *machine, const char *role,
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

static shoal_status write_host(const site *self, site_host *machine, shoal_error *error)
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
    return write_member(self, machine, FOLDER_BROKER, FOLDER_BROKER_PORT, &machine->broker_key,
                        error);
}

/* Without a certificate, which only the operator can get, S3 stays off the network. */
static shoal_status write_s3(const site *self, shoal_error *error)
{
    s3_admin admin = s3_admin_make();
    shoal_status status = s3_admin_write_env(&admin, self->client_folder.text, error);
    for (size_t i = 0; i < self->count && status == SHOAL_OK; i++) {
        const site_host *machine = &self->hosts[i];
        status = s3_admin_write_keys(&admin, machine->folder.text, error);
        if (status == SHOAL_OK)
            status = text_file_print(folder_config(machine->folder.text, FOLDER_BROKER).text,
                                     TEXT_FILE_APPEND, error,
                                     "; To serve S3 to other machines, use 0.0.0.0 and set "
                                     "tls_certificate and tls_key.\n"
                                     "http = %s:%u\ns3_keys = " S3_ADMIN_KEYS_FILE "\n",
                                     machine->is_loopback ? machine->reached_at : "127.0.0.1",
                                     (unsigned)self->settings->port + FOLDER_HTTP_PORT);
    }
    return status;
}

/* The variables through which the Python module finds the brokers. */
static shoal_status write_broker_list(const site *self, shoal_error *error)
{
    folder_path path = folder_file(self->client_folder.text, "brokers", ".env");
    shoal_status status = SHOAL_OK;
    for (size_t i = 0; i < self->count && status == SHOAL_OK; i++)
        status = text_file_print(path.text, TEXT_FILE_APPEND, error, "%s%s:%u",
                                 i ? "," : "export SHOAL_BROKER='", self->hosts[i].reached_at,
                                 (unsigned)self->settings->port + FOLDER_BROKER_PORT);
    for (size_t i = 0; i < self->count && status == SHOAL_OK; i++)
        status = text_file_print(
            path.text, TEXT_FILE_APPEND, error, "%s%s%s", i ? "," : "'\nexport SHOAL_BROKER_KEY=",
            key_to_text(self->hosts[i].broker_key.bytes).text, i + 1 == self->count ? "\n" : "");
    return status;
}

static shoal_status write_client(const site *self, shoal_error *error)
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
static shoal_status make_folders(const site *self, shoal_error *error)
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

shoal_status site_write(site *self, shoal_error *error)
{
    umask(077);
    shoal_status status = make_folders(self, error);
    if (status == SHOAL_OK)
        status = enrol_namenode(self->hosts[0].folder.text, &self->namenode_key, error);
    for (size_t i = 0; i < self->count && status == SHOAL_OK; i++)
        status = write_host(self, &self->hosts[i], error);
    if (status == SHOAL_OK)
        status = write_broker_list(self, error);
    if (status == SHOAL_OK)
        status = write_s3(self, error);
    if (status == SHOAL_OK)
        status = write_client(self, error);
    return status == SHOAL_OK ? write_namenodes(self, error) : status;
}
