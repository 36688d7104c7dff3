#include "client/cli/setup/enrol.h"

#include "client/cli/local/folder.h"
#include "client/cli/text_file.h"
#include "src/base/memory.h"
#include "src/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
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

static shoal_status copy_file(const char *from, const char *to, const char *name,
                              shoal_error *error)
{
    folder_path source = folder_file(from, name, "");
    FILE *file = fopen(source.text, "re");
    char *text = NULL;
    size_t room = 0;
    shoal_status status =
        file && getdelim(&text, &room, 0, file) > 0
            ? text_file_print(folder_file(to, name, "").text, TEXT_FILE_REPLACE, error, "%s", text)
            : error_system(error, errno, "read %s", text_quote(bytes_of(source.text)).text);
    if (file)
        fclose(file);
    free(text);
    return status;
}

shoal_status enrol_standby(const char *namenode_folder, const char *folder, shoal_error *error)
{
    shoal_status status = copy_file(namenode_folder, folder, "namenode.key", error);
    return status == SHOAL_OK ? copy_file(namenode_folder, folder, ENROL_KEYS_FILE, error) : status;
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
