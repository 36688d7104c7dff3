/*
 * libshoal: the client of a Shoal cluster. This header is its manual.
 *
 * A client keeps one connection to each server and one background thread. Any thread may submit
 * requests; whatever is waiting for a server when that thread wakes travels in one message, so the
 * way to go fast is to keep many requests in flight.
 *
 *     shoal *client;
 *     shoal_error error;
 *     if (shoal_open(&client, NULL, &error) != SHOAL_OK ||
 *         shoal_put(client, "/photos/cat.jpg", bytes, size, &error) != SHOAL_OK)
 *         fprintf(stderr, "%s\n", error.message);
 *     shoal_close(&client, 0, NULL);
 *
 * What every request promises
 *  - Once accepted it completes exactly once: with success, with a failure that changed nothing,
 *    or with SHOAL_UNKNOWN_OUTCOME if the change may have been applied. The library retries by
 *    itself, and a retry never applies a change twice.
 *  - A change that succeeded is synced to disk, on every replica and in the namespace, and every
 *    client sees it. A file appears whole or not at all.
 *  - A read gives checksum-verified bytes of one version of the file, or an error.
 *  - A change is ordered, as submitted, with this client's other requests on the same path, its
 *    ancestors and its descendants. A rename counts on both of its paths.
 *  - A request waits for a server that is down until its deadline. If it was never sent, it ends
 *    SHOAL_UNAVAILABLE and the message names the address.
 *
 * Caveats
 *  - Callbacks run on the library's thread and hold up every other request, so keep them short.
 *    They may submit and cancel. A call that would wait fails there with SHOAL_INVALID.
 *  - After fork(), a client that was inherited fails every call with SHOAL_INVALID. Open a new one.
 *  - The library installs no signal handler, prints nothing and never calls exit(). If a buffer
 *    for a file's bytes cannot be allocated the request fails; like libzmq beneath it, the library
 *    aborts if the few bytes of its own bookkeeping cannot.
 *
 * Every `error` parameter may be NULL, and is filled only on failure.
 */
#ifndef SHOAL_H
#define SHOAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define SHOAL_VERSION "0.1.0"

enum {
    SHOAL_PATH_MAX = 4096,       /* bytes in a path */
    SHOAL_NAME_MAX = 1024,       /* bytes in one name: any but '/' and NUL, and not "." or ".." */
    SHOAL_PART_MAX = 16 << 20,   /* bytes in one part of an upload */
    SHOAL_ID_TEXT_SIZE = 33,     /* room for a version or an ID, with its terminator */
    SHOAL_MULTIPART_MAX = 10000, /* the highest number of a multipart's part */
    SHOAL_MESSAGE_SIZE = 768,    /* room for an error's message, with its terminator */
};

/* ---- Errors ---------------------------------------------------------------------------------- */

typedef enum {
    SHOAL_OK,
    SHOAL_NOT_FOUND,
    SHOAL_EXISTS,
    SHOAL_NOT_A_DIRECTORY,
    SHOAL_IS_A_DIRECTORY,
    SHOAL_NOT_EMPTY,
    SHOAL_CHANGED, /* `if_version` did not match, or the version being read has been reclaimed */
    SHOAL_INVALID,
    SHOAL_TOO_LARGE,
    SHOAL_NO_SPACE,
    SHOAL_DENIED,
    SHOAL_BUSY,            /* no room for the request now; nothing was done */
    SHOAL_UNAVAILABLE,     /* a server that it needs could not be reached; nothing was changed */
    SHOAL_TIMEOUT,         /* the deadline passed; nothing was changed */
    SHOAL_UNKNOWN_OUTCOME, /* the change was sent and may or may not have been applied */
    SHOAL_CORRUPT,         /* no copy of the bytes passes its checksum */
    SHOAL_CANCELLED,
    SHOAL_IO,
} shoal_status;

typedef struct {
    shoal_status status;
    char message[SHOAL_MESSAGE_SIZE]; /* one line of UTF-8, with control characters escaped */
} shoal_error;

/* The code as it is written on the wire and in JSON, such as "not_found". */
const char *shoal_status_name(shoal_status status);

/* ---- Clients --------------------------------------------------------------------------------- */

typedef struct shoal shoal;

