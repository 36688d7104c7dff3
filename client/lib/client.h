/*
 * A client's parts. The job queue and the read budget are shared between threads, the settings
 * never change, and everything else belongs to the client's own thread.
 */
#pragma once

#include "client/lib/job_queue.h"
#include "client/lib/read/budget.h"
#include "client/lib/read/chunk_read.h"
#include "client/lib/write/change.h"
#include "client/lib/write/payload.h"
#include "src/net/loop_thread.h"

struct shoal {
    unsigned process;
    uint32_t timeout_ms;
    bool reads_local_volumes;
    namenode_settings namenode_at;

    job_queue queue;
    read_budget budget;

    loop_thread thread;
    loop *events;
    task cancel_all;
    rpc *calls;
    rpc_host *namenode;

    job_set jobs;
    path_locks locks;
    change_log changes;
    table datanodes;
    lease_supply leases;
    location_cache locations;
    read_history reads;
};

/* Accepts a new job and passes it to the client's thread, or frees it and fails. */
shoal_status client_start(job *added, shoal_id *id, shoal_error *error);

/* Runs a new JOB_BLOCKING. On success the job is still the caller's; on failure it is freed. */
shoal_status client_run(job *added, shoal_error *error);
