/* Why a fork has ended: a pure function of the evidence. */
#pragma once

#include "output/marks.h"

typedef enum {
    REASON_IDLE,
    REASON_RECYCLED,
    REASON_WITH_TIKA,
    REASON_GUARD,
    REASON_KERNEL,
    REASON_OUT_OF_MEMORY,
    REASON_TIMEOUT,
    REASON_CRASH,
    REASON_UNKNOWN,
    REASON_COUNT,
} Reason;

typedef struct {
    bool tika_3;
    bool by_guard;
    bool by_recycler;
    Mark mark;          /* one that it left shortly before */
    int status;         /* as wait() gives it, or EXIT_STATUS_UNKNOWN */
    bool kernel_killed; /* the cgroup's count of such kills has risen, and no other end accounts for that */
    bool parent_gone;
    bool was_idle;  /* until it began to exit */
    bool timed_out; /* Tika's time for an idle fork may have passed since its last document */
} Evidence;

Reason ending_reason(const Evidence *evidence);

/* The name in the JSON and the metrics. */
const char *reason_name(Reason reason);

/* REASON_COUNT for any other name. */
Reason reason_named(const char *name);

/* Whether it is part of Tika's normal life. */
bool reason_is_ordinary(Reason reason);

/* Whether more memory might have avoided it. */
bool reason_is_of_memory(Reason reason);

/* A new string that says it to a person, with the status if that is known. */
char *reason_describe(Reason reason, int status);
