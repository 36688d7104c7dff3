/* Giving a new cluster's members their keys. */
#pragma once

#include "src/config/key_file.h"

#define ENROL_KEYS_FILE "keys"

/* The keys file's line, with no newline, for a key that is named after `label`. Free it. */
char *enrol_line(const char *label, access_level role, const public_key *key);

/* Makes the NameNode's key, and its keys file with nobody in it, in `folder`. */
shoal_status enrol_namenode(const char *folder, public_key *key, shoal_error *error);

/* Copies those two files, as they are now, to another NameNode's folder. */
shoal_status enrol_standby(const char *namenode_folder, const char *folder, shoal_error *error);

typedef struct {
    const char *namenode_folder; /* which holds the keys file */
    const char *key_path;
    const char *label;
    access_level role;
} enrolment;

/* Makes a key and adds it to the keys file. A key that is already there is kept, and not added: it
 * may have been revoked. */
shoal_status enrol(const enrolment *member, public_key *key, shoal_error *error);
