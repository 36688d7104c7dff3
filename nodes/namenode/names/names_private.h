/* What the files that implement names.h share. */
#pragma once

#include "nodes/namenode/names/editor.h"
#include "nodes/namenode/names/names.h"

typedef struct reclaimer reclaimer;

struct names {
    names_options options;
    directory_cache *readers_cache;
    editor edit;
    reclaimer *reclaimer;
};

/* Answers the whole call, and gives false, unless the cluster lets the namespace be used. */
bool names_admit(const names *self, call *incoming);

/* Whether changes must be refused because the NameNode's own disk is nearly full. */
bool names_lack_space(const names *self, shoal_error *refusal);

call_handler serve_lookup;
call_handler serve_layout;
call_handler serve_list;   /* and the other listings */
call_handler serve_change; /* and op_session */

shoal_status reclaimer_start(names *owner, reclaimer **out, shoal_error *error);
void reclaimer_stop(reclaimer **self);