/* Zero or NULL gives each field its default. */
typedef struct {
    /* The client's file. Default: the first of $SHOAL_CONFIG, shoal/client.conf under the XDG
     * config folder, and /etc/shoal/client.conf; with none of them, 127.0.0.1:7600 is used. */
    const char *config;
    const char *namenode;  /* "host:port", or several with commas; overrides only the file's */
    uint32_t timeout_ms;   /* each request's deadline. Default: the file's `timeout`, or 30 s */
    uint32_t max_requests; /* in flight before shoal_submit() says SHOAL_BUSY. Default: 4,096 */
    /* The same for the bytes of puts. Gets have as much again, and wait their turn for it. One
     * request may exceed it. Default: 64 MiB */
    size_t max_bytes;
    bool caller_runs_callbacks; /* see shoal_descriptor() */
    uint64_t reserved[8];       /* leave zero */
} shoal_settings;

/* Makes a client. It connects in the background, so a cluster that is down is not an error here.
 * `settings` may be NULL. */
shoal_status shoal_open(shoal **client, const shoal_settings *settings, shoal_error *error);

/* Waits up to `wait_ms` for the requests in flight, cancels what is left, runs their callbacks,
 * frees the client and clears the pointer. Returns what shoal_flush() would. Close the client's
 * readers and writers first; no other thread may start a call on it. Accepts a pointer to NULL. */
shoal_status shoal_close(shoal **client, uint32_t wait_ms, shoal_error *error);

/* ---- Requests -------------------------------------------------------------------------------- */

typedef enum { SHOAL_FILE, SHOAL_DIRECTORY, SHOAL_LINK } shoal_type;

/* "content-type", "cache-control" and "mode" are reserved for what their names say. */
typedef struct {
    const char *name;
    const char *value;
} shoal_attribute;

typedef struct {
    const char *name; /* in a listing: the path below the listed directory. Otherwise NULL */
    shoal_type type;
    uint64_t size;  /* for a directory, the bytes of all the files below it */
    uint64_t files; /* for a directory, the number of files and links below it */
    int64_t mtime_ns;
    uint32_t crc32c;                  /* of the whole file */
    char version[SHOAL_ID_TEXT_SIZE]; /* never repeats; kept by a rename and by new attributes */
    const char *target;               /* of a link, which is never followed. Otherwise NULL */
    const shoal_attribute *attributes;
    size_t attribute_count;
    bool is_marker; /* a directory that was asked for by name, and not only made as a parent */
    char id[SHOAL_ID_TEXT_SIZE]; /* in a listing of multiparts or of the trash */
    int64_t removed_ns;          /* in a listing of the trash */
    uint64_t part;               /* in a listing of parts: its number */
    uint64_t offset;             /* and, once they are joined, where in the file it starts */
} shoal_info;

/* One of the parts that SHOAL_MULTIPART_COMPLETE joins, as SHOAL_LIST_PARTS described it. */
typedef struct {
    uint64_t part;
    char version[SHOAL_ID_TEXT_SIZE];
} shoal_part;

/* One version of a file, found by SHOAL_OPEN. It stays readable through renames, and after a
 * remove or an overwrite until the cluster reclaims it. Any thread may use it. */
typedef struct shoal_file shoal_file;

/* Each operation, the fields of shoal_request that it reads (? marks an optional one), and what
 * its shoal_result holds. Every change also takes `token`. */
