/* Asks the API server for the pod at each interval, and posts Events.
 *
 * Each exchange runs in a child process. No name lookup, handshake or reply can then hold the loop up, and the memory
 * that TLS takes goes back to the system. */
#pragma once

#include <systemd/sd-event.h>

#include "sizer/pipeline.h"

typedef struct {
    ApiReport report;
    Posted posted;
    bool finished;
} Exchange;

typedef struct {
    const Settings *settings;
    State *state;
    News news; /* the latest */
    void (*on_answer)(void *context);
    void *context;

    sd_event_source *timer;
    sd_event_source *hangup; /* on a pipe that closes when the child ends */
    pid_t child;             /* 0 between exchanges */
    Exchange *exchange;      /* shared with the child */
    Posted posted;
    uint64_t started_ms;
    unsigned failures;
} ApiPoller;

/* Starts the first exchange. The members up to `context` must be set. */
int api_poller_start(ApiPoller *poller, sd_event *event);

/* Brings the next exchange forward if the limits have just changed or an Event is due, unless the server is failing. */
void api_poller_nudge(ApiPoller *poller, bool limits_changed);

void api_poller_free(ApiPoller *poller);
