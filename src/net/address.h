/* Addresses as people write them: "host:port", with an IPv6 address in brackets. */
#pragma once

#include "src/base/error.h"

#include <sys/socket.h>

enum {
    ADDRESS_MAX = 270, /* bytes of text */
    ADDRESS_LIST_MAX = 9,
};

typedef struct {
    char host[256];
    uint16_t port;
} address;

typedef struct {
    struct sockaddr_storage storage;
    socklen_t size;
} socket_address;

shoal_status address_parse(bytes text, address *out, shoal_error *error);

/* Takes the next address off a list with commas, without the blanks around it. False at its end. */
bool address_list_next(bytes *rest, bytes *out);
size_t address_list_count(bytes list);

/* Accepts from one to ADDRESS_LIST_MAX different addresses. */
shoal_status address_list_check(bytes list, shoal_error *error);

/* Whether address_resolve() can answer without asking DNS, and so without blocking. */
bool address_is_numeric(const address *self);

/* Of a name's addresses, IPv4 first, gives number `choice`, wrapping around. */
shoal_status address_resolve(const address *self, unsigned choice, socket_address *out,
                             shoal_error *error);

bool socket_address_is_loopback(const socket_address *self);
bool socket_address_is_wildcard(const socket_address *self);

typedef struct {
    char text[128];
} endpoint;

/* "tcp://..." for libzmq. */
endpoint socket_address_endpoint(const socket_address *self);
