/*
 * What the file browser asks for, by the parameter `path`.
 *
 * A name is any bytes, which JSON cannot hold, so an entry has it twice: `name` is escaped for
 * people, and `path` is percent-encoded for asking again.
 */
#pragma once

#include "broker/http/exchange.h"

/* JSON: the entry and its ancestors; for a directory also a page, which starts after `after`. */
http_handler files_describe;

/* A file's bytes. Only an image keeps its type, and only without the parameter `download`. */
http_handler files_send;
