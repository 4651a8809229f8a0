/* Warnings as Kubernetes Events, which `kubectl describe pod` shows. */
#pragma once

#include "kube/api.h"
#include "plan/findings.h"

typedef struct {
    uint64_t news_hash[FINDING_COUNT];
} Posted;

/* Forgets the findings that have cleared, and says whether any that stands is still to be posted. */
bool events_due(Posted *posted, const Findings *findings);

/* Posts what is due about the pod with this uid, and waits for the answers. */
int events_post(const KubeApi *api, const char *uid, Posted *posted, const Findings *findings, uint64_t deadline_ms,
                Error *error);
