/* A downward API volume: cpu_limit and cpu_request in millicores, memory_limit and memory_request in bytes. */
#pragma once

#include "limits/reading.h"

typedef struct {
    const char *directory;
    bool declared[RESOURCE_COUNT]; /* the pod's spec is known to set this limit */
} Downward;

int downward_read(const Probe *probe, const Downward *volume, Reading *reading, Error *error);
