#include "broker/dashboard/answer.h"

#include <microhttpd.h>
#include <stdlib.h>

void answer_json(http_exchange *exchange, json_t *value)
{
    char *text = memory_require(json_dumps(value, JSON_COMPACT));
    http_reply(exchange, MHD_HTTP_OK, "application/json", bytes_of(text));
    free(text);
    json_decref(value);
}

void answer_sentence(http_exchange *exchange, unsigned status, const char *sentence)
{
    http_reply(exchange, status, "text/plain; charset=utf-8",
               bytes_of(http_format(exchange, "%s\n", sentence)));
}

static unsigned http_status_for(shoal_status status)
{
    switch (status) {
    case SHOAL_NOT_FOUND:
    case SHOAL_NOT_A_DIRECTORY:
        return MHD_HTTP_NOT_FOUND;
    case SHOAL_INVALID:
    case SHOAL_TOO_LARGE:
    case SHOAL_IS_A_DIRECTORY:
        return MHD_HTTP_BAD_REQUEST;
    case SHOAL_BUSY:
    case SHOAL_UNAVAILABLE:
    case SHOAL_TIMEOUT:
    case SHOAL_CANCELLED:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

void answer_failure(http_exchange *exchange, shoal_status status, const char *message)
{
    answer_sentence(exchange, http_status_for(status), message);
}
