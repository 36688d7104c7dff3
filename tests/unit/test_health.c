#include "src/net/rpc.h"
#include "tests/support/health_sample.h"
#include "tests/support/test.h"

/* Every text in these reports is terminated. */
static const char *text(bytes value)
{
    return value.data ? (const char *)value.data : "(absent)";
}

static void assert_verdict(health_sample *sample, const char *health, const char *summary,
                           const char *advice)
{
    const health_report *report = health_sample_judge(sample);
    ASSERT_CONTAINS(text(report->summary), summary);
    ASSERT_CONTAINS(text(report->advice), advice);
    assert_string_equal(text(report->health), health);
    assert_string_equal(health_level_name(health_level_of(report)), health);
}

static const char *state_of(const health_sample *sample, size_t node)
{
    return text(sample->report.nodes.items[node].state);
}

static void sound_cluster_is_ok(void **state)
{
    health_sample *sample = *state;
    assert_verdict(sample, "ok", "Your data is safe: every file has 3 copies", "(absent)");
    assert_int_equal(sample->report.problems.count, 0);
    assert_int_equal(sample->report.files.value, 1234567);
    assert_int_equal(sample->report.nodes.items[1].p99_us.value, 4200);
}

static void single_copy_is_not_called_safe(void **state)
{
    health_sample *sample = *state;
    sample->findings.cluster.replicas = sample->findings.cluster.write_copies = 1;
    assert_verdict(sample, "ok", "a failed disk would lose files", "(absent)");
}

static void killed_node_is_down_before_the_namenode_knows(void **state)
{
    health_sample *sample = *state;
    sample->probes[2].status = SHOAL_UNAVAILABLE;
    assert_verdict(sample, "degraded", "Your data is safe, but datanode2 is down.", "Start it");
    assert_string_equal(state_of(sample, 2), "down");
    assert_false(sample->report.nodes.items[2].requests_per_s.present);
}

static void frozen_node_is_silent(void **state)
{
    health_sample *sample = *state;
    sample->probes[1].status = SHOAL_TIMEOUT;
    assert_verdict(sample, "degraded", "datanode1 is not answering", "frozen");
    assert_string_equal(state_of(sample, 1), "silent");
}

static void lost_standby_degrades_health_and_lag_alone_does_not(void **state)
{
    health_sample *sample = *state;
    size_t standby = health_sample_add_standby(sample);
    sample->nodes[standby].lag_batches = 900;
    assert_verdict(sample, "ok", "Your data is safe:", "(absent)");
    assert_string_equal(text(sample->report.leader), "namenode");
    assert_int_equal(sample->report.nodes.items[standby].lag_batches.value, 900);

    sample->probes[standby].status = SHOAL_UNAVAILABLE;
    assert_verdict(sample, "degraded", "namenode2 is down", "catches up");
    assert_false(sample->report.nodes.items[standby].lag_batches.present);

    sample->probes[standby].status = SHOAL_OK;
    sample->findings.cluster.failover_problem = bytes_of("etcd at e:1 is down");
    assert_verdict(sample, "degraded", "failover is at risk: etcd at e:1 is down.", "etcd");
}

static void without_a_leader_each_namenode_is_shown_as_it_answers(void **state)
{
    health_sample *sample = *state;
    size_t standby = health_sample_add_standby(sample);
    sample->findings.failure = (shoal_error){SHOAL_UNAVAILABLE, RPC_NO_LEADER ": b:1 stands by"};
    sample->probes[0].status = SHOAL_UNAVAILABLE;
    assert_verdict(sample, "unreachable", "no NameNode leads: b:1 stands by.", "etcd");
    assert_null(sample->report.leader.data);
    assert_string_equal(state_of(sample, 0), "down");
    assert_string_equal(state_of(sample, standby), "up");
}

static void lagging_metadata_copy_degrades_health_and_paused_reclaiming_does_not(void **state)
{
    health_sample *sample = *state;
    sample->findings.cluster.reclaim_paused = true;
    assert_verdict(sample, "ok", "Your data is safe, but no space is being freed",
                   "reclaim resume");
    assert_true(sample->report.reclaim_paused);
    sample->findings.cluster.metadata_problem = bytes_of("the metadata copy is 9 s behind");
    assert_verdict(sample, "degraded", "but the metadata copy is 9 s behind.", "NameNode's disk");
}

static void losing_as_many_nodes_as_copies_is_never_called_safe(void **state)
{
    health_sample *sample = *state;
    health_sample_reset(sample, 6);
    health_sample_lose(sample, 1, "down");
    sample->probes[2].status = SHOAL_UNAVAILABLE;
    assert_verdict(sample, "degraded", "datanode1 and datanode2 are down", "Start them");
    sample->probes[3].status = SHOAL_TIMEOUT;
    assert_verdict(sample, "critical", "may be unreadable: 3 DataNodes are out of reach", "back");
}

static void namenode_is_believed_once_it_knows_of_every_loss(void **state)
{
    health_sample *sample = *state;
    health_sample_reset(sample, 9);
    for (size_t i = 1; i <= 5; i++)
        health_sample_lose(sample, i, "down");
    assert_verdict(sample, "degraded", "datanode1, datanode2, datanode3 and 2 more are down", "");
}

static void drained_node_may_be_off(void **state)
{
    health_sample *sample = *state;
    health_sample_reset(sample, 4);
    sample->nodes[4].state = bytes_of("drained");
    sample->probes[4].status = SHOAL_UNAVAILABLE;
    assert_verdict(sample, "ok", "safe", "(absent)");
    sample->nodes[4].state = bytes_of("draining");
    assert_verdict(sample, "degraded", "datanode4 is down", "");
}

