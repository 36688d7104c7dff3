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

typedef struct scribe scribe;

scribe *scribe_new(term *office, const etcd_link *model, const failover_settings *settings,
                   position head);
void scribe_destroy(scribe **self); /* accepts a pointer to NULL */

/* A store_journal_writer. STATUS_STANDBY if the batch is not in the journal and never will be. */
shoal_status scribe_write(void *self, store_stamp stamp, bytes encoded, shoal_error *error);

/* The number of the latest batch that it has written. Any thread. */
uint64_t scribe_batch_number(const scribe *self);

/* Gives the batch that a record stands for, fetching its pieces. */
shoal_status scribe_read(etcd_link *link, const batch_record *record, buffer *encoded,
                         shoal_error *error);
