/* The daemon's state, and one update of it: gather the limits, plan, publish, look at Tika, and log what is new.
 *
 * No update mends a picture of the world. Each reads everything again, and writes or logs only what differs, so a lost
 * or repeated event does no harm. `write` and `exec` make one update before there is any loop. */
#pragma once

#include "advice/snapshot.h"
#include "daemon/announce.h"
#include "daemon/api_poller.h"
#include "daemon/gatekeeper.h"
#include "daemon/inotify.h"
#include "daemon/listener.h"
#include "daemon/monitor.h"
#include "daemon/recycler.h"
#include "daemon/remedies.h"
#include "files/publish.h"

/* What the options say. */
typedef struct {
    const char *output_dir; /* absolute */
    bool private_dir;       /* exec has made it, and it goes with Tika */
    bool strict;
    bool ocr_queue;
    uint64_t interval_ms;
    bool recycle_forks;
    uint64_t recycle_grace_ms;
    Address listen;
} DaemonOptions;

typedef enum { DAEMON_FOR_WRITE, DAEMON_FOR_WATCH, DAEMON_FOR_EXEC } DaemonKind;

typedef struct {
    DaemonKind kind;
    DaemonOptions options;
    const Sources *sources;
    Setup *setup;
    Findings standing; /* those that no update renews */
    Process command;   /* what exec has become */
    int start_failure; /* why exec could leave no daemon beside it, as a negative errno */

    GatherState gather;
    bool read_failed;  /* at the last update */
    bool limits_stale; /* the plan rests on the last known limits */
    bool published;    /* from then on, every failure is a finding */
    Publisher publisher;
    Snapshot snapshot;
    Announced announced;
    Shape running;         /* as last seen; it has no clients if that is unknown */
    uint64_t memory_bytes; /* of the last plan */
    Budget largest;        /* the largest that a JVM still running may have been sized for */

    /* What only a loop keeps up. */
    bool looping;
    bool leaving;
    Inotify inotify;
    Monitor monitor;
    Remedies remedies;
    int status_socket; /* a negative errno if it cannot be made */
    int jvm_events;
    Recycler recycler;
    ApiPoller api;
    Listener listener;
    Gatekeeper gatekeeper;
    uint64_t stored_ms;
    uint64_t resets;
} Daemon;

/* Takes up what an earlier sizer left in the output directory. */
Daemon *daemon_new(DaemonKind kind, const DaemonOptions *options, const Sources *sources, Setup *setup);
void daemon_free(Daemon **pointer);

/* Whether it sees Tika's processes, or will once it loops. */
bool daemon_observes(const Daemon *daemon);

/* Whether it keeps a stand-in for tesseract in the directory, and gives turns. */
bool daemon_queues(const Daemon *daemon);

/* A read may fail in the middle of someone's change, so a first failure can be kept quiet. */
typedef enum { MAY_RETRY, NO_RETRY } Retry;

enum {
    UPDATE_DONE,
    UPDATE_REFUSED, /* by --strict, before anything was written */
    UPDATE_RETRY,   /* nothing was written or said */
};

/* Returns one of the above. It fails only until a plan has been published, and with -EAGAIN while that waits for the
 * API server. */
int daemon_update(Daemon *daemon, Retry retry, Error *error);

/* The one update of `write` and `exec`. It waits for the API server, and posts the Events that are due. */
int daemon_update_once(Daemon *daemon, Error *error);

/* The status after a new look, as a new object. */
json_t *daemon_status(Daemon *daemon);

/* Forgets what has been seen of Tika, so that the recommendation starts afresh. */
void daemon_reset(Daemon *daemon);

/* Stores the status after a kill, and otherwise once a minute. */
void daemon_store_status(Daemon *daemon);
