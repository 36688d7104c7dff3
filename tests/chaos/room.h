/*
 * A room is a namespace so small that every order of its requests can be searched: two directories
 * of two files each. This is how one would behave on a single machine that never fails.
 */
#pragma once

#include "include/shoal.h"
#include "tests/support/content.h"

enum { ROOM_DIRECTORIES = 2, ROOM_NAMES = 2, ROOM_FILES = ROOM_DIRECTORIES * ROOM_NAMES };

/* A path in a room: the files from 0, then the directories, then the room itself. */
typedef unsigned room_spot;
enum { SPOT_FIRST_DIRECTORY = ROOM_FILES, SPOT_ROOM = ROOM_FILES + ROOM_DIRECTORIES, SPOT_COUNT };

/* Names the bytes of one put, and is never repeated. It is stored as the file's modification time,
 * so that a read or a listing says which put it saw. 0 is no file. */
typedef uint64_t file_mark;

file_mark file_mark_new(uint64_t serial, size_t size); /* from 1, and under 16 MiB */
content file_mark_content(file_mark mark);

/* Whether the room's own directory exists is left out: it is as good as empty if not. */
typedef struct {
    file_mark files[ROOM_FILES];
    uint64_t directories; /* a bit for each that exists */
} room_state;

typedef enum {
    ACT_PUT,
    ACT_RENAME, /* file to file, or directory to directory */
    ACT_REMOVE, /* with all below it */
    ACT_GET,
    ACT_LIST, /* of the whole room */
    ACT_COUNT,
} room_act;

/* One request, and what came of it. Times are ticks of a counter that all clients share. */
typedef struct {
    uint8_t client;
    room_act act;
    room_spot spot;
    room_spot to;
    bool overwrite;
    file_mark mark; /* that was put, or that a get found */
    uint64_t began;

    uint64_t ended;
    uint32_t completions;
    shoal_status status;
    room_state listed;
    bool garbled; /* a read gave bytes that its mark does not name, or a name that nobody made */
    bool partial; /* or a size that it does not */
} room_event;

/* The path below the room: "/a/x", "/a" or "". */
const char *room_spot_path(room_spot spot);

const char *room_act_name(room_act act);

bool room_event_is_change(const room_event *event);

/* Whether a path of one is a path of the other, or above or below it. */
bool room_events_meet(const room_event *one, const room_event *other);

/* Carries out the request, and gives the status that it has to have. */
shoal_status room_apply(room_state *state, const room_event *event);

/* Whether a read that succeeded saw this state. True of any change. */
bool room_shows(const room_state *state, const room_event *event);
