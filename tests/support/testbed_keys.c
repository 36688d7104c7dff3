/* The key files and the keys file of a secure testbed. */
#include "tests/support/testbed.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

key_pair testbed_key(testbed *self, const char *name)
{
    char *path = memory_format("%s/%s.key", self->folder, name);
    key_pair pair;
    shoal_error error;
    shoal_status status = access(path, F_OK) == 0 ? key_file_read(path, &pair, &error)
                                                  : key_file_create(path, &pair, &error);
    free(path);
    ASSERT_OK(status, &error);
    return pair;
}

key_pair testbed_grant(testbed *self, const char *name, access_level role)
{
    key_pair pair = testbed_key(self, name);
    key_text key = key_to_text(pair.public.bytes);
    scratch_path path = scratch_at(self->folder, "keys");
    scratch_path draft = scratch_at(self->folder, "keys.new");
    scratch_write(draft.text, bytes_of(""));
    FILE *fresh = fopen(draft.text, "ae");
    assert_non_null(fresh);

    buffer old = access(path.text, F_OK) == 0 ? scratch_read(path.text) : (buffer){0};
    for (char *rest = (char *)old.data, *line; (line = strsep(&rest, "\n"));)
        if (*line && !strstr(line, key.text))
            fprintf(fresh, "%s\n", line);
    buffer_free(&old);
    if (role != ACCESS_NONE)
        fprintf(fresh, "%s = %s %s\n", name, access_name(role), key.text);
    assert_int_equal(fclose(fresh), 0);
    assert_int_equal(rename(draft.text, path.text), 0);
    return pair;
}

void testbed_act_as(testbed *self, const char *name)
{
    self->caller = name ? testbed_key(self, name) : (key_pair){0};
    for (size_t i = 0; i < self->node_count; i++)
        testbed_hang_up(self->nodes[i]);
}
