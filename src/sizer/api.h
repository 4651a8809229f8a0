/* The sizer's exchanges with the API server. Each waits for its answer, so the daemon has them in a child process. */
#pragma once

#include "kube/events.h"
#include "limits/kube_pod.h"
#include "sizer/settings.h"

/* Tika or its files are waiting, so the API server gets little time where another source can stand in for it. */
enum { API_WAIT_MS = 2000 };

/* The last exchange, as the server is not asked at every reading. */
typedef struct {
    KubePod pod; /* the last one that came, if any */
    bool stale;  /* the latest request for it failed */
    Error error; /* empty if all went well */
} ApiReport;

int api_get_pod(ApiReport *report, const Settings *settings, uint64_t deadline_ms);

/* The same for a command that runs once. It waits longer, and tries again, where the API is the `sole` source. */
void api_wait_for_pod(ApiReport *report, const Settings *settings, bool sole);

/* Posts the Events that are due about the report's pod. A failure goes into the report. */
void api_post_events(ApiReport *report, const Settings *settings, Posted *posted, News news, uint64_t deadline_ms);
