/*
 * The load of `shoal bench`, for a peer that takes PUT and GET on a loopback port. Each connection
 * is kept open and has one request in flight. Prints a line of JSON for each phase.
 */
#include "client/cli/bench/load.h"
#include "src/base/memory.h"
#include "src/base/random.h"
#include "tests/bench/tool.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { REPLY_HEAD_MAX = 8192, EVENTS_MAX = 256, SILENCE_MAX_MS = 60000 };

typedef struct {
    int socket;
    bool busy;
    load_request request;

    char head[256];
    struct iovec unsent[2]; /* of the head and of the body */

    char *reply;
    size_t received;
    size_t body_at; /* 0 until the reply's head is whole */
    size_t body_size;
} lane;

typedef struct {
    load *work;
    int poller;
    lane *lanes;
    size_t lane_count;
    size_t reply_max;
} generator;

static void open_lane(const generator *self, lane *each, uint16_t port)
{
    const struct sockaddr_in peer = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct epoll_event edges = {.events = EPOLLIN | EPOLLOUT | EPOLLET, .data.ptr = each};
    each->reply = memory_new(self->reply_max + 1);
    each->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (each->socket < 0 || connect(each->socket, (const void *)&peer, sizeof peer) != 0 ||
        setsockopt(each->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        fcntl(each->socket, F_SETFL, O_NONBLOCK) != 0 ||
        epoll_ctl(self->poller, EPOLL_CTL_ADD, each->socket, &edges) != 0)
        err(EXIT_FAILURE, "connect to port %u", port);
}

static void send_rest(lane *self)
{
    const struct msghdr message = {.msg_iov = self->unsent, .msg_iovlen = COUNT_OF(self->unsent)};
    while (self->unsent[0].iov_len + self->unsent[1].iov_len > 0) {
        ssize_t sent = sendmsg(self->socket, &message, MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN)
            return;
        if (sent < 0)
            err(EXIT_FAILURE, "send");
        for (size_t i = 0; i < COUNT_OF(self->unsent); i++) {
            size_t gone = MIN((size_t)sent, self->unsent[i].iov_len);
            self->unsent[i].iov_base = (char *)self->unsent[i].iov_base + gone;
            self->unsent[i].iov_len -= gone;
            sent -= (ssize_t)gone;
        }
    }
}

static void send_request(lane *self)
{
    const load_request *request = &self->request;
    size_t body_size = request->is_write ? request->contents.size : 0;
    /* A type that is compressed already spares the peer from trying to compress noise. */
    int head_size = request->is_write
                        ? snprintf(self->head, sizeof self->head,
                                   "PUT %s HTTP/1.1\r\nHost: localhost\r\n"
                                   "Content-Type: image/jpeg\r\nContent-Length: %zu\r\n\r\n",
                                   request->path, body_size)
                        : snprintf(self->head, sizeof self->head,
                                   "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", request->path);
    self->unsent[0] = (struct iovec){self->head, (size_t)head_size};
    self->unsent[1] = (struct iovec){(void *)request->contents.data, body_size};
    self->received = self->body_at = 0;
    send_rest(self);
}

static void parse_head(lane *self)
{
    static const char field[] = "\r\ncontent-length:";
    char *end = memmem(self->reply, self->received, "\r\n\r\n", 4);
    if (!end)
        return;
    *end = '\0';
    const char *length = strcasestr(self->reply, field);
    if (!length && strcasestr(self->reply, "\r\ntransfer-encoding:"))
        errx(EXIT_FAILURE, "the peer's reply does not state its length");
    self->body_size = length ? strtoull(length + strlen(field), NULL, 10) : 0;
    self->body_at = (size_t)(end - self->reply) + 4;
}

/* Whether the reply is now whole. */
static bool receive_rest(lane *self, size_t reply_max)
{
    while (!self->body_at || self->received - self->body_at < self->body_size) {
        if (self->received == reply_max)
            errx(EXIT_FAILURE, "the peer's reply is over %zu bytes", reply_max);
        ssize_t size = read(self->socket, self->reply + self->received, reply_max - self->received);
        if (size < 0 && errno == EAGAIN)
            return false;
        if (size <= 0)
            errx(EXIT_FAILURE, "the peer closed a connection");
        self->received += (size_t)size;
        if (!self->body_at)
            parse_head(self);
    }
    return true;
}

/* Whether the lane has another request to send. */
static bool score_reply(lane *self, load *work)
{
    bytes status_line = bytes_at(self->reply, strcspn(self->reply, "\r"));
    if (!bytes_starts_with(status_line, bytes_of("HTTP/1.1 2")))
        return load_fail(work, &self->request, SHOAL_IO, status_line);
    return load_succeed(work, &self->request,
                        bytes_at(self->reply + self->body_at, self->body_size));
}

static void serve(const generator *self, lane *each, uint32_t events)
{
    send_rest(each);
    if (!(events & EPOLLIN) || !receive_rest(each, self->reply_max))
        return;
    each->busy = score_reply(each, self->work);
    if (each->busy)
        send_request(each);
}

static load_score run_phase(const generator *self, bool writing, uint64_t duration_ms)
{
    size_t busy = 0;
    load_begin(self->work, writing, duration_ms);
    for (lane *each = self->lanes; each < self->lanes + self->lane_count; each++) {
        each->busy = load_next(self->work, &each->request);
        busy += each->busy;
        if (each->busy)
            send_request(each);
    }
    while (busy > 0) {
        struct epoll_event events[EVENTS_MAX];
        int count =
            TEMP_FAILURE_RETRY(epoll_wait(self->poller, events, EVENTS_MAX, SILENCE_MAX_MS));
        if (count <= 0)
            errx(EXIT_FAILURE, "the peer has stopped answering");
        for (int i = 0; i < count; i++) {
            lane *each = events[i].data.ptr;
            if (!each->busy)
                continue;
            serve(self, each, events[i].events);
            busy -= !each->busy;
        }
    }
    return load_end(self->work);
}

static void report(const char *phase, load_score score)
{
    if (score.failed || !score.succeeded)
        errx(EXIT_FAILURE, "%" PRIu64 " %ss succeeded and %" PRIu64 " failed: %s", score.succeeded,
             phase, score.failed, score.first_failure.message);
    printf("{\"phase\": \"%s\", \"files\": %" PRIu64 ", \"files_per_s\": %.2f}\n", phase,
           score.succeeded, (double)score.succeeded / score.seconds);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        errx(EXIT_FAILURE, "usage: http_load PORT SIZE IN_FLIGHT MILLISECONDS");
    uint16_t port = (uint16_t)tool_number(argv[1], 1, UINT16_MAX);
    size_t size_bytes = tool_number(argv[2], 0, 1 << 30);
    uint64_t duration_ms = tool_number(argv[4], 1, UINT32_MAX);
    generator self = {.poller = epoll_create1(0),
                      .lane_count = tool_number(argv[3], 1, 1 << 16),
                      .reply_max = size_bytes + REPLY_HEAD_MAX};

    char root[LOAD_ROOT_SIZE];
    snprintf(root, sizeof root, "/bench-%016" PRIx64, random_id());
    shoal_error error;
    tool_require(load_new(root, size_bytes, &self.work, &error), &error);
    self.lanes = memory_new(self.lane_count * sizeof *self.lanes);
    for (size_t i = 0; i < self.lane_count; i++)
        open_lane(&self, &self.lanes[i], port);

    report("write", run_phase(&self, true, duration_ms));
    report("read", run_phase(&self, false, duration_ms));

    for (size_t i = 0; i < self.lane_count; i++)
        free(self.lanes[i].reply);
    free(self.lanes);
    load_destroy(&self.work);
    return EXIT_SUCCESS;
}
