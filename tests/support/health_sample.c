#include "tests/support/health_sample.h"

#include <stdio.h>
#include <stdlib.h>

static bytes numbered(health_sample *self, const char *stem, size_t number)
{
    char text[64];
    snprintf(text, sizeof text, "%s%zu", stem, number);
    return arena_copy(&self->memory, bytes_of(text));
}

static void reset_node(health_sample *self, size_t index, const char *role, bytes name)
{
    self->nodes[index] = (node_status){
        .name = name,
        .role = bytes_of(role),
        .state = bytes_of("up"),
        .peer.address = numbered(self, "127.0.0.1:", 7610 + index),
    };
    self->probes[index] = (node_probe){.stats = {.version = bytes_of("0.1.0"),
                                                 .requests_per_s = 12500,
                                                 .bytes_per_s = 50 << 20,
                                                 .p50_us = 850,
                                                 .p99_us = 4200,
                                                 .queue_depth = 7}};
}

void health_sample_reset(health_sample *self, size_t datanodes)
{
    reset_node(self, 0, "namenode", bytes_of("namenode"));
    for (size_t i = 1; i <= datanodes; i++) {
        reset_node(self, i, "datanode", numbered(self, "datanode", i));
        node_status *node = &self->nodes[i];
        node->rack = numbered(self, "rack", i);
        node->total_bytes = UINT64_C(100) << 30;
        node->used_bytes = UINT64_C(3) << 29;
        node->free_bytes = UINT64_C(90) << 30;
        node->fullest_disk_percent = 10;
        node->volumes = 12;
    }
    reset_node(self, datanodes + 1, "broker", bytes_of("broker1"));
    self->findings = (health_findings){
        .namenode = self->nodes[0].peer.address,
        .cluster = {.replicas = 3,
                    .write_copies = 3,
                    .files = 1234567,
                    .bytes = UINT64_C(3) << 29,
                    .volumes = 12,
                    .metadata_copies = 3,
                    .nodes = {self->nodes, datanodes + 2}},
        .probes = self->probes,
    };
}

size_t health_sample_add_standby(health_sample *self)
{
    size_t index = self->findings.cluster.nodes.count++;
    reset_node(self, index, "namenode", bytes_of("namenode2"));
    self->nodes[0].duty = bytes_of("leader");
    self->nodes[index].duty = bytes_of("standby");
    return index;
}

void health_sample_lose(health_sample *self, size_t node, const char *state)
{
    self->nodes[node].state = bytes_of(state);
    self->nodes[node].silent_ms = 42000;
    self->probes[node].status = SHOAL_CANCELLED;
}

const health_report *health_sample_judge(health_sample *self)
{
    health_judge(&self->findings, &self->memory, &self->report);
    return &self->report;
}

int health_sample_setup(void **state)
{
    health_sample *self = *state = memory_new(sizeof *self);
    arena_init(&self->memory, 4096);
    health_sample_reset(self, 3);
    return 0;
}

int health_sample_teardown(void **state)
{
    health_sample *self = *state;
    arena_free(&self->memory);
    free(self);
    return 0;
}
