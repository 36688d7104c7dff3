/* The settings of the etcd that NameNodes fail over with, and the lines that point them at it. */
#pragma once

#include "src/net/address.h"

enum { ETCD_MEMBERS_MAX = 5 };

typedef struct {
    char name[16];
    const char *reached_at; /* as in an address: an IPv6 one has its brackets */
    const char *listens_on;
    unsigned port; /* for the NameNodes; the other members use the next */
} etcd_member;

typedef struct {
    etcd_member members[ETCD_MEMBERS_MAX];
    size_t count;
    bool plain; /* or else it speaks only TLS, and only to holders of certificates.h's */
} etcd_plan;

/* Names it "etcd1", "etcd2" and so on. The texts must last as long as the plan. */
void etcd_plan_add(etcd_plan *self, const char *reached_at, const char *listens_on, unsigned port);

/* For `etcd --config-file`, run in the folder that has the certificates. Free it. */
char *etcd_member_config(const etcd_plan *self, size_t index, const char *data_dir);

/* For a NameNode's config in such a folder. Free it. */
char *etcd_namenode_settings(const etcd_plan *self);
