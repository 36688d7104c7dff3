/*
 * Checks on the values that no grammar guards: names and paths. Any text is a possible folder, so a
 * slip in one would start a server on a new, empty folder and no error would ever come.
 */
#pragma once

#include "src/base/error.h"

/* Refuses stray quotes, and characters that cannot be seen. */
shoal_status plain_text_check_characters(bytes text, shoal_error *error);

/* The same, and pieces of other formats' syntax. */
shoal_status plain_text_check(bytes text, shoal_error *error);

/* The same, and what a shell would have expanded. */
shoal_status plain_text_check_path(bytes text, shoal_error *error);

/* For one path of a list: refuses several that are joined by anything but commas. */
shoal_status plain_text_check_item(bytes text, shoal_error *error);
