/*
 * Writes a leader's batches to etcd, compressed, and in pieces if they are large.
 *
 * Batch n is written on condition that the term is the latest and that the head is n - 1, so it is
 * safe to send again until etcd says what became of it. If etcd never does, the term ends: no other
 * batch is ever offered for that number, and the next leader finds this one there or not at all.
 */
#pragma once

#include "nodes/namenode/failover/term.h"
#include "nodes/namenode/store.h"

typedef struct etcd_journal etcd_journal;

etcd_journal *etcd_journal_new(term *office, const etcd_link *model,
                               const failover_settings *settings, position head);
void etcd_journal_destroy(etcd_journal **self); /* accepts a pointer to NULL */

/* A store_journal_writer. STATUS_STANDBY if the batch is not in the journal and never will be. */
shoal_status etcd_journal_write(void *self, store_stamp stamp, bytes encoded, shoal_error *error);

/* The number of the latest batch that it has written. Any thread. */
uint64_t etcd_journal_batch_number(const etcd_journal *self);

/* Gives the batch that a record stands for, fetching its pieces. */
shoal_status etcd_journal_read(etcd_link *link, const batch_record *record, buffer *encoded,
                               shoal_error *error);
