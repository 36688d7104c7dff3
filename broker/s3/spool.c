#include "broker/s3/spool.h"

#include "broker/http/read_ahead.h"

enum {
    SLOTS = 4,
    ONE_PUT_MAX_BYTES = 8 << 20, /* the size of most clients' parts */
    LARGE_PIECE_BYTES = 2 << 20,
    SMALL_PIECE_BYTES = HTTP_ALLOWANCE_BYTES / SLOTS,
};

typedef struct {
    s3_spool *owner;
    uint8_t *memory;
    size_t size;
    bool sending;
} slot;

struct s3_spool {
    s3_request *request;
    s3_spool_filled *filled;
    size_t piece_bytes;
    slot slots[SLOTS];
    uint64_t pieces; /* that have been sent; the next is being filled */
    unsigned calls;
    char upload[SHOAL_ID_TEXT_SIZE];
    bool has_all;
    bool failed;
    bool committed;
    s3_body_summary summary;
    s3_continuation *after_commit;

    /* For a copy. */
    read_ahead *source;
    uint64_t left_bytes;
    digester md5;
    digester checksum;
};

static void copy_more(s3_spool *self);

/* ---- Pieces ---------------------------------------------------------------------------------- */

static slot *filling(s3_spool *self)
{
    return &self->slots[self->pieces % SLOTS];
}

static void send_piece(s3_spool *self);

static void finish_if_sent(s3_spool *self)
{
    if (self->upload[0] && filling(self)->size > 0 && !filling(self)->sending)
        send_piece(self);
    if (self->calls == 0)
        self->filled(self->request, self, &self->summary);
}

static void carry_on(s3_spool *self, const shoal_result *result)
{
    self->calls--;
    if (self->failed || http_has_replied(self->request->http))
        return;
    self->failed = result->status != SHOAL_OK;
    if (self->failed)
        s3_fail_call(self->request, result);
    else if (self->has_all)
        finish_if_sent(self);
    else if (self->source)
        copy_more(self);
    else
        http_resume_body(self->request->http);
}

static void on_piece_sent(void *context, const shoal_result *result)
{
    slot *sent = context;
    sent->sending = false;
    sent->size = 0;
    carry_on(sent->owner, result);
}

static void send_piece(s3_spool *self)
{
    slot *full = filling(self);
    full->owner = self;
    full->sending = true;
    shoal_request call = {SHOAL_UPLOAD_PART,    .upload = self->upload, .part = ++self->pieces,
                          .data = full->memory, .size = full->size,     .lend = true};
    self->calls++;
    http_call(self->request->http, &call, on_piece_sent, full);
}

static void on_begun(void *context, const shoal_result *result)
{
    s3_spool *self = context;
    if (result->status == SHOAL_OK)
        memcpy(self->upload, result->upload, sizeof self->upload);
    carry_on(self, result);
}

/* A full piece is sent only when there is more, since otherwise it may be the whole file. */
static bool make_room(s3_spool *self)
{
    if (filling(self)->sending)
        return false;
    if (filling(self)->size < self->piece_bytes)
        return true;
    if (self->upload[0]) {
        send_piece(self);
        return !filling(self)->sending;
    }
    if (self->calls == 0) {
        shoal_request call = {SHOAL_UPLOAD_BEGIN, self->request->name.path, .overwrite = true,
                              .as_object = true};
        self->calls++;
        http_call(self->request->http, &call, on_begun, self);
    }
    return false;
}

static size_t take(void *context, bytes data)
{
    s3_spool *self = context;
    size_t taken = 0;
    while (taken < data.size && !self->failed && make_room(self)) {
        slot *into = filling(self);
        if (!into->memory)
            into->memory = memory_resize(NULL, self->piece_bytes);
        size_t size = MIN(data.size - taken, self->piece_bytes - into->size);
        memcpy(into->memory + into->size, data.data + taken, size);
        into->size += size;
        taken += size;
    }
    return taken;
}

/* ---- Life ------------------------------------------------------------------------------------ */

