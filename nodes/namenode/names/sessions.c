#include "nodes/namenode/names/sessions.h"

#include "nodes/namenode/names/page.h"
#include "src/base/random.h"

#include <inttypes.h>

enum { SWEEP_PAGES = 64 }; /* the most pages of answers that one change deletes */

typedef struct {
    uint64_t floor;
    uint64_t first_page; /* those before it have been deleted */
    uint64_t used_ms;    /* 0 once it has expired */
} session;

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
    bytes stored =
        page_read(edit->state, page_key(&key, stamp->session, stamp->number / PAGE_RECORDS),
                  stamp->number % PAGE_RECORDS);
    *found = record_decode(edit->state, stored, &answer_schema, out);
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
    sweep(edit, stamp->session, self, self->floor / PAGE_RECORDS, &(size_t){SWEEP_PAGES});

    store_key key;
    uint64_t page = stamp->number / PAGE_RECORDS;
    page_write(edit->changes, page_key(&key, stamp->session, page), stamp->number % PAGE_RECORDS,
               editor_encode(edit, &answer_schema, given),
               page == self->floor / PAGE_RECORDS ? self->floor % PAGE_RECORDS : 0);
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
