/* Whether the JVMs that run still fit the limits. */
#pragma once

#include "running/heaps.h"

/* Whether they can take more than the limit, and more than `plan`, which a restart would bring. */
bool live_overflows(const LiveTika *tika, const Request *request, const Plan *plan);
