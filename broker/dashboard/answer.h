/* The dashboard's replies: JSON for what was found, and a plain sentence for what went wrong. */
#pragma once

#include "broker/http/exchange.h"

#include <jansson.h>

/* Frees `value`. */
void answer_json(http_exchange *exchange, json_t *value);

void answer_sentence(http_exchange *exchange, unsigned status, const char *sentence);

/* With the HTTP status that is nearest to the library's. */
void answer_failure(http_exchange *exchange, shoal_status status, const char *message);
