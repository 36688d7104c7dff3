#include "nodes/datanode/settings.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#define AT(member) offsetof(datanode_settings, member)

static const setting own_table[] = {
    {"name", SETTING_TEXT, AT(name), .required = true},
    NAMENODE_SETTING_ROWS(datanode_settings, namenode),
    {"data_dir", SETTING_PATHS, AT(data_dirs), .required = true},
    {"rack", SETTING_TEXT, AT(rack), .required = false},
    {"capacity", SETTING_SIZE, AT(capacity_bytes), .min = 16 << 20},
    {"index_cache", SETTING_SIZE, AT(index_cache_bytes), "512M", .min = 1 << 10},
    {"open_volumes", SETTING_NUMBER, AT(open_volumes), "4096", .min = 1, .max = 1 << 20},
    {"disk_timeout", SETTING_DURATION, AT(disk_timeout_ms), "30s", .max = YEAR_MS},
    {0},
};

const setting *const datanode_setting_tables[] = {server_setting_table, own_table, NULL};

static shoal_status check_data_dirs(config *file, string_list dirs, shoal_error *error)
{
    if (dirs.count > DATA_DIRS_MAX)
        return config_reject(file, "data_dir", error, "expected at most %d folders, but found %zu",
                             DATA_DIRS_MAX, dirs.count);
    for (size_t i = 0; i < dirs.count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (strcmp(dirs.items[i], dirs.items[j]) == 0)
                return config_reject(
                    file, "data_dir", error,
                    "expected different folders, but number %zu repeats number %zu", i + 1, j + 1);
        }
    }
    return SHOAL_OK;
}

shoal_status datanode_settings_finish(config *file, void *settings, shoal_error *error)
{
    datanode_settings *self = settings;
    char *host = arena_new(config_arena(file), HOST_NAME_MAX + 1);
    if (gethostname(host, HOST_NAME_MAX + 1) != 0)
        return error_system(error, errno, "find this machine's name");
    self->host = host;
    if (!self->rack)
        self->rack = host;
    shoal_status status = check_data_dirs(file, self->data_dirs, error);
    return status == SHOAL_OK ? server_settings_finish(file, &self->server, error) : status;
}