static void lost_broker_and_dead_node_can_be_forgotten(void **state)
{
    health_sample *sample = *state;
    health_sample_lose(sample, 4, "down");
    assert_verdict(sample, "degraded", "broker1 is down", "shoal node forget broker1");
    health_sample_reset(sample, 4);
    health_sample_lose(sample, 2, "dead");
    assert_verdict(sample, "degraded", "datanode2 is down and", "shoal node forget datanode2");
}

static void disk_is_a_worry_only_over_ninety_percent(void **state)
{
    health_sample *sample = *state;
    sample->nodes[3].fullest_disk_percent = 90;
    assert_verdict(sample, "ok", "safe", "(absent)");
    sample->nodes[3].fullest_disk_percent = 91;
    assert_verdict(sample, "degraded", "datanode3 is short of space", "Free some space");
}

static void failed_disk_is_named(void **state)
{
    health_sample *sample = *state;
    bytes problem = bytes_of("disk '/b' has failed.");
    sample->nodes[1].problems = (text_list){&problem, 1};
    assert_verdict(sample, "degraded", "datanode1 has a fault: disk '/b' has failed.",
                   "replace-disk datanode1");
}

static void refused_node_is_a_fault_but_not_a_loss(void **state)
{
    health_sample *sample = *state;
    health_sample_reset(sample, 4);
    bytes problem = bytes_of("it belongs to another cluster");
    sample->nodes[4].state = bytes_of("refused");
    sample->nodes[4].problems = (text_list){&problem, 1};
    sample->probes[4].status = SHOAL_UNAVAILABLE;
    assert_verdict(sample, "degraded", "datanode4 is refused: it belongs", "correct its config");
    assert_int_equal(sample->report.problems.count, 0);
}

static void short_copies_say_whether_repair_can_help(void **state)
{
    health_sample *sample = *state;
    sample->findings.cluster.under_replicated = 1;
    assert_verdict(sample, "degraded", "1 volume has fewer than 3 good copies", "nothing to do");
    health_sample_reset(sample, 2);
    sample->findings.cluster.write_copies = 2;
    assert_verdict(sample, "degraded", "new files get only 2 of their 3 copies", "Add a DataNode");
}

static void gravest_problem_leads_and_the_rest_follow(void **state)
{
    health_sample *sample = *state;
    health_sample_lose(sample, 1, "down");
    sample->findings.cluster.write_problem = bytes_of("too few DataNodes are up");
    assert_verdict(sample, "critical", "can be read, but writes fail: too few", "Bring back");
    sample->findings.cluster.missing = 2;
    assert_verdict(sample, "critical", "cannot be read: 2 volumes have", "shoal check --missing");
    assert_int_equal(sample->report.problems.count, 2);
    ASSERT_CONTAINS(text(sample->report.problems.items[0]), "writes fail");
    assert_string_equal(text(sample->report.problems.items[1]), "datanode1 is down.");
}

static void refusing_namenode_is_critical_and_gives_no_counts(void **state)
{
    health_sample *sample = *state;
    sample->findings.cluster.refusal = bytes_of("its metadata is empty. Restore it.");
    assert_verdict(sample, "critical", "its metadata is empty. Restore it.", "(absent)");
    assert_false(sample->report.files.present);
}

static void without_the_namenode_nodes_speak_for_themselves(void **state)
{
    health_sample *sample = *state;
    sample->findings.failure.status = SHOAL_UNAVAILABLE;
    sample->probes[0].status = SHOAL_CANCELLED;
    sample->nodes[1].state = bytes_of("down");
    sample->probes[2].status = SHOAL_UNAVAILABLE;
    assert_verdict(sample, "unreachable", "the NameNode at 127.0.0.1:7610 is down", "Start it");
    assert_string_equal(state_of(sample, 0), "down");
    assert_string_equal(state_of(sample, 1), "up");
    assert_string_equal(state_of(sample, 2), "down");
    assert_false(sample->report.volumes.missing.present);
}

static void estimate_needs_a_rate(void **state)
{
    health_sample *sample = *state;
    sample->findings.cluster.repair_volumes = 2;
    sample->findings.cluster.repair_bytes = 1001;
    assert_false(health_sample_judge(sample)->repair.estimate_ms.present);
    sample->findings.cluster.repair_bytes_per_s = 100;
    assert_int_equal(health_sample_judge(sample)->repair.estimate_ms.value, 11000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        HEALTH_TEST(sound_cluster_is_ok),
        HEALTH_TEST(single_copy_is_not_called_safe),
        HEALTH_TEST(killed_node_is_down_before_the_namenode_knows),
        HEALTH_TEST(frozen_node_is_silent),
        HEALTH_TEST(lost_standby_degrades_health_and_lag_alone_does_not),
        HEALTH_TEST(without_a_leader_each_namenode_is_shown_as_it_answers),
        HEALTH_TEST(lagging_metadata_copy_degrades_health_and_paused_reclaiming_does_not),
        HEALTH_TEST(losing_as_many_nodes_as_copies_is_never_called_safe),
        HEALTH_TEST(namenode_is_believed_once_it_knows_of_every_loss),
        HEALTH_TEST(drained_node_may_be_off),
        HEALTH_TEST(lost_broker_and_dead_node_can_be_forgotten),
        HEALTH_TEST(disk_is_a_worry_only_over_ninety_percent),
        HEALTH_TEST(failed_disk_is_named),
        HEALTH_TEST(refused_node_is_a_fault_but_not_a_loss),
        HEALTH_TEST(short_copies_say_whether_repair_can_help),
        HEALTH_TEST(gravest_problem_leads_and_the_rest_follow),
        HEALTH_TEST(refusing_namenode_is_critical_and_gives_no_counts),
        HEALTH_TEST(without_the_namenode_nodes_speak_for_themselves),
        HEALTH_TEST(estimate_needs_a_rate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
