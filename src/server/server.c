#include "src/server/server.h"

#include "src/net/address.h"

#include <sched.h>

enum { THREADS_MAX = 128 };

const setting server_setting_table[] = {
    {"listen", SETTING_ADDRESS, offsetof(server_settings, listen), .required = true},
    {"advertise", SETTING_ADDRESS, .offset = offsetof(server_settings, advertise)},
    {"processors", SETTING_NUMBER, offsetof(server_settings, processors), .min = 1,
     .max = THREADS_MAX},
    {"workers", SETTING_NUMBER, offsetof(server_settings, workers), .min = 1, .max = THREADS_MAX},
    {"queue_size", SETTING_SIZE, offsetof(server_settings, queue_bytes), "96M", .min = 1 << 20},
    {0},
};

static uint64_t core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint64_t)CPU_COUNT(&cores) : 1;
}

static shoal_status check_listen(config *file, const server_settings *self, shoal_error *error)
{
    address where;
    socket_address resolved;
    shoal_error cause;
    if (address_parse(bytes_of(self->listen), &where, &cause) != SHOAL_OK ||
        address_resolve(&where, 0, &resolved, &cause) != SHOAL_OK)
        return config_reject(file, "listen", error, "%s", cause.message);
    if (!socket_address_is_loopback(&resolved))
        return config_reject(file, "listen", error,
                             "expected a loopback address such as 127.0.0.1, because traffic is "
                             "not encrypted, but found %s",
                             self->listen);
    return SHOAL_OK;
}

shoal_status server_settings_finish(config *file, server_settings *self, shoal_error *error)
{
    /* Each processor comes with one of libzmq's I/O threads. Workers mostly wait for the disk. */
    if (!self->processors)
        self->processors = MIN(howmany(core_count(), 4), 16);
    if (!self->workers)
        self->workers = MIN(4 * core_count(), 64);
    shoal_status status = check_listen(file, self, error);
    if (!self->advertise)
        self->advertise = self->listen;
    return status;
}
