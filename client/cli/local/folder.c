#include "client/cli/local/folder.h"

#include "client/cli/setup/enrol.h"
#include "client/cli/text_file.h"
#include "src/base/memory.h"
#include "src/base/text.h"
#include "src/config/ini_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { DEFAULT_PORT = 7600 };

folder_path folder_file(const char *folder, const char *name, const char *suffix)
{
    folder_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s", folder, name, suffix);
    return path;
}

static bool is_datanode_config(const char *file)
{
    return fnmatch("datanode+([0-9]).conf", file, FNM_EXTMATCH) == 0;
}

bool folder_server_name(const char *file, char name[static NAME_MAX + 1])
{
    if (!is_datanode_config(file) && strcmp(file, FOLDER_NAMENODE ".conf") != 0 &&
        strcmp(file, FOLDER_BROKER ".conf") != 0)
        return false;
    snprintf(name, NAME_MAX + 1, "%.*s", (int)strcspn(file, "."), file);
    return true;
}

shoal_status folder_lock(const char *folder, int *lock, shoal_error *error)
{
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock >= 0 && flock(*lock, LOCK_EX) == 0)
        return SHOAL_OK;
    shoal_status status = error_system(error, errno, "%s", text_quote(bytes_of(folder)).text);
    if (*lock >= 0)
        close(*lock);
    return status;
}

/* ---- Configs --------------------------------------------------------------------------------- */

