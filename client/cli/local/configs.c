#include "client/cli/local/configs.h"

#include "client/cli/setup/certificates.h"
#include "client/cli/setup/enrol.h"
#include "client/cli/setup/etcd_config.h"
#include "client/cli/setup/s3_admin.h"
#include "client/cli/text_file.h"
#include "src/base/memory.h"
#include "src/base/text.h"
#include "src/config/ini_file.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"

enum { DEFAULT_PORT = 7600, DEFAULT_NAMENODES = 2 };

typedef struct {
    const char *folder;
    local_layout *layout;
} author;

static bool has_file(const author *self, const char *name, const char *suffix)
{
    return faccessat(AT_FDCWD, folder_file(self->folder, name, suffix).text, F_OK,
                     AT_SYMLINK_NOFOLLOW) == 0;
}

static shoal_status list_servers(author *self, shoal_error *error)
{
    local_layout *layout = self->layout;
    process_list_free(&layout->servers);
    shoal_status status = folder_list_servers(self->folder, &layout->servers, error);
    memset(layout->counts, 0, sizeof layout->counts);
    for (size_t i = 0; i < layout->servers.count; i++)
        layout->counts[layout->servers.items[i].kind]++;
    return status;
}

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct {
    const char *name;
    char value[ADDRESS_MAX + 1]; /* empty if it is not set */
} found_setting;

static shoal_status keep_setting(void *context, const ini_line *line, shoal_error *error)
{
    (void)error;
    found_setting *found = context;
    if (!line->problem && line->name && strcmp(line->name, found->name) == 0)
        snprintf(found->value, sizeof found->value, "%s", line->value);
    return SHOAL_OK;
}

/* The file may have been edited. What is wrong with it is left for the server itself to say. */
static found_setting read_setting(const author *self, const char *server, const char *name)
{
    found_setting found = {name};
    ini_file_read(folder_file(self->folder, server, ".conf").text, keep_setting, &found, NULL);
    return found;
}

static void read_namenodes(author *self)
{
    local_layout *layout = self->layout;
    buffer list = {0};
    for (size_t i = 0; i < layout->servers.count; i++) {
        const process *server = &layout->servers.items[i];
        if (server->kind != SERVER_NAMENODE)
            continue;
        found_setting listen = read_setting(self, server->name, "listen");
        address parsed;
        if (list.size == 0)
            layout->port = address_parse(bytes_of(listen.value), &parsed, NULL) == SHOAL_OK
                               ? parsed.port
                               : DEFAULT_PORT;
        buffer_print(&list, "%s%s", list.size ? ", " : "", listen.value);
    }
    layout->namenodes = memory_text(buffer_bytes(&list));
    buffer_free(&list);
    layout->secure = *read_setting(self, FOLDER_NAMENODE, "key").value;
}

/* ---- Writing --------------------------------------------------------------------------------- */

static shoal_status write_new(author *self, const char *path, const char *text, shoal_error *error)
{
    char *kept = memory_text(bytes_of(path));
    buffer_append(&self->layout->written, bytes_at(&kept, sizeof kept));
    return text_file_print(path, TEXT_FILE_REPLACE, error, "%s", text);
}

static shoal_status append_keys(const char *folder, const char *name, shoal_error *error)
{
    folder_path config = folder_file(folder, name, ".conf");
    public_key key;
    shoal_status status = enrol_namenode(folder, &key, error);
    if (status != SHOAL_OK)
        return status;
    if (bytes_starts_with(bytes_of(name), bytes_of(FOLDER_NAMENODE)))
        return text_file_print(config.text, TEXT_FILE_APPEND, error,
                               "key = " FOLDER_NAMENODE ".key\nkeys = " ENROL_KEYS_FILE "\n");

    folder_path key_path = folder_file(folder, name, ".key");
    enrolment member = {folder, key_path.text, name,
                        strcmp(name, FOLDER_CLIENT) == 0 ? ACCESS_ADMIN : ACCESS_NODE};
    status = enrol(&member, &(public_key){0}, error);
    if (status != SHOAL_OK)
        return status;
    return text_file_print(config.text, TEXT_FILE_APPEND, error,
                           "key = %s.key\nnamenode_key = %s\n", name, key_to_text(key.bytes).text);
}

