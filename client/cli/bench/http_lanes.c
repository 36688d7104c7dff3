#include "client/cli/bench/http_lanes.h"

#include "src/base/memory.h"
#include "src/base/text.h"
#include "src/net/address.h"

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { REPLY_EXTRA_MAX = 16384 /* beyond a file's bytes */, EVENTS_MAX = 256 };

typedef struct {
    int socket;
    bool busy;
    load_request request;

    buffer head;
    struct iovec unsent[2]; /* of the head and of the body */

    buffer reply;
    size_t body_at; /* 0 until the reply's head is whole */
    size_t body_size;
} lane;

struct http_lanes {
    http_plan plan;
    signer signer;
    int poller;
    shoal_error refusal; /* the latest, which explains a connection that is then closed */
    size_t count;
    lane lanes[];
};

/* ---- Requests -------------------------------------------------------------------------------- */

/* A connection that has failed shows when it is read, and a reply may say why. */
static void send_rest(lane *self)
{
    const struct msghdr message = {.msg_iov = self->unsent, .msg_iovlen = COUNT_OF(self->unsent)};
    while (self->unsent[0].iov_len + self->unsent[1].iov_len > 0) {
        ssize_t sent = sendmsg(self->socket, &message, MSG_NOSIGNAL);
        if (sent < 0)
            return;
        for (size_t i = 0; i < COUNT_OF(self->unsent); i++) {
            size_t gone = MIN((size_t)sent, self->unsent[i].iov_len);
            self->unsent[i].iov_base = (char *)self->unsent[i].iov_base + gone;
            self->unsent[i].iov_len -= gone;
            sent -= (ssize_t)gone;
        }
    }
}

static void send_request(http_lanes *self, lane *each)
{
    const load_request *request = &each->request;
    const char *method = request->is_write ? "PUT" : "GET";
    size_t body_size = request->is_write ? request->contents.size : 0;
    buffer *head = &each->head;
    head->size = 0;
    buffer_print(head, "%s %s HTTP/1.1\r\nHost: %s\r\n", method, request->path, self->plan.server);
    if (self->plan.keys.access_key)
        signer_sign(&self->signer, method, self->plan.server, request->path, head);
    if (request->is_write) /* a type that is compressed already spares a store from trying */
        buffer_print(head, "Content-Type: image/jpeg\r\nContent-Length: %zu\r\n", body_size);
    buffer_append(head, bytes_of("\r\n"));

    each->unsent[0] = (struct iovec){head->data, head->size};
    each->unsent[1] = (struct iovec){(void *)request->contents.data, body_size};
    each->reply.size = each->body_at = 0;
    send_rest(each);
}

/* ---- Replies --------------------------------------------------------------------------------- */

static shoal_status parse_head(lane *self, shoal_error *error)
{
    static const char field[] = "\r\ncontent-length:";
    char *head = (char *)self->reply.data;
    char *end = memmem(head, self->reply.size, "\r\n\r\n", 4);
    if (!end)
        return SHOAL_OK;
    *end = '\0';
    const char *length = strcasestr(head, field);
    if (!length && strcasestr(head, "\r\ntransfer-encoding:"))
        return error_set(error, SHOAL_IO, "a reply does not state its length");
    self->body_size = length ? strtoull(length + strlen(field), NULL, 10) : 0;
    self->body_at = (size_t)(end - head) + 4;
    return SHOAL_OK;
}

static bool reply_is_whole(const lane *self)
{
    return self->body_at && self->reply.size - self->body_at >= self->body_size;
}

static shoal_status receive_rest(const http_lanes *self, lane *each, shoal_error *error)
{
    size_t reply_max = REPLY_EXTRA_MAX + (each->request.is_write ? 0 : each->request.contents.size);
    shoal_status status = SHOAL_OK;
    while (status == SHOAL_OK && !reply_is_whole(each)) {
        size_t room = reply_max - each->reply.size;
        if (room == 0)
            return error_set(error, SHOAL_IO, "a reply is over %s", text_size(reply_max).text);
        ssize_t size = read(each->socket, buffer_reserve(&each->reply, room), room);
        if (size < 0 && errno == EAGAIN)
            break;
        if (size <= 0)
            return self->refusal.status != SHOAL_OK
                       ? error_copy(error, &self->refusal)
                       : error_set(error, SHOAL_UNAVAILABLE, "it closed a connection");
        each->reply.size += (size_t)size;
        if (!each->body_at)
            status = parse_head(each, error);
    }
    return status;
}

/* The sentence in one of S3's errors, or nothing. */
static bytes message_in(bytes body)
{
    const bytes tag = bytes_of("<Message>");
    const uint8_t *start = memmem(body.data, body.size, tag.data, tag.size);
    if (!start)
        return bytes_of("");
    start += tag.size;
    const uint8_t *end = memchr(start, '<', (size_t)(body.data + body.size - start));
    return bytes_at(start, end ? (size_t)(end - start) : 0);
}

