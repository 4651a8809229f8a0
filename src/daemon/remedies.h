/* The remedies that are gentler than the guard's: a tesseract waits for room, and the JVMs give back their garbage. */
#pragma once

#include "daemon/monitor.h"
#include "daemon/shrinker.h"
#include "ocr/queue.h"
#include "ocr/stand_in.h"

typedef struct {
    Queue queue;
    Shrinker shrinker;
    uint64_t cpus;           /* Tika's; the caller keeps it up to date */
    bool placed;             /* the stand-in of this very program is in the directory */
    Error place_error;       /* why not */
    uint64_t stepped_ms;     /* the time of the last sample that they acted on */
    bool near;               /* the trip line, by that sample */
    uint64_t lacked_room_ms; /* when a page last waited for memory, though a CPU was free */
} Remedies;

/* Keeps the stand-in in the directory. */
void remedies_place_stand_in(Remedies *remedies, const Directory *directory, Placement placement);

/* Before and after each wait. */
void remedies_prepare(const Remedies *remedies, Wait *wait);
void remedies_dispatch(Remedies *remedies, Monitor *monitor, const Wait *wait);

void remedies_free(Remedies *remedies);
