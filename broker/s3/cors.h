/*
 * Lets pages from the configured origins read S3's replies. It grants nothing else: their requests
 * need a signature or a public bucket like any other, and browsers add no credentials to them.
 *
 * `origins` is a list with commas, which may have "*". NULL allows none.
 */
#pragma once

#include "broker/http/exchange.h"
#include "broker/s3/errors.h"

shoal_status cors_check_origins(const char *origins, shoal_error *error);

/* For every reply. */
void cors_set_headers(const char *origins, http_exchange *exchange);

/* Replies to OPTIONS, unless it fails. */
bool cors_answer_preflight(const char *origins, http_exchange *exchange, s3_error *error);
