#include "client/cli/setup/etcd_config.h"

#include "client/cli/setup/certificates.h"
#include "src/base/buffer.h"

#include <assert.h>
#include <stdio.h>

void etcd_plan_add(etcd_plan *self, const char *reached_at, const char *listens_on, unsigned port)
{
    assert(self->count < ETCD_MEMBERS_MAX);
    etcd_member *added = &self->members[self->count++];
    *added = (etcd_member){.reached_at = reached_at, .listens_on = listens_on, .port = port};
    snprintf(added->name, sizeof added->name, "etcd%u", (unsigned)self->count);
}

static char *finish_text(buffer *text)
{
    *buffer_reserve(text, 1) = 0;
    return (char *)text->data;
}

static void print_addresses(buffer *text, const etcd_plan *self, const etcd_member *member)
{
    const char *scheme = self->plain ? "http" : "https";
    buffer_print(text, "listen-client-urls: '%s://%s:%u'\nadvertise-client-urls: '%s://%s:%u'\n",
                 scheme, member->listens_on, member->port, scheme, member->reached_at,
                 member->port);
    buffer_print(
        text, "listen-peer-urls: '%s://%s:%u'\ninitial-advertise-peer-urls: '%s://%s:%u'\n", scheme,
        member->listens_on, member->port + 1, scheme, member->reached_at, member->port + 1);
    for (const etcd_member *each = self->members; each < self->members + self->count; each++)
        buffer_print(text, "%s%s=%s://%s:%u", each == self->members ? "initial-cluster: '" : ",",
                     each->name, scheme, each->reached_at, each->port + 1);
    buffer_print(text, "'\n");
}

static void print_security(buffer *text, const char *side)
{
    buffer_print(text,
                 "%s-transport-security:\n"
                 "  client-cert-auth: true\n"
                 "  trusted-ca-file: " CERTIFICATE_AUTHORITY ".crt\n"
                 "  cert-file: " CERTIFICATE_MACHINE ".crt\n"
                 "  key-file: " CERTIFICATE_MACHINE ".key\n",
                 side);
}

/* In YAML's single quotes, a quote is doubled and nothing else is special. */
static void print_quoted(buffer *text, const char *value)
{
    buffer_print(text, "'");
    for (; *value; value++)
        buffer_print(text, "%c%s", *value, *value == '\'' ? "'" : "");
    buffer_print(text, "'\n");
}

char *etcd_member_config(const etcd_plan *self, size_t index, const char *data_dir)
{
    buffer text = {0};
    buffer_print(&text,
                 "# Run `etcd --config-file` on this file, in this folder.\nname: %s\ndata-dir: ",
                 self->members[index].name);
    print_quoted(&text, data_dir);
    print_addresses(&text, self, &self->members[index]);
    if (!self->plain) {
        buffer_print(&text, "\n# Whoever can reach etcd can change every name, so both ports "
                            "demand a certificate.\n");
        print_security(&text, "client");
        print_security(&text, "peer");
    }
    buffer_print(
        &text, "\n# The NameNodes speak JSON to it.\nenable-grpc-gateway: true\nenable-v2: false\n"
               "# It keeps this many of the journal's batches in memory.\nsnapshot-count: 2000\n"
               "# Its elections must end well within the NameNodes' failover_after.\n"
               "heartbeat-interval: 50\nelection-timeout: 500\n"
               "# A member that returns does not force an election.\npre-vote: true\n"
               "logger: zap\nlog-level: warn\n");
    return finish_text(&text);
}

char *etcd_namenode_settings(const etcd_plan *self)
{
    buffer text = {0};
    for (size_t i = 0; i < self->count; i++)
        buffer_print(&text, "%s%s:%u", i ? ", " : "etcd = ", self->members[i].reached_at,
                     self->members[i].port);
    buffer_print(&text, "\n%s",
                 self->plain ? ""
                             : "etcd_ca = " CERTIFICATE_AUTHORITY ".crt\n"
                               "etcd_cert = " CERTIFICATE_MACHINE ".crt\n"
                               "etcd_key = " CERTIFICATE_MACHINE ".key\n");
    return finish_text(&text);
}
