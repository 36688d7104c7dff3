#include "broker/s3/keys.h"

#include "broker/http/syntax.h"
#include "broker/s3/digest.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/base/table.h"
#include "src/config/ini_file.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

enum { CHECK_INTERVAL_US = 500000, SECRET_MIN = 8, SETTLE_NS = 100000000 };

typedef struct {
    table_entry entry;
    s3_key key;
} listed_key;

typedef struct {
    arena memory;
    table keys;
} key_list;

struct s3_keys {
    char *path;
    pthread_mutex_t lock; /* guards what follows */
    key_list *list;
    struct stat loaded;
    int64_t next_check_us;
};

/* ---- Reading --------------------------------------------------------------------------------- */

static s3_rights rights_named(const char *name)
{
    static const char *const names[] = {
        [S3_READ_ONLY] = "read-only", [S3_READ_WRITE] = "read-write", [S3_ADMIN] = "admin"};
    for (s3_rights rights = S3_READ_ONLY; name && rights <= S3_ADMIN; rights++)
        if (strcmp(name, names[rights]) == 0)
            return rights;
    return S3_NO_RIGHTS;
}

/* No message quotes the line, since any word of a wrong one may be the secret. */
static shoal_status add_line(key_list *list, const char *line, shoal_error *error)
{
    char *rest = (char *)arena_copy(&list->memory, bytes_of(line)).data;
    for (char *at = rest; (at = strpbrk(at, "\t\r\n"));)
        *at = ' ';
    char *comment = *rest == '#' ? rest : strstr(rest, " #");
    if (comment)
        *comment = 0;
    s3_key key = {.access_key = strtok_r(rest, " ", &rest)};
    if (!key.access_key)
        return SHOAL_OK;
    key.secret = strtok_r(NULL, " ", &rest);
    key.rights = rights_named(strtok_r(NULL, " ", &rest));
    if (key.rights == S3_NO_RIGHTS)
        return error_set(error, SHOAL_INVALID,
                         "expected an access key, a secret, then admin, read-write or read-only, "
                         "then any buckets");
    for (char *at = rest; (at = strchr(at, ','));)
        *at = ' ';
    key.buckets = rest + strspn(rest, " ");
    if (strpbrk(key.access_key, "/,:"))
        return error_set(error, SHOAL_INVALID, "an access key cannot have '/', ',' or ':'");
    if (strlen(key.secret) < SECRET_MIN)
        return error_set(error, SHOAL_INVALID, "expected a secret of at least %d characters",
                         SECRET_MIN);
    if (key.rights == S3_ADMIN && *key.buckets)
        return error_set(error, SHOAL_INVALID, "an admin's key cannot be limited to buckets");
    if (table_find(&list->keys, bytes_of(key.access_key)))
        return error_set(error, SHOAL_INVALID, "this access key is on an earlier line too");
    listed_key *added = arena_new(&list->memory, sizeof *added);
    added->key = key;
    table_add(&list->keys, &added->entry, bytes_of(key.access_key));
    return SHOAL_OK;
}

static shoal_status read_lines(key_list *list, const char *path, bool strict, shoal_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_system(error, errno, "read %s", path);
    char *line = NULL;
    size_t room = 0;
    shoal_status status = SHOAL_OK;
    for (int number = 1; status == SHOAL_OK && getline(&line, &room, file) > 0; number++) {
        if (add_line(list, line, error) == SHOAL_OK)
            continue;
        ini_file_locate(path, number, error);
        if (strict)
            status = SHOAL_INVALID;
        else
            log_warning("%s; the line is passed over", error->message);
    }
    if (status == SHOAL_OK && ferror(file))
        status = error_system(error, errno, "read %s", path);
    free(line);
    fclose(file);
    return status;
}

static void list_free(key_list *list)
{
    if (!list)
        return;
    for (table_entry *each; (each = table_first(&list->keys));)
        table_remove(&list->keys, each);
    arena_free(&list->memory);
    free(list);
}

