/* The client's file, and where to look for it. */
#include "client/lib/internal.h"

#include "src/net/address.h"

#include <stdlib.h>
#include <sys/stat.h>

static const setting client_table[] = {
    NAMENODE_SETTING_ROWS(client_settings, namenode),
    {.name = "key", .type = SETTING_KEY_FILE, .offset = offsetof(client_settings, key)},
    {.name = "timeout",
     .type = SETTING_DURATION,
     .offset = offsetof(client_settings, timeout_ms),
     .fallback = "30s",
     .min = 1,
     .max = UINT32_MAX},
    {0},
};

static shoal_status finish(config *file, void *settings, shoal_error *error)
{
    (void)settings;
    return config_require_together(file, "key", "namenode_key", error);
}

static const config_section client_section = {
    .name = "client",
    .size = sizeof(client_settings),
    .tables = (const setting *const[]){client_table, NULL},
    .finish = finish,
};

/* NULL if it is unset or empty, or if the program runs with more rights than its user. */
static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

/* Takes `path`, and gives it back if there is such a file. One that cannot be read is still
 * chosen, so that its owner hears why rather than reaching some other cluster. */
static char *if_present(char *path)
{
    struct stat unused;
    if (path && lstat(path, &unused) != 0) {
        free(path);
        return NULL;
    }
    return path;
}

static char *user_file(void)
{
    const char *folder = variable("XDG_CONFIG_HOME");
    if (folder && folder[0] == '/')
        return memory_format("%s/shoal/client.conf", folder);
    const char *home = variable("HOME");
    return home ? memory_format("%s/.config/shoal/client.conf", home) : NULL;
}

/* NULL if there is none. */
static char *find_file(const char *given)
{
    const char *named = given ? given : variable("SHOAL_CONFIG");
    if (named)
        return memory_text(bytes_of(named));
    char *path = if_present(user_file());
    return path ? path : if_present(memory_text(bytes_of("/etc/shoal/client.conf")));
}

shoal_status client_settings_load(const shoal_settings *wanted, config **out, shoal_error *error)
{
    bytes namenode = bytes_of(wanted ? wanted->namenode : NULL);
    shoal_status status = namenode.data ? address_list_check(namenode, error) : SHOAL_OK;
    if (status != SHOAL_OK)
        return error_wrap(error, status, "the NameNode's address");

    const config_section *section = &client_section;
    char *path = find_file(wanted ? wanted->config : NULL);
    status = config_load(path, &section, 1, out, error);
    free(path);
    if (status == SHOAL_OK && namenode.data) {
        client_settings *settings = config_settings(*out);
        settings->namenode.address = (const char *)arena_copy(config_arena(*out), namenode).data;
    }
    return status;
}
