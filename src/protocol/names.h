/* The NameNode's operations on the namespace. */
#pragma once

#include "src/protocol/common.h"

enum {
    ID_SIZE = 16, /* of a version or an upload ID, which libshoal shows in hex */
    TOKEN_MAX = 256,
    ATTRIBUTES_MAX = 256,
    ATTRIBUTE_BYTES_MAX = 16384, /* names and values together */
    LIST_LIMIT_DEFAULT = 1000,
    LIST_LIMIT_MAX = 10000, /* a larger limit gets a page of at most this */
    EXTENTS_MAX = 64,       /* in one commit or part */
};

/* A version or an ID as users see it, and back. The text is "" for no ID. */
void id_to_text(bytes id, char text[SHOAL_ID_TEXT_SIZE]);
bool id_from_text(const char *text, uint8_t id[ID_SIZE]);

/* `length` bytes of a file in consecutive slots. Each chunk but the last has `chunk_size`. */
typedef struct {
    uint64_t volume;
    uint32_t slot;
    uint64_t length;
    uint32_t chunk_size;
} run;

typedef ARRAY_OF(run) run_list;
extern const wire_schema run_schema;

typedef struct {
    uint32_t type; /* a shoal_type */
    uint64_t size;
    int64_t mtime_ns;
    bytes version;
    uint32_t crc32c;
    text_pairs attributes;
    uint64_t files;
    bytes target;
    bool is_marker;
} entry_info;

extern const wire_schema entry_info_schema;

/* Refuses too many or too large attributes, an empty or repeated name, and a NUL. */
shoal_status attributes_check(text_pairs attributes, shoal_error *error);

/* ---- Reading --------------------------------------------------------------------------------- */

typedef struct {
    bytes path;
} lookup_item;

typedef struct {
    entry_info info;
    run_list runs; /* the whole file, or none if it has too many: then ask `layout` */
} lookup_result;

extern const operation op_lookup;

typedef struct {
    bytes version;
    uint64_t offset;
} layout_item;

/* Some runs, from the one that holds the offset. SHOAL_CHANGED once the version is reclaimed. */
typedef struct {
    uint64_t offset; /* in the file, of the first run */
    run_list runs;
} layout_result;

extern const operation op_layout;

/* For every listing. Each reads the fields, and fills those of an entry, that shoal.h lists. */
typedef struct {
    bytes path;
    bytes after;
    uint32_t limit;
    bool recursive;
    bytes prefix;
    bytes id;
    uint64_t part;
    bytes version;
} list_item;

typedef struct {
    bytes name; /* the path below the listed directory */
    entry_info info;
    bytes id;
    int64_t removed_ns;
    uint64_t part;
    uint64_t offset;
} list_entry;

extern const wire_schema list_entry_schema;

typedef struct {
    ARRAY_OF(list_entry) entries;
    bytes next;       /* holds no NUL; absent at the end */
    entry_info whole; /* of the trash, or of what has the parts */
} list_result;

extern const operation op_list;
extern const operation op_list_keys;
extern const operation op_list_multiparts;
extern const operation op_list_parts;
extern const operation op_trash_list;

/* ---- Changing -------------------------------------------------------------------------------- */

typedef struct {
    uint64_t session;
    uint64_t idle_ms; /* it lasts at least this long after its latest change */
} session_result;

extern const operation op_session; /* empty -> session_result */

/*
 * The first field of every change. A number that was seen before gets its first result, be that a
 * success or a failure; one below a floor already seen is SHOAL_INVALID; a session that is not
 * known is STATUS_EXPIRED. A token is remembered with a success, across sessions.
 */
typedef struct {
    uint64_t session;
    uint64_t number; /* from 1 */
    uint64_t floor;  /* the session's lowest number that is still unfinished */
    bytes token;
} change_stamp;

/* What every change gives. Fields that mean nothing to it are zero. */
typedef struct {
    bytes version;
    uint64_t size;
    uint32_t crc32c;
    bytes upload;
    uint64_t idle_ms; /* a new upload lasts at least this long after it was last touched */
} change_result;

extern const wire_schema change_result_schema;

/* A run that every replica has acknowledged. STATUS_SEALED if its volume is no longer open. */
typedef struct {
    bytes lease;
    uint32_t slot;
    uint64_t length;
    uint32_t chunk_size;
} extent;

typedef ARRAY_OF(extent) extent_list;

/* The name that a new file takes, on what conditions, and what is stored with it. */
typedef struct {
    bytes path;
    bool overwrite;
    bytes if_version; /* any bytes but the current version are SHOAL_CHANGED */
    text_pairs attributes;
    optional_int mtime_ns;
    bool as_object;
    bytes id; /* if present, the file takes no name but becomes `part` of this multipart */
    uint64_t part;
} naming;

typedef struct {
    change_stamp stamp;
    naming name;
    uint32_t crc32c;
    extent_list extents;
    bytes target; /* if present, a link, with no extents */
} commit_item;

extern const operation op_commit;

/* For the operations below it, which read the fields that shoal.h lists. */
typedef struct {
    change_stamp stamp;
    naming name;
} naming_item;

extern const operation op_mkdir;
extern const operation op_set_attributes;
extern const operation op_remove_marker;
extern const operation op_upload_begin;
extern const operation op_multipart_begin;
extern const operation op_multipart_abort;

typedef struct {
    change_stamp stamp;
    bytes path;
    bytes to;
    bool overwrite;
    bytes if_version;
} rename_item;

extern const operation op_rename;

typedef struct {
    change_stamp stamp;
    bytes path;
    bool recursive;
    bytes if_version;
    bool to_trash;
    bool as_object;
} remove_item;

extern const operation op_remove;

typedef struct {
    change_stamp stamp;
    bytes path;
    bytes id;
    bytes to;
} restore_item;

extern const operation op_trash_restore;

typedef struct {
    change_stamp stamp;
} stamp_item;

extern const operation op_trash_empty;

/* An upload that has ended or expired is SHOAL_NOT_FOUND. */
typedef struct {
    change_stamp stamp;
    bytes upload;
} upload_item;

extern const operation op_upload_renew;
extern const operation op_upload_abort;

typedef struct {
    change_stamp stamp;
    bytes upload;
    uint64_t part;
    uint32_t crc32c;
    extent_list extents;
} upload_part_item;

extern const operation op_upload_part;

typedef struct {
    change_stamp stamp;
    bytes upload;
    uint64_t parts;
    naming name;
    optional_int crc32c; /* if present and not that of the joined parts, SHOAL_CORRUPT */
} upload_commit_item;

extern const operation op_upload_commit;

typedef struct {
    uint64_t part;
    bytes version;
} chosen_part;

typedef ARRAY_OF(chosen_part) chosen_parts;

typedef struct {
    change_stamp stamp;
    naming name; /* its `id` is the multipart that ends */
    chosen_parts chosen;
    optional_int crc32c;
} multipart_complete_item;

extern const operation op_multipart_complete;
