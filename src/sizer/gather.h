/* Gathers the limits from the sources that the settings name. */
#pragma once

#include "kube/events.h"
#include "limits/kube_pod.h"
#include "limits/merge.h"
#include "proc/process.h"
#include "sizer/settings.h"

/* The last exchange with the API server, which is not asked at every reading. */
typedef struct {
    KubePod pod; /* the last one that came, if any */
    bool stale;  /* the latest request for it failed */
    Error error; /* empty if all went well */
} ApiReport;

typedef struct {
    ApiReport api;
    LastLimits last;

    Process tika; /* the last one seen */
    bool tika_runs;
    Error tika_error; /* why its limits cannot be read, where another source stands in; or empty */

    bool known;
    Limits limits; /* the last that could be read */
    Strings watch_paths;
} Sources;

/* Looks for the process that --pid names, and sets tika_runs. */
int sources_find_tika(Sources *sources, const Settings *settings, Error *error);

/* Reads the limits afresh. -EAGAIN while only the API server could tell them and has not. */
int sources_read(Sources *sources, const Settings *settings, Error *error);

/* The same for a command that runs once, which waits briefly for the API server. */
int sources_read_once(Sources *sources, const Settings *settings, Error *error);

/* Gets the pod, and waits for the answer. */
int sources_ask_api(ApiReport *report, const Settings *settings, uint64_t deadline_ms);

/* Posts the Events that are due about the report's pod. A failure goes into the report. */
void api_post_events(ApiReport *report, const Settings *settings, Posted *posted, const Findings *findings,
                     uint64_t deadline_ms);

void sources_free(Sources *sources);
