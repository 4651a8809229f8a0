/* One set of limits from all the sources: a shrink counts once it is announced, and a growth once it is enforced. */
#pragma once

#include "limits/reading.h"

typedef struct {
    Reading machine;
    Reading enforced;     /* cgroups and the pod's status */
    Reading announced;    /* the downward API and the pod's spec */
    bool absence_certain; /* the spec itself was read, so a limit that it lacks is not set */
} Readings;

/* What stands while no source tells what is enforced. */
typedef struct {
    Reading reading;
    bool enforced; /* false while it is only the least that was ever announced */
} LastLimits;

/* Brings `last` up to date, and gives the limits. An amount is UNLIMITED if nothing at all bounds it. */
Limits limits_merge(const Readings *readings, LastLimits *last);
