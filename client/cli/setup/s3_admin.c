#include "client/cli/setup/s3_admin.h"

#include "client/cli/local/folder.h"
#include "client/cli/text_file.h"
#include "src/base/memory.h"
#include "src/base/random.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Five random bits to a character, and none that a shell or a URL treats specially. */
static void fill_text(char *text, size_t room)
{
    static const char alphabet[32] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
    random_fill(text, room - 1);
    for (size_t i = 0; i < room - 1; i++)
        text[i] = alphabet[(uint8_t)text[i] % sizeof alphabet];
    text[room - 1] = 0;
}

s3_admin s3_admin_make(void)
{
    s3_admin self;
    fill_text(self.access_key, sizeof self.access_key);
    fill_text(self.secret, sizeof self.secret);
    return self;
}

/* Takes `text`. A file that is there already would keep its mode, so it is removed first. */
static shoal_status write_secret(const char *folder, const char *name, char *text,
                                 shoal_error *error)
{
    folder_path path = folder_file(folder, name, "");
    unlink(path.text);
    mode_t usual = umask(077);
    shoal_status status = text_file_print(path.text, TEXT_FILE_REPLACE, error, "%s", text);
    umask(usual);
    free(text);
    return status;
}

shoal_status s3_admin_write_keys(const s3_admin *self, const char *folder, shoal_error *error)
{
    char *text = memory_format("# ACCESS_KEY SECRET admin|read-write|read-only [BUCKET...]\n"
                               "%s %s admin\n",
                               self->access_key, self->secret);
    return write_secret(folder, S3_ADMIN_KEYS_FILE, text, error);
}

shoal_status s3_admin_write_env(const s3_admin *self, const char *folder, shoal_error *error)
{
    char *text = memory_format("AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\n", self->access_key,
                               self->secret);
    return write_secret(folder, S3_ADMIN_ENV_FILE, text, error);
}
