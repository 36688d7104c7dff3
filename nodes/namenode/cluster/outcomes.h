/* What the result of an order about a replica changes in the model. */
#pragma once

#include "nodes/namenode/cluster/errands.h"

void outcomes_succeeded(atlas *map, const errand *task, const void *result);
void outcomes_failed(atlas *map, const errand *task, const shoal_error *failure);
