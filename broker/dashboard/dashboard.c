#include "broker/dashboard/dashboard.h"

#include "broker/dashboard/answer.h"
#include "broker/dashboard/assets.h"
#include "broker/dashboard/files.h"
#include "broker/dashboard/survey.h"

#include <microhttpd.h>
#include <sodium.h>
#include <strings.h>

#define ROOT "/_shoal/"

/* Trusted Types make every way of turning a string into markup or script throw. */
static const http_field guards[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    /* A browser sends the key pair with another site's <img> too, which would show what exists. */
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

static const struct {
    const char *name;
    http_handler *handle;
} routes[] = {
    {"status", survey_send_status},
    {"metrics", survey_send_metrics},
    {"browse", files_describe},
    {"file", files_send},
};

static bool is_from_admin(const dashboard *self, http_exchange *exchange)
{
    static const char scheme[] = "Basic ";
    const char *header = http_header(exchange, "authorization");
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return false;
    const char *encoded = header + strlen(scheme);
    size_t size = strlen(encoded);
    uint8_t *pair = arena_new(&exchange->memory, size + 1);
    if (sodium_base642bin(pair, size, encoded, size, " ", &size, NULL,
                          sodium_base64_VARIANT_ORIGINAL) != 0)
        return false;
    const uint8_t *colon = memchr(pair, ':', size);
    if (!colon)
        return false;
    size_t key_size = (size_t)(colon - pair);
    return s3_keys_is_admin(self->keys, bytes_at(pair, key_size),
                            bytes_at(colon + 1, size - key_size - 1));
}

static void dispatch(dashboard *self, http_exchange *exchange, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(name, routes[i].name) == 0) {
            routes[i].handle(self, exchange);
            return;
        }
    }
    const char *content_type;
    bytes contents;
    if (assets_find(name, &content_type, &contents))
        http_reply(exchange, MHD_HTTP_OK, content_type, contents);
    else
        answer_sentence(exchange, MHD_HTTP_NOT_FOUND, "There is no such page. Start at " ROOT);
}

void dashboard_handle(void *context, http_exchange *exchange)
{
    for (size_t i = 0; i < COUNT_OF(guards); i++)
        http_set_header(exchange, guards[i].name, guards[i].value);
    http_mark_headers(exchange);

    /* Before asking for a key pair, or a browser would offer it for every path on this origin. */
    if (!bytes_starts_with(bytes_of(exchange->path), bytes_of(ROOT))) {
        http_set_header(exchange, "Location", ROOT);
        answer_sentence(exchange, MHD_HTTP_FOUND, "The dashboard is at " ROOT);
    } else if (!is_from_admin(context, exchange)) {
        http_set_header(exchange, "WWW-Authenticate", "Basic realm=\"Shoal\", charset=\"UTF-8\"");
        answer_sentence(exchange, MHD_HTTP_UNAUTHORIZED,
                        "Give an admin's access key as the user, and its secret as the password.");
    } else if (!http_is_read(exchange)) {
        http_set_header(exchange, "Allow", "GET, HEAD");
        answer_sentence(exchange, MHD_HTTP_METHOD_NOT_ALLOWED, "The dashboard is read-only.");
    } else {
        dispatch(context, exchange, exchange->path + strlen(ROOT));
    }
}
