/*
 * Config files: one [section] of `key = value` lines, read into a struct by a table of settings.
 * Every error names the file, the line and what was expected.
 */
#pragma once

#include "src/base/arena.h"
#include "src/base/error.h"

#include <stdio.h>

typedef struct {
    const char **items;
    size_t count;
} string_list;

typedef enum {
    SETTING_TEXT,       /* const char * */
    SETTING_NUMBER,     /* uint64_t */
    SETTING_SIZE,       /* uint64_t, in bytes */
    SETTING_DURATION,   /* uint64_t, in milliseconds */
    SETTING_PATH,       /* const char *, made absolute from the file's folder */
    SETTING_PATHS,      /* string_list of the same, from a list with commas */
    SETTING_ADDRESS,    /* const char *, as "host:port" */
    SETTING_ADDRESSES,  /* const char *, as "host:port, host:port": see address_list_next() */
    SETTING_PUBLIC_KEY, /* public_key */
    SETTING_ROLE,       /* access_level */
    SETTING_KEY_FILE,   /* key_file, read from the path given */
} setting_type;

typedef struct {
    const char *name; /* NULL ends a table */
    setting_type type;
    size_t offset;
    const char *fallback; /* the default, as it would be written; NULL leaves zero */
    bool required;
    uint64_t min;
    uint64_t max; /* 0: no limit */
} setting;

/* A `max` for durations that keeps sums of times far from overflow. */
#define YEAR_MS (UINT64_C(365) * 24 * 60 * 60 * 1000)

typedef struct config config;

typedef struct {
    const char *name;
    size_t size;                  /* of the struct */
    const setting *const *tables; /* NULL ends the list */
    /* Optional: fills defaults that depend on other things, and checks settings against each other.
     */
    shoal_status (*finish)(config *file, void *settings, shoal_error *error);
} config_section;

/* Reads a file that has one of `count` sections. With a NULL `path`, gives the first's defaults. */
shoal_status config_load(const char *path, const config_section *const *sections, size_t count,
                         config **out, shoal_error *error);
void config_destroy(config **self);

const config_section *config_section_of(const config *self);

/* The section's struct. It and all that it points to last as long as `self`. */
void *config_settings(const config *self);
arena *config_arena(config *self);

/* For `finish`: fails with "FILE:LINE: name: ...", at the line that set `name`. */
PRINTF_LIKE(4)
shoal_status config_reject(const config *self, const char *name, shoal_error *error,
                           const char *format, ...);

/* For `finish`: fails if the file sets only one of two settings, where the section has both. */
shoal_status config_require_together(const config *self, const char *first, const char *second,
                                     shoal_error *error);

/* Writes the effective settings, as a file that would give them again. */
void config_print(const config *self, FILE *out);