PRINTF_LIKE(4)
static shoal_status write_config(author *self, const char *name, shoal_error *error,
                                 const char *format, ...)
{
    if (has_file(self, name, ".conf"))
        return SHOAL_OK;
    char text[INI_LINE_MAX];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    shoal_status status =
        write_new(self, folder_file(self->folder, name, ".conf").text, text, error);
    return status == SHOAL_OK && self->layout->secure ? append_keys(self->folder, name, error)
                                                      : status;
}

/* It has certificates even on loopback, where any web page could otherwise post to it. */
static shoal_status write_etcd(author *self, const etcd_plan *etcd, shoal_error *error)
{
    shoal_status status = certificate_create_authority(self->folder, error);
    if (status == SHOAL_OK)
        status = certificate_issue(self->folder, LOOPBACK, self->folder, error);
    for (size_t i = 0; i < etcd->count && status == SHOAL_OK; i++) {
        const char *name = etcd->members[i].name;
        char *text = etcd_member_config(etcd, i, name);
        status = write_new(self, folder_config(self->folder, name).text, text, error);
        free(text);
    }
    return status;
}

static shoal_status write_failover(author *self, const local_wishes *wishes, size_t replicas,
                                   shoal_error *error)
{
    unsigned port = self->layout->port;
    etcd_plan etcd = {0};
    for (unsigned i = 0; i < MAX(wishes->etcd_members, 1); i++)
        etcd_plan_add(&etcd, LOOPBACK, LOOPBACK, port + FOLDER_ETCD_PORTS + 2 * i);
    shoal_status status = write_etcd(self, &etcd, error);

    char *etcd_settings = etcd_namenode_settings(&etcd);
    unsigned count = wishes->namenodes ? wishes->namenodes : DEFAULT_NAMENODES;
    for (unsigned n = 1; n <= count && status == SHOAL_OK; n++) {
        char name[32];
        snprintf(name, sizeof name, FOLDER_NAMENODE "%.0u", n > 1 ? n : 0); /* 0 prints nothing */
        status = write_config(self, name, error,
                              "[namenode]\nname = %s\nlisten = " LOOPBACK
                              ":%u\ndata_dir = %s\nreplicas = %zu\n%s",
                              name, n > 1 ? port + FOLDER_STANDBY_PORTS + n - 2 : port, name,
                              replicas, etcd_settings);
    }
    free(etcd_settings);
    return status;
}

static shoal_status write_namenodes(author *self, const local_wishes *wishes, size_t datanodes,
                                    shoal_error *error)
{
    local_layout *layout = self->layout;
    if (has_file(self, FOLDER_NAMENODE, ".conf"))
        return SHOAL_OK;
    layout->secure = wishes->secure || has_file(self, FOLDER_NAMENODE, ".key");
    layout->port = wishes->port ? wishes->port : DEFAULT_PORT;
    size_t replicas = MIN(datanodes, (size_t)FOLDER_DEFAULT_REPLICAS);
    if (wishes->failover)
        return write_failover(self, wishes, replicas, error);
    return write_config(self, FOLDER_NAMENODE, error,
                        "[namenode]\nlisten = " LOOPBACK
                        ":%u\ndata_dir = namenode\nreplicas = %zu\n",
                        layout->port, replicas);
}

