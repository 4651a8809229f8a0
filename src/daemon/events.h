/* Warnings as Kubernetes Events, which `kubectl describe pod` shows. */
#pragma once

#include "plan/findings.h"
#include "sizer/settings.h"
#include "sizer/sources.h"

typedef struct {
    bool of[FINDING_COUNT];
} Posted;

/* Forgets the findings that have cleared, and says whether any that stands is still to be posted. */
bool events_due(Posted *posted, const Findings *findings);

/* Posts what is due about the pod in `report`, and waits for the answers. A failure goes into the report. */
void events_post(Posted *posted, const Findings *findings, const Settings *settings, ApiReport *report,
                 uint64_t deadline_ms);
