#include "nodes/namenode/names/sessions.h"

#include "src/base/random.h"

#include <inttypes.h>

enum {
    /* Answers to neighbouring numbers share a record, so a batch writes few keys for them. */
    ANSWERS_PER_PAGE = 16,
    SWEEP_PAGES = 64, /* the most that one change deletes */
};

typedef struct {
    uint64_t floor;
    uint64_t first_page; /* those before it have been deleted */
    uint64_t used_ms;    /* 0 once it has expired */
} session;

/* Before each answer in a page. */
typedef struct {
    uint16_t position; /* its number, less the page's first */
    uint16_t size;
} answer_header;

static const wire_field answer_fields[] = {
    WIRE_FIELD(answer, status, WIRE_U32),
    WIRE_FIELD(answer, message, WIRE_BINARY),
    WIRE_NESTED(answer, result, WIRE_STRUCT, &change_result_schema),
};
static const wire_schema answer_schema = WIRE_SCHEMA(answer, answer_fields);

static bytes page_key(store_key *key, uint64_t id, uint64_t page)
{
    key_for_number(key, KEY_ANSWERS, id);
    return key_add_number(key, page);
}

static bool read_session(editor *edit, uint64_t id, session *out)
{
    store_key key;
    return view_read_fixed(edit->state, key_for_number(&key, KEY_SESSION, id), out, sizeof *out);
}

static session *edit_session(editor *edit, uint64_t id)
{
    store_key key;
    return batch_edit(edit->changes, key_for_number(&key, KEY_SESSION, id), sizeof(session));
}

static uint64_t expiry_ms(const editor *edit, const session *self)
{
    return self->used_ms + edit->settings->session_expiry_ms;
}

shoal_status session_open(editor *edit, session_result *out, shoal_error *error)
{
    counters before = counters_read(edit->state);
    if (before.chores == 0) /* the first session ever, which comes before any change */
        editor_plant_root(edit);
    if (before.sessions >= SESSIONS_MAX)
        return error_set(error, SHOAL_BUSY,
                         "the NameNode has %d sessions, and takes no more until some expire",
                         SESSIONS_MAX);
    *out = (session_result){random_id(), edit->settings->session_expiry_ms};
    counters_edit(edit->changes)->sessions++;
    session *opened = edit_session(edit, out->session);
    opened->used_ms = edit->now_ms;
    chore_add(edit, QUEUE_EXPIRY, expiry_ms(edit, opened),
              (chore){CHORE_SESSION, .number = out->session});
    return SHOAL_OK;
}

/* Takes the first answer off `*page`. False when none is left. */
static bool next_answer(bytes *page, uint16_t *position, bytes *encoded)
{
    answer_header header;
    if (page->size < sizeof header)
        return false;
    memcpy(&header, page->data, sizeof header);
    size_t size = MIN(sizeof header + header.size, page->size);
    *position = header.position;
    *encoded = bytes_slice(*page, sizeof header, size - sizeof header);
    *page = bytes_slice(*page, size, page->size - size);
    return true;
}

static size_t write_answer(uint8_t *out, uint64_t position, bytes encoded)
{
    answer_header header = {(uint16_t)position, (uint16_t)encoded.size};
    memcpy(out, &header, sizeof header);
    memcpy(out + sizeof header, encoded.data, encoded.size);
    return sizeof header + encoded.size;
}

static shoal_status check_stamp(editor *edit, const change_stamp *stamp, shoal_error *error)
{
    session known;
    if (!read_session(edit, stamp->session, &known) || known.used_ms == 0)
        return error_set(error, STATUS_EXPIRED, "the session has expired");
    uint64_t floor = MAX(MAX(known.floor, stamp->floor), 1);
    if (stamp->number < floor)
        return error_set(error, SHOAL_INVALID,
                         "change %" PRIu64 " is below its session's floor of %" PRIu64,
                         stamp->number, floor);
    if (stamp->number - floor >= SESSION_WINDOW)
        return error_set(error, SHOAL_BUSY, "change %" PRIu64 " of the session must finish first",
                         floor);
    return SHOAL_OK;
}

