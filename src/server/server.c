#include "src/server/server.h"

#include "src/net/address.h"
#include "src/server/keys_file.h"

#include <sched.h>
#include <sys/stat.h>

enum { THREADS_MAX = 128 };

const setting server_setting_table[] = {
    {"listen", SETTING_ADDRESS, offsetof(server_settings, listen), .required = true},
    {"advertise", SETTING_ADDRESS, .offset = offsetof(server_settings, advertise)},
    {"processors", SETTING_NUMBER, offsetof(server_settings, processors), .min = 1,
     .max = THREADS_MAX},
    {"workers", SETTING_NUMBER, offsetof(server_settings, workers), .min = 1, .max = THREADS_MAX},
    {"queue_size", SETTING_SIZE, offsetof(server_settings, queue_bytes), "96M", .min = 1 << 20},
    {"key", SETTING_KEY_FILE, offsetof(server_settings, key)},
    {0},
};

const setting keys_setting_table[] = {
    {"keys", SETTING_PATH, offsetof(server_settings, keys)},
    {0},
};

const setting ipc_setting_table[] = {
    {"ipc", SETTING_PATH, offsetof(server_settings, ipc)},
    {"ipc_role", SETTING_ROLE, offsetof(server_settings, ipc_role)},
    {"ipc_group", SETTING_TEXT, offsetof(server_settings, ipc_group)},
    {0},
};

static uint64_t core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : 1;
}

static shoal_status check_listen(config *file, const server_settings *self, shoal_error *error)
{
    address where;
    socket_address resolved;
    shoal_error cause;
    if (address_parse(bytes_of(self->listen), &where, &cause) != SHOAL_OK ||
        address_resolve(&where, 0, &resolved, &cause) != SHOAL_OK)
        return config_reject(file, "listen", error, "%s", cause.message);
    if (!socket_address_is_loopback(&resolved) && !self->key.path)
        return config_reject(file, "listen", error,
                             "expected a loopback address such as 127.0.0.1, but found %s; to "
                             "listen on a network a server needs keys, which `shoal init` writes",
                             self->listen);
    if (socket_address_is_wildcard(&resolved) && !self->advertise)
        return config_reject(file, "listen", error,
                             "%s is every address, so expected `advertise` as well, with the one "
                             "that others should use",
                             self->listen);
    return SHOAL_OK;
}

static shoal_status check_keys(config *file, const server_settings *self, shoal_error *error)
{
    shoal_status status = config_require_together(file, "key", "keys", error);
    if (status == SHOAL_OK)
        status = config_require_together(file, "key", "namenode_key", error);
    if (status == SHOAL_OK)
        status = config_require_together(file, "ipc", "ipc_role", error);
    if (status != SHOAL_OK || !self->keys)
        return status;
    struct stat found;
    if (stat(self->keys, &found) == 0 && (found.st_mode & S_IWOTH))
        return config_reject(file, "keys", error,
                             "anyone can add a key to that file: run chmod 600 on it");
    buffer grants = {0};
    status = keys_file_read(self->keys, true, &grants, error);
    buffer_free(&grants);
    return status;
}

shoal_status server_settings_finish(config *file, server_settings *self, shoal_error *error)
{
    /* Each processor comes with one of libzmq's I/O threads. Workers mostly wait for the disk. */
    if (!self->processors)
        self->processors = MIN(howmany(core_count(), 4), 16);
    if (!self->workers)
        self->workers = MIN(4 * core_count(), 64);
    shoal_status status = check_keys(file, self, error);
    if (status == SHOAL_OK)
        status = check_listen(file, self, error);
    if (!self->advertise)
        self->advertise = self->listen;
    return status;
}
