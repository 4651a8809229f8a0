/* One set of limits from all the sources: a shrink counts once it is announced, and a growth once it is enforced. */
#pragma once

#include "limits/reading.h"

/* The sources that tell what is enforced, the closest to Tika last. */
typedef enum { ENFORCER_CGROUP, ENFORCER_POD_STATUS, ENFORCER_PROCESS, ENFORCER_COUNT } Enforcer;

typedef struct {
    Reading machine;
    bool named[ENFORCER_COUNT]; /* by the settings, whether or not it answers now */
    Reading enforced[ENFORCER_COUNT];
    Reading announced;    /* the downward API and the pod's spec */
    bool absence_certain; /* the spec itself was read, so a limit that it lacks is not set */
} Readings;

/* What stands while a source is silent. */
typedef struct {
    Reading enforced[ENFORCER_COUNT]; /* each one's last answer */
    Reading least_announced;          /* any shrink may have been applied, until a source shows otherwise */
} LastLimits;

Readings readings_empty(void);

/* Brings `last` up to date, and gives the limits. An amount is UNLIMITED if nothing at all bounds it. */
Limits limits_merge(const Readings *readings, LastLimits *last);

/* The smallest of what these sources enforce. It has not answered if none of them has. */
Reading enforced_together(const Reading enforced[ENFORCER_COUNT]);

/* Whether any source has ever answered. */
bool last_limits_known(const LastLimits *last);
