#include "client/cli/status/watch.h"

#include "client/cli/output.h"
#include "client/cli/status/print.h"
#include "client/cli/status/screen.h"
#include "client/cli/status/view.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>
#include <zmq.h>

typedef struct {
    poller *source;
    int signals;
    bool json;
    bool redraws;
    bool ended;
    screen screen;
    poller_news news;
    time_t news_at;
    load_history history;
} watcher;

/* Signals arrive as events, so that every way out passes through screen_give_back(). */
static int catch_signals(sigset_t *before)
{
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(caught); i++) {
        struct sigaction action;
        sigaction(caught[i], NULL, &action);
        if (action.sa_handler != SIG_IGN) /* as under nohup */
            sigaddset(&set, caught[i]);
    }
    pthread_sigmask(SIG_BLOCK, &set, before);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

static void redraw(watcher *self)
{
    if (!self->screen.borrowed)
        screen_borrow(&self->screen);
    canvas picture = screen_canvas();
    if (!picture.shape.redraws) { /* the terminal has hung up */
        self->ended = true;
    } else if (self->history.reports == 0) {
        canvas_paragraph(&picture, STYLE_FAINT, bytes_of("Asking the cluster..."), 0);
    } else {
        struct tm local;
        char footer[64];
        strftime(footer, sizeof footer, "Updated %T. Press q to quit.",
                 localtime_r(&self->news_at, &local));
        view_draw_screen(&picture, &self->news.report, &self->history, footer);
    }
    if (!self->ended)
        screen_show(&picture);
    canvas_free(&picture);
}

static void take_signal(watcher *self)
{
    struct signalfd_siginfo caught;
    if (read(self->signals, &caught, sizeof caught) != sizeof caught)
        return;
    if (caught.ssi_signo == SIGTSTP) {
        screen_give_back(&self->screen);
        raise(SIGSTOP);
    } else if (caught.ssi_signo == SIGCONT) {
        screen_give_back(&self->screen); /* to borrow it afresh, as we may now be in front */
    } else if (caught.ssi_signo != SIGWINCH) {
        self->ended = true;
    }
}

static void take_key(watcher *self)
{
    char key;
    if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')
        self->ended = true;
}

static shoal_status take_news(watcher *self, shoal_error *error)
{
    shoal_status status = poller_receive(self->source, &self->news, error);
    if (status != SHOAL_OK)
        return status;
    self->news_at = time(NULL);
    if (!self->redraws) {
        if (!self->json && self->history.reports > 0)
            putchar('\n');
        status_print(&self->news, self->json);
        output_flush();
    }
    load_history_add(&self->history, &self->news.report);
    return SHOAL_OK;
}

static shoal_status take_events(watcher *self, shoal_error *error)
{
    enum { NEWS, SIGNAL, KEY };
    zmq_pollitem_t events[] = {
        [NEWS] = {.socket = poller_socket(self->source), .events = ZMQ_POLLIN},
        [SIGNAL] = {.fd = self->signals, .events = ZMQ_POLLIN},
        [KEY] = {.fd = STDIN_FILENO, .events = ZMQ_POLLIN},
    };
    if (zmq_poll(events, self->screen.has_keyboard ? KEY + 1 : KEY, -1) < 0)
        return errno == EINTR ? SHOAL_OK : error_system(error, errno, "wait for a report");
    if (events[KEY].revents)
        take_key(self);
    if (events[SIGNAL].revents)
        take_signal(self);
    return events[NEWS].revents ? take_news(self, error) : SHOAL_OK;
}

shoal_status status_watch(shoal **client, bool json, health_level *last, shoal_error *error)
{
    sigset_t mask_before;
    watcher self = {
        .signals = catch_signals(&mask_before),
        .json = json,
        .redraws = !json && terminal_at(STDOUT_FILENO).redraws,
    };
    if (self.signals < 0)
        return error_system(error, errno, "watch for signals");

    self.source = poller_start(client);
    shoal_status status = SHOAL_OK;
    while (status == SHOAL_OK && !self.ended && !output_failed()) {
        if (self.redraws)
            redraw(&self);
        if (!self.ended)
            status = take_events(&self, error);
    }
    *last = health_level_of(&self.news.report);
    screen_give_back(&self.screen);
    poller_stop(&self.source);
    load_history_free(&self.history);
    close(self.signals);
    pthread_sigmask(SIG_SETMASK, &mask_before, NULL);
    return status;
}