typedef enum {
    /* path, data, size, lend?, overwrite?, if_version?, attributes?, mtime_ns?, crc32c?
     * Makes missing parents. Fails with SHOAL_EXISTS unless it has `overwrite` or `if_version`.
     * Gives info's size, crc32c and version. */
    SHOAL_PUT = 1,
    /* path, offset?, length?, buffer?, if_version?  Gives info, data and size. A symbolic link
     * is SHOAL_INVALID. */
    SHOAL_GET,
    /* path. Gives info. For a directory this is also `du`, at the cost of one lookup. */
    SHOAL_STAT,
    /* path, after?, limit?, recursive?  Gives entries and next. Entries come in byte order, with
     * a directory sorted as its name followed by '/', and before its contents. */
    SHOAL_LIST,
    /* path, attributes?, mtime_ns?  Makes missing parents; a directory already there is success. */
    SHOAL_MKDIR,
    /* path, to (the link's target), overwrite?, if_version?, attributes?, mtime_ns? */
    SHOAL_SYMLINK,
    /* path, attributes, mtime_ns?, if_version?  Replaces all of the attributes. */
    SHOAL_SET_ATTRIBUTES,
    /* path, to, overwrite?, if_version? (of `path`)  Atomic for a tree of any size. The parent of
     * `to` must exist. `overwrite` lets a file replace a file, or a directory an empty one. */
    SHOAL_RENAME,
    /* path, recursive?, if_version?, to_trash?  Atomic for a tree of any size. */
    SHOAL_REMOVE,
    /* path, if_version?, read_up_to?  Gives info and file, which the caller ends with
     * shoal_file_close(). A file of at most `read_up_to` bytes is read instead: that gives info,
     * data and size, and no file. */
    SHOAL_OPEN,
    /* file, offset?, length?, buffer?  Gives data and size. */
    SHOAL_READ,
    /* path, overwrite?, if_version?  Starts a hidden file, failing early if it could not take
     * that name now. Gives upload. An upload that nobody touches for an hour is discarded. */
    SHOAL_UPLOAD_BEGIN,
    /* upload, part, data, size, lend?, crc32c?  Parts may be sent in any order, at once and from
     * several clients. Sending a number again replaces that part. Gives info's size and crc32c. */
    SHOAL_UPLOAD_PART,
    /* upload, parts, path, overwrite?, if_version?, attributes?, mtime_ns?, crc32c?
     * Joins the parts by ascending number, and names the file. Gives what SHOAL_PUT gives. */
    SHOAL_UPLOAD_COMMIT,
    /* upload. Discards it. */
    SHOAL_UPLOAD_ABORT,
    /* upload. Keeps it from expiring. */
    SHOAL_UPLOAD_RENEW,

    /*
     * The trash keeps what was removed with `to_trash`, for the NameNode's `trash_expiry` (24
     * hours), however short space is. No path reaches it. A removed tree is one item.
     */

    /* path, after?, limit?  Gives entries and next: the items that were at or below `path`, in
     * order of path and then newest first. Each has its whole path as name, id and removed_ns.
     * info's files and size are those of the whole trash.
     * With `id`, it is SHOAL_LIST of that item, which was the directory `path`. */
    SHOAL_TRASH_LIST,
    /* path, id?, to?  Puts back what was last removed from `path`, or the item with that `id`; it
     * may be something inside a removed tree. Goes to `to` if that is given. Makes missing
     * parents, and fails with SHOAL_EXISTS rather than replace anything. */
    SHOAL_TRASH_RESTORE,
    /* Discards all that is in the trash. Gives info's size: the bytes that it held. */
    SHOAL_TRASH_EMPTY,

    /*
     * The tree as an object store sees it. A bucket is a top-level directory. Its keys are the
     * paths, below it, of files and links, and of markers with a '/' added. Any other directory
     * counts only while there is a key below it.
     *
     * `as_object` makes a change follow those rules. It fails with SHOAL_NOT_FOUND if the bucket
     * does not exist, and beyond that:
     *  - A new file takes the place of a directory that does not count.
     *  - SHOAL_MKDIR puts a marker as SHOAL_PUT does a file, with a new version and on the same
     *    conditions. For a top-level path it makes the bucket.
     *  - SHOAL_REMOVE removes only a file or a link, with the directories that then do not count.
     *    Without `if_version`, it succeeds if there is none.
     */

    /* path (a bucket), prefix?, after?, limit?, recursive?  Gives entries and next: the keys that
     * start with `prefix` and are above `after`, which may be any text, in byte order. Without
     * `recursive`, those with a '/' after the prefix are given once, as the directory that ends
     * there, if that is above `after`. A directory's name ends with '/'. */
    SHOAL_LIST_KEYS,
    /* path, if_version?  Removes a marker as `as_object` does a file; what is below it stays. For
     * a top-level path it removes the bucket, or fails with SHOAL_NOT_EMPTY if it has a key. */
    SHOAL_REMOVE_MARKER,

    /*
     * A multipart gathers parts of any size for one key, from any clients. A part is written as a
     * file is, by SHOAL_PUT, a writer, or SHOAL_UPLOAD_BEGIN to SHOAL_UPLOAD_COMMIT, with the key's
     * `path`, the multipart's `id`, and `part` from 1 to SHOAL_MULTIPART_MAX. It has attributes of
     * its own, and replaces an earlier part of that number at once. An `id` that is not one of
     * that path's multiparts is SHOAL_NOT_FOUND. `as_object` is implied.
     */

    /* path, attributes?  Gives upload, which is the multipart's ID. One that gets no part for the
     * NameNode's `multipart_expiry` (7 days) is discarded, as are those of a removed bucket. */
    SHOAL_MULTIPART_BEGIN,
    /* path, id, chosen, overwrite?, if_version?, attributes?, mtime_ns?, crc32c?
     * Joins the chosen parts without moving their bytes, names the file, and discards the others.
     * SHOAL_INVALID unless they ascend and each is still at its version. Gives what a put does. */
    SHOAL_MULTIPART_COMPLETE,
    /* path, id. Discards it. */
    SHOAL_MULTIPART_ABORT,
    /* path (a bucket), prefix?, after? (a key), id?, limit?  Gives entries (name, id, attributes,
     * and as mtime_ns when it began) by key and then oldest first, from the first key above
     * `after`, or with `id` from the one that follows it. If `next` is not NULL, go on from it and
     * the last entry's id. */
    SHOAL_LIST_MULTIPARTS,
    /* path and id, or if_version alone; part?, limit?  Gives entries (part, size, crc32c, version,
     * mtime_ns, attributes) with numbers above `part`. `next` is not NULL if there are more.
     * With `id`, info has the multipart's attributes and mtime_ns. With `if_version`, they are the
     * parts of that version of a file, numbered from 1 with no gap, each with its offset; a file
     * that was not a multipart has none. Either way, info's `files` is how many there are. */
    SHOAL_LIST_PARTS,
} shoal_op;

