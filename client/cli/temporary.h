/* Nameless files, for lists that may outgrow memory. */
#pragma once

#include <stdio.h>

/* $TMPDIR, or else the system's folder. */
const char *temporary_folder(void);

/* Open for writing and reading. NULL, with errno set, on failure. */
FILE *temporary_file(void);
