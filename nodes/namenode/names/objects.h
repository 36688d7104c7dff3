/* The changes that differ for an object store. include/shoal.h says how. */
#pragma once

#include "nodes/namenode/names/files.h"

change_function change_put_marker;    /* mkdir, with `as_object` */
change_function change_remove_object; /* remove, with `as_object` */
change_function change_remove_marker;
