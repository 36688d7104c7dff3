#include "src/net/address.h"

#include "src/base/memory.h"
#include "src/base/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

static bool parse_port(bytes text, uint16_t *port)
{
    unsigned number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit(text.data[i]) || number > UINT16_MAX)
            return false;
        number = 10 * number + (text.data[i] - '0');
    }
    *port = (uint16_t)number;
    return number >= 1 && number <= UINT16_MAX;
}

static bool parse_host(bytes text, char *host, size_t room)
{
    bool bracketed = text.size > 2 && text.data[0] == '[' && text.data[text.size - 1] == ']';
    if (bracketed)
        text = bytes_slice(text, 1, text.size - 2);
    if (text.size == 0 || text.size >= room)
        return false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t next = text.data[i];
        if (next >= 0x80 || !(isalnum(next) || (next && strchr(bracketed ? ".-_:%" : ".-_", next))))
            return false;
    }
    memcpy(host, text.data, text.size);
    host[text.size] = 0;
    return true;
}

shoal_status address_parse(bytes text, address *out, shoal_error *error)
{
    const uint8_t *colon = text.size ? memrchr(text.data, ':', text.size) : NULL;
    size_t split = colon ? (size_t)(colon - text.data) : 0;
    if (!colon || !parse_host(bytes_slice(text, 0, split), out->host, sizeof out->host) ||
        !parse_port(bytes_slice(text, split + 1, text.size - split - 1), &out->port))
        return error_set(error, SHOAL_INVALID,
                         "expected host:port with a port from 1 to 65535, such as 127.0.0.1:7600 "
                         "or [::1]:7600, but found %s",
                         text_quote(text).text);
    return SHOAL_OK;
}

bool address_list_next(bytes *rest, bytes *out)
{
    if (!rest->data)
        return false;
    const uint8_t *comma = memchr(rest->data, ',', rest->size);
    size_t size = comma ? (size_t)(comma - rest->data) : rest->size;
    *out = bytes_slice(*rest, 0, size);
    *rest = comma ? bytes_slice(*rest, size + 1, rest->size - size - 1) : bytes_at(NULL, 0);
    while (out->size && isblank(out->data[0]))
        *out = bytes_slice(*out, 1, out->size - 1);
    while (out->size && isblank(out->data[out->size - 1]))
        out->size--;
    return true;
}

size_t address_list_count(bytes list)
{
    size_t count = 0;
    for (bytes item; address_list_next(&list, &item);)
        count++;
    return count;
}

shoal_status address_list_check(bytes list, shoal_error *error)
{
    bytes seen[ADDRESS_LIST_MAX];
    size_t count = 0;
    for (bytes item; address_list_next(&list, &item); seen[count++] = item) {
        if (count == ADDRESS_LIST_MAX)
            return error_set(error, SHOAL_INVALID, "expected at most %d addresses",
                             ADDRESS_LIST_MAX);
        shoal_status status = address_parse(item, &(address){0}, error);
        if (status != SHOAL_OK)
            return status;
        for (size_t i = 0; i < count; i++)
            if (bytes_equal(seen[i], item))
                return error_set(error, SHOAL_INVALID,
                                 "expected different addresses, but found %s twice",
                                 text_quote(item).text);
    }
    return SHOAL_OK;
}

static int look_up(const address *self, int flags, struct addrinfo **found)
{
    char port[8];
    snprintf(port, sizeof port, "%u", self->port);
    struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    return getaddrinfo(self->host, port, &hints, found);
}

bool address_is_numeric(const address *self)
{
    struct addrinfo *found;
    if (look_up(self, AI_NUMERICHOST, &found) != 0)
        return false;
    freeaddrinfo(found);
    return true;
}

shoal_status address_resolve(const address *self, unsigned choice, socket_address *out,
                             shoal_error *error)
{
    struct addrinfo *found;
    int code = look_up(self, 0, &found);
    if (code != 0 || !found)
        return error_set(error, SHOAL_UNAVAILABLE, "cannot resolve '%s': %s", self->host,
                         gai_strerror(code));

    const struct addrinfo *ordered[16] = {found};
    size_t count = 0;
    for (int ipv4 = 1; ipv4 >= 0; ipv4--)
        for (struct addrinfo *each = found; each && count < COUNT_OF(ordered); each = each->ai_next)
            if ((each->ai_family == AF_INET) == ipv4)
                ordered[count++] = each;
    const struct addrinfo *chosen = ordered[choice % MAX(count, 1)];
    *out = (socket_address){.size = chosen->ai_addrlen};
    memcpy(&out->storage, chosen->ai_addr, chosen->ai_addrlen);
    freeaddrinfo(found);
    return SHOAL_OK;
}

/* Any address in IPv6's form, so that one test serves both families. */
static struct in6_addr as_ipv6(const socket_address *self)
{
    struct sockaddr_in6 six;
    memcpy(&six, &self->storage, sizeof six);
    if (six.sin6_family == AF_INET6)
        return six.sin6_addr;
    struct sockaddr_in four;
    memcpy(&four, &self->storage, sizeof four);
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), four.sin_addr.s_addr}};
}

bool socket_address_is_loopback(const socket_address *self)
{
    struct in6_addr ip = as_ipv6(self);
    return IN6_IS_ADDR_LOOPBACK(&ip) || (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr[12] == 127);
}

bool socket_address_is_wildcard(const socket_address *self)
{
    struct in6_addr ip = as_ipv6(self);
    return IN6_IS_ADDR_UNSPECIFIED(&ip) || (IN6_IS_ADDR_V4MAPPED(&ip) && ip.s6_addr32[3] == 0);
}

endpoint socket_address_endpoint(const socket_address *self)
{
    char host[72] = "";
    char port[8] = "";
    getnameinfo((const struct sockaddr *)&self->storage, self->size, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    bool six = self->storage.ss_family == AF_INET6;
    endpoint out;
    snprintf(out.text, sizeof out.text, "tcp://%s%s%s:%s", six ? "[" : "", host, six ? "]" : "",
             port);
    return out;
}
