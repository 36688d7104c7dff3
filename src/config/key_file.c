#include "src/config/key_file.h"

#include "src/base/random.h"
#include "src/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sodium/crypto_scalarmult.h>
#include <sodium/utils.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The file is these two lines. */
#define KEY_FILE_FORMAT "public = %s\nsecret = %s\n"
#define KEY_FILE_PATTERN " public = %65s secret = %65s"

key_text key_to_text(const uint8_t key[KEY_SIZE])
{
    key_text out;
    sodium_bin2hex(out.text, sizeof out.text, key, KEY_SIZE);
    return out;
}

shoal_status key_from_text(bytes text, uint8_t key[KEY_SIZE], shoal_error *error)
{
    /* The text is never repeated in the message, in case it is a secret in the wrong place. */
    if (text.size != 2 * (size_t)KEY_SIZE ||
        sodium_hex2bin(key, KEY_SIZE, (const char *)text.data, text.size, NULL, NULL, NULL) != 0)
        return error_set(error, SHOAL_INVALID,
                         "expected a key of %d hex digits, as `shoal keygen` prints it",
                         2 * KEY_SIZE);
    return SHOAL_OK;
}

static void derive_public(key_pair *pair)
{
    pair->public.present = crypto_scalarmult_base(pair->public.bytes, pair->secret) == 0;
}

static shoal_status read_pair(FILE *file, key_pair *out, shoal_error *error)
{
    struct stat status;
    if (fstat(fileno(file), &status) != 0)
        return error_system(error, errno, "stat");
    if (status.st_mode & (S_IRWXG | S_IRWXO))
        return error_set(error, SHOAL_DENIED,
                         "it holds a secret, but others have access to it: run chmod 600 on it");

    char public[66];
    char secret[66];
    bool whole = fscanf(file, KEY_FILE_PATTERN, public, secret) == 2 &&
                 key_from_text(bytes_of(secret), out->secret, NULL) == SHOAL_OK;
    sodium_memzero(secret, sizeof secret);
    if (whole)
        derive_public(out);
    if (!whole || strcasecmp(public, key_to_text(out->public.bytes).text) != 0)
        return error_set(error, SHOAL_INVALID, "it is not a key pair as `shoal keygen` writes it");
    return SHOAL_OK;
}

shoal_status key_file_read(const char *path, key_pair *out, shoal_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(error, errno, "read %s", text_quote(bytes_of(path)).text);
    shoal_status status = read_pair(file, out, error);
    fclose(file);
    if (status != SHOAL_OK)
        return error_wrap(error, status, "%s", text_quote(bytes_of(path)).text);
    return SHOAL_OK;
}

shoal_status key_file_create(const char *path, key_pair *out, shoal_error *error)
{
    random_fill(out->secret, KEY_SIZE);
    derive_public(out);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return error_system(error, errno, "create %s", text_quote(bytes_of(path)).text);
    shoal_status status = SHOAL_OK;
    if (dprintf(file, KEY_FILE_FORMAT, key_to_text(out->public.bytes).text,
                key_to_text(out->secret).text) < 0 ||
        fsync(file) != 0) {
        status = error_system(error, errno, "write %s", text_quote(bytes_of(path)).text);
        unlink(path);
    }
    close(file);
    return status;
}
