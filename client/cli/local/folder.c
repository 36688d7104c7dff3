#include "client/cli/local/folder.h"

#include "src/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

folder_path folder_file(const char *folder, const char *name, const char *suffix)
{
    folder_path path;
    snprintf(path.text, sizeof path.text, "%s/%s%s", folder, name, suffix);
    return path;
}

folder_path folder_config(const char *folder, const char *name)
{
    bool is_etcd = bytes_starts_with(bytes_of(name), bytes_of("etcd"));
    return folder_file(folder, name, is_etcd ? ".yaml" : ".conf");
}

bool folder_recognize(const char *file, process *server)
{
    static const char *const patterns[SERVER_KINDS] = {
        [SERVER_ETCD] = "etcd+([0-9]).yaml",
        [SERVER_NAMENODE] = FOLDER_NAMENODE "*([0-9]).conf",
        [SERVER_DATANODE] = "datanode+([0-9]).conf",
        [SERVER_BROKER] = FOLDER_BROKER ".conf",
    };
    for (server_kind kind = 0; kind < SERVER_KINDS; kind++) {
        if (fnmatch(patterns[kind], file, FNM_EXTMATCH) == 0) {
            server->kind = kind;
            snprintf(server->name, sizeof server->name, "%.*s", (int)strcspn(file, "."), file);
            return true;
        }
    }
    return false;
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

static int compare_servers(const void *left, const void *right)
{
    const process *a = left;
    const process *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strverscmp(a->name, b->name);
}

shoal_status folder_list_servers(const char *folder, process_list *out, shoal_error *error)
{
    *out = (process_list){0};
    DIR *files = opendir(folder);
    if (!files)
        return error_system(error, errno, "list %s", text_quote(bytes_of(folder)).text);
    for (const struct dirent *entry; (entry = readdir(files));) {
        process found = {0};
        if (folder_recognize(entry->d_name, &found))
            process_list_add(out, &found);
    }
    closedir(files);
    if (out->items)
        qsort(out->items, out->count, sizeof *out->items, compare_servers);
    return SHOAL_OK;
}

static void remove_pid_files(const char *folder)
{
    unlink(folder_file(folder, FOLDER_NAMENODE, ".pid").text);
    process_list servers;
    folder_list_servers(folder, &servers, NULL);
    for (size_t i = 0; i < servers.count; i++)
        unlink(folder_file(folder, servers.items[i].name, ".pid").text);
    process_list_free(&servers);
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