/* A file that has gone, or cannot be read, has no keys. */
static shoal_status load(s3_keys *self, bool strict, shoal_error *error)
{
    list_free(self->list);
    self->list = memory_new(sizeof *self->list);
    arena_init(&self->list->memory, 4096);
    return read_lines(self->list, self->path, strict, error);
}

static int64_t changed_ns(const struct stat *file)
{
    return file->st_ctim.tv_sec * NS_PER_S + file->st_ctim.tv_nsec;
}

static void refresh(s3_keys *self)
{
    int64_t now_us = clock_now_us();
    if (now_us < self->next_check_us)
        return;
    self->next_check_us = now_us + CHECK_INTERVAL_US;
    struct stat found;
    if (stat(self->path, &found) != 0)
        found = (struct stat){0};
    if (found.st_ino == self->loaded.st_ino && found.st_size == self->loaded.st_size &&
        changed_ns(&found) == changed_ns(&self->loaded))
        return;
    /* A file that is being saved can be cut short, and a line without its buckets grants all. */
    if (llabs(clock_wall_ns() - changed_ns(&found)) < SETTLE_NS) {
        self->next_check_us = now_us + SETTLE_NS / 1000;
        return;
    }
    self->loaded = found;
    shoal_error error;
    if (load(self, false, &error) != SHOAL_OK)
        log_warning("no S3 key is accepted: %s", error.message);
}

shoal_status s3_keys_open(const char *path, s3_keys **out, shoal_error *error)
{
    s3_keys *self = memory_new(sizeof *self);
    self->path = memory_text(bytes_of(path));
    pthread_mutex_init(&self->lock, NULL);
    shoal_error cause;
    shoal_status status;
    if (stat(path, &self->loaded) == 0 && (self->loaded.st_mode & (S_IRWXO | S_IWGRP)))
        status = error_set(&cause, SHOAL_DENIED,
                           "other users can get at the secrets in %s: run chmod 600 on it", path);
    else
        status = load(self, true, &cause);
    if (status != SHOAL_OK) {
        s3_keys_destroy(&self);
        error_copy(error, &cause);
    }
    *out = self;
    return status;
}

void s3_keys_destroy(s3_keys **self)
{
    if (!*self)
        return;
    list_free((*self)->list);
    pthread_mutex_destroy(&(*self)->lock);
    free((*self)->path);
    free(*self);
    *self = NULL;
}

/* ---- Asking ---------------------------------------------------------------------------------- */

static const char *keep(arena *memory, const char *text)
{
    return (const char *)arena_copy(memory, bytes_of(text)).data;
}

bool s3_keys_find(s3_keys *self, bytes access_key, arena *memory, s3_key *out)
{
    pthread_mutex_lock(&self->lock);
    refresh(self);
    table_entry *found = table_find(&self->list->keys, access_key);
    if (found) {
        const s3_key *key = &CONTAINER_OF(found, listed_key, entry)->key;
        *out = (s3_key){keep(memory, key->access_key), keep(memory, key->secret), key->rights,
                        keep(memory, key->buckets)};
    }
    pthread_mutex_unlock(&self->lock);
    return found != NULL;
}

bool s3_keys_is_admin(s3_keys *self, bytes access_key, bytes secret)
{
    arena memory;
    arena_init(&memory, 256);
    s3_key key = {0};
    s3_keys_find(self, access_key, &memory, &key);
    /* Comparing digests takes the same time however much of a guess is right. */
    digest given = digest_of(DIGEST_SHA256, secret);
    digest wanted = digest_of(DIGEST_SHA256, bytes_of(key.secret));
    arena_free(&memory);
    return digest_equal(&given, &wanted) && key.rights == S3_ADMIN;
}

bool s3_key_covers(const s3_key *self, bytes bucket)
{
    return self->rights != S3_NO_RIGHTS &&
           (!*self->buckets || http_list_has(bytes_of(self->buckets), ' ', bucket));
}
