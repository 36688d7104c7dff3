/* Whether the data is safe, in words. */
#pragma once

#include "client/lib/health/judge.h"

/* Fills the report's health, summary, advice and problems. Its nodes are already there. */
void health_give_verdict(const health_findings *findings, arena *memory, health_report *report);
