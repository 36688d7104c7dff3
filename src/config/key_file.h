/* A file that holds a key pair, readable by its owner alone. */
#pragma once

#include "src/net/keys.h"

typedef struct {
    const char *path; /* NULL if there is none */
    key_pair pair;
} key_file;

/* Refuses a file that others can read. */
shoal_status key_file_read(const char *path, key_pair *out, shoal_error *error);

/* Makes a new pair and writes it with mode 0600. Never replaces a file. */
shoal_status key_file_create(const char *path, key_pair *out, shoal_error *error);

/* A key in hex. ZeroMQ's own Z85 has '#', ';' and '$', which config files and shells would eat. */
typedef struct {
    char text[2 * KEY_SIZE + 1];
} key_text;

key_text key_to_text(const uint8_t key[KEY_SIZE]);
shoal_status key_from_text(bytes text, uint8_t key[KEY_SIZE], shoal_error *error);