static void choose_pieces(void *context, uint64_t size_bytes)
{
    s3_spool *self = context;
    http_exchange *http = self->request->http;
    if (size_bytes <= HTTP_ALLOWANCE_BYTES ||
        (size_bytes <= ONE_PUT_MAX_BYTES && http_borrow_memory(http, size_bytes)))
        self->piece_bytes = size_bytes;
    else if (http_borrow_memory(http, (size_t)SLOTS * LARGE_PIECE_BYTES))
        self->piece_bytes = LARGE_PIECE_BYTES;
    else
        self->piece_bytes = SMALL_PIECE_BYTES;
}

static void on_all_taken(void *context, const s3_body_summary *body)
{
    s3_spool *self = context;
    self->summary = *body;
    self->has_all = true;
    if (!self->failed)
        finish_if_sent(self);
}

static void ignore_result(void *context, const shoal_result *result)
{
    (void)context, (void)result;
}

/* An upload that cannot be aborted now is left to expire. */
static void release(void *what)
{
    s3_spool *self = what;
    shoal *client = self->request->http->client;
    shoal_request abort = {SHOAL_UPLOAD_ABORT, .upload = self->upload, .callback = ignore_result};
    if (self->upload[0] && !self->committed && client)
        shoal_submit(client, &abort, NULL, NULL);
    for (size_t i = 0; i < SLOTS; i++)
        free(self->slots[i].memory);
}

static s3_spool *spool_new(s3_request *request, s3_spool_filled *filled)
{
    s3_spool *self = s3_new(request, sizeof *self);
    self->request = request;
    self->filled = filled;
    http_on_end(request->http, release, self);
    return self;
}

void s3_spool_body(s3_request *request, digest_kind checksum, s3_spool_filled *filled)
{
    if (!http_header(request->http, "content-length") && request->http->body_bytes == 0)
        s3_fail(request, S3_MISSING_CONTENT_LENGTH, "You must provide the Content-Length header.");
    else
        s3_read_body(request, &(s3_body_sink){S3_PUT_MAX, checksum, choose_pieces, take,
                                              on_all_taken, spool_new(request, filled)});
}

static void on_committed(void *context, const shoal_result *result)
{
    s3_spool *self = context;
    self->committed = result->status == SHOAL_OK;
    self->after_commit(self->request, result);
}

void s3_spool_commit(s3_spool *self, const shoal_request *terms, s3_continuation *then)
{
    shoal_request call = *terms;
    if (self->upload[0]) {
        call.op = SHOAL_UPLOAD_COMMIT;
        call.upload = self->upload;
        call.parts = self->pieces;
    } else {
        call.op = SHOAL_PUT;
        call.data = self->slots[0].memory;
        call.size = self->slots[0].size;
        call.lend = true;
    }
    self->after_commit = then;
    http_call(self->request->http, &call, on_committed, self);
}

/* ---- Copies ---------------------------------------------------------------------------------- */

static void copy_more(s3_spool *self)
{
    while (self->left_bytes > 0) {
        bytes ready = read_ahead_peek(self->source);
        ready.size = take(self, ready);
        if (ready.size == 0)
            return;
        digester_add(&self->md5, ready);
        digester_add(&self->checksum, ready);
        self->left_bytes -= ready.size;
        read_ahead_consume(self->source, ready.size);
    }
    on_all_taken(self, &(s3_body_summary){self->summary.size_bytes, digester_finish(&self->md5),
                                          digester_finish(&self->checksum)});
}

static void on_source_read(void *context, const shoal_result *result)
{
    s3_spool *self = context;
    self->calls++;
    carry_on(self, result);
}

void s3_spool_file(s3_request *request, shoal_file *file, uint64_t offset, uint64_t size_bytes,
                   digest_kind checksum, s3_spool_filled *filled)
{
    if (size_bytes > S3_PUT_MAX) {
        shoal_file_close(&file);
        s3_fail(request, S3_INVALID_REQUEST, "More than 5 GiB must be copied in parts.");
        return;
    }
    s3_spool *self = spool_new(request, filled);
    choose_pieces(self, size_bytes);
    self->left_bytes = self->summary.size_bytes = size_bytes;
    digester_start(&self->md5, DIGEST_MD5);
    digester_start(&self->checksum, checksum);
    self->source = read_ahead_start(request->http, file, offset, size_bytes, on_source_read, self);
    copy_more(self);
}
