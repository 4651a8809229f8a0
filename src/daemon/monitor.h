/* Where the daemon's samples come from: the guard, which it keeps running, or else a sampler of its own. */
#pragma once

#include "base/loop.h"
#include "daemon/recorder.h"
#include "guard/guard.h"

typedef struct {
    const char *root;
    bool guards;
    /* Optional. The guard's process calls it if the daemon dies, and exits when it returns. */
    void (*take_over)(void *context);
    void *context;
    const int *held; /* descriptors that its process keeps open for that */
    size_t held_count;

    GuardConfig config;
    Sample sample; /* the latest */
    Recorder recorder;
    bool news;        /* something has happened that may change a finding; the caller clears this */
    Sampler *sampler; /* while no guard runs */

    pid_t guard; /* 0 while none runs */
    int link;
    uint64_t guard_started_ms;
    int start_failure;
    bool config_sent;
    uint64_t answered_serial;
    uint64_t last_kill;
    GuardCondition condition;
} Monitor;

/* The config for a Tika that runs with `plan`. The caller fills in its target's scope and cgroup. */
GuardConfig guard_config_for(const Request *request, const Plan *plan);

/* Passes the config on if it is news, to a guard that is started first if one is wanted and none runs. */
void monitor_configure(Monitor *monitor, const GuardConfig *config);

/* Gets a sample of this moment, once there is a config. A guard that is held up leaves the last one. */
void monitor_look(Monitor *monitor);

/* Before and after each wait. */
void monitor_prepare(const Monitor *monitor, Wait *wait);
void monitor_dispatch(Monitor *monitor, const Wait *wait);

/* After SIGCHLD: replaces a guard that has been killed or stopped. */
void monitor_check_guard(Monitor *monitor);

/* Starts the record afresh, with the peaks of the JVMs that run. */
void monitor_reset(Monitor *monitor);

/* Whether a guard runs, and can see and signal Tika. */
bool monitor_is_guarding(const Monitor *monitor);

/* Ends the guard. */
void monitor_stop(Monitor *monitor);
