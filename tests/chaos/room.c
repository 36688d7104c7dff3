#include "tests/chaos/room.h"

enum { SIZE_BITS = 24 };

file_mark file_mark_new(uint64_t serial, size_t size)
{
    return serial << SIZE_BITS | size;
}

content file_mark_content(file_mark mark)
{
    return (content){.seed = mark, .size = mark & ((1U << SIZE_BITS) - 1)};
}

const char *room_spot_path(room_spot spot)
{
    static const char *const paths[SPOT_COUNT] = {"/a/x", "/a/y", "/b/x", "/b/y", "/a", "/b", ""};
    return paths[spot];
}

const char *room_act_name(room_act act)
{
    static const char *const names[ACT_COUNT] = {"put", "rename", "remove", "get", "list"};
    return names[act];
}

static bool is_file(room_spot spot)
{
    return spot < ROOM_FILES;
}

/* Of a file or a directory. */
static size_t directory_of(room_spot spot)
{
    return is_file(spot) ? spot / ROOM_NAMES : spot - SPOT_FIRST_DIRECTORY;
}

/* A bit for each file at or below the spot. */
static unsigned files_under(room_spot spot)
{
    if (spot == SPOT_ROOM)
        return (1U << ROOM_FILES) - 1;
    return is_file(spot) ? 1U << spot : ((1U << ROOM_NAMES) - 1) << directory_of(spot) * ROOM_NAMES;
}

static unsigned files_touched(const room_event *event)
{
    return files_under(event->spot) | (event->act == ACT_RENAME ? files_under(event->to) : 0);
}

bool room_events_meet(const room_event *one, const room_event *other)
{
    return files_touched(one) & files_touched(other);
}

bool room_event_is_change(const room_event *event)
{
    return event->act != ACT_GET && event->act != ACT_LIST;
}

static bool has_directory(const room_state *state, room_spot spot)
{
    return state->directories >> directory_of(spot) & 1;
}

static bool exists(const room_state *state, room_spot spot)
{
    return is_file(spot) ? state->files[spot] != 0 : has_directory(state, spot);
}

static bool holds_files(const room_state *state, room_spot spot)
{
    for (room_spot file = 0; file < ROOM_FILES; file++) {
        if (files_under(spot) >> file & 1 && state->files[file])
            return true;
    }
    return false;
}

static void erase(room_state *state, room_spot spot)
{
    for (room_spot file = 0; file < ROOM_FILES; file++) {
        if (files_under(spot) >> file & 1)
            state->files[file] = 0;
    }
    if (spot == SPOT_ROOM)
        state->directories = 0;
    else if (!is_file(spot))
        state->directories &= ~(UINT64_C(1) << directory_of(spot));
}

static shoal_status apply_put(room_state *state, const room_event *event)
{
    if (state->files[event->spot] && !event->overwrite)
        return SHOAL_EXISTS;
    state->files[event->spot] = event->mark;
    state->directories |= UINT64_C(1) << directory_of(event->spot);
    return SHOAL_OK;
}

static shoal_status apply_rename(room_state *state, const room_event *event)
{
    room_spot from = event->spot;
    room_spot to = event->to;
    if (!exists(state, from) || (is_file(to) && !has_directory(state, to)))
        return SHOAL_NOT_FOUND;
    if (exists(state, to) && !event->overwrite)
        return SHOAL_EXISTS;
    if (is_file(from)) {
        state->files[to] = state->files[from];
    } else {
        if (holds_files(state, to))
            return SHOAL_NOT_EMPTY;
        memcpy(&state->files[directory_of(to) * ROOM_NAMES],
               &state->files[directory_of(from) * ROOM_NAMES], ROOM_NAMES * sizeof(file_mark));
        state->directories |= UINT64_C(1) << directory_of(to);
    }
    erase(state, from);
    return SHOAL_OK;
}

shoal_status room_apply(room_state *state, const room_event *event)
{
    if (event->act == ACT_PUT)
        return apply_put(state, event);
    if (event->act == ACT_RENAME)
        return apply_rename(state, event);
    if (event->spot != SPOT_ROOM && !exists(state, event->spot))
        return SHOAL_NOT_FOUND;
    if (event->act == ACT_REMOVE)
        erase(state, event->spot);
    return SHOAL_OK;
}

bool room_shows(const room_state *state, const room_event *event)
{
    if (event->act == ACT_GET)
        return state->files[event->spot] == event->mark;
    return event->act != ACT_LIST || memcmp(state, &event->listed, sizeof *state) == 0;
}
