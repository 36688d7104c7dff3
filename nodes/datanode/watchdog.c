#include "nodes/datanode/watchdog.h"

#include "nodes/datanode/reporter.h"
#include "nodes/datanode/timed_disk.h"
#include "src/base/clock.h"
#include "src/base/log.h"
#include "src/base/text.h"
#include "src/base/ticker.h"

#include <stdlib.h>

enum { TICKS_PER_TIMEOUT = 8 };

struct watchdog {
    ticker thread;
};

static void check(datanode *node, folder *home)
{
    home->hanging = timed_disk_tick(home->disk) > TICKS_PER_TIMEOUT;
    if (!home->hanging || home->state != FOLDER_SERVING)
        return;
    shoal_error problem;
    error_format(&problem, SHOAL_TIMEOUT, "it has not answered for over %s",
                 text_duration(node->settings->disk_timeout_ms).text);
    folder_set_state(home, FOLDER_HUNG, folder_id(home), &problem);
    catalog_retire_folder(node->catalog, home);
    reporter_hasten(node->reporter);
    log_error("the data folder %s is out of service: %s",
              text_quote(bytes_of(home->disk->path)).text, problem.message);
}

static int64_t check_all(void *context)
{
    datanode *node = context;
    for (size_t i = 0; i < node->folder_count; i++)
        check(node, &node->folders[i]);
    return (int64_t)node->settings->disk_timeout_ms * US_PER_MS / TICKS_PER_TIMEOUT;
}

shoal_status watchdog_start(datanode *node, watchdog **out, shoal_error *error)
{
    *out = NULL;
    if (node->settings->disk_timeout_ms == 0)
        return SHOAL_OK;
    watchdog *self = memory_new(sizeof *self);
    shoal_status status = ticker_start(&self->thread, "watchdog", check_all, node, error);
    if (status == SHOAL_OK)
        *out = self;
    else
        free(self);
    return status;
}

void watchdog_stop(watchdog **self)
{
    if (!*self)
        return;
    ticker_stop(&(*self)->thread);
    free(*self);
    *self = NULL;
}
