/*
 * The certificates with which etcd's members and the NameNodes know one another.
 *
 * The openssl program makes them, since linking libcrypto would slow the start of every command.
 */
#pragma once

#include "src/base/error.h"

#define CERTIFICATE_AUTHORITY "etcd-ca" /* each is NAME.crt and NAME.key */
#define CERTIFICATE_MACHINE "etcd"

shoal_status certificate_create_authority(const char *folder, shoal_error *error);

/* Gives `folder` a key and a certificate with which `host`, a name or an IP address without
 * brackets, can both serve and call. The authority's certificate is put beside them. */
shoal_status certificate_issue(const char *authority_folder, const char *host, const char *folder,
                               shoal_error *error);
