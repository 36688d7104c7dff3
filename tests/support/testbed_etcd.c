/* A testbed's etcd, with the settings that `shoal init` writes, and its several NameNodes. */
#include "tests/support/testbed_internal.h"

#include "client/cli/setup/certificates.h"
#include "client/cli/setup/etcd_config.h"
#include "tests/support/ports.h"

#include <stdio.h>
#include <stdlib.h>

void testbed_add_etcd(testbed *self, unsigned members, bool tls)
{
    assert_int_equal(self->etcd_count, 0);
    shoal_error error;
    if (tls) {
        ASSERT_OK(certificate_create_authority(self->folder, &error), &error);
        ASSERT_OK(certificate_issue(self->folder, "127.0.0.1", self->folder, &error), &error);
    }
    etcd_plan plan = {.plain = !tls};
    uint16_t first_port = ports_reserve_block();
    for (unsigned i = 0; i < members; i++)
        etcd_plan_add(&plan, "127.0.0.1", "127.0.0.1", first_port + 2 * i);
    for (unsigned i = 0; i < members; i++) {
        testbed_node *member = testbed_new_node(self, "etcd", i + 1, plan.members[i].port);
        self->etcd[self->etcd_count++] = member;
        char *config = etcd_member_config(&plan, i, member->name);
        scratch_write(member->config.text, bytes_of(config));
        free(config);
    }
    self->etcd_settings = etcd_namenode_settings(&plan);
    self->etcd_has_tls = tls;
}

subprocess_result testbed_ask_etcd(testbed_node *member, const char *path, const char *json)
{
    static const char authority[] = CERTIFICATE_AUTHORITY ".crt";
    static const char certificate[] = CERTIFICATE_MACHINE ".crt";
    static const char key[] = CERTIFICATE_MACHINE ".key";
    testbed *bed = member->bed;
    char *url = memory_format("http%s://%s%s", bed->etcd_has_tls ? "s" : "", member->address, path);
    const char *const *arguments = WORDS("curl", "--silent", "--show-error", "--fail-with-body",
                                         "--noproxy", "*", "--max-time", "5", "--cacert", authority,
                                         "--cert", certificate, "--key", key, "--data", json, url);
    subprocess_result result =
        subprocess_run(&(subprocess_plan){.arguments = arguments, .folder = bed->folder});
    free(url);
    return result;
}

bool testbed_etcd_serves(testbed_node *member)
{
    subprocess_result result = testbed_ask_etcd(member, "/v3/kv/range", "{\"key\": \"AA==\"}");
    bool serves = result.status == 0;
    subprocess_result_free(&result);
    return serves;
}

void testbed_launch_etcd(testbed *self)
{
    for (size_t i = 0; i < self->etcd_count; i++)
        if (!self->etcd[i]->process.pid)
            testbed_spawn(self->etcd[i]);
    for (size_t i = 0; i < self->etcd_count; i++)
        if (testbed_active(self->etcd[i]))
            WAIT_UNTIL(testbed_answers(self->etcd[i]));
}

bool testbed_leads(testbed_node *node)
{
    leader_result answer;
    return testbed_active(node) && !node->cut_off &&
           testbed_call(node, &op_leader, NULL, &answer, NULL) == SHOAL_OK && answer.leads;
}

bool testbed_find_leader(testbed *self)
{
    for (size_t i = 0; i < self->namenode_count; i++) {
        if (testbed_leads(self->namenodes[i])) {
            self->namenode = self->namenodes[i];
            return true;
        }
    }
    return false;
}

testbed_node *testbed_leader(testbed *self)
{
    WAIT_UNTIL(testbed_find_leader(self));
    return self->namenode;
}
