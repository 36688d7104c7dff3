#include "broker/http/server.h"
#include "src/base/text.h"
#include "src/net/address.h"

shoal_status http_settings_check(config *file, const http_settings *self, shoal_error *error)
{
    bool plain = self->plain && strcmp(self->plain, "yes") == 0;
    if (self->plain && !plain && strcmp(self->plain, "no") != 0)
        return config_reject(file, "plain_http", error, "expected yes or no, but found %s",
                             text_quote(bytes_of(self->plain)).text);
    if (plain && self->certificate)
        return config_reject(file, "plain_http", error,
                             "a port is either plain or TLS: remove this or tls_certificate");
    shoal_status status = config_require_together(file, "tls_certificate", "tls_key", error);
    if (status != SHOAL_OK || !self->address)
        return status;

    address where;
    socket_address resolved;
    shoal_error cause;
    if (address_parse(bytes_of(self->address), &where, &cause) != SHOAL_OK ||
        address_resolve(&where, 0, &resolved, &cause) != SHOAL_OK)
        return config_reject(file, "http", error, "%s", cause.message);
    if (!socket_address_is_loopback(&resolved) && !self->certificate && !plain)
        return config_reject(file, "http", error,
                             "%s is beyond loopback, so expected tls_certificate and tls_key, or "
                             "`plain_http = yes` to send files and passwords in the clear",
                             self->address);
    return SHOAL_OK;
}
