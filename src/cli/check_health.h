/* What a running Tika's surroundings and its cgroup's counters show. */
#pragma once

#include "live/tika.h"
#include "plan/findings.h"
#include "proc/usage.h"

void review_health(const LiveTika *tika, const Usage *usage, Findings *findings);
