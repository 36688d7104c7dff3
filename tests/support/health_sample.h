/* What a poll of a healthy cluster finds, for tests to spoil and then judge. */
#pragma once

#include "client/lib/health/judge.h"

enum { HEALTH_SAMPLE_NODES_MAX = 40 };

/* Node 0 is the NameNode, node n is "datanodeN", and the last is a broker. */
typedef struct {
    node_status nodes[HEALTH_SAMPLE_NODES_MAX];
    node_probe probes[HEALTH_SAMPLE_NODES_MAX];
    health_findings findings;
    health_report report;
    arena memory;
} health_sample;

/* For cmocka. `*state` starts with three DataNodes. */
int health_sample_setup(void **state);
int health_sample_teardown(void **state);
#define HEALTH_TEST(test) \
    cmocka_unit_test_setup_teardown(test, health_sample_setup, health_sample_teardown)

void health_sample_reset(health_sample *self, size_t datanodes);

/* Makes node 0 the leader, and gives the number of its standby. */
size_t health_sample_add_standby(health_sample *self);

/* The NameNode knows that the node is in this state, so the poll did not ask it. */
void health_sample_lose(health_sample *self, size_t node, const char *state);

const health_report *health_sample_judge(health_sample *self);
