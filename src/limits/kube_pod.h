/* A container's limits, from its pod as the API server has it. */
#pragma once

#include "kube/api.h"
#include "limits/reading.h"

/* Plain data, so that it can cross a pipe. */
typedef struct {
    Reading spec;   /* what was asked for */
    Reading status; /* what the kubelet enforces; not answered until the container has run */
    char uid[64];
} KubePod;

/* Fills *pod, or leaves it untouched. */
int kube_pod_get(const KubeApi *api, const char *container, uint64_t deadline_ms, KubePod *pod, Error *error);