typedef uint64_t shoal_id; /* of a request; never 0, and never reused by a client */

typedef struct {
    shoal_id id;
    shoal_status status;
    const char *message; /* why it failed; "" on success */
    shoal_info info;
    const void *data;
    size_t size;
    const shoal_info *entries;
    size_t entry_count;
    const char *next; /* `after` for the next page, or NULL at the end */
    shoal_file *file;
    char upload[SHOAL_ID_TEXT_SIZE];
} shoal_result;

/* `result` and all that it points to last until the callback returns, except `file`. */
typedef void shoal_callback(void *context, const shoal_result *result);

/* Start from zero and set what the operation reads. The library copies all of it before
 * shoal_submit() returns, except `buffer` and lent `data`. */
typedef struct {
    shoal_op op;
    const char *path;
    const char *to;

    const void *data;
    size_t size;
    bool lend; /* use `data` in place: the caller leaves it alone until the request completes */

    bool overwrite;
    bool recursive;
    bool to_trash;
    bool as_object;
    const char *if_version; /* act only on this version, or fail with SHOAL_CHANGED */
    const shoal_attribute *attributes;
    size_t attribute_count;
    const int64_t *mtime_ns; /* default: the NameNode's clock */
    const uint32_t *crc32c;  /* fail with SHOAL_CORRUPT unless the bytes have this checksum */

    uint64_t offset; /* a range is clipped at the end of the file */
    uint64_t length; /* 0: to the end */
    void *buffer;    /* room for `length` bytes to read into. Default: the library allocates */
    shoal_file *file;
    uint64_t read_up_to; /* 0: only open it */

    const char *prefix;
    const char *after;
    uint32_t limit; /* default 1,000. A page may be shorter; only a NULL `next` is the end */

    const char *upload;
    uint64_t part;
    uint64_t parts; /* how many were sent, so that a missing one is an error */

    const char *id; /* of a multipart, or of an item in the trash */
    const shoal_part *chosen;
    size_t chosen_count;

    /* The same change with the same token, from any client within 10 minutes, gets the first
     * result instead of being applied again. It makes a retry after SHOAL_UNKNOWN_OUTCOME safe. */
    const void *token;
    size_t token_size;

    uint32_t timeout_ms; /* default: the client's */
    uint64_t scope;      /* requests are ordered only with those of the same scope */

    shoal_callback *callback; /* NULL: send and forget; shoal_flush() reports a failure */
    void *context;
    uint64_t reserved[8]; /* leave zero */
} shoal_request;

/* Never blocks. Either accepts the request and sets `*id` (if not NULL), or refuses it and never
 * calls back: SHOAL_BUSY if the client is full, SHOAL_INVALID or SHOAL_TOO_LARGE if the request is
 * malformed, SHOAL_CANCELLED if the client is closing. A request gives up its room just before its
 * callback runs, so the callback can submit the next one. */
shoal_status shoal_submit(shoal *client, const shoal_request *request, shoal_id *id,
                          shoal_error *error);

/* Waits until a request with `size` bytes would be accepted, or fails with SHOAL_TIMEOUT. */
shoal_status shoal_wait_for_room(shoal *client, size_t size, uint32_t wait_ms, shoal_error *error);