static bool exists(const char *path)
{
    return faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static shoal_status append_keys(const char *folder, const char *name, shoal_error *error)
{
    folder_path config = folder_file(folder, name, ".conf");
    bool is_namenode = strcmp(name, FOLDER_NAMENODE) == 0;
    folder_path key_path = folder_file(folder, name, ".key");
    enrolment member = {folder, key_path.text, name,
                        strcmp(name, FOLDER_CLIENT) == 0 ? ACCESS_ADMIN : ACCESS_NODE};
    public_key key;
    shoal_status status = enrol_namenode(folder, &key, error);
    if (status == SHOAL_OK && !is_namenode)
        status = enrol(&member, &(public_key){0}, error);
    if (status != SHOAL_OK)
        return status;
    return text_file_print(config.text, TEXT_FILE_APPEND, error, "key = %s.key\n%s = %s\n", name,
                           is_namenode ? "keys" : "namenode_key",
                           is_namenode ? ENROL_KEYS_FILE : key_to_text(key.bytes).text);
}

PRINTF_LIKE(5)
static shoal_status write_config(folder_layout *layout, const char *folder, const char *name,
                                 shoal_error *error, const char *format, ...)
{
    folder_path path = folder_file(folder, name, ".conf");
    if (exists(path.text))
        return SHOAL_OK;
    char text[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    layout->written[layout->written_count++] = memory_text(bytes_of(path.text));
    shoal_status status = text_file_print(path.text, TEXT_FILE_REPLACE, error, "%s", text);
    return status == SHOAL_OK && layout->secure ? append_keys(folder, name, error) : status;
}

static shoal_status keep_setting(void *context, const ini_line *line, shoal_error *error)
{
    (void)error;
    folder_layout *layout = context;
    if (line->problem || !line->name)
        return SHOAL_OK;
    if (strcmp(line->name, "listen") == 0)
        snprintf(layout->namenode, sizeof layout->namenode, "%s", line->value);
    layout->secure |= strcmp(line->name, "key") == 0;
    return SHOAL_OK;
}

/* The file may have been edited. What is wrong with it is left for the NameNode itself to say. */
static void read_namenode_config(folder_layout *layout, const char *folder)
{
    snprintf(layout->namenode, sizeof layout->namenode, "127.0.0.1:%d", DEFAULT_PORT);
    layout->secure = false;
    ini_file_read(folder_file(folder, FOLDER_NAMENODE, ".conf").text, keep_setting, layout, NULL);
    address parsed;
    if (address_parse(bytes_of(layout->namenode), &parsed, NULL) == SHOAL_OK)
        layout->port = parsed.port;
}

static shoal_status write_other_configs(folder_layout *layout, const char *folder,
                                        unsigned datanodes, shoal_error *error)
{
    unsigned port = layout->port;
    if (port + FOLDER_DATANODE_PORTS + datanodes > UINT16_MAX)
        return error_set(error, SHOAL_INVALID, "port %u leaves no room for the DataNodes above it",
                         port);
    shoal_status status = write_config(layout, folder, FOLDER_CLIENT, error,
                                       "[client]\nnamenode = %s\n", layout->namenode);
    if (status == SHOAL_OK)
        status = write_config(layout, folder, FOLDER_BROKER, error,
                              "[broker]\nname = broker1\nlisten = 127.0.0.1:%u\nnamenode = %s\n",
                              port + 1, layout->namenode);
    for (unsigned n = 1; status == SHOAL_OK && n <= datanodes; n++) {
        char name[32];
        snprintf(name, sizeof name, "datanode%u", n);
        status = write_config(
            layout, folder, name, error,
            "[datanode]\nname = %s\nlisten = 127.0.0.1:%u\nnamenode = %s\ndata_dir = %s\n", name,
            port + FOLDER_DATANODE_PORTS + n, layout->namenode, name);
    }
    return status;
}

static int is_datanode_entry(const struct dirent *entry)
{
    return is_datanode_config(entry->d_name);
}

static shoal_status list_servers(folder_layout *layout, const char *folder, shoal_error *error)
{
    struct dirent **found;
    int count = scandir(folder, &found, is_datanode_entry, versionsort);
    if (count < 0)
        return error_system(error, errno, "list %s", text_quote(bytes_of(folder)).text);
    process_list_free(&layout->servers);
    layout->datanodes = (size_t)count;
    layout->servers.count = layout->datanodes + 2;
    process *servers = layout->servers.items = memory_new(layout->servers.count * sizeof *servers);
    servers[0] = (process){.name = FOLDER_NAMENODE};
    for (int i = 0; i < count; i++) {
        folder_server_name(found[i]->d_name, servers[i + 1].name);
        free(found[i]);
    }
    free((void *)found);
    servers[count + 1] = (process){.name = FOLDER_BROKER};
    return SHOAL_OK;
}

shoal_status folder_prepare(const char *folder, unsigned datanodes, uint16_t port, bool secure,
                            folder_layout *out, shoal_error *error)
{
    *out = (folder_layout){0};
    shoal_status status = list_servers(out, folder, error);
    if (status != SHOAL_OK)
        return status;
    if (datanodes == 0 && out->datanodes == 0)
        datanodes = FOLDER_DEFAULT_REPLICAS;
    out->secure = secure || exists(folder_file(folder, FOLDER_NAMENODE, ".key").text);
    status =
        write_config(out, folder, FOLDER_NAMENODE, error,
                     "[namenode]\nlisten = 127.0.0.1:%d\ndata_dir = namenode\nreplicas = %zu\n",
                     port ? port : DEFAULT_PORT,
                     MIN(MAX(datanodes, out->datanodes), (size_t)FOLDER_DEFAULT_REPLICAS));
    if (status != SHOAL_OK)
        return status;
    read_namenode_config(out, folder);
    if (secure && !out->secure)
        return error_set(error, SHOAL_INVALID,
                         "%s holds a cluster without keys: give --secure a new folder",
                         text_quote(bytes_of(folder)).text);
    status = write_other_configs(out, folder, datanodes, error);
    return status == SHOAL_OK ? list_servers(out, folder, error) : status;
}

void folder_undo(const folder_layout *layout)
{
    for (size_t i = 0; i < layout->written_count; i++)
        unlink(layout->written[i]);
}

void folder_layout_free(folder_layout *layout)
{
    process_list_free(&layout->servers);
    for (size_t i = 0; i < layout->written_count; i++)
        free(layout->written[i]);
    layout->written_count = 0;
}

/* ---- Stopping -------------------------------------------------------------------------------- */

static void remove_pid_files(const char *folder)
{
    folder_layout layout = {0};
    list_servers(&layout, folder, NULL);
    for (size_t i = 0; i < layout.servers.count; i++)
        unlink(folder_file(folder, layout.servers.items[i].name, ".pid").text);
    folder_layout_free(&layout);
}

shoal_status folder_stop(const char *folder, size_t *stopped, shoal_error *error)
{
    int lock;
    shoal_status status = folder_lock(folder, &lock, error);
    if (status != SHOAL_OK)
        return status;
    process_list running;
    status = process_find_all(folder, &running, error);
    *stopped = running.count;
    if (status == SHOAL_OK)
        status = process_stop_all(running.items, running.count, error);
    if (status == SHOAL_OK)
        remove_pid_files(folder);
    process_list_free(&running);
    close(lock);
    return status;
}
