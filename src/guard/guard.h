/* The guard: a process that samples Tika, and ends one process before the kernel ends them all.
 *
 * It never waits on a disk, a log or the network. All of that is the daemon's work. The daemon sends it a GuardConfig
 * and gets GuardEvents back, each as one datagram that neither side waits to send. */
#pragma once

#include "guard/kill.h"

typedef enum { BLIND_NOT, BLIND_TO_PROCESSES, BLIND_TO_CGROUP, BLIND_NO_SIGNALS } Blindness;

/* Whether the guard can do its work. */
typedef struct {
    Blindness blindness;
    int cause;      /* a negative errno */
    bool no_victim; /* the use is too high, and ending a process would not mend that */
    Use use;        /* when that began */
} GuardCondition;

typedef struct {
    enum { GUARD_EVENT_KILL, GUARD_EVENT_SAMPLE } kind;
    Kill kill;
    uint64_t config_serial;
    GuardCondition condition;
    Sample sample; /* last, as only its sample_size() is sent */
} GuardEvent;

/* How much more Tika may take before the guard acts. */
uint64_t guard_room_bytes(const GuardConfig *config, const Use *use);

/* Whether that is so little that the JVMs' garbage matters. The guard then sends a sample whenever the use grows. */
bool guard_is_near(const GuardConfig *config, const Use *use);

/* Goes on from an earlier sample, and guards until the daemon's end of the link closes. Under exec it also ends a
 * daemon that has been stopped, as nothing else would. Fails only at the start. */
int guard_run(const char *root, int link, const Sample *earlier);
