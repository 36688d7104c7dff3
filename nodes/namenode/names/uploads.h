/* Uploads: files with a version and parts, but no name yet. Only its random ID leads to one. */
#pragma once

#include "nodes/namenode/names/files.h"

/* Joining reads every part, while other changes wait. */
enum { UPLOAD_PARTS_MAX = 1 << 20 };

change_function change_upload_begin;
change_function change_upload_part;
change_function change_upload_renew;
change_function change_upload_abort;
change_function change_upload_commit;

chore_function upload_expire; /* CHORE_UPLOAD */
