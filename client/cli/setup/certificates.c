#include "client/cli/setup/certificates.h"

#include "client/cli/local/folder.h"
#include "src/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

/* Nothing renews them, and a cluster must not stop on a date that everyone has forgotten. */
#define NEW_CERTIFICATE                                                                   \
    "openssl", "req", "-x509", "-config", "/dev/null", "-days", "36500", "-newkey", "ec", \
        "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"

shoal_status certificate_create_authority(const char *folder, shoal_error *error)
{
    folder_path key = folder_file(folder, CERTIFICATE_AUTHORITY, ".key");
    folder_path certificate = folder_file(folder, CERTIFICATE_AUTHORITY, ".crt");
    /* clang-format off */
    const char *arguments[] = {
        NEW_CERTIFICATE, "-keyout", key.text, "-out", certificate.text,
        "-subj", "/O=Shoal/OU=etcd authority",
        "-addext", "basicConstraints=critical,CA:TRUE,pathlen:0",
        "-addext", "keyUsage=critical,keyCertSign",
        NULL};
    /* clang-format on */
    return process_run_tool(arguments, error);
}

/* A member checks that a peer calls from an address in its certificate, and calls between loopback
 * addresses all come from 127.0.0.1. */
static char *names_of(const char *host)
{
    address where = {.port = 1};
    snprintf(where.host, sizeof where.host, "%s", host);
    socket_address resolved;
    if (!address_is_numeric(&where) || address_resolve(&where, 0, &resolved, NULL) != SHOAL_OK)
        return memory_format("subjectAltName=DNS:%s", host);
    return memory_format("subjectAltName=IP:%s%s", host,
                         socket_address_is_loopback(&resolved) ? ",IP:127.0.0.1" : "");
}

shoal_status certificate_issue(const char *authority_folder, const char *host, const char *folder,
                               shoal_error *error)
{
    folder_path authority = folder_file(authority_folder, CERTIFICATE_AUTHORITY, ".crt");
    folder_path authority_key = folder_file(authority_folder, CERTIFICATE_AUTHORITY, ".key");
    folder_path key = folder_file(folder, CERTIFICATE_MACHINE, ".key");
    folder_path certificate = folder_file(folder, CERTIFICATE_MACHINE, ".crt");
    char *names = names_of(host);
    /* It has no common name, which etcd's JSON gateway would take for a user's and refuse. */
    /* clang-format off */
    const char *arguments[] = {
        NEW_CERTIFICATE, "-keyout", key.text, "-out", certificate.text,
        "-CA", authority.text, "-CAkey", authority_key.text,
        "-subj", "/O=Shoal/OU=etcd",
        "-addext", names,
        "-addext", "basicConstraints=critical,CA:FALSE",
        "-addext", "keyUsage=critical,digitalSignature",
        "-addext", "extendedKeyUsage=serverAuth,clientAuth",
        NULL};
    /* clang-format on */
    shoal_status status = process_run_tool(arguments, error);
    free(names);

    folder_path copy = folder_file(folder, CERTIFICATE_AUTHORITY, ".crt");
    if (status != SHOAL_OK || strcmp(folder, authority_folder) == 0)
        return status;
    return process_run_tool(
        (const char *[]){"openssl", "x509", "-in", authority.text, "-out", copy.text, NULL}, error);
}
