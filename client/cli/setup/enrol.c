#include "client/cli/setup/enrol.h"

#include "client/cli/text_file.h"
#include "src/base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *enrol_line(const char *label, access_level role, const public_key *key)
{
    const char *slash = strrchr(label, '/');
    char *name = memory_text(bytes_of(slash ? slash + 1 : label));
    char *suffix = strrchr(name, '.');
    if (suffix && suffix > name && strcmp(suffix, ".key") == 0)
        *suffix = 0;
    /* Nothing that the file's syntax gives a meaning to. */
    for (char *each = name; *each; each++)
        if (!isalnum((unsigned char)*each) && !strchr(".-@", *each))
            *each = '_';
    char *line = memory_format("%s = %s %s", name, access_name(role), key_to_text(key->bytes).text);
    free(name);
    return line;
}

static shoal_status add_to_keys(const char *folder, const char *line, shoal_error *error)
{
    char *path = memory_format("%s/" ENROL_KEYS_FILE, folder);
    mode_t usual = umask(077); /* whoever can write to it can admit themselves */
    shoal_status status = text_file_print(path, TEXT_FILE_APPEND, error, "%s\n", line);
    umask(usual);
    free(path);
    return status;
}

/* `*fresh` says whether it had to be made. */
static shoal_status read_or_create(const char *path, public_key *key, bool *fresh,
                                   shoal_error *error)
{
    key_pair pair = {0};
    *fresh = access(path, F_OK) != 0;
    shoal_status status =
        *fresh ? key_file_create(path, &pair, error) : key_file_read(path, &pair, error);
    *key = pair.public;
    return status;
}

shoal_status enrol_namenode(const char *folder, public_key *key, shoal_error *error)
{
    char *path = memory_format("%s/namenode.key", folder);
    bool fresh;
    shoal_status status = read_or_create(path, key, &fresh, error);
    free(path);
    if (status != SHOAL_OK || !fresh)
        return status;
    return add_to_keys(
        folder,
        "; Who may use the cluster: name = role key. The roles are reader, writer,\n"
        "; admin and node. `shoal keygen` prints a line to add; delete a line to revoke\n"
        "; its key. Every server follows within 5 seconds, with no restart.\n",
        error);
}

shoal_status enrol(const enrolment *member, public_key *key, shoal_error *error)
{
    bool fresh;
    shoal_status status = read_or_create(member->key_path, key, &fresh, error);
    if (status != SHOAL_OK || !fresh)
        return status;
    char *line = enrol_line(member->label, member->role, key);
    status = add_to_keys(member->namenode_folder, line, error);
    free(line);
    return status;
}
