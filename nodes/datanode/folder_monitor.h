/*
 * The thread that looks after one data folder: brings it into service, keeps its identity and its
 * room up to date, and takes it out when it fails or is wiped.
 *
 * It never gives a folder an identity by itself: only the NameNode knows whether an empty folder is
 * a new disk or one that is not mounted.
 */
#pragma once

#include "nodes/datanode/node.h"

typedef struct folder_monitor folder_monitor;

/* Opens the folder first. One that cannot be used is only left out of service, unless someone else
 * has it (SHOAL_BUSY) or it is another node's or too new (SHOAL_INVALID). */
shoal_status folder_monitor_start(datanode *node, folder *home, folder_monitor **out,
                                  shoal_error *error);
void folder_monitor_destroy(folder_monitor **self);

/* These three return at once. */

/* The node's standing has changed, and should be written soon. */
void folder_monitor_wake(folder_monitor *self);

/* Tells it how a disk call ended. If that may be the disk's fault, the disk is put to a test. */
void folder_monitor_suspect(folder_monitor *self, shoal_status outcome);

/* The NameNode says whether a folder that was reported as blank is new. If so it is taken in, and
 * if not the log says what to do. */
void folder_monitor_settle_blank(folder_monitor *self, bool is_new);

/* These two wait for the disk. */

/* Makes the node's standing durable in this folder. SHOAL_UNAVAILABLE while the folder's own mark
 * is pending. */
shoal_status folder_monitor_remember(folder_monitor *self, shoal_error *error);

/* Takes back, as a new disk, a folder that is out of service. Its replicas are kept. */
shoal_status folder_monitor_adopt(folder_monitor *self, shoal_error *error);
