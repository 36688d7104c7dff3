/* Uploads: files with a version and parts, but no name yet. Only its random ID leads to one.
 * Also the changes to multiparts, whose pieces may each be an upload. */
#pragma once

#include "nodes/namenode/names/files.h"

/* Joining reads every part, while other changes wait. */
enum { UPLOAD_PARTS_MAX = 1 << 20 };

change_function change_upload_begin;
change_function change_upload_part;
change_function change_upload_renew;
change_function change_upload_abort;
change_function change_upload_commit;

change_function change_multipart_begin;
change_function change_multipart_complete;
change_function change_multipart_abort;

chore_function upload_expire; /* CHORE_UPLOAD */