static shoal_status write_broker(author *self, shoal_error *error)
{
    local_layout *layout = self->layout;
    shoal_status status = SHOAL_OK;
    if (!has_file(self, FOLDER_BROKER, ".conf") && !has_file(self, S3_ADMIN_KEYS_FILE, "")) {
        s3_admin admin = s3_admin_make();
        status = s3_admin_write_env(&admin, self->folder, error);
        if (status == SHOAL_OK)
            status = s3_admin_write_keys(&admin, self->folder, error);
    }
    if (status == SHOAL_OK)
        status = write_config(self, FOLDER_BROKER, error,
                              "[broker]\nname = broker1\nlisten = " LOOPBACK ":%u\nnamenode = %s\n"
                              "http = " LOOPBACK ":%u\ns3_keys = " S3_ADMIN_KEYS_FILE "\n",
                              layout->port + FOLDER_BROKER_PORT, layout->namenodes,
                              layout->port + FOLDER_HTTP_PORT);
    memcpy(layout->http, read_setting(self, FOLDER_BROKER, "http").value, sizeof layout->http);
    layout->has_tls = *read_setting(self, FOLDER_BROKER, "tls_certificate").value;
    return status;
}

static shoal_status write_others(author *self, unsigned datanodes, shoal_error *error)
{
    const local_layout *layout = self->layout;
    unsigned port = layout->port;
    if (port + FOLDER_DATANODE_PORTS + datanodes > UINT16_MAX)
        return error_set(error, SHOAL_INVALID, "port %u leaves no room for the DataNodes above it",
                         port);
    shoal_status status =
        write_config(self, FOLDER_CLIENT, error, "[client]\nnamenode = %s\n", layout->namenodes);
    if (status == SHOAL_OK)
        status = write_broker(self, error);
    for (unsigned n = 1; status == SHOAL_OK && n <= datanodes; n++) {
        char name[32];
        snprintf(name, sizeof name, "datanode%u", n);
        status = write_config(self, name, error,
                              "[datanode]\nname = %s\nlisten = " LOOPBACK
                              ":%u\nnamenode = %s\ndata_dir = %s\n",
                              name, port + FOLDER_DATANODE_PORTS + n, layout->namenodes, name);
    }
    return status;
}

static shoal_status check_wishes(const author *self, const local_wishes *wishes, shoal_error *error)
{
    if (wishes->secure && !self->layout->secure)
        return error_set(error, SHOAL_INVALID,
                         "%s holds a cluster without keys: give --secure a new folder",
                         text_quote(bytes_of(self->folder)).text);
    if (wishes->failover && !*read_setting(self, FOLDER_NAMENODE, "etcd").value)
        return error_set(error, SHOAL_INVALID,
                         "%s holds a cluster with one NameNode: give --failover a new folder, or "
                         "move this one as docs/failover.md says",
                         text_quote(bytes_of(self->folder)).text);
    return SHOAL_OK;
}

shoal_status configs_prepare(const char *folder, const local_wishes *wishes, local_layout *out,
                             shoal_error *error)
{
    *out = (local_layout){0};
    author self = {folder, out};
    shoal_status status = list_servers(&self, error);
    size_t present = out->counts[SERVER_DATANODE];
    unsigned datanodes = wishes->datanodes || present ? wishes->datanodes : FOLDER_DEFAULT_REPLICAS;
    if (status == SHOAL_OK)
        status = write_namenodes(&self, wishes, MAX(datanodes, present), error);
    if (status == SHOAL_OK)
        status = list_servers(&self, error);
    if (status != SHOAL_OK)
        return status;
    read_namenodes(&self);
    status = check_wishes(&self, wishes, error);
    if (status == SHOAL_OK)
        status = write_others(&self, datanodes, error);
    return status == SHOAL_OK ? list_servers(&self, error) : status;
}

void configs_undo(const local_layout *layout)
{
    char **paths = (char **)layout->written.data;
    for (size_t i = 0; i < layout->written.size / sizeof *paths; i++)
        unlink(paths[i]);
}

void local_layout_free(local_layout *layout)
{
    process_list_free(&layout->servers);
    char **paths = (char **)layout->written.data;
    for (size_t i = 0; i < layout->written.size / sizeof *paths; i++)
        free(paths[i]);
    buffer_free(&layout->written);
    free(layout->namenodes);
}