shoal_status session_recall(editor *edit, const change_stamp *stamp, bool *found, answer *out,
                            shoal_error *error)
{
    *found = false;
    shoal_status status = check_stamp(edit, stamp, error);
    if (status != SHOAL_OK)
        return status;
    store_key key;
    bytes page =
        view_read(edit->state, page_key(&key, stamp->session, stamp->number / ANSWERS_PER_PAGE));
    uint16_t position;
    for (bytes encoded; !*found && next_answer(&page, &position, &encoded);)
        if (position == stamp->number % ANSWERS_PER_PAGE)
            *found = record_decode(edit->state, encoded, &answer_schema, out);
    return SHOAL_OK;
}

typedef struct {
    batch *changes;
    uint64_t end;
    size_t budget;
} sweeping;

static bool sweep_page(void *context, bytes key, bytes value)
{
    (void)value;
    sweeping *self = context;
    uint64_t page = key_last_number(key, 0);
    if (page >= self->end)
        return false;
    batch_delete(self->changes, key);
    if (--self->budget == 0)
        self->end = page + 1;
    return self->budget > 0;
}

/* Deletes pages before `end`, as many as `*budget` allows. */
static void sweep(editor *edit, uint64_t id, session *self, uint64_t end, size_t *budget)
{
    store_key key;
    if (end - self->first_page <= *budget) {
        for (; self->first_page < end; self->first_page++, --*budget)
            batch_delete(edit->changes, page_key(&key, id, self->first_page));
        return;
    }
    /* Numbers may be sparse, so a wide gap is searched rather than counted through. */
    sweeping pages = {edit->changes, end, *budget};
    bytes from = page_key(&key, id, self->first_page);
    view_scan(edit->state, bytes_slice(from, 0, from.size - sizeof end), from, sweep_page, &pages,
              NULL);
    self->first_page = pages.end;
    *budget = pages.budget;
}

void session_record(editor *edit, const change_stamp *stamp, const answer *given)
{
    session *self = edit_session(edit, stamp->session);
    self->used_ms = edit->now_ms;
    self->floor = MAX(self->floor, stamp->floor);
    sweep(edit, stamp->session, self, self->floor / ANSWERS_PER_PAGE, &(size_t){SWEEP_PAGES});

    store_key room;
    uint64_t page_number = stamp->number / ANSWERS_PER_PAGE;
    bytes key = page_key(&room, stamp->session, page_number);
    bytes old = view_read(edit->state, key);
    bytes added = editor_encode(edit, &answer_schema, given);
    uint8_t *page =
        arena_new(view_memory(edit->state), old.size + sizeof(answer_header) + added.size);
    size_t size = write_answer(page, stamp->number % ANSWERS_PER_PAGE, added);
    uint16_t position;
    for (bytes encoded; next_answer(&old, &position, &encoded);)
        if (page_number * ANSWERS_PER_PAGE + position >= self->floor)
            size += write_answer(page + size, position, encoded);
    batch_put(edit->changes, key, bytes_at(page, size));
}

bool session_expire(editor *edit, chore *self, size_t *budget)
{
    session *idle = edit_session(edit, self->number);
    if (expiry_ms(edit, idle) > edit->now_ms) {
        chore_add(edit, QUEUE_EXPIRY, expiry_ms(edit, idle), *self);
        return true;
    }
    /* Its answers may take several batches to delete, and meanwhile no number may pass as new. */
    idle->used_ms = 0;
    sweep(edit, self->number, idle, UINT64_MAX, budget);
    if (*budget == 0)
        return false;
    store_key key;
    batch_delete(edit->changes, key_for_number(&key, KEY_SESSION, self->number));
    counters_edit(edit->changes)->sessions--;
    return true;
}
