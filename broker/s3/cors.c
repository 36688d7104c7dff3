#include "broker/s3/cors.h"

#include "broker/http/syntax.h"
#include "src/base/text.h"

#include <ctype.h>

/* In the one form that browsers send, since no other could ever match. */
static bool is_origin(bytes text)
{
    if (!http_skip(&text, "https://") && !http_skip(&text, "http://"))
        return false;
    for (size_t i = 0; i < text.size; i++)
        if (!islower(text.data[i]) && !isdigit(text.data[i]) && !strchr(".-_:[]", text.data[i]))
            return false;
    return text.size > 0;
}

shoal_status cors_check_origins(const char *origins, shoal_error *error)
{
    for (bytes rest = bytes_of(origins), item; http_list_next(&rest, ',', &item);)
        if (!bytes_equal(item, bytes_of("*")) && !is_origin(item))
            return error_set(error, SHOAL_INVALID,
                             "expected * or origins such as https://example.com, in lower case "
                             "and with no path, but found %s",
                             text_quote(item).text);
    return SHOAL_OK;
}

/* What Access-Control-Allow-Origin should say, or NULL. */
static const char *allowed_origin(const char *origins, const http_exchange *exchange)
{
    if (http_list_has(bytes_of(origins), ',', bytes_of("*")))
        return "*";
    const char *origin = http_header(exchange, "origin");
    return origin && http_list_has(bytes_of(origins), ',', bytes_of(origin)) ? origin : NULL;
}

void cors_set_headers(const char *origins, http_exchange *exchange)
{
    if (!origins)
        return;
    http_set_header(exchange, "Vary", "Origin");
    const char *allowed = allowed_origin(origins, exchange);
    if (!allowed)
        return;
    http_set_header(exchange, "Access-Control-Allow-Origin", allowed);
    http_set_header(exchange, "Access-Control-Expose-Headers", "*");
}

bool cors_answer_preflight(const char *origins, http_exchange *exchange, s3_error *error)
{
    if (!http_header(exchange, "origin") || !http_header(exchange, "access-control-request-method"))
        return s3_refuse(error, S3_INVALID_REQUEST,
                         "OPTIONS needs the Origin and Access-Control-Request-Method headers.");
    if (!allowed_origin(origins, exchange))
        return s3_refuse(error, S3_ACCESS_DENIED, "This origin is not in the broker's s3_cors.");
    const char *headers = http_header(exchange, "access-control-request-headers");
    if (headers)
        http_set_header(exchange, "Access-Control-Allow-Headers", headers);
    http_set_header(exchange, "Access-Control-Allow-Methods", "GET, HEAD, PUT, POST, DELETE");
    http_set_header(exchange, "Access-Control-Max-Age", "3600");
    http_set_header(exchange, "Vary", "Origin, Access-Control-Request-Headers");
    http_reply(exchange, 200, NULL, bytes_of(""));
    return true;
}
