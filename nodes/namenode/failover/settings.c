#include "nodes/namenode/failover/settings.h"

#include "src/net/address.h"

#include <errno.h>
#include <unistd.h>

static shoal_status check_readable(config *file, const char *name, const char *path,
                                   shoal_error *error)
{
    if (access(path, R_OK) == 0)
        return SHOAL_OK;
    return config_reject(file, name, error, "cannot read that file: %s", strerror(errno));
}

/* The journal holds every name, and the key that signs leases. */
static shoal_status check_loopback(config *file, const char *list, shoal_error *error)
{
    bytes rest = bytes_of(list);
    for (bytes next; address_list_next(&rest, &next);) {
        address where;
        socket_address resolved;
        shoal_error cause;
        if (address_parse(next, &where, &cause) != SHOAL_OK ||
            address_resolve(&where, 0, &resolved, &cause) != SHOAL_OK)
            return config_reject(file, "etcd", error, "%s", cause.message);
        if (!socket_address_is_loopback(&resolved))
            return config_reject(file, "etcd", error,
                                 "expected loopback addresses, but found %.*s; to reach etcd over "
                                 "a network a NameNode needs etcd_ca, etcd_cert and etcd_key, "
                                 "which `shoal init --failover` writes",
                                 (int)next.size, next.data);
    }
    return SHOAL_OK;
}

shoal_status failover_settings_finish(config *file, failover_settings *self, const char *advertise,
                                      shoal_error *error)
{
    if (!self->etcd)
        return SHOAL_OK;
    if (!self->name)
        self->name = advertise;
    shoal_status status = config_require_together(file, "etcd_ca", "etcd_cert", error);
    if (status == SHOAL_OK)
        status = config_require_together(file, "etcd_cert", "etcd_key", error);
    if (status != SHOAL_OK)
        return status;
    if (!self->etcd_ca)
        return check_loopback(file, self->etcd, error);
    status = check_readable(file, "etcd_ca", self->etcd_ca, error);
    if (status == SHOAL_OK)
        status = check_readable(file, "etcd_cert", self->etcd_cert, error);
    return status == SHOAL_OK ? check_readable(file, "etcd_key", self->etcd_key, error) : status;
}
