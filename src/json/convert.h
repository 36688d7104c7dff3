/* JSON from bytes that need not be UTF-8. Both programs have it; libshoal, with no jansson, not. */
#pragma once

#include "src/base/bytes.h"

#include <jansson.h>
#include <msgpack/object.h>

/* Sets `key` to `text`; or, if that is not UTF-8, `key` + "_base64" to its encoding. */
void json_set_text(json_t *object, const char *key, bytes text);

/* For a place with no key to mark: a copy of `text`, escaped if it is not UTF-8. Free it. */
char *json_safe_text(bytes text);

/* Covers what a health report has: maps, arrays, text, booleans, and numbers from zero up. */
json_t *json_from_msgpack(const msgpack_object *value);