/* Asks for a request to end early. It still completes exactly once: SHOAL_CANCELLED, its real
 * result if that came first, or SHOAL_UNKNOWN_OUTCOME if the change had been sent. An ID that has
 * already completed is ignored. */
void shoal_cancel(shoal *client, shoal_id id);

/* Waits for every request submitted before it. Fails if any request without a callback has failed
 * since the last flush: `error` holds the first failure and says how many there were. */
shoal_status shoal_flush(shoal *client, shoal_error *error);

/* With `caller_runs_callbacks`: a descriptor that is readable while callbacks are waiting, for the
 * caller's poll or epoll loop. Otherwise -1. Do not read or close it. shoal_flush(),
 * shoal_wait_for_room() and shoal_close() then run waiting callbacks too, on the thread that called
 * them; blocking calls and streams never do. */
int shoal_descriptor(shoal *client);

/* Runs the waiting callbacks on this thread, and returns how many. Never blocks. */
size_t shoal_run_callbacks(shoal *client);

/* Frees a handle from SHOAL_OPEN and clears the pointer. Reads in flight on it are unaffected. */
void shoal_file_close(shoal_file **file);

/* ---- Blocking calls -------------------------------------------------------------------------- */

/* Runs any request to its end, waiting for room if need be, and ignoring its `callback`. On
 * success sets `*result` (if not NULL), which the caller ends with shoal_result_free(). */
shoal_status shoal_call(shoal *client, const shoal_request *request, shoal_result **result,
                        shoal_error *error);

/* Frees a result, but not its `file`, and clears the pointer. Accepts a pointer to NULL. */
void shoal_result_free(shoal_result **result);

/* Shorthands for shoal_call() with no optional field. */
shoal_status shoal_put(shoal *client, const char *path, const void *data, size_t size,
                       shoal_error *error);
shoal_status shoal_get(shoal *client, const char *path, shoal_result **result, shoal_error *error);
shoal_status shoal_stat(shoal *client, const char *path, shoal_result **result, shoal_error *error);
shoal_status shoal_mkdir(shoal *client, const char *path, shoal_error *error);
shoal_status shoal_rename(shoal *client, const char *path, const char *to, shoal_error *error);
shoal_status shoal_remove(shoal *client, const char *path, shoal_error *error);

/* ---- Streams --------------------------------------------------------------------------------- */

/*
 * Files of any size in constant memory. These calls block, and a stream belongs to one thread at a
 * time. The timeout bounds time without progress; time spent waiting for the caller does not
 * count. An event loop gets the same from SHOAL_UPLOAD_* and from SHOAL_OPEN with SHOAL_READ.
 */
typedef struct shoal_writer shoal_writer;
typedef struct shoal_reader shoal_reader;

/* `request` is what a SHOAL_PUT would take, without `op` and the bytes. */
shoal_status shoal_writer_open(shoal *client, const shoal_request *request, shoal_writer **writer,
                               shoal_error *error);
/* Appends. After a failure the writer can only be aborted. */
shoal_status shoal_writer_write(shoal_writer *writer, const void *data, size_t size,
                                shoal_error *error);
/* Replaces the attributes that it was opened with, for those that depend on the bytes. */
shoal_status shoal_writer_set_attributes(shoal_writer *writer, const shoal_attribute *attributes,
                                         size_t count, shoal_error *error);
/* Names the file, frees the writer whatever the outcome, and clears the pointer. `info`, if not
 * NULL, gets the size, crc32c and version. */
shoal_status shoal_writer_commit(shoal_writer **writer, shoal_info *info, shoal_error *error);
/* Discards what was written, frees the writer and clears the pointer. Accepts a pointer to NULL. */
void shoal_writer_abort(shoal_writer **writer);

/* `request` is what a SHOAL_GET would take, without `op` and `buffer`. */
shoal_status shoal_reader_open(shoal *client, const shoal_request *request, shoal_reader **reader,
                               shoal_error *error);
/* The version being read. It lasts as long as the reader. */
const shoal_info *shoal_reader_info(const shoal_reader *reader);
/* Points `*data` at the next `*size` bytes, which last until the next call. 0 bytes is the end. */
shoal_status shoal_reader_next(shoal_reader *reader, const void **data, size_t *size,
                               shoal_error *error);
/* Frees the reader and clears the pointer. Accepts a pointer to NULL. */
void shoal_reader_close(shoal_reader **reader);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