/* Whether the lane has another request to send. */
static bool score_reply(http_lanes *self, lane *each, load *work)
{
    const char *head = (const char *)each->reply.data;
    bytes status_line = bytes_at(head, strcspn(head, "\r"));
    bytes body = bytes_at(head + each->body_at, each->body_size);
    if (bytes_starts_with(status_line, bytes_of("HTTP/1.1 2")))
        return load_succeed(work, &each->request, body);

    bool denied = bytes_starts_with(status_line, bytes_of("HTTP/1.1 403"));
    bytes message = message_in(body);
    error_format(&self->refusal, denied ? SHOAL_DENIED : SHOAL_IO, "%.*s%s%.*s",
                 (int)status_line.size, head, message.size ? ": " : "", (int)message.size,
                 message.data);
    return load_fail(work, &each->request, self->refusal.status, bytes_of(self->refusal.message));
}

static shoal_status serve(http_lanes *self, lane *each, uint32_t events, load *work,
                          shoal_error *error)
{
    send_rest(each);
    if (!(events & EPOLLIN))
        return SHOAL_OK;
    shoal_status status = receive_rest(self, each, error);
    if (status != SHOAL_OK || !reply_is_whole(each))
        return status;
    bool cut_short = each->unsent[1].iov_len > 0;
    each->busy = score_reply(self, each, work);
    if (cut_short && self->refusal.status != SHOAL_OK)
        return error_copy(error, &self->refusal);
    if (!each->busy)
        return SHOAL_OK;
    send_request(self, each);
    /* An end that came with the reply gives no further edge. */
    return events & EPOLLRDHUP ? receive_rest(self, each, error) : SHOAL_OK;
}

shoal_status http_lanes_run(http_lanes *self, load *work, load_score *score, shoal_error *error)
{
    size_t busy = 0;
    for (lane *each = self->lanes; each < self->lanes + self->count; each++) {
        each->busy = load_next(work, &each->request);
        busy += each->busy;
        if (each->busy)
            send_request(self, each);
    }
    int wait_ms = (int)MIN(self->plan.silence_max_ms, INT_MAX);
    while (busy > 0) {
        struct epoll_event events[EVENTS_MAX];
        int count = TEMP_FAILURE_RETRY(epoll_wait(self->poller, events, EVENTS_MAX, wait_ms));
        if (count <= 0)
            return error_set(error, SHOAL_TIMEOUT, "it has stopped answering");
        for (int i = 0; i < count; i++) {
            lane *each = events[i].data.ptr;
            if (!each->busy)
                continue;
            shoal_status status = serve(self, each, events[i].events, work, error);
            if (status != SHOAL_OK)
                return status;
            busy -= !each->busy;
        }
    }
    *score = load_end(work);
    return SHOAL_OK;
}

/* ---- Life ------------------------------------------------------------------------------------ */

static shoal_status add_lane(http_lanes *self, const socket_address *server, shoal_error *error)
{
    int socket_made =
        socket(server->storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (socket_made < 0)
        return error_system(error, errno, "open connection %zu", self->count + 1);
    lane *each = &self->lanes[self->count++];
    each->socket = socket_made;

    struct pollfd connected = {.fd = each->socket, .events = POLLOUT};
    int failure = connect(each->socket, (const void *)&server->storage, server->size) ? errno : 0;
    if (failure == EINPROGRESS) {
        failure = ETIMEDOUT;
        if (poll(&connected, 1, (int)MIN(self->plan.silence_max_ms, INT_MAX)) == 1)
            getsockopt(each->socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    }
    if (failure)
        return error_set(error, SHOAL_UNAVAILABLE, "connect: %s", strerror(failure));

    struct epoll_event edges = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, .data.ptr = each};
    if (setsockopt(each->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        epoll_ctl(self->poller, EPOLL_CTL_ADD, each->socket, &edges) != 0)
        return error_system(error, errno, "watch a connection");
    return SHOAL_OK;
}

shoal_status http_lanes_open(const http_plan *plan, http_lanes **out, shoal_error *error)
{
    address named;
    socket_address server;
    shoal_status status = address_parse(bytes_of(plan->server), &named, error);
    if (status == SHOAL_OK)
        status = address_resolve(&named, 0, &server, error);
    if (status != SHOAL_OK)
        return status;
    int poller = epoll_create1(EPOLL_CLOEXEC);
    if (poller < 0)
        return error_system(error, errno, "make a poller");

    http_lanes *self = memory_new(sizeof *self + plan->lane_count * sizeof(lane));
    self->plan = *plan;
    self->signer.keys = plan->keys;
    self->poller = poller;
    while (status == SHOAL_OK && self->count < plan->lane_count)
        status = add_lane(self, &server, error);
    if (status != SHOAL_OK)
        http_lanes_close(&self);
    *out = self;
    return status;
}

void http_lanes_close(http_lanes **self)
{
    if (!*self)
        return;
    for (lane *each = (*self)->lanes; each < (*self)->lanes + (*self)->count; each++) {
        close(each->socket);
        buffer_free(&each->head);
        buffer_free(&each->reply);
    }
    close((*self)->poller);
    free(*self);
    *self = NULL;
}
