/* Whose turn it is: arithmetic on the tickets, which reads no clock and no file. */
#pragma once

#include <stdbool.h>

#include "guard/activity.h"
#include "ocr/protocol.h"

typedef struct {
    int fd; /* negative once the stand-in has gone */
    pid_t stand_in;
    Process caller;      /* the nearest JVM above it; none once it has outlived its parent */
    TurnRequest request; /* its since_ms is 0 until it has come */
    uint64_t asked_ms;
    uint64_t given_ms; /* 0 while it waits */
    uint64_t told_ms;  /* of the last reply */
    uint64_t gone_ms;

    /* Of its tesseract. */
    uint64_t bytes;
    CpuUse cpu;
} Ticket;

/* More languages add the same to every page. */
typedef struct {
    uint64_t extra_bytes; /* what the latest pages took beyond what is usual for their images */
} Experience;

void experience_add(Experience *experience, const TurnRequest *done);

/* The most that the page's tesseract is likely to take. */
uint64_t experience_expects(const Experience *experience, const TurnRequest *request);

typedef struct {
    uint64_t cpus;
    uint64_t room_bytes;     /* below the trip line */
    uint64_t last_active_ms; /* when a JVM last worked, and so may have more room to give */
    uint64_t now_ms;
} Capacity;

typedef enum {
    ADMIT_NOBODY, /* for a CPU, or nobody waits */
    ADMIT_NEXT,
    ADMIT_NO_ROOM,     /* until a tesseract ends, or the JVMs shrink */
    ADMIT_OVER_BUDGET, /* there is no room, and no tesseract runs whose end would make some */
} Admission;

/* Finds the next in line, whose place it puts into *next, and says whether that one may start. */
Admission turns_judge(const Ticket *tickets, size_t count, const Experience *experience, Capacity capacity,
                      size_t *next);

/* Whether a page that has no room has waited long enough for other requests to finish and leave their garbage. */
bool turns_has_paused(const Ticket *ticket, Capacity capacity);

static inline bool ticket_waits(const Ticket *ticket) {
    return ticket->fd >= 0 && ticket->request.since_ms && !ticket->given_ms;
}

static inline bool ticket_runs(const Ticket *ticket) {
    return ticket->fd >= 0 && ticket->given_ms;
}
