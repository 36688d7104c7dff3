#include "nodes/namenode/cluster/settings.h"

#include "src/protocol/chunks.h"

#include <inttypes.h>

#define AT(member) offsetof(cluster_settings, member)

const setting cluster_setting_table[] = {
    {"replicas", SETTING_NUMBER, AT(replicas), "3", .min = 1, .max = REPLICAS_MAX},
    {"min_replicas", SETTING_NUMBER, AT(min_replicas), .min = 1, .max = REPLICAS_MAX},
    {"heartbeat", SETTING_DURATION, AT(heartbeat_ms), "1s", .min = 20, .max = 60000},
    {"start_grace", SETTING_DURATION, AT(start_grace_ms), "2s", .max = 600000},
    {"dead_after", SETTING_DURATION, AT(dead_after_ms), "10m", .min = 100, .max = YEAR_MS},
    {"volume_size", SETTING_SIZE, AT(volume_size_bytes), "1G", .min = CHUNK_MAX, .max = 1 << 30},
    {"volume_slots", SETTING_NUMBER, AT(volume_slots), "262144", .min = 16,
     .max = VOLUME_SLOTS_MAX},
    {"lease_time", SETTING_DURATION, AT(lease_ms), "10s", .min = 100, .max = 600000},
    {"scrub_period", SETTING_DURATION, AT(scrub_period_ms), "14d", .min = 100, .max = YEAR_MS},
    {"tidy_after", SETTING_DURATION, AT(tidy_after_ms), "5s", .min = 10, .max = YEAR_MS},
    {"repairs_per_node", SETTING_NUMBER, AT(repairs_per_node), "2", .min = 1, .max = 16},
    {0},
};

shoal_status cluster_settings_finish(config *file, cluster_settings *self, shoal_error *error)
{
    if (self->min_replicas == 0)
        self->min_replicas = self->replicas / 2 + 1;
    if (self->min_replicas > self->replicas)
        return config_reject(file, "min_replicas", error,
                             "expected at most replicas (%" PRIu64 "), but found %" PRIu64,
                             self->replicas, self->min_replicas);
    return SHOAL_OK;
}
